"""What the map does in the browser by itself, and what it asks the server for."""

import io
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import shapely
from PIL import Image

from streetsense.measures.colours import BACKDROP, rgb
from streetsense.network.estimates import street_estimates
from streetsense.study.writing import update_study
from tests.support.browser import Visit
from tests.support.street_cities import street_city, street_lines, street_study

pytestmark = pytest.mark.browser

COUNT_DRAWS = """
const draw = WebGL2RenderingContext.prototype.drawElements;
window.draws = 0;
WebGL2RenderingContext.prototype.drawElements = function (...given) {
    window.draws++;
    return draw.apply(this, given);
};"""


def town(folder):
    """The middle street, Street 4, alone looks unsafe, and alone looks lively. A lake has an island."""
    city, rng = street_city(across=6, drives=60, blocks_a_drive=12), np.random.default_rng(0)
    is_middle = city.street_of_block == 3
    scores = {
        name: city.seen(np.where(is_middle, middle, 5.0), rng, offsets=0.1, noise=0.2)[0]
        for name, middle in (("safe", 2.0), ("lively", 8.0))
    }
    study = street_study(folder, city.sites.assign(**scores), city.streets)
    lake = shapely.box(110, 110, 190, 190).difference(shapely.box(130, 130, 170, 170))
    areas = street_lines([lake, shapely.box(410, 410, 490, 490)])
    study = update_study(study, water=areas[:1], parks=areas[1:])
    for name in scores:
        street_estimates(study, name)
    return study


def pixels(visit):
    shot = visit.page.screenshot(clip=visit.page.locator(".ss-map").bounding_box())
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)


def count_of(colour, picture):
    return (np.abs(picture - rgb([colour])[0]).max(axis=2) <= 2).sum()


def reds_less_blues(picture):
    warmth = picture[..., 0] - picture[..., 2]
    return ((warmth > 100) & (picture[..., 1] < 60)).sum() - ((warmth < -80) & (picture[..., 1] < 80)).sum()


@contextmanager
def paused(server):
    process = psutil.Process(server.process.pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_the_map_reads_offline_and_answers_while_the_server_does_not(browser, dashboard):
    town(dashboard.home / "studies" / "lakeside")
    with Visit(browser, dashboard.url, width=1200, height=800) as visit:
        page, asked = visit.page, []
        page.add_init_script(COUNT_DRAWS)
        page.on("request", lambda request: asked.append(request.url))
        visit.open("map?study=lakeside")
        page.wait_for_load_state("networkidle")
        outside = {url for url in asked if url.startswith("http") and not url.startswith(dashboard.url)}
        assert {urlsplit(url).hostname for url in outside} == {"tiles.openfreemap.org"}
        # The basemap cannot be reached. The lake is the park's size, less a quarter for its island.
        before = pixels(visit)
        water, park = (count_of(BACKDROP[kind], before) for kind in ("water", "park"))
        assert park > 3000
        assert water / park == pytest.approx(0.75, abs=0.1)
        assert reds_less_blues(before) > 1000

        box = page.locator(".ss-map").bounding_box()
        spot = box["x"] + box["width"] / 2 + 40, box["y"] + box["height"] / 2
        with paused(dashboard):
            page.get_by_role("button", name="Lively").click()
            page.locator(".ss-map[aria-busy=false]").wait_for()
            assert reds_less_blues(pixels(visit)) < -1000
            assert "Lively" in page.locator(".ss-legend").inner_text()
            page.mouse.move(*spot)
            page.locator(".ss-tooltip").filter(has_text="Street 4").filter(has_text="Lively").wait_for()
        page.wait_for_url("**measure=lively*")
        visit.settle()

        # The first street that is opened may wait for the other scores, and then run the page.
        visit.click_map(x=0.5, y=0.4)
        page.get_by_role("heading", name="Avenue 4").wait_for()
        visit.settle()

        # A click draws nothing but its highlight, and the page round the panel is not run.
        menu_link = page.get_by_role("link", name="Map", exact=True)
        draws, link = page.evaluate("draws"), menu_link.get_attribute("href")
        page.mouse.click(*spot)
        page.get_by_role("heading", name="Street 4").wait_for()
        visit.settle()
        page.mouse.move(0, 0)
        assert (page.evaluate("draws"), menu_link.get_attribute("href")) == (draws, link)
        assert page.locator(".ss-highlights").is_visible()
        page.get_by_role("button", name="Close").click()
        page.locator(".ss-highlights").wait_for(state="hidden")
        parcels = [url for url in asked if "/parcels/" in url]
        assert len(parcels) == len(set(parcels)) > 0
        assert visit.errors == []


def test_the_data_stays_when_the_backdrop_cannot_be_read(browser, dashboard):
    town(dashboard.home / "studies" / "replaced")
    refused = []

    def as_if_the_study_had_changed(route):
        reply = route.fetch()
        # Packed shapes begin with their dimension, and this map's only areas are its backdrop.
        if reply.body().startswith(np.int32([2, 1]).tobytes()):
            refused.append(route.request.url)
            route.fulfill(status=410)
        else:
            route.fulfill(response=reply)

    with Visit(browser, dashboard.url, width=1200, height=800) as visit:
        visit.page.route("**/parcels/*", as_if_the_study_had_changed)
        visit.open("map?study=replaced")
        assert refused
        assert reds_less_blues(pixels(visit)) > 1000
        assert visit.page.locator(".ss-trouble").text_content() == ""
        visit.page.unroute_all(behavior="ignoreErrors")


def test_maps_that_were_left_do_not_stay_in_memory(browser, dashboard):
    town(dashboard.home / "studies" / "passing")
    with Visit(browser, dashboard.url, width=1200, height=600) as visit:
        page = visit.page
        visit.open("map?study=passing")
        page.evaluate("void (window.first = new WeakRef(document.querySelector('.ss-map')))")
        # The latest map or two may be held until others take their place.
        for _ in range(2):
            visit.follow("Score a photo", "Map")
        page.request_gc()
        assert page.evaluate("first.deref() === undefined")
        assert visit.errors == []


def test_a_visitor_is_served_only_what_a_visitors_page_has_shown(browser, dashboard):
    town(dashboard.home / "studies" / "guarded")
    with (
        Visit(browser, dashboard.url, width=900, height=600) as owner,
        Visit(browser, dashboard.url, width=900, height=600, owner=False) as visitor,
    ):
        asked = []
        owner.page.on("request", lambda request: asked.append(request.url))
        owner.open("map?study=guarded")
        # Another test's visitor may have been shown equal bytes, but not this study's own backdrop.
        parcels = [url for url in asked if "/parcels/" in url]

        def answers(visit):
            return {visit.context.request.get(url).status for url in parcels}

        assert answers(owner) == {200}
        assert 404 in answers(visitor)
        visitor.open("map?study=guarded")
        assert answers(visitor) == {200}
        for unknown in ("parcels/0123", "map-code/1/component.py"):
            assert owner.context.request.get(f"{dashboard.url}/{unknown}").status == 404

        # A link is one step of history, so Back leaves the page that it led to.
        steps = owner.page.evaluate("history.length")
        owner.follow("Score a photo")
        owner.page.get_by_role("heading", name="Score a photo").wait_for()
        assert owner.page.evaluate("history.length") == steps + 1
        owner.page.go_back()
        owner.page.get_by_role("heading", name="Map").wait_for()
