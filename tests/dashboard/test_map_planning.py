"""The Map's buttons that put a place into the plan."""

from streamlit.testing.v1 import AppTest

import streetsense as ss
from streetsense.inspection.choices import segment_choices
from streetsense.inspection.records import CHOICE
from streetsense.network.segments import study_network
from tests.dashboard.test_plan_page import make_town, press, segments_of
from tests.support.views import finished, words


def _buttons(segments):
    import streetsense as ss
    from streetsense.dashboard.workspace.checking import offer_planning
    from streetsense.network.segments import study_network
    from streetsense.network.spots import rows_named

    study = ss.open_study("town")
    offer_planning(study, rows_named(study_network(study), segments))


def buttons_for(segments):
    return finished(AppTest.from_function(_buttons, args=(segments,), default_timeout=180))


def test_a_street_of_an_older_plan_can_join_the_latest_draft(home, monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    town = make_town(home / "studies" / "town")
    ss.plan(town, length=1300).save("Wide")
    ss.plan(town, length=410).save("Narrow")
    app = buttons_for(segments_of(town, "Street 5")[:1])
    assert "of Wide" in words(app)
    assert "Scheme 2 of Narrow" in words(press(app, "Add to Narrow"))


def test_adding_many_segments_leaves_an_excluded_one_excluded(home, monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    town = make_town(home / "studies" / "town")
    street = segments_of(town, "Street 2")
    ss.set_choice(town, street[:1], "excluded")
    press(buttons_for(street), "Add to the plan")
    choices = segment_choices(town, study_network(town))[CHOICE].value_counts()
    assert (choices["excluded"], choices["pinned"]) == (1, len(street) - 1)
