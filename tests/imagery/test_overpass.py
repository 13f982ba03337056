"""The Overpass client, against a loopback server that answers as Overpass does."""

import re

import pytest
import shapely

from streetsense.errors import InputError, ServiceError
from streetsense.imagery.providers.overpass import osm_elements, osm_ways
from streetsense.imagery.providers.sampling import osm_streets, sample_points
from streetsense.tasks.gathering import Request, gather
from tests.support.fake_services import Shot, place, serving_town

AREA = shapely.box(*place(-10, -50), *place(410, 250))
ROADS = ['way["highway"]']


@pytest.fixture
def town(monkeypatch):
    with serving_town() as town:
        monkeypatch.setenv("STREETSENSE_OVERPASS_URL", f"{town.url}/overpass")
        yield town


def outlines_asked(town):
    queries = (form["data"] for form in town.asked("/overpass/interpreter"))
    numbers = ([*map(float, re.search(r'poly:"(.*?)"', query)[1].split())] for query in queries)
    return [shapely.Polygon(zip(each[1::2], each[::2], strict=True)) for each in numbers]


def test_streets_come_without_motorways_in_one_request_that_names_this_program(town):
    found = osm_streets(AREA)
    assert found["name"].tolist() == ["Rue A"]
    assert len(sample_points(found)) == 10
    # No status page is asked, where a mirror without a rate limit would never list a free slot.
    [(path, form, headers)] = town.requests
    assert path == "/overpass/interpreter"
    assert "motorway" not in form["data"]
    assert headers["User-Agent"].startswith("StreetSense/")
    assert "Referer" not in headers
    assert outlines_asked(town)[0].hausdorff_distance(AREA) < 1e-6


def test_a_mirror_may_be_given_by_its_interpreter(town, monkeypatch):
    monkeypatch.setenv("STREETSENSE_OVERPASS_URL", f"{town.url}/overpass/interpreter")
    assert len(osm_ways(AREA)) == 2


def test_the_next_request_sees_what_was_changed_and_no_streets_is_no_failure(town):
    assert len(osm_streets(AREA)) == 1
    town.interfere = lambda *_: (200, {"elements": []})
    assert osm_streets(AREA).empty


def test_a_resumed_collection_keeps_its_streets_and_fetches_nothing_twice(town, monkeypatch, tmp_path):
    monkeypatch.setenv("STREETSENSE_PANORAMAX_URL", f"{town.url}/panoramax")
    town.shots = [Shot("a", 20)]
    first = gather(Request(box=AREA.bounds), tmp_path / "photos")
    town.requests.clear()
    assert gather(Request(box=AREA.bounds), tmp_path / "photos").streets.equals(first.streets)
    assert town.requests == []


def test_a_city_is_asked_for_in_tiles_and_each_way_comes_once(town):
    city = shapely.Point(place(0)).buffer(0.12)
    assert osm_ways(city)["highway"].tolist() == ["residential", "motorway"]
    tiles = outlines_asked(town)
    assert len(tiles) == 9
    assert shapely.union_all(tiles).symmetric_difference(city).area < 1e-4 * city.area


def test_a_region_is_refused_before_anything_is_sent(town):
    with pytest.raises(InputError, match="2,500 km²"):
        osm_ways(shapely.Point(place(0)).buffer(1))
    assert not town.requests


def test_a_busy_server_is_given_time_and_asked_again(town):
    refusals, pauses = [(504, b""), (429, b"")], []
    town.interfere = lambda *_: refusals and refusals.pop()
    assert ("way", 1) in osm_elements(AREA, ROADS, pause=pauses.append)
    assert pauses == [30, 30]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((429, b""), "too busy"),
        ((406, b""), "error 406"),
        ((200, b"<html>"), "did not finish"),
        ((200, {"elements": [], "remark": "runtime error: Query timed out"}), "did not finish"),
    ],
)
def test_a_failing_server_is_not_an_area_without_streets(town, answer, reason):
    town.interfere = lambda *_: answer
    with pytest.raises(ServiceError, match=f"{reason}.*give your own street lines"):
        osm_elements(AREA, ROADS, pause=lambda _: None)
    assert len(town.requests) <= 4
