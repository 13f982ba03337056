"""The demos as they ship: what they hold, that the guide works on them offline, and that they stay so."""

import shutil
import socket

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.dashboard.shell.loaders import cached
from streetsense.errors import InputError
from streetsense.inspection.findings import segment_findings
from streetsense.network.incident_measures import with_incidents
from streetsense.network.marks import read_marks
from streetsense.study import schema
from streetsense.study.locations import DEMOS
from streetsense.system.digests import current_digest
from streetsense.teaching.loop import answer_photos
from tests.support.views import open_view, words
from training.build_demos import PLAN_NAME
from training.demo_checklist import ANSWERS

MARBLE_ARCH, BIG_BEN = "51.5136,-0.1586", "51.5007,-0.1246"
A_LAMP = pd.DataFrame({"lat": [51.52], "lon": [-0.13]})


def shipped_files():
    return {path: current_digest(path) for path in DEMOS.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def offline_and_unchanged(monkeypatch, tmp_path):
    """Nothing is reached, no model was ever downloaded, and the installed files stay as they are."""

    def refuse(*_, **__):
        raise AssertionError("The demos must work with no internet and no model.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr("streetsense.teaching.items.text_direction", refuse)
    monkeypatch.setenv("STREETSENSE_CACHE", str(tmp_path / "cache"))
    before = shipped_files()
    yield
    assert shipped_files() == before


def test_a_route_crosses_london_between_any_of_its_photos():
    london = ss.open_study("london")
    walks = ss.route(london, MARBLE_ARCH, BIG_BEN)
    # They are 2.7 km apart as the crow flies.
    assert 2700 < walks.shortest.length_m < walks.better.length_m < 1.5 * walks.shortest.length_m
    assert walks.better.score > walks.shortest.score
    places = london.sites[["lat", "lon"]].sample(12, random_state=0).to_numpy()
    for start, end in places.reshape(-1, 2, 2):
        assert ss.route(london, tuple(start), tuple(end)).shortest.length_m > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "address", "expected"),
    [
        ("map", {"words": "Euston Rd"}, "Euston Road"),
        ("map", {"words": "guard railing"}, "guard railing"),
        ("map", {"route": "1", "from": "Baker Street", "to": "Knightsbridge"}, "feels better"),
        ("checklist", {"item": "graffiti"}, "Which photos show graffiti?"),
        ("checklist", {"item": "security_fence"}, "answers are model-labelled"),
        ("incidents", {}, "robbery"),
    ],
)
def test_the_guides_examples_open_on_london(view, address, expected, monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    app = open_view(view, study="london", **address)
    assert not app.error
    assert expected.casefold() in words(app).casefold()


def test_boston_is_scored_by_road_class_and_by_income():
    for by in ("road_class", "income"):
        assert ss.streets_by("boston", by).table["mean"].between(3, 9).sum() >= 2


@pytest.mark.slow
def test_the_draft_plan_has_no_prices_and_is_edited_in_the_users_home(home, tmp_path):
    assert ss.saved_plans("london") == [PLAN_NAME]
    plan = ss.saved_plan("london", PLAN_NAME).details
    assert not plan.adopted
    assert not plan.budget.is_money
    assert plan.works["unit_cost"].isna().all()
    assert set(plan.findings["decision"]) == {"unchecked"}
    assert 0 < plan.schemes["length_m"].sum() <= plan.budget.amount
    assert f"on {plan.budget.amount - plan.totals.left:,.0f} m of street" in plan.summary

    london = ss.open_study("london")
    answer_photos(london, "blank_wall", {london.photos["file"][0]: "no"}, by_model=True)
    ss.write_report("london", tmp_path / "paper.html", plan=PLAN_NAME)
    paper = (tmp_path / "paper.html").read_text("utf-8")
    assert "an AI model looked at the photos, not a person" in paper
    assert "Confirmed by the planner" not in paper

    ss.open_draft("london", PLAN_NAME).rename(1, "The bridge")
    assert ss.saved_plan("london", PLAN_NAME).table["name"].iloc[0] == "The bridge"
    assert (home / "demo_plans" / "london" / schema.PLANS).is_file()


def test_a_study_with_incidents_is_cached_by_its_key_and_not_by_its_tables():
    london, calls = with_incidents(ss.open_study("london")), []

    @cached
    def note(study):
        calls.append(study.key)

    note(london)
    assert "incidents:robbery" in london.sites  # Reading a table changes what the object holds.
    note(london)
    assert calls == [london.key]


def test_the_layers_hold_no_single_incident_and_no_column_of_their_sources():
    layers = ss.layers("london").set_index("layer")["rows"]
    kinds = {"streets", "districts", "water", "parks", "population", "stations", "lamps", "incidents:robbery"}
    assert set(layers.index[layers > 0]) == kinds
    assert set(ss.layers("boston")["layer"]) == {"streets", "lamps", "population"}
    counts = gpd.read_parquet(DEMOS / "london" / schema.INCIDENTS)
    assert set(counts) == {"label", "weight", "period", "is_snapped", "geometry"}
    table = ss.incidents("london").table
    assert len(counts) == len(table)
    assert table["count"].sum() == pytest.approx(layers["incidents:robbery"], abs=5)
    residents = ss.open_study("london").layer("population")[["people", "women", "children", "older"]].sum()
    assert 0.45 < residents["women"] / residents["people"] < 0.55
    assert residents.min() > 0


def test_a_models_answers_vouch_for_nothing_until_a_person_repeats_them():
    london, given = ss.open_study("london"), pd.read_csv(ANSWERS).query("item == 'guard_railing'")
    item = london.checklist["guard_railing"]
    assert item.answers == dict(zip(given["file"], given["answer"], strict=True))
    assert item.is_checked
    assert "Its answers are model-labelled" in item.trust
    assert ss.ask(london, "guard_railing").answers["model_labelled"].all()

    def findings():
        found = segment_findings(ss.open_study("london"), np.zeros(len(london.sites)), suggestions=True)
        return found[found["finding"] == "guard_railing"]

    assert not findings()[["is_vouched", "taught"]].any(axis=None)
    file = london.photos["file"][findings().nlargest(1, "seen_in")["photo"].item()]
    item = ss.ask(london, "guard_railing", answers={file: "yes"}).details
    assert findings()["is_vouched"].sum() == 1
    assert (findings()["decision"] == "confirmed").sum() == 1
    assert file not in item.model_labelled
    assert f"Of its {len(item.answers)} answers, {len(item.answers) - 1} are model-labelled" in item.trust


@pytest.mark.parametrize("as_file", [True, False])
def test_a_models_answers_stay_its_own_when_they_go_out_and_come_back(tmp_path, as_file):
    answers = ss.ask("london", "guard_railing").answers
    corrected = answers.index[answers["answer"] == "no"][0]
    answers.loc[corrected, "answer"] = "yes"
    answers.to_csv(tmp_path / "answers.csv", index=False)
    asked = ss.ask("london", "guard_railing", answers=tmp_path / "answers.csv" if as_file else answers)
    assert asked.details.model_labelled == set(answers["file"].drop(corrected))
    assert asked.figures["model_labelled"] == len(answers) - 1
    assert ss.checklist("london").set_index("item")["model_labelled"]["guard_railing"] == len(answers) - 1


def test_edits_to_a_demo_follow_it_into_the_users_copy():
    ss.remove_item("london", "guard_railing")
    copy = ss.add_layer("london", A_LAMP, kind="schools")
    assert not copy.is_demo
    assert "guard_railing" not in copy.checklist
    assert copy.checklist["security_fence"].model_labelled


def test_a_users_layer_replaces_a_demos_without_asking_but_not_their_own():
    ss.add_layer("london", A_LAMP, kind="stations")
    assert len(ss.add_layer("london", A_LAMP, kind="lamps").layer("lamps")) == 1
    with pytest.raises(InputError, match="has its lamps already"):
        ss.add_layer("london", A_LAMP, kind="lamps")


def test_a_mark_that_came_with_a_demo_is_found_and_can_be_taken_back(tmp_path, monkeypatch):
    folder = shutil.copytree(DEMOS / "linz", tmp_path / "demos" / "linz")
    site = ss.open_study(folder).sites["site"].iloc[0]
    ss.mark(folder, "private", sites=site)
    shipped = (folder / schema.MARKS).read_bytes()
    for module in ("locations", "store"):
        monkeypatch.setattr(f"streetsense.study.{module}.DEMOS", folder.parent)
    assert len(read_marks(ss.open_study("linz")).sites) == 1
    ss.mark("linz", "none", sites=site)
    assert read_marks(ss.open_study("linz")).sites.empty
    assert (folder / schema.MARKS).read_bytes() == shipped


def test_only_sites_in_cambridge_are_said_to_be_there(shared_data):
    streets = gpd.read_parquet(shared_data / "records" / "cambridge_ma_streets.parquet").to_crs(26986)
    sites = ss.open_study("boston").sites.query("district == 'Cambridge'")
    points = gpd.GeoSeries.from_xy(sites["lon"], sites["lat"], crs=4326).to_crs(26986)
    assert len(points) > 50
    assert points.distance(streets.union_all()).max() < 100
