"""Criteria in words, laid against photos through CLIP's text side. No votes and no key are needed."""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from streetsense.perception.anchors import load_anchors
from streetsense.perception.basis import Basis
from streetsense.perception.calibration import calibrate, on_scale
from streetsense.perception.neighbours import unit_rows
from streetsense.perception.prompts import caption, criteria_direction, embed_phrases
from streetsense.perception.wording import CRITERIA, Criteria

# A photo matches a criterion when it fits the words better than this percentage of the world's streets.
MATCH_PERCENTILE = 85.0
# In points for one standard deviation of the words' fit. Raters who disagree with the words flatten the
# scorer to this, but never turn it round.
_LEAST_SLOPE = 0.1


def match_criteria(embedding: np.ndarray, *, dimension: str = "safe") -> pd.DataFrame:
    """A row a criterion, best fit first: `criterion`, `raises` (or else lowers), `percentile`, `matches`.

    Raw similarities cannot be compared between phrases, so each is ranked among the default anchors'.
    """
    criteria = CRITERIA[dimension]
    phrases, usual = _usual_fits(dimension)
    percentiles = 100 * (usual < phrases @ unit_rows(np.ravel(embedding))).mean(axis=0)
    table = pd.DataFrame(
        {
            "criterion": [sign[0].upper() + sign[1:] for sign in (*criteria.raises, *criteria.lowers)],
            "raises": [True] * len(criteria.raises) + [False] * len(criteria.lowers),
            "percentile": percentiles,
            "matches": percentiles >= MATCH_PERCENTILE,
        }
    )
    return table.sort_values("percentile", ascending=False, ignore_index=True)


@functools.cache
def _usual_fits(dimension: str) -> tuple[np.ndarray, np.ndarray]:
    criteria = CRITERIA[dimension]
    phrases = embed_phrases([caption(sign) for sign in (*criteria.raises, *criteria.lowers)])
    # What the phrases share only says "street photo", and would make a clear photo match them all.
    phrases = phrases - phrases.mean(axis=0)
    return phrases, load_anchors().unit_embeddings @ phrases.T


def text_weights(basis: Basis, criteria: Criteria, embeddings: np.ndarray) -> np.ndarray:
    """Weights for the criteria's direction, scaled to mean 0 and deviation 1 over these photos."""
    weights = basis.along(criteria_direction(criteria))
    values = basis.apply(embeddings, weights)
    weights[-1] = -values.mean()
    return weights / max(values.std(), 1e-9)


def fit_text_scorer(
    basis: Basis, criteria: Sequence[Criteria], embeddings: np.ndarray, observed: np.ndarray
) -> dict[str, np.ndarray]:
    """The words alone order the photos; the anchors only say where on the scale that order lies."""
    columns = []
    for words, scores in zip(criteria, on_scale(observed).T, strict=True):
        known = ~np.isnan(scores)
        weights = text_weights(basis, words, embeddings[known])
        slope = np.mean(basis.apply(embeddings[known], weights) * (scores[known] - scores[known].mean()))
        weights = weights * max(slope, _LEAST_SLOPE)
        weights[-1] += scores[known].mean()
        columns.append(weights)
    fitted = np.column_stack(columns)
    return {"weights": fitted, **calibrate(basis.apply(embeddings, fitted), observed)}
