import math

import pandas as pd
import pytest

from streetsense.errors import InputError
from streetsense.planning.price_edits import with_edits
from streetsense.planning.prices import typed_price
from streetsense.planning.works import bundled_works, prices_as_text

WORKS = bundled_works()
SHOWN = WORKS.assign(unit_cost="")


def typed(*texts):
    return SHOWN.assign(unit_cost=[*texts, *[""] * (len(SHOWN) - len(texts))])


@pytest.mark.parametrize(
    ("text", "price"),
    [("25,000", 25_000), ("12,50", 12.5), ("£1.200,50", 1200.5), ("1 200 €", 1200), ("1,250,000", 1.25e6)],
)
def test_a_price_is_read_as_people_type_it(text, price):
    assert typed_price(text) == price


@pytest.mark.parametrize("text", ["25.000", "inf", "-5", "about 300", "1e300", "1,2,3"])
def test_a_price_that_is_unclear_or_no_price_is_refused(text):
    with pytest.raises(InputError, match=r"is not a price|could be 25 or 25000"):
        typed_price(text)


def test_a_price_is_shown_so_that_it_reads_back_the_same():
    prices = pd.Series([0, 100, 12.5, 1.234, 0.0001, 25_000, math.nan])
    pd.testing.assert_series_equal(prices_as_text(prices).map(typed_price), prices)


def test_a_bad_cell_keeps_its_old_price_and_holds_back_no_other():
    stored = WORKS.assign(unit_cost=7.0)
    works, problems = with_edits(stored, typed("7", "7"), typed("lots", "25,000"))
    assert works["unit_cost"].tolist()[:3] == [7, 25_000, 7]  # The third was typed in another window.
    assert [WORKS["work"][0] in problem for problem in problems] == [True]


def test_works_are_added_renamed_and_removed_and_a_clash_loses_no_price():
    after = typed("5").drop(index=1).replace({WORKS["work"][0]: "Renamed"})
    stored = WORKS.assign(unit_cost=[5, *[math.nan] * (len(WORKS) - 1)])
    works, problems = with_edits(stored, typed("5"), after)
    assert (works["work"].tolist(), works["unit_cost"][0], problems) == (after["work"].tolist(), 5, [])

    works, problems = with_edits(WORKS, SHOWN, pd.concat([typed("9"), SHOWN.tail(1)], ignore_index=True))
    assert (len(works), works["unit_cost"][0]) == (len(WORKS), 9)
    assert "remove one" in problems[0]


def test_the_first_sign_that_is_typed_is_kept_and_another_is_refused():
    works, problems = with_edits(WORKS, SHOWN, typed("€5", "£6", "7"))
    assert works[["unit_cost", "currency"]].dropna().to_numpy().tolist() == [[5, "€"], [7, "€"]]
    assert "two currencies" in problems[0]
