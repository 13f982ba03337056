"""Fitting an item's probe: logistic regression with a Gaussian prior around what was known before."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.measures import SHARES
from streetsense.study.audit import log_odds, probabilities, root_shares
from streetsense.study.checklist import Probe

Floats = NDArray[np.float64]

_WORDS_SLOPE, _WORDS_INTERCEPT = 1.5, -3.5
_THRESHOLD = 0.5


@dataclass(frozen=True)
class Space:
    """How a study's photos vary. `covariance` is the prior of the weights on `features`."""

    centre: Floats
    covariance: Floats


def features(embeddings: NDArray[np.floating], shares: pd.DataFrame) -> Floats:
    return np.column_stack([embeddings, root_shares(shares, SHARES)]).astype(float)


def space_of(sample: Floats) -> Space:
    return Space(sample.mean(axis=0), np.eye(sample.shape[1]) * 30)


def words_probe(direction: NDArray[np.floating], embeddings: NDArray[np.floating]) -> Probe:
    match = embeddings.astype(np.float32) @ direction
    slope = _WORDS_SLOPE / float(match.std() or 1)
    return Probe(
        tuple((slope * direction).tolist()), _WORDS_INTERCEPT - slope * float(match.mean()), _THRESHOLD
    )


def fit_probe(
    prior: Probe,
    space: Space,
    embeddings: NDArray[np.floating],
    shares: pd.DataFrame,
    is_shown: NDArray[np.bool_],
    *,
    starts_taught: bool,
) -> Probe:
    if not len(is_shown):
        return prior
    x = features(embeddings, shares) - space.centre
    offset = log_odds([prior], embeddings, shares)[:, 0]
    kernel = x @ space.covariance @ x.T + 0.25
    dual = np.zeros(len(x))
    for _ in range(30):
        p = probabilities(offset + kernel @ dual)
        dual += 0.5 * np.linalg.solve(np.eye(len(x)) + (p * (1 - p))[:, None] * kernel, is_shown - p - dual)
    change = space.covariance @ x.T @ dual
    width = len(prior.weights)
    weights = {
        name: prior.shares.get(name, 0) + w for name, w in zip(SHARES, change[width:].tolist(), strict=True)
    }
    intercept = prior.intercept + float(0.25 * dual.sum() - change @ space.centre)
    return Probe(tuple((prior.weights + change[:width]).tolist()), intercept, prior.threshold, weights)
