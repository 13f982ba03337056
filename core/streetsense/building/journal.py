"""What a build has read so far, on disk, so that a killed build resumes where it stopped."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from streetsense.building.reading import PhotoResult, View
from streetsense.errors import InputError

_TABLE = """
    CREATE TABLE IF NOT EXISTS views (
        key TEXT, number INTEGER, facts BLOB, embedding BLOB, class_map BLOB, saliency BLOB, checksum INTEGER,
        UNIQUE (key, number)
    )"""
_DISK_FAULTS = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Journal:
    """Views by their file's key. A key changes with the file, so a stale entry is never asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_new = not path.exists()
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path)
            if not self._is_sound():
                # It only saves time, so the photos are simply read again.
                self._database.close()
                path.unlink()
                self._database = sqlite3.connect(path)
                self._database.execute(_TABLE)

    def done(self) -> set[str]:
        """The keys of the files that have been read."""
        return {key for (key,) in self._database.execute("SELECT DISTINCT key FROM views")}

    def add(self, results: Iterable[PhotoResult]) -> None:
        """Save all of these or none. Unreadable files are not noted, so the next attempt tries them again."""
        rows = []
        for result in results:
            for number, view in enumerate(result.views):
                facts = json.dumps(view.facts).encode()
                parts = (facts, view.embedding.tobytes(), view.class_map, view.saliency)
                rows.append((result.key, number, *parts, _checksum(result.key, number, *parts)))
        with self._writing(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO views VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def result(self, key: str) -> PhotoResult:
        query = "SELECT facts, embedding, class_map, saliency FROM views WHERE key = ? ORDER BY number"
        views = [
            View(json.loads(facts), np.frombuffer(embedding, np.float16), class_map, saliency)
            for facts, embedding, class_map, saliency in self._database.execute(query, (key,))
        ]
        return PhotoResult(key, views)

    def close(self) -> None:
        """Keep the file only if there is work in it to resume."""
        is_empty = False
        with suppress(sqlite3.Error):  # The disk's fault is being reported already.
            is_empty = self._database.execute("SELECT 1 FROM views LIMIT 1").fetchone() is None
        self._database.close()
        if is_empty:
            self._path.unlink(missing_ok=True)

    def _is_sound(self) -> bool:
        """SQLite checks its own structure, but not the bytes that it holds."""
        try:
            self._database.execute(_TABLE)
            if self._database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                return False
            query = "SELECT checksum, key, number, facts, embedding, class_map, saliency FROM views"
            return all(checksum == _checksum(*row) for checksum, *row in self._database.execute(query))
        except (sqlite3.DatabaseError, TypeError, UnicodeError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_FAULTS:
                raise
            return False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"The build cannot save its work in {self._path.parent} "
                f"({getattr(error, 'strerror', None) or error}): "
                "free some space or check the folder's permissions, then run it again."
            ) from error


def _checksum(key: str, number: int, *parts: bytes) -> int:
    return zlib.crc32(b"".join([f"{key} {number}".encode(), *parts]))
