"""Numbers that stand for "no value", such as -999."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from streetsense.grammar import counted, listed
from streetsense.study.formats.columns import is_coordinate

# Declared as a code, this says that every number is meant.
NO_CODES = "none"

_USUAL = (
    *(sign * (10**digits - 1) for sign in (-1, 1) for digits in range(3, 11)),
    *(-99, -99.9, -99.99, -999.9, -999.99, -9999.9, 999.9, 9999.9, -9998, -8888, -7777),
    # The US Census Bureau's annotations.
    *(-111_111_111 * digit for digit in (2, 3, 5, 6, 8)),
    # The ends of the integer types, which rasters are filled with.
    *(-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1),
)
# The ends of the float types, and NetCDF's fill value, lie beyond this.
_BEYOND_ANY_MEASURE = 1e36
_TIMES_THE_REST = 5


def without_codes(column: pd.Series, declared: Sequence[str] = ()) -> tuple[pd.Series, list[str]]:
    """The column with its no-data codes empty, and a note if it had any.

    A usual code counts only where it cannot belong with the column's other values. Declared ones always do.
    """
    if is_coordinate(str(column.name)):  # -99 is a longitude, and impossible ones are reported by row.
        return column, []
    codes = [code for code in declared if code != NO_CODES]
    if column.dtype.kind in "iuf":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        is_code = _among(values, _numbers(codes))
        if NO_CODES not in declared:
            is_code |= _usual_codes(np.where(is_code, np.nan, values))
        found = [f"{code:.10g}" for code in np.unique(values[is_code])]
    else:
        is_code = column.isin(codes).to_numpy() if codes and column.dtype == "str" else np.zeros(0, bool)
        found = list(column[is_code].unique()) if is_code.any() else []
    if not found:
        return column, []
    cells = counted(int(is_code.sum()), "cell")
    return column.mask(is_code), [
        f"In {column.name}, {listed(found)} was read as no data: {cells} became empty."
    ]


def _numbers(codes: Sequence[str]) -> list[float]:
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(code))
    return numbers


def _among(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    """Also as a 32-bit column rounds them."""
    with np.errstate(over="ignore"):  # A code may be too large for 32 bits.
        rounded = np.array(codes, np.float32)
    return np.isin(values, [*codes, *rounded]) if codes else np.zeros(len(values), bool)


def _usual_codes(values: np.ndarray) -> np.ndarray:
    suspects = np.abs(values) >= 99
    suspects[suspects] = _among(values[suspects], _USUAL) | (np.abs(values[suspects]) > _BEYOND_ANY_MEASURE)
    if not suspects.any():
        return suspects
    rest = values[~suspects & np.isfinite(values)]
    if not len(rest):
        return suspects & (values <= -999)
    is_far = np.abs(values) > _TIMES_THE_REST * np.abs(rest).max()
    # A high value is believed unless enough others show it to be out of place.
    return suspects & np.where(values < 0, is_far | (rest.min() >= 0), is_far & (np.count_nonzero(rest) >= 5))
