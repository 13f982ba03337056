"""The one way by which the owner's photos reach anyone else: a poll, a report, a judge or a visitor."""

import hashlib
import io
import json
import queue
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from streetsense.errors import ModelUnavailableError, StreetSenseError
from streetsense.imagery.encoding import jpeg_bytes
from streetsense.imagery.finding import photo_path, study_photo, view_in
from streetsense.imagery.metadata import context_of
from streetsense.imagery.photos import UnreadablePhotoError
from streetsense.study.blurred_photos import are_blurred, is_blurred
from streetsense.study.store import Study
from streetsense.study.withdrawn import WITHDRAWN, is_withdrawn
from streetsense.system.atomic import replacing
from streetsense.system.folders import cache
from streetsense.system.progress import Progress, silent
from streetsense.vision.model.identity import DETECTOR_REVISION, DETECTOR_SIZE
from streetsense.vision.privacy import regions

BEING_BLURRED = "Passers-by are being blurred: look again shortly"
NOT_BLURRED = "Withheld, as passers-by could not be blurred"
# Raise this when the same photo would get other regions.
_RECIPE = 4
# Visitors may ask for any number of photos. One thread serves them, the latest first.
_waiting: queue.LifoQueue[tuple[Path, float]] = queue.LifoQueue(maxsize=500)
_working = threading.Lock()
_failed = threading.Event()


@dataclass(frozen=True)
class PublicPhoto:
    """`image` is None if the file is not at hand, or if it is `withheld`, which then says why."""

    image: Image.Image | None
    withheld: str = ""
    # What stopped the blurring, in words for the owner alone.
    error: ModelUnavailableError | None = None


def public_photo(study: Study, row: int, *, shortest_side: int, wait: bool = True) -> PublicPhoto:
    """A study's photo as others may see it. One that nobody has blurred is blurred, or else withheld.

    A first look at a photo takes about a second. Without `wait`, that happens in the background.
    """
    if is_withdrawn(study, row):
        return PublicPhoto(None, WITHDRAWN)
    photo = study.photo_facts.iloc[row]
    if is_blurred(study.photo_facts, row):
        return PublicPhoto(study_photo(study, row, shortest_side=shortest_side))
    if not (path := photo_path(study, photo)):
        return PublicPhoto(None)
    turn = float(photo.get("turn", np.nan))
    try:
        if not wait and _known_regions(path, turn) is None:
            _ask_for(path, turn)
            return PublicPhoto(None, NOT_BLURRED if _failed.is_set() else BEING_BLURRED)
        return PublicPhoto(blurred_photo(path, turn=turn, shortest_side=shortest_side))
    except (UnreadablePhotoError, OSError):
        return PublicPhoto(None)
    except ModelUnavailableError as error:
        return PublicPhoto(None, NOT_BLURRED, error)


def blurred_share(study: Study, row: int, *, wait: bool) -> float:
    """How much of a photo `public_photo` blurs. It is 0 if that is not known, or without `wait` not yet."""
    photo = study.photo_facts.iloc[row]
    if is_blurred(study.photo_facts, row) or not (path := photo_path(study, photo)):
        return 0.0
    with suppress(UnreadablePhotoError, OSError, ModelUnavailableError):
        found = (_regions_of if wait else _known_regions)(path, float(photo.get("turn", np.nan)))
        return 0.0 if found is None else float(regions.cover(found, DETECTOR_SIZE).mean())
    return 0.0


def start_blurring(study: Study, rows: Iterable[int]) -> None:
    """Find what to blur in these photos in the background, so that a report need not wait for it."""
    for row in rows:
        photo = study.photo_facts.iloc[row]
        if not is_blurred(study.photo_facts, row) and (path := photo_path(study, photo)):
            _ask_for(path, float(photo.get("turn", np.nan)))


def blurred_photo(path: Path, *, turn: float = np.nan, shortest_side: int) -> Image.Image:
    """A photo, or a panorama's view, with its people and near vehicles' plates blurred; or else an error."""
    return regions.blurred(view_in(path, turn, shortest_side=shortest_side), _regions_of(path, turn))


def blurred_image(image: Image.Image) -> Image.Image:
    """The same for an RGB picture that has no file here."""
    digest = hashlib.sha256(image.tobytes() + repr((image.size, DETECTOR_REVISION, _RECIPE)).encode())
    entry = _entry_named(digest.hexdigest())
    if (found := _read_regions(entry)) is None:
        found = _find_regions(image, entry)
    return regions.blurred(image, found)


def blurred_jpeg(jpeg: bytes) -> bytes:
    image = blurred_image(Image.open(io.BytesIO(jpeg)).convert("RGB"))
    return jpeg_bytes(image, longest_side=max(image.size))


def prepare_study(study: Study, *, progress: Progress = silent) -> int:
    """Find what to blur in the photos at hand that nobody has blurred, and return how many those are."""
    study.require_photos()
    photos = study.photo_facts[~are_blurred(study.photo_facts)]
    ready = 0
    for number, (_, photo) in enumerate(photos.iterrows()):
        progress(number / len(photos), f"Blurring, {number:,} of {len(photos):,}")
        if path := photo_path(study, photo):
            with suppress(UnreadablePhotoError, OSError):
                _regions_of(path, float(photo.get("turn", np.nan)))
                ready += 1
    return ready


def _regions_of(path: Path, turn: float) -> regions.Regions:
    if (found := _known_regions(path, turn)) is None:
        # At the detector's own size, however small the copy that was asked for.
        found = _find_regions(view_in(path, turn, shortest_side=DETECTOR_SIZE[1]), _entry(path, turn))
    return found


def _find_regions(image: Image.Image, entry: Path) -> regions.Regions:
    found = regions.private_regions(*regions.detect(image), image)
    with suppress(OSError), replacing(entry) as draft:  # It only saves time.
        draft.write_text(json.dumps(found.tolist()))
    return found


def _known_regions(path: Path, turn: float) -> regions.Regions | None:
    return _read_regions(_entry(path, turn))


def _read_regions(entry: Path) -> regions.Regions | None:
    with suppress(OSError, ValueError, TypeError):
        return np.array(json.loads(entry.read_text()), float).reshape(-1, regions.REGION_COLUMNS)
    return None


def _entry(path: Path, turn: float) -> Path:
    """Named for the file's content, and for its sidecars', which can tilt a panorama's views."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr((context_of(path).sidecars, turn, DETECTOR_REVISION, _RECIPE)).encode())
    return _entry_named(digest.hexdigest())


def _entry_named(name: str) -> Path:
    return cache() / "blurring" / name[:2] / f"{name[2:32]}.json"


def _ask_for(path: Path, turn: float) -> None:
    with suppress(queue.Full):
        _waiting.put_nowait((path, turn))
    if _working.acquire(blocking=False):
        threading.Thread(target=_work, daemon=True).start()


def _work() -> None:
    try:
        while True:
            with suppress(UnreadablePhotoError, OSError):
                _regions_of(*_waiting.get(timeout=1))
                _failed.clear()
    except queue.Empty:
        pass
    except StreetSenseError:
        _failed.set()
    finally:
        _working.release()
