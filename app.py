"""The StreetSense dashboard: `streamlit run app.py`."""

from streetsense.pages.widgets.frame import explaining_errors
from streetsense.pages.widgets.navigation import navigation

with explaining_errors():
    navigation().run()
