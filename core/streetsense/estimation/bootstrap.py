"""Means and differences with intervals from resampling whole blocks of neighbouring sites."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from streetsense.estimation.blocks import spatial_blocks

FEWEST_SITES = 5
_RESAMPLES = 999


@dataclass(frozen=True)
class Estimate:
    """A value a column. `error` is NaN where there are too few places to tell."""

    value: NDArray[np.float64]
    error: NDArray[np.float64]
    freedom: NDArray[np.float64]

    @property
    def margin(self) -> NDArray[np.float64]:
        """Half the width of the 95% interval."""
        return scipy.special.stdtrit(self.freedom, 0.975) * self.error

    @property
    def p(self) -> NDArray[np.float64]:
        """Two-sided, against a true value of zero."""
        return 2 * scipy.special.stdtr(self.freedom, -np.abs(self.value) / np.maximum(self.error, 1e-12))

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate, with Welch's degrees of freedom."""
        mine, theirs = self.error**2 + 1e-30, other.error**2 + 1e-30
        freedom = (mine + theirs) ** 2 / (mine**2 / self.freedom + theirs**2 / other.freedom)
        return Estimate(self.value - other.value, np.hypot(self.error, other.error), freedom)


def blocks_for_mean(xy: NDArray[np.float64]) -> NDArray[np.intp]:
    """The blocks that `block_means` resamples."""
    return spatial_blocks(xy, count=int(np.clip(round(0.75 * len(xy) ** (1 / 3)), 4, 12)))


def block_means(xy: NDArray[np.float64], values: NDArray[np.float64], *, seed: int = 0) -> Estimate:
    """The mean of each column of `values`, ignoring gaps, with its spatial block-bootstrap error.

    Blocks are few and large, so that they are nearly independent. With so few, percentile intervals are too
    narrow: the bootstrap gives the error, and Student's t on the number of blocks gives the interval.
    """
    known = np.isfinite(values)
    # Blocks are cut among the sites that have values, so that a patchy column still fills them all.
    some = known.any(axis=1)
    xy, values, known = (xy, values, known) if some.all() else (xy[some], values[some], known[some])
    sites = known.sum(axis=0)
    means = np.sum(values, axis=0, where=known) / np.where(sites > 0, sites, np.nan)
    if len(xy) < FEWEST_SITES:
        return Estimate(means, np.full_like(means, np.nan), np.full_like(means, np.nan))
    labels = blocks_for_mean(xy)
    members = labels == np.arange(labels.max() + 1)[:, None]
    deviations = np.where(known, values - means, 0)
    sums, counts = members @ deviations, members.astype(np.float32) @ known
    chosen = _resamples(len(sums), seed)
    drawn = chosen @ counts
    squares = np.square(chosen @ sums / np.maximum(drawn, 1)).sum(axis=0)
    filled = (counts > 0).sum(axis=0)
    freedom = np.where((filled > 1) & (sites >= FEWEST_SITES), filled - 1, np.nan)
    variance = squares / np.maximum((drawn > 0).sum(axis=0), 1) * filled / freedom
    # A few blocks sometimes agree by luck. Sites are never worth more than independent ones would be.
    independent = np.einsum("sc,sc->c", deviations, deviations) / np.maximum(sites * (sites - 1), 1)
    return Estimate(means, np.sqrt(np.maximum(variance, independent)), freedom)


@lru_cache(maxsize=32)
def _resamples(blocks: int, seed: int) -> NDArray[np.float64]:
    """How many times each resample holds each block."""
    return (
        np.random.default_rng(seed).multinomial(blocks, np.full(blocks, 1 / blocks), _RESAMPLES).astype(float)
    )
