"""The outline that the user has drawn on a Plotly chart, kept in the address as `?drawn=`."""

import math
from typing import Any

import numpy as np
import plotly.graph_objects as go
import shapely
import streamlit as st
from numpy.typing import NDArray

from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.shell.address import link, linked_selection

_MOST_CORNERS = 24


def inside_outline(points: NDArray[np.floating]) -> NDArray[np.bool_] | None:
    """Which rows of x and y the outline holds, drawn or not; None if there is no outline."""
    corners = _corners(linked_selection("drawn", lambda text: _corners(text) is not None, what="Selection"))
    return None if corners is None else inside(points, corners)


def inside(points: NDArray[np.floating], corners: NDArray[np.floating]) -> NDArray[np.bool_]:
    # A lasso may cross itself.
    return np.asarray(shapely.contains_xy(shapely.make_valid(shapely.Polygon(corners)), *points.T))


def show_drawable(figure: go.Figure, sentence: str, *, key: str, **settings: Any) -> None:
    """`show_chart`, on which a box or a lasso becomes the outline."""
    text = st.query_params.get("drawn", "")
    # A new key clears Plotly's own selection, which Back could not undo.
    key = f"{key}-{text}"

    def keep() -> None:
        selection = st.session_state[key]["selection"]
        outlines = [(np.repeat(box["x"], 2), [*box["y"], *box["y"][::-1]]) for box in selection["box"]]
        for outline in [*outlines, *((lasso["x"], lasso["y"]) for lasso in selection["lasso"])][-1:]:
            corners = np.column_stack(outline)
            fewer = corners[:: math.ceil(len(corners) / _MOST_CORNERS)]
            link(drawn="_".join(f"{value:.6g}" for value in fewer.ravel()) if len(fewer) > 2 else None)

    if (corners := _corners(text)) is not None:
        path = "L".join(f"{x:f},{y:f}" for x, y in corners)
        figure.add_shape(type="path", path=f"M{path}Z", line={"dash": "dash", "width": 2, "color": "#14897e"})
    show_chart(figure, sentence, key=key, on_select=keep, selection_mode=("box", "lasso"), **settings)
    if corners is not None:
        st.button("Clear the selection", icon=":material/close:", on_click=lambda: link(drawn=None))


def _corners(text: str | None) -> NDArray[np.float64] | None:
    try:
        corners = np.array((text or "").split("_"), dtype=float).reshape(-1, 2)
    except ValueError:
        return None
    return corners if 2 < len(corners) <= _MOST_CORNERS and np.isfinite(corners).all() else None
