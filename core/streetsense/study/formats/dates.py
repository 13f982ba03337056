"""Reading dates as cameras, spreadsheets and services write them."""

import numpy as np
import pandas as pd

from streetsense.errors import InputError

_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b(.*)$"
_SPREADSHEET_DAY_OF_1970 = 25_569
_SECONDS_A_DAY = 86_400
_EARLIEST = pd.Timestamp("1900-01-01")
_LATEST = pd.Timestamp("2200-01-01")


def parse_dates(column: pd.Series) -> pd.Series:
    """Each cell as the time on the clock where it was written, or NaT. Refuses to guess at 01/02/2024."""
    if pd.api.types.is_datetime64_any_dtype(column):
        dates = column.dt.tz_localize(None)
    elif pd.api.types.is_numeric_dtype(column):
        dates = _from_numbers(column.astype("float64"))
    else:
        dates = _from_text(column.astype("str"))
    return dates.where(dates.between(_EARLIEST, _LATEST)).astype("datetime64[s]")


def _from_numbers(numbers: pd.Series) -> pd.Series:
    """A spreadsheet's days, Unix seconds or milliseconds, or digits such as 20240601. Their ranges differ."""
    seconds = np.select(
        [numbers.between(20_000, 80_000), numbers.between(1e8, 5e9), numbers.between(1e11, 5e12)],
        [(numbers - _SPREADSHEET_DAY_OF_1970) * _SECONDS_A_DAY, numbers, numbers / 1000],
        np.nan,
    )
    dates = pd.Series(pd.to_datetime(seconds.round(), unit="s"), index=numbers.index).astype("datetime64[s]")
    for digits, spelling in ((4, "%Y"), (6, "%Y%m"), (8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
        chosen = numbers.between(19 * 10 ** (digits - 2), 22 * 10 ** (digits - 2) - 1)
        text = numbers[chosen].astype("int64").astype("str")
        dates[chosen] = pd.to_datetime(text, format=spelling, errors="coerce")
    return dates


def _from_text(text: pd.Series) -> pd.Series:
    numeric = text.str.fullmatch(r"\d{4,}(\.\d+)?")
    numbers = _from_numbers(text[numeric].astype("float64"))
    text = text.mask(numeric)
    for pattern, replacement in (
        (r"^(\d{4})[:/.年](\d{1,2})[:/.月](\d{1,2})日?", r"\1-\2-\3"),
        (r"(\d:\d\d:\d\d)[.,:]\d+", r"\1"),
        (r"(\d:\d\d) ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$", r"\1"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    # Without a year, the general parser would make one up.
    rest = text[dates.isna() & text.str.contains(r"\d{4}|\d[-./ ]\w+[-./ ]\d\d")]
    if len(rest):
        dates = dates.astype("datetime64[us, UTC]")
        dates[rest.index] = pd.to_datetime(
            rest, format="mixed", dayfirst=_day_first(rest), errors="coerce", utc=True
        )
    return dates.dt.tz_localize(None).fillna(numbers)


def _day_first(text: pd.Series) -> bool:
    parts = text.str.extract(_DAY_AND_MONTH).dropna(subset=[0])
    first, second = parts[0].astype("int64"), parts[2].astype("int64")
    day_first = (first > 12).any()
    month_first = (second > 12).any()
    if day_first != month_first:
        return bool(day_first)
    doubtful = parts.index[(first != second) & (parts[1] != ".")]  # Nobody writes month.day.year.
    if len(doubtful):
        raise InputError(
            f"The date {text[doubtful[0]]!r} in row {doubtful[0]} could have the day or the month first. "
            "Write dates with the year first, such as 2024-02-01."
        )
    return len(parts) > 0
