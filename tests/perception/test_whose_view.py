"""Scores keep their level, their raters and their credit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.perception.anchors import list_anchors, load_anchors, save_anchors
from streetsense.perception.credit import anchors_of, credited, whose_scores
from streetsense.perception.fitting.group_gap import group_gap
from streetsense.perception.fitting.local_anchors import build_anchors
from streetsense.perception.scoring import predict
from streetsense.perception.votes.answers import Sample
from streetsense.study.schema import StudyInfo
from tests.support.made_up_answers import ratings_table, sample_of, simulated_votes

SAMPLE = sample_of(400)
WORLD = predict(SAMPLE.embeddings, load_anchors(), "kernel")[:, 0]


def rated_set(shift=0, *, raters=("",)):
    ratings = (
        ratings_table(np.arange(40), WORLD[:40] + shift + n / 9, rater=r) for n, r in enumerate(raters)
    )
    return build_anchors(SAMPLE, pd.concat(ratings)).anchors


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"adapt": False}, {"method": "tally"}])
def test_votes_leave_a_poor_town_at_its_level_and_too_few_are_called_so(options):
    poor = np.sort(np.argsort(WORLD)[:100])
    town = Sample([str(row) for row in poor], SAMPLE.embeddings[poor])
    for votes, cautions in (
        (simulated_votes(np.zeros(100), 39), 1),
        (simulated_votes(-WORLD[poor], 1000), 0),
    ):
        anchors = build_anchors(town, votes, **options).anchors
        for scorer in ("kernel", "knn", "text"):
            assert predict(town.embeddings, anchors, scorer).mean() == pytest.approx(
                WORLD[poor].mean(), abs=0.3
            )
        assert len(anchors.cautions) == cautions


@pytest.mark.parametrize("raters", [[""] * 4, ["ana", "bo", "cy", ""]])
def test_a_gap_has_no_interval_without_known_raters(raters):
    first, second = rated_set(1, raters=raters), rated_set(raters="abcd")
    gap = group_gap(first, second, "safe", SAMPLE.embeddings, np.arange(400))
    assert gap.overall["gap"] == pytest.approx(1, abs=0.1)
    assert gap.places[["low", "high"]].isna().all(axis=None)
    assert not gap.places["clear"].any()
    assert "no range" in gap.sentence("first", "second")


@pytest.mark.slow
def test_a_first_release_set_without_raters_gives_no_interval_either():
    named = rated_set(raters="abcd")
    named = replace(named, about={**named.about, "scorer_version": 1})
    old, nameless = (replace(named, about={"description": d}) for d in (named.description, "160 ratings."))
    lows = [
        group_gap(s, named, "safe", SAMPLE.embeddings, np.arange(400)).overall["low"] for s in (old, nameless)
    ]
    assert np.isnan(lows).tolist() == [False, True]


@pytest.mark.slow
def test_a_set_is_credited_for_what_it_rates_and_known_by_its_content(home):
    first = save_anchors(rated_set(raters="ab"), "ours")
    assert first.about["people"] == {"safe": 2}
    info = credited(StudyInfo("Town"), first, "kernel")
    assert whose_scores(info) == (
        "The scores for safe follow the rating set “ours”. The others follow the worldwide default."
    )
    save_anchors(rated_set(1), "ours", overwrite=True)
    assert "for safe follow an earlier rating set called “ours”" in whose_scores(info)
    with pytest.raises(InputError, match="rescore"):
        anchors_of(info)
    save_anchors(first, "copy")
    assert anchors_of(info).name == "copy"


def test_a_set_given_by_path_is_found_again_and_its_path_is_never_told(tmp_path):
    anchors = save_anchors(rated_set(), tmp_path / "ours.anchors")
    info = credited(StudyInfo("Town"), anchors, "kernel")
    assert anchors_of(info).path == anchors.path
    anchors.path.unlink()
    old = replace(info, anchors=str(anchors.path))
    assert tmp_path.name not in f"{info}{whose_scores(old)}"
    assert "“ours”, which is not on this computer" in whose_scores(old)


def test_own_sets_can_be_deleted_even_when_damaged(capsys):
    save_anchors(rated_set(), "broken").path.write_bytes(b"x")
    assert (main(["anchors"]), capsys.readouterr().out[:8]) == (0, "default:")
    assert main(["anchors", "--delete", "broken"]) == main(["anchors", "--delete", "default", "--yes"]) == 2
    assert (main(["anchors", "--delete", "broken", "--yes"]), list_anchors()) == (0, ["default"])
