"""Knowing a file by its contents, so that a photo or a video counts once under any name."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd
from PIL import Image

from streetsense.imagery.metadata import context_of, read_metadata
from streetsense.imagery.photos import FORMATS

A_COPY = "it is a copy of {}, which counts once"
_SAMPLE_BYTES = 65_536


def fingerprint(path: Path) -> str:
    """A digest of a video's size, start, middle and end, which no other recording shares."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in (0, size // 2, max(0, size - _SAMPLE_BYTES)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def copied_photos(listing: pd.DataFrame) -> dict[int, str]:
    """The `problem` of each row that has the bytes of another, unless something places the two apart."""
    photos = listing[listing["problem"] == ""]
    paths = photos["path"].to_dict()
    files = photos["file"].to_dict()
    places = photos.groupby(["lat", "lon", "date"], dropna=False, sort=False).ngroup()
    listed = places[photos["lat"].notna()].to_dict()
    # Where a manifest places every photo, only those at one place need be compared.
    groups = [list(paths)] if len(listed) < len(paths) else _alike([paths], listed.__getitem__)

    def split_by(groups: list[list[int]], describe: Callable[[str], Hashable]) -> list[list[int]]:
        return _alike(groups, lambda row: describe(paths[row]))

    # Each test reads more of fewer files than the one before.
    for describe in (os.path.getsize, _ending, _contents):
        groups = split_by(groups, describe)
    problems: dict[int, str] = {}
    for rows in groups:
        # A file manager lengthens a copy's name. A manifest's word counts for more than a camera's.
        rows.sort(key=lambda row: (row not in listed, len(files[row])))
        if rows[0] in listed:
            place_of = {row: listed.get(row, listed[rows[0]]) for row in rows}
            together = _alike([rows], place_of.__getitem__)
        else:
            together = split_by([rows], _recorded_place)
        for original, *copies in together:
            problems |= dict.fromkeys(copies, A_COPY.format(files[original]))
    return problems


def _alike(groups: Iterable[Iterable[int]], describe: Callable[[int], Hashable]) -> list[list[int]]:
    """The groups, split by description, without the rows that are then alone."""
    parts = defaultdict(list)
    for number, rows in enumerate(groups):
        for row in rows:
            with suppress(OSError, ValueError):  # Reading the photo will say what is wrong with it.
                parts[number, describe(row)].append(row)
    return [rows for rows in parts.values() if len(rows) > 1]


def _ending(path: str) -> int:
    if not Path(path).is_file():  # Opening a pipe or a device would wait for ever.
        raise FileNotFoundError(path)
    with Path(path).open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 1024))
        return hash(file.read())


def _contents(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _recorded_place(path: str) -> str:
    """A sidecar or a name can place two copies apart."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            recorded = read_metadata(image, context_of(Path(path)))
    except Exception as error:  # Decoders fail on bad bytes in every way.
        raise ValueError(path) from error
    return f"{recorded.lat:.6f} {recorded.lon:.6f}"
