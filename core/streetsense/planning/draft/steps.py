"""Storing a draft's steps. Each is made on the latest draft while no one else can write, so none is lost."""

from collections.abc import Iterator
from contextlib import contextmanager

from streetsense.inspection.records import editing, read_records, refusing_damage
from streetsense.planning import history
from streetsense.planning.draft.contents import Contents
from streetsense.planning.history import History
from streetsense.planning.saved import require_draft
from streetsense.planning.stored import plan_in
from streetsense.study.store import Study


@contextmanager
def step(study: Study, name: str, words: str) -> Iterator[Contents]:
    """Yield the draft to change. It is stored, as one step, only if the block succeeds."""
    with editing(study) as records:
        before = require_draft(study, records, name)
        with refusing_damage(study):
            draft = Contents(study, name, before)
        yield draft
        records.plans[name] = history.after_step(before, draft.stored(), words)


def read_draft(study: Study, name: str) -> Contents:
    """The draft as it stands, to look at."""
    with refusing_damage(study):
        return Contents(study, name, require_draft(study, read_records(study), name))


def read_history(study: Study, name: str) -> History:
    with refusing_damage(study):
        return history.history_of(plan_in(study, read_records(study), name))


def undo(study: Study, name: str) -> str:
    """Take back the last step, and return its words."""
    with editing(study) as records, refusing_damage(study):
        records.plans[name] = history.undone(require_draft(study, records, name))
        return history.history_of(records.plans[name]).undone[-1]


def redo(study: Study, name: str) -> str:
    """Make the last undone step again, and return its words."""
    with editing(study) as records, refusing_damage(study):
        records.plans[name] = history.redone(require_draft(study, records, name))
        return history.history_of(records.plans[name]).done[-1]
