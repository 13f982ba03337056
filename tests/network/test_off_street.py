"""Views from trains and boats, and night photos, are told from streets, a run of frames at a time."""

import itertools

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from scipy.special import logsumexp

import streetsense as ss
from benchmarks.off_street import demo_photos
from streetsense.analysis.regression.design import regression_design
from streetsense.network.off_street import NIGHT, TRAIN, in_scene, off_street_sites
from streetsense.network.segments import study_network
from streetsense.study.writing import update_study
from streetsense.vision.scenes import PHRASES, scene_odds
from tests.support.railway_town import photo_study, railway_town
from tests.support.street_cities import site_table, street_lines


def drive(scenes, **columns):
    xy = [(20 * step, 0) for step in range(len(scenes))]
    return photo_study("drive", site_table(xy, safe=5.0, **columns), scenes)


def test_the_odds_are_those_of_a_softmax_over_the_phrases():
    embeddings, phrases = ss.open_study("salzburg").embeddings, load_file(PHRASES)
    logits = 100 * embeddings.astype(float) @ phrases["vectors"].astype(float).T
    for column, (_, odds) in enumerate(scene_odds(embeddings).items()):
        ours, theirs = (logsumexp(logits[:, phrases[side][:, column] == 1], 1) for side in ("for", "against"))
        np.testing.assert_allclose(odds, ours - theirs, atol=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_the_states_are_the_best_of_all_that_are_possible(seed):
    evidence = np.random.default_rng(seed).uniform(-3, 3, 5).repeat(2)

    def merit(states):
        return evidence @ states - 5 * np.count_nonzero(np.diff(states)) - 0.6 * (states[0] + states[-1])

    best = max(itertools.product([0, 1], repeat=len(evidence)), key=merit)
    assert in_scene(evidence, np.zeros(len(evidence), int), 1.2).tolist() == list(map(bool, best))


def test_a_frame_goes_with_its_run_and_alone_where_there_is_none():
    to_the_station = ["street"] * 4 + ["railway"] + ["street"] * 4
    scenes = to_the_station + ["railway"] * 4 + ["street"] + ["railway"] * 4
    assert off_street_sites(drive(scenes, sequence="a")).tolist() == [""] * 9 + [TRAIN] * 9
    assert off_street_sites(drive(scenes)).tolist() == [TRAIN if s == "railway" else "" for s in scenes]


def test_one_view_of_the_tracks_among_four_is_a_street():
    places = site_table([(0, 0)] * 4, safe=5.0).assign(site="bridge")
    assert off_street_sites(photo_study("bridge", places, ["railway", *["street"] * 3])).tolist() == [""]


def test_a_dark_photo_that_was_put_back_by_hand_stays():
    study = drive(["night", "night"])
    study = update_study(study, photos=study.photos.assign(screen=["too dark", ""]))
    assert off_street_sites(study).tolist() == ["", NIGHT]


def test_a_railway_and_a_night_drive_keep_their_scores_and_count_nowhere():
    town = railway_town()
    network, drives = study_network(town), town.sites["sequence"]
    reasons = network.site_left_out.groupby(drives).unique().map(list).to_dict()
    assert reasons == {"High Street": [""], "Mill Lane": [""], "railway": [TRAIN], "night": [NIGHT]}
    assert town.sites["safe"].notna().all()
    table = ss.streets(town, of="safe").table
    assert table["estimate"].min() > 5
    # A street by night is still a street, of which nothing is known.
    is_walkable = pd.Series(table["walkable"].to_numpy()[network.matched_to])
    assert is_walkable.tolist() == (drives != "railway").tolist()


def test_a_street_beside_a_railway_stays_and_takes_nothing_from_it():
    beside = street_lines([[(0, 415), (600, 415)]], name=["Station Road"], road_class="primary")
    table = ss.streets(railway_town(streets=beside), of="safe").table.query("name == 'Station Road'")
    assert table["walkable"].all()
    assert table["sites"].sum() == 0


def test_the_demos_lose_their_nights_and_railways_and_few_streets():
    photos = demo_photos().query("label != 'doubt'")
    is_street = photos["label"] == "street"
    assert photos["is_left_out"][~is_street].mean() >= 0.95
    assert photos[is_street].groupby("source")["is_left_out"].mean().max() <= 0.02


@pytest.mark.model
def test_a_real_train_ride_is_left_out(shared_data):
    study = ss.build_study(shared_data / "off_street" / "manifest.csv", "ride")
    assert (off_street_sites(study) == TRAIN).mean() >= 0.95
    assert not study_network(study).segments["walkable"].any()


_LEFT_OUT = "Left out of town, as on the Map: 30 sites (seen from a train); 30 sites (taken at night)."


def test_a_comparison_leaves_out_the_railway_and_the_night_and_says_so():
    town = railway_town()
    on_streets = town.sites[town.sites["street"] != ""]
    other = ss.import_table(on_streets[["lat", "lon", "safe"]].rename(columns={"safe": "kerb"}), "other")
    town = update_study(town, sites=town.sites.assign(kerb=town.sites["safe"]))
    found = ss.compare(town, other, of="kerb")
    assert found.differences["difference"][0] == pytest.approx(0, abs=1e-6)
    assert _LEFT_OUT in found.notes


def test_the_papers_analyses_count_the_same_sites_as_the_map():
    town = railway_town()
    chance = np.random.default_rng(1)
    columns = {name: chance.normal(size=len(town.sites)) for name in ("kerb", "width")}
    town = update_study(town, sites=town.sites.assign(**columns))
    on_streets = town.sites["street"] != ""
    alone = ss.import_table(town.sites.loc[on_streets, ["lat", "lon", "sequence", "safe", *columns]], "alone")

    clusters, types = ss.clusters(town, "safe"), ss.street_types(town, kind="columns", count=2)
    assert clusters.moran_i == pytest.approx(ss.clusters(alone, "safe").moran_i)
    assert (types.table["type"].notna() == on_streets).all()
    drivers = ss.drivers(town, "safe", on=list(columns))
    assert drivers.details.sites == on_streets.sum()
    design = regression_design(town, "safe", list(columns))
    assert design.rows.tolist() == np.flatnonzero(on_streets).tolist()
    assert all(_LEFT_OUT in found.notes for found in (clusters, types, drivers, design))

    ss.mark(town, "private", streets="Mill Lane")
    assert ss.clusters(town, "safe").details.places == on_streets.sum() // 2


def test_a_plain_tables_motorways_are_left_out_of_the_analyses_as_they_are_of_the_map():
    chance = np.random.default_rng(0)
    classes = ["Motorway"] * 10 + ["residential"] * 20
    table = site_table(chance.uniform(0, 2000, (30, 2)), safe=chance.normal(5, 1, 30), highway=classes)
    study = ss.import_table(table, "classed")
    assert len(study_network(study).left_out_sites) == 10
    assert ss.clusters(study, "safe").details.places == 20
