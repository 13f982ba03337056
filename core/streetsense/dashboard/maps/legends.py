"""Legends on the page. `report.maps.legends` says what they hold, and draws them for a saved picture."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape

import streamlit as st

from streetsense.dashboard.maps.theme import map_colours
from streetsense.measures import Measure
from streetsense.measures.colours import Scale
from streetsense.report.maps.legends import (
    SYMBOL_HEIGHT,
    Key,
    Legend,
    Symbol,
    dot_legend,
    measure_legend,
    svg_document,
)

# Pixels for each unit of a legend's drawing: on the page, and in a saved picture, which is twice as sharp.
_PAGE_PX = 1.2
_PICTURE_PX = 2.4
# In those units. It fits under a map on half a page.
_PICTURE_WIDTH = 460


def scale_legend(scale: Scale, measure: Measure, *, missing: str = "") -> None:
    """A colour ramp under the measure's title and unit. `missing` says what grey stands for."""
    st.html(legend_html(measure_legend(scale, measure, missing=missing)))


def category_legend(colours: Mapping[str, str], *, title: str = "") -> None:
    """A dot of each colour beside its label."""
    st.html(legend_html(dot_legend(colours, title=title)))


def line_legend(lines: Mapping[str, tuple[str, Symbol]]) -> None:
    """A short line of each colour and style beside its label."""
    st.html(legend_html(Legend(keys=[Key(label, *look) for label, look in lines.items()])))


def legend_html(legend: Legend) -> str:
    """Its words are the page's own, so that they wrap and can be read aloud."""
    parts = [f"<b>{escape(legend.title)}</b>"] if legend.title else []
    if ramp := legend.ramp:
        ticks = "".join(f"<span>{escape(tick)}</span>" for tick in ramp.ticks)
        colours = f'<div style="background:linear-gradient(90deg,{escape(",".join(ramp.colours))})"></div>'
        parts.append(f'<div class="ss-ramp">{colours}<div>{ticks}</div></div>')
    for key in legend.keys:
        symbol = _image(key.symbol_svg(), key.symbol_width, SYMBOL_HEIGHT, _PAGE_PX)
        parts.append(f'<span><img alt="" src="{symbol}">{escape(key.label)}</span>')
    body, height = legend.svg(_PICTURE_WIDTH)
    drawing = _image(body, _PICTURE_WIDTH, max(height, 1), _PICTURE_PX)
    return f'<div class="ss-legend" data-drawing="{drawing}">{"".join(parts)}</div>'


def _image(body: str, width: float, height: float, pixels: float) -> str:
    size = f'width="{width * pixels:.0f}" height="{height * pixels:.0f}"'
    svg = svg_document(body, width, height, ink=map_colours()["ink"], attributes=size)
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
