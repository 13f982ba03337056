"""Plotly charts in the dashboard's manner: each under one sentence that says what it shows."""

from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from numpy.typing import ArrayLike

from streetsense.colours import Scale
from streetsense.measures import Measure
from streetsense.pages.widgets.text import chart_text, plain

_TOOLBAR = {"displaylogo": False, "modeBarButtonsToRemove": ["autoScale2d", "zoomIn2d", "zoomOut2d"]}


def show_chart(figure: go.Figure, sentence: str, *, key: str, height: int = 320, **settings: Any) -> Any:
    """Draw a figure. `sentence` is plain text, and `settings`, such as `on_select`, go to Streamlit."""
    st.caption(plain(sentence))
    figure.update_layout(height=height)
    if figure.layout.margin.t is None:
        figure.update_layout(margin={"l": 8, "r": 8, "t": 24, "b": 8})
    if figure.layout.legend.orientation is None:
        figure.update_layout(legend={"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0})
    return st.plotly_chart(figure, key=key, config=_TOOLBAR, **settings)


def histogram(values: ArrayLike, measure: Measure, scale: Scale) -> go.Figure:
    """Sites counted in 25 bars, in the map's colours. The counting is done here, so any size is light."""
    numbers = np.asarray(values, dtype=float)
    counts, edges = np.histogram(numbers[np.isfinite(numbers)], 25, (0, 10) if measure.is_score else None)
    middles = (edges[:-1] + edges[1:]) / 2
    bars = go.Bar(
        x=middles * measure.shown_factor,
        y=counts,
        marker={"color": scale.hex(middles), "line": {"width": 0.5, "color": "rgba(110,120,120,.6)"}},
        customdata=[f"{measure.format(a)} to {measure.format(b)}" for a, b in pairwise(edges)],
        hovertemplate="%{customdata}: %{y:,} sites<extra></extra>",
    )
    return go.Figure(bars, {"xaxis_title": chart_text(measure.title), "yaxis_title": "Sites", "bargap": 0.06})
