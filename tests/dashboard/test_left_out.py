"""The Map says what is left out and why, and only its owner can overrule that."""

import pytest

import streetsense as ss
from tests.support.railway_town import railway_town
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
