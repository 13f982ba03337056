from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.spatial.distance import pdist

import streetsense as ss
from streetsense.network.segments import study_network
from streetsense.study.writing import update_study
from tests.support.street_cities import TYPICAL, site_table, street_city, street_lines, street_study


@pytest.fixture(scope="module")
def city():
    return street_city(across=5, drives=40)


def lowered(city, by_street):
    truth = TYPICAL - sum(drop * (city.street_of_block == street) for street, drop in by_street.items())
    return city.seen(truth, np.random.default_rng(0))[0]


def test_a_poor_street_comes_first_whole_named_and_clear(city, tmp_path):
    study = city.study(tmp_path / "town", safe=lowered(city, {2: 2}))
    table = ss.priorities(study).table
    first = table.iloc[0]
    assert first[["place", "firmness", "standing"]].tolist() == ["Street 3", "Firmly", "worse"]
    assert first["length_m"] == pytest.approx(500, abs=1)
    assert first["expected"] == pytest.approx(TYPICAL - 2, abs=0.25)
    lowest = study.sites.loc[study.sites["safe"].idxmin()]
    assert first[["lat", "lon"]].tolist() == lowest[["lat", "lon"]].tolist()
    assert set(table["firmness"][1:]) == {"Possibly"}
    assert table["people"].isna().all()


@pytest.mark.parametrize("seed", range(3))
def test_priorities_the_plan_and_the_map_give_one_answer(city, tmp_path, seed):
    rng = np.random.default_rng(seed)
    study = city.study(tmp_path / "town", safe=city.seen(city.patchy(rng), rng)[0])
    listed = ss.priorities(study, count=5).table
    plan = ss.plan(study, length=listed["length_m"].sum() + 1).details.schemes
    assert plan["name"].tolist() == listed["place"].tolist()
    assert plan["standing"].tolist() == listed["standing"].tolist()
    assert plan[["score", "low", "high"]].to_numpy() == pytest.approx(listed[["score", "low", "high"]])

    on_map = ss.streets(study).table.set_index("segment")
    for scheme in plan.itertuples():
        own = on_map.loc[scheme.segments]
        assert scheme.score == pytest.approx(np.average(own["estimate"], weights=own["length_m"]), abs=1e-3)

    ss.set_choice(study, plan["segments"][0], "excluded")
    assert ss.priorities(study, count=4).table["place"].tolist() == listed["place"][1:].tolist()


def test_of_two_poor_streets_the_one_that_people_walk_comes_first(city, tmp_path):
    study = city.study(tmp_path / "town", safe=lowered(city, {1: 2, 4: 2}))
    for name, y in (("Street 2", 100), ("Street 5", 400)):
        homes = street_lines([shapely.box(0, y - 40, 500, y + 40)], people=[2000.0], low_income=[np.nan])
        study = update_study(study, population=homes)
        first = ss.priorities(study).details.ranked[0]
        assert first.name == name
        assert (first.walkers, np.isnan(first.people)) == ("busy", True)


def test_motorways_are_left_out_by_class_and_by_photo_unless_asked_for(city, tmp_path):
    shown = (city.street_of_block[city.block] == 4).astype(float)
    study = city.study(tmp_path / "town", safe=lowered(city, {1: 3, 4: 3, 8: 1.5}), audit_motor_road=shown)
    classes = city.streets["name"].map({"Street 2": "motorway", "Street 5": "primary"}).fillna("residential")
    study = update_study(study, streets=city.streets.assign(road_class=classes))
    names = ss.priorities(study, count=100).table["place"]
    assert names[0].startswith("Avenue 3")
    assert not names.str.match("Street [25]").any()
    assert set(ss.priorities(study, count=2, with_motorways=True).table["place"]) == {"Street 2", "Street 5"}


def test_bostons_road_tunnel_is_no_priority():
    boston = ss.open_study("boston")
    in_tunnel = np.hypot(boston.sites["lat"] - 42.3707, boston.sites["lon"] + 71.0439).idxmin()
    found = ss.priorities(boston, count=100).details
    assert boston.sites["safe"][in_tunnel] < found.middle - 1
    assert all(in_tunnel not in place.sites for place in found.ranked)
    assert "motor road in the photos" in " ".join(found.notes)


@pytest.mark.parametrize("is_tagged", [True, False])
def test_an_underpass_in_a_poor_street_is_a_scheme_of_its_own(tmp_path, is_tagged):
    city = street_city(across=4, drives=30, frames_a_block=10, gps_metres=1)
    lines = city.streets
    east = city.sites["lon"].to_numpy()
    begin, end = site_table([(130, 200), (160, 200)])["lon"]
    on_street = city.street_of_block[city.block] == 2
    is_under = on_street & (east > begin) & (east < end)
    if is_tagged:
        parts = [[(0, 200), (100, 200), (130, 200)], [(130, 200), (160, 200)]]
        parts.append([(160, 200), (200, 200), (300, 200), (400, 200)])
        split = street_lines(parts, name="Street 3", tunnel=["", "yes", ""], sidewalk="both")
        lines = pd.concat([lines.drop(index=2), split], ignore_index=True)
    safe = city.seen(6, np.random.default_rng(0), noise=0.4)[0] - 1.5 * on_street - 2.5 * is_under
    first = ss.plan(
        street_study(tmp_path / "town", city.sites.assign(safe=safe), lines), length=401
    ).table.iloc[0]
    assert 25 < first["length_m"] < 51
    assert first["score"] == pytest.approx(2, abs=0.4)


@pytest.fixture
def alley(home):
    """Sites ten metres apart, in no order: two long streets, and a poor alley of five sites off the first."""
    east = np.arange(0, 600, 10)
    xy = [*((x, 0) for x in east), *((x, 90) for x in east), *((300, y) for y in range(15, 60, 10))]
    safe = np.r_[np.random.default_rng(0).normal(6, 0.4, 120), 3.1, 3.5, 3.3, 3.8, 3.6]
    return street_study(home / "studies" / "alley", site_table(xy, safe=safe))


def test_an_alley_of_lone_sites_keeps_its_own_score_and_gets_no_length(alley):
    plan = ss.plan(alley, length=300)
    first = plan.details.schemes.iloc[0]
    assert sorted(first["segments"]) == ["120", "121", "122", "123", "124"]
    assert first["score"] == pytest.approx(3.46)
    assert len(plan.table) == 3
    assert plan.table["length_m"].isna().all()
    assert "m of street" not in plan.summary
    for place in ss.priorities(alley, count=100).details.ranked:
        assert pdist(alley.xy[place.sites]).max(initial=0) <= 100


def test_a_place_of_lone_sites_gets_each_work_once_and_a_provisional_length(alley):
    for finding in ("blank_wall", "graffiti"):
        ss.decide_finding(alley, ["120", "121", "124"], finding, "confirmed")
    costs = pd.DataFrame({"finding": ["blank_wall", "graffiti"], "unit_cost": [20, 500]})
    plan = ss.plan(alley, budget=9000, costs=costs).details
    lines = plan.works[["quantity", "cost", "provisional"]].to_numpy().tolist()
    assert lines == [[50, 1000, True], [1, 500, False]]
    assert plan.schemes["name"].tolist() == ["Blank wall in the middle of the area"]
    assert "allowed 50 m" in plan.notes[0]


def test_a_layer_beside_a_poor_alley_leaves_it_first_in_the_plan(alley):
    study = update_study(alley, streets=street_lines([[(0, 130), (600, 130)]], name=["North"]))
    assert study_network(study).is_lone.sum() == 65
    ss.set_choice(study, ss.streets(study).table["segment"][:1], "pinned")
    plan = ss.plan(study, length=301)
    assert plan.table["score"][0] == pytest.approx(3.46)
    assert plan.summary.startswith("2 schemes on 200 m of street and at 1 other place")


def test_the_alley_in_cambridge_is_not_averaged_with_the_streets_around_it(shared_data, home):
    study = ss.import_table(shared_data / "tables" / "cambridge_uk_west.csv", "west", analyse=False)
    first = ss.priorities(study).details.ranked[0]
    assert len(set(first.sites) & set(study.sites["safe"].nsmallest(7).index)) >= 4
    assert first.expected < 4.5


def test_the_short_tail_of_a_poor_street_is_no_scheme_and_a_short_poor_piece_is(tmp_path):
    cuts, rng = [0, 150, 300, 330, 480, 630], np.random.default_rng(0)
    lines = [[(start, 100 * row), (end, 100 * row)] for row in range(10) for start, end in pairwise(cuts)]
    x, row, day = (axis.ravel() for axis in np.meshgrid(np.arange(3, 630, 6.0), range(10), range(3)))
    is_short = (x > 300) & (x < 330)
    drop = 4 * ((row == 2) & (x < 300)) + 2 * (is_short & np.isin(row, [2, 7]))
    safe = TYPICAL - drop + rng.normal(0, 0.4, len(x))
    sites = site_table(np.column_stack([x, 100 * row + day]), date=pd.to_datetime(day, unit="D"), safe=safe)
    turnings = [[(cut, 100 * row), (cut, 100 * row + 50)] for row in range(10) for cut in cuts]
    streets = street_lines([*lines, *turnings], name=[*np.repeat(list("ABCDEFGHIJ"), 5), *["Turning"] * 60])
    streets = streets.assign(road_class="primary", sidewalk=np.where(streets["name"] == "C", "no", ""))
    study = street_study(tmp_path / "town", sites, streets)
    short = ss.streets(study).table.query("length_m < 40 and verdict == 'worse'")
    assert short["name"].tolist() == ["C", "H"]
    clear = ss.priorities(study).table.query("standing == 'worse'")
    assert clear["length_m"].tolist() == pytest.approx([300, 30], abs=1)
    assert clear["place"].str.contains(r"\bH\b").tolist() == [False, True]
