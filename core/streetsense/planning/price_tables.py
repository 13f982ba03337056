"""A table's column of prices, with all that its heading, its cells and a column of units say of them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.planning.currencies import may_be_alike
from streetsense.planning.prices import (
    A_PRICE,
    MOST_PRICE,
    PER_UNIT,
    Written,
    both_readings,
    heading_taken_apart,
    is_millions_or_metres,
    sign_alone,
    taken_apart,
    unit_key,
)
from streetsense.study.formats.cells import parse_numbers
from streetsense.study.formats.columns import plain_name
from streetsense.study.formats.price_lists import bare_heading
from streetsense.study.tables import Table

# A price is kept, and printed, to this many decimals.
_DECIMALS = 4


@dataclass(frozen=True)
class Prices:
    """The `amounts` for one of the catalogue's `units`, which are "" if none is stated, and any `sign`."""

    amounts: pd.Series
    units: pd.Series
    sign: str


def check_one_price_column(table: Table, found: Mapping[str, str]) -> None:
    """Refuse a choice of prices, such as Low and High. `found` is from `price_columns`."""
    frame = table.frame
    heading = found["unit_cost"]
    rivals = [name for name in frame if plain_name(bare_heading(name)) == plain_name(bare_heading(heading))]
    # A heading that is merged over two columns leaves the second with none.
    beside = frame.loc[:, heading:].iloc[:, 1:2]
    is_nameless = beside.columns.str.startswith("unnamed_").any()
    if is_nameless and beside.iloc[:, 0].dropna().astype("str").map(taken_apart).notna().any():
        rivals.append("the one beside it")
    if len(rivals) > 1:
        raise InputError(
            f"{table.name} has more than one column of prices ({listed(rivals)}): keep the one that you "
            "mean, under the single heading unit_cost."
        )


def column_of_prices(
    table: Table, cells: pd.Series, unit_cells: pd.Series | None, currency_cells: pd.Series | None
) -> Prices:
    """Read `cells`, which are named by their heading. A price by the kilometre becomes one by the metre."""
    heading = heading_taken_apart(str(cells.name))
    if heading is None:
        raise InputError(
            f"The heading {str(cells.name)[:60]!r} of {table.name} has a unit that cannot be used: give "
            "plain prices by the metre or for each place, under the heading unit_cost."
        )
    beside = _signs_beside(table, cells, currency_cells)
    if pd.api.types.is_numeric_dtype(cells):
        parts = pd.DataFrame(asdict(Written()), cells.index)
        figures = cells.astype(float)
    else:
        texts = cells.fillna("").astype("str")
        written = texts.map(taken_apart)
        refuse_cells(table, cells, written.isna() | texts.map(is_millions_or_metres), A_PRICE)
        parts = pd.DataFrame([asdict(each) for each in written], cells.index)
        signs = parts["sign"].mask(parts["sign"] == "", beside).replace("", heading.sign)
        # Figures in thousands may well have three decimals.
        signs = signs.where(parts["scale"] * heading.scale == 1, "")
        figures = _figures(table, parts["figure"].replace("", None).astype("str"), signs)
        refuse_cells(table, cells, figures.isna() & (parts["figure"] != ""), A_PRICE)

    per = parts["per"].replace("", heading.per)
    if unit_cells is not None:
        unit_cells = unit_cells.astype("str").fillna("")
        listed_per = unit_cells.map(unit_key)
        refuse_cells(table, unit_cells, ~listed_per.isin(PER_UNIT), "unit: write metre or each, or lamp")
        is_other = (per != "") & (per.map(_kind) != listed_per.map(_kind)) & figures.notna()
        refuse_cells(table, unit_cells, is_other, "unit that agrees with its price: change one of them")
        per = per.where((per != "") & figures.notna(), listed_per)
    size = per.map({key: size for key, (_, size) in PER_UNIT.items()}).fillna(1.0)
    amounts = figures * parts["scale"].replace(1.0, heading.scale) / size
    refuse_cells(table, cells, (amounts < 0) | (amounts > MOST_PRICE), A_PRICE)
    sign = _one_sign(table, [*beside, heading.sign, *parts["sign"]])
    return Prices(amounts.round(_DECIMALS), per.map(_kind).astype("str"), sign)


def refuse_cells(table: Table, cells: pd.Series, is_bad: pd.Series, what: str) -> None:
    """Name the first bad cell, if there is one, as not being a `what`."""
    if is_bad.any():
        row = cells.index[is_bad][0]
        raise InputError(f"{str(cells[row])[:60]!r} in row {row} of {table.name} is not a {what}.")


def _kind(per: str) -> str:
    return PER_UNIT[per][0] if per else ""


def _figures(table: Table, figures: pd.Series, signs: pd.Series) -> pd.Series:
    if table.decimal is not None:
        return parse_numbers(figures, decimal=table.decimal)
    with_point, with_comma = both_readings(figures)
    # Money has no third decimal, so £1,250 and 1.250 € are thousands. Only dinars and the like could differ.
    is_thousands = ((with_point > with_comma) & (signs != "")) | ((with_comma > with_point) & (signs == "€"))
    for row in figures.index[((with_point - with_comma).abs() > 0) & ~is_thousands]:
        low, high = sorted((with_point[row], with_comma[row]))
        raise InputError(
            f"The price in row {row} of {table.name} could be {low:g} or {high:g}. Leave out any thousands "
            "mark, or say which is the decimal one.",
            option="decimal",
        )
    return with_point.mask(with_comma > with_point, with_comma)


def _signs_beside(table: Table, prices: pd.Series, cells: pd.Series | None) -> pd.Series:
    """What a column of currencies says of each price, or "". It counts only where there is a price."""
    if cells is None:
        return pd.Series("", prices.index, "str")
    has_price = prices.astype("str").fillna("").str.strip() != ""
    signs = cells.astype("str").where(has_price).fillna("").str.strip().map(sign_alone)
    refuse_cells(table, cells, signs.isna(), "currency: give its three letters, such as GBP or EUR")
    return signs.astype("str")


def _one_sign(table: Table, signs: list[str]) -> str:
    used = list(dict.fromkeys(filter(None, signs)))
    if not all(may_be_alike(used[0], sign) for sign in used[1:]):
        raise InputError(f"{table.name} has prices in {listed(used)}: use one currency.")
    return used[0] if used else ""
