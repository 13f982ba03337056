"""A GPS track as unbroken spans: where it was at a moment, which way it went, and when to take frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.geo.projection import METRES_A_DEGREE

Floats = NDArray[np.float64]

SPACING_M = 10
# A silence is a gap if it lasts five of the track's usual steps, within these limits. A logger that pauses
# at a red light carries on from the same place, which is none.
_SILENCE_S = (5, 60)
_SAME_PLACE_M = 20
# Faster than this, in metres a second, a fix has jumped. Slower than the other, it only wanders.
_FASTEST = 70
_SLOWEST = 0.5
# Two tracks that lie farther apart at one moment are of different people.
_AGREEING_M = 50
_STEP_S = 0.1
_SMOOTHING_S = 2.5
_MOST_STEPS = 1_000_000


@dataclass(frozen=True, eq=False)
class TrackSpan:
    """Two or more fixes with no gap. `seconds` rise, and count from 1970 in UTC. `lon` may pass 180."""

    track: str
    seconds: Floats
    lat: Floats
    lon: Floats
    # If its times name no zone, they were read as UTC and may be local.
    has_zone: bool = True

    def covers(self, seconds: Floats) -> NDArray[np.bool_]:
        return (seconds >= self.seconds[0] - 1e-3) & (seconds <= self.seconds[-1] + 1e-3)

    def heading_at(self, seconds: Floats) -> Floats:
        """The direction of travel from true north; NaN while standing still."""
        times, path, is_moving = self._motion
        east, north = (_along(times, path, seconds + 2) - _along(times, path, seconds - 2)).T
        is_still = np.interp(seconds, times, is_moving) < 0.5
        return np.where(is_still, np.nan, np.degrees(np.arctan2(east, north)) % 360)

    def stops(self, first: float, last: float) -> Floats:
        """The moments between these two at which another `SPACING_M` has been travelled."""
        times, path, _ = self._motion
        travelled = self._travelled_m
        start, end = np.interp([first, last], times, travelled)
        wanted = np.arange(start + 1e-6, end, SPACING_M)
        step = np.searchsorted(travelled, wanted) - 1
        share_of_step = (wanted - travelled[step]) / (travelled[step + 1] - travelled[step])
        moments = times[step] + share_of_step * (times[1] - times[0])
        # Wandering fixes add up to a distance too, but lead nowhere.
        places = _along(times, path, moments)
        kept = [0]
        for row in range(1, len(moments)):
            if np.hypot(*(places[row] - places[kept[-1]])) > SPACING_M / 2:
                kept.append(row)
        return moments[kept[: len(moments)]]

    @cached_property
    def _travelled_m(self) -> Floats:
        """The distance covered by each of `_motion`'s times. A dashcam's hundreds of clips share it."""
        _, path, is_moving = self._motion
        steps = np.hypot(*np.diff(path, axis=0).T) * is_moving[1:] * is_moving[:-1]
        return np.r_[0, steps.cumsum()]

    @cached_property
    def _motion(self) -> tuple[Floats, Floats, Floats]:
        """Even times, the smoothed path in metres east and north, and 1 where it is under way."""
        count = int(np.clip(np.ptp(self.seconds) / _STEP_S, 2, _MOST_STEPS))
        times, step = np.linspace(self.seconds[0], self.seconds[-1], count + 1, retstep=True)
        fixes = np.vstack([[0, 0], _steps_m(self.lat, self.lon).cumsum(axis=0)])
        raw = _along(self.seconds, fixes, times)
        reach = min(round(_SMOOTHING_S / step), count)
        # Mirrored through its ends, so that they keep their speed.
        padded = np.pad(raw, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
        window = np.full(2 * reach + 1, 1 / (2 * reach + 1))
        # Each axis lies in one piece of memory, so that interpolating along it copies nothing.
        path = np.array([np.convolve(axis, window, "valid") for axis in padded.T]).T
        # Over many seconds, wandering cancels out. Over one, a halt shows at once.
        lasting = np.maximum(_speeds(times, path, -20, 1), _speeds(times, path, -1, 20))
        is_moving = np.minimum(lasting, _speeds(times, path, -5, 5)) >= _SLOWEST
        is_moving &= _speeds(times, raw, -0.5, 0.5) >= _SLOWEST / 2
        return times, path, is_moving.astype(float)


def spans_of(track: str, fixes: pd.DataFrame) -> list[TrackSpan]:
    """Cut a table of `seconds`, `lat`, `lon` and `part` at its gaps. Each part is known to follow one."""
    lat, lon = fixes["lat"], fixes["lon"]
    # A receiver without a fix writes zeros.
    fixes = fixes[(lat.abs() <= 90) & (lon.abs() <= 180) & ((lat != 0) | (lon != 0))].dropna()
    spans = []
    for _, part in fixes.groupby("part"):
        # Fixes that share a time become one.
        part = part.assign(lon=np.unwrap(part["lon"], period=360)).groupby("seconds", as_index=False).mean()
        if len(part) < 2:
            continue
        columns = part[["seconds", "lat", "lon"]].to_numpy(float).T
        waits = np.diff(columns[0])
        metres = np.hypot(*_steps_m(*columns[1:]).T)
        is_silent = waits > np.clip(5 * np.median(waits), *_SILENCE_S)
        is_gap = (metres > _SAME_PLACE_M) & (is_silent | (metres > _FASTEST * waits))
        pieces = np.split(columns, np.flatnonzero(is_gap) + 1, axis=1)
        spans += [TrackSpan(track, *piece) for piece in pieces if piece.shape[1] > 1]
    return spans


def covered(spans: Sequence[TrackSpan], seconds: Floats) -> NDArray[np.bool_]:
    """Whether any of the spans has a position at each moment."""
    found = np.zeros(len(seconds), bool)
    for span in spans:
        found |= span.covers(seconds)
    return found


def places_at(spans: Sequence[TrackSpan], seconds: Floats) -> pd.DataFrame:
    """A row a moment: `lat`, `lon`, `heading`, `track`, and whether tracks disagree, as `is_disputed`.

    There is no position in a gap or in a dispute.
    """
    lat, lon, heading = np.full((3, len(seconds)), np.nan)
    tracks = np.full(len(seconds), "", object)
    is_disputed = np.zeros(len(seconds), bool)
    for span in spans:
        rows = np.flatnonzero(span.covers(seconds))
        if not len(rows):
            continue
        here = [np.interp(seconds[rows], span.seconds, values) for values in (span.lat, span.lon)]
        apart = _metres(here[0], here[0] - lat[rows], (here[1] - lon[rows] + 180) % 360 - 180)
        is_disputed[rows] |= np.hypot(*apart.T) > _AGREEING_M
        is_new = np.isnan(lat[rows])
        new = rows[is_new]
        lat[new] = here[0][is_new]
        lon[new] = (here[1][is_new] + 180) % 360 - 180
        heading[new] = span.heading_at(seconds[new])
        tracks[new] = span.track
    lat[is_disputed] = lon[is_disputed] = np.nan
    return pd.DataFrame(
        {"lat": lat, "lon": lon, "heading": heading, "track": tracks, "is_disputed": is_disputed}
    )


def stops_between(spans: Sequence[TrackSpan], first: float, last: float) -> Floats:
    """When to take frames, in order. Where spans overlap in time, the first one counts."""
    during = [each for each in spans if each.seconds[0] <= last and each.seconds[-1] >= first]
    moments = [np.empty(0)]
    for number, span in enumerate(during):
        own = span.stops(first, last)
        moments.append(own[~covered(during[:number], own)])
    return np.sort(np.concatenate(moments))


def _metres(lat: Floats, north: Floats, east: Floats) -> Floats:
    """Short steps in degrees as rows of metres east and north."""
    return METRES_A_DEGREE * np.column_stack([east * np.cos(np.radians(lat)), north])


def _steps_m(lat: Floats, lon: Floats) -> Floats:
    return _metres(lat[1:], np.diff(lat), np.diff(lon))


def _along(times: Floats, path: Floats, moments: Floats) -> Floats:
    return np.column_stack([np.interp(moments, times, axis) for axis in path.T])


def _speeds(times: Floats, path: Floats, from_s: float, to_s: float) -> Floats:
    """The speed as the crow flies, over this span around each time."""
    before, after = (np.clip(times + shift, times[0], times[-1]) for shift in (from_s, to_s))
    return np.hypot(*(_along(times, path, after) - _along(times, path, before)).T) / (after - before)
