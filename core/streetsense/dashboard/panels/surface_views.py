"""Coefficient surfaces: one on a map, or all side by side."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from numpy.typing import NDArray
from PIL import Image

from streetsense.analysis.regression.effects import LOCAL_VIF_LIMIT, EffectMap, Step, step_of
from streetsense.analysis.regression.surfaces import Canvas, canvas_for
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import MapLayer, context_layers, measure_layer, picture_layer
from streetsense.dashboard.maps.legends import scale_legend
from streetsense.dashboard.maps.packing import (
    Tooltips,
    literal,
    pack_dots,
    pack_fills,
    pack_rows,
    word_column,
)
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.text import chart_text
from streetsense.geo.projection import to_degrees
from streetsense.measures import Measure
from streetsense.measures.colours import Scale, diverging_scale
from streetsense.study.store import Study

_HOVER_POINTS = 5000
_ACROSS = 4
_FADING = (
    "Faded where chance could explain the effect, or where the predictor is tangled up with the others "
    f"(local VIF above {LOCAL_VIF_LIMIT})."
)


def show_surface(study: Study, effects: EffectMap, number: int) -> None:
    """One predictor's surface on a map, in units of the outcome, with a sentence under the pointer."""
    step, trusted = step_of(study, effects, number), effects.trusted[:, number]
    changes = effects.coefficients[:, number] * step.factor
    scale = _scale(changes, trusted)
    measure = Measure("change", f"Change with {step.words[0].lower()}{step.words[1:]}", "", "", step.unit)
    canvas = _canvas(study, effects.rows.tobytes())
    if canvas is None:
        firm = effects.along_sites(study, np.where(trusted, changes, np.nan))
        layers = [measure_layer(study, firm, measure, scale)]
        note = "The sites are too far apart for a surface. Grey ones have no firm effect."
    else:
        picture = picture_layer(
            canvas.picture(changes, trusted, scale), to_degrees(canvas.corners, study.crs).tolist()
        )
        layers = [picture, _hover_layer(study, canvas, step, effects.coefficients[:, number], trusted)]
        note = f"{_FADING} Nothing is drawn more than {canvas.reach_m:,.0f} m from a site."
    show_map(
        [*layers, *context_layers(study)],
        view_of(study.sites[["lon", "lat"]].iloc[effects.rows]),
        key="surface",
    )
    scale_legend(scale, measure, missing="Does not vary here" if np.isnan(changes).any() else "")
    st.caption(note)


def show_all_surfaces(study: Study, effects: EffectMap) -> None:
    """Small multiples on one scale, in standard deviations so that predictors can be compared."""
    canvas = _canvas(study, effects.rows.tobytes())
    if canvas is None:
        st.info("The sites are too far apart for surfaces. Look at one effect at a time instead.")
        return
    trusted = effects.trusted
    scale = _scale(effects.coefficients, trusted)
    outcome = study.describe(effects.outcome).label
    rows = -(-len(effects.predictors) // _ACROSS)
    bar = {"title": {"text": "Standard deviations, for each one more", "side": "right"}, "thickness": 10}
    ramp = {"colorscale": scale.palette, "cmin": scale.low, "cmax": scale.high, "color": [0], "colorbar": bar}
    figure = go.Figure(go.Scatter(x=[None], y=[None], mode="markers", marker=ramp))
    for number, column in enumerate(effects.predictors):
        picture = canvas.picture(effects.coefficients[:, number], trusted[:, number], scale)
        # A grey ground shows where a surface ends even if it is nearly white.
        picture[~canvas.drawn] = (128, 140, 135, 50)
        firm = f"<br>Firm at {trusted[:, number].mean():.0%} of sites"
        spot = {
            "x": (number % _ACROSS + 0.5) / _ACROSS,
            "y": 1 - number // _ACROSS / rows,
            "xref": "paper",
            "yref": "paper",
            "xanchor": "center",
        }
        title = f"<b>{chart_text(study.describe(column).label)}</b>{firm}"
        figure.add_annotation(**spot, text=title, showarrow=False, yanchor="bottom")
        figure.add_layout_image(
            **spot, source=Image.fromarray(picture), sizex=0.96 / _ACROSS, sizey=0.82 / rows
        )
    figure.update_layout(xaxis_visible=False, yaxis_visible=False, margin={"l": 8, "r": 8, "t": 44, "b": 0})
    sentence = f"Purple: more of it goes with a higher {outcome} value there. Orange: with a lower. "
    show_chart(
        figure,
        sentence + _FADING,
        key="surfaces",
        name="surfaces",
        table=lambda: effects.site_table(study),
        height=44 + 300 * rows,
    )


def _scale(values: NDArray[np.floating], trusted: NDArray[np.bool_]) -> Scale:
    # Wild coefficients, where a predictor is rare, must not wash out the rest.
    limit = 4 * np.nanmedian(np.abs(values))
    return diverging_scale(np.where(trusted, values, values.clip(-limit, limit)))


def _hover_layer(
    study: Study, canvas: Canvas, step: Step, coefficients: NDArray[np.float32], trusted: NDArray[np.bool_]
) -> MapLayer:
    """Unseen discs that tile the surface, since a picture has no tooltip of its own."""
    pixels, xy, gap = canvas.lattice(_HOVER_POINTS)
    values, firm = canvas.interpolate(coefficients)[pixels], canvas.interpolate(1.0 * trusted)[pixels] >= 0.5
    is_drawn = ~np.isnan(values)
    sentence = literal(step.sentence("\0", "here")).replace("\0", "{0}")
    changes = word_column([step.change(value) for value in values[is_drawn]])
    tooltips = Tooltips([f"{sentence}\n(not firm)", sentence], [changes], pack_rows(firm[is_drawn]))
    data = {
        "shapes": pack_dots(to_degrees(xy[is_drawn], study.crs)),
        "fills": pack_fills(np.zeros((is_drawn.sum(), 3)), alpha=0),
    }
    return MapLayer("StrokeLayer", {"metres": gap * 2**0.5}, data, tooltips)


@cached
def _canvas(study: Study, rows: bytes) -> Canvas | None:
    return canvas_for(study.xy[np.frombuffer(rows, np.int32)])
