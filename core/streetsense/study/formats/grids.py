"""Finding the table in a grid of text: below any title, above any total."""

import re
from statistics import median_low

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.formats.cells import NOT_NUMBERS, number_share, tidy_text
from streetsense.study.formats.columns import unique_names

_SEARCHED_ROWS = 200
_NUMERAL = re.compile(r"[-+]?[\d.,]*\d")
_FRACTION = re.compile(r"[-+]?\d+[.,]\d{2,}")
_TOTAL = re.compile(
    r"(grand )?(totals?|totale|sum|summe|gesamt|average|mean|合计|总计|平均):?", re.IGNORECASE
)


def table_in(grid: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows of data under their column names, still as text, and notes on what was left out."""
    grid = pd.DataFrame({position: tidy_text(cells) for position, cells in grid.items()})
    grid = grid.dropna(how="all").dropna(how="all", axis="columns")
    if grid.empty:
        raise InputError(f"{name} is empty. Export it again.")
    at = _header_position(grid.head(_SEARCHED_ROWS).fillna("").to_numpy().tolist(), name)
    header = grid.iloc[at].fillna("")
    table = grid.iloc[at + 1 :]
    table = table.loc[:, (header != "") | table.notna().any()]
    _refuse_overflow(header[table.columns], table, name)
    table = table.set_axis(
        unique_names(
            " ".join(header[key].split()) or f"unnamed_{n}" for n, key in enumerate(table.columns, 1)
        ),
        axis="columns",
    )
    notes = []
    # Tables pasted one under another repeat their header.
    suspects = table[table.iloc[:, -1] == table.columns[-1]]
    repeats = suspects.index[(suspects.eq(table.columns) | suspects.isna()).all(axis="columns")]
    if len(repeats) and table.shape[1] > 1:
        table = table.drop(repeats)
    if len(table) > 1 and _is_units(table):
        notes.append(f"Row {table.index[0]} holds units or labels, not data, and was left out.")
        table = table.iloc[1:]
    while len(table) > 1 and _is_footer(table.iloc[-1]) and len(notes) < _SEARCHED_ROWS:
        notes.append(f"Row {table.index[-1]} holds a total or a footnote and was left out.")
        table = table.iloc[:-1]
    return table, notes


def _header_position(rows: list[list[str]], name: str) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    usual = median_low([count for count in filled if count > 1] or [1])
    for at, row in enumerate(rows):
        if filled[at] * 2 <= usual or (filled[at] == 1 < usual and row[0]):
            continue
        # Group names, or lines such as "Exported,2024", leave gaps that the real header below fills.
        if filled[at] < usual and not all(row[1:]):
            below = range(at + 1, min(at + 10, len(rows)))
            if any(filled[n] > filled[at] and not any(map(_NUMERAL.fullmatch, rows[n])) for n in below):
                continue
        if row[0].startswith("#") and filled[at] < usual:
            continue
        if sum(bool(_FRACTION.fullmatch(cell)) for cell in row) < 2:
            return at
        break
    raise InputError(f"{name} has no row of column names. Add one above the data.")


def _refuse_overflow(header: pd.Series, table: pd.DataFrame, name: str) -> None:
    """Cells past the last name mean that a separator inside a cell has shifted its neighbours."""
    if len(table) and not header.iloc[-1]:
        spilled = table.index[table.iloc[:, -1].notna()]
        labels, below = table.iloc[0, -2:].fillna(""), table.iloc[1:, -1].dropna()
        are_words = all(label and not any(map(str.isdigit, label)) for label in labels)
        if are_words and len(below) and all(map(_NUMERAL.fullmatch, below)):
            raise InputError(
                f"A heading of {name} covers several columns ({listed(labels)}): keep the one that you mean, "
                "or give each column a heading of its own, all in one row."
            )
        if len(spilled):
            raise InputError(
                f"Row {spilled[0]} of {name} has more cells than there are column names. "
                "Name every column, and put quotation marks round any cell that contains the separator."
            )


def _is_units(table: pd.DataFrame) -> bool:
    """Whether the first row has no number, and labels in at least two columns that otherwise hold numbers."""
    first = table.iloc[0].dropna()
    if any(map(_NUMERAL.fullmatch, first)):
        return False
    below = table.iloc[1:_SEARCHED_ROWS]
    numeric = [key for key in first.index if below[key].notna().any() and number_share(below[key]) == 1]
    return len(numeric) == len(first) or sum(first[key] not in NOT_NUMBERS for key in numeric) >= 2


def _is_footer(row: pd.Series) -> bool:
    filled = row.dropna()
    if len(filled) == 1 and len(row) > 2:
        return bool(re.match(r"#|\*|(source|notes?|total|注|数据来源) ?[:：]", filled.iloc[0], re.IGNORECASE))
    return bool(_TOTAL.fullmatch(filled.iloc[0])) and all(map(_NUMERAL.fullmatch, filled.iloc[1:]))
