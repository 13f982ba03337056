"""The mixed model against independent answers, and on cities whose truth is known."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from streetsense.estimation import priors
from streetsense.estimation.effects import street_effects, surrounding_effects, viewing_effects
from streetsense.estimation.estimator import Estimator
from streetsense.estimation.groups import membership
from streetsense.estimation.matrices import Matrix
from streetsense.estimation.mixed_model import ROUGH, MixedModel
from streetsense.estimation.passes import summarise_passes
from streetsense.estimation.priors import LogNormal
from streetsense.estimation.summaries import against_average, against_rest, summarise
from streetsense.estimation.variances import Likelihood
from streetsense.estimation.verdicts import discoveries
from streetsense.estimation.viewings import viewings
from streetsense.network.estimates import estimate_values
from streetsense.network.segments import study_network
from tests.support.outing_cities import SHOOTS, short_outings_by_quarter
from tests.support.street_cities import CRS, TYPICAL, site_table, street_city, street_lines, street_study

LONE = [[(0, 900), (100, 900)], [(0, 1200), (100, 1200)]]


class Town:
    def __init__(self, folder, city):
        self.city = city
        self.study = city.study(folder / "city")
        self.network = study_network(self.study)
        self.block = city.blocks_of(self.network.table)

    def estimate(self, truth, seed, **noise):
        return self.of(self.city.seen(truth, np.random.default_rng(seed), **noise)[0])

    def of(self, values):
        return estimate_values(self.study, values, network=self.network)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return Town(tmp_path_factory.mktemp("town"), street_city(across=7, drives=32))


def test_variances_and_predictions_agree_with_statsmodels():
    from statsmodels.regression.mixed_linear_model import MixedLM

    rng = np.random.default_rng(0)
    # Balanced, so that the plain mean is the city's level by any method.
    segment, outing = (grid.ravel().repeat(3) for grid in np.mgrid[:12, :6])
    parts = (0.8, segment), (0.5, outing), (0.4, 6 * segment + outing), (0.6, np.arange(len(segment)))
    values = sum(rng.normal(0, deviation, label.max() + 1)[label] for deviation, label in parts)
    table = pd.DataFrame({"value": values - values.mean(), "segment": segment, "outing": outing, "all": 0})
    formulas = {"segment": "0 + C(segment)", "outing": "0 + C(outing)", "pass": "0 + C(segment):C(outing)"}
    theirs = MixedLM.from_formula("value ~ 1", table, groups="all", re_formula="0", vc_formula=formulas)
    fitted = theirs.fit(reml=False, method="bfgs")
    expected = dict(zip(theirs.exog_vc.names, fitted.vcomp, strict=True)) | {"frame": fitted.scale}

    xy, street = np.zeros((len(values), 2)), {"segment": membership(np.arange(12))}
    passes = summarise_passes(table["value"].to_numpy(), segment, outing, xy, {"outing": membership(outing)})
    likelihood = Likelihood.of(passes, {"segment": street["segment"][passes.segment]} | passes.viewing)
    ours = likelihood.maximise(dict.fromkeys(expected, LogNormal(0.3, 1e3)))
    assert ours == pytest.approx(expected, rel=0.05)
    model = MixedModel(passes, street, expected)
    found = model.segments_from(model.solve(passes.mean[:, None], 1e-5))[:, 0]
    np.testing.assert_allclose(found, fitted.random_effects[0].filter(regex=r"^segment\["), atol=1e-3)


def test_the_solver_and_the_errors_agree_with_dense_algebra(town):
    rng = np.random.default_rng(0)
    rows, segment = np.unique(town.network.of_site, return_inverse=True)
    seen, xy = viewings(town.study.sites, town.study.xy), town.study.xy
    passes = summarise_passes(rng.normal(size=len(xy)), segment, town.city.drive, xy, viewing_effects(seen))
    street = street_effects(town.network.segments, rows, pd.DataFrame(xy).groupby(segment).mean().to_numpy())
    variances = {name: rng.uniform(0.05, 0.3) for name in (*street, *passes.viewing, "pass", "frame")}
    of_street, of_viewing = (
        sum(variances[name] * (effect @ effect.T).toarray() for name, effect in effects.items())
        for effects in (street, passes.viewing)
    )
    across = of_street[:, passes.segment] + priors.LEVEL_VARIANCE
    noise = np.diag(variances["pass"] + variances["frame"] / passes.frames)
    expected = across @ np.linalg.solve(across[passes.segment] + of_viewing + noise, passes.mean)
    model = MixedModel(passes, street, variances)
    found = model.segments_from(model.solve(passes.mean[:, None], 1e-5))[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-3)

    explained = across @ np.linalg.solve(across[passes.segment] + of_viewing + noise, across.T)
    exact = np.diag(of_street + priors.LEVEL_VARIANCE - explained)
    bootstrap = Estimator(model, is_lone=np.zeros(len(rows), bool)).bootstrap(2000, rng)
    np.testing.assert_allclose(bootstrap.variance, exact, rtol=0.1)


def test_few_draws_give_the_exact_variance_where_segments_share_nothing():
    rng = np.random.default_rng(0)
    segment = np.repeat(np.arange(900), np.arange(900) % 3 + 1)
    unknown, xy = np.full(len(segment), -1), np.zeros((len(segment), 2))
    passes = summarise_passes(rng.normal(size=len(segment)), segment, unknown, xy, {})
    model = MixedModel(passes, {"segment": membership(np.arange(900))}, {"segment": 2, "pass": 0, "frame": 1})
    is_lone = np.arange(900) % 2 == 0
    found = Estimator(model, is_lone).bootstrap(8, rng).variance
    np.testing.assert_allclose(found, 1 / (passes.frames + np.where(is_lone, 0, 1 / 2)), rtol=0.02)


def test_discoveries_are_scipys():
    from scipy.stats import false_discovery_control

    p = np.random.default_rng(0).random(500) ** 4
    assert discoveries(p, 0.05).tolist() == (false_discovery_control(p) <= 0.05).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "Two outings of half the city each, in clips",
        "Four cameras, each twice over its own quarter",
        "The same short outings, cameras unnamed",
        "The same, straying into other quarters",
        "Dusk over the last third",
        "Four unknown outings, a quarter each",
        "Four unknown outings, a sequence for each photo",
        "Each street an outing of its own",
    ],
)
def test_light_and_cameras_rarely_earn_a_verdict_or_a_gap(tmp_path, name):
    shoot = SHOOTS[name](0)
    town = Town(tmp_path, shoot.city)
    runs = [town.of(shoot.seen(TYPICAL, np.random.default_rng(seed))) for seed in range(8)]
    assert sum(run.rows["verdict"].isin(["worse", "better"]).any() for run in runs) <= 1
    is_east = (town.city.middles[town.block, 0] > 500).astype(int)
    gaps = [against_rest(run, is_east).iloc[0] for run in runs]
    assert sum(gap["gap_low"] * gap["gap_high"] > 0 for gap in gaps) <= 1


@pytest.mark.parametrize("name", ["One pass in steady light", "One pass, cut into a file a minute"])
def test_one_pass_finds_bad_streets_but_does_not_rule_out_the_light(tmp_path, name):
    shoot = SHOOTS[name](0)
    town, is_bad = Town(tmp_path, shoot.city), np.isin(shoot.city.street_of_block, [3, 15])
    found = town.of(shoot.seen(TYPICAL - 1.5 * is_bad, np.random.default_rng(0)))
    assert (found.rows["verdict"][is_bad[town.block]] == "worse").mean() >= 0.75
    assert set(found.rows["evidence"]) == {"one outing"}
    assert "Only a second outing" in found.notes[0]


def test_unknown_outings_widen_the_ranges_and_say_so(tmp_path):
    city = SHOOTS["Four unknown outings, a quarter each"](0).city
    truth = city.patchy(np.random.default_rng(0))
    found = Town(tmp_path, city).estimate(truth, 1, offsets=0)
    assert (found.rows["error"] > 1.5 * found.fit.seen["model_error"]).all()
    assert set(found.rows["evidence"]) == {"unknown outings"}
    assert "does not say which photos were taken together" in found.notes[0]


@pytest.mark.parametrize("named", [False, True])
def test_a_quarters_camera_is_taken_off_and_a_note_says_if_it_was_unnamed(tmp_path, named):
    shoot = short_outings_by_quarter(0, named=named)
    town, is_bad = Town(tmp_path, shoot.city), shoot.city.street_of_block == 3
    truth = TYPICAL - 1.5 * is_bad
    found = town.of(shoot.seen(truth, np.random.default_rng(0)))
    assert (found.rows["verdict"][is_bad[town.block]] == "worse").mean() >= 0.75
    missed = found.rows[["estimate", "mean"]].sub(truth[town.block], axis=0).std()
    assert missed["estimate"] < missed["mean"] / 2
    assert ("does not say which camera" in " ".join(found.notes)) != named


def test_bad_streets_that_several_outings_see_are_found_and_confirmed(town):
    bad = np.isin(town.city.street_of_block, [2, 12])
    found = town.estimate(TYPICAL - 1.5 * bad, 1)
    rows = found.rows.query("sites > 0")
    is_bad = bad[town.block[rows.index]]
    assert (rows["verdict"][is_bad] == "worse").mean() >= 0.8
    assert (rows["verdict"][~is_bad] != "unclear").sum() <= 2
    assert (rows["evidence"] == "repeated")[is_bad].equals((rows["outings"] > 1)[is_bad])
    assert found.typical == pytest.approx(TYPICAL, abs=0.25)


def test_one_bad_block_is_neither_erased_nor_smeared(town):
    block = np.argsort(np.bincount(town.city.block))[-30]
    rows = town.estimate(TYPICAL - 2.0 * (np.arange(town.city.blocks) == block), 2).rows
    assert town.block[rows["verdict"] == "worse"].tolist() == [block]
    assert rows["estimate"].min() == pytest.approx(TYPICAL - 2, abs=0.5)


def test_ranges_and_draws_cover_the_truth_and_beat_plain_means(town):
    covered, drawn = [], []
    for seed in range(6):
        truth = town.city.patchy(np.random.default_rng(100 + seed))
        found = town.estimate(truth, seed, lingering=0.5)
        known = found.rows["sites"] > 0
        rows, truth = found.rows[known], truth[town.block[known]]
        covered.append(((rows["low"] <= truth) & (truth <= rows["high"])).mean())
        low, high = np.quantile(found.draws()[:, known], [0.1, 0.9], axis=0)
        drawn.append(((low <= truth) & (truth <= high)).mean())
        assert np.std(rows["estimate"] - truth) < np.std(rows["mean"] - truth)
    assert 0.75 <= np.mean(covered) <= 0.85
    assert np.mean(drawn) == pytest.approx(np.mean(covered), abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_every_summary_agrees_with_the_segments_and_with_its_own_range(town, seed):
    found = town.estimate(town.city.patchy(np.random.default_rng(seed), spread=1.2), seed)
    rows, segments = found.rows, town.network.segments
    shared = ["estimate", "low", "high", "verdict", "standing", "evidence", "outings"]
    pd.testing.assert_frame_equal(summarise(found, np.arange(len(rows)))[shared], rows[shared], atol=1e-3)

    street, seen = segments["street"].to_numpy(), rows["sites"] > 0
    streets = summarise(found, street)
    districts, average = against_average(found, Matrix(membership(street).T))
    metres = segments["length_m"].where(seen)
    by_hand = (rows["estimate"] * metres).groupby(street).sum() / metres.groupby(street).sum()
    is_wholly_worse = (rows["verdict"] == "worse")[seen].groupby(street[seen]).all()
    for table in (streets, districts):
        np.testing.assert_allclose(table["estimate"], by_hand)
        assert (table["verdict"][is_wholly_worse[is_wholly_worse].index] == "worse").all()
    for table, reference in ((rows, found.typical), (streets, found.typical), (districts, average)):
        holds_reference = (table["low"] <= reference) & (reference <= table["high"])
        assert holds_reference.equals(table["standing"] == "unclear")


def test_twenty_frames_of_one_outing_count_for_less_than_ten_visits(tmp_path):
    city = street_city(across=5, drives=25)
    rng = np.random.default_rng(0)
    lines = [*(line.coords for line in city.streets.geometry.to_crs(CRS)), *LONE]
    xy = [(x, y) for (_, y), _ in LONE for x in np.linspace(5, 95, 20)]
    lone = site_table(xy, date=pd.to_datetime(np.r_[[0] * 20, np.arange(20) % 10 + 1], unit="D"))
    sites = pd.concat([city.sites, lone.assign(site="lone " + lone["site"])], ignore_index=True)
    study = street_study(tmp_path / "town", sites, street_lines(lines))
    found = estimate_values(study, np.r_[city.seen(city.patchy(rng), rng)[0], rng.normal(TYPICAL, 0.6, 40)])
    once, often = (found.rows.iloc[row] for row in study_network(study).of_site[[-40, -1]])
    assert (once["sites"], once["outings"], often["outings"]) == (20, 1, 10)
    assert once["error"] > 1.7 * often["error"]


def test_nothing_is_shared_with_a_bridge_or_a_spot():
    segments = pd.DataFrame({"street": [0] * 4, "length_m": 100.0})
    segments = segments.assign(road_class="", level=[0, 1, 0, 0], spot=[False, False, True, False])
    for effect in street_effects(segments, np.arange(4), np.arange(4)[:, None] * [100.0, 0]).values():
        shared = (effect @ effect.T).toarray() * (1 - np.eye(4))
        assert not shared[1:3].any()


def test_a_site_that_stands_alone_keeps_its_own_value_and_earns_no_verdict(tmp_path):
    rng = np.random.default_rng(0)
    values = np.r_[[1.0] * 3, rng.normal(6, 0.6, 197)]
    rows = estimate_values(
        street_study(tmp_path / "dots", site_table(rng.uniform(0, 300, (200, 2)))), values
    ).rows
    np.testing.assert_allclose(rows["estimate"], values, atol=1e-5)
    assert set(rows["verdict"]) == {"unclear"}


@pytest.mark.parametrize("count", [5, 200])
def test_values_that_never_vary_are_typical(town, count):
    values = np.where(np.arange(len(town.city.sites)) < count, 3.0, np.nan)
    rows = town.of(values).rows.query("sites > 0")
    assert rows[["estimate", "low", "high", "verdict"]].drop_duplicates().to_numpy().tolist() == [
        [3, 3, 3, "unclear"]
    ]


def test_a_small_gap_between_road_classes_is_not_shrunk_away(tmp_path):
    city = street_city(across=16, drives=30, frames_a_block=1)
    is_main = np.arange(len(city.streets)) % 3 == 0
    streets = city.streets.assign(road_class=np.where(is_main, "primary", "residential"))
    town = Town(tmp_path, replace(city, streets=streets))
    on_main = is_main[city.street_of_block]
    gaps = [
        against_rest(town.estimate(TYPICAL - 0.4 * on_main, s), on_main[town.block] * 1) for s in range(4)
    ]
    assert np.mean([gap["gap"][1] for gap in gaps]) == pytest.approx(-0.4, abs=0.06)


def test_the_solver_takes_few_steps_however_many_neighbourhoods_there_are():
    """Its steps once grew with the city, when the preconditioner left out all but 1,000 neighbourhoods."""
    rng = np.random.default_rng(0)
    count = 12_000
    rows = np.arange(count)
    xy = rng.uniform(0, 20_000, (count, 2))
    passes = summarise_passes(rng.normal(size=count), rows, np.full(count, -1), xy, {})
    variances = {"neighbourhood": 1.0, "quarter": 0.1, "pass": 0.01, "frame": 0.02}
    model = MixedModel(passes, surrounding_effects(xy), variances)
    with mock.patch.object(model, "covariance_times", wraps=model.covariance_times) as step:
        model.solve(model.draw(1, rng).means, ROUGH)
    assert step.call_count <= 10
