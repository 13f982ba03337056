"""From photos to findings, suggestions and works, on a street whose photos are made to order."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import streetsense as ss
from streetsense.analysis.candidates import find_candidates
from streetsense.analysis.causes import with_causes_weighed
from streetsense.analysis.features import explaining_columns
from streetsense.analysis.goals import default_goal
from streetsense.inspection import findings
from streetsense.inspection.findings import problem_labels, segment_findings
from streetsense.inspection.mapped import MAP_PROBLEMS
from streetsense.inspection.records import CHOICE, NOTE
from streetsense.network.segments import study_network
from streetsense.planning.quantities import segment_works
from streetsense.planning.works import UNEXPLAINED, keep_works, study_works, tie_works
from streetsense.report.scheme_facts import CHECKED, MODEL, stated_findings
from streetsense.study.checklist import shipped_items
from streetsense.study.export import study_table
from streetsense.study.locations import DEMOS
from streetsense.study.sites import sites_from_photos
from streetsense.study.writing import update_study
from streetsense.teaching import items
from streetsense.teaching.loop import answer_photos
from streetsense.teaching.synonyms import description, problems_meant
from tests.support.teaching import study_of
from tests.support.views import finished, open_view


def street(folder, *, views=1, **chances):
    """Fifteen sites 10 m apart. `chances` maps an item to {photo: probability}; all else is 1%."""
    shipped = shipped_items()
    wanted = pd.DataFrame(0.01, range(15 * views), list(shipped))
    for key, given in chances.items():
        wanted.loc[list(given), key] = list(given.values())
    weights = np.array([item.probe.weights for item in shipped.values()])
    odds = logit(wanted.to_numpy()) - [item.probe.intercept for item in shipped.values()]
    embeddings = np.linalg.lstsq(weights, odds.T)[0].T
    site = np.arange(len(wanted)) // views
    columns = pd.DataFrame({"site": site.astype(str), "sequence": "walk", "heading": 0.0, "safe": 5.0})
    study = study_of(folder / "street", columns, embeddings, metres_apart=10 / views)
    photos = study.photos.assign(lat=study.photos.groupby("site")["lat"].transform("first"))
    return update_study(study, photos=photos, sites=sites_from_photos(photos))


def found_on(study, **options):
    study = ss.open_study(study.folder)
    return segment_findings(study, study.sites["safe"].to_numpy(float), **options)


def works_on(study):
    study = ss.open_study(study.folder)
    candidates = find_candidates(study, default_goal(study))
    return segment_works(candidates, study_works(study), np.zeros(len(candidates.rows), int))


def say(study, item, photo, answer):
    answer_photos(study, item, {study.photo_facts["file"][photo]: answer})


@pytest.mark.parametrize("views", [1, 4])
def test_one_sure_view_is_a_finding_with_its_own_extent(tmp_path, views):
    study = street(tmp_path, views=views, blank_wall={7 * views: 0.97})
    [wall] = found_on(study).itertuples()
    assert (wall.finding, wall.photo, wall.counts) == ("blank_wall", 7 * views, True)
    assert wall.extent_m == pytest.approx(25, abs=0.5)
    assert works_on(study).empty
    say(study, "blank_wall", 7 * views, "yes")
    works = works_on(study)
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
    assert not accepted.taught
    ss.decide_finding(study, study_network(study).segments["segment"], "graffiti", "dismissed")
    assert found_on(study)[["decision", "counts"]].to_numpy().tolist() == [["dismissed", False]]
    ss.decide_finding(study, study_network(study).segments["segment"], "graffiti", "confirmed")
    [confirmed] = found_on(study).itertuples()
    assert (confirmed.decision, confirmed.extent_m) == ("confirmed", accepted.extent_m)
    ss.decide_finding(study, study_network(study).segments["segment"], "graffiti", "unchecked")
    assert "audit_graffiti" not in explaining_columns(ss.open_study(study.folder).sites)
    say(study, "graffiti", 7, "")
    assert found_on(study).empty


def test_a_suggestion_that_is_added_to_a_scheme_keeps_its_photo(tmp_path):
    draft, number = scheme_on(street(tmp_path, graffiti={7: 0.9}))
    draft.check_finding(number, "graffiti", "confirmed")
    assert draft.plan.details.findings[["source", "photo"]].to_numpy().tolist() == [["planner", 7]]


def scheme_on(study):
    """A draft whose one scheme the planner added on the whole street, and that scheme's number."""
    ss.plan(study, length=100).save("A")
    draft = ss.open_draft(study, "A")
    return draft, draft.add_scheme(study_network(study).segments["segment"].tolist())


@pytest.mark.parametrize("by_model", [False, True])
@pytest.mark.parametrize("how", ["refresh", "solve"])
def test_only_a_persons_later_yes_checks_the_finding_of_a_saved_scheme(tmp_path, how, by_model):
    study = street(tmp_path, underpass={7: 0.99})
    draft, number = scheme_on(study)
    works = draft.plan.details.works["work"].tolist()
    answer_photos(study, "underpass", {study.photo_facts["file"][7]: "yes"}, by_model=by_model)
    draft = ss.open_draft(study.folder, "A")
    draft.refresh(number) if how == "refresh" else draft.solve()
    plan = draft.plan.details
    assert stated_findings(plan)["basis"].tolist() == [MODEL if by_model else CHECKED]
    assert plan.works["work"].tolist() == works


def test_a_yes_that_is_taken_back_no_longer_checks_the_finding_of_a_saved_scheme(tmp_path):
    study = street(tmp_path, underpass={7: 0.99}, blank_wall={3: 0.99})
    draft, number = scheme_on(study)
    draft.check_finding(number, "blank_wall", "confirmed")
    for said, basis in (("yes", CHECKED), ("", MODEL)):
        answer_photos(draft.study, "underpass", {study.photo_facts["file"][7]: said})
        draft = ss.open_draft(study.folder, "A")
        draft.solve()
        stated = stated_findings(draft.plan.details).set_index("label")["basis"]
        assert stated.to_dict() == {"Blank wall": CHECKED, "Underpass": basis}


def test_a_commonplace_finding_gives_way_to_the_cause_that_a_scheme_was_added_for(tmp_path, monkeypatch):
    monkeypatch.setattr(findings, "_doubts", lambda study, merit, table: pd.Series("", table.index))
    draft, number = scheme_on(street(tmp_path, no_greenery=dict.fromkeys(range(15), 0.99)))

    def answered():
        return set(draft.plan.details.works["finding"])

    assert answered() == {"no_greenery"}
    draft.check_finding(number, "graffiti", "confirmed")
    assert answered() == {"graffiti"}
    draft.check_finding(number, "no_greenery", "confirmed")
    assert answered() == {"graffiti", "no_greenery"}


@pytest.mark.parametrize("typed", ["Dumped rubbish", "piles of litter", "fly-tipping", "WASTE"])
def test_other_words_lead_to_a_shipped_item(typed):
    shipped = shipped_items()
    described = {key: description(shipped, key, item.label) for key, item in shipped.items()}
    assert problems_meant(described, typed) == ["dumping"]


def test_a_no_removes_a_finding(tmp_path):
    study = street(tmp_path, underpass={7: 0.99})
    assert len(found_on(study)) == 1
    say(study, "underpass", 7, "no")
    assert found_on(study, suggestions=True).empty


def test_a_taught_item_calls_for_the_planners_works_whose_prices_outlast_it(town):
    say(town.study, "murals", int(np.argmax(town.shows)), "yes")
    study = ss.open_study(town.study.folder)
    assert problem_labels(study)["murals"] == "Murals"
    tie_works(study, "murals", ["remove the graffiti", "Commission an artist"])
    study = ss.open_study(study.folder)
    works = study_works(study)
    keep_works(study, works.assign(unit_cost=works["work"].map({"Commission an artist": 900.0})))
    needed = works_on(study)
    costs = needed.query("finding == 'murals'").set_index("work")["cost"].fillna(-1).to_dict()
    assert costs == {"Remove the graffiti": -1, "Commission an artist": 900}
    assert study.checklist["murals"].works == ("Remove the graffiti", "Commission an artist")

    tie_works(study, "murals", ["Commission an artist"])
    ss.remove_item(study, "murals")
    kept = study_works(ss.open_study(study.folder)).query("finding == 'murals'")
    assert kept[["work", "unit_cost"]].to_numpy().tolist() == [["Commission an artist", 900]]


@pytest.mark.parametrize(("walled", "cause"), [(2, "dead_frontage"), (10, "blank_wall")])
def test_a_wall_and_the_dead_frontage_that_it_lies_in_are_one_cause(tmp_path, walled, cause):
    walls = dict.fromkeys(range(walled), 0.99)
    study = street(tmp_path, dead_frontage=dict.fromkeys(range(15), 0.99), blank_wall=walls)
    network = study_network(study)
    alone = network.segments.assign(candidate=-1, in_poor_light=False)
    found = with_causes_weighed(study, network, found_on(study), alone)
    assert len(found) == 2
    assert found["finding"][found["counts"]].tolist() == [cause]


def test_a_temporary_item_waits_for_a_confirmation_of_its_place(tmp_path):
    study = street(tmp_path, graffiti={7: 0.9})
    say(study, "graffiti", 7, "yes")

    def finding():
        latest = ss.open_study(study.folder)
        network = study_network(latest)
        alone = network.segments.assign(candidate=-1, in_poor_light=False)
        return with_causes_weighed(latest, network, found_on(latest), alone).iloc[0]

    assert finding()["counts"]
    ss.ask(study, "graffiti", temporary=True)
    assert (finding()["counts"], "may have ended" in finding()["doubt"]) == (False, True)
    ss.decide_finding(study, study_network(study).segments["segment"], "graffiti", "confirmed")
    assert finding()["counts"]


@pytest.mark.parametrize(("meant", "is_known"), [("building_works", True), (None, False)])
def test_new_words_for_an_item_on_the_checklist_name_it(monkeypatch, meant, is_known):
    noise = np.random.default_rng(0).normal(size=512)
    known = np.array(shipped_items()[meant].probe.weights) if meant else np.zeros(512)
    monkeypatch.setattr(items, "text_direction", lambda *_, **__: known + noise * (known.std() / 2 or 1))
    notes = ss.ask("linz", "scaffolding", words="scaffolding").notes
    ss.remove_item("linz", "scaffolding")
    assert ["the same photos as “Building works”" in note for note in notes] == ([True] if is_known else [])


def test_a_catalogue_from_before_an_item_was_shipped_gains_its_work_when_it_is_accepted(tmp_path):
    study = street(tmp_path, graffiti={7: 0.9})
    keep_works(study, study_works(study).query("finding != 'graffiti'"))
    say(study, "graffiti", 7, "yes")
    assert "Remove the graffiti" in study_works(ss.open_study(study.folder))["work"].tolist()


def test_an_unchecked_item_is_named_as_a_possibility(town):
    assert ss.open_study(town.study.folder).describe("audit_murals").label == "Possible murals"
    assert ss.ask(town.study, "murals").summary.startswith("Murals: suggested in")


def test_a_finding_does_not_share_its_label_with_a_score():
    renamed = replace(shipped_items()["people"], label="Lively")
    assert renamed.measure.label == "Lively (taught)"


@pytest.mark.parametrize("name", [*MAP_PROBLEMS, UNEXPLAINED, CHOICE, NOTE])
def test_an_item_is_not_taken_for_what_plans_mean_by_its_name(town, name):
    ss.ask(town.study, name, words="a mural")
    say(town.study, name, int(np.argmax(town.shows)), "yes")
    [found] = found_on(town.study).query("is_vouched").itertuples()
    assert found.label == name.capitalize()
    assert found.finding not in study_works(ss.open_study(town.study.folder))["finding"].tolist()


def test_names_that_differ_only_in_their_vowel_signs_are_two_items(town):
    names = ["कूड़ा", "काड़ी"]
    for name in names:
        ss.ask(town.study, name, words="a mural")
    assert ss.checklist(town.study)["label"].tolist()[-2:] == names


def test_the_tests_of_a_shipped_finding_do_not_vouch_for_what_it_was_retaught(tmp_path):
    boston, salzburg = (shutil.copytree(DEMOS / name, tmp_path / name) for name in ("boston", "salzburg"))
    wall = ss.ask(boston, "blank_wall")
    surest = wall.table.nlargest(5, "probability")[["file"]]
    assert ss.ask(boston, "blank_wall", answers=surest.assign(answer="yes")).details.is_finding
    for _ in range(5):
        ss.ask(boston, "blank_wall", answers=wall.next(24).assign(answer="yes"))
    ss.checklist(boston, save=tmp_path / "saved.json")
    ss.checklist(salzburg, use=tmp_path / "saved.json")
    assert "far more than it did in its tests" in ss.ask(salzburg, "blank_wall").summary
    assert "blank_wall" not in found_on(ss.open_study(salzburg))["finding"].tolist()


def test_decisions_that_an_earlier_release_stored_hold_at_their_places(tmp_path):
    london = shutil.copytree(DEMOS / "london", tmp_path / "london")
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "released_marks" / "plans.json", london)
    study = ss.open_study(london)
    decided = found_on(study, suggestions=True).query("decision != 'unchecked'")
    assert (decided["counts"] == (decided["decision"] == "confirmed")).all()
    # A site in the middle of each segment, as that release drew them.
    for site, finding, decision in [
        ("51.5117405,-0.1574445 run013", "heavy_traffic", "confirmed"),
        ("51.5117405,-0.1574445 run013", "wide_road", "dismissed"),
        ("51.514382,-0.150083 run024", "no_greenery", "confirmed"),
        ("51.4978185,-0.1428831 run026", "building_works", "dismissed"),
        ("51.4877417,-0.1271667 run055", "bridge", "dismissed"),
        ("51.5059478,-0.1663725 run009", "unlit", "confirmed"),
    ]:
        [row] = study_network(study).of_site[study.sites["site"] == site]
        here = decided[(decided["row"] == row) & (decided["finding"] == finding)]
        assert here["decision"].tolist() == [decision], finding


@pytest.mark.slow
def test_own_words_make_a_finding_whose_item_is_removable_only_while_unused(home, monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    monkeypatch.setattr(items, "text_direction", lambda *_, **__: np.random.default_rng(0).normal(size=512))
    draft, number = scheme_on(street(home / "studies"))
    ss.ask("street", "bollards", words="bollards")
    app = open_view("plan", study="street", scheme=str(number))

    def type_words():
        box = app.selectbox(key=f"new-finding-{number}")
        box.options.append("tangled cables")  # AppTest cannot type a new option, and forgets it at each run.
        box.select("tangled cables")

    type_words()
    next(button for button in finished(app).button if button.label == "Add it in my own words").click()
    type_words()
    finished(app)
    assert draft.plan.details.findings[["label", "decision"]].to_numpy().tolist() == [
        ["Tangled cables", "confirmed"]
    ]

    app = open_view("checklist", study="street")
    [remove] = (button for button in app.button if button.label == "Remove it")
    remove.click()
    finished(app)
    assert ss.open_study("street").checklist.keys() - shipped_items().keys() == {"tangled_cables"}
