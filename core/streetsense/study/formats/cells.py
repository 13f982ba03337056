"""Turning cells of text into numbers, as people in different countries write them."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from streetsense.errors import InputError
from streetsense.study.formats.columns import is_identifier

# No value in any column.
_BLANKS = ("", "NULL", "null", "Null", "NaN", "nan", "#N/A", "<NA>", "<Null>", "\\N")
# No value among numbers only: "NA" is also Namibia, and "None" an answer.
NOT_NUMBERS = (
    *("NA", "na", "N/A", "n/a", "n.a.", "NAN", "None", "none", "-", "--", "–", "—", ".", "..", "?"),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# Zero-padded, or with more digits than a float can hold.
_CODE = r"^(0\d+|\d{16,})$"
# A mark is certainly decimal unless it has three digits after it and one to three before.
_DECIMAL = (
    r"^[-+]?(\d*{m}(\d{{1,2}}|\d{{4,}})|(0?|\d{{4,}}){m}\d+|\d{{1,3}}({o}\d{{3}})+{m}\d+)([eE][-+]?\d+)?$"
)
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}({o}\d{{3}}){{{groups},}}({m}\d*)?$"
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE = 1_000
# Above this `number_share`, a column holds numbers, and its words stand for missing values.
MOSTLY_NUMBERS = 0.6


def tidy_text(column: pd.Series) -> pd.Series:
    """Trim each cell, and make blanks and `NULL` missing."""
    cells = pc.utf8_trim_whitespace(pa.array(column.astype("str")))
    blank = pc.is_in(cells, pa.array(_BLANKS, cells.type))
    if pc.any(blank).as_py():
        cells = pc.if_else(blank, None, cells)
    return pd.Series(cells, dtype="str", name=column.name).set_axis(column.index)


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The decimal mark that these columns show, or None if they show neither or both."""
    samples = [_bare(_sample(column)) for column in columns]
    marks = _marks_shown(pd.concat(samples, ignore_index=True)) if samples else []
    return marks[0] if len(marks) == 1 else None


def typed_column(column: pd.Series, *, decimal: str | None) -> pd.Series:
    """The column as numbers if that loses nothing, and otherwise as text. Identifiers stay text."""
    sample = _sample(column)
    if is_identifier(str(column.name)) and not sample.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any():
        return column.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True)
    if number_share(sample) < 1:
        return column
    numbers = parse_numbers(column, decimal=decimal)
    is_whole = numbers == np.floor(numbers)
    if len(unread_cells(column, numbers)) or column[is_whole].str.match(_CODE).any():
        return column
    whole = sample.str.fullmatch(r"[-+]?\d+").all() and is_whole.all() and numbers.abs().max() < 2**53
    return numbers.astype("int64") if whole else numbers


def number_share(column: pd.Series) -> float:
    """Roughly what fraction of a text column's filled cells are numbers."""
    sample = _sample(column)
    sample = sample[~sample.isin(NOT_NUMBERS)]
    if sample.empty:
        return 1.0
    return float(
        _bare(sample).str.fullmatch(r"[-+]?([\d.,]*\d[.,]?([eE][-+]?\d+)?|(?i:inf|infinity))").mean()
    )


def parse_numbers(column: pd.Series, *, decimal: str | None = None) -> pd.Series:
    """Each cell as a finite float, or NaN.

    The column's own cells settle what `1,234` means where they can, and `decimal` where they cannot.
    """
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.astype("float64")
        return numbers.where(np.isfinite(numbers))
    text = column.astype("str")
    # If any cell is more than a plain number, the slower road follows.
    with suppress(pa.ArrowInvalid):
        if decimal != ",":
            return _floats(text)
        if _marks_shown(_sample(text)) == [","] and not text.str.contains("[.]").any():
            return _floats(text.str.replace(",", ".", regex=False))
    text = _bare(text)
    marks = _marks_shown(_sample(text)) or _marks_shown(text)
    mark = marks[0] if len(marks) == 1 else None if marks else decimal
    if mark is None:
        _refuse_ambiguous(text)
        text = text.str.replace(r"^([-+]?\d*),(\d+)$", r"\1.\2", regex=True)
    else:
        if text.str.contains(_OTHER_MARK[mark], regex=False).any():
            grouped = text.str.match(_pattern(_GROUPED, mark, groups=1))
            text = text.mask(grouped, text.str.replace(_OTHER_MARK[mark], "", regex=False))
        text = text.str.replace(mark, ".", regex=False)
    return _floats(text.where(text.str.match(_NUMBER)))


def unread_cells(column: pd.Series, numbers: pd.Series) -> pd.Series:
    """The cells that hold something, yet gave no number."""
    left = column[numbers.isna()].dropna().astype("str")
    if left.empty:
        return left
    return left[~left.isin(NOT_NUMBERS) & ~left.str.fullmatch(r"(?i)[-+]?inf(inity)?")]


def _floats(text: pd.Series) -> pd.Series:
    values = pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(np.where(np.isfinite(values), values, np.nan), index=text.index, name=text.name)


def _sample(column: pd.Series) -> pd.Series:
    filled = column.dropna() if column.hasnans else column
    return filled.iloc[:: max(1, len(filled) // _SAMPLE)]


def _bare(text: pd.Series) -> pd.Series:
    """Remove what decorates a number: wide digits, spaces in thousands, a currency, an accountant's minus."""
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text
    text = pd.Series(pc.utf8_normalize(pa.array(text), "NFKC"), dtype="str", name=text.name).set_axis(
        text.index
    )
    for pattern, replacement in (
        ("−", "-"),
        (r"^(-?)[$€£¥] ?| ?[%°$€£¥]$", r"\1"),
        (r"^\(([\d.,]+)\)$", r"-\1"),
        (r"^([\d.,]+)-$", r"-\1"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    spaced = text.str.fullmatch(r"[-+]?\d{1,3}([ '’]\d{3})+([.,]\d+)?")
    return text.mask(spaced, text.str.replace(r"[ '’]", "", regex=True)) if spaced.any() else text


def _pattern(template: str, mark: str, **fields: int) -> str:
    return template.format(m=f"[{mark}]", o=f"[{_OTHER_MARK[mark]}]", **fields)


def _marks_shown(text: pd.Series) -> list[str]:
    return [
        mark
        for mark in _OTHER_MARK
        if text.str.match(_pattern(_DECIMAL, mark)).any()
        or text.str.match(_pattern(_GROUPED, mark, groups=2)).any()
    ]


def _refuse_ambiguous(text: pd.Series) -> None:
    doubtful = text[text.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")]
    if len(doubtful):
        value = doubtful.iloc[0]
        raise InputError(
            f"{value!r} in row {doubtful.index[0]} of the column {text.name!r} could be "
            f"{value.replace(',', '')} or {value.replace(',', '.')}. Save the table without thousands marks "
            "and with decimal points, or say which mark is the decimal one.",
            option="decimal",
        )
