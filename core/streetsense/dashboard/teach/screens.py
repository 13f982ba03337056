"""Screens of twelve photos: those that teach, those that check, and those that were answered before."""

import uuid
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Literal

import pandas as pd
import streamlit as st

from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.events import sent_event
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.photos import photo_credit, photo_source
from streetsense.errors import StreetSenseError
from streetsense.study.checklist import ChecklistItem
from streetsense.study.store import Study
from streetsense.teaching.items import item_named, latest_checklist
from streetsense.teaching.loop import SCREEN_PHOTOS, answer_photos, next_photos, undo_answers
from streetsense.teaching.pool import pool_of

Step = Literal["teach", "check", "answers"]

_SCRIPT, _STYLE = (files(__package__).joinpath(f"screen.{kind}").read_text("utf-8") for kind in ("js", "css"))
_PHOTO_PX = 640
_KEY_WORDS = (
    "Click a photo for yes. Keys: Y, N and U answer, arrows move, Space enlarges, Backspace undoes, "
    "and Enter goes on."
)
_BLANK_WORDS = (
    "These photos are links, and none could be loaded. Check the connection, or start the dashboard with "
    "STREETSENSE_PHOTOS naming a folder of copies."
)
_SCREEN = "teach-screen"
_COMPONENT = "teach-answers"
_PROBLEM = "teach-problem"


@dataclass
class _Screen:
    """The photos on show, by their rows, which stay while `purpose` does. `unseen` ones failed to load."""

    purpose: tuple[object, ...]
    rows: list[int]
    answers: dict[int, str] = field(default_factory=dict)
    unseen: frozenset[int] = frozenset()
    name: str = field(default_factory=lambda: uuid.uuid4().hex)


def ask_next(study: Study, item: ChecklistItem, step: Step) -> None:
    """The next photos to answer. They are chosen once, since a check's draw is stored."""
    screen: _Screen | None = st.session_state.get(_SCREEN)
    if screen is None or screen.purpose != _purpose(study, item, step):
        is_same_study = screen is not None and screen.purpose[:2] == _purpose(study, item, step)[:2]
        unseen = screen.unseen if screen and is_same_study else frozenset()
        rows = next_photos(study, item.key, SCREEN_PHOTOS + len(unseen), check=step == "check")
        wanted = [row for row in rows.tolist() if row not in unseen][:SCREEN_PHOTOS]
        screen = _Screen(_purpose(study, item, step), wanted, unseen=unseen)
    if not screen.rows:
        st.info("Every photo that can be shown has an answer.")
        return
    _show(study, item, step, screen)


def review_answers(study: Study, item: ChecklistItem, answers: pd.Series) -> None:
    """These earlier answers, by their photos' rows, to correct or remove."""
    screen: _Screen | None = st.session_state.get(_SCREEN)
    purpose = (*_purpose(study, item, "answers"), *answers.index)
    if screen is None or screen.purpose != purpose:
        screen = _Screen(purpose, answers.index.tolist(), dict(zip(answers.index, answers, strict=True)))
    _show(study, item, "answers", screen)


def _purpose(study: Study, item: ChecklistItem, step: Step) -> tuple[object, ...]:
    return study.folder, study.info.revision, item.key, item.words, step, len(item.screens)


def _show(study: Study, item: ChecklistItem, step: Step, screen: _Screen) -> None:
    st.session_state[_SCREEN] = screen
    if problem := st.session_state.pop(_PROBLEM, ""):
        st.error(plain(problem), icon=":material/error:")
    # The study that teaching keeps in memory has its tables read already.
    kept = pool_of(study).study
    photos = [
        {
            "source": photo_source(kept, row, side=_PHOTO_PX),
            "credit": photo_credit(kept, row),
            "answer": screen.answers.get(row),
        }
        for row in screen.rows
    ]
    data = {
        "screen": screen.name,
        "photos": photos,
        "isReview": step == "answers",
        "canUndo": bool(_last_screen(study, item, step)),
        "keyWords": _KEY_WORDS,
        "blankWords": _BLANK_WORDS,
    }
    component = st.components.v2.component("streetsense_screen", js=_SCRIPT, css=_STYLE, isolate_styles=False)
    component(data=data, key=_COMPONENT, on_done_change=lambda: _take(study, item, step, screen))


def _take(study: Study, item: ChecklistItem, step: Step, screen: _Screen) -> None:
    """Keep a screen's answers, or undo the last. As a callback, it runs before the page does."""
    done = sent_event(_COMPONENT, "done")
    if not (is_owner() and done and done["screen"] == screen.name):
        return
    # Under another name, the browser takes answers again even if these cannot be kept.
    screen.name = uuid.uuid4().hex
    try:
        if done.get("undo"):
            st.session_state[_SCREEN] = _undone(study, item, step, screen)
            return
        said = dict(zip(screen.rows, done["answers"], strict=True))
        screen.answers = {row: answer for row, answer in said.items() if answer is not None}
        screen.unseen |= said.keys() - screen.answers.keys()
        names = pool_of(study).files.iloc[list(screen.answers)]
        answer_photos(study, item.key, dict(zip(names, screen.answers.values(), strict=True)))  # type: ignore[arg-type]
        screen.purpose = (*screen.purpose, "answered")
    except StreetSenseError as error:
        st.session_state[_PROBLEM] = str(error)


def _undone(study: Study, item: ChecklistItem, step: Step, screen: _Screen) -> _Screen:
    """Take back the last screen, and show it again as it was answered, so that one slip costs one click."""
    answers = _last_screen(study, item_named(latest_checklist(study), item.key), step)
    if not answers:  # Others were given since, from elsewhere.
        return screen
    item = undo_answers(study, item.key)
    return _Screen(_purpose(study, item, step), list(answers), answers, screen.unseen)


def _last_screen(study: Study, item: ChecklistItem, step: Step) -> dict[int, str]:
    """The last answers by their rows, if this step can show them again. One key must not lose any others."""
    last = item.screens[-1].answers if item.screens else {}
    is_check = set(last) <= set(item.draw.files if item.draw else ())
    if step != ("check" if is_check else "teach") or len(last) > SCREEN_PHOTOS or "" in last.values():
        return {}
    pool = pool_of(study)
    row_of = {pool.files.iloc[row]: int(row) for row in pool.rows_of(list(last))}
    return {row_of[file]: answer for file, answer in last.items()} if len(row_of) == len(last) else {}
