import numpy as np
import pandas as pd
import pytest

from streetsense.network.segments import study_network
from streetsense.study.intake.layers import read_layer
from tests.support.demos import bare_demo
from tests.support.street_cities import site_table, street_city, street_lines, street_study


def names(tmp_path, streets, xy, **columns):
    network = study_network(street_study(tmp_path / "town", site_table(xy, **columns), streets))
    return network.segments["name"].reindex(network.of_site).fillna("nothing").tolist()


def test_a_fix_on_the_other_carriageway_or_a_side_street_stays_with_its_drive(tmp_path):
    lines = [[(0, 0), (100, 0), (190, 0)], [(0, 16), (100, 16), (190, 16)], [(100, 16), (100, 0), (100, -90)]]
    streets = street_lines(lines, name=["Out", "Back", "Side"])
    xy = np.column_stack([np.arange(10, 190, 10), np.zeros(18)])
    xy[[4, 5, 9, 11], 1] = 13, 12, -14, 14
    assert names(tmp_path, streets, xy, sequence="one") == ["Out"] * 18
    assert set(names(tmp_path, streets, xy)) == {"Out", "Back", "Side"}

    shuffled = np.random.default_rng(0).permutation(18)
    times = pd.Timestamp("2024-05-01") + pd.to_timedelta(shuffled, "s")
    assert names(tmp_path, streets, xy[shuffled], sequence="one", date=times) == ["Out"] * 18


def test_heading_settles_a_corner_and_a_far_site_stands_alone(tmp_path):
    streets = street_lines([[(0, 0), (150, 0)], [(0, 0), (0, 150)]], name=["East", "North"])
    found = names(tmp_path, streets, [(6, 9), (9, 6), (100, 100)], heading=[268, 3, 0])
    assert found == ["East", "North", ""]


def test_a_drive_under_a_flyover_stays_on_the_ground(tmp_path):
    lines = [[(-90, 0), (0, 0), (90, 0)], [(-90, -20), (0, 0), (90, 20)]]
    streets = street_lines(lines, name=["Ground", "Flyover"], bridge=["", "yes"])
    xy = [(east, 3) for east in range(-85, 90, 10)]
    assert set(names(tmp_path, streets, xy, sequence="one")) == {"Ground"}


@pytest.mark.parametrize("turn", [0, 90])
def test_drifting_drives_match_better_than_by_the_nearest_line(tmp_path, turn):
    city = street_city(across=6, drives=20, gps_metres=10)
    study = city.study(tmp_path / "city", heading=city.sites["heading"] + turn)
    network = study_network(study)
    blocks = city.blocks_of(network.table)
    lines = network.table.geometry.to_crs(study.crs)
    nearest = lines.sindex.nearest(lines.from_xy(*study.xy.T), return_all=False)[1]
    wrong = np.mean(blocks[network.of_site] != city.block)
    assert wrong < 0.7 * np.mean(blocks[nearest] != city.block)


def test_streets_are_traced_once_from_many_drives_and_named_by_the_study(tmp_path):
    city = street_city(across=4, drives=25, block_metres=150, frames_a_block=12)
    street = city.streets["name"].to_numpy()[city.street_of_block[city.block]]
    network = study_network(city.study(tmp_path / "city", with_streets=False, street=street))
    assert network.source == "traced"
    assert network.segments["length_m"].sum() == pytest.approx(150 * len(set(city.block)), rel=0.1)
    assert len(network.unmatched) == 0
    assert np.mean(network.segments["name"].to_numpy()[network.of_site] == street) > 0.85


def test_rows_that_share_only_a_day_are_not_traced_but_a_timed_walk_is(tmp_path):
    xy, day = [(east, 0) for east in range(0, 300, 15)], pd.Timestamp("2024-05-01")
    for dates, source in ((day, "sites"), (day + pd.to_timedelta(np.arange(1, 21), "min"), "traced")):
        assert study_network(street_study(tmp_path / source, site_table(xy, date=dates))).source == source


def traced(tmp_path, *drives):
    """Each drive is a street's name, and the points between which it takes a photo every ten metres."""
    runs = [np.linspace(a, b, round(np.hypot(*np.subtract(a, b)) / 10) + 1) for _, a, b in drives]
    drive = np.repeat(np.arange(len(runs)), [*map(len, runs)])
    street = [drives[number][0] for number in drive]
    sites = site_table(np.concatenate(runs), sequence=drive.astype(str), street=street)
    return study_network(street_study(tmp_path / "town", sites))


@pytest.mark.parametrize(("back", "apart", "lines"), [("High", 16, 1), ("High", 38, 1), ("Low", 38, 2)])
def test_a_streets_two_sides_are_one_line_down_its_middle(tmp_path, back, apart, lines):
    network = traced(tmp_path, ("High", (0, 0), (180, 0)), (back, (180, apart), (0, apart)))
    assert network.segments["length_m"].tolist() == pytest.approx([180] * lines, abs=1)
    middle = site_table([(90, apart / 2)])["lat"][0]
    assert network.table.total_bounds[[1, 3]].mean() == pytest.approx(middle, abs=1e-5)


@pytest.mark.parametrize(
    ("start", "end", "meet"),
    [
        ((240, 0), (400, 0), True),
        ((90, 30), (90, 190), True),
        ((300, 0), (460, 0), False),
        ((180, 60), (340, 60), False),
    ],
)
def test_drives_that_stop_short_meet_only_where_one_leads_to_the_other(tmp_path, start, end, meet):
    segments = traced(tmp_path, ("High", (0, 0), (180, 0)), ("Low", start, end)).segments
    high, low = ({*rows["start"], *rows["end"]} for _, rows in segments.groupby("name"))
    assert bool(high & low) == meet


def test_a_traced_segment_ends_where_the_name_changes_but_not_at_a_side_street(tmp_path):
    street = ["High"] * 4 + ["Side"] + ["High"] * 6 + ["Low"] * 8
    sites = site_table([(east, 0) for east in range(0, 190, 10)], sequence="one", street=street)
    segments = study_network(street_study(tmp_path / "town", sites)).segments
    assert dict(segments[["name", "length_m"]].to_numpy()) == pytest.approx({"High": 105, "Low": 75}, abs=6)


def test_londons_two_visits_share_named_segments():
    london = bare_demo("london")
    network = study_network(london)
    assert (london.photos.groupby("site")[["sequence", "visit"]].nunique() == 1).all(axis=None)
    assert (london.sites.groupby(network.matched_to)["visit"].nunique() == 2).mean() > 0.9
    assert np.average(network.segments["name"] != "", weights=network.segments["length_m"]) > 0.85
    assert len(network.unmatched) < 10


def test_names_that_parquet_holds_as_lists_are_read(tmp_path):
    streets = street_lines([[(0, north), (90, north)] for north in (0, 50, 100, 150)])
    names, classes = [["St John's", "Abbey Road"], ["High"], [], None], [["primary"]] * 3 + [["motorway"]]
    streets[["geometry"]].assign(name=names, highway=classes).to_parquet(tmp_path / "edges.parquet")
    layer = read_layer(tmp_path / "edges.parquet")
    assert layer["name"].tolist() == ["Abbey Road", "High", "", ""]
    assert layer["road_class"].tolist() == ["primary"] * 3 + ["motorway"]
