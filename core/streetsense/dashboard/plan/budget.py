"""The goal and the budget: in the address for a proposal, and stored for a draft."""

from typing import Any

import streamlit as st

from streetsense.analysis.named_places import district_list
from streetsense.dashboard.panels.goal_picker import choose_goal
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.prices import typed_as
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked, linked_choice
from streetsense.dashboard.shell.text import plain
from streetsense.planning.currencies import currency_names
from streetsense.planning.plans import DEFAULT_METRES
from streetsense.planning.typed import typed_figure
from streetsense.study.store import Study

# What the address holds of a proposal.
SETTINGS = ("goal", "unit", "budget", "length", "currency", "fees", "contingency", "reserve", "share")
_UNITS = {"money": "Money", "metres": "Metres"}
_PERCENT: dict[str, Any] = {"min_value": 0.0, "max_value": 100.0, "step": 1.0, "format": "%g", "width": 118}
_SHARES = {
    "fees": ("Fees (%)", "Design and supervision, as a share of the works."),
    "contingency": ("Contingency (%)", "For what cannot be foreseen, as a share of the works."),
}
_RESERVE: dict[str, Any] = {
    "width": 130,
    "placeholder": "None",
    "help": "One sum, held back for poor places whose cause is not known yet.",
}
_MOST_LETTERS = 40


def choose_budget(study: Study) -> dict[str, Any]:
    """As the options of `ss.plan`. Until a sum is typed, the budget is the usual length of street."""
    options: dict[str, Any] = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options["goal"] = choose_goal(study)
        unit = "metres"
        if is_owner():
            first = "metres" if "length" in st.query_params and "budget" not in st.query_params else "money"
            unit = linked_choice(
                "Budget in", _UNITS, key="unit", default=first, widget=st.segmented_control, required=True
            )
        if unit == "metres":
            usual = int(DEFAULT_METRES)
            options["length"] = linked(
                st.number_input, "Metres of street", key="length", default=usual, step=usual // 4, width=160
            )
        elif typed := _linked_sum("Budget", "budget", placeholder="Such as £400,000", width=170):
            options["budget"] = typed
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if unit == "money":
            extras = _choose_extras()
            options |= extras if "budget" in options else {}
        if district_list(study):
            options["shares"] = _choose_share()
    return options


def _linked_sum(label: str, key: str, **settings: Any) -> str:
    return linked(st.text_input, label, key=key, default="", max_chars=_MOST_LETTERS, **settings).strip()


def _choose_extras() -> dict[str, Any]:
    extras: dict[str, Any] = {"currency": linked_choice("Currency", _currencies(), key="currency", width=130)}
    for key, (label, meaning) in _SHARES.items():
        extras[key] = linked(st.number_input, label, key=key, default=0.0, help=meaning, **_PERCENT) / 100
    return extras | {"reserve": _linked_sum("Reserve", "reserve", **_RESERVE) or 0}


def _choose_share() -> float:
    settings = _PERCENT | {
        "width": 210,
        "help": "A share of the works, for each district that has poor streets.",
    }
    return linked(st.number_input, "Least for each district (%)", key="share", default=0.0, **settings) / 100


def _currencies(chosen: str = "") -> dict[str, str]:
    names = currency_names() | ({chosen: currency_names().get(chosen, "")} if chosen else {})
    return {"": "As typed"} | {code: f"{code} {name}" for code, name in names.items()}


def edit_budget(desk: Desk) -> None:
    """A draft's budget. Its goal stays, since its schemes were judged by that."""
    budget = desk.plan.budget

    def box(widget: Any, label: str, option: str, value: object, **settings: Any) -> None:
        def change(draft: Any, entered: Any) -> None:
            if option in _SHARES:
                entered /= 100
            elif option == "length":
                entered = typed_figure(entered, "The length")
            draft.set_details(**{option: entered})

        desk.field(widget, label, value, change, key=f"draft-{option}", **settings)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        in_money, in_metres = (budget.amount, None) if budget.is_money else (None, budget.amount)
        box(st.text_input, "Budget", "budget", typed_as(in_money), placeholder="Such as £400,000", width=170)
        box(st.text_input, "Or metres of street", "length", typed_as(in_metres), width=150)
        st.caption(plain(f"The goal is {desk.plan.goal.label}. For another, start a new plan."))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = _currencies(budget.currency) | {"": "None"}
        choices = {"options": list(names), "format_func": names.__getitem__}
        box(st.selectbox, "Currency", "currency", budget.currency, width=130, **choices)
        for key, (label, meaning) in _SHARES.items():
            box(st.number_input, label, key, round(100.0 * getattr(budget, key), 6), help=meaning, **_PERCENT)
        box(st.text_input, "Reserve", "reserve", typed_as(budget.reserve or None), **_RESERVE)
