"""What one of our own components has just sent from the browser."""

from typing import Any

import streamlit as st


def sent_event(key: str, name: str) -> Any:
    """In the callback of the component with this `key`, the event's value, or None if it was lost.

    Streamlit forgets a component when a run is cut short before it is drawn, as by a second quick click.
    The callback is still called.
    """
    return st.session_state.get(key, {}).get(name)
