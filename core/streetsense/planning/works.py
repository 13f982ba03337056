"""The catalogue of works: which answers each finding, in what unit, and at the planner's own price."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from streetsense.errors import InputError, check_choice
from streetsense.grammar import listed
from streetsense.inspection.findings import problem_labels
from streetsense.inspection.mapped import MAP_PROBLEMS
from streetsense.inspection.seen import problem_items
from streetsense.measures.findings import ITEMS
from streetsense.network.lamps import has_lamps
from streetsense.planning.currencies import may_be_alike
from streetsense.planning.price_tables import Prices, check_one_price_column, column_of_prices, refuse_cells
from streetsense.study import schema
from streetsense.study.formats.columns import plain_name
from streetsense.study.formats.price_lists import HEADINGS, price_columns
from streetsense.study.formats.workbooks import sheet_names
from streetsense.study.locations import planner_file
from streetsense.study.rewriting import rewriting
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions, Table, load_table
from streetsense.system.folders import BUNDLED
from streetsense.teaching.items import describe_item, latest_checklist

BUNDLED_WORKS = BUNDLED / "works" / "catalogue.csv"
# Stands for the finding of a segment that has none with a work.
UNEXPLAINED = "unexplained"
# What a work can answer in any study. `work_links` adds the planner's own items.
LINKS = {
    **{key: item.label for key, item in ITEMS.items() if item.kind == "problem" and key != "motor_road"},
    **MAP_PROBLEMS,
    UNEXPLAINED: "Nothing found",
}
# A metre of the finding's extent, once for each place that has the finding, or a lamp that it needs.
UNITS = ("metre", "each", "lamp")
MOST_WORKS = 500
# The findings of works that an earlier release named otherwise, so that its price lists can still be read.
_FORMER_NAMES = {"Shield and light the bridge's footway": "bridge"}


def study_works(study: Study) -> pd.DataFrame:
    """The catalogue: `work`, `finding`, `unit`, `unit_cost` (NaN if none), `description` and `source`.

    Beside each price, `currency` has the sign or code that the prices were given with, if any.
    """
    own = planner_file(study.folder, schema.WORKS)
    bundled = bundled_works()
    # Its own file may name an item that was removed since. The work and its price stay.
    works = _read(own, bundled, ReadOptions(), work_links(study), is_own=True) if own.is_file() else bundled
    if has_lamps(study):  # A price that was given for a metre stays one.
        is_lighting = (works["finding"] == "unlit") & (works["unit"] == "metre") & works["unit_cost"].isna()
        works = works.assign(unit=works["unit"].mask(works["work"].isin(works["work"][is_lighting]), "lamp"))
    for item in problem_items(study).values():
        # A catalogue from before an item was shipped gains its works once the planner answers for it.
        is_lacking = bool(item.screens) and item.key not in works["finding"].to_numpy()
        standard = bundled["work"][bundled["finding"] == item.key].tolist() if is_lacking else []
        works = _with_ties(works, item.key, item.works or standard)
    return works


def currency_of(works: pd.DataFrame) -> str:
    """The sign or code of a catalogue's prices, or "" if they have none."""
    return str(next(filter(None, works["currency"][works["unit_cost"].notna()]), ""))


def in_currency(works: pd.DataFrame, sign: str) -> pd.DataFrame:
    """The catalogue, with this sign or code beside each of its prices."""
    return works.assign(currency=pd.Series(sign, works.index, "str").where(works["unit_cost"].notna(), ""))


def without_foreign_prices(works: pd.DataFrame, sign: str) -> pd.DataFrame:
    """The catalogue, unpriced if its prices are in another currency than this."""
    own = currency_of(works)
    is_foreign = own and sign and not may_be_alike(own, sign)
    return works.assign(unit_cost=np.nan, currency="") if is_foreign else works


def work_links(study: Study) -> dict[str, str]:
    """What the study's works can answer: each finding's label, by its key."""
    return LINKS | problem_labels(study)


def tie_works(study: Study, finding: str, names: Sequence[str], *, unit: str = "each") -> None:
    """Have an item call for these works and no others. A new one is added in this `unit`, unpriced."""
    check_choice(unit, UNITS, "unit")
    names = [" ".join(name.split()) for name in names if name.strip()]
    works = _with_ties(study_works(study), finding, names, unit)
    is_wanted = works["work"].map(plain_name).isin([plain_name(name) for name in names])
    works = works[(works["finding"] != finding) | is_wanted]
    keep_works(study, works)
    describe_item(study, finding, works=works["work"][works["finding"] == finding].tolist())


def _with_ties(works: pd.DataFrame, finding: str, names: Sequence[str], unit: str = "each") -> pd.DataFrame:
    """The catalogue with a row for each of these works against the finding, at the price that it has."""
    for name in names:
        known = pd.concat([works, bundled_works()])
        same = known[known["work"].map(plain_name) == plain_name(name)]
        if not ((works["finding"] == finding) & works["work"].isin(same["work"])).any():
            new = {"work": name, "unit": unit, "unit_cost": np.nan, "description": "", "source": ""}
            row = same.head(1) if len(same) else in_currency(pd.DataFrame([new]), "")
            works = pd.concat([works, row.assign(finding=finding)], ignore_index=True)
    return works


def bundled_works() -> pd.DataFrame:
    """The catalogue that every study starts with. It has no prices."""
    return in_currency(pd.read_csv(BUNDLED_WORKS, dtype={"unit_cost": float}).fillna({"source": ""}), "")


def read_works(
    source: Path | str | pd.DataFrame,
    known: pd.DataFrame,
    options: ReadOptions | None = None,
    *,
    links: Mapping[str, str] = LINKS,
) -> pd.DataFrame:
    """A user's catalogue. A table that only prices works, by their name or finding, prices those `known`."""
    in_use = {key: key for key in known["finding"]}
    return _read(source, known, options or ReadOptions(), in_use | dict(links), is_own=False)


def _sheet_of_prices(path: Path) -> str | None:
    """A workbook's one sheet of prices. Its fullest sheet could be last year's, or hold something else."""
    priced = []
    for sheet in sheet_names(path):
        with suppress(InputError):  # An empty sheet, or one of notes, is no table.
            if price_columns(load_table(path, ReadOptions(layer=sheet, as_text=True)).frame):
                priced.append(sheet)
    if len(priced) > 1:
        raise InputError(
            f"{path.name} has prices on the sheets {listed(priced)}: keep only the one that you mean, or "
            "name it.",
            option="layer",
        )
    return priced[0] if priced else None


def _read(
    source: Path | str | pd.DataFrame,
    known: pd.DataFrame,
    options: ReadOptions,
    links: Mapping[str, str],
    *,
    is_own: bool,
) -> pd.DataFrame:
    # 9999 is a price here, not a code for no data, and "inf" is a mistake, not an empty cell.
    options = replace(options, no_data=("none",), as_text=True)
    table = load_table(source, options)
    if table.notes and options.layer is None and not isinstance(source, pd.DataFrame):
        table = load_table(source, replace(options, layer=_sheet_of_prices(Path(source).expanduser())))
    return _works_in(table, known=known, links=links, is_own=is_own)


def _works_in(table: Table, *, known: pd.DataFrame, links: Mapping[str, str], is_own: bool) -> pd.DataFrame:
    findings = {plain_name(label): key for key, label in links.items()} | {plain_name(k): k for k in links}
    found = price_columns(table.frame)
    if not found:
        raise InputError(
            f"{table.name} needs the columns work and unit_cost, and has {listed(table.frame.columns)}. "
            "Fill in a copy of the catalogue."
        )
    rows = pd.DataFrame({key: table.frame[column] for key, column in found.items()}).dropna(how="all")
    if len(rows) > MOST_WORKS:
        raise InputError(f"{table.name} has more than the limit of {MOST_WORKS} works. Is it the right file?")
    check_one_price_column(table, found)
    cells = rows["unit_cost"].rename(found["unit_cost"])
    prices = column_of_prices(table, cells, rows.get("unit"), rows.get("currency"))
    rows = rows.drop(columns="unit_cost").astype("str").fillna("").assign(unit_cost=prices.amounts)
    if "unit" in rows:
        rows["unit"] = prices.units
    if "finding" in rows:
        if is_own:
            findings = {plain_name(key): key for key in rows["finding"]} | findings
        rows["finding"] = _meant(table, rows["finding"], findings, f"finding: write {', '.join(links)}")
    if {"work", "finding", "unit"} <= found.keys():
        refuse_cells(table, rows["work"], rows["work"] == "", "name for a work: give it one")
        _refuse_repeats(table, rows["work"], rows["work"].map(plain_name) + " " + rows["finding"])
        _refuse_two_prices(table, rows)
        return in_currency(_whole(rows, known), prices.sign)
    return _priced(table, rows, known, findings, prices)


def keep_works(study: Study, works: pd.DataFrame) -> None:
    """Make this the study's catalogue."""
    from streetsense.study.export import table_bytes

    content = table_bytes(works.assign(unit_cost=prices_as_text(works["unit_cost"])), "csv")
    with rewriting(study, schema.WORKS) as draft:
        draft.write_bytes(content)
    # An item carries its works to other studies, so it follows what the catalogue now says.
    for item in latest_checklist(study).values():
        tied = tuple(works["work"][works["finding"] == item.key])
        if item.works and item.works != tied:
            describe_item(study, item.key, works=tied)


def prices_as_text(prices: pd.Series) -> pd.Series:
    """Each price with no, two or four decimals, since 1.234 would be read back as ambiguous; "" for none."""
    texts = prices.map("{:.4f}".format, na_action="ignore").astype("str").fillna("")
    return texts.str.removesuffix("00").str.removesuffix(".00")


def _meant(table: Table, cells: pd.Series, names: dict[str, str], what: str) -> pd.Series:
    meant = cells.map(plain_name).map(names)
    refuse_cells(table, cells, meant.isna(), what)
    return meant.astype("str")


def _refuse_repeats(table: Table, cells: pd.Series, keys: pd.Series) -> None:
    refuse_cells(table, cells, keys.duplicated(), "new work: an earlier row has it, so remove one")


def _refuse_two_prices(table: Table, rows: pd.DataFrame) -> None:
    """A work may answer several findings, and is then done once."""
    is_other = rows.duplicated("work") & ~rows.duplicated(["work", "unit", "unit_cost"])
    refuse_cells(table, rows["work"], is_other, "new work: give it the unit and price of its earlier row")


def _whole(rows: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reindex(columns=list(HEADINGS), fill_value="")
    if UNEXPLAINED not in rows["finding"].to_numpy():
        rows = pd.concat([rows, known[known["finding"] == UNEXPLAINED]])
    return rows.reset_index(drop=True)


def _priced(
    table: Table, rows: pd.DataFrame, known: pd.DataFrame, findings: dict[str, str], prices: Prices
) -> pd.DataFrame:
    by = "work" if "work" in rows else "finding"
    former = {plain_name(name): finding for name, finding in _FORMER_NAMES.items()}
    names = findings | former | {plain_name(name): name for name in known["work"]}
    what = (
        f"work of the catalogue ({listed(known['work'], most=3)}): add finding and unit columns for a new one"
    )
    keys = _meant(table, rows[by], names, what)
    # A finding stands for its work, where it has just one.
    keys = keys.replace(known.drop_duplicates("finding", keep=False).set_index("finding")["work"].to_dict())
    refuse_cells(table, rows[by], ~keys.isin(known["work"]), "single work of the catalogue: name the work")
    _refuse_repeats(table, rows[by], keys)
    if "unit" not in rows:
        usual = keys.map(known.drop_duplicates("work").set_index("work")["unit"])
        for row in rows.index[(prices.units != "") & (prices.units != usual) & rows["unit_cost"].notna()]:
            raise InputError(
                f"The unit of {keys[row]!r} is {usual[row]}, and row {row} of {table.name} prices it by "
                "another: change the price, or give each work's unit in a column called unit."
            )
    works = known.copy()
    given = known["work"].isin(keys)
    for column in rows.columns.intersection(["unit", "unit_cost"]):
        works.loc[given, column] = works.loc[given, "work"].map(rows[column].set_axis(keys))
    earlier = currency_of(known[~given])
    if earlier and prices.sign and not may_be_alike(earlier, prices.sign):
        raise InputError(
            f"{table.name} has prices in {prices.sign}, and the catalogue's other prices are in {earlier}: "
            "use one currency, or give a whole catalogue with the columns work, finding and unit."
        )
    return in_currency(works, earlier or prices.sign)
