"""Slow work, done in a thread so that its page keeps answering, and remembered for every visitor."""

import importlib
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import Any, TypeVar

import streamlit as st

from streetsense.dashboard.shell.refreshing import show_refreshing
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.system.progress import Progress

Result = TypeVar("Result")

KEPT_S = 1800
# A page waits this long for a result. After that it shows progress, and looks again at this interval.
_PATIENCE_S = 0.5
_LOOK_EVERY_S = 0.3
# A page that can go on without the result waits only this long.
_BRIEF_PATIENCE_S = 0.1
# Two threads that enter one package by different modules can each find the other's half imported.
_IMPORTING = threading.Lock()


class _Work:
    """One computation. It stops at its next report of progress once it is no longer wanted."""

    def __init__(self, compute: Callable[[Progress], Any], step: str) -> None:
        self.outcome: Future[Any] = Future()
        self.fraction = 0.0
        self.step = step
        self.is_wanted = True
        # A daemon, so that stopping the server does not wait for a fit.
        threading.Thread(target=self._run, args=(compute,), daemon=True).start()

    def _run(self, compute: Callable[[Progress], Any]) -> None:
        try:
            wait_for_libraries()
            self.outcome.set_result(compute(self._report))
        except Exception as error:  # noqa: BLE001 (the page raises it again)
            self.outcome.set_exception(error)

    def _report(self, fraction: float, step: str) -> None:
        if not self.is_wanted:
            raise CancelledError
        self.fraction = min(max(float(fraction), 0.0), 1.0)
        self.step = step


@st.cache_resource(max_entries=16, ttl=KEPT_S, show_spinner=False)
def _shared(step: str, key: str, _compute: Callable[[Progress], Any]) -> _Work:
    return _Work(_compute, step)


def remembered(step: str, compute: Callable[[Progress], Result], *key: object) -> Result:
    """What `compute` gives for this key. Until that is known, the page ends here with a progress bar.

    `step` names the work for the user. It goes on while they look at other pages, and stops if they ask for
    the same step with another key. `compute` must not call Streamlit.
    """
    name = repr(key)
    slot = f"awaited-{step}"
    awaited_name, awaited = st.session_state.get(slot, ("", None))
    work = awaited if awaited_name == name else _shared(step, name, compute)
    if not work.outcome.done():
        if awaited:
            awaited.is_wanted = False
        work.is_wanted = True
        st.session_state[slot] = (name, work)
        if not wait([work.outcome], _PATIENCE_S).done:
            show_refreshing(lambda: _show_progress(work), every_s=_LOOK_EVERY_S, key=slot)
            st.stop()
    if st.session_state.get(slot, ("",))[0] == name:
        del st.session_state[slot]
    error = work.outcome.exception()
    if error and not isinstance(error, InputError):  # only bad input is sure to fail again
        _shared.clear(step, name, compute)
    if isinstance(error, CancelledError):
        return remembered(step, compute, *key)
    result: Result = work.outcome.result()
    return result


def when_ready(step: str, compute: Callable[[Progress], Result], *key: object) -> Result | None:
    """As `remembered`, but the page goes on with None, and runs again once the result is known."""
    work = _shared(step, repr(key), compute)
    if wait([work.outcome], _BRIEF_PATIENCE_S).done:
        return remembered(step, compute, *key)
    show_refreshing(lambda: _await_quietly(work, step), every_s=_LOOK_EVERY_S, key=step)
    return None


def _await_quietly(work: _Work, step: str) -> None:
    if work.outcome.done():
        st.rerun()
    with st.container(key=f"working-{step}"):
        st.caption(f"{plain(step)}…")


def _show_progress(work: _Work) -> None:
    work.is_wanted = True
    if work.outcome.done():
        st.rerun()
    with st.container(key="working", height=440, border=False):
        st.progress(work.fraction, plain(work.step))
        st.caption("You can change the settings or look at other pages meanwhile.")


@st.cache_resource(show_spinner=False)
def load_ahead(*modules: str) -> None:
    """Import, once, what the page's controls will need, while the user is still looking at the page."""

    def load(_: Progress) -> None:
        with _IMPORTING:
            for module in modules:
                importlib.import_module(module)

    _Work(load, "")


def wait_for_libraries() -> None:
    """Call before a page's own thread imports a heavy library."""
    with _IMPORTING:
        return
