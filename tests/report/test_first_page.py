"""The first page agrees with the pages behind it, and places with no street name can be found."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

import streetsense as ss
from streetsense.planning.plans import Budget
from streetsense.planning.stored import LUMP_SUM, with_draft_columns
from streetsense.report.document import Bullets
from streetsense.report.first_page import first_page
from streetsense.report.places import located, position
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
    said = standing_sentence(subject, scheme, 5)
    assert "rests on 5 photos" in said
    assert "one outing only" in said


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


def test_a_place_with_no_name_goes_by_the_nearest_scheme(paper):
    subject, plan = paper
    at = shapely.point_on_surface(plan.schemes.geometry.iloc[0])

    def away(bearing, metres):
        return shapely.Point(Geod(ellps="WGS84").fwd(at.x, at.y, bearing, metres)[:2])

    schemes = plan.schemes.head(2).assign(rank=[4, 7]).set_geometry([away(180, 900), at])
    for name in ("Street in the north-east of the area", "Street, 1.2 km west of the area's centre"):
        assert located(subject, name, away(0, 300), schemes) == "Street, 300 m north of scheme 7"
    assert located(subject, "Mill Lane", away(0, 300), schemes) == "Mill Lane"
    assert position(shapely.multipoints([at, away(90, 600)])).text.endswith(" and 1 other site")
