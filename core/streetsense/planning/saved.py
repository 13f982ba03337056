"""Plans kept by name, as they were adopted, and when each of their schemes was built."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

import geopandas as gpd
import pandas as pd

from streetsense.analysis.goals import Goal
from streetsense.errors import InputError
from streetsense.geo.projection import WGS84
from streetsense.grammar import listed
from streetsense.inspection.records import Records, editing, read_records, refusing_damage
from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import DEFAULT_NAME
from streetsense.perception.whose_view import Viewpoint, named_viewpoint
from streetsense.planning.plans import Budget, Plan
from streetsense.planning.schemes import COLUMNS, with_standings
from streetsense.study.partial import require_whole
from streetsense.study.store import Study
from streetsense.system.folders import checked_name

_TABLES = ("schemes", "findings", "works", "budgets")
_FACTS = ("typical", "share", "notes", "unpriced_m")
_FIGURES = ("length_m", "people", "cost", "score", "low", "high", "holds", "quantity", "unit_cost")
# An earlier date is a slip of the keyboard, such as 0226 for 2026.
_EARLIEST_YEAR = 1900


def saved_plans(study: Study) -> list[str]:
    """The names of the study's plans, oldest first."""
    return list(read_records(study).plans)


def save_plan(study: Study, name: str, plan: Plan, *, overwrite: bool = False) -> None:
    """Keep a plan with the study. Later changes to the study, its streets or its prices leave it as it is."""
    require_whole(study, "adopt a plan")
    name = checked_name(name.strip())
    tables = {part: pd.DataFrame(getattr(plan, part)) for part in _TABLES}
    tables["schemes"] = tables["schemes"].assign(geometry=plan.schemes.geometry.to_wkt(rounding_precision=7))
    shown = sorted({*plan.schemes["photo"], *plan.findings["photo"]} - {-1})
    stored = {
        "saved": date.today().isoformat(),
        "goal": asdict(plan.goal),
        "budget": asdict(plan.budget),
        "view": asdict(plan.view),
        **{fact: getattr(plan, fact) for fact in _FACTS},
        # Rows shift when photos are added or removed.
        "photos": dict(zip(map(str, shown), _photo_names(study)[shown], strict=True)),
    }
    for part, table in tables.items():
        stored[part] = json.loads(table.to_json(orient="split", index=False))
    with editing(study) as records:
        if name in records.plans and not overwrite:
            raise InputError(
                f"{study.name} has a plan called {name}: choose another name, or ask to replace it.",
                option="overwrite",
            )
        if name in records.plans and (_opened(study, records, name).schemes["built"] != "").any():
            raise InputError(f"{name} has schemes that were built, so it stays: choose another name.")
        records.plans[name] = stored


def open_plan(study: Study, name: str) -> Plan:
    """A saved plan."""
    return _opened(study, read_records(study), name)


def remove_plan(study: Study, name: str) -> None:
    """Forget a saved plan. Pins, exclusions and notes belong to the study, and stay."""
    with editing(study) as records:
        _stored(study, records, name)
        del records.plans[name]


def mark_built(study: Study, name: str, rank: int, on: date | None) -> None:
    """Note the day on which a saved plan's scheme was finished, or with None that it was not."""
    mark_all_built(study, name, {rank: on})


def mark_all_built(study: Study, name: str, days: Mapping[int, date | None]) -> None:
    """`mark_built` for several ranks: all of them, or none if one is refused."""
    with editing(study) as records:
        count, table = len(_opened(study, records, name).schemes), records.plans[name]["schemes"]
        for rank, on in days.items():
            if on is not None and on > date.today():
                raise InputError(f"{on.isoformat()} is still to come: mark a scheme once it is built.")
            if on is not None and on.year < _EARLIEST_YEAR:
                raise InputError(f"{on.isoformat()} is before {_EARLIEST_YEAR}: check the year.")
            if not 1 <= rank <= count:
                raise InputError(f"{name} has no scheme {rank}: choose from 1 to {count}.")
            table["data"][rank - 1][table["columns"].index("built")] = on.isoformat() if on else ""


def built_schemes(study: Study, name: str | None = None) -> gpd.GeoDataFrame:
    """The `plan`, `rank`, `name`, `built` date and shape of what was built, of one saved plan or of all.

    Shapes are lines, or points for a plan that was made without streets.
    """
    records, columns = read_records(study), ["plan", "rank", "name", "built", "geometry"]
    tables = [
        _opened(study, records, each).schemes.assign(plan=each)
        for each in ([name] if name else records.plans)
    ]
    built = pd.concat(tables)[columns].query("built != ''") if tables else pd.DataFrame(columns=columns)
    built = built.assign(built=pd.to_datetime(built["built"])).reset_index(drop=True)
    return gpd.GeoDataFrame(built, geometry="geometry", crs=WGS84)


def _stored(study: Study, records: Records, name: str) -> dict[str, Any]:
    if name not in records.plans:
        remedy = f"choose from {listed(records.plans)}" if records.plans else "save one first"
        raise InputError(f"{study.name} has no plan called {name!r}: {remedy}.")
    return records.plans[name]


def _opened(study: Study, records: Records, name: str) -> Plan:
    stored = _stored(study, records, name)
    names = _photo_names(study)
    with refusing_damage(study):
        now = {photo: row for row, photo in names[names.isin(stored["photos"].values())].items()}
        moved = {int(row): now.get(photo, -1) for row, photo in stored["photos"].items()} | {-1: -1}
        tables = {}
        for part in _TABLES:
            table = pd.DataFrame(stored[part]["data"], columns=stored[part]["columns"])
            tables[part] = table.astype(dict.fromkeys(table.columns.intersection(_FIGURES), float))
            if "photo" in table:
                tables[part]["photo"] = table["photo"].map(moved).astype(int)
        ends = {column: (worst, best) for column, (worst, best) in stored["goal"]["ends"].items()}
        goal, budget = Goal(**stored["goal"] | {"ends": ends}), Budget(**stored["budget"])
        schemes = with_standings(tables["schemes"], stored["typical"], goal.direction)
        # Plans made before walkers had levels, or segments the council's ids, have none.
        schemes = schemes.assign(**{column: schemes.get(column, "") for column in ("walkers", "source_id")})
        shapes = gpd.GeoSeries.from_wkt(schemes["geometry"], crs=WGS84)
        tables["schemes"] = gpd.GeoDataFrame(schemes[COLUMNS[:-1]], geometry=shapes)
        view = Viewpoint(**stored["view"]) if "view" in stored else _view_in(stored["notes"])
        return Plan(goal, budget, **tables, **{key: stored[key] for key in _FACTS}, view=view)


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


def _photo_names(study: Study) -> pd.Series:
    """Names that outlast an archive, which drops the folders of a file."""
    photos = study.photo_facts.reindex(columns=["site", "turn", "file"]).astype("str").fillna("")
    return (
        photos["site"] + " " + photos["turn"] + " " + photos["file"].str.replace(r".*[/\\]", "", regex=True)
    )
