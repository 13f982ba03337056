"""A study's plans and marks as they may be handed to others: without notes or prices."""

from dataclasses import dataclass
from typing import Any

from streetsense.inspection.records import NOTE, Records, read_records, records_text, refusing_damage
from streetsense.study.store import Study

# In any table of a saved plan, the columns that are private, and what stands for nothing in each.
_BLANKS = {"note": "", "cost": None, "unit_cost": None, "source": ""}


@dataclass(frozen=True)
class PublicRecords:
    """The content of `plans.json`, and the plans that it lacks because their budgets are in money."""

    text: str
    priced_plans: list[str]


def public_records(study: Study) -> PublicRecords:
    records = read_records(study)
    with refusing_damage(study):
        priced = [name for name, plan in records.plans.items() if plan["budget"]["is_money"]]
        plans = {
            name: {part: _blanked(content) for part, content in plan.items()}
            for name, plan in records.plans.items()
            if name not in priced
        }
    marks = [mark for mark in records.marks if mark.subject != NOTE]
    return PublicRecords(records_text(Records(marks, plans)), priced)


def _blanked(part: Any) -> Any:
    if not (isinstance(part, dict) and "columns" in part):
        return part
    rows = [
        [_BLANKS.get(column, cell) for column, cell in zip(part["columns"], row, strict=True)]
        for row in part["data"]
    ]
    return part | {"data": rows}
