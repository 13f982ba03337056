"""The street, site or district that the address selects, and where the map looks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import shapely
import streamlit as st

from streetsense.dashboard.maps.drawing import MapView, view_of
from streetsense.dashboard.maps.lines import network_of, segment_shapes
from streetsense.dashboard.shell.address import address_of, current_address, link, linked_selection
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.pickers import PLACES
from streetsense.dashboard.workspace.sources import district_names, districts_of, has_streets
from streetsense.inspection.records import records_stamp
from streetsense.study.locations import current_info
from streetsense.study.store import Study

Kind = Literal["site", "segment", "district"]

# The key of the fragment that shows the selection.
PANEL = "map-panel"
# Close enough to tell one site from the next, with a few streets around it.
_CLOSEST_ZOOM = 15.5


@dataclass(frozen=True)
class Selection:
    """`row` is the place's position among the sites, the segments or the ranked districts."""

    kind: Kind
    name: str
    row: int
    shape: shapely.Geometry


def selected_place(study: Study, column: str) -> Selection | None:
    """What the address selects. If that is gone, the page says so."""
    sites, segments = _ids(study)
    if name := linked_selection("site", lambda name: name in sites, what="Site"):
        return _site(study, sites.get_loc(name))
    if name := linked_selection("segment", lambda name: name in segments, what="Street"):
        row = segments.get_loc(name)
        return (
            Selection("segment", name, row, segment_shapes(study)[row])
            if has_streets(study)
            else _site(study, row)
        )
    if name := linked_selection("district", lambda name: name in district_names(study), what="District"):
        table = districts_of(study, column).table
        row = table["name"].tolist().index(name)
        return Selection("district", name, row, table["geometry"].iloc[row])
    return None


def select(kind: Kind, name: str) -> None:
    """Select what was clicked. The map stays where it is, and has highlighted it: only the panel runs."""
    link(**dict.fromkeys(PLACES) | {kind: name})
    st.session_state.update({"map-clicked": name, "map-address": current_address()})
    st.rerun(PANEL)


def place_address(kind: Kind, name: str) -> str:
    """This page as it is, with another place selected."""
    return address_of("map", resume=True, **dict.fromkeys(PLACES) | {kind: name})


def note_page(study: Study) -> None:
    """Remember what the whole page was drawn from, for `page_kept_current`."""
    st.session_state.update(
        {
            "map-address": current_address(),
            "map-study": current_info(study.folder),
            "map-records": records_stamp(study),
        }
    )


@contextmanager
def page_kept_current(study: Study) -> Iterator[None]:
    """Round the panel, which runs alone: run the whole page again if the rest of it no longer agrees.

    A button's click lasts for one run. So plans, marks and answers, which another tab may change at any time,
    are looked at only after the panel's buttons have had their turn.
    """
    state = st.session_state
    if state["map-address"] != current_address() or state["map-study"] != current_info(study.folder):
        st.rerun()
    yield
    if state["map-records"] != records_stamp(study):
        st.rerun()


def map_size() -> tuple[int, int]:
    """About how wide the map will be, and how high to make it. A phone needs room to scroll past it."""
    return (330, 400) if "Mobi" in st.context.headers.get("User-Agent", "") else (880, 585)


def map_view(study: Study, name: str = "", shape: shapely.Geometry | None = None) -> MapView:
    """The whole study, or a place that a link or a search has led to. A click leaves the view alone."""
    width, height = map_size()
    last = st.session_state.get("map-view")
    if shape is None:
        view = view_of(study.sites, width=width, height=height)
    elif last and last[0] == study.folder and name in (last[1], st.session_state.get("map-clicked")):
        view = last[2]
    else:
        corners = pd.DataFrame(np.reshape(shape.bounds, (2, 2)), columns=["lon", "lat"])
        close = view_of(corners, width=width * 3 // 4, height=height * 3 // 4)
        view = MapView(close.lat, close.lon, min(close.zoom, _CLOSEST_ZOOM))
    st.session_state.update({"map-view": (study.folder, name, view), "map-clicked": None})
    return view


def _site(study: Study, row: int) -> Selection:
    site = study.sites.iloc[row]
    return Selection("site", site["site"], row, shapely.Point(site["lon"], site["lat"]))


@cached
def _ids(study: Study) -> tuple[pd.Index, pd.Index]:
    return pd.Index(study.sites["site"]), pd.Index(network_of(study).segments["segment"])
