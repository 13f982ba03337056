"""The Streamlit component that draws every map, and the route that serves its code.

deck.gl and Mapbox GL come from the bundle that pydeck ships for notebooks, so nothing is built or fetched.
"""

import gzip
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import pydeck as pdk
import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streetsense.dashboard.shell.launch import base_path

_FILES = {file.name: file.read_text("utf-8") for file in files(__package__).joinpath("browser").iterdir()}
_BUNDLE = "deck.js"
_MODULES = [_BUNDLE, *sorted(name for name in _FILES if name.endswith(".js"))]
# In each file's address, so that a browser may keep the files for good and still gets those of an upgrade.
_VERSION = hashlib.sha256(repr([pdk.__version__, sorted(_FILES.items())]).encode()).hexdigest()[:12]
# Relative to a page, so that it holds under any proxy's path.
_FOLDER = f"./map-code/{_VERSION}"
_HEADERS = {"Cache-Control": "max-age=31536000, immutable", "Vary": "Accept-Encoding"}
# The bundle is asked for beside the entry, and not only once that has named it.
_LOADER = f"""const load = (name) => import(new URL(`{_FOLDER}/${{name}}`, location.href));
export default async function (component) {{
    const [entry] = await Promise.all([load("component.js"), load("{_BUNDLE}")]);
    return entry.default(component);
}}"""


def mount(part: str, data: dict[str, Any], *, key: str, **settings: Any) -> None:
    """Put the "map", its "legend" or its "switch" on the page. `browser/component.js` is handed `data`."""
    html = _FILES.get(f"{part}.html")
    css = _FILES.get(f"{part}.css")
    component = st.components.v2.component(
        f"streetsense_{part}", html=html, css=css, js=_LOADER, isolate_styles=False
    )
    component(data={"part": part, **data}, key=component_key(key), **settings)


def component_key(key: str) -> str:
    """Streamlit keeps two underscores for itself."""
    return key.replace("__", "-")


class PreloadingCode:
    """Middleware: a browser that opens the Map compiles its code while Streamlit is still starting."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_links(message: Message) -> None:
            if message["type"] == "http.response.start":
                links = (f"<{_FOLDER}/{name}>; rel=modulepreload" for name in _MODULES)
                MutableHeaders(scope=message).append("Link", ", ".join(links))
            await send(message)

        is_map = scope["type"] == "http" and scope["path"] in (f"{base_path()}/", f"{base_path()}/map")
        await self.app(scope, receive, send_with_links if is_map else send)


def code_route() -> Route:
    return Route(f"{base_path()}/map-code/{{version}}/{{name}}", _send)


@cache
def compressed_code(name: str) -> bytes:
    """Once, since the bundle has five megabytes."""
    if name == _BUNDLE:
        return gzip.compress(files("pydeck").joinpath("nbextension/static/index.js").read_bytes(), 1)
    return gzip.compress(_FILES[name].encode())


def _send(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _MODULES:
        return Response(status_code=404)
    contents = compressed_code(name)
    headers = _HEADERS | {"Content-Encoding": "gzip"}
    if "gzip" not in request.headers.get("Accept-Encoding", ""):
        contents = gzip.decompress(contents)
        headers = _HEADERS
    return Response(contents, media_type="text/javascript", headers=headers)
