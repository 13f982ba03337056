"""Handing the owner's token to the browser of whoever starts the dashboard, and to nobody else."""

import html
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import streamlit as st
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from streetsense.dashboard.shell.access import TOKEN, cookie_name, declared_access, is_token
from streetsense.system.atomic import replacing
from streetsense.system.folders import cache

_COOKIE_LIFE_S = 365 * 24 * 3600
# The token comes after the #, which a browser never sends, so no proxy can log it.
_SIGN_IN_PAGE = """<!doctype html><title>StreetSense</title><script>
const token = location.hash.slice(1);
history.replaceState(null, "", location.pathname);
fetch(location.pathname, {method: "POST", headers: {"X-Token": token}}).then(answer => {
    if (answer.ok) location.replace("./");
    else document.body.hidden = false;
});
</script><body hidden><p>This link is not the one from the dashboard's latest start.
Use the one in its terminal, or <a href="./">go on as a visitor</a>.</p>"""


def sign_in_route() -> Route:
    """The address that turns the token into a cookie, which reloads and new tabs then carry."""
    return Route(f"{base_path()}/owner", _sign_in, methods=["GET", "POST"])


@asynccontextmanager
async def welcoming_owner(_: object) -> AsyncIterator[None]:
    """Tell the owner how to get in, and open their browser, once the server has its port."""
    address = _own_address()
    launch_file = None
    print(f"StreetSense is at {address}", flush=True)
    if not declared_access():
        link = f"{address}/owner#{TOKEN}"
        launch_file = _write_launch_file(link)
        # Other accounts can read a browser's command line, so it is given the file and not the link.
        address = launch_file.as_uri() if launch_file else address
        if launch_file:
            print(f"As its owner, open {address}", flush=True)
        if sys.stdout.isatty():  # Anything else is a log.
            print(f"The owner's link, to keep to yourself: {link}", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    try:
        yield
    finally:
        if launch_file:
            launch_file.unlink(missing_ok=True)


async def _sign_in(request: Request) -> Response:
    if request.method != "POST":
        return HTMLResponse(_SIGN_IN_PAGE)
    if not is_token(request.headers.get("X-Token", "")):
        return Response(status_code=403)
    response = Response(status_code=204)
    response.set_cookie(
        cookie_name(),
        TOKEN,
        max_age=_COOKIE_LIFE_S,
        secure=request.headers.get("Origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    return response


def _write_launch_file(link: str) -> Path | None:
    """A page that leads to `link` and that only this account can read. None on a read-only disk."""
    target = cache().absolute() / "launch" / f"{st.get_option('server.port')}.html"
    with suppress(OSError):
        with replacing(target) as draft:
            draft.touch(mode=0o600, exist_ok=False)
            draft.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">\n', "utf-8")
        return target
    return None


def _own_address() -> str:
    host = st.get_option("server.address")
    if host in (None, "0.0.0.0", "::"):
        host = "127.0.0.1"
    elif ":" in host:  # IPv6
        host = f"[{host}]"
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{host}:{st.get_option('server.port')}{base_path()}"


def base_path() -> str:
    """What every address of the dashboard starts with, such as "" or "/streets"."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
