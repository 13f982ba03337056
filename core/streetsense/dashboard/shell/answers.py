"""Where the planner answers for a finding. No button is a toggle, so a second click undoes nothing."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

_ICONS = {"confirmed": ":material/check:", "dismissed": ":material/close:"}


def answer_row(key: str, *, wrap: bool = False) -> DeltaGenerator:
    """A row for buttons, in which `page.js` takes a double click for one click."""
    return st.container(
        horizontal=True,
        vertical_alignment="center",
        gap="xsmall",
        wrap=wrap,
        width="stretch" if wrap else "content",
        key=f"answers-{key}",
    )


def show_decision(decision: str) -> None:
    """That a finding is "confirmed" or "dismissed"."""
    st.badge(
        decision.capitalize(), icon=_ICONS[decision], color="green" if decision == "confirmed" else "gray"
    )
