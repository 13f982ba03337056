"""Adopting a draft, which freezes it, and noting the days on which its schemes were built."""

from collections.abc import Mapping
from datetime import date

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.inspection.records import editing, refusing_damage
from streetsense.planning import stored as forms
from streetsense.planning.change.design import measure_baseline
from streetsense.planning.history import Stored, without_history
from streetsense.planning.saved import require_draft
from streetsense.study.partial import require_whole
from streetsense.study.store import Study

# An earlier date is a slip of the keyboard, such as 0226 for 2026.
_EARLIEST_YEAR = 1900


def adopt(study: Study, name: str, on: date | None = None) -> None:
    """Freeze a draft, as of today or an earlier day. Its schemes keep the numbers that they have."""
    with editing(study) as records:
        records.plans[name] = _adopted(study, name, require_draft(study, records, name), on or date.today())


def mark_built(study: Study, name: str, days: Mapping[int, date | None]) -> None:
    """Note the day on which each scheme was finished, or None if it was not. If one is refused, all are."""
    with editing(study) as records:
        records.plans[name] = with_built(study, name, forms.plan_in(study, records, name), days)


def with_built(study: Study, name: str, stored: Stored, days: Mapping[int, date | None]) -> Stored:
    """The plan with these days. A draft in which something was built has been adopted."""
    with refusing_damage(study):
        rows = forms.rows_of(stored["schemes"])
        is_draft = not forms.adoption_day(stored)
        live = {row["rank"]: row for row in rows if row.get("status") != forms.DROPPED}
    for number, on in days.items():
        if on is not None:
            _check_day(on, "mark a scheme once it is built")
        if number not in live:
            raise InputError(f"{name} has no scheme {number}: choose from {listed(live, most=20) or 'none'}.")
        live[number]["built"] = on.isoformat() if on else ""
    stored = stored | {"schemes": forms.table_of(rows, stored["schemes"]["columns"])}
    return _adopted(study, name, stored, date.today()) if is_draft and any(days.values()) else stored


def _adopted(study: Study, name: str, stored: Stored, on: date) -> Stored:
    require_whole(study, "adopt a plan")
    check_adoption_day(on)
    plan = forms.restored_plan(study, name, stored)
    if plan.schemes.empty:
        raise InputError(f"{name} has no schemes, so there is nothing to adopt: add one, or solve again.")
    baseline = measure_baseline(study, plan)
    return without_history(stored) | {"adopted": on.isoformat(), "baseline": baseline and baseline.stored()}


def check_adoption_day(on: date) -> None:
    _check_day(on, "adopt the plan once it is agreed")


def _check_day(on: date, remedy: str) -> None:
    if on > date.today():
        raise InputError(f"{on.isoformat()} is still to come: {remedy}.")
    if on.year < _EARLIEST_YEAR:
        raise InputError(f"{on.isoformat()} is before {_EARLIEST_YEAR}: check the year.")
