"""What a video's tags and name say of its clock, its speed, its camera and its lens."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from streetsense.errors import InputError
from streetsense.imagery.surveys.settings import TimeFrom
from streetsense.study.cameras import camera_name

Tags = Mapping[str, str]
# "shown" is the time on the camera's screen. A GoPro of unknown age writes "either" that or UTC.
ClockKind = Literal["shown", "either", "unknown"]

# Such as 20250601_120000, 2025_0601_120000, 2025-06-01 at 12.00.00, and 250601_120000.
_TIME_IN_NAME = re.compile(
    r"(?<!\d)(?:(20\d\d)[-_.]?|(\d\d)(?=\d{4}_\d{6}(?!\d)))([01]\d)[-_.]?([0-3]\d)(?: at |[-_ T]{0,2})"
    r"([0-2]\d)[-_.:h]?([0-5]\d)[-_.:m]?([0-5]\d)"
)
# Dashcams end a name with the lens: _001F, _NR (normal, rear), _FH (front, high quality), -back.
_LENS_LETTER = re.compile(r"(?:(?<=[\d_-])|(?<=_[NEPM]))([FRBILAC])[HL]?$", re.IGNORECASE)
_LENS_WORD = re.compile(
    r"(?<![a-z])(front|rear|back|inside|interior|cabin|(?:left|right)(?:_repeater|_pillar)?)(?=[\d_ -]*$)",
    re.IGNORECASE,
)
# What a file manager adds to the name of a copy.
_COPY_MARK = re.compile(r"( \(\d+\)|( -)? copy( \d+)?)+$", re.IGNORECASE)
# A name and the time inside a file are written a moment apart.
_SAME_MOMENT_S = 5
_QUARTER_HOUR_S = 900
WIDEST_ZONE_S = 14 * 3600
# The HERO11, whose firmware begins with H22, was the first GoPro to keep a time zone and to stamp in UTC.
_FIRST_HERO_IN_UTC = 11
_FIRST_FIRMWARE_IN_UTC = 22
# Phones drop frames in poor light, so only a large difference between the two rates is meant.
_LEAST_SPEEDING = 1.5
_SLOW_MOTION_FPS = 100


@dataclass(frozen=True)
class Stamp:
    """When a video was filmed, by the camera's clock."""

    # The time inside the file, with a zone if the file or its format gives one, and the time in its name.
    written: datetime | None = None
    named: datetime | None = None
    # Where the start may be taken from: one source, or two that disagree.
    sources: tuple[TimeFrom, ...] = ()
    clock: ClockKind = "unknown"
    # How far the name is ahead of the time inside, where they are one moment in two zones.
    name_ahead: timedelta = timedelta(0)

    @property
    def is_bare(self) -> bool:
        """Whether there is a time inside the file, and nothing that tells how the camera meant it."""
        return bool(self.written and not self.written.tzinfo and not self.named and self.clock == "unknown")

    def began(self, source: TimeFrom, duration_s: float) -> datetime:
        if not (time := self.named if source == "name" else self.written):
            where = "in its name" if source == "name" else "inside it"
            raise InputError(f"it has no time {where}: choose another source of its time")
        return time - timedelta(seconds=duration_s if source == "end" else 0)


def read_stamp(tags: Tags, stem: str, duration_s: float, camera: str) -> Stamp:
    named = time_in_name(stem)
    with suppress(KeyError, ValueError):
        return Stamp(datetime.fromisoformat(tags["com.apple.quicktime.creationdate"]), named, ("start",))
    if not (written := _creation_time(tags)):
        return Stamp(None, named, ("name",), "shown") if named else Stamp()
    if camera.startswith("Apple"):
        return Stamp(written.replace(tzinfo=UTC), named, ("start",))
    agreement = _agreement(named, written, duration_s) if named else None
    if stem.startswith("PXL_") or any(name.startswith("com.android.") for name in tags):
        # Android stamps a video in UTC as it closes the file, though some makers stamp its start.
        return Stamp(written.replace(tzinfo=UTC), named, (agreement[0] if agreement else "end",))
    if agreement:
        return Stamp(written, named, ("name",), "shown", agreement[1])
    if named:
        return Stamp(written, named, ("start", "name"))
    if not camera.startswith("GoPro"):
        return Stamp(written, None, ("start",))
    is_utc = _gopro_stamps_utc(tags, camera)
    if is_utc:
        return Stamp(written.replace(tzinfo=UTC), None, ("start",))
    return Stamp(written, None, ("start",), "either" if is_utc is None else "shown")


def time_in_name(stem: str) -> datetime | None:
    if found := _TIME_IN_NAME.search(stem):
        year = int(found[1] or f"20{found[2]}")
        month, day, hour, minute, second = map(int, found.groups()[2:])
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    return None


def read_speed(tags: Tags, played_fps: float) -> float | None:
    """How many times faster than life it plays, if the file says. Android notes the rate of capture."""
    with suppress(KeyError, ValueError, ZeroDivisionError):
        captured_fps = float(tags["com.android.capture.fps"])
        speed = played_fps / captured_fps
        is_slow_motion = captured_fps >= _SLOW_MOTION_FPS and 0 < speed <= 1 / _LEAST_SPEEDING
        return speed if speed >= _LEAST_SPEEDING or is_slow_motion else 1.0
    return None


def read_camera(tags: Tags, stem: str, device: str) -> str:
    """`device` is the name in a GoPro's telemetry, which is just "Camera" before the HERO6."""

    def first(*names: str) -> str:
        return next((tags[name] for name in names if tags.get(name)), "")

    make = first("com.apple.quicktime.make", "com.android.manufacturer", "make")
    model = first("com.apple.quicktime.model", "com.android.model", "model")
    is_gopro = bool(
        device
        or re.match(r"HD?\d+\.\d\d\.", first("firmware"))
        or "GoPro" in first("handler_name")
        or re.fullmatch(r"G[HX]\d{6}|GOPR\d{4}", stem, re.IGNORECASE)
    )
    if is_gopro:
        return camera_name("GoPro", model or device.replace("Camera", ""))
    return camera_name(make, model)


def split_lens(stem: str) -> tuple[str, str]:
    """A name without the mark of a dashcam's lens, and that mark in lower case, or "" if it has none."""
    stem = _COPY_MARK.sub("", stem)
    if found := _LENS_WORD.search(stem) or _LENS_LETTER.search(stem):
        return stem[: found.start(1)] + stem[found.end(1) :], found[1].lower()
    return stem, ""


def _creation_time(tags: Tags) -> datetime | None:
    with suppress(KeyError, ValueError):
        # FFmpeg marks it as UTC, as the format demands, but many cameras write their local time.
        written = datetime.fromisoformat(tags["creation_time"]).replace(tzinfo=None)
        return written if written.year > 1970 else None
    return None


def _agreement(named: datetime, written: datetime, duration_s: float) -> tuple[TimeFrom, timedelta] | None:
    """Which end the time inside marks, and how far the name's zone is ahead; None if they do not agree."""
    fits: list[tuple[float, float, TimeFrom, float]] = []
    ends: dict[TimeFrom, float] = {"start": 0, "end": duration_s}
    for source, after_s in ends.items():
        ahead_s = (named - written).total_seconds() + after_s
        zone_s = round(ahead_s / _QUARTER_HOUR_S) * _QUARTER_HOUR_S
        if abs(ahead_s - zone_s) <= _SAME_MOMENT_S and abs(zone_s) <= WIDEST_ZONE_S:
            fits.append((zone_s % 3600 != 0, abs(ahead_s - zone_s), source, zone_s))
    if not fits:
        return None
    _, _, source, zone = min(fits)
    return source, timedelta(seconds=zone)


def _gopro_stamps_utc(tags: Tags, camera: str) -> bool | None:
    """None if nothing tells which model it is."""
    if firmware := re.match(r"HD?(\d+)\.", tags.get("firmware", "")):
        return int(firmware[1]) >= _FIRST_FIRMWARE_IN_UTC
    if hero := re.search(r"HERO ?(\d+)", camera, re.IGNORECASE):
        return int(hero[1]) >= _FIRST_HERO_IN_UTC
    return None
