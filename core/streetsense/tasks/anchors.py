"""Making polls and rating sets from start to finish. Commands call these, and pages run them as jobs.

Arguments and results are plain JSON values, since a job crosses into another process.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from streetsense.perception.anchors import check_destination, load_anchors, save_anchors
from streetsense.perception.fitting.evaluation import evaluate
from streetsense.perception.fitting.local_anchors import Built, anchors_from_criteria, build_anchors
from streetsense.perception.fitting.trainers import with_trained
from streetsense.perception.judge.client import Endpoint
from streetsense.perception.judge.judging import JudgeRun, run_judge
from streetsense.perception.judge.prompt import edited_criteria
from streetsense.perception.rescoring import rescore_study
from streetsense.perception.scoring import features_needed
from streetsense.perception.views import set_aside_namesakes
from streetsense.perception.votes.answers import Group, Sample, of_group
from streetsense.perception.votes.polls import open_poll
from streetsense.perception.votes.ranking import BRADLEY_TERRY
from streetsense.perception.votes.samples import poll_from_folder, poll_from_study
from streetsense.perception.whose_view import whose_view
from streetsense.study.locations import folder_meant
from streetsense.study.store import open_study
from streetsense.system.progress import Progress, part_of, silent


def make_anchors(
    sample: Sample,
    answers: pd.DataFrame,
    out: str | Path,
    *,
    method: str = BRADLEY_TERRY,
    adapt: bool = True,
    group: Group | None = None,
    train: Sequence[str] = (),
    overwrite: bool = False,
    progress: Progress = silent,
) -> Built:
    """Rank, fit, train the scorers named in `train`, and save the set."""
    check_destination(out, overwrite=overwrite)
    share = 1 / (1 + 3 * len(train))
    built = build_anchors(
        sample, answers, method=method, adapt=adapt, group=group, progress=part_of(progress, 0, share)
    )
    anchors = built.anchors
    own = of_group(answers, group or {})
    for number, scorer in enumerate(train):
        step = part_of(progress, share * (1 + 3 * number), share * (4 + 3 * number))
        features = sample.features(features_needed(scorer), progress=part_of(step, 0, 0.5))
        anchors = with_trained(anchors, scorer, features, own, built.ranking, progress=part_of(step, 0.5, 1))
    return replace(built, anchors=save_anchors(anchors, out, overwrite=overwrite))


def anchors_from_poll(poll: str, out: str, *, progress: Progress = silent, **options: Any) -> list[str]:
    """Save a set from a poll's answers so far. Returns its description and any notes."""
    opened = open_poll(poll)
    built = make_anchors(opened.sample, opened.answers(), out, progress=progress, **options)
    return [f"{built.anchors.description} To use the set, choose “Rescore a study”.", *built.notes]


def anchors_from_words(
    out: str, dimension: str, raises: list[str], lowers: list[str], *, progress: Progress = silent
) -> str:
    progress(0, "Matching the criteria to photos")
    saved = save_anchors(anchors_from_criteria({dimension: edited_criteria(dimension, raises, lowers)}), out)
    return f"Saved {saved.name}. Score a study with it under Files and rating sets."


def new_poll(
    name: str,
    size: int,
    *,
    study: str | None = None,
    created: str | None = None,
    folder: str = "",
    progress: Progress = silent,
    **settings: Any,
) -> list[str]:
    """Make a poll from a study or a folder. Returns a sentence on it, and one for each unreadable file."""
    skipped: dict[str, str] = {}
    if study:
        opened = open_study(folder_meant(study, created))
        poll = poll_from_study(name, opened, size, progress=progress, **settings)
    else:
        poll, skipped = poll_from_folder(name, Path(folder).expanduser(), size, progress=progress, **settings)
    left_out = (f"{file} is left out: {reason}." for file, reason in skipped.items())
    renamed = (f"A set from an earlier {name} is now called “{kept}”." for kept in set_aside_namesakes(name))
    return [f"The poll {name} has {len(poll.photos):,} photos.", *left_out, *renamed]


def rescore(
    study: str,
    anchors: str,
    scorer: str,
    *,
    created: str | None = None,
    analyse: bool = True,
    progress: Progress = silent,
) -> str:
    """Rescore a study, and then store the pages' analyses again, since they followed the old scores."""
    from streetsense.building.defaults import store_default_analyses

    end = 0.5 if analyse else 1
    done = rescore_study(
        open_study(folder_meant(study, created)),
        load_anchors(anchors),
        scorer=scorer,
        progress=part_of(progress, 0, end),
    )
    if analyse:
        store_default_analyses(done, progress=part_of(progress, end, 1))
    return f"{done.name} is now scored with {done.info.anchors}. {whose_view(done)}"


def judge_run(
    poll: str,
    url: str,
    model: str,
    dimension: str,
    raises: list[str],
    lowers: list[str],
    opponents: int,
    key: str = "",
) -> JudgeRun:
    criteria = edited_criteria(dimension, raises, lowers)
    return JudgeRun(open_poll(poll), Endpoint(url, model, key), dimension, criteria, opponents)


def judge(*, concurrency: int, progress: Progress = silent, **run: Any) -> None:
    """Send a judge's pending requests. `run` is what `judge_run` takes."""
    run_judge(judge_run(**run), concurrency=concurrency, progress=progress)


def evaluate_poll(poll: str, dimension: str, train: bool, *, progress: Progress = silent) -> dict[str, Any]:
    opened = open_poll(poll)
    answers = opened.answers()
    result = evaluate(opened.sample, answers, dimension, train=train, progress=progress)
    return result.to_json() | {"answers": opened.state}
