"""The linear mixed model of the passes' means, solved by conjugate gradients so that its cost is linear."""

from collections.abc import Callable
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
EXACT, ROUGH = 1e-3, 0.02
_MOST_STEPS = 300
_FEWEST_AT_ONCE, _NUMBERS_AT_ONCE = 8, 200_000
# An effect is wide if its variance, summed over its passes, is this many times their noise.
_WIDE_VIEWING, _WIDE_STREET, _MOST_WIDE_STREETS = 5, 30, 1000
# Nearer than this to what the rest predict, in standard errors, a street's chance of being an exception is
# nil.
_ORDINARY_ERRORS = 2


def factor(effects: Effects, variances: Variances, more: Matrix) -> Matrix:
    """The matrix whose product with its transpose is the covariance of these effects, and of `more`."""
    scaled = [effect * np.sqrt(variances[name]) for name, effect in effects.items()]
    return side_by_side([*scaled, more]).astype(np.float32)


class MixedModel:
    """The covariance of the passes' means, kept as its factors: streets, viewing and noise."""

    def __init__(self, passes: Passes, street: Effects, variances: Variances) -> None:
        self.passes = passes
        self.on_segment = membership(passes.segment).astype(np.float32)
        level = np.full((self.on_segment.shape[1], 1), np.sqrt(priors.LEVEL_VARIANCE))
        self.street = factor(street, variances, Matrix(level))
        self.viewing = factor(passes.viewing, variances, Matrix((len(passes.mean), 1)))
        self.noise = (variances["pass"] + variances["frame"] / passes.frames).astype(np.float32)[:, None]

    def allow_exceptions(self, groups: Matrix, draws: int, rng: np.random.Generator) -> None:
        """Give groups of segments that stand far out a variance of their own, so that none is erased.

        This is one step towards effects with heavy tails. `groups` has a row a segment.
        """
        sums = Matrix((self.on_segment @ groups).T)
        variance = np.full(sums.shape[0], 1e-9)
        for columns in self.batches(draws):
            means = self.draw(len(columns), rng)[1]
            variance += ((sums @ self.solve(means, ROUGH)) ** 2).sum(axis=1) / draws
        z_squared = (sums @ self.solve(self.passes.mean[:, None], EXACT))[:, 0] ** 2 / variance
        far = np.flatnonzero(z_squared > _ORDINARY_ERRORS**2)
        chance = special.expit((z_squared[far] - priors.EXCEPTION_ERRORS**2) / 2)
        extra = chance * (z_squared[far] - 1) / variance[far]
        self.street = side_by_side([self.street, groups[:, far] * np.sqrt(extra)[None]]).astype(np.float32)
        del self._preconditioner

    def batches(self, draws: int) -> list[NDArray[np.intp]]:
        """The draws' numbers, in as few groups as keep the arrays small."""
        at_once = max(_FEWEST_AT_ONCE, _NUMBERS_AT_ONCE // len(self.noise))
        return np.array_split(np.arange(draws), -(-draws // at_once))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats32, Floats32]:
        """The segments' true values and the passes' means, in so many cities that follow the model."""

        def normal(rows: int) -> Floats32:
            return rng.standard_normal((rows, count), dtype=np.float32)

        truth = self.street @ normal(self.street.shape[1])
        noise = self.viewing @ normal(self.viewing.shape[1]) + np.sqrt(self.noise) * normal(len(self.noise))
        return truth, truth[self.passes.segment] + noise

    def segments_from(self, weights: Floats32) -> Floats32:
        """The best linear unbiased predictions of the segments, from what `solve` gave."""
        return np.asarray(self.street @ (self.street.T @ (self.on_segment.T @ weights)))

    def viewing_from(self, weights: Floats32) -> Floats32:
        """The same for what the viewing adds to each pass."""
        return np.asarray(self.viewing @ (self.viewing.T @ weights))

    def covariance_times(self, weights: Floats32) -> Floats32:
        product = self.viewing_from(weights)
        product += self.on_segment @ self.segments_from(weights)
        product += self.noise * weights
        return product

    def solve(self, means: Floats | Floats32, tolerance: float) -> Floats32:
        """The inverse covariance times each column, by conjugate gradients, all at once unlike scipy's."""
        residual = means.astype(np.float32)
        solution, direction = np.zeros_like(residual), self._preconditioner(residual)
        size = np.einsum("ij,ij->j", residual, direction)
        goal = size * tolerance**2
        for _ in range(_MOST_STEPS):
            is_open = size > goal
            if not is_open.any():
                break
            product = self.covariance_times(direction)
            step = is_open * size / np.maximum(np.einsum("ij,ij->j", direction, product), 1e-30)
            solution += step * direction
            residual -= step * product
            preconditioned = self._preconditioner(residual)
            last_size, size = size, np.einsum("ij,ij->j", residual, preconditioned)
            direction *= is_open * size / np.maximum(last_size, 1e-30)
            direction += preconditioned
        return solution

    @cached_property
    def _preconditioner(self) -> Callable[[Floats32], Floats32]:
        """Exact for the wide effects, which would slow the search most, and diagonal for the rest."""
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
        gather = Matrix(weighted.T)
        # Woodbury's identity. Outings share no pass, so in this order the factors fill in only among streets.
        inner = sparse.csc_array(gather @ wide + sparse.eye_array(wide.shape[1]))
        core = splu(inner, permc_spec="NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})

        def precondition(residual: Floats32) -> Floats32:
            return (inverse[:, None] * residual - weighted @ core.solve(gather @ residual)).astype(np.float32)

        return precondition
