"""One scheme beside its photos: whether to keep it, what to call it, and why it is in the plan."""

from datetime import date
from functools import partial
from html import escape
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

import streetsense as ss
from streetsense.api.drafting import Draft
from streetsense.dashboard.plan import reshaping
from streetsense.dashboard.plan.desk import Desk, open_scheme
from streetsense.dashboard.plan.entries import attempt
from streetsense.dashboard.plan.photos import show_all_photos, show_scheme_photos
from streetsense.dashboard.plan.plan_maps import position_html, show_locator
from streetsense.dashboard.plan.ruling_out import ask_why
from streetsense.dashboard.plan.scheme_findings import show_scheme_findings
from streetsense.dashboard.plan.scheme_works import show_scheme_works
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import link, linked_choice
from streetsense.dashboard.shell.text import plain
from streetsense.measures.amounts import day
from streetsense.network.incidents import cite_incidents
from streetsense.planning.stored import EDITED, KEPT, PLANNER
from streetsense.planning.wording import people_sentences, scheme_sentence

_RESHAPING = {
    "resize": ("Grow or shrink", reshaping.offer_to_resize),
    "split": ("Split", reshaping.offer_to_split),
    "merge": ("Merge", reshaping.offer_to_merge),
}
_EARLIEST_BUILT = date(2000, 1, 1)


def show_each_scheme(desk: Desk, tools: DeltaGenerator) -> None:
    """The scheme that the address names. The buttons that lead on from it go in `tools`."""
    with tools:
        scheme = desk.scheme(_choose_scheme(desk))
        st.space("stretch")
        if desk.can_edit:
            _offer_verdict(desk, scheme)
        elif desk.plan.adopted and is_owner():
            _offer_to_mark_built(desk, scheme)
    pictures, words = st.columns([54, 46], gap="medium")
    with pictures, st.container(key="scheme-pane", gap="xsmall"):
        has_map = _show_pane(desk, scheme)
    with words, st.container(gap="xsmall"):
        _show_words(desk, scheme, with_locator=not has_map)


def _choose_scheme(desk: Desk) -> int:
    schemes = desk.plan.schemes
    ranks: list[int] = schemes["rank"].tolist()
    labels = {row.rank: f"{row.rank}. {row.name}{_mark(desk, row)}" for row in schemes.itertuples()}
    # A link from the Map names a segment, since a proposal's numbers change with its budget.
    segment = st.query_params.get("segment")
    first = next((row.rank for row in schemes.itertuples() if segment in row.segments), ranks[0])
    back, chooser, forward = (st.container(width="content") for _ in range(3))
    with chooser:
        rank: int = linked_choice(
            "Scheme",
            labels,
            key="scheme",
            default=first,
            clears=["pane"],
            width=340,
            label_visibility="collapsed",
        )
    place = ranks.index(rank)
    back.button(
        "Previous",
        icon=":material/chevron_left:",
        disabled=place == 0,
        on_click=open_scheme,
        args=(ranks[place - 1],),
    )
    forward.button(
        "Next",
        icon=":material/chevron_right:",
        icon_position="right",
        disabled=rank == ranks[-1],
        on_click=open_scheme,
        args=(ranks[(place + 1) % len(ranks)],),
    )
    return rank


def _mark(desk: Desk, scheme: Any) -> str:
    if desk.plan.adopted:
        return " (built)" if scheme.built else ""
    if scheme.status == EDITED:
        return " (added)" if scheme.origin == PLANNER else " (edited)"
    return " (kept)" if scheme.status == KEPT else ""


def _offer_verdict(desk: Desk, scheme: Any) -> None:
    later = [rank for rank in desk.plan.schemes["rank"].tolist() if rank > scheme.rank]

    def go_on() -> None:
        if later:
            open_scheme(later[0])
        else:
            can_add = len(desk.plan.to_look_at) and desk.plan.totals.left > 0
            link(step="places" if can_add else "overview", scheme=None, segment=None, pane=None)

    def keep(draft: Draft) -> None:
        draft.keep(scheme.rank)
        go_on()

    def drop(draft: Draft, reason: str) -> None:
        draft.drop(scheme.rank, reason)
        go_on()

    def rename(draft: Draft, name: str) -> None:
        draft.rename(scheme.rank, name)

    ask_why(desk, "Drop", "Drop the scheme", drop, key=str(scheme.rank), name=scheme.name, rename=rename)
    desk.button("Keep and go on", keep, icon=":material/check:", type="primary")


def _offer_to_mark_built(desk: Desk, scheme: Any) -> None:
    key = f"built-{scheme.rank}"

    def mark(*, is_built: bool) -> None:
        on = st.session_state[key] if is_built else None
        attempt(partial(ss.mark_built, desk.study, desk.name, scheme.rank, on))

    if scheme.built:
        st.markdown(f"Finished on {day(date.fromisoformat(scheme.built))}.", width="content")
        st.button("It was not built", on_click=partial(mark, is_built=False))
        return
    st.markdown("Finished on", width="content")
    limits: dict[str, Any] = {"min_value": _EARLIEST_BUILT, "max_value": "today"}
    st.date_input("Finished on", key=key, width=130, label_visibility="collapsed", **limits)
    st.button("Mark as built", icon=":material/task_alt:", on_click=partial(mark, is_built=True))


def _show_pane(desk: Desk, scheme: Any) -> bool:
    """Photos, or a map on which to change the scheme. Says whether it drew a map."""
    panes = {"photos": "Photos", "all": "All photos"} if desk.study.has_photos else {"photos": "Map"}
    if desk.can_edit:
        panes |= {key: _RESHAPING[key][0] for key in reshaping.ways_open(desk, scheme)}
    pane = linked_choice(
        "Show", panes, key="pane", widget=st.segmented_control, required=True, label_visibility="collapsed"
    )
    if pane in _RESHAPING:
        _RESHAPING[pane][1](desk, scheme)
    elif not desk.study.has_photos:
        show_locator(desk.study, scheme.geometry, height=420)
    elif pane == "all":
        show_all_photos(desk, scheme.rank)
    else:
        show_scheme_photos(desk, scheme.rank)
    return pane in _RESHAPING or not desk.study.has_photos


def _show_words(desk: Desk, scheme: Any, *, with_locator: bool) -> None:
    rank = scheme.rank
    if desk.can_edit:
        desk.field(
            st.text_input,
            "Name of the scheme",
            scheme.name,
            lambda draft, name: draft.rename(rank, name),
            key=f"name-{rank}",
        )
    else:
        st.subheader(plain(scheme.name), anchor=False)
    facts = [
        escape(scheme_sentence(desk.study, desk.plan, scheme)),
        position_html(desk.study, scheme.geometry),
    ]
    with st.container(horizontal=True):
        words = f'<div class="ss-table">{" ".join(facts)}</div>'
        st.container(key="scheme-facts").html(words)
        if with_locator:
            with st.container(width=270):
                show_locator(desk.study, scheme.geometry, height=175)
    show_scheme_findings(desk, scheme)
    show_scheme_works(desk, scheme)
    _show_texts(desk, scheme)
    if around := [*people_sentences(desk.study, scheme), *cite_incidents(desk.study, scheme.segments)]:
        st.markdown("\n- ".join(["**Who is here**", *map(plain, around)]))


def _show_texts(desk: Desk, scheme: Any) -> None:
    rank = scheme.rank
    if not desk.can_edit:
        for heading, text in (("Reason", scheme.reason), ("Delivery", scheme.delivery)):
            if text:
                st.markdown(f"**{heading}.** {plain(text)}")
        return
    desk.field(
        st.text_area,
        "**Your reason**, which the paper prints",
        scheme.reason,
        lambda draft, reason: draft.set_reason(rank, reason),
        key=f"reason-{rank}",
        placeholder="Why this place, and why these works?",
    )
    desk.field(
        st.text_area,
        "**Delivery notes**, which the paper prints too",
        scheme.delivery,
        lambda draft, notes: draft.set_delivery(rank, notes),
        key=f"delivery-{rank}",
        height=68,
        placeholder="Who owns the land, whose consent is needed, and what could hold it up?",
    )
