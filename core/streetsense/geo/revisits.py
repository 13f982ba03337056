"""Revisits: two photos of one place, facing one way, from different outings."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.geo.projection import to_metres

WITHIN_METRES = 10.0
WITHIN_DEGREES = 30.0
# A camera that stood still leaves any number of photos on one spot. Looking at the nearest few keeps the work
# in step with the number of photos.
_CANDIDATES = 32


def pair_revisits(
    before: pd.DataFrame,
    after: pd.DataFrame,
    *,
    within_metres: float = WITHIN_METRES,
    within_degrees: float = WITHIN_DEGREES,
) -> pd.DataFrame:
    """For each photo of `after` that revisits one of `before`, the nearest such photo.

    Tables need `lat` and `lon`; `heading` and `sequence` count where both photos have them. A row a pair:
    `before` and `after` (positions in the tables), `metres`, and `degrees` (NaN if a heading is unknown).
    """
    from scipy.spatial import KDTree

    both = pd.concat(
        [table.reindex(columns=["lat", "lon", "heading", "sequence"]) for table in (before, after)]
    )
    placed = both[["lat", "lon"]].notna().all(axis="columns").to_numpy()
    earlier = np.flatnonzero(placed[: len(before)])
    later = np.flatnonzero(placed[len(before) :]) + len(before)
    if not (len(earlier) and len(later)):
        return _table(earlier[:0], later[:0], np.empty(0), np.empty(0))
    xy = np.zeros((len(both), 2))
    xy[placed] = to_metres(both["lon"][placed], both["lat"][placed])
    metres, found = KDTree(xy[earlier]).query(xy[later], _CANDIDATES, distance_upper_bound=within_metres)
    # Row by row and nearest first, so that a photo's first candidate to pass is its best.
    rows, ranks = np.nonzero(np.isfinite(metres))
    first = earlier[found[rows, ranks]]
    second = later[rows]
    metres = metres[rows, ranks]
    headings = both["heading"].to_numpy(float, na_value=np.nan)
    degrees = np.abs((headings[second] - headings[first] + 180) % 360 - 180)
    sequences = pd.factorize(both["sequence"].mask(both["sequence"].isin([""])))[0]
    is_one_sequence = (sequences[first] == sequences[second]) & (sequences[first] >= 0)
    passing = np.flatnonzero(~(degrees > within_degrees) & ~is_one_sequence)
    best = passing[np.unique(second[passing], return_index=True)[1]]
    return _table(first[best], second[best] - len(before), metres[best], degrees[best])


def _table(
    before: NDArray[np.intp],
    after: NDArray[np.intp],
    metres: NDArray[np.float64],
    degrees: NDArray[np.float64],
) -> pd.DataFrame:
    return pd.DataFrame({"before": before, "after": after, "metres": metres, "degrees": degrees})
