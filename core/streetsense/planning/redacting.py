"""Plans and marks as others may see them, in an archive or as visitors: without sums, reasons or history.

Only what is listed here goes out, so whatever a plan comes to hold later stays private until it is added.
"""

import math
from dataclasses import asdict, dataclass, replace

import pandas as pd

from streetsense.inspection.records import NOTE, Records, read_records, records_text, refusing_damage
from streetsense.planning.history import HISTORY, Stored
from streetsense.planning.plans import Budget, Plan
from streetsense.planning.stored import DROPPED, LUMP_SUM, Row, adoption_day, rows_of, table_of
from streetsense.study.store import Study

_FACTS = {
    *("saved", "adopted", "goal", "view", "typical", "share", "notes", "unpriced_m", "unpriced_sites"),
    *("photos", "last_number", "trimmed", "baseline"),
}
_BUDGET = {"amount", "is_money", "shares"}
_PLACE = {
    *("rank", "name", "length_m", "findings", "works", "people", "district", "score", "low", "high"),
    *("standing", "evidence", "walkers", "photo", "segments", "geometry", "own_name"),
}
_COLUMNS = {
    "schemes": {
        *_PLACE,
        *("firmness", "holds", "pinned", "built", "source_id", "share", "districts"),
        *("status", "origin", "changed", "photos", "declined", "checks", "part_checks"),
    },
    "findings": {
        *("rank", "finding", "label", "decision", "counts", "doubt", "source", "length_m", "seen_in"),
        *("photo", "segments", "taught"),
    },
    "works": {
        *("rank", "work", "quantity", "provisional", "finding", "unit", "description"),
        *("origin", "own_quantity", "held_quantity"),
    },
    "budgets": {"budget", "length_m", "share"},
    "to_look_at": {*_PLACE, "perhaps", "checked"},
    "reserves": {*_PLACE, "checked"},
}
# What stands for nothing in the private columns that a plan cannot do without.
_BLANKS: Row = {
    **dict.fromkeys(("cost", "unit_cost", "lump_sum")),
    **dict.fromkeys(("note", "reason", "delivery", "why_dropped", "source"), ""),
    **dict.fromkeys(("included", "own_price"), False),
}


@dataclass(frozen=True)
class PublicRecords:
    """The content of `plans.json`, and the plans that it lacks: those in money, and drafts with edits."""

    text: str
    priced_plans: list[str]
    edited_drafts: list[str]


def public_records(study: Study) -> PublicRecords:
    """For an archive. A draft that nobody has edited is only the solver's proposal, so it goes too."""
    records = read_records(study)
    with refusing_damage(study):
        priced = [name for name, plan in records.plans.items() if plan["budget"]["is_money"]]
        in_metres = {name: plan for name, plan in records.plans.items() if name not in priced}
        edited = [name for name, plan in in_metres.items() if HISTORY in plan]
        plans = {name: _public_stored(plan) for name, plan in in_metres.items() if name not in edited}
    marks = [mark for mark in records.marks if mark.subject != NOTE]
    return PublicRecords(records_text(Records(marks, plans)), priced, edited)


def public_plans(study: Study) -> list[str]:
    """The names of the plans that a visitor may open: the adopted ones whose budgets are in metres."""
    with refusing_damage(study):
        plans = read_records(study).plans
        return [name for name, plan in plans.items() if adoption_day(plan) and not plan["budget"]["is_money"]]


def public_plan(plan: Plan) -> Plan:
    """A plan in metres as a visitor sees it, on the page and in every download."""
    return replace(
        plan,
        **{part: _public_frame(getattr(plan, part), kept) for part, kept in _COLUMNS.items()},
        budget=Budget(**_public_budget(asdict(plan.budget))),
        author="",
        passages={},
        dropped=plan.dropped.head(0),
        dismissed=plan.dismissed.head(0),
        catalogue=None,
    )


def _public_budget(budget: Stored) -> Stored:
    return {key: part for key, part in budget.items() if key in _BUDGET}


def _public_frame(table: pd.DataFrame, public: set[str]) -> pd.DataFrame:
    if "work" in table:
        table = table[table["work"] != LUMP_SUM]
    private = [column for column in table if column not in public]
    blanks = {column: _BLANKS[column] for column in private if column in _BLANKS}
    blanks = {column: math.nan if blank is None else blank for column, blank in blanks.items()}
    return table.drop(columns=private).assign(**blanks)


def _public_stored(stored: Stored) -> Stored:
    facts = {key: part for key, part in stored.items() if key in _FACTS}
    rows = {part: rows_of(stored[part]) for part in _COLUMNS if part in stored}
    dropped = {row["rank"] for row in rows["schemes"] if row.get("status") == DROPPED}
    for part in ("schemes", "findings", "works"):
        rows[part] = [row for row in rows[part] if row["rank"] not in dropped and row.get("work") != LUMP_SUM]
    tables = {part: _public_table(rows[part], stored[part]["columns"], _COLUMNS[part]) for part in rows}
    return facts | tables | {"budget": _public_budget(stored["budget"])}


def _public_table(rows: list[Row], columns: list[str], public: set[str]) -> Stored:
    columns = [column for column in columns if column in public or column in _BLANKS]
    blanks = {column: _BLANKS[column] for column in columns if column not in public}
    return table_of([{column: row[column] for column in columns} | blanks for row in rows], columns)
