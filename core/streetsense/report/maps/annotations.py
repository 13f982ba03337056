"""The scale bar and the names of every map: on the screen, in a saved picture and on paper."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

# Round distances in metres, each with its words. A map shows the longest that fits this share of its width.
SCALE_BARS = tuple(
    (metres, f"{metres // 1000:,} km" if metres >= 1000 else f"{metres} m")
    for metres in (step * 10**power for power in range(8) for step in (1, 2, 5))
)
BAR_SHARE = 0.2
# More would hide the data.
MOST_NAMES = 40


@dataclass(frozen=True)
class Labels:
    """Places at which a name may be written, turned anticlockwise by `degrees`, in order of merit.

    A map goes through them in turn, and writes each name once, at the first place where it covers no other.
    """

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    degrees: NDArray[np.float64]
    names: NDArray[np.object_]


def scale_bar(metres_across: float) -> tuple[int, str]:
    """The bar's metres and words on a map of this width."""
    fitting = [bar for bar in SCALE_BARS if bar[0] <= BAR_SHARE * metres_across]
    return fitting[-1] if fitting else SCALE_BARS[0]


def street_labels(shapes: ArrayLike, names: ArrayLike, *, in_degrees: bool = False) -> Labels:
    """Along the middle of each named line: the longest streets first, and of each its longest line."""
    texts = pd.Series(np.asarray(names, object), dtype="str").fillna("").to_numpy(object)
    parts, owners = shapely.get_parts(np.asarray(shapes, object), return_index=True)
    is_wanted = (texts[owners] != "") & (shapely.get_dimensions(parts) == 1) & ~shapely.is_empty(parts)
    lines, texts = parts[is_wanted], texts[owners][is_wanted]
    before, middle, after = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines, share, normalized=True))
        for share in (0.3, 0.5, 0.7)
    )
    east, north = (after - before).T
    if in_degrees:
        east = east * np.cos(np.radians(middle[:, 1]))
    # Never upside down.
    degrees = (np.degrees(np.arctan2(north, east)) + 90) % 180 - 90
    lengths = pd.Series(np.hypot(east, north))
    order = np.lexsort((-lengths, -lengths.groupby(texts).transform("sum")))
    return Labels(middle[order, 0], middle[order, 1], degrees[order], texts[order])


def area_labels(shapes: ArrayLike, names: ArrayLike) -> Labels:
    """Level, inside each area, the largest first."""
    areas = np.asarray(shapes, object)
    order = np.argsort(-np.nan_to_num(shapely.area(areas)), kind="stable")
    xy, rows = shapely.get_coordinates(shapely.point_on_surface(areas[order]), return_index=True)
    return Labels(xy[:, 0], xy[:, 1], np.zeros(len(xy)), np.asarray(names, object)[order][rows])
