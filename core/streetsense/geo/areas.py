"""The area around some points, which area holds each point, and points that stand for an area."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd
    import shapely

# What lies further than this from a study is dropped before projecting, which fails on the world's far side.
PROJECTABLE_DEGREES = 1.0
# However large an area, its grid has no more points than this along a side.
_MOST_ACROSS = 200


def box_around(places: "pd.DataFrame", margin_degrees: float) -> "shapely.Polygon":
    """The box that holds a table's `lon` and `lat`, with a margin."""
    import shapely

    degrees = places[["lon", "lat"]]
    return shapely.box(*(degrees.min() - margin_degrees), *(degrees.max() + margin_degrees))


def holding_areas(shapes: NDArray[np.object_], points: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each row of coordinates, the position of the smallest shape that holds it, or -1."""
    import shapely

    # Indexing the points lets shapely prepare each polygon once.
    area, point = shapely.STRtree(shapely.points(points)).query(shapes, "intersects")
    smallest_first = np.argsort(shapely.area(shapes)[area], kind="stable")
    inside, first = np.unique(point[smallest_first], return_index=True)
    found = np.full(len(points), -1)
    found[inside] = area[smallest_first][first]
    return found


def spread_over(
    shapes: NDArray[np.object_], *, spacing: float
) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.float64]]:
    """A grid of points in each shape: their coordinates, their shape's position, and their share of it.

    A point, or an area that the grid misses, gets one point.
    """
    import shapely

    bounds = shapely.bounds(shapes)
    corner = bounds[:, :2]
    size = bounds[:, 2:] - bounds[:, :2]
    across = np.clip(np.ceil(size / spacing), 1, _MOST_ACROSS).astype(np.intp)
    counts = across.prod(axis=1)
    row = np.repeat(np.arange(len(shapes)), counts)
    number = np.arange(len(row)) - np.repeat(np.cumsum(counts) - counts, counts)
    cell = np.column_stack(np.divmod(number, across[row, 1]))
    xy = corner[row] + (cell + 0.5) * (size / across)[row]
    shapely.prepare(shapes)
    is_inside = shapely.intersects_xy(shapes[row], *xy.T)
    missed = np.setdiff1d(np.arange(len(shapes)), row[is_inside])
    xy = np.concatenate([xy[is_inside], shapely.get_coordinates(shapely.point_on_surface(shapes[missed]))])
    row = np.concatenate([row[is_inside], missed])
    return xy, row, 1 / np.bincount(row)[row]
