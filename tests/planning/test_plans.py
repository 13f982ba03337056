import json
from datetime import date

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.analysis.goals import default_goal
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.inspection.findings import decide_finding, segment_findings
from streetsense.network.segments import study_network
from streetsense.planning.choices import chosen_streets, set_choice
from streetsense.planning.saved import built_schemes, remove_plan, saved_plans
from streetsense.planning.strategies import region_advice, type_strategies
from streetsense.study.archives import read_archive, write_archive
from streetsense.study.managing import rename_study
from streetsense.study.writing import update_study
from tests.support.draft_towns import segments_of, store_note
from tests.support.planted import green_city, photo_study
from tests.support.street_cities import site_table, street_city, street_lines, street_study

CITY = street_city(across=4, drives=40, blocks_a_drive=8)
COSTS = pd.DataFrame({"work": ["Light the footway", "Visit the site"], "unit_cost": [100, 10]})


@pytest.fixture
def town(home):
    """Street 2 is very poor and unlit, and Street 4 poor. Each is 400 m long."""
    truth = np.select([CITY.street_of_block == 1, CITY.street_of_block == 3], [2.0, 3.5], 5.0)
    study = CITY.study(home / "studies" / "town", safe=CITY.seen(truth, np.random.default_rng(0))[0])
    halves = street_lines(
        [shapely.box(-50, -50, 450, 220), shapely.box(-50, 220, 450, 450)], name=["South", "North"]
    )
    lit = np.where(CITY.streets["name"] == "Street 2", "no", "yes")
    return update_study(study, streets=CITY.streets.assign(lit=lit), areas=halves)


def test_the_worst_street_comes_first_as_one_scheme_with_the_maps_finding(town):
    plan = ss.plan(town, length=801)
    assert plan.table[["rank", "name", "findings", "works"]].to_numpy().tolist() == [
        [1, "Street 2", "No street lighting", "Light the footway"],
        [2, "Street 4", "", "Visit the site"],
    ]
    assert plan.table["length_m"].tolist() == pytest.approx([400, 400], abs=1)
    assert plan.table["cost"].isna().all()
    assert plan.table["holds"].min() > 0.9
    assert plan.details.budgets["share"].is_monotonic_increasing
    assert ss.plan(town, length=20).table.empty


def test_money_buys_by_price_and_a_work_without_one_is_not_free(town):
    plan = ss.plan(town, budget=90_000, costs=COSTS)
    assert plan.table[["name", "cost"]].to_numpy().tolist() == [["Street 2", 40_000]]
    assert plan.details.to_look_at["name"][0] == "Street 4"
    unpriced = ss.plan(town, budget=90_000, costs=COSTS.tail(1))
    assert "Street 2" not in unpriced.table["name"].tolist()
    assert "400 m was left out for want of a price" in unpriced.summary
    assert "price: Light the footway" in unpriced.notes[0]


def test_each_district_gets_its_share(town):
    assert set(ss.plan(town, length=401).table["district"]) == {"South"}
    for shares in (0.4, {"North": 0.4}):
        metres = ss.plan(town, length=401, shares=shares).table.groupby("district")["length_m"].sum()
        assert metres["North"] >= 160
    with pytest.raises(InputError, match="add up to 120%"):
        ss.plan(town, length=401, shares=0.6)


def test_marks_change_the_plan_and_outlast_a_rename_an_archive_and_new_streets(town, tmp_path):
    set_choice(town, segments_of(town, "Street 2"), "excluded")
    set_choice(town, segments_of(town, "Avenue 1"), "pinned")
    store_note(town, segments_of(town, "Avenue 1"), "Promised")
    decide_finding(town, segments_of(town, "Street 4"), "blank_wall", "confirmed")
    write_archive(rename_study("town", "city"), tmp_path / "city.zip")
    copy = read_archive(tmp_path / "city.zip", "copy")
    moved = update_study(copy, streets=copy.streets.set_geometry(copy.streets.translate(5e-5, 3e-5)))
    assert not set(segments_of(moved, "Street 4")) & set(segments_of(ss.open_study("city"), "Street 4"))
    assert ss.plan(moved, length=801).table[["name", "works", "pinned", "note"]].to_numpy().tolist() == [
        ["Street 4", "Open up or enliven the blank wall", False, ""],
        ["Avenue 1", "Visit the site", True, "Promised"],
    ]
    assert chosen_streets(moved)["length_m"].tolist() == pytest.approx([400, 400], abs=1)


def test_bad_input_leaves_the_saved_plan_as_it_was(town, tmp_path, capsys):
    assert main(["plan", "town", "--length", "801", "--save", "A", "--out", str(tmp_path / "a.gpkg")]) == 0
    layer = gpd.read_file(tmp_path / "a.gpkg")
    assert list(layer)[:7] == ["rank", "name", "length_m", "findings", "works", "people", "cost"]
    set_choice(town, segments_of(town, "Avenue 1"), "pinned")
    (tmp_path / "bad.csv").write_text("work,unit_cost\nVisit the site,dear\n")
    before = (town.folder / "plans.json").read_bytes()
    for flags, cause in (
        (["--length", "-5"], "above zero"),
        (["--length", "100"], "pinned streets take 40"),
        (["--budget", "9"], "No work has a price"),
        (["--budget", "9", "--costs", str(tmp_path / "bad.csv")], "not a price"),
    ):
        assert main(["plan", "town", *flags, "--save", "A", "--overwrite"]) == 2
        assert cause in capsys.readouterr().err
    assert (town.folder / "plans.json").read_bytes() == before
    assert main(["plans", "town", "A", "--built", "2=2020-05-31", "--json"]) == 0
    assert [row["built"] for row in json.loads(capsys.readouterr().out)] == ["", "2020-05-31"]
    assert main(["plans", "town", "--catalogue", "--json"]) == 0
    assert {row["unit_cost"] for row in json.loads(capsys.readouterr().out)} == {None}


def test_a_saved_plan_keeps_its_shapes_and_its_text_stays_text(town, tmp_path):
    store_note(town, segments_of(town, "Street 2"), "=1+1")
    plan = ss.plan(town, length=801)
    plan.save("A")
    bare = update_study(town, streets=None)
    saved = ss.saved_plan(bare, "A")
    assert saved.summary == plan.summary
    assert saved.table.geom_equals_exact(plan.table, 1e-6).all()
    assert built_schemes(bare).empty
    ss.mark_built(bare, "A", 1, date(2020, 5, 31))
    assert built_schemes(bare)[["name", "built"]].to_numpy().tolist() == [
        ["Street 2", pd.Timestamp("2020-05-31")]
    ]
    with pytest.raises(InputError, match="were built"):
        plan.save("A", overwrite=True)
    saved.write(tmp_path / "a.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "a.xlsx")["Schemes"] for cell in row]
    assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s", "s"]
    remove_plan(bare, "A")
    assert saved_plans(bare) == []
    (bare.folder / "plans.json").write_text("[]")
    with pytest.raises(InputError, match="is damaged"):
        saved_plans(bare)


def test_a_demos_finding_is_dismissed_without_copying_it_and_follows_it_into_a_copy(home):
    boston = ss.open_study("boston")
    found = ss.plan(boston, length=2000).details.findings.query("counts and source == 'photo'").iloc[0]
    assert boston.audit[f"audit_{found.finding}"][found.photo] >= 0.65
    decide_finding(boston, found.segments, found.finding, "dismissed")
    assert not (home / "studies").exists()
    plan = ss.plan(update_study(boston), length=2000).details
    assert found.finding not in plan.works.loc[plan.works["rank"] == found["rank"], "finding"].tolist()


def test_a_finding_counts_only_where_it_goes_with_poorer_scores():
    boston = ss.open_study("boston")
    for sign, blamed, spared in ((1, "no_greenery", "parked_cars"), (-1, "parked_cars", "no_greenery")):
        counts = segment_findings(boston, sign * boston.sites["safe"].to_numpy(float)).groupby("finding")[
            "counts"
        ]
        assert counts.any()[[blamed, spared]].tolist() == [True, False]


def test_the_unnamed_span_between_a_bridges_named_ends_is_a_bridge_too(tmp_path):
    lines = [[(0, 0), (20, 0)], [(20, 0), (200, 0)], [(200, 0), (220, 0)], [(220, 0), (220, 90)]]
    streets = street_lines(lines, name=["Mill Bridge", "", "Mill Bridge", ""])
    study = street_study(tmp_path / "town", site_table([(100, 0)]), streets)
    bridges = segment_findings(study, np.zeros(1)).query("finding == 'bridge'")["row"]
    assert sorted(study_network(study).segments["length_m"][bridges].round()) == [20, 20, 180]


def test_strategies_follow_the_planted_trees(tmp_path):
    study = photo_study(tmp_path / "green", green_city(300))
    goal = default_goal(study)
    assert type_strategies(study, goal)[0].score > study.sites["safe"].mean()
    advice = " ".join(region_advice(study, goal)["advice"])
    assert "more greenery" in advice
    assert "less greenery" not in advice
