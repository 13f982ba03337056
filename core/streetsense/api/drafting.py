"""Working on a saved plan until it is adopted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from streetsense.api.naming import AnyStudy, study_named
from streetsense.api.planning import PlanResult, saved_plan
from streetsense.errors import InputError
from streetsense.grammar import in_words
from streetsense.inspection.records import Decision
from streetsense.planning import adopting
from streetsense.planning.draft import extents, lines, listed, reviewing, solving, steps, taking_in
from streetsense.planning.draft.contents import Contents
from streetsense.planning.draft.lines import Terms
from streetsense.planning.exporting import plan_workbook
from streetsense.planning.history import History
from streetsense.planning.typed import Figure, typed_line
from streetsense.planning.works import read_works, work_links
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions
from streetsense.system.progress import Progress, silent


def open_draft(study: AnyStudy, name: str) -> "Draft":
    """A saved plan, to change. Make one with `plan(...).save(name)`, or with `copy_plan`."""
    study = study_named(study)
    steps.read_history(study, name)
    return Draft(study, name)


class Draft:
    """Each method stores one step that can be undone, or raises `InputError` and changes nothing.

    Schemes go by `number`, which is their `rank`. Solving again leaves alone a scheme that was edited. A
    sum is a number, or text as people type it.
    """

    def __init__(self, study: Study, name: str) -> None:
        self.study = study
        self.name = name
        self._open: Contents | None = None

    def __repr__(self) -> str:
        return f"{self.name}: {self.plan.summary}"

    @property
    def plan(self) -> PlanResult:
        """The plan as it is stored now."""
        return saved_plan(self.study, self.name)

    @property
    def history(self) -> History:
        """The words of the steps that are `done` and `undone`. The last of each is next."""
        return steps.read_history(self.study, self.name)

    @contextmanager
    def step(self, words: str) -> Iterator[Contents]:
        """Store all the edits in the block as one step, or none of them."""
        if self._open is not None:
            yield self._open
            return
        with steps.step(self.study, self.name, words) as self._open:
            try:
                yield self._open
            finally:
                self._open = None

    def undo(self) -> str:
        """Take back the last step, and return its words."""
        return steps.undo(self.study, self.name)

    def redo(self) -> str:
        """Make the last undone step again, and return its words."""
        return steps.redo(self.study, self.name)

    def keep(self, number: int) -> None:
        """Agree with a proposed scheme."""
        with self.step(f"Keep scheme {number}") as draft:
            reviewing.keep(draft, number)

    def drop(self, number: int, reason: str = "") -> None:
        """Take a scheme out. Its place is not proposed again."""
        with self.step(f"Drop scheme {number}") as draft:
            reviewing.drop(draft, number, reason)

    def restore(self, number: int) -> None:
        """Bring back a dropped scheme as it was."""
        with self.step(f"Restore scheme {number}") as draft:
            reviewing.restore(draft, number)

    def rename(self, number: int, name: str) -> None:
        """An empty name brings back the one that its streets give it."""
        with self.step(f"Rename scheme {number}") as draft:
            reviewing.rename(draft, number, name)

    def set_reason(self, number: int, reason: str) -> None:
        """Say why the scheme is in the plan. The paper prints it."""
        with self.step(f"Give the reason for scheme {number}") as draft:
            reviewing.set_reason(draft, number, reason)

    def set_delivery(self, number: int, notes: str) -> None:
        """Say what it takes to build the scheme, such as an owner's consent. The paper prints it."""
        with self.step(f"Write the delivery notes of scheme {number}") as draft:
            reviewing.set_delivery(draft, number, notes)

    def choose_photos(self, number: int, rows: Sequence[int]) -> None:
        """Show these rows of the study's photos. With none, they are picked for you."""
        with self.step(f"Choose the photos of scheme {number}") as draft:
            reviewing.choose_photos(draft, number, rows)

    def check_finding(self, number: int, finding: str, decision: Decision) -> None:
        """Have a finding "confirmed", "dismissed" or "unchecked" in this draft. Its works follow."""
        with self.step(f"Check a finding of scheme {number}") as draft:
            extents.check_finding(draft, number, finding, decision)

    def refresh(self, number: int) -> None:
        """Read a scheme's score and findings afresh, as after teaching an item."""
        with self.step(f"Read the findings of scheme {number} again") as draft:
            extents.refresh(draft, number)

    def neighbours(self, number: int) -> list[str]:
        """The ids of the free segments beside a scheme."""
        return extents.neighbours(self._open or steps.read_draft(self.study, self.name), number)

    def grow(self, number: int, segments: Sequence[str]) -> None:
        """Add the segments with these ids."""
        with self.step(f"Grow scheme {number}") as draft:
            extents.grow(draft, number, segments)

    def shrink(self, number: int, segments: Sequence[str]) -> None:
        """Take these segments out. They are not proposed again."""
        with self.step(f"Shrink scheme {number}") as draft:
            extents.shrink(draft, number, segments)

    def split(self, number: int, segments: Sequence[str]) -> int:
        """Make these of its segments a new scheme, and return that one's number."""
        with self.step(f"Split scheme {number}") as draft:
            return extents.split(draft, number, segments)

    def merge(self, number: int, other: int) -> None:
        """Have the other scheme join this one, with its works and its reason."""
        with self.step(f"Merge scheme {other} into {number}") as draft:
            extents.merge(draft, number, other)

    def add_scheme(
        self, segments: Sequence[str] | None = None, *, street: str | None = None, name: str = ""
    ) -> int:
        """Add a place, by its segments' ids or as the `street` of that name, and return its number."""
        with self.step("Add a scheme") as draft:
            return extents.add_scheme(draft, segments, street, name)

    def rename_place(self, segments: Sequence[str], name: str) -> None:
        """Name the place to look at, the reserve scheme or the dismissed place that has these `segments`."""
        with self.step("Rename a listed place") as draft:
            listed.rename(draft, segments, name)

    def dismiss_place(self, segments: Sequence[str], reason: str = "") -> None:
        """Take a place to look at, or a reserve scheme, off its list. It is not proposed again."""
        with self.step("Dismiss a listed place") as draft:
            listed.dismiss(draft, segments, reason)

    def restore_place(self, segments: Sequence[str]) -> None:
        """Put a dismissed place back on its list."""
        with self.step("Bring back a dismissed place") as draft:
            listed.restore(draft, segments)

    def renumber(self) -> None:
        """Close the gaps in the schemes' numbers."""
        with self.step("Renumber the schemes") as draft:
            reviewing.renumber(draft)

    def add_work(self, number: int, work: str, **terms: Unpack[Terms]) -> None:
        """Add a work of the catalogue, or any text, with a `quantity`, `unit` and `price` or a `lump_sum`."""
        with self.step(f"Add a work to scheme {number}") as draft:
            extents.add_work(draft, number, work, terms)

    def change_work(self, number: int, work: str, **terms: Unpack[Terms]) -> None:
        """Takes the terms of `add_work`. An empty text clears a figure that was typed.

        A length with no street line stays an allowance, whoever typed it, until `measured` is True.
        """
        with self.step(f"Change a work of scheme {number}") as draft:
            extents.change_work(draft, number, work, terms)

    def remove_work(self, number: int, work: str) -> None:
        """Its finding does not bring it back."""
        with self.step(f"Remove a work from scheme {number}") as draft:
            lines.remove_work(draft, number, work)

    def swap_work(self, number: int, work: str, other: str, **terms: Unpack[Terms]) -> None:
        """Do the other work in its place."""
        with self.step(f"Swap a work of scheme {number}") as draft:
            lines.swap_work(draft, number, work, other, terms)

    def alternatives(self, number: int, work: str) -> pd.DataFrame:
        """The catalogue's rows that could replace a work, with those first that have the `same_finding`."""
        return lines.alternatives(self._open or steps.read_draft(self.study, self.name), number, work)

    def set_sum(self, number: int, amount: Figure | None) -> None:
        """One lump sum for all of a scheme's works. With None, they are costed one by one again."""
        with self.step(f"Set the sum of scheme {number}") as draft:
            lines.set_sum(draft, number, amount)

    def reprice(
        self, costs: str | Path | pd.DataFrame | None = None, *, options: ReadOptions | None = None
    ) -> None:
        """Give the catalogue's present prices, or those of `costs`, to each work that has none of its own."""
        with self.step("Take the catalogue's prices") as draft:
            if costs is not None:
                links = work_links(self.study)
                solving.set_catalogue(draft, read_works(costs, draft.catalogue, options, links=links))
            lines.reprice(draft)

    def set_details(
        self,
        *,
        author: str | None = None,
        budget: Figure | None = None,
        length: float | None = None,
        currency: str | None = None,
        fees: float | None = None,
        contingency: float | None = None,
        reserve: Figure | None = None,
    ) -> None:
        """Change those that are given. `fees` and `contingency` are shares of the works, from 0 to 1."""
        if length is not None and budget is not None:
            raise InputError("Give a length or a budget, not both.")
        with self.step("Change the plan's details") as draft:
            if currency is not None:
                solving.set_budget(draft, currency=currency)
            terms: dict[str, Any] = {"fees": fees, "contingency": contingency}
            if length is not None:
                terms |= {"amount": float(length), "is_money": False}
            if budget is not None:
                terms |= {"amount": draft.money(budget, "The budget") or 0.0, "is_money": True}
            if reserve is not None:
                terms["reserve"] = draft.money(reserve, "The reserve") or 0.0
            solving.set_budget(draft, **{key: value for key, value in terms.items() if value is not None})
            if author is not None:
                draft.facts["author"] = typed_line(author, "The author's name")

    def write(self, **passages: str) -> None:
        """Give the paper your own words. An empty text takes a passage out.

        The passages are `place`, `recommendation`, `background`, `lead`, `timetable`, `consents`, `upkeep`
        and `risks`.
        """
        with self.step(f"Write the paper's {in_words(list(passages))}") as draft:
            reviewing.write(draft, passages)

    def solve(self, *, progress: Progress = silent) -> None:
        """Fill what the kept schemes leave of the budget. Untouched proposals may be replaced."""
        with self.step("Solve again") as draft:
            solving.solve(draft, progress)

    def spreadsheet(self) -> bytes:
        """The draft as an Excel workbook, to edit and read back."""
        return plan_workbook(self.plan.details)

    def read_spreadsheet(self, path: str | Path) -> list[str]:
        """Take in what was changed in the plan's workbook, and return that in sentences.

        An adopted plan takes only the days on which its schemes were built.
        """
        if self._open is not None:
            raise InputError("A spreadsheet is a step of its own: read it outside the block.")
        return taking_in.take_in(self.study, self.name, Path(path))

    def adopt(self, on: date | None = None) -> None:
        """Freeze the plan, as of today or an earlier day. This cannot be undone."""
        adopting.adopt(self.study, self.name, on)
