"""The plan that is open on the page, and the one way in which the page changes it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

import streetsense as ss
from streetsense.api.drafting import Draft
from streetsense.api.planning import PlanResult
from streetsense.dashboard.plan.visitors import public_plan
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import link
from streetsense.dashboard.shell.text import plain
from streetsense.errors import StreetSenseError
from streetsense.planning.plans import Plan
from streetsense.study.partial import is_partial
from streetsense.study.store import Study

_PROBLEM, _CLOSINGS, _BEGUN = "plan-problem", "plan-closings", "plan-begun"


@dataclass
class Desk:
    """`name` is "" for the solver's proposal, which its first edit stores as a draft.

    `asked` stands for the settings that made a proposal.
    """

    result: PlanResult
    name: str = ""
    asked: str = ""

    def __post_init__(self) -> None:
        self.plan: Plan = self.result.details if is_owner() else public_plan(self.result.details)

    @property
    def study(self) -> Study:
        return self.result.study

    @property
    def can_edit(self) -> bool:
        return is_owner() and not self.plan.adopted and not is_partial(self.study.info)

    def scheme(self, rank: int) -> Any:
        """The row of the scheme with this number."""
        schemes = self.plan.schemes
        return next(schemes[schemes["rank"] == rank].itertuples())

    def draft(self) -> Draft:
        """The stored draft, which is made now if this is still a proposal."""
        if not self.name:
            taken = ss.saved_plans(self.study)
            name = next(name for number in count(1) if (name := f"Plan {number}") not in taken)
            self.result.save(name)
            self.name = name
            st.session_state[_BEGUN] = {self.asked: name}
        link(plan=self.name)
        return ss.open_draft(self.study, self.name)

    def edit(self, change: Callable[[Draft], object]) -> bool:
        """Change the draft, from a callback. Says whether that could be done."""
        return attempt(lambda: change(self.draft()))

    def button(self, label: str, change: Callable[[Draft], object], **settings: Any) -> None:
        """A button that changes the draft, and closes the fold that holds it."""
        st.button(label, on_click=closing(partial(self.edit, change)), **settings)

    def field(
        self,
        widget: Callable[..., Any],
        label: str,
        value: object,
        change: Callable[[Draft, Any], object],
        **settings: Any,
    ) -> None:
        """A `stored_field` of the draft."""
        stored_field(widget, label, value, lambda typed: change(self.draft(), typed), **settings)


def draft_begun(asked: str) -> str:
    """The draft that this session made of the proposal with these settings, if any.

    A click that ends the first edit reaches the server before the browser's address names the draft.
    """
    return str(st.session_state.get(_BEGUN, {}).get(asked, ""))


def forget_draft_begun() -> None:
    st.session_state.pop(_BEGUN, None)


def attempt(action: Callable[[], object]) -> bool:
    """Do something that only the owner may, from a callback. If it is refused, `say_problem` says why."""
    if not is_owner():
        return False
    try:
        action()
    except StreetSenseError as error:
        st.session_state[_PROBLEM] = str(error)
        return False
    return True


def say_problem() -> None:
    if problem := st.session_state.pop(_PROBLEM, ""):
        st.error(plain(problem), icon=":material/error:")


def stored_field(
    widget: Callable[..., Any],
    label: str,
    value: object,
    store: Callable[[Any], object],
    *,
    key: str,
    **settings: Any,
) -> None:
    """A widget that shows a stored `value`, and stores what the user enters as soon as they leave it."""
    shown_key = f"{key}-shown"
    # Setting it on every run would wipe what is being typed, and a refused text that only needs mending.
    if key not in st.session_state or st.session_state.get(shown_key) != value:
        st.session_state[key] = st.session_state[shown_key] = value

    def changed() -> None:
        entered = st.session_state[key]
        if attempt(lambda: store(entered)):
            st.session_state[shown_key] = entered
        elif widget not in (st.text_input, st.text_area):
            st.session_state[key] = value

    widget(label, key=key, on_change=changed, **settings)


def fold(label: str, *, key: str, inner_width: int = 380, **settings: Any) -> DeltaGenerator:
    """A popover that `closing` shuts."""
    popover = st.popover(label, key=f"{key}-{st.session_state.get(_CLOSINGS, 0)}", **settings)
    return popover.container(width=inner_width)


def closing(action: Callable[[], bool]) -> Callable[[], None]:
    """A callback that shuts the open `fold` if the action succeeds."""

    def act() -> None:
        if action():
            st.session_state[_CLOSINGS] = st.session_state.get(_CLOSINGS, 0) + 1

    return act


def open_scheme(rank: int) -> None:
    """Go to a scheme, from a callback."""
    link(step="scheme", scheme=rank, segment=None, pane=None)
