"""The plans that a study keeps by name: drafts, and those that were adopted."""

import geopandas as gpd
import pandas as pd

from streetsense.errors import InputError
from streetsense.geo.projection import WGS84
from streetsense.inspection.records import Records, editing, read_records, refusing_damage
from streetsense.planning import stored as forms
from streetsense.planning.history import HISTORY, Stored, after_step
from streetsense.planning.plans import Plan
from streetsense.planning.typed import typed_line
from streetsense.study.partial import require_whole
from streetsense.study.store import Study
from streetsense.system.folders import LONGEST_NAME


def saved_plans(study: Study) -> list[str]:
    """The names of the study's plans, oldest first."""
    return list(read_records(study).plans)


def save_plan(study: Study, name: str, plan: Plan, *, overwrite: bool = False) -> None:
    """Keep a plan as a draft. Later changes to the study, its streets or its prices leave it as it is."""
    require_whole(study, "save a plan")
    name = _plan_name(name)
    with editing(study) as records:
        is_stored = plan.name in records.plans  # Only there do its dropped schemes still have their works.
        stored = _as_new_draft(study, records, plan.name) if is_stored else forms.stored_plan(study, plan)
        if name in records.plans and overwrite:
            stored = _in_place_of(study, name, records.plans[name], stored)
        else:
            _require_unused(study, records, name, "choose another name, or ask to replace it", "overwrite")
        records.plans[name] = stored


def open_plan(study: Study, name: str) -> Plan:
    """A saved plan."""
    return forms.restored_plan(study, name, forms.plan_in(study, read_records(study), name))


def copy_plan(study: Study, name: str, new_name: str) -> None:
    """Start a new draft from a saved plan, with the same scheme numbers."""
    new_name = _plan_name(new_name)
    with editing(study) as records:
        _require_unused(study, records, new_name, "choose another name")
        records.plans[new_name] = _as_new_draft(study, records, name)


def rename_plan(study: Study, name: str, new_name: str) -> None:
    """A draft keeps its history, and its place in the list."""
    new_name = _plan_name(new_name)
    with editing(study) as records:
        require_draft(study, records, name)
        if new_name != name:
            _require_unused(study, records, new_name, "choose another name")
        records.plans = {new_name if each == name else each: plan for each, plan in records.plans.items()}


def remove_plan(study: Study, name: str) -> None:
    """Forget a saved plan. Pins and exclusions belong to the study, and stay."""
    with editing(study) as records:
        forms.plan_in(study, records, name)
        del records.plans[name]


def require_draft(study: Study, records: Records, name: str) -> Stored:
    """The stored plan of this name, if it can still be changed."""
    stored = forms.plan_in(study, records, name)
    with refusing_damage(study):
        if day := forms.adoption_day(stored):
            raise InputError(
                f"{name} was adopted on {day}, so it cannot be changed: copy it into a new draft.",
                option="copy",
            )
    return stored


def built_schemes(study: Study, name: str | None = None) -> gpd.GeoDataFrame:
    """The `plan`, `rank`, `name`, `built` date and shape of what was built, of one saved plan or of all.

    Shapes are lines, or points for a plan that was made without streets.
    """
    records = read_records(study)
    columns = ["plan", "rank", "name", "built", "segments", "geometry"]
    with refusing_damage(study):
        rows = [
            row | {"plan": each}
            for each in ([name] if name else records.plans)
            for row in forms.rows_of(forms.plan_in(study, records, each)["schemes"])
            if row["built"]
        ]
        built = forms.frame_of(forms.table_of(rows, columns))[columns]
        return gpd.GeoDataFrame(built.assign(built=pd.to_datetime(built["built"])), crs=WGS84)


def _plan_name(name: str) -> str:
    """It names no file, so it can be "2027/28"."""
    name = typed_line(name, "A plan's name", most=LONGEST_NAME)
    if not name:
        raise InputError("The plan has no name: give it one, such as 2027/28.")
    return name


def _require_unused(study: Study, records: Records, name: str, remedy: str, option: str = "") -> None:
    if name in records.plans:
        raise InputError(f"{study.name} has a plan called {name}: {remedy}.", option=option)


def _in_place_of(study: Study, name: str, earlier: Stored, stored: Stored) -> Stored:
    with refusing_damage(study):
        if any(row["built"] for row in forms.rows_of(earlier["schemes"])):
            raise InputError(f"{name} has schemes that were built, so it stays: choose another name.")
        # A plan from before there were drafts has no such day, and can be replaced as it always could.
        if earlier.get("adopted"):
            raise InputError(f"{name} was adopted on {earlier['adopted']}, so it stays: choose another name.")
        return after_step(earlier, stored, "Replace the whole draft") if HISTORY in earlier else stored


def _as_new_draft(study: Study, records: Records, name: str) -> Stored:
    """A copy of a plan that is not adopted. What was built is dropped, so that it is not bought again."""
    stored = forms.plan_in(study, records, name)
    if "adopted" not in stored:
        stored = forms.stored_plan(study, forms.restored_plan(study, name, stored))
    with refusing_damage(study):
        rows = forms.rows_of(stored["schemes"])
        for row in rows:
            if row["built"]:
                row.update(status=forms.DROPPED, why_dropped=f"Built on {row['built']}.", built="")
        schemes = forms.table_of(rows, stored["schemes"]["columns"])
    # An empty history says that it holds a person's work, so replacing it stays a step that can be undone.
    fresh: Stored = {"adopted": "", "baseline": None, "schemes": schemes, HISTORY: {"done": [], "undone": []}}
    return stored | fresh
