"""The StreetSense dashboard: `streamlit run app.py`."""

import streamlit as st

from streetsense.dashboard.residents.ballot_box import ballot_route
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.launch import sign_in_route, welcoming_owner
from streetsense.dashboard.shell.navigation import navigation


def show_page() -> None:
    with explaining_errors():
        navigation().run()


app = st.App(show_page, routes=[sign_in_route(), ballot_route()], lifespan=welcoming_owner)
