"""Choosing a goal, for the pages that act on one."""

import streamlit as st

from streetsense.analysis.directions import open_directions, store_direction
from streetsense.analysis.goals import GOALS, Goal, available_goals, default_goal, directed, has_main_scores
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked, linked_choice
from streetsense.dashboard.shell.loaders import cached
from streetsense.errors import NotEnoughDataError
from streetsense.measures import Better
from streetsense.study.store import Study

_OWN = "own-weights"
_BETTER: dict[Better, str] = {"high": "Higher", "low": "Lower"}


def choose_goal(study: Study) -> Goal:
    """A single measure, which is Safe at first; one of the three blends; or the user's own weights."""
    goals = _goals(study)
    [first] = default_goal(study).weights
    options = {key: goal.label for key, goal in goals.items()}
    if has_main_scores(study):
        options = (
            {key: options[key] for key in (first, *GOALS) if key in options}
            | {_OWN: "Your own weights"}
            | options
        )
    key = linked_choice("Goal", options, key="goal", default=first, width=200)
    if key == _OWN:
        weights: dict[str, float] = {}
        for column in GOALS["safety"].weights:
            measure = study.describe(column)
            label = measure.label if measure.good == "high" else f"Not {measure.label.lower()}"
            limits = {"min_value": 0, "max_value": 100, "step": 5, "width": 120}
            weights[column] = linked(st.slider, label, key=f"weight-{column}", default=25, **limits)
        return Goal("Your goal", weights)
    if key in GOALS:
        st.caption(f"It counts {goals[key].recipe(study)}.", width=220)
    own = open_directions(study, goals[key].shares)
    return directed(study, goals[key], {column: _choose_direction(study, column) for column in own})


def _choose_direction(study: Study, column: str) -> Better:
    """The owner's answer is stored with the study. A visitor's lasts for their visit, in this study only."""
    measure = study.describe(column)
    better = st.segmented_control(
        "Which is better?",
        list(_BETTER),
        default=measure.good,
        format_func=_BETTER.__getitem__,
        required=True,
        key=f"better-{study.key}-{column}",
        persist_state="session",
    )
    if better is None:
        raise NotEnoughDataError(f"To rank places by {measure.label}, say whether higher or lower is better.")
    if better != measure.good and is_owner():
        store_direction(study, column, better)
        st.rerun()
    return better


@cached
def _goals(study: Study) -> dict[str, Goal]:
    return available_goals(study)
