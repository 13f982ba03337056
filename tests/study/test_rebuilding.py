"""Plans, marks, prices, layers and joined columns outlive every way of replacing their study."""

from dataclasses import replace
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.analysis.directions import store_direction
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.inspection.records import read_records
from streetsense.network.segments import study_network
from streetsense.planning.choices import segment_choices, set_choice
from streetsense.planning.saved import built_schemes, saved_plans
from streetsense.planning.works import bundled_works, keep_works, read_works, study_works
from streetsense.study.archives import read_archive, write_archive
from streetsense.study.declarations import layer_records
from streetsense.study.intake.ways import OSM_CREDIT
from streetsense.study.joining import plan_join, save_join
from streetsense.study.tables import load_table
from streetsense.study.writing import update_study
from tests.support.draft_towns import store_note

ROWS = np.arange(60)
SITES = pd.DataFrame({"lat": 51 + ROWS // 10 / 300, "lon": ROWS % 10 / 200, "safe": 3 + ROWS / 20})
BUILT = date(2026, 5, 31)


def price(study, work, amount):
    keep_works(study, read_works(pd.DataFrame({"work": [work], "unit_cost": [amount]}), study_works(study)))


def prices(study):
    return study_works(study).dropna(subset="unit_cost").set_index("work")["unit_cost"].to_dict()


def worked_on(name):
    study = ss.import_table(SITES, name, analyse=False)
    ss.plan(study, length=300).save("First")
    set_choice(study, study.sites["site"][[7]], "excluded")
    return study


def test_an_import_over_a_study_keeps_its_plans_dates_prices_and_the_places_of_its_marks(tmp_path):
    town = worked_on("town")
    ss.mark_built(town, "First", 1, BUILT)
    price(town, "Light the footway", 120)
    adopted = ss.saved_plan(town, "First").table
    # In another order, so that each site's name passes to another place.
    SITES[::-1].rename(columns={"safe": "lively"}).to_csv(tmp_path / "again.csv", index=False)
    assert main(["import", str(tmp_path / "again.csv"), "--out", "town", "--overwrite", "--no-analyses"]) == 0

    again = ss.open_study("town")
    assert "safe" not in again.measures
    pd.testing.assert_frame_equal(ss.saved_plan(again, "First").table, adopted)
    with pytest.raises(InputError, match="has no values for Safe"):
        ss.write_report(again, tmp_path / "plan.html", plan="First")
    assert built_schemes(again)["built"].dt.date.tolist() == [BUILT]
    assert prices(again) == {"Light the footway": 120}
    excluded = again.sites[segment_choices(again, study_network(again))["choice"] == "excluded"]
    np.testing.assert_allclose(excluded[["lat", "lon"]], SITES.loc[[7], ["lat", "lon"]])


@pytest.fixture
def added_to(tmp_path):
    """A study with districts, streets from OpenStreetMap, and a joined column of which less is better."""
    study = ss.import_table(SITES, "town", analyse=False)
    wards = gpd.GeoDataFrame({"name": ["Docks"]}, geometry=[shapely.box(-1, 50, 1, 52)], crs=4326)
    streets = gpd.GeoDataFrame(
        {"name": ["Quay"]}, geometry=[shapely.LineString([(0, 51), (0.04, 51)])], crs=4326
    )
    study = update_study(
        study, info=replace(study.info, credits=f"Us. {OSM_CREDIT}"), areas=wards, streets=streets
    )
    SITES[["lat", "lon"]].assign(crashes=ROWS).to_csv(tmp_path / "crashes.csv", index=False)
    study = save_join(study, plan_join(study, load_table(tmp_path / "crashes.csv")))
    return store_direction(study, "crashes", "low")


def test_a_rebuild_keeps_layers_and_gives_joined_values_to_their_places(added_to):
    said = []
    moved = SITES.assign(lat=SITES["lat"] + (ROWS < 2) / 1000)[::-1]
    again = ss.import_table(moved, "town", overwrite=True, analyse=False, notify=said.append)
    assert (again.areas["name"].tolist(), again.streets["name"].tolist()) == (["Docks"], ["Quay"])
    np.testing.assert_array_equal(again.sites["crashes"], np.where(ROWS < 2, np.nan, ROWS)[::-1])
    assert (again.describe("crashes").good, again.info.credits) == ("low", OSM_CREDIT)
    assert "2 sites at new places: join crashes.csv again" in said[-1]


def test_a_rebuild_remembers_how_a_layer_was_read():
    study = ss.import_table(SITES, "town", analyse=False)
    before = layer_records(ss.add_layer(study, SITES[["lat", "lon"]], kind="incidents", label="falls").info)
    again = ss.import_table(SITES, "town", overwrite=True, analyse=False)
    assert (len(again.layer("incidents")), layer_records(again.info)) == (60, before)
    assert before[0].name == "incidents:falls"


def test_a_rebuild_takes_nothing_that_it_has_itself_or_that_is_another_towns(added_to):
    said = []
    again = ss.import_table(SITES.assign(crashes=ROWS + 100), "town", overwrite=True, analyse=False)
    assert again.sites["crashes"].min() == 100
    elsewhere = SITES.assign(lon=SITES["lon"] + 9)
    again = ss.import_table(elsewhere, "town", overwrite=True, analyse=False, notify=said.append)
    assert (again.areas, again.streets, again.info.credits) == (None, None, "")
    assert "far from the new sites" in said[-1]


def test_a_study_that_takes_a_demos_name_takes_what_was_typed_for_the_demo():
    price(ss.open_study("linz"), "Light the footway", 80)
    assert prices(ss.import_table(SITES, "Linz", overwrite=True, analyse=False)) == {"Light the footway": 80}


def test_an_archive_over_a_study_loses_the_work_of_neither(tmp_path):
    ours, theirs = worked_on("ours"), worked_on("theirs")
    works = bundled_works()["work"].unique()
    for study, rank, length in ((ours, 1, 400), (theirs, 2, 500)):
        ss.mark_built(study, "First", rank, BUILT)
        ss.plan(study, length=length).save("Second")
        store_note(study, study.sites["site"][[rank]], study.name)
        price(study, works[0], length)
        price(study, works[rank], rank)
    write_archive(theirs, tmp_path / "theirs.zip")

    for _ in range(2):
        merged = read_archive(tmp_path / "theirs.zip", "ours", overwrite=True)
        assert saved_plans(merged) == ["First", "Second", "Second 2"]
        assert [ss.saved_plan(merged, n).details.budget.amount for n in ("Second", "Second 2")] == [400, 500]
        assert built_schemes(merged)["rank"].tolist() == [1, 2]
        assert sorted(mark.value for mark in read_records(merged).marks) == ["excluded", "ours", "theirs"]
        assert prices(merged) == {works[0]: 400, works[1]: 1, works[2]: 2}

    (merged.folder / "plans.json").write_text("{ cut sh")
    with pytest.raises(InputError, match="choose another name"):
        read_archive(tmp_path / "theirs.zip", "ours", overwrite=True)
    assert (merged.folder / "plans.json").read_text() == "{ cut sh"
