"""A place's findings and suggestions. To confirm or dismiss one is to answer for the photos that it shows."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray
from streamlit.delta_generator import DeltaGenerator

from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.answers import answer_row, show_decision
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.photos import evidence_html, photo_source
from streetsense.grammar import counted
from streetsense.inspection.findings import SOURCES, decide_finding, likeliest_suggestions, segment_findings
from streetsense.inspection.records import Decision, findings_stamp
from streetsense.inspection.seen import likely_photos, photo_chances, photo_segments
from streetsense.measures.amounts import metres
from streetsense.study.store import Study
from streetsense.teaching.answer_files import Said
from streetsense.teaching.loop import answer_photos
from streetsense.teaching.pool import can_be_shown

Rows = NDArray[np.intp]
Action = Callable[[], object]

# Dismissing answers no for each photo that is shown, so there are few enough to look at.
_MOST_PHOTOS = 3
_PHOTO_PX = 420
_ANSWER_PX = 60
# Two answers and the gap between them.
_DECISION_PX = 2 * _ANSWER_PX + 8
_DISMISSED = "teach-dismissed"


@dataclass(frozen=True)
class _Dismissal:
    """The `photos` that were last answered no, at a `place`: a study's folder and a segment's row."""

    place: tuple[Path, int]
    found: Any
    photos: Sequence[int]
    turn: int


def findings_of(study: Study) -> pd.DataFrame:
    """`segment_findings`, with suggestions, which never count, and the planner's latest checks."""
    return _findings(study, findings_stamp(study))


@cached
def _findings(study: Study, stamp: object) -> pd.DataFrame:
    outcome = study.describe(study.likeliest_outcome())
    values = study.sites[outcome.column].to_numpy(float, na_value=np.nan)
    return segment_findings(study, -values if outcome.good == "low" else values, suggestions=True)


def findings_at(study: Study, rows: Rows) -> pd.DataFrame:
    """The findings of these segments, the surest first, and then the few likeliest suggestions."""
    found = findings_of(study)
    own = found[found["row"].isin(rows)].sort_values("certainty", ascending=False, kind="stable")
    suggested = likeliest_suggestions(study, own)
    suggested = suggested[np.array([can_be_shown(study, photo) for photo in suggested["photo"]], bool)]
    return pd.concat([own[~own["is_suggestion"]], suggested]).rename(columns={"extent_m": "length_m"})


def findings_line(study: Study, row: int) -> str:
    """One segment's findings in a sentence, for the top of its panel."""
    own = findings_at(study, np.array([row]))
    labels = own["label"][~own["is_suggestion"] & (own["decision"] != "dismissed")]
    parts = [f"Found: {', '.join(labels)}."] if len(labels) else []
    if suggestions := int(own["is_suggestion"].sum()):
        parts.append(f"{counted(suggestions, 'suggestion')} to look at.")
    return " ".join(parts)


def show_findings(study: Study, row: int, *, suggestions_in: DeltaGenerator | None = None) -> None:
    """The findings and suggestions of the segment in this row.

    The suggestions follow the findings, unless they have a place of their own in `suggestions_in`.
    """
    own = findings_at(study, np.array([row]))
    # A card must not jump away from the pointer when it is answered.
    stated = own[~own["is_suggestion"]].sort_values("label", kind="stable")
    if stated.empty and study.has_findings:
        st.caption("No findings. Most problems go unseen, so look for yourself.")
    _show_cards(study, stated, row, are_suggestions=False)
    with suggestions_in or nullcontext():
        _show_cards(study, own[own["is_suggestion"]], row, are_suggestions=True)


def _show_cards(study: Study, findings: pd.DataFrame, row: int, *, are_suggestions: bool) -> None:
    """What was last answered no is no longer among the `findings`, but keeps its turn."""
    show = _show_suggestion if are_suggestions else _show_finding
    cards = [partial(show, study, found, row) for found in findings.itertuples()]
    last: _Dismissal | None = st.session_state.get(_DISMISSED)
    is_here = last and last.place == (study.folder, row) and last.found.is_suggestion == are_suggestions
    if last and is_here and last.found.finding in study.checklist:
        cards.insert(last.turn, partial(_show_dismissal, study, last))
    for turn, card in enumerate(cards):
        card(turn)


def _show_finding(study: Study, found: Any, row: int, turn: int) -> None:
    sources = _evidence(study, found.finding, row) if found.photo >= 0 else {}
    is_seen = found.source == "photo"
    is_decided = found.decision != "unchecked"
    source = counted(int(found.seen_in), "photo") if is_seen else SOURCES[found.source]
    extent = "" if math.isnan(found.length_m) else f", along {metres(found.length_m)}"
    doubt = f" It calls for no works until confirmed: {found.doubt}." if found.doubt else ""
    taught = "" if is_decided else teaching_note(study, found)
    key = f"{found.finding}-{row}"
    with _card(study, f"{'asked' if is_seen and not is_decided else 'told'}-{key}", sources):
        st.markdown(
            f"**{plain(found.label)}**",
            help=plain(study.checklist[found.finding].trust) if is_seen else None,
        )
        st.caption(plain(f"From {source}{extent}. {taught}{doubt}"))
        if is_decided:
            _offer_undo(key, found.decision, partial(_take_back, study, found, row))
        elif not is_seen:
            decide = partial(_decide, study, found, row)
            _offer(key, "Confirm", partial(decide, "confirmed"), partial(decide, "dismissed"))
        elif sources:
            _offer(key, "Confirm", *_answering(study, found, list(sources), row, turn))


def teaching_note(study: Study, found: Any) -> str:
    """Who taught the model that found something which nobody has checked at its place, or ""."""
    if found.taught:
        return "Found by a model that the planner taught, and not checked here."
    item = study.checklist.get(found.finding) if found.source == "photo" else None
    return "Taught from model-labelled photos." if item and item.model_labelled else ""


def _show_suggestion(study: Study, found: Any, row: int, turn: int) -> None:
    if not (sources := _evidence(study, found.finding, row)):
        return
    key = f"{found.finding}-suggested-{row}"
    with _card(study, f"asked-{key}", sources):
        st.markdown(f"*{plain(found.label)}?*")
        st.caption(plain(f"Only a suggestion. Does this show {study.checklist[found.finding].phrase}?"))
        _offer(key, "Accept", *_answering(study, found, list(sources), row, turn))


def _show_dismissal(study: Study, dismissal: _Dismissal, turn: int) -> None:
    def undo() -> None:
        _answer(study, dismissal.found.finding, dismissal.photos, "")
        del st.session_state[_DISMISSED]

    with _card(study, f"told-dismissal-{turn}", _sources(study, dismissal.photos)):
        st.markdown(f"**{plain(dismissal.found.label)}**")
        st.caption(f"You said no to {counted(len(dismissal.photos), 'photo')}.")
        _offer_undo("dismissal", "dismissed", undo)


def _card(study: Study, key: str, sources: dict[int, str]) -> Any:
    """Draw the photos, and give the container for the words beside them."""
    card = st.container(horizontal=True, wrap=False, key=key)
    if sources:
        card.html(evidence_html(study, sources), width=170)
    return card.container(gap=None)


def _evidence(study: Study, finding: str, row: int) -> dict[int, str]:
    """The addresses of the surest photos of a finding on a segment that can be shown, by their rows."""
    if not study.has_findings or finding not in study.checklist:
        return {}
    photos = likely_photos(study, study.checklist[finding], _photos_on(study, row))
    return _sources(study, photos[:_MOST_PHOTOS])


def _sources(study: Study, photos: Iterable[int]) -> dict[int, str]:
    return {int(photo): source for photo in photos if (source := photo_source(study, photo, side=_PHOTO_PX))}


def _answering(study: Study, found: Any, photos: Sequence[int], row: int, turn: int) -> tuple[Action, Action]:
    """What confirms a finding that these photos show, and what dismisses it."""

    def confirm() -> None:
        _answer(study, found.finding, photos[:1], "yes")
        _decide(study, found, row, "confirmed")

    def dismiss() -> None:
        _answer(study, found.finding, photos, "no")
        st.session_state[_DISMISSED] = _Dismissal((study.folder, row), found, photos, turn)

    return confirm, dismiss


def _answer(study: Study, finding: str, photos: Sequence[int], said: Said) -> None:
    answer_photos(study, finding, dict.fromkeys(study.photo_facts["file"].iloc[list(photos)], said))


def _decide(study: Study, found: Any, row: int, decision: Decision) -> None:
    decide_finding(study, [network_of(study).segments["segment"].iloc[row]], found.finding, decision)


def _take_back(study: Study, found: Any, row: int) -> None:
    """What was decided of the place, and the answers that confirm it."""
    if found.photo >= 0 and found.finding in study.checklist:
        photos = _photos_on(study, row)
        confirmed = photos[photo_chances(study, study.checklist[found.finding])[photos] == 1]
        if len(confirmed) and found.decision == "confirmed":
            _answer(study, found.finding, confirmed.tolist(), "")
    _decide(study, found, row, "unchecked")


def _offer(key: str, yes: str, confirm: Action, dismiss: Action) -> None:
    if not is_owner():
        return
    with answer_row(key):
        is_confirmed = st.button(yes, key=f"{yes}-{key}", type="tertiary", width=_ANSWER_PX)
        is_dismissed = st.button("Dismiss", key=f"Dismiss-{key}", type="tertiary", width=_ANSWER_PX)
    if is_confirmed or is_dismissed:
        _carry_out(confirm if is_confirmed else dismiss)


def _offer_undo(key: str, decision: str, undo: Action) -> None:
    """The decision fills the place of the two answers, so that Undo never comes under the pointer."""
    with answer_row(key):
        with st.container(width=_DECISION_PX):
            show_decision(decision)
        is_undone = is_owner() and st.button("Undo", key=f"Undo-{key}", type="tertiary")
    if is_undone:
        _carry_out(undo)


def _carry_out(action: Action) -> None:
    wait_for_libraries()
    with explaining_errors():
        action()
        st.rerun()


def _photos_on(study: Study, row: int) -> Rows:
    return np.flatnonzero(photo_segments(study, network_of(study)) == row)
