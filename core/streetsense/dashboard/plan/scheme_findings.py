"""A scheme's findings, each of which the planner can confirm or dismiss."""

import math
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.new_findings import offer_new_finding
from streetsense.dashboard.shell.answers import answer_row, show_decision
from streetsense.dashboard.teach.findings import teaching_note
from streetsense.grammar import counted
from streetsense.inspection.findings import SOURCES
from streetsense.inspection.records import Decision
from streetsense.measures.amounts import metres

_ANSWERS: dict[Decision, str] = {"confirmed": "Confirm", "dismissed": "Dismiss"}
_DECIDED = {"confirmed": "Checked by the planner.", "dismissed": "Dismissed by the planner."}
# Fits a button or the decision that replaces it, so that nothing moves under the pointer.
_ANSWER_PX = 104


def show_scheme_findings(desk: Desk, scheme: Any) -> None:
    findings = desk.plan.findings[desk.plan.findings["rank"] == scheme.rank]
    # A row must not jump away from the pointer when it is answered.
    findings = findings.sort_values("label", kind="stable")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**What is wrong here**")
        if desk.can_edit:
            offer_new_finding(desk, scheme, set(findings["finding"]))
    if findings.empty:
        st.caption("No cause was found. Most problems go unseen, so look at the photos for yourself.")
    for finding, parts in findings.groupby("finding", sort=False):
        decisions = parts["decision"].unique()
        decision = decisions[0] if len(decisions) == 1 else "unchecked"
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(_finding_html(desk, parts, decision))
            if desk.can_edit:
                _offer_answers(desk, scheme, str(finding), decision)


def _offer_answers(desk: Desk, scheme: Any, finding: str, decision: str) -> None:
    """A decision takes the place of the button that made it. Undo is for those made in this draft."""
    key = f"{scheme.rank}-{finding}"

    def offer(label: str, answer: Decision, **settings: Any) -> None:
        desk.button(
            label,
            lambda draft: draft.check_finding(scheme.rank, finding, answer),
            key=f"{answer}-{key}",
            **settings,
        )

    with answer_row(key):
        if finding in scheme.checks or any(part["finding"] == finding for part in scheme.part_checks):
            offer("Undo", "unchecked", type="tertiary")
        for answer, label in _ANSWERS.items():
            with st.container(width=_ANSWER_PX):
                if answer == decision:
                    show_decision(decision)
                else:
                    offer(label, answer, width="stretch")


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
    elif (parts["decision"] == "confirmed").any():
        words += ["Only a part of it is checked by the planner.", _doubt_in_words(parts)]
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
