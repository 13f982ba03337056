"""Which findings from photos get money, among lone sites whose photos are made to order."""

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from scipy.special import logit

import streetsense as ss
from streetsense.inspection.findings import likeliest_suggestions, segment_findings
from streetsense.planning import proposing
from streetsense.planning.eligibility import poorness
from streetsense.planning.works import bundled_works
from streetsense.study.checklist import shipped_items
from streetsense.vision.light import LIGHT_PROBE, in_poor_light
from tests.support.teaching import study_of

PRICES = bundled_works().assign(unit_cost=100.0)
SURE = 0.98
# By site: its score, where the typical street has 6, and the probability of what its photo shows.
PLACES = {
    3: (2.0, dict.fromkeys(["blank_wall", "dead_frontage", "no_greenery"], SURE)),
    6: (2.0, {"underpass": SURE, "elevated_railway": SURE, "undercroft": SURE}),
    9: (2.1, {"building_works": SURE, "blank_wall": SURE}),
    12: (1.9, {"blank_wall": SURE, "poor_light": SURE}),
    15: (2.2, {"no_greenery": SURE, "shopfronts": SURE, "derelict_building": SURE}),
    18: (2.4, {"no_greenery": SURE}),
    21: (2.3, {"dead_frontage": SURE, "no_greenery": SURE}),
    24: (2.5, {"parked_cars": 0.9, "graffiti": 0.7, "underpass": 0.55, "dumping": 0.55}),
    27: (4.2, {"no_greenery": SURE}),
    33: (4.1, {"blank_wall": SURE}),
    39: (5.9, {"blank_wall": SURE, "dead_frontage": 0.85}),
}


def embeddings_showing(chances):
    """Embeddings that the shipped probes, and that of poor light, read as these probabilities."""
    probes = {key: [*item.probe.weights, item.probe.intercept] for key, item in shipped_items().items()}
    probes = pd.DataFrame(probes | load_file(LIGHT_PROBE)).T
    odds = logit(chances.reindex(columns=probes.index).fillna(0.01).to_numpy()) - probes.to_numpy()[:, -1]
    return np.linalg.lstsq(probes.to_numpy()[:, :-1], odds.T)[0].T


@pytest.fixture
def sites(tmp_path):
    chances = pd.DataFrame({site: shown for site, (_, shown) in PLACES.items()}).T.reindex(range(90))
    safe = np.random.default_rng(0).normal(6, 0.2, len(chances))
    safe[list(PLACES)] = [score for score, _ in PLACES.values()]
    columns = pd.DataFrame({"site": chances.index.astype(str), "safe": safe, "beautiful": safe})
    return study_of(tmp_path / "sites", columns, embeddings_showing(chances), metres_apart=300)


def by_site(places, column):
    return {int(site): value for [site], value in zip(places["segments"], places[column], strict=True)}


def test_money_follows_lasting_and_telling_causes_until_the_planner_confirms_another(sites):
    plan = ss.plan(sites, budget=1e6, costs=PRICES).details
    assert by_site(plan.schemes, "findings") == {3: "Blank wall", 21: "Dead frontage", 33: "Blank wall"}
    # In order: the worst first, except that a place in poor light comes last.
    assert list(by_site(plan.to_look_at, "perhaps").items()) == [
        (6, "Elevated railway"),
        (9, "Building works"),
        (15, "No greenery"),
        (18, ""),
        (24, "Underpass; Graffiti"),
        (27, ""),
        (12, "Glare or gloom on the day; Blank wall"),
    ]
    assert by_site(plan.to_look_at, "findings")[27] == "No greenery"
    names = pd.concat([plan.schemes["name"], plan.to_look_at["name"]])
    assert names.is_unique
    hinted = by_site(plan.to_look_at, "name")
    assert (hinted[9][:6], hinted[27][:15]) == ("Street", "Treeless street")
    assert not names.str.contains(r"\d\.\d\d|\(").any()

    confirmed = {6: "elevated_railway", 9: "building_works", 12: "blank_wall", 18: "no_greenery"}
    for site, finding in (confirmed | {39: "blank_wall"}).items():
        ss.decide_finding(sites, [str(site)], finding, "confirmed")
    works = by_site(ss.plan(sites, budget=1e6, costs=PRICES).details.schemes, "works")
    assert set(works) == {3, 21, 33, *confirmed}
    assert works[6] == "Brighten the street beneath the railway"


def test_sites_that_lack_only_a_price_are_given_as_a_reason_for_money_left(sites):
    for priced, words in (("blank_wall", "1 poor place was"), ("wide_road", "3 poor places were")):
        prices = PRICES.assign(unit_cost=PRICES["unit_cost"].where(PRICES["finding"] == priced))
        ss.plan(sites, budget=1e6, costs=prices).save(priced)
        summary = ss.saved_plan(sites, priced).summary
        assert f"with a known cause and a price. {words} left out for want of a price." in summary


def test_a_lack_of_greenery_alone_takes_money_for_beauty_at_the_very_worst_places(sites):
    schemes = by_site(ss.plan(sites, budget=1e6, costs=PRICES, goal="beautiful").details.schemes, "findings")
    assert schemes[18] == "No greenery"
    assert 27 not in schemes


def test_less_sure_dead_frontage_is_only_suggested_and_telling_hints_come_first(sites):
    found = segment_findings(sites, sites.sites["safe"].to_numpy(), suggestions=True)
    dead = found[found["finding"] == "dead_frontage"]
    assert dict(zip(dead["photo"], dead["is_suggestion"], strict=True)) == {3: False, 21: False, 39: True}
    suggested = likeliest_suggestions(sites, found[found["photo"] == 24])
    assert suggested["finding"].tolist() == ["underpass", "graffiti", "dumping"]


def test_a_poor_place_with_an_uncertain_score_is_looked_at_only_for_a_telling_cause(sites, monkeypatch):
    monkeypatch.setattr(proposing, "poorness", lambda found: poorness(found).assign(is_clear=False))
    plan = ss.plan(sites, budget=1e6, costs=PRICES).details
    assert plan.schemes.empty
    assert by_site(plan.to_look_at, "findings") == {3: "Blank wall", 21: "Dead frontage", 33: "Blank wall"}


def test_gloom_that_a_whole_survey_shares_marks_only_its_worst_quarter():
    chances = pd.DataFrame({"poor_light": np.linspace(0.8, 0.99, 40)})
    assert np.flatnonzero(in_poor_light(embeddings_showing(chances))).tolist() == list(range(30, 40))


def test_cheap_works_at_a_middling_place_do_not_crowd_out_the_worst(sites):
    # Site 21 is about twice as far below typical as site 33, and costs three times as much.
    ss.set_choice(sites, ["3"], "excluded")
    prices = pd.DataFrame({"finding": ["dead_frontage", "blank_wall"], "unit_cost": [300, 100]})
    plan = ss.plan(sites, budget=15_000, costs=prices).details
    assert by_site(plan.schemes, "cost") == {21: 15_000}
    assert by_site(plan.reserves, "cost") == {33: 5_000}
