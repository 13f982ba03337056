"""One item of the checklist: its map and standing, beside the photos that teach and check it."""

import math
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import context_layers, measure_layer
from streetsense.dashboard.maps.legends import scale_legend
from streetsense.dashboard.maps.lines import backdrop_layers
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, link, linked_choice
from streetsense.dashboard.shell.frame import explaining_errors, show_finding
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.item_forms import (
    edit_meaning,
    offer_answer_files,
    offer_removal,
    offer_undoing,
)
from streetsense.dashboard.teach.screens import ask_next, review_answers
from streetsense.grammar import counted
from streetsense.measures.colours import scale_for
from streetsense.study.checklist import ChecklistItem
from streetsense.study.item_accuracy import FEWEST_CHECKS
from streetsense.study.store import Study
from streetsense.teaching.loop import SCREEN_PHOTOS, photo_findings
from streetsense.teaching.outcome import check_result
from streetsense.teaching.pool import pool_of
from streetsense.teaching.progress import standing, teaching_notes

_STEPS = {"teach": "Teach", "check": "Check", "answers": "Answers", "works": "Works and name"}
_MAP_SIZE = (380, 300)


def show_item(study: Study, item: ChecklistItem) -> None:
    """A visitor sees where it is found and how far to trust that, and is asked nothing."""
    # The photos come first, so that they do on a phone too.
    asking, result = st.columns([70, 30]) if is_owner() else (None, st.container())
    if asking:
        with asking, explaining_errors():
            _show_step(study, item)
    with result:
        _show_result(study, item)


def _show_step(study: Study, item: ChecklistItem) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            heading = st.empty()
        look: dict[str, Any] = {
            "widget": st.segmented_control,
            "required": True,
            "label_visibility": "collapsed",
        }
        step = linked_choice("Step", _STEPS, key="step", width="content", **look)
    with heading:
        show_finding(f"Which photos show {item.phrase}?" if step in ("teach", "check") else item.label)
    if step == "teach":
        ask_next(study, item, "teach")
    elif step == "check":
        ask_next(study, item, "check")
        st.caption("These are drawn at random, and only measure it. Most may well be no.")
    elif step == "answers":
        _show_answers(study, item)
    else:
        edit_meaning(study, item)
        offer_removal(study, item)


def _show_answers(study: Study, item: ChecklistItem) -> None:
    answers = pool_of(study).answers(item)["answer"].sort_values(ascending=False, kind="stable")
    if answers.empty:
        st.info("There are no answers yet. Choose Teach, or bring in a file of answers.")
    else:
        pages = {
            page + 1: f"{page * SCREEN_PHOTOS + 1} to {min((page + 1) * SCREEN_PHOTOS, len(answers))}"
            for page in range(math.ceil(len(answers) / SCREEN_PHOTOS))
        }
        page = linked_choice("Answers, with yes first", pages, key="page", width=200)
        review_answers(study, item, answers.iloc[(page - 1) * SCREEN_PHOTOS : page * SCREEN_PHOTOS])
    offer_answer_files(study, item)
    offer_undoing(study, item)


def _show_result(study: Study, item: ChecklistItem) -> None:
    # An answer gives the study a new key. The one that teaching keeps has its sites and streets in memory.
    pool = pool_of(study)
    photos = photo_findings(study, item)
    kept = pool.study
    photos = photos[pool.counts]
    best = photos["probability"].groupby(kept.photo_sites[pool.counts]).max().reindex(range(len(kept.sites)))
    scale = scale_for(item.measure, best)
    width, height = _MAP_SIZE
    is_shown = best >= min(item.probe.threshold, best.max())
    layer = measure_layer(kept, best, item.measure, scale, shown=is_shown.to_numpy() | _lacks_streets(kept))
    view = view_of(kept.sites, width=width, height=height)
    show_map([*context_layers(kept), *backdrop_layers(kept), layer], view, key="item", height=height)
    scale_legend(scale, item.measure)

    found = f"{int(photos['found'].sum()):,} of {counted(len(photos), 'photo')}"
    said = photos["answer"].value_counts()
    tally = ", ".join(f"{said[answer]:,} {answer}" for answer in ("yes", "no", "unsure") if answer in said)
    verb = "Found" if item.is_finding else "Suggested"
    whose = "Your answers" if is_owner() and not item.model_labelled else "Answers"
    answers = f"{whose}: {tally}. " if tally else ""
    st.markdown(f"**{verb} in {found}.** {answers}")
    if result := check_result(pool, item):
        st.markdown(f"**The check.** {result}")
    st.markdown(standing(item))
    _show_accuracy(item)
    if not is_owner():
        return
    for note in teaching_notes(study, item):
        st.info(plain(note))
    with st.container(horizontal=True):
        if "yes" in said and not item.is_checked and st.query_params.get("step") != "check":
            st.button(f"Check it on {FEWEST_CHECKS} random photos", on_click=link, kwargs={"step": "check"})
        if item.is_measure:
            show_link("See it by street", address_of("map", resume=False, measure=item.column))


def _lacks_streets(study: Study) -> np.bool_:
    """With no streets beneath them, the likely sites alone would float on nothing."""
    return np.bool_(not backdrop_layers(study))


def _show_accuracy(item: ChecklistItem) -> None:
    accuracy = item.accuracy
    if accuracy is None or accuracy.is_census:
        if item.is_finding:
            st.caption(plain(item.trust))
        return
    figures = {
        "Right, of the photos that it flags": accuracy.precision or "Not known yet",
        "Found, counting the yes answers": accuracy.recall or "None is known to",
        "Share of all photos that show it": accuracy.share,
    }
    rows = "".join(
        f'<tr><td>{label}</td><td class="ss-number">{escape(str(value))}</td></tr>'
        for label, value in figures.items()
    )
    st.html(f'<div class="ss-table"><table>{rows}</table></div>')
    st.caption(
        f"From {counted(accuracy.checks, 'random check')}, with 95% ranges. “Found” counts every photo that "
        "was answered yes, so it does not say how good the model is."
    )
