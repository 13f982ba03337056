"""What the planner decides, and the study keeps: pins, checked findings, plans, and what was built."""

from collections.abc import Sequence
from datetime import date

from streetsense.api.naming import AnyStudy, study_named
from streetsense.inspection import findings
from streetsense.inspection.records import Choice, Decision
from streetsense.planning import adopting, choices, saved


def set_choice(study: AnyStudy, segments: Sequence[str], choice: Choice) -> None:
    """Have the segments with these ids "pinned" into every plan, "excluded" from it, or left "open"."""
    choices.set_choice(study_named(study), segments, choice)


def decide_finding(study: AnyStudy, segments: Sequence[str], finding: str, decision: Decision) -> None:
    """Have a finding, such as "blank_wall", "confirmed", "dismissed" or "unchecked" on these segments."""
    findings.decide_finding(study_named(study), segments, finding, decision)


def mark_built(study: AnyStudy, plan: str, rank: int, on: date | None) -> None:
    """Note the day on which a saved plan's scheme was finished, or with None that it was not.

    A draft is adopted by this.
    """
    adopting.mark_built(study_named(study), plan, {rank: on})


def copy_plan(study: AnyStudy, name: str, new_name: str) -> None:
    """Start a new draft from a saved plan. Schemes that were built come along as dropped."""
    saved.copy_plan(study_named(study), name, new_name)


def rename_plan(study: AnyStudy, name: str, new_name: str) -> None:
    """Give a draft another name."""
    saved.rename_plan(study_named(study), name, new_name)


def remove_plan(study: AnyStudy, name: str) -> None:
    """Forget a saved plan. Pins and exclusions belong to the study, and stay."""
    saved.remove_plan(study_named(study), name)
