"""Fitting an item's probe: Bayesian logistic regression, centred on what was known before the answers.

    log odds = prior + level + gain * standardised prior + w . half-whitened embedding + s . class shares

`level`, `gain` and `w` have normal priors. Each of `s` has a Student's t prior, fitted by EM on the Laplace
approximation, so that a class which tells much can take a large weight while the others stay small. The
variances were chosen on LabelMeFacade alone (`python -m benchmarks.teaching`).
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.measures import SHARES
from streetsense.study.audit import root_shares
from streetsense.study.checklist import Probe
from streetsense.study.schema import EMBEDDING_WIDTH

Floats = NDArray[np.float64]

# Words alone give log odds of -3 to the average photo, and one more for each standard deviation of match.
_WORDS_LEVEL = -3.0
_WORDS_GAIN = 1.0
# Under a half, since answers go to the doubtful photos, which leaves the probabilities of the rest cautious.
_THRESHOLD = 0.4
# Prior variances of the log odds: from the level, the gain, the whole embedding and all the classes together.
_LEVEL_VARIANCE = 1.0
_GAIN_VARIANCE = 0.3
_EMBEDDING_VARIANCE = 3.0
_CLASSES_VARIANCE = 5.0
# What a class adds to its own variance when the item's words name it.
_NAMED_CLASS = 2.0
# An item that was taught elsewhere has n / (n + this) of those variances after n answers. It then yields to a
# few screens of answers, while one dismissal does not undo the hundreds of answers behind it.
_EARLIER_ANSWERS = 200
# The degrees of freedom of the classes' prior, and the rounds of EM that fit it.
_CLASS_DEGREES_OF_FREEDOM = 0.5
_EM_ROUNDS = 3
# Added to the spread of each root share, so that a class which is nearly always absent is not blown up.
_LEAST_CLASS_SPREAD = 0.02
_MOST_NEWTON_STEPS = 50
_SETTLED_LOSS = 1e-6
_TINY = 1e-9

_EMBEDDING_COLUMNS = slice(0, EMBEDDING_WIDTH)
_SHARE_COLUMNS = slice(EMBEDDING_WIDTH, None)


@dataclass(frozen=True)
class Space:
    """How a study's photos vary: the `centre` of their features, and the `covariance` of their embeddings.

    `whitening` evens out the embeddings' large axes, which are mostly light and camera, to a total variance
    of 1. `class_spread` standardises the root shares.
    """

    centre: Floats
    covariance: Floats
    whitening: Floats
    class_spread: Floats


@dataclass(frozen=True)
class Outcomes:
    """Whether each answered photo shows the thing, and the weight of that observation."""

    is_shown: NDArray[np.bool_]
    weights: Floats


def features(embeddings: NDArray[np.floating], shares: pd.DataFrame) -> Floats:
    """A row a photo: its embedding, and then the root of each class's share."""
    return np.column_stack([embeddings, root_shares(shares, SHARES)]).astype(float)


def space_of(sample: Floats) -> Space:
    """From the `features` of a sample of the photos."""
    centre = sample.mean(axis=0)
    centred = sample[:, _EMBEDDING_COLUMNS] - centre[_EMBEDDING_COLUMNS]
    covariance = centred.T @ centred / len(sample)
    variances, axes = np.linalg.eigh(covariance)
    # Axes with less than the mean variance are mostly noise, so they are not scaled up to match.
    scales = 1 / np.sqrt(variances + variances.mean() + _TINY)
    scales /= np.sqrt(max(variances @ scales**2, 1.0))
    return Space(
        centre, covariance, axes * scales, sample[:, _SHARE_COLUMNS].std(axis=0) + _LEAST_CLASS_SPREAD
    )


def words_probe(direction: NDArray[np.floating], embeddings: NDArray[np.floating]) -> Probe:
    """The probe that follows a direction in words, scaled on these photos."""
    match = embeddings.astype(np.float32) @ direction
    gain = _WORDS_GAIN / float(match.std() or 1)
    return Probe(tuple((gain * direction).tolist()), _WORDS_LEVEL - gain * float(match.mean()), _THRESHOLD)


def with_class(probe: Probe, space: Space, column: str) -> Probe:
    """The probe of words that mean just this class, whose share then counts as much as their match."""
    number = SHARES.index(column)
    weight = _WORDS_GAIN / float(space.class_spread[number])
    intercept = probe.intercept - weight * float(space.centre[_SHARE_COLUMNS][number])
    return replace(probe, intercept=intercept, shares={column: weight})


def fit_probe(
    prior: Probe,
    space: Space,
    answered: Floats,
    outcomes: Outcomes,
    *,
    named_classes: Collection[str] = (),
    starts_taught: bool = False,
) -> Probe:
    """The posterior mode, given the `features` of the answered photos and whether each shows the thing."""
    known = np.array([*prior.weights, *(prior.shares.get(column, 0.0) for column in SHARES)])
    centred = answered - space.centre
    # The mode lies in the span of the answered photos, which is far smaller than the embedding.
    span = space.whitening @ np.linalg.qr((centred[:, _EMBEDDING_COLUMNS] @ space.whitening).T)[0]
    gain = known[_EMBEDDING_COLUMNS] / np.sqrt(
        known[_EMBEDDING_COLUMNS] @ space.covariance @ known[_EMBEDDING_COLUMNS] + _TINY
    )
    axes = np.column_stack([gain, span])
    design = np.column_stack(
        [
            np.ones(len(centred)),
            centred[:, _EMBEDDING_COLUMNS] @ axes,
            centred[:, _SHARE_COLUMNS] / space.class_spread,
        ]
    )
    of_classes = _CLASSES_VARIANCE / len(SHARES) + np.where(
        np.isin(SHARES, list(named_classes)), _NAMED_CLASS, 0
    )
    variances = np.array(
        [_LEVEL_VARIANCE, _GAIN_VARIANCE, *np.full(span.shape[1], _EMBEDDING_VARIANCE), *of_classes]
    )
    if starts_taught:
        variances *= outcomes.weights.sum() / (outcomes.weights.sum() + _EARLIER_ANSWERS)

    mode = _fit_with_heavy_tails(design, answered @ known + prior.intercept, outcomes, variances)
    change = np.concatenate([axes @ mode[1 : -len(SHARES)], mode[-len(SHARES) :] / space.class_spread])
    weights = known + change
    return Probe(
        tuple(weights[_EMBEDDING_COLUMNS].tolist()),
        prior.intercept + float(mode[0] - change @ space.centre),
        prior.threshold,
        dict(zip(SHARES, weights[_SHARE_COLUMNS].tolist(), strict=True)),
    )


def logistic_mode(
    design: Floats, offset: Floats, outcomes: Outcomes, variances: Floats
) -> tuple[Floats, Floats]:
    """The coefficients' posterior mode under independent normal priors, and the Hessian there.

    Newton's method, with halved steps. scikit-learn's fit takes no offset, and gives no Hessian.
    """
    signs = np.where(outcomes.is_shown, 1.0, -1.0)

    def loss(coefficients: Floats) -> float:
        log_loss = outcomes.weights @ np.logaddexp(0, -signs * (offset + design @ coefficients))
        return float(log_loss + (coefficients**2 / variances).sum() / 2)

    mode = np.zeros(len(variances))
    for _ in range(_MOST_NEWTON_STEPS):
        chances = 0.5 + 0.5 * np.tanh((offset + design @ mode) / 2)
        hessian = (design.T * (outcomes.weights * chances * (1 - chances))) @ design + np.diag(1 / variances)
        gradient = design.T @ (outcomes.weights * (outcomes.is_shown - chances)) - mode / variances
        step = np.linalg.solve(hessian, gradient)
        before = loss(mode)
        while loss(mode + step) > before + _TINY:
            step /= 2
        mode += step
        if before - loss(mode) < _SETTLED_LOSS:
            break
    return mode, hessian


def _fit_with_heavy_tails(design: Floats, offset: Floats, outcomes: Outcomes, scales: Floats) -> Floats:
    """The last columns are the classes', whose variances are drawn from their `scales` towards the data."""
    classes = slice(-len(SHARES), None)
    variances = scales.copy()
    for _ in range(_EM_ROUNDS):
        mode, hessian = logistic_mode(design, offset, outcomes, variances)
        mean_square = mode[classes] ** 2 + np.diag(np.linalg.inv(hessian))[classes]
        variances[classes] = (_CLASS_DEGREES_OF_FREEDOM * scales[classes] + mean_square) / (
            _CLASS_DEGREES_OF_FREEDOM + 1
        )
    return mode
