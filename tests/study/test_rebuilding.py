"""Plans, marks and prices outlive every way of replacing their study."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.inspection.records import read_records
from streetsense.network.segments import study_network
from streetsense.planning.choices import segment_choices, set_choice, set_note
from streetsense.planning.saved import built_schemes, mark_built, saved_plans
from streetsense.planning.works import bundled_works, keep_works, read_works, study_works
from streetsense.study.archives import read_archive, write_archive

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
    mark_built(town, "First", 1, BUILT)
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


def test_a_study_that_takes_a_demos_name_takes_what_was_typed_for_the_demo():
    price(ss.open_study("linz"), "Light the footway", 80)
    assert prices(ss.import_table(SITES, "Linz", overwrite=True, analyse=False)) == {"Light the footway": 80}


def test_an_archive_over_a_study_loses_the_work_of_neither(tmp_path):
    ours, theirs = worked_on("ours"), worked_on("theirs")
    works = bundled_works()["work"].unique()
    for study, rank, length in ((ours, 1, 400), (theirs, 2, 500)):
        mark_built(study, "First", rank, BUILT)
        ss.plan(study, length=length).save("Second")
        set_note(study, study.sites["site"][[rank]], study.name)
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
