"""Short names for files' contents, for the keys of caches."""

import functools
import hashlib
from pathlib import Path


def current_digest(path: Path) -> str:
    """Names a file's contents, or is empty if there is none. The file is read once, until it is replaced."""
    try:
        status = path.stat()
        return _digest(path, (status.st_ino, status.st_mtime_ns, status.st_size))
    except FileNotFoundError:
        return ""


@functools.lru_cache(maxsize=256)
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
