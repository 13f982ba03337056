"""The same model on the differences between two surveys: what changed, and what would have happened anyway.

The viewing has the variances of the cautious fit throughout, as every result here is a claim of change.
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

# So few frames that a pass tells the model nothing.
_UNSEEN_FRAMES = 1e-4


def revisit_frames(values: Floats, piece: Labels, before: pd.DataFrame, after: pd.DataFrame) -> Frames:
    """A value a revisit, on pieces of street numbered from 0. The two tables are its rows of `viewings`."""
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
    """`of_frame` and `of_piece` are net of the viewing and of the typical change."""

    overall: float
    overall_error: float
    of_frame: Floats
    of_piece: Floats
    errors: Floats


class Differences:
    """The model of one value a revisit. `street` numbers each piece's street.

    The noise is judged without the pieces that are treated.
    """

    @threadpool_limits.wrap(1)
    def __init__(self, frames: Frames, street: Labels, is_treated: NDArray[np.bool_]) -> None:
        self.frames = frames
        self.unit = float(frames.values.std())
        values = (frames.values - frames.values.mean()) / (self.unit or 1)
        self.passes = summarise_passes(values, frames.segment, frames.outing, frames.xy, frames.viewing)
        self.of_frame = combined(frames.segment, frames.outing)
        self.to_piece = summing_to_one(Matrix(membership(self.passes.segment).T * self.passes.frames[None]))
        self.street: Effects = {"segment": membership(np.arange(len(street))), "street": membership(street)}
        self.street |= surrounding_effects(averaging(frames.segment) @ frames.xy)
        frames_seen = np.where(is_treated[self.passes.segment], _UNSEEN_FRAMES, self.passes.frames)
        self.untreated = replace(self.passes, frames=frames_seen)
        self.variances = fit_variances(self.untreated, self.street)[1]

    @threadpool_limits.wrap(1)
    def net_changes(self) -> NetChanges:
        """Each piece's own change. None is drawn towards its neighbours, as works change single streets."""
        passes, to_piece = self.passes, self.to_piece
        model = MixedModel(passes, self.street, self.variances)

        def net(means: Floats | Floats32, tolerance: float) -> Floats:
            return np.asarray(to_piece @ (means - model.viewing_from(model.solve(means, tolerance))))

        viewing = model.viewing_from(model.solve(passes.mean[:, None], EXACT))[:, 0]
        of_frame = self.frames.values - self.unit * viewing[self.of_frame]
        overall = float(of_frame.mean())
        of_frame -= np.median(of_frame)

        draws, rng = draws_for(passes), np.random.default_rng(0)
        variance, overall_variance = np.zeros(to_piece.shape[0]), 0.0
        shares = np.bincount(self.frames.segment) / len(of_frame)
        for columns in model.batches(draws):
            truth, means = model.draw(len(columns), rng)
            errors = truth - net(means, ROUGH)
            variance += ((errors - shares @ errors) ** 2).sum(axis=1) / draws
            overall_variance += ((shares @ errors) ** 2).sum() / draws
        of_piece, errors = averaging(self.frames.segment) @ of_frame, self.unit * np.sqrt(variance)
        errors *= _empirical_null(of_piece / np.where(errors > 0, errors, np.inf))
        return NetChanges(overall, self.unit * overall_variance**0.5, of_frame, of_piece, errors)


class Counterfactual:
    """What the untreated pieces predict for the treated ones, had nothing been done there.

    `groups` has a row of weights on the treated pieces. `covariates` has a row a piece, scaled so that each
    slope has a standard normal prior.
    """

    def __init__(self, model: Differences, groups: Matrix, covariates: Floats | None = None) -> None:
        street, variances = model.street, model.variances
        if covariates is not None:
            street = street | {"covariates": Matrix(covariates / (model.unit or 1))}
            variances = variances | {"covariates": 1.0}
        self._model, self._to_group = model, Matrix(groups @ model.to_piece)
        self._is_treated = self._to_group.sum(axis=0) > 0
        self._street, self._variances = street, variances
        self._untreated = MixedModel(model.untreated, street, variances)

    @threadpool_limits.wrap(1)
    def effects(self, values: Floats) -> Floats:
        """Each group's mean of a value a revisit, less its prediction."""
        means = averaging(self._model.of_frame) @ values
        return self._unexpected((means - means[~self._is_treated].mean())[:, None], EXACT / 10)[:, 0]

    @threadpool_limits.wrap(1)
    def errors(self) -> Floats:
        """The standard errors of `effects`, from cities drawn from the model in which nothing was done."""
        draws, rng = draws_for(self._model.passes), np.random.default_rng(0)
        variance = np.zeros(self._to_group.shape[0])
        whole = MixedModel(self._model.passes, self._street, self._variances)
        for columns in whole.batches(draws):
            means = whole.draw(len(columns), rng)[1]
            variance += (self._unexpected(means, ROUGH) ** 2).sum(axis=1) / draws
        return self._model.unit * np.sqrt(variance)

    def _unexpected(self, means: Floats | Floats32, tolerance: float) -> Floats:
        model = self._untreated
        weights = model.solve(np.where(self._is_treated[:, None], 0, means), tolerance)
        expected = model.on_segment @ model.segments_from(weights) + model.viewing_from(weights)
        return np.asarray(self._to_group @ (means - expected))


def _empirical_null(z: Floats) -> float:
    """How much wider the noise is than the model's, by the two thirds that changed least (Efron 2004)."""
    return max(float(np.quantile(np.abs(z), 2 / 3) / special.ndtri(5 / 6)), 1.0)
