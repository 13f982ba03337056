"""What the user says of a camera, where its files leave something open or have it wrong."""

import functools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import timedelta, timezone, tzinfo
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo, available_timezones

from streetsense.errors import InputError, check_choice
from streetsense.grammar import listed

# The time in a video's name is its start. The one inside it is its start or its end.
TimeFrom = Literal["name", "start", "end"]
# For a file's name or a pattern, some of the fields of `CameraSettings`.
PerFile = Mapping[str, Mapping[str, Any]]

_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([-+]?)(1[0-4]|0?\d)(?::?([0-5]\d))?", re.IGNORECASE)
_CENTURY_S = 3.2e9
# From the slowest slow motion to a frame a minute.
_SLOWEST = 1 / 64
_FASTEST = 3600


@dataclass(frozen=True)
class CameraSettings:
    """None leaves a setting to the file."""

    time_zone: str | None = None
    # By how many seconds the camera's clock ran ahead.
    clock_offset_s: float | None = None
    time_from: TimeFrom | None = None
    # How many times faster than life the video plays.
    speed: float | None = None
    # Degrees clockwise from the direction of travel.
    facing: float | None = None
    # The zone of a track whose times name none.
    track_zone: str | None = None

    def __post_init__(self) -> None:
        if not _is_between(self.clock_offset_s, -_CENTURY_S, _CENTURY_S):
            raise InputError("The clock offset is a number of seconds, such as 12 or -90: give one.")
        if not _is_between(self.speed, _SLOWEST, _FASTEST):
            raise InputError(f"The speed runs from {_SLOWEST:.2f} to {_FASTEST:,}: give one such as 10.")
        if not _is_between(self.facing, -360, 360):
            raise InputError("The way a camera faces is in degrees, such as 180 for backwards: give one.")
        if self.time_from is not None:
            check_choice(self.time_from, get_args(TimeFrom), "source of a video's time")
        # A wrong name fails before any file is read.
        for zone in filter(None, (self.time_zone, self.track_zone)):
            parse_zone(zone)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, "")}

    def over(self, other: "CameraSettings") -> "CameraSettings":
        """These settings, with the other's where these are open."""
        return replace(other, **self.given())


@functools.cache
def parse_zone(name: str) -> tzinfo:
    text = str(name).strip()
    if text.upper() == "UTC":
        return timezone(timedelta(0))
    if found := _OFFSET.fullmatch(text):
        span = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-span if found[1] == "-" else span)
    names = {known.casefold(): known for known in available_timezones()}
    if known := names.get(text.casefold().replace(" ", "_")):
        return ZoneInfo(known)
    raise InputError(f"There is no time zone {text!r}: give one such as Europe/Vienna, UTC or +02:00.")


def settings_by_file(per_file: PerFile, paths: Mapping[str, str]) -> dict[str, CameraSettings]:
    """Each named file's settings, given every file's path. A file's own count for more than a pattern's."""
    known = [each.name for each in fields(CameraSettings)]
    found: dict[str, CameraSettings] = {}
    for name in sorted(per_file, key=lambda name: name in paths):
        for setting in per_file[name]:
            check_choice(setting, known, "camera setting")
        settings = CameraSettings(**per_file[name])
        for file in _files_meant(name, paths):
            found[file] = settings.over(found.get(file, CameraSettings()))
    return found


def shared_by(settings: Iterable[CameraSettings]) -> CameraSettings:
    """What was said of one file's clock holds for the other files that the same clock timed."""
    shared = CameraSettings()
    for each in settings:
        shared = shared.over(replace(each, clock_offset_s=None, speed=None, facing=None))
    return shared


def _files_meant(name: str, paths: Mapping[str, str]) -> list[str]:
    if name in paths:
        return [name]
    pattern = name.replace("\\", "/").removeprefix("./").strip("/").casefold()
    files = [
        file
        for file, path in paths.items()
        if fnmatchcase(f"/{file}/".casefold(), f"*/{pattern}/*")
        # As a shell completes it, a name starts from another folder.
        or Path(path).as_posix().casefold().endswith(f"/{pattern}")
    ]
    if not files:
        raise InputError(f"There is no video or photo called {name} here: choose from {listed(paths)}.")
    return files


def _is_between(value: object, lowest: float, highest: float) -> bool:
    return value is None or (
        isinstance(value, int | float) and math.isfinite(value) and lowest <= value <= highest
    )
