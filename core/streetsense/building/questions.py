"""What to ask when files fit their track in several ways, and where each answer would put them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from string import ascii_uppercase

import pandas as pd
from pyproj import Geod

from streetsense.grammar import counted
from streetsense.imagery.surveys.clocks import ClockReading, local_zone
from streetsense.imagery.surveys.settings import CameraSettings
from streetsense.imagery.surveys.tracks import TrackSpan
from streetsense.measures.amounts import metres

ASK_FOR_PREVIEW = "Preview them"
_SOURCES = {
    "name": "it began at the time in its name",
    "start": "it began at the time inside the file",
    "end": "it ended at the time inside the file",
}
_SETTINGS = {
    "time_zone": "time zone",
    "time_from": "source of time",
    "track_zone": "track's time zone",
    "speed": "speed",
    "facing": "direction",
}


@dataclass(frozen=True, eq=False)
class Answer:
    """`settings`, given for the question's first file, choose it. `places` are rows of a preview."""

    words: str
    settings: CameraSettings
    places: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Question:
    """One answer settles all the `files`."""

    files: list[str]
    # Why they cannot be placed yet, such as "its time fits the track in 2 ways".
    cause: str
    answers: list[Answer]
    spans: Sequence[TrackSpan]

    @property
    def subject(self) -> str:
        return and_more(self.files)

    @property
    def problem(self) -> str:
        """The whole question as the reason why a file is skipped."""
        options = "; ".join(f"({letter}) {words}" for letter, words in self.options().items())
        names = dict.fromkeys(_SETTINGS[name] for answer in self.answers for name in answer.settings.given())
        remedy = f"set the {' and '.join(names)} of {self.files[0]}"
        return f"{self.cause}: {options}. {ASK_FOR_PREVIEW}, and {remedy}"

    def options(self) -> dict[str, str]:
        """By letter, what each answer supposes and where it would put the photos."""
        placed = [answer.places for answer in self.answers if len(answer.places)]
        return {
            letter: f"{answer.words}: {_whereabouts(answer.places, placed[0] if placed else answer.places)}"
            for letter, answer in zip(ascii_uppercase, self.answers, strict=False)
        }


def and_more(files: Sequence[str]) -> str:
    return f"{files[0]} and {len(files) - 1:,} more" if len(files) > 1 else files[0]


def clock_question(
    files: list[str], readings: Sequence[ClockReading], places: Sequence[pd.DataFrame]
) -> Question:
    """Each answer names only the settings in which the readings differ."""
    given = [reading.settings.given() for reading in readings]
    differing = [name for name in _SETTINGS if len({each.get(name) for each in given}) > 1]
    answers = []
    for reading, settings, rows in zip(readings, given, places, strict=True):
        chosen = {name: settings[name] for name in differing if name in settings}
        words = " and ".join(_supposing(name, reading) for name in chosen)
        answers.append(Answer(words, CameraSettings(**chosen), rows))
    return Question(files, f"its time can be read in {len(answers)} ways", answers, readings[0].spans)


def clock_note(reading: ClockReading, own: CameraSettings, zone_of_all: str | None) -> str:
    """What was found out about the zones, where neither the files nor the user had said it; or ""."""
    notes = []
    if reading.settings.time_zone not in (None, own.time_zone, zone_of_all):
        notes.append(f"The camera's clock was read as {_zone_words(reading)}.")
    if reading.settings.track_zone not in (None, own.track_zone):
        notes.append(f"The track's times name no zone, and fit when read in {reading.settings.track_zone}.")
    return " ".join(notes)


def _zone_words(reading: ClockReading) -> str:
    """Such as "UTC+02:00 (local time)"."""
    moment = datetime.fromtimestamp(reading.seconds[0], local_zone(reading.spans[0]))
    is_local = moment.utcoffset() == moment.astimezone(reading.zone).utcoffset()
    return f"{reading.settings.time_zone} (local time)" if is_local else str(reading.settings.time_zone)


def _supposing(setting: str, reading: ClockReading) -> str:
    if setting == "time_zone":
        return f"the camera kept {_zone_words(reading)}"
    if setting == "track_zone":
        return f"the track's times are in {reading.settings.track_zone}"
    return _SOURCES[reading.source]


def _whereabouts(places: pd.DataFrame, reference: pd.DataFrame) -> str:
    if places.empty:
        return "nothing would be placed, as the track was not recording or not moving then"
    first = places.iloc[0]
    last = places.iloc[-1]
    other = reference.iloc[0]
    ends = " to ".join(f"{end.lat:.5f},{end.lon:.5f}" for end in (first, last))
    words = f"{counted(len(places), 'photo')} from {ends}"
    apart_m = Geod(ellps="WGS84").inv(first.lon, first.lat, other.lon, other.lat)[2]
    return f"{words}, starting {metres(apart_m)} away" if apart_m >= 1 else words
