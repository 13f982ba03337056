"""A plan's maps: all its schemes, one of them, and the streets to choose from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd
import shapely
import streamlit as st
from numpy.typing import ArrayLike, NDArray

from streetsense.dashboard.maps.drawing import MapView, show_map, view_of
from streetsense.dashboard.maps.layers import MOST_POINTS, STREETS, MapLayer, context_layers, dot_layer
from streetsense.dashboard.maps.legends import legend_html
from streetsense.dashboard.maps.lines import (
    INK,
    PAPER,
    backdrop_layers,
    halo_layer,
    line_layers,
    network_of,
    segment_shapes,
)
from streetsense.dashboard.maps.markers import rank_layers
from streetsense.dashboard.maps.theme import map_colours
from streetsense.dashboard.plan.desk import Desk, open_scheme
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.workspace import sources
from streetsense.dashboard.workspace.excluded import excluded_layers
from streetsense.dashboard.workspace.filters import Filters
from streetsense.dashboard.workspace.painting import paint
from streetsense.measures import colours
from streetsense.report.maps.legends import Key, Legend
from streetsense.report.places import position
from streetsense.study.store import Study

_PLAN_HEIGHT = 440
# Any closer, and a small map shows no other street.
_CLOSEST_ZOOM = 14.3
_MOST_NUMBERED = 40
_SCHEME = colours.CATEGORIES[5]
# A dot needs more width than a line to be seen.
_LINE_PX, _DOT_PX = 6, 11
# These go with the streets' own colours, so they are of a hue that is on none of their scales.
_OTHERS, _PICKED = "#c9a8e0", "#a21caf"
_BAND_PX = 20
# About as far as the map of a scheme reaches.
_ENDS_WITHIN_METRES = 400


def rows_of(study: Study, segments: Iterable[str]) -> NDArray[np.intp]:
    """The network's rows for those of these segments that it still has."""
    return np.flatnonzero(network_of(study).segments["segment"].isin(list(segments)))


def shapes_near(study: Study, shape: shapely.Geometry, *, metres: float) -> NDArray[np.object_]:
    """The lines or points of the segments within this distance of a shape, its own among them."""
    [flat] = study.crs.shapes_in_metres([shape])
    near: NDArray[np.object_] = segment_shapes(study)[shapely.dwithin(_flat_shapes(study), flat, metres)]
    return near


@cached
def _flat_shapes(study: Study) -> NDArray[np.object_]:
    return np.asarray(study.crs.shapes_in_metres(segment_shapes(study)))


def is_nameless(study: Study) -> bool:
    """Whether no street has a name, so that places are only described."""
    return bool((network_of(study).segments["name"] == "").all())


def position_html(study: Study, shape: shapely.Geometry) -> str:
    """Where no street has a name, a link to the place on a web map, by which to look one up. Else ""."""
    if not is_nameless(study):
        return ""
    at = position(shape)
    link = f'<a href="{escape(at.address)}" target="_blank" rel="noopener noreferrer">{escape(at.text)}</a>'
    return f"Look up its street's name at {link}."


def view_round(shapes: ArrayLike, *, width: int, height: int) -> MapView:
    corners = np.reshape(shapely.total_bounds(shapes), (2, 2))
    return view_of(pd.DataFrame(corners, columns=["lon", "lat"]), width=width, height=height)


def show_plan_map(desk: Desk) -> None:
    """Numbered schemes on the study's streets. A click on one opens it."""
    schemes = desk.plan.schemes
    shapes = schemes.geometry.to_numpy()
    # With room for the discs at the edges.
    view = view_round(shapes, width=420, height=_PLAN_HEIGHT - 110)
    tips = [f"{row.rank}. {row.name}\n{row.works}" for row in schemes.itertuples()]
    excluded, keys = excluded_layers(desk.study)
    layers = [*_ground(desk.study), *excluded, *_lines(shapes, _SCHEME, tips), *_discs(schemes, view)]
    show_map(
        layers,
        view,
        key="plan",
        height=_PLAN_HEIGHT,
        on_click=lambda rows: open_scheme(int(schemes["rank"].iloc[rows[0]])),
    )
    st.html(legend_html(Legend(keys=[Key("A scheme, with its number", _SCHEME, "plain"), *keys])))


def show_locator(study: Study, shape: shapely.Geometry, *, height: int) -> None:
    """A small map of one place."""
    close = view_round([shape], width=height, height=height * 3 // 4)
    view = MapView(close.lat, close.lon, min(close.zoom, _CLOSEST_ZOOM))
    show_map([*_ground(study), *_lines([shape], _SCHEME)], view, key="locator", height=height)


def show_streets(
    desk: Desk,
    view: MapView,
    on_click: Callable[[str], object],
    *,
    rank: int = 0,
    picked: Sequence[str] = (),
    height: int,
) -> None:
    """Every street in the colours of the Map. The scheme of this `rank` glows, and `picked` ones are marked.

    `on_click` gets the id of a clicked segment.
    """
    study, weights = desk.study, desk.plan.goal.shares
    column = max(weights, key=weights.__getitem__)
    measure = study.describe(column if column in study.measures else study.likeliest_outcome())
    network = network_of(study)
    streets = sources.street_values(study, measure.column) if sources.has_streets(study) else None
    style = "streets" if streets else "points"
    painted = paint(study, measure, streets, filters=Filters(), style=style, resolution=None)

    def clicked(rows: NDArray[np.intp]) -> None:
        row = rows[0] if streets else network.of_site[rows[0]]
        if row >= 0:
            on_click(network.segments["segment"].iloc[row])

    schemes = desk.plan.schemes
    shapes, is_own = schemes.geometry.to_numpy(), (schemes["rank"] == rank).to_numpy()
    layers = context_layers(study)
    if not is_own.all():
        layers += line_layers(shapes[~is_own], _OTHERS, pixels=_BAND_PX)
    if is_own.any():
        layers.append(halo_layer(shapes[is_own]))
    layers += painted.layers
    if picked:
        layers += _lines(segment_shapes(study)[rows_of(study, picked)], _PICKED)
    ends = _segment_ends(study, shapes[is_own])
    show_map([*layers, *ends, *_discs(schemes, view)], view, key="streets", height=height, on_click=clicked)
    keys = [Key("Other schemes" if rank else "A scheme", _OTHERS, "plain")]
    if picked:
        keys.append(Key("Chosen", _PICKED, "plain"))
    st.html(legend_html(replace(painted.legend, keys=[*keys, *painted.legend.keys])))


def _segment_ends(study: Study, schemes: NDArray[np.object_]) -> list[MapLayer]:
    """White dots round a scheme, since segments of one colour would else look like one street."""
    if not len(schemes):
        return []
    near = shapes_near(study, schemes[0], metres=_ENDS_WITHIN_METRES)
    ends = np.unique(shapely.get_coordinates(shapely.boundary(near)), axis=0)
    return [dot_layer(ends, INK, pixels=9), dot_layer(ends, PAPER, pixels=6)] if len(ends) else []


def _ground(study: Study) -> list[MapLayer]:
    """Where sites stand alone there are no streets to draw, so the sites themselves give the town's shape."""
    if sources.has_streets(study) or len(study.sites) > MOST_POINTS:
        return [*context_layers(study), *backdrop_layers(study)]
    sites = dot_layer(study.sites[["lon", "lat"]].to_numpy(), map_colours()[STREETS], pixels=4)
    return [*context_layers(study), sites]


def _lines(shapes: ArrayLike, colour: str, tips: Sequence[str] | None = None) -> list[MapLayer]:
    pixels = _LINE_PX if shapely.length(shapes).any() else _DOT_PX
    return line_layers(shapes, colour, pixels=pixels, tooltips=tips)


def _discs(schemes: pd.DataFrame, view: MapView) -> list[MapLayer]:
    if schemes.empty:
        return []
    shapes = schemes["geometry"].to_numpy()
    middles = shapely.get_coordinates(shapely.point_on_surface(shapes[:_MOST_NUMBERED]))
    numbers = schemes["rank"].head(_MOST_NUMBERED).tolist()
    return rank_layers(pd.DataFrame(middles, columns=["lon", "lat"]), view, numbers=numbers, clear_of=shapes)
