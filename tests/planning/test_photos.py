"""Choosing the photos that stand for a scheme."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.network.segments import study_network
from streetsense.planning.photos import place_photos, scheme_photos
from tests.support.planted import green_city, photo_study
from tests.support.synthetic import synthetic_embeddings

NO_FINDINGS = pd.DataFrame(columns=["finding", "label", "source", "photo"])


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Photos 0 to 4 are one view, and the others are all unlike. Each scores better than the last."""
    photos = green_city(40)
    photos["safe"] = np.linspace(1, 9, 40)
    embeddings = np.eye(*synthetic_embeddings(photos).shape, dtype=np.float16)
    embeddings[:5] = embeddings[1]
    embeddings[:, 0] = 2  # What all streets share.
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    study = photo_study(tmp_path_factory.mktemp("photos") / "town", photos, embeddings=embeddings)
    segment = study_network(study).of_site[study.photo_sites]
    assert (segment[:12] >= 0).all()
    return study, ss.plan(study, length=300).details, segment


def test_poor_views_come_first_and_none_is_repeated(town):
    study, plan, segment = town
    rows = [photo.row for photo in place_photos(study, plan, segment[:12], NO_FINDINGS)]
    assert len(rows) == 4
    assert rows[0] < 5 <= min(rows[1:])
    assert 11 not in rows
    assert len(place_photos(study, plan, segment[:5], NO_FINDINGS)) == 1


def test_each_finding_gets_its_photo_however_well_that_scores(town):
    study, plan, segment = town
    findings = pd.DataFrame({"finding": ["a", "b"], "label": ["Wall", "Fence"], "photo": [11, 10]})
    first, second, third, _ = place_photos(study, plan, segment[:12], findings.assign(source="photo"))
    assert (first.row, second.row) == (11, 10)
    assert [photo.caption.split(",")[0] for photo in (first, second, third)] == [
        "Wall",
        "Fence",
        "General view",
    ]


def test_the_planners_own_choice_stands(town):
    study, plan, _ = town
    chosen = replace(plan, schemes=plan.schemes.assign(photos=[[30, 2, 3]] * len(plan.schemes)))
    assert [photo.row for photo in scheme_photos(study, chosen, 1)] == [30, 2, 3]
