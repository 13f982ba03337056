"""Saving a checklist, to use it in another study or a second survey."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from streetsense.errors import InputError
from streetsense.study.checklist import ChecklistItem, checklist_text, items_in
from streetsense.study.formats.limits import check_size
from streetsense.study.outputs import check_output
from streetsense.study.store import Study
from streetsense.system.atomic import replacing
from streetsense.teaching.items import editing, latest_checklist, refitted
from streetsense.teaching.pool import pool_of


def portable(item: ChecklistItem) -> ChecklistItem:
    """What an item has learnt, as the start for other photos. It names no photo, and is unchecked."""
    has_learnt = item.probe != item.prior
    return replace(
        item,
        origin="saved" if has_learnt and item.origin == "words" else item.origin,
        prior=item.probe,
        starts_taught=item.starts_taught or has_learnt,
        screens=(),
        draw=None,
        accuracy=None,
    )


def saved_checklist(study: Study) -> str:
    """The text of a file that `use_checklist` reads."""
    items = [portable(item) for item in latest_checklist(study).values()]
    if not any(item.digest for item in items):
        raise InputError(f"Nothing was taught in {study.name} yet: start an item from a few words.")
    return checklist_text(items)


def save_checklist(study: Study, path: Path) -> None:
    """Write `saved_checklist` to a JSON file, which may replace an earlier one and nothing else."""
    if path.suffix.lower() != ".json":
        raise InputError(f"A checklist is saved as JSON: name it {path.stem or 'checklist'}.json.")
    check_output(path)
    text = saved_checklist(study)
    if path.is_file() and path.stat().st_size and not _is_saved_checklist(path):
        raise InputError(f"{path.name} exists and is not a saved checklist: choose another name.")
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def _is_saved_checklist(path: Path) -> bool:
    """A study's own file is none, since it holds answers."""
    try:
        return not any(item.screens for item in read_saved_checklist(path))
    except InputError:
        return False


def read_saved_checklist(path: Path) -> list[ChecklistItem]:
    """The items in a file that `saved_checklist` gave."""
    if not path.is_file():
        raise InputError(f"There is no file called {path.name!r} there. Check the path.")
    check_size(path.name, path.stat().st_size)
    try:
        return list(items_in(path.read_bytes()).values())
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path.name} is not a saved checklist, or is damaged: save it again.") from error


def use_checklist(study: Study, items: Iterable[ChecklistItem]) -> list[ChecklistItem]:
    """Add another study's items, and return them as they stand here: unchecked, until they are checked here.

    An item of the same key starts afresh from the other's, and keeps the answers that it has here.
    """
    pool = pool_of(study)
    taken = []
    with editing(study) as checklist:
        for item in (portable(item) for item in items if item.digest):
            if ours := checklist.get(item.key):
                item = replace(item, screens=ours.screens, draw=ours.draw)
            checklist[item.key] = refitted(pool, item)
            taken.append(checklist[item.key])
    return taken
