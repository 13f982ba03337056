"""The Map page: whole jobs on a laptop and on a phone."""

import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pyproj import Geod

from streetsense.dashboard.maps.drawing import view_of
from streetsense.inspection.records import read_records
from streetsense.network.estimates import street_estimates
from streetsense.network.segments import study_network
from streetsense.study.schema import StudyInfo
from streetsense.study.store import open_study
from streetsense.study.writing import create_study
from tests.support.browser import Visit
from tests.support.street_cities import street_city, street_study

pytestmark = pytest.mark.browser


def address(visit):
    return {key: values[-1] for key, values in parse_qs(urlsplit(visit.page.url).query).items()}


def act(visit, locator):
    locator.click()
    visit.page.wait_for_timeout(300)
    visit.settle()


def press(visit, name):
    act(visit, visit.page.get_by_role("button", name=name).first)


def type_in(visit, label, words):
    visit.page.get_by_label(label, exact=True).fill(words)
    visit.page.keyboard.press("Enter")
    visit.page.wait_for_timeout(300)
    visit.settle()


def metres_a_pixel(visit):
    """By the scale bar."""
    bar = visit.page.locator(".ss-overlay[data-words]")
    number, unit = bar.get_attribute("data-words").split()
    return float(number) * {"m": 1, "km": 1000}[unit] / float(bar.get_attribute("data-pixels"))


def test_find_the_worst_street_check_it_plan_it_and_walk_round_it(browser, dashboard, tmp_path):
    city, rng = street_city(across=4, drives=40, blocks_a_drive=10), np.random.default_rng(0)
    safe, _ = city.seen(np.where(city.street_of_block == 2, 2.0, 6.0), rng, offsets=0.2, noise=0.3)
    streets = city.streets.assign(lit=np.where(city.streets["name"] == "Street 3", "no", "yes"))
    study = street_study(dashboard.home / "studies" / "grid", city.sites.assign(safe=safe), streets)
    network, rows = study_network(study), street_estimates(study, "safe").rows
    worst = rows["estimate"].idxmin()
    with Visit(browser, dashboard.url, width=1280, height=800) as visit:
        page = visit.page
        visit.open("map?study=grid")
        chart = page.locator(".ss-map").bounding_box()
        assert chart["width"] * (min(chart["y"] + chart["height"], 800) - chart["y"]) > 1280 * 800 / 2

        # A click lands on the street that the scale bar says is there, at true distances.
        view, middle = view_of(study.sites), network.table.geometry[worst].interpolate(0.5, normalized=True)
        bearing, _, metres = Geod(ellps="WGS84").inv(view.lon, view.lat, middle.x, middle.y)
        east, north = (
            metres / metres_a_pixel(visit) * np.array([f(np.radians(bearing)) for f in (np.sin, np.cos)])
        )
        visit.click_map(x=0.5 + east / chart["width"], y=0.5 - north / chart["height"])
        assert address(visit)["segment"] == network.segments["segment"][worst]
        assert (
            "Safe {:.1f} ({:.1f} to {:.1f}).".format(*rows.loc[worst, ["estimate", "low", "high"]])
            in visit.text
        )

        assert "It is clearly worse than the typical street" in visit.text
        assert "No street lighting" in visit.text
        press(visit, "Confirm")
        press(visit, "Add to the plan")
        assert "In the plan" in visit.text
        marks = {(mark.value, *mark.spot.segments) for mark in read_records(study).marks}
        assert marks == {(value, address(visit)["segment"]) for value in ("confirmed", "pinned")}

        page.go_back()
        page.get_by_text("Worst streets", exact=True).wait_for()
        visit.settle()
        assert re.search(r"Worst streets\s+Street 3", visit.text)

        before = metres_a_pixel(visit)
        page.get_by_role("button", name="Zoom out").click()
        page.wait_for_timeout(1000)
        act(visit, page.get_by_role("link", name="4 walkable segments"))
        assert "The filters leave 4 of 40 segments" in visit.text
        press(visit, "Show all")
        assert metres_a_pixel(visit) == pytest.approx(2 * before, rel=0.01)
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save picture").click()
        saved.value.save_as(tmp_path / "map.png")
        picture = np.asarray(Image.open(tmp_path / "map.png").convert("RGB"), dtype=int)
        is_red, edge = picture[..., 0] - picture[..., 1] > 90, 2 * int(chart["height"])
        assert is_red[:edge].any(), "the worst street"
        assert is_red[edge:].any(), "the legend"

        type_in(visit, "Find", "avenue 2")
        assert page.get_by_role("heading", name="Avenue 2").is_visible()
        press(visit, "Route")
        type_in(visit, "From (A)", "Street 1")
        type_in(visit, "To (B)", "Street 5")
        assert re.search(r"The shortest walk is [4-8]\d\d m", visit.text)
        assert visit.errors == []


def test_a_bare_table_on_a_phone_keeps_its_text_as_text_and_says_what_is_gone(browser, dashboard):
    words = "@@=1 <b>b</b> **m** [a](http://127.0.0.1/) :red[x] $x$ :smile:"
    sites = pd.DataFrame({"site": list("abc"), "lat": [1, 1.01, 1.02], "lon": 2.0, words: [1.0, 2.0, 3.0]})
    folder = dashboard.home / "studies" / "odd words"
    create_study(folder, StudyInfo(name=words, credits=words), sites=sites)
    with Visit(browser, dashboard.url, width=360, height=740, owner=False) as visit:
        visit.open("map?study=odd words&site=z")
        assert "asks for “z”, which is not here" in visit.text
        assert "3 sites with a value, and no streets" in visit.text
        visit.page.locator(".ss-overlay[data-words]").wait_for()
        # The controls share rows, so that they leave the first screen to the map.
        study, measure = (box.bounding_box() for box in visit.page.get_by_test_id("stSelectbox").all()[:2])
        assert study["y"] == measure["y"]
        visit.click_map()
        assert "Near 1.0100, 2.0000" in visit.text
        assert address(visit)["site"] == open_study(folder).sites["site"][1]
        assert "Add to the plan" not in visit.text
        assert visit.text.replace("\u2060", "").count(words) >= 2
        main = visit.page.get_by_test_id("stMain")
        assert main.locator("a[href^='http://127.0.0.1/']").count() == 0
        assert main.evaluate("main => main.scrollWidth <= main.clientWidth")
        assert visit.errors == []
