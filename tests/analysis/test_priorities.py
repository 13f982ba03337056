import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from streetsense.analysis.advice import best_mix, priority_table, study_priorities
from streetsense.analysis.drivers import study_drivers
from streetsense.analysis.goals import GOALS, Goal, available_goals
from streetsense.analysis.priorities import worst_places
from streetsense.analysis.what_if import GoalModel, adjustable, what_if
from streetsense.errors import InputError
from streetsense.measures import SHARES
from streetsense.study.sites import with_own_columns
from streetsense.study.writing import update_study
from tests.support.planted import green_city, photo_study, table_study
from tests.support.synthetic import synthetic_photos

BARE = (300, -300)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    photos = green_city(bare_around=BARE)
    whole = gpd.GeoSeries.from_xy(photos["lon"], photos["lat"]).union_all().envelope
    areas = gpd.GeoDataFrame({"name": ["Old Town"]}, geometry=[whole], crs=4326)
    return photo_study(tmp_path_factory.mktemp("priorities") / "city", photos, areas=areas)


@pytest.fixture(scope="module")
def model(study):
    return GoalModel(GOALS["safety"], {of: study_drivers(study, of) for of in GOALS["safety"].weights})


def test_goal_scores_match_the_papers_weights_by_hand():
    site = pd.DataFrame({"beautiful": [8.0], "safe": [6.0], "lively": [4.0], "depressing": [3.0]})
    scores = {name: goal.score(site)[0] for name, goal in GOALS.items()}
    assert scores == pytest.approx({"beauty": 6.55, "safety": 6.25, "liveliness": 5.7})
    assert Goal("Mine", {"safe": 30, "depressing": 10, "lively": 0}).score(site)[0] == pytest.approx(6.25)
    alone = Goal("Mine", {"safe": 0, "depressing": 10})
    assert (alone.score(site)[0], alone.direction) == (3, -1)
    for weights in ({"safe": 0}, {"safe": -1, "lively": 2}, {"safe": float("nan")}):
        with pytest.raises(InputError, match="weights"):
            Goal("Mine", weights)


@pytest.mark.slow
@pytest.mark.parametrize("goal", [GOALS["safety"], Goal("Depressing", {"depressing": 1})])
def test_the_planted_bare_patch_comes_first(study, goal):
    priorities = study_priorities(study, goal)
    first = priorities.ranked[0]
    assert np.hypot(*(study.xy[first.sites].mean(axis=0) - BARE)) < 170
    assert first.firmness == "Possibly"  # Lone sites of unknown drives earn no verdict.
    assert priority_table(study, priorities).loc[0, ["rank", "district"]].tolist() == [1, "Old Town"]


def test_a_place_whose_photos_were_screened_is_still_ranked(tmp_path):
    photos = synthetic_photos(40).assign(crashes=np.r_[50, np.arange(39) % 5], included=np.arange(40) > 0)
    photos.loc[0, "lat"] += 0.1
    study = photo_study(tmp_path / "town", photos)
    study = update_study(study, sites=with_own_columns(study.sites, photos, ["crashes"]))
    first = study_priorities(study, Goal("Crashes", {"crashes": 1}, lower_is_better=True)).ranked[0]
    assert first.sites.tolist() == [0]


def test_a_poor_street_outranks_one_very_poor_photo():
    rng = np.random.default_rng(0)
    xy = np.vstack(
        [rng.uniform(0, 2000, (800, 2)), [(4000 + 10 * step, 4000) for step in range(10)], [(6000, 6000)]]
    )
    sites = pd.DataFrame({"y": [*rng.normal(5, 1, 800), *rng.normal(3, 0.5, 10), 0.5]})
    first = worst_places(sites, xy, Goal("y", {"y": 1}))[0]
    assert len(first.sites) > 1
    assert set(first.sites) <= set(range(800, 810))
    assert first.score == pytest.approx(sites["y"][first.sites].mean())


@pytest.mark.parametrize("seed", range(5))
def test_places_are_below_par_and_share_no_site(seed):
    rng = np.random.default_rng(seed)
    sites, xy = pd.DataFrame({"y": rng.normal(size=120)}), rng.uniform(-700, 700, (120, 2))
    places = worst_places(sites, xy, Goal("y", {"y": 1}))
    assert all(max(place.score, place.expected) < sites["y"].median() for place in places)
    assert pd.Index(np.concatenate([place.sites for place in places])).is_unique
    assert all(pdist(xy[place.sites]).max(initial=0) <= 100 for place in places)


def test_advice_follows_the_data_and_not_a_belief_about_trees(study):
    assert "more trees" in best_mix(study.sites, GOALS["beauty"]).sentence()
    scores = list(GOALS["beauty"].weights)
    opposite = study.sites.assign(**(10 - study.sites[scores]))
    assert "fewer trees" in best_mix(opposite, GOALS["beauty"]).sentence()
    shuffled = study.sites.assign(**study.sites[scores].sample(frac=1, random_state=0).reset_index(drop=True))
    assert "much the same" in best_mix(shuffled, GOALS["beauty"]).sentence()


def test_what_if_recovers_the_planted_effect(study, model):
    site = study.sites.iloc[(study.sites["share_tree"] - 0.09).abs().argmin()]
    result = what_if(model, site, {"share_tree": 0.16})
    assert result.reached == 1
    assert result.goal_change == pytest.approx(10 * (0.4 - 0.3), abs=0.3)
    assert result.changes["depressing"] < 0 < result.changes["safe"]
    assert what_if(model, site, {}).goal_change == 0


@pytest.mark.slow
@given(st.integers(0, 599), st.floats(-1, 2), st.floats(-1, 2))
def test_what_if_keeps_the_view_whole_and_in_range(study, model, row, trees, sky):
    result = what_if(model, study.sites.iloc[row], {"share_tree": trees, "share_sky": sky})
    shares = result.after[list(SHARES)]
    assert shares.sum() == pytest.approx(1, abs=1e-4)
    assert shares.min() >= 0
    assert (
        shares["share_tree"]
        <= max(adjustable(model)["high"]["share_tree"], result.before["share_tree"]) + 1e-6
    )


def test_what_if_stops_short_of_a_street_that_the_study_has_never_seen(study, model):
    wanted = dict.fromkeys(("share_tree", "share_sky", "share_building", "share_road"), 0.0)
    assert 0 < what_if(model, study.sites.iloc[0], wanted).reached < 1


def test_a_table_of_one_column_is_ranked_and_says_what_it_lacks(tmp_path):
    study = table_study(tmp_path / "table", score=np.random.default_rng(0).normal(50, 10, 400))
    (goal,) = available_goals(study).values()
    priorities = study_priorities(study, goal, count=3)
    assert [priority.causes for priority in priorities.ranked] == [[], [], []]
    assert "no photos" in " ".join(priorities.notes)
    assert priority_table(study, priorities)["place"].str.startswith("Near 30.").all()


def test_without_layers_a_tables_own_street_and_district_name_its_places(tmp_path):
    names = {"Street": ["High Street"] * 40, "district": ["Docks"] * 40}
    study = table_study(tmp_path / "named", 40, score=np.arange(40.0), **names)
    table = priority_table(study, study_priorities(study, Goal("Score", {"score": 1})))
    assert table["place"][:2].tolist() == ["High Street, Docks", "High Street, Docks (2)"]
