"""Drawing a map, and hearing clicks on it."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely
import streamlit as st
from numpy.typing import NDArray
from streamlit.delta_generator import DeltaGenerator

from streetsense.dashboard.maps.component import component_key, mount
from streetsense.dashboard.maps.layers import MapLayer
from streetsense.dashboard.maps.legends import legend_html
from streetsense.dashboard.maps.packing import pack_shapes
from streetsense.dashboard.maps.scenes import Consignment, active_layer
from streetsense.dashboard.maps.theme import basemap_style, map_colours
from streetsense.dashboard.shell.address import current_run
from streetsense.dashboard.shell.downloads import download_name, page_credits, page_view
from streetsense.dashboard.shell.events import sent_event
from streetsense.dashboard.shell.parcels import publish
from streetsense.report.maps.annotations import BAR_SHARE, MOST_NAMES, MOST_TRIES, SCALE_BARS
from streetsense.report.maps.legends import Legend

# deck.gl's world is this many pixels round at zoom 0.
_WORLD_PX = 512
_METRES_A_DEGREE = 111_320  # of longitude, at the equator
_RULES = {"bars": SCALE_BARS, "barShare": BAR_SHARE, "mostNames": MOST_NAMES, "mostTries": MOST_TRIES}


@dataclass(frozen=True)
class MapView:
    lat: float
    lon: float
    zoom: float
    # The pixels that it needs from side to side, or 0 if any will do. A narrower map zooms out.
    width: int = 0

    @property
    def degrees_a_pixel(self) -> float:
        """Of longitude."""
        return float(360 / _WORLD_PX / 2**self.zoom)

    @property
    def metres_a_pixel(self) -> float:
        return float(self.degrees_a_pixel * _METRES_A_DEGREE * np.cos(np.radians(self.lat)))


def view_of(places: pd.DataFrame, *, width: int = 520, height: int = 520) -> MapView:
    """A view that holds these `lat` and `lon`, far-flung strays aside, on a map of about this many pixels."""
    degrees = places[["lon", "lat"]].to_numpy()[:: max(1, len(places) // 20_000)]
    low, high = np.percentile(degrees, [1, 99], axis=0, method="nearest")
    near = (np.abs(degrees - (low + high) / 2) <= (high - low)).all(axis=1)
    low, high = np.min([low, *degrees[near]], axis=0), np.max([high, *degrees[near]], axis=0)
    lon, lat = (low + high) / 2
    span = np.maximum((high - low) / (1, np.cos(np.radians(lat))), 1e-6) * 1.1
    zoom = np.log2((np.array([width, height]) * 360 / _WORLD_PX / span).min())
    return MapView(round(float(lat), 5), round(float(lon), 5), round(float(np.clip(zoom, 0, 16)), 2), width)


def on_one_scale(views: Sequence[MapView]) -> list[MapView]:
    """The same views with equal metres a pixel, which takes different zooms at different latitudes."""
    stretch = [float(np.log2(np.cos(np.radians(view.lat)))) for view in views]
    widest = min(view.zoom - shift for view, shift in zip(views, stretch, strict=True))
    return [replace(view, zoom=widest + shift) for view, shift in zip(views, stretch, strict=True)]


def show_map(
    layers: Sequence[MapLayer],
    view: MapView,
    *,
    key: str,
    height: int = 520,
    on_click: Callable[[NDArray[np.intp]], None] | None = None,
    selected: shapely.Geometry | None = None,
    notes: DeltaGenerator | None = None,
) -> None:
    """Draw layers, the last on top, with a scale bar. The user's pan and zoom last until `view` changes.

    `on_click` runs before the page does, with the rows of the site, cell or shape that was clicked. The
    browser highlights that at once, and `selected` from the map's next run on. A saved picture has the page's
    nearest legends, whose view it shows, and the credits. A layer's note goes under the map, or in `notes`.
    """
    active = active_layer(layers)
    chart_key = f"{key}-chart"
    clicks_key = f"{key}-clicks"

    def clicked() -> None:
        click = sent_event(component_key(chart_key), "click")
        if not click:
            return
        st.session_state[clicks_key] = click["count"]
        # The browser may still have been showing other shapes.
        if on_click and active and active.rows_of and click["shapes"] == active.data["shapes"].parcel.address:
            rows = active.rows_of(click["row"])
            if len(rows):
                on_click(rows)

    consignment = Consignment()
    said = page_view() + page_credits()
    own_credits = dict.fromkeys(line for layer in layers for line in layer.credits if line not in said)
    data = {
        "key": key,
        "width": view.width,
        "height": height,
        "scene": consignment.scene(layers),
        "view": {"latitude": view.lat, "longitude": view.lon, "zoom": view.zoom},
        "selected": None if selected is None else consignment.data(pack_shapes([selected])),
        "isClickable": on_click is not None,
        "run": current_run(),
        "session": st.session_state.setdefault("map-session", secrets.token_hex(4)),
        "clicks": st.session_state.get(clicks_key, 0),
        "basemap": basemap_style(),
        "colours": map_colours(),
        "rules": _RULES,
        "whoseView": page_view(),
        "credits": " ".join([*own_credits, page_credits()]),
        "file": download_name(key),
    }
    publish(key, consignment.parcels)
    mount("map", data, key=chart_key, height=height, on_click_change=clicked)
    if active and active.note:
        (notes or st).caption(active.note)


@dataclass(frozen=True)
class Choice:
    """Something else that a map can show. With its `layers` and `legend`, the browser shows it unaided."""

    label: str
    layers: Sequence[MapLayer] = ()
    legend: Legend | None = None


def show_legend(legend: Legend, *, key: str) -> None:
    """The legend of the map of this `key`, which the browser changes with it when a choice is pressed."""
    mount("legend", {"key": key, "legend": legend_html(legend)}, key=f"{key}-legend")


def offer_choices(
    choices: dict[str, Choice], *, key: str, chosen: str, on_choice: Callable[[str], None]
) -> None:
    """Put a button for each choice on the map of this `key`.

    `on_choice` runs before the page does, which must then draw that choice itself.
    """
    switch_key = f"{key}-switch"

    def switched() -> None:
        name = sent_event(component_key(switch_key), "choice")
        if name in choices:
            on_choice(name)

    consignment = Consignment()
    offered = [
        {
            "name": name,
            "label": choice.label,
            "scene": consignment.scene(choice.layers) if choice.legend else None,
            "legend": legend_html(choice.legend) if choice.legend else "",
        }
        for name, choice in choices.items()
    ]
    publish(switch_key, consignment.parcels)
    with st.container(key=f"scripts-{switch_key}"):
        data = {"key": key, "run": current_run(), "choices": offered, "chosen": chosen}
        mount("switch", data, key=switch_key, on_choice_change=switched)
