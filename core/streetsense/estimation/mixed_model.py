"""The linear mixed model of the passes' means, solved by conjugate gradients so that its cost is linear.

With y the passes' means, S the matrix that gives each pass its segment, and a and b standard normal:

    y = S θ + W b + e,   θ = Z a,   e ~ Normal(0, R),   R = diag(var(pass) + var(frame) / frames)
    V = Cov(y) = S Z Zᵀ Sᵀ + W Wᵀ + R

Z and W are the design matrices of the street's and the viewing's effects, each column times its effect's
standard deviation. The best linear unbiased prediction (BLUP) of the segments is Z Zᵀ Sᵀ V⁻¹ y, and that of
the viewing is W Wᵀ V⁻¹ y (Henderson 1975; Robinson 1991). V is never formed, only multiplied by.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.sparse.linalg import splu

from streetsense.estimation import priors
from streetsense.estimation.groups import membership
from streetsense.estimation.matrices import Effects, Floats, Matrix, scaled_rows, side_by_side
from streetsense.estimation.passes import Passes
from streetsense.estimation.variances import Variances

Floats32 = NDArray[np.float32]

# Relative residuals at which the solver stops: for the data, and for draws, whose spread alone matters.
EXACT = 1e-3
ROUGH = 0.02
_MOST_STEPS = 300
# Draws are solved for together, in arrays of about this many numbers, which stay in the processor's cache.
_FEWEST_AT_ONCE = 8
_NUMBERS_AT_ONCE = 200_000
# A column of Z or W is "wide" if its variance, summed over its passes, is this many times their noise. The
# preconditioner treats those exactly, up to so many of the streets'. Each neighbourhood is one, and leaving
# some out triples the solver's steps, so the limit allows for a city 40 km across.
_WIDE_VIEWING = 5
_WIDE_STREET = 30
_MOST_WIDE_STREETS = 10_000
# A street within this many standard errors of what the others predict is never taken for an outlier.
_LEAST_OUTLIER_Z = 2


@dataclass(frozen=True)
class Cities:
    """Draws from the model, with a column a city."""

    truth: Floats32  # θ
    means: Floats32  # y
    shocks: Floats32  # a
    noise: Floats32  # e


def covariance_factor(effects: Effects, variances: Variances, more: Matrix) -> Matrix:
    """The matrix F for which F Fᵀ is the covariance of these effects. `more` adds columns to it."""
    scaled = [effect * np.sqrt(variances[name]) for name, effect in effects.items()]
    return side_by_side([*scaled, more]).astype(np.float32)


class MixedModel:
    """V, kept as its factors: `street` is Z, `viewing` is W, `on_segment` is S and `noise` is R."""

    def __init__(self, passes: Passes, street: Effects, variances: Variances) -> None:
        self.passes = passes
        self.on_segment = membership(passes.segment).astype(np.float32)
        level = np.full((self.on_segment.shape[1], 1), np.sqrt(priors.LEVEL_VARIANCE))
        self.street = covariance_factor(street, variances, Matrix(level))
        self.viewing = covariance_factor(passes.viewing, variances, Matrix((len(passes.mean), 1)))
        self.noise = (variances["pass"] + variances["frame"] / passes.frames).astype(np.float32)[:, None]

    def allow_exceptions(self, groups: Matrix, draws: int, rng: np.random.Generator) -> None:
        """Give each outlying group of segments a variance of its own, so that shrinkage does not erase it.

        This is one step towards random effects with heavy tails. `groups` has a row a segment and a column g
        for each group. The score test for an effect of that group alone is

            z = gᵀ Sᵀ V⁻¹ y / √v,   v = gᵀ Sᵀ V⁻¹ S g

        where v is estimated from draws. The likeliest variance for that effect is (z² - 1) / v. The group
        gets that, times the probability that it is an outlier.
        """
        sums = Matrix((self.on_segment @ groups).T)
        variance = np.full(sums.shape[0], 1e-9)
        for columns in self.batches(draws):
            means = self.draw(len(columns), rng).means
            variance += ((sums @ self.solve(means, ROUGH)) ** 2).sum(axis=1) / draws
        z_squared = (sums @ self.solve(self.passes.mean[:, None], EXACT))[:, 0] ** 2 / variance
        far = np.flatnonzero(z_squared > _LEAST_OUTLIER_Z**2)
        chance = special.expit((z_squared[far] - priors.EXCEPTION_ERRORS**2) / 2)
        extra = chance * (z_squared[far] - 1) / variance[far]
        self.street = side_by_side([self.street, groups[:, far] * np.sqrt(extra)[None]]).astype(np.float32)
        del self._preconditioner

    def batches(self, draws: int) -> list[NDArray[np.intp]]:
        """The draws' numbers, split into batches that are small enough to solve for together."""
        at_once = max(_FEWEST_AT_ONCE, _NUMBERS_AT_ONCE // len(self.noise))
        return np.array_split(np.arange(draws), -(-draws // at_once))

    def draw(self, count: int, rng: np.random.Generator) -> Cities:
        """Simulate `count` cities from the model."""

        def normal(rows: int) -> Floats32:
            return rng.standard_normal((rows, count), dtype=np.float32)

        shocks = normal(self.street.shape[1])
        truth = self.street @ shocks
        viewing = self.viewing @ normal(self.viewing.shape[1])
        noise = np.sqrt(self.noise) * normal(len(self.noise))
        return Cities(truth, truth[self.passes.segment] + (viewing + noise), shocks, noise)

    def segments_from(self, weights: Floats32) -> Floats32:
        """The segments' predictions, Z Zᵀ Sᵀ w, from the `weights` w = V⁻¹ y that `solve` gave."""
        return np.asarray(self.street @ (self.street.T @ (self.on_segment.T @ weights)))

    def viewing_from(self, weights: Floats32) -> Floats32:
        """The prediction of what the viewing adds to each pass, W Wᵀ w."""
        return np.asarray(self.viewing @ (self.viewing.T @ weights))

    def covariance_times(self, weights: Floats32) -> Floats32:
        product = self.viewing_from(weights)
        product += self.on_segment @ self.segments_from(weights)
        product += self.noise * weights
        return product

    def solve(self, means: Floats | Floats32, tolerance: float) -> Floats32:
        """V⁻¹ times each column, by preconditioned conjugate gradients. SciPy's takes only one column."""
        residual = means.astype(np.float32)
        solution = np.zeros_like(residual)
        direction = self._preconditioner(residual)
        residual_norm = np.einsum("ij,ij->j", residual, direction)
        target_norm = residual_norm * tolerance**2
        for _ in range(_MOST_STEPS):
            is_unconverged = residual_norm > target_norm
            if not is_unconverged.any():
                break
            product = self.covariance_times(direction)
            step = (
                is_unconverged * residual_norm / np.maximum(np.einsum("ij,ij->j", direction, product), 1e-30)
            )
            solution += step * direction
            residual -= step * product
            preconditioned = self._preconditioner(residual)
            last_norm = residual_norm
            residual_norm = np.einsum("ij,ij->j", residual, preconditioned)
            direction *= is_unconverged * residual_norm / np.maximum(last_norm, 1e-30)
            direction += preconditioned
        return solution

    @cached_property
    def _preconditioner(self) -> Callable[[Floats32], Floats32]:
        """An approximate V⁻¹: exact for the wide effects, which slow convergence most, and else diagonal."""
        precision = 1 / self.noise[:, 0]
        street_weight = self.street.power(2).T @ (self.on_segment.T @ precision)
        streets = np.argsort(street_weight)[-_MOST_WIDE_STREETS:]
        streets = streets[street_weight[streets] > _WIDE_STREET]
        viewings = np.flatnonzero(self.viewing.power(2).T @ precision > _WIDE_VIEWING)
        wide = side_by_side([self.viewing[:, viewings], self.on_segment @ self.street[:, streets]])
        wide = wide.astype(float)
        total = self.viewing.power(2).sum(axis=1) + self.on_segment @ self.street.power(2).sum(axis=1)
        inverse = 1 / (self.noise[:, 0] + np.maximum(total - wide.power(2).sum(axis=1), 0))
        weighted = scaled_rows(wide, inverse)
        weighted_transpose = Matrix(weighted.T)
        # Woodbury's identity. Most effects overlap only those near them, so a minimum-degree order keeps the
        # factors sparse.
        capacitance = sparse.csc_array(weighted_transpose @ wide + sparse.eye_array(wide.shape[1]))
        factorised = splu(
            capacitance, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )

        def precondition(residual: Floats32) -> Floats32:
            return (
                inverse[:, None] * residual - weighted @ factorised.solve(weighted_transpose @ residual)
            ).astype(np.float32)

        return precondition
