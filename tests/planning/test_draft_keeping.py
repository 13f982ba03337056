"""A draft as it is stored: its history, its adoption, its copies, and plans of the last release."""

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
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.inspection.records import editing, read_records
from streetsense.network.segments import study_network
from streetsense.planning.redacting import public_plan, public_plans, public_records
from streetsense.study.archives import read_archive, write_archive
from streetsense.study.writing import update_study
from tests.support.draft_towns import (
    FOOTWAY,
    LIGHT,
    schemes_of,
    segments_of,
    stored,
    works_of,
)

RELEASED = Path(__file__).parents[1] / "fixtures" / "released_programme"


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
