"""Whose judgement a study's scores are. A set is known by its content, since its name can pass to another."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from streetsense.errors import InputError
from streetsense.grammar import in_words
from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import (
    DEFAULT_NAME,
    SCORER_VERSION,
    SUFFIX,
    AnchorSet,
    find_anchors,
    list_anchors,
)
from streetsense.study.schema import StudyInfo

# The setting of a study that says who its scores' raters were, and how many.
RATERS = "anchors_raters"
_VIEWS = {"everyone": "everyone who answered", "women": "women", "men": "men"}


def credited(info: StudyInfo, anchors: AnchorSet, scorer: str) -> StudyInfo:
    """`info` for scores by this set. It says enough to credit them where the set is not at hand."""
    settings = {**info.settings, "anchors_rated": list(anchors.rated), "scorer_version": anchors.version}
    settings.pop("anchors_questions", None)
    settings.pop(RATERS, None)
    if anchors.name != DEFAULT_NAME:
        settings[RATERS] = raters_of(anchors)
    if questions := anchors.about.get("questions"):
        settings["anchors_questions"] = dict(questions)
    return replace(
        info, anchors=anchors.name, anchors_identity=anchors.identity, scorer=scorer, settings=settings
    )


def raters_of(anchors: AnchorSet | str) -> str:
    """Who a set's raters were and how many, as in "women (3 people)"; or what its name alone tells."""
    name, about = (anchors, {}) if isinstance(anchors, str) else (anchors.name, anchors.about)
    description = str(about.get("description", ""))
    if description.startswith("Model-labelled"):
        return "a model, and no person"
    if description.startswith("Criteria in words"):
        return "criteria in words, on which no person voted"
    group = " and ".join(f"{key} {' or '.join(values)}" for key, values in about.get("group", {}).items())
    survey, _, view = name.rpartition(" - ")
    who = f"raters with {group}" if group else "local raters"
    if survey and view in _VIEWS:
        who = _VIEWS[view]
    return f"{who} ({_head_count(about)})"


def _head_count(about: Mapping[str, Any]) -> str:
    # Older sets have only their description's count, which takes all the dimensions together.
    described = re.findall(r"from ([\d,]+) rater", str(about.get("description", "")))
    counts = [*about.get("people", {}).values()] or [int(count.replace(",", "")) for count in described]
    if not any(counts):
        return "how many people is not known"
    most = "1 person" if max(counts) == 1 else f"{max(counts):,} people"
    if min(counts) < max(counts):
        return f"{min(counts):,} to {most}, depending on the score"
    # Raters who gave no name cannot be counted.
    return f"at least {most}" if about.get("known_raters") == [] else most


def scorer_version(info: StudyInfo) -> int:
    """The version of the scorer that gave a study its scores. The first did not record itself."""
    return int(info.settings.get("scorer_version", 1))


def version_note(info: StudyInfo) -> str:
    """What to say of a study that an earlier version scored; "" for any other. Only `kernel` has changed."""
    if info.scorer != "kernel" or scorer_version(info) >= SCORER_VERSION:
        return ""
    remedy = "Rescore it" if info.anchors == DEFAULT_NAME else "Make its rating set again, and rescore it,"
    return (
        f"{info.name} was scored by version {scorer_version(info)} of the scorer. {remedy} for version "
        f"{SCORER_VERSION}, which light, weather and camera move less."
    )


def anchors_of(info: StudyInfo) -> AnchorSet:
    """The very set that scored a study, for scoring more photos alike."""
    if anchors := find_anchors(info.anchors_identity, info.anchors):
        return anchors
    raise InputError(
        f"The rating set {set_name_in(info)} has changed or gone since {info.name} was scored: "
        "rescore it first."
    )


def whose_scores(info: StudyInfo) -> str:
    """Which of a study's scores are not the worldwide default's, and whose they are; "" if all are."""
    if info.anchors in ("", DEFAULT_NAME):
        return ""
    anchors = find_anchors(info.anchors_identity, info.anchors)
    if anchors:
        source = f"the rating set “{anchors.name}”"
    elif set_name_in(info) in list_anchors():
        source = f"an earlier rating set called “{set_name_in(info)}”, not the one that now has that name"
    else:
        source = f"a rating set called “{set_name_in(info)}”, which is not on this computer"
    rated = [
        d for d in DIMENSIONS if d in (anchors.rated if anchors else info.settings.get("anchors_rated", ()))
    ]
    if not rated:
        return f"The scores follow {source}, on the dimensions that its raters judged."
    said = [f"The scores for {in_words(rated)} follow {source}."]
    if len(rated) < len(DIMENSIONS):
        said.append("The others follow the worldwide default.")
    return " ".join([*said, *rater_remarks(info)])


def rater_remarks(info: StudyInfo) -> list[str]:
    """Any question of their own that the raters were asked, and what to beware of in their set."""
    is_own = info.anchors not in ("", DEFAULT_NAME)
    anchors = find_anchors(info.anchors_identity, info.anchors) if is_own else None
    asked = [f"Raters were asked: “{text}”" for text in info.settings.get("anchors_questions", {}).values()]
    return [*asked, *(anchors.cautions if anchors else ())]


def set_name_in(info: StudyInfo) -> str:
    """The first release stored the path of a set that was given by one."""
    return PureWindowsPath(info.anchors).name.removesuffix(SUFFIX)
