"""The UMAP: a dot a photo, with some of the photos themselves in its margins."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from streetsense.analysis.features import sample_rows
from streetsense.analysis.likeness.layout import Layout, example_points
from streetsense.dashboard.charts.plotting import SYMBOLS
from streetsense.dashboard.panels.gallery import thumbnail
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.links import point_links
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.text import chart_text
from streetsense.measures import Measure, colours
from streetsense.report.maps.legends import measure_ramp
from streetsense.study.store import Study

POINTS_DRAWN = 12_000
PHOTOS_BESIDE = 12
CHART_HEIGHT = 540
# As shares of the dots' width: a photo's width, and the gap between the dots and the photos.
_PHOTO_WIDTH = 0.19
_GAP = 0.04
# A photo's share of its place in the column.
_PHOTO_HEIGHT = 0.9
# Room for the outermost frames and dots, as a share of the whole.
_FRAME_ROOM = 0.015
_THUMBNAIL_PX = 200
# Up to this many dots are large. More are drawn smaller, or they would hide each other.
_FEW_DOTS = 1000
_LEADER = {"width": 0.8, "color": "rgba(110,120,120,.6)"}


def layout_chart(
    studies: Sequence[Study],
    layout: Layout,
    values: NDArray[Any],
    colouring: Measure | Mapping[str, str],
    *,
    with_photos: bool,
) -> go.Figure:
    """`values` are a measure's, or positions among named colours. Dots and photos open on the map."""
    figure = go.Figure()
    drawn = sample_rows(np.arange(len(layout.photo)), POINTS_DRAWN)
    if with_photos:
        _add_margins(figure, studies, layout, _colours(values, colouring))
    dot = {"size": 8, "line": {"width": 0.5, "color": "#889"}} if len(drawn) < _FEW_DOTS else {"size": 5.5}
    if isinstance(colouring, Measure):
        scale = colours.scale_for(colouring, values)
        factor = colouring.shown_factor
        words = measure_ramp(scale, colouring).ticks
        ticks = {"tickvals": np.linspace(scale.low, scale.high, len(words)) * factor, "ticktext": words}
        bar = {"title": {"text": chart_text(colouring.title), "side": "top"}, "thickness": 10, **ticks}
        bar |= {"orientation": "h", "len": 0.5, "y": 0, "yanchor": "top", "ypad": 0}
        ramp = {"colorscale": scale.palette, "cmin": scale.low * factor, "cmax": scale.high * factor}
        figure.update_layout(coloraxis=ramp | {"colorbar": bar}, showlegend=False)
        groups = [(colouring.label, drawn, {"coloraxis": "coloraxis"})]
    else:
        groups = [
            (name, drawn[values[drawn] == code], {"color": colour, "symbol": SYMBOLS[code]})
            for code, (name, colour) in enumerate(colouring.items())
        ]
    for name, members, look in groups:
        for number, index in enumerate(np.unique(layout.study[members])):
            own = members[layout.study[members] == index]
            shade = {"color": values[own] * colouring.shown_factor} if isinstance(colouring, Measure) else {}
            figure.add_scattergl(
                **_linked(studies[index], layout.photo[own], layout.positions[own]),
                marker=dot | look | shade,
                name=chart_text(name),
                legendgroup=chart_text(name),
                showlegend=number == 0,
                hovertemplate=f"{chart_text(name)}{' %{marker.color:.3g}' if shade else ''}<extra></extra>",
            )
    margin = {"l": 0, "r": 0, "t": 24, "b": 0}
    return figure.update_layout(xaxis_visible=False, yaxis_visible=False, dragmode="lasso", margin=margin)


def _add_margins(
    figure: go.Figure, studies: Sequence[Study], layout: Layout, fills: NDArray[np.uint8]
) -> None:
    """A column of photos on each side of the dots, each with a line to its own dot."""
    from scipy.optimize import linear_sum_assignment

    west, south = layout.positions.min(axis=0)
    east, north = layout.positions.max(axis=0)
    width, height = max(float(east - west), 1e-6), max(float(north - south), 1e-6)
    rows = PHOTOS_BESIDE // 2
    size = np.array([_PHOTO_WIDTH * width, _PHOTO_HEIGHT * height / rows])
    offset = _GAP * width + size[0] / 2
    levels = south + height * (np.arange(rows) + 0.5) / rows
    slots = np.array([(x, y) for x in (west - offset, east + offset) for y in levels])

    points = example_points(layout, PHOTOS_BESIDE)
    dots = layout.positions[points]
    # The lines are as short as can be in all, so no two of them cross.
    lengths = np.linalg.norm((dots[:, None] - slots) / (width, height), axis=-1)
    centres = slots[linear_sum_assignment(lengths)[1]]
    inner_edges = centres[:, 0] + np.sign(dots[:, 0] - centres[:, 0]) * size[0] / 2
    for (x, y), edge, level in zip(dots, inner_edges, centres[:, 1], strict=True):
        figure.add_shape(type="line", x0=edge, y0=level, x1=x, y1=y, line=_LEADER)
    _add_photos(figure, studies, layout, points, centres, size)
    _add_frames(figure, centres, size, fills[points])
    reach = offset + size[0] / 2 + _FRAME_ROOM * width
    figure.update_xaxes(range=(west - reach, east + reach))
    figure.update_yaxes(range=(south - _FRAME_ROOM * height, north + _FRAME_ROOM * height))


def _add_photos(
    figure: go.Figure,
    studies: Sequence[Study],
    layout: Layout,
    points: NDArray[np.intp],
    centres: NDArray[np.float64],
    size: NDArray[np.float64],
) -> None:
    images = []
    frame = {"xref": "x", "yref": "y", "xanchor": "center", "yanchor": "middle", "sizing": "fill"}
    for index, study in enumerate(studies):
        own = layout.study[points] == index
        rows = layout.photo[points[own]]
        # A visitor's photos are blurred one by one as they are asked for, so theirs are not kept.
        sources = (_kept_thumbnails if is_owner() else _thumbnails)(study, rows.tolist())
        images += [
            frame | {"source": source, "x": x, "y": y, "sizex": size[0], "sizey": size[1]}
            for source, (x, y) in zip(sources, centres[own], strict=True)
            if source
        ]
        figure.add_scatter(
            **_linked(study, rows, centres[own]),
            marker={"size": 64, "opacity": 0},
            showlegend=False,
            hovertemplate="Open on the map<extra></extra>",
        )
    figure.update_layout(images=images)


def _colours(values: NDArray[Any], colouring: Measure | Mapping[str, str]) -> NDArray[np.uint8]:
    if isinstance(colouring, Measure):
        return colours.scale_for(colouring, values).rgb(values)
    return np.take(colours.rgb([*colouring.values(), colours.MISSING]), values, axis=0)


def _add_frames(
    figure: go.Figure, centres: NDArray[np.float64], size: NDArray[np.float64], fills: NDArray[np.uint8]
) -> None:
    """Each photo is framed in the colour that its dot would have."""
    for (x0, y0), (x1, y1), fill in zip(centres - size / 2, centres + size / 2, fills, strict=True):
        line = {"width": 3, "color": f"#{fill.tobytes().hex()}"}
        figure.add_shape(type="rect", x0=x0, y0=y0, x1=x1, y1=y1, line=line)


def _linked(study: Study, photos: NDArray[Any], spots: NDArray[Any]) -> dict[str, Any]:
    ids = study.photo_facts["site"].to_numpy()[photos]
    return {
        "x": spots[:, 0],
        "y": spots[:, 1],
        "mode": "markers",
        "customdata": ids,
        "meta": point_links(study),
    }


def _thumbnails(study: Study, rows: list[int]) -> list[str]:
    return [thumbnail(study, row, side=_THUMBNAIL_PX) for row in rows]


_kept_thumbnails = cached(_thumbnails)
