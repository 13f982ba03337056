"""Which findings from photos get money, among lone sites whose photos are made to order."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import streetsense as ss
from streetsense.planning.works import bundled_works
from streetsense.study.checklist import shipped_items
from tests.support.teaching import study_of

PRICES = bundled_works().assign(unit_cost=100.0)
# By site: its score, where the typical street has 6, and what its photo shows.
PLACES = {
    3: (2.0, ["blank_wall", "no_greenery"]),
    9: (2.1, ["building_works"]),
    15: (2.2, ["no_greenery", "shopfronts"]),
    21: (2.3, ["no_greenery"]),
    27: (4.2, ["no_greenery"]),
    33: (4.1, ["blank_wall"]),
    39: (5.9, ["blank_wall"]),
}


@pytest.fixture
def sites(tmp_path):
    items = shipped_items()
    chances = pd.DataFrame(0.01, range(60), list(items))
    safe = np.random.default_rng(0).normal(6, 0.2, len(chances))
    for site, (score, shown) in PLACES.items():
        safe[site] = score
        chances.loc[site, shown] = 0.98
    weights = np.array([item.probe.weights for item in items.values()])
    odds = logit(chances.to_numpy()) - [item.probe.intercept for item in items.values()]
    columns = pd.DataFrame({"site": chances.index.astype(str), "safe": safe})
    return study_of(tmp_path / "sites", columns, np.linalg.lstsq(weights, odds.T)[0].T, metres_apart=300)


def by_site(places, column):
    return {int(site): value for [site], value in zip(places["segments"], places[column], strict=True)}


def test_money_follows_lasting_and_telling_causes_until_the_planner_confirms_another(sites):
    plan = ss.plan(sites, budget=1e6, costs=PRICES).details
    assert by_site(plan.schemes, "findings") == {3: "Blank wall", 21: "No greenery", 33: "Blank wall"}
    assert by_site(plan.to_look_at, "perhaps") == {9: "Building works", 15: "No greenery", 27: ""}
    assert by_site(plan.to_look_at, "findings")[27] == "No greenery"
    names = pd.concat([plan.schemes["name"], plan.to_look_at["name"]])
    assert names.is_unique
    hinted = by_site(plan.to_look_at, "name")
    assert (hinted[9][:6], hinted[27][:15]) == ("Street", "Treeless street")
    assert not names.str.contains(r"\d\.\d\d|\(").any()

    ss.decide_finding(sites, ["9"], "building_works", "confirmed")
    ss.decide_finding(sites, ["39"], "blank_wall", "confirmed")
    assert set(by_site(ss.plan(sites, budget=1e6, costs=PRICES).details.schemes, "name")) == {3, 9, 21, 33}


def test_cheap_works_at_a_middling_place_do_not_crowd_out_the_worst(sites):
    # Site 21 is about twice as far below typical as site 33, and costs three times as much.
    ss.set_choice(sites, ["3"], "excluded")
    prices = pd.DataFrame({"finding": ["no_greenery", "blank_wall"], "unit_cost": [300, 100]})
    plan = ss.plan(sites, budget=15_000, costs=prices).details
    assert by_site(plan.schemes, "cost") == {21: 15_000}
    assert by_site(plan.reserves, "cost") == {33: 5_000}
