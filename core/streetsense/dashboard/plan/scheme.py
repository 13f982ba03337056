"""One scheme: its photos, how poor it is, its findings and its works."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

import streetsense as ss
from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.panels.gallery import show_photos
from streetsense.dashboard.plan.marks import carry_out, edit_scheme
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.findings import show_findings
from streetsense.network.incidents import cite_incidents
from streetsense.planning.plans import Plan
from streetsense.planning.wording import finding_sentence, scheme_sentence, work_sentence
from streetsense.study.store import Study


def show_scheme(study: Study, plan: Plan, rank: int, *, saved_as: str) -> None:
    """A scheme of the working plan can be changed; one of a saved plan only marked as built."""
    scheme = next(plan.schemes[plan.schemes["rank"] == rank].itertuples())
    findings, works = (table[table["rank"] == rank] for table in (plan.findings, plan.works))
    can_edit = is_owner() and not saved_as
    shown = findings[findings["photo"] >= 0].groupby("photo", sort=False)["label"].agg(", ".join).to_dict()
    if scheme.photo >= 0:
        shown = {scheme.photo: "A typical view"} | shown
    words, pictures = st.columns(2) if shown else (st.container(), None)
    with words:
        st.markdown(plain(scheme_sentence(study, plan, scheme)))
        for sentence in cite_incidents(study, scheme.segments):
            st.markdown(plain(sentence))
        if scheme.note:
            st.info(plain(scheme.note), icon=":material/edit_note:")
        st.markdown("**Findings**")
        if not saved_as:
            is_own = network_of(study).segments["segment"].isin(scheme.segments)
            show_findings(study, np.flatnonzero(is_own), findings)
        elif findings.empty:
            st.caption("None. Most problems go unseen, so that does not mean that there is none.")
        else:
            st.markdown("\n\n".join(plain(finding_sentence(found)) for found in findings.itertuples()))
        lines = [f"- {plain(work_sentence(work))} {plain(work.description)}" for work in works.itertuples()]
        st.markdown("\n".join(["**Works**", *lines]))
        if can_edit:
            edit_scheme(study, scheme.segments, is_pinned=scheme.pinned, note=scheme.note)
        elif is_owner():
            _offer_to_mark_built(study, saved_as, scheme)
    if pictures:
        with pictures:
            show_photos(study, shown, list(shown.values()), columns=min(len(shown), 2))


def _offer_to_mark_built(study: Study, name: str, scheme: Any) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if scheme.built:
            if st.button("It was not built"):
                carry_out(partial(ss.mark_built, study, name, scheme.rank, None))
            return
        day = st.date_input("Finished on", min_value=date(2000, 1, 1), max_value="today", width=150)
        if st.button("Mark as built", icon=":material/task_alt:"):
            carry_out(partial(ss.mark_built, study, name, scheme.rank, day))
