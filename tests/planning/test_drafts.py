import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.analysis.candidates import find_candidates
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.inspection.records import editing, read_records
from streetsense.network.segments import study_network
from streetsense.planning.exporting import works_table
from streetsense.planning.history import without_history
from streetsense.planning.redacting import public_plan, public_plans, public_records
from streetsense.planning.shortlists import further_places
from streetsense.planning.stored import LUMP_SUM
from streetsense.planning.wording import work_sentence
from streetsense.study.archives import read_archive, write_archive
from streetsense.study.writing import update_study
from tests.support.draft_towns import FOOTWAY, LIGHT, schemes_of, segments_of, town_with_draft, works_of
from tests.support.planted import HOSTILE

RELEASED = Path(__file__).parents[1] / "fixtures" / "released_programme"


@pytest.fixture
def town(draft):
    return draft.study


@pytest.fixture
def draft(home, tmp_path_factory):
    return town_with_draft(home, tmp_path_factory.getbasetemp())


def stored(draft):
    return without_history(read_records(draft.study).plans[draft.name])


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


def random_edit(draft, rng, ids):
    schemes = draft.plan.details.schemes
    number, other = (int(each) for each in rng.choice([*schemes["rank"], 1], 2))
    own = schemes.set_index("rank")["segments"].get(number, ids)
    some, free = [str(rng.choice(own))], [str(rng.choice(ids))]
    work, amount = str(rng.choice([LIGHT, FOOTWAY, "Mural"])), float(rng.integers(1, 9_000))
    edits = [
        lambda: draft.drop(number, "No"),
        lambda: draft.restore(int(rng.integers(1, 4))),
        lambda: draft.rename(number, f"Scheme {amount}"),
        lambda: draft.grow(number, free),
        lambda: draft.shrink(number, some),
        lambda: draft.split(number, some),
        lambda: draft.merge(number, other),
        lambda: draft.add_scheme(free),
        lambda: draft.add_work(number, work, quantity=amount / 100, price=12.5),
        lambda: draft.change_work(number, work, lump_sum=amount),
        lambda: draft.remove_work(number, work),
        lambda: draft.set_sum(number, amount),
        lambda: draft.set_details(fees=amount / 50_000),
        lambda: draft.write(risks=f"Up to {amount}"),
        draft.renumber,
        draft.solve,
    ]
    return edits[rng.integers(len(edits))]


def check_consistent(plan):
    ids = plan.schemes["segments"].explode()
    assert ids.is_unique
    assert plan.schemes["name"].is_unique
    assert not set(plan.schemes["rank"]) & set(plan.dropped["rank"])
    by_hand = plan.works.groupby("rank")["cost"].sum().reindex(plan.schemes["rank"], fill_value=0)
    assert plan.schemes["cost"].fillna(0).tolist() == by_hand.tolist()
    assert plan.totals.total == by_hand.sum() + plan.totals.fees


def test_any_edits_add_up_and_can_be_undone_and_redone(town, draft):
    rng, ids = np.random.default_rng(1), study_network(town).segments["segment"].tolist()
    states = [stored(draft)]
    for _ in range(36):
        with suppress(InputError):
            random_edit(draft, rng, ids)()
        if stored(draft) != states[-1]:
            states.append(stored(draft))
            check_consistent(draft.plan.details)
    assert len(draft.history.done) == len(states) - 1 > 18
    for state in states[-2::-1]:
        draft.undo()
        assert stored(draft) == state
    for state in states[1:]:
        draft.redo()
        assert stored(draft) == state


def test_a_step_is_small_and_two_writers_lose_nothing(town, draft):
    size = (town.folder / "plans.json").stat().st_size
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: ss.open_draft("town", draft.name).add_work(1, f"W{n}", lump_sum=n), range(8)))
    assert schemes_of(draft, "cost")[0] == [40_000 + sum(range(8))]
    assert (town.folder / "plans.json").stat().st_size - size < 8 * 1_500


def test_a_draft_outlasts_new_streets_an_archive_and_being_replaced(town, draft, tmp_path):
    draft.drop(1, "Private")
    draft.add_work(2, "Mural", lump_sum=500)
    write_archive(town, tmp_path / "town.zip")
    copy = read_archive(tmp_path / "town.zip", "copy")
    moved = update_study(copy, streets=copy.streets.set_geometry(copy.streets.translate(5e-5, 3e-5)))
    again = ss.open_draft(moved, draft.name)
    again.solve()
    assert schemes_of(again, "name", "cost") == [["Street 4", 40_500], ["Street 5", 40_000]]
    again.shrink(2, segments_of(moved, "Street 4")[:1])
    assert works_of(again, 2) == {LIGHT: 30_000, "Mural": 500}

    before = stored(draft)
    assert main(["plan", "town", "--length", "400", "--save", draft.name, "--overwrite"]) == 0
    assert draft.undo() == "Replace the whole draft"
    assert stored(draft) == before


def test_adopting_freezes_the_plan_and_its_numbers(town, draft):
    draft.drop(1)
    ss.mark_built(town, draft.name, 2, date(2020, 5, 31))
    plan = draft.plan.details
    assert (plan.adopted, plan.schemes["rank"].tolist()) == (date.today().isoformat(), [2])
    assert [scheme.rank for scheme in plan.baseline.schemes] == [2]
    for change in (draft.undo, draft.renumber, lambda: ss.rename_plan(town, draft.name, "B")):
        with pytest.raises(InputError, match="was adopted"):
            change()
    ss.copy_plan(town, draft.name, "Next")
    copy = ss.saved_plan(town, "Next").details
    assert (copy.adopted, copy.baseline, copy.dropped["reason"][1]) == ("", None, "Built on 2020-05-31.")


def test_a_copy_for_others_has_no_sum_reason_or_history(town):
    ss.rename_plan(town, "2027/28", "A")
    draft = ss.open_draft(town, "A")
    draft.set_details(length=801, author="Secret author", reserve=98_765)
    draft.set_reason(1, "Secret reason")
    draft.set_delivery(1, "Secret owner")
    draft.write(place="Secret town", risks="Secret risk")
    [reserve] = draft.plan.details.reserves["segments"]
    draft.rename_place(reserve, "Secret place")
    draft.dismiss_place(reserve, "Secret dismissal")
    draft.add_work(1, "Mural", price=98_765)
    draft.set_sum(1, 98_765)
    draft.rename(2, "Secret scheme")
    draft.drop(2, "Secret objection")
    with editing(town) as records:
        records.plans["A"]["of a later release"] = "Secret"
    assert (public_plans(town), public_records(town).edited_drafts) == ([], ["A"])
    assert "Mural" not in public_records(town).text
    draft.adopt()
    text = public_records(town).text
    seen = public_plan(draft.plan.details)
    text_seen = seen.author + seen.summary + seen.schemes.to_csv() + seen.works.to_csv()
    text_seen += str(seen.passages) + seen.dismissed.to_csv()
    for private in ("Secret", "98765.0", "40000.0", "history"):
        assert private not in text + text_seen
    (town.folder / "plans.json").write_text(text)
    ss.copy_plan(town, "A", "B")
    draft = ss.open_draft(town, "B")
    draft.change_work(1, "Mural", lump_sum=7)
    assert schemes_of(draft, "works", "cost") == [[f"{LIGHT}; Mural", 7]]


def test_plans_of_the_last_release_open_whole_and_can_be_copied(town):
    shutil.copyfile(RELEASED / "plans.json", town.folder / "plans.json")
    then = pd.read_csv(RELEASED / "in_money.csv").drop(columns="firmness")
    texts = dict.fromkeys(("findings", "note", "built"), "")
    plan = ss.saved_plan(town, "In money")
    pd.testing.assert_frame_equal(pd.DataFrame(plan.table[list(then)]), then.fillna(texts), check_dtype=False)
    assert plan.details.adopted
    assert plan.details.budget.shares == {"North": 0.05}
    assert plan.details.schemes["reason"][2] == "Promised to the school"
    with pytest.raises(InputError, match="copy it"):
        ss.open_draft(town, "In metres").keep(1)
    ss.copy_plan(town, "In metres", "Again")
    draft = ss.open_draft(town, "Again")
    draft.add_work(2, FOOTWAY)
    assert works_of(draft, 2) == {FOOTWAY: 100_000}
    written = json.loads((RELEASED / "plans.json").read_bytes())["plans"]
    assert {name: read_records(town).plans[name] for name in written} == written


def test_a_draft_takes_no_price_in_another_currency(town, draft):
    draft.set_details(currency="GBP")
    ss.set_works(town, pd.DataFrame({"work": [LIGHT, FOOTWAY], "unit_cost": ["€1", "€2"]}))
    for reprice in (draft.reprice, draft.solve):
        with pytest.raises(InputError, match="GBP for the plan and € for the prices"):
            reprice()
    draft.add_work(1, FOOTWAY)
    assert schemes_of(draft, "cost") == [[40_000], [40_000]]
    draft.reprice(pd.DataFrame({"work": [FOOTWAY], "unit_cost": ["£3"]}))
    assert works_of(draft, 1) == {LIGHT: 40_000, FOOTWAY: 1_200}
