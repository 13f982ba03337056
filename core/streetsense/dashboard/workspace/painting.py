"""One measure on streets, sites, districts or hexagons: its layers and legend, and what a click selects."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.descriptives import score_classes
from streetsense.dashboard.maps import layers, lines
from streetsense.dashboard.maps.layers import MapLayer
from streetsense.dashboard.maps.packing import pack_labels
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.workspace import sources
from streetsense.dashboard.workspace.excluded import excluded_layers
from streetsense.dashboard.workspace.filters import Filters
from streetsense.dashboard.workspace.left_out import left_out_layers
from streetsense.dashboard.workspace.selection import select
from streetsense.dashboard.workspace.sources import StreetValues, values_of
from streetsense.measures import Measure
from streetsense.measures.colours import Scale, scale_for
from streetsense.report.maps.annotations import area_labels
from streetsense.report.maps.legends import Legend, dot_legend, measure_legend
from streetsense.study.partial import is_partial
from streetsense.study.store import Study

# In points. Streets differ less than single photos do.
_STREET_HALF_RANGE = 2
# What a download of streets says of each, before its values.
SEGMENT_COLUMNS = ["segment", "source_id", "name", "road_class", "walkable", "length_m", "geometry"]


@dataclass(frozen=True)
class Painting:
    """`shown` is a mask over the things drawn, which are `units`, and `table` makes their download."""

    layers: list[MapLayer]
    legend: Legend
    on_click: Callable[[NDArray[np.intp]], None]
    table: Callable[[], pd.DataFrame]
    shown: NDArray[np.bool_]
    units: str


def styles(study: Study, measure: Measure) -> dict[str, str]:
    """The ways in which this study and measure can be shown. The first is the default."""
    offered = {
        ("streets", "Streets"): sources.has_streets(study),
        ("points", "Sites"): True,
        ("districts", "Districts"): bool(sources.district_names(study)),
        ("hexagons", "Hexagons"): True,
        ("classes", "Three classes"): measure.is_score,
    }
    return dict(style for style, is_possible in offered.items() if is_possible)


@cached
def measure_scale(study: Study, column: str) -> Scale:
    return scale_for(study.describe(column), values_of(study, column))


def class_colours(measure: Measure, scale: Scale) -> dict[str, str]:
    """The three classes' names and colours, from low to high."""
    names = (f"{measure.low_word.capitalize()}, below 3", "Neutral, 3 to 6", f"{measure.label}, above 6")
    return dict(zip(names, scale.hex([2.7, 5, 7.3]), strict=True))


def paint(
    study: Study,
    measure: Measure,
    streets: StreetValues | None,
    *,
    filters: Filters,
    style: str,
    resolution: int | None,
) -> Painting:
    """In one of the `styles`. Only "streets" needs the measure's values on them."""
    if style == "districts":
        return paint_districts(study, measure, filters)
    if streets and style == "streets":
        painted = paint_streets(study, measure, streets, filters)
    else:
        painted = paint_sites(study, measure, filters, style=style, resolution=resolution)
    if style == "hexagons":
        return painted
    on_streets = painted.units == "segments"
    dashes, dots, keys = left_out_layers(study, on_streets=on_streets)
    # On a street that has a score without them, a night outing's dots would hide its colour.
    drawn = [*dots, *painted.layers, *dashes] if on_streets else [*painted.layers, *dots]
    excluded, excluded_keys = excluded_layers(study)
    legend = replace(painted.legend, keys=[*painted.legend.keys, *keys, *excluded_keys])
    return replace(painted, layers=[*drawn, *excluded], legend=legend)


def paint_streets(study: Study, measure: Measure, values: StreetValues, filters: Filters) -> Painting:
    network = lines.network_of(study)
    rows = values.rows
    scale = street_scale(study, measure, values.typical)
    shown = filters.streets(study, measure.column, rows)
    low, high = ("worse", "better") if measure.good == "high" else ("better", "worse")
    legend = measure_legend(scale, replace(measure, low_word=low, high_word=high))
    legend = replace(legend, keys=lines.verdict_keys(rows["verdict"], scale, measure))

    def table() -> pd.DataFrame:
        return network.table[SEGMENT_COLUMNS].join(rows[["sites", "estimate", "low", "high", "verdict"]])[
            shown
        ]

    drawn = _street_layers(study, measure.column, scale, values.caveat, shown.tobytes(), rows)
    ids = network.segments["segment"]
    return Painting(
        drawn, legend, lambda found: select("segment", ids.iloc[found[0]]), table, shown, "segments"
    )


def paint_sites(
    study: Study, measure: Measure, filters: Filters, *, style: str, resolution: int | None
) -> Painting:
    """As points, hexagons or the three classes."""
    values = values_of(study, measure.column)
    scale = measure_scale(study, measure.column)
    layer = _site_layer(study, measure.column, filters, style, resolution)
    shown = filters.sites(study)
    if style == "classes":
        legend = dot_legend(class_colours(measure, scale), title=measure.title)
    else:
        has_grey = not layer.note and np.isnan(values[shown]).any()
        grey = "No value yet" if is_partial(study.info) else "No value"
        legend = measure_legend(scale, measure, missing=grey if has_grey else "")
    columns = list(dict.fromkeys(["site", "lat", "lon", measure.column]))
    return Painting(
        [*lines.backdrop_layers(study), layer],
        legend,
        partial(select_typical, study, values),
        lambda: study.sites[columns].assign(left_out=lines.network_of(study).site_left_out)[shown],
        shown,
        "sites",
    )


def paint_districts(study: Study, measure: Measure, filters: Filters) -> Painting:
    districts = sources.districts_of(study, measure.column)
    scale = measure_scale(study, measure.column)
    shown = filters.groups(study, districts.of_site, measure.column, districts.table["mean"])
    table = districts.table[shown]
    tips = [
        f"{name}\n{measure.label} {measure.format(mean)}\n{verdict.capitalize()}"
        for name, mean, verdict in table[["name", "mean", "verdict"]].to_numpy()
    ]
    layer = layers.shape_layer(table["geometry"], scale.rgb(table["mean"]), tips)
    layer = replace(layer, labels=pack_labels(partial(area_labels, table["geometry"], table["name"])))
    if study.areas is None:
        layer = replace(
            layer, note="Outlines are rough: they are drawn round the sites that name each district."
        )
    return Painting(
        [*(replace(streets, labels=None) for streets in lines.backdrop_layers(study)), layer],
        measure_legend(scale, measure, missing="Too few sites" if table["mean"].isna().any() else ""),
        lambda found: select("district", table["name"].iloc[found[0]]),
        lambda: table,
        shown,
        "districts",
    )


def select_typical(study: Study, values: NDArray[np.floating], rows: NDArray[np.intp]) -> None:
    """Select a clicked site; of a hexagon's sites, the most typical."""
    own = pd.Series(values[rows], rows)
    select("site", study.sites["site"].iloc[(own - own.mean()).abs().fillna(np.inf).idxmin()])


def street_scale(study: Study, measure: Measure, typical: float) -> Scale:
    """A score's colours turn at the typical street, so that they agree with the verdicts."""
    scale = measure_scale(study, measure.column)
    if not measure.is_score or np.isnan(typical):
        return scale
    middle = float(np.clip(round(typical, 1), _STREET_HALF_RANGE, 10 - _STREET_HALF_RANGE))
    return replace(scale, low=middle - _STREET_HALF_RANGE, high=middle + _STREET_HALF_RANGE)


@cached
def _street_layers(
    study: Study, column: str, scale: Scale, caveat: str, shown: bytes, _rows: pd.DataFrame
) -> list[MapLayer]:
    return lines.estimate_layers(
        study, _rows, study.describe(column), scale, shown=np.frombuffer(shown, bool)
    )


@cached
def _site_layer(study: Study, column: str, filters: Filters, style: str, resolution: int | None) -> MapLayer:
    measure = study.describe(column)
    scale = measure_scale(study, column)
    values = values_of(study, column)
    shown = filters.sites(study)
    if style == "classes":
        classes = class_colours(measure, scale)
        return layers.category_layer(
            study, score_classes(values), [*classes.values()], [*classes], shown=shown
        )
    cells = style == "hexagons"
    return layers.measure_layer(
        study, values, measure, scale, shown=shown, cells=cells, resolution=resolution
    )
