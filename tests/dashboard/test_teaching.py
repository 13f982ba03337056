"""Teaching an item in a browser: by keyboard and mouse, with undo, and who and what is never asked."""

import pandas as pd
import pytest
from PIL import Image

import streetsense as ss
from streetsense.teaching.items import latest_checklist
from tests.support.browser import Visit
from tests.support.teaching import study_of

pytestmark = pytest.mark.browser


def copy_of_linz(dashboard, name, **columns):
    """Forty of its embeddings, with the one that looks most like an underpass first."""
    linz = ss.open_study("linz")
    rows = linz.audit["audit_underpass"][linz.audit["audit_motor_road"] < 0.2].nlargest(40).index
    table = pd.DataFrame(columns, index=range(len(rows)))
    return study_of(dashboard.home / "studies" / name, table, linz.embeddings[rows], metres_apart=300)


def marks(visit):
    return visit.page.locator(".ss-answers figure").evaluate_all("tiles => tiles.map(t => t.dataset.answer)")


def test_screens_are_answered_undone_and_checked(visit, dashboard, browser, tmp_path):
    Image.new("RGB", (64, 48), "grey").save(tmp_path / "photo.jpg")
    study, page = copy_of_linz(dashboard, "taught", path=str(tmp_path / "photo.jpg")), visit.page
    # With photos below the window, Enter would first scroll to them.
    page.set_viewport_size({"width": 1400, "height": 1400})
    visit.open("checklist?study=taught&item=graffiti")
    page.locator(".ss-screen").wait_for()
    for key in ("y", "u", "y", "Backspace", "Enter"):
        page.keyboard.press(key)
    page.get_by_text("Your answers: 1 yes, 10 no, 1 unsure").wait_for()
    visit.settle()
    assert set(marks(visit)) == {"none"}

    page.get_by_role("button", name="Undo the last screen").click()
    page.locator(".ss-answers figure[data-answer=unsure]").wait_for()
    assert marks(visit) == ["yes", "unsure", *["no"] * 10]
    assert not latest_checklist(study)["graffiti"].answers
    page.get_by_alt_text("Photo 3").click()
    page.get_by_role("button", name="Next screen").click()
    page.get_by_role("button", name="Check it on").click()
    page.get_by_text("drawn at random").wait_for()
    visit.settle()
    # The last screen taught, and could not be shown again here.
    assert page.get_by_role("button", name="Undo").is_disabled()
    page.get_by_role("button", name="No to the other 12").click()
    page.get_by_text("From 12 random checks").wait_for()
    assert "Your answers: 2 yes, 21 no, 1 unsure" in visit.text

    with Visit(browser, dashboard.url, owner=False) as visitor:
        visitor.open("checklist?study=taught&item=graffiti&step=check")
        assert "From 12 random checks" in visitor.text
        assert not visitor.page.locator(".ss-screen").count()

    visit.open("checklist?study=taught&item=graffiti&step=answers")
    page.get_by_role("button", name="Undo the last change, to 12 answers").click()
    page.get_by_text("Your answers: 2 yes, 9 no, 1 unsure").wait_for()


def test_a_photo_that_does_not_load_is_not_asked_about(visit, dashboard):
    study = copy_of_linz(dashboard, "unlinked", url=f"{dashboard.url}/parcels/absent")
    visit.open("checklist?study=unlinked&item=graffiti")
    visit.page.get_by_text("none could be loaded").wait_for()
    for key in ("y", "Enter"):
        visit.page.keyboard.press(key)
    visit.settle()
    assert not latest_checklist(study)["graffiti"].answers

    visit.open(f"map?study=unlinked&site={study.photo_facts['site'][0]}")
    visit.page.locator(".ss-unseen").first.wait_for()
    assert "Underpass" in visit.text
    assert (
        not visit.page.locator("[class*=st-key-asked-underpass]")
        .get_by_role("button", name="Confirm")
        .count()
    )
