"""Who may use the server's files, keys and processors: its owner, and not a hosted dashboard's visitors."""

import os
import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

import streamlit as st

# New at every start, and known only to whoever started the server.
TOKEN = secrets.token_urlsafe(32)


def is_owner() -> bool:
    """Whether this session may read server paths, fetch URLs, use keys, run jobs and change studies.

    Call it from the page's own thread.
    """
    return has_owners_rights(st.context.cookies, st.context.headers)


def has_owners_rights(cookies: Mapping[str, str], headers: Mapping[str, str]) -> bool:
    """The same for a plain request, which has no session."""
    declared = declared_access()
    if declared and declared != "owner":  # A misspelt value locks rather than opens.
        return False
    return _is_our_own_page(headers) and (bool(declared) or is_token(cookies.get(cookie_name(), "")))


def was_owner() -> bool:
    """Whether this browser was the owner's until the dashboard was restarted."""
    has_cookie = cookie_name() in st.context.cookies.to_dict()
    return has_cookie and not declared_access() and not is_token(st.context.cookies[cookie_name()])


def is_served_as(host: str) -> bool:
    """Whether the server accepts this name or number, by the rules that Streamlit gives `allowedHosts`."""
    name = host.lower().rstrip(".")
    patterns = [
        allowed.strip().lower().rstrip(".") for allowed in st.get_option("server.allowedHosts") or ["*"]
    ]
    return any(
        pattern in ("*", name) or (pattern.startswith("*.") and name.endswith(pattern[1:]))
        for pattern in patterns
    )


def declared_access() -> str:
    """The rights that everyone has been given, or nothing if the token decides."""
    return os.environ.get("STREETSENSE_ACCESS", "").strip().lower()


def is_token(offered: str) -> bool:
    return secrets.compare_digest(offered.encode(), TOKEN.encode())


def cookie_name() -> str:
    """A browser shares cookies between ports, so each dashboard on a computer names its own."""
    return f"streetsense-owner-{st.get_option('server.port')}"


def _is_our_own_page(headers: Mapping[str, str]) -> bool:
    """A page from another port of this host gets the cookie sent too, and Streamlit lets it connect."""
    origin = headers.get("Origin")
    return (
        origin is None
        or origin in st.get_option("server.corsAllowedOrigins")
        or urlsplit(origin).netloc in (headers.get("Host"), headers.get("X-Forwarded-Host"))
    )
