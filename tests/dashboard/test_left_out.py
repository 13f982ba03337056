"""The Map says what is left out and why, and only its owner can overrule that."""

import re

import pytest

import streetsense as ss
from streetsense.analysis.likeness.similar import similar_sites
from streetsense.cli import main
from streetsense.dashboard.panels.site_panel import ranks_in
from tests.support.railway_town import FRAMES, frames, railway_town
from tests.support.views import finished, open_view, words

pytestmark = pytest.mark.slow


def press(app, label):
    next(button for button in app.button if button.label == label).click()
    return finished(app)


def test_the_owner_puts_a_railway_back_and_undoes_it_and_a_visitor_only_sees_why(monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    segment = ss.left_out(railway_town()).segments["segment"].iloc[0]
    assert "(seen from a train)" in words(open_view("map", study="town"))

    monkeypatch.setenv("STREETSENSE_ACCESS", "visitor")
    app = open_view("map", study="town", segment=segment)
    assert "Left out: seen from a train." in words(app)
    assert "Put it back" not in [button.label for button in app.button]

    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    app = press(finished(app), "Put it back")
    assert "Left out: seen from a train." not in words(app)
    assert ss.streets("town", of="safe").table.set_index("segment")["sites"][segment] > 0
    assert "Left out: seen from a train." in words(press(app, "Undo"))


def test_a_site_that_is_left_out_is_no_look_alike_and_lifts_no_rank():
    town = railway_town()
    rows = similar_sites(town, frames(["railway"]), count=4)["row"]
    assert len(rows) == 4
    assert (rows < 2 * FRAMES).all()
    worst_street = town.sites.iloc[: 2 * FRAMES].nsmallest(1, "safe").iloc[0]
    assert ranks_in(town, worst_street)["safe"] == "1st"


def test_look_alikes_draws_the_photos_that_count_and_says_what_it_left_out(monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    boston = ss.open_study("boston")
    is_left_out = boston.photos["site"].isin(ss.left_out(boston).sites["site"])
    assert (boston.photos["included"] & is_left_out).any()
    said = words(open_view("look_alikes", study="boston"))
    drawn = re.search(r"Among these (\d+) photos", said)[1]
    assert int(drawn) == (boston.photos["included"] & ~is_left_out).sum()
    assert "Left out of Boston, as on the Map" in said


@pytest.mark.parametrize("command", [["types", "boston"], ["drivers", "boston", "--json"]])
def test_a_command_says_what_it_left_out(command, capsys):
    assert main(command) == 0
    printed = capsys.readouterr()
    assert "Left out of Boston" in (printed.out if "--json" in command else printed.err)
