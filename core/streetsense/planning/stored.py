"""A plan as `plans.json` holds it: its facts, and each table as column names and rows."""

import json
import re
from collections.abc import Iterable
from copy import copy
from dataclasses import asdict, replace
from datetime import date
from typing import Any

import geopandas as gpd
import pandas as pd

from streetsense.analysis.goals import Goal
from streetsense.errors import InputError
from streetsense.geo.projection import WGS84
from streetsense.grammar import listed
from streetsense.inspection.records import Records, refusing_damage
from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import DEFAULT_NAME
from streetsense.perception.whose_view import Viewpoint, named_viewpoint
from streetsense.planning.baseline import Baseline
from streetsense.planning.history import Stored
from streetsense.planning.plans import Budget, Plan
from streetsense.planning.schemes import with_standings
from streetsense.study.store import Study

Row = dict[str, Any]
# A scheme's `status`. A `Plan` has its dropped schemes in a table of their own.
PROPOSED = "proposed"
EDITED = "edited"  # Solving again leaves it alone, but the planner has not yet said to keep it.
KEPT = "kept"
DROPPED = "dropped"
# The `origin` of a scheme or a work.
SOLVER = "solver"
PLANNER = "planner"
# The line of works that holds one sum for a whole scheme. The lines that it covers are `included`.
LUMP_SUM = "Lump sum for the scheme"
# What a draft adds to the solver's tables, and what each is until the planner says otherwise.
SCHEME_DEFAULTS: Row = {
    "status": PROPOSED,
    "reason": "",
    "delivery": "",  # the planner's notes on getting it built
    "origin": SOLVER,
    "as_proposed": {},  # its extent, findings and works before its first edit
    "changed": False,  # whether those now differ
    "photos": [],  # rows of the study's photos, to show in place of those that would be picked
    "own_name": False,  # The planner's name stays when the extent changes.
    "why_dropped": "",
    "declined": [],  # works that the planner took out, which the findings must not bring back
    "checks": {},  # the planner's decision on each finding
    "part_checks": [],  # decisions that hold for a part of it only: each has a finding, a decision and a spot
}
WORK_DEFAULTS: Row = {
    "origin": SOLVER,
    "included": False,
    "own_quantity": False,  # The planner typed it.
    "held_quantity": False,  # A merge or a split settled it, so it no longer follows the extent.
    "own_price": False,
}
PLACE_DEFAULTS: Row = {"own_name": False, "checked": ""}
SHORTLISTS = ("to_look_at", "reserves")
DISMISSED = "dismissed"
LISTS = (*SHORTLISTS, DISMISSED)
TABLES = ("schemes", "findings", "works", "budgets", *LISTS)
_FACTS = ("typical", "share", "notes", "unpriced_m", "unpriced_sites", "author", "passages")
_FIGURES = (
    *("length_m", "people", "cost", "score", "low", "high", "holds", "share"),
    *("quantity", "unit_cost", "lump_sum", "budget"),
)


def with_draft_columns(plan: Plan) -> Plan:
    """The plan with the columns that edits fill in. A note on its streets is a scheme's first reason."""
    schemes = plan.schemes.assign(reason=plan.schemes.get("reason", plan.schemes["note"]))
    return replace(
        plan,
        schemes=with_defaults(schemes, SCHEME_DEFAULTS),
        works=with_defaults(plan.works, WORK_DEFAULTS),
        **{part: with_defaults(getattr(plan, part), PLACE_DEFAULTS) for part in LISTS},
    )


def with_defaults(table: pd.DataFrame, defaults: Row) -> pd.DataFrame:
    lacking = {column: value for column, value in defaults.items() if column not in table}
    columns = {column: [copy(value) for _ in table.index] for column, value in lacking.items()}
    return table.assign(**columns)


def stored_plan(study: Study, plan: Plan) -> Stored:
    """A new draft."""
    plan = with_draft_columns(plan)
    stored = {
        "saved": date.today().isoformat(),
        "adopted": "",
        "goal": asdict(plan.goal),
        "budget": asdict(plan.budget),
        "view": asdict(plan.view),
        **{fact: getattr(plan, fact) for fact in _FACTS},
        **{part: stored_table(getattr(plan, part)) for part in TABLES},
        "catalogue": None if plan.catalogue is None else stored_table(plan.catalogue),
        "last_number": int(max(plan.schemes["rank"], default=0)),
        "trimmed": [],  # what was cut from schemes, which solving again must not bring back
    }
    # Through JSON, so that it compares equal with itself once it has been read back.
    return with_photos_named(study, json.loads(json.dumps(stored)))


def plan_in(study: Study, records: Records, name: str) -> Stored:
    if name not in records.plans:
        remedy = f"choose from {listed(records.plans)}" if records.plans else "save one first"
        raise InputError(f"{study.name} has no plan called {name!r}: {remedy}.")
    return records.plans[name]


def adoption_day(stored: Stored) -> str:
    """A date, or "" for a draft. Before there were drafts, a plan was frozen on the day that it was saved."""
    return str(stored.get("adopted", stored["saved"]))


def restored_plan(study: Study, name: str, stored: Stored) -> Plan:
    with refusing_damage(study):
        stored = with_photos_found(study, stored)
        goal = goal_of(stored)
        tables = {part: frame_of(stored[part]) for part in TABLES if part in stored}
        schemes = with_standings(tables["schemes"], stored["typical"], goal.direction)
        # Plans made before walkers had levels, or segments the council's ids, or before drafts, have none.
        schemes = with_defaults(schemes, {"walkers": "", "source_id": "", "status": KEPT})
        taken = set(schemes["segments"].explode())
        for part in tables.keys() & LISTS:
            is_free = tables[part]["segments"].map(taken.isdisjoint).astype(bool)
            tables[part] = tables[part][is_free].reset_index(drop=True)
        dropped = schemes[schemes["status"] == DROPPED].reset_index(drop=True)
        tables["schemes"] = schemes
        for part in ("schemes", "findings", "works"):
            is_live = ~tables[part]["rank"].isin(dropped["rank"])
            tables[part] = tables[part][is_live].reset_index(drop=True)
        dropped = with_defaults(dropped, PLACE_DEFAULTS).assign(reason=dropped.get("why_dropped", ""))
        plan = Plan(
            goal,
            Budget(**stored["budget"]),
            **tables,
            **{fact: stored[fact] for fact in _FACTS if fact in stored},
            view=Viewpoint(**stored["view"]) if "view" in stored else _view_in(stored["notes"]),
            name=name,
            adopted=adoption_day(stored),
            dropped=dropped[["rank", "name", "own_name", "reason", "length_m", "segments", "geometry"]],
            catalogue=catalogue_in(stored),
            baseline=Baseline.restored(stored["baseline"]) if stored.get("baseline") else None,
        )
        return with_draft_columns(plan)


def catalogue_in(stored: Stored) -> pd.DataFrame | None:
    """The works that priced a plan, if they were not the study's own."""
    return frame_of(stored["catalogue"]) if stored.get("catalogue") else None


def goal_of(stored: Stored) -> Goal:
    ends = {column: (worst, best) for column, (worst, best) in stored["goal"]["ends"].items()}
    return Goal(**stored["goal"] | {"ends": ends})


def stored_table(table: pd.DataFrame) -> Stored:
    if isinstance(table, gpd.GeoDataFrame):
        table = table.to_wkt(rounding_precision=7)
    return dict(json.loads(table.to_json(orient="split", index=False)))


def frame_of(table: Stored) -> pd.DataFrame:
    frame = pd.DataFrame(table["data"], columns=table["columns"])
    types = dict.fromkeys(_FIGURES, float) | {"rank": int, "photo": int, "counts": bool}
    frame = frame.astype({column: kind for column, kind in types.items() if column in frame})
    if "geometry" not in frame:
        return frame
    shapes = gpd.GeoSeries.from_wkt(frame.pop("geometry"), crs=WGS84)
    return gpd.GeoDataFrame(frame, geometry=shapes)


def rows_of(table: Stored) -> list[Row]:
    return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]


def table_of(rows: list[Row], columns: Iterable[str]) -> Stored:
    """The rows under these columns, and under any others that they have."""
    columns = list(dict.fromkeys([*columns, *(column for row in rows for column in row)]))
    return {"columns": columns, "data": [[row.get(column) for column in columns] for row in rows]}


def with_photos_named(study: Study, stored: Stored) -> Stored:
    """The plan with a name for each photo that it shows, since rows shift when photos come or go."""
    rows = [row for part in stored.keys() & TABLES for row in rows_of(stored[part])]
    shown = {photo for row in rows for photo in (row.get("photo", -1), *row.get("photos", ()))} - {-1}
    return stored | {"photos": {str(row): name for row, name in _photo_names(study, sorted(shown)).items()}}


def with_photos_found(study: Study, stored: Stored) -> Stored:
    """The plan with its photos at the rows that they have now. One that is gone is at -1."""
    then = {int(row): name for row, name in stored["photos"].items()}
    if _photo_names(study, sorted(then)) == then:
        return dict(stored)
    now = {name: row for row, name in _photo_names(study, range(len(study.photo_facts))).items()}
    moved = {row: now[name] for row, name in then.items() if name in now}
    tables = {}
    for part in stored.keys() & TABLES:
        rows = rows_of(stored[part])
        for row in rows:
            if "photo" in row:
                row["photo"] = moved.get(row["photo"], -1)
            if "photos" in row:
                row["photos"] = [moved[photo] for photo in row["photos"] if photo in moved]
        tables[part] = table_of(rows, stored[part]["columns"])
    return stored | tables


def _photo_names(study: Study, rows: Iterable[int]) -> dict[int, str]:
    """Names that outlast an archive, which drops the folders of a file."""
    photos = study.photo_facts.reindex(index=list(rows), columns=["site", "turn", "file"])
    photos = photos.astype("str").fillna("")
    files = photos["file"].str.replace(r".*[/\\]", "", regex=True)
    return dict(zip(photos.index.tolist(), photos["site"] + " " + photos["turn"] + " " + files, strict=True))


def _view_in(notes: list[str]) -> Viewpoint:
    """Plans used to record their view only in their notes, and then only if it was not the default."""
    for note in notes:
        if said := re.match(
            r"When this plan was made: The scores (.*?)follow (the |an )[^“]*“(.+?)”[.,]", note
        ):
            rated = [dimension for dimension in DIMENSIONS if dimension in said[1]]
            return named_viewpoint(said[3], rated, is_at_hand=said[2] == "the ")
    is_imported = any(note.startswith("Findings need photos") for note in notes)
    return Viewpoint() if is_imported else named_viewpoint(DEFAULT_NAME, DIMENSIONS, is_at_hand=True)
