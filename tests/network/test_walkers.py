import numpy as np
import pandas as pd
import pytest
import scipy
import shapely

import streetsense as ss
from streetsense.network import walker_flows
from streetsense.network.residents import residents_near
from streetsense.network.segments import study_network
from streetsense.network.walker_fit import Places, held_out_error
from streetsense.network.walker_terms import Sources, layer_sources, nearness, walker_terms
from streetsense.network.walkers import street_walkers
from streetsense.network.walkways import Walkways, segment_middles
from streetsense.planning.wording import people_sentences
from streetsense.study.locations import user_studies
from streetsense.study.writing import update_study
from streetsense.system.progress import silent
from tests.support.street_cities import TYPICAL, site_table, street_city, street_lines, street_study
from tests.support.views import open_view, words
from tests.support.walked_cities import counted_city

STATION = np.array([200, 200])


@pytest.fixture(scope="module")
def city():
    return street_city(across=10, drives=12)


@pytest.fixture
def town(city):
    truth = TYPICAL - 1.5 * (city.middles[:, 0] < 310)
    return city.study(user_studies() / "town", safe=city.seen(truth, np.random.default_rng(0))[0])


def points(xy, **columns):
    return street_lines(shapely.points(np.asarray(xy, float)), **columns)


def true_walkers(xy):
    return 200 + 8000 * np.exp(-np.hypot(*(xy - STATION).T) / 250)


def with_counts(city, town):
    counted = city.middles[::9]
    counts = points(counted, weight=true_walkers(counted))
    return update_study(town, stations=points([STATION]), counts=counts)


def test_nearness_is_the_sum_over_all_pairs_even_across_tiles():
    rng = np.random.default_rng(0)
    sources = Sources(rng.uniform(-1500, 1500, (400, 2)), rng.uniform(1, 5, 400))
    places = np.append(rng.uniform(-1200, 1200, (200, 2)), [[9000, 0], [2500, 0]], axis=0)
    metres = scipy.spatial.distance.cdist(places, sources.xy)
    exact = (np.exp(-metres / 200) * (metres <= 800)) @ sources.sizes
    assert nearness(sources, places) == pytest.approx(exact, rel=0.04)


def test_flows_on_a_tree_are_the_trips_between_the_two_sides_of_each_segment():
    rng = np.random.default_rng(0)
    tree = pd.DataFrame({"start": [rng.integers(node) for node in range(1, 30)], "end": range(1, 30)})
    origins, sizes = rng.uniform(0, 9, (2, 30))
    # So short that distance deters nobody.
    lengths, expected = np.full(29, 1e-3), []
    for cut in range(29):
        side = Walkways(tree, lengths, np.arange(29) != cut).parts() == 0
        crossing = origins[side].sum() * sizes[~side].sum() + origins[~side].sum() * sizes[side].sum()
        expected.append(crossing / sizes.sum())
    flows = walker_flows.trip_flows(Walkways(tree, lengths, np.ones(29, bool)), origins, sizes, segments=29)
    assert flows == pytest.approx(expected, rel=1e-3)


def test_nearer_destinations_draw_more_trips_and_none_are_beyond_a_walk():
    star = pd.DataFrame({"start": 0, "end": [1, 2, 3]})
    ways = Walkways(star, np.array([100.0, 500, 2000]), np.ones(3, bool))
    flows = walker_flows.trip_flows(ways, np.array([90.0, 0, 0, 0]), np.array([0.0, 1, 1, 1]), segments=3)
    assert (flows.sum(), flows[2]) == (pytest.approx(90), 0)
    assert np.log(flows[0] / flows[1]) == pytest.approx(400 / 400, abs=0.3)


def test_without_layers_central_streets_weigh_more_and_traced_ones_alike(city, town):
    walkers = street_walkers(town)
    assert (walkers.basis, np.isnan(walkers.people).all()) == ("centrality", True)
    from_centre = np.abs(city.middles[city.blocks_of(study_network(town).table)] - 500).max(axis=1)
    assert np.corrcoef(walkers.relative, from_centre)[0, 1] < -0.5
    traced = street_walkers(update_study(town, streets=None))
    assert (traced.basis, set(traced.relative), set(traced.levels)) == ("length", {1}, {""})


@pytest.mark.parametrize("kind", ["stations", "destinations"])
def test_a_larger_place_draws_more_and_its_unit_does_not_matter(city, town, kind):
    xy, sizes = [(200, 200), (800, 800)], np.array([1.0, 20])
    relative = street_walkers(update_study(town, **{kind: points(xy, weight=sizes)})).relative
    middles = city.middles[city.blocks_of(study_network(ss.open_study(town.folder)).table)]
    small, large = (relative[np.hypot(*(middles - place).T) < 60].mean() for place in xy)
    assert large > 2 * small
    scaled = update_study(ss.open_study(town.folder), **{kind: points(xy, weight=sizes * 365)})
    assert street_walkers(scaled).relative == pytest.approx(relative)


def test_without_counts_there_is_a_level_and_no_number_of_people(town):
    study = update_study(
        town, stations=points([STATION]), counts=points([(50, 0), (150, 0)], weight=[9.0, 5])
    )
    found, plan = ss.streets(study), ss.plan(study, length=600)
    assert found.table["people"].isna().all()
    assert {"quiet", "very busy"} <= set(found.table["walkers"])
    assert any("at least 3 different segments" in note for note in found.notes)
    assert plan.table["people"].isna().all()
    [said] = people_sentences(study, next(plan.details.schemes.itertuples()))
    assert "busy, by a model that has no counts" in said
    assert "people" not in said


def test_counts_give_people_on_streets_with_no_photos_and_no_count(city, town):
    study = with_counts(city, town)
    table = ss.streets(study).table
    table = table.assign(truth=true_walkers(city.middles[city.blocks_of(table)])).query("sites == 0")
    assert len(table) > 50
    assert np.exp(np.abs(np.log(table["people"] / table["truth"])).median()) < 1.15
    assert table["truth"].between(table["people_low"], table["people_high"]).mean() > 0.7
    assert ss.plan(study, length=600).table["people"].gt(500).all()


def test_repeated_and_zero_counts_and_those_off_the_streets_are_used_sensibly(town):
    xy = [(50, 0), (50, 0), (550, 500), (950, 900), (350, 100), (1500, 500)]
    walkers = street_walkers(update_study(town, counts=points(xy, weight=[100.0, 300, 400, 500, 0, 300])))
    assert sorted(walkers.counts["count"]) == [0, 200, 300, 400, 500]
    assert (walkers.counts["row"] < 0).sum() == 1
    assert ((walkers.people > 5) & (walkers.people < 1000)).all()


def test_a_station_sends_walkers_to_both_sides_and_a_count_keeps_off_a_side_lane(tmp_path):
    north = [(x, 130) for x in (-200, -100, 0, 100, 200)]
    lines = [north, [(-200, -60), (0, -60), (200, -60)], [(100, 130), (100, 170)], [(0, -60), (0, -50)]]
    streets = street_lines(lines, name=["North", "South", "Lane", "Yard"])
    study = street_study(tmp_path / "town", site_table([(x, 130) for x in range(-190, 200, 30)]), streets)
    study = update_study(study, stations=points([(0, 0)]), counts=points([(105, 142)], weight=[900.0]))
    network = study_network(study)
    names = network.segments["name"]
    terms = walker_terms(study, network, layer_sources(study), segment_middles(study, network), silent)
    assert (terms["trips from stations"][names == "North"] > 0).all()
    assert names[street_walkers(study).counts["row"]].tolist() == ["North"]


def test_the_held_out_error_finds_no_skill_in_noise():
    errors = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        places = Places(rng.uniform(0, 3000, (60, 2)), np.arange(60), rng.normal(size=(60, 4)), np.zeros(60))
        errors.append(held_out_error(places, rng.normal(7, 1, 60)))
    assert np.mean([error.rank_correlation for error in errors]) < 0.05
    # Half of a standard normal lies within 0.674 of its mean.
    assert np.mean([error.typical_factor for error in errors]) > np.exp(0.674)


def test_residents_are_counted_along_the_streets_and_not_across_a_river(tmp_path):
    banks = street_lines([[(0, 0), (200, 0)], [(200, 0), (1000, 0)], [(0, 150), (1000, 150)]], name=[*"ABC"])
    sites = site_table([(x, 0) for x in range(10, 1000, 50)])
    groups = {"women": [500, 500], "children": [100, 300], "older": np.nan, "low_income": [0.4, 0.1]}
    strips = [shapely.box(0, -10, 1000, 10), shapely.box(0, 140, 1000, 160)]
    homes = street_lines(strips, people=[1000.0, 1000], **groups)
    study = street_study(tmp_path / "banks", sites, banks)
    rows = np.flatnonzero(study_network(study).segments["name"] == "A")
    assert residents_near(study, rows) is None

    study = update_study(study, population=homes)
    near = residents_near(study, rows)
    assert near.people == pytest.approx(600, abs=20)
    assert near.shares == pytest.approx({"women": 0.5, "children": 0.1, "low_income": 0.4})
    assert "10% are children (20% in the wider area)" in near.sentence
    # With no streets to follow, the far bank is within 400 m of the first site up to x = 10 + 371.
    alone = residents_near(update_study(study, streets=None), [0])
    assert (alone.people, alone.along_streets) == (pytest.approx(410 + 381, abs=5), False)


@pytest.mark.slow
def test_the_map_shows_walkers_with_their_layers_and_their_error(city, town, monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "visitor")
    study = with_counts(city, town)
    segment = ss.streets(study).table.nlargest(1, "people")["segment"].iloc[0]
    app = open_view("map", study="town", colour="walkers", segment=segment)
    assert app.session_state["draw"] == ["stations", "counts"]
    assert "held out in turn" in words(app)
    assert "Very busy: about" in words(app)


@pytest.mark.slow
def test_melbourne_is_predicted_on_held_out_blocks(shared_data, tmp_path):
    study, counts = counted_city("Melbourne", shared_data, tmp_path / "melbourne")
    error = street_walkers(ss.add_layer(study, counts, kind="counts", people_column="count")).error
    # Straight-line nearness alone gives about 0.6.
    assert (error.places, error.rank_correlation > 0.6, error.typical_factor < 1.7) == (35, True, True)
