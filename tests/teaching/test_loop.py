"""Teaching an item, and checking it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

import streetsense as ss
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.study.item_accuracy import Estimate
from streetsense.study.store import open_study
from streetsense.study.withdrawn import KnownPhoto, erase_withdrawal, record_withdrawal
from streetsense.teaching.checking import REST, Evidence, estimate_accuracy
from streetsense.teaching.fitting import Outcomes, logistic_mode
from streetsense.teaching.items import start_item
from streetsense.teaching.loop import answer_photos, next_photos, photo_findings, undo_answers
from streetsense.teaching.pool import pool_of
from streetsense.teaching.progress import has_settled, teaching_notes
from streetsense.teaching.words import class_meant, classes_named
from tests.support.teaching import teach, town_to_teach


def test_the_fit_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    design = random.normal(size=(80, 6))
    is_shown = design[:, 0] + random.normal(size=80) > 0
    weights = random.uniform(0.2, 1, 80)
    expected = LogisticRegression(C=3, fit_intercept=False, tol=1e-10).fit(design, is_shown, weights).coef_[0]
    mode, _ = logistic_mode(design, np.zeros(80), Outcomes(is_shown, weights), np.full(6, 3.0))
    np.testing.assert_allclose(mode, expected, atol=1e-4)


def test_answers_find_what_words_alone_miss_and_in_the_end_stop_helping(town):
    from_words = ss.ask(town.study, "murals").table["probability"]
    assert not has_settled(town.study, teach(town, 3))
    item = teach(town, 7)
    table = photo_findings(town.study, item)
    unseen = (table["answer"] == "").to_numpy()
    assert average_precision_score(town.shows, from_words) < 0.6
    assert average_precision_score(town.shows[unseen], table["probability"][unseen]) > 0.95
    assert "stopped helping" in " ".join(teaching_notes(town.study, item))
    assert not item.is_finding


def test_an_answer_overrides_the_probe_everywhere_and_can_be_undone(town):
    before = teach(town, 3)
    table = photo_findings(town.study, before)
    ranked = table[table["answer"] == ""].sort_values("probability").index
    rows = [ranked[0], ranked[-1]]
    item = answer_photos(town.study, "murals", dict(zip(table["file"][rows], ["yes", "no"], strict=True)))
    assert photo_findings(town.study, item)["found"][rows].tolist() == [True, False]
    study = open_study(town.study.folder)
    assert study.audit["audit_murals"][rows].tolist() == [1, 0]
    assert study.sites["audit_murals"][study.photo_sites[rows]].tolist() == [1, 0]
    np.testing.assert_allclose(
        study.audit["audit_murals"], photo_findings(study, item)["probability"], atol=1e-5
    )
    matches = ss.search(study, "Murals").details.photos
    assert matches[rows].tolist() == [matches.max(), matches.min()]
    assert undo_answers(town.study, "murals") == before


def test_a_check_measures_without_teaching(town):
    taught = teach(town, 6)
    item = teach(town, 5, check=True, seed=1)
    assert item.probe == taught.probe
    assert item.accuracy.checks == 60
    assert item.accuracy.share.low <= town.shows.mean() <= item.accuracy.share.high
    assert item.is_finding


def test_an_item_that_is_often_wrong_fails_its_check(town):
    teach(town, 3)
    unrelated = replace(town, shows=np.random.default_rng(0).random(len(town.shows)) < 0.2)
    item = teach(unrelated, 5, check=True, seed=1)
    assert item.is_checked
    assert not item.is_finding


def test_a_screen_has_one_frame_of_each_place(town, tmp_path):
    drive = town_to_teach(tmp_path / "drive", frames=5)
    start_item(drive.study, "murals")
    assert len(set(next_photos(drive.study, "murals") // 5)) == 12


@pytest.mark.parametrize("check", [False, True])
def test_only_photos_that_can_be_shown_are_asked_about(town, tmp_path, check):
    (tmp_path / "here.jpg").touch()
    columns = {
        "url": ["https://example.org/a.jpg"] * 4 + [""] * 26,
        "path": [""] * 4 + [str(tmp_path / "here.jpg"), str(tmp_path / "gone.jpg")] + [""] * 24,
        "included": [False] + [True] * 29,
        "turn": [np.nan, 90] + [np.nan] * 28,
    }
    study = town_to_teach(tmp_path / "few", photos=30, **columns).study
    start_item(study, "murals")
    withdrawn = [KnownPhoto("2.jpg", study.embeddings[2])]
    record_withdrawal(withdrawn)
    asked = next_photos(study, "murals", check=check)
    erase_withdrawal(withdrawn)
    assert sorted(asked) == [3, 4]

    lost = town_to_teach(tmp_path / "lost", photos=30, url="").study
    with pytest.raises(NotEnoughDataError, match="can be shown"):
        next_photos(lost, "underpass", check=check)


@pytest.mark.parametrize("answer", ["yes", "no", "unsure"])
def test_answers_that_are_all_alike_are_kept_with_a_note(town, answer):
    asked = ss.ask(town.study, "murals", answers=ss.ask(town.study, "murals").next().assign(answer=answer))
    assert f"Every answer so far is {answer}" in asked.notes[0]
    assert asked.figures["answers"] == asked.figures[answer] == 12
    assert asked.table["probability"].between(0, 1).all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("2.jpg", "yes"), ("3.jpg", "no"), ("2.JPG", "no")], "contradicts itself on 1 photo"),
        ([("2.jpg", "yes"), ("nowhere.jpg", "no")], "no photo nowhere.jpg"),
        ([("2.jpg", "yes"), ("3.jpg", "purple")], "'purple'"),
        ([("2.jpg", None)], "has no answers"),
    ],
)
def test_a_table_that_cannot_be_used_changes_nothing(town, rows, message):
    before = teach(town, 1)
    with pytest.raises(InputError, match=message):
        ss.ask(
            town.study, "murals", words="other words", answers=pd.DataFrame(rows, columns=["file", "answer"])
        )
    assert ss.ask(town.study, "murals").details == before


def test_a_shipped_item_learns_from_answers_and_can_go_back(town):
    shipped = town.study.checklist["underpass"]
    item = answer_photos(town.study, "Underpass", {"5.jpg": "yes"})
    assert item.is_finding
    assert pool_of(town.study).chances(item.probe)[5] > pool_of(town.study).chances(shipped.probe)[5]
    ss.remove_item(town.study, "underpass")
    assert town.study.latest_checklist()["underpass"] == shipped


def test_one_dismissal_does_not_undo_a_shipped_item():
    before = ss.ask("london", "blank_wall").table
    after = ss.ask("london", "blank_wall", answers={before["file"][before["found"]].iloc[0]: "no"}).table
    ss.remove_item("london", "blank_wall")
    assert 0.9 * before["found"].sum() < after["found"].sum() < before["found"].sum()


def test_words_name_classes():
    assert [class_meant(words) for words in ("A fence", "buses", "no trees", "carpet")] == [
        "share_fence",
        "share_truck_or_bus",
        None,
        None,
    ]
    assert classes_named("graffiti on a wall") == ["share_wall"]


def test_a_few_checks_that_are_all_no_do_not_mean_that_nothing_is_missed():
    shows, weight = np.full(3000, np.nan), np.zeros(3000)
    shows[:10] = 1
    shows[10:19] = 0
    weight[10:19] = 1
    chance = np.full(3000, 0.03, np.float32)
    accuracy = estimate_accuracy(Evidence(np.full(3000, REST), chance, shows == 1, shows, weight))
    # The mean of Beta(0.03, 9.97), among the photos with no answer.
    missed = 0.003 * 2981
    assert accuracy.recall.value == pytest.approx(10 / (10 + missed), abs=0.05)
    assert accuracy.share.value == pytest.approx((10 + missed) / 3000, abs=0.001)
    assert str(Estimate(0.004, 0.003, 0.24)) == "0.4% (0.3% to 24%)"
