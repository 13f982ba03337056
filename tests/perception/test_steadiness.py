from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from streetsense.geo.revisits import pair_revisits
from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import default_anchors, find_anchors, load_anchors
from streetsense.perception.credit import credited, version_note
from streetsense.perception.footing import on_one_footing, why_scales_differ
from streetsense.perception.retaking import stored_revisits
from streetsense.perception.scoring import noise_floor, predict, score_embeddings
from streetsense.study.store import open_study


def test_a_revisit_is_the_nearest_photo_that_faces_the_same_way_from_another_drive():
    metre = 1 / 111_200
    before = pd.DataFrame(
        {
            "lat": np.array([1, 2, 6, 8]) * metre,
            "lon": 0.0,
            "heading": [180, 0, 350, 5],
            "sequence": list("abaa"),
        }
    )
    after = pd.DataFrame({"lat": [np.nan, 0, 19 * metre], "lon": 0.0, "heading": 10, "sequence": "b"})
    assert pair_revisits(before, after).round().to_numpy().tolist() == [[2, 1, 6, 20]]


def test_the_first_version_is_still_found_and_lends_its_scores_to_its_own_sets():
    first, photos = find_anchors("8f089e164e968449", "default"), stored_revisits()["pairs"][0, :20]
    assert (first.version, load_anchors().version) == (1, 2)
    stored = load_anchors("tests/fixtures/format_1/anchors/residents.anchors")
    borrowed = [dimension for dimension in DIMENSIONS if dimension not in stored.rated]
    old, new = score_embeddings(photos, first), score_embeddings(photos, load_anchors())
    pd.testing.assert_frame_equal(score_embeddings(photos, stored)[borrowed], old[borrowed])
    pd.testing.assert_frame_equal(old.filter(like="_knn"), new.filter(like="_knn"))


def test_two_versions_are_put_on_the_later_one():
    linz = open_study("linz")
    old, new = (
        replace(linz, info=credited(linz.info, default_anchors(v), "kernel"), key=str(v)) for v in (1, 2)
    )
    assert "different versions" in why_scales_differ(old, new)
    assert "version 1" in version_note(old.info)
    assert why_scales_differ(old, old) == version_note(new.info) == ""
    rescored = on_one_footing([old, new]).photos[0]["safe"].dropna()
    expected = predict(linz.embeddings, load_anchors(), "kernel")[rescored.index, 0]
    np.testing.assert_allclose(rescored, expected, atol=1e-4)


@pytest.mark.parametrize("scorer", ["kernel", "knn"])
def test_few_real_revisits_cross_the_floor(scorer):
    first, second = (predict(side, load_anchors(), scorer) for side in stored_revisits()["pairs"])
    floor = noise_floor(load_anchors(), scorer=scorer).to_numpy()
    assert 0 < (np.abs(second - first) > floor).any(axis=1).mean() < 0.1
