"""Plan: the schemes that a budget buys, with their findings and works."""

from typing import Any

import streamlit as st

import streetsense as ss
from streetsense.analysis.named_places import district_list
from streetsense.api.planning import PlanResult
from streetsense.dashboard.panels.goal_picker import choose_goal
from streetsense.dashboard.plan import keeping, overview
from streetsense.dashboard.plan.marks import list_choices
from streetsense.dashboard.plan.scheme import show_scheme
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, linked, linked_choice
from streetsense.dashboard.shell.downloads import say_whose_view
from streetsense.dashboard.shell.frame import settings, show_finding, show_method, start_study_page, toolbar
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.inspection.records import records_stamp
from streetsense.planning.plans import DEFAULT_METRES
from streetsense.planning.wording import METHOD
from streetsense.study.store import Study

UNITS = {"metres": "Metres", "money": "Money"}


def choose_budget(study: Study) -> dict[str, Any]:
    """As the options of `ss.plan`."""
    unit = linked_choice("Budget in", UNITS, key="unit", widget=st.segmented_control, required=True)
    label, key, usual = (
        ("Sum", "budget", 500_000) if unit == "money" else ("Metres", "length", DEFAULT_METRES)
    )
    amount = linked(st.number_input, label, key=key, default=int(usual), step=int(usual / 4), width=160)
    percent = 0.0
    if district_list(study):
        with settings():
            percent = linked(
                st.number_input,
                "Least share for each district (%)",
                key="share",
                default=0.0,
                min_value=0.0,
                max_value=100.0,
                step=1.0,
                help="It applies to the districts that have streets below par.",
            )
    return {key: amount, "shares": percent / 100}


def working_plan(study: Study) -> PlanResult:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        goal, budget = choose_goal(study), choose_budget(study)
        list_choices(study)
    if "budget" in budget and ss.works_catalogue(study)["unit_cost"].isna().all():
        st.info("No prices come with StreetSense. Enter your own to plan in money.", icon=":material/info:")
        show_link("Enter prices", address_of("works"))
        st.stop()
    return remembered(
        "Choosing schemes",
        lambda progress: ss.plan(study, goal=goal, **budget, progress=progress),
        (study.key, goal, budget, records_stamp(study)),
    )


study = start_study_page("Plan")
show_method(METHOD)
saved_as = ""
if names := ss.saved_plans(study):
    with toolbar():
        options = {"": "Working plan"} | {name: name for name in names}
        saved_as = linked_choice("Plan", options, key="plan", clears=["segment"], width=170)
result = ss.saved_plan(study, saved_as) if saved_as else working_plan(study)
plan = result.details
if saved_as:
    say_whose_view(plan.view.line)
show_finding(plan.summary)
if len(plan.schemes):
    left, right = st.columns(2)
    with left:
        overview.show_plan_map(study, plan)
    with right:
        overview.show_plan_table(study, plan)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ranks = {row.segments[0]: row.rank for row in plan.schemes.itertuples()}
        labels = {row.segments[0]: f"{row.rank}. {row.name}" for row in plan.schemes.itertuples()}
        segment = linked_choice("Scheme", labels, key="segment", width=380)
        st.space("stretch")
        keeping.offer_report(study, plan)
        keeping.offer_tables(plan)
        if is_owner() and saved_as:
            keeping.offer_to_remove(study, saved_as)
        elif is_owner():
            keeping.offer_to_save(result)
    with st.container(border=True):
        show_scheme(study, plan, ranks[segment], saved_as=saved_as)
left, right = st.columns(2)
with left:
    overview.show_budgets(plan)
with right:
    for note in plan.notes:
        st.caption(plain(note))
