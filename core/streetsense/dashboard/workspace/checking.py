"""Adding a place to the plan."""

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.inspection.records import CHOICE, read_records
from streetsense.network.spots import rows_at
from streetsense.study.store import Study


def offer_planning(study: Study, rows: NDArray[np.intp], label: str = "Add to the plan") -> None:
    """The owner's button that pins these segments into every plan, or takes the pin out."""
    network = network_of(study)
    if not is_owner() or not len(rows) or not network.segments["walkable"].iloc[rows].all():
        return
    marks = [mark for mark in read_records(study).marks if mark.subject == CHOICE]
    pinned = np.zeros(len(network.segments), bool)
    for mark, marked in zip(marks, rows_at(study, network, [mark.spot for mark in marks]), strict=True):
        pinned[marked] = mark.value == "pinned"
    is_in = bool(pinned[rows].all())
    with st.container(horizontal=True, vertical_alignment="center"):
        if is_in:
            show_link("In the plan", address_of("plan"))
        is_pressed = st.button("Take it out", type="tertiary") if is_in else st.button(label, type="primary")
    if is_pressed:
        wait_for_libraries()
        from streetsense.planning.choices import set_choice

        set_choice(study, network.segments["segment"].iloc[rows], "open" if is_in else "pinned")
        st.rerun()
