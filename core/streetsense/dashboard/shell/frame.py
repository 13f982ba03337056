"""What every page has: its heading, its errors in words, its progress bar."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from streetsense.dashboard.shell.access import is_owner, was_owner
from streetsense.dashboard.shell.downloads import credit
from streetsense.dashboard.shell.lacking import say_lacking
from streetsense.dashboard.shell.loaders import load_study, study_names, with_counts
from streetsense.dashboard.shell.navigation import show_tabs
from streetsense.dashboard.shell.pickers import FIRST_STUDY, choose_scorer, choose_study_name
from streetsense.dashboard.shell.text import plain
from streetsense.errors import ModelUnavailableError, NotEnoughDataError, StreetSenseError
from streetsense.study.store import Study, StudyChangedError
from streetsense.system.progress import Progress

# Each redrawing of a progress bar is a message to the browser.
_REDRAW_EVERY_S = 0.15
SIGNING_IN = "To be the owner, open the owner's link in the window from which the dashboard was last started."


def start_page(title: str, sentence: str = "") -> DeltaGenerator:
    """Begin a page with one row: its title, its entry's tabs and the `toolbar`, which is returned."""
    with st.container(horizontal=True, vertical_alignment="bottom", key="heading"):
        st.title(title, anchor=False, width="content")
        show_tabs()
        st.space("stretch")
        bar = st.container(horizontal=True, width="content", vertical_alignment="bottom")
        st.session_state.update({"page-toolbar": bar, "page-fold": st.empty(), "page-folded": None})
    st.session_state.update({"page-view-slot": st.container(key="whose-view").empty(), "page-view": ""})
    st.session_state["page-notices"] = st.container(key="notices")
    if was_owner():
        restarted = "The dashboard was restarted, so you are now a visitor. Nothing has been lost."
        st.session_state["page-notices"].info(f"{restarted} {SIGNING_IN}", icon=":material/lock:")
    if sentence:
        st.caption(sentence)
    return bar


def start_study_page(title: str, sentence: str = "", *, first: str = FIRST_STUDY) -> Study:
    """Begin a page about one study, with its picker, and the K-NN switch among the settings.

    The study `first` is shown until one is chosen.
    """
    with start_page(title, sentence):
        name = choose_study_name(study_names(), default=first, width=170)
    study = load_study(name)
    if study.info.scorer:
        with settings():
            study = load_study(name, scorer=choose_scorer())
    credit(study)
    study = with_counts(study)
    if study.info.synthetic:
        st.warning("This study is synthetic: it describes no real place.", icon=":material/science:")
    return study


def toolbar() -> DeltaGenerator:
    """The place in the heading's row for the one or two choices that matter most."""
    bar: DeltaGenerator = st.session_state["page-toolbar"]
    return bar


def settings() -> DeltaGenerator:
    """The folded place for every other choice, and for the method. Its button appears on first use."""
    if st.session_state["page-folded"] is None:
        fold = st.session_state["page-fold"].popover("Settings", icon=":material/tune:", key="settings")
        st.session_state["page-folded"] = fold.container(width=380)
    folded: DeltaGenerator = st.session_state["page-folded"]
    return folded


def show_method(text: str) -> None:
    """How the view is computed, in Markdown, at the end of the settings."""
    with settings().expander("Method"):
        st.markdown(text)


def show_finding(sentence: str) -> None:
    """What the view found, in one sentence of plain text, before its picture."""
    st.html(f'<p class="ss-finding">{escape(sentence)}</p>')


def say_if_demo(study: Study) -> None:
    """Beside a control that changes the study."""
    if study.is_demo:
        st.caption(f"{plain(study.name)} is a demo, so a change is saved as your own copy of it.")


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Show our errors as a sentence and carry on after the block. app.py puts one round every page."""
    try:
        yield
    except StudyChangedError:
        st.warning("The study changed while this page was working. Reload the page to see it as it is now.")
    except NotEnoughDataError as error:
        say_lacking(error)
    except StreetSenseError as error:
        # Why a model failed may name the server's folders, and only its owner can mend it.
        is_private = isinstance(error, ModelUnavailableError) and not is_owner()
        message = "The image model is not available. Tell this dashboard's owner." if is_private else error
        st.error(plain(message), icon=":material/error:")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that appears once work reports progress, and goes when it ends."""
    slot = st.empty()
    shown_at = 0.0

    def report(fraction: float, step: str) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > _REDRAW_EVERY_S:
            slot.progress(min(max(float(fraction), 0.0), 1.0), plain(step))
            shown_at = time.monotonic()

    try:
        yield report
    finally:
        slot.empty()
