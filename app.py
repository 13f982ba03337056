"""The StreetSense dashboard: `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from streetsense.dashboard.maps.component import PreloadingCode, code_route
from streetsense.dashboard.residents.ballot_box import ballot_route
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.launch import sign_in_route, welcoming_owner
from streetsense.dashboard.shell.navigation import navigation
from streetsense.dashboard.shell.parcels import parcel_route


def show_page() -> None:
    with explaining_errors():
        navigation().run()


routes = [sign_in_route(), ballot_route(), code_route(), parcel_route()]
app = st.App(show_page, routes=routes, middleware=[Middleware(PreloadingCode)], lifespan=welcoming_owner)
