"""Placing a listing's videos, and its photos without a position, on GPS tracks. No frame is cut yet."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from streetsense.building.clips import (
    PLACED,
    Clip,
    Footage,
    on_own_track,
    open_footage,
    preview_of,
    sequence_name,
    with_second_lens,
)
from streetsense.building.copies import A_COPY, copied_photos
from streetsense.building.placing import clock_of, faced, on_track
from streetsense.building.questions import Question, and_more, clock_note, clock_question
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.imagery.finding import A_TRACK, A_VIDEO
from streetsense.imagery.metadata import context_of, exif_tags, read_metadata
from streetsense.imagery.photos import FORMATS, open_photo
from streetsense.imagery.surveys.clocks import ClockReading, Times, local_time, local_zone, readings_of
from streetsense.imagery.surveys.gpx import read_gpx
from streetsense.imagery.surveys.settings import CameraSettings, PerFile, settings_by_file, shared_by
from streetsense.imagery.surveys.subtitles import subtitles_of
from streetsense.imagery.surveys.tracks import TrackSpan, covered, places_at
from streetsense.study.outings import UNKNOWN, outings_of

_IN_GAP = (
    "the track has no position for the time when it was taken: check the clock, or list it in a manifest"
)
_DISPUTED = (
    "two tracks put it in different places: keep each track in one folder with its own photos or video"
)
_NO_GPS = "it has no GPS of its own: put the GPX track that was recorded with it in the same folder"
_NO_LOCK = "its GPS never had a precise lock: add a GPX track, or wait for the camera's GPS symbol next time"
_CABIN = "its name says that it films the inside of the car: if it films the street, set its direction"
_CABIN_LENSES = ("i", "inside", "interior", "cabin")
_PREVIEW_PX = 480
# A video is checked against its track at this many moments, and a smaller share off it goes unmentioned.
_MOMENTS_CHECKED = 200
_LEAST_LOSS_NOTED = 0.02


@dataclass
class Survey:
    """`listing` has lost the rows of the videos and tracks that are used. `notes` say what was assumed.

    The files of the `questions` are not placed, and their `problem` is the question.
    """

    listing: pd.DataFrame
    clips: list[Clip] = field(default_factory=list)
    spans: list[TrackSpan] = field(default_factory=list)
    # The rows of the photos that a track has placed.
    placed: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    @property
    def has_anything_to_read(self) -> bool:
        return bool(self.clips) or bool((self.listing["problem"] == "").any())

    def preview(self) -> pd.DataFrame:
        """Where a build would put each frame and photo. A frame has its video's `path`, and `played`."""
        photos = self.listing.loc[self.placed, ["file", *PLACED, "camera", "path"]]
        photos = photos.assign(played=np.nan, stream=0).sort_values("date")
        places = pd.concat([photos, *([preview_of(self.clips)] if self.clips else [])], ignore_index=True)
        return places.assign(date=pd.to_datetime(places["date"]))

    def summary(self, places: pd.DataFrame) -> str:
        """What the `preview` holds."""
        outings = max(1, len(set(outings_of(places)) - {UNKNOWN}))
        return f"{counted(len(places), 'photo')} from {counted(outings, 'outing')} would be placed."

    def unusable(self) -> pd.DataFrame:
        """The rows of the files that would be skipped whatever the answers to the questions."""
        asked = [file for question in self.questions for file in question.files]
        return self.listing[(self.listing["problem"] != "") & ~self.listing["file"].isin(asked)]


def picture_at(place: pd.Series) -> Image.Image:
    """The photo or frame in a row of a preview."""
    if pd.isna(place["played"]):
        return open_photo(Path(place["path"]), shortest_side=_PREVIEW_PX).image
    from streetsense.imagery.surveys.videos import open_video, sharpest_frames

    video = replace(open_video(Path(place["path"])), stream=int(place["stream"]))
    ((_, image),) = sharpest_frames(video, [place["played"]], [0])
    return image


def plan_survey(
    listing: pd.DataFrame,
    *,
    time_zone: str | None = None,
    clock_offset_s: float = 0,
    per_file: PerFile | None = None,
) -> Survey:
    """Place what can be placed, and each copy of a file once. The rest keeps its row, with a `problem`.

    `time_zone` and `clock_offset_s` are those of every camera, and `per_file` has settings for single files.
    """
    of_all = CameraSettings(time_zone=time_zone, clock_offset_s=clock_offset_s)
    usable = listing[listing["problem"].isin(["", A_VIDEO])]
    by_file = (
        settings_by_file(per_file, dict(zip(usable["file"], map(str, usable["path"]), strict=True)))
        if per_file
        else {}
    )
    copies = copied_photos(listing)
    listing = listing.assign(
        problem=pd.Series(copies, dtype="str").reindex(listing.index).fillna(listing["problem"])
    )
    notes = listing.attrs.pop("notes", [])  # What reading a manifest had to say.
    if not listing["problem"].isin([A_VIDEO, A_TRACK]).any():
        return Survey(listing, notes=notes)
    # These are filled in cell by cell, which would copy a column of text each time.
    filled_in = dict.fromkeys(("problem", "sequence", "camera", "date"), object)
    survey = Survey(listing.astype(filled_in), notes=notes)
    return _Surveyor(survey, of_all, by_file).run()


class _Surveyor:
    """Fills in a survey. A file that cannot be placed gets a `problem`, and the others carry on."""

    def __init__(self, survey: Survey, of_all: CameraSettings, by_file: Mapping[str, CameraSettings]) -> None:
        self.survey = survey
        self.listing = survey.listing
        self.of_all = of_all
        self.by_file = by_file
        self.tracks: dict[Path, list[TrackSpan]] = {}

    def run(self) -> Survey:
        listing = self.listing
        for row, file, path in self._files(A_TRACK):
            with self._noting_problems([row]):
                self.tracks[path] = read_gpx(path, file)
        self._place_videos()
        if self.tracks:
            self._place_photos()

        in_question = [span for question in self.survey.questions for span in question.spans]
        used = {span.track for span in (*self.survey.spans, *in_question)}
        subtitles = [str(subtitles_of(clip.video.path)) for clip in self.survey.clips]
        is_track = listing["problem"] == A_TRACK
        listing.loc[is_track, "problem"] = "no photo or video was placed on this track"
        is_used = (listing["problem"] == A_VIDEO) | (is_track & listing["file"].isin(used))
        self.survey.listing = listing[~is_used & ~listing["path"].map(str).isin(subtitles)]
        return self.survey

    def _files(self, kind: str) -> list[tuple[int, str, Path]]:
        rows = self.listing[self.listing["problem"] == kind]
        return list(zip(rows.index, rows["file"], map(Path, rows["path"]), strict=True))

    def _settings(self, file: str) -> CameraSettings:
        return self.by_file.get(file, CameraSettings()).over(replace(self.of_all, time_zone=None))

    @contextmanager
    def _noting_problems(self, rows: Iterable[int]) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.listing.loc[list(rows), "problem"] = str(error)

    def _ask(self, question: Question, rows: Iterable[int]) -> None:
        self.survey.questions.append(question)
        self.listing.loc[list(rows), "problem"] = question.problem

    def _tracks_for(self, path: Path) -> tuple[Path, ...]:
        """The track of the file's own name, else those in the nearest folder that has any, in it or below."""
        beside = [track for track in self.tracks if track.parent == path.parent]
        own = [track for track in beside if track.stem.lower() == path.stem.lower()]
        above = ([track for track in self.tracks if track.is_relative_to(folder)] for folder in path.parents)
        return tuple(own or beside or next(filter(None, above), []))

    def _spans(self, tracks: Iterable[Path]) -> list[TrackSpan]:
        return [span for track in tracks for span in self.tracks[track]]

    def _distinct_videos(self) -> list[Footage]:
        files = self._files(A_VIDEO)
        paths = [path for _, _, path in files]
        originals: dict[str, Footage] = {}
        for row, file, path in sorted(files, key=lambda each: len(each[1])):
            with self._noting_problems([row]):
                footage = open_footage(row, file, path, self._settings(file), paths)
                if (original := originals.setdefault(footage.recording, footage)) is not footage:
                    raise InputError(A_COPY.format(original.file))
        return sorted(originals.values(), key=lambda footage: footage.row)

    def _place_videos(self) -> None:
        videos = self._distinct_videos()
        by_clock: dict[tuple[Hashable, tuple[Path, ...]], list[Footage]] = defaultdict(list)
        for footage in videos:
            with self._noting_problems([footage.row]):
                if footage.lens in _CABIN_LENSES and footage.settings.facing is None:
                    raise InputError(_CABIN)
                if clip := on_own_track(footage):
                    self._add_clips([clip])
                elif tracks := self._tracks_for(footage.video.path):
                    by_clock[clock_of(footage), tracks].append(footage)
                else:
                    raise InputError(_NO_LOCK if len(footage.video.fixes) else _NO_GPS)
        for (_, tracks), group in by_clock.items():
            rows = [footage.row for footage in group]
            spans = self._spans(tracks)
            with self._noting_problems(rows):
                placed = on_track(group, spans, self.of_all.time_zone, is_alone=len(videos) == 1)
                if isinstance(placed, Question):
                    self._ask(placed, rows)
                    continue
                clips, note = placed
                if self._add_clips(clips) and note:
                    self.survey.notes.append(note)

    def _add_clips(self, clips: list[Clip]) -> bool:
        """Returns whether any of them can be used."""
        before = len(self.survey.clips)
        lenses = dict.fromkeys(clip.footage.lens for clip in clips)
        for lens in lenses:
            own = [clip for clip in clips if clip.footage.lens == lens]
            turned = faced(own, set(lenses))
            if isinstance(turned, Question):
                self._ask(turned, [clip.footage.row for clip in own])
                continue
            for clip in turned:
                with self._noting_problems([clip.footage.row]):
                    self._add_clip(clip)
        return len(self.survey.clips) > before

    def _add_clip(self, clip: Clip) -> None:
        video = clip.video
        moments = np.interp(
            np.linspace(0, video.length_s, _MOMENTS_CHECKED), clip.played, clip.seconds, np.nan, np.nan
        )
        if places_at(clip.spans, moments)["is_disputed"].any():
            raise InputError(_DISPUTED)
        if (lost := 1 - covered(clip.spans, moments).mean()) == 1:
            raise InputError(
                "the track has no position for the time when it was filmed: check the clock offset"
            )
        if not len(clip.stops()):
            raise InputError("the camera stands still throughout, and frames are taken only under way")
        notes = []
        if lost > _LEAST_LOSS_NOTED:
            notes.append(f"{lost:.0%} of it has no position on the track, and gives no frames.")
        if video.speed not in (None, 1) and not clip.footage.settings.speed:
            notes.append(f"Its tags say that it plays {video.speed:.3g} times as fast as life.")
        if len(video.other_lenses) == 1:
            notes.append("It holds two lenses, and the second is taken to face the other way.")
        elif video.other_lenses:
            notes.append("Only its first lens is used: to use another, save that as a file of its own.")
        self.survey.clips += with_second_lens(clip)
        self.survey.spans += [each for each in clip.spans if each.covers(moments).any()]
        self.survey.notes += [f"{clip.file}: {note}" for note in notes]

    def _place_photos(self) -> None:
        """Photos that share a folder, a camera and the zone that it wrote share a clock."""
        listing = self.listing
        by_clock: dict[Hashable, dict[int, tuple[datetime, float]]] = defaultdict(dict)
        for row, file in listing["path"][(listing["problem"] == "") & listing["lat"].isna()].items():
            # If anything is wrong with the file, reading the photo will say what.
            if not (path := Path(file)).is_file():
                continue
            with suppress(Exception), Image.open(path, formats=FORMATS) as image:
                recorded = read_metadata(image, context_of(path))
                tags = exif_tags(image)
                if recorded.unplaced and recorded.date:
                    taken = _exact_time(recorded.date, tags)
                    taken -= timedelta(seconds=self._settings(listing["file"][row]).clock_offset_s or 0)
                    listing.loc[row, "camera"] = listing["camera"][row] or recorded.camera
                    by_clock[path.parent, recorded.camera, taken.tzinfo][row] = taken, recorded.heading
                elif recorded.unplaced:
                    listing.loc[row, "problem"] = (
                        "it has neither a position nor a time: list it in a manifest"
                    )
        for photos in by_clock.values():
            with self._noting_problems(photos):
                self._add_photos(photos)

    def _add_photos(self, photos: Mapping[int, tuple[datetime, float]]) -> None:
        rows = self.listing.loc[list(photos)]
        files = rows["file"].tolist()
        times, compass = zip(*photos.values(), strict=True)
        settings = [self._settings(file) for file in files]
        own = shared_by(settings)
        spans = self._spans(self._tracks_for(Path(rows["path"].iloc[0])))

        def places_under(reading: ClockReading) -> pd.DataFrame:
            places = places_at(reading.spans, reading.seconds).set_axis(rows.index)
            zone = local_zone(spans[0])
            dates = [local_time(each, zone) for each in reading.seconds]
            travelling = (places["heading"] + [each.facing or 0 for each in settings]) % 360
            return places.assign(
                # A compass knows where the camera faced, and a track only where it went.
                heading=pd.Series(compass, rows.index).fillna(travelling),
                date=pd.Series(dates, rows.index, object),
                sequence=list(map(sequence_name, places["track"], dates)),
                **rows[["file", "camera", "path"]],
                played=np.nan,
            )

        readings = readings_of(Times({"start": times}), spans, own, self.of_all.time_zone)
        if len(readings) > 1:
            previews = [places_under(each).dropna(subset="lat").sort_values("date") for each in readings]
            self._ask(clock_question(files, readings, previews), photos)
            return
        places = places_under(readings[0])
        found = places.dropna(subset="lat")
        self.listing.loc[rows.index, "problem"] = np.where(places["is_disputed"], _DISPUTED, _IN_GAP)
        self.listing.loc[found.index, [*PLACED, "problem"]] = found[PLACED].assign(problem="")
        self.survey.placed += list(found.index)
        used = set(found["track"])
        self.survey.spans += [each for each in spans if each.track in used]
        if note := clock_note(readings[0], own, self.of_all.time_zone):
            self.survey.notes.append(f"{and_more(files)}: {note}")


def _exact_time(date: datetime, tags: Mapping[str, object]) -> datetime:
    """With the fraction of a second and the zone, which EXIF keeps in tags of their own."""
    for name, joint in (("SubsecTimeOriginal", "."), ("OffsetTimeOriginal", "")):
        with suppress(KeyError, ValueError):
            date = datetime.fromisoformat(date.isoformat() + joint + str(tags[name]).strip("\0 "))
    return date
