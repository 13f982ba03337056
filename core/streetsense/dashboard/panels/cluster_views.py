"""The cluster map's layer and the Moran scatter plot, in one set of colours."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from streetsense.analysis.clusters import ISLAND, Clusters, cluster_classes
from streetsense.analysis.districts import with_shapes
from streetsense.dashboard.maps.layers import MapLayer, category_layer, shape_layer
from streetsense.dashboard.shell.text import chart_text
from streetsense.geo.hexagons import cell_shapes
from streetsense.measures import Measure, colours
from streetsense.study.store import Study

MOST_DOTS = 4000
# The firm kinds of cluster, one for each quadrant, come first among `cluster_classes`.
KINDS = 4
_FEW_DOTS = 1000
_DOT_EDGE = {"width": 0.4, "color": "rgba(70,80,80,.55)"}


def cluster_layer(
    study: Study, clusters: Clusters, among: str, codes: NDArray[np.intp], classes: Mapping[str, str]
) -> MapLayer:
    """The places whose code is not -1. A click gives rows of the study's sites."""
    labels = list(classes)
    palette = list(classes.values())
    if among == "sites":
        site_codes = np.append(codes, -1)[clusters.of_site]
        return category_layer(study, site_codes, palette, labels, first_on_top=True)
    drawn = np.flatnonzero(codes >= 0)
    names = clusters.names.iloc[drawn]
    fills = colours.rgb(palette)[codes[drawn]]
    tips = [labels[code] for code in codes[drawn]]
    if among == "hexagons":
        cells = cell_shapes([int(name, 16) for name in names], coverage=0.94)
        layer = shape_layer(cells, fills, tips, edged=False)
    else:
        shapes = with_shapes(study, "districts", names.to_frame("name")).geometry
        layer = shape_layer(shapes, fills, [f"{name}\n{tip}" for name, tip in zip(names, tips, strict=True)])
    return replace(layer, rows_of=lambda number: np.flatnonzero(clusters.of_site == drawn[number]))


def scatter_points(clusters: Clusters, measure: Measure) -> NDArray[np.float64]:
    """Each place's own value and its neighbours' mean, in the units shown."""
    table = clusters.test.table
    linked = clusters.values[table["z"].notna()]
    return (table[["z", "lag"]].to_numpy() * linked.std() + linked.mean()) * measure.shown_factor


def moran_scatter(
    clusters: Clusters,
    measure: Measure,
    codes: NDArray[np.intp],
    marked: int | None,
    links: dict[str, str],
    ids: NDArray[Any],
) -> go.Figure:
    """Own value against the neighbours' mean. The slope of the line is Moran's I.

    A click on a dot opens its place's id, by `links`.
    """
    points = scatter_points(clusters, measure)
    classes = cluster_classes(measure)
    sample = np.arange(len(codes))
    if len(sample) > MOST_DOTS:
        sample = np.random.default_rng(0).choice(len(codes), MOST_DOTS, replace=False)
    figure = go.Figure()
    for code, (label, colour) in reversed(list(enumerate(classes.items()))[:ISLAND]):
        own = sample[codes[sample] == code]
        x, y = points[own].astype(np.float32).T
        marker = {"color": colour, "size": 7 if len(sample) < _FEW_DOTS else 4.5, "line": _DOT_EDGE}
        hover = f"{chart_text(label)}<br>Here: %{{x:.3g}}<br>Around: %{{y:.3g}}<extra></extra>"
        figure.add_scatter(
            x=x,
            y=y,
            mode="markers",
            marker=marker,
            hovertemplate=hover,
            name=chart_text(label),
            customdata=ids[own],
            meta=links,
            showlegend=code < KINDS,
        )
    mean, around = np.nanmean(points, axis=0)
    ends = np.array([np.nanmin(points[:, 0]), np.nanmax(points[:, 0])])
    line = {"color": colours.ACCENT, "width": 2}
    figure.add_scatter(
        x=ends,
        y=around + clusters.test.moran_i * (ends - mean),
        mode="lines",
        line=line,
        hoverinfo="skip",
        name="Trend",
        showlegend=False,
    )
    guide = {"line_width": 1, "line_dash": "dot", "line_color": colours.MISSING}
    figure.add_hline(mean, **guide).add_vline(mean, **guide)
    if marked is not None:
        ring = {"symbol": "circle-open", "size": 18, "color": colours.ACCENT, "line": {"width": 3}}
        figure.add_scatter(
            x=points[[marked], 0],
            y=points[[marked], 1],
            marker=ring,
            hoverinfo="skip",
            name="Chosen",
            showlegend=False,
        )
    return figure.update_layout(
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "itemsizing": "constant", "font_size": 11},
        dragmode="select",
        xaxis_title=chart_text(measure.title),
        yaxis_title="Mean of the neighbours",
    )
