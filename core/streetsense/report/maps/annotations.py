"""The scale bar and the names of every map: on the screen, in a saved picture and on paper."""

from collections.abc import Sequence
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
# In a crowded map, this many places are tried in all before the rest are given up.
MOST_TRIES = 800
# A name lies along the chord of this much of its line.
_CHORD_SHARE = 0.4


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


def street_labels(
    shapes: ArrayLike, names: ArrayLike, *, in_degrees: bool = False, shares: Sequence[float] = (0.5,)
) -> Labels:
    """At these shares of the way along each named line, the longest streets and lines first."""
    parts, owners = shapely.get_parts(np.asarray(shapes, object), return_index=True)
    texts = pd.Series(np.asarray(names, object), dtype="str").fillna("").to_numpy(object)[owners]
    is_wanted = (texts != "") & (shapely.get_dimensions(parts) == 1) & ~shapely.is_empty(parts)
    lines, texts = parts[is_wanted].repeat(len(shares)), texts[is_wanted].repeat(len(shares))
    along = np.tile(shares, is_wanted.sum())
    before, middle, after = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines, share.clip(0, 1), normalized=True))
        for share in (along - _CHORD_SHARE / 2, along, along + _CHORD_SHARE / 2)
    )
    east, north = (after - before).T
    squeeze = np.cos(np.radians(middle[:, 1])) if in_degrees else 1
    # Never upside down.
    degrees = (np.degrees(np.arctan2(north, east * squeeze)) + 90) % 180 - 90
    # In the plane's own units, with a degree of longitude shrunk to its length on the ground.
    stretch = np.hypot(east * squeeze, north) / np.maximum(np.hypot(east, north), np.finfo(float).tiny)
    lengths = pd.Series(shapely.length(lines) * stretch)
    order = np.lexsort((-lengths, -lengths.groupby(texts).transform("sum")))
    return Labels(middle[order, 0], middle[order, 1], degrees[order], texts[order])


def area_labels(shapes: ArrayLike, names: ArrayLike) -> Labels:
    """Level, inside each area, the largest first."""
    areas = np.asarray(shapes, object)
    order = np.argsort(-np.nan_to_num(shapely.area(areas)), kind="stable")
    xy, rows = shapely.get_coordinates(shapely.point_on_surface(areas[order]), return_index=True)
    return Labels(xy[:, 0], xy[:, 1], np.zeros(len(xy)), np.asarray(names, object)[order][rows])
