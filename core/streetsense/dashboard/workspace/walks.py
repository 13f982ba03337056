"""The shortest walk between two points, beside one that feels better."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely
import streamlit as st
from numpy.typing import NDArray

from streetsense.dashboard.maps.drawing import MapView
from streetsense.dashboard.maps.layers import MapLayer
from streetsense.dashboard.maps.legends import line_legend
from streetsense.dashboard.maps.lines import INK, line_layers, network_of, segment_shapes
from streetsense.dashboard.maps.markers import lettered_layers
from streetsense.dashboard.shell.address import link, linked
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.workspace.searching import places_named
from streetsense.dashboard.workspace.selection import map_view
from streetsense.errors import InputError
from streetsense.network.lamps import has_lamps
from streetsense.report.maps.legends import Symbol
from streetsense.study.store import Study

if TYPE_CHECKING:
    from streetsense.api.walking import RouteResult

Point = tuple[float, float]

_ENDS = {"from": "A", "to": "B"}
_LIT = "lit"
_BETTER = "#00875a"
_COORDINATES = re.compile(r"(-?\d{1,2}(?:\.\d+)?)\s*,\s*(-?\d{1,3}(?:\.\d+)?)")


def choose_ends(study: Study) -> dict[str, Point]:
    """The two boxes, and the latitude and longitude of each end that is known, by its letter."""
    ends = {}
    for key, letter in _ENDS.items():
        label = f"{key.capitalize()} ({letter})"
        text = linked(
            st.text_input, label, key=key, default="", placeholder="Click a street, or type its name"
        )
        if point := _point(study, text.strip()):
            ends[letter] = point
        elif text.strip():
            st.warning(plain(f"No street of {study.name} is called “{text}”. Click one on the map instead."))
    if has_lamps(study):
        linked(st.toggle, "Prefer lit streets", key=_LIT, default=False)
    if len(ends) < 2 and network_of(study).source == "traced":
        st.caption("A walk can use only the streets drawn here, so choose two that are joined.")
    return ends


def click_end(study: Study, rows: NDArray[np.intp]) -> None:
    """The first click starts a walk, the second ends it, and the third starts another."""
    lat, lon = _middle(study, rows[0])
    text = f"{lat:.5f}, {lon:.5f}"
    address = st.query_params
    is_second = address.get("from") and not address.get("to")
    ends = {"from": address["from"], "to": text} if is_second else {"from": text, "to": None}
    st.session_state["map-clicked"] = repr(list(ends.values()))
    link(**ends)


def route_view(study: Study, ends: dict[str, Point], found: "RouteResult | None") -> MapView:
    """The walks, if their ends were typed or came in a link."""
    name = repr([st.query_params.get(key) for key in _ENDS])
    if found:
        return map_view(study, name, shapely.multilinestrings([found.shortest.line, found.better.line]))
    is_clicked = name == st.session_state.get("map-clicked")
    return map_view(study, name, shapely.Point(ends["A"][::-1]) if is_clicked and "A" in ends else None)


def find_route(study: Study, column: str, ends: dict[str, Point]) -> "RouteResult | None":
    """The walks, once both ends are chosen. If there are none, the page says why."""

    if len(ends) < len(_ENDS):
        return None
    prefer_lit = has_lamps(study) and st.query_params.get(_LIT) == "1"

    def find(_: object) -> "RouteResult":
        from streetsense.api.walking import route

        return route(study, ends["A"], ends["B"], column, prefer_lit=prefer_lit)

    try:
        return remembered("Finding the walks", find, study.key, column, ends, prefer_lit)
    except InputError as error:
        st.info(plain(error))
        return None


def route_layers(ends: dict[str, Point], found: "RouteResult | None") -> list[MapLayer]:
    drawn = []
    if found and found.better is not found.shortest:
        drawn += line_layers([found.better.line], _BETTER, pixels=8)
    if found:
        drawn += line_layers([found.shortest.line], INK, pixels=3, dashed=True)
    return drawn + lettered_layers([[lon, lat, letter] for letter, (lat, lon) in ends.items()])


def show_route_legend(found: "RouteResult") -> None:
    lines: dict[str, tuple[str, Symbol]] = {"Shortest walk": (INK, "dashed")}
    if found.better is not found.shortest:
        lines[_name_of_better(found)] = (_BETTER, "plain")
    line_legend(lines)


def show_walks(study: Study, found: "RouteResult") -> None:
    measure = study.describe(found.of)
    walks = {"Shortest walk": found.shortest}
    if found.better is not found.shortest:
        walks[_name_of_better(found)] = found.better
    st.markdown("  \n".join(map(plain, found.summary.splitlines())))
    show_route_legend(found)
    for name, walk in walks.items():
        if walk.streets:
            st.caption(f"**{name}:** {plain(', '.join(walk.streets))}.")
    meaning = f"A walk's {measure.label} is its mean over the parts that have data."
    st.caption(plain(" ".join([meaning, *found.notes])))
    download_table(lambda: found.table, "walks", label="Download the walks", small=True)


def _name_of_better(found: "RouteResult") -> str:
    return "Better lit" if found.prefer_lit else "Feels better"


def _point(study: Study, text: str) -> Point | None:
    if numbers := _COORDINATES.fullmatch(text):
        return float(numbers[1]), float(numbers[2])
    streets = places_named(study, text).query("kind == 'segment'")
    if streets.empty:
        return None
    if not streets["is_exact"].iloc[0]:
        st.caption(plain(f"Taken as {streets['name'].iloc[0]}."))
    return _middle(study, pd.Index(network_of(study).segments["segment"]).get_loc(streets["id"].iloc[0]))


def _middle(study: Study, row: int) -> Point:
    middle = shapely.line_interpolate_point(segment_shapes(study)[row], 0.5, normalized=True)
    return middle.y, middle.x
