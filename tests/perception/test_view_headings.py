"""Every result says first whose view it is, and how many people that rests on."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import docx
import openpyxl
import pytest

import streetsense as ss
from streetsense.cli import main
from streetsense.perception.anchors import delete_anchors, load_anchors
from streetsense.perception.rescoring import rescore_study, seen_by
from streetsense.perception.whose_view import set_viewpoint, whose_view
from streetsense.planning.works import study_works
from streetsense.report.brief import plan_report
from streetsense.report.document import PageBreak
from tests.support.views import open_view, words

FIXTURES = Path(__file__).parents[1] / "fixtures"
WOMEN = "Whose view: women (3 people), from “Spring - women”, for safe."
WORLD = "Whose view: online volunteers worldwide"


@pytest.fixture
def women(home):
    (home / "anchors").mkdir()
    shutil.copy(FIXTURES / "format_1/anchors/residents.anchors", home / "anchors" / "Spring - women.anchors")
    return load_anchors("Spring - women")


@pytest.mark.parametrize(
    ("about", "said"),
    [
        ({"description": "9 votes from 1,200 raters.", "group": {"age": ["65+"]}}, "age 65+ (1,200 people)"),
        ({"description": "9 votes from 1 rater."}, "local raters (1 person)"),
        ({"description": "9 votes."}, "how many people is not known"),
        ({"description": "9 votes from 2 raters.", "known_raters": []}, "at least 2 people"),
        ({"description": "9 votes from 30 raters.", "people": {"safe": 3, "lively": 28}}, "3 to 28 people"),
        ({"description": "Model-labelled: 90 comparisons by a model."}, "a model, and no person"),
    ],
)
def test_the_line_counts_people_or_says_that_it_cannot(women, about, said):
    assert said in set_viewpoint(replace(women, name="ours", about=about)).line


def test_a_study_keeps_its_view_where_the_set_is_gone_and_a_comparison_gives_the_shared_one(women, capsys):
    linz = rescore_study(ss.open_study("linz"), women)
    assert whose_view(linz, ss.open_study("salzburg")).startswith("Whose view in Linz: women (3 people)")
    assert ss.compare("salzburg", linz, of="safe").whose_view.startswith(WORLD)
    delete_anchors(women.name)
    assert repr(ss.clusters("linz", "safe")).startswith(WOMEN)
    assert main(["moran", "linz", "--of", "safe"]) == 0
    assert capsys.readouterr().out.startswith(WOMEN)
    assert main(["moran", "linz", "--of", "safe", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["whose_view"].startswith(WOMEN)
    assert main(["streets", "linz"]) == 0
    shown = capsys.readouterr()
    assert shown.out.startswith("segment,")
    assert WOMEN in shown.err


@pytest.mark.model
def test_rescoring_and_searching_say_whose_view_the_study_now_has(women, capsys):
    assert main(["rescore", "linz", "--anchors", women.name]) == 0
    assert WOMEN in capsys.readouterr().out
    assert main(["search", "linz", "trees"]) == 0
    assert WOMEN in capsys.readouterr().err


@pytest.mark.slow
def test_a_saved_plan_keeps_its_view_on_the_page_and_in_its_files(women, tmp_path, monkeypatch):
    linz = ss.open_study("linz")
    ss.plan(seen_by(linz, women), length=200).save("Hers")
    ss.open_draft(linz, "Hers").adopt()  # Visitors see no drafts.
    plan = ss.saved_plan(linz, "Hers")
    plan.write(tmp_path / "plan.xlsx")
    assert openpyxl.load_workbook(tmp_path / "plan.xlsx")["About"]["A2"].value.startswith(WOMEN)

    ss.write_report(linz, tmp_path / "plan.docx", plan="Hers", count=1)
    said = [paragraph.text for paragraph in docx.Document(tmp_path / "plan.docx").paragraphs]
    assert any(text.startswith(WOMEN) for text in said[: said.index("The programme")])
    assert not any("another view" in text or "They follow the worldwide" in text for text in said)

    delete_anchors(women.name)
    blocks = plan_report(linz, plan.details, count=1).blocks
    *_, first, second = blocks[: blocks.index(PageBreak())]
    assert first.text.startswith(WOMEN)
    assert "another view: online volunteers" in second.text
    monkeypatch.setenv("STREETSENSE_ACCESS", "visitor")
    shown = words(open_view("plan", study="linz", plan="Hers"))
    assert WOMEN in shown
    assert WORLD not in shown


def test_plans_of_the_last_release_open_whole_and_say_whose_view_they_are(women, home):
    shutil.copytree(FIXTURES / "released_plans", home / "demo_plans" / "linz")
    assert study_works(ss.open_study("linz"))["unit_cost"].dropna().tolist() == [12.5]
    assert ss.saved_plan("linz", "Everyone").whose_view.startswith(WORLD)
    hers = ss.saved_plan("linz", "Women")
    assert hers.whose_view.startswith(WOMEN)
    assert hers.table["built"][0] == "2026-05-31"
    delete_anchors(women.name)
    assert "women (how many people is not known)" in ss.saved_plan("linz", "Women").whose_view
