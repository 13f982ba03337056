"""A scheme's findings, each of which the planner can confirm or dismiss."""

import math
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from streetsense.api.drafting import Draft
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.entries import fold
from streetsense.dashboard.plan.plan_maps import rows_of
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.links import anchor
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.findings import findings_at, teaching_note
from streetsense.dashboard.teach.photos import evidence_html, photo_source
from streetsense.grammar import counted
from streetsense.inspection.findings import SOURCES, problem_labels
from streetsense.inspection.records import Decision
from streetsense.measures.amounts import metres

_ANSWERS = {"confirmed": "Confirm", "dismissed": "Dismiss"}
_DECIDED = {"confirmed": "Checked by the planner.", "dismissed": "Dismissed by the planner."}
_PHOTO_PX = 360


def show_scheme_findings(desk: Desk, scheme: Any) -> None:
    findings = desk.plan.findings[desk.plan.findings["rank"] == scheme.rank]
    # A row must not jump away from the pointer when it is answered.
    findings = findings.sort_values("label", kind="stable")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**What is wrong here**")
        if desk.can_edit:
            _offer_more(desk, scheme, findings)
    if findings.empty:
        st.caption("No cause was found. Most problems go unseen, so look at the photos for yourself.")
    for finding, parts in findings.groupby("finding", sort=False):
        decisions = parts["decision"].unique()
        decision = decisions[0] if len(decisions) == 1 else "unchecked"
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(_finding_html(desk, parts, decision))
            if desk.can_edit:
                desk.field(
                    st.segmented_control,
                    plain(parts["label"].iloc[0]),
                    decision if decision in _ANSWERS else None,
                    partial(_check, scheme.rank, str(finding)),
                    key=f"finding-{scheme.rank}-{finding}",
                    options=list(_ANSWERS),
                    format_func=_ANSWERS.__getitem__,
                    label_visibility="collapsed",
                )


def _check(rank: int, finding: str, draft: Draft, decision: Decision | None) -> None:
    if finding:
        draft.check_finding(rank, finding, decision or "unchecked")


def _finding_html(desk: Desk, parts: pd.DataFrame, decision: str) -> str:
    """`parts` are a finding's rows, of which there are several if its segments were judged apart."""
    found = next(parts.itertuples())
    length = parts["length_m"].sum(min_count=1)
    source = (
        counted(int(parts["seen_in"].sum()), "photo") if found.source == "photo" else SOURCES[found.source]
    )
    words = [f"From {source}{'' if math.isnan(length) else f', along {metres(length)}'}."]
    if decision in _DECIDED:
        words += [] if desk.can_edit else [_DECIDED[decision]]
    else:
        words += [_doubt_in_words(parts), teaching_note(desk.study, found)]
        if found.finding == "underpass" and found.source == "photo":
            words.append("The model may take a distant bridge or an elevated railway for one.")
    item = desk.study.checklist.get(found.finding) if found.source == "photo" else None
    tag = "s" if decision == "dismissed" else "span"
    label = f'<{tag} title="{escape(item.trust if item else "")}">{escape(found.label)}</{tag}>'
    return f'<div class="ss-line">{label}<small>{escape(" ".join(words))}</small></div>'


def _doubt_in_words(parts: pd.DataFrame) -> str:
    """Why a finding calls for no works, or for works along only a part of its length."""
    doubts = "; ".join(parts["doubt"][parts["doubt"] != ""].unique())
    if not doubts:
        return ""
    if not parts["counts"].any():
        return f"It calls for no works until you confirm it: {doubts}."
    length = parts["length_m"][parts["counts"]].sum()
    part = metres(length) if length else "a part"
    return f"Its works cover only {part}. Confirm it to add the rest, which is in doubt: {doubts}."


def _offer_more(desk: Desk, scheme: Any, findings: pd.DataFrame) -> None:
    """The checklist's other items, of which those that the photos hint at come with a photo."""
    study, rank, key = desk.study, scheme.rank, f"new-finding-{scheme.rank}"
    labels = {
        item: label for item, label in problem_labels(study).items() if item not in set(findings["finding"])
    }
    hinted = findings_at(study, rows_of(study, scheme.segments))
    hinted = hinted[hinted["finding"].isin(labels) & (hinted["photo"] >= 0)].drop_duplicates("finding")
    title = "Add a finding" + (f" ({len(hinted)} suggested)" if len(hinted) else "")
    with fold(title, key=f"more-findings-{rank}", icon=":material/add:", type="tertiary", inner_width=440):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            chosen = st.selectbox(
                "What do you see?", list(labels), index=None, format_func=labels.__getitem__, key=key
            )
            add = partial(_check, rank, chosen or "", decision="confirmed")
            desk.button("Add it", add, type="primary", disabled=not chosen)
        for found in hinted.itertuples():
            if source := photo_source(study, found.photo, side=_PHOTO_PX):
                with st.container(horizontal=True, vertical_alignment="center", key=f"asked-{found.finding}"):
                    st.html(evidence_html(study, {found.photo: source}), width=230)
                    with st.container(gap="xsmall"):
                        st.markdown(f"{plain(found.label)}?")
                        accept = partial(_check, rank, found.finding, decision="confirmed")
                        desk.button("Yes, add it", accept, key=f"accept-{rank}-{found.finding}")
        if study.has_photos:
            teach = anchor("teach it on the Checklist", address_of("checklist"))
            st.html(f'<div class="ss-table">If it is not on the list, {teach}. Then come back and:</div>')
            desk.button("Read this scheme's findings again", lambda draft: draft.refresh(rank))
