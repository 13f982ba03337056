"""The streets that are pinned into every plan, or excluded from it."""

import math
from collections.abc import Callable
from functools import partial

import streamlit as st

import streetsense as ss
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.text import plain
from streetsense.planning.choices import chosen_streets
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
