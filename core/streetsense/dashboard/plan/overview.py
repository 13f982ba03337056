"""A whole plan: its schemes, its sums, what was dropped, and what other budgets would buy."""

from functools import partial
from html import escape

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

import streetsense as ss
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.plan.desk import Desk, open_scheme
from streetsense.dashboard.plan.plan_maps import show_plan_map
from streetsense.dashboard.plan.ruling_out import show_dropped
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, link
from streetsense.dashboard.shell.frame import explaining_errors, progress_bar, show_finding
from streetsense.dashboard.shell.links import show_places
from streetsense.dashboard.shell.text import plain
from streetsense.measures import colours
from streetsense.planning.plans import Plan
from streetsense.planning.stored import KEPT
from streetsense.planning.wording import budgets_sentence, schemes_change

# About 25 schemes. A table that scrolls shows no sign of the rows below.
_TABLE_HEIGHT = 900
_WHAT_SOLVING_DOES = (
    "Solving again keeps what you kept or changed, leaves out what you ruled out, and fills the rest."
)
_WHY_NO_MORE = (
    "Solving spends only on places that are clearly poor and have a known cause with a price, and it found "
    "no other. To spend the rest, go through the other places, and press the cause that a photo shows you."
)


def show_overview(desk: Desk) -> None:
    plan = desk.plan
    show_summary(desk)
    left, right = st.columns([44, 56], gap="medium")
    with left:
        if len(plan.schemes):
            show_plan_map(desk)
        if plan.notes:
            st.markdown("**Worth knowing**")
            st.caption("\n".join(f"- {plain(note)}" for note in plan.notes))
    with right:
        if len(plan.schemes):
            _show_schemes(desk)
        show_sums(plan)
        _show_districts(plan)
        show_dropped(desk)
        if not desk.name and plan.budgets["share"].round(2).nunique() > 1:
            _show_budgets(plan)


def show_summary(desk: Desk) -> None:
    """The plan in a few sentences, and what the planner can do next."""
    first, stop, rest = desk.plan.summary.partition(". ")
    with st.container(gap="xxsmall"):
        show_finding(first + stop)
        st.html(f"<div>{escape(rest)}</div>")
    _offer_next_steps(desk)


def _offer_next_steps(desk: Desk) -> None:
    """Going on to the first scheme that has not been judged, and solving again."""
    if not desk.can_edit:
        return
    schemes = desk.plan.schemes
    waiting = schemes["rank"][schemes["status"] != KEPT].tolist()
    with st.container(horizontal=True, vertical_alignment="center"):
        if waiting:
            label = (
                "Go through the schemes"
                if len(waiting) == len(schemes)
                else f"Go on: {len(waiting)} to judge"
            )
            st.button(label, type="primary", on_click=open_scheme, args=(waiting[0],))
        elif len(schemes):
            st.button("Go on to adopt it", type="primary", on_click=partial(link, step="paper"))
        if len(desk.plan.to_look_at):
            label = f"Places to look at ({len(desk.plan.to_look_at)})"
            st.button(label, on_click=partial(link, step="places", places="look"))
        if _has_run_out(desk.plan):
            st.button("More places below typical", on_click=partial(link, step="places", places="further"))
        is_asked = bool(desk.name) and st.button("Solve again", icon=":material/refresh:")
    if _has_run_out(desk.plan):
        st.caption(_WHY_NO_MORE)
    elif desk.name:
        st.caption(_WHAT_SOLVING_DOES)
    if is_asked:
        with explaining_errors(), progress_bar() as progress:
            desk.change(lambda draft: draft.solve(progress=progress))
            after = ss.saved_plan(desk.study, desk.name).details
            desk.tell(f"{schemes_change(desk.plan, after)} {desk.news}")
            st.rerun()


def _has_run_out(plan: Plan) -> bool:
    """Whether money is left that the solver has no scheme for."""
    return plan.budget.is_money and plan.totals.left > 0 and plan.reserves.empty


def _show_schemes(desk: Desk) -> None:
    """Each row opens its scheme. A column that is empty throughout is left out."""
    plan, schemes = desk.plan, desk.plan.schemes
    measure = plan.goal.measure(desk.study)
    columns = {
        "Scheme": schemes["rank"].astype("str") + ". " + schemes["name"],
        "Works": schemes["works"],
        "Metres": schemes["length_m"],
        measure.label: schemes["score"].map(measure.format),
        "Cost": schemes["cost"],
        "Built": schemes["built"].replace("", None),
    }
    if is_owner() and not plan.adopted:
        columns["Kept"] = schemes["status"].map({KEPT: "Yes"})
    addresses = [address_of("plan", step="scheme", scheme=rank, pane=None) for rank in schemes["rank"]]
    formats = {"Metres": "{:,.0f}", "Cost": _money_format(plan)}
    table = pd.DataFrame(columns).dropna(axis=1, how="all")
    show_places(table, addresses, formats=formats, height=_TABLE_HEIGHT)


def _money_format(plan: Plan) -> str:
    return plan.budget.money(0).replace("0", "{:,.0f}")


def show_sums(plan: Plan) -> None:
    """The lines that add up to the total, and what is left."""
    totals = plan.totals
    if not plan.budget.is_money and not totals.total:
        return
    lines = list(totals.lines)
    if plan.budget.is_money:
        rest = ("Left", totals.left) if totals.left >= 0 else ("Over budget", -totals.left)
        lines += [("Budget", plan.budget.amount), rest]
    table = pd.DataFrame(lines, columns=["The money", "Sum"])
    show_places(table, [""] * len(table), formats={"Sum": _money_format(plan)})


def _show_districts(plan: Plan) -> None:
    table = plan.by_district
    if table.empty:
        return
    unit, pattern = ("Works", _money_format(plan)) if plan.budget.is_money else ("Metres", "{:,.0f}")
    names = {"district": "By district", "schemes": "Schemes", "amount": unit, "share": "Share"}
    formats = {unit: pattern, "Share": "{:.0%}"}
    show_places(table[list(names)].rename(columns=names), [""] * len(table), formats=formats)


def _show_budgets(plan: Plan) -> None:
    """The share of the problem that each budget takes in. It is for a proposal: edits outdate it."""
    table = plan.budgets
    bars = go.Bar(
        x=table["budget"].map(plan.budget.format),
        y=100 * table["share"],
        text=table["share"].map("{:.0%}".format),
        marker_color=[
            colours.ACCENT if own else colours.MISSING for own in table["budget"] == plan.budget.amount
        ],
        hoverinfo="skip",
    )
    layout = {"xaxis": {"title": "Budget", "type": "category"}, "yaxis_title": "% of the problem"}
    show_chart(
        go.Figure(bars, layout),
        budgets_sentence(plan),
        key="budgets",
        name="budgets",
        table=table,
        height=260,
    )
