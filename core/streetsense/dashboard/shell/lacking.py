"""What a view says to a study that lacks what it needs."""

from typing import NoReturn

import streamlit as st

from streetsense.dashboard.shell.address import address_of, current_page, shown_settings
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.shell.loaders import study_names
from streetsense.dashboard.shell.pickers import FIRST_STUDY
from streetsense.dashboard.shell.text import plain


def say_lacking(message: object) -> None:
    """Say what is missing, and offer the same view of the demo that has everything."""
    st.info(plain(message), icon=":material/info:")
    shown = shown_settings().get("study")
    names = study_names()
    if shown and shown != [FIRST_STUDY] and FIRST_STUDY in names:
        with st.container(horizontal=True):
            demo = address_of(current_page(), study=FIRST_STUDY, measure=None)
            show_link(f"See this view for {names[FIRST_STUDY]}", demo)
            show_link("Add to this study", address_of("studies", resume=False))


def stop_lacking(message: object) -> NoReturn:
    """End the page with `say_lacking`. Raising `NotEnoughDataError` does the same."""
    say_lacking(message)
    st.stop()
