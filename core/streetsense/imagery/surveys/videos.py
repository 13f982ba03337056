"""Reading a video with PyAV: what it says of itself, and its sharpest frames near given moments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import pandas as pd
from av.video.reformatter import VideoReformatter
from PIL import Image

from streetsense.errors import InputError
from streetsense.imagery.finding import UNSTITCHED
from streetsense.imagery.panorama import is_fisheye
from streetsense.imagery.sphere import PANORAMA_ASPECT
from streetsense.imagery.surveys.gpmf import device_name, read_fixes
from streetsense.imagery.surveys.hdr import HLG, PQ, tone_mapped
from streetsense.imagery.surveys.stamps import Stamp, read_camera, read_speed, read_stamp

DAMAGED = "it is damaged, cut short or not a video: copy it from the camera again"
# FFmpeg goes by content, and would follow a playlist that is named as a video to other files and hosts.
_ONLY_VIDEO_FILES = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "file"}
# The longest side of a frame that is kept. A quarter of a sphere is one view.
_FLAT_SIDE = 1920
_SPHERE_SIDE = 3840
_SHARPNESS_WIDTH = 640
_MOST_REORDERED = 16
_LONGEST_S = 86_400
_NO_FILM = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
# The two streams of a 360 camera are squares or long strips, and those of a dashcam lie in between.
_FLAT_ASPECTS = (1.2, 2.5)
# Two streams show the same if their small pictures differ by less than this, out of 255.
_SAME_GREYS = 6


@dataclass(frozen=True, eq=False)
class Video:
    """One lens's pictures in a file."""

    path: Path
    stream: int
    length_s: float
    stamp: Stamp
    # How many times faster than life it plays, if the file says.
    speed: float | None
    camera: str
    is_sphere: bool
    # Time-lapses are silent.
    has_sound: bool
    # The streams of a dashcam's further lenses.
    other_lenses: tuple[int, ...]
    # What `read_fixes` finds in it.
    fixes: pd.DataFrame


def open_video(path: Path) -> Video:
    """The file's first lens. An error says why the file cannot be used, without naming it."""
    payloads = list(_telemetry(path))
    with _opened(path) as container:
        streams = [each for each in container.streams.video if not each.disposition & _NO_FILM]
        lenses = _lenses(path, streams or [container.streams.best("video")])
        stream = container.streams[lenses[0]]
        first = next(container.decode(stream))
        is_sphere = first.side_data.get("SPHERICAL") is not None
        aspect = first.width / first.height
        if (
            (len(lenses) > 1 and not _FLAT_ASPECTS[0] < aspect < _FLAT_ASPECTS[1])
            or is_fisheye(first.to_ndarray(width=512, height=128, format="gray"))
            or (is_sphere and not PANORAMA_ASPECT <= aspect < 2.02)
        ):
            raise InputError(UNSTITCHED)
        length = (
            float(stream.duration * stream.time_base)
            if stream.duration
            else container.duration / av.time_base
        )
        if length > _LONGEST_S:
            raise InputError("it lasts over a day: cut it into parts")
        tags = stream.metadata | container.metadata
        speed = read_speed(tags, float(stream.average_rate or 0))
        camera = read_camera(tags, path.stem, device_name(payloads[0][2]) if payloads else "")
        return Video(
            path=path,
            stream=lenses[0],
            length_s=length,
            stamp=read_stamp(tags, path.stem, length * (speed or 1), camera),
            speed=speed,
            camera=camera,
            is_sphere=is_sphere,
            has_sound=bool(container.streams.audio),
            other_lenses=tuple(lenses[1:]),
            fixes=read_fixes(payloads),
        )


def _lenses(path: Path, streams: list[Any]) -> list[int]:
    """The streams' numbers in the file's order, without any that is a smaller copy of another."""

    def glimpse(stream: Any) -> np.ndarray:
        with _opened(path) as container:
            frame = next(container.decode(container.streams[stream.index]))
            return frame.to_ndarray(width=16, height=16, format="gray").astype(float)

    def is_copy(stream: Any) -> bool:
        larger = [other for other in streams if other.width > stream.width]
        return any(np.abs(glimpse(other) - glimpse(stream)).mean() < _SAME_GREYS for other in larger)

    return [stream.index for stream in streams if not is_copy(stream)]


def sharpest_frames(
    video: Video, moments: Sequence[float], reaches: Sequence[float]
) -> Iterator[tuple[float, Image.Image]]:
    """For each moment in turn, the sharpest frame within its reach, or else the nearest, and that one's time.

    Times are seconds into the video. Damage raises an error, after the frames that came before it.
    """
    if not moments:
        return
    with _opened(video.path) as container:
        stream = container.streams[video.stream]

        def played(frame: Any) -> float:
            return float((frame.pts - (stream.start_time or 0)) * stream.time_base)

        interval = float(1 / (stream.average_rate or 1))
        margins = np.maximum(reaches, interval)
        # Only MP4 and QuickTime record the order of decoding. For the rest FFmpeg guesses, a few frames off.
        slack = 0 if "mov" in container.format.name else _MOST_REORDERED * interval
        spans = np.column_stack([moments - margins, moments + margins + slack]) / float(stream.time_base)
        frames = _decoded(container, stream, spans.astype(np.int64) + (stream.start_time or 0))
        before = current = next(frames)
        shrinker = VideoReformatter()
        painter = VideoReformatter()
        for moment, reach in zip(moments, reaches, strict=True):
            best = None
            most = -1.0
            while played(current) <= moment + reach:
                if played(current) >= moment - reach and (sharpness := _sharpness(current, shrinker)) > most:
                    best = current
                    most = sharpness
                before = current
                current = next(frames, current)
                if current is before:
                    break
            best = best or min(before, current, key=lambda frame: abs(played(frame) - moment))
            if current is before and moment - played(best) > 1 + 2 * interval:
                raise InputError(DAMAGED)
            yield played(best), _upright(best, stream, painter)


def _decoded(container: Any, stream: Any, spans: np.ndarray) -> Iterator[Any]:
    """The frames within these rows of first and last timestamps, and as few others as the codec allows."""
    stream.codec_context.thread_count = 1  # Callers run several at once.
    decoder = stream.codec_context
    index = stream.index_entries
    packets = container.demux(stream)
    span = 0
    sought = -1
    while (packet := next(packets, None)) is not None and packet.size:
        # Packets come in the order of `dts`, and none is shown before that time.
        stored = packet.pts if packet.dts is None else packet.dts
        while span < len(spans) and stored is not None and stored > spans[span, 1]:
            span += 1
        if span == len(spans):
            break
        # A seek lands on an earlier keyframe, so it pays only if that is still ahead.
        first = int(spans[span, 0])
        keyframe = index.search_timestamp(first)
        if span > sought and keyframe >= 0 and stored is not None and index[keyframe].timestamp > stored:
            yield from _drained(decoder)
            container.seek(first, stream=stream)
            packets = container.demux(stream)
            sought = span
            continue
        decoder.skip_frame = "NONREF" if packet.pts is not None and packet.pts < first else "DEFAULT"
        yield from packet.decode()
    yield from _drained(decoder)


def _drained(decoder: Any) -> list[Any]:
    frames = decoder.decode(None)
    decoder.flush_buffers()
    return frames


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if not path.is_file():  # Opening a pipe or a device would wait for ever.
        raise InputError("there is no such file: check its name and folder")
    try:
        # Cameras write their tags in all sorts of encodings.
        with av.open(
            str(path.absolute()), container_options=_ONLY_VIDEO_FILES, metadata_errors="replace"
        ) as container:
            if not container.streams.video:
                raise InputError("it holds no pictures: give the camera's own video file")
            yield container
    except InputError:
        raise
    except PermissionError:
        raise InputError("it may not be read: check its permissions") from None
    except (av.FFmpegError, StopIteration, TypeError, ValueError) as error:
        raise InputError(DAMAGED) from error


def _telemetry(path: Path) -> Iterator[tuple[float, float, bytes]]:
    with _opened(path) as container, suppress(av.FFmpegError):
        data = list(container.streams.data)
        for stream in container.streams:
            if stream not in data:
                stream.discard = av.stream.Discard.all  # so that the pictures are not read from the disk
        for packet in container.demux(data) if data else ():
            if packet.pts is not None and (payload := bytes(packet)).startswith(b"DEVC"):
                yield float(packet.pts * packet.time_base), float(packet.duration * packet.time_base), payload


def _sharpness(frame: Any, scaler: VideoReformatter) -> float:
    width = min(frame.width, _SHARPNESS_WIDTH)
    grey = scaler.reformat(frame, width, max(1, width * frame.height // frame.width), "gray").to_ndarray()
    return float(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item())


def _upright(frame: Any, stream: Any, scaler: VideoReformatter) -> Image.Image:
    """PyAV gives the pixels as they are stored, and says how far anticlockwise a player would turn them."""
    width = frame.width * float(stream.sample_aspect_ratio or 1)
    longest_side = _SPHERE_SIDE if width >= PANORAMA_ASPECT * frame.height else _FLAT_SIDE
    scale = min(1, longest_side / max(width, frame.height))
    size = round(width * scale), round(frame.height * scale)
    is_hdr = frame.color_trc in (PQ, HLG)
    pixels = scaler.reformat(
        frame, *size, "rgb48le" if is_hdr else "rgb24", interpolation="AREA"
    ).to_ndarray()
    image = Image.fromarray(tone_mapped(pixels, frame.color_trc) if is_hdr else pixels)
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image
