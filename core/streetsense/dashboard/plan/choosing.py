"""Which plan is open: a stored one, or the solver's proposal for the budget in the address."""

from typing import Any

import streamlit as st

import streetsense as ss
from streetsense.dashboard.plan.budget import SETTINGS
from streetsense.dashboard.plan.desk import Desk, draft_begun, forget_draft_begun
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import link, linked_choice
from streetsense.dashboard.shell.frame import toolbar
from streetsense.dashboard.shell.remembering import remembered
from streetsense.inspection.records import records_stamp
from streetsense.planning.redacting import public_plans
from streetsense.study.store import Study

# These mean nothing in another plan.
_PLACE_IN_PLAN = ["step", "scheme", "segment", "pane", "places", "from", "place"]


def choose_plan(study: Study) -> str:
    """A stored plan's name, or "" for a proposal. The latest opens, unless the address has a budget."""
    names = ss.saved_plans(study) if is_owner() else public_plans(study)
    if not names:
        return ""
    if not st.query_params.get("plan") and (begun := draft_begun(_asked(study))) in names:
        link(plan=begun)
    is_asked = any(key in st.query_params for key in (*SETTINGS, "scores"))
    with toolbar():
        name = linked_choice(
            "Plan",
            {"": "New plan"} | {name: name for name in names},
            key="plan",
            default="" if is_asked else names[-1],
            clears=_PLACE_IN_PLAN,
            on_change=forget_draft_begun,
            width=190,
        )
        if name and is_owner():
            st.button("New plan", icon=":material/add:", on_click=_start_afresh)
    return name


def _start_afresh() -> None:
    forget_draft_begun()
    link(**dict.fromkeys(_PLACE_IN_PLAN), plan="")


def propose(study: Study, options: dict[str, Any]) -> Desk:
    """`options` are those of `ss.plan`. The page waits behind a progress bar."""
    result = remembered(
        "Choosing schemes",
        lambda progress: ss.plan(study, **options, progress=progress),
        (study.key, options, records_stamp(study)),
    )
    return Desk(result, asked=_asked(study))


def _asked(study: Study) -> str:
    return repr([study.key, *(st.query_params.get(key) for key in SETTINGS)])
