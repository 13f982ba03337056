"""Storing what the owner enters as soon as they leave the box, so that nothing typed is lost.

Streamlit stops a run, and its callbacks, when the next click or entry arrives, and never calls them again. So
every run first compares each box with what was last taken from it.
"""

import math
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.text import plain
from streetsense.errors import StreetSenseError

_BOXES = "plan-boxes"
_PROBLEM = "plan-problem"
_CLOSINGS = "plan-closings"
_DOWNLOADS = "plan-downloads"
# A run that was told to stop may still be storing when the next one begins.
_STORING = threading.RLock()
# A click's callback may run a little before its download starts, or never, if another click cuts it short.
_CALLBACK_EARLY_S = 1
_CALLBACK_LOST_S = 10


@dataclass
class _Box:
    """A widget, which is replaced by one with a new `key` when the stored value changes by other means.

    A value that the browser still had in the old one can then never be taken for an entry.
    """

    stored: object
    taken: object
    store: Callable[[Any], object]
    is_text: bool
    is_long_text: bool
    problem: str = ""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


def stored_field(
    widget: Callable[..., Any],
    label: str,
    value: object,
    store: Callable[[Any], object],
    *,
    key: str,
    **settings: Any,
) -> None:
    """A widget that shows a stored `value`. A text that is refused stays in its box, to be mended."""
    boxes = _boxes()
    if key not in boxes or boxes[key].stored != value or boxes[key].key not in st.session_state:
        is_text = widget in (st.text_input, st.text_area)
        boxes[key] = _Box(value, value, store, is_text=is_text, is_long_text=widget == st.text_area)
    boxes[key].store = store
    if widget == st.selectbox:
        settings["index"] = settings["options"].index(value)
    else:
        settings["default" if widget == st.segmented_control else "value"] = value
    widget(label, key=boxes[key].key, on_change=store_entries, **settings)


def store_entries() -> None:
    """Store whatever was entered and has not been taken yet."""
    with _STORING:
        boxes = _boxes()
        for name, box in list(boxes.items()):
            entered = st.session_state.get(box.key, box.taken)
            if entered == box.taken:
                continue
            box.problem = ""
            if _succeeds(partial(box.store, entered)):
                box.stored = entered
            elif box.is_text:
                box.problem = st.session_state.get(_PROBLEM, "")
            else:
                del boxes[name]
            box.taken = entered


def attempt(action: Callable[[], object]) -> bool:
    """Do something from a callback, after any entry that came before it. Says whether it was done.

    Nothing is done while a long text stands refused, since going on or adopting would take its box away.
    """
    with _STORING:
        store_entries()
        if any(box.is_long_text for box in _refused()):
            return False
        return _succeeds(action)


class DownloadGate:
    """Holds a download back until the entry that its click ended is stored.

    The download starts in a thread of its own, while the entry and then the click's callback come by runs.
    """

    def __init__(self) -> None:
        self._opening = threading.Condition(_STORING)
        self._opened_at = -math.inf

    def open(self) -> None:
        """The callback of a download's button."""
        with self._opening:
            store_entries()
            self._opened_at = time.monotonic()
            self._opening.notify_all()

    def wait(self) -> None:
        """From the download's thread."""
        clicked_at = time.monotonic() - _CALLBACK_EARLY_S
        with self._opening:
            self._opening.wait_for(lambda: self._opened_at > clicked_at, _CALLBACK_LOST_S)


def download_gate() -> DownloadGate:
    gate: DownloadGate = st.session_state.setdefault(_DOWNLOADS, DownloadGate())
    return gate


def say_problem() -> None:
    """Why the last entry or attempt was refused. For a text, it is said until that is mended."""
    unstored = (box.problem for box in _refused())
    if problem := st.session_state.pop(_PROBLEM, "") or next(unstored, ""):
        st.error(plain(problem), icon=":material/error:")


def fold(label: str, *, key: str, inner_width: int = 380, **settings: Any) -> DeltaGenerator:
    """A popover that `closing` shuts."""
    popover = st.popover(label, key=f"{key}-{st.session_state.get(_CLOSINGS, 0)}", **settings)
    return popover.container(width=inner_width)


def closing(action: Callable[[], object]) -> Callable[[], None]:
    """A callback that attempts the action, and shuts the open `fold` if it succeeds."""

    def act() -> None:
        if attempt(action):
            st.session_state[_CLOSINGS] = st.session_state.get(_CLOSINGS, 0) + 1

    return act


def _succeeds(action: Callable[[], object]) -> bool:
    if not is_owner():
        return False
    try:
        action()
    except StreetSenseError as error:
        st.session_state[_PROBLEM] = str(error)
        return False
    return True


def _refused() -> list[_Box]:
    """The boxes on the page whose text could not be stored."""
    return [box for box in _boxes().values() if box.problem and box.key in st.session_state]


def _boxes() -> dict[str, _Box]:
    boxes: dict[str, _Box] = st.session_state.setdefault(_BOXES, {})
    return boxes
