"""Opening an SQLite file that must exist already."""

import os
import sqlite3
from pathlib import Path, PurePath
from urllib.parse import quote

_BUSY_TIMEOUT_S = 60


def sqlite_address(path: PurePath) -> str:
    """An address that never creates the file. SQLite takes no host, so a share's goes in the path."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), '/:')}?mode=rw"


def connect_existing(path: Path) -> sqlite3.Connection:
    """A connection that waits for other writers. The caller closes it."""
    return sqlite3.connect(sqlite_address(path.resolve()), timeout=_BUSY_TIMEOUT_S, uri=True)
