"""A k-d tree over the sites, and the exact distance from every site to its k-th nearest one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streetsense.system.compiling import Floats, compiled
from streetsense.system.threads import CORES, in_threads

# The most sites in a node that is not split.
LEAF = 16
# Sites that follow each other in tree order lie close together, so this many share one walk of the tree.
GROUP = 32
# Up to this many sites, starting threads takes longer than the work.
_TOO_FEW_FOR_THREADS = 800


class SiteTree(NamedTuple):
    """Nodes are in depth-first order: a node's first child comes next, and `after` skips its children."""

    order: NDArray[np.int64]  # the caller's row for each site in tree order
    x: Floats
    y: Floats
    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    after: NDArray[np.int64]
    box: Floats  # centre x, centre y, half the width, half the height


def build_tree(xy: Floats) -> SiteTree:
    order = np.arange(len(xy), dtype=np.int64)
    points = np.array(xy.T, dtype=np.float64, order="C")
    spans = []
    corners = []
    pending = [(0, len(xy))]
    while pending:
        start, stop = pending.pop()
        inside = points[:, start:stop]
        low, high = inside.min(axis=1), inside.max(axis=1)
        spans.append((start, stop))
        corners.append((low, high))
        if stop - start > LEAF:
            unit = GROUP if stop - start > GROUP else LEAF
            half = unit * (((stop - start + unit - 1) // unit) // 2)
            moved = inside[(high - low).argmax()].argpartition(half)
            points[:, start:stop] = inside[:, moved]
            order[start:stop] = order[start:stop][moved]
            pending += [(start + half, stop), (start, start + half)]
    starts, stops = np.array(spans, dtype=np.int64).T.copy()
    lows, highs = np.array(corners).transpose(1, 0, 2)
    box = np.hstack([(lows + highs) / 2, (highs - lows) / 2])
    after = np.searchsorted(starts, stops).astype(np.int64)
    return SiteTree(order, points[0], points[1], starts, stops, after, box)


def in_batches(sites: int, work: Callable[[int, int], None]) -> None:
    """Call `work(first, last)` on runs of whole groups, on every core."""
    size = GROUP * max(8, -(-sites // (GROUP * 4 * CORES)))
    if sites <= _TOO_FEW_FOR_THREADS:
        work(0, sites)
        return
    list(in_threads(lambda first: work(first, min(first + size, sites)), range(0, sites, size)))


def neighbour_distances(tree: SiteTree, rank: int) -> Floats:
    """Each site's distance to its `rank`-th nearest site, itself being the first. In tree order."""
    distances = np.empty(len(tree.x))
    in_batches(len(tree.x), lambda first, last: _fill_distances(tree, rank, first, last, distances))
    return distances


@compiled
def _fill_distances(tree: SiteTree, rank: int, first: int, last: int, distances: Floats) -> None:
    # Moving by d changes the k-th distance by at most d. So the answer at a group's centre confines the
    # answers of its sites to a thin ring, and only the sites in that ring need measuring.
    ring_x = np.empty(len(tree.x))
    ring_y = np.empty(len(tree.x))
    squares = np.empty(len(tree.x))
    x = tree.x[first]
    y = tree.y[first]
    radius = 0.0
    slack = 2 * (tree.box[0, 2] + tree.box[0, 3])
    rounding = 1e-6 + 1e-12 * (slack + abs(x) + abs(y))
    for group in range(first, last, GROUP):
        end = min(group + GROUP, last)
        centre_x = centre_y = spread = 0.0
        for site in range(group, end):
            centre_x += tree.x[site] / (end - group)
            centre_y += tree.y[site] / (end - group)
        slack += np.hypot(centre_x - x, centre_y - y) + rounding
        x, y = centre_x, centre_y
        size, within = _gather_ring(tree, x, y, radius - slack, radius + slack, ring_x, ring_y)
        radius = _select(ring_x, ring_y, squares[:size], x, y, rank - within, radius, slack)
        for site in range(group, end):
            spread = max(spread, np.hypot(tree.x[site] - x, tree.y[site] - y) + rounding)
        size, within = _gather_ring(tree, x, y, radius - 2 * spread, radius + 2 * spread, ring_x, ring_y)
        for site in range(group, end):
            site_x, site_y = tree.x[site], tree.y[site]
            step = np.hypot(site_x - x, site_y - y) + rounding
            distances[site] = _select(
                ring_x, ring_y, squares[:size], site_x, site_y, rank - within, radius, step
            )
        slack = 0.0


@compiled
def _gather_ring(
    tree: SiteTree, x: float, y: float, inner: float, outer: float, ring_x: Floats, ring_y: Floats
) -> tuple[int, int]:
    """Copy out the sites from `inner` to `outer` metres away. Returns their count and the count within."""
    inner = max(inner, 0.0) ** 2
    outer = outer**2
    node = size = within = 0
    while node < len(tree.start):
        across = abs(tree.box[node, 0] - x)
        along = abs(tree.box[node, 1] - y)
        nearest = max(across - tree.box[node, 2], 0.0) ** 2 + max(along - tree.box[node, 3], 0.0) ** 2
        if (across + tree.box[node, 2]) ** 2 + (along + tree.box[node, 3]) ** 2 < inner:
            within += tree.stop[node] - tree.start[node]
        elif nearest <= outer and tree.after[node] > node + 1:
            node += 1
            continue
        elif nearest <= outer:
            for site in range(tree.start[node], tree.stop[node]):
                square = (tree.x[site] - x) ** 2 + (tree.y[site] - y) ** 2
                ring_x[size], ring_y[size] = tree.x[site], tree.y[site]
                within += square < inner
                size += (square >= inner) & (square <= outer)
        node = tree.after[node]
    return size, within


@compiled
def _select(
    ring_x: Floats, ring_y: Floats, squares: Floats, x: float, y: float, rank: int, near: float, slack: float
) -> float:
    """The `rank`-th smallest distance from (x, y) to the ring, known to lie within `slack` of `near`.

    Counting runs on vector units and sorting does not, so this homes in on the answer by counting.
    """
    low, high = (near - slack) ** 2 if near > slack else -1e-12, (near + slack) ** 2
    below = above = 0
    for row in range(len(squares)):
        square = (ring_x[row] - x) ** 2 + (ring_y[row] - y) ** 2
        squares[row] = square
        below += square <= low
        above += square <= high
    stalled = False
    step = 0
    while True:
        if stalled or below == rank - 1:
            low = _next_above(squares, low)
            if below == rank - 1:
                return np.sqrt(low)
            below = _count_up_to(squares, low)
            if below >= rank:
                return np.sqrt(low)
        step += 1
        fraction = (rank - 0.75 - below) / (above - below) if step < 6 or step % 2 else 0.5
        middle = low + fraction * (high - low)
        count = _count_up_to(squares, middle)
        stalled = count in (below, above)
        if count < rank:
            low = middle
            below = count
        else:
            high = middle
            above = count


@compiled
def _count_up_to(values: Floats, limit: float) -> int:
    count = 0
    for row in range(len(values)):
        count += values[row] <= limit
    return count


@compiled
def _next_above(values: Floats, limit: float) -> float:
    # Positive floats sort as their bits do, and the compiler vectorises an integer minimum.
    bits = values.view(np.int64)
    infinity = smallest = 0x7FF0000000000000
    for row in range(len(values)):
        smallest = min(smallest, bits[row] if values[row] > limit else infinity)
    return np.int64(smallest).view(np.float64)
