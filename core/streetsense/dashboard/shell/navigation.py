"""The menu: ten entries, whose related views are tabs."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import streamlit as st

from streetsense.dashboard.shell.address import address_of, arrive, current_address, current_page
from streetsense.dashboard.shell.links import follow_links
from streetsense.dashboard.shell.loaders import latest_own_study
from streetsense.dashboard.shell.style import STYLE

_FOLDER = Path(str(files("streetsense.pages")))
_SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} 32" width="{0}" height="32">{1}</svg>'
_ROAD = """<rect width="32" height="32" rx="8" fill="#14897e"/><path d="M13 7h6l7 19H6z" fill="#fff"/>
<path d="M16 10v3m0 2.5v3.5m0 2.5V26" stroke="#14897e" stroke-width="1.8"/>"""
_NAME = """<text x="40" y="23" font-family="Helvetica,Arial,sans-serif" font-size="20" font-weight="700"
fill="#14897e" textLength="122" lengthAdjust="spacingAndGlyphs">StreetSense</text>"""

_LOGO = b64encode(_SVG.format(168, _ROAD + _NAME).encode()).decode()

# Each entry's views: the file in pages/, which is also the address, and the tab's label.
MENU = {
    "Map": {"map": "Explore", "checklist": "Checklist"},
    "Score a photo": {"score_a_photo": "Score a photo"},
    "Compare": {"compare": "Side by side", "districts": "Ranking", "incidents": "Incidents"},
    "Clusters": {"clusters": "Clusters"},
    "Drivers": {"drivers": "Whole city", "local_effects": "Place by place"},
    "Street types": {"look_alikes": "Look-alikes", "street_types": "Typologies", "classes": "Score classes"},
    "Plan": {"plan": "Schemes", "works": "Works and prices", "strategies": "What works here"},
    "Change": {"change": "Two visits", "scheme_effects": "Schemes"},
    "Residents": {
        "residents": "Ask residents",
        "judge": "Model judge",
        "accuracy": "Accuracy",
    },
    "Studies": {"studies": "Studies"},
}
# Residents get this page's address, and see no menu.
BALLOT = "rate"


def page_file(name: str) -> Path:
    """A view's script, wherever StreetSense is installed."""
    return _FOLDER / f"{name}.py"


def navigation() -> Any:
    """Draw the menu and return the page that was asked for."""
    # A Material icon in the browser's tab would be fetched from Google.
    st.set_page_config(page_icon=_SVG.format(32, _ROAD), layout="wide")
    titles = {
        name: entry if len(views) == 1 else f"{entry}: {label}"
        for entry, views in MENU.items()
        for name, label in views.items()
    } | {BALLOT: "Rate streets"}
    pages = [st.Page(page_file(name), title=title) for name, title in titles.items()]
    pages.append(st.Page(_open_the_map, title="StreetSense", url_path="home", default=True))
    page = st.navigation(pages, position="hidden")
    arrive(page.url_path)
    st.html(STYLE)
    if page.url_path != BALLOT:
        links = _links((next(iter(views)), entry, page.url_path in views) for entry, views in MENU.items())
        logo = f'<img alt="StreetSense" src="data:image/svg+xml;base64,{_LOGO}">'
        st.html(f'<nav class="ss-menu" aria-label="Menu">{logo}{links}</nav>')
    with st.container(key="scripts"):
        follow_links({name: page_file(name) for name in titles})
    return page


def show_tabs() -> None:
    """The views of the entry that is open, if it has several."""
    for views in MENU.values():
        if current_page() in views and len(views) > 1:
            links = _links((name, label, name == current_page()) for name, label in views.items())
            st.html(f'<nav class="ss-tabs" aria-label="Views">{links}</nav>', width="content")


def _links(views: Iterable[tuple[str, str, bool]]) -> str:
    current = ' aria-current="page"'
    return "".join(
        f'<a href="{escape(address_of(name))}"{current if is_open else ""}>{label}</a>'
        for name, label, is_open in views
    )


def _open_the_map() -> None:
    """The site's root leads to the Map. As the default page, the Map would have no address of its own.

    It opens on the user's latest study, which the address then carries to every view.
    """
    own = {"study": [name]} if (name := latest_own_study()) else {}
    st.switch_page(page_file("map"), query_params=own | current_address())
