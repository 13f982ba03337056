"""Making in a draft the changes that the planner made in its workbook."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import pandas as pd

from streetsense.errors import InputError, check_choice
from streetsense.grammar import listed
from streetsense.inspection.records import Records, editing, read_records
from streetsense.planning import stored as forms
from streetsense.planning.adopting import with_built
from streetsense.planning.draft import extents, lines, reviewing
from streetsense.planning.draft.comparing import (
    STALE,
    Versions,
    matched,
    naming,
    number_in,
    segments_in,
)
from streetsense.planning.draft.contents import Contents
from streetsense.planning.draft.lines import Terms
from streetsense.planning.draft.sheets import Sheet, SheetRow, exported_from, is_as_exported, read_sheets
from streetsense.planning.exporting import PASSAGES_SHEET, SCHEMES_SHEET, WORKS_SHEET
from streetsense.planning.history import Stored, after_step
from streetsense.planning.stored import DROPPED, EDITED, KEPT, LUMP_SUM, PROPOSED
from streetsense.planning.typed import plain_words, typed_figure, typed_quantity
from streetsense.study.formats.dates import parse_dates
from streetsense.study.store import Study

_TEXT_CELLS = ("name", "reason", "delivery", "segments")
_SCHEME_CELLS = (*_TEXT_CELLS, "status", "cost")
_IN_WORDS = {"segments": "extent", "delivery": "note on delivery"}
_WORK_CELLS = ("quantity", "unit", "unit_cost", "lump_sum", "cost")
# Words that are worked out from other things. Typing over them does nothing, and the planner is told so.
_UNREAD = {
    SCHEMES_SHEET: ("findings", "works", "district", "note"),
    WORKS_SHEET: ("basis", "description", "source"),
}
_STATUSES = {
    "keep": KEPT,
    "drop": DROPPED,
    "": PROPOSED,
    **{word: word for word in (KEPT, DROPPED, PROPOSED, EDITED)},
}
# How far a work's cost can lie from its quantity times its price, as it is rounded to a whole unit.
_ROUNDING = 0.5
_DELETED = "Deleted in the spreadsheet."


def take_in(study: Study, name: str, path: Path) -> list[str]:
    """All of the workbook's changes as one step, or none. Returns what was done, in sentences.

    Only cells that differ from the export count, so an older workbook undoes no later edit.
    """
    with editing(study) as records:
        records.plans[name], said, unread = _taken_in(study, records, name, path)
    return [*(said or [f"{path.name} has no change that {name} lacks."]), *unread]


def check_replaceable(study: Study, path: Path) -> None:
    """Refuse to write over a plan's workbook that holds changes which were never read back."""
    path = path.expanduser()
    records = read_records(study)
    if not (name := exported_from(path)):
        return
    with suppress(InputError):
        if is_as_exported(path):
            return
        _, said, unread = _taken_in(study, records, name, path)
        if not said and not unread:
            return
    raise InputError(
        f"{path.name} holds changes that its plan lacks, so it was left as it is: read it back in, "
        "choose another name, or delete it first."
    )


def _taken_in(study: Study, records: Records, name: str, path: Path) -> tuple[Stored, list[str], list[str]]:
    """The plan with the workbook's changes, what they were, and what else was typed there."""
    stored = forms.plan_in(study, records, name)
    plan = forms.restored_plan(study, name, stored)
    sheets = read_sheets(path, plan)
    source = exported_from(path.expanduser())
    if source != name and source in records.plans:
        raise InputError(f"{path.name} is the workbook of {source}: read it into that plan.")
    # An adopted plan is tried as a draft, to see whether more than its dates was changed.
    draft = Contents(study, name, stored if "adopted" in stored else forms.stored_plan(study, plan))
    reading = _Reading(draft, sheets)
    reading.make_changes()
    said = reading.said
    if said and plan.adopted:
        raise InputError(
            f"{name} was adopted, so only its dates under built can change, and {path.name} has more: "
            f"{said[0]} For that, copy the plan into a new draft."
        )
    if said:
        stored = after_step(stored, draft.stored(), "Read the spreadsheet")
    if days := reading.built_days():
        stored = with_built(study, name, stored, days)
        said.append(f"Noted when scheme {listed(days)} was built.")
        if not plan.adopted:
            said.append(f"Since a scheme of it was built, {name} is now adopted.")
    return stored, said, _unread(sheets)


@dataclass
class _Reading:
    draft: Contents
    sheets: dict[str, Sheet]
    said: list[str] = field(default_factory=list)
    schemes: dict[int, Versions] = field(default_factory=dict)
    # The numbers that the planner typed for new schemes, and those that the schemes were given.
    numbers: dict[int | None, int] = field(default_factory=dict)

    def make_changes(self) -> None:
        """Streets are freed before they are taken, and a scheme's cost is judged after its works."""
        sheet = self.sheets.get(SCHEMES_SHEET, Sheet([], [], []))
        self.schemes = matched(sheet, number_in)
        if sheet.exported and not sheet.typed:
            raise InputError("The sheet Schemes has no rows left. To start again, remove the plan instead.")
        known = {number: rows for number, rows in self.schemes.items() if rows.exported}
        then = {segment for row in sheet.exported for segment in segments_in(row["segments"])}
        if then and all(then.isdisjoint(scheme.row["segments"]) for scheme in self.draft.schemes.values()):
            raise InputError(f"None of the workbook's schemes is in {self.draft.name}. {STALE}")
        _require_same_numbers(sheet)
        changes = {}
        for number, rows in known.items():
            with naming(rows.place):
                changes[number] = self._changes_to(number, rows)
        for stage in (self._shrink_or_drop, self._grow_and_describe):
            for number, cells in changes.items():
                with naming(known[number].place):
                    stage(number, cells)
        for row in sheet.typed:
            if number_in(row) not in known and (row["name"] or row["segments"] or row["rank"]):
                with naming(row.place):
                    self._add_scheme(row)
        self._change_works()
        for number, cells in changes.items():
            with naming(known[number].place):
                self._set_cost(number, cells)
        self._write_passages()

    def built_days(self) -> dict[int, date | None]:
        """The days that were typed under `built`, by scheme."""
        rows = {n: rows.typed for n, rows in self.schemes.items() if rows.typed and rows.changed("built")}
        # All at once, since one date that is plain says whether the others have the day first.
        parsed = parse_dates(
            pd.Series({row.number: row["built"] or None for row in rows.values()}, dtype="str")
        )
        days: dict[int, date | None] = {}
        for number, row in rows.items():
            day = None if pd.isna(parsed[row.number]) else parsed[row.number].date()
            with naming(row.place):
                if row["built"] and (day is None or len(row["built"]) == len("2026")):
                    raise InputError(f"{row['built'][:40]!r} is not a day: write it as 2026-05-31.")
                self._require_same_place(number, self.schemes[number])
                typed = replace(row, cells={"built": day.isoformat() if day else ""})
                if replace(self.schemes[number], typed=typed).to_take("built"):
                    days[self.numbers.get(number, number)] = day
        return days

    def _changes_to(self, number: int, rows: Versions) -> dict[str, str]:
        status = _status_of(rows)
        if status == DROPPED and rows.now is None:
            return {}  # It has gone already.
        if rows.typed is None:
            self._require_same_place(number, rows)
            rows.require_untouched(*_TEXT_CELLS)
            return {"status": DROPPED, "reason": _DELETED}
        if any(map(rows.changed, _SCHEME_CELLS)):
            self._require_same_place(number, rows)
        cells = rows.to_take(*_TEXT_CELLS)
        if rows.changed("status") and rows.now and status not in (PROPOSED, EDITED, rows.now["status"]):
            cells["status"] = status
        return cells | ({"cost": rows.typed["cost"]} if rows.changed("cost") else {})

    def _require_same_place(self, number: int, rows: Versions) -> None:
        """Solving again or renumbering may since have given the number to another place, or to none."""
        if rows.exported is None:
            return
        then = set(segments_in(rows.exported["segments"]))
        if rows.now is None or then.isdisjoint(segments_in(rows.now["segments"])):
            raise InputError(f"Scheme {number} has since been dropped, merged or replaced. {STALE}")

    def _shrink_or_drop(self, number: int, cells: dict[str, str]) -> None:
        if cells.get("status") == DROPPED:
            if "name" in cells:
                reviewing.rename(self.draft, number, cells["name"])
            if "delivery" in cells:
                reviewing.set_delivery(self.draft, number, cells["delivery"])
            reviewing.drop(self.draft, number, cells.get("reason", ""))
            self.said.append(f"Scheme {number} is dropped.")
            cells.clear()
        elif "segments" in cells:
            wanted = set(segments_in(cells["segments"]))
            own = self.draft.scheme(number).row["segments"]
            if (cut := [name for name in own if name not in wanted]) and len(cut) < len(own):
                extents.shrink(self.draft, number, cut)

    def _grow_and_describe(self, number: int, cells: dict[str, str]) -> None:
        if "segments" in cells:
            wanted = segments_in(cells["segments"])
            own = self.draft.scheme(number).row["segments"]
            extents.grow(self.draft, number, wanted)
            if cut := [name for name in own if name not in wanted]:
                extents.shrink(self.draft, number, cut)
        if "name" in cells:
            reviewing.rename(self.draft, number, cells["name"])
        if "reason" in cells:
            reviewing.set_reason(self.draft, number, cells["reason"])
        if "delivery" in cells:
            reviewing.set_delivery(self.draft, number, cells["delivery"])
        if cells.get("status") == KEPT:
            reviewing.keep(self.draft, number)
            self.said.append(f"Scheme {number} is kept.")
        if changed := [_IN_WORDS.get(column, column) for column in cells if column in _TEXT_CELLS]:
            self.said.append(f"Scheme {number} has a new {' and a new '.join(changed)}.")

    def _add_scheme(self, row: SheetRow) -> None:
        segments = segments_in(row["segments"])
        if not segments and not row["name"]:
            raise InputError(f"There is no scheme {row['rank']}. For a new one, give its segments or street.")
        for scheme in self.draft.live:  # The same workbook may be read twice.
            is_there = set(segments) == set(scheme.row["segments"]) if segments else scheme.row["own_name"]
            if is_there and (scheme.row["name"] == row["name"] or not row["name"]):
                self.numbers[number_in(row)] = scheme.number
                return
        number = extents.add_scheme(
            self.draft, segments or None, None if segments else row["name"], row["name"]
        )
        self.numbers[number_in(row)] = number
        reviewing.set_reason(self.draft, number, row["reason"])
        reviewing.set_delivery(self.draft, number, row["delivery"])
        if _STATUSES.get(row["status"].casefold()) == KEPT:
            reviewing.keep(self.draft, number)
        if row["cost"]:
            lines.set_sum(self.draft, number, row["cost"])
        self.said.append(f"Scheme {number} is new, from {row.place}.")

    def _change_works(self) -> None:
        works = matched(self.sheets.get(WORKS_SHEET, Sheet([], [], [])), _work_key)
        # Deleted rows go first, since a lump sum that goes frees the works which it covered.
        for (typed_number, work), rows in sorted(works.items(), key=lambda item: item[1].typed is not None):
            number = self.numbers.get(typed_number, typed_number)
            is_gone = number not in {scheme.number for scheme in self.draft.live}
            scheme = self.schemes.get(typed_number)
            is_dropped_here = scheme is not None and _status_of(scheme) == DROPPED
            is_changed = not (rows.typed and rows.exported) or any(map(rows.changed, _WORK_CELLS))
            if not is_changed or is_dropped_here or (is_gone and rows.typed is None):
                continue
            with naming(rows.place):
                if scheme:
                    self._require_same_place(number, scheme)
                if verb := self._change_work(number, work, rows):
                    name = next(row["work"] for row in (rows.typed, rows.exported) if row)
                    self.said.append(f"Scheme {number}: {verb} “{name}”.")

    def _change_work(self, number: int, work: str, rows: Versions) -> str:
        """Returns what was done to it, or ""."""
        is_there = any(lines.same_words(line["work"], work) for line in self.draft.scheme(number).works)
        if rows.typed is None:
            rows.require_untouched(*_WORK_CELLS)
            if is_there:
                lines.remove_work(self.draft, number, work)
            return "removed" if is_there else ""
        if rows.exported and rows.now is None:
            raise InputError(f"That work has since been taken out of the draft. {STALE}")
        cells = rows.to_take(*_WORK_CELLS[:-1])
        terms = Terms(quantity=cells.get("quantity"), unit=cells.get("unit"), price=cells.get("unit_cost"))
        if "lump_sum" in cells:
            terms["lump_sum"] = cells["lump_sum"]
        elif _is_typed_cost(rows):
            terms["lump_sum"] = rows.to_take("cost").get("cost")
        if terms.get("lump_sum"):
            terms["price"] = None
        elif "unit" in cells:  # The row says what one of the new unit costs, and how many there are.
            terms["price"] = rows.typed["unit_cost"] or None
            terms["quantity"] = rows.typed["quantity"] or None
        if is_there and all(value is None for value in terms.values()):
            return ""
        if is_there:
            extents.change_work(self.draft, number, work, terms)
        elif lines.same_words(work, LUMP_SUM):
            lines.set_sum(self.draft, number, terms.get("lump_sum"))
        else:
            extents.add_work(self.draft, number, rows.typed["work"], terms)
        return "changed" if is_there else "added"

    def _write_passages(self) -> None:
        sheet = self.sheets.get(PASSAGES_SHEET, Sheet([], [], []))
        for key, rows in matched(sheet, _passage_key).items():
            with naming(rows.place):
                now = rows.now["text"] if rows.now else ""
                if rows.typed is None and now:
                    rows.require_untouched("text")
                text = rows.to_take("text").get("text", now) if rows.typed else ""
                if text != now:
                    reviewing.write(self.draft, {key: text})
                    self.said.append(f"The passage “{key}” is {'rewritten' if text else 'taken out'}.")

    def _set_cost(self, number: int, cells: dict[str, str]) -> None:
        """A cost that is only the sum of the changed works, as a formula gives it, is no lump sum."""
        if "cost" not in cells:
            return
        scheme = self.draft.scheme(number)
        cost = self.draft.money(cells["cost"], "The cost")
        known = scheme.row["cost"]
        if cost is None and lines.scheme_sum(scheme) is None:
            return
        if cost is not None and known is not None and abs(cost - known) <= len(scheme.works) * _ROUNDING:
            return
        self.schemes[number].to_take("cost")
        lines.set_sum(self.draft, number, cost)
        self.said.append(f"Scheme {number} has {'no' if cost is None else 'a new'} lump sum.")


def _require_same_numbers(sheet: Sheet) -> None:
    """A row that has one scheme's segments under another number would move every edit to the wrong place."""
    numbers = {frozenset(segments_in(row["segments"])): number_in(row) for row in sheet.exported}
    for row in sheet.typed:
        number = numbers.get(frozenset(segments_in(row["segments"])))
        if number is not None and number != number_in(row):
            with naming(row.place):
                raise InputError(
                    f"It is the row of scheme {number}. Numbers cannot be changed here: put {number} back "
                    "under rank, and sort whole rows."
                )


def _is_typed_cost(rows: Versions) -> bool:
    """Whether a work's cost was typed as a sum of its own, and is not just its quantity times its price."""
    if rows.typed is None or not rows.changed("cost") or not rows.typed["cost"]:
        return False
    quantity, _ = typed_quantity(rows.typed["quantity"])
    price = typed_figure(rows.typed["unit_cost"], "The price")
    cost = typed_figure(rows.typed["cost"], "The cost", is_sum=True)
    return quantity is None or price is None or cost is None or abs(quantity * price - cost) > _ROUNDING


def _work_key(row: SheetRow) -> tuple[int, str] | None:
    number = number_in(row)
    if number is None and not row["work"]:
        return None  # A line of totals.
    if number is None or not row["work"]:
        raise InputError("A work needs its scheme's number under rank, and its name under work.")
    return number, plain_words(row["work"])


def _passage_key(row: SheetRow) -> str | None:
    return plain_words(row["passage"]) if row["passage"] or row["text"] else None


def _status_of(rows: Versions) -> str:
    """What the sheet says of a scheme. One whose row was deleted is dropped."""
    text = rows.typed["status"] if rows.typed else DROPPED
    if text.casefold() not in _STATUSES:
        check_choice(text[:40], (KEPT, DROPPED, PROPOSED), "status")
    return _STATUSES[text.casefold()]


def _unread(sheets: dict[str, Sheet]) -> list[str]:
    sentences = []
    for name, sheet in sheets.items():
        exported = {column for row in sheet.exported[:1] for column in row.cells}
        columns = [
            column for row in sheet.typed[:1] for column in row.cells if exported and column not in exported
        ]
        columns += [
            column
            for column in _UNREAD.get(name, ())
            if {row[column] for row in sheet.typed} - {row[column] for row in sheet.exported} - {""}
        ]
        if columns:
            sentences.append(
                f"On {name}, what was typed under {listed(columns)} is not read, so keep the file."
            )
    return sentences
