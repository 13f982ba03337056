"""Dropping a scheme or dismissing a listed place, with a reason, and renaming either or bringing it back."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from streetsense.api.drafting import Draft
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.entries import fold

Rename = Callable[[Draft, str], object]

_LIST_PX = 720
_REASONS = (
    "It is not a poor place",
    "It is not a public street",
    "It is not ours to change",
    "Works are already planned here",
    "It has changed since the photos",
    "The photos are too poor to judge by",
)


def ask_why(
    desk: Desk,
    verb: str,
    confirm: str,
    edit: Callable[[Draft, str], object],
    *,
    key: str,
    name: str,
    rename: Rename,
) -> None:
    """A fold called `verb`, whose button `confirm` gives the reason to `edit` and a name to `rename`."""
    picked_key = f"why-{verb}-{key}"
    typed_key = f"{picked_key}-words"
    name_key = f"{picked_key}-name"

    def rule_out(draft: Draft) -> None:
        parts = (st.session_state[picked_key], st.session_state[typed_key].strip())
        with draft.step(f"{verb} {name}"):
            if new_name := st.session_state[name_key].strip():
                rename(draft, new_name)
            edit(draft, ". ".join(filter(None, parts)))

    with fold(verb, key=f"{verb}-{key}", icon=":material/close:"):
        st.radio("Why?", _REASONS, index=None, key=picked_key)
        st.text_input("Or in your own words", key=typed_key)
        st.text_input("A better name, as the paper will list it", key=name_key, placeholder=name)
        desk.button(confirm, rule_out, key=f"{picked_key}-go", type="primary")


def show_dropped(desk: Desk) -> None:
    _show_ruled_out(
        desk,
        "Dropped",
        desk.plan.dropped,
        rename=lambda row, draft, name: draft.rename(row.rank, name),
        restore=lambda row, draft: draft.restore(row.rank),
    )


def show_dismissed(desk: Desk) -> None:
    _show_ruled_out(
        desk,
        "Dismissed",
        desk.plan.dismissed,
        rename=lambda row, draft, name: draft.rename_place(row.segments, name),
        restore=lambda row, draft: draft.restore_place(row.segments),
    )


def _show_ruled_out(
    desk: Desk,
    title: str,
    places: pd.DataFrame,
    *,
    rename: Callable[[Any, Draft, str], object],
    restore: Callable[[Any, Draft], object],
) -> None:
    if places.empty:
        return
    st.markdown(f"**{title}**")
    for place in places.itertuples():
        key = f"{title}-{place.rank}"
        reason = f"<small>{escape(place.reason or 'No reason was given.')}</small>"
        if not desk.can_edit:
            st.html(f'<div class="ss-line">{escape(place.name)}{reason}</div>')
            continue
        with st.container(gap="xxsmall", width=_LIST_PX):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                desk.field(
                    st.text_input,
                    f"Name of the {title.lower()} place",
                    place.name,
                    partial(rename, place),
                    key=f"name-{key}",
                    label_visibility="collapsed",
                )
                desk.button("Bring it back", partial(restore, place), key=f"restore-{key}")
            st.html(f'<div class="ss-line">{reason}</div>')
