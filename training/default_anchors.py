"""Fit the default scorer on Place Pulse's training places: `python -m training.default_anchors`.

The six dimensions are fitted together, as one Gaussian process whose outputs are correlated, so those with
under 2,000 labels borrow from safety's 8,581. Each also leans on the direction of its criteria in CLIP's text
space. Every setting here was chosen by cross-validation within the training places, and the shrinkage by
holding out whole cities. London's revisits then steady the result.
"""

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
from safetensors.numpy import save_file

from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import DEFAULT_KERNEL_FILE, default_anchors
from streetsense.perception.basis import Basis
from streetsense.perception.calibration import (
    MIDDLE,
    POINTS_PER_DEVIATION,
    SCORE_DEVIATION,
    calibrate,
    rescaled,
)
from streetsense.perception.fitting.criteria import text_weights
from streetsense.perception.steadiness import STEADYING_FILE
from streetsense.perception.wording import CRITERIA
from training.place_pulse import Places, read_places
from training.revisits import Survey, read_london
from training.steadying import FIRM, GENTLE, coordinates, fit_steadying, steadied

FOLDS = 5
PENALTIES = (3.5, 7.0, 14.0, 28.0, 56.0)
# How alike the dimensions' predictable parts are, and how large each is beside safety's.
CORRELATION = np.array(
    [
        [1, 0.75, 0.6, -0.85, -0.55, 0.85],
        [0.75, 1, 0.35, -0.8, -0.45, 0.7],
        [0.6, 0.35, 1, -0.55, -0.85, 0.65],
        [-0.85, -0.8, -0.55, 1, 0.6, -0.8],
        [-0.55, -0.45, -0.85, 0.6, 1, -0.6],
        [0.85, 0.7, 0.65, -0.8, -0.6, 1],
    ]
)
AMPLITUDE = np.array([1, 0.72, 0.65, 0.65, 0.6, 0.68])
# By kind of label: how steeply it follows the graded score, and its noise, in graded variances.
GAIN_AND_NOISE = {"graded": (1.0, 0.87), "extreme": (1.35, 1.15), "two_class": (0.55, 0.5)}
SAFETY_NOISE = 0.72
# The prior on a dimension's slope along its criteria: mean (in deviations) and precision.
TEXT_SLOPE, TEXT_PRECISION = 0.25, 300.0


def city_folds(places: Places) -> np.ndarray:
    by_size = pd.Series(places.cities).value_counts().index
    return by_size.get_indexer(places.cities) % FOLDS


def choose_penalty(places: Places, basis: Basis) -> float:
    """The shrinkage that predicts safety best in cities that the fit has not seen."""
    words = basis.apply(places.embeddings, text_weights(basis, CRITERIA["safe"], places.embeddings))
    design = np.column_stack([coordinates(basis, places.embeddings), words, np.ones(len(words))])
    target, folds = targets_and_precisions(places)[0][:, 0] - TEXT_SLOPE * words, city_folds(places)
    held_out = pd.DataFrame(0.0, range(len(target)), PENALTIES)
    for fold in range(FOLDS):
        known = design[folds != fold]
        gram, sums = known.T @ known / SAFETY_NOISE, known.T @ target[folds != fold] / SAFETY_NOISE
        for penalty in PENALTIES:
            prior = np.diag(np.r_[np.full(len(gram) - 2, penalty), TEXT_PRECISION, 0])
            held_out.loc[folds == fold, penalty] = design[folds == fold] @ np.linalg.solve(gram + prior, sums)
    correlations = held_out.add(TEXT_SLOPE * words, axis="index").corrwith(pd.Series(places.scores[:, 0]))
    print("Penalty and r in held-out cities:", correlations.round(4).to_dict())
    return float(correlations.idxmax())


def targets_and_precisions(places: Places) -> tuple[np.ndarray, np.ndarray]:
    """Every label as an estimate of the graded score in deviations, and its weight (0 where missing)."""
    gain, noise = np.ones(places.scores.shape), np.full(places.scores.shape, np.inf)
    for kind, (kind_gain, kind_noise) in GAIN_AND_NOISE.items():
        gain[places.kinds == kind], noise[places.kinds == kind] = kind_gain, kind_noise
    noise[:, 0] = SAFETY_NOISE
    return np.nan_to_num((places.scores - MIDDLE) / POINTS_PER_DEVIATION / gain), gain**2 / noise


def fit_jointly(places: Places, basis: Basis, penalty: float, subsets: list[np.ndarray]) -> list[np.ndarray]:
    """Weights on the basis, fitted on each subset of the places."""
    expanded = basis.expand(places.embeddings).astype(np.float64)
    targets, precisions = targets_and_precisions(places)
    constant = np.eye(basis.size)[-1]
    shared = basis.prior_root - np.outer(constant, expanded.mean(axis=0) @ basis.prior_root)
    # Each dimension's coordinates: the kernel's prior, its criteria's direction and a constant.
    roots = [
        np.column_stack([shared, text_weights(basis, CRITERIA[d], places.embeddings), constant])
        for d in DIMENSIONS
    ]
    designs = [expanded @ root for root in roots]
    size = designs[0].shape[1]
    between = np.linalg.inv(CORRELATION * np.outer(AMPLITUDE, AMPLITUDE)) * penalty

    def solve(used: np.ndarray) -> np.ndarray:
        system = np.kron(between, np.diag(np.r_[np.ones(size - 2), 0, 0]))
        sums = np.zeros((len(DIMENSIONS), size))
        for column, design in enumerate(designs):
            rows = used & (precisions[:, column] > 0)
            weighted = design[rows] * precisions[rows, column, None]
            own = slice(column * size, (column + 1) * size)
            system[own, own] += weighted.T @ design[rows] + np.diag(
                np.r_[np.zeros(size - 2), TEXT_PRECISION, 0]
            )
            sums[column] = weighted.T @ targets[rows, column]
        sums[:, -2] += TEXT_PRECISION * TEXT_SLOPE * AMPLITUDE
        solution = scipy.linalg.cho_solve(scipy.linalg.cho_factor(system, overwrite_a=True), sums.ravel())
        weights = np.column_stack([r @ s for r, s in zip(roots, solution.reshape(-1, size), strict=True)])
        return weights * POINTS_PER_DEVIATION + MIDDLE * constant[:, None]

    return [solve(used) for used in subsets]


@dataclass(frozen=True)
class Unsteadied:
    """The fit to votes alone: on all the places, and then without each fold of cities."""

    places: Places
    basis: Basis
    penalty: float
    fits: list[np.ndarray]

    @cached_property
    def _features(self) -> np.ndarray:
        return self.basis.expand(self.places.embeddings)

    @cached_property
    def _firmness(self) -> np.ndarray:
        features = coordinates(self.basis, self.places.embeddings)
        return features.T @ features / SAFETY_NOISE + self.penalty * np.eye(features.shape[1])

    def steadied_by(self, survey: Survey) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The `kernel` scorer that these revisits give, and the matrix that steadies local scorers."""
        centre = self._features.mean(axis=0)
        firm, steadying = (
            fit_steadying(self.basis, self._firmness, centre, survey, s) for s in (FIRM, GENTLE)
        )
        firmly, gently = (steadied(self.basis, m, np.hstack(self.fits), centre) for m in (firm, steadying))
        moved = np.where(np.tile(np.equal(DIMENSIONS, "safe"), len(self.fits)), firmly, gently)
        weights, *without = np.hsplit(moved, len(self.fits))
        folds, observed = city_folds(self.places), self.places.graded
        held_out = np.stack([self._features @ fit for fit in without])[folds, np.arange(len(folds))]
        factor = SCORE_DEVIATION / held_out.std(axis=0)
        # Steadying widens the scores, so the best guess is found again from the held-out cities.
        slope = np.array([_slope(*columns) for columns in zip(held_out.T, observed.T, strict=True)])
        weights = weights * slope
        weights[-1] += MIDDLE * (1 - slope)
        kernel = {
            "weights": weights,
            "stretch": factor / slope,
            "margin": calibrate(rescaled(held_out, slope), observed)["margin"],
            "quantiles": calibrate(rescaled(held_out, factor), observed)["quantiles"],
        }
        return {part: np.ascontiguousarray(array, np.float32) for part, array in kernel.items()}, steadying


def _slope(predicted: np.ndarray, observed: np.ndarray) -> float:
    known = ~np.isnan(observed)
    return float(np.polyfit(predicted[known], observed[known], 1)[0])


def fit_unsteadied(places: Places) -> Unsteadied:
    basis, folds = default_anchors(1).basis, city_folds(places)
    penalty = choose_penalty(places, basis)
    subsets = [folds >= 0, *(folds != fold for fold in range(FOLDS))]
    return Unsteadied(places, basis, penalty, fit_jointly(places, basis, penalty, subsets))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--study", default="london", help="a study built from London's manifest")
    arguments = parser.parse_args()
    unsteadied = fit_unsteadied(read_places(arguments.data, "train"))
    kernel, steadying = unsteadied.steadied_by(read_london(arguments.data, arguments.study))
    save_file(kernel, DEFAULT_KERNEL_FILE)
    np.save(STEADYING_FILE, steadying.astype(np.float16))


if __name__ == "__main__":
    main()
