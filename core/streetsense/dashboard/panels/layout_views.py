"""The UMAP: a dot a photo, with a grid of the photos themselves on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from streetsense.analysis.features import sample_rows
from streetsense.analysis.likeness.layout import Layout, photo_grid
from streetsense.dashboard.charts.plotting import SYMBOLS
from streetsense.dashboard.panels.gallery import thumbnail
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.links import point_links
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.text import chart_text
from streetsense.measures import Measure, colours
from streetsense.study.store import Study

POINTS_DRAWN = 12_000
GRID = (10, 9)
# A photo's part of its cell, across and down. The dots show between the photos.
_FILL = 0.8
_THUMBNAIL_PX = 112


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
        points, centres, size = photo_grid(layout, *GRID)
        _add_photos(figure, studies, layout, points, centres, size * _FILL)
        _add_frames(figure, centres, size * _FILL, _colours(values, colouring)[points])
        # A dot under a photo would take the click that was meant for the photo.
        for centre in centres:
            drawn = drawn[(np.abs(layout.positions[drawn] - centre) > size * _FILL / 2).any(axis=1)]
    dot = {"size": 7, "line": {"width": 0.5, "color": "#566"}} if len(drawn) < 3000 else {"size": 4}
    if isinstance(colouring, Measure):
        scale, factor = colours.scale_for(colouring, values), colouring.shown_factor
        bar = {"title": {"text": chart_text(colouring.title), "side": "right"}, "thickness": 10}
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
    return figure.update_layout(xaxis_visible=False, yaxis_visible=False, dragmode="lasso")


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
            marker={"size": 44, "opacity": 0},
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
    frames = [
        {
            "type": "rect",
            "x0": x0,
            "y0": y0,
            "x1": x1,
            "y1": y1,
            "line": {"width": 3, "color": f"#{fill.tobytes().hex()}"},
        }
        for (x0, y0), (x1, y1), fill in zip(centres - size / 2, centres + size / 2, fills, strict=True)
    ]
    figure.update_layout(shapes=frames)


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
