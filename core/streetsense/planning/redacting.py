"""A study's plans and marks as they may be handed to others: without sums, reasons, notes or history.

Only what is listed here goes out, so whatever a plan comes to hold later stays private until it is added.
"""

from dataclasses import dataclass

from streetsense.inspection.records import NOTE, Records, read_records, records_text, refusing_damage
from streetsense.planning.history import Stored
from streetsense.planning.stored import LUMP_SUM, Row, rows_of, table_of
from streetsense.study.store import Study

_FACTS = {
    *("saved", "adopted", "goal", "view", "typical", "share", "notes", "unpriced_m", "photos"),
    *("last_number", "trimmed", "baseline"),
}
_BUDGET = {"amount", "is_money", "shares"}
_PLACE = {
    *("rank", "name", "length_m", "findings", "works", "people", "district", "score", "low", "high"),
    *("standing", "evidence", "walkers", "photo", "segments", "geometry"),
}
_COLUMNS = {
    "schemes": {
        *_PLACE,
        *("firmness", "holds", "pinned", "built", "source_id", "share", "districts"),
        *("status", "origin", "photos", "own_name", "declined", "checks"),
    },
    "findings": {
        *("rank", "finding", "label", "decision", "counts", "doubt", "source", "length_m", "seen_in"),
        *("photo", "segments"),
    },
    "works": {
        *("rank", "work", "quantity", "provisional", "finding", "unit", "description"),
        *("origin", "own_quantity"),
    },
    "budgets": {"budget", "length_m", "share"},
    "to_look_at": {*_PLACE, "perhaps"},
    "reserves": _PLACE,
}
# What stands for nothing in the private columns that a plan cannot do without.
_BLANKS: Row = {
    **dict.fromkeys(("cost", "unit_cost", "lump_sum")),
    **dict.fromkeys(("note", "reason", "why_dropped", "source"), ""),
    **dict.fromkeys(("included", "own_price"), False),
}


@dataclass(frozen=True)
class PublicRecords:
    """The content of `plans.json`, and the plans that it lacks because their budgets are in money."""

    text: str
    priced_plans: list[str]


def public_records(study: Study) -> PublicRecords:
    records = read_records(study)
    with refusing_damage(study):
        priced = [name for name, plan in records.plans.items() if plan["budget"]["is_money"]]
        plans = {name: _public_plan(plan) for name, plan in records.plans.items() if name not in priced}
    marks = [mark for mark in records.marks if mark.subject != NOTE]
    return PublicRecords(records_text(Records(marks, plans)), priced)


def _public_plan(stored: Stored) -> Stored:
    facts = {key: part for key, part in stored.items() if key in _FACTS}
    budget = {key: part for key, part in stored["budget"].items() if key in _BUDGET}
    tables = {part: _public_table(stored[part], kept) for part, kept in _COLUMNS.items() if part in stored}
    return facts | tables | {"budget": budget}


def _public_table(table: Stored, public: set[str]) -> Stored:
    columns = [column for column in table["columns"] if column in public or column in _BLANKS]
    rows = [
        {column: row[column] if column in public else _BLANKS[column] for column in columns}
        for row in rows_of(table)
        if row.get("work") != LUMP_SUM
    ]
    return table_of(rows, columns)
