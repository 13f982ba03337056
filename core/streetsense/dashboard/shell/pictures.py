"""Saving a chart as a picture, in the browser, between its heading and its credits."""

from html import escape

import streamlit as st

from streetsense.dashboard.shell.downloads import download_name, page_credits, page_view


def offer_picture(sentence: str, name: str) -> None:
    """The button that saves the Plotly chart in the same container, whose key must start with `chart-`.

    `page.js` does the saving.
    """
    words = {
        "chart": "plotly",
        "view": page_view(),
        "sentence": sentence,
        "credits": page_credits(),
        "name": download_name(name),
    }
    data = " ".join(f'data-{key}="{escape(text)}"' for key, text in words.items())
    st.html(f'<button class="ss-save" type="button" {data}>Save picture</button>', width="content")
