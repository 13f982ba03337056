import numpy as np
import pytest
import shapely

import streetsense as ss
from streetsense.analysis.place_names import place_names, segment_names, street_names
from streetsense.network.cutting import cut_segments
from streetsense.network.segments import study_network
from streetsense.study.writing import update_study
from tests.support.street_cities import site_table, street_city, street_lines, street_study

ROAD = [(0, 0), (200, 0), (400, 0), (600, 0)]
EAST = np.arange(5, 600, 10.0)


def road_study(folder, *, streets=True, **columns):
    """A photo every ten metres along 600 m of one street."""
    sites = site_table(np.column_stack([EAST, 0 * EAST]), sequence="one", **columns)
    return street_study(folder / "road", sites, street_lines([ROAD], name=["High"]) if streets else None)


def noise(seed, count=EAST.size):
    return np.random.default_rng(seed).normal(6, 0.4, count)


@pytest.mark.parametrize("streets", [True, False])
@pytest.mark.parametrize("sign", ["score", "photos"])
def test_thirty_bad_metres_are_cut_out_as_a_spot(tmp_path, streets, sign):
    is_bad = (EAST > 280) & (EAST < 310)
    columns = {"safe": noise(0) - 3 * is_bad}
    if sign == "photos":
        columns = {"safe": noise(0), "audit_underpass": np.where(is_bad, 0.9, 0.02)}
    network = study_network(road_study(tmp_path, streets=streets, **columns))
    segments = network.segments
    assert segments["spot"].to_numpy()[network.of_site].tolist() == is_bad.tolist()
    assert segments["length_m"][segments["spot"]].tolist() == pytest.approx([30], abs=1)
    assert segments["length_m"].sum() == pytest.approx(600 if streets else 590, abs=1)
    assert segments["segment"].is_unique
    assert np.bincount(np.bincount(segments[["start", "end"]].to_numpy().ravel()))[1] == 2  # Still one line.
    assert segments["street"].nunique() == 1


def test_two_bad_frames_make_no_spot(tmp_path):
    safe = noise(0) - 5 * np.isin(EAST, (285, 295))
    assert not study_network(road_study(tmp_path, safe=safe)).segments["spot"].any()


@pytest.mark.parametrize("kind", [{}, {"lingering": 0.7}, {"tails": 4}])
def test_noise_makes_no_spots(tmp_path, kind):
    city = street_city(across=8, drives=None, frames_a_block=10)
    spots = 0
    for seed in range(4):
        safe = city.seen(5, np.random.default_rng(seed), **kind)[0]
        spots += study_network(city.study(tmp_path / "city", safe=safe)).segments["spot"].sum()
    assert spots == 0


@pytest.mark.parametrize("has_drives", [True, False])
def test_a_layer_that_covers_one_street_takes_no_site_from_the_rest(tmp_path, has_drives):
    city = street_city(across=3, drives=None, frames_a_block=10, block_metres=200)
    sites = city.sites if has_drives else city.sites.drop(columns="sequence")
    study = street_study(tmp_path / "city", sites.assign(safe=noise(0, len(sites))), city.streets[1:2])
    network = study_network(study)
    assert len(network.unmatched) == 0
    assert set(network.segments["source"]) == {"layer", "traced" if has_drives else "site"}
    assert network.segments["length_m"].sum() == pytest.approx(4800 if has_drives else 600, rel=0.05)
    assert ss.streets(study).table["sites"].sum() == len(sites)
    if has_drives:
        on_layer = network.segments["source"].to_numpy()[network.of_site] == "layer"
        assert np.mean(on_layer == (city.street_of_block[city.block] == 1)) > 0.98
        start, end = site_table([(100, 200), (400, 500)])[["lat", "lon"]].to_numpy()
        assert ss.route(study, tuple(start), tuple(end)).shortest.length_m == pytest.approx(600, rel=0.1)


@pytest.mark.parametrize("at", [0, 1, 4])
def test_a_stray_vertex_changes_no_length(at):
    lines = street_lines([ROAD, [(200, 0), (200, 150)]])
    points = np.insert(shapely.get_coordinates(lines.geometry[0]), at, [0, 0], axis=0)
    strayed = lines.set_geometry([shapely.LineString(points), lines.geometry[1]], crs=lines.crs)
    assert sorted(cut_segments(strayed)["length_m"]) == pytest.approx([150, 200, 200, 200], abs=0.02)


def test_streets_are_joined_by_name_and_nearness_or_by_running_straight_on(tmp_path):
    lines = [
        *([(0, 0), (100, 0)], [(130, 0), (230, 0)], [(9000, 0), (9100, 0)]),
        *([(0, 500), (100, 500), (200, 500)], [(100, 400), (100, 500), (100, 600)]),
    ]
    streets = street_lines(lines, name=["High", "High", "High", "", ""])
    study = street_study(tmp_path / "town", site_table([(50, 0)]), streets)
    lengths = study_network(study).segments.groupby(["name", "street"])["length_m"].sum().round()
    assert (sorted(lengths["High"]), sorted(lengths[""])) == ([100, 200], [200, 200])


def test_a_whole_street_goes_by_its_name_and_a_part_by_the_streets_at_its_ends(tmp_path):
    city = street_city(across=3, drives=None)
    study = city.study(tmp_path / "city")
    network = study_network(study)
    block = city.blocks_of(network.table)
    assert sorted(street_names(study, network)) == sorted(city.streets["name"])
    assert place_names(study, network, np.where(block < 2, 0, -1)) == ["Street 1 from Avenue 1 to Avenue 3"]
    assert len(set(segment_names(study, network))) == city.blocks

    streets = city.streets.assign(name=city.streets["name"].replace("Street 1", ""))
    study = update_study(study, streets=streets)
    network = study_network(study)
    first = np.flatnonzero(city.blocks_of(network.table) == 0)
    assert segment_names(study, network, first) == ["Unnamed street from Avenue 1 to Avenue 2"]
