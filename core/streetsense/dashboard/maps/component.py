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
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from streetsense.dashboard.shell.launch import base_path

_FILES = {file.name: file.read_text("utf-8") for file in files(__package__).joinpath("browser").iterdir()}
_BUNDLE = "deck.js"
# In each file's address, so that a browser may keep the files for good and still gets those of an upgrade.
_VERSION = hashlib.sha256(repr([pdk.__version__, sorted(_FILES.items())]).encode()).hexdigest()[:12]
_HEADERS = {"Cache-Control": "max-age=31536000, immutable", "Vary": "Accept-Encoding"}
# The bundle is asked for beside the entry, and not only once that has named it.
_LOADER = f"""const load = (name) => import(new URL(`./map-code/{_VERSION}/${{name}}`, location.href));
export default async function (component) {{
    const [entry] = await Promise.all([load("component.js"), load("{_BUNDLE}")]);
    return entry.default(component);
}}"""


def mount(part: str, data: dict[str, Any], *, key: str, **settings: Any) -> None:
    """Put the "map" or its "switch" on the page. `browser/component.js` is handed `data`."""
    html = _FILES.get(f"{part}.html")
    component = st.components.v2.component(
        f"streetsense_{part}", html=html, css=html and _FILES[f"{part}.css"], js=_LOADER, isolate_styles=False
    )
    component(data={"part": part, **data}, key=component_key(key), **settings)


def component_key(key: str) -> str:
    """Streamlit keeps two underscores for itself."""
    return key.replace("__", "-")


def load_map_ahead() -> None:
    """Have the browser read the map's code while the page is still working out what to draw."""
    with st.container(key="scripts-map"):
        mount("code", {}, key="map-code")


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
    if name != _BUNDLE and not (name in _FILES and name.endswith(".js")):
        return Response(status_code=404)
    contents, headers = compressed_code(name), _HEADERS | {"Content-Encoding": "gzip"}
    if "gzip" not in request.headers.get("Accept-Encoding", ""):
        contents, headers = gzip.decompress(contents), _HEADERS
    return Response(contents, media_type="text/javascript", headers=headers)
