"""Two models that disagree say which to trust, and their tables hold what is needed to repeat them."""

from dataclasses import replace

import numpy as np
import pytest
from mgwr.gwr import GWR

import streetsense as ss
from streetsense.analysis.second_opinion import weigh
from tests.analysis.test_local_effects import planted_study


@pytest.fixture
def study(tmp_path):
    return planted_study(tmp_path, sites=150)


def test_each_model_speaks_of_the_other(study):
    assert "fit the multiscale model" in ss.local_effects(study).summary
    assert "agree" in ss.local_effects(study, multiscale=True).summary
    assert "agree" in ss.local_effects(study).summary


@pytest.mark.parametrize(
    ("gap", "varying", "advice"),
    [(-20, [], "Go by multiscale GWR"), (20, ["gvi"], "Go by GWR"), (2, [], "only if both")],
)
def test_the_clearly_better_fit_is_trusted(study, gap, varying, advice):
    gwr = ss.local_effects(study).details
    doubter = replace(
        gwr, table=gwr.table.assign(varies_p=0.5), models=gwr.models.assign(aicc=gwr.models["aicc"] + gap)
    )
    opinion = weigh(study, gwr, doubter)
    assert opinion.varying == varying
    assert opinion.sentence.startswith(
        "GWR finds that the effect of Greenery varies, but multiscale GWR that no"
    )
    assert advice in opinion.sentence


def test_a_table_holds_the_bandwidths_and_the_intercept_that_mgwr_gives(study):
    table = ss.local_effects(study, on=["gvi", "svf"], bandwidth=60).table
    assert table[["bandwidth", "bandwidth_unit"]].drop_duplicates().to_numpy().tolist() == [
        [60, "neighbours"]
    ]
    values = study.sites[["safe", "gvi", "svf"]].to_numpy(float)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    theirs = GWR(study.xy, values[:, :1], values[:, 1:], 60, n_jobs=1).fit()
    np.testing.assert_allclose(table["intercept"], theirs.params[:, 0], atol=1e-4)
    np.testing.assert_allclose(table["intercept_error"], theirs.bse[:, 0], atol=1e-4)

    several = ss.local_effects(study, multiscale=True)
    expected = [several.details.intercept_bandwidth, *several.predictors["bandwidth"]]
    assert (
        several.table[["intercept_bandwidth", "gvi_bandwidth", "svf_bandwidth"]].iloc[0].tolist() == expected
    )
