"""Reading a build's files in rounds, after each of which the study can be saved as a first map."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streetsense.building.assembling import described
from streetsense.building.frames import files_in
from streetsense.building.reading import facts_of
from streetsense.building.spreading import farthest_first, strided
from streetsense.building.surveying import Survey
from streetsense.geo.projection import to_metres
from streetsense.imagery.photos import recorded_in
from streetsense.study.outings import outings_of

# A smaller build ends about as soon as a first map could be looked at.
FEWEST_FILES = 800
# The first round is this share of the files, less as many as could be read while the model loads.
_FIRST_SHARE = 0.25
_FILES_OF_STARTING = 50
# In a large build the first round ends by the clock, which leaves two minutes to save it and open it.
_LONGEST_FIRST_ROUND_S = 8 * 60
_FEWEST_SHOWN = 150
# A later round is saved only if it took this many times as long as the last saving, and the end is far.
_READING_OVER_SAVING = 100
_LATEST_SHARE = 0.75
# Beyond the first few headers, a photo is handed out after every so many, so that many machines never wait.
_HEADERS_AT_ONCE = 4000
_HEADERS_A_PHOTO = 16
# Of video, the first round is every fifth frame, or fewer if that is more than this many. Beyond a stride of
# twelve, frames would lie too far apart for streets to be traced along them.
_FIRST_FRAMES = 1500
_LEAST_STRIDE = 5
_MOST_STRIDE = 12
# Frames that are less than this share of the files are all cut well before the first round would end.
_FEW_FRAMES = 0.02


def video_stride(survey: Survey) -> int:
    """One in how many frames the first round takes. It is 1 for a build with few frames, or few files."""
    count = files_in(survey)
    frames = sum(len(clip.stops()) for clip in survey.clips)
    if count < FEWEST_FILES or frames < _FEW_FRAMES * count:
        return 1
    return int(np.clip(count // _FIRST_FRAMES, _LEAST_STRIDE, _MOST_STRIDE))


def first_round_size(count: int) -> int:
    return round(_FIRST_SHARE * count) - _FILES_OF_STARTING


class Rounds:
    """The order in which to read a listing's `usable` rows, and the moments at which to save a first map.

    `shown` is how many files the study holds already, after a build that was stopped.
    """

    def __init__(self, usable: pd.DataFrame, *, shown: int = 0) -> None:
        self._usable = usable
        self._shown = shown
        self._round_began = time.monotonic()
        self._saving_s = 0.0
        # A row for each file whose position is known before it is read, as `described` gives it.
        self.located: pd.DataFrame | None = None

    def order(self, is_read: np.ndarray) -> Iterator[int]:
        """The rows that have not been read. The first round's are spread out, and the rest follow evenly."""
        taken = is_read.copy()
        evenly = (row for row in strided(len(taken)).tolist() if not taken[row])
        headers = []
        next_photo = 0.0
        for number, (key, path) in enumerate(zip(self._usable["key"], self._usable["path"], strict=True)):
            headers.append({"key": key} | facts_of(recorded_in(Path(path)), None))
            is_photos_turn = number > _HEADERS_AT_ONCE and number % _HEADERS_A_PHOTO == 0
            if is_photos_turn and time.monotonic() >= next_photo:
                handed_out = time.monotonic()
                for row in islice(evenly, 1):
                    taken[row] = True
                    yield row
                # So that slow workers do not hold up the headers, these get as long as that wait took.
                next_photo = 2 * time.monotonic() - handed_out
        self.located = located = self._described(headers)
        if len(located):
            rows = located.index.to_numpy()
            spread = farthest_first(
                to_metres(located["lon"], located["lat"]), outings_of(located), taken[rows]
            )
            for row in islice(spread, max(0, first_round_size(len(taken)) - int(taken.sum()))):
                taken[rows[row]] = True
                yield int(rows[row])
        yield from evenly

    def is_due(self, read: int) -> bool:
        """Whether to save the study, now that this many files have been read."""
        count = len(self._usable)
        round_s = time.monotonic() - self._round_began
        if read >= count:
            return False
        if not self._shown:
            is_late = round_s > _LONGEST_FIRST_ROUND_S and read >= _FEWEST_SHOWN
            return is_late or (self.located is not None and read >= first_round_size(count))
        is_cheap = round_s > _READING_OVER_SAVING * self._saving_s
        return is_cheap and 2 * self._shown <= read <= _LATEST_SHARE * count

    @contextmanager
    def ending_round(self, read: int) -> Iterator[None]:
        """Around the saving of this many files."""
        began = time.monotonic()
        yield
        self._shown = read
        self._round_began = time.monotonic()
        self._saving_s = self._round_began - began

    def _described(self, headers: list[dict[str, Any]]) -> pd.DataFrame:
        views = pd.DataFrame(headers).astype({"turn": np.float32, "heading": np.float32})
        views["date"] = pd.to_datetime(views["date"]).astype("datetime64[ms]")
        return described(views, self._usable).dropna(subset=["lat", "lon"])
