"""Street lines from a study's own drives, for when it has no network."""

import math
from collections import defaultdict
from itertools import chain, pairwise, product

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from streetsense.geo.projection import WGS84, to_degrees
from streetsense.network.drives import Drives, follows_on

# A drive that keeps this near a line already drawn is on the same street.
_SAME_STREET_METRES = 22.0
# So is one that runs abreast of a line of its own name, on the other side of a central reservation.
_SAME_NAME_METRES = 44.0
_STEP_METRES = 10.0
_FEWEST_FRAMES = 3
# A loose end is led to a line this near, or across a longer gap to another end that faces it.
_JUNCTION_METRES = 35.0
_GAP_METRES = 80.0
_FACING = math.cos(math.radians(30))
# A name that holds for fewer steps than this is a side street's, picked up in passing.
_FEWEST_NAMED_STEPS = 5

Point = tuple[float, float]
Floats = NDArray[np.float64]
# Gaussian smoothing along a drive: its standard deviation in metres, and the most that it may be in frames.
_SMOOTHING_METRES = 1.5 * _STEP_METRES
_MOST_SMOOTHING_FRAMES = 5.0
# The same, in points, for the sideways shifts that centre a line among its drives.
_CENTRING_POINTS = 3
# A track's last few points are indexed late, so that it meets itself only when it comes round again.
_INDEX_LAG = 5
# A loose end's direction is taken over its first few points, and it may not join any of its own first so
# many.
_DIRECTION_POINTS = 4
_OWN_POINTS = 20


def trace_lines(
    xy: Floats, drives: Drives, crs: CRS, streets: NDArray[np.object_], wanted: NDArray[np.bool_]
) -> gpd.GeoDataFrame:
    """The longest drive is drawn whole, and each other where it leaves what is drawn, joined to that.

    `streets` has each site's street name, or "". A line ends where its `name` changes. Only the `wanted`
    sites are traced.
    """
    at = np.flatnonzero(wanted[drives.order])
    continues = follows_on(xy, drives)[at] & (np.diff(at, prepend=-2) == 1)
    bounds = np.r_[np.flatnonzero(~continues), len(at)]
    long_runs = np.flatnonzero(np.diff(bounds) >= _FEWEST_FRAMES)
    if not len(long_runs):
        return gpd.GeoDataFrame(geometry=[], crs=WGS84)
    tracks = [_even_track(xy[drives.order[at[bounds[run] : bounds[run + 1]]]]) for run in long_runs]
    drawing = _Drawing()
    sites = KDTree(xy)
    for track in sorted(tracks, key=lambda track: (-len(track), track[0])):
        drawing.add(track, streets[sites.query(track)[1]].tolist())
    if not drawing.lines:
        return gpd.GeoDataFrame(geometry=[], crs=WGS84)
    points = drawing.centred()
    names = np.array(drawing.names, dtype=object)
    pieces = [piece for line in _with_gaps_closed(drawing.lines, points) for piece in _by_name(line, names)]
    degrees = to_degrees(points, crs)
    shapes = [shapely.LineString(degrees[line]) for _, line in pieces]
    return gpd.GeoDataFrame({"name": [name for name, _ in pieces]}, geometry=shapes, crs=WGS84)


def _even_track(run: Floats) -> list[Point]:
    """A drive at even steps, with its jitter smoothed away."""
    # Frames that lie close take more smoothing, and those far apart none, or it would cut the corners.
    pace = np.median(np.hypot(*(run[2:] - run[:-2]).T)) / 2
    sigma = min(_SMOOTHING_METRES / max(pace, 1e-3), _MOST_SMOOTHING_FRAMES)
    # Carried on past its ends, since smoothing would otherwise shorten it.
    more = math.ceil(4 * sigma)
    longer = np.pad(run, ((more, more), (0, 0)), "reflect", reflect_type="odd")
    run = gaussian_filter1d(longer, sigma, axis=0)[more:-more]
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(run, axis=0).T))]
    at = np.linspace(0, along[-1], round(along[-1] / _STEP_METRES) + 1)
    return list(zip(*(np.interp(at, along, axis).tolist() for axis in run.T), strict=True))


class _Drawing:
    """Lines are lists of rows in `points`, so that they stay joined when a point moves."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.names: list[str] = []
        self.lines: list[list[int]] = []
        self._squares: dict[tuple[int, int], list[int]] = defaultdict(list)
        self._passes: list[tuple[int, float, float]] = []

    def add(self, track: list[Point], names: list[str]) -> None:
        fresh: list[int] = []
        start = None
        for step, (point, name) in enumerate(zip(track, names, strict=True)):
            met = self._nearest(point, _SAME_STREET_METRES)
            if met is None and name:
                met = self._abreast(point, name, track[step - 1 if step else min(1, len(track) - 1)])
            if met is None:
                fresh.append(len(self.points))
                self.points.append(point)
                self.names.append(name)
                if len(fresh) > _INDEX_LAG:
                    self._index(fresh[-_INDEX_LAG - 1])
                continue
            self._passes.append((met, *point))
            self._finish(start, fresh, met)
            fresh = []
            start = met
        self._finish(start, fresh, None)

    def centred(self) -> Floats:
        """The points, each moved sideways to the middle of the drives that passed it."""
        points = np.array(self.points)
        passes = np.array(self._passes).reshape(-1, 3)
        met = passes[:, 0].astype(int)
        counts = 1.0 + np.bincount(met, minlength=len(points))
        offsets = np.zeros_like(points)
        np.add.at(offsets, met, passes[:, 1:] - points[met])
        moved = points.copy()
        # A junction goes with the line that was drawn first.
        for line in reversed(self.lines):
            across = np.gradient(points[line], axis=0)[:, ::-1] * (1, -1)
            across /= np.maximum(np.hypot(*across.T), 1e-6)[:, None]
            sideways = gaussian_filter1d((offsets[line] * across).sum(axis=1), _CENTRING_POINTS)
            passing = gaussian_filter1d(counts[line], _CENTRING_POINTS)
            moved[line] = points[line] + across * (sideways / passing)[:, None]
        return moved

    def _finish(self, start: int | None, fresh: list[int], end: int | None) -> None:
        # A point or two off the line is the GPS straying, not a street.
        if len(fresh) >= _FEWEST_FRAMES:
            self.lines.append([row for row in (start, *fresh, end) if row is not None])
            for row in fresh[-_INDEX_LAG:]:
                self._index(row)

    def _index(self, row: int) -> None:
        self._squares[_square(self.points[row])].append(row)

    def _abreast(self, point: Point, name: str, neighbour: Point) -> int | None:
        met = self._nearest(point, _SAME_NAME_METRES)
        if met is None or self.names[met] != name:
            return None
        along = np.subtract(neighbour, point) @ np.subtract(self.points[met], point) / _STEP_METRES
        return met if abs(along) <= _STEP_METRES * 1.5 else None

    def _nearest(self, point: Point, radius: float) -> int | None:
        column, row = _square(point)
        rings = math.ceil(radius / _SAME_STREET_METRES)
        nearest = None
        least = radius
        for square in product(range(column - rings, column + rings + 1), range(row - rings, row + rings + 1)):
            for other in self._squares.get(square, ()):
                if (gap := math.dist(point, self.points[other])) < least:
                    nearest = other
                    least = gap
        return nearest


def _square(point: Point) -> tuple[int, int]:
    return int(point[0] // _SAME_STREET_METRES), int(point[1] // _SAME_STREET_METRES)


def _with_gaps_closed(lines: list[list[int]], points: Floats) -> list[list[int]]:
    """The lines with loose ends joined up. Drives often stop short of each other, or of a junction."""
    rows, uses = np.unique([*chain(*lines)], return_counts=True)
    is_single = set(rows[uses == 1].tolist())
    tree = KDTree(points[rows])
    tails = {way[0]: way for line in lines for way in (line, line[::-1]) if way[0] in is_single}

    def faces(end: int, other: int, cosine: float) -> bool:
        ahead = points[end] - points[tails[end][:_DIRECTION_POINTS][-1]]
        gap = points[other] - points[end]
        return bool(ahead @ gap >= cosine * math.hypot(*ahead) * math.hypot(*gap))

    options = []
    for end, way in tails.items():
        for other in set(rows[tree.query_ball_point(points[end], _GAP_METRES)].tolist()) - set(
            way[:_OWN_POINTS]
        ):
            gap = math.dist(points[end], points[other])
            carries_on = other in tails and faces(end, other, _FACING) and faces(other, end, _FACING)
            if carries_on or (gap <= _JUNCTION_METRES and faces(end, other, 0)):
                # An end is preferred to the point beside it, which would leave a stub.
                preference = 2 * _STEP_METRES if other in tails else 0
                options.append((gap - preference, end, other))
    snapped: dict[int, list[int]] = {}
    for _, end, other in sorted(options):
        if end not in snapped:
            snapped[end] = [other]
            snapped.setdefault(other, [])
    return [[*snapped.get(line[0], ()), *line, *snapped.get(line[-1], ())] for line in lines]


def _by_name(line: list[int], names: NDArray[np.object_]) -> list[tuple[str, list[int]]]:
    """The line in pieces that each have one name."""
    line_names = names[line]
    edges = [0, *(np.flatnonzero(line_names[1:] != line_names[:-1]) + 1), len(line)]
    runs = [(start, end) for start, end in pairwise(edges) if end - start >= _FEWEST_NAMED_STEPS]
    if not runs:
        return [(max(line_names, key=list(line_names).count), line)]
    changes = [
        (before, after) for before, after in pairwise(runs) if line_names[before[0]] != line_names[after[0]]
    ]
    cuts = [0, *((before[1] + after[0]) // 2 for before, after in changes), len(line)]
    starts = [runs[0][0], *(after[0] for _, after in changes)]
    return [
        (line_names[start], line[a : b + 1]) for start, (a, b) in zip(starts, pairwise(cuts), strict=True)
    ]
