"""Places that the solver did not choose, beside their photos, to be made into schemes."""

from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from streetsense.analysis.candidates import Candidates, find_candidates
from streetsense.api.drafting import Draft
from streetsense.dashboard.maps.drawing import view_of
from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.plan.desk import Desk, open_scheme
from streetsense.dashboard.plan.photos import show_place_photos
from streetsense.dashboard.plan.plan_maps import position_html, rows_of, show_streets
from streetsense.dashboard.plan.ruling_out import ask_why, show_dismissed
from streetsense.dashboard.shell.address import link, linked_choice, linked_selection
from streetsense.dashboard.shell.answers import answer_row
from streetsense.dashboard.shell.links import anchor, map_address
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.findings import findings_at
from streetsense.dashboard.workspace.sources import segment_names_of
from streetsense.inspection.records import records_stamp
from streetsense.measures.amounts import metres
from streetsense.measures.findings import COMMONPLACE
from streetsense.perception.whose_view import seen_from
from streetsense.planning.shortlists import further_places

_A_PAGE = 5
# As many as there are photos beside a place, so that each can be shown.
_MOST_CAUSES = 3
_MAP_HEIGHT = 470
# The paper prints these lists, so their places can be renamed and dismissed.
_PRINTED = ("look", "reserves")
_LISTS = {
    "look": (
        "These places look poor, but their cause or their score is not sure enough to spend on. If the "
        "photos show you a cause, press it. The paper lists those that you do not dismiss, but only the "
        "first few of those with no street, landmark, near town or name of yours to go by.",
        "There is no place to look at.",
    ),
    "reserves": (
        "These are the next best schemes, which did not fit the budget.",
        "No other poor place has a cause and a price.",
    ),
    "further": (
        "These also score below the typical street, and the neediest come first. Many are not clearly poor, "
        "so judge each by its photos, and press the cause that you see.",
        "No other place scores below the typical street.",
    ),
}


def show_other_places(desk: Desk) -> None:
    lists = {"look": desk.plan.to_look_at, "reserves": desk.plan.reserves}
    labels = {
        "look": f"Places to look at ({len(lists['look'])})",
        "reserves": f"Reserve schemes ({len(lists['reserves'])})",
        "further": "More places below typical",
        "map": "Any place on the map",
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        source = linked_choice(
            "From",
            labels,
            key="places",
            default=next((key for key, places in lists.items() if len(places)), "further"),
            widget=st.segmented_control,
            required=True,
            label_visibility="collapsed",
            clears=["from"],
        )
        if source == "further":
            lists[source] = _further_places(desk)
        if source in lists:
            about, if_empty = _LISTS[source]
            st.caption(about if len(lists[source]) else if_empty)
    if source in lists:
        _show_list(desk, lists[source], source)
    else:
        _pick_on_map(desk)
    if source in _PRINTED:
        show_dismissed(desk)


def _candidates(desk: Desk) -> Candidates:
    study, goal = seen_from(desk.study, desk.plan.view), desk.plan.goal
    return remembered(
        "Ranking the streets",
        lambda progress: find_candidates(study, goal, progress=progress),
        (study.key, goal, records_stamp(study)),
    )


def _further_places(desk: Desk) -> pd.DataFrame:
    plan = desk.plan
    tables = (plan.schemes, plan.to_look_at, plan.reserves, plan.dropped, plan.dismissed)
    listed = [segment for table in tables for own in table.get("segments", []) for segment in own]
    return further_places(_candidates(desk), listed)


def _score_words(desk: Desk, score: float) -> str:
    if pd.isna(score):
        return "It has no score."
    show = desk.plan.goal.measure(desk.study).format
    return f"It scores {show(score)}, and the typical street {show(desk.plan.typical)}."


def _finding_words(found: str, hinted: str) -> str:
    sentences = [f"Found: {found}." if found else "", f"The photos hint at: {hinted}." if hinted else ""]
    return " ".join(filter(None, sentences))


def _add(segments: list[str], draft: Draft) -> None:
    open_scheme(draft.add_scheme(segments))
    link(place=None)


def _add_with_cause(segments: list[str], finding: str, source: str, draft: Draft) -> None:
    with draft.step("Add a scheme"):
        draft.check_finding(draft.add_scheme(segments), finding, "confirmed")
    link(places=source)  # The page would else leave a list that has become empty.


def _not_dismissed(desk: Desk, segments: list[str]) -> pd.DataFrame:
    """A place's findings and hints, without those that the planner ruled out."""
    return findings_at(desk.study, rows_of(desk.study, segments)).query("decision != 'dismissed'")


def _likely_causes(found: pd.DataFrame) -> pd.DataFrame:
    """The first few of a place's findings and hints, the commonplace ones last."""
    found = found.sort_values("finding", key=lambda keys: keys.isin(COMMONPLACE), kind="stable")
    return found.drop_duplicates("finding").head(_MOST_CAUSES)


def _offer_causes(desk: Desk, segments: list[str], causes: pd.DataFrame, source: str) -> None:
    """One click makes a scheme with that finding confirmed, and its work. The list stays open."""
    if causes.empty:
        return
    st.caption("Add it, with the work for what you see:")
    with answer_row(f"causes-{segments[0]}", wrap=True):
        for cause in causes.itertuples():
            desk.button(
                plain(cause.label + ("?" if cause.is_suggestion else "")),
                partial(_add_with_cause, segments, cause.finding, source),
                key=f"cause-{segments[0]}-{cause.finding}",
                icon=":material/add:",
            )


def _show_list(desk: Desk, places: pd.DataFrame, source: str) -> None:
    count = len(places)
    rows = st.container()
    first = 0
    if count > _A_PAGE:
        pages = {start: f"{start + 1} to {min(start + _A_PAGE, count)}" for start in range(0, count, _A_PAGE)}
        first = linked_choice("More places", pages, key="from", widget=st.pills, required=True)
    for place in places.iloc[first : first + _A_PAGE].itertuples():
        words, pictures = rows.container(border=True).columns([32, 68])
        causes = _likely_causes(_not_dismissed(desk, list(place.segments)))
        with words, st.container(gap="xsmall"):
            _show_place(desk, place, causes, source)
        with pictures:
            show_place_photos(desk.study, place.segments, causes, count=_MOST_CAUSES, columns=_MOST_CAUSES)


def _show_place(desk: Desk, place: Any, causes: pd.DataFrame, source: str) -> None:
    segments = list(place.segments)
    key = segments[0]

    def dismiss(draft: Draft, reason: str) -> None:
        draft.dismiss_place(segments, reason)
        link(places=source)  # The page would else leave a list that has become empty.

    def rename(draft: Draft, name: str) -> None:
        draft.rename_place(segments, name)

    if source in _PRINTED:
        desk.field(
            st.text_input,
            "Name of the place",
            place.name,
            rename,
            key=f"place-name-{key}",
        )
    else:
        st.markdown(f"**{plain(place.name)}**")
    facts = [
        "" if pd.isna(place.length_m) else f"{metres(place.length_m)}.",
        _score_words(desk, place.score),
        _finding_words(place.findings, getattr(place, "perhaps", "")),
        f"You checked: {place.checked}." if place.checked else "",
        f"About {desk.plan.budget.money(place.cost)}." if place.cost > 0 else "",
    ]
    on_map = anchor("Open it on the Map", map_address(desk.study, segment=key))
    where = position_html(desk.study, place.geometry)
    st.html(f'<div class="ss-table">{escape(" ".join(facts))} {where} {on_map}.</div>')
    _offer_causes(desk, segments, causes, source)
    with st.container(horizontal=True, gap="xsmall"):
        desk.button("Make it a scheme", partial(_add, segments), key=f"add-{key}")
        if source in _PRINTED:
            ask_why(desk, "Dismiss", "Dismiss the place", dismiss, key=key, name=place.name, rename=rename)


def _pick_on_map(desk: Desk) -> None:
    study, schemes = desk.study, desk.plan.schemes
    segment = linked_selection("place", lambda name: bool(len(rows_of(study, [name]))), what="Street")
    map_column, side = st.columns([56, 44], gap="medium")
    with map_column:
        show_streets(
            desk,
            view_of(study.sites, width=640, height=_MAP_HEIGHT),
            lambda clicked: link(place=clicked),
            picked=[segment] if segment else [],
            height=_MAP_HEIGHT,
        )
    with side:
        if not segment:
            st.info("Click a street or a site to see its photos.")
            return
        [row] = rows_of(study, [segment])
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(segment_names_of(study)[row])}**")
            holder = next((held.rank for held in schemes.itertuples() if segment in held.segments), None)
            reason = network_of(study).segments["left_out"].iloc[row]
            if holder:
                st.button(f"Open scheme {holder}", on_click=open_scheme, args=(holder,))
            elif reason:
                st.caption(plain(f"It cannot be in a plan: {reason}."))
            else:
                desk.button("Make it a scheme", partial(_add, [segment]), type="primary")
        here = _not_dismissed(desk, [segment])
        found, hinted = ("; ".join(here["label"][here["is_suggestion"] == is_so]) for is_so in (False, True))
        score = _candidates(desk).rows["estimate"].iloc[row]
        st.caption(plain(f"{_score_words(desk, score)} {_finding_words(found, hinted)}"))
        causes = _likely_causes(here)
        if not (holder or reason):
            _offer_causes(desk, [segment], causes, "map")
        show_place_photos(study, [segment], causes, count=4, columns=2)
