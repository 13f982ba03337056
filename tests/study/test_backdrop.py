import geopandas as gpd
import numpy as np
import osmium
import pandas as pd
import pytest
import shapely

from streetsense.cli import main
from streetsense.measures import colours, describe
from streetsense.report.maps.paper_maps import Atlas
from streetsense.study.archives import read_archive, write_archive
from streetsense.study.intake.backdrop import sea
from streetsense.study.store import open_study
from tests.support.fake_services import place, serving_town
from tests.support.street_cities import street_study


def ring(west, south, east, north):
    return [(west, south), (east, south), (east, north), (west, north), (west, south)]


# In metres. The lake's shore is two ways, and it has an island.
WAYS = [
    (ring(100, 50, 300, 150)[:3], {}),
    (ring(100, 50, 300, 150)[2:], {}),
    (ring(150, 80, 200, 120), {}),
    ([(0, 0), (400, 0)], {"highway": "residential", "name": "Rue A"}),
    (ring(0, -150, 100, -50), {"leisure": "park"}),
    (ring(200, -150, 300, -50), {"leisure": "pitch"}),
    ([(0, -200), (400, -200)], {"waterway": "river", "tunnel": "culvert"}),
]
LAKE = {"type": "multipolygon", "natural": "water"}
MEMBERS = {1: "outer", 2: "outer", 3: "inner"}
NODES = {point: number for number, point in enumerate({p: 0 for line, _ in WAYS for p in line}, 1)}
AREAS = {"park": 100 * 100, "water": 200 * 100 - 50 * 40}


@pytest.fixture
def town(tmp_path):
    lon, lat = np.array([place(east, 3) for east in range(10, 400, 20)]).T
    sites = pd.DataFrame({"site": lon.astype(str), "lat": lat, "lon": lon, "safe": np.linspace(4, 5, 20)})
    return str(street_study(tmp_path / "rue", sites).folder)


@pytest.fixture
def extract(tmp_path):
    with osmium.SimpleWriter(str(tmp_path / "town.osm.pbf")) as writer:
        for point, number in NODES.items():
            writer.add_node(osmium.osm.mutable.Node(id=number, location=place(*point)))
        for number, (line, tags) in enumerate(WAYS, 1):
            writer.add_way(osmium.osm.mutable.Way(id=number, nodes=[NODES[p] for p in line], tags=tags))
        members = [("w", number, role) for number, role in MEMBERS.items()]
        writer.add_relation(osmium.osm.mutable.Relation(id=1, members=members, tags=LAKE))
    return str(tmp_path / "town.osm.pbf")


def overpass_answer(_):
    nodes = [{"type": "node", "id": n, "lon": place(*p)[0], "lat": place(*p)[1]} for p, n in NODES.items()]
    ways = [
        {"type": "way", "id": number, "nodes": [NODES[p] for p in line], "tags": tags}
        for number, (line, tags) in enumerate(WAYS, 1)
    ]
    members = [{"type": "way", "ref": number, "role": role} for number, role in MEMBERS.items()]
    return 200, {"elements": [*nodes, *ways, {"type": "relation", "id": 1, "members": members, "tags": LAKE}]}


def square_metres(study):
    study = open_study(study)
    areas = shapely.area(study.crs.shapes_in_metres(study.backdrop.geometry))
    return pd.Series(areas).groupby(study.backdrop["kind"]).sum().to_dict()


def test_an_extract_brings_water_and_parks_that_are_archived_drawn_and_removed(town, extract, tmp_path):
    assert main(["layer", town, extract]) == 0
    assert square_metres(town) == pytest.approx(AREAS, rel=0.01)
    study = open_study(town)
    write_archive(study, tmp_path / "town.zip")
    assert read_archive(tmp_path / "town.zip", "copy").backdrop.equals(study.backdrop)
    picture = Atlas(study).main_map(study.sites["safe"], describe("safe"), None, None)
    assert all(f'<path fill="{colour}"'.encode() in picture.content for colour in colours.BACKDROP.values())
    assert main(["remove", town, "--layers", "water", "--yes"]) == 0
    assert list(square_metres(town)) == ["park"]


def test_overpass_brings_the_same_and_its_failure_costs_no_streets(town, monkeypatch, capsys):
    with serving_town() as server:
        monkeypatch.setenv("STREETSENSE_OVERPASS_URL", f"{server.url}/overpass")
        server._overpass = lambda query: (400, b"") if "leisure" in str(query) else overpass_answer(query)
        assert main(["layer", town, "--osm"]) == 0
        assert "did not send its water and parks" in capsys.readouterr().out
        assert len(open_study(town).streets) == 1
        server._overpass = overpass_answer
        assert main(["layer", town, "--osm", "--replace"]) == 0
    assert square_metres(town) == pytest.approx(AREAS, rel=0.01)


def test_a_users_own_water_is_replaced_only_when_they_ask(town, extract, tmp_path, capsys):
    pond = shapely.Polygon([place(*point) for point in ring(0, 20, 50, 60)])
    far = shapely.box(-170, -50, -169, -49)
    gpd.GeoSeries([pond, far], crs=4326).to_crs(3857).to_file(tmp_path / "water.gpkg")
    gpd.GeoSeries([far], crs=4326).to_file(tmp_path / "far.gpkg")
    assert main(["layer", town, str(tmp_path / "far.gpkg"), "--as", "water"]) == 2
    assert main(["layer", town, str(tmp_path / "water.gpkg"), "--as", "water"]) == 0
    assert main(["layer", town, extract]) == 0
    assert square_metres(town) == pytest.approx(AREAS | {"water": 2000}, rel=0.01)
    assert main(["layer", town, extract, "--as", "water"]) == 2
    assert "--replace" in capsys.readouterr().err
    assert main(["layer", town, extract, "--as", "water", "--replace"]) == 0
    assert square_metres(town) == pytest.approx(AREAS, rel=0.01)


@pytest.mark.parametrize(
    ("coasts", "wet"),
    [
        ([[(-50, 300), (1050, 300)]], 1000 * 300),
        ([[(1050, 300), (-50, 300)]], 1000 * 700),
        ([[(20, 300), (500, 300)], [(500, 300), (990, 300)]], 1000 * 300),
        ([ring(100, 100, 300, 300)], 1000 * 1000 - 200 * 200),
        ([[(-50, 300), (500, 300)]], 0),
        ([], 0),
    ],
)
def test_the_sea_lies_to_the_right_of_its_coast(coasts, wet):
    lines = np.array([shapely.LineString(coast) for coast in coasts], object)
    assert shapely.area(sea(lines, shapely.box(0, 0, 1000, 1000))).sum() == pytest.approx(wet)
