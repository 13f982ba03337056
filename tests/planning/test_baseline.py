"""The baseline that adoption fixes, and how Change keeps to it."""

import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import shapely

import streetsense as ss
from benchmarks.smallest_gain import trials
from streetsense.planning.change.design import measure_baseline
from streetsense.planning.change.treated import IN_SIGHT_METRES, UNTREATED
from streetsense.planning.plans import Budget
from streetsense.report.evaluation import evaluation_report
from streetsense.report.files import document_bytes
from tests.support.resurveys import on_one_outing
from tests.support.street_cities import street_city

pytestmark = pytest.mark.slow
FIRST = street_city(across=7, drives=30, blocks_a_drive=12, frames_a_block=3, gps_metres=2.0)
SECOND = on_one_outing(FIRST)


@pytest.fixture(scope="module")
def adopted(tmp_path_factory):
    """Scheme 1 is dropped, and the others are built. The second survey sees them 2 points better."""
    folder, rng = tmp_path_factory.mktemp("baseline"), np.random.default_rng(0)
    truth = FIRST.patchy(rng)
    before = FIRST.study(folder / "before", safe=FIRST.seen(truth, rng)[0])
    ss.plan(before, length=900).save("Works")
    ss.open_draft(before, "Works").drop(1, "Not ours")
    for number in ss.saved_plan(before, "Works").table["rank"]:
        ss.mark_built(before, "Works", number, date(2024, 6, 1))
    plan = ss.saved_plan(before, "Works").details
    works = plan.schemes.union_all().buffer(1e-4, cap_style="flat")
    gain = 2 * shapely.contains_xy(works, SECOND.sites["lon"], SECOND.sites["lat"])
    after = SECOND.study(folder / "after", safe=SECOND.seen(truth, rng)[0] + gain)
    return before, after, plan


def test_comparison_streets_are_poor_too_and_out_of_sight_of_the_schemes(adopted):
    before, _, plan = adopted
    baseline = plan.baseline
    assert [place.rank for place in baseline.schemes] == plan.schemes["rank"].tolist()
    assert [place.score for place in baseline.schemes] == pytest.approx(plan.schemes["score"].tolist())
    assert len(baseline.comparisons) == 12
    assert np.mean([place.score for place in baseline.comparisons]) < baseline.typical - 0.5
    streets = before.crs.shapes_in_metres(shapely.from_wkt([p.spot.shape for p in baseline.comparisons]))
    schemes = before.crs.shapes_in_metres(plan.schemes.geometry)
    assert shapely.distance(streets[:, None], schemes).min() > IN_SIGHT_METRES
    compared = {segment for place in baseline.comparisons for segment in place.spot.segments}
    assert not compared & set(plan.dropped["segments"][0])
    assert not {place.name for place in baseline.comparisons} & set(plan.schemes["name"])
    assert baseline.smallest_gain < baseline.smallest_gain_of_one


def test_change_keeps_to_the_plans_numbers_baseline_and_comparison_streets(adopted):
    before, after, plan = adopted
    result = ss.change(before, after, plan="Works")
    assert result.low < 2 < result.high
    assert result.low > 0
    assert result.schemes["rank"].tolist() == plan.schemes["rank"].tolist()
    assert result.schemes["baseline"].tolist() == pytest.approx(plan.schemes["score"].tolist())
    found = result.details
    compared = found.pairs["segment"][found.treatment.of_pair == UNTREATED]
    named = {segment for place in plan.baseline.comparisons for segment in place.spot.segments}
    assert set(found.revisits.network.segments["segment"][compared]) == named
    assert "The plan named 12 comparison streets" in result.summary
    page = document_bytes(evaluation_report(found), ".html").decode()
    assert f">2. {plan.schemes['name'][0]}, built" in page

    # Where most of the named streets were not revisited, every untreated street serves.
    far = [
        replace(p, spot=replace(p.spot, segments=["x"], shape="POINT (5 50)"))
        for p in plan.baseline.comparisons
    ]
    unvisited = replace(plan.baseline, comparisons=[*far[:7], *plan.baseline.comparisons[7:]])
    wider = result.with_schemes(found.schemes, unvisited)
    assert wider.details.effect.untreated_pairs > found.effect.untreated_pairs
    assert "so every untreated street is used" in wider.summary


def test_a_comparison_street_where_a_later_plan_builds_is_left_out(adopted, tmp_path):
    before, after, plan = adopted
    before = ss.open_study(shutil.copytree(before.folder, tmp_path / "before"))
    street = plan.baseline.comparisons[0].spot.segments
    ss.plan(before, length=1).save("Later")
    number = ss.open_draft(before, "Later").add_scheme(segments=street)
    ss.mark_built(before, "Later", number, date.today())
    result = ss.change(before, after, plan="Works")
    found = result.details
    compared = found.pairs["segment"][found.treatment.of_pair == UNTREATED]
    assert not set(found.revisits.network.segments["segment"][compared]) & set(street)
    assert "The plan named 12 comparison streets" in result.summary
    assert "where another plan has since built" in result.summary


def test_places_that_money_is_held_for_are_no_comparison_streets(adopted):
    before, _, plan = adopted
    street = plan.baseline.comparisons[0].spot
    listed = plan.schemes.head(1).assign(
        segments=[street.segments], geometry=shapely.from_wkt([street.shape])
    )

    def is_compared(reserve):
        changed = replace(plan, to_look_at=listed, budget=Budget(1000, is_money=True, reserve=reserve))
        return street in [place.spot for place in measure_baseline(before, changed).comparisons]

    assert is_compared(0)
    assert not is_compared(100)


def test_the_smallest_gain_is_found_about_four_times_in_five(tmp_path):
    driving = {"across": 7, "drives": 30, "blocks_a_drive": 12, "frames_a_block": 3}
    found = [trial for seed in range(3) for trial in trials(tmp_path / str(seed), driving, {}, seed, 10)]
    _, whole, half, none = np.mean(found, axis=0)
    assert whole > 0.65
    assert half < 0.6
    assert none < 0.15
