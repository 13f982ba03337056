"""Trips sent along the streets: betweenness between weighted origins and destinations.

Each origin shares its trips among the destinations within a walk, in proportion to their size times
exp(-metres / decay). That is Huff's model, as madina's betweenness has it.
"""

import heapq

import numba
import numpy as np
from numpy.typing import NDArray

from streetsense.network.walkways import Floats, Walkways

LONGEST_WALK_METRES = 1200.0
DECAY_METRES = 400.0
# Walkers misjudge a segment's length by up to this share, or one of a grid's equal ways would get them all.
_MISJUDGED = 0.2

Indices = NDArray[np.int64]


def trip_flows(ways: Walkways, origins: Floats, destinations: Floats, *, segments: int) -> Floats:
    """How many trips pass along each of so many segments. `origins` and `destinations` are sizes a node."""
    both_ways = (ways.matrix + ways.matrix.T).tocsr()
    starts, leads_to = both_ways.indptr.astype(np.int64), both_ways.indices.astype(np.int64)
    passing = _assign(starts, leads_to, both_ways.data, origins, destinations)
    leads_from = np.repeat(np.arange(ways.nodes), np.diff(starts))
    return np.asarray(np.bincount(ways.between(leads_from, leads_to), passing, segments), float)


@numba.njit(cache=True, nogil=True)
def _assign(starts: Indices, leads_to: Indices, metres: Floats, origins: Floats, sizes: Floats) -> Floats:
    """The trips on each link of a graph in compressed rows, by Dijkstra's search from each origin."""
    np.random.seed(0)  # noqa: NPY002 - numba's own generator, which is not NumPy's global one
    nodes = len(origins)
    passing, drawn, distance = np.zeros(len(metres)), np.zeros(nodes), np.full(nodes, np.inf)
    parent, link_in, reached = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    for origin in range(nodes):
        if origins[origin] <= 0:
            continue
        distance[origin] = 0.0
        queue = [(0.0, origin)]
        count = 0
        attraction = 0.0
        while queue:
            walked, node = heapq.heappop(queue)
            if walked > distance[node]:
                continue
            reached[count] = node
            count += 1
            drawn[node] = sizes[node] * np.exp(-walked / DECAY_METRES)
            attraction += drawn[node]
            for link in range(starts[node], starts[node + 1]):
                onward = leads_to[link]
                error = _MISJUDGED * (2 * np.random.random() - 1)  # noqa: NPY002
                further = walked + metres[link] * (1 + error)
                if further < min(distance[onward], LONGEST_WALK_METRES):
                    distance[onward] = further
                    parent[onward] = node
                    link_in[onward] = link
                    heapq.heappush(queue, (further, onward))
        # From the furthest node back, each hands to its parent all the trips that end at it or beyond it.
        for position in range(count - 1, -1, -1):
            node = reached[position]
            distance[node] = np.inf
            if position and attraction > 0:
                passing[link_in[node]] += origins[origin] * drawn[node] / attraction
                drawn[parent[node]] += drawn[node]
    return passing
