"""Where street lines meet: at shared vertices, but never between a bridge and the road below."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from streetsense.geo.projection import to_metres
from streetsense.study.intake.ways import PATHS

# A line that stops this near another was meant to meet it.
_SNAP_METRES = 1.0
# From a street's centre to its footway: for any unnamed path, and for one that is tagged as a footway.
_FOOTWAY_METRES = 15.0
_TAGGED_FOOTWAY_METRES = 25.0
# Vertices are the same if they agree to OpenStreetMap's precision, about a centimetre.
_STEPS_A_DEGREE = 10**7
# Each edge of a path is tested at points this far apart, up to so many.
_PROBE_METRES = 10
_MOST_PROBES = 50
# A path is a street's footway if more than this share of it runs beside the street.
_BESIDE_SHARE = 0.8


@dataclass(frozen=True)
class Edges:
    """Straight pieces of street. Nodes are numbered from west to east, and edges sorted by their nodes."""

    degrees: NDArray[np.float64]  # each node's longitude and latitude
    nodes: NDArray[np.intp]  # each edge's two
    way: NDArray[np.intp]


def joined_edges(shapes: NDArray[np.object_], ways: pd.DataFrame, crs: CRS) -> Edges:
    """The edges of single lines in WGS 84. A footway goes, and the paths that met it meet its street."""
    points, way = shapely.get_coordinates(shapes, return_index=True)
    within = np.flatnonzero(way[1:] == way[:-1])
    level = ways["level"].to_numpy()
    edges = _numbered(np.stack([points[within], points[within + 1]], axis=1), way[within], level)
    if not len(edges.way):
        return edges
    xy = to_metres(*edges.degrees.T, crs=crs)
    lines = shapely.linestrings(xy[edges.nodes])
    is_road = (ways["walkable"] & ~ways["road_class"].isin(PATHS)).to_numpy()[edges.way]
    is_footway = _footways(lines, edges.way, is_road, ways)[edges.way]

    # Each dangling end is snapped to the nearest line within its radius.
    kept = np.flatnonzero(~is_footway)
    nodes = edges.nodes[kept]
    way = edges.way[kept]
    owner, side = np.nonzero(np.bincount(nodes.ravel())[nodes] == 1)
    loose = nodes[owner, side]
    radius = np.where(np.isin(loose, edges.nodes[is_footway]), _TAGGED_FOOTWAY_METRES, _SNAP_METRES)
    end, target = shapely.STRtree(lines[kept]).query(shapely.points(xy[loose]), "dwithin", distance=radius)
    share, gap = _projections(xy[loose[end]], xy[nodes[target]])
    is_near = (gap <= _SNAP_METRES) | is_road[kept][target]
    is_level = (level[way[target]] == level[way[owner[end]]]) | (level[way[target]] == 0)
    options = np.flatnonzero((way[target] != way[owner[end]]) & is_near & is_level)
    options = options[np.lexsort((target[options], gap[options]))]
    chosen = options[np.unique(end[options], return_index=True)[1]]
    end = end[chosen]
    target = target[chosen]
    share = share[chosen]

    ends = edges.degrees[nodes]
    projected = ends[target, 0] + share[:, None] * (ends[target, 1] - ends[target, 0])
    edge = np.r_[np.arange(len(ends)), target, np.arange(len(ends))]
    order = np.lexsort((np.r_[np.zeros(len(ends)), share, np.ones(len(ends))], edge))
    points = np.r_[ends[:, 0], projected, ends[:, 1]][order]
    edge = edge[order]
    within = np.flatnonzero(edge[1:] == edge[:-1])
    pairs = np.stack(
        [np.r_[points[within], edges.degrees[loose[end]]], np.r_[points[within + 1], projected]], axis=1
    )
    return _numbered(pairs, np.r_[way[edge[within]], way[owner[end]]], level)


def _projections(points: NDArray[np.float64], ends: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
    """Where each point's nearest place on its edge lies, from 0 to 1, and how far off that is."""
    span = ends[:, 1] - ends[:, 0]
    offset = points - ends[:, 0]
    length = np.maximum(np.hypot(*span.T), 1e-6)
    share = np.clip((span * offset).sum(axis=1) / length**2, 0, 1)
    gap = np.hypot(*(offset - share[:, None] * span).T)
    at_vertex = np.minimum(share, 1 - share) * length < _SNAP_METRES
    return np.where(at_vertex, share.round(), share), gap


def _numbered(ends: NDArray[np.float64], way: NDArray[np.intp], levels: NDArray[np.int8]) -> Edges:
    """Edges from pairs of points, each once."""
    steps = np.round((ends + np.array([180, 90])) * _STEPS_A_DEGREE).astype(np.int64)
    places, place = np.unique(steps[..., 0] * 2**31 + steps[..., 1], return_inverse=True)
    place = np.sort(place.reshape(-1, 2), axis=1)
    layer = levels[way].astype(np.intp) + 1
    order = np.argsort(way, kind="stable")
    order = order[place[order, 0] != place[order, 1]]
    key = (place[order, 0] * len(places) + place[order, 1]) * 3 + layer[order]
    order = order[np.unique(key, return_index=True)[1]]
    place = place[order]
    layer = layer[order, None]
    # Two levels that both carry on through a point only cross there. One that ends there joins the other.
    passing = np.bincount((place * 3 + layer).ravel(), minlength=3 * len(places)).reshape(-1, 3) >= 2
    apart = (passing.sum(axis=1) > 1)[place] & passing[place, layer]
    used, nodes = np.unique(place * 3 + np.where(apart, layer, 1), return_inverse=True)
    degrees = np.column_stack(np.divmod(places[used // 3], 2**31)) / _STEPS_A_DEGREE - (180, 90)
    return Edges(degrees, nodes.reshape(-1, 2), way[order])


def _footways(
    lines: NDArray[np.object_], way: NDArray[np.intp], is_road: NDArray[np.bool_], ways: pd.DataFrame
) -> NDArray[np.bool_]:
    """Which ways are paths that keep beside a street, or cross it, and have no name of their own."""
    paths = np.flatnonzero(ways["road_class"].isin(PATHS).to_numpy()[way])
    if not len(paths) or not is_road.any():
        return np.zeros(len(ways), dtype=bool)
    lengths = shapely.length(lines[paths])
    counts = np.clip(np.ceil(lengths / _PROBE_METRES), 1, _MOST_PROBES).astype(int)
    probe = np.repeat(np.arange(len(paths)), counts)
    share = (np.arange(len(probe)) - (np.cumsum(counts) - counts)[probe] + 0.5) / counts[probe]
    points = shapely.line_interpolate_point(lines[paths][probe], share, normalized=True)
    path = way[paths][probe]
    is_tagged = ways["footway"].isin(("sidewalk", "crossing", "traffic_island")).to_numpy()[path]
    radius = np.where(is_tagged, _TAGGED_FOOTWAY_METRES, _FOOTWAY_METRES)
    point, road = shapely.STRtree(lines[is_road]).query(points, "dwithin", distance=radius)
    road = way[is_road][road]
    name = pd.factorize(ways["name"])[0]
    level = ways["level"].to_numpy()
    belongs = (
        is_tagged[point] | (ways["name"] == "").to_numpy()[path[point]] | (name[path[point]] == name[road])
    )
    beside = np.zeros(len(points), dtype=bool)
    beside[point[belongs & (level[path[point]] == level[road])]] = True
    metres = (lengths / counts)[probe]
    return np.bincount(path, metres * beside, len(ways)) > _BESIDE_SHARE * np.bincount(
        path, metres, len(ways)
    )
