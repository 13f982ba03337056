"""Cutting street lines into segments: junction to junction, and at most 200 m."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.errors import NotEnoughDataError
from streetsense.geo.projection import WGS84, Plane, to_degrees, to_metres, without_strays
from streetsense.network.joining import Edges, joined_edges
from streetsense.network.walkable import closed_by_tags
from streetsense.study.intake.ways import TAGS, level_of, unlisted

LONGEST_METRES = 200.0
DESCRIPTION = ["name", "road_class", "walkable", "left_out", "lit", "sidewalk", "foot", "tunnel", "bridge"]
# A change in one of these ends a segment. Lighting and footways take what holds for most of its length.
_KIND = ["source", "name", "road_class", "walkable", "left_out", "level", "is_covered", "source_id"]
_NO_LENGTH = "Those street lines have no length. Check that it is the layer that you meant."
# A length or a vertex within this much of a cut is taken to be at it, since the sums are rounded.
_ROUNDING_SHARE = 1e-4
_ROUNDING_METRES = 1e-3


def cut_segments(lines: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A row a segment in WGS 84: `segment`, the `DESCRIPTION`, `level`, `source`, `length_m`, `start`, `end`.

    `source_id` is the id that the user's file gave its line: a segment never spans two.
    `start` and `end` number the nodes at a line's first and last point, and `level` is 1 on a bridge and -1
    in a tunnel. Neither the rows nor their ids depend on the order or direction of `lines`.
    """
    ways, shapes = _ways(lines)
    if not len(shapes):
        raise NotEnoughDataError(_NO_LENGTH)
    crs = Plane(*shapely.get_coordinates(shapes).T)
    edges = joined_edges(shapes, ways, crs)
    if not len(edges.way):
        raise NotEnoughDataError(_NO_LENGTH)
    nodes, edge, chain = _chains(edges, ways.groupby(_KIND).ngroup().to_numpy()[edges.way])

    xy = to_metres(*edges.degrees[nodes].T, crs=crs)
    # Chains lie end to end on one axis, a metre apart, so that one interpolation cuts them all.
    steps = np.where(edge[:-1] >= 0, np.hypot(*np.diff(xy, axis=0).T), 1.0)
    along = np.r_[0, np.cumsum(steps)]
    last = np.flatnonzero(edge < 0)
    first: NDArray[np.intp] = np.r_[0, last[:-1] + 1]
    lengths = along[last] - along[first]
    pieces = np.maximum(1, np.ceil(lengths / LONGEST_METRES - _ROUNDING_SHARE)).astype(int)
    of_chain = np.repeat(np.arange(len(pieces)), pieces)
    piece = np.arange(len(of_chain)) - (np.cumsum(pieces) - pieces)[of_chain]
    length = (lengths / pieces)[of_chain]
    begins = along[first][of_chain] + piece * length

    owner = np.digitize(along, begins) - 1
    into_piece = along - begins[owner]
    inner = (into_piece > _ROUNDING_METRES) & (into_piece < length[owner] - _ROUNDING_METRES)
    rows = np.arange(len(begins))
    at = np.r_[begins, along[inner], begins + length]
    row = np.r_[rows, owner[inner], rows]
    order = np.argsort(row, kind="stable")
    points = np.column_stack([np.interp(at[order], along, axis) for axis in xy.T])

    table = _described(ways, edges.way[edge], np.where(edge >= 0, np.r_[steps, 0], 0), chain).iloc[of_chain]
    cuts = len(edges.degrees) + rows
    start = np.where(piece == 0, nodes[first][of_chain], cuts)
    end = np.where(piece == pieces[of_chain] - 1, nodes[last][of_chain], cuts + 1)
    start, end = np.unique(np.r_[start, end], return_inverse=True)[1].reshape(2, -1)
    landmarks = np.column_stack(
        [edges.degrees[nodes[first]], edges.degrees[nodes[first + 1]], edges.degrees[nodes[last]]]
    )
    table = table.reset_index(drop=True).assign(length_m=length, start=start, end=end)
    table.insert(0, "segment", _ids(landmarks[of_chain], piece))
    geometry = shapely.linestrings(to_degrees(points, crs).round(8), indices=row[order])
    return gpd.GeoDataFrame(table, geometry=geometry, crs=WGS84)


def _ways(lines: gpd.GeoDataFrame) -> tuple[pd.DataFrame, NDArray[np.object_]]:
    """Single lines with every tag, in an order that does not depend on the file's. A missing tag is ""."""
    shapes, row = _single_lines(lines.geometry.to_numpy())
    ways = (
        pd.DataFrame(lines)
        .reindex(columns=["source", "source_id", "name", "road_class", *TAGS])
        .astype("str")
        .fillna("")
    )
    left_out = closed_by_tags(ways)
    ways = ways.assign(
        name=unlisted(ways["name"]),
        walkable=left_out == "",
        left_out=left_out,
        is_covered=~ways["tunnel"].isin(("", "no")),
        level=level_of(ways),
    )
    # Where two lines coincide the first stays, so named ones go first.
    ways = ways.iloc[row].reset_index(drop=True).sort_values([*_KIND, *TAGS], ascending=False)
    return ways.reset_index(drop=True), shapes[ways.index]


def _single_lines(shapes: NDArray[np.object_]) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """The parts of some shapes without their stray vertices, and the shape that each came from."""
    parts, row = shapely.get_parts(shapes, return_index=True)
    points, part = shapely.get_coordinates(parts, return_index=True)
    kept = without_strays(points, part) if len(points) else part
    kept = kept[np.bincount(part[kept])[part[kept]] > 1]
    used, line = np.unique(part[kept], return_inverse=True)
    return shapely.linestrings(points[kept], indices=line), row[used]


def _chains(edges: Edges, kind: NDArray[np.int64]) -> tuple[NDArray[np.intp], ...]:
    """The nodes of each run between junctions, with the edge that follows each (or -1) and its run."""
    # Half-edge 2e leaves by edge e's first node, and 2e + 1 by its second.
    node = edges.nodes.ravel()
    paired = np.flatnonzero(np.bincount(node)[node] == 2)
    one, other = paired[np.argsort(node[paired], kind="stable")].reshape(-1, 2).T
    alike = kind[one // 2] == kind[other // 2]
    onward = np.full(len(node), -1)
    onward[one[alike]] = other[alike]
    onward[other[alike]] = one[alike]

    following = onward.tolist()
    seen = bytearray(len(kind))
    halves = []
    # Rings, which have no loose end, come last.
    for half in np.lexsort((node, onward >= 0)).tolist():
        if not seen[half >> 1]:
            while half >= 0 and not seen[half >> 1]:
                seen[half >> 1] = 1
                halves.append(half)
                arrival = half ^ 1
                half = following[arrival]
            halves.append(~arrival)
    walk = np.array(halves)
    is_last = walk < 0
    return (
        node[np.where(is_last, ~walk, walk)],
        np.where(is_last, -1, walk // 2),
        np.cumsum(is_last) - is_last,
    )


def _described(
    ways: pd.DataFrame, way: NDArray[np.intp], metres: NDArray[np.float64], chain: NDArray[np.intp]
) -> pd.DataFrame:
    """For each chain, the description that holds for the greatest length."""
    columns = [*DESCRIPTION, "level", "source", "source_id"]
    _, example, alike = np.unique(ways.groupby(columns).ngroup(), return_index=True, return_inverse=True)
    totals = pd.DataFrame({"chain": chain, "way": example[alike][way], "metres": metres})
    totals = totals.groupby(["chain", "way"], as_index=False).sum()
    longest = totals.sort_values(["chain", "metres"]).drop_duplicates("chain", keep="last")
    return ways[columns].iloc[longest["way"].to_numpy()]


def _ids(landmarks: NDArray[np.float64], piece: NDArray[np.int64]) -> pd.Series:
    """Each segment's id: a hash of where it lies, so that it stays the same when streets elsewhere change."""
    keys = pd.DataFrame(np.column_stack([np.round(landmarks * 1e6).astype(np.int64), piece]))
    keys["repeat"] = keys.groupby(list(keys.columns)).cumcount()
    hashes = pd.util.hash_pandas_object(keys, index=False).tolist()
    # The letter keeps a spreadsheet from reading an id as a number.
    return pd.Series([f"s{number >> 8:014x}" for number in hashes], dtype="str")
