import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from streetsense.analysis.dependence import dependence, dependence_sentence
from streetsense.analysis.drivers import fit_drivers, study_drivers
from streetsense.analysis.features import explaining_columns
from streetsense.errors import InputError, NotEnoughDataError
from tests.support.planted import green_city, photo_study, xy_of
from tests.support.synthetic import smooth_fields, synthetic_photos


def scattered(count, seed=0, columns="abcd"):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(size=(count, len(columns))), columns=list(columns))
    return table, rng.uniform(0, 5000, (count, 2)), rng.normal(0, 0.2, count)


@pytest.mark.parametrize("threshold", [0.2, 0.35, 0.7])
def test_a_planted_threshold_is_recovered(threshold):
    sites, xy, noise = scattered(1500)
    drivers = fit_drivers(sites.assign(y=2 * (sites["b"] > threshold) + noise), xy, of="y")
    found = dependence(drivers, "b")
    assert drivers.leading == ["b"]
    assert found.shape == "rises"
    assert found.crossing == pytest.approx(threshold, abs=0.02)
    assert found.plateau == pytest.approx(threshold, abs=0.04)
    assert f"turns positive above about {found.crossing:.3g}" in dependence_sentence(drivers, "b")
    names = {"b": "fractal_dimension"}
    renamed = replace(
        drivers, values=drivers.values.rename(columns=names), shap=drivers.shap.rename(columns=names)
    )
    share_above = (sites["b"] > found.crossing).mean()
    sentence = dependence_sentence(renamed, "fractal_dimension")
    assert f"turns positive at the {share_above:.0%} of sites that have the most" in sentence


def test_a_peak_a_fall_and_an_interaction_are_recovered():
    sites, xy, noise = scattered(2500)
    sites["y"] = -10 * (sites["a"] - 0.4) ** 2 - sites["b"] * (1 + 3 * (sites["d"] > 0.5)) + noise
    drivers = fit_drivers(sites, xy, of="y")
    assert dependence(drivers, "a").shape == "peaks"
    assert dependence(drivers, "a").extreme == pytest.approx(0.4, abs=0.08)
    assert "where there is more, the “y” value is lower" in dependence_sentence(drivers, "b")
    assert drivers.partners("b")[0] == "d"
    assert "c" not in drivers.confirmed


@pytest.mark.parametrize(("preset", "seed"), [("auto", 1), ("auto", 2), ("paper", 3)])
def test_shap_values_add_up_to_the_prediction_even_with_gaps(preset, seed):
    sites, xy, noise = scattered(150, seed)
    sites["y"] = 3 * sites["a"] + sites["b"] * sites["c"] + noise
    sites.loc[::7, "b"], sites.loc[::11, "y"], sites.loc[3, "c"] = np.nan, np.nan, np.inf
    drivers = fit_drivers(sites.set_axis(sites.index + 1000), xy, of="y", preset=preset)
    assert drivers.sites == sites["y"].count()
    predicted = drivers.predict(sites.iloc[drivers.shap.index])
    np.testing.assert_allclose(drivers.base + drivers.shap.sum(axis=1), predicted, atol=1e-4)


def test_shap_values_are_shapley_values_by_their_definition():
    # On a full grid the features are independent, so absent ones can be averaged over.
    grid = pd.DataFrame(list(itertools.product([0.0, 1.0], repeat=3)) * 200, columns=list("abc"))
    xy = np.random.default_rng(0).uniform(0, 5000, (len(grid), 2))
    drivers = fit_drivers(grid.assign(y=grid.eval("2 * a + 3 * b * c")), xy, of="y")

    def worth(present):
        return grid.assign(**dict.fromkeys(present, 1.0)).eval("2 * a + 3 * b * c").mean()

    for feature in "abc":
        orders = ["".join(order).partition(feature)[0] for order in itertools.permutations("abc")]
        expected = sum(worth(before + feature) - worth(before) for before in orders) / math.factorial(3)
        assert drivers.shap[feature].iloc[7] == pytest.approx(expected, abs=0.05)


@pytest.mark.slow
def test_patchy_noise_seldom_yields_a_confirmed_driver():
    claims = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        xy = rng.uniform(0, 5000, (400, 2))
        drivers = fit_drivers(
            pd.DataFrame({c: smooth_fields(xy, 1, rng)[:, 0] for c in "abcdey"}), xy, of="y"
        )
        claims += bool(drivers.leading)
        if drivers.r2 <= 0:
            assert drivers.shap.empty
            assert not drivers.leading
            with pytest.raises(NotEnoughDataError, match="constant"):
                drivers.explain(drivers.values)
    assert claims <= 2


@pytest.mark.slow
def test_a_stored_model_predicts_as_the_fresh_one(tmp_path):
    study = photo_study(tmp_path / "city", green_city(200))
    fresh, stored = study_drivers(study, "safe"), study_drivers(study, "safe")
    assert study_drivers.is_stored(study, "safe")
    assert stored.leading[0] == "share_tree"
    np.testing.assert_array_equal(stored.predict(study.sites), fresh.predict(study.sites))


def test_scores_row_numbers_and_constants_never_explain():
    photos = synthetic_photos(80).assign(FID=range(80), fixed=3.0, noise=np.sin(range(80)), share_bin=0.0)
    columns = explaining_columns(photos, of="safe")
    assert {"share_tree", "warmth", "noise"} <= set(columns)
    assert not {"FID", "fixed", "share_bin", "beautiful", "safe_knn", "safe_low", "lat", "gvi"} & set(columns)


def test_what_is_lacking_is_named():
    photos = synthetic_photos(100)
    xy = xy_of(photos)
    with pytest.raises(NotEnoughDataError, match="at least 60 sites"):
        fit_drivers(photos[:40], xy[:40], of="safe")
    with pytest.raises(NotEnoughDataError, match="no element shares"):
        fit_drivers(photos[["safe"]], xy, of="safe")
    with pytest.raises(NotEnoughDataError, match="same at every site"):
        fit_drivers(photos.assign(safe=5.0), xy, of="safe")
    with pytest.raises(NotEnoughDataError, match="too few different spots"):
        fit_drivers(photos, np.zeros_like(xy), of="safe")
    with pytest.raises(InputError, match="cannot explain itself"):
        fit_drivers(photos, xy, of="safe", on=["safe", "gvi"])


@pytest.mark.slow
def test_a_table_of_150_classes_is_explained_by_its_fullest_columns():
    rng = np.random.default_rng(0)
    shares = rng.uniform(size=(200, 150)) * (rng.uniform(size=(200, 150)) < np.linspace(0.05, 1, 150))
    sites = (
        pd.DataFrame(shares).add_prefix("class ").assign(score=5 * shares[:, 140] + rng.normal(0, 0.6, 200))
    )
    drivers = fit_drivers(sites, rng.uniform(0, 1000, (200, 2)), of="score")
    assert (len(drivers.features), drivers.leading[0]) == (100, "class 140")
    assert "class 0" not in drivers.features
