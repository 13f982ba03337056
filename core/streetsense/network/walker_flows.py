"""Trips sent along the streets: betweenness between weighted origins and destinations.

Each origin shares its trips among the destinations within a walk, in proportion to their size times
exp(-metres / decay). That is Huff's model, as madina's betweenness has it.
"""

import heapq

import numba
import numpy as np
from numpy.typing import NDArray

from streetsense.network.walkways import Floats, Walkways

# Fifteen minutes on foot. A destination's pull falls to 1/e in five.
LONGEST_WALK_METRES = 1200.0
DECAY_METRES = 400.0
# Each segment's length is perturbed by up to this share. Otherwise one of a grid's equally short ways would
# get all the trips.
_LENGTH_JITTER = 0.2

Indices = NDArray[np.int64]


def trip_flows(ways: Walkways, origins: Floats, destinations: Floats, *, segments: int) -> Floats:
    """How many trips pass along each of so many segments. `origins` and `destinations` are sizes a node."""
    both_ways = (ways.matrix + ways.matrix.T).tocsr()
    starts = both_ways.indptr.astype(np.int64)
    leads_to = both_ways.indices.astype(np.int64)
    passing = _assign(starts, leads_to, both_ways.data, origins, destinations)
    leads_from = np.repeat(np.arange(ways.nodes), np.diff(starts))
    return np.asarray(np.bincount(ways.between(leads_from, leads_to), passing, segments), float)


@numba.njit(cache=True, nogil=True)
def _assign(starts: Indices, leads_to: Indices, metres: Floats, origins: Floats, sizes: Floats) -> Floats:
    """The trips on each link of a graph in compressed rows, by Dijkstra's search from each origin."""
    np.random.seed(0)  # noqa: NPY002 - numba's own generator, which is not NumPy's global one
    nodes = len(origins)
    passing = np.zeros(len(metres))
    pull = np.zeros(nodes)
    distance = np.full(nodes, np.inf)
    parent = np.zeros(nodes, np.int64)
    link_in = np.zeros(nodes, np.int64)
    reached = np.zeros(nodes, np.int64)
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
            pull[node] = sizes[node] * np.exp(-walked / DECAY_METRES)
            attraction += pull[node]
            for link in range(starts[node], starts[node + 1]):
                onward = leads_to[link]
                error = _LENGTH_JITTER * (2 * np.random.random() - 1)  # noqa: NPY002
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
                passing[link_in[node]] += origins[origin] * pull[node] / attraction
                pull[parent[node]] += pull[node]
    return passing
