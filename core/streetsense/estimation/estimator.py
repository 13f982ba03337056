"""The segments' estimator, and its errors by a parametric bootstrap."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from streetsense.estimation.groups import membership
from streetsense.estimation.matrices import Floats, Matrix, scaled_rows, summing_to_one
from streetsense.estimation.mixed_model import ROUGH, Floats32, MixedModel, covariance_factor
from streetsense.estimation.variances import Variances


@dataclass(frozen=True)
class Bootstrap:
    errors: Floats32  # a row a segment and a column a draw: the truth less its estimate
    variance: Floats  # of those errors, known better than their own mean square tells it
    # The variance of a segment's estimate about the typical one, were that segment truly typical.
    null_variance: Floats


class Estimator:
    """A segment gets the model's prediction. A lone site, of no known street, keeps its own value."""

    def __init__(self, model: MixedModel, is_lone: NDArray[np.bool_]) -> None:
        self.model = model
        self.is_lone = is_lone
        by_precision = Matrix(scaled_rows(membership(model.passes.segment), 1 / model.noise[:, 0]).T)
        self.own_mean = summing_to_one(by_precision).astype(np.float32)

    def estimate(self, means: Floats | Floats32, weights: Floats32) -> Floats32:
        return np.where(self.is_lone[:, None], self.own_mean @ means, self.model.segments_from(weights))

    def bootstrap(self, draws: int, rng: np.random.Generator) -> Bootstrap:
        """Estimate cities drawn from the model, and compare each with its truth.

        Much of a segment's error would remain if every effect but its own were known. That part is
        independent of the rest, and its variance is known exactly, so only the rest is left to the draws
        (Rao-Blackwellisation). With t its own effect, n its passes' mean noise and P that mean's precision:

            own error = (1 - k) t - k n,   k = var(t) P / (1 + var(t) P),   var(own error) = k / P
        """
        model = self.model
        own_effect = Matrix(model.street * ((model.street != 0).sum(axis=0) == 1)[None])
        precision = model.on_segment.T @ (1 / model.noise)
        signal = own_effect.power(2).sum(axis=1)[:, None] * precision
        kept = np.where(self.is_lone[:, None], 1, signal / (1 + signal))
        # The mean of all the segments' errors takes this much of each one's own error with it.
        beyond_mean = 1 - 1 / len(kept)

        errors = np.empty((len(kept), draws), np.float32)
        estimate_variance, other_variance, other_variance_about_mean = np.full((3, len(kept)), 1e-12)
        for columns in model.batches(draws):
            cities = model.draw(len(columns), rng)
            found = self._estimate_roughly(cities.means)
            errors[:, columns] = error = cities.truth - found
            own_error = (1 - kept) * (own_effect @ cities.shocks) - kept * (self.own_mean @ cities.noise)
            for total, part in (
                (estimate_variance, found - found.mean(axis=0)),
                (other_variance, error - own_error),
                (other_variance_about_mean, error - error.mean(axis=0) - beyond_mean * own_error),
            ):
                total += (part**2).sum(axis=1) / draws
        own_variance = (kept / precision)[:, 0]
        error_variance = other_variance_about_mean + beyond_mean**2 * own_variance
        # An estimate and its error are independent, and add up to the truth. Given their sum, the variance
        # of either is 1 / (1 / V₁ + 1 / V₂).
        return Bootstrap(
            errors, own_variance + other_variance, 1 / (1 / estimate_variance + 1 / error_variance)
        )

    def viewing_errors(
        self, variances: Variances, territory: Matrix, draws: int, rng: np.random.Generator
    ) -> Floats32:
        """Draws of how far each estimate would move from their mean, under further effects of the viewing.

        Those are the model's own, with these `variances`, and the one whose covariance factor is `territory`.
        """
        passes = self.model.passes
        own = Matrix(sparse.eye_array(len(passes.mean))) * np.sqrt(variances["pass"])
        viewing = covariance_factor(passes.viewing, variances, own)
        balanced = _balanced_shocks(territory.shape[1], draws, rng)
        moved = []
        for columns in self.model.batches(draws):
            shocks = rng.standard_normal((viewing.shape[1], len(columns)), dtype=np.float32)
            found = self._estimate_roughly(
                (viewing @ shocks + territory @ balanced[:, columns]).astype(np.float32)
            )
            moved.append(found - found.mean(axis=0))
        return np.hstack(moved)

    def _estimate_roughly(self, means: Floats32) -> Floats32:
        return self.estimate(means, means * 0 if self.is_lone.all() else self.model.solve(means, ROUGH))


def _balanced_shocks(count: int, draws: int, rng: np.random.Generator) -> Floats:
    """Draws of `count` effects, whose mean squares are exactly 1 and products 0 if there are enough draws.

    This is moment matching. Territories are few, and each moves a whole quarter, so the chance spread
    of a few plain draws would make or unmake that quarter's verdicts.
    """
    left, _, right = np.linalg.svd(rng.standard_normal((count, draws)), full_matrices=False)
    return np.asarray(left @ right * np.sqrt(max(count, draws)))
