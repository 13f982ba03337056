"""Storing what the owner enters as soon as they leave the box, so that nothing typed is lost.

Streamlit stops a run, and its callbacks, when the next click or entry arrives, and never calls them again. So
every run first compares each box with what was last taken from it.
"""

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

_BOXES, _PROBLEM, _CLOSINGS = "plan-boxes", "plan-problem", "plan-closings"
# A run that was told to stop may still be storing when the next one begins.
_STORING = threading.RLock()
# A box sends its text as the button goes down, and a run begins by storing it.
_ENTRY_ARRIVES_S = 0.5


@dataclass
class _Box:
    """A widget, which is replaced by one with a new `key` when the stored value changes by other means.

    A value that the browser still had in the old one can then never be taken for an entry.
    """

    stored: object
    taken: object
    store: Callable[[Any], object]
    is_text: bool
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
        boxes[key] = _Box(value, value, store, is_text=widget in (st.text_input, st.text_area))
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
            if _succeeds(partial(box.store, entered)):
                box.stored = entered
            elif not box.is_text:
                del boxes[name]
            box.taken = entered


def attempt(action: Callable[[], object]) -> bool:
    """Do something from a callback, after any entry that came before it. Says whether it was done."""
    with _STORING:
        store_entries()
        return _succeeds(action)


def await_entries() -> None:
    """From a download's thread. The click that asked for it may have ended an entry, which comes apart."""
    time.sleep(_ENTRY_ARRIVES_S)
    with _STORING:
        return


def say_problem() -> None:
    """Why the last entry or attempt was refused, if it was."""
    if problem := st.session_state.pop(_PROBLEM, ""):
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


def _boxes() -> dict[str, _Box]:
    boxes: dict[str, _Box] = st.session_state.setdefault(_BOXES, {})
    return boxes
