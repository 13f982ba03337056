"""The basemap, from a loopback server that holds one tile as OpenFreeMap would."""

import os

import geopandas as gpd
import numpy as np
import pytest
import shapely
from lxml import etree
from pyproj import Transformer

from streetsense.cli import main
from streetsense.report.brief import plan_report
from streetsense.report.document import Paragraph, Pictures
from streetsense.report.maps.locators import locator_map
from streetsense.report.maps.paper_maps import Atlas
from streetsense.report.maps.tiles import CREDIT, Tiles, tiles_under
from tests.support.fake_services import serving_town
from tests.support.planted import HOSTILE
from tests.support.street_cities import site_table, street_lines, street_study

[ROAD] = street_lines([[(0, 0), (400, 0)]]).geometry
HERE = ROAD.centroid


@pytest.fixture(scope="module")
def tile_folder(tmp_path_factory):
    """GDAL cuts the tiles. Each holds the road twice, once with its name."""
    folder = tmp_path_factory.mktemp("tiles")
    road = gpd.GeoDataFrame({"class": ["primary"], "name": [HOSTILE[:12]]}, geometry=[ROAD], crs=4326)
    for layer in ("transportation", "transportation_name"):
        road.to_file(folder / layer, driver="MVT", layer=layer, MINZOOM=12, MAXZOOM=14, COMPRESS="NO")
    return folder


@pytest.fixture
def service(tile_folder, tmp_path, monkeypatch):
    def answer(path, _):
        if path == "/planet":
            return 200, {"tiles": [town.url + "/planet/week/{z}/{x}/{y}.pbf"]}
        # Protocol buffers can be joined end to end. Where there is nothing, the tile is empty.
        files = tile_folder.glob("*/" + path.removeprefix("/planet/week/"))
        return 200, b"".join(file.read_bytes() for file in files)

    with serving_town() as town:
        town.interfere = answer
        monkeypatch.setenv("STREETSENSE_OPENFREEMAP_URL", town.url)
        monkeypatch.delenv("STREETSENSE_BASEMAP", raising=False)
        monkeypatch.setattr("streetsense.report.maps.tiles.cache", lambda: tmp_path)
        yield town


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    sites = site_table([(x, y) for x in range(0, 401, 100) for y in range(0, 401, 100)])
    sites["safe"] = np.random.default_rng(0).normal(5, 1, len(sites))
    return street_study(tmp_path_factory.mktemp("basemap") / "town", sites, None)


def texts(study, tiles):
    return set(etree.fromstring(locator_map(Atlas(study, tiles), HERE, 174, 80).content).itertext())


def test_tiles_are_numbered_as_web_mercator_divides_the_world():
    half_world = 20_037_508.34
    for lon, lat in np.random.default_rng(0).uniform((-179, -70), (179, 70), (20, 2)):
        x, y = Transformer.from_crs(4326, 3857, always_xy=True).transform(lon, lat)
        side = 2 * half_world / 2**14
        assert tiles_under(shapely.Point(lon, lat)) == [
            (14, (half_world + x) // side, (half_world - y) // side)
        ]
    assert 1 < len(tiles_under(shapely.box(-74.3, 40.5, -73.7, 40.9))) <= 9
    assert tiles_under(shapely.box(-74, 40, 0, 51)) == []


def test_a_street_lies_where_it_should_with_its_name_and_the_credit_and_is_fetched_once(study, service):
    found = Tiles().features(ROAD.buffer(1e-4))
    assert shapely.hausdorff_distance(found.union_all(), ROAD) < 2e-5
    assert {HOSTILE[:12], CREDIT} <= texts(study, Tiles())
    assert all(headers["User-Agent"].startswith("StreetSense/") for _, _, headers in service.requests)
    service.requests.clear()
    assert CREDIT in texts(study, Tiles())
    assert service.requests == []


def test_an_old_tile_is_fetched_again(study, service, tmp_path):
    texts(study, Tiles())
    asked = len(service.requests)
    for file in tmp_path.rglob("*.pbf"):
        os.utime(file, (0, 0))
    texts(study, Tiles())
    assert len(service.requests) == 2 * asked


@pytest.mark.parametrize("failing", ["/planet", ".pbf"])
@pytest.mark.parametrize("answer", [(503, b""), (429, b""), (200, b"<html>Sign in</html>")])
def test_after_one_failure_the_maps_are_plain_and_nothing_is_kept(study, service, tmp_path, failing, answer):
    working = service.interfere
    service.interfere = lambda path, query: answer if path.endswith(failing) else working(path, query)
    tiles = Tiles()
    assert texts(study, tiles) == texts(study, tiles) == texts(study, None)
    assert sum(path.endswith(failing) for path, _, _ in service.requests) == 1
    assert not list(tmp_path.rglob("*.pbf"))
    assert "so the paper's maps have none" in tiles.problem


@pytest.mark.slow
def test_a_paper_fetches_tiles_only_when_asked_and_then_credits_them(study, service, monkeypatch):
    said = []
    plan_report(study, count=1, notify=said.append)
    monkeypatch.setenv("STREETSENSE_BASEMAP", "none")
    plan_report(study, count=1, basemap=True, notify=said.append)
    assert service.requests == []
    monkeypatch.delenv("STREETSENSE_BASEMAP")
    blocks = plan_report(study, count=1, basemap=True, notify=said.append).blocks
    assert ["STREETSENSE_BASEMAP" in line for line in said] == [True]
    first_map = next(block for block in blocks if isinstance(block, Pictures)).items[0]
    assert CREDIT in first_map.content.decode()
    assert any(
        "openstreetmap.org/copyright" in block.text for block in blocks if isinstance(block, Paragraph)
    )


@pytest.mark.slow
def test_a_paper_whose_basemap_cannot_be_fetched_is_made_with_a_warning(study, service, tmp_path, capsys):
    service.interfere = lambda *_: (503, b"")
    assert main(["report", str(study.folder), str(tmp_path / "paper.html"), "--basemap"]) == 0
    assert "could not be fetched from OpenFreeMap" in capsys.readouterr().err
