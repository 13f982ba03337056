"""From photo files to what the encoder sees in them, in shards that any thread or machine can take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from streetsense.imagery.encoding import png_bytes
from streetsense.imagery.metadata import FileContext, Recorded
from streetsense.imagery.panorama import views_of
from streetsense.imagery.photos import UnreadablePhotoError, open_photo, refusal
from streetsense.system.progress import Progress, silent
from streetsense.system.threads import in_threads
from streetsense.vision.analyser import WORKING_SIZE, load_analyser

# About a second of work, which is the most that a kill can cost a thread.
_LARGEST_SHARD = 24


@dataclass(frozen=True)
class PhotoFile:
    """A file to read. `key` is the caller's name for it, and comes back with the result."""

    key: str
    source: Path | BinaryIO
    needs_position: bool = False
    # For a source that is not a path.
    context: FileContext | None = None


@dataclass(frozen=True)
class View:
    """One perspective image, read: a photo, or a view of a panorama."""

    # `turn`, what the camera recorded, `screen` and every measure, as JSON values.
    facts: dict[str, Any]
    # In the precision that a study stores, so that a photo scores the same everywhere.
    embedding: NDArray[np.float16]
    class_map: bytes
    saliency: bytes


@dataclass(frozen=True)
class PhotoResult:
    """A file's views, or the reason why it has none."""

    key: str
    views: list[View] = field(default_factory=list)
    problem: str = ""


@dataclass(frozen=True)
class Shard:
    files: Sequence[PhotoFile]
    segmenter: str | None = None


ShardReader = Callable[[Shard], list[PhotoResult]]
# Applies the reader to every shard, somewhere, and yields each shard's results in any order.
Mapper = Callable[[ShardReader, Iterable[Shard]], Iterator[list[PhotoResult]]]


def read_shard(shard: Shard) -> list[PhotoResult]:
    """Decode and analyse a shard's files. It writes nothing, so it may safely run twice."""
    analyser = load_analyser(segmenter=shard.segmenter)
    results = [PhotoResult(file.key) for file in shard.files]

    def decoded() -> Iterator[tuple[PhotoResult, dict[str, Any], Image.Image]]:
        for number, file in enumerate(shard.files):
            try:
                photo = open_photo(file.source, shortest_side=WORKING_SIZE, context=file.context)
            except UnreadablePhotoError as error:
                results[number] = PhotoResult(file.key, problem=str(error))
                continue
            if file.needs_position and photo.recorded.unplaced:
                results[number] = PhotoResult(file.key, problem=photo.recorded.unplaced)
                continue
            for turn, image in views_of(photo).items():
                yield results[number], facts_of(photo.recorded, turn), image

    waiting = decoded()
    while batch := list(islice(waiting, analyser.batch_size)):
        readings = analyser.read([image for _, _, image in batch])
        for (result, facts, _), reading in zip(batch, readings, strict=True):
            facts |= {name: float(value) for name, value in reading.measures.items()}
            facts["screen"] = reading.screen
            embedding = reading.embedding.astype(np.float16)
            result.views.append(
                View(facts, embedding, png_bytes(reading.class_map), png_bytes(reading.saliency))
            )
    return results


def all_refused(files: Iterable[PhotoFile]) -> list[PhotoResult]:
    """Each file's problem if no file is worth loading the model for, and otherwise nothing."""
    results = []
    for file in files:
        if not (problem := refusal(file.source)):
            return []
        results.append(PhotoResult(file.key, problem=problem))
    return results


def read_photos(
    files: Sequence[PhotoFile],
    *,
    segmenter: str | None = None,
    mapper: Mapper | None = None,
    progress: Progress = silent,
) -> Iterator[list[PhotoResult]]:
    """Yield results a shard at a time; in the order of `files`, unless a `mapper` is given."""
    if not files:
        return
    if refused := all_refused(files):
        yield refused
        return
    if mapper is None:
        load_analyser(segmenter=segmenter, progress=progress)
    done = 0
    for results in read_in_order(files, len(files), segmenter=segmenter, mapper=mapper):
        done += len(results)
        # The caller saves these first, in case reporting progress is what cancels the work.
        yield results
        progress(done / len(files), f"Reading photos, {done:,} of {len(files):,}")


def read_in_order(
    files: Iterable[PhotoFile], count: int, *, segmenter: str | None, mapper: Mapper | None
) -> Iterator[list[PhotoResult]]:
    """As `read_photos`, for `count` files that are chosen only as they are needed."""
    if not count:
        return
    size = _LARGEST_SHARD
    waiting = iter(files)
    if mapper is None:
        analyser = load_analyser(segmenter=segmenter)
        # While one thread decodes, another runs the encoder.
        mapper = partial(in_threads, workers=analyser.workers)
        # A short job gets small shards, so that no thread idles at its end.
        size = max(analyser.batch_size, min(size, count // (24 * analyser.workers)))
    batches = iter(lambda: list(islice(waiting, size)), [])
    yield from mapper(read_shard, (Shard(batch, segmenter) for batch in batches))


def tabulate(results: Iterable[PhotoResult]) -> tuple[pd.DataFrame, NDArray[np.float16]]:
    """A row a view, with its file's `key`, and the embeddings in that order. There must be at least one."""
    keyed = [(result.key, view) for result in results for view in result.views]
    table = pd.DataFrame([{"key": key, "camera": ""} | view.facts for key, view in keyed])
    measured = table.columns.difference(["key", "lat", "lon", "date", "camera", "screen"])
    table = table.astype(dict.fromkeys(measured, np.float32))
    table["date"] = pd.to_datetime(table["date"]).astype("datetime64[ms]")
    return table, np.stack([view.embedding for _, view in keyed])


def view_names(files: pd.Series, turns: pd.Series) -> pd.Series:
    """`street.jpg` for a photo, and `street.jpg#90` for a view of a panorama."""
    return files + ("#" + turns.astype("Int64").astype(str)).where(turns.notna(), "")


def facts_of(photo: Recorded, turn: int | None) -> dict[str, Any]:
    """What the camera recorded of a view, as JSON values."""
    date = photo.date.isoformat() if photo.date else None
    place = {"lat": photo.lat, "lon": photo.lon, "heading": photo.heading}
    return {"turn": turn, **place, "date": date, "camera": photo.camera}
