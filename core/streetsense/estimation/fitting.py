"""From frames to one estimate a segment, with draws of its error and a test against the typical segment.

Errors are those of a parametric bootstrap: the same estimator is fitted to cities drawn from the model.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from streetsense.estimation import priors
from streetsense.estimation.effects import street_effects
from streetsense.estimation.estimates import Fit
from streetsense.estimation.groups import averaging, membership
from streetsense.estimation.matrices import (
    Effects,
    Floats,
    Labels,
    Matrix,
    combined,
    scaled_rows,
    side_by_side,
    summing_to_one,
)
from streetsense.estimation.mixed_model import EXACT, ROUGH, Floats32, MixedModel, factor
from streetsense.estimation.passes import Passes, summarise_passes
from streetsense.estimation.variances import Variances, fit_variances

# Small studies can afford more draws.
_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_PASSES = 48, 200, 1_000_000
# A street of sites that stand alone is tested if it has this many, among this many such streets.
_FEWEST_LONE_SITES, _FEWEST_LONE_STREETS = 5, 4


@dataclass(frozen=True)
class Frames:
    """Values in the order taken. `segment` holds rows of the segments, and `outing` is -1 if unknown."""

    values: Floats
    segment: Labels
    outing: Labels
    xy: Floats
    viewing: Effects


@dataclass(frozen=True)
class _Bootstrap:
    errors: Floats32  # a row a segment and a column a draw: the truth less its estimate
    # The variance of a segment's estimate about the typical one, were that segment truly typical.
    null_variance: Floats


# The matrices are small: threads would only wait for each other.
@threadpool_limits.wrap(1)
def fit_segments(frames: Frames, segments: pd.DataFrame) -> Fit:
    """`segments` has `road_class`, `level`, `length_m`, `street` and `spot`."""
    rng = np.random.default_rng(0)
    rows, segment = np.unique(frames.segment, return_inverse=True)
    centre, unit = float(frames.values.mean()), float(frames.values.std())
    values = (frames.values - centre) / (unit or 1)
    passes = summarise_passes(values, segment, frames.outing, frames.xy, frames.viewing)
    street = street_effects(segments, rows, averaging(segment) @ frames.xy)
    variances, cautious = fit_variances(passes, street)

    model = MixedModel(passes, street, variances)
    draws = draws_for(passes)
    if groups := [street[name] for name in ("street", "segment") if name in street]:
        model.allow_exceptions(side_by_side(groups), draws // 2, rng)
    lengths = segments["length_m"].to_numpy()[rows]
    estimator = _Estimator(model, is_lone=lengths == 0)
    weights = model.solve(passes.mean[:, None], EXACT)
    estimate = estimator.estimate(passes.mean[:, None], weights)[:, 0].astype(float)
    typical = float(np.median(estimate))
    bootstrap = estimator.bootstrap(draws, rng)
    excess = {name: max(cautious[name] - variance, 0) for name, variance in variances.items()}
    doubts = estimator.response_to(excess, draws // 2, rng)
    doubt = np.sqrt(np.mean(doubts**2, axis=1, dtype=float))

    unknown = np.bincount(segment, frames.outing < 0) / np.bincount(segment)
    between = _variance_between_places(model.segments_from(weights)[:, 0])
    hidden = unknown * np.sqrt(min(between, priors.UNKNOWN_OUTING * variances["frame"]))
    # For a verdict, all that sets streets apart could be the unknown outings' doing.
    z = (estimate - typical) / np.sqrt(bootstrap.null_variance + doubt**2 + unknown**2 * between)
    of_street = segments["street"].to_numpy()[rows]
    lone_p = _p_of_lone_streets(np.where(lengths > 0, -1, of_street), estimate - typical, bootstrap, doubts)
    p = np.where(lengths > 0, _two_sided_p(z, passes, draws), lone_p)
    net_means = passes.mean - _viewing_elsewhere(passes, model.viewing_from(weights)[:, 0], of_street)

    error = np.sqrt(np.mean(bootstrap.errors**2, axis=1, dtype=float))
    seen = pd.DataFrame(
        {
            "sites": np.bincount(segment),
            "length_m": lengths,
            "mean": centre + unit * (averaging(segment) @ values),
            "estimate": centre + unit * estimate,
            "model_error": unit * error,
            "doubt": unit * doubt,
            "hidden_error": unit * hidden,
            "p": p if unit else 1.0,
        },
        index=rows,
    )
    known = passes.outing >= 0
    by_outing = {"segment": rows[passes.segment], "outing": passes.outing, "value": centre + unit * net_means}
    return Fit(
        segments=len(segments),
        seen=seen,
        passes=pd.DataFrame(by_outing).astype({"segment": "int32", "value": "float32"})[known],
        typical=centre + unit * typical,
        deviations={name: unit * variance**0.5 for name, variance in variances.items()},
        standardised_errors=_standardised(bootstrap.errors, error),
        standardised_doubts=_standardised(doubts, doubt),
    )


def draws_for(passes: Passes) -> int:
    return int(np.clip(_DRAWN_PASSES // len(passes.mean), _FEWEST_DRAWS, _MOST_DRAWS))


def _standardised(draws: Floats32, deviation: Floats) -> NDArray[np.float16]:
    return (draws / np.where(deviation > 0, deviation, 1).astype(np.float32)[:, None]).astype(np.float16)


class _Estimator:
    """A segment gets the model's prediction. A lone site, of no known street, keeps its own value."""

    def __init__(self, model: MixedModel, is_lone: NDArray[np.bool_]) -> None:
        self.model, self.is_lone = model, is_lone
        by_precision = Matrix(scaled_rows(membership(model.passes.segment), 1 / model.noise[:, 0]).T)
        self.own_mean = summing_to_one(by_precision).astype(np.float32)

    def estimate(self, means: Floats | Floats32, weights: Floats32) -> Floats32:
        return np.where(self.is_lone[:, None], self.own_mean @ means, self.model.segments_from(weights))

    def bootstrap(self, draws: int, rng: np.random.Generator) -> _Bootstrap:
        errors = np.empty((len(self.is_lone), draws), np.float32)
        of_estimates, of_errors = np.full((2, len(self.is_lone)), 1e-12)
        for columns in self.model.batches(draws):
            truth, means = self.model.draw(len(columns), rng)
            found = self._estimate_roughly(means)
            errors[:, columns] = truth - found
            for total, part in ((of_estimates, found), (of_errors, truth - found)):
                total += ((part - part.mean(axis=0)) ** 2).sum(axis=1) / draws
        # An estimate and its error are independent and add up to the truth, which is here held fixed.
        return _Bootstrap(errors, 1 / (1 / of_estimates + 1 / of_errors))

    def response_to(self, variances: Variances, draws: int, rng: np.random.Generator) -> Floats32:
        """Draws of how far viewing with these variances would move each estimate from the others."""
        passes = self.model.passes
        own = Matrix(sparse.eye_array(len(passes.mean))) * np.sqrt(variances["pass"])
        viewing, moved = factor(passes.viewing, variances, own), []
        for columns in self.model.batches(draws):
            shocks = rng.standard_normal((viewing.shape[1], len(columns)), dtype=np.float32)
            found = self._estimate_roughly(viewing @ shocks)
            moved.append(found - found.mean(axis=0))
        return np.hstack(moved)

    def _estimate_roughly(self, means: Floats32) -> Floats32:
        return self.estimate(means, means * 0 if self.is_lone.all() else self.model.solve(means, ROUGH))


def _viewing_elsewhere(passes: Passes, viewing: Floats32, street: Labels) -> Floats:
    """For each pass, the mean of what the viewing adds to its outing's passes on other streets, or else zero.

    What was fitted here is whatever makes the outings agree here, so their agreeing would prove nothing.
    """
    outing = combined(passes.outing)
    here = combined(outing, np.where(street >= 0, street, -1 - np.arange(len(street)))[passes.segment])
    total, count = (
        np.bincount(outing, part)[outing] - np.bincount(here, part)[here]
        for part in (viewing, np.ones(len(viewing)))
    )
    return np.asarray(total / count.clip(min=1))


def _p_of_lone_streets(street: Labels, gap: Floats, bootstrap: _Bootstrap, doubts: Floats32) -> Floats:
    """One lone site is never enough, so it has the p of its `street`, if it lies on that street's side.

    Nothing says how such a street was photographed, so it must stand out from the spread of the others too.
    """
    has_enough = (street >= 0) & (np.bincount(street + 1)[street + 1] >= _FEWEST_LONE_SITES)
    street, tested = pd.factorize(pd.Series(street).where(has_enough))
    if len(tested) < _FEWEST_LONE_STREETS:
        return np.ones(len(gap))
    to_street = averaging(street)
    gaps = to_street @ gap
    errors = to_street @ bootstrap.errors - bootstrap.errors.mean(axis=0)
    variance = np.mean(errors**2, axis=1) + np.mean((to_street @ doubts) ** 2, axis=1)
    t = np.abs(gaps) / np.sqrt(variance + _variance_between_places(gaps))
    p = 2 * special.stdtr(min(len(tested) - 1, doubts.shape[1]), -t)
    return np.where(has_enough & (gap * gaps[street] > 0), p[street], 1.0)


def _variance_between_places(predictions: Floats | Floats32) -> float:
    """From quantiles, so that one bad street or district does not hide itself by adding to it."""
    low, high = np.quantile(predictions, [priors.EXCEPTIONAL_SHARE, 1 - priors.EXCEPTIONAL_SHARE])
    return float(((high - low) / (2 * special.ndtri(priors.EXCEPTIONAL_SHARE))) ** 2)


def _two_sided_p(z: Floats, passes: Passes, draws: int) -> Floats:
    """By Student's t. Its degrees of freedom allow for few draws, few passes, and frames with heavy tails."""
    kurtosis = max(passes.kurtosis, 0) / np.bincount(passes.segment, passes.frames)
    # Student's t with f degrees of freedom has an excess kurtosis of 6 / (f - 4).
    degrees_of_freedom = 1 / (1 / draws + 2 / len(passes.mean) + kurtosis / (6 + 4 * kurtosis))
    return np.asarray(2 * special.stdtr(degrees_of_freedom, -np.abs(z)))
