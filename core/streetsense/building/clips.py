"""A video on its track: when to take its frames, and where each one lies."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from streetsense.building.copies import fingerprint
from streetsense.imagery.surveys.clocks import local_time, local_zone
from streetsense.imagery.surveys.settings import CameraSettings, TimeFrom
from streetsense.imagery.surveys.stamps import split_lens, time_in_name
from streetsense.imagery.surveys.subtitles import read_subtitles, subtitles_of
from streetsense.imagery.surveys.tracks import Floats, TrackSpan, places_at, spans_of, stops_between

if TYPE_CHECKING:
    from streetsense.imagery.surveys.videos import Video

PLACED = ["lat", "lon", "heading", "date", "sequence"]
_CHAPTER = re.compile(r"(G[HX])(\d\d)(\d{4}\.MP4)", re.IGNORECASE)
# Cameras put no space after a word, and people who add to a name do.
_TYPED_WORD = re.compile(r"[^\W\d_] ")
_YEAR_2000_S = 946_684_800


@dataclass(frozen=True, eq=False)
class Footage:
    """A video that is yet to be placed. `row` is its row in the listing."""

    row: int
    file: str
    video: "Video"
    settings: CameraSettings
    # The name without the mark of a dashcam's lens, and that mark.
    stem: str
    lens: str
    # The seconds that earlier files of the same recording play for.
    earlier_s: float

    @property
    def speed(self) -> float:
        return self.settings.speed or self.video.speed or 1

    @property
    def duration_s(self) -> float:
        return self.video.length_s * self.speed

    @cached_property
    def recording(self) -> str:
        """The same for every copy of the video, whatever it is called and however it is placed."""
        named = None if self.video.stamp.written else self.video.stamp.named
        facts = (fingerprint(self.video.path), self.lens, self.earlier_s, named)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def began(self, source: TimeFrom) -> datetime:
        """When it began by the camera's clock, less that clock's offset."""
        later_s = self.earlier_s * self.speed - (self.settings.clock_offset_s or 0)
        return self.video.stamp.began(source, self.duration_s) + timedelta(seconds=later_s)


@dataclass(frozen=True, eq=False)
class Clip:
    """One lens of a video, on its track."""

    footage: Footage
    spans: Sequence[TrackSpan]
    # The same moments in the video and on the track. Between them time runs evenly.
    played: Floats
    seconds: Floats
    # The local time at the first of them.
    began: datetime | None
    # Degrees clockwise from the direction of travel.
    facing: float = 0

    @property
    def file(self) -> str:
        return self.footage.file

    @property
    def video(self) -> "Video":
        return self.footage.video

    def stops(self) -> Floats:
        """The seconds into the video at which to take frames."""
        return np.interp(stops_between(self.spans, *self.seconds[[0, -1]]), self.seconds, self.played)

    def frames_at(self, played: Floats) -> pd.DataFrame:
        """A listing's rows for frames at these times, less those in a gap or at a standstill."""
        seconds = np.interp(played, self.played, self.seconds, left=np.nan, right=np.nan)
        places = places_at(self.spans, seconds)
        frames = places.assign(
            file=[f"{self.file}@{each:07.2f}s" for each in played],
            heading=(places["heading"] + self.facing) % 360,
            date=pd.Timestamp(self.began) + pd.to_timedelta(seconds - self.seconds[0], "s").round("ms"),
            sequence=sequence_name(self.file, self.began),
            camera=self.video.camera,
            played=played,
        )
        return frames.dropna(subset=["lat", "heading"])[["file", *PLACED, "camera", "played"]]


def open_footage(
    row: int, file: str, path: Path, settings: CameraSettings, others: Collection[Path]
) -> Footage:
    """`others` are all the videos that came with it. An error says why it cannot be used."""
    from streetsense.imagery.surveys.videos import open_video

    video = open_video(path)
    stem, lens = split_lens(path.stem)
    # In a name that a person chose, such as "way back", the last word is no lens.
    is_cameras_name = time_in_name(stem) and not _TYPED_WORD.search(stem)
    if lens and lens != "rear" and not is_cameras_name:
        twins = {split_lens(other.stem) for other in others if other.parent == path.parent}
        needed = {(stem, "f"), (stem, "r")} if len(lens) == 1 else {(stem, "front")}
        lens = lens if needed <= twins else ""
    # Some dashcams keep a folder for each lens, but "back" may as well lie beside "out".
    folder = path.parent.name.lower()
    has_front = any(other.parent.name.lower() == "front" for other in others)
    if time_in_name(stem) and (folder in ("front", "rear") or (folder == "back" and has_front)):
        lens = folder
    return Footage(row, file, video, settings, stem, lens, _earlier_chapters_s(video))


def clip_from(footage: Footage, spans: Sequence[TrackSpan], start_s: float) -> Clip:
    """The video on a track, if it began at this moment."""
    played = np.array([0, footage.video.length_s])
    began = local_time(start_s, local_zone(spans[0]))
    return Clip(footage, spans, played, start_s + played * footage.speed, began)


def on_own_track(footage: Footage) -> Clip | None:
    """The video on the fixes in its telemetry, or else in its subtitles; None if neither has a track."""
    fixes = footage.video.fixes[footage.video.fixes["is_good"]]
    began = None
    if fixes.empty and (subtitles := subtitles_of(footage.video.path)):
        fixes = read_subtitles(subtitles)
        fixes = fixes.assign(seconds=fixes["played"] * footage.speed)
        if len(fixes) and fixes["shown"].notna().all():
            began = fixes["shown"].iloc[0].to_pydatetime()
            fixes = fixes.assign(seconds=(fixes["shown"] - began).dt.total_seconds())
    fixes = fixes[fixes["seconds"] > fixes["seconds"].cummax().shift(fill_value=-np.inf)]
    if not (spans := spans_of(footage.file, fixes[["seconds", "lat", "lon"]].assign(part=0))):
        return None
    played = fixes["played"].to_numpy()
    seconds = fixes["seconds"].to_numpy()
    zone = local_zone(spans[0])
    if seconds[0] > _YEAR_2000_S:  # The satellites gave the time.
        began = local_time(seconds[0], zone)
    elif not began and footage.video.stamp.sources:
        began = footage.began(footage.video.stamp.sources[0])
        began = local_time(began.timestamp(), zone) if began.tzinfo else began
    return Clip(footage, spans, played, seconds, began)


def preview_of(clips: Sequence[Clip]) -> pd.DataFrame:
    """Where the frames of one or more clips would lie, with the `path` and `stream` that they are in."""
    frames = [
        clip.frames_at(clip.stops()).assign(path=str(clip.video.path), stream=clip.video.stream)
        for clip in clips
    ]
    return pd.concat(frames, ignore_index=True)


def with_second_lens(clip: Clip) -> list[Clip]:
    """The clip, and the opposite view if its file holds two lenses, as a dashcam's front and rear."""
    if len(clip.video.other_lenses) != 1:
        return [clip]
    video = replace(clip.video, stream=clip.video.other_lenses[0], other_lenses=())
    footage = replace(clip.footage, file=f"{clip.file} (rear)", video=video, lens="second")
    return [clip, replace(clip, footage=footage, facing=clip.facing + 180)]


def sequence_name(file: str, when: datetime | None) -> str:
    """Cameras and loggers use their file names again, so the day is part of it."""
    return f"{file} {when:%Y-%m-%d}" if when else file


def _earlier_chapters_s(video: "Video") -> float:
    """A GoPro cuts a long recording into files, and may stamp them all with the time of the first."""
    from streetsense.imagery.surveys.videos import open_video

    name = _CHAPTER.fullmatch(video.path.name)
    if not (name and video.stamp.written) or video.fixes["is_good"].any():
        return 0
    earlier = [video.path.with_name(f"{name[1]}{number:02}{name[3]}") for number in range(1, int(name[2]))]
    chapters = [open_video(path) for path in earlier if path.is_file()]
    return sum(chapter.length_s for chapter in chapters if chapter.stamp.written == video.stamp.written)
