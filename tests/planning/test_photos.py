"""Choosing the photos that stand for a scheme."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.network.segments import study_network
from streetsense.planning import photos as choosing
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
    assert len(rows) == 3
    assert rows[0] < 5 <= min(rows[1:])
    assert 11 not in rows
    assert len(place_photos(study, plan, segment[:5], NO_FINDINGS)) == 1


def test_each_finding_gets_its_photo_however_well_that_scores(town):
    study, plan, segment = town
    findings = pd.DataFrame({"finding": ["a", "b"], "label": ["Wall", "Fence"], "photo": [11, 10]})
    first, second, third = place_photos(study, plan, segment[:12], findings.assign(source="photo"))
    assert (first.row, second.row) == (11, 10)
    assert [photo.caption.split(",")[0] for photo in (first, second, third)] == [
        "Wall",
        "Fence",
        "General view",
    ]


def test_a_caption_says_what_only_a_model_saw(town):
    study, plan, segment = town
    findings = pd.DataFrame({"finding": [*"ab"], "label": ["Wall", "Fence"], "photo": 11, "source": "photo"})
    first, *_ = place_photos(study, plan, segment[:12], findings.assign(decision=["unchecked", "confirmed"]))
    assert first.caption == "Fence, checked by the planner; Wall, seen by a model"


def test_a_fourth_photo_is_only_for_a_fourth_finding(town):
    study, plan, segment = town
    findings = pd.DataFrame({"finding": [*"abcd"], "label": [*"ABCD"], "photo": [11, 10, 9, 8]})
    photos = place_photos(study, plan, segment[:12], findings.assign(source="photo"))
    assert [photo.row for photo in photos] == [11, 10, 9, 8]


def test_a_photo_that_blurring_spoils_gives_way_unless_it_alone_shows_a_finding(town, monkeypatch):
    study, plan, segment = town
    spoilt = place_photos(study, plan, segment[:12], NO_FINDINGS)[1].row
    looked_at = []
    monkeypatch.setattr(
        choosing, "blurred_share", lambda _, row, wait: looked_at.append(row) or 0.5 * (row == spoilt)
    )
    rows = [photo.row for photo in place_photos(study, plan, segment[:12], NO_FINDINGS)]
    assert spoilt not in rows
    assert sorted(looked_at) == sorted([*rows, spoilt])
    finding = pd.DataFrame({"finding": ["a"], "label": "Wall", "photo": spoilt, "source": "photo"})
    assert place_photos(study, plan, segment[:12], finding)[0].row == spoilt


def test_the_planners_own_choice_stands(town):
    study, plan, _ = town
    chosen = replace(plan, schemes=plan.schemes.assign(photos=[[30, 2, 3]] * len(plan.schemes)))
    assert [photo.row for photo in scheme_photos(study, chosen, 1)] == [30, 2, 3]


def test_a_finding_that_the_planner_added_is_named_but_claims_no_photo_that_may_not_show_it(town):
    study, plan, segment = town
    findings = pd.DataFrame({"finding": ["a", "b"], "label": ["Wall", "Fence"], "photo": [11, -1]})
    photos = place_photos(study, plan, segment[:12], findings.assign(source="planner"))
    assert photos[0].row == 11
    assert [photo.caption.split(",")[0] for photo in photos[:3]] == [
        "Wall",
        "General view. Also noted at this place: Fence",
        "General view",
    ]


def test_no_checked_finding_is_missing_from_the_captions(town):
    study, plan, segment = town
    findings = pd.DataFrame({"finding": [*"ab"], "label": ["Wall", "Fence"], "photo": [0, -1]})
    findings["source"] = "planner"
    [of_many] = place_photos(study, plan, segment[:5], findings)
    assert of_many.caption == "Wall. Also noted at this place: Fence"
    [only] = place_photos(study, plan, segment[:1], findings)
    assert only.caption == "Wall; Fence"


def test_a_doubtful_photo_gets_no_caption_beside_a_sure_one(monkeypatch):
    item = SimpleNamespace(probe=SimpleNamespace(threshold=0.4))
    chances = np.array([0.99, 0.75, 0.6, 0.45, 0.1])
    monkeypatch.setattr(choosing, "photo_chances", lambda *_: chances)
    monkeypatch.setattr(choosing, "stated_photos", lambda *_: chances >= 0.4)
    assert choosing._surely_shown(None, item, np.arange(5)).tolist() == [True, True, False, False, False]
    assert choosing._surely_shown(None, item, np.arange(2, 5)).tolist() == [True, False, False]


def test_a_photo_full_of_vehicles_gives_way_since_blurring_would_spoil_it(town, tmp_path):
    _, plan, segment = town
    photos = green_city(40).assign(safe=np.linspace(1, 9, 40), share_car=0.0, share_person=0.0)
    photos.loc[:4, "share_car"] = 0.4
    study = photo_study(tmp_path / "busy", photos, embeddings=np.array(town[0].embeddings))
    assert min(photo.row for photo in place_photos(study, plan, segment[:12], NO_FINDINGS)) >= 5
