"""A plan's sums, and what it will and will not spend on."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.planning.plans import Budget
from streetsense.planning.sums import allowance, district_amounts, line_cost
from streetsense.study.writing import update_study
from tests.support.street_cities import street_city, street_lines

CITY = street_city(across=4, drives=40, blocks_a_drive=8)
LIGHTING = pd.DataFrame({"work": ["Light the footway"], "unit_cost": [137.5]})


@pytest.fixture
def town(home):
    """Streets 1, 2 and 4 are poor and 400 m long. All but Street 4 is unlit. A quarter lies in the West."""
    truth = np.select([CITY.street_of_block == street for street in (0, 1, 3)], [3.2, 2.0, 3.0], 5.0)
    study = CITY.study(home / "studies" / "town", safe=CITY.seen(truth, np.random.default_rng(0))[0])
    sides = street_lines(
        [shapely.box(-50, -50, 100, 450), shapely.box(100, -50, 450, 450)], name=["West", "East"]
    )
    lit = np.where(CITY.streets["name"] == "Street 4", "yes", "no")
    return update_study(study, streets=CITY.streets.assign(lit=lit), areas=sides)


def test_the_sums_are_those_of_a_hand_calculation(town):
    terms = {"fees": 0.125, "contingency": 0.1, "reserve": "5k"}
    plan = ss.plan(town, budget="£400,000", costs=LIGHTING, **terms).details
    assert plan.schemes[["name", "cost"]].to_numpy().tolist() == [["Street 2", 55_000], ["Street 1", 55_000]]
    assert [amount for _, amount in plan.totals.lines] == [110_000, 13_800, 11_000, 5_000, 139_800]
    assert [label for label, _ in plan.totals.lines[1:3]] == [
        "Fees, 12.5% of the works, to the nearest 100",
        "Contingency, 10% of the works",
    ]
    assert plan.by_district["district"].tolist() == ["East", "West"]
    assert plan.by_district["amount"].tolist() == pytest.approx([82_500, 27_500], abs=10)
    assert plan.by_district["amount"].sum() == 110_000
    # The typical streets are unlit too, and the poor one that is lit has no known cause.
    assert "£260,200 is left, as no other place is poor enough, with a known cause" in plan.summary
    assert plan.to_look_at["name"].tolist() == ["Street 4"]


def test_rounding_is_as_on_paper_and_districts_always_add_up():
    assert line_cost(228, 350) == 79_800
    assert line_cost(5, 0.5) == 3
    assert line_cost(228, 350, 60_000) == 60_000
    assert allowance(313_240, 0.12) == 37_600
    rng = np.random.default_rng(0)
    for _ in range(20):
        costs = pd.Series(rng.integers(0, 10**6, 7), dtype=float)
        parts = pd.Series([dict(zip("ABC", rng.dirichlet([1, 1, 1]), strict=True)) for _ in costs])
        table = district_amounts(costs, parts).set_index("district")["amount"]
        assert table.sum() == costs.sum()
        assert (table - costs @ pd.DataFrame(parts.tolist())).abs().max() < 1


@pytest.mark.slow
def test_a_tight_budget_buys_the_worst_and_its_printed_total_fits(town):
    block = 100 * 137.5
    for amount in (30_000, 33_690, 33_700, 70_000):
        plan = ss.plan(town, budget=amount, costs=LIGHTING, fees=0.125, contingency=0.1).details
        most = max(count for count in range(9) if plan.budget.with_extras(count * block) <= amount)
        assert plan.totals.total <= amount
        assert most - 1 <= plan.totals.works / block <= most
        assert plan.schemes["name"][0].startswith("Street 2")
        assert plan.reserves["name"].str.startswith("Street 1").any()


def test_built_and_excluded_streets_are_neither_bought_nor_counted(town):
    first = ss.plan(town, budget=1e6, costs=LIGHTING)
    first.save("Last year")
    ss.mark_built(town, "Last year", 1, date(2020, 5, 31))
    ss.set_choice(town, first.details.schemes["segments"][0], "pinned")
    ss.set_choice(town, first.details.to_look_at["segments"][0], "excluded")
    second = ss.plan(town, budget=1e6, costs=LIGHTING).details
    assert second.schemes["name"].tolist() == ["Street 1"]
    assert second.to_look_at.empty
    assert second.share > 0.8 > first.details.schemes["share"][1]
    assert "Street 2" not in ss.priorities(town).table["place"].tolist()


def test_a_pin_on_part_of_a_poor_street_takes_all_of_it(town):
    segments = ss.plan(town, length=1201).details.schemes.set_index("name")["segments"]
    ss.set_choice(town, segments["Street 1"][:1], "pinned")
    assert ss.plan(town, length=401).table[["name", "pinned"]].to_numpy().tolist() == [["Street 1", True]]


def test_shares_that_do_not_fit_name_the_district_and_a_budget_that_does(town):
    terms = {"costs": LIGHTING, "shares": {"West": 0.2, "East": 0.5}}
    with pytest.raises(
        InputError, match=r"West is owed 4,000, .* take 13,7.* raise the budget to "
    ) as refusal:
        ss.plan(town, budget=20_000, **terms)
    enough = str(refusal.value).rsplit(" ", 1)[1].rstrip(".")
    plan = ss.plan(town, budget=enough, **terms).details
    assert (
        plan.by_district.set_index("district")["amount"][["West", "East"]]
        >= np.multiply([0.2, 0.5], plan.budget.amount)
    ).all()


def test_the_command_keeps_a_currency_and_refuses_two(town, tmp_path, capsys):
    (tmp_path / "costs.csv").write_text("work,Cost ($ per km)\nLight the footway,137500\n", "utf-8")
    command = ["plan", "town", "--costs", str(tmp_path / "costs.csv"), "--budget"]
    assert main([*command, "$400k", "--currency", "cad", "--fees", "10%", "--save", "A"]) == 0
    assert (
        "Works: CA$110,000. Fees, 10% of the works: CA$11,000. Total: CA$121,000." in capsys.readouterr().err
    )
    assert ss.saved_plan(town, "A").details.budget == Budget(400_000, True, {}, currency="CAD", fees=0.1)
    for flags, cause in (
        (["£400,000"], "two currencies, £ for the budget and $ for the prices"),
        (["lots"], "not a sum"),
        (["9", "--currency", "Pounds"], "not a currency"),
        (["9", "--reserve", "9"], "leaves nothing"),
        (["9", "--fees", "120"], "cannot be 120%"),
    ):
        assert main([*command, *flags]) == 2
        assert cause in capsys.readouterr().err


def test_the_works_to_price_are_known_before_any_price(town):
    needed = ss.works_needed(town).drop(columns="unit_cost")
    assert needed.to_numpy().tolist() == [["Light the footway", "metre", 2, 800]]


def test_a_town_whose_streets_are_all_alike_gets_no_scheme(home, tmp_path):
    study = CITY.study(home / "studies" / "alike", safe=CITY.seen(5, np.random.default_rng(0))[0])
    study = update_study(study, streets=CITY.streets.assign(lit="no"))
    for terms in ({"budget": 1e6, "costs": LIGHTING}, {"length": 1000}):
        plan = ss.plan(study, **terms)
        assert plan.table.empty
        assert "No place is poor enough" in plan.summary
    plan.save("Nothing")
    plan.write(tmp_path / "nothing.xlsx")
    assert ss.saved_plan(study, "Nothing").summary == plan.summary


def test_prices_that_are_kept_with_a_study_keep_their_currency(town, tmp_path):
    ss.set_works(town, LIGHTING.assign(unit_cost="137,50 €"))
    assert ss.plan(town, budget=1e6).details.budget.currency == "EUR"
    with pytest.raises(InputError, match="two currencies, £ for the budget and € for the prices"):
        ss.plan(town, budget="£1m")
    footway = pd.DataFrame({"work": ["Build a footway"], "unit_cost": [250], "Currency": ["GBP"]})
    with pytest.raises(InputError, match="prices in GBP, and the catalogue's other prices are in €"):
        ss.set_works(town, footway)
    assert main(["plans", "town", "--catalogue", "--out", str(tmp_path / "works.xlsx")]) == 0
    ss.set_works(town, None)
    assert ss.plan(town, budget=1e6, costs=tmp_path / "works.xlsx").details.budget.currency == "EUR"
