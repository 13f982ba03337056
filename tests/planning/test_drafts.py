"""Editing a draft's schemes, their extents and their works."""

import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.analysis.candidates import find_candidates
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.network.segments import study_network
from streetsense.planning.exporting import works_table
from streetsense.planning.shortlists import further_places
from streetsense.planning.stored import LUMP_SUM
from streetsense.planning.wording import work_sentence
from streetsense.study.writing import update_study
from tests.support.draft_towns import FOOTWAY, LIGHT, schemes_of, segments_of, works_of
from tests.support.planted import HOSTILE


def test_solving_again_keeps_the_edits_and_fills_what_is_left(town, draft):
    assert schemes_of(draft, "rank", "name", "cost") == [[1, "Street 2", 40_000], [2, "Street 4", 40_000]]
    draft.drop(1, "It is a private road")
    draft.rename(2, HOSTILE)
    draft.shrink(2, segments_of(town, "Street 4")[:1])
    assert draft.plan.details.totals.total == 30_000
    draft.solve()
    solved = [[2, HOSTILE, 30_000, "edited"], [3, "Street 5", 40_000, "proposed"]]
    assert schemes_of(draft, "rank", "name", "cost", "status") == solved
    draft.solve()
    assert schemes_of(draft, "rank", "name", "cost", "status") == solved
    assert draft.plan.details.dropped[["rank", "reason"]].to_numpy().tolist() == [[1, "It is a private road"]]
    assert "with a known cause, apart from what was dropped." in draft.plan.summary
    draft.restore(1)
    assert "29,000 over its budget" in draft.plan.summary
    draft.keep(3)
    draft.solve()
    assert schemes_of(draft, "rank") == [[1], [2], [3]]


def test_a_quantity_that_is_cleared_is_the_findings_length_again_and_not_the_schemes(town, draft):
    draft.grow(1, segments_of(town, "Street 1")[:1])
    assert schemes_of(draft, "length_m")[0][0] == pytest.approx(500, abs=1)
    draft.change_work(1, LIGHT, quantity=7)
    draft.change_work(1, LIGHT, quantity="")
    assert works_of(draft, 1) == {LIGHT: 40_000}
    draft.remove_work(1, LIGHT)
    draft.add_work(1, LIGHT)
    assert works_of(draft, 1) == {LIGHT: 40_000}


def test_only_keeping_keeps_a_scheme_and_only_other_streets_findings_or_works_change_it(draft):
    draft.rename(1, "Mill Lane")
    draft.check_finding(1, "unlit", "confirmed")
    draft.keep(2)
    draft.add_work(2, "Mural")
    assert schemes_of(draft, "status", "changed") == [["edited", False], ["kept", True]]
    draft.remove_work(2, "Mural")
    assert schemes_of(draft, "changed") == [[False], [False]]


def test_a_split_buys_no_more_than_the_whole_did(town):
    # Segments of 100.4 m: one rounds down, three round down too, and all four round up.
    middle = town.streets.union_all().centroid
    town = update_study(
        town, streets=town.streets.set_geometry(town.streets.scale(1.004, 1.004, origin=middle))
    )
    ss.set_works(town, pd.DataFrame({"work": ["underpass"], "unit_cost": [35_000]}))
    ss.plan(town, length=410).save("A")
    draft = ss.open_draft(town, "A")
    draft.check_finding(1, "underpass", "confirmed")
    assert draft.plan.details.totals.total == 40_200 + 35_000
    part = draft.split(1, draft.plan.details.schemes["segments"][0][:1])
    for number in (1, part):
        draft.refresh(number)
    assert draft.plan.details.totals.total == 40_200 + 35_000


def test_typed_works_outlast_a_change_of_extent_and_the_rest_follow_it(town, draft):
    street = segments_of(town, "Street 2")
    draft.add_work(1, "Mural", lump_sum="£12,000")
    draft.add_work(1, "Benches", quantity=3, price="1,200")
    draft.swap_work(1, LIGHT, FOOTWAY.upper())
    assert works_of(draft, 1) == {"Mural": 12_000, "Benches": 3_600, FOOTWAY: 100_000}
    assert draft.split(1, street[:1]) == 3
    assert works_of(draft, 1) == {"Mural": 12_000, "Benches": 3_600, FOOTWAY: 75_000}
    assert works_of(draft, 3) == {FOOTWAY: 25_000}
    draft.set_reason(3, "Asked for by the school")
    draft.merge(1, 3)
    assert schemes_of(draft, "cost", "reason")[0] == [115_600, "Asked for by the school"]

    draft.add_work(2, "Something to be priced")
    assert schemes_of(draft, "cost")[1] == [40_000]
    draft.set_sum(2, 20_000)
    part = draft.split(2, segments_of(town, "Street 4")[:1])
    assert (works_of(draft, 2)[LUMP_SUM], works_of(draft, part)) == (15_000, {LIGHT: 0, LUMP_SUM: 5_000})
    draft.set_sum(part, None)
    ss.set_works(town, pd.DataFrame({"work": [LIGHT, FOOTWAY], "unit_cost": [110, 300]}))
    draft.change_work(1, FOOTWAY, price=200)
    draft.reprice()
    assert (works_of(draft, part), works_of(draft, 1)[FOOTWAY]) == ({LIGHT: 11_000}, 80_000)


def test_a_typed_quantity_may_name_its_unit_and_is_printed_as_it_is_costed(draft):
    draft.add_work(1, "Painting", quantity="12.5 m", price=30)
    draft.change_work(1, LIGHT, quantity="0.2km")
    plan = draft.plan.details
    printed = [work_sentence(plan, work) for work in plan.works.query("rank == 1").itertuples()]
    assert printed == [
        f"{LIGHT}: 200 m (the planner's figure), costing 20,000.",
        "Painting: 12.5 m (the planner's figure), costing 375.",
    ]
    for quantity, cause in (("3 lamps", "is metre"), ("£3", "not a quantity"), ("a few", "not a quantity")):
        with pytest.raises(InputError, match=cause):
            draft.change_work(1, LIGHT, quantity=quantity)


def test_a_place_of_ones_own_gets_works_from_a_checked_finding(town, draft):
    number = draft.add_scheme(street="avenue 1")
    draft.check_finding(number, "no_footway", "confirmed")
    assert works_of(draft, number) == {FOOTWAY: 100_000}
    draft.check_finding(1, "unlit", "dismissed")
    assert LIGHT not in works_of(draft, 1)
    assert draft.plan.details.findings["decision"].tolist() == ["dismissed", "unchecked", "confirmed"]
    assert ss.plan(town, budget=81_000).table["works"].tolist() == [LIGHT, LIGHT]
    with pytest.raises(InputError, match="street of scheme 2"):
        draft.grow(1, segments_of(town, "Street 4")[:1])


def test_merged_schemes_keep_each_check_where_it_was_made(town, draft):
    draft.check_finding(1, "no_footway", "confirmed")
    draft.check_finding(2, "unlit", "confirmed")
    draft.merge(1, 2)
    draft.check_finding(1, "no_footway", "confirmed")
    findings = draft.plan.details.findings.round({"length_m": 0})
    assert sorted(findings[["finding", "decision", "length_m"]].to_numpy().tolist()) == [
        ["no_footway", "confirmed", 400],
        ["unlit", "confirmed", 400],
        ["unlit", "unchecked", 400],
    ]
    assert works_of(draft, 1) == {LIGHT: 80_000, FOOTWAY: 100_000}
    draft.check_finding(1, "no_footway", "unchecked")
    assert works_of(draft, 1) == {LIGHT: 80_000}


@pytest.mark.parametrize("degrees_apart", [0.0007, 0.006])
def test_a_check_does_not_halve_the_works_of_two_merged_places(home, degrees_apart):
    sites = pd.DataFrame(
        {"lat": 42.33 + degrees_apart * np.arange(30), "lon": -71.1, "safe": np.arange(30) / 4}
    )
    study = ss.import_table(sites, "sites")
    ss.set_works(study, pd.DataFrame({"work": ["underpass"], "unit_cost": [35_000]}))
    ss.plan(study, length=200).save("A")
    draft = ss.open_draft(study, "A")
    for number in (1, 2):
        draft.check_finding(number, "underpass", "confirmed")
    draft.merge(1, 2)
    draft.check_finding(1, "underpass", "confirmed")
    assert list(works_of(draft, 1).values()) == [70_000]
    assert not draft.plan.details.works["own_quantity"].any()


def test_further_places_are_the_neediest_that_a_plan_does_not_list(town, draft):
    candidates = find_candidates(town, draft.plan.details.goal)
    places = further_places(candidates, segments_of(town, "Street 4"))
    assert places["name"][:2].tolist() == ["Street 2", "Street 5"]
    assert (places["score"] < draft.plan.details.typical).all()
    assert further_places(candidates, candidates.rows["segment"].tolist()).empty


def test_a_work_with_no_price_leaves_a_scheme_its_priced_works(town):
    ss.decide_finding(town, segments_of(town, "Street 2"), "blank_wall", "confirmed")
    plan = ss.plan(town, budget=81_000)
    assert plan.table[["name", "cost"]].to_numpy().tolist() == [["Street 2", 40_000], ["Street 4", 40_000]]
    assert "leaves out 1 work with no price yet" in plan.summary


def test_a_draft_of_lone_sites_can_be_reshaped(town):
    bare = update_study(
        town, streets=None, sites=town.sites.drop(columns=["sequence", "time"], errors="ignore")
    )
    assert study_network(bare).is_lone.all()
    ss.plan(bare, length=200).save("A")
    draft = ss.open_draft(bare, "A")
    [own, _], [beside, *_] = draft.plan.details.schemes["segments"], draft.neighbours(1)
    draft.grow(1, [beside])
    draft.add_work(1, FOOTWAY)
    assert set(draft.plan.details.schemes["segments"][0]) == {*own, beside}
    for terms, basis in (
        ({}, "an allowance"),
        ({"quantity": 100}, "the planner's allowance"),
        ({"measured": True}, "measured on site"),
        ({"quantity": ""}, "an allowance"),
    ):
        draft.change_work(1, FOOTWAY, **terms)
        assert works_table(draft.plan.details)["basis"][0] == basis


def test_ids_that_hold_a_comma_can_be_typed_and_no_two_places_get_one_name(home):
    lats = 42.33 + 0.002 * np.arange(30)
    sites = pd.DataFrame({"lat": lats.round(3), "lon": -71.06, "safe": np.linspace(2, 8, 30)})
    ids = [f"{lat},-71.06" for lat in sites["lat"]]
    sites.assign(site=ids, district="Docks").to_csv(home / "sites.csv", index=False)
    assert main(["import", str(home / "sites.csv"), "--out", "lone"]) == 0
    ss.plan("lone", length=100).save("A")
    for typed in (ids[1], f"{ids[2]}, {ids[3]}", f"{ids[4]};{ids[5]},{ids[6]}"):
        assert main(["plans", "lone", "A", "--add-segments", typed]) == 0
    schemes = ss.saved_plan("lone", "A").details.schemes
    assert schemes["segments"].map(sorted).tolist() == [ids[:1], ids[1:2], ids[2:4], ids[4:7]]
    assert schemes["name"].is_unique
    in_docks = ss.plan("lone", length=1000).details.schemes["name"]
    assert in_docks[0].startswith("Street in the south of Docks")


def test_a_proposal_keeps_its_name_when_its_namesake_is_dropped(home):
    sites = pd.DataFrame({"lat": 42.33 + 0.002 * np.arange(30), "lon": -71.06, "safe": np.linspace(2, 8, 30)})
    ss.import_table(sites.assign(district="Docks"), "lone")
    ss.plan("lone", length=200).save("A")
    draft = ss.open_draft("lone", "A")
    first, second = draft.plan.table["name"]
    assert second == f"{first}, northern site"
    draft.drop(1, "It is private.")
    draft.solve()
    names = draft.plan.table.set_index("rank")["name"]
    assert (names[2], len(names), names.is_unique) == (second, 2, True)


def test_a_place_with_no_works_adds_nothing_to_the_share_that_money_reaches(town, draft):
    share = draft.plan.details.share
    draft.remove_work(2, LIGHT)
    assert draft.plan.details.share == draft.plan.details.schemes["share"][0] < share
    assert "No works are chosen yet for 1 scheme." in draft.plan.summary
