"""The Plan page: the whole job once in a browser, and each of its parts without one."""

import io
import re
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date

import docx
import numpy as np
import pandas as pd
import pytest
import shapely
import streamlit as st
from streamlit.testing.v1 import AppTest

import streetsense as ss
from streetsense.dashboard.plan import entries, loose_ends
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from tests.support.draft_towns import segments_of
from tests.support.planted import HOSTILE
from tests.support.street_cities import street_city, street_lines
from tests.support.views import finished, markup, open_view, words

CITY = street_city(across=4, drives=40, blocks_a_drive=8)
LIGHTING = "Light the footway"
UNLIT = "No street lighting"

pytestmark = pytest.mark.slow


def make_town(folder):
    """Streets 2 and 5 are poor and unlit, and Street 4 is poor for no known cause. Each is 400 m long."""
    truth = np.select([CITY.street_of_block == street for street in (1, 4, 3)], [2.0, 2.5, 3.0], 5.0)
    study = CITY.study(folder, safe=CITY.seen(truth, np.random.default_rng(0))[0])
    halves = [shapely.box(-50, -50, 450, 220), shapely.box(-50, 220, 450, 450)]
    lit = np.where(CITY.streets["name"].isin(["Street 2", "Street 5"]), "no", "yes")
    areas = street_lines(halves, name=["South", "North"])
    return update_study(study, streets=CITY.streets.assign(lit=lit), areas=areas)


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """The town's folder, with its streets' estimates stored."""
    study = make_town(tmp_path_factory.mktemp("planned") / "town")
    ss.plan(study)
    return study.folder


@pytest.fixture
def town(analysed, home, monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    st.cache_resource.clear()  # Every copy has the same key.
    return open_study(shutil.copytree(analysed, home / "studies" / "town"))


@pytest.fixture
def priced(town):
    ss.set_works(town, pd.DataFrame({"work": [LIGHTING], "unit_cost": [100]}))
    return town


def press(app, label):
    next(button for button in app.button if button.label == label).click()
    return finished(app)


def enter(app, label, text):
    boxes = [*app.text_input, *app.text_area]
    next(box for box in boxes if box.label.replace("\\", "").startswith(label)).set_value(text)
    return finished(app)


def totals(app):
    return " ".join(re.sub("<.*?>", " ", re.search('role="status">(.*?)<small>', markup(app))[1]).split())


def test_a_budget_is_typed_and_only_the_prices_that_matter_are_asked_for(town):
    app = enter(open_view("plan", study="town", fees="10", contingency="5"), "Budget", "£100,000")
    assert "Your prices: 0 of 1 given" in words(app)
    enter(app, LIGHTING, "lots")
    assert "is not a price" in words(app)
    enter(app, LIGHTING, "£100")
    # 800 m at 100, with 8,000 of fees and 4,000 of contingency.
    assert totals(app) == "£92,000 of £100,000 · £8,000 left"
    assert ss.saved_plans(town) == []


def test_the_first_edit_stores_a_draft_whose_totals_follow_and_can_be_undone(priced):
    app = open_view("plan", study="town", budget="£100,000", step="scheme")
    enter(app, "Or a lump sum", "70,000")
    assert totals(app) == "£110,000 of £100,000 · £10,000 over budget"
    assert "Scheme 1 went from £40,000 to £70,000. The total went from £80,000 to £110,000." in words(app)
    assert totals(press(app, "Undo")) == "£80,000 of £100,000 · £20,000 left"
    assert totals(press(app, "Redo")).startswith("£110,000")
    assert ss.saved_plans(priced) == ["Plan 1"]

    assert re.search(r"South\s+1\s+£70,000\s+64%", words(open_view("plan", study="town")))


def test_a_dropped_scheme_makes_room_for_a_place_to_look_at(priced):
    app = open_view("plan", study="town", budget="100000", step="scheme", scheme="2")
    enter(app, "Or in your own words", "Lit last spring")
    press(app, "Drop the scheme")
    press(app, "Make it a scheme")
    app.selectbox(key="new-finding-3").select("unlit")
    press(finished(app), "Add it")
    assert totals(app) == "80,000 of 100,000 · 20,000 left"
    solved = words(press(open_view("plan", study="town"), "Solve again"))
    assert "Lit last spring" in solved
    assert "Solving again found no other scheme." in solved
    assert ss.saved_plan(priced, "Plan 1").table["name"].tolist() == ["Street 2", "Street 4"]


def test_a_place_to_look_at_is_renamed_and_dismissed_on_its_list(priced):
    app = open_view("plan", study="town", budget="100000", step="places")
    enter(app, "Name of the place", "Gas Lane")
    enter(app, "Or in your own words", "A private yard")
    assert "A private yard" in words(press(app, "Dismiss the place"))
    assert ss.saved_plan(priced, "Plan 1").details.dismissed["name"].tolist() == ["Gas Lane"]
    press(enter(app, "Name of the dismissed place", "Gas Yard"), "Bring it back")
    assert ss.saved_plan(priced, "Plan 1").details.to_look_at["name"].tolist() == ["Gas Yard"]


def test_a_confirmation_shows_and_only_undo_takes_it_back(priced):
    app = press(open_view("plan", study="town", budget="100000", step="scheme"), "Confirm")
    assert "Confirmed" in words(app)
    assert "Confirm" not in {button.label for button in app.button}
    app.button(key="unchecked-1-unlit").click()
    finished(app)
    assert set(ss.saved_plan(priced, "Plan 1").details.findings["decision"]) == {"unchecked"}


def test_one_click_makes_a_reserve_a_scheme_with_its_cause_confirmed(priced):
    app = press(open_view("plan", study="town", budget="40000", step="places", places="reserves"), UNLIT)
    assert f"Added scheme 2: {LIGHTING}." in words(app)
    assert ss.saved_plan(priced, "Plan 1").details.findings["decision"].tolist() == ["unchecked", "confirmed"]


def test_the_budget_step_counts_the_works_of_the_draft(priced):
    ss.plan(priced, budget=200_000).save("A")
    draft = ss.open_draft(priced, "A")
    draft.add_work(draft.add_scheme(street="Street 4"), LIGHTING)
    page = words(open_view("plan", study="town", step="budget"))
    assert "3 places, 1,200 m in all" in page
    assert "it found no other" in page


def test_a_dropped_scheme_is_named_as_it_is_dropped_or_later(priced, monkeypatch):
    monkeypatch.setattr(loose_ends, "is_nameless", lambda study: True)
    app = open_view("plan", study="town", budget="100000", step="scheme")
    press(enter(app, "A better name", "Gas Lane"), "Drop the scheme")
    assert ss.saved_plan(priced, "Plan 1").details.dropped["name"].tolist() == ["Gas Lane"]
    assert "that you dropped" not in words(open_view("plan", study="town", step="paper"))
    enter(open_view("plan", study="town"), "Name of the dropped place", "")
    assert ss.saved_plan(priced, "Plan 1").details.dropped["name"].tolist() == ["Street 2"]
    assert "1 place that you dropped" in words(open_view("plan", study="town", step="paper"))


def test_a_listed_place_says_what_the_planner_checked(priced):
    ss.decide_finding(priced, segments_of(priced, "Street 2"), "unlit", "confirmed")
    plan = ss.plan(priced, budget=1000).details
    assert dict(zip(plan.reserves["name"], plan.reserves["checked"], strict=True)) == {
        "Street 2": UNLIT,
        "Street 5": "",
    }


def test_a_work_of_ones_own_can_be_priced_by_the_metre(priced):
    ss.plan(priced, budget=100_000).save("A")
    ss.open_draft(priced, "A").add_work(1, "Mural")
    app = open_view("plan", study="town", scheme="1")
    next(box for box in app.selectbox if box.label == "Priced").select("metre")
    finished(app)
    assert ss.saved_plan(priced, "A").details.works.query("work == 'Mural'")["quantity"].item() == 400


def test_an_entry_whose_callback_was_cut_short_is_still_stored(priced, monkeypatch):
    text_input = st.text_input

    def never_calling_back(label, **settings):
        return text_input(label, **settings | {"on_change": None})

    monkeypatch.setattr(st, "text_input", never_calling_back)
    app = open_view("plan", study="town", budget="100000", step="scheme")
    enter(app, "Name of the scheme", HOSTILE)
    assert ss.saved_plan(priced, "Plan 1").table["name"][0] == HOSTILE
    overview = open_view("plan", study="town")
    assert HOSTILE in words(overview)
    assert "<script>alert" not in markup(overview)


def test_a_refused_text_is_spoken_of_until_it_is_mended(priced):
    app = open_view("plan", study="town", budget="100000", step="paper")
    enter(app, "Background", "word " * 500)
    [problem] = enter(app, "Author", "Head of Highways").error
    assert "shorten it" in problem.value
    assert not enter(app, "Background", "A petition.").error


def test_no_button_leaves_a_text_behind_that_is_too_long_to_store(priced):
    app = open_view("plan", study="town", budget="100000", step="paper")
    press(enter(app, "Recommendation", "word " * 500), "Yes, adopt it")
    assert not ss.saved_plan(priced, "Plan 1").details.adopted
    assert "shorten it" in app.error[0].value
    press(enter(app, "Recommendation", "Approve it."), "Yes, adopt it")
    plan = ss.saved_plan(priced, "Plan 1").details
    assert plan.adopted
    assert plan.passages == {"recommendation": "Approve it."}


def test_a_download_waits_for_the_entries_before_its_click(monkeypatch):
    stored = []
    monkeypatch.setattr(entries, "store_entries", lambda: stored.append("typed"))
    gate = entries.DownloadGate()

    def download():
        gate.wait()
        return list(stored)

    with ThreadPoolExecutor() as pool:
        downloading = pool.submit(download)
        assert not wait([downloading], 0.05).done
        gate.open()
        assert downloading.result() == ["typed"]


def test_a_confirmed_finding_with_no_work_is_a_loose_end(priced):
    def is_mentioned():
        return "confirmed, but no work" in words(open_view("plan", study="town", plan="A", step="paper"))

    ss.plan(priced, budget=100_000).save("A")
    draft = ss.open_draft(priced, "A")
    draft.check_finding(1, "graffiti", "confirmed")
    assert not is_mentioned()
    draft.remove_work(1, "Remove the graffiti")
    assert is_mentioned()
    draft.add_work(1, "A mural")
    assert not is_mentioned()


def test_an_adopted_plan_is_only_marked_as_built_or_copied(priced):
    app = open_view("plan", study="town", budget="100000", step="paper")
    assert re.search(r"Without your reason: schemes\s+1\s*,\s+2", words(app))
    assert "lacks a name of your own, an author and a word on" in words(enter(app, "Place", "Mill Town"))
    press(enter(app, "Name of the plan", "2027/28"), "Yes, adopt it")
    assert ss.saved_plans(priced) == ["2027/28"]

    scheme = open_view("plan", study="town", scheme="2")
    assert not scheme.text_input
    press(scheme, "Mark as built")
    assert ss.saved_plan(priced, "2027/28").table["built"].tolist() == ["", date.today().isoformat()]
    assert "Draft, saved" in words(press(app, "Copy into a new draft"))


def test_a_visitor_can_change_nothing_and_sees_no_sum(priced, monkeypatch):
    for name, budget in (("Costed", {"budget": 100_000}), ("Open", {"length": 900})):
        ss.plan(priced, **budget).save(name)
        ss.open_draft(priced, name).adopt()
    ss.copy_plan(priced, "Open", "Unfinished")
    monkeypatch.setenv("STREETSENSE_ACCESS", "visitor")
    for address in [
        {"step": "overview"},
        {"plan": "Costed", "step": "paper"},
        {"budget": "1e5", "scheme": "1"},
    ]:
        app = open_view("plan", study="town", **address)
        assert app.selectbox(key="plan").options == ["New plan", "Open"]
        assert " m of " in totals(app)
        assert not re.search(r"[48]0,000", words(app))
        assert {button.label for button in app.button} <= {"Previous", "Next"}
    assert not re.search(r"\b100\b", words(open_view("works", study="town")))


def _street_panel(segment):
    import streamlit as st

    from streetsense.dashboard.plan.plan_maps import rows_of
    from streetsense.dashboard.workspace.checking import offer_planning
    from streetsense.dashboard.workspace.excluded import excluded_layers
    from streetsense.study.store import open_study

    study = open_study("town")
    offer_planning(study, rows_of(study, [segment]))
    st.caption(" ".join(key.label for key in excluded_layers(study)[1]))


def test_the_map_leads_to_a_plan_that_has_the_street_and_shows_what_is_excluded(priced):
    ss.plan(priced, length=1300).save("Wide")
    ss.plan(priced, length=410).save("Narrow")

    def panel(street):
        segment = segments_of(priced, street)[0]
        return finished(AppTest.from_function(_street_panel, args=(segment,), default_timeout=180))

    assert "plan=Narrow&amp;scheme=1" in markup(panel("Street 2"))
    assert "plan=Wide&amp;scheme=2" in markup(panel("Street 5"))
    assert "Scheme 2 of Narrow" in words(press(panel("Street 1"), "Add to the plan"))
    assert words(press(panel("Street 3"), "Exclude")).count("Excluded from plans") == 2


@pytest.mark.browser
def test_from_a_typed_budget_to_an_adopted_plan_and_its_paper(visit, dashboard, analysed):
    name = f"planned-{uuid.uuid4().hex[:8]}"  # A second try must not find the first one's plan.
    shutil.copytree(analysed, dashboard.home / "studies" / name)
    page = visit.page

    def shows(text):
        page.get_by_text(text).filter(visible=True).first.wait_for()
        visit.settle()

    def type_in(label, text, *, until):
        page.get_by_label(label).first.fill(text)
        page.keyboard.press("Enter")
        shows(until)

    def click(name, *, until, role="button"):
        page.get_by_role(role, name=name).last.click()
        shows(until)

    visit.open(f"plan?study={name}&budget=£100,000")
    type_in(LIGHTING, "100", until="£20,000 left")
    click("Go through the schemes", until="What is wrong here")
    type_in("Name of the scheme", "Dark Lane", until="Draft, saved")
    click("Grow or shrink", role="radio", until="The scheme glows")
    visit.click_map(x=0.4)
    shows("£30,000 left")
    click("Adopt and print", role="radio", until="Loose ends")
    click(re.compile("Adopt$"), until="cannot be changed")
    click("Yes, adopt it", until="It was adopted on")
    with page.expect_download() as download:
        page.get_by_role("button", name="Word, to edit").click()
    paper = docx.Document(io.BytesIO(download.value.path().read_bytes()))
    assert any("Dark Lane" in paragraph.text for paragraph in paper.paragraphs)
