"""A poll: a sample of photos and every answer about them, in one SQLite file.

Each answer is its own transaction, on disk before the call returns, so neither many raters at once nor a
killed server loses one. The poll keeps small copies of its photos and outlives the study that it came from.
"""

import io
import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd
from PIL import Image

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.measures import DIMENSIONS
from streetsense.perception.votes.answer_rows import insert_once, stored_answers
from streetsense.perception.votes.answers import COLUMNS, EQUAL, LEFT, NO_PHOTO, RIGHT, Sample
from streetsense.perception.votes.asking import checked_texts
from streetsense.study.withdrawn import KnownPhoto, are_among, every_withdrawn, record_withdrawal
from streetsense.system.atomic import replacing
from streetsense.system.folders import checked_name, home
from streetsense.system.sqlite_files import connect_existing
from streetsense.vision.model.identity import ENCODER

FORMAT_VERSION = 1
SUFFIX = ".sqlite"
COMPARE = "compare"
RATE = "rate"
LONGEST_NAME = 40

_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE photos (
    photo INTEGER PRIMARY KEY, file TEXT NOT NULL, url TEXT NOT NULL, embedding BLOB NOT NULL
);
CREATE TABLE pictures (photo INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TABLE answers (
    id INTEGER PRIMARY KEY AUTOINCREMENT, dimension TEXT NOT NULL, first INTEGER NOT NULL,
    second INTEGER NOT NULL, value REAL, rater TEXT NOT NULL, groups TEXT NOT NULL, time TEXT NOT NULL
);
CREATE TABLE verdicts (
    question TEXT, first INTEGER, second INTEGER, choice TEXT NOT NULL, reason TEXT NOT NULL,
    model TEXT NOT NULL, dimension TEXT NOT NULL, PRIMARY KEY (question, first, second)
);
"""


class InvalidAnswerError(InputError):
    """An answer that no poll could store, however often it were sent."""


@dataclass(frozen=True)
class PollPhoto:
    """A photo on its way into a poll. Without `jpeg`, raters' browsers fetch it from `url`."""

    file: str
    embedding: np.ndarray
    jpeg: bytes | None
    url: str = ""


@dataclass(frozen=True)
class Poll:
    """A handle on a poll's file. It holds no connection, so any thread may use it."""

    path: Path
    # Tells it from a later poll of the same name. Those of the first release have none.
    identity: str = ""

    @property
    def name(self) -> str:
        return self.path.stem

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """A connection whose changes are all on disk when the block ends, or none of them."""
        with _connection(self.path) as database:
            if _identity(database) != self.identity:
                raise InputError(
                    f"The poll {self.name} was deleted, and another has its name: open it again."
                )
            yield database

    def settings(self) -> dict[str, Any]:
        """`dimensions` and `task` that raters get, `is_open` to visitors, `credits` and `encoder`.

        `questions` and `words` are the organiser's own, if any: see `asking`.
        """
        with self.transaction() as database:
            return {name: json.loads(value) for name, value in database.execute("SELECT * FROM settings")}

    def update_settings(self, **settings: Any) -> None:
        with self.transaction() as database:
            _write_settings(database, settings)

    @cached_property
    def photos(self) -> pd.DataFrame:
        """A row a photo: `file` and `url`."""
        with self.transaction() as database:
            return pd.read_sql("SELECT file, url FROM photos ORDER BY photo", database)

    def withdrawn(self) -> set[int]:
        """The photos that the organiser took out, of this poll or of any other. Nobody is shown them."""
        listed = set(self.settings().get("withdrawn", ()))
        # The organiser sees this poll's photos side by side, so one of them does not take out its look-alike.
        own = {self.photos["file"][photo] for photo in listed}
        if others := [photo for photo in every_withdrawn() if photo.file not in own]:
            listed.update(
                np.flatnonzero(are_among(self.sample.files, self.sample.embeddings, others)).tolist()
            )
        return listed

    def known_photos(self, photos: Iterable[int]) -> list[KnownPhoto]:
        return [KnownPhoto(self.sample.files[photo], self.sample.embeddings[photo]) for photo in photos]

    def picture(self, photo: int) -> bytes | None:
        """What a rater or a judge may be shown."""
        return None if photo in self.withdrawn() else self.public_picture(photo)

    def public_picture(self, photo: int) -> bytes | None:
        """The photo, blurred. The first release's polls hold unblurred ones, which are blurred here."""
        picture = self.stored_picture(photo)
        if not picture or self.settings().get("is_blurred"):
            return picture
        from streetsense.vision.privacy.sharing import blurred_jpeg

        return blurred_jpeg(picture)

    def stored_picture(self, photo: int) -> bytes | None:
        with self.transaction() as database:
            found = database.execute("SELECT jpeg FROM pictures WHERE photo = ?", [int(photo)]).fetchone()
        return found[0] if found else None

    @cached_property
    def sample(self) -> Sample:
        with self.transaction() as database:
            vectors = [row[0] for row in database.execute("SELECT embedding FROM photos ORDER BY photo")]
            (pictures,) = database.execute("SELECT count(*) FROM pictures").fetchone()
        embeddings = np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), -1)
        image_at = self._image if pictures == len(vectors) else None
        settings = self.settings()
        files = self.photos["file"].tolist()
        return Sample(files, embeddings, image_at, settings.get("questions", {}), settings.get("study", {}))

    def answers(self) -> pd.DataFrame:
        """Every answer, oldest first, indexed by the id that `withdraw` takes."""
        with self.transaction() as database:
            return stored_answers(database)

    @property
    def state(self) -> str:
        """Changes whenever an answer is added or removed, since no id is used twice, or a photo withdrawn."""
        with self.transaction() as database:
            count, last = database.execute("SELECT count(*), max(id) FROM answers").fetchone()
        return "-".join(map(str, [self.identity, count, last, *sorted(self.withdrawn())]))

    def record(
        self,
        dimension: str,
        photos: Sequence[int],
        value: float | None,
        *,
        rater: str,
        groups: Mapping[str, str] | None = None,
        receipt: str = "",
    ) -> int:
        """Store a vote on two photos (1 left, 0.5 equal, 0 right) or a rating of one. None is cannot tell.

        An answer that comes again under the same `receipt` is stored once.
        """
        rater = checked_rater(rater)
        allowed = (LEFT, EQUAL, RIGHT) if len(photos) == 2 else range(1, 11)
        is_known = len(set(photos) & set(range(len(self.photos)))) == len(photos) in (1, 2)
        if dimension not in DIMENSIONS or not is_known or (value is not None and value not in allowed):
            raise InvalidAnswerError(
                "An answer needs a dimension, one or two of the poll's photos, and a valid choice."
            )
        first, second = (*map(int, photos), NO_PHOTO)[:2]
        answer = dict(zip(COLUMNS, (dimension, first, second, value, rater), strict=True))
        with self.transaction() as database:
            return insert_once(database, {**(groups or {}), **answer}, receipt)

    def withdraw(self, answer: int) -> None:
        with self.transaction() as database:
            database.execute("DELETE FROM answers WHERE id = ?", [int(answer)])

    def remove_rater(self, rater: str) -> int:
        """Delete one rater's answers, and return how many there were. "" stands for the nameless."""
        with self.transaction() as database:
            # The answers leave the file too, since a person may have asked for this.
            database.execute("PRAGMA secure_delete = ON")
            removed = database.execute("DELETE FROM answers WHERE rater = ?", [rater]).rowcount
        if not removed:
            known = listed(filter(None, self.answers()["rater"].unique())) or "none"
            raise InputError(f"The poll {self.name} has no rater {rater!r}: it has {known}.")
        return removed

    def _image(self, photo: int) -> Image.Image:
        return Image.open(io.BytesIO(self.stored_picture(photo) or b"")).convert("RGB")


def checked_rater(nickname: str) -> str:
    nickname = " ".join(nickname.split())
    if not 0 < len(nickname) <= LONGEST_NAME:
        raise InputError(f"Give a nickname of up to {LONGEST_NAME} characters.")
    return nickname


def poll_path(name: str) -> Path:
    return home() / "polls" / f"{checked_name(name)}{SUFFIX}"


def list_polls() -> list[str]:
    return sorted(path.stem for path in (home() / "polls").glob(f"[!.]*{SUFFIX}"))


def open_polls() -> list[Poll]:
    """The polls that visitors may vote in. A damaged one is not among them, and hides no other."""
    polls = []
    for name in list_polls():
        with suppress(InputError):
            poll = open_poll(name)
            if poll.settings()["is_open"]:
                polls.append(poll)
    return polls


def _existing(name: str) -> Path:
    if not poll_path(name).is_file():
        known = f"choose one of {', '.join(list_polls())}" if list_polls() else "make one first"
        raise InputError(f"There is no poll {name!r}: {known}.")
    return poll_path(name)


def open_poll(name: str) -> Poll:
    with _connection(_existing(name)) as database:
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise InputError(f"The poll {name} was made by a newer StreetSense: upgrade to open it.")
        poll = Poll(poll_path(name), _identity(database))
    if poll.settings()["encoder"] != ENCODER:
        raise InputError(
            f"The poll {name} was read with another encoder: open it with the release that made it."
        )
    return poll


def check_new_poll(name: str) -> Path:
    """The file that a new poll would take. A poll is never replaced, since its answers cannot be remade."""
    if poll_path(name).exists():
        raise InputError(f"The poll {name} exists: choose another name.")
    return poll_path(name)


def create_poll(name: str, photos: Iterable[PollPhoto], **settings: Any) -> Poll:
    """Write a new poll, closed to visitors, that asks which street looks safer unless told otherwise.

    Its pictures are shown as they are, unless `is_blurred` is false.
    """
    defaults = {"dimensions": ["safe"], "task": COMPARE, "is_open": False, "credits": "", "encoder": ENCODER}
    own = {"identity": uuid.uuid4().hex, "questions": checked_texts(settings.get("questions", {}))}
    path = check_new_poll(name)
    settings = defaults | {"is_blurred": True} | settings | own
    _check_settings(settings)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _naming_lock(name), replacing(check_new_poll(name)) as draft:
            _remove_sidecars(path)
            _write_poll(draft, photos, settings)
    except (sqlite3.Error, OSError) as error:
        raise InputError(
            f"The poll {name} could not be saved ({getattr(error, 'strerror', error)}): check the free "
            "space, and that StreetSense's folder can be written to."
        ) from error
    return open_poll(name)


def delete_poll(name: str) -> None:
    """Delete a poll, even a damaged one, with its answers. Its rating sets and withdrawals stay."""
    path = _existing(name)
    with suppress(InputError):
        poll = open_poll(name)
        record_withdrawal(poll.known_photos(poll.withdrawn()))
    with _naming_lock(name):
        path.unlink(missing_ok=True)
        _remove_sidecars(path)


def _naming_lock(name: str) -> filelock.BaseFileLock:
    return filelock.FileLock(poll_path(name).with_name(f".{name}.lock"))


def _remove_sidecars(path: Path) -> None:
    """SQLite would replay a log that a deleted poll left into the next poll of that name."""
    for ending in ("-wal", "-shm", "-journal"):
        path.with_name(path.name + ending).unlink(missing_ok=True)


def _write_poll(draft: Path, photos: Iterable[PollPhoto], settings: Mapping[str, Any]) -> None:
    with closing(sqlite3.connect(draft)) as database:
        # A draft that fails is thrown away, and should leave no journal behind.
        database.executescript(f"PRAGMA journal_mode = MEMORY; {_SCHEMA}")
        with database:
            _write_settings(database, settings)
            for row, photo in enumerate(photos):
                vector = np.asarray(photo.embedding, "<f2").tobytes()
                database.execute("INSERT INTO photos VALUES (?,?,?,?)", (row, photo.file, photo.url, vector))
                if photo.jpeg:
                    database.execute("INSERT INTO pictures VALUES (?,?)", (row, photo.jpeg))
        # Readers then never wait for a writer.
        database.execute("PRAGMA journal_mode = WAL")


def _check_settings(settings: Mapping[str, Any]) -> None:
    if settings["task"] not in (COMPARE, RATE):
        raise InputError(f"There is no task {settings['task']!r}: choose {COMPARE} or {RATE}.")
    if not settings["dimensions"] or not set(settings["dimensions"]) <= set(DIMENSIONS):
        raise InputError(f"A poll asks about one or more of {', '.join(DIMENSIONS)}: choose among those.")


@contextmanager
def _connection(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(connect_existing(path)) as database, database:
            database.execute("PRAGMA synchronous = FULL")
            yield database
    except sqlite3.DatabaseError as error:
        if not path.exists():
            raise InputError(f"The poll {path.stem} was deleted: choose another.") from error
        raise InputError(
            f"The poll {path.stem} could not be used ({error}): check the free space, or restore its file."
        ) from error


def _identity(database: sqlite3.Connection) -> str:
    found = database.execute("SELECT value FROM settings WHERE name = 'identity'").fetchone()
    return json.loads(found[0]) if found else ""


def _write_settings(database: sqlite3.Connection, settings: Mapping[str, Any]) -> None:
    rows = [(name, json.dumps(value)) for name, value in settings.items()]
    database.executemany("INSERT OR REPLACE INTO settings VALUES (?,?)", rows)
