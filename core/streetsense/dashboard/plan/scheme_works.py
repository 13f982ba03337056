"""A scheme's works: their quantities and prices, or lump sums, and what else could be done instead."""

import math
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from streetsense.api.drafting import Draft
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.entries import fold
from streetsense.dashboard.plan.prices import PER_UNIT, keep_price, typed_as
from streetsense.dashboard.plan.pricing import catalogue_of
from streetsense.dashboard.shell.text import plain
from streetsense.planning.stored import LUMP_SUM, PLANNER
from streetsense.planning.wording import quantity_basis, work_sentence
from streetsense.planning.works import UNEXPLAINED

_QUANTITIES = {"metre": "Metres", "each": "How many", "lamp": "Lamps"}
_BOX = 104


def show_scheme_works(desk: Desk, scheme: Any) -> None:
    plan = desk.plan
    works = plan.works[plan.works["rank"] == scheme.rank]
    cost = "" if math.isnan(scheme.cost) else f": {plain(plan.budget.money(scheme.cost))}"
    st.markdown(f"**Works{cost}**")
    if not desk.can_edit:
        lines = [work_sentence(plan, work) for work in works.itertuples()]
        st.markdown("\n".join(f"- {plain(line)}" for line in lines) or "None.")
        return
    catalogue = catalogue_of(desk.study)
    catalogue = catalogue[~catalogue["work"].isin(works["work"])]
    for work in works.itertuples():
        with st.container(border=True, gap="xxsmall"):
            _edit_work(desk, scheme.rank, work, catalogue)
    with st.container(horizontal=True, vertical_alignment="center"):
        _offer_another(desk, scheme.rank, catalogue)
        if len(works) > 1 and LUMP_SUM not in set(works["work"]):
            _offer_one_sum(desk, scheme.rank)


def _offer_one_sum(desk: Desk, rank: int) -> None:
    key = f"one-sum-{rank}"
    with fold("One sum for all", key=f"{key}-fold", type="tertiary"):
        st.text_input("A lump sum that covers all these works", key=key)
        desk.button("Use this sum", lambda draft: draft.set_sum(rank, st.session_state[key]), type="primary")


def _edit_work(desk: Desk, rank: int, work: Any, others: pd.DataFrame) -> None:
    key = f"{rank}-{work.work}"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(f'<div class="ss-line">{escape(work.work)}<small>{escape(work.description)}</small></div>')
        if work.work != LUMP_SUM:
            _offer_instead(desk, rank, work, others)
        desk.button(
            "Remove", lambda draft: draft.remove_work(rank, work.work), key=f"remove-{key}", type="tertiary"
        )
    if work.finding == UNEXPLAINED:
        st.caption("No finding here calls for a work. Add a finding or a work, or drop the scheme.")
        return

    def box(label: str, option: str, figure: float, **settings: Any) -> None:
        desk.field(
            st.text_input,
            label,
            typed_as(figure),
            partial(_change_figure, desk, rank, work, option),
            key=f"{option}-{key}",
            width=_BOX,
            **settings,
        )

    has_sum = not math.isnan(work.lump_sum)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        if work.work == LUMP_SUM:
            box("Sum", "lump_sum", work.lump_sum)
        else:
            if work.origin == PLANNER and work.work not in set(catalogue_of(desk.study)["work"]):
                _choose_unit(desk, rank, work)
            box(_QUANTITIES[work.unit], "quantity", work.quantity)
            box(f"Price {PER_UNIT[work.unit]}", "price", work.unit_cost, disabled=has_sum)
            box("Or a lump sum", "lump_sum", work.lump_sum)
        cost = "Included" if work.included else desk.plan.budget.money(work.cost)
        st.html(f'<div class="ss-totals" style="padding-bottom:.6rem"><strong>{escape(cost)}</strong></div>')
    if work.work != LUMP_SUM:
        _say_basis(desk, rank, work)


def _say_basis(desk: Desk, rank: int, work: Any) -> None:
    """Whose figure the quantity is. A length that no street line gives is an allowance until measured."""
    has_no_line = work.unit != "each" and math.isnan(desk.scheme(rank).length_m)
    if work.provisional:
        whose = "Your figure" if work.own_quantity else "That length"
        st.caption(f"{whose} is printed as an allowance, until you have measured it.")
    elif work.own_quantity:
        basis = quantity_basis(desk.plan, work)
        st.caption(f"The paper marks that quantity as {basis}. Empty its box to have it worked out.")
    if work.provisional or has_no_line:
        desk.field(
            st.checkbox,
            "I measured it",
            not work.provisional,
            lambda draft, measured: draft.change_work(rank, work.work, measured=measured),
            key=f"measured-{rank}-{work.work}",
        )


def _choose_unit(desk: Desk, rank: int, work: Any) -> None:
    """For a work of the planner's own. A new unit clears the price, which was for the old one."""
    desk.field(
        st.selectbox,
        "Priced",
        work.unit,
        lambda draft, unit: draft.change_work(rank, work.work, unit=unit),
        key=f"unit-{rank}-{work.work}",
        options=list(PER_UNIT),
        format_func=PER_UNIT.__getitem__,
        width=_BOX,
    )


def _change_figure(desk: Desk, rank: int, work: Any, option: str, draft: Draft, typed: str) -> None:
    """The first price that a work of the catalogue is given serves every scheme, so it is typed only once."""
    catalogue = catalogue_of(desk.study)
    lacking = catalogue["work"][catalogue["unit_cost"].isna() & (catalogue["unit"] == work.unit)]
    if option == "price" and math.isnan(work.unit_cost) and work.work in set(lacking):
        keep_price(desk.study, work.work, typed, currency=desk.plan.budget.currency)
        draft.reprice()
    else:
        terms: Any = {option: typed}
        draft.change_work(rank, work.work, **terms)


def _offer_instead(desk: Desk, rank: int, work: Any, others: pd.DataFrame) -> None:
    """The works that answer the same finding come first."""
    alike = others[others["finding"] == work.finding].drop_duplicates("work")
    key = f"instead-{rank}-{work.work}"

    def swap(other: str, draft: Draft) -> None:
        draft.swap_work(rank, work.work, other)

    with fold("Swap", key=f"swap-{rank}-{work.work}", type="tertiary", inner_width=420):
        for other in alike.itertuples():
            with st.container(gap="xxsmall"):
                desk.button(plain(other.work), partial(swap, other.work), key=f"{key}-{other.work}")
                st.caption(plain(other.description))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = "Or any other work" if len(alike) else "Do this instead"
            chosen = _choose_work(label, others, key=key)
            desk.button("Swap them", partial(swap, chosen or ""), key=f"{key}-go", disabled=not chosen)


def _offer_another(desk: Desk, rank: int, others: pd.DataFrame) -> None:
    key = f"new-work-{rank}"

    def add() -> None:
        work, st.session_state[key] = st.session_state[key], None
        if work:
            desk.edit(lambda draft: draft.add_work(rank, work))

    _choose_work(
        "Add a work",
        others,
        key=key,
        on_change=add,
        accept_new_options=True,
        placeholder="Add a work: choose one, or type your own",
        label_visibility="collapsed",
    )


def _choose_work(label: str, works: pd.DataFrame, **settings: Any) -> str | None:
    """Each option says what the work includes, and can be found by those words."""
    described = {
        row.work: " · ".join(filter(None, [row.work, row.description])) for row in works.itertuples()
    }
    chosen: str | None = st.selectbox(
        label,
        list(described),
        index=None,
        format_func=lambda work: described.get(work, work),
        filter_mode="contains",
        **settings,
    )
    return chosen
