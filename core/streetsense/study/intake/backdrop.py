"""Water and parks as areas, from OpenStreetMap's features or from a user's own shapes."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.geo.projection import Plane
from streetsense.study.schema import BackdropLayer

Shapes = NDArray[np.object_]

_WATER = {
    "natural": ("water",),
    "waterway": ("riverbank", "dock"),
    "landuse": ("reservoir", "basin"),
}
_PARKS = {
    "leisure": ("park", "nature_reserve", "common"),
    "landuse": ("forest", "recreation_ground", "village_green", "cemetery"),
    "natural": ("wood",),
}
# These are mapped as centre lines, with or without their banks. The widths are modest, in metres.
_WATERWAYS = {"river": 14.0, "canal": 10.0}
_COAST = "coastline"
# What to ask OpenStreetMap for: each key with its wanted values.
BACKDROP_TAGS = {
    "natural": (*_WATER["natural"], *_PARKS["natural"], _COAST),
    "waterway": (*_WATER["waterway"], *_WATERWAYS),
    "landuse": (*_WATER["landuse"], *_PARKS["landuse"]),
    "leisure": _PARKS["leisure"],
}
BACKDROP_COLUMNS = (*BACKDROP_TAGS, "tunnel")
# How far to either side of a coastline to look for the sea and the land.
_OFFSHORE_METRES = 0.01
# About the longest step between two nodes of a city's coast.
_LONGEST_LINK_METRES = 150


def osm_backdrop(
    features: gpd.GeoDataFrame, outline: shapely.Geometry, plane: Plane
) -> dict[BackdropLayer, Shapes]:
    """The parks and water among OpenStreetMap's features, in metres on the plane.

    `outline`, in WGS 84, is an area within which no feature is missing. The sea is drawn to its edge.
    """
    tags = pd.DataFrame(features).reindex(columns=BACKDROP_COLUMNS).astype("str").fillna("")
    shapes = plane.shapes_in_metres(features.geometry)
    dimensions = shapely.get_dimensions(shapes)
    is_open_air = tags["tunnel"].isin(("", "no")).to_numpy()
    is_area = (dimensions == 2) & is_open_air
    is_line = (dimensions == 1) & is_open_air

    widths = tags["waterway"].map(_WATERWAYS).to_numpy(float)
    is_waterway = is_line & np.isfinite(widths)
    is_coast = is_line & (tags["natural"] == _COAST).to_numpy()
    water = [
        shapes[is_area & _has_any(tags, _WATER)],
        shapely.buffer(shapes[is_waterway], widths[is_waterway] / 2, quad_segs=2),
        sea(shapes[is_coast], plane.shapes_in_metres([outline])[0]),
    ]
    return {"parks": shapes[is_area & _has_any(tags, _PARKS)], "water": np.concatenate(water)}


def own_backdrop(shapes: Shapes, kind: BackdropLayer) -> Shapes:
    """The areas among shapes in metres. A line of water is taken for a canal's centre line."""
    dimensions = shapely.get_dimensions(shapes)
    lines = shapes[(dimensions == 1) & (kind == "water")]
    return np.concatenate(
        [shapes[dimensions == 2], shapely.buffer(lines, _WATERWAYS["canal"] / 2, quad_segs=2)]
    )


def sea(coasts: Shapes, outline: shapely.Geometry) -> Shapes:
    """The parts of `outline` that are sea. OpenStreetMap draws only the coast, with the land on its left.

    A coast that stops far short of the outline has the same ground on both sides, which is left as land.
    """
    xy, line = shapely.get_coordinates(shapely.get_parts(coasts), return_index=True)
    is_edge = (np.diff(line) == 0) & np.diff(xy, axis=0).any(axis=1)
    middles = (xy[1:] + xy[:-1])[is_edge] / 2
    along = np.diff(xy, axis=0)[is_edge]
    to_the_right = along[:, ::-1] * (1, -1) / np.hypot(*along.T)[:, None] * _OFFSHORE_METRES

    # An extract cuts a coast at its last node inside, so loose ends are led on to the outline.
    loose_ends = shapely.get_parts(
        shapely.boundary(shapely.multilinestrings(coasts) if len(coasts) else None)
    )
    links = shapely.shortest_line(loose_ends, outline.buffer(_OFFSHORE_METRES).boundary)
    edges = [*coasts, *links[shapely.length(links) < _LONGEST_LINK_METRES], outline.boundary]
    pieces = shapely.get_parts(shapely.polygonize([shapely.union_all(edges)]))
    pieces = pieces[shapely.contains(outline, shapely.point_on_surface(pieces))]
    shapely.prepare(pieces)
    wet, dry = (
        np.array([shapely.contains_xy(piece, middles + side * to_the_right).any() for piece in pieces], bool)
        for side in (1, -1)
    )
    return np.asarray(pieces[wet & ~dry])


def _has_any(tags: pd.DataFrame, wanted: dict[str, tuple[str, ...]]) -> NDArray[np.bool_]:
    return np.asarray(tags[list(wanted)].isin(wanted).any(axis="columns"))
