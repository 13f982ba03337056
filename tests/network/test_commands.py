import io
import json

import geopandas as gpd
import numpy as np
import osmium
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.cli import main
from streetsense.study.intake.layers import read_layer
from streetsense.study.writing import update_study
from tests.support.fake_services import place, serving_town
from tests.support.street_cities import TYPICAL, street_city, street_lines, street_study

COLUMNS = [
    "segment",
    "name",
    "road_class",
    "walkable",
    "length_m",
    "sites",
    "drives",
    "estimate",
    "low",
    "high",
    "verdict",
    "standing",
    "evidence",
    "outings",
    "left_out",
    "source_id",
    "people",
    "people_low",
    "people_high",
    "walkers",
    "walkers_relative",
]


@pytest.fixture
def city():
    return street_city(across=6, drives=24)


@pytest.fixture
def town(city, tmp_path):
    """Imported from a table. Street 3 is unsafe and depressing."""
    safe = city.seen(TYPICAL - 2.0 * (city.street_of_block == 2), np.random.default_rng(0))[0]
    table = city.sites.drop(columns="site").assign(safe=safe, depressing=10 - safe)
    table.to_csv(tmp_path / "town.csv", index=False)
    return ss.import_table(tmp_path / "town.csv", "town", analyse=False)


def write_extract(path, ways, *, without=()):
    """`ways` are pairs of points in degrees and tags."""
    nodes = {point: number for number, point in enumerate({p: 0 for line, _ in ways for p in line}, 1)}
    with osmium.SimpleWriter(str(path)) as writer:
        for point, number in nodes.items():
            if point not in without:
                writer.add_node(osmium.osm.mutable.Node(id=number, location=point))
        for number, (line, tags) in enumerate(ways, 1):
            writer.add_way(osmium.osm.mutable.Way(id=number, nodes=[nodes[p] for p in line], tags=tags))
    return path


@pytest.mark.slow
def test_from_a_table_and_an_extract_to_a_row_a_segment(city, town, tmp_path, capsys):
    ways = [
        (list(line.coords), {"highway": "residential", "name": name, "lit": "no"})
        for name, line in zip(city.streets["name"], city.streets.geometry, strict=True)
    ]
    aside = street_lines([[(0, -300), (150, -300)], [(0, 3), (600, 3)]]).geometry
    ways += [
        (list(aside[0].coords), {"highway": "motorway"}),
        (list(aside[1].coords), {"waterway": "stream"}),
    ]
    assert main(["layer", "town", str(write_extract(tmp_path / "town.osm.pbf", ways))]) == 0
    assert "OpenStreetMap" in ss.open_study("town").info.credits
    for column in ("safe", "depressing"):
        assert main(["streets", "town", "--of", column, "--out", str(tmp_path / f"{column}.gpkg")]) == 0
        table = gpd.read_file(tmp_path / f"{column}.gpkg")
        assert list(table) == [*COLUMNS, "geometry"]
        assert len(table) == city.blocks + 1
        assert set(table["name"][table["verdict"] == "worse"]) == {"Street 3"}
    assert table["sites"].sum() == len(city.sites)
    assert ((table["sites"] == 0) == (table["verdict"] == "no data")).all()
    assert table["estimate"].isna().equals(table["sites"] == 0)
    assert table["road_class"][~table["walkable"]].tolist() == ["motorway"]
    assert f"{len(set(city.block)) / city.blocks:.1%} of the walkable length" in capsys.readouterr().err
    assert set(ss.streets("town").network.segments["lit"]) == {"no", ""}
    assert main(["districts", "town", "--streets", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["name"] == "Street 3"


def test_results_are_stored_and_follow_the_layer(city, town, monkeypatch):
    assert ss.streets(town).network.source == "traced"
    # As the first release stored them: names alone.
    town = update_study(town, streets=city.streets[["name", "geometry"]])
    first = ss.streets(town)
    assert len(first.table) == city.blocks
    with monkeypatch.context() as patch:
        patch.setattr("streetsense.estimation.fitting.fit_segments", None)
        patch.setattr("streetsense.network.cutting.cut_segments", None)
        pd.testing.assert_frame_equal(ss.streets("town").table, first.table)
    part = ss.streets(update_study(town, streets=city.streets[:3]))
    assert part.table["sites"].sum() > 0.99 * len(city.sites)
    assert "The street layer misses" in part.notes[0]


def test_without_streets_or_drives_it_works_on_sites_and_says_so(capsys):
    assert main(["streets", "linz", "--of", "safe"]) == 0
    out, err = capsys.readouterr()
    table = pd.read_csv(io.StringIO(out))
    assert list(table) == COLUMNS
    assert len(table) == len(ss.open_study("linz").sites)
    assert "each site stands alone" in err


def test_a_bad_network_is_refused_and_changes_nothing(city, town, tmp_path, capsys):
    whole = write_extract(
        tmp_path / "whole.osm.pbf", [(list(city.streets.geometry[0].coords), {"highway": "path"})]
    )
    (tmp_path / "cut.osm.pbf").write_bytes(whole.read_bytes()[:-20])
    (tmp_path / "empty.osm.pbf").touch()
    write_extract(tmp_path / "river.osm.pbf", [([(4.9, 52.4), (4.91, 52.4)], {"waterway": "river"})])
    street_lines([[(9e4, 0), (9e4, 90)]]).to_file(tmp_path / "far.gpkg")
    street_lines([[(-60, -60), (600, -60)]]).to_file(tmp_path / "beside.gpkg")
    city.streets.assign(road_class="stream").to_file(tmp_path / "streams.gpkg")
    reasons = {"cut.osm.pbf": "damaged", "empty.osm.pbf": "damaged", "river.osm.pbf": "no roads"}
    reasons |= {"far.gpkg": "nowhere near", "beside.gpkg": "within 50 m", "streams.gpkg": "no streets"}
    for file, reason in reasons.items():
        assert main(["layer", "town", str(tmp_path / file)]) == 2
        assert reason in capsys.readouterr().err
    assert ss.open_study("town").info == town.info


def test_a_way_that_leaves_an_extract_is_not_drawn_across_the_gap(tmp_path):
    line = [(4.9 + step / 1000, 52.4) for step in range(7)]
    extract = write_extract(
        tmp_path / "edge.osm.pbf", [(line, {"highway": "path"})], without=[line[2], line[5]]
    )
    assert shapely.get_num_points(read_layer(extract).geometry).tolist() == [2, 2]


@pytest.mark.slow
def test_an_extract_of_a_citys_size_is_read_whole(tmp_path):
    # A reader that buffers features may drop some from a large file, though small ones work.
    ways = [([(n / 1e4, 50), (n / 1e4, 50.001)], {"highway": "path"}) for n in range(110_000)]
    assert len(read_layer(write_extract(tmp_path / "city.osm.pbf", ways))) == 110_000


def test_streets_come_from_openstreetmap_with_their_motorways(tmp_path, monkeypatch, capsys):
    lon, lat = np.array([place(east, 3) for east in range(10, 400, 20)]).T
    sites = pd.DataFrame(
        {"site": lon.astype(str), "lat": lat, "lon": lon, "safe": np.linspace(4, 5, len(lon))}
    )
    folder = str(street_study(tmp_path / "rue", sites).folder)
    with serving_town() as server:
        monkeypatch.setenv("STREETSENSE_OVERPASS_URL", f"{server.url}/overpass")
        server.interfere = lambda path, _: path.endswith("interpreter") and (500, b"")
        assert main(["layer", folder, "--osm"]) == 1
        assert ss.open_study(folder).streets is None
        server.interfere = lambda *_: None
        assert main(["layer", folder, "--osm"]) == 0
        asked = len(server.requests)
        assert main(["layer", folder, "--osm"]) == 2
        assert len(server.requests) == asked
    table = ss.streets(folder).table.groupby(["name", "walkable"])["sites"].sum()
    assert table.to_dict() == {("", False): 0, ("Rue A", True): len(sites)}
