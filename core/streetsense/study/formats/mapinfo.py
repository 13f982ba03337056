"""Telling MapInfo's files from others of their endings, and from those that only point at other tables."""

import re
from pathlib import Path

from streetsense.errors import InputError
from streetsense.grammar import listed

MAPINFO_START = rb"(?i)(\xef\xbb\xbf)?\s*!table\b"
# Views and seamless tables are made of other files, which may lie anywhere.
_MADE_OF_OTHERS = rb"(?i)create\s+view|open\s+table|IsSeamless\"\s*=\s*\"true"


def is_mapinfo_table(path: Path) -> bool:
    """Whether a .tab file is MapInfo's, not text with tabs."""
    with path.open("rb") as file:
        return path.suffix.lower() == ".tab" and bool(re.match(MAPINFO_START, file.read(100)))


def check_mapinfo(path: Path) -> None:
    """Refuse a file that lacks its other parts, or that would open any but those."""
    present = {each.suffix.lower() for each in path.parent.iterdir() if each.stem == path.stem}
    if path.suffix.lower() == ".mif":
        needed = {".mid"}
    elif re.search(_MADE_OF_OTHERS, path.read_bytes()):
        raise InputError(f"{path.name} only points to other tables. Save a copy of it in MapInfo.")
    else:
        needed = {".map", ".id", ".dbf" if ".dbf" in present else ".dat"}
    if missing := sorted(needed - present):
        raise InputError(
            f"{path.name} is only part of a MapInfo table: it lacks its {listed(missing)}. "
            "Keep all the files of that name together, or in one zip."
        )
