"""One survey's views: a rating set each for everyone, women and men, made and found together."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import get_args

import pandas as pd

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.perception.anchors import (
    AnchorSet,
    anchors_path,
    delete_anchors,
    list_anchors,
    load_anchors,
    save_anchors,
)
from streetsense.perception.votes.answers import Sample, of_group
from streetsense.perception.votes.polls import list_polls, open_poll
from streetsense.perception.votes.turnout import FEWEST_RATERS, View, named_raters, view_groups
from streetsense.study.formats.columns import unique_names
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

VIEWS: tuple[View, ...] = get_args(View)
_BETWEEN = " - "
# What a name's 60 characters leave.
LONGEST_SURVEY_NAME = 49
_LONGEST_SET_ASIDE = 36


def set_name(survey: str, view: View) -> str:
    if len(survey) > LONGEST_SURVEY_NAME:
        survey = f"{survey[:40]} {zlib.crc32(survey.encode()):08x}"
    return f"{survey}{_BETWEEN}{view}"


def survey_of(name: str) -> str:
    """The survey whose view a set of this name is, or ""."""
    survey, _, view = name.rpartition(_BETWEEN)
    return survey if view in VIEWS else ""


def list_surveys() -> list[str]:
    """Those that have a view to show."""
    surveys = []
    for survey in dict.fromkeys(filter(None, map(survey_of, list_anchors()))):
        with suppress(InputError):  # A damaged one hides no other.
            surveys += [survey] if load_views(survey) else []
    return surveys


def load_views(survey: str) -> dict[View, AnchorSet]:
    """Those of a survey's views that have been made. A poll never gets the views of an earlier namesake."""
    views = _sets_named_for(survey)
    if survey not in list_polls():
        return views
    identity = open_poll(survey).identity
    return {view: anchors for view, anchors in views.items() if _is_from(anchors, identity)}


def set_aside_namesakes(poll: str) -> list[str]:
    """Rename the sets that an earlier poll or file of this name left, and return their new names.

    They are kept, since saved plans and rescored studies find a set by its content.
    """
    identity = open_poll(poll).identity
    names = []
    for view, anchors in _sets_named_for(poll).items():
        if not _is_from(anchors, identity):
            wanted = f"{poll[:_LONGEST_SET_ASIDE].rstrip()} ({view}, earlier)"
            names += unique_names([wanted], ignore_case=True, taken=list_anchors())
            anchors_path(anchors.name).rename(anchors_path(names[-1]))
    return names


def study_of(anchors: AnchorSet, studies: Mapping[str, Study]) -> str | None:
    """Which of these studies a view's photos came from: by its record, or else by the photos' names."""
    source = anchors.about.get("study", {})
    # A renamed study keeps its time, and a rebuilt one its name.
    same_time = [name for name, study in studies.items() if study.info.created == source.get("created")]
    if source.get("name") in (same_time or studies):
        return str(source["name"])
    files = set(anchors.about.get("files", ()))
    holding = (name for name in same_time or studies if files.issubset(studies[name].photo_facts["file"]))
    return next(holding, None) if files else None


def why_lacking(view: View, everyone: AnchorSet) -> str:
    """Why a survey has no view for women, or none for men."""
    return str(
        everyone.about.get("lacking", {}).get(view)
        or f"This view needs answers from {FEWEST_RATERS} or more {view}, each on several photos."
    )


def _sets_named_for(survey: str) -> dict[View, AnchorSet]:
    names = {view: set_name(survey, view) for view in VIEWS}
    return {view: load_anchors(name) for view, name in names.items() if anchors_path(name).is_file()}


def _is_from(anchors: AnchorSet, poll_identity: str) -> bool:
    return str(anchors.about.get("poll_state", "")).startswith(f"{poll_identity}-")


def make_views(
    survey: str, sample: Sample, answers: pd.DataFrame, *, state: str = "", progress: Progress = silent
) -> dict[View, AnchorSet]:
    """Save a set for each view that has enough answers. A poll gives its `state`, and renews its own sets."""
    from streetsense.perception.fitting.local_anchors import build_anchors

    if state and survey in list_polls():
        set_aside_namesakes(survey)
    for earlier in _sets_named_for(survey).values():
        if not (state and earlier.about.get("poll_state")):
            raise InputError(f"There is a set called {earlier.name}: delete it, or choose another name.")
    groups = view_groups(answers)
    made: dict[View, AnchorSet] = {}
    lacking: dict[View, str] = {}
    for number, view in enumerate(VIEWS):
        try:
            _check_raters(view, answers)
            step = part_of(progress, number / len(VIEWS), (number + 1) / len(VIEWS))
            made[view] = build_anchors(sample, answers, group=groups[view], progress=step).anchors
        except NotEnoughDataError as error:
            if view == "everyone":
                raise
            lacking[view] = str(error)
    for outdated in _sets_named_for(survey).keys() - made.keys():  # Its raters were removed.
        delete_anchors(set_name(survey, outdated))
    record = {"poll_state": state, "study": dict(sample.study), "lacking": lacking}
    return {
        view: save_anchors(
            replace(anchors, about={**anchors.about, **record}), set_name(survey, view), overwrite=True
        )
        for view, anchors in made.items()
    }


def _check_raters(view: View, answers: pd.DataFrame) -> None:
    """Refuse a view of women or of men that the answers cannot give, with the true reason."""
    groups = view_groups(answers)
    if view == "everyone":
        return
    if len(groups) == 1:
        raise NotEnoughDataError(
            "No rater is known to be a woman or a man. Raters may say so when they start. For a file, name "
            "its gender column and values when you read it."
        )
    if not named_raters(answers):
        raise NotEnoughDataError(
            f"The answers do not say who gave them, so they could all be from one of the {view}. Read the "
            "file again, and name the column that tells raters apart."
        )
    count = named_raters(of_group(answers, groups[view])) if view in groups else 0
    if count < FEWEST_RATERS:
        raise NotEnoughDataError(
            f"This view needs answers from {FEWEST_RATERS} or more {view}, and has {count}."
        )
