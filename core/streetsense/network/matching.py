"""Which segment each site stands on: hidden Markov map matching of whole drives (Newson and Krumm 2009).

A state is a nearby segment and a direction along it, or no street at all. Costs are negative log likelihoods,
and Viterbi's algorithm finds the sequence of states with the least in all:

    emission = 2 log(1 + (distance / GPS error)² / 2) + crosswise cost · sin²(angle) + the way's prior cost
    transition = |distance along the streets - distance between the two fixes| / detour scale

Turning round has a cost too, so one fix that strays to the other carriageway or a side street is still
matched with the rest of its drive.
"""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.network.drives import Drives, follows_on
from streetsense.study.intake.ways import MATCH_RADIUS_METRES, PATHS
from streetsense.system.compiling import Floats, compiled

# The usual error of a fix between buildings.
_GPS_METRES = 10.0
# The segments that are kept for each site, which is enough for a junction of dual carriageways.
_CANDIDATES = 6
# A line's direction is taken over this length, so that one short kink does not set it.
_DIRECTION_METRES = 10.0
# For a segment at right angles to the direction of travel.
_CROSSWISE_COST = 3.0
# Photos are less often taken on a path, a service road or in a tunnel than on the street beside it.
_MINOR_WAY_COST = 0.8
_TUNNEL_COST = 0.8
# Dearer than any segment within the match radius that runs the right way.
_NO_STREET_COST = 7.0
# For turning round on a segment, and for moving to one that no short way leads to.
_U_TURN_COST = 5.0
_JUMP_COST = 8.0
# A way that is this much longer or shorter than the step between two fixes costs 1.
_DETOUR_METRES = 10.0
# The cost of a candidate that does not exist, and the distance of a node that was not reached.
_UNREACHABLE = 1e9
# These two bound the memory: the sites whose candidates are found together, and the nodes of one search.
_SITES_AT_ONCE = 50_000
_MOST_QUEUED = 2000

Integers = NDArray[np.int64]


def match_sites(
    xy: Floats, bearings: Floats, drives: Drives, segments: pd.DataFrame, lines: NDArray[np.object_]
) -> Integers:
    """Each site's row in `segments`, or -1. `lines` are their shapes, in the metres of `xy`."""
    is_minor = segments["road_class"].isin((*PATHS, "service", "track")).to_numpy()
    prior_cost = _MINOR_WAY_COST * is_minor + _TUNNEL_COST * (segments["level"].to_numpy() < 0)
    tree = shapely.STRtree(lines)
    order = drives.order
    batches = np.array_split(order, -(-len(order) // _SITES_AT_ONCE))
    found = [_candidates(xy[rows], bearings[rows], tree, prior_cost) for rows in batches]
    segment, along, cost = (np.concatenate(part) for part in zip(*found, strict=True))

    ends = np.ascontiguousarray(segments[["start", "end"]].to_numpy(np.int64))
    leaving = np.argsort(ends.ravel(), kind="stable")
    first = np.searchsorted(ends.ravel()[leaving], np.arange(ends.max() + 2))
    steps = np.where(follows_on(xy, drives), np.r_[0, np.hypot(*np.diff(xy[order], axis=0).T)], -1.0)
    matched = np.empty(len(order), dtype=np.int64)
    matched[order] = _viterbi(segment, along, cost, steps, ends, shapely.length(lines), first, leaving)
    return matched


def _candidates(
    xy: Floats, bearings: Floats, tree: shapely.STRtree, prior_cost: Floats
) -> tuple[Integers, Floats, Floats]:
    """Each site's best few segments (-1 where there are fewer), the metres along each, and the cost."""
    points = shapely.points(xy)
    site, row = tree.query(points, "dwithin", distance=MATCH_RADIUS_METRES)
    lines = tree.geometries[row]
    along = shapely.line_locate_point(lines, points[site])
    crosswise = np.nan_to_num(np.sin(_directions(lines, along) - bearings[site]) ** 2)
    # Student's t: a fix far off is unlikely, but not so unlikely that it outweighs the rest of its drive.
    distance_cost = 2 * np.log1p((shapely.distance(lines, points[site]) / _GPS_METRES) ** 2 / 2)
    cost = distance_cost + _CROSSWISE_COST * crosswise + prior_cost[row]
    order = np.lexsort((row, cost, site))
    rank = np.arange(len(order)) - np.searchsorted(site[order], site[order])
    order = order[rank < _CANDIDATES]
    rank = rank[rank < _CANDIDATES]
    shape = (len(xy), _CANDIDATES)
    tables = np.full(shape, -1), np.zeros(shape), np.full(shape, _UNREACHABLE)
    for table, values in zip(tables, (row, along, cost), strict=True):
        table[site[order], rank] = values[order]
    return tables


def _directions(lines: NDArray[np.object_], along: Floats) -> Floats:
    """The compass direction of each line, over `_DIRECTION_METRES` around a point on it."""
    points, line = shapely.get_coordinates(lines, return_index=True)
    if not len(points):
        return along
    # All the lines lie end to end on one axis.
    axis = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    first, last = (np.searchsorted(line, np.arange(len(lines)), side=side) for side in ("left", "right"))
    ends = np.clip(
        axis[first] + along + np.array([[-1], [1]]) * _DIRECTION_METRES / 2, axis[first], axis[last - 1]
    )
    return np.arctan2(*(np.diff(np.interp(ends, axis, values), axis=0)[0] for values in points.T))


@compiled
def _distances_from(
    source: int,
    limit: float,
    ends: Integers,
    length: Floats,
    first: Integers,
    leaving: Integers,
    metres: Floats,
    queue: Integers,
) -> int:
    """Write into `metres` the shortest distance from `source` to each node within `limit`.

    It returns how many entries of `queue` list those nodes. `first` and `leaving` are the graph's adjacency
    lists: the segment ends at node n are leaving[first[n]:first[n + 1]].
    """
    metres[source] = 0.0
    queue[0] = source
    done = 0
    count = 1
    while done < count:
        node = queue[done]
        done += 1
        for slot in range(first[node], first[node + 1]):
            row = leaving[slot] // 2
            side = leaving[slot] % 2
            other = ends[row, 1 - side]
            distance = metres[node] + length[row]
            if distance <= limit and distance < metres[other] and count < len(queue):
                metres[other] = distance
                queue[count] = other
                count += 1
    return count


@compiled
def _viterbi(
    segment: Integers,
    along: Floats,
    cost: Floats,
    steps: Floats,
    ends: Integers,
    length: Floats,
    first: Integers,
    leaving: Integers,
) -> Integers:
    """Viterbi's algorithm. State 2k + 1 runs along candidate k backwards, and the last is on no street."""
    sites = len(steps)
    off_street = 2 * _CANDIDATES
    came_from = np.empty((sites, off_street + 1), np.int64)
    previous_costs = np.zeros(off_street + 1)
    costs = np.zeros(off_street + 1)
    metres = np.full(len(first), _UNREACHABLE)
    queue = np.empty(_MOST_QUEUED, np.int64)
    best = 0
    for site in range(sites):
        # Any state can be reached from the best one so far, by a jump.
        step = steps[site]
        for new in range(off_street + 1):
            costs[new] = _JUMP_COST if step >= 0 else 0.0
            came_from[site, new] = best
        for old in range(off_street if step >= 0 else 0):
            if previous_costs[old] >= _JUMP_COST:
                continue
            previous_row = segment[site - 1, old // 2]
            is_backwards = old % 2
            at = along[site - 1, old // 2]
            rest = at if is_backwards else length[previous_row] - at
            limit = step + _JUMP_COST * _DETOUR_METRES
            count = _distances_from(
                ends[previous_row, 1 - is_backwards],
                limit - rest,
                ends,
                length,
                first,
                leaving,
                metres,
                queue,
            )
            for new in range(off_street):
                row = segment[site, new // 2]
                to = along[site, new // 2]
                if row != previous_row:
                    route = rest + metres[ends[row, new % 2]] + (length[row] - to if new % 2 else to)
                    move = abs(route - step) / _DETOUR_METRES
                elif new % 2 == is_backwards:
                    move = abs((at - to if is_backwards else to - at) - step) / _DETOUR_METRES
                else:
                    move = _U_TURN_COST
                if previous_costs[old] + move < costs[new]:
                    costs[new] = previous_costs[old] + move
                    came_from[site, new] = old
            for slot in range(count):
                metres[queue[slot]] = _UNREACHABLE
        costs[off_street] /= 2
        best = _finish_step(costs, previous_costs, came_from[site], cost[site])
    matched = np.empty(sites, np.int64)
    for site in range(sites - 1, -1, -1):
        matched[site] = -1 if best == off_street else segment[site, best // 2]
        best = came_from[site, best]
    return matched


@compiled
def _finish_step(costs: Floats, previous_costs: Floats, came_from: Integers, emission: Floats) -> int:
    """Add the moves from off the street and the emission costs, and return the best state.

    `previous_costs` then gets each state's cost less the best one's, ready for the next site.
    """
    off_street = len(costs) - 1
    best = 0
    for state in range(off_street + 1):
        move = previous_costs[off_street] + (_JUMP_COST / 2 if state < off_street else 0.0)
        if move < costs[state]:
            costs[state] = move
            came_from[state] = off_street
        costs[state] += emission[state // 2] if state < off_street else _NO_STREET_COST
        if costs[state] < costs[best]:
            best = state
    for state in range(off_street + 1):
        previous_costs[state] = costs[state] - costs[best]
    return best
