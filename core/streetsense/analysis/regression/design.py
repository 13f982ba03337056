"""Turn a study's columns into variables that a regression can use, and say what had to go."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streetsense.analysis.copies import copies_note, copies_of, without_repeats
from streetsense.analysis.features import (
    fullest_columns,
    is_workable,
    own_columns,
    require_workable,
    without_sources,
)
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.measures import CATALOGUE, INDICES, SHARE_UNIT, SHARES
from streetsense.network.counting import left_out_notes, left_out_reasons
from streetsense.study.store import Study

MOST_PREDICTORS = 40
# A model takes this many sites, and at least two a variable with so many to spare, or it has no AICc.
_FEWEST_SITES = 12
_SPARE_SITES = 4
# The eight indices of the Wuhan paper fill the view, so they are collinear. Without buildings and roadway
# they are not, and each effect is read against those two.
USUAL_INDICES = tuple(index for index in INDICES if index not in ("bvi", "rv"))
PAPER_PRESET = "paper"
# A predictor with less than this share of its variance to itself repeats the others, up to rounding.
_OWN_VARIANCE = 1e-7
# A column is a default predictor if this share of the sites have a value, since each gap loses a site.
_FILLED_SHARE = 0.9
# Shares that leave less of the view than this are nearly collinear with the intercept.
_SMALL_REMAINDER = 0.25


@dataclass(frozen=True)
class Design:
    """Complete, standardised variables. `rows` are positions in the study's sites."""

    rows: NDArray[np.intp]
    xy: NDArray[np.float64]
    outcome: NDArray[np.float64]
    predictors: NDArray[np.float64]
    columns: tuple[str, ...]
    # Multiplies a standardised coefficient into units of the outcome for one unit of the predictor.
    unit_effects: NDArray[np.float64]
    outcome_sd: float
    notes: tuple[str, ...]


def default_variables(study: Study, outcome: str | None = None) -> tuple[str, tuple[str, ...]]:
    """The first score and `USUAL_INDICES`; in a table without them, a likely outcome and its columns.

    No predictor repeats the outcome or another predictor.
    """
    if len(study.measures) < 2:
        raise NotEnoughDataError(
            f"{study.name} has fewer than two measures, so there is nothing to relate: build it from photos, "
            "or import a table with a score and some predictors."
        )
    scores = [column for column in study.measures if study.describe(column).is_score]
    outcome = outcome or study.likeliest_outcome()
    sites = without_sources(study, keeping=[outcome])
    usable = {*CATALOGUE, *own_columns(sites)} - {outcome}
    others = [column for column in study.measures if column in usable and is_workable(sites[column])]
    if len(indices := [column for column in others if column in INDICES]) > 1:
        usual = [column for column in indices if column in USUAL_INDICES]
        # A table with only a few of the indices keeps them all.
        others = usual if len(indices) > len(USUAL_INDICES) else indices
    copies = copies_of(sites, outcome, others)
    others = without_repeats(sites, [column for column in others if column not in copies])
    if not others:
        raise NotEnoughDataError(
            f"{study.name} has nothing to relate {study.describe(outcome).label} to but copies of it, row "
            "numbers and constants: import or join a table with some predictors."
        )
    indices = [column for column in others if column in INDICES]
    plain = [column for column in others if column not in scores and column not in SHARES]
    filled = [column for column in plain if study.sites[column].notna().mean() >= _FILLED_SHARE]
    return outcome, tuple(indices or fullest_columns(study.sites, filled or plain or others, len(INDICES)))


def paper_predictors(study: Study, outcome: str) -> tuple[str, ...]:
    """The Wuhan paper's eight indices, less the outcome."""
    study.require(*INDICES)
    return tuple(index for index in INDICES if index != outcome)


def regression_design(study: Study, outcome: str, predictors: Sequence[str]) -> Design:
    """Drop left-out and incomplete sites, and predictors that are constant or repeat others, and say so."""
    predictors = list(dict.fromkeys(predictors))
    study.require(outcome, *predictors)
    labels = [study.describe(column).label for column in (*predictors, outcome)]
    if outcome in predictors:
        raise InputError(f"{labels[-1]} is both the outcome and a predictor: remove it from the predictors.")
    if not 1 <= len(predictors) <= MOST_PREDICTORS:
        raise InputError(f"Choose from 1 to {MOST_PREDICTORS} predictors, not {len(predictors)}.")
    require_workable(study.sites, outcome, *predictors)
    copies = copies_of(study.sites, outcome, predictors, exact=True)
    repeated = [copies_note([study.describe(c).label for c in copies], labels[-1])] if copies else []
    if copies == predictors:
        raise InputError(f"{repeated[0]} Choose other predictors.")
    predictors = [column for column in predictors if column not in copies]
    labels = [study.describe(column).label for column in (*predictors, outcome)]
    counting = np.delete(np.arange(len(study.sites)), left_out_reasons(study).index)
    values = study.sites[[*predictors, outcome]].to_numpy(dtype=float, na_value=np.nan)[counting]
    rows, notes = _complete_rows(values, labels, left_out_notes(study))
    values = values[rows]
    rows = counting[rows]
    spread = values.std(axis=0)
    varies = spread > 1e-12 * np.abs(values).max(axis=0)
    if not varies[-1]:
        raise InputError(f"{labels[-1]} is the same at every site: choose an outcome that varies.")
    values = (values - values.mean(axis=0)) / np.where(varies, spread, np.inf)
    kept, dropped = _independent_columns(values[:, :-1], varies, labels)
    if not kept:
        raise InputError(f"{', '.join(labels[:-1])}: the same at every site. Choose a predictor that varies.")
    return Design(
        rows=rows,
        xy=study.xy[rows],
        outcome=values[:, -1],
        predictors=values[:, kept],
        columns=tuple(predictors[column] for column in kept),
        unit_effects=spread[-1] / spread[kept],
        outcome_sd=float(spread[-1]),
        notes=(*repeated, *notes, *dropped),
    )


def remainder_sentence(study: Study, predictors: Sequence[str]) -> str:
    """How to read the effects of shares that together fill most of the view; "" for other predictors."""
    shares = [column for column in predictors if study.describe(column).unit == SHARE_UNIT]
    rest = 1 - sum(study.sites[column].mean() for column in shares)
    if not 0 <= rest <= _SMALL_REMAINDER:
        return ""
    return (
        f"These shares fill {1 - rest:.0%} of the view, so more of one means less of whatever is not listed. "
        "That is why they can all have the same sign. Leave one out to read the others against it."
    )


def _complete_rows(
    values: NDArray[np.float64], labels: list[str], left_out: list[str]
) -> tuple[NDArray[np.intp], list[str]]:
    missing = ~np.isfinite(values)
    rows = np.flatnonzero(~missing.any(axis=1))
    # A site without the outcome often lacks everything, so it is counted once.
    counts = zip(labels, [*missing[~missing[:, -1], :-1].sum(axis=0), missing[:, -1].sum()], strict=True)
    gaps = ", ".join(f"{label} at {count:,}" for label, count in counts if count)
    needed = max(_FEWEST_SITES, 2 * len(labels) + _SPARE_SITES)
    if len(rows) < needed:
        causes = [*left_out, f"Values are missing for {gaps}."] if gaps else left_out
        cause = "".join(f" {sentence}" for sentence in causes)
        raise NotEnoughDataError(
            f"This model needs {needed} sites with every value, and there are {len(rows)}.{cause} "
            "Use fewer predictors or add sites."
        )
    note = f"{len(values) - len(rows):,} of {len(values):,} sites are left out for missing values ({gaps})."
    return rows, [*left_out, note] if gaps else left_out


def _independent_columns(
    values: NDArray[np.float64], varies: NDArray[np.bool_], labels: list[str]
) -> tuple[list[int], list[str]]:
    correlation = values.T @ values / len(values)
    kept: list[int] = []
    notes = []
    for column in range(len(correlation)):
        mix = np.linalg.solve(correlation[np.ix_(kept, kept)], correlation[kept, column])
        if not varies[column]:
            notes.append(f"{labels[column]} is left out: it is the same at every site.")
        elif 1 - mix @ correlation[kept, column] < _OWN_VARIANCE:
            others = ", ".join(labels[k] for k, part in zip(kept, mix, strict=True) if abs(part) > 1e-4)
            notes.append(
                f"{labels[column]} is left out: it follows exactly from {others}. "
                "To see its effect, remove one that it follows from."
            )
        else:
            kept.append(column)
    return kept, notes
