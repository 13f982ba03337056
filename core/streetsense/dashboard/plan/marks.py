"""Controls that pin, exclude and annotate streets, and add findings. Only the owner gets them."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

import streetsense as ss
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.text import plain
from streetsense.inspection.findings import problem_labels
from streetsense.planning.choices import MOST_NOTE_LETTERS, chosen_streets
from streetsense.study.store import Study


def carry_out(change: Callable[[], object]) -> None:
    """Make a change and show the page afresh, or say why it cannot be made."""
    with explaining_errors():
        change()
        st.rerun()


def list_choices(study: Study) -> None:
    """What is pinned and excluded, with a way to undo each. It needs no plan, as pins may forbid one."""
    chosen = chosen_streets(study)
    if chosen.empty:
        return
    with st.popover(f"Pinned and excluded ({len(chosen)})", icon=":material/push_pin:"):
        for row in chosen.itertuples():
            with st.container(horizontal=True, vertical_alignment="center", width=420):
                length = "" if math.isnan(row.length_m) else f", {row.length_m:,.0f} m"
                st.markdown(plain(f"{row.choice.capitalize()}: {row.name}{length}"), width=310)
                if is_owner() and st.button("Undo", key=f"undo-{row.choice}-{row.segments[0]}"):
                    carry_out(partial(ss.set_choice, study, row.segments, "open"))


def edit_scheme(study: Study, segments: Sequence[str], *, is_pinned: bool, note: str) -> None:
    """Pin or exclude a scheme, add a finding to it, or write its note."""
    key = segments[0]
    with st.container(horizontal=True):
        if st.button(
            "Unpin" if is_pinned else "Pin", icon=":material/push_pin:", help="Keep it in every plan."
        ):
            carry_out(partial(ss.set_choice, study, segments, "open" if is_pinned else "pinned"))
        if st.button("Exclude", icon=":material/block:", help="Spend its budget elsewhere."):
            carry_out(partial(ss.set_choice, study, segments, "excluded"))
        with st.popover("Add a finding", icon=":material/add:"):
            labels = problem_labels(study)
            finding = st.selectbox("What did you see?", list(labels), format_func=labels.__getitem__)
            if st.button("Add it"):
                carry_out(partial(ss.decide_finding, study, segments, finding, "confirmed"))
        with st.popover("Note", icon=":material/edit_note:"), st.form(f"note-{key}", border=False):
            text = st.text_area(
                "Your note", note, max_chars=MOST_NOTE_LETTERS, key=f"note-text-{key}", width=360
            )
            if st.form_submit_button("Keep the note"):
                carry_out(partial(ss.set_note, study, segments, text))
