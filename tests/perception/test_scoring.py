import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from safetensors.numpy import save_file
from scipy.stats import percentileofscore
from sklearn.neighbors import KNeighborsRegressor

from streetsense.analysis.descriptives import percentile_among
from streetsense.errors import InputError
from streetsense.measures import DIMENSIONS, MAIN_DIMENSIONS
from streetsense.perception import neighbours
from streetsense.perception.anchors import anchors_path, list_anchors, load_anchors, save_anchors
from streetsense.perception.features import CLIP, features_of, file_images
from streetsense.perception.fitting.criteria import match_criteria
from streetsense.perception.fitting.local_anchors import anchors_from_criteria
from streetsense.perception.neighbours import knn_scores, nearest, unit_rows
from streetsense.perception.prompts import caption, embed_phrases
from streetsense.perception.scoring import SCORERS, score_change, score_embeddings
from streetsense.perception.wording import CRITERIA
from streetsense.study.store import open_study
from tests.support.photo_sets import photos_in
from training.place_pulse import read_places


def equation_6(queries, anchors, scores, count):
    rated = ~np.isnan(scores)
    model = KNeighborsRegressor(
        min(count, rated.sum()), metric="cosine", weights=lambda distance: 1 - distance
    )
    return model.fit(anchors[rated].astype(float), scores[rated]).predict(queries.astype(float))


def test_knn_is_the_papers_equation_on_every_dimension():
    anchors, queries = load_anchors(), open_study("linz").embeddings[:60]
    table = score_embeddings(queries, anchors, scorer="knn").dropna()
    for column, dimension in enumerate(DIMENSIONS):
        expected = equation_6(queries[table.index], anchors.embeddings, anchors.scores[:, column], 10)
        np.testing.assert_allclose(table[dimension], expected, atol=1e-4)
        np.testing.assert_array_equal(table[dimension], table[f"{dimension}_knn"])


@given(seed=st.integers(0, 999), count=st.integers(1, 40), clustered=st.booleans())
def test_knn_finds_rated_anchors_however_they_lie(seed, count, clustered):
    rng = np.random.default_rng(seed)
    anchors, queries, scores = unit_rows(rng.random((120, 6))), rng.random((9, 6)), rng.random((120, 2)) * 10
    scores[np.argsort(anchors[:, 0] if clustered else rng.random(120))[30:], 1] = np.nan
    found = knn_scores(queries, anchors, scores, count)
    for column in range(2):
        np.testing.assert_allclose(
            found[:, column], equation_6(queries, anchors, scores[:, column], count), atol=1e-3
        )


def test_an_anchor_can_be_scored_without_itself():
    rng = np.random.default_rng(0)
    anchors, scores = unit_rows(rng.random((30, 5))), rng.random((30, 1))
    scores[::3] = np.nan
    found = knn_scores(anchors, anchors, scores, 4, skip_nearest=True)
    for row in (0, 1):
        others = np.arange(30) != row
        assert found[row, 0] == pytest.approx(
            equation_6(anchors[[row]], anchors[others], scores[others, 0], 4)[0]
        )


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_search_is_exact_across_blocks(platform, monkeypatch):
    monkeypatch.setattr(neighbours, "sys", type("System", (), {"platform": platform}))
    points = unit_rows(np.random.default_rng(0).normal(size=(40_000, 8)))
    _, rows = nearest(points[:3], points, 5)
    np.testing.assert_array_equal(rows, np.argsort(-points[:3] @ points.T)[:, :5])
    assert nearest(points[0], points[:2], 5)[1].tolist() == [[0, 1]]


@pytest.mark.slow
def test_the_default_beats_knn_and_its_intervals_cover_unseen_places(shared_data):
    test, anchors = read_places(shared_data, "test"), load_anchors()
    assert len(anchors.embeddings) + len(test.embeddings) == 11_454
    table = score_embeddings(test.embeddings, anchors)
    for column, dimension in enumerate(MAIN_DIMENSIONS):
        people = pd.Series(test.graded[:, column])[~table["unfamiliar"]].dropna()
        scored = table.loc[people.index]
        assert people.corr(scored[dimension]) > people.corr(scored[f"{dimension}_knn"]) + 0.07
        assert (
            0.77
            <= people.clip(0, 10).between(scored[f"{dimension}_low"], scored[f"{dimension}_high"]).mean()
            <= 0.83
        )
    # These places are drawn from the same poll as the anchors, so their own ranks are an independent answer.
    scored = table.dropna()
    for dimension in MAIN_DIMENSIONS:
        ranks = percentileofscore(scored[dimension], scored[dimension], kind="mean")
        np.testing.assert_allclose(scored[f"{dimension}_percentile"], ranks, atol=4)


@pytest.mark.parametrize("scorer", SCORERS)
def test_scores_lie_in_their_intervals_and_ignore_the_other_photos(scorer):
    embeddings = open_study("new_york").embeddings
    table = score_embeddings(embeddings, load_anchors(), scorer=scorer)
    assert table["unfamiliar"].mean() < 0.02
    scored = table.dropna()
    for d in DIMENSIONS:
        assert (np.diff(scored[[f"{d}_low", d, f"{d}_high"]].assign(top=10), prepend=0) >= 0).all()
    alone = score_embeddings(embeddings[7], load_anchors(), scorer=scorer)
    np.testing.assert_allclose(alone[list(DIMENSIONS)], table.loc[[7], list(DIMENSIONS)], atol=1e-3)


@pytest.mark.model
def test_rooms_documents_and_blanks_get_no_score_but_chinese_streets_do(shared_data):
    document = Image.new("RGB", (420, 560), "white")
    ImageDraw.Draw(document).text(
        (30, 30), "Minutes of the planning committee, item four\n" * 24, "black", font_size=16
    )
    streets = [file_images([path])(0) for path in photos_in(shared_data / "four_headings" / "hangzhou")[:4]]
    others = [document, Image.new("RGB", (300, 200), "grey")]
    others += [file_images([path])(0) for path in photos_in(shared_data / "saliency" / "osie")[:4]]
    images = streets + others
    table = score_embeddings(features_of(CLIP, images.__getitem__, len(images)), load_anchors())
    assert table["unfamiliar"].tolist() == [False] * 4 + [True] * 6
    assert table.drop(columns="unfamiliar")[4:].isna().all(axis=None)


@pytest.mark.model
def test_the_least_and_most_safe_streets_are_told_apart():
    linz = open_study("linz").embeddings
    safety = score_embeddings(linz, load_anchors())["safe"]
    change = score_change(linz[safety.idxmin()], linz[safety.idxmax()], load_anchors()).loc["safe"]
    assert change["detectable"]
    assert change["change"] == pytest.approx(safety.max() - safety.min(), abs=1e-3)


def test_a_percentile_within_a_study_counts_ties_as_half_and_skips_gaps():
    scores = np.r_[np.random.default_rng(0).integers(0, 11, 200), np.nan, np.nan]
    for score in (-1, 0, 3, 6.5, 10, 11):
        expected = percentileofscore(scores, score, kind="mean", nan_policy="omit")
        assert percentile_among(scores, score) == pytest.approx(expected)


def test_a_photo_drawn_towards_a_criterion_matches_it():
    photo = load_anchors().unit_embeddings.mean(axis=0) + 0.3 * embed_phrases([caption("empty wasteland")])[0]
    best = match_criteria(photo).iloc[0]
    assert (best["criterion"], best["raises"], best["matches"]) == ("Empty wasteland", False, True)


def test_scoring_imports_no_learning_library():
    code = (
        "import sys; from streetsense.perception.scoring import *; a = default_anchors();"
        "score_embeddings(a.embeddings[:2], a);"
        "print({'torch', 'sklearn', 'scipy', 'openvino'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_set_keeps_its_identity_and_is_never_replaced_unasked(tmp_path):
    default = load_anchors()
    named, filed = save_anchors(default, "Città"), save_anchors(default, str(tmp_path / "mine"))
    assert (
        named.identity
        == filed.identity
        == default.identity
        != replace(default, scores=default.scores / 2).identity
    )
    assert list_anchors() == ["default", "Città"]
    assert (named.reference, load_anchors(filed.reference).name) == ("Città", "mine")
    with pytest.raises(InputError, match="exists"):
        save_anchors(default, "Città")
    with pytest.raises(InputError, match="cannot be replaced"):
        save_anchors(default, "default", overwrite=True)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format_version": 2}, "newer"),
        ({"format_version": 1, "encoder": "other"}, "encoder"),
        ({}, "damaged"),
    ],
)
def test_foreign_sets_are_refused(header, message, tmp_path):
    save_file({"scores": np.zeros(1)}, tmp_path / "set", {"streetsense": json.dumps(header)})
    with pytest.raises(InputError, match=message):
        load_anchors(tmp_path / "set")


def test_bad_requests_name_the_remedy(tmp_path):
    (tmp_path / "cut").write_bytes(anchors_path("default").read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        load_anchors(tmp_path / "cut")
    with pytest.raises(InputError, match="choose one of default"):
        load_anchors("nobody")
    for options, message in (
        ({"scorer": "x"}, "knn"),
        ({"scorer": "gist-ranknet"}, "train"),
        ({"neighbours": 0}, "K "),
    ):
        with pytest.raises(InputError, match=message):
            score_embeddings(load_anchors().embeddings[:1], load_anchors(), **options)


@pytest.mark.model
def test_rescoring_that_reuses_the_defaults_neighbours_equals_scoring_afresh():
    linz, local = open_study("linz"), anchors_from_criteria({"safe": CRITERIA["safe"]})
    afresh = score_embeddings(linz.embeddings, local)
    reused = score_embeddings(linz.embeddings, local, by_default=linz.photos)
    pd.testing.assert_frame_equal(reused, afresh, atol=0.05)
    assert not np.allclose(reused["safe_knn"], linz.photos["safe_knn"], equal_nan=True)
