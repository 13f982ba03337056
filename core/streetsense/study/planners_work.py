"""Plans, marks, answers and prices came from a person, so they outlive the study that they were made for."""

import json
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from streetsense.errors import InputError
from streetsense.study import schema
from streetsense.study.additions import carry_additions
from streetsense.study.checklist import checklist_text, items_in
from streetsense.study.locations import own_planner_file
from streetsense.system.folders import LONGEST_NAME

SavedPlan = dict[str, Any]


def carry_over(earlier: Path, draft: Path) -> None:
    """Give a draft the planner's files, layers and columns of the study in `earlier`, which it will replace.

    A draft that was made from an archive may have its own. The two are then merged, and where they
    disagree the earlier study's word holds, since the archive still has the other.
    """
    carry_additions(earlier, draft)
    merges: dict[str, Callable[[Path, Path], str]] = {
        schema.PLANS: _merged_plans,
        schema.WORKS: _merged_works,
        schema.MARKS: _merged_marks,
        schema.CHECKLIST: _merged_checklists,
    }
    for name, merged in merges.items():
        ours = own_planner_file(earlier, name)
        theirs = draft / name
        if not ours.is_file():
            continue
        if not theirs.is_file():
            shutil.copyfile(ours, theirs)
        elif ours.read_bytes() != theirs.read_bytes():
            try:
                theirs.write_text(merged(ours, theirs), "utf-8")
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise InputError(
                    f"The {name} of {earlier.name} cannot be merged with the archive's, as one is damaged or "
                    f"too new: choose another name, or move {ours} away to use the archive's."
                ) from error


def _merged_plans(our_file: Path, their_file: Path) -> str:
    ours, theirs = (json.loads(file.read_bytes()) for file in (our_file, their_file))
    # Of two marks on one place, the later holds.
    marks = [*(mark for mark in theirs["marks"] if mark not in ours["marks"]), *ours["marks"]]
    plans = dict(ours["plans"])
    for name, plan in theirs["plans"].items():
        place = name
        copies = 1
        while place in plans and _as_adopted(plans[place]) != _as_adopted(plan):
            copies += 1
            place = f"{name[: LONGEST_NAME - len(str(copies)) - 1]} {copies}"
        _add_built_dates(plans.setdefault(place, plan), plan)
    version = max(ours["version"], theirs["version"])
    merged = theirs | ours | {"version": version, "marks": marks, "plans": plans}
    return json.dumps(merged, indent=1, ensure_ascii=False)


def _as_adopted(plan: SavedPlan) -> SavedPlan:
    """The plan without what changes afterwards: the days on which its schemes were built."""
    built = plan["schemes"]["columns"].index("built")
    return plan | {"schemes": [row[:built] + row[built + 1 :] for row in plan["schemes"]["data"]]}


def _add_built_dates(plan: SavedPlan, same_plan: SavedPlan) -> None:
    built = plan["schemes"]["columns"].index("built")
    for row, other in zip(plan["schemes"]["data"], same_plan["schemes"]["data"], strict=True):
        row[built] = row[built] or other[built]


def _merged_marks(our_file: Path, their_file: Path) -> str:
    ours, theirs = (json.loads(file.read_bytes()) for file in (our_file, their_file))
    merged = {"version": max(ours["version"], theirs["version"])}
    for table, place in (("segments", ["shape"]), ("sites", ["lon", "lat"])):
        latest = {tuple(mark[field] for field in place): mark for mark in [*theirs[table], *ours[table]]}
        merged[table] = list(latest.values())
    return json.dumps(merged, indent=1)


def _merged_checklists(our_file: Path, their_file: Path) -> str:
    ours, theirs = (items_in(file.read_bytes()) for file in (our_file, their_file))
    for key in ours.keys() & theirs.keys():
        # Their answers override the probe at once, and teach it when it is next fitted.
        unseen = {file: said for file, said in theirs[key].answers.items() if file not in ours[key].answers}
        if unseen and not ours[key].screens:
            del ours[key]
        elif unseen:
            taken = theirs[key].with_files_renamed({file: file for file in unseen})
            ours[key] = replace(ours[key], screens=(*taken.screens, *ours[key].screens))
    return checklist_text((theirs | ours).values())


def _merged_works(our_file: Path, their_file: Path) -> str:
    ours, theirs = (pd.read_csv(file, dtype="str", keep_default_na=False) for file in (our_file, their_file))
    signs = {sign for works in (ours, theirs) for sign in works.get("currency", ()) if sign}
    if len(signs) > 1:  # Their prices are in another currency, and the archive still has them.
        theirs = theirs.assign(unit_cost="", currency="")
    elif signs:
        ours = ours.assign(currency=signs.pop())
    their_prices = theirs.drop_duplicates(["work", "unit"])[["work", "unit", "unit_cost"]]
    offered = ours[["work", "unit"]].merge(their_prices, how="left")["unit_cost"].fillna("")
    ours["unit_cost"] = ours["unit_cost"].mask(ours["unit_cost"] == "", offered)
    return pd.concat([ours, theirs[~theirs["work"].isin(ours["work"])]]).to_csv(index=False)
