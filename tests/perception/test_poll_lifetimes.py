"""What a poll leaves behind: its views, and the photos that were withdrawn from it."""

import numpy as np
import pytest

from streetsense.cli import main
from streetsense.perception.anchors import find_anchors, list_anchors
from streetsense.perception.views import list_surveys, load_views, make_views, study_of, why_lacking
from streetsense.perception.votes.polls import delete_poll
from streetsense.perception.votes.samples import poll_from_study
from streetsense.perception.votes.withdrawing import set_withdrawn
from streetsense.study.store import open_study
from streetsense.study.withdrawn import withdrawn_photos
from streetsense.tasks.anchors import new_poll
from tests.support.made_up_answers import add_answers, simulated_votes
from tests.support.views import open_view


@pytest.fixture
def poll(monkeypatch):
    monkeypatch.delenv("STREETSENSE_PHOTOS", raising=False)
    poll = poll_from_study("town", open_study("linz"), 12)
    add_answers(poll, simulated_votes(np.arange(12) / 3, 150))
    return poll


def views_of(poll):
    return make_views(poll.name, poll.sample, poll.answers(), state=poll.state)


def test_a_new_poll_never_shows_the_results_of_a_deleted_namesake(poll):
    earlier = views_of(poll)["everyone"]
    delete_poll("town")
    poll_from_study("town", open_study("boston"), 8)
    assert (load_views("town"), list_surveys()) == ({}, [])
    delete_poll("town")
    new_poll("town", 8, study="boston")
    assert list_anchors() == ["default", "town (everyone, earlier)"]
    assert find_anchors(earlier.identity, earlier.name).name == "town (everyone, earlier)"


def test_a_view_knows_its_study_and_why_there_is_none_for_women(poll):
    everyone, linz = views_of(poll)["everyone"], open_study("linz")
    assert study_of(everyone, {"london": open_study("london"), "renamed": linz}) == "renamed"
    assert "No rater is known to be a woman" in why_lacking("women", everyone)
    del everyone.about["study"]  # As an earlier release stored it.
    assert study_of(everyone, {"london": open_study("london"), "linz": linz}) == "linz"


def test_a_withdrawn_photo_leaves_its_study_its_sets_and_other_polls_for_good(poll):
    study, file, state = open_study("linz"), poll.photos["file"][3], poll.state
    twin = poll_from_study("twin", study, 12)
    set_withdrawn(poll, [file])
    assert (twin.withdrawn(), poll.state == state) == ({3}, False)
    assert set(views_of(poll)["everyone"].about["files"]) == set(poll.photos["file"]) - {file}
    delete_poll("town")
    assert study.photos["file"][withdrawn_photos(study)].tolist() == [file]
    assert file not in poll_from_study("later", study, 300).sample.files
    set_withdrawn(twin, [file], withdrawn=False)
    assert not withdrawn_photos(study).any()


def test_no_table_links_to_a_withdrawn_photo(poll, tmp_path, capsys):
    link, other = poll.photos["url"][[3, 4]]
    assert main(["votes", "photos", "town", "--withdraw", poll.photos["file"][3]]) == 0
    assert main(["export", "linz", str(tmp_path / "photos.csv"), "--what", "photos"]) == 0
    for table in (capsys.readouterr().out, (tmp_path / "photos.csv").read_text()):
        assert (link in table, other in table) == (False, True)


def test_a_photo_withdrawn_by_an_earlier_release_is_on_no_page(poll, monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "visitor")
    views_of(poll)
    photos = open_study("linz").photos

    def links_shown():
        page = "".join(element.proto.body for element in open_view("residents", step="see").get("html"))
        return [link for link in photos["url"] if link in page]

    link = links_shown()[0]
    whole = poll_from_study("whole", open_study("linz"), 300)
    whole.update_settings(withdrawn=[whole.photos["url"].tolist().index(link)])
    assert link not in links_shown()
    delete_poll("whole")
    assert link not in links_shown()
