"""What a check may claim: its ranges cover the truth, and photos that taught never vouch for it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

import streetsense as ss
from streetsense.study.checklist import Draw, Screen
from streetsense.study.writing import update_study
from streetsense.teaching.checking import (
    FLAGGED,
    Evidence,
    check_rows,
    estimate_accuracy,
    following_probe,
    measure_item,
)
from streetsense.teaching.items import start_item
from streetsense.teaching.loop import answer_photos, next_photos, photo_findings
from streetsense.teaching.pool import pool_of
from tests.support.teaching import teach, town_to_teach


def checked(town, item, draw, count):
    """The item after `count` more random photos, with nothing stored."""
    said = town.answers(check_rows(pool_of(town.study), item, draw, count))
    draw = replace(draw, files=(*draw.files, *said))
    return replace(item, draw=draw, screens=(*item.screens, Screen(said)))


@pytest.mark.parametrize(("right", "checks"), [(2, 2), (0, 3), (10, 12), (19, 20)])
def test_the_precision_is_the_exact_binomial_one_however_many_yeses_taught_it(right, checks):
    shows = np.r_[np.arange(checks) < right, np.ones(50), np.full(100, np.nan)]
    weight = (np.arange(len(shows)) < checks).astype(float)
    everywhere = np.ones(len(shows))
    evidence = Evidence(np.full(len(shows), FLAGGED), 0.99 * everywhere, everywhere > 0, shows, weight)
    precision = estimate_accuracy(evidence).precision
    exact = binomtest(right, checks).proportion_ci(method="exact")
    assert precision.value == pytest.approx(right / checks)
    assert (precision.low, precision.high) == pytest.approx((exact.low, exact.high), abs=0.02)


@pytest.mark.parametrize(
    ("frames", "screens", "checks_first"), [(1, 0, False), (6, 2, False), (1, 3, False), (1, 3, True)]
)
def test_each_range_covers_the_truth(town, tmp_path, frames, screens, checks_first):
    town = town_to_teach(tmp_path / "ride", frames=frames, seed=1)
    untaught = start_item(town.study, "murals")
    taught = teach(town, screens) if screens else untaught
    pool = pool_of(town.study)
    is_judged = pool.checkable & (pool.chances(taught.probe) >= taught.probe.threshold)
    is_judged[pool.lessons(taught).index] = False
    # A fifth of the photos that taught nothing go against the pattern, so the probe is surer than it is
    # right.
    is_odd = np.random.default_rng(0).random(len(town.shows)) < 0.2
    town = replace(town, shows=town.shows ^ (is_odd & is_judged))
    covered = []
    for seed in range(40):
        item = taught
        draw = Draw(taught.probe, seed, len(town.shows), ())
        if checks_first:
            item = checked(town, taught, replace(draw, probe=untaught.probe), 24)
            draw = following_probe(pool, item, item.draw)
        item = checked(town, item, draw, 36 if checks_first else 60)
        accuracy = measure_item(pool, item)
        truths = {
            accuracy.share: town.shows[pool.checkable].mean(),
            accuracy.precision: town.shows[is_judged].mean(),
            accuracy.recall: photo_findings(town.study, item)["found"][pool.checkable & town.shows].mean(),
        }
        covered.append([estimate.low <= truth <= estimate.high for estimate, truth in truths.items()])
        assert accuracy.share.high - accuracy.share.low < 0.3
    assert np.mean(covered, axis=0).min() >= 0.95


def test_an_item_that_flags_only_its_own_yeses_does_not_pass(town):
    item = teach(town, 3)
    table = photo_findings(town.study, item)
    while len(rows := np.flatnonzero(table["found"] & (table["answer"] == ""))):
        table = photo_findings(town.study, answer_photos(town.study, "murals", town.answers(rows)))
    teach(town, 3, check=True, seed=0)
    asked = ss.ask(town.study, "murals")
    figures = asked.figures
    assert [figures[name] for name in ("checked", "precision", "finding")] == [True, None, False]
    assert "100%" not in asked.details.trust
    assert "flags none of the random photos" in asked.summary
    assert "has found no other" in " ".join(asked.notes)


def test_a_check_says_what_the_model_missed_and_a_small_study_can_be_finished(town, tmp_path):
    small = town_to_teach(tmp_path / "small", photos=150)
    start_item(small.study, "murals")
    teach(small, 2)
    item = teach(small, 3, check=True, seed=0)
    drawn = pool_of(small.study).rows_of(list(item.draw.files))
    # Three random photos that the model does not flag are the only ones to show it.
    unflagged = drawn[pool_of(small.study).chances(item.probe)[drawn] < item.probe.threshold]
    small = replace(small, shows=np.isin(np.arange(150), unflagged[:3]))
    answer_photos(small.study, "murals", small.answers(drawn))
    asked = ss.ask(small.study, "murals")
    assert "Of 36 random photos, 3 show it. The model found none, missed 3 and" in asked.summary
    left = pool_of(small.study).checkable.sum() - 60
    assert f"answer for the {left} photos left (8 screens)" in " ".join(asked.notes)
    next_photos(small.study, "murals", check=True)  # Drawn and never answered, they must still be asked.
    assert teach(small, 8).accuracy.is_census


def test_an_item_that_was_checked_too_soon_can_pass_after_teaching(town):
    assert not teach(town, 3, check=True, seed=0).is_finding
    teach(town, 4)
    item = teach(town, 5, check=True)
    assert item.is_finding
    assert town.study.latest_checklist()["murals"] == item


def test_a_few_flagged_photos_neither_pass_an_item_nor_fail_a_tested_one(town):
    teach(town, 6)
    item = teach(town, 3, check=True, seed=1)
    few = replace(item.accuracy, precision=replace(item.accuracy.precision, value=1, low=0.29))
    assert not replace(item, accuracy=few).is_finding
    underpass = town.study.checklist["underpass"]
    assert replace(underpass, accuracy=few).trust == underpass.trust
    assert replace(underpass, accuracy=few).is_finding


def test_an_item_with_an_answer_for_every_photo_is_a_finding(town, tmp_path):
    small = town_to_teach(tmp_path / "small", photos=20)
    start_item(small.study, "murals")
    item = teach(small, 2)
    assert (item.is_finding, item.accuracy.precision) == (True, None)
    assert item.accuracy.share.value == pytest.approx(small.shows.mean())


def test_a_night_photo_is_never_drawn_for_a_check(town):
    london = ss.open_study("london")
    at_night = np.flatnonzero(pool_of(london).are_at_night(slice(None)))[:30]
    study = town.study
    study = update_study(study, embeddings=np.r_[london.embeddings[at_night], study.embeddings[30:]])
    assert next_photos(study, "murals", 900, check=True).min() == 30
