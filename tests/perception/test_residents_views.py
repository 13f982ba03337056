import io

import numpy as np
import pytest
from PIL import Image

from streetsense.errors import InputError, ModelUnavailableError
from streetsense.perception.anchors import list_anchors
from streetsense.perception.credit import whose_scores
from streetsense.perception.rescoring import rescore_study, seen_by
from streetsense.perception.views import make_views
from streetsense.perception.votes.polls import PollPhoto, create_poll
from streetsense.perception.votes.turnout import Turnout, turnout
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from streetsense.vision.privacy import regions
from tests.support.made_up_answers import add_answers, grey_poll, ratings_table, simulated_votes, votes_table


@pytest.fixture(autouse=True)
def nobody_to_blur():
    """Here the real way to the detector is taken."""


def test_turnout_counts_what_each_view_still_needs():
    poll = grey_poll("town", 6)
    add_answers(poll, votes_table([(0, 1, 1), (1, 2, 0.5), (2, 3, np.nan)], rater="a", gender="woman"))
    add_answers(poll, ratings_table([0, 1], [3, 4], rater="b", gender="Female"))
    add_answers(poll, votes_table([(4, 5, 0)], rater="c"))
    assert turnout(poll) == {
        "everyone": Turnout(5, 3, 53, 0),
        "women": Turnout(4, 2, 54, 1),
        "men": Turnout(0, 0, 60, 3),
    }


@pytest.mark.slow
def test_a_view_scores_as_rescoring_would_names_its_question_and_cannot_be_saved():
    poll = grey_poll("town", 12, questions={"safe": " Où marcher\nla nuit ? "})
    add_answers(poll, simulated_votes(np.arange(12) / 3, 150).assign(gender="woman"))
    views = make_views("town", poll.sample, poll.answers(), state=poll.state)
    stored = open_study("linz")
    seen = seen_by(stored.with_scorer("knn"), views["women"])
    assert "Raters were asked: “Où marcher la nuit ?”" in whose_scores(seen.info)
    assert len({seen.fingerprint, stored.fingerprint, seen.with_scorer("knn").fingerprint}) == 3
    assert seen.with_scorer("knn").info == stored.info
    with pytest.raises(InputError, match="standard scores first"):
        update_study(seen)
    saved = rescore_study(stored, views["women"])
    assert not seen.sites["safe"].equals(stored.sites["safe"])
    for column in ("safe", "safe_low", "gvi"):
        np.testing.assert_allclose(seen.sites[column], saved.sites[column], atol=1e-4)

    make_views("town", poll.sample, poll.answers().drop(columns="gender"), state="later")
    assert list_anchors() == ["default", "town - everyone"]
    with pytest.raises(InputError, match="There is a set called town - everyone"):
        make_views("town", poll.sample, poll.answers())


def test_a_poll_from_before_blurring_shows_no_photo_unblurred(tmp_path, monkeypatch):
    noise = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)).save(noise, "JPEG")
    poll = create_poll("old", [PollPhoto("0.jpg", np.ones(512), noise.getvalue())])
    with poll.transaction() as database:
        database.execute("DELETE FROM settings WHERE name = 'is_blurred'")

    def fail(_):
        raise ModelUnavailableError("No detector.")

    monkeypatch.setattr("streetsense.vision.privacy.sharing.cache", lambda: tmp_path)
    monkeypatch.setattr(regions, "detect", fail)
    with pytest.raises(ModelUnavailableError):
        poll.picture(0)
    head_and_shoulders = np.array([[0.2, 0.3, 0.55, 0.75]])
    monkeypatch.setattr(regions, "detect", lambda _: (np.eye(92)[[1]], head_and_shoulders))
    grey = np.asarray(Image.open(io.BytesIO(poll.picture(0))).convert("L"), float)
    assert grey[30:90, 40:80].std() < 10 < 30 < grey[:, 110:].std()
    assert poll.stored_picture(0) == noise.getvalue()
