"""The street model on the differences between two surveys: what changed, and what would have happened anyway.

Every result here is a claim of change, so all use the variances of the cautious fit, which puts as much as it
can down to light and camera.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special
from threadpoolctl import threadpool_limits

from streetsense.estimation import priors
from streetsense.estimation.effects import surrounding_effects, viewing_effects
from streetsense.estimation.fitting import Frames, draws_for
from streetsense.estimation.groups import averaging, membership
from streetsense.estimation.matrices import (
    Effects,
    Floats,
    Labels,
    Matrix,
    combined,
    side_by_side,
    summing_to_one,
)
from streetsense.estimation.mixed_model import EXACT, ROUGH, Floats32, MixedModel
from streetsense.estimation.passes import summarise_passes
from streetsense.estimation.variances import fit_variances

# A pass is left out of a fit by giving it this many frames, which makes its noise too large to matter.
_NEGLIGIBLE_FRAMES = 1e-4
# The share of places, those that changed least, that are taken not to have changed at all.
_NULL_SHARE = 2 / 3


def revisit_frames(values: Floats, piece: Labels, before: pd.DataFrame, after: pd.DataFrame) -> Frames:
    """The model's input, from one difference for each revisit.

    `piece` numbers each revisit's piece of street from 0. `before` and `after` are its rows of `viewings` in
    the two surveys, each of which has viewing effects of its own.
    """
    sides = [viewing_effects(before), viewing_effects(after)]
    for side in sides:
        # The offset of a survey's only outing is that survey's own level.
        if "outing" in side and side["outing"].shape[1] == 1 and side["outing"].nnz == len(values):
            del side["outing"]
    names = [name for name in priors.VIEWING if any(name in side for side in sides)]
    viewing = {name: side_by_side(side[name] for side in sides if name in side) for name in names}
    outings = combined(before["outing"].to_numpy(), after["outing"].to_numpy())
    return Frames(values, piece, outings, before[["x", "y"]].to_numpy(), viewing)


@dataclass(frozen=True)
class NetChanges:
    """The overall change, and the change at each revisit and piece of street.

    `of_frame` and `of_piece` have light, camera and the median change taken off. `errors` are the standard
    errors of `of_piece`.
    """

    overall: float
    overall_error: float
    of_frame: Floats
    of_piece: Floats
    errors: Floats


class Differences:
    """The mixed model, fitted to one difference for each revisit. `street` numbers each piece's street.

    The variance components are estimated without the treated pieces, so that works do not pass for noise.
    """

    @threadpool_limits.wrap(1)
    def __init__(self, frames: Frames, street: Labels, is_treated: NDArray[np.bool_]) -> None:
        self.frames = frames
        self.scale = float(frames.values.std())
        values = (frames.values - frames.values.mean()) / (self.scale or 1)
        self.passes = summarise_passes(values, frames.segment, frames.outing, frames.xy, frames.viewing)
        self.of_frame = combined(frames.segment, frames.outing)
        self.to_piece = summing_to_one(Matrix(membership(self.passes.segment).T * self.passes.frames[None]))
        self.street: Effects = {"segment": membership(np.arange(len(street))), "street": membership(street)}
        self.street |= surrounding_effects(averaging(frames.segment) @ frames.xy)
        frames_seen = np.where(is_treated[self.passes.segment], _NEGLIGIBLE_FRAMES, self.passes.frames)
        self.untreated = replace(self.passes, frames=frames_seen)
        self.variances = fit_variances(self.untreated, self.street)[1]

    @threadpool_limits.wrap(1)
    def net_changes(self) -> NetChanges:
        """Each piece's own change. None is drawn towards its neighbours, as works change single streets.

            change = mean over the piece of (difference - predicted viewing) - the median of that over all
            revisits

        The standard errors come from a parametric bootstrap.
        """
        passes = self.passes
        to_piece = self.to_piece
        model = MixedModel(passes, self.street, self.variances)

        def net_of_viewing(means: Floats | Floats32, tolerance: float) -> Floats:
            return np.asarray(to_piece @ (means - model.viewing_from(model.solve(means, tolerance))))

        viewing = model.viewing_from(model.solve(passes.mean[:, None], EXACT))[:, 0]
        of_frame = self.frames.values - self.scale * viewing[self.of_frame]
        overall = float(of_frame.mean())
        of_frame -= np.median(of_frame)

        draws = draws_for(passes)
        rng = np.random.default_rng(0)
        variance = np.zeros(to_piece.shape[0])
        overall_variance = 0.0
        shares = np.bincount(self.frames.segment) / len(of_frame)
        for columns in model.batches(draws):
            cities = model.draw(len(columns), rng)
            errors = cities.truth - net_of_viewing(cities.means, ROUGH)
            variance += ((errors - shares @ errors) ** 2).sum(axis=1) / draws
            overall_variance += ((shares @ errors) ** 2).sum() / draws
        of_piece = averaging(self.frames.segment) @ of_frame
        errors = self.scale * np.sqrt(variance)
        errors *= _null_inflation(of_piece / np.where(errors > 0, errors, np.inf))
        return NetChanges(overall, self.scale * overall_variance**0.5, of_frame, of_piece, errors)


class Counterfactual:
    """What the untreated pieces predict for the treated ones, had nothing been done there.

    With y the passes' means, T the treated passes and U the others, this is kriging from U to T:

        effect = weighted mean of (y[T] - Cov(T, U) Cov(U, U)⁻¹ y[U])

    `groups` has a row of weights on the treated pieces for each effect wanted. `covariates` has a row a
    piece, scaled so that each slope has a standard normal prior.
    """

    def __init__(self, model: Differences, groups: Matrix, covariates: Floats | None = None) -> None:
        street = model.street
        variances = model.variances
        if covariates is not None:
            street = street | {"covariates": Matrix(covariates / (model.scale or 1))}
            variances = variances | {"covariates": 1.0}
        self._model = model
        self._to_group = Matrix(groups @ model.to_piece)
        self._is_treated = self._to_group.sum(axis=0) > 0
        self._street = street
        self._variances = variances
        self._untreated = MixedModel(model.untreated, street, variances)

    @threadpool_limits.wrap(1)
    def effects(self, values: Floats) -> Floats:
        """Each group's mean of `values`, which has one for each revisit, less what was predicted for it."""
        means = averaging(self._model.of_frame) @ values
        return self._prediction_errors((means - means[~self._is_treated].mean())[:, None], EXACT / 10)[:, 0]

    @threadpool_limits.wrap(1)
    def errors(self) -> Floats:
        """The standard errors of `effects`, from cities drawn from the model in which nothing was done."""
        draws = draws_for(self._model.passes)
        rng = np.random.default_rng(0)
        variance = np.zeros(self._to_group.shape[0])
        all_passes = MixedModel(self._model.passes, self._street, self._variances)
        for columns in all_passes.batches(draws):
            means = all_passes.draw(len(columns), rng).means
            variance += (self._prediction_errors(means, ROUGH) ** 2).sum(axis=1) / draws
        return self._model.scale * np.sqrt(variance)

    def _prediction_errors(self, means: Floats | Floats32, tolerance: float) -> Floats:
        model = self._untreated
        weights = model.solve(np.where(self._is_treated[:, None], 0, means), tolerance)
        expected = model.on_segment @ model.segments_from(weights) + model.viewing_from(weights)
        return np.asarray(self._to_group @ (means - expected))


def null_deviation(changes: Floats) -> float:
    """The standard deviation of the noise in some changes, of which a minority may be real.

    It is an empirical null (Efron 2004): a central quantile of |change|, over that of |Normal(0, 1)|.
    """
    return float(np.quantile(np.abs(changes), _NULL_SHARE) / special.ndtri((1 + _NULL_SHARE) / 2))


def _null_inflation(z: Floats) -> float:
    """The factor, at least 1, by which the noise in these z values is wider than the model says."""
    return max(null_deviation(z), 1.0)
