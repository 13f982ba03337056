"""Where StreetSense keeps things."""

import os
import re
from importlib.resources import files
from pathlib import Path

import platformdirs

from streetsense.errors import InputError

BUNDLED = Path(str(files("streetsense.data")))
LONGEST_NAME = 60


def home() -> Path:
    """The folder of the user's studies, rating sets and votes."""
    return Path(os.environ.get("STREETSENSE_HOME") or platformdirs.user_data_dir("streetsense")).expanduser()


def cache() -> Path:
    """The folder of what can be made again: compiled models and the demo studies' extra analyses."""
    return Path(
        os.environ.get("STREETSENSE_CACHE") or platformdirs.user_cache_dir("streetsense")
    ).expanduser()


def checked_name(name: str) -> str:
    """Return `name` if it can name a study, a rating set or a poll on every file system."""
    is_plain = re.fullmatch(r'[^\x00-\x20<>:"/\\|?*.][^\x00-\x1f<>:"/\\|?*]*(?<![. ])', name)
    if not is_plain or len(name) > LONGEST_NAME:
        raise InputError(
            f'{name!r} cannot be a name: use up to {LONGEST_NAME} characters, none of < > : " / \\ | ? *, '
            "and no dot or space at either end."
        )
    return name
