"""What a visitor may see of the plans. As in a shared archive, prices, sums and notes are private."""

import math
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from streetsense.inspection.records import read_records, refusing_damage
from streetsense.planning.plans import Plan
from streetsense.planning.stored import adoption_day
from streetsense.study.store import Study

Table = TypeVar("Table", bound=pd.DataFrame)

_BLANKS = {"cost": math.nan, "unit_cost": math.nan, "lump_sum": math.nan, "note": "", "reason": ""}


def public_plans(study: Study) -> list[str]:
    """The names of the adopted plans whose budgets are in metres."""
    with refusing_damage(study):
        plans = read_records(study).plans
        return [name for name, plan in plans.items() if adoption_day(plan) and not plan["budget"]["is_money"]]


def public_plan(plan: Plan) -> Plan:
    """A plan in metres without its sums, notes and reasons, for the page and for every download."""
    return replace(
        plan,
        budget=replace(plan.budget, fees=0.0, contingency=0.0, reserve=0.0),
        schemes=_blanked(plan.schemes),
        works=_blanked(plan.works).assign(source=""),
        to_look_at=_blanked(plan.to_look_at),
        reserves=_blanked(plan.reserves),
        dropped=plan.dropped.head(0),
        catalogue=None,
    )


def _blanked(table: Table) -> Table:
    blanked: Table = table.assign(**{column: blank for column, blank in _BLANKS.items() if column in table})
    return blanked
