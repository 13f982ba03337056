"""The plan that is open on the page, and the one way in which the page changes it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import streamlit as st

import streetsense as ss
from streetsense.api.drafting import Draft
from streetsense.api.planning import PlanResult
from streetsense.dashboard.plan.entries import attempt, closing, download_gate, stored_field
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import link
from streetsense.dashboard.shell.downloads import OnClick
from streetsense.planning.plans import Plan
from streetsense.planning.redacting import public_plan
from streetsense.planning.wording import cost_change, schemes_added
from streetsense.study.partial import is_partial
from streetsense.study.store import Study

_BEGUN = "plan-begun"
_NEWS = "plan-news"
_FIRST_NAME = "Plan {}"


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

    @property
    def is_unnamed(self) -> bool:
        """Whether it has no name but the one that its first edit gave it."""
        return not self.name or bool(re.fullmatch(_FIRST_NAME.format(r"\d+"), self.name))

    def scheme(self, rank: int) -> Any:
        """The row of the scheme with this number."""
        schemes = self.plan.schemes
        return next(schemes[schemes["rank"] == rank].itertuples())

    def to_download(self) -> tuple[Callable[[], Plan], OnClick]:
        """What gives a download's thread the plan, with all that was typed, and its button's `on_click`."""
        if not self.can_edit:
            return lambda: self.plan, "ignore"
        gate = download_gate()

        def latest() -> Plan:
            gate.wait()
            return ss.saved_plan(self.study, self.name).details if self.name else self.plan

        return latest, gate.open

    def change(self, edit: Callable[[Draft], object]) -> None:
        """Edit the draft, which is stored now if this is still a proposal."""
        if not self.name:
            taken = ss.saved_plans(self.study)
            name = next(name for number in count(1) if (name := _FIRST_NAME.format(number)) not in taken)
            self.result.save(name)
            self.name = name
        try:
            draft = ss.open_draft(self.study, self.name)
            before = draft.plan.details
            edit(draft)
            after = ss.saved_plan(self.study, self.name).details
            self.tell(f"{schemes_added(before, after)} {cost_change(before, after)}".strip())
        finally:
            # Only now, since Streamlit may stop a run wherever it is called.
            st.session_state[_BEGUN] = {self.asked: self.name}
            link(plan=self.name)

    def tell(self, news: str) -> None:
        """Have the bar say this of the last edit, until the next one."""
        st.session_state[_NEWS] = {(self.study.folder, self.name): news}

    @property
    def news(self) -> str:
        return str(st.session_state.get(_NEWS, {}).get((self.study.folder, self.name), ""))

    def edit(self, edit: Callable[[Draft], object]) -> None:
        """`change` for a callback: the bar says why an edit was refused."""
        attempt(partial(self.change, edit))

    def button(self, label: str, edit: Callable[[Draft], object], **settings: Any) -> None:
        """A button that changes the draft, and closes the fold that holds it."""
        st.button(label, on_click=closing(partial(self.change, edit)), **settings)

    def field(
        self,
        widget: Callable[..., Any],
        label: str,
        value: object,
        edit: Callable[[Draft, Any], object],
        **settings: Any,
    ) -> None:
        """A `stored_field` of the draft."""

        def store(entered: object) -> None:
            self.change(lambda draft: edit(draft, entered))

        stored_field(widget, label, value, store, **settings)


def draft_begun(asked: str) -> str:
    """The draft that this session made of the proposal with these settings, if any.

    A click that ends the first edit reaches the server before the browser's address names the draft.
    """
    return str(st.session_state.get(_BEGUN, {}).get(asked, ""))


def forget_draft_begun() -> None:
    st.session_state.pop(_BEGUN, None)


def open_scheme(rank: int) -> None:
    """Go to a scheme, from a callback."""
    link(step="scheme", scheme=rank, segment=None, pane=None)
