"""Means and differences with intervals from resampling whole blocks of neighbouring sites."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from streetsense.estimation.blocks import spatial_blocks

FEWEST_SITES = 5
_RESAMPLES = 999
# Keeps Welch's formula from dividing zero by zero where nothing varies.
TINY_VARIANCE = 1e-30
# The number of blocks grows with the cube root of the sites. It stays small, so that each block is large.
_BLOCKS_A_CUBE_ROOT = 0.75
_FEWEST_BLOCKS = 4
_MOST_BLOCKS = 12


@dataclass(frozen=True)
class Estimate:
    """Estimates with standard errors and Student's t intervals, one of each a column.

    `error` is NaN where there are too few places to tell.
    """

    value: NDArray[np.float64]
    error: NDArray[np.float64]
    degrees_of_freedom: NDArray[np.float64]

    @property
    def margin(self) -> NDArray[np.float64]:
        """Half the width of the 95% interval."""
        return scipy.special.stdtrit(self.degrees_of_freedom, 0.975) * self.error

    @property
    def p(self) -> NDArray[np.float64]:
        """Two-sided, against a true value of zero."""
        return 2 * scipy.special.stdtr(
            self.degrees_of_freedom, -np.abs(self.value) / np.maximum(self.error, 1e-12)
        )

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate, with Welch's degrees of freedom."""
        degrees_of_freedom = welch_degrees_of_freedom(
            self.error**2 + TINY_VARIANCE,
            self.degrees_of_freedom,
            other.error**2 + TINY_VARIANCE,
            other.degrees_of_freedom,
        )
        return Estimate(self.value - other.value, np.hypot(self.error, other.error), degrees_of_freedom)


def welch_degrees_of_freedom(
    first: NDArray[np.float64],
    first_degrees: NDArray[np.float64],
    second: NDArray[np.float64],
    second_degrees: NDArray[np.float64] | float,
) -> NDArray[np.float64]:
    """For the sum of two estimated variances: (v₁ + v₂)² / (v₁² / f₁ + v₂² / f₂) (Satterthwaite 1946)."""
    return (first + second) ** 2 / (first**2 / first_degrees + second**2 / second_degrees)


def blocks_for_mean(xy: NDArray[np.float64]) -> NDArray[np.intp]:
    """The blocks that `block_means` resamples."""
    count = round(_BLOCKS_A_CUBE_ROOT * len(xy) ** (1 / 3))
    return spatial_blocks(xy, count=int(np.clip(count, _FEWEST_BLOCKS, _MOST_BLOCKS)))


def block_means(xy: NDArray[np.float64], values: NDArray[np.float64], *, seed: int = 0) -> Estimate:
    """The mean of each column of `values`, ignoring gaps, with its spatial block-bootstrap error.

    Blocks are few and large, so that they are nearly independent. With so few, percentile intervals are too
    narrow: the bootstrap gives the error, and Student's t on the number of blocks gives the interval.

    With B blocks and m* the mean of a resample of them (Carlstein's non-overlapping blocks, 1986):

        error² = B / (B - 1) · mean of (m* - mean)², on B - 1 degrees of freedom
    """
    known = np.isfinite(values)
    # Blocks are cut among the sites that have values, so that a patchy column still fills them all.
    has_any = known.any(axis=1)
    xy, values, known = (
        (xy, values, known) if has_any.all() else (xy[has_any], values[has_any], known[has_any])
    )
    sites = known.sum(axis=0)
    means = np.sum(values, axis=0, where=known) / np.where(sites > 0, sites, np.nan)
    if len(xy) < FEWEST_SITES:
        return Estimate(means, np.full_like(means, np.nan), np.full_like(means, np.nan))
    labels = blocks_for_mean(xy)
    members = labels == np.arange(labels.max() + 1)[:, None]
    deviations = np.where(known, values - means, 0)
    sums = members @ deviations
    counts = members.astype(np.float32) @ known
    resamples = _resample_counts(len(sums), seed)
    resample_sizes = resamples @ counts
    squares = np.square(resamples @ sums / np.maximum(resample_sizes, 1)).sum(axis=0)
    filled_blocks = (counts > 0).sum(axis=0)
    degrees_of_freedom = np.where((filled_blocks > 1) & (sites >= FEWEST_SITES), filled_blocks - 1, np.nan)
    variance = squares / np.maximum((resample_sizes > 0).sum(axis=0), 1) * filled_blocks / degrees_of_freedom
    # A few blocks sometimes agree by luck, so the variance is at least that of independent sites, s² / n.
    independent = np.einsum("sc,sc->c", deviations, deviations) / np.maximum(sites * (sites - 1), 1)
    return Estimate(means, np.sqrt(np.maximum(variance, independent)), degrees_of_freedom)


@lru_cache(maxsize=32)
def _resample_counts(blocks: int, seed: int) -> NDArray[np.float64]:
    """How many times each resample holds each block."""
    return (
        np.random.default_rng(seed).multinomial(blocks, np.full(blocks, 1 / blocks), _RESAMPLES).astype(float)
    )
