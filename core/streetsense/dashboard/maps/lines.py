"""Streets on a map: coloured segments with their names, and lines that pick some of them out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

from streetsense.analysis.place_names import UNNAMED
from streetsense.dashboard.maps import packing
from streetsense.dashboard.maps.layers import STREETS, MapLayer, credits_of, one_row, plain_street, rgba
from streetsense.dashboard.maps.packing import Column, Packed, Tooltips
from streetsense.dashboard.maps.theme import map_colours
from streetsense.dashboard.shell.loaders import cached
from streetsense.estimation.wording import standing_words, verdict_words
from streetsense.measures import Measure
from streetsense.measures.colours import Scale
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.report.maps.annotations import street_labels
from streetsense.report.maps.legends import LINE_EDGE, MARKING_EDGE, Key, Symbol
from streetsense.study.store import Study

INK = MARKING_EDGE
PAPER = "#ffffff"
# With more segments than these, lines are thinner, and at last have no edge.
_DENSE = 6000
_SPARSE = 600
_GLOW = "#37d4bb"
_NO_DATA_TIP = "{0}\nNo data"


@cached
def network_of(study: Study) -> Network:
    """The study's segments, kept in memory."""
    return study_network(study)


def estimate_layers(
    study: Study, rows: pd.DataFrame, measure: Measure, scale: Scale, *, shown: ArrayLike | None = None
) -> list[MapLayer]:
    """Segments by the `estimate`, `low`, `high`, `verdict` and `standing` in `rows`.

    `verdict_keys` explain them. A standing of "" marks a plain mean, which has no range.
    """
    numbers, unit = packing.number_columns(measure, rows["estimate"], rows["low"], rows["high"])
    value = f"{{0}}\n{packing.literal(measure.label)} {{1}}{unit}"
    templates = {
        standing: f"{value} ({{2}} to {{3}})\n{words}" for standing, words in standing_words(measure).items()
    }
    templates |= {"": f"{value} (a plain mean)", "no data": _NO_DATA_TIP}
    known = rows["estimate"].notna().to_numpy()
    reasons = network_of(study).segments["left_out"]
    templates |= {reason: f"{{0}}\nLeft out: {reason}" for reason in reasons[reasons != ""].unique()}
    standings = rows["standing"].where(known, "no data").mask(reasons != "", reasons)
    choice = pd.Index(list(templates)).get_indexer(standings)
    tooltips = Tooltips(list(templates.values()), [_name_column(study), *numbers], packing.pack_rows(choice))
    return _street_layers(study, scale.rgb(rows["estimate"]), tooltips, known, rows["verdict"], shown)


def verdict_keys(verdicts: ArrayLike, scale: Scale, measure: Measure) -> list[Key]:
    """How `estimate_layers` marks those verdicts that occur."""
    low, high = scale.palette[1], scale.palette[-2]
    worse, better = (high, low) if measure.good == "low" else (low, high)
    looks: dict[str, tuple[str, Symbol]] = {
        "worse": (worse, "edged"),
        "unclear": (scale.palette[3], "plain"),
        "better": (better, "striped"),
        "no data": (map_colours()[STREETS], "hairline"),
    }
    present = set(pd.Series(verdicts).unique())
    words = verdict_words(measure)
    return [Key(words[verdict], *look) for verdict, look in looks.items() if verdict in present]


def street_layers(
    study: Study,
    fills: NDArray[np.uint8],
    tips: Sequence[str],
    *,
    known: ArrayLike,
    verdicts: ArrayLike | None = None,
    shown: ArrayLike | None = None,
) -> list[MapLayer]:
    """The study's segments with their names. Every argument runs along them, and a click gives one's row.

    Those not `known` are pale, and those not `shown` dark hairlines. A verdict of "worse" adds a
    black edge, and "better" a white stripe.
    """
    is_known = np.asarray(known, dtype=bool)
    columns = [_name_column(study), packing.word_column(tips)]
    tooltips = Tooltips([_NO_DATA_TIP, "{0}\n{1}"], columns, packing.pack_rows(is_known))
    return _street_layers(study, fills, tooltips, is_known, verdicts, shown)


def backdrop_layers(study: Study) -> list[MapLayer]:
    """The study's streets as named grey lines, with or without a basemap. Nothing if it has none."""
    if network_of(study).source == "sites":
        return []
    return [_named(study, MapLayer("StrokeLayer", plain_street(), {"shapes": _packed_segments(study)}))]


def line_layers(
    shapes: ArrayLike,
    colour: str,
    *,
    pixels: float = 6,
    dashed: bool = False,
    tooltips: Sequence[str] | None = None,
) -> list[MapLayer]:
    """Any lines in WGS 84, in one colour on a white edge. With `tooltips`, a click gives a shape's number."""
    settings = _stroke(colour, pixels=(pixels, pixels)) | {"edge_colour": rgba(PAPER), "edge_pixels": 1.5}
    if dashed:
        settings["dash"] = [2 * pixels, 1.3 * pixels]
    layer = MapLayer("StrokeLayer", settings, {"shapes": packing.pack_shapes(shapes)})
    if tooltips is not None:
        layer = replace(layer, tooltips=packing.plain_tooltips(tooltips), rows_of=one_row)
    return [layer]


def halo_layer(shapes: ArrayLike) -> MapLayer:
    """A glow along chosen lines, or round chosen areas, to go under their own colours."""
    settings = _stroke(_GLOW, metres=44, pixels=(15, 24))
    return MapLayer("StrokeLayer", settings, {"shapes": packing.pack_shapes(shapes)})


@cached
def segment_shapes(study: Study) -> NDArray[np.object_]:
    """Each segment's line in WGS 84, or its point where sites stand alone."""
    shapes: NDArray[np.object_] = shapely.from_wkb(network_of(study).shapes.to_numpy())
    return shapes


def _street_layers(
    study: Study,
    fills: NDArray[np.uint8],
    tooltips: Tooltips,
    is_known: NDArray[np.bool_],
    verdicts: ArrayLike | None,
    shown: ArrayLike | None,
) -> list[MapLayer]:
    shapes = _packed_segments(study)
    is_coloured = is_known if shown is None else is_known & np.asarray(shown, dtype=bool)
    said = pd.Series("" if verdicts is None else verdicts)
    is_worse, is_better = (is_coloured & (said == verdict).to_numpy(bool) for verdict in ("worse", "better"))
    count = is_coloured.sum()
    least = _least_pixels(count)

    def part(mask: NDArray[np.bool_], settings: dict[str, Any]) -> list[MapLayer]:
        data = {"shapes": shapes, "rows": packing.pack_rows(np.flatnonzero(mask))}
        return [MapLayer("StrokeLayer", settings, data)] if mask.any() else []

    # Pale streets and hairlines are in this layer too, unseen, since only one layer of a map takes clicks.
    data = {"shapes": shapes, "fills": packing.pack_fills(fills, np.where(is_coloured, 255, 0))}
    coloured = MapLayer("StrokeLayer", _stroke(INK, metres=12, pixels=(least, 8)), data, tooltips, one_row)
    return [
        *part(is_known & ~is_coloured, _stroke(LINE_EDGE, pixels=(1, 1))),
        *part(~is_known, plain_street()),
        *part(is_coloured & (count <= _DENSE), _stroke(LINE_EDGE, metres=15, pixels=(least + 1.2, 9.5))),
        *part(is_worse, _stroke(INK, metres=26, pixels=(least * 1.4 + 2, 14))),
        _named(study, coloured),
        *part(is_better, _stroke(PAPER, metres=3, pixels=(least / 4, 2))),
    ]


def _least_pixels(segments: int) -> float:
    """How thin a street may be drawn, among so many."""
    if segments > _DENSE:
        return 1.5
    return 3.5 if segments > _SPARSE else 5


def _stroke(colour: str, *, pixels: tuple[float, float], metres: float = 0) -> dict[str, Any]:
    """A line that is `metres` wide, but never fewer or more than `pixels`."""
    return {"colour": rgba(colour), "metres": metres, "min_pixels": pixels[0], "max_pixels": pixels[1]}


def _named(study: Study, layer: MapLayer) -> MapLayer:
    """A layer of all the segments, with what goes with them."""
    return replace(layer, labels=_labels(study), credits=credits_of(study), subject=STREETS)


@cached
def _packed_segments(study: Study) -> Packed:
    return packing.pack_shapes(segment_shapes(study))


@cached
def _name_column(study: Study) -> Column:
    return packing.word_column(network_of(study).segments["name"].replace("", UNNAMED))


@cached
def _labels(study: Study) -> Packed:
    shapes = segment_shapes(study)
    names = network_of(study).segments["name"]
    return packing.pack_labels(lambda: street_labels(shapes, names, in_degrees=True))
