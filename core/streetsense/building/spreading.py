"""An order for a build's photos in which any first part is spread over the streets and the outings."""

import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

# A photo from another outing tells as much that is new as one this much further away.
_OTHER_OUTING_METRES = 15.0
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def strided(count: int) -> NDArray[np.intp]:
    """The numbers below `count`, so that any first few are evenly spaced (a golden-ratio sequence)."""
    return np.argsort(np.arange(count) * _GOLDEN_RATIO % 1, kind="stable")


def farthest_first(
    xy: NDArray[np.float64], outings: NDArray[np.intp], taken: NDArray[np.bool_]
) -> Iterator[int]:
    """The rows that are not `taken`, each the farthest from all before it (Gonzalez 1985). `xy` is in metres.

    So a street that was surveyed once gets as many early photos as one that was surveyed ten times.
    """
    from scipy.spatial import KDTree

    tree = KDTree(xy)
    gaps = KDTree(xy[taken]).query(xy)[0] if taken.any() else np.full(len(xy), np.inf)
    # Among equals, such as a site's four headings, no one kind may always come first.
    ranks = np.random.default_rng(0).permutation(len(xy))
    waiting = np.flatnonzero(~taken)
    queue = list(zip((-gaps[waiting]).tolist(), ranks[waiting].tolist(), waiting.tolist(), strict=True))
    heapq.heapify(queue)
    while queue:
        queued_gap, rank, row = heapq.heappop(queue)
        if (gap := float(gaps[row])) < -queued_gap:
            heapq.heappush(queue, (-gap, rank, row))
            continue
        yield row
        # No other gap is wider, so only photos within this one can have come nearer.
        near = np.array(tree.query_ball_point(xy[row], gap), np.intp)
        apart = np.hypot(*(xy[near] - xy[row]).T)
        penalty = np.where(outings[near] == outings[row], 0, _OTHER_OUTING_METRES)
        gaps[near] = np.minimum(gaps[near], np.hypot(apart, penalty))
