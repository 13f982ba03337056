"""Keeping the labels of a map from covering each other."""

import numpy as np
import shapely
from numpy.typing import NDArray

# A disc tries these distances from its place, in radii, and at each these bearings, from the north-east.
_DISTANCES = (2.4, 3.6, 5.0, 6.5, 8.5)
_BEARINGS = np.radians(45 + 22.5 * np.arange(16))
# What a disc keeps between its middle and anything else, in radii. It leaves room for a line's width.
_CLEARANCE = 1.5


def discs_beside(
    points: NDArray[np.float64], shapes: NDArray[np.object_], radius: float
) -> NDArray[np.float64]:
    """For each row of x and y, the nearest place for a disc that covers no shape and no earlier disc.

    Where there is none, it takes the place with most room.
    """
    directions = np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
    steps = radius * np.concatenate([distance * directions for distance in _DISTANCES])
    obstacles = shapely.STRtree(shapes)
    placed = np.empty((0, 2))
    for point in points:
        tried = point + steps
        _, room = obstacles.query_nearest(shapely.points(tried), return_distance=True, all_matches=False)
        to_discs = np.linalg.norm(tried[:, None] - placed, axis=-1).min(axis=1, initial=np.inf) - radius
        room = np.minimum(np.minimum(room, to_discs), _CLEARANCE * radius)
        placed = np.vstack([placed, tried[room.argmax()]])
    return placed
