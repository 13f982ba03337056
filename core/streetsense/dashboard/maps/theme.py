"""How a map looks in the light theme and in the dark one: its basemap, and the colours that are not data."""

import os

import streamlit as st

from streetsense.errors import InputError
from streetsense.measures.colours import BACKDROP

# It needs no key.
_OPEN_FREE_MAP = "https://tiles.openfreemap.org/styles"
_LIGHT = {"ink": "#1c2426", "paper": "#ffffff", "streets": "#bfc5c8", **BACKDROP}
_DARK = {"ink": "#e8ecea", "paper": "#12181a", "streets": "#465155", "park": "#1f3026", "water": "#1b3040"}


def map_colours() -> dict[str, str]:
    return _DARK if st.context.theme.type == "dark" else _LIGHT


def basemap_style() -> str | None:
    """The address of the style that is drawn under the layers, if any is."""
    chosen = os.environ.get("STREETSENSE_BASEMAP", "").strip()
    if not chosen:
        return f"{_OPEN_FREE_MAP}/{'dark' if st.context.theme.type == 'dark' else 'positron'}"
    if chosen.lower() == "none":
        return None
    if not chosen.lower().startswith(("https://", "http://")):
        raise InputError(
            "STREETSENSE_BASEMAP must be the https:// or http:// address of a map style, or none."
        )
    return chosen
