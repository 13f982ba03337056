import openpyxl
import pytest

from streetsense.errors import InputError
from streetsense.planning.currencies import one_currency
from streetsense.planning.prices import typed_sum
from streetsense.planning.works import bundled_works, read_works


def lighting_price(path, text=None):
    if text is not None:
        path.write_text(text, "utf-8")
    return read_works(path, bundled_works()).set_index("finding")["unit_cost"]["unlit"]


@pytest.mark.parametrize(
    ("text", "amount", "code"),
    [
        ("£400,000", 400_000, "GBP"),
        ("400k", 400_000, ""),
        ("£1.5m", 1_500_000, "GBP"),
        ("€ 400.000", 400_000, "EUR"),
        ("400 000 zł", 400_000, "PLN"),
        ("₹4,00,000", 400_000, "INR"),
        ("CHF 400'000.-", 400_000, "CHF"),
        ("40 euros", 40, "EUR"),
        ("300 kr", 300, ""),
        ("4e5", 400_000, ""),
        ("\uffe5\uff14\uff10", 40, "JPY"),
    ],
)
def test_a_sum_is_read_with_its_currency(text, amount, code):
    figure, sign = typed_sum(text)
    assert (figure, one_currency({"the sum": sign})) == (amount, code)


@pytest.mark.parametrize("text", ["", "about 5k", "60-110", "£-5", "(5)", "5%", "400.000", "2000 m", "free"])
def test_a_sum_is_never_guessed(text):
    with pytest.raises(InputError, match=r"is not a sum|could be 400 or 400000"):
        typed_sum(text)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("unit_cost", "£1,250"),
        ("unit_cost", "R 1 250,00"),
        ("unit_cost", "1.250 €"),
        ("unit_cost", "£1.25k per metre"),
        ("unit_cost", "125000/100m"),
        ("Rate (£)", "1,250"),
        ("Price (2024/25, ex VAT)", "1250"),
        ("Unit cost (£/km)", "1250000"),
        ("Cost £'000s", "1.25"),
        ("Cost per km (£m)", "1.25"),
        ("cost_per_foot", "381"),
    ],
)
def test_a_heading_and_a_cell_give_one_price_a_metre(tmp_path, heading, cell):
    assert lighting_price(tmp_path / "a.tsv", f"work\t{heading}\nLight the footway\t{cell}\n") == 1250


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("work,Rate (£/m²)\nunlit,5\n", "unit that cannot be used"),
        ("work,Cost (pence)\nunlit,5\n", "unit that cannot be used"),
        ("work,cost\nunlit,40 m\n", "not a price"),
        ("work,Cost per km\nunlit,5\nunderpass,9\n", "row 3 .* prices it by another"),
        ("work,unit,Cost per km\nunlit,each,5\n", "agrees with its price"),
        ("work,Cost (low),Cost (high)\nunlit,5,9\n", "more than one column of prices"),
        ("work,Cost (€)\nunlit,£5\n", "one currency"),
        ("work;Cost (£000)\nunlit;1,250\n", "could be 1.25 or 1250"),
    ],
)
def test_a_unit_that_cannot_be_used_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        lighting_price(tmp_path / "a.csv", text)


@pytest.mark.parametrize(
    ("last", "cause"), [([], "Low, High"), (["Source"], "more than one column of prices")]
)
def test_a_heading_over_low_and_high_prices_is_a_question(tmp_path, last, cause):
    book = openpyxl.Workbook()
    for row in (
        ["Work", "Cost", None, *last],
        [None, "Low", "High"],
        ["unlit", 6, 9, *last],
        ["bridge", 7, 8, *last],
    ):
        book.active.append(row)
    book.active.merge_cells("B1:C1")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=cause):
        lighting_price(tmp_path / "a.xlsx")
