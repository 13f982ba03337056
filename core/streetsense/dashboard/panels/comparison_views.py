"""The views of a comparison. Each side keeps one colour in all the charts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from streetsense.analysis.clusters import moran_sentence
from streetsense.analysis.comparison import Comparison, Side
from streetsense.analysis.dependence import caveat, dependence_sentence, fit_sentence
from streetsense.analysis.features import short_label
from streetsense.dashboard.charts.interval_chart import interval_chart
from streetsense.dashboard.charts.plotting import DASHES, show_chart
from streetsense.dashboard.maps.drawing import MapView, on_one_scale, show_map, view_of
from streetsense.dashboard.maps.layers import cell_width, context_layers, is_crowded, measure_layer
from streetsense.dashboard.maps.legends import scale_legend
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import show_finding
from streetsense.dashboard.shell.links import open_site
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import chart_text, plain
from streetsense.errors import NotEnoughDataError
from streetsense.geo.hexagons import RESOLUTIONS, width_m
from streetsense.grammar import counted
from streetsense.measures import INDICES, Measure, colours

# All the maps together must fit in one page.
_MOST_POINTS = 60_000
_MAP_HEIGHT = 420
# The room for the sites on all the maps together, which leaves a margin for hexagons and buttons.
_VIEWS_WIDTH = 1040
_VIEW_HEIGHT = 400
# The maps share one scale unless that would shrink a place by more than this factor.
_MOST_SHRINKING = 1.6
_SMALLEST_HEXAGON_PX = 8


def show_maps(comparison: Comparison, measure: Measure) -> None:
    """The sides on one colour scale, over their distributions."""
    sides = comparison.sides
    column = measure.column
    headline, *others = comparison.differences([column])["sentence"]
    show_finding(headline)
    pooled = np.concatenate([side.values(column) for side in sides])
    scale = colours.scale_for(measure, pooled)
    views, is_one_scale = _map_views(sides)
    resolution = _shared_resolution(sides, views)
    # Each map would say what its hexagons are. The caption by the legend says it once for all.
    unsaid = st.empty()
    for number, (side, view, place) in enumerate(zip(sides, views, st.columns(len(sides)), strict=True)):
        values = np.full(len(side.study.sites), np.nan)
        values[side.rows] = side.values(column)
        known = np.isfinite(values)
        with place:
            mean = f"mean {measure.format(values[known].mean())} ·" if known.any() else ""
            st.markdown(f"**{plain(side.name)}** · {plain(mean)} {counted(int(known.sum()), 'site')}")
            layer = measure_layer(
                side.study,
                values,
                measure,
                scale,
                shown=known,
                cells=resolution is not None,
                resolution=resolution,
            )
            show_map(
                [*context_layers(side.study), layer],
                view,
                key=f"side-{number}",
                height=_MAP_HEIGHT,
                on_click=open_site(side.study),
                notes=unsaid,
            )
    unsaid.empty()
    units = "dot is a site"
    if resolution is not None:
        units = f"hexagon, about {cell_width(resolution)} across, shows the mean of its sites"
    scales = "and one map scale" if is_one_scale else "but each has its own scale bar"
    with st.container(horizontal=True, vertical_alignment="center"):
        scale_legend(scale, measure)
        st.caption(f"Each {units}. The maps share one colour scale, {scales}.")
    st.markdown("\n".join(f"- {plain(sentence)}" for sentence in others))
    edges = np.histogram_bin_edges(pooled[np.isfinite(pooled)], 20, (0, 10) if measure.is_score else None)
    figure = go.Figure(
        layout={"xaxis_title": chart_text(measure.title), "yaxis_title": "Share of its sites (%)"}
    )
    for side, colour, dash in zip(sides, colours.CATEGORIES, DASHES, strict=False):
        counts = np.histogram(side.values(column), edges)[0]
        shares = 100 * counts / max(counts.sum(), 1)
        figure.add_scatter(
            x=edges * measure.shown_factor,
            y=np.append(shares, shares[-1]),
            name=chart_text(side.name),
            mode="lines",
            line={"color": colour, "shape": "hv", "dash": dash},
            fill="tozeroy",
            fillcolor="rgba({},{},{},.13)".format(*colours.rgb([colour])[0]),
            hovertemplate="%{y:.1f}% of sites",
        )
    sentence = "How the values are spread in each place."
    show_chart(figure, sentence, key="distributions", name="distributions", height=280)


def _map_views(sides: Sequence[Side]) -> tuple[list[MapView], bool]:
    """Each side's view, and whether they are all on one scale."""
    views = [view_of(side.sites, width=_VIEWS_WIDTH // len(sides), height=_VIEW_HEIGHT) for side in sides]
    scales = [view.metres_a_pixel for view in views]
    is_one_scale = max(scales) <= _MOST_SHRINKING * min(scales)
    return on_one_scale(views) if is_one_scale else views, is_one_scale


def _shared_resolution(sides: Sequence[Side], views: Sequence[MapView]) -> int | None:
    """Hexagons of one size for all, if any side's dots would hide each other; otherwise None."""
    is_few = sum(len(side.rows) for side in sides) <= _MOST_POINTS
    if is_few and not any(is_crowded(side.study) for side in sides):
        return None
    least_m = _SMALLEST_HEXAGON_PX * max(view.metres_a_pixel for view in views)
    return next((resolution for resolution in RESOLUTIONS if width_m(resolution) >= least_m), 0)


def show_profiles(comparison: Comparison, measure: Measure) -> None:
    """Every score and index, with intervals, and the differences between them."""
    columns = list(dict.fromkeys([*comparison.main_columns, measure.column]))
    scores = [column for column in columns if comparison.measures[column].is_score]
    shares = [c for c in columns if c in INDICES and comparison.measures[c].shown_factor == 100]
    groups = (
        {"Each score's": scores, "Each street index's": shares}
        if scores or shares
        else {"The": [measure.column]}
    )
    table = remembered(
        "Working out the differences", lambda _: comparison.differences(columns), comparison.key, columns
    )
    show_finding(comparison.differences([measure.column])["sentence"].iloc[0])
    for (subject, group), place in zip(groups.items(), st.columns(2, gap="medium"), strict=False):
        if group:
            with place:
                _show_profile(comparison, group, f"{subject} mean, with its 95% range.")
    st.caption(
        "Ranges come from resampling blocks of neighbouring sites. With this many comparisons some stand "
        "out by chance, so “may be” marks those that do not survive a correction for that."
    )
    shown = {"Verdict": table["verdict"], "Finding": table["sentence"]}
    st.dataframe(
        pd.DataFrame(shown),
        hide_index=True,
        height="content",
        column_config={"Verdict": {"width": 130}, "Finding": {"width": 900}},
    )
    download_table(table, "differences")


def _show_profile(comparison: Comparison, columns: list[str], sentence: str) -> None:
    sides = comparison.sides
    measures = [comparison.measures[column] for column in columns]
    estimates = [side.means(columns) for side in sides]
    means = np.concatenate([estimate.value for estimate in estimates]) * measures[0].shown_factor
    margins = np.concatenate([estimate.margin for estimate in estimates]) * measures[0].shown_factor
    names = np.repeat([side.name for side in sides], len(columns))
    labels = [measure.label for measure in measures] * len(sides)
    figure = interval_chart(labels, means, means - margins, means + margins, names, _palette(comparison))
    figure.update_layout(xaxis_title=chart_text(f"Mean ({unit})" if (unit := measures[0].unit) else "Mean"))
    show_chart(
        figure,
        sentence,
        key=f"profile-{columns[0]}",
        name=f"means_{columns[0]}",
        height=130 + 15 * len(sides) * max(len(columns), 7),
    )


def show_clustering(comparison: Comparison, measure: Measure) -> None:
    table = remembered(
        "Measuring how alike neighbours are",
        lambda _: comparison.autocorrelations(measure.column),
        comparison.key,
        measure.column,
    )
    for name, (moran_i, p) in table.iterrows():
        reading = "Too few sites, or all alike." if np.isnan(moran_i) else moran_sentence(moran_i, p, measure)
        show_finding(f"{name}: {reading}")
    sentence = (
        "How alike each site is to its eight nearest: 0 is no pattern, and 1 is perfectly smooth. "
        "Sites that lie closer together tend to give a higher value, so compare studies of like density."
    )
    figure = _grouped_bars(comparison, table[["moran_i"]].T.set_axis([measure.label]), "Moran's I")
    show_chart(figure, sentence, key="clustering", name="clustering", height=220)


def show_types(comparison: Comparison, measure: Measure) -> None:
    shares = remembered(
        "Sorting all the sites into street types", lambda _: comparison.pooled_types(), comparison.key
    )
    show_finding(comparison.types_sentence())
    sentence = "The types are found in all the sites together, so each means the same in every place."
    figure = _grouped_bars(comparison, 100 * shares, "Share of its sites (%)")
    show_chart(figure, sentence, key="types", name="types", height=130 + 22 * shares.size)


def show_drivers(comparison: Comparison, measure: Measure) -> None:
    importances = {}
    headline = st.container()
    for side, place in zip(comparison.sides, st.columns(len(comparison.sides), gap="medium"), strict=True):
        with place:
            st.markdown(f"**{plain(side.name)}**")
            if (importance := _show_side_drivers(comparison, side, measure)) is not None:
                importances[side.name] = importance
    if importances:
        table = pd.DataFrame(importances)
        table = table.loc[table.max(axis=1).nlargest(10).index] * measure.shown_factor
        table.index = pd.Index([short_label(comparison.measures[column]) for column in table.index])
        leaders = " and ".join(f"{table[name].idxmax().lower()} in {name}" for name in table)
        with headline:
            show_finding(f"What moves {measure.label} most is {leaders}.")
        sentence = f"How far each feature moves {measure.label} at an average site in each place."
        figure = _grouped_bars(
            comparison, table, "Mean size of effect" + (" (points)" if measure.is_score else "")
        )
        show_chart(figure, sentence, key="side-drivers", name="drivers", height=130 + 16 * table.size)
        st.caption(caveat(comparison.sides[0].study))


def _show_side_drivers(comparison: Comparison, side: Side, measure: Measure) -> pd.Series | None:
    try:
        drivers = remembered(
            "Finding the drivers of each place",
            lambda progress: comparison.drivers(side, measure.column, progress=progress),
            comparison.key,
            side.name,
            measure.column,
        )
    except NotEnoughDataError as error:
        st.caption(plain(error))
        return None
    if drivers.is_valid:
        sentences = [
            dependence_sentence(drivers, f, describe=side.study.describe) for f in drivers.leading[:3]
        ]
        st.markdown("\n".join(f"- {plain(sentence)}" for sentence in sentences))
    st.caption(plain(" ".join([fit_sentence(drivers), *drivers.notes])))
    return drivers.importance if drivers.is_valid else None


def _palette(comparison: Comparison) -> dict[str, str]:
    return {side.name: colour for side, colour in zip(comparison.sides, colours.CATEGORIES, strict=False)}


def _grouped_bars(comparison: Comparison, table: pd.DataFrame, title: str) -> go.Figure:
    """A group of bars for each row of a table whose columns are sides."""
    palette = _palette(comparison)
    labels = [chart_text(label) for label in table.index]
    bars = [
        go.Bar(
            x=values,
            y=labels,
            name=chart_text(name),
            marker={"color": palette[name], "pattern_shape": pattern},
            orientation="h",
            hovertemplate="%{x:.3g}",
        )
        for (name, values), pattern in zip(table.items(), ("", "/", ".", "x"), strict=False)
    ]
    return go.Figure(
        bars,
        {"xaxis_title": title, "yaxis": {"autorange": "reversed", "type": "category"}, "showlegend": True},
    )
