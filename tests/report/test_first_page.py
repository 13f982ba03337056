"""The first page agrees with the pages behind it, and places with no street name can be found."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.planning.passages import PASSAGES
from streetsense.planning.plans import Budget
from streetsense.planning.stored import LUMP_SUM, with_draft_columns
from streetsense.report.brief import plan_report
from streetsense.report.document import Bullets, Heading, Paragraph, Table
from streetsense.report.first_page import first_page
from streetsense.report.places import position
from streetsense.report.programme import not_in_the_plan
from streetsense.report.scheme_facts import priced_works, standing_sentence
from streetsense.report.subject import Subject
from tests.support.planted import green_city, photo_study


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    study = photo_study(tmp_path_factory.mktemp("first") / "city", green_city(300, bare_around=(200, -200)))
    plan = with_draft_columns(ss.plan(study, length=500).details)
    assert len(plan.schemes) >= 3
    return Subject(study, plan.goal), replace(plan, schemes=plan.schemes.head(3))


def main_points(subject, plan):
    [points] = [block for block in first_page(subject, plan, 250) if isinstance(block, Bullets)]
    return " ".join(points.items)


def test_a_scheme_that_scores_a_little_below_typical_is_not_called_less_safe(paper):
    subject, plan = paper
    schemes = plan.schemes.assign(standing=["likely worse", "unclear", "unclear"], score=plan.typical - 0.1)
    said = main_points(subject, replace(plan, schemes=schemes))
    assert "1 of the 3 schemes is at a place that probably looks less safe" in said
    assert "Another 2 are at places that do not clearly differ from the typical street" in said


@pytest.mark.parametrize("standing", ["worse", "likely worse", "unclear"])
def test_one_outing_is_a_caution_whatever_the_verdict(paper, standing):
    subject, plan = paper
    scheme = next(plan.schemes.assign(standing=standing, evidence="one outing").itertuples())
    said = standing_sentence(subject, plan, scheme, 5)
    assert "rests on 5 photos" in said
    assert "one outing only" in said


@pytest.mark.parametrize(
    ("standing", "high", "words"),
    [("likely worse", 3.17, "just under 3.2"), ("unclear", 3.23, "just over 3.2"), ("unclear", 3.3, "3.3")],
)
def test_a_range_that_ends_at_the_typical_score_says_on_which_side(paper, standing, high, words):
    subject, plan = paper
    scheme = next(plan.schemes.assign(standing=standing, low=0.3, high=high).itertuples())
    assert f"between 0.3 and {words}." in standing_sentence(subject, replace(plan, typical=3.2), scheme, 1)


def test_it_counts_the_schemes_that_the_planner_chose_and_gives_no_motive(paper):
    subject, plan = paper
    schemes = plan.schemes.assign(
        origin=["planner", "planner", "solver"], standing=["worse", "unclear", "worse"]
    )
    said = main_points(subject, replace(plan, schemes=schemes))
    assert "The planner chose 2 schemes, and a model proposed the other." in said
    assert "planner chose" not in main_points(subject, plan)


def test_the_works_and_the_rest_of_the_total_add_up_to_it(paper):
    subject, plan = paper
    found = {"counts": True, "decision": "unchecked", "source": "photo", "length_m": np.nan, "seen_in": 1}
    findings = pd.DataFrame({"rank": [1, 1, 2, 3], "finding": ["s", "u", "t", "t"], **found})
    findings["label"] = findings["finding"].map({"s": "Scaffold", "u": "Underpass", "t": "No greenery"})
    works = pd.DataFrame(
        [
            (1, "Light", "u", 450.0, False),
            (2, "Plant", "t", 400.0, False),
            (3, "Plant", "t", 0.0, True),
            (3, LUMP_SUM, "", 300.0, False),
        ],
        columns=["rank", "work", "finding", "cost", "included"],
    ).assign(quantity=1.0, unit="each", provisional=[False, True, False, False])
    plan = replace(plan, schemes=plan.schemes.assign(cost=[450.0, 400, 300]), findings=findings, works=works)
    assert priced_works(plan).groupby("work")["cost"].sum().to_dict() == {"Light": 450, "Plant": 700}
    said = main_points(subject, replace(plan, budget=Budget(2000, is_money=True, fees=0.1, reserve=100)))
    assert "The works cost 1,150: “Plant” (700) and “Light” (450)." in said
    assert "The other 215 is for fees and the reserve." in said
    assert "Works of 400 rest on lengths that are still to be measured" in said


def test_few_places_with_no_name_are_listed_and_each_goes_by_its_position(paper):
    subject, plan = paper
    names = [f"Wide road in the north of the area, western site {n}" for n in range(1, 9)]
    typed = "Alley in the north of the area, behind the school"
    places = plan.schemes.iloc[[0] * 10].assign(name=[*names, "Mill Lane", typed], score=np.arange(1.0, 11))
    places["own_name"] = places["name"] == typed
    blocks = not_in_the_plan(subject, replace(plan, reserves=places.head(0), to_look_at=places))
    [table] = [block for block in blocks if isinstance(block, Table)]
    assert [row[0] for row in table.rows] == [*names[:5], "Mill Lane", typed]
    assert position(places.geometry.iloc[0]) in table.rows[0]
    assert blocks[-1].text == "The plan's spreadsheet lists 3 more places, scoring 6.0 to 8.0."
    assert position(shapely.multipoints([(0, 0), (0, 1)])).text.endswith(" and 1 other site")


def test_an_unnamed_way_far_from_the_named_streets_has_its_position(paper):
    _, plan = paper
    subject = Subject(ss.open_study("boston"), plan.goal)
    way = shapely.LineString([(-71.1, 42.3), (-71.1, 42.301)])
    assert subject.atlas.has_names

    def row_of(name):
        places = plan.schemes.head(1).assign(name=name).set_geometry([way])
        blocks = not_in_the_plan(subject, replace(plan, reserves=places.head(0), to_look_at=places))
        return next(block for block in blocks if isinstance(block, Table)).rows[0]

    assert position(way) in row_of("Alley in the north of the area")
    assert position(way) not in row_of("Mill Lane")


@pytest.mark.parametrize(
    ("adopted", "passages", "heading", "opening"),
    [
        ("", {}, "Recommendation", "It is recommended that"),
        ("2024-05-06", {}, "Decision", "This plan was adopted on 6 May 2024. It provides for 3 schemes"),
        ("", {"recommendation": "Approve it."}, "Recommendation", "Approve it."),
        (
            "2024-05-06",
            {"recommendation": "Approve it."},
            "The recommendation that was adopted",
            "Approve it.",
        ),
    ],
)
def test_only_a_draft_recommends_and_the_planners_words_come_first(
    paper, adopted, passages, heading, opening
):
    subject, plan = paper
    blocks = first_page(subject, replace(plan, adopted=adopted, passages=passages | {"place": "Linz"}), 250)
    _synthetic, said, first, *rest = (
        block.text for block in blocks if isinstance(block, Heading | Paragraph) and block.text
    )
    assert said == heading
    assert first.startswith(opening)
    assert "3 schemes in Linz, to make streets look safer" in " ".join([first, *rest])


def test_a_plan_with_no_scheme_still_prints_all_that_the_planner_wrote(paper):
    subject, plan = paper
    passages = {key: f"Words on {key}" for key in PASSAGES if key != "place"}
    emptied = {part: getattr(plan, part).head(0) for part in ("schemes", "findings", "works")}
    blocks = plan_report(subject.study, replace(plan, passages=passages, **emptied)).blocks
    texts = [block.text for block in blocks if isinstance(block, Paragraph)]
    assert [text for text in texts if text.startswith("Words on")] == list(passages.values())
    assert any(text.startswith("No schemes are proposed") for text in texts)
