"""OLS, the tests of local effects, surfaces and the `gwr` command."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import spreg
from mgwr.gwr import GWR

from streetsense.analysis.clusters import Neighbourhood, _site_clusters
from streetsense.analysis.local_effects import Kernel, local_effects, variation_sentence
from streetsense.analysis.regression.design import default_variables
from streetsense.analysis.regression.effects import step_of
from streetsense.analysis.regression.ols import fit_ols
from streetsense.analysis.regression.surfaces import canvas_for
from streetsense.building.defaults import store_default_analyses
from streetsense.cli import main
from streetsense.estimation.blocks import spatial_blocks
from streetsense.measures.colours import diverging_scale
from streetsense.study.importing import plan_import, save_import
from streetsense.study.tables import load_table
from tests.support.patchy_cities import CITIES, one_run
from tests.support.planted import table_study


def planted_study(folder, sites=500):
    """Ten points of greenery are worth -1 of safety in the west and +1 in the east; of sky, 0.5."""
    east = table_study(folder / "plain", sites).xy[:, 0]
    rng = np.random.default_rng(0)
    gvi, svf, noise = rng.uniform(0.1, 0.5, sites), rng.uniform(0.1, 0.5, sites), rng.normal(0, 0.4, sites)
    safe = 5 + 20 * east / np.ptp(east) * (gvi - 0.3) + 5 * (svf - 0.3) + noise
    return table_study(folder / "town", sites, safe=safe, gvi=gvi, svf=svf)


def test_ols_equals_spreg_and_refitting_without_each_block():
    rng = np.random.default_rng(0)
    xy = rng.random((300, 2))
    predictors = np.sin(xy @ rng.normal(0, 6, (2, 3))) + rng.normal(0, 0.4, (300, 3))
    outcome = predictors[:, 0] + np.sin(9 * xy[:, 0]) + rng.normal(0, 0.4, 300)
    ours, theirs = fit_ols(xy, outcome, predictors), spreg.OLS(outcome[:, None], predictors)
    np.testing.assert_allclose(ours.table["coefficient"], theirs.betas[1:, 0])
    np.testing.assert_allclose(ours.table["textbook_p"], [p for _, p in theirs.t_stat[1:]], atol=1e-12)
    np.testing.assert_allclose(ours.table["vif"], np.diag(np.linalg.inv(np.corrcoef(predictors.T))))
    assert ours.r2 == pytest.approx(theirs.r2)
    labels, design = spatial_blocks(xy, count=ours.blocks), np.column_stack([np.ones(300), predictors])
    refits = np.array(
        [np.linalg.lstsq(design[labels != b], outcome[labels != b])[0] for b in range(ours.blocks)]
    )
    jackknife = np.sqrt((1 - 1 / ours.blocks) * ((refits - theirs.betas.T) ** 2).sum(axis=0))
    np.testing.assert_allclose(ours.table["error"], np.maximum(jackknife, theirs.std_err)[1:])


@pytest.mark.slow
def test_patchiness_alone_rarely_passes_and_planted_effects_do():
    rates = pd.DataFrame(one_run(city, 250, seed) for city in CITIES for seed in range(8)).mean()
    assert rates["No effect: some local coefficient, mgwr's correction"] > 0.6
    assert rates.filter(like="**").max() <= 0.16
    assert rates[["Planted slope of 0.5 found", "Planted slope from -1 to 1 found to vary"]].min() >= 0.8


def test_a_planted_effect_is_recovered_in_its_own_units(tmp_path):
    study = planted_study(tmp_path)
    result = local_effects(study, *default_variables(study))
    effects, east = result.effects, study.xy[:, 0] / np.ptp(study.xy[:, 0])
    assert result.varying == ["gvi"]
    assert variation_sentence(study, result).startswith("The effect of Greenery varies")
    greenery, sky = step_of(study, effects, 0), step_of(study, effects, 1)
    assert np.abs(effects.coefficients[:, 0] * greenery.factor - 2 * east).mean() < 0.12
    assert result.table["coefficient"]["svf"] * sky.factor == pytest.approx(0.5, abs=0.08)
    sentence = greenery.sentence(greenery.change(0.5 / greenery.factor), "here")
    assert sentence == "Ten percentage points more greenery goes with +0.5 points of Safe score here"
    assert (effects.strongest[np.abs(east) > 0.4] == 0).mean() > 0.9
    assert effects.trusted[np.abs(east) < 0.03, 0].mean() < 0.2


def test_awkward_columns_give_a_fit_and_a_sentence(tmp_path):
    rng = np.random.default_rng(0)
    x, rare, gappy = rng.normal(size=1500), np.zeros(1500), rng.normal(size=1500)
    rare[:3], gappy[10:30] = (1, 2, 3), (np.nan, np.inf) * 10
    east = table_study(tmp_path / "plain", 1500).xy[:, 0]
    columns = {
        "x": x,
        "twice": 2 * x,
        "thrice": 3 * x,
        "rare": rare,
        "flat": np.full(1500, 0.1),
        "gappy": gappy,
    }
    study = table_study(tmp_path / "town", 1500, y=x * np.sin(east / 200) + rng.normal(size=1500), **columns)
    result = local_effects(study, "y", list(columns))
    assert result.effects.predictors == ("x", "rare", "gappy")
    assert result.varying == ["x"]
    for words in (
        "gappy at 20",
        "twice is left out: it follows exactly from x",
        "thrice is",
        "flat is",
        "rare has no",
    ):
        assert words in " ".join(result.notes)


@pytest.mark.parametrize("spots", [1, 3, 30])
def test_thirty_sites_fit_even_on_repeated_coordinates(tmp_path, spots):
    from streetsense.study.writing import update_study

    values = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 9)), columns=list("yabcdefgh"))
    study = table_study(tmp_path / "town", 30, **values)
    study = update_study(study, sites=study.sites.assign(lat=30 + np.arange(30) % spots / 1000, lon=114.0))
    result = local_effects(study, "y", list("abcdefgh"))
    assert np.isfinite(result.models[["r2", "aicc"]]).all(axis=None)
    assert result.varying == []


def test_shares_that_fill_the_view_come_with_a_caution(tmp_path):
    gvi, svf, bvi, _ = np.random.default_rng(0).dirichlet([6, 6, 6, 1], 200).T
    study = table_study(tmp_path / "town", 200, safe=10 * gvi**2 + svf, gvi=gvi, svf=svf, bvi=bvi)
    assert "fill 95% of the view" in local_effects(study, "safe", ["gvi", "svf", "bvi"]).notes[0]
    assert local_effects(study, "safe", ["gvi", "svf"]).notes == ()


def test_an_exact_relation_fits_and_does_not_vary(tmp_path):
    x, z = np.random.default_rng(0).normal(size=(2, 100))
    result = local_effects(table_study(tmp_path / "town", 100, x=x, z=z, y=2 * x - z + 1), "y", ["x", "z"])
    assert (result.models["r2"].tolist(), result.varying) == (pytest.approx([1, 1]), [])


@pytest.mark.slow
def test_all_of_barcelonas_shares_fit(shared_data, tmp_path):
    study = save_import(
        plan_import(load_table(shared_data / "tables" / "barcelona_shares.csv")), tmp_path / "city"
    )
    result = local_effects(study, "score", [f"id{number}" for number in range(1, 21)])
    assert result.models.loc["gwr", "aicc"] < result.models.loc["ols", "aicc"]
    narrow = local_effects(study, "score", result.effects.predictors, Kernel(bandwidth=100))
    assert any("hardly varies" in note for note in narrow.notes)


def test_a_surface_fills_the_gaps_between_its_sites_and_hatches_the_doubt():
    rng = np.random.default_rng(0)
    xy = rng.random((3000, 2)) * (4000, 3000)
    xy = xy[np.hypot(*(xy - 1500).T) > 600]
    canvas, northward = canvas_for(xy), xy[:, 1] / 3000 - 0.5
    pixels, _ = canvas.lattice(3000)
    positions, at = canvas.positions(pixels), tuple(pixels.T)
    apart = np.hypot(*(positions[:, None] - xy).transpose(2, 0, 1))
    nearest = apart.min(axis=1)
    assert nearest.max() > 550, "the hole is filled"
    weights = (1 + (apart / canvas.spacing_m) ** 2) ** -2
    expected = weights @ northward / weights.sum(axis=1)
    # Not exact, since the canvas gathers the sites into pixels.
    np.testing.assert_allclose(canvas.interpolate(northward)[at], expected, atol=0.01)

    picture = canvas.picture(northward, diverging_scale(northward))
    north, south = picture[30, 380], picture[-30, 380]
    assert north[2] > north[0], "purple in the north"
    assert south[0] > south[2], "orange in the south"
    assert north[3] == south[3] > 200

    doubtful = canvas.doubtful(northward > 0)
    assert doubtful[at][(positions[:, 1] < 1400) | (nearest > canvas.radius_m + 20)].all()
    assert not doubtful[at][(positions[:, 1] > 1600) & (nearest < canvas.radius_m - 20)].any()
    strokes = canvas.hatching(doubtful, gap=10)
    east, up = (strokes[:, 1] - strokes[:, 0]).T
    np.testing.assert_allclose(east, up, atol=1e-6)
    assert (east / canvas.pixel_m + 1).sum() == pytest.approx(doubtful.sum() / 10, rel=0.02)
    assert strokes[..., 1].max() < 2100
    assert canvas_for(np.vstack([xy, xy + 3_000_000])) is None


@pytest.mark.slow
def test_a_build_stores_what_the_pages_open_on(tmp_path):
    study = planted_study(tmp_path, 100)
    store_default_analyses(study)
    assert local_effects.is_stored(study, "safe", ["gvi", "svf"])
    assert _site_clusters.is_stored(study, "safe", Neighbourhood(), 0)


@pytest.mark.slow
def test_gwr_command(tmp_path, capsys):
    values = np.random.default_rng(0).normal(3, 2, size=(200, 3))
    values[:, 0] += values[:, 1]
    study = table_study(
        tmp_path / "town", 200, **dict(zip(["Score", "tree cover", "Sky"], values.T, strict=True))
    )
    options = [
        "--of",
        "score",
        "--on",
        "Tree Cover, sky",
        "--bandwidth",
        "70",
        "--out",
        str(tmp_path / "out.gpkg"),
    ]
    assert main(["gwr", str(study.folder), *options, "--json"]) == 0
    result, z = json.loads(capsys.readouterr().out), (values - values.mean(axis=0)) / values.std(axis=0)
    theirs = GWR(study.xy, z[:, :1], z[:, 1:], 70, n_jobs=1).fit()
    expected = [200, 70, theirs.aicc, theirs.R2, spreg.OLS(z[:, :1], z[:, 1:]).r2]
    assert [result[name] for name in ("n", "bandwidth", "aicc", "r2", "ols_r2")] == pytest.approx(expected)
    assert result["seconds"] > 0
    np.testing.assert_allclose(
        gpd.read_file(tmp_path / "out.gpkg")["Sky_coefficient"], theirs.params[:, 2], atol=1e-6
    )


@pytest.mark.parametrize(
    ("outcome", "predictors", "words"),
    [
        ("flat", "x", "flat is the same at every site"),
        ("x", "flat", "flat: the same at every site"),
        ("x", "x,flat", "both the outcome and a predictor"),
        ("x", "sparse", "missing for sparse at 45"),
        ("x", "trees", "no numeric column 'trees'"),
        ("x", ",", "Choose from 1 to"),
    ],
)
def test_gwr_command_names_bad_input(tmp_path, capsys, outcome, predictors, words):
    x = np.arange(50.0)
    study = table_study(tmp_path / "town", 50, x=x, flat=x * 0, sparse=np.where(x < 5, x, np.nan))
    assert main(["gwr", str(study.folder), "--of", outcome, "--on", predictors]) == 2
    assert words in capsys.readouterr().err
