"""The one way to join segments: into streets, and within a street into stretches that fall short alike."""

from collections import defaultdict

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

# Parts of one name that come about this near each other are one street: its carriageways, or across a square.
_SAME_STREET_METRES = 1000.0
# An unnamed street carries on through a junction if it turns by less than this.
_STRAIGHT_ON = np.cos(np.radians(30))
_HEADING_METRES = 15.0
# Lone sites of no known street adjoin if they are nearer than two streets usually come to each other.
_ADJOINING_METRES = 25.0
_MOST_ADJOINING = 6
# Two lone sites of one place are never further apart than this, since nothing is known of the way between.
WIDEST_PLACE_METRES = 100.0
# A segment joins a stretch if it falls short by this share of what the worst does: no mean may hide that.
_LIKE_THE_WORST = 0.6
# More of a lone site, which may well be round the corner.
_LONE_LIKE_THE_WORST = 0.75


def street_numbers(segments: pd.DataFrame, shapes: NDArray[np.object_]) -> Rows:
    """Each segment's street, numbered from 0. `shapes` are in metres. An unnamed lone site has -1.

    A street is the segments of one name that lie near each other, or unnamed ones that continue each other.
    """
    import shapely

    is_named = (segments["name"] != "").to_numpy()
    is_line = (segments["source"] != "site").to_numpy()
    middles = shapely.get_coordinates(shapely.centroid(shapes))
    pairs = [
        _namesakes(np.flatnonzero(is_named), segments["name"], middles),
        _continuations(np.flatnonzero(~is_named & is_line), segments, shapes),
    ]
    street = np.full(len(segments), -1)
    has_street = is_named | is_line
    street[has_street] = pd.factorize(linked_groups(np.concatenate(pairs), len(segments))[has_street])[0]
    return street


def adjoining_pairs(segments: pd.DataFrame, middles: Floats, among: NDArray[np.bool_]) -> Rows:
    """Pairs of rows, `among` some, that may be in one stretch. A spot adjoins only the rest of that spot."""
    rows = np.flatnonzero(among)
    ends = segments[["start", "end"]].to_numpy()[rows]
    meeting = pd.DataFrame({"row": np.repeat(rows, 2), "node": ends.ravel()})
    pairs = meeting.merge(meeting, on="node")[["row_x", "row_y"]].to_numpy()
    lone = rows[(segments["source"] == "site").to_numpy()[rows]]
    if len(lone):
        tree = scipy.spatial.KDTree(middles[lone])
        gaps, near = tree.query(middles[lone], _MOST_ADJOINING + 1)
        is_named = segments["street"].to_numpy()[lone] >= 0
        site, rank = np.nonzero(gaps <= np.where(is_named, WIDEST_PLACE_METRES, _ADJOINING_METRES)[:, None])
        pairs = np.r_[pairs, lone[np.column_stack([site, near[site, rank]])]]
    # A spot may run on from an underpass into its mouth.
    level = segments["level"].mask(segments["spot"], 0)
    kind = segments.groupby(["street", "spot", level]).ngroup().to_numpy()
    one, other = pairs.T
    return np.asarray(pairs[(one != other) & (kind[one] == kind[other])], np.intp)


def linked_groups(pairs: Rows, count: int) -> Rows:
    """For each of `count` rows, a number that it shares with all those to which pairs link it."""
    links = scipy.sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return np.asarray(scipy.sparse.csgraph.connected_components(links, directed=False)[1], np.intp)


def grow_stretches(
    pairs: Rows, shortfall: Floats, lengths: Floats, middles: Floats, *, longest_metres: float
) -> Rows:
    """Each segment's stretch, numbered from 0; -1 if its `shortfall` is not above zero.

    A stretch grows from its worst segment, through `pairs` that adjoin, while they are nearly as bad.
    """
    neighbours = defaultdict(list)
    for one, other in pairs.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    gaps = shortfall.tolist()
    metres = lengths.tolist()
    stretch = [-1] * len(gaps)
    count = 0
    for worst in np.argsort(-shortfall, kind="stable")[: np.count_nonzero(shortfall > 0)].tolist():
        if stretch[worst] >= 0:
            continue
        stretch[worst] = count
        members = [worst]
        total = metres[worst]
        least = gaps[worst] * (_LIKE_THE_WORST if metres[worst] else _LONE_LIKE_THE_WORST)
        for member in members:
            for row in neighbours[member]:
                if stretch[row] >= 0 or gaps[row] < least:
                    continue
                # The metre to spare keeps five blocks of 100.01 m together.
                fits = total + metres[row] <= longest_metres + 1
                if fits and (metres[row] or _is_close(middles[row], middles[members])):
                    stretch[row] = count
                    members.append(row)
                    total += metres[row]
        count += 1
    return np.array(stretch, np.intp)


def _is_close(point: Floats, others: Floats) -> bool:
    return bool(np.hypot(*(others - point).T).max() <= WIDEST_PLACE_METRES)


def _namesakes(rows: Rows, names: pd.Series, middles: Floats) -> Rows:
    """Pairs that link the segments of one name in one square of a grid, and in squares that touch."""
    # Names are a third axis, on which no two are near enough to touch.
    name = 2 * pd.factorize(names.iloc[rows].str.casefold())[0]
    squares = pd.DataFrame(np.column_stack([middles[rows] // _SAME_STREET_METRES, name]))
    square = squares.groupby(list(squares.columns)).ngroup().to_numpy()
    first = np.unique(square, return_index=True)[1]
    touching = scipy.spatial.KDTree(squares.iloc[first]).query_pairs(1.5, output_type="ndarray")
    return np.asarray(rows[np.r_[np.column_stack([np.arange(len(rows)), first[square]]), first[touching]]])


def _continuations(rows: Rows, segments: pd.DataFrame, shapes: NDArray[np.object_]) -> Rows:
    """Pairs of one road class that meet where nothing else does, or that run straight on into each other."""
    import shapely

    nodes = segments[["start", "end"]].to_numpy()
    tips = [shapely.get_point(shapes[rows], vertex) for vertex in (0, -1)]
    inward = [shapely.line_interpolate_point(shapes[rows], sign * _HEADING_METRES) for sign in (1, -1)]
    heading = shapely.get_coordinates(np.concatenate(inward)) - shapely.get_coordinates(np.concatenate(tips))
    heading /= np.maximum(np.hypot(*heading.T), 1e-9)[:, None]
    row = np.tile(rows, 2)
    node = nodes[rows].ravel("F")
    road_class = pd.factorize(segments["road_class"])[0][row]
    ends = pd.DataFrame({"at": np.arange(len(row)), "node": node, "road_class": road_class})
    one, other = ends.merge(ends, on=["node", "road_class"])[["at_x", "at_y"]].to_numpy().T
    is_straight = -(heading[one] * heading[other]).sum(axis=1) >= _STRAIGHT_ON
    is_bend = np.bincount(nodes.ravel())[node[one]] == 2
    return np.column_stack([row[one], row[other]])[is_straight | is_bend]
