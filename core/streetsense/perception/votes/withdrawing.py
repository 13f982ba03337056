"""Withdrawing a poll's photos, as when someone in one can be recognised, and putting them back."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streetsense.errors import InputError
from streetsense.perception.votes.polls import Poll, list_polls, open_poll
from streetsense.study.withdrawn import KnownPhoto, are_among, erase_withdrawal, record_withdrawal

# A comparison needs two.
_FEWEST_LEFT = 2


def save_pictures(poll: Poll, folder: Path) -> list[str]:
    """Write what raters see into a new folder. Returns each photo's name there, or "" if left out."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder.name} exists: choose a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    names = [""] * len(poll.photos)
    for photo, file in enumerate(poll.photos["file"]):
        if picture := poll.picture(photo):
            names[photo] = (
                f"{photo + 1:04} {re.sub(r'[^A-Za-z0-9@.-]', '_', file)[-60:].removesuffix('.jpg')}.jpg"
            )
            (folder / names[photo]).write_bytes(picture)
    return names


def set_withdrawn(poll: Poll, files: Collection[str], *, withdrawn: bool = True) -> None:
    """From now on no page, report or archive shows these photos, or they may again. Answers are kept."""
    if unknown := set(files).difference(poll.photos["file"]):
        raise InputError(f"The poll {poll.name} has no photo {min(unknown)}: use a name from its list.")
    chosen = set(poll.photos.index[poll.photos["file"].isin(list(files))].tolist())
    photos = poll.known_photos(chosen)
    if not withdrawn:
        erase_withdrawal(photos)
        for name in set(list_polls()) - {poll.name}:
            with suppress(InputError):  # A damaged poll withholds nothing.
                _strike_off(open_poll(name), photos)
        with _changing_list(poll) as listed:
            listed.difference_update(chosen)
        return
    with _changing_list(poll) as listed:
        if len(poll.photos) - len(poll.withdrawn() | chosen) < _FEWEST_LEFT:
            raise InputError(f"A poll needs {_FEWEST_LEFT} photos to show: close or delete it instead.")
        listed.update(chosen)
        record_withdrawal(photos)


def _strike_off(poll: Poll, photos: list[KnownPhoto]) -> None:
    are_back = are_among(poll.sample.files, poll.sample.embeddings, photos)
    with _changing_list(poll) as listed:
        listed.difference_update(poll.photos.index[are_back])


@contextmanager
def _changing_list(poll: Poll) -> Iterator[set[int]]:
    """The poll's own list of withdrawn photos, which goes wherever its file is copied."""
    with poll.transaction() as database:
        database.execute("BEGIN IMMEDIATE")  # Two organisers at once must not undo each other.
        listed = set(poll.settings().get("withdrawn", ()))
        yield listed
        database.execute(
            "INSERT OR REPLACE INTO settings VALUES ('withdrawn', ?)", [json.dumps(sorted(listed))]
        )
