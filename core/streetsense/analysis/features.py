"""What a study offers the explaining analyses: the columns that describe the street, and usable photos."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense import measures
from streetsense.analysis.copies import copies_of, without_repeats
from streetsense.errors import InputError
from streetsense.study import schema
from streetsense.study.store import Study

Describe = Callable[[str], measures.Measure]

MOST_SHARES = 30
# Enough rows to tell a constant column or a row number from a measure.
_ROWS_INSPECTED = 20_000
# Beyond these sizes, squares overflow or vanish in the single precision that models and maps work in.
_SMALLEST = 1e-12
_LARGEST = 1e15


def sample_rows(rows: NDArray[np.intp], most: int, *, seed: int = 0) -> NDArray[np.intp]:
    """All of `rows`, or a random `most` of them, in their order."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def own_columns(sites: pd.DataFrame) -> list[str]:
    """The numeric columns that the user brought, without constants and row numbers."""
    known = {*schema.BOOKKEEPING, *measures.SCORE_DETAILS, *measures.CATALOGUE}
    numeric = sites.select_dtypes(["number", "bool"]).columns
    # Like a shipped finding, an item that was taught explains a score only when it is asked for.
    own = [column for column in numeric if column not in known and not column.startswith("audit_")]
    inspected = _inspected(sites, own)
    return [column for column, values in inspected.items() if not _counts_rows(values.dropna())]


def share_columns(sites: pd.DataFrame) -> list[str]:
    """The elements that the study has seen, commonest first."""
    shares = _inspected(sites, measures.SHARES)
    return list(shares.mean().nlargest(MOST_SHARES).index)


def explaining_columns(sites: pd.DataFrame, *, of: str | None = None) -> list[str]:
    """Element shares, or failing those the indices; then colour and texture, and the user's own columns.

    Each thing is there once, and `of` not at all, under any name.
    """
    street = share_columns(sites) or list(_inspected(sites, (*measures.INDICES, *measures.STREET_FORM)))
    found = [*street, *_inspected(sites, measures.LOW_LEVEL), *own_columns(sites)]
    found = without_repeats(sites, [column for column in found if column != of])
    copies = copies_of(sites, of, found) if of else []
    return [column for column in found if column not in copies]


def without_sources(study: Study, *, keeping: Sequence[str] = ()) -> pd.DataFrame:
    """The sites, less the user's columns that were read as measures of ours and would count twice."""
    mapping = study.info.settings.get("mapping", {})
    sources = [column for column in mapping if column not in measures.CATALOGUE and column not in keeping]
    return study.sites.drop(columns=sources, errors="ignore")


def is_workable(values: pd.Series) -> bool:
    """Whether a column's numbers are of a size that statistics can be worked out from."""
    sizes = np.abs(values.to_numpy(dtype=float, na_value=np.nan))
    largest = sizes.max(initial=0, where=np.isfinite(sizes))
    return bool(largest == 0 or _SMALLEST <= largest <= _LARGEST)


def require_workable(sites: pd.DataFrame, *columns: str) -> None:
    """Refuse, in words, columns whose numbers are too large or too small to analyse."""
    for column in columns:
        if not is_workable(sites[column]):
            raise InputError(
                f"{column} reaches {sites[column].abs().max():.3g}, and analyses take sizes from "
                f"{_SMALLEST:g} to {_LARGEST:g}: empty any no-data codes, or give it in another unit."
            )


def explainable_columns(sites: pd.DataFrame) -> list[str]:
    """The scores, then the user's own columns, with any that are called a score first."""
    own = sorted(own_columns(sites), key=lambda column: not measures.is_named_a_score(column))
    return [*_inspected(sites, measures.DIMENSIONS), *own]


def fullest_columns(sites: pd.DataFrame, columns: list[str], most: int) -> list[str]:
    """Of too many columns, such as ADE20K's 150 classes, those that are least often empty or zero."""
    if len(columns) <= most:
        return columns
    fullest = sites[columns].fillna(0).astype(bool).sum().nlargest(most).index
    return [column for column in columns if column in fullest]


def usable_photos(study: Study) -> NDArray[np.intp]:
    """The rows of the photos that count."""
    study.require_photos()
    return np.flatnonzero(study.photo_facts["included"])


def short_label(measure: measures.Measure) -> str:
    """A name for use in a sentence or on a crowded axis: "Trees" for "Trees in view"."""
    if measure.column in measures.SHARES:
        return measure.label.removesuffix(" in view")
    if measure.column in measures.SALIENT_SHARES:
        return measure.label.removeprefix("Eye-catching ").capitalize()
    return measure.label


def in_sentence(measure: measures.Measure) -> str:
    """The short label as it reads mid-sentence. A user's own column keeps its capitals."""
    label = short_label(measure)
    return label if measure.group == measures.OWN_GROUP else label.lower()


def more_or_less(measure: measures.Measure, *, more: bool) -> str:
    """Such as "more sky", "less sky" or "fewer trees"."""
    name = in_sentence(measure)
    is_counted = measure.column in measures.CATALOGUE and re.search(r"([^s]s|people)\b", name)
    return f"{'more' if more else 'fewer' if is_counted else 'less'} {name}"


def _inspected(sites: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Evenly spaced rows of those columns that exist and vary."""
    rows = sites.iloc[:: len(sites) // _ROWS_INSPECTED + 1]
    present = rows[[column for column in columns if column in sites]].select_dtypes(["number", "bool"])
    numbers = present.astype(float)
    return numbers.loc[:, numbers.max() > numbers.min()]


def _counts_rows(values: pd.Series) -> bool:
    """An identifier follows the order of the survey, so a model would read it as a position."""
    return bool(values.is_unique and values.is_monotonic_increasing and (values % 1 == 0).all())
