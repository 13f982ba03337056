"""Telling when one column is another in disguise: renamed, rescaled, ranked, rounded, banded or folded.

Columns are judged by how they order pairs of sites, which no change of name or scale alters.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense import measures
from streetsense.measures.indices import SHARE_INDICES

# Columns are compared on this many evenly spaced sites, and on this many random pairs of those.
_MOST_ROWS = 2000
_PAIRS = 8000
# With fewer sites off a column's commonest value, chance alone could line it up with another.
_FEWEST_UNUSUAL = 5
# The same goes for two columns that share fewer sites, or fewer untied pairs, than these.
_FEWEST_SHARED = 12
_FEWEST_UNTIED_PAIRS = 50
# Kendall's tau of two measurements of one thing: a correlation of about 0.98.
_NEAR_COPY = 0.88
# Somers' D or Chatterjee's xi of a column that is worked out from another.
_EXACT_COPY = 0.995
# Somers' D of a flag or a band that was cut from nearly the same values.
_NEAR_BANDED_COPY = 0.97
# Even for an exact function, xi falls short of 1 by a few times 1 / n. It is allowed this over n, or over
# 100.
_XI_ALLOWANCE = 12
_LEAST_XI_SITES = 100
# Xi is not used on a source with fewer distinct values, since much else is nearly a function of those.
_FEWEST_LEVELS = 20


def copies_of(sites: pd.DataFrame, of: str, columns: Sequence[str], *, exact: bool = False) -> list[str]:
    """Those of `columns` that only repeat `of`.

    Unless `exact`, as for columns that someone chose, near copies count too, and so do a second column of its
    name and the shares that an index is made of.
    """
    target = _values(sites, of)
    parts = _parts_of(of)
    return [
        column
        for column in columns
        if (not exact and (column in parts or _stem(column) == of or _stem(of) == column))
        or _is_copy(_values(sites, column), target, exact)
    ]


def without_repeats(sites: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """`columns`, less the user's own that repeat one of our measures or an earlier column."""
    own = [column for column in columns if column not in measures.CATALOGUE]
    if not own or len(sites) < _FEWEST_SHARED:
        return list(columns)
    numeric = sites.head(0).select_dtypes(["number", "bool"])
    ours = [column for column in (*measures.CATALOGUE, *measures.SCORE_DETAILS) if column in numeric]
    rows = sites.iloc[:: len(sites) // _MOST_ROWS + 1]
    values = rows[ours + own].to_numpy(dtype=float, na_value=np.nan)
    agreement, untied_pairs = _concordance(values)
    varies = np.array([_varies_enough(column[np.isfinite(column)]) for column in values.T])
    alike = (agreement >= _NEAR_COPY * np.sqrt(untied_pairs * untied_pairs.T)) & np.outer(varies, varies)
    # Two columns that seldom have a value at the same site give too few pairs to go by.
    alike &= np.minimum(untied_pairs, untied_pairs.T) >= _FEWEST_UNTIED_PAIRS
    repeats = np.tril(alike, -1).any(axis=1)[len(ours) :]
    repeated = {column for column, is_repeat in zip(own, repeats, strict=True) if is_repeat}
    return [column for column in columns if column not in repeated]


def copies_note(copies: Sequence[str], of: str) -> str:
    """Why these columns, given by their labels, explain nothing."""
    verb = "is left out: it only repeats" if len(copies) == 1 else "are left out: they only repeat"
    return f"{', '.join(copies)} {verb} {of}, which cannot explain itself."


def _is_copy(column: NDArray[np.float64], target: NDArray[np.float64], exact: bool) -> bool:
    shared = np.flatnonzero(np.isfinite(column) & np.isfinite(target))
    shared = shared[:: len(shared) // _MOST_ROWS + 1]
    column = column[shared]
    target = target[shared]
    if not (_varies_enough(column) and _varies_enough(target)):
        return False
    agreement, untied_pairs = _concordance(np.column_stack([column, target]))
    untied = untied_pairs.diagonal()
    # A flag or a band ties many pairs, and a copy orders all the rest as its source does.
    somers = agreement[0, 1] / max(untied.min(), 1)
    kendall = agreement[0, 1] / max(np.sqrt(untied.prod()), 1)
    xi = max(_chatterjee_xi(column, target), _chatterjee_xi(target, column))
    if exact:
        return bool(
            somers >= _EXACT_COPY or xi >= _EXACT_COPY - _XI_ALLOWANCE / max(len(shared), _LEAST_XI_SITES)
        )
    return bool(somers >= _NEAR_BANDED_COPY or kendall >= _NEAR_COPY or xi >= _NEAR_COPY)


def _concordance(values: NDArray[np.float64]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Two matrices over random pairs of rows, each with a row and a column for each column of `values`.

    The first is |concordant - discordant pairs|. The second counts the pairs that are not tied in one column,
    among those for which the other has values. Their ratios give Kendall's tau-b and Somers' D.
    """
    first, second = values[np.random.default_rng(0).integers(len(values), size=(2, _PAIRS))]
    order = (first > second).astype(np.float32) - (first < second)
    known = ~np.isnan(first) & ~np.isnan(second)
    return np.abs(order.T @ order), np.abs(order).T @ known.astype(np.float32)


def _chatterjee_xi(column: NDArray[np.float64], source: NDArray[np.float64]) -> float:
    """Chatterjee's (2021) xi: near 1 if the column is any function of the source, even one that turns back.

    With the sites sorted by the source, r the number of values at or below each, and l that at or above it:

        xi = 1 - n Σ |r[i + 1] - r[i]| / (2 Σ l (n - l))
    """
    if len(np.unique(source)) < _FEWEST_LEVELS:
        return 0.0
    shuffled = np.random.default_rng(0).permutation(len(source))
    along = column[shuffled[np.argsort(source[shuffled], kind="stable")]]
    ordered = np.sort(column)
    ranks = np.searchsorted(ordered, along, "right")
    below = np.searchsorted(ordered, along, "left")
    return float(1 - len(along) * np.abs(np.diff(ranks)).sum() / (2.0 * (len(along) - below) @ below))


def _varies_enough(values: NDArray[np.float64]) -> bool:
    if len(values) < _FEWEST_SHARED:
        return False
    return bool(len(values) - np.unique(values, return_counts=True)[1].max() >= _FEWEST_UNUSUAL)


def _parts_of(column: str) -> set[str]:
    """The shares that an index reads, or the indices that read a share."""
    parts = set()
    for index in SHARE_INDICES:
        shares = _RecordingShares()
        index(shares)
        if column == index.__name__:
            parts |= set(shares)
        elif column in shares:
            parts.add(index.__name__)
    return parts


class _RecordingShares(dict[str, float]):
    """Shares that note which of them are asked for."""

    def get(self, key: str, default: float) -> float:  # type: ignore[override]
        return self.setdefault(key, 1.0)


def _stem(column: str) -> str:
    """A join numbers a name that is taken: `safe_2`."""
    return re.sub(r"_\d+$", "", column)


def _values(sites: pd.DataFrame, column: str) -> NDArray[np.float64]:
    return sites[column].to_numpy(dtype=float, na_value=np.nan)
