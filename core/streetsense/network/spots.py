"""Remembering some segments in a way that outlasts the network that they were chosen on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

from streetsense.errors import InputError
from streetsense.network.network import Network
from streetsense.study.intake.ways import MATCH_RADIUS_METRES
from streetsense.study.store import Study

# Two lines drawn for one street, such as a traced and a mapped one, lie within this of each other.
_SAME_STREET_METRES = 15.0


@dataclass(frozen=True)
class Spot:
    """The ids of some segments, and their shape as WKT in WGS 84.

    It may be of any length. The short bad places in a network's column `spot` are `short_places`' concern.
    """

    segments: list[str]
    shape: str


def rows_named(network: Network, segments: ArrayLike) -> NDArray[np.intp]:
    """The network's rows for these segment ids, all of which it must have."""
    names = np.atleast_1d(np.asarray(segments, dtype=str))
    rows = pd.Index(network.segments["segment"]).get_indexer(names)
    if not len(rows) or (rows < 0).any():
        what = f"segment {str(names[rows < 0][0])!r}" if len(rows) else "segment chosen"
        raise InputError(f"There is no {what}: take one from the study's streets as they are now.")
    return np.unique(rows)


def shape_of(network: Network, rows: ArrayLike) -> shapely.Geometry:
    """Some segments as one shape: lines joined end to end, or the points of sites that stand alone."""
    parts = shapely.from_wkb(network.shapes.array.take(np.asarray(rows)).to_numpy())
    is_point = shapely.get_dimensions(parts) == 0
    if is_point.all():
        return shapely.multipoints(parts)
    lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(parts[~is_point])))
    return (
        shapely.geometrycollections([*lines, *parts[is_point]])
        if is_point.any()
        else shapely.multilinestrings(lines)
    )


def spot_of(network: Network, rows: ArrayLike) -> Spot:
    """What to store, to find these segments again."""
    names = network.segments["segment"].iloc[np.asarray(rows)].tolist()
    return Spot(names, shapely.to_wkt(shape_of(network, rows), rounding_precision=7))


def rows_at(study: Study, network: Network, spots: list[Spot]) -> list[NDArray[np.intp]]:
    """Each spot's rows: by id while the network has them all, and else those that run along its shape.

    A lone site's id is its name, which a rebuild can give to another place.
    """
    # An index of only the ids that are asked for is far quicker to build than one of a whole city.
    ids = network.segments["segment"]
    asked = np.flatnonzero(ids.isin([name for spot in spots for name in spot.segments]))
    names = pd.Index(ids.iloc[asked])
    found = [np.append(asked, -1)[names.get_indexer(spot.segments)] for spot in spots]
    moved = [
        at for at, rows in enumerate(found) if (rows < 0).any() or _is_elsewhere(network, rows, spots[at])
    ]
    if moved:
        tree = shapely.STRtree(study.crs.shapes_in_metres(shapely.from_wkb(network.shapes.to_numpy())))
        for at in moved:
            [shape] = study.crs.shapes_in_metres([shapely.from_wkt(spots[at].shape)])
            found[at] = np.unique(np.concatenate([_along(tree, part) for part in shapely.get_parts(shape)]))
    return found


def rows_of_places(study: Study, network: Network, places: pd.DataFrame) -> list[NDArray[np.intp]]:
    """`rows_at` for a table with `segments` and `geometry`, such as a plan's schemes."""
    shapes = shapely.to_wkt(places["geometry"].to_numpy(), rounding_precision=7)
    spots = [Spot(list(ids), shape) for ids, shape in zip(places["segments"], shapes, strict=True)]
    return rows_at(study, network, spots)


def _is_elsewhere(network: Network, rows: NDArray[np.intp], spot: Spot) -> bool:
    return bool(network.is_lone[rows].any()) and spot_of(network, rows).shape != spot.shape


def _along(tree: shapely.STRtree, shape: shapely.Geometry) -> NDArray[np.intp]:
    if not shape.length:
        return tree.query_nearest(shape, max_distance=MATCH_RADIUS_METRES, all_matches=False)
    strip = shape.buffer(_SAME_STREET_METRES, cap_style="flat")
    near = tree.query(strip, "intersects")
    lengths = shapely.length(tree.geometries[near])
    span = spans_along(np.full(len(near), shape), shapely.intersection(tree.geometries[near], strip))
    return near[span >= np.minimum(lengths, shape.length) / 2]


def spans_along(lines: NDArray[np.object_], others: NDArray[np.object_]) -> NDArray[np.float64]:
    """For each pair, the length of the line that the other runs beside: next to none, if it crosses."""
    points, pair = shapely.get_coordinates(others, return_index=True)
    along = pd.Series(shapely.line_locate_point(lines[pair], shapely.points(points))).groupby(pair)
    return np.asarray((along.max() - along.min()).reindex(range(len(lines)), fill_value=0))
