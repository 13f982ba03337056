"""A plan's report, for a committee."""

import logging
from collections.abc import Callable
from pathlib import Path

from streetsense.api.explaining import AnyGoal, goal_named
from streetsense.api.naming import AnyStudy, study_named
from streetsense.api.planning import PlanResult, saved_plan
from streetsense.errors import InputError
from streetsense.report.brief import write_brief
from streetsense.system.progress import Progress, silent

_log = logging.getLogger("streetsense")


def write_report(
    study: AnyStudy,
    path: str | Path,
    *,
    plan: PlanResult | str | None = None,
    goal: AnyGoal = None,
    count: int | None = None,
    annex: bool = False,
    fetch_photos: bool = False,
    basemap: bool = False,
    notify: Callable[[str], object] = _log.warning,
    progress: Progress = silent,
) -> Path:
    """Write a plan's paper for a committee, as .docx, .pdf or .html. An `annex` adds the study's statistics.

    `plan` is a result of `plan`, or a saved one's name. Without it, a plan in metres is made for the `goal`:
    one column (by default "safe"), the blend "safety", "beauty" or "liveliness", or weights such as
    `{"safe": 2, "lively": 1}`. The first `count` schemes get a page. Photos that are only linked, as the
    demos' are, are downloaded only with `fetch_photos`, and a street map from OpenFreeMap only with
    `basemap`. `notify` is told if that could not be had.
    """
    study, path = study_named(study), Path(path).expanduser()
    chosen = saved_plan(study, plan) if isinstance(plan, str) else plan
    if chosen is not None and goal is not None:
        raise InputError("A plan has its own goal: give a plan or a goal, not both.")
    if chosen is not None and chosen.study.fingerprint != study.fingerprint:
        raise InputError(f"That plan was not made from {study.name} as it is now: make it again.")
    write_brief(
        study,
        path,
        plan=None if chosen is None else chosen.details,
        goal=goal_named(study, goal) if chosen is None else None,
        count=count,
        annex=annex,
        fetch_photos=fetch_photos,
        basemap=basemap,
        notify=notify,
        progress=progress,
    )
    return path
