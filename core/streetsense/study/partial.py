"""A first map: a study whose build has read only a part of its photos."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.study.locations import holds_study
from streetsense.study.schema import StudyInfo, read_info
from streetsense.study.store import Study

# The settings that only a partial study has.
FILES_READ = "files_read"
FILES_IN_ALL = "files_in_all"
# How the note on one begins, and the column that holds it in a table.
_OPENING = "Partial study: "
_COLUMN = "partial_study"


def is_partial(info: StudyInfo) -> bool:
    return isinstance(info.settings.get(FILES_READ), int) and isinstance(info.settings.get(FILES_IN_ALL), int)


def holds_partial(folder: Path) -> bool:
    """Whether a build may have left its first map here, to be carried on with."""
    with suppress(InputError):  # A damaged study is not ours to replace.
        return holds_study(folder) and is_partial(read_info(folder))
    return False


def with_progress(settings: dict[str, Any], read: int, in_all: int) -> dict[str, Any]:
    """The settings of a study of which this many files have been read."""
    others = {name: value for name, value in settings.items() if name not in (FILES_READ, FILES_IN_ALL)}
    return others | {FILES_READ: read, FILES_IN_ALL: in_all} if read < in_all else others


def partial_note(*studies: Study) -> str:
    """The line that every view and export of these studies must carry. It is "" if all are whole."""
    parts = dict.fromkeys(f"{_how_far(s.info)} for {s.name}" for s in studies if is_partial(s.info))
    return f"{_OPENING}{', and '.join(parts)}, so these results will change." if parts else ""


def split_note(heading: str) -> tuple[str, str]:
    """A result's heading without the `partial_note` at its end, and that note."""
    start, opening, rest = heading.partition(_OPENING)
    return start.strip(), opening + rest


def with_note(table: pd.DataFrame, note: str) -> pd.DataFrame:
    """A table with a `partial_note` in every row, where no GIS or spreadsheet can lose it."""
    return table.assign(**{_COLUMN: note}) if note else table


def require_whole(study: Study, action: str) -> None:
    """Refuse, in words, an action such as "adopt a plan" until the study's build has ended."""
    if is_partial(study.info):
        raise InputError(
            f"{study.name} is a partial study ({_how_far(study.info)}), so you cannot {action} yet: "
            "wait for its build, or run the build again if it was stopped."
        )


def unread_sites(study: Study) -> NDArray[np.bool_]:
    """For each site, whether the build has yet to read any of its photos."""
    if not is_partial(study.info):
        return np.zeros(len(study.sites), bool)
    return np.bincount(study.photo_sites, minlength=len(study.sites)) == 0


def _how_far(info: StudyInfo) -> str:
    return f"only {info.settings[FILES_READ]:,} of {info.settings[FILES_IN_ALL]:,} photos have been read"
