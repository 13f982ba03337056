"""Photos that an organiser has withdrawn, as when someone in one can be recognised. Nothing may show them.

A photo is known by its embedding, so it stays withdrawn in every poll and study in the home, however they are
copied, renamed, rebuilt or deleted.
"""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.study.store import Study
from streetsense.system.atomic import replacing
from streetsense.system.folders import home
from streetsense.system.sqlite_files import connect_existing

WITHDRAWN = "Withdrawn by the organiser"
# Cosines. One file, read for a poll and for a study, gives about 0.99. Different files pass 0.98 when they
# are frames of one standstill, which show the same people. A shared name allows for a poorer copy.
_SAME_PICTURE = 0.98
_SAME_PICTURE_AND_NAME = 0.95
_ROWS_TOGETHER = 8192
_WITHDRAWN_IN_A_POLL = """SELECT file, embedding FROM photos WHERE photo IN
    (SELECT value FROM json_each((SELECT value FROM settings WHERE name = 'withdrawn')))"""


class KnownPhoto(NamedTuple):
    file: str
    embedding: np.ndarray


def is_withdrawn(study: Study, row: int) -> bool:
    """Whether the photo in this row of `study.photos` is withdrawn."""
    return bool(withdrawn_photos(study, slice(row, row + 1))[0])


def withdrawn_photos(study: Study, rows: slice = slice(None)) -> NDArray[np.bool_]:
    """A flag for each of these rows of `study.photos`."""
    files = study.photo_facts["file"].iloc[rows].tolist()
    if not (withdrawn := every_withdrawn()):
        return np.zeros(len(files), bool)
    return are_among(files, study.embeddings[rows], withdrawn)


def every_withdrawn() -> list[KnownPhoto]:
    """Those on record, and those that polls list: a poll may be older than the record, or from elsewhere."""
    return [*(photo for _, photo in _records()), *_listed_in_polls()]


def are_among(files: Sequence[str], embeddings: np.ndarray, known: Sequence[KnownPhoto]) -> NDArray[np.bool_]:
    """Which of these photos are one of the `known`."""
    found = np.zeros(len(files), bool)
    comparable = [photo for photo in known if photo.embedding.shape == embeddings.shape[1:]]
    if not comparable:
        return found
    targets = _unit(np.array([photo.embedding for photo in comparable]))
    for start in range(0, len(files), _ROWS_TOGETHER):
        cosines = _unit(embeddings[start : start + _ROWS_TOGETHER]) @ targets.T
        for row, column in np.argwhere(cosines >= _SAME_PICTURE_AND_NAME):
            has_same_name = _bare_name(files[start + row]) == _bare_name(comparable[column].file)
            found[start + row] |= has_same_name or cosines[row, column] >= _SAME_PICTURE
    return found


def record_withdrawal(photos: Sequence[KnownPhoto]) -> None:
    """Write a small file for each photo, named so that a person can find it."""
    for photo in photos:
        digest = hashlib.sha256(photo.embedding.tobytes()).hexdigest()[:12]
        name = re.sub(r"[^A-Za-z0-9-]", "_", _bare_name(photo.file))[-60:]
        with replacing(home() / "withdrawn" / f"{name}-{digest}.json") as draft:
            draft.write_text(json.dumps({"file": photo.file, "embedding": photo.embedding.tolist()}))


def erase_withdrawal(photos: Sequence[KnownPhoto]) -> None:
    for path, recorded in _records():
        if are_among([recorded.file], recorded.embedding[None], photos)[0]:
            path.unlink(missing_ok=True)


def _records() -> Iterator[tuple[Path, KnownPhoto]]:
    for path in (home() / "withdrawn").glob("[!.]*.json"):
        try:
            record = json.loads(path.read_text())
            photo = KnownPhoto(record["file"], np.array(record["embedding"], float))
        except FileNotFoundError:  # It was put back this instant.
            continue
        except (ValueError, LookupError, TypeError) as error:
            # Passing over it would show a photo that someone asked to have withdrawn.
            raise InputError(
                f"The record withdrawn/{path.name} in the home folder is damaged, so no photo can be shown "
                "to others: delete it, and withdraw that photo again."
            ) from error
        yield path, photo


def _listed_in_polls() -> Iterator[KnownPhoto]:
    for path in (home() / "polls").glob("[!.]*.sqlite"):
        # A damaged poll must not stop every page that shows a photo.
        with suppress(sqlite3.DatabaseError), closing(connect_existing(path)) as database:
            for file, embedding in database.execute(_WITHDRAWN_IN_A_POLL).fetchall():
                yield KnownPhoto(file, np.frombuffer(embedding, "<f2"))


def _bare_name(file: str) -> str:
    return PureWindowsPath(file).name.casefold()


def _unit(embeddings: np.ndarray) -> np.ndarray:
    vectors = embeddings.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(np.float32).tiny)
