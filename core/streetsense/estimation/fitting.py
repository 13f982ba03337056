"""From frames to one estimate a segment, with draws of its error and a test against the typical segment.

The estimate is the best linear unbiased prediction of `mixed_model`. Its error comes from a parametric
bootstrap, in which the same estimator is applied to cities drawn from the model. The test is Wald's:

    z = (estimate - typical) / √(V₀ + D + u² B)

V₀ is the estimate's variance were the segment typical. D is the further variance under the cautious fit, and
from unnamed cameras' territories. u is the share of its frames whose outing is unknown, and B the variance
between places.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special
from threadpoolctl import threadpool_limits

from streetsense.estimation import priors, unnamed_cameras
from streetsense.estimation.effects import street_effects
from streetsense.estimation.estimates import Fit
from streetsense.estimation.estimator import Bootstrap, Estimator
from streetsense.estimation.groups import averaging
from streetsense.estimation.matrices import Effects, Floats, Labels, combined, side_by_side
from streetsense.estimation.mixed_model import EXACT, Floats32, MixedModel
from streetsense.estimation.passes import Passes, summarise_passes
from streetsense.estimation.variances import fit_variances

# The bootstrap draws about this many passes in all, so a small study gets more draws than a large one.
_FEWEST_DRAWS = 48
_MOST_DRAWS = 200
_DRAWN_PASSES = 1_000_000
# A street of sites that stand alone is tested if it has this many, among this many such streets.
_FEWEST_LONE_SITES = 5
_FEWEST_LONE_STREETS = 4


@dataclass(frozen=True)
class Frames:
    """Values in the order taken. `segment` holds rows of the segments, and `outing` is -1 if unknown."""

    values: Floats
    segment: Labels
    outing: Labels
    xy: Floats
    viewing: Effects


# The matrices are small: threads would only wait for each other.
@threadpool_limits.wrap(1)
def fit_segments(frames: Frames, camera: Labels, segments: pd.DataFrame) -> Fit:
    """Fit the street model. `segments` has `road_class`, `level`, `length_m`, `street` and `spot`.

    `camera` numbers each frame's, and is -1 where none is named.
    """
    rng = np.random.default_rng(0)
    rows, segment = np.unique(frames.segment, return_inverse=True)
    centre = float(frames.values.mean())
    scale = float(frames.values.std())
    values = (frames.values - centre) / (scale or 1)
    passes = summarise_passes(values, segment, frames.outing, frames.xy, frames.viewing)
    unnamed = unnamed_cameras.unnamed_outings(passes, frames.outing, camera)
    passes = unnamed_cameras.with_presumed_cameras(passes, unnamed)
    street = street_effects(segments, rows, averaging(segment) @ frames.xy)
    variances, cautious = fit_variances(passes, street)

    model = MixedModel(passes, street, variances)
    draws = draws_for(passes)
    if groups := [street[name] for name in ("street", "segment") if name in street]:
        model.allow_exceptions(side_by_side(groups), draws // 2, rng)
    lengths = segments["length_m"].to_numpy()[rows]
    estimator = Estimator(model, is_lone=lengths == 0)
    weights = model.solve(passes.mean[:, None], EXACT)
    estimate = estimator.estimate(passes.mean[:, None], weights)[:, 0].astype(float)
    typical = float(np.median(estimate))
    bootstrap = estimator.bootstrap(draws, rng)
    excess_variances = {name: max(cautious[name] - variance, 0) for name, variance in variances.items()}
    territory = unnamed_cameras.territory_factor(passes, unnamed, variances)
    cautious_errors = estimator.viewing_errors(excess_variances, territory, draws // 2, rng)
    cautious_error = np.sqrt(np.mean(cautious_errors**2, axis=1, dtype=float))

    unknown_share = np.bincount(segment, frames.outing < 0) / np.bincount(segment)
    between_places = _variance_between_places(model.segments_from(weights)[:, 0])
    hidden_error = unknown_share * np.sqrt(min(between_places, priors.UNKNOWN_OUTING * variances["frame"]))
    # For a verdict, all that sets streets apart could be the unknown outings' doing.
    z = (estimate - typical) / np.sqrt(
        bootstrap.null_variance + cautious_error**2 + unknown_share**2 * between_places
    )
    of_street = segments["street"].to_numpy()[rows]
    lone_p = _p_of_lone_streets(
        np.where(lengths > 0, -1, of_street), estimate - typical, bootstrap, cautious_errors
    )
    p = np.where(lengths > 0, _two_sided_p(z, passes, draws), lone_p)
    net_means = passes.mean - _viewing_elsewhere(passes, model.viewing_from(weights)[:, 0], of_street)

    seen = pd.DataFrame(
        {
            "sites": np.bincount(segment),
            "length_m": lengths,
            "mean": centre + scale * (averaging(segment) @ values),
            "estimate": centre + scale * estimate,
            "model_error": scale * np.sqrt(bootstrap.variance),
            "doubt": scale * cautious_error,
            "hidden_error": scale * hidden_error,
            "p": p if scale else 1.0,
        },
        index=rows,
    )
    known = passes.outing >= 0
    by_outing = {
        "segment": rows[passes.segment],
        "outing": passes.outing,
        "value": centre + scale * net_means,
    }
    return Fit(
        segments=len(segments),
        seen=seen,
        passes=pd.DataFrame(by_outing).astype({"segment": "int32", "value": "float32"})[known],
        typical=centre + scale * typical,
        deviations={name: scale * variance**0.5 for name, variance in variances.items()},
        standardised_errors=_standardised(bootstrap.errors),
        standardised_doubts=_standardised(cautious_errors),
        unnamed_share=float(np.mean(unnamed >= 0)),
    )


def draws_for(passes: Passes) -> int:
    """How many cities the bootstrap draws."""
    return int(np.clip(_DRAWN_PASSES // len(passes.mean), _FEWEST_DRAWS, _MOST_DRAWS))


def _standardised(draws: Floats32) -> NDArray[np.float16]:
    deviation = np.sqrt(np.mean(draws**2, axis=1, keepdims=True))
    return (draws / np.where(deviation > 0, deviation, 1)).astype(np.float16)


def _viewing_elsewhere(passes: Passes, viewing: Floats32, street: Labels) -> Floats:
    """For each pass, the mean viewing effect of its outing's passes on other streets; 0 if there are none.

    The effect fitted on its own street is left out. The fit chooses that to make the outings agree, so with
    it their agreement would prove nothing.
    """
    outing = combined(passes.outing)
    here = combined(outing, np.where(street >= 0, street, -1 - np.arange(len(street)))[passes.segment])
    total, count = (
        np.bincount(outing, part)[outing] - np.bincount(here, part)[here]
        for part in (viewing, np.ones(len(viewing)))
    )
    return np.asarray(total / count.clip(min=1))


def _p_of_lone_streets(
    street: Labels, gap: Floats, bootstrap: Bootstrap, cautious_errors: Floats32
) -> Floats:
    """The p-value of each lone site: that of its `street`, if both lie on one side of typical, and else 1.

    One site is never enough for a verdict. Nothing says how such a street was photographed, so its t
    statistic also counts the variance between those streets:

        t = |mean gap| / √(bootstrap variance + cautious variance + variance between streets)
    """
    has_enough = (street >= 0) & (np.bincount(street + 1)[street + 1] >= _FEWEST_LONE_SITES)
    street, tested = pd.factorize(pd.Series(street).where(has_enough))
    if len(tested) < _FEWEST_LONE_STREETS:
        return np.ones(len(gap))
    to_street = averaging(street)
    gaps = to_street @ gap
    errors = to_street @ bootstrap.errors - bootstrap.errors.mean(axis=0)
    variance = np.mean(errors**2, axis=1) + np.mean((to_street @ cautious_errors) ** 2, axis=1)
    t = np.abs(gaps) / np.sqrt(variance + _variance_between_places(gaps))
    p = 2 * special.stdtr(min(len(tested) - 1, cautious_errors.shape[1]), -t)
    return np.where(has_enough & (gap * gaps[street] > 0), p[street], 1.0)


def _variance_between_places(predictions: Floats | Floats32) -> float:
    """A robust variance: that of the normal distribution with the same range between two quantiles.

    One bad street or district would inflate the plain variance, and so hide itself.
    """
    low, high = np.quantile(predictions, [priors.EXCEPTIONAL_SHARE, 1 - priors.EXCEPTIONAL_SHARE])
    return float(((high - low) / (2 * special.ndtri(priors.EXCEPTIONAL_SHARE))) ** 2)


def _two_sided_p(z: Floats, passes: Passes, draws: int) -> Floats:
    """By Student's t. Its degrees of freedom allow for few draws, few passes, and frames with heavy tails."""
    kurtosis = max(passes.kurtosis, 0) / np.bincount(passes.segment, passes.frames)
    # Student's t with f degrees of freedom has an excess kurtosis of 6 / (f - 4).
    degrees_of_freedom = 1 / (1 / draws + 2 / len(passes.mean) + kurtosis / (6 + 4 * kurtosis))
    return np.asarray(2 * special.stdtr(degrees_of_freedom, -np.abs(z)))
