"""The shortest walk between two points, and one a little longer that feels better."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy.sparse import csgraph
from shapely.ops import substring

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.estimation.estimates import Estimates
from streetsense.network.lamps import darkness
from streetsense.network.network import Network
from streetsense.network.walkways import Floats, Walkways
from streetsense.study.store import Study

# Latitude and longitude.
Point = tuple[float, float]

# The better walk may be this share longer than the shortest.
LONGEST_DETOUR = 0.5
# A start or an end must lie this near a walkable street.
_FURTHEST_METRES = 250.0
# An end may take a street this much further off than its nearest, if only that leads to the other end.
_END_TOLERANCE_METRES = 50.0
# Each is tried: a metre that is one standard deviation worse costs e to this power.
_AVERSIONS = (0.1, 0.25, 0.5, 1.0, 2.0)
# In standard deviations. Without it, a walk would escape the poor streets by those that nobody has seen.
_UNSEEN_WORSE_BY = 0.25
# Where lit streets are preferred: how much worse a dark one is, in the same unit, and what scores still
# weigh.
_DARK_WORSE_BY = 4.0
_SCORE_WEIGHT_BY_NIGHT = 0.25
# A street with no lamp data is not taken for dark, but one that is known to be lit is better.
_UNKNOWN_DARK_SHARE = 0.15
# In standard deviations: no street counts as better or worse than these, so one outlier cannot set the route.
_MOST_BETTER_BY = 1
_MOST_WORSE_BY = 4
# A walk twice as long must be this many standard deviations better, or a trifling gain would send people
# round the block.
_DETOUR_PENALTY = 0.25


@dataclass(frozen=True)
class Walk:
    """`score` is the mean estimate along the part that has data, and NaN if none has."""

    length_m: float
    score: float
    no_data_share: float
    streets: list[str]  # their names, in order
    line: shapely.LineString  # in WGS 84
    # The metres that are unlit or in long gaps between lamps, and those of which that is not known.
    dark_m: float = 0.0
    lighting_unknown_m: float = 0.0


@dataclass(frozen=True)
class _End:
    segment: int
    along: float  # as a share of the segment, from its start


# The segments walked, in order, with where each is entered and left, as shares of it.
_Legs = list[tuple[int, float, float]]


def find_walks(
    study: Study,
    network: Network,
    estimates: Estimates,
    start: Point,
    end: Point,
    *,
    direction: int,
    prefer_lit: bool = False,
) -> tuple[Walk, Walk]:
    """The shortest walk, and the best-scoring of some at most half as long again, which may be the same.

    With `prefer_lit`, darkness weighs more than any score, and the second walk is never the darker.

    Each candidate is Dijkstra's cheapest path where a segment costs length · exp(aversion · worse_by), and
    worse_by is how many standard deviations it lies below the typical street.
    """
    if network.source == "sites":
        raise NotEnoughDataError(
            f"{study.name} has no streets to walk along: add them from OpenStreetMap or a file.",
            command="layer",
        )
    segments = network.segments
    usable = segments["walkable"].to_numpy(bool) & ~network.is_lone
    length = segments["length_m"].to_numpy()
    lines = study.crs.shapes_in_metres(shapely.from_wkb(network.shapes))
    first, last = _ends(study, segments, lines, usable, start, end)

    score = estimates.rows["estimate"].to_numpy()
    worse_by = direction * (estimates.typical - score) / (np.nanstd(score) or 1)
    worse_by = np.clip(np.nan_to_num(worse_by, nan=_UNSEEN_WORSE_BY), -_MOST_BETTER_BY, _MOST_WORSE_BY)
    dark_share = (darkness(study)["dark_m"] / segments["length_m"]).to_numpy()
    if prefer_lit:
        if np.isnan(dark_share).all():
            raise NotEnoughDataError(
                f"Nothing says which streets of {study.name} are lit: add its lamps.", command="layer"
            )
        # Scores only decide between streets that are equally lit.
        worse_by = _SCORE_WEIGHT_BY_NIGHT * worse_by + _DARK_WORSE_BY * np.nan_to_num(
            dark_share, nan=_UNKNOWN_DARK_SHARE
        )
    walks = []
    utilities = []
    for aversion in (0, *_AVERSIONS):
        legs = _cheapest(segments, length * np.exp(aversion * worse_by), usable, first, last)
        rows = [row for row, _, _ in legs]
        metres = length[rows] * [abs(to - at) for _, at, to in legs]
        walk = _walk(study, legs, lines, metres, score[rows], segments["name"].iloc[rows])
        dark = np.nansum(metres * dark_share[rows])
        unknown = metres[np.isnan(dark_share[rows])].sum()
        walks.append(replace(walk, dark_m=float(dark), lighting_unknown_m=float(unknown)))
        utilities.append(-metres @ worse_by[rows] / max(metres.sum(), 1e-9))
    shortest = walks[0]
    better = walks[0]
    best = utilities[0]
    for walk, utility in zip(walks, utilities, strict=True):
        is_near = walk.length_m <= (1 + LONGEST_DETOUR) * shortest.length_m
        is_better = direction * (walk.score - np.nan_to_num(shortest.score, nan=estimates.typical)) > 0
        if prefer_lit:
            lighter_by = round(_likely_dark_m(shortest) - _likely_dark_m(walk))
            is_better = lighter_by > 0 or (lighter_by == 0 and is_better)
        utility -= _DETOUR_PENALTY * (walk.length_m / max(shortest.length_m, 1e-9) - 1)
        if is_near and is_better and utility > best:
            better = walk
            best = utility
    return shortest, better


def _likely_dark_m(walk: Walk) -> float:
    return walk.dark_m + _UNKNOWN_DARK_SHARE * walk.lighting_unknown_m


def _ends(
    study: Study,
    segments: pd.DataFrame,
    lines: NDArray[np.object_],
    usable: NDArray[np.bool_],
    start: Point,
    end: Point,
) -> tuple[_End, _End]:
    """Where the walk joins the streets and leaves them."""
    part = Walkways(segments, segments["length_m"].to_numpy(), usable).parts()[segments["start"]]
    points = shapely.points(study.crs.to_metres([start[1], end[1]], [start[0], end[0]]))
    choices = []
    for word, (lat, lon), point in zip(("start", "end"), (start, end), points, strict=True):
        gaps = np.where(usable, shapely.distance(lines, point), np.inf)
        if not gaps.min() <= _FURTHEST_METRES:
            raise InputError(
                f"The {word}, {lat:g}, {lon:g}, is over {_FURTHEST_METRES:.0f} m from any walkable street of "
                f"{study.name}. Choose a point on its streets, with the latitude first."
            )
        rows = np.flatnonzero(gaps <= gaps.min() + _END_TOLERANCE_METRES)
        choices.append(pd.DataFrame({"row": rows, "gap": gaps[rows], "part": part[rows]}))
    pairs = choices[0].merge(choices[1], on="part")
    if pairs.empty:
        raise NotEnoughDataError(
            f"No walkable streets of {study.name} join those two points. Choose others, or add a fuller "
            "network, such as OpenStreetMap's."
        )
    rows = pairs[["row_x", "row_y"]].to_numpy()[(pairs["gap_x"] + pairs["gap_y"]).argmin()]
    along = shapely.line_locate_point(lines[rows], points, normalized=True)
    return _End(int(rows[0]), float(along[0])), _End(int(rows[1]), float(along[1]))


def _cheapest(
    segments: pd.DataFrame, costs: Floats, usable: NDArray[np.bool_], first: _End, last: _End
) -> _Legs:
    ways = Walkways(segments, costs, usable)
    nodes = segments[["start", "end"]].to_numpy()
    far, before = csgraph.dijkstra(ways.matrix, False, nodes[first.segment], return_predecessors=True)
    out, back = (costs[end.segment] * np.array([end.along, 1 - end.along]) for end in (first, last))
    totals = out[:, None] + far[:, nodes[last.segment]] + back
    if first.segment == last.segment and abs(out[0] - back[0]) <= totals.min():
        return [(first.segment, first.along, last.along)]
    leave, enter = divmod(int(totals.argmin()), 2)
    trail = [nodes[last.segment, enter]]
    while before[leave, trail[-1]] >= 0:
        trail.append(before[leave, trail[-1]])
    path = np.array(trail[::-1])
    rows = ways.between(path[:-1], path[1:])
    entered = (nodes[rows, 0] != path[:-1]).astype(float)
    middle = zip(rows.tolist(), entered.tolist(), (1 - entered).tolist(), strict=True)
    return [(first.segment, first.along, leave), *middle, (last.segment, enter, last.along)]


def _walk(
    study: Study, legs: _Legs, lines: NDArray[np.object_], metres: Floats, scores: Floats, names: pd.Series
) -> Walk:
    pieces = [substring(lines[row], at, to, normalized=True) for row, at, to in legs]
    degrees = study.crs.to_degrees(shapely.get_coordinates(pieces))
    line = shapely.remove_repeated_points(shapely.LineString([degrees[0], *degrees]))
    known = ~np.isnan(scores)
    total = float(metres.sum())
    seen = float(metres[known].sum())
    names = names[(names != "").to_numpy() & (metres >= 1)]
    return Walk(
        total,
        float(metres[known] @ scores[known] / seen) if seen > 1e-3 else np.nan,
        float(metres[~known].sum() / total) if total else 0.0,
        names[names != names.shift()].tolist(),
        line,
    )
