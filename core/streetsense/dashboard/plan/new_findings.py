"""Adding a finding to a scheme: one that its photos hint at, one of the checklist, or one in new words."""

from collections.abc import Collection
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.api.drafting import Draft
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.entries import closing, fold
from streetsense.dashboard.plan.plan_maps import rows_of
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.links import anchor
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.findings import findings_at
from streetsense.dashboard.teach.photos import evidence_html, photo_source
from streetsense.inspection.findings import problem_labels
from streetsense.teaching.items import LONGEST_NAME, find_item, start_item
from streetsense.teaching.synonyms import description, problems_meant

_PHOTO_PX = 360
_FOLD_PX = 600
_MOST_MEANT = 3


def offer_new_finding(desk: Desk, scheme: Any, present: Collection[str]) -> None:
    """`present` are the keys of the findings that the scheme has."""
    study = desk.study
    rank = scheme.rank
    hinted = findings_at(study, rows_of(study, scheme.segments))
    hinted = hinted[~hinted["finding"].isin(present) & (hinted["photo"] >= 0)].drop_duplicates("finding")
    title = "Add a finding" + (f" ({len(hinted)} suggested)" if len(hinted) else "")
    key = f"more-findings-{rank}"
    with fold(title, key=key, icon=":material/add:", type="tertiary", inner_width=_FOLD_PX):
        _ask_what_is_seen(desk, rank)
        _offer_hints(desk, rank, hinted)
        if study.has_photos:
            teach = anchor("teach it on the Checklist", address_of("checklist"))
            st.html(f'<div class="ss-table">To find a thing everywhere, {teach}. Then come back and:</div>')
            desk.button("Read this scheme's findings again", lambda draft: draft.refresh(rank))


def _confirm(rank: int, finding: str, draft: Draft) -> None:
    draft.check_finding(rank, finding, "confirmed")


def _ask_what_is_seen(desk: Desk, rank: int) -> None:
    labels = problem_labels(desk.study)
    described = {key: description(desk.study.checklist, key, label) for key, label in labels.items()}
    said = st.selectbox(
        "What do you see?",
        list(labels),
        index=None,
        format_func=lambda key: described.get(key, key),
        key=f"new-finding-{rank}",
        placeholder="Choose one, or type your own words",
        accept_new_options=True,
        filter_mode="contains",
    )
    if said is None or said in labels:
        desk.button("Add it", partial(_confirm, rank, said or ""), type="primary", disabled=not said)
        return
    meant = problems_meant(described, said)[:_MOST_MEANT]
    with st.container(horizontal=True, gap="xsmall"):
        for key in meant:
            add = partial(_confirm, rank, key)
            desk.button(plain(f"Add “{labels[key]}”"), add, key=f"meant-{rank}-{key}", type="primary")
        if desk.study.has_findings and not find_item(desk.study.checklist, said):
            st.button("Add it in my own words", on_click=closing(partial(_add_own, desk, rank, said)))
        elif not meant:
            st.caption("No finding goes by those words. Add a work instead, and say why under your reason.")


def _add_own(desk: Desk, rank: int, words: str) -> None:
    """The words start an item of the checklist, which can be taught later."""
    item = start_item(desk.study, words[:LONGEST_NAME], words)
    # The desk's study has read its checklist already, and would not know the item.
    desk.change(lambda draft: _confirm(rank, item.key, ss.open_draft(desk.study.folder, draft.name)))


def _offer_hints(desk: Desk, rank: int, hinted: pd.DataFrame) -> None:
    for found in hinted.itertuples():
        if source := photo_source(desk.study, found.photo, side=_PHOTO_PX):
            with st.container(horizontal=True, vertical_alignment="center", key=f"asked-{found.finding}"):
                st.html(evidence_html(desk.study, {found.photo: source}), width=230)
                with st.container(gap="xsmall"):
                    st.markdown(f"{plain(found.label)}?")
                    accept = partial(_confirm, rank, found.finding)
                    desk.button("Yes, add it", accept, key=f"accept-{rank}-{found.finding}")
