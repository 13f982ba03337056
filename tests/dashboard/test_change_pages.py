"""The Change views, and their choice of schemes."""

from datetime import date

import pytest

import streetsense as ss
from tests.dashboard.test_studies_page import upload
from tests.support.views import open_view


@pytest.mark.browser
def test_london_opens_on_its_two_visits_and_takes_a_file_of_schemes(visit, tmp_path):
    visit.open("change?within=15")
    visit.page.get_by_text("shows the noise of a resurvey").wait_for()
    visit.settle()
    assert visit.page.locator(".ss-photo").count() == 2
    assert "Not revisited" in visit.text

    visit.follow("Schemes")
    visit.page.get_by_text("no clear effect in 8 placebo schemes").wait_for()
    assert "within=15" in visit.page.url
    ss.change("london").table.query("pairs > 8").head(3).to_file(tmp_path / "works.geojson")
    visit.page.get_by_text("From a file").click()
    visit.page.get_by_text("Add a file of your schemes").wait_for()
    upload(visit, tmp_path / "works.geojson")
    visit.page.get_by_text("in 3 schemes, against similar untreated streets").wait_for()
    visit.settle()


@pytest.mark.slow
def test_a_plans_name_is_not_read_as_markdown():
    name = "$1m *or* $2m"
    ss.copy_plan("london", ss.saved_plans("london")[0], name)
    ss.mark_built("london", name, 1, date(2020, 1, 1))
    app = open_view("scheme_effects", schemes="(file)")
    options = [option.content for group in app.get("button_group") for option in group.proto.options]
    assert r"Plan\: \$1m \*or\* \$2m" in options
