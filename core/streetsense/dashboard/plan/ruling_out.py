"""Dropping a scheme or dismissing a listed place, with a reason, and bringing either back."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from streetsense.api.drafting import Draft
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.entries import fold

_REASONS = (
    "It is not a poor place",
    "It is not a public street",
    "It is not ours to change",
    "Works are already planned here",
    "It has changed since the photos",
    "The photos are too poor to judge by",
)


def ask_why(desk: Desk, verb: str, confirm: str, edit: Callable[[Draft, str], object], *, key: str) -> None:
    """A fold called `verb`, whose button `confirm` gives the reason to `edit`."""
    picked_key = f"why-{verb}-{key}"
    typed_key = f"{picked_key}-words"

    def rule_out(draft: Draft) -> None:
        parts = (st.session_state[picked_key], st.session_state[typed_key].strip())
        edit(draft, ". ".join(filter(None, parts)))

    with fold(verb, key=f"{verb}-{key}", icon=":material/close:"):
        st.radio("Why?", _REASONS, index=None, key=picked_key)
        st.text_input("Or in your own words", key=typed_key)
        desk.button(confirm, rule_out, key=f"{picked_key}-go", type="primary")


def show_dropped(desk: Desk) -> None:
    _show_ruled_out(desk, "Dropped", desk.plan.dropped, lambda row, draft: draft.restore(row.rank))


def show_dismissed(desk: Desk) -> None:
    places = desk.plan.dismissed
    _show_ruled_out(desk, "Dismissed", places, lambda row, draft: draft.restore_place(row.segments))


def _show_ruled_out(
    desk: Desk, title: str, places: pd.DataFrame, restore: Callable[[Any, Draft], object]
) -> None:
    if places.empty:
        return
    st.markdown(f"**{title}**")
    for place in places.itertuples():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            reason = escape(place.reason or "No reason was given.")
            st.html(f'<div class="ss-line">{escape(place.name)}<small>{reason}</small></div>')
            if desk.can_edit:
                desk.button("Bring it back", partial(restore, place), key=f"restore-{title}-{place.rank}")
