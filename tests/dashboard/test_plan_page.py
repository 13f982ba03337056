import docx
import openpyxl
import pytest

pytestmark = pytest.mark.browser


def test_a_planner_checks_prices_saves_and_builds_a_plan(visit, tmp_path):
    def press(name):
        visit.page.get_by_role("button", name=name).last.click()
        visit.settle()

    visit.open("priorities?study=london")
    assert "within a budget of 1,000 m" in visit.text
    press("Add a finding")
    visit.choose("What did you see?", "No street lighting")
    press("Add it")
    assert "Light the footway" in visit.text

    (tmp_path / "costs.csv").write_text("work;price\nVisit the site;£1.200,50\nno_greenery;£300\n", "utf-8")
    visit.open("works?study=london")
    visit.page.locator("input[type=file]").set_input_files(tmp_path / "costs.csv")
    visit.settle()
    press("Use this file")
    assert "2 of 25 works have a price" in visit.text

    visit.open("plan?study=london&unit=money")
    assert "left out for want of a price" in visit.text
    with visit.page.expect_download() as download:
        press("Spreadsheet")
    download.value.save_as(tmp_path / "plan.xlsx")
    assert openpyxl.load_workbook(tmp_path / "plan.xlsx")["Schemes"]["B2"].value in visit.text
    press("Save as")
    visit.page.get_by_label("Name of the plan").fill("Next year")
    press("Save the plan")
    press("Mark as built")
    assert "It was built by" in visit.text
    press("Report")
    with visit.page.expect_download() as download:
        press("Word, to edit")
    download.value.save_as(tmp_path / "report.docx")
    assert any(
        "Built on" in paragraph.text for paragraph in docx.Document(tmp_path / "report.docx").paragraphs
    )
