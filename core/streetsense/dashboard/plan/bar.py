"""The bar that stays in view: the steps of the job, the totals, and Undo and Redo."""

import zlib
from dataclasses import dataclass
from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

import streetsense as ss
from streetsense.dashboard.maps.theme import map_colours
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.entries import say_problem
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked_choice
from streetsense.dashboard.shell.text import plain
from streetsense.grammar import counted
from streetsense.planning.stored import KEPT

_STEPS = {
    "budget": "Budget",
    "overview": "Overview",
    "scheme": "Each scheme",
    "places": "Add places",
    "paper": "Adopt and print",
}
_TO_TOP = "document.querySelector('[data-testid=stMain]').scrollTo(0, 0)"
_STYLE = """<style>
[data-testid=stLayoutWrapper]:has(> .st-key-plan-bar) {position: sticky; top: 0; z-index: 999991}
.st-key-plan-bar {padding-block: .3rem; background: color-mix(in srgb, PAPER 96%, #808c87);
    box-shadow: 0 1px rgba(128,140,135,.3)}
[data-testid=stLayoutWrapper]:has(> .st-key-plan-tools:empty) {display: none}
.ss-totals {line-height: 1.25; font-variant-numeric: tabular-nums; text-align: right}
[data-testid=stLayoutWrapper]:has(> .st-key-scheme-facts) {flex: 1 1 14rem}
[data-testid=stLayoutWrapper]:has(> .st-key-plan-totals) {flex: 1 1 28rem}
.ss-line {line-height: 1.25; overflow-wrap: anywhere}
.ss-line a {color: inherit}
:is(.ss-totals, .ss-line) small {display: block; opacity: .78}
/* The news hangs below the bar, since a bar that grew would move the page under the pointer. */
.st-key-plan-bar {position: relative}
.st-key-plan-bar :has(.ss-news) {position: static}
.ss-totals small.ss-news {position: absolute; top: 100%; right: 0; padding: .1rem .6rem; opacity: 1;
    border-radius: 0 0 .4rem .4rem; color: #fff; background: #0f766e; pointer-events: none}
.ss-totals mark {padding: 0 .3rem; border-radius: .25rem; color: #fff; background: #b3261e}
@media (min-width: 1051px) and (min-height: 720px) {
    [data-testid=stColumn]:has(.st-key-scheme-pane) {position: sticky; top: 6.6rem; align-self: flex-start}
}
</style>"""


@dataclass(frozen=True)
class Bar:
    """The chosen step, the place for `show_totals`, and a row for the step's own buttons."""

    step: str
    totals: DeltaGenerator
    tools: DeltaGenerator


def start_bar(*, is_open: bool, has_budget: bool, first: str) -> Bar:
    """A plan that `is_open` to change has every step."""
    st.html(_STYLE.replace("PAPER", map_colours()["paper"]))
    labels = dict(_STEPS)
    if not is_open:
        labels = {key: label for key, label in _STEPS.items() if key != "places"} | {"paper": "Print"}
    if not has_budget:
        del labels["budget"]
    steps = {key: f"{number}\\. {label}" for number, (key, label) in enumerate(labels.items(), 1)}
    with st.container(key="plan-bar", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            step = linked_choice(
                "Step",
                steps,
                key="step",
                default=first,
                widget=st.segmented_control,
                required=True,
                label_visibility="collapsed",
            )
            totals = st.container(
                horizontal=True, horizontal_alignment="right", vertical_alignment="center", key="plan-totals"
            )
        tools = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="plan-tools")
        say_problem()
    return Bar(step, totals, tools)


def scroll_back(place: object) -> None:
    """Start at the top of the page whenever `place` changes, as it would on a new page."""
    with st.container(key="scripts-plan"):
        st.html(
            f"<script>{_TO_TOP} // {zlib.crc32(repr(place).encode())}</script>", unsafe_allow_javascript=True
        )


def show_totals(desk: Desk) -> None:
    """What the plan takes of its budget, how far the planner has come, and the way back."""
    plan, budget = desk.plan, desk.plan.budget
    left = budget.amount - plan.spent
    rest = escape(f"{budget.format(abs(left))} {'left' if left >= 0 else 'over budget'}")
    total = f"<strong>{escape(budget.format(plan.spent))}</strong> of {escape(budget.format(budget.amount))}"
    facts = [_state(desk), counted(len(plan.schemes), "scheme")]
    if plan.adopted:
        facts.append(f"{(plan.schemes['built'] != '').sum()} built")
    elif is_owner():
        facts.append(f"{(plan.schemes['status'] == KEPT).sum()} kept")
    if budget.is_money and (unpriced := int(plan.works["cost"].isna().sum())):
        facts.append(f"{counted(unpriced, 'work')} with no cost")
    rest = rest if left >= 0 else f"<mark>{rest}</mark>"
    below = f"<small>{' · '.join(facts)}</small>"
    if desk.can_edit and desk.news:
        below += f'<small class="ss-news">Last edit: {escape(desk.news)}</small>'
    st.html(f'<div class="ss-totals" role="status">{total} · {rest}{below}</div>', width="content")
    if desk.can_edit:
        _offer_undo(desk)


def _state(desk: Desk) -> str:
    if desk.plan.adopted:
        return "Adopted"
    return "Draft, saved" if desk.name else "Proposal"


def _offer_undo(desk: Desk) -> None:
    history = ss.open_draft(desk.study, desk.name).history if desk.name else None
    done, undone = (history.done, history.undone) if history else ([], [])
    desk.button(
        "Undo",
        lambda draft: draft.undo(),
        icon=":material/undo:",
        disabled=not done,
        help=plain(done[-1]) if done else "There is nothing to undo.",
    )
    desk.button(
        "Redo",
        lambda draft: draft.redo(),
        icon=":material/redo:",
        disabled=not undone,
        help=plain(undone[-1]) if undone else "There is nothing to redo.",
    )
