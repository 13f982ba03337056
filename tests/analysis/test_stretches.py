import numpy as np
import pytest
import shapely

import streetsense as ss
from streetsense.analysis.advice import priority_table, study_priorities
from streetsense.analysis.goals import Goal
from streetsense.analysis.priorities import ranked_stretches
from streetsense.analysis.shortfalls import study_shortfalls
from streetsense.analysis.stretches import join_stretches
from streetsense.study.writing import update_study
from tests.support.street_cities import TYPICAL, street_city, street_lines

SAFE = Goal("Safe", {"safe": 1.0})


@pytest.fixture(scope="module")
def city():
    return street_city(across=5, drives=40)


def lowered(city, by_street):
    truth = TYPICAL - sum(drop * (city.street_of_block == street) for street, drop in by_street.items())
    return city.seen(truth, np.random.default_rng(0))[0]


def test_a_poor_street_comes_first_whole_named_and_firm(city, tmp_path):
    study = city.study(tmp_path / "town", safe=lowered(city, {2: 2}))
    table = priority_table(study, study_priorities(study, SAFE))
    first = table.iloc[0]
    assert (first["place"], first["firmness"], round(first["length_m"])) == ("Street 3", "Firmly", 500)
    assert first["low"] < TYPICAL - 2 < first["high"]
    assert (
        first[["lat", "lon"]].tolist()
        == study.sites.loc[study.sites["safe"].idxmin(), ["lat", "lon"]].tolist()
    )
    assert set(table["firmness"][1:]) == {"Possibly"}
    assert table["people"].isna().all()

    shortfalls = study_shortfalls(study, SAFE)
    rows = shortfalls.rows.assign(stretch=join_stretches(shortfalls))
    assert ((rows["stretch"] >= 0) == (rows["shortfall"] > 0)).all()
    stretches = rows[rows["stretch"] >= 0].groupby("stretch")
    assert stretches["need"].sum().is_monotonic_decreasing
    assert (stretches["name"].nunique() == 1).all()
    assert shortfalls.draws()[:, rows["stretch"] == 0].mean() == pytest.approx(2, abs=0.3)


def test_of_two_poor_streets_the_one_that_people_walk_comes_first(city, tmp_path):
    study = city.study(tmp_path / "town", safe=lowered(city, {1: 2, 4: 2}))
    for name, y in (("Street 2", 100), ("Street 5", 400)):
        homes = street_lines([shapely.box(0, y - 40, 500, y + 40)], people=[2000.0], low_income=[np.nan])
        study = update_study(study, population=homes)
        first = ranked_stretches(study_shortfalls(study, SAFE))[0]
        assert first.name == name
        assert 100 < first.people < 2000


def test_motorways_are_left_out_by_class_and_by_photo_and_counted(city, tmp_path):
    shown = (city.street_of_block[city.block] == 4).astype(float)
    study = city.study(tmp_path / "town", safe=lowered(city, {1: 3, 4: 3, 8: 1.5}), audit_motor_road=shown)
    classes = np.where(city.streets["name"] == "Street 2", "motorway", "primary")
    study = update_study(study, streets=city.streets.assign(road_class=classes))
    found = study_shortfalls(study, SAFE)
    names = [place.name for place in ranked_stretches(found, count=100)]
    assert names[0] == "Avenue 3"
    assert not {"Street 2", "Street 5"} & set(names)
    assert found.rows["left_out"][found.rows["left_out"] != ""].value_counts().tolist() == [5, 5]
    assert "sites (motor road in the photos)" in " ".join(found.notes)
    assert not found.draws()[:, found.rows["left_out"] != ""].any()
    every = ranked_stretches(study_shortfalls(study, SAFE, with_motorways=True), count=2)
    assert {place.name for place in every} == {"Street 2", "Street 5"}


def test_bostons_road_tunnel_is_no_priority():
    boston = ss.open_study("boston")
    in_tunnel = np.hypot(boston.sites["lat"] - 42.3707, boston.sites["lon"] + 71.0439).idxmin()
    found = study_shortfalls(boston, SAFE)
    assert boston.sites["safe"][in_tunnel] < found.typical - 1
    assert all(in_tunnel not in place.sites for place in ranked_stretches(found, count=100))
    assert "each site stands alone" in found.notes[0]
