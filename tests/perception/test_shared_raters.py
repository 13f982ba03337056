"""Comparing two anchor sets that have raters in common."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from streetsense.perception.anchors import load_anchors
from streetsense.perception.fitting import rater_clusters
from streetsense.perception.fitting.group_gap import group_gap
from streetsense.perception.fitting.local_anchors import build_anchors
from streetsense.perception.scoring import predict
from tests.support.made_up_answers import ratings_by_many, ratings_table, sample_of

SAMPLE = sample_of(40)
WORTH = predict(SAMPLE.embeddings, load_anchors(), "kernel")[:, 0]


def set_of(answers):
    return build_anchors(SAMPLE, answers).anchors


def gap_between(first, second):
    return group_gap(first, second, "safe", SAMPLE.embeddings, np.arange(40))


def test_the_same_people_twice_get_the_interval_of_a_paired_t_test():
    rng = np.random.default_rng(0)
    by_day = rng.normal(0, 0.8, 12)
    by_night = by_day - 0.4 + rng.normal(0, 0.2, 12)
    tables = [
        [ratings_table(np.arange(40), WORTH + shift, rater=f"Person {n}") for n, shift in enumerate(shifts)]
        for shifts in (by_night, by_day)
    ]
    night, day = set_of(pd.concat(tables[0])), set_of(pd.concat(tables[1][::-1]))
    gap = gap_between(night, day)
    low, high = stats.ttest_rel(by_night, by_day).confidence_interval()
    assert gap.overall["high"] - gap.overall["low"] == pytest.approx(high - low, rel=0.05)
    # A photo's ratings are averaged without the highest and the lowest.
    trimmed = np.sort(by_night)[1:-1].mean() - np.sort(by_day)[1:-1].mean()
    assert gap.overall["gap"] == pytest.approx(trimmed, abs=0.01)
    assert "share 12 raters" in gap.sentence("night", "day")
    assert "person" not in json.dumps(day.about).lower()
    assert not gap_between(day, day).places["clear"].any()

    older = replace(day, about={key: value for key, value in day.about.items() if key != "raters"})
    assert not gap_between(night, older).overall["clear"]
    assert "cannot tell whether they share raters" in gap_between(night, older).sentence("night", "day")


@pytest.mark.slow
@pytest.mark.parametrize(("part", "whole"), [(28, 30), (20, 45)])
def test_a_part_of_the_raters_does_not_differ_from_all_of_them(part, whole, monkeypatch):
    monkeypatch.setattr(rater_clusters, "_home_key", lambda: b"The key decides the pools.")
    found = 0
    for seed in range(6):
        answers = ratings_by_many(SAMPLE.embeddings, WORTH, whole, seed=seed)
        gap = gap_between(set_of(answers[answers["rater"].astype(int) < part]), set_of(answers))
        found += gap.places["clear"].any()
    # At one in twenty, three or more of six has a chance under 1%.
    assert (gap.shared, found <= 2) == (part, True)


def test_a_guessed_name_cannot_be_found_in_a_set_without_the_homes_key(monkeypatch, tmp_path):
    names = [f"Person {number}" for number in range(50)]
    ours = rater_clusters.tagged(names)
    assert rater_clusters.tagged(names[::-1]).pools == ours.pools[::-1]
    monkeypatch.setenv("STREETSENSE_HOME", str(tmp_path))
    # One name in forty falls in the same pool by chance.
    assert np.equal(rater_clusters.tagged(names).pools, ours.pools).mean() < 0.5
