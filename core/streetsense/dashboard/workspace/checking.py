"""A place's findings, which the owner can confirm or dismiss, and adding it to the plan."""

from typing import Any

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.panels.gallery import show_photos
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.workspace.sources import findings_of
from streetsense.inspection.findings import PROBLEMS, SOURCES, decide_finding
from streetsense.inspection.records import CHOICE, Decision, read_records
from streetsense.measures.findings import FINDINGS
from streetsense.network.spots import rows_at
from streetsense.study.formats.columns import counted
from streetsense.study.store import Study


def show_findings(study: Study, row: int) -> None:
    """Those of one segment, each with its source and the photo that shows it best."""
    found, segment = findings_of(study), network_of(study).segments["segment"].iloc[row]
    own = found[found["row"] == row].sort_values("certainty", ascending=False)
    if own.empty and study.has_findings:
        st.caption("No findings. The photos' checks miss much, so look for yourself.")
    for finding in own.itertuples():
        with st.container(horizontal=True, wrap=False):
            if finding.photo >= 0:
                with st.container(width=125):
                    show_photos(study, [finding.photo], columns=1)
            with st.container(gap=None):
                _show_finding(study, segment, finding)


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


def _show_finding(study: Study, segment: str, finding: Any) -> None:
    name, is_checked = finding.finding, finding.decision != "unchecked"
    is_seen = finding.source == "photo"
    st.markdown(
        f"**{PROBLEMS[name]}**" + f", {finding.decision}" * is_checked,
        help=FINDINGS[name].trust if is_seen else None,
    )
    source = counted(int(finding.seen_in), "photo") if is_seen else SOURCES[finding.source]
    st.caption(
        plain(
            f"From {source}."
            + f" It calls for no works until confirmed: {finding.doubt}." * bool(finding.doubt)
        )
    )
    if not is_owner():
        return
    choices: dict[str, Decision] = (
        {"Undo": "unchecked"} if is_checked else {"Confirm": "confirmed", "Dismiss": "dismissed"}
    )
    with st.container(horizontal=True):
        for label, decision in choices.items():
            if st.button(label, key=f"{label}-{segment}-{name}", type="tertiary"):
                decide_finding(study, [segment], name, decision)
                st.rerun()
