"""Data that a page hands to the browser by address, so that it travels once however often the page runs.

An address cannot be guessed, and lasts only while a session or a cache holds its parcel. What only the
owner's pages have shown is served only to the owner.
"""

import hashlib
import secrets
import threading
from collections.abc import Callable, Iterable
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from streetsense.dashboard.shell.access import has_owners_rights, is_owner
from streetsense.dashboard.shell.launch import base_path
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.errors import StreetSenseError

# With it, knowing what a parcel might hold does not give its name.
_NAMING_KEY = secrets.token_bytes(32)
_NAME_BYTES = 16
_HEADERS = {"Cache-Control": "private, max-age=3600, immutable", "X-Content-Type-Options": "nosniff"}


class Parcel:
    """Equal bytes have one address. A function is called only if a browser asks, in another thread."""

    def __init__(
        self, contents: bytes | Callable[[], bytes], media_type: str = "application/octet-stream"
    ) -> None:
        self._contents = contents
        self.media_type = media_type
        self.is_for_visitors = False
        if callable(contents):
            self.name = secrets.token_hex(_NAME_BYTES)
        else:
            self.name = hashlib.blake2b(contents, key=_NAMING_KEY, digest_size=_NAME_BYTES).hexdigest()

    @property
    def address(self) -> str:
        """Relative to a page, so that it holds under any proxy's path."""
        return f"./parcels/{self.name}"

    def contents(self) -> bytes:
        contents = self._contents
        if callable(contents):
            wait_for_libraries()
            self._contents = contents = contents()
        return contents


_PUBLISHED: WeakValueDictionary[str, Parcel] = WeakValueDictionary()
_PUBLISHING = threading.Lock()


def publish(key: str, parcels: Iterable[Parcel]) -> None:
    """Serve these until this session ends, or publishes others under the same key."""
    with _PUBLISHING:
        held = [_PUBLISHED.setdefault(parcel.name, parcel) for parcel in parcels]
    if not is_owner():
        for parcel in held:
            parcel.is_for_visitors = True
    st.session_state[f"parcels-{key}"] = held


def parcel_route() -> Route:
    return Route(f"{base_path()}/parcels/{{name}}", _send)


def _send(request: Request) -> Response:
    parcel = _PUBLISHED.get(request.path_params["name"])
    if parcel is None or not (parcel.is_for_visitors or has_owners_rights(request.cookies, request.headers)):
        return Response(status_code=404)
    try:
        return Response(parcel.contents(), media_type=parcel.media_type, headers=_HEADERS)
    except StreetSenseError:  # the study has changed since the page ran
        return Response(status_code=410)
