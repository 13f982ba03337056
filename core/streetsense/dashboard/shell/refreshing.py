"""A part of a page that is drawn again every so often, such as a progress bar.

Streamlit's own `run_every` asks for the part again even while a link is being followed. That request names
the old page, and the browser then wipes the new one. The timer in `refreshing.js` waits instead.
"""

import zlib
from collections.abc import Callable
from importlib.resources import files

import streamlit as st

_SCRIPT = files(__package__).joinpath("refreshing.js").read_text("utf-8")


def show_refreshing(show: Callable[[], None], *, every_s: float, key: str) -> None:
    """Draw `show` now, and again at this interval without the rest of the page."""
    name = f"refresh-{zlib.crc32(key.encode())}"

    @st.fragment
    def with_timer() -> None:
        timer = st.components.v2.component("streetsense_refreshing", js=_SCRIPT)
        with st.container(key=f"scripts-{name}"):
            timer(data=every_s, key=name, on_due_change=lambda: None)
        show()

    with_timer()
