"""Marks on a map: a ring round a chosen place, and numbered discs for a ranking."""

from collections.abc import Sequence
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
from streetsense.geo.spacing import discs_beside

_RADIUS_PX = 11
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


def rank_layers(
    places: pd.DataFrame, view: MapView, *, numbers: Sequence[int] = (), clear_of: ArrayLike = ()
) -> list[MapLayer]:
    """Discs with these `numbers`, or from 1, each on a line to its place.

    None covers a place, another disc or one of the shapes in `clear_of`.
    """
    spots = places[["lon", "lat"]].to_numpy(float)
    squeeze = (1, np.cos(np.radians(view.lat)))
    shapes = np.append(shapely.points(spots), np.asarray(clear_of, object))
    on_screen = shapely.transform(shapes, lambda degrees: degrees / squeeze)
    aside = discs_beside(spots / squeeze, on_screen, _RADIUS_PX * view.degrees_a_pixel) * squeeze
    labels = map(str, numbers or range(1, len(spots) + 1))
    discs = [[*spot, label] for spot, label in zip(aside.round(6).tolist(), labels, strict=True)][::-1]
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
