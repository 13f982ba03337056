"""Coefficient surfaces: one on a map, or all side by side. Hatching marks where they are in doubt."""

import math
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import shapely
import streamlit as st
from numpy.typing import NDArray
from PIL import Image
from plotly.subplots import make_subplots

from streetsense.analysis.features import sample_rows
from streetsense.analysis.regression.effects import EffectMap, Step, step_of
from streetsense.analysis.regression.surfaces import Canvas, canvas_for
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import (
    MapLayer,
    context_layers,
    dot_layer,
    measure_layer,
    picture_layer,
    rgba,
)
from streetsense.dashboard.maps.legends import legend_html, scale_legend
from streetsense.dashboard.maps.packing import (
    Tooltips,
    literal,
    pack_dots,
    pack_fills,
    pack_rows,
    pack_shapes,
    word_column,
)
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.text import chart_text
from streetsense.geo.projection import to_degrees
from streetsense.measures import Measure
from streetsense.measures.colours import Scale, diverging_scale
from streetsense.report.maps.legends import Key, measure_legend
from streetsense.study.store import Study

_MAP_WIDTH = 760
_MAP_HEIGHT = 500
_HOVER_POINTS = 5000
# More dots than this would hide the colours.
_MOST_DOTS = 3000
_ACROSS = 3
_SMALL_MAP_HEIGHT = 290
_INK = "#2c3335"
# In the canvas's pixels, so that strokes lie about as far apart on a small map as on the large one.
_HATCH_GAP = 10
_SMALL_HATCH_GAP = 16
_HATCH_OPACITY = 120
_HATCH_EDGE_OPACITY = 80


def show_surface(study: Study, effects: EffectMap, number: int) -> str:
    """One predictor's surface on a map, in units of the outcome. Returns how to read it, in a sentence."""
    step = step_of(study, effects, number)
    trusted = effects.trusted[:, number]
    changes = effects.coefficients[:, number] * step.factor
    scale = _scale(changes, trusted)
    measure = Measure("change", f"Change with {step.words[0].lower()}{step.words[1:]}", "", "", step.unit)
    places = study.sites[["lon", "lat"]].iloc[effects.rows]
    view = view_of(places, width=_MAP_WIDTH, height=_MAP_HEIGHT)
    canvas = _canvas(study, effects.rows.tobytes())
    if canvas is None:
        firm = effects.along_sites(study, np.where(trusted, changes, np.nan))
        layers = [*context_layers(study), measure_layer(study, firm, measure, scale)]
        show_map(layers, view, key="surface", height=_MAP_HEIGHT)
        scale_legend(scale, measure, missing="No firm effect")
        return f"{_colour_words(study, effects)} The sites are too far apart for a surface."

    doubtful = canvas.doubtful(trusted)
    dots = places.to_numpy()[sample_rows(np.arange(len(places)), _MOST_DOTS)]
    layers = [
        picture_layer(canvas.picture(changes, scale), to_degrees(canvas.corners, study.crs).tolist()),
        *_hatch_layers(study, canvas, doubtful),
        dot_layer(dots, _INK, pixels=2.2),
        _hover_layer(study, canvas, step, effects.coefficients[:, number], doubtful),
    ]
    show_map([*context_layers(study), *layers], view, key="surface", height=_MAP_HEIGHT)
    legend = measure_legend(scale, measure, missing="Does not vary here" if np.isnan(changes).any() else "")
    sites = "Site" if len(dots) == len(places) else "A sample of the sites"
    keys = [Key("In doubt", _INK, "hatched"), Key(sites, _INK, "speck"), *legend.keys]
    st.html(legend_html(replace(legend, keys=keys)))
    return f"{_colour_words(study, effects)} {_hatching_words(canvas)}"


def show_all_surfaces(study: Study, effects: EffectMap) -> None:
    """Small multiples on one scale, in standard deviations so that predictors can be compared."""
    canvas = _canvas(study, effects.rows.tobytes())
    if canvas is None:
        st.info("The sites are too far apart for surfaces. Look at one effect at a time instead.")
        return
    trusted = effects.trusted
    scale = _scale(effects.coefficients, trusted)
    rows = math.ceil(len(effects.predictors) / _ACROSS)
    titles = [
        f"<b>{chart_text(study.describe(column).label)}</b>: firm at {share:.0%} of sites"
        for column, share in zip(effects.predictors, trusted.mean(axis=0), strict=True)
    ]
    figure = make_subplots(
        rows, _ACROSS, subplot_titles=titles, horizontal_spacing=0.01, vertical_spacing=0.12 / rows
    )
    for number in range(len(effects.predictors)):
        picture = canvas.picture(effects.coefficients[:, number], scale)
        _add_small_map(figure, number, canvas, picture, canvas.doubtful(trusted[:, number]))
    bar = {"title": {"text": "Standard deviations, for each one more", "side": "right"}, "thickness": 10}
    ramp = {"colorscale": scale.palette, "cmin": scale.low, "cmax": scale.high, "color": [0], "colorbar": bar}
    figure.add_scatter(x=[None], y=[None], mode="markers", marker=ramp)
    figure.update_annotations(font_size=14)
    figure.update_layout(showlegend=False, margin={"l": 8, "r": 8, "t": 30, "b": 0})
    show_chart(
        figure,
        f"Each map is one predictor's effect. {_colour_words(study, effects)} {_hatching_words(canvas)}",
        key="surfaces",
        name="surfaces",
        table=lambda: effects.site_table(study),
        height=_SMALL_MAP_HEIGHT * rows,
    )


def _add_small_map(
    figure: go.Figure, number: int, canvas: Canvas, picture: NDArray[np.uint8], doubtful: NDArray[np.bool_]
) -> None:
    cell = {"row": number // _ACROSS + 1, "col": number % _ACROSS + 1}
    (west, south), _, (east, north), _ = canvas.corners
    strokes = canvas.hatching(doubtful, gap=_SMALL_HATCH_GAP)
    # A missing point after each stroke lifts the pen.
    x, y = np.pad(strokes, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T
    line = {"color": "rgba({},{},{},{:.2f})".format(*rgba(_INK)[:3], _HATCH_OPACITY / 255), "width": 0.8}
    figure.add_scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip", **cell)
    frame = {"x": west, "y": north, "sizex": east - west, "sizey": north - south, "sizing": "stretch"}
    figure.add_layout_image(source=Image.fromarray(picture), layer="below", **frame, **cell)
    figure.update_xaxes(visible=False, range=(west, east), **cell)
    own_x_axis = f"x{number + 1}" if number else "x"
    figure.update_yaxes(visible=False, range=(south, north), scaleanchor=own_x_axis, **cell)


def _colour_words(study: Study, effects: EffectMap) -> str:
    outcome = study.describe(effects.outcome)
    value = f"{outcome.label} {'score' if outcome.is_score else 'value'}"
    return f"Purple is where more of it goes with a higher {value}, and orange with a lower."


def _hatching_words(canvas: Canvas) -> str:
    return (
        "Hatched ground is in doubt: chance or another predictor could explain the effect there, "
        f"or no site lies within {canvas.radius_m:,.0f} m."
    )


def _scale(values: NDArray[np.floating], trusted: NDArray[np.bool_]) -> Scale:
    # Wild coefficients, where a predictor is rare, must not wash out the rest.
    limit = 3 * np.nanmedian(np.abs(values))
    return diverging_scale(np.where(trusted, values, values.clip(-limit, limit)))


def _hatch_layers(study: Study, canvas: Canvas, doubtful: NDArray[np.bool_]) -> list[MapLayer]:
    """Lines, which unlike the picture stay thin and sharp at every zoom."""
    strokes = canvas.hatching(doubtful, gap=_HATCH_GAP)
    # A stroke of one pixel would be drawn as a dot, like a site.
    strokes = strokes[strokes[:, 0, 0] != strokes[:, 1, 0]]
    if not len(strokes):
        return []
    lines = shapely.linestrings(to_degrees(strokes.reshape(-1, 2), study.crs).reshape(-1, 2, 2))
    settings = {"colour": rgba(_INK, _HATCH_OPACITY), "min_pixels": 1}
    # A pale edge keeps the strokes in sight on the darkest colours.
    settings |= {"edge_colour": rgba("#ffffff", _HATCH_EDGE_OPACITY), "edge_pixels": 0.7}
    return [MapLayer("StrokeLayer", settings, {"shapes": pack_shapes(lines)})]


def _hover_layer(
    study: Study, canvas: Canvas, step: Step, coefficients: NDArray[np.float32], doubtful: NDArray[np.bool_]
) -> MapLayer:
    """Unseen discs that tile the surface, since a picture has no tooltip of its own."""
    surface = canvas.interpolate(coefficients)
    pixels, gap = canvas.lattice(_HOVER_POINTS)
    pixels = pixels[~np.isnan(surface[tuple(pixels.T)])]
    sentence = literal(step.sentence("\0", "here")).replace("\0", "{0}")
    changes = word_column([step.change(value) for value in surface[tuple(pixels.T)]])
    tooltips = Tooltips(
        [sentence, f"{sentence}\n(in doubt)"], [changes], pack_rows(doubtful[tuple(pixels.T)])
    )
    data = {
        "shapes": pack_dots(to_degrees(canvas.positions(pixels), study.crs)),
        "fills": pack_fills(np.zeros((len(pixels), 3)), alpha=0),
    }
    return MapLayer("StrokeLayer", {"metres": gap * 2**0.5}, data, tooltips)


@cached
def _canvas(study: Study, rows: bytes) -> Canvas | None:
    return canvas_for(study.xy[np.frombuffer(rows, np.int32)])
