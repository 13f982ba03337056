"""Placing one camera's videos on a GPX track, or finding what must be asked first."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from streetsense.building.clips import Clip, Footage, clip_from, preview_of
from streetsense.building.questions import Answer, Question, and_more, clock_note, clock_question
from streetsense.errors import InputError
from streetsense.imagery.surveys.clocks import ClockReading, Times, in_utc, local_zone, readings_of
from streetsense.imagery.surveys.settings import CameraSettings, TimeFrom, shared_by
from streetsense.imagery.surveys.tracks import TrackSpan

_NO_TIME = "it does not say when it was filmed: give it and its GPX track the same name"
# A video is compared with its track at this many moments.
_MOMENTS = 50
_FACING = {"": 0, "f": 0, "a": 0, "front": 0, "r": 180, "rear": 180, "back": 180}
_DIRECTIONS = {0: "forwards", 180: "backwards", 270: "to the left", 90: "to the right"}
# What cameras offer as time-lapse speeds, and how near to one of them a ratio must be to be taken for it.
_USUAL_SPEEDS = (2, 4, 5, 8, 10, 15, 20, 30, 60)
_SPEED_TOLERANCE = 0.05
_LEAST_SPEED = 1.9
_MOST_SPEED = 63
# A logger is started and stopped within this long of its camera, and within this share of its own length.
_TOGETHER_S = 30
_TOGETHER_SHARE = 0.1


def clock_of(footage: Footage) -> Hashable:
    """The same for videos that one clock timed in one way: a dashcam's clips and lenses on one day."""
    stamp = footage.video.stamp
    if not (time := stamp.written or stamp.named):
        return footage.row
    kind = (stamp.sources, stamp.clock, stamp.name_ahead, time.tzinfo is None)
    naming = re.sub(r"\d+", "0", footage.stem)
    return footage.video.path.parent, footage.video.camera, naming, time.date(), kind


def on_track(
    videos: list[Footage], spans: Sequence[TrackSpan], zone_of_all: str | None, *, is_alone: bool
) -> tuple[list[Clip], str] | Question:
    """The clips of videos that share a clock, and what was assumed. `is_alone` if no other video came."""
    if videos[0].video.stamp.sources:
        placed = _by_clock(videos, spans, zone_of_all)
    else:
        placed = _from_start_of_track(videos[0], spans, is_alone=is_alone)
    if isinstance(placed, Question) or len(videos) > 1:
        return placed
    return _speed_question(placed[0][0], is_alone=is_alone) or placed


def faced(clips: list[Clip], lenses: set[str]) -> list[Clip] | Question:
    """The clips of one lens, turned the way that it faces. `lenses` are the marks of all that camera's."""
    given = [clip.footage.settings.facing for clip in clips]
    # B is the back beside an F, but beside an A it may be the cabin.
    lens = clips[0].footage.lens
    usual: float | None = _FACING.get("back" if lens == "b" and "f" in lenses else lens)
    if usual is None:
        usual = next((each for each in given if each is not None), None)
    if usual is not None:
        return [
            replace(clip, facing=usual if own is None else own)
            for clip, own in zip(clips, given, strict=True)
        ]
    answers = [
        _answer(
            f"it faces {words}",
            CameraSettings(facing=degrees),
            [replace(clip, facing=degrees) for clip in clips],
        )
        for degrees, words in _DIRECTIONS.items()
    ]
    cause = "its name marks a lens that could face any way"
    return Question([clip.file for clip in clips], cause, answers, clips[0].spans)


def _by_clock(
    videos: list[Footage], spans: Sequence[TrackSpan], zone_of_all: str | None
) -> tuple[list[Clip], str] | Question:
    stamp = videos[0].video.stamp
    own = shared_by(each.settings for each in videos)

    def moments(source: TimeFrom) -> list[datetime]:
        return [
            each.began(source) + timedelta(seconds=later_s)
            for each in videos
            for later_s in np.linspace(0, each.duration_s, _MOMENTS)
        ]

    def clips(reading: ClockReading) -> list[Clip]:
        starts = reading.seconds[::_MOMENTS]
        return [clip_from(each, reading.spans, start) for each, start in zip(videos, starts, strict=True)]

    sources = (own.time_from,) if own.time_from else stamp.sources
    times = Times(
        {source: moments(source) for source in sources},
        stamp.clock,
        stamp.name_ahead,
        moments("end") if stamp.is_bare and not own.time_from else (),
    )
    readings = readings_of(times, spans, own, zone_of_all)
    files = [each.file for each in videos]
    if len(readings) > 1:
        return clock_question(files, readings, [preview_of(clips(each)) for each in readings])
    note = clock_note(readings[0], own, zone_of_all)
    if len(sources) > 1:
        source = "its name" if readings[0].source == "name" else "the file"
        note = f"Its name and the file give different times, and only that of {source} fits the track. {note}"
    return clips(readings[0]), f"{and_more(files)}: {note.strip()}" if note else ""


def _from_start_of_track(
    footage: Footage, spans: Sequence[TrackSpan], *, is_alone: bool
) -> tuple[list[Clip], str]:
    names = {span.track for span in spans}
    if len(names) > 1 or not (is_alone or _is_named_after(footage, min(names))):
        raise InputError(_NO_TIME)
    later_s = 0 - (footage.settings.clock_offset_s or 0)
    note = (
        f"{footage.file}: It does not say when it was filmed, so it is taken to start {later_s:g} s after "
        f"{min(names)} does. Check the places: a clock offset of -5 starts it 5 s after the track."
    )
    return [clip_from(footage, spans, min(each.seconds[0] for each in spans) + later_s)], note


def _speed_question(clip: Clip, *, is_alone: bool) -> Question | None:
    """Few time-lapses say that they are, but the time in a name, or a track's length, can show it."""
    footage = clip.footage
    video = clip.video
    if footage.settings.speed or video.speed or video.has_sound:
        return None
    is_stamped_at_end = video.stamp.sources == ("end",)
    duration_s = (
        _since_named_s(clip) if is_stamped_at_end else _length_of_own_track_s(clip, is_alone=is_alone)
    )
    speed = duration_s / video.length_s
    if not _LEAST_SPEED <= speed <= _MOST_SPEED or duration_s - video.length_s < _TOGETHER_S:
        return None
    speed = _usual_speed(speed) or round(speed, 2)
    faster = replace(footage, settings=replace(footage.settings, speed=speed))
    start_s = clip.seconds[-1] - faster.duration_s if is_stamped_at_end else clip.seconds[0]
    answers = [
        _answer("it plays at the speed of life", CameraSettings(speed=1), [clip]),
        _answer(
            f"it is a time-lapse, {speed:g} times as fast",
            CameraSettings(speed=speed),
            [clip_from(faster, clip.spans, start_s)],
        ),
    ]
    evidence = "its name and its end are" if is_stamped_at_end else "its track's start and end are"
    cause = f"it plays for {video.length_s:,.0f} s, but {evidence} {duration_s:,.0f} s apart"
    return Question([clip.file], cause, answers, clip.spans)


def _since_named_s(clip: Clip) -> float:
    """From the time in the video's name to its end, or 0 if the name has none."""
    if not (named := clip.video.stamp.named):
        return 0
    end_s = clip.seconds[-1] + (clip.footage.settings.clock_offset_s or 0)
    return float(end_s - in_utc(named, local_zone(clip.spans[0])))


def _length_of_own_track_s(clip: Clip, *, is_alone: bool) -> float:
    """The length of a track that was recorded for this video and starts with it, or else 0."""
    names = {span.track for span in clip.spans}
    first = min(span.seconds[0] for span in clip.spans)
    length_s = float(max(span.seconds[-1] for span in clip.spans) - first)
    if len(names) > 1 or abs(clip.seconds[0] - first) > min(_TOGETHER_S, _TOGETHER_SHARE * length_s):
        return 0
    is_a_multiple = is_alone and _usual_speed(length_s / clip.video.length_s)
    return length_s if is_a_multiple or _is_named_after(clip.footage, min(names)) else 0


def _usual_speed(speed: float) -> int | None:
    return next((usual for usual in _USUAL_SPEEDS if abs(speed / usual - 1) <= _SPEED_TOLERANCE), None)


def _is_named_after(footage: Footage, track: str) -> bool:
    return Path(track).stem.lower() == footage.video.path.stem.lower()


def _answer(words: str, settings: CameraSettings, clips: list[Clip]) -> Answer:
    return Answer(words, settings, preview_of(clips))
