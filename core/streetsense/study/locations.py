"""Which folder a study's name stands for, and how a folder is swapped without losing it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock

from streetsense.errors import InputError
from streetsense.study.belongings import remove_belongings
from streetsense.study.schema import INFO, PLANNER_FILES, StudyInfo, read_info
from streetsense.system import folders
from streetsense.system.atomic import beside, flush_names, lock_beside
from streetsense.system.digests import current_digest

DEMOS = folders.BUNDLED / "studies"
# The hidden folders that a killed writer can leave beside a study.
_LEFTOVERS = ("previous", "draft", "discarded", "deleting")


def user_studies() -> Path:
    return folders.home() / "studies"


# Each collection that needs a folder of downloads leaves a file in it, named with this and its owner.
CLAIM = ".collecting-for-"


def downloads_of(study: str) -> Path:
    """Where a collected study's photos wait until it has them all."""
    return folders.home() / "downloads" / study


def demo_plans() -> Path:
    return folders.home() / "demo_plans"


def own_planner_file(folder: Path, name: str) -> Path:
    """Where one of a study's files is written. A demo cannot be changed: its plans go to the user's home."""
    is_apart = name in PLANNER_FILES and folder.parent == DEMOS.resolve()
    return (demo_plans() / folder.name if is_apart else folder) / name


def planner_file(folder: Path, name: str) -> Path:
    """Where one of a study's files is read. A demo's is as shipped, until the user edits it."""
    own = own_planner_file(folder, name)
    return own if own.is_file() else folder / name


def has_users_own(folder: Path, name: str) -> bool:
    """Whether a study has this file, and not just as a demo ships it, so that replacing it loses work."""
    digest = current_digest(folder / name)
    return bool(digest) and digest != current_digest(DEMOS / folder.name / name)


def spelled(name: str) -> str:
    """Names that are spelled alike stand for one study."""
    return name.casefold().replace(" ", "_")


def _is_path(study: str | Path) -> bool:
    return isinstance(study, Path) or "/" in study or os.sep in study or study in {".", ".."}


def folder_to_write(study: str | Path) -> Path:
    """A plain name means a folder in the user's home; anything with a slash is a folder as it stands."""
    if _is_path(study):
        return Path(study).expanduser().resolve()
    return (user_studies() / folders.checked_name(str(study))).resolve()


def folder_to_read(study: str | Path) -> Path:
    """The folder of an existing study. A name is one of the user's, else a demo, else a folder here."""
    candidates = [Path(study).expanduser()]
    if not _is_path(study):
        alike = [folder for name, folder in list_studies().items() if spelled(name) == spelled(str(study))]
        candidates = [user_studies() / study, *alike, *candidates]
    for candidate in candidates:
        if holds_study(candidate.resolve()):
            return candidate.resolve()
    raise InputError(
        f"There is no study {str(study)!r}: give a folder or one of {', '.join(list_studies())}."
    )


def folder_meant(study: str | Path, created: str | None) -> Path:
    """The folder of the study that a job was started for, which a later study of its name is not."""
    folder = folder_to_read(study)
    if created is not None and (current_info(folder) or read_info(folder)).created != created:
        raise InputError(
            f"The study that this was for was renamed, replaced or deleted, and {folder.name} is now "
            "another. Dismiss this, and start again from the study that you mean."
        )
    return folder


def demo_hidden_by(folder: Path) -> Path | None:
    """The demo, if any, in place of which a study in this folder would be opened."""
    demos = {spelled(info.parent.name): info.parent.resolve() for info in DEMOS.glob(f"*/{INFO}")}
    return demos.get(spelled(folder.name)) if folder.parent == user_studies().resolve() else None


def list_studies() -> dict[str, Path]:
    """Names and folders of the demo studies and the user's own, which win a clash of names."""
    for leftover in list(user_studies().glob(".*.*")):
        if leftover.suffix[1:] in _LEFTOVERS:
            _tidy_if_idle(folder := leftover.with_name(leftover.stem[1:]))
            with suppress(OSError):
                holds_study(folder)
    found = [info.parent for root in (DEMOS, user_studies()) for info in sorted(root.glob(f"[!.]*/{INFO}"))]
    return {folder.name: folder for folder in found}


def lock_for(folder: Path, purpose: str = "write") -> BaseFileLock:
    """The lock on a study. It lies beside the folder, so that it outlasts a swap."""
    return lock_beside(folder.resolve(), purpose)


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Be the only writer of a study, with what a killed one left put right, and a disk's refusal in words."""
    if folder.parent == DEMOS.resolve():
        raise InputError("The demo studies cannot be changed: choose another name.")
    try:
        with lock_for(folder):
            _tidy(folder)
            yield
    except OSError as error:
        raise InputError(
            f"{folder.name} could not be saved ({error.strerror or 'a file could not be copied'}): "
            "free some space or check the folder's permissions. Nothing was changed."
        ) from error


def holds_study(folder: Path) -> bool:
    """Whether a study is there, first waiting for a swap, or putting right one that was killed."""
    if (folder / INFO).is_file():
        return True
    if folder.name and any(beside(folder, purpose).is_dir() for purpose in ("previous", "deleting")):
        with lock_for(folder):
            _tidy(folder)
            return (folder / INFO).is_file()
    return (folder / INFO).is_file()


def current_info(folder: Path) -> StudyInfo | None:
    """The study's `study.json`, even while a writer swaps the folder. None if the study is gone."""
    with suppress(InputError):
        return read_info(folder)
    return read_info(folder) if holds_study(folder) else None


def swap_in(draft: Path, folder: Path) -> None:
    """Put a finished folder in the place of `folder`. The caller is `changing` it."""
    flush_names(draft)
    if folder.exists():
        folder.rename(beside(folder, "previous"))
    draft.rename(folder)
    flush_names(folder.parent)


def discard(folder: Path) -> None:
    """Delete a study in one step that needs no free space. The caller is `changing` it."""
    folder.rename(beside(folder, "deleting"))
    _tidy(folder)


def tidy_after_writing(folder: Path) -> None:
    """Remove the draft or the old folder; if the swap failed half way, put the old one back."""
    with suppress(OSError):  # The next writer tries again.
        _tidy(folder)


def _tidy_if_idle(folder: Path) -> None:
    lock = lock_for(folder)
    if not lock.is_locked:  # by this very thread
        # filelock's Timeout is an OSError too.
        with suppress(OSError), lock.acquire(blocking=False):
            _tidy(folder)


def _tidy(folder: Path) -> None:
    """Finish or undo what a writer left. The caller holds the lock."""
    previous, draft, discarded, deleting = (beside(folder, purpose) for purpose in _LEFTOVERS)
    shutil.rmtree(discarded, ignore_errors=True)
    if previous.is_dir():
        # Renamed before it is removed, so that a half-deleted folder is never taken for one to put back.
        previous.rename(discarded if (folder / INFO).is_file() else folder)
    for unwanted in (draft, discarded):
        shutil.rmtree(unwanted, ignore_errors=True)
    if deleting.is_dir():
        remove_belongings(deleting, folder)
        if deleting.exists():
            deleting.rename(folder)  # with the user's own files
