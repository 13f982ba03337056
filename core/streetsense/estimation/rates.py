"""Counts against what is expected of each place: indirect standardisation with empirical Bayes shrinkage.

Counts are Poisson, about rates that are gamma-distributed (Clayton and Kaldor 1987).
"""

from dataclasses import dataclass

import numpy as np
import scipy

from streetsense.estimation.matrices import Floats

# The gamma's shape, from rates that differ a hundredfold to rates that hardly differ.
_LOG_SHAPES = (np.log(0.02), np.log(1000.0))
# Nobody is modelled on some streets, and things still happen there.
_LEAST_BUSYNESS = 0.05


@dataclass(frozen=True)
class Rates:
    """Each place's `expected` count, and the posterior `mean` and `error` of its true count over that."""

    expected: Floats
    mean: Floats
    error: Floats
    elasticity: float  # the power of busyness with which counts grow


def relative_rates(counts: Floats, metres: Floats, busyness: Floats) -> Rates:
    """Expected counts grow with length, and with a power of busyness from 0 to 1 that is fitted to them.

        expected ∝ metres · busyness^elasticity
        count ~ Poisson(rate · expected),   rate ~ Gamma(shape, shape)
        mean = (count + shape) / (expected + shape),   error = mean / √(count + shape)

    The elasticity maximises the Poisson likelihood, and then the shape maximises the negative binomial one.
    """
    log_busyness = np.log(np.maximum(busyness, _LEAST_BUSYNESS))

    def expected_at(elasticity: float) -> Floats:
        exposure = metres * np.exp(elasticity * log_busyness)
        return np.asarray(exposure * counts.sum() / exposure.sum())

    def poisson_loss(elasticity: float) -> float:
        return -float(scipy.special.xlogy(counts, expected_at(elasticity)).sum())

    elasticity = scipy.optimize.minimize_scalar(poisson_loss, bounds=(0, 1)).x if np.ptp(log_busyness) else 0
    expected = expected_at(elasticity)

    def negative_binomial_loss(log_shape: float) -> float:
        shape = np.exp(log_shape)
        log_coefficient = scipy.special.gammaln(counts + shape) - scipy.special.gammaln(shape)
        return -float(
            (log_coefficient + shape * log_shape - (counts + shape) * np.log(shape + expected)).sum()
        )

    shape = np.exp(scipy.optimize.minimize_scalar(negative_binomial_loss, bounds=_LOG_SHAPES).x)
    mean = (counts + shape) / (expected + shape)
    return Rates(expected, mean, mean / np.sqrt(counts + shape), float(elasticity))


def chance_of_as_many(counts: Floats, expected: Floats) -> Floats:
    """The Poisson probability of at least so many, for counts that need not be whole."""
    return np.where(counts > 0, scipy.special.gammainc(np.maximum(counts, 1e-9), expected), 1.0)


def two_sided_p(counts: Floats, expected: Floats) -> Floats:
    """Twice the smaller Poisson tail."""
    as_few = scipy.special.gammaincc(counts + 1, expected)
    return np.asarray(np.minimum(2 * np.minimum(chance_of_as_many(counts, expected), as_few), 1))
