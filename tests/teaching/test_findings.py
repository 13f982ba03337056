"""From photos to findings, suggestions and works, on a street whose photos are made to order."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import streetsense as ss
from streetsense.analysis.features import explaining_columns
from streetsense.inspection.findings import problem_labels, segment_findings
from streetsense.planning.works import keep_works, segment_works, study_works, tie_works
from streetsense.study.checklist import shipped_items
from streetsense.study.export import study_table
from streetsense.study.sites import sites_from_photos
from streetsense.study.writing import update_study
from streetsense.teaching.loop import answer_photos
from tests.support.teaching import study_of


def street(folder, *, views=1, **chances):
    """Fifteen sites 10 m apart. `chances` maps an item to {photo: probability}; all else is 1%."""
    items = shipped_items()
    wanted = pd.DataFrame(0.01, range(15 * views), list(items))
    for key, given in chances.items():
        wanted.loc[list(given), key] = list(given.values())
    weights = np.array([item.probe.weights for item in items.values()])
    odds = logit(wanted.to_numpy()) - [item.probe.intercept for item in items.values()]
    embeddings = np.linalg.lstsq(weights, odds.T)[0].T
    site = np.arange(len(wanted)) // views
    columns = pd.DataFrame({"site": site.astype(str), "sequence": "walk", "heading": 0.0, "safe": 5.0})
    study = study_of(folder / "street", columns, embeddings, metres_apart=10 / views)
    photos = study.photos.assign(lat=study.photos.groupby("site")["lat"].transform("first"))
    return update_study(study, photos=photos, sites=sites_from_photos(photos))


def found_on(study, **options):
    study = ss.open_study(study.folder)
    return segment_findings(study, study.sites["safe"].to_numpy(float), **options)


def say(study, item, photo, answer):
    answer_photos(study, item, {study.photo_facts["file"][photo]: answer})


@pytest.mark.parametrize("views", [1, 4])
def test_one_sure_view_is_a_finding_with_its_own_extent(tmp_path, views):
    study = street(tmp_path, views=views, blank_wall={7 * views: 0.97})
    [wall] = found_on(study).itertuples()
    assert (wall.finding, wall.photo, wall.counts) == ("blank_wall", 7 * views, True)
    assert wall.extent_m == pytest.approx(25, abs=0.5)
    works = segment_works(found_on(study), study_works(study), np.full(wall.row + 1, 140.0))
    assert works.query("finding == 'blank_wall'")["quantity"].tolist() == pytest.approx([25], abs=0.5)


def test_near_photos_join_and_far_ones_do_not(tmp_path):
    study = street(tmp_path, blank_wall={2: 0.9, 4: 0.9, 12: 0.9})
    assert found_on(study)["extent_m"].sum() == pytest.approx(20 + 25 + 25, abs=1)


def test_one_doubtful_photo_or_one_gap_in_the_trees_is_only_a_suggestion(tmp_path):
    study = street(tmp_path, blank_wall={7: 0.7}, no_greenery={3: 0.99})
    assert found_on(study).empty
    assert set(found_on(study, suggestions=True).query("is_suggestion")["finding"]) == {
        "blank_wall",
        "no_greenery",
    }


def test_a_fence_is_no_blank_wall_unless_a_person_says_so(tmp_path):
    study = street(tmp_path, blank_wall={7: 0.99}, security_fence={7: 0.8})
    assert found_on(study, suggestions=True)["finding"].tolist() == ["security_fence"]
    say(study, "blank_wall", 7, "yes")
    assert "blank_wall" in found_on(study)["finding"].tolist()


def test_an_unchecked_item_is_a_fact_only_where_it_was_accepted(tmp_path):
    study = street(tmp_path, graffiti=dict.fromkeys(range(15), 0.99))
    assert found_on(study).empty
    assert not found_on(study, suggestions=True)["counts"].any()
    assert "audit_graffiti" not in {*study_table(study, "photos"), *study_table(study, "sites")}
    say(study, "graffiti", 7, "yes")
    [accepted] = found_on(study).itertuples()
    assert (accepted.photo, accepted.seen_in, accepted.decision, accepted.counts) == (7, 1, "confirmed", True)
    assert "audit_graffiti" not in explaining_columns(ss.open_study(study.folder).sites)
    say(study, "graffiti", 7, "")
    assert found_on(study).empty


def test_a_no_removes_a_finding(tmp_path):
    study = street(tmp_path, building_works={7: 0.99})
    assert len(found_on(study)) == 1
    say(study, "building_works", 7, "no")
    assert found_on(study, suggestions=True).empty


def test_a_taught_item_calls_for_the_planners_works_whose_prices_outlast_it(town):
    say(town.study, "murals", int(np.argmax(town.shows)), "yes")
    study = ss.open_study(town.study.folder)
    assert problem_labels(study)["murals"] == "Murals"
    tie_works(study, "murals", ["remove the graffiti", "Commission an artist"])
    study = ss.open_study(study.folder)
    works = study_works(study)
    keep_works(study, works.assign(unit_cost=works["work"].map({"Commission an artist": 900.0})))
    found = found_on(study).query("finding == 'murals'")
    needed = segment_works(found, study_works(study), np.full(found["row"].max() + 1, 100.0))
    costs = needed.query("finding == 'murals'").set_index("work")["cost"].fillna(-1).to_dict()
    assert costs == {"Remove the graffiti": -1, "Commission an artist": 900}
    assert study.checklist["murals"].works == ("Remove the graffiti", "Commission an artist")

    tie_works(study, "murals", ["Commission an artist"])
    ss.remove_item(study, "murals")
    kept = study_works(ss.open_study(study.folder)).query("finding == 'murals'")
    assert kept[["work", "unit_cost"]].to_numpy().tolist() == [["Commission an artist", 900]]


def test_a_catalogue_from_before_an_item_was_shipped_gains_its_work_when_it_is_accepted(tmp_path):
    study = street(tmp_path, graffiti={7: 0.9})
    keep_works(study, study_works(study).query("finding != 'graffiti'"))
    say(study, "graffiti", 7, "yes")
    assert "Remove the graffiti" in study_works(ss.open_study(study.folder))["work"].tolist()
