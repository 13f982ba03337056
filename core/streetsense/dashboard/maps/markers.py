"""Marks on a map: a ring round a chosen place, and numbered discs for a ranking."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pydeck as pdk
import shapely
from numpy.typing import ArrayLike

from streetsense.dashboard.maps.drawing import MapView
from streetsense.dashboard.maps.layers import MapLayer, dot_layer, rgba
from streetsense.dashboard.maps.lines import INK, PAPER, line_layers
from streetsense.geo.spacing import spread_apart

_RADIUS_PX = 11
# East and north of its place, in pixels, so that a disc does not hide what it numbers.
_ASIDE_PX = 19
_POSITION = {"get_position": "[this[0],this[1]]"}


def ring_layers(lon: ArrayLike, lat: ArrayLike) -> list[MapLayer]:
    """Rings that show on a light map and on a dark one."""
    places = np.column_stack([np.ravel(lon), np.ravel(lat)]).tolist()
    ring = {"data": places, "stroked": True, "filled": False, **_POSITION}
    ring |= {"radius_min_pixels": _RADIUS_PX, "radius_max_pixels": _RADIUS_PX}
    return [
        MapLayer(
            "ScatterplotLayer",
            ring
            | {
                "get_line_color": rgba(colour),
                "line_width_min_pixels": width,
                "line_width_max_pixels": width,
            },
        )
        for colour, width in ((PAPER, 5), (INK, 2))
    ]


def rank_layers(places: pd.DataFrame, view: MapView) -> list[MapLayer]:
    """Discs numbered from 1, each beside its place, clear of the others, and on a line to it."""
    spots, squeeze = places[["lon", "lat"]].to_numpy(float), (1, np.cos(np.radians(view.lat)))
    pixel = view.degrees_a_pixel
    aside = spread_apart(spots / squeeze + _ASIDE_PX * pixel, 2.3 * _RADIUS_PX * pixel) * squeeze
    discs = [[lon, lat, str(rank)] for rank, (lon, lat) in enumerate(aside.round(6).tolist(), 1)][::-1]
    (leaders,) = line_layers(shapely.linestrings(np.stack([spots, aside], axis=1)), INK, pixels=1.2)
    return [replace(leaders, settings=leaders.settings | {"edge_pixels": 0.6}), *lettered_layers(discs)]


def lettered_layers(discs: list[Any]) -> list[MapLayer]:
    """Discs from rows of longitude, latitude and a letter or number."""
    if not discs:
        return []
    plain = dot_layer([disc[:2] for disc in discs], PAPER, pixels=2 * _RADIUS_PX - 2)
    letters = {"data": discs, "get_text": "this[2]", "get_size": 13, "get_color": rgba(INK), **_POSITION}
    font = {"font_family": pdk.types.String("sans-serif"), "font_weight": 700}
    return [
        replace(plain, settings=plain.settings | {"edge_colour": rgba(INK), "edge_pixels": 2}),
        MapLayer("TextLayer", letters | font),
    ]
