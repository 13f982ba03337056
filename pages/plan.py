"""Plan: from a budget to a proposal, the planner's own draft, and an adopted plan with its paper."""

import streamlit as st

import streetsense as ss
from streetsense.dashboard.plan import overview
from streetsense.dashboard.plan.adding import show_other_places
from streetsense.dashboard.plan.bar import scroll_back, show_totals, start_bar
from streetsense.dashboard.plan.budget import choose_budget, edit_budget
from streetsense.dashboard.plan.choosing import choose_plan, propose
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.entries import store_entries
from streetsense.dashboard.plan.keeping import show_keeping
from streetsense.dashboard.plan.marks import list_choices
from streetsense.dashboard.plan.plan_maps import show_plan_map
from streetsense.dashboard.plan.prices import ask_prices
from streetsense.dashboard.plan.pricing import catalogue_of
from streetsense.dashboard.plan.scheme import show_each_scheme
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.downloads import say_whose_view
from streetsense.dashboard.shell.frame import explaining_errors, show_method, start_study_page
from streetsense.planning.prices import sign_in
from streetsense.planning.wording import METHOD
from streetsense.study.partial import is_partial

study = start_study_page("Plan")
show_method(METHOD)
store_entries()
name = choose_plan(study)
desk = Desk(ss.saved_plan(study, name), name) if name else None
is_open = desk.can_edit if desk else is_owner() and not is_partial(study.info)
first = "overview" if desk else "budget"
if "segment" in st.query_params or "scheme" in st.query_params:
    first = "scheme"
bar = start_bar(is_open=is_open, has_budget=is_open or not desk, first=first)
step = bar.step
scroll_back([step, st.query_params.get("scheme"), st.query_params.get("from")])

# A proposal's settings are read on every step, and seen only on the first.
with st.container(key="plan-budget" if step == "budget" else "scripts-budget"):
    form, result = st.columns([47, 53], gap="large")
with form:
    if not desk:
        options = choose_budget(study)
        list_choices(study)
        if step == "budget" and "length" not in options:
            currency = options.get("currency") or sign_in(options.get("budget", ""))
            ask_prices(study, options["goal"], currency=currency)
    elif step == "budget":
        edit_budget(desk)
        list_choices(study)
        ask_prices(study, desk.plan.goal, currency=desk.plan.budget.currency, desk=desk)

with result if step == "budget" else st.container(), explaining_errors():
    if desk:
        say_whose_view(desk.plan.view.line)
    elif "budget" in options and catalogue_of(study)["unit_cost"].isna().all():
        st.info("No prices come with StreetSense. Once you give one, the schemes will appear here.")
    else:
        desk = propose(study, options)
if not desk:
    st.stop()
with bar.totals:
    show_totals(desk)

if step == "budget":
    with result:
        if not name and not {"budget", "length"} & set(options):
            st.info("Type your budget to begin. Until then, these are the worst 1,000 m of street.")
        overview.show_summary(desk)
        if len(desk.plan.schemes):
            show_plan_map(desk)
elif step == "places":
    show_other_places(desk)
elif step == "paper":
    show_keeping(desk)
elif step == "scheme" and len(desk.plan.schemes):
    show_each_scheme(desk, bar.tools)
else:
    overview.show_overview(desk)
