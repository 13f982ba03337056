"""From a camera's clock to a track's: every way to read the two under which they meet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from streetsense.errors import InputError
from streetsense.imagery.surveys.settings import CameraSettings, TimeFrom, parse_zone
from streetsense.imagery.surveys.stamps import WIDEST_ZONE_S, ClockKind
from streetsense.imagery.surveys.tracks import Floats, TrackSpan

# The zones that are not whole hours from UTC.
_ODD_HOURS = (-9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5, 12.75, 13.75)
# People start a camera and a logger some minutes apart, and clocks drift.
_TOLERANCE_S = 600
# A short clip needs a closer match than that to show an unlikely zone.
_LEAST_TOLERANCE_S = 120
# A recording lies on a track if this share of it does.
_MOSTLY = 0.9
# A clip may have been filmed while the logger was off, and a wrong zone may then put it on the track. So a
# likely reading that misses the track stays in doubt, unless it misses by more than any zone is from UTC.
_SAME_TRIP_S = WIDEST_ZONE_S
# Below this share of a video on its track, the time in its file may rather be that of its end.
_HALF = 0.5
# How many hours a clock may be from the sun's time: with summer time, and in a zone that is not whole hours.
_HOURS_FROM_SUN = 3.5
_ODD_HOURS_FROM_SUN = 1.6


@dataclass(frozen=True)
class Times:
    """Moments throughout what one clock timed, less its offset, by each source that could give them."""

    by_source: Mapping[TimeFrom, Sequence[datetime]]
    clock: ClockKind = "shown"
    # How far ahead of UTC the clock was, if the files suggest that without saying it.
    suggested: timedelta = timedelta(0)
    # The same moments if the time in the file marks its end, which is rare.
    if_ended: Sequence[datetime] = ()


@dataclass(frozen=True, eq=False)
class ClockReading:
    """One way to read a camera's times and its track's. `settings` would choose it."""

    settings: CameraSettings
    source: TimeFrom
    # None where the times name their own.
    zone: tzinfo | None
    spans: Sequence[TrackSpan]
    # The moments, in seconds since 1970, and how far in time each is from the track.
    seconds: Floats
    off_track_s: Floats
    # Whether the zones are those of the place or of the format, and no other.
    is_expected: bool

    @property
    def share(self) -> float:
        """How much of the recording lies on the track."""
        return float((self.off_track_s == 0).mean())

    @property
    def is_near(self) -> bool:
        return bool(self.off_track_s.max() <= _TOLERANCE_S)

    @property
    def track_ends(self) -> Floats:
        """When the tracks that the recording meets begin and end; NaN if it meets none."""
        first, last = self.seconds.min(), self.seconds.max()
        met = {each.track for each in self.spans if each.seconds[0] <= last and each.seconds[-1] >= first}
        ends = [each.seconds[[0, -1]] for each in self.spans if each.track in met]
        return np.array([np.min(ends), np.max(ends)] if ends else [np.nan, np.nan])

    @property
    def spans_its_track(self) -> bool:
        """Whether the recording and the track begin and end together, which is seldom chance."""
        first, last = self.seconds.min(), self.seconds.max()
        tolerance_s = (
            _TOLERANCE_S if self.is_expected else np.clip(last - first, _LEAST_TOLERANCE_S, _TOLERANCE_S)
        )
        return bool(np.abs(self.track_ends - [first, last]).max() <= tolerance_s)


def readings_of(
    times: Times, spans: Sequence[TrackSpan], own: CameraSettings, zone_of_all: str | None = None
) -> list[ClockReading]:
    """The readings that fit, likeliest first. More than one is a question for the user; none is an error.

    `own` was said of these very files. `zone_of_all` was said of every camera, so a format can overrule it.
    """
    local = local_zone(spans[0])
    tracks = _track_readings(spans, own.track_zone, local)
    first = next(iter(times.by_source.values()))[0]

    def tried(by_source: Mapping[TimeFrom, Sequence[datetime]], zones: dict[str, bool]) -> list[ClockReading]:
        readings = []
        for source, moments in by_source.items():
            for name, is_expected in zones.items() if moments[0].tzinfo is None else [("", True)]:
                zone = parse_zone(name) if name else None
                seconds = np.array([in_utc(moment, zone) for moment in moments])
                for track_zone, shifted in tracks.items():
                    settings = CameraSettings(time_zone=name or None, time_from=source, track_zone=track_zone)
                    off_track = _off_track_s(shifted, seconds)
                    readings.append(
                        ClockReading(settings, source, zone, shifted, seconds, off_track, is_expected)
                    )
        return _distinct(readings)

    zones = _zones(times, first, spans[0], own.time_zone, zone_of_all)
    readings = tried(times.by_source, zones)
    plausible = _plausible(readings)
    if times.if_ended and not any(each.share >= _HALF and each.is_expected for each in plausible):
        ended = tried({"end": times.if_ended}, {name: True for name, likely in zones.items() if likely})
        if fitting := [each for each in ended if each.share >= _MOSTLY]:
            plausible = (
                plausible or [each for each in readings if each.is_expected and each.is_near]
            ) + fitting
    if not plausible:
        is_zone_known = bool(len(zones) == 1 or first.tzinfo or zone_of_all)
        raise InputError(_mismatch(first, spans, is_zone_known=is_zone_known))
    return plausible


def in_utc(time: datetime, zone: tzinfo | None) -> float:
    """Seconds since 1970. Without a `zone`, the time has its own."""
    return (time.replace(tzinfo=zone) if zone else time).timestamp()


def local_zone(span: TrackSpan) -> tzinfo:
    """The time zone of the place where a span begins."""
    from tzfpy import get_tz

    return ZoneInfo(get_tz(math.remainder(span.lon[0], 360), float(span.lat[0])))


def local_time(seconds: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(seconds, zone).replace(tzinfo=None)


def _plausible(readings: list[ClockReading]) -> list[ClockReading]:
    """The readings that cannot be ruled out: those on the track, and the likely ones that miss it."""
    overlapping = [each for each in readings if each.share]
    whole = [each for each in overlapping if each.share >= _MOSTLY or each.is_near]
    if not overlapping:
        return []
    plausible = [
        each
        for each in readings
        if each in (whole or overlapping) or (each.is_expected and each.off_track_s.min() <= _SAME_TRIP_S)
    ]
    if spanning := [each for each in plausible if each.spans_its_track]:
        return spanning
    if not any(each.is_expected for each in plausible):
        # It may have been filmed before or after the track, by a clock that was right.
        plausible += [each for each in readings if each.is_expected][:1]
    return plausible


def _zones(
    times: Times, first: datetime, span: TrackSpan, own: str | None, of_all: str | None
) -> dict[str, bool]:
    """The zones in which a clock may be read, likeliest first, each with whether it is to be expected."""
    local = first.replace(tzinfo=local_zone(span)).utcoffset() or timedelta(0)
    if own:
        return {own: True}
    if times.suggested and times.suggested == local:
        return {_name(local): True}
    if of_all:
        # The user gives the zone on the camera's screen, but many cameras write UTC inside their files.
        return {of_all: True} if times.clock == "shown" else {"UTC": False, of_all: True}
    zones = {_name(offset): False for offset in (local, timedelta(0), *_offsets_near(span.lon[0], local))}
    expected = [local] if times.clock == "shown" else [local, timedelta(0)]
    return zones | {_name(offset): True for offset in (*expected, times.suggested or local)}


def _offsets_near(lon: float, local: timedelta) -> list[timedelta]:
    """What a clock could keep at this longitude, if it missed summer time or came from next door."""

    def from_sun(hours: float) -> float:
        return abs(math.remainder(hours - lon / 15, 24))

    whole = [hours for hours in range(-12, 15) if from_sun(hours) <= _HOURS_FROM_SUN]
    odd = [hours for hours in _ODD_HOURS if from_sun(hours) <= _ODD_HOURS_FROM_SUN]
    return sorted((timedelta(hours=hours) for hours in (*whole, *odd)), key=lambda each: abs(each - local))


def _name(offset: timedelta) -> str:
    return str(timezone(offset))


def _track_readings(
    spans: Sequence[TrackSpan], given: str | None, local: tzinfo
) -> dict[str | None, Sequence[TrackSpan]]:
    """GPX is in UTC, but some loggers write their local time and leave the zone out."""
    if all(each.has_zone for each in spans):
        return {None: spans}

    def shifted(span: TrackSpan, zone: tzinfo) -> TrackSpan:
        if span.has_zone:
            return span
        start = span.seconds[0]
        return replace(span, seconds=span.seconds - start + in_utc(local_time(start, UTC), zone))

    zones = {given: parse_zone(given)} if given else {str(local): local, "UTC": UTC}
    return {name: [shifted(each, zone) for each in spans] for name, zone in zones.items()}


def _distinct(readings: list[ClockReading]) -> list[ClockReading]:
    """One of each set of readings that give the same places: the first that is expected."""
    kept: dict[float, ClockReading] = {}
    for reading in sorted(readings, key=lambda each: not each.is_expected):
        kept.setdefault(round(reading.seconds[0] - reading.spans[0].seconds[0]), reading)
    return list(kept.values())


def _off_track_s(spans: Sequence[TrackSpan], seconds: Floats) -> Floats:
    """The time from each moment to the nearest track. A short gap, as in a tunnel, counts as on it."""
    starts, ends = np.array(sorted((each.seconds[0], each.seconds[-1]) for each in spans)).T
    before = np.searchsorted(starts, seconds, "right")
    since = seconds - np.r_[-np.inf, np.maximum.accumulate(ends)][before]
    until = np.r_[starts, np.inf][before] - seconds
    return np.where((since <= 0) | (since + until <= _TOLERANCE_S), 0, np.minimum(since, until))


def _mismatch(time: datetime, spans: Sequence[TrackSpan], *, is_zone_known: bool) -> str:
    """Both times are given as a clock at the place showed them, so that they can be compared."""
    zone = local_zone(spans[0])
    ends = [second for each in spans for second in each.seconds[[0, -1]]]
    is_as_written = not spans[0].has_zone
    first, last = (local_time(second, UTC if is_as_written else zone) for second in (min(ends), max(ends)))
    shown = time.astimezone(zone) if time.tzinfo else time
    remedy = "clock offset" if is_zone_known else "time zone and clock offset"
    return (
        f"the camera's clock reads {shown:%Y-%m-%d %H:%M:%S}, but the track runs from "
        f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S}, "
        f"{'as it is written' if is_as_written else 'local time'}: "
        f"check that this is its track, and set its {remedy}"
    )
