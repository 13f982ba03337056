"""`streamlit run app.py` under a path, among others: the owner's browser, nginx, tiles, linked photos."""

import io
import json
import stat
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from streetsense.dashboard.maps import theme as map_theme
from streetsense.errors import InputError
from streetsense.study.store import open_study
from streetsense.study.writing import create_study
from tests.support.browser import LAUNCH_FILES, Visit, free_port, owner_token, serving
from tests.support.nginx import nginx

APP = Path(__file__).parents[2] / "app.py"
BASE = "town/streets"
TILE, PHOTO = (250, 0, 250), (0, 250, 250)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    url, files = f"http://127.0.0.1:{port}", folder / "files"
    files.mkdir()
    for name, colour in {"tile": TILE, "photo": PHOTO}.items():
        Image.new("RGB", (256, 256), colour).save(files / f"{name}.png")
    tiles = {
        "type": "raster",
        "tiles": [f"{url}/files/tile.png?{{z}}/{{x}}/{{y}}"],
        "attribution": "© Mappers",
    }
    layers = [{"id": "tiles", "type": "raster", "source": "tiles"}]
    (files / "style.json").write_text(
        json.dumps({"version": 8, "sources": {"tiles": tiles}, "layers": layers})
    )
    linz = open_study("linz")
    photos = linz.photos.assign(url=f"{url}/files/photo.png", path="")
    create_study(
        folder / "home/studies/linked", linz.info, sites=linz.sites, photos=photos, embeddings=linz.embeddings
    )
    # In the browser's place, a program that notes the address that it was given.
    (folder / "browser").write_text(f'#!/bin/sh\necho "$1" > "{folder}/opened"\n')
    (folder / "browser").chmod(0o700)
    environment = {"STREETSENSE_BASEMAP": f"{url}/files/style.json", "BROWSER": str(folder / "browser")}
    environment["STREAMLIT_SERVER_BASE_URL_PATH"] = BASE
    # A Streamlit that opens a browser also tidies the user's home folder.
    environment |= {"HOME": str(folder), "STREETSENSE_CACHE": str(folder / "cache")}
    command = (sys.executable, "-m", "streamlit", "run", str(APP), "--server.headless=false", "--server.port")
    with (
        serving(folder / "home", command=command, environment=environment) as server,
        nginx(folder, port, server.url),
    ):
        yield SimpleNamespace(
            folder=folder, server=server, url=f"{url}/{BASE}", token=owner_token(server.url)
        )


def owns(visit):
    visit.open("studies")
    return "New study" in visit.text


def share_of(colour, element):
    """The share of the element's pixels that have this colour, once any do."""
    deadline = time.monotonic() + 60
    while True:
        pixels = np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), int)
        share = (np.abs(pixels - colour).max(axis=2) < 12).mean()
        if share > 0.5 or time.monotonic() > deadline:
            return share


@pytest.mark.browser
def test_the_browser_that_is_opened_is_the_owners_in_every_tab(browser, site):
    launch_file = LAUNCH_FILES[site.server.url]
    assert stat.S_IMODE(launch_file.stat().st_mode) == 0o600
    with Visit(browser, f"{site.server.url}/{BASE}", owner=False, width=900, height=600) as visit:
        opened = (site.folder / "opened").read_text().strip()
        assert opened == launch_file.as_uri()
        visit.page.goto(opened)
        visit.page.wait_for_url("**/map*")
        assert site.token not in visit.page.url + visit.page.evaluate("document.cookie")
        visit.page.close()
        visit.page = visit.context.new_page()
        assert owns(visit)
        assert "Enable skills" not in visit.page.locator("body").inner_text()
    assert site.token not in (site.server.home / "server.log").read_text()


@pytest.mark.browser
def test_behind_nginx_a_visitor_sees_tiles_and_photos_and_the_token_makes_an_owner(browser, site):
    with Visit(browser, site.url, owner=False, width=1200, height=800) as visit:
        page = visit.page
        page.goto(f"{site.url}/owner#an-old-token")
        page.get_by_role("link", name="go on as a visitor").wait_for()
        assert not owns(visit)

        visit.open(f"map?study=linked&site={open_study('linz').sites['site'].iloc[0]}")
        assert share_of(TILE, page.locator(".ss-map").first) > 0.5
        assert page.get_by_text("© Mappers").is_visible()
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save picture").click()
        picture = np.asarray(Image.open(saved.value.path()).convert("RGB"), int)
        assert (np.abs(picture - TILE).max(axis=2) < 12).mean() > 0.5
        assert share_of(PHOTO, page.locator(".ss-photo").first) > 0.5

        visit.follow("Studies")
        assert page.url.startswith(f"{site.url}/studies?")

        page.goto(f"{site.url}/owner#{site.token}")
        page.wait_for_url(lambda url: "owner" not in url)
        assert owns(visit)
    assert site.token not in (site.folder / "access.log").read_text()


@pytest.mark.parametrize(
    ("chosen", "theme", "expected"),
    [
        ("", "light", "https://tiles.openfreemap.org/styles/positron"),
        ("", "dark", "https://tiles.openfreemap.org/styles/dark"),
        ("None", "light", None),
    ],
)
def test_the_basemap_follows_the_theme_unless_one_is_chosen(monkeypatch, chosen, theme, expected):
    monkeypatch.setattr(map_theme.st, "context", SimpleNamespace(theme=SimpleNamespace(type=theme)))
    monkeypatch.setenv("STREETSENSE_BASEMAP", chosen)
    assert map_theme.basemap_style() == expected


def test_a_basemap_that_is_no_address_is_refused(monkeypatch):
    monkeypatch.setenv("STREETSENSE_BASEMAP", "satellite")
    with pytest.raises(InputError, match="address of a map style"):
        map_theme.basemap_style()
