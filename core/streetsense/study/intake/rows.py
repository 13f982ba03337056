"""Which rows of a layer are kept, and the cells of its roles, once the roles are settled."""

import numpy as np
import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import counted, listed
from streetsense.study.formats.cells import parse_numbers
from streetsense.study.formats.dates import parse_dates
from streetsense.study.formats.no_data import without_codes
from streetsense.study.intake.candidates import as_texts
from streetsense.study.intake.declaring import column_named
from streetsense.study.intake.meanings import check_declared_values
from streetsense.study.intake.roles import ROLES, Declaration, Reading
from streetsense.study.tables import Table


def texts_of(cells: pd.DataFrame, reading: Reading, role: str) -> pd.Series:
    """The role's cells as text: "" where they are empty, or no column has the role."""
    column = reading.columns.get(role)
    return as_texts(cells[column]) if column else pd.Series("", cells.index, dtype="str")


def amounts_of(table: Table, reading: Reading, role: str) -> pd.Series:
    """The role's cells as numbers: NaN where they are none, or no column has the role."""
    if not (column := reading.columns.get(role)):
        return pd.Series(np.nan, table.frame.index)
    numbers, notes = without_codes(parse_numbers(table.frame[column], decimal=table.decimal), table.no_data)
    reading.notes += notes
    if not (numbers >= 0).any():
        raise InputError(
            f"The column {column} of {table.name} holds no numbers: name the one with {ROLES[role]}.",
            option=f"{role}_column",
        )
    # Censuses mark what they withhold with a negative code.
    return numbers.where(numbers >= 0)


def dates_of(cells: pd.DataFrame, reading: Reading) -> pd.Series:
    """Each row's date: NaT where it has none, or no column has the role."""
    if not (column := reading.columns.get("date")):
        return pd.Series(pd.NaT, cells.index, dtype="datetime64[s]")
    # Records share their days, so each is parsed once.
    codes, _ = pd.factorize(cells[column], use_na_sentinel=False)
    dates = parse_dates(cells[column].iloc[np.unique(codes, return_index=True)[1]])
    return dates.iloc[codes].set_axis(cells.index)


def kept_rows(cells: pd.DataFrame, reading: Reading, declared: Declaration, *, file: str) -> pd.Series:
    """Whether each row is open, and passes the user's filters. The reading's notes count the others."""
    tests = {}
    if closed := reading.values_meaning("closed"):
        why = f"whose {reading.columns['status']} is {listed(closed, most=4)}"
        tests[why] = ~texts_of(cells, reading, "status").isin(closed)
    for name, wanted in declared.where.items():
        column = str(column_named(cells, name, file=file))
        values = as_texts(cells[column])
        check_declared_values(wanted, values.value_counts().index, column)
        why = f"whose {column} is not {listed(wanted)}"
        tests[why] = values.str.lower().isin([value.lower() for value in wanted])
    if declared.since or declared.until:
        tests["outside the period, or with no date"] = _in_period(dates_of(cells, reading), declared, file)
    is_kept = pd.Series(True, cells.index)
    for why, passes in tests.items():
        if failing := int((is_kept & ~passes).sum()):
            reading.notes.append(f"Left out {counted(failing, 'row')} {why}.")
        is_kept &= passes
        if not is_kept.any():
            raise InputError(f"No row of {file} is left without those {why}. Check the file and the filters.")
    return is_kept


def _in_period(dates: pd.Series, declared: Declaration, file: str) -> pd.Series:
    if dates.isna().all():
        raise InputError(f"That column of {file} holds no dates: name one that does.", option="date_column")
    is_within = dates.notna()
    if declared.since:
        is_within &= dates >= _period(declared.since).start_time
    if declared.until:
        is_within &= dates <= _period(declared.until).end_time
    if not is_within.any():
        raise InputError(
            f"No row of {file} lies in that period: its dates run from {dates.min():%Y-%m-%d} to "
            f"{dates.max():%Y-%m-%d}.",
            option="since until",
        )
    return is_within


def _period(text: str) -> pd.Period:
    """A year, a month or a day, so that "until 2024-06" includes all of June."""
    for spelling, length in (("%Y", "Y"), ("%Y-%m", "M"), ("%Y-%m-%d", "D")):
        if not pd.isna(start := pd.to_datetime(text, format=spelling, errors="coerce")):
            return start.to_period(length)
    raise InputError(f"{text!r} is not a date: write 2024, 2024-06 or 2024-06-30.", option="since until")
