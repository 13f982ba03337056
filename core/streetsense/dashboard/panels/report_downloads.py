"""A report as a download, for Word, as a PDF or as a web page."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.downloads import OnClick, download_name
from streetsense.report.document import Document
from streetsense.report.files import document_bytes

_CHOICES = {".pdf": "PDF, to print", ".docx": "Word, to edit", ".html": "Web page"}


def offer_document(make: Callable[[bool], Document], name: str, *, has_linked_photos: bool = False) -> None:
    """A Report button that holds `offer_formats`."""
    with st.popover("Report", icon=":material/description:", type="primary"):
        offer_formats(make, download_name(name), has_linked_photos=has_linked_photos)


def offer_formats(
    make: Callable[[bool], Document], stem: str, *, has_linked_photos: bool, on_click: OnClick = "ignore"
) -> None:
    """A button for each format. Nothing is made until one is clicked.

    `make` runs in another thread, and must not call Streamlit. It is told whether the owner asked for linked
    photos to be fetched, which a visitor cannot.
    """
    may_fetch = has_linked_photos and is_owner()
    fetch = may_fetch and st.checkbox(
        "Fetch its photos from the web",
        key="fetch-photos",
        help="This study's photos are links. Without them, a map of what each shows stands in.",
    )
    with st.container(horizontal=True):
        for suffix, words in _CHOICES.items():
            st.download_button(
                words,
                partial(_contents, make, fetch, suffix),
                stem + suffix,
                key=f"download-report{suffix}",
                icon=":material/download:",
                on_click=on_click,
            )


def _contents(make: Callable[[bool], Document], fetch: bool, suffix: str) -> bytes:
    return document_bytes(make(fetch), suffix)
