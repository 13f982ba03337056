"""Placing a listing's videos, and its photos without a position, on GPS tracks. No frame is cut yet."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image

from streetsense.errors import InputError
from streetsense.imagery.finding import A_TRACK, A_VIDEO
from streetsense.imagery.metadata import context_of, exif_tags, read_metadata
from streetsense.imagery.photos import FORMATS, open_photo
from streetsense.imagery.surveys.clocks import Clock, in_utc, zone_for
from streetsense.imagery.surveys.gpx import read_gpx
from streetsense.imagery.surveys.tracks import (
    Floats,
    Stretch,
    covered,
    places_at,
    stops_between,
    stretches_of,
)

if TYPE_CHECKING:
    from streetsense.imagery.surveys.videos import Video

_IN_GAP = (
    "the track has no position for the time when it was taken: check the clock, or list it in a manifest"
)
_DISPUTED = (
    "two tracks put it in different places: keep each track in one folder with its own photos or video"
)
_NO_GPS = "it has no GPS of its own: put the GPX track that was recorded with it in the same folder"
_NO_LOCK = "its GPS never had a precise lock: add a GPX track, or wait for the camera's GPS symbol next time"
_NO_TIME = "it does not say when it was filmed: give it and its GPX track the same name"
_CHAPTER = re.compile(r"(G[HX])(\d\d)(\d{4}\.MP4)", re.IGNORECASE)
_PREVIEW_PX = 480
_PLACED = ["lat", "lon", "heading", "date", "sequence"]

Tracks = Mapping[Path, list[Stretch]]


@dataclass(frozen=True, eq=False)
class Drive:
    """A video on its track."""

    file: str
    video: "Video"
    stretches: list[Stretch]
    # The same moments in the video and on the track. Between them time runs evenly.
    played: Floats
    seconds: Floats
    # What the camera's clock showed at the first of them.
    began: datetime | None

    def stops(self) -> Floats:
        """The seconds into the video at which to take frames."""
        return np.interp(stops_between(self.stretches, *self.seconds[[0, -1]]), self.seconds, self.played)

    def frames_at(self, played: Floats) -> pd.DataFrame:
        """A listing's rows for frames at these times, less those in a gap or at a standstill."""
        seconds = np.interp(played, self.played, self.seconds, left=np.nan, right=np.nan)
        frames = places_at(self.stretches, seconds).assign(
            file=[f"{self.file}@{each:07.2f}s" for each in played],
            date=pd.Timestamp(self.began) + pd.to_timedelta(seconds - self.seconds[0], "s").round("ms"),
            sequence=_drive_name(self.file, self.began),
            camera=self.video.camera,
            played=played,
        )
        return frames.dropna(subset=["lat", "heading"])[["file", *_PLACED, "camera", "played"]]


@dataclass
class Survey:
    """`listing` has lost the rows of the videos and tracks that are used. `notes` say what was assumed."""

    listing: pd.DataFrame
    drives: list[Drive] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    # The rows of the photos that a track has placed.
    placed: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def preview(self) -> pd.DataFrame:
        """Where a build would put each frame and photo. A frame has its video's `path`, and `played`."""
        photos = self.listing.loc[self.placed, ["file", *_PLACED, "camera", "path"]].assign(played=np.nan)
        frames = [drive.frames_at(drive.stops()).assign(path=str(drive.video.path)) for drive in self.drives]
        return pd.concat([photos.sort_values("date"), *frames], ignore_index=True)

    def picture(self, place: pd.Series) -> Image.Image:
        """The photo or frame in a row of the `preview`."""
        for drive in self.drives:
            if str(drive.video.path) == place["path"]:
                from streetsense.imagery.surveys.videos import sharpest_frames

                ((_, image),) = sharpest_frames(drive.video, [place["played"]], [0])
                return image
        return open_photo(Path(place["path"]), shortest_side=_PREVIEW_PX).image


def plan_survey(listing: pd.DataFrame, clock: Clock) -> Survey:
    """Place what can be placed. The rest keeps its row, with a `problem` that names the cause and remedy."""
    videos, track_files = (listing.index[listing["problem"] == kind] for kind in (A_VIDEO, A_TRACK))
    if videos.empty and track_files.empty:
        return Survey(listing)
    listing = listing.astype({"problem": object, "sequence": object, "date": object})
    survey, tracks = Survey(listing), {}

    def attempt(row: int, work: Callable[[Path, str], None]) -> None:
        try:
            work(Path(listing["path"][row]), listing["file"][row])
        except InputError as error:
            listing.loc[row, "problem"] = str(error)

    def add_track(path: Path, file: str) -> None:
        tracks[path] = read_gpx(path, file)

    for row in track_files:
        attempt(row, add_track)
    for row in videos:
        attempt(
            row, lambda path, file: _add_drive(survey, path, file, tracks, clock, is_alone=len(videos) == 1)
        )
    if tracks:
        _place_photos(survey, tracks, clock)

    used = {stretch.track for stretch in survey.stretches}
    is_track = listing["problem"] == A_TRACK
    listing.loc[is_track, "problem"] = "no photo or video was placed on this track"
    survey.listing = listing[(listing["problem"] != A_VIDEO) & ~(is_track & listing["file"].isin(used))]
    return survey


def _tracks_for(path: Path, tracks: Tracks) -> list[Stretch]:
    """The track of the file's own name, else those in the nearest folder that has any, in it or below."""
    own = [
        track for track in tracks if track.parent == path.parent and track.stem.lower() == path.stem.lower()
    ]
    beside = [track for track in tracks if track.parent == path.parent]
    above = ([track for track in tracks if track.is_relative_to(folder)] for folder in path.parents)
    return [stretch for track in own or beside or next(filter(None, above), []) for stretch in tracks[track]]


def _add_drive(
    survey: Survey, path: Path, file: str, tracks: Tracks, clock: Clock, *, is_alone: bool
) -> None:
    from streetsense.imagery.surveys.videos import open_video

    video, notes = _after_earlier_chapters(open_video(path)), []
    if not (drive := _on_own_track(video, file)):
        if not (stretches := _tracks_for(path, tracks)):
            raise InputError(_NO_LOCK if len(video.fixes) else _NO_GPS)
        drive, note = _on_track(video, file, stretches, clock, is_alone=is_alone)
        notes.append(note)
    moments = np.interp(np.linspace(0, video.length_s, 200), drive.played, drive.seconds, np.nan, np.nan)
    if places_at(drive.stretches, moments)["is_disputed"].any():
        raise InputError(_DISPUTED)
    if (lost := 1 - covered(drive.stretches, moments).mean()) == 1:
        raise InputError("the track has no position for the time when it was filmed: check the clock offset")
    if not len(drive.stops()):
        raise InputError("the camera stands still throughout, and frames are taken only under way")
    if lost > 0.02:
        notes.append(f"{lost:.0%} of it has no position on the track, and gives no frames.")
    survey.drives.append(drive)
    survey.stretches += [each for each in drive.stretches if each.covers(moments).any()]
    survey.notes += [f"{file}: {note}" for note in notes if note]


def _after_earlier_chapters(video: "Video") -> "Video":
    """A GoPro cuts a long recording into files, and may stamp them all with the time of the first."""
    from streetsense.imagery.surveys.videos import open_video

    name = _CHAPTER.fullmatch(video.path.name)
    if not (name and video.began) or video.fixes["is_good"].any():
        return video
    earlier = [video.path.with_name(f"{name[1]}{number:02}{name[3]}") for number in range(1, int(name[2]))]
    chapters = [open_video(path) for path in earlier if path.is_file()]
    played = sum(chapter.length_s for chapter in chapters if chapter.began == video.began)
    return replace(video, began=video.began + timedelta(seconds=played))


def _on_own_track(video: "Video", file: str) -> Drive | None:
    fixes = video.fixes[video.fixes["is_good"]]
    fixes = fixes[fixes["seconds"] > fixes["seconds"].cummax().shift(fill_value=-np.inf)]
    if not (stretches := stretches_of(file, fixes[["seconds", "lat", "lon"]].assign(part=0))):
        return None
    played, seconds = fixes["played"].to_numpy(), fixes["seconds"].to_numpy()
    # The satellites give the time, and the camera's clock at most the zone.
    began = datetime(1970, 1, 1) + timedelta(seconds=seconds[0])
    if began.year < 2000:  # The telemetry has no date.
        return Drive(file, video, stretches, played, seconds, video.began)
    if video.began and abs(apart := video.began.replace(tzinfo=None) - began) < timedelta(hours=15):
        began += timedelta(minutes=30 * round(apart / timedelta(minutes=30)))
    return Drive(file, video, stretches, played, seconds, began)


def _on_track(
    video: "Video", file: str, stretches: list[Stretch], clock: Clock, *, is_alone: bool
) -> tuple[Drive, str]:
    if video.began:
        times = [video.began + timedelta(seconds=each) for each in np.linspace(0, video.length_s, 200)]
        zone, note = zone_for(times, stretches, clock, may_be_utc=True)
        start = in_utc(times[:1], zone, clock)[0]
    else:
        names = {stretch.track for stretch in stretches}
        if len(names) > 1 or not (is_alone or Path(min(names)).stem.lower() == video.path.stem.lower()):
            raise InputError(_NO_TIME)
        zone, start = UTC, min(stretch.seconds[0] for stretch in stretches) - clock.offset_s
        note = (
            f"It does not say when it was filmed, so it is taken to start {0 - clock.offset_s:g} s after "
            f"{min(names)} does. Check the places: a clock offset of -5 starts it 5 s after the track."
        )
    began = datetime.fromtimestamp(start, clock.zone or zone).replace(tzinfo=None)
    played = np.array([0, video.length_s])
    return Drive(file, video, stretches, played, start + played, began), note


def _place_photos(survey: Survey, tracks: Tracks, clock: Clock) -> None:
    """Photos that share a folder, a camera and the zone that it wrote share a clock."""
    listing = survey.listing
    cameras: dict[object, dict[int, tuple[datetime, float]]] = defaultdict(dict)
    for row, file in listing["path"][(listing["problem"] == "") & listing["lat"].isna()].items():
        # If anything is wrong with the file, reading the photo will say what.
        if not (path := Path(file)).is_file():
            continue
        with suppress(Exception), Image.open(path, formats=FORMATS) as image:
            recorded, tags = read_metadata(image, context_of(path)), exif_tags(image)
            if recorded.unplaced and recorded.date:
                taken = _exact_time(recorded.date, tags)
                listing.loc[row, "camera"] = listing["camera"][row] or recorded.camera
                cameras[path.parent, recorded.camera, taken.tzinfo][row] = taken, recorded.heading
            elif recorded.unplaced:
                listing.loc[row, "problem"] = "it has neither a position nor a time: list it in a manifest"
    for photos in cameras.values():
        rows, (times, headings) = pd.Index(photos), zip(*photos.values(), strict=True)
        stretches = _tracks_for(Path(listing["path"][rows[0]]), tracks)
        try:
            zone, note = zone_for(times, stretches, clock)
        except InputError as error:
            listing.loc[rows, "problem"] = str(error)
            continue
        seconds = in_utc(times, zone, clock)
        places = places_at(stretches, seconds).set_axis(rows)
        dates = [datetime.fromtimestamp(each, zone).replace(tzinfo=None) for each in seconds]
        places = places.assign(
            # A compass knows where the camera faced, and a track only where it went.
            heading=pd.Series(headings, rows).fillna(places["heading"]),
            date=pd.Series(dates, rows, object),
            sequence=list(map(_drive_name, places["track"], dates)),
        )
        found = places.dropna(subset="lat")
        listing.loc[rows, "problem"] = np.where(places["is_disputed"], _DISPUTED, _IN_GAP)
        listing.loc[found.index, [*_PLACED, "problem"]] = found[_PLACED].assign(problem="")
        survey.placed += list(found.index)
        survey.stretches += [each for each in stretches if each.track in set(found["track"])]
        others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        survey.notes += [f"{listing['file'][rows[0]]}{others}: {note}"] if note else []


def _exact_time(date: datetime, tags: Mapping[str, object]) -> datetime:
    """With the fraction of a second and the zone, which EXIF keeps in tags of their own."""
    for name, joint in (("SubsecTimeOriginal", "."), ("OffsetTimeOriginal", "")):
        with suppress(KeyError, ValueError):
            date = datetime.fromisoformat(date.isoformat() + joint + str(tags[name]).strip("\0 "))
    return date


def _drive_name(file: str, when: datetime | None) -> str:
    """Cameras and loggers use their file names again, so the day is part of it."""
    return f"{file} {when:%Y-%m-%d}" if when else file
