"""Fitting walkers to counts, by regression kriging of their logarithms (a Gaussian process).

log count = level + terms · slopes + what nearby places share + what one street shares + noise

The slopes start from the values that serve where there are no counts, so a few counts move them only a
little. The variances are fixed, which keeps a fit to a handful of counts steady.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from streetsense.estimation.blocks import spatial_blocks
from streetsense.network.walkways import Floats, Rows

HELD_OUT_BLOCKS = 10
# Prior standard deviations, in natural logarithms of a count.
_LEVEL_SD = 10.0  # so wide that only the counts decide the level
_SLOPE_SD = 0.12  # of each slope, about the value that serves without counts
_AREA_SD = 0.6  # of what nearby places share
_STREET_SD = 0.4  # of what nearby places on one street share besides
_NOISE_SD = 0.35  # of one count about its place's true level
# What two places share falls to 1/e in this distance.
_RANGE_METRES = 700.0
# A rank correlation of fewer places says next to nothing.
_FEWEST_RANKED = 10
_PLACES_AT_ONCE = 4096


@dataclass(frozen=True)
class Places:
    """Segments or counts, a row each. `street` is -1 for one that is on none."""

    xy: Floats
    street: Rows
    terms: Floats
    expected: Floats  # the logarithm of its relative level before any count is seen

    def __len__(self) -> int:
        return len(self.xy)

    def take(self, rows: Rows | slice) -> "Places":
        return Places(self.xy[rows], self.street[rows], self.terms[rows], self.expected[rows])


@dataclass(frozen=True)
class HeldOutError:
    """How well each block of counts is predicted from the other blocks."""

    places: int
    blocks: int
    typical_factor: float  # half of the places are predicted within this factor
    wide_factor: float  # and 80% within this
    rank_correlation: float  # Spearman's; NaN for too few places


def predict_counts(counted: Places, log_counts: Floats, places: Places) -> Floats:
    """The logarithm of the count to be expected at each of the `places`.

    It is the posterior mean of a Gaussian process (Rasmussen and Williams 2006, chapter 2). With m the prior
    mean, K the covariance of the counted places and k that between them and the place:

        prediction = m + kᵀ (K + noise² I)⁻¹ (log counts - m)
    """
    residuals = log_counts - counted.expected
    level = residuals.mean()
    covariance = _covariance(counted, counted) + _NOISE_SD**2 * np.eye(len(counted))
    weights = scipy.linalg.solve(covariance, residuals - level, assume_a="pos")
    shifts = [
        _covariance(places.take(slice(start, start + _PLACES_AT_ONCE)), counted) @ weights
        for start in range(0, len(places), _PLACES_AT_ONCE)
    ]
    return np.asarray(places.expected + level + np.concatenate(shifts))


def held_out_error(counted: Places, log_counts: Floats, *, blocks: int = HELD_OUT_BLOCKS) -> HeldOutError:
    """Cross-validate by whole blocks, since a count beside another is too easy to predict."""
    block = spatial_blocks(counted.xy, count=blocks)
    predicted = np.zeros(len(counted))
    for number in np.unique(block):
        held = np.flatnonzero(block == number)
        seen = np.flatnonzero(block != number)
        predicted[held] = predict_counts(counted.take(seen), log_counts[seen], counted.take(held))
    typical, wide = np.exp(np.quantile(np.abs(predicted - log_counts), [0.5, 0.8]))
    can_rank = len(counted) >= _FEWEST_RANKED and np.ptp(log_counts) > 0 and np.ptp(predicted) > 0
    correlation = scipy.stats.spearmanr(predicted, log_counts).statistic if can_rank else np.nan
    return HeldOutError(len(counted), int(block.max()) + 1, float(typical), float(wide), float(correlation))


def _covariance(one: Places, other: Places) -> Floats:
    closeness = np.exp(-scipy.spatial.distance.cdist(one.xy, other.xy) / _RANGE_METRES)
    is_same_street = (one.street[:, None] == other.street) & (other.street >= 0)
    shared = np.where(is_same_street, _AREA_SD**2 + _STREET_SD**2, _AREA_SD**2) * closeness
    return np.asarray(_LEVEL_SD**2 + _SLOPE_SD**2 * one.terms @ other.terms.T + shared)
