"""Streets, schemes, districts and classes, each as the mean of its segments' estimates by their length."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from streetsense.estimation import verdicts
from streetsense.estimation.estimates import WIDE_RANGE_ERRORS, Estimates, Fit, with_unseen
from streetsense.estimation.groups import membership
from streetsense.estimation.matrices import Floats, Labels, Matrix, summing_to_one

# A street or scheme has the verdict of this share of its length.
_MOST_OF_IT = 0.5
# The false discovery rate among the districts' own tests.
DISTRICTS_FALSE_DISCOVERIES = 0.05


def summarise(estimates: Estimates, group_of_segment: Labels, count: int = 0) -> pd.DataFrame:
    """A row for each street or scheme, numbered from 0. A segment labelled -1 is in none.

    The estimate is Σ wₛ · estimateₛ, with weights that follow length and sum to 1. Its variance is that of
    the same sum over the bootstrap's draws, which allows for errors that the segments share.

    The table has the columns of `Estimates.rows` but `p`. For the segments with data it also has their number
    (`segments`), their `length_m`, and the `worse_share` of that length. The verdict is that of most of its
    length, because only the segments' verdicts allow for picking the worst of many.
    """
    parts = Matrix(membership(np.asarray(group_of_segment), count).T)
    table = _means(estimates, parts)
    is_clear = _share_with_verdict(estimates, table) >= _MOST_OF_IT
    table = estimates.with_verdicts(table, _passes(estimates.fit, parts), is_clear=is_clear)
    return with_unseen(table, parts.shape[0])


def against_average(estimates: Estimates, parts: Matrix) -> tuple[pd.DataFrame, float]:
    """A table like that of `summarise` for districts, and the study's average, against which they are tested.

    `parts` has a row a district, with the share of each segment that is in it. Districts were not picked for
    their scores, so each gets a z test of its own gap to the average. One whose segments all have the same
    verdict needs no test. Ranges are 95% ones, and leave out any error that the whole study shares.
    """
    fit = estimates.fit
    table = _means(estimates, parts)
    lengths = _lengths(fit, parts)[table.index]
    whole = _lengths(fit, Matrix(np.ones((1, fit.segments))))
    weights = summing_to_one(lengths)
    everywhere = summing_to_one(whole)
    average = float((everywhere @ fit.seen["estimate"].to_numpy())[0])
    # The more of the study a district is, the more of an unknown outing's offset is in the average too.
    elsewhere = (1 - lengths.sum(axis=1) / whole.sum()).clip(min=0)
    gap_variance = _gap_variance(fit, weights, everywhere) + elsewhere * _hidden_error(fit, weights) ** 2
    # A district that is the whole study has no gap, so its range would have no width.
    table["error"] = np.where(np.isclose(elsewhere, 0), table["error"], np.sqrt(gap_variance))
    beside_average = replace(estimates, fit=replace(fit, typical=average))
    least_error = beside_average.least_gap + np.finfo(float).tiny
    z = (table["estimate"] - average).abs() / table["error"].clip(lower=least_error)
    is_clear = verdicts.discoveries(2 * special.ndtr(-z.to_numpy()), DISTRICTS_FALSE_DISCOVERIES)
    is_clear |= np.isclose(_share_with_verdict(beside_average, table), 1)
    table = beside_average.with_verdicts(
        table, _passes(fit, parts), is_clear=is_clear, critical_z=WIDE_RANGE_ERRORS
    )
    return with_unseen(table, parts.shape[0]), average


def against_rest(
    estimates: Estimates, group_of_segment: Labels, area_of_segment: Labels | None = None
) -> pd.DataFrame:
    """A table like that of `summarise` for a few kinds of street, with 95% ranges and without verdicts.

    Each kind has its `gap` to all the others, with `gap_low` and `gap_high`. Kinds without data have no row.
    Where whole areas are of one kind, the range also allows for areas differing from each other by chance.
    """
    fit = estimates.fit
    parts = Matrix(membership(group_of_segment).T)
    table = _means(estimates, parts)
    table = estimates.with_verdicts(table, _passes(fit, parts), is_clear=False, critical_z=WIDE_RANGE_ERRORS)
    lengths = _lengths(fit, parts)[table.index]
    weights = summing_to_one(lengths)
    others = summing_to_one(Matrix(1 - np.eye(len(table))) @ lengths)
    gap = (weights - others) @ fit.seen["estimate"].to_numpy() if len(table) > 1 else np.nan
    hidden = _hidden_error(fit, weights) ** 2 + _hidden_error(fit, others) ** 2
    variance = _gap_variance(fit, weights, others) + hidden
    if area_of_segment is not None:
        areas = membership(area_of_segment[fit.seen.index])
        variance += sum(_variance_between_areas(fit, side, areas) for side in (weights, others))
    margin = WIDE_RANGE_ERRORS * np.sqrt(variance)
    table = table.drop(columns=["verdict", "standing"])
    return table.assign(gap=gap, gap_low=gap - margin, gap_high=gap + margin)


def _means(estimates: Estimates, parts: Matrix) -> pd.DataFrame:
    """The length-weighted means and their errors, for the groups that have data."""
    seen = estimates.fit.seen
    inside = Matrix(parts[:, seen.index])
    weights = summing_to_one(_lengths(estimates.fit, parts))
    verdict = estimates.rows["verdict"].iloc[seen.index]
    columns = seen[["mean", "estimate"]].assign(
        worse_share=verdict == verdicts.WORSE, better_share=verdict == verdicts.BETTER
    )
    table = pd.DataFrame(weights @ columns.to_numpy(float), columns=columns.columns).assign(
        error=np.sqrt(
            _variance(weights, estimates.fit.errors()) + _hidden_error(estimates.fit, weights) ** 2
        ),
        segments=np.diff(inside.indptr),
        sites=np.round(inside @ seen["sites"].to_numpy()).astype(int),
        length_m=inside @ seen["length_m"].to_numpy(),
    )
    return table[table["segments"] > 0]


def _lengths(fit: Fit, parts: Matrix) -> Matrix:
    """The metres of each segment with data that lie in each group, with a row a group.

    A lone site has no length, so it gets the median metres that a site on a street stands for.
    """
    lengths = fit.seen["length_m"]
    is_line = lengths > 0
    metres_a_site = (lengths / fit.seen["sites"])[is_line].median() if is_line.any() else 1.0
    return Matrix(parts[:, fit.seen.index] * lengths.where(is_line, metres_a_site).to_numpy()[None])


def _variance(weights: Matrix, draws: NDArray[np.float32]) -> Floats:
    return np.asarray(np.mean((weights.astype(np.float32) @ draws) ** 2, axis=1, dtype=float))


def _gap_variance(fit: Fit, weights: Matrix, others: Matrix) -> Floats:
    """The variance of gaps between weighted means. A gap is a claim, so the cautious fit counts too."""
    return np.asarray(
        sum(
            np.mean((weights @ draws - others @ draws) ** 2, axis=1)
            for draws in (fit.errors(), fit.cautious_errors())
        )
    )


def _variance_between_areas(fit: Fit, weights: Matrix, areas: Matrix) -> Floats:
    """The cluster-robust variance of weighted means, with Bell and McCaffrey's (2002) correction.

    It is the sum over areas of (the area's weighted residual)² / (1 - the area's share of the weight).
    """
    estimate = fit.seen["estimate"].to_numpy()
    shares = (weights @ areas).toarray()
    sums = (Matrix(weights * estimate[None]) @ areas).toarray()
    residuals = sums - shares * (weights @ estimate)[:, None]
    return np.asarray((residuals**2 / (1 - shares).clip(min=1e-6)).sum(axis=1))


def _hidden_error(fit: Fit, weights: Matrix) -> Floats:
    """The error from unknown outings. One may have seen a whole district, so it does not average out."""
    return np.asarray(weights @ fit.seen["hidden_error"].to_numpy())


def _share_with_verdict(estimates: Estimates, table: pd.DataFrame) -> Floats:
    """How much of each group has the verdict that its own estimate points to."""
    return np.where(estimates.is_worse(table["estimate"]), table["worse_share"], table["better_share"])


def _passes(fit: Fit, parts: Matrix) -> pd.DataFrame:
    """Each outing's mean `value` at each `place`, and the `share` of that place's length that it saw."""
    shares = summing_to_one(_lengths(fit, parts)).tocoo()
    passes = pd.DataFrame({"place": shares.row, "segment": fit.seen.index[shares.col], "share": shares.data})
    passes = passes.merge(fit.passes, on="segment")
    passes["value"] *= passes["share"]
    totals = passes.groupby(["place", "outing"], as_index=False)[["value", "share"]].sum()
    return totals.assign(value=totals["value"] / totals["share"])
