"""State in the address: read, written, checked, and carried to other views."""

import time
from datetime import date
from functools import partial

import psutil
import pytest
from streamlit.testing.v1 import AppTest

from streetsense.dashboard.shell.navigation import BALLOT, MENU, page_file
from streetsense.system.jobs import cancel_job, forget_job, start_job
from streetsense.tasks.studies import analyse_task

DEFAULTS = ["a", ["a"], 3, (0.0, 1.0), date(2020, 1, 1), False, "", None]


def page():
    from datetime import date

    import streamlit as st

    from streetsense.dashboard.shell import address
    from streetsense.dashboard.shell.downloads import download_name

    address.arrive(st.session_state.get("asked", "one"))
    letters = {"a": "A", "b,c": "B"}
    st.session_state["values"] = [
        address.linked_choice("Measure", letters, key="measure", clears=("site",)),
        address.linked_choices("Several", letters, key="on", default=["a"]),
        address.linked(st.slider, "Count", key="count", default=3, min_value=1, max_value=9),
        address.linked(st.slider, "Range", key="range", default=(0.0, 1.0), min_value=0.0, max_value=1.0),
        address.linked(st.date_input, "Day", key="day", default=date(2020, 1, 1)),
        address.linked(st.toggle, "Flag", key="flag", default=False),
        address.linked(st.text_input, "Words", key="words", default=""),
        address.linked_selection("site", "x".__eq__, what="Site"),
    ]
    st.session_state["links"] = [address.address_of("one"), address.address_of("one", study="other")]
    st.session_state["name"] = download_name("table")


def opened(**address):
    app = AppTest.from_function(page, default_timeout=60)
    app.query_params.update(address)
    return app.run()


def test_a_copied_address_gives_every_value_back_and_an_earlier_one_undoes_them():
    app = opened()
    assert (app.session_state["values"], dict(app.query_params)) == (DEFAULTS, {})
    first_name = app.session_state["name"]
    wishes = ["b,c", [], 7, (0.25, 0.5), date(2021, 2, 3), True, "trees & =shops"]
    widgets = [*app.selectbox, *app.multiselect, *app.slider, *app.date_input, *app.toggle, *app.text_input]
    for widget, wish in zip(widgets, wishes, strict=True):
        widget.set_value(wish)
    colleague = opened(**app.run().query_params)
    assert colleague.session_state["values"] == app.session_state["values"] == [*wishes, None]
    assert colleague.session_state["name"] == app.session_state["name"] != first_name
    assert "count-7" in app.session_state["name"]
    assert not colleague.warning
    app.query_params.clear()
    assert app.run().session_state["values"] == DEFAULTS


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("measure", "z"),
        ("on", "z"),
        ("count", "10"),
        ("count", "2.5"),
        ("range", "0.5"),
        ("range", ["nan", "1"]),
        ("day", "May"),
        ("flag", "2"),
        ("site", "y"),
    ],
)
def test_a_link_to_what_is_not_there_says_so(key, text):
    app = opened(**{key: text})
    assert app.session_state["values"] == DEFAULTS
    assert ["is not here" in warning.value for warning in app.warning] == [True]


def test_a_view_is_resumed_from_another_but_not_for_another_study():
    app = opened(study="town", count="5", site="x")
    app.selectbox[0].set_value("b,c").run()
    app.session_state["asked"] = "two"
    app.query_params.pop("count")
    assert app.run().session_state["links"] == [
        "./one?study=town&measure=b%2Cc&count=5",
        "./one?study=other&measure=b%2Cc",
    ]


def test_the_menu_has_ten_entries_and_every_page_but_the_ballot():
    assert ", ".join(MENU) == (
        "Map, Score a photo, Compare, Clusters, Drivers, Street types, Plan, Change, Residents, Studies"
    )
    files = {path.stem for path in page_file("map").parent.glob("[!_]*.py")}
    assert {name for views in MENU.values() for name in views} == files - {BALLOT}


@pytest.mark.browser
def test_a_link_is_sent_again_when_a_later_run_of_the_page_replaces_it(visit):
    to_lose = []

    def relay(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda message: to_lose.pop() if to_lose else server.send(message))

    visit.page.route_web_socket("**/_stcore/stream", relay)
    visit.open("studies?study=linz")
    to_lose.append("the link")
    visit.follow("Score a photo")
    assert not to_lose
    assert visit.page.locator("h1").inner_text() == "Studies"

    visit.page.get_by_role("tab", name="Skipped").click()
    visit.page.get_by_role("heading", name="Score a photo").wait_for()
    assert "/score_a_photo" in visit.page.url


@pytest.mark.browser
def test_a_progress_bar_sends_nothing_after_a_link_that_is_not_yet_answered(visit, dashboard, monkeypatch):
    sent, held = [], []

    def relay(socket):
        server = socket.connect_to_server()

        def forward(message):
            sent.append(message)
            if held or b'"score_a_photo"' in message:
                held.append(partial(server.send, message))
            else:
                server.send(message)

        socket.on_message(forward)

    monkeypatch.setenv("STREETSENSE_HOME", str(dashboard.home))
    job = start_job(analyse_task, title="Endless", arguments={"study": "linz", "revision": ""})
    try:
        next(child for child in psutil.Process().children() if str(job.folder) in child.cmdline()).suspend()
        visit.page.route_web_socket("**/_stcore/stream", relay)
        visit.open("studies?study=linz")
        sent.clear()
        deadline = time.monotonic() + 60
        while not sent and time.monotonic() < deadline:
            visit.page.wait_for_timeout(100)
        assert sent, "the bar asks to be drawn again"
        visit.page.get_by_role("link", name="Score a photo").click()
        visit.page.wait_for_timeout(3000)
        assert len(held) == 1
        held.pop()()
        visit.page.get_by_role("heading", name="Score a photo").wait_for()
    finally:
        cancel_job(job)
        forget_job(job)


@pytest.mark.browser
def test_the_last_of_several_quick_clicks_on_the_menu_wins(visit):
    click_each = """async ([names, pauseMs]) => {
        for (const name of names) {
            [...document.querySelectorAll(".ss-menu a")].find((link) => link.textContent === name).click();
            await new Promise((resolve) => setTimeout(resolve, pauseMs));
        }
    }"""
    visit.open("studies?study=linz")
    for pause_ms in (5, 30, 120):
        for last in ("Score a photo", "Studies"):
            visit.page.evaluate(click_each, [["Residents", "Change", last, last], pause_ms])
            visit.page.locator(".ss-menu [aria-current]").filter(has_text=last).wait_for(timeout=60_000)
            visit.settle()
            assert visit.page.locator("h1").inner_text() == last
