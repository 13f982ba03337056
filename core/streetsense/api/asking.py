"""Asking a study's photos anything: searching by words, and teaching the items of its checklist."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from streetsense.api.naming import AnyStudy, study_named
from streetsense.api.results import StudyResult
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.study.checklist import Answer, ChecklistItem, Kind
from streetsense.study.item_accuracy import Estimate
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent
from streetsense.teaching import items, loop, sharing
from streetsense.teaching.answer_files import answers_table, read_answers
from streetsense.teaching.outcome import check_result
from streetsense.teaching.pool import pool_of
from streetsense.teaching.progress import has_settled, standing, teaching_notes


@dataclass(frozen=True, repr=False, eq=False)
class AskResult(StudyResult):
    """An item as it now stands. `details` has its words, works, answers and `accuracy`."""

    study: Study
    details: ChecklistItem
    reading_notes: Sequence[str] = ()

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a photo: `file`, `probability`, `found`, and the `answer` that overrides both, if any."""
        return loop.photo_findings(self.study, self.details)

    @property
    def answers(self) -> pd.DataFrame:
        """A row an answer: `file`, `answer`, and its `purpose`, which is "teach" or "check"."""
        return answers_table(self.details)

    def next(
        self, count: int = loop.SCREEN_PHOTOS, *, check: bool = False, seed: int | None = None
    ) -> pd.DataFrame:
        """The `file`s to answer next: those that teach most, or with `check` a random draw that measures."""
        rows = loop.next_photos(self.study, self.details.key, count, check=check, seed=seed)
        return self.study.photo_facts.iloc[rows][["file"]]

    @property
    def figures(self) -> dict[str, Any]:
        """Counts, and proportions that are None until a check. `low` and `high` are the share's 95% range."""
        item = self.details
        accuracy = self.details.accuracy
        said = list(item.answers.values())
        return {
            "item": item.key,
            "words": item.words,
            "answers": len(said),
            **{answer: said.count(answer) for answer in ("yes", "no", "unsure")},
            "model_labelled": len(item.model_labelled),
            "checks": accuracy.checks if accuracy else 0,
            "flagged_checks": accuracy.flagged_checks if accuracy else 0,
            "photos": len(self._counted),
            "found": int(self._counted["found"].sum()),
            **_fields(accuracy.precision if accuracy else None, "precision", "precision_"),
            **_fields(accuracy.recall if accuracy else None, "recall", "recall_"),
            **_fields(accuracy.share if accuracy else None, "share", ""),
            "checked": item.is_checked,
            "finding": item.is_finding,
            "settled": has_settled(self.study, item),
        }

    @property
    def summary(self) -> str:
        item = self.details
        accuracy = self.details.accuracy
        verb = "found" if item.is_finding else "suggested"
        lines = [
            f"{item.label}: {verb} in {self._counted['found'].sum():,} of "
            f"{counted(len(self._counted), 'photo')}, after {counted(len(item.answers), 'answer')}."
        ]
        if accuracy and not accuracy.is_census:
            lines.append(check_result(pool_of(self.study), item))
            lines.append(
                f"By {counted(accuracy.checks, 'random check')}, {accuracy.share} of the photos show it."
            )
            if accuracy.precision:
                lines.append(
                    f"By the {accuracy.flagged_checks:,} of those that it flags, it is right in "
                    f"{accuracy.precision} of the photos that it flags."
                )
            if accuracy.recall:
                lines.append(
                    f"The answers and the model together find {accuracy.recall} of those that show it."
                )
        if item.leaves_out:
            lines.append("Places that show it are left out of the streets.")
        if item.is_temporary:
            lines.append("It is temporary, so it calls for no works at a place until it is confirmed there.")
        return "\n".join([*lines, standing(item)])

    @property
    def notes(self) -> Sequence[str]:
        return [*self.reading_notes, *teaching_notes(self.study, self.details)]

    @property
    def _counted(self) -> pd.DataFrame:
        return self.table[self.study.photo_facts["included"].to_numpy(bool)]


def ask(
    study: AnyStudy,
    item: str,
    *,
    words: str | None = None,
    answers: Path | str | pd.DataFrame | Mapping[str, Answer] | None = None,
    undo: bool = False,
    label: str | None = None,
    kind: Kind | None = None,
    works: Sequence[str] | None = None,
    leaves_out: bool | None = None,
    temporary: bool | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> AskResult:
    """Look for something in a study's photos, and teach it. The result's `next` says which photos to answer.

    `words`, in English, start an item. `answers` is a table of `file` and `answer` (yes, no or unsure), or a
    dictionary, and `undo` takes back the last that was given. `kind` is "problem" or "asset", `works` are the
    works that answer it, and with `leaves_out` the places that show it count nowhere. What is `temporary`
    calls for no works at a place until it is confirmed there.
    """
    study = study_named(study)
    study.require_findings()
    if undo and answers is not None:
        raise InputError("Undo and answer one after the other, not together.")
    known = items.find_item(items.latest_checklist(study), item)
    if words is None:
        known = items.item_named(items.latest_checklist(study), item)
    if isinstance(answers, Mapping):
        answers = pd.DataFrame({"file": list(answers), "answer": list(answers.values())})
    # Read first, so that a table which is refused leaves everything as it was.
    given = None if answers is None else read_answers(study, known, answers, encoding=encoding)
    notes = list(given.notes if given else [])

    found = items.start_item(study, item, words, progress=progress)
    if words is not None and found.starts_taught:
        notes.append(
            f"{found.label} is taught already, so the words were not used. Another name starts afresh."
        )
    if any(setting is not None for setting in (label, kind, works, leaves_out, temporary)):
        found = items.describe_item(
            study, found.key, label=label, kind=kind, works=works, leaves_out=leaves_out, temporary=temporary
        )
    if undo:
        found = loop.undo_answers(study, found.key)
    if given:
        changed = [file for file, said in given.answers.items() if found.answers.get(file, said) != said]
        found = loop.answer_photos(study, found.key, given.answers)
        if changed:
            notes.append(f"Changed {counted(len(changed), 'earlier answer')}, such as that on {changed[0]}.")
    return AskResult(study, found, notes)


def checklist(
    study: AnyStudy, *, use: Path | str | None = None, save: Path | str | None = None
) -> pd.DataFrame:
    """A row for each item that the study looks for.

    `save` writes what was taught to a JSON file, without the answers. `use` adds the items of such a file,
    which are unchecked here until they are checked here.
    """
    study = study_named(study)
    study.require_findings()
    if use is not None:
        sharing.use_checklist(study, sharing.read_saved_checklist(Path(use).expanduser()))
    if save is not None:
        sharing.save_checklist(study, Path(save).expanduser())
    return pd.DataFrame(
        {
            "item": item.key,
            "label": item.label,
            "words": item.words,
            "kind": item.kind,
            "answers": len(item.answers),
            "model_labelled": len(item.model_labelled),
            "checked": item.is_checked,
            "finding": item.is_finding,
            "leaves_out": item.leaves_out,
            "temporary": item.is_temporary,
            "works": "; ".join(item.works),
        }
        for item in items.latest_checklist(study).values()
    )


def remove_item(study: AnyStudy, item: str) -> None:
    """Forget an item and its answers. A shipped one goes back to how it was shipped."""
    items.remove_item(study_named(study), item)


def _fields(estimate: Estimate | None, name: str, prefix: str) -> dict[str, float | None]:
    numbers = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return dict(zip((name, f"{prefix}low", f"{prefix}high"), numbers, strict=True))
