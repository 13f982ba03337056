"""How much a photo looks like the view from a train or a boat, or like night, read from its embedding."""

import functools

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file

from streetsense.system.folders import BUNDLED

PHRASES = BUNDLED / "heads" / "scenes.safetensors"
SCENES = ("train", "boat", "night")
# The log odds above which a photo, judged alone, was taken at night: just above what streets reach by day.
NIGHT_ODDS = 0.3
# CLIP was trained to give log odds at a hundred times the cosine.
_LOGIT_SCALE = 100
# Few enough to stay in the processor's cache while they are widened to 32 bits and multiplied.
_ROWS_AT_A_TIME = 1024


@functools.cache
def _phrases() -> dict[str, np.ndarray]:
    """`vectors` has a row a phrase. `for` and `against` have a column a scene, with 1 for its phrases."""
    return {name: array.astype(np.float32) for name, array in load_file(PHRASES).items()}


def scene_odds(embeddings: NDArray[np.floating]) -> pd.DataFrame:
    """A row a photo: for each of `SCENES`, the log odds of its phrases against streets that resemble it.

    This is zero-shot classification (Radford et al. 2021): log sum exp(100 cos) over each side's phrases.
    """
    phrases = _phrases()
    odds = np.empty((len(embeddings), len(SCENES)), np.float32)
    for start in range(0, len(odds), _ROWS_AT_A_TIME):
        rows = slice(start, start + _ROWS_AT_A_TIME)
        logits = _LOGIT_SCALE * (embeddings[rows].astype(np.float32) @ phrases["vectors"].T)
        # The floor keeps a side that matches nothing from vanishing in 32 bits.
        weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60))
        odds[rows] = np.log(weights @ phrases["for"]) - np.log(weights @ phrases["against"])
    return pd.DataFrame(odds, columns=list(SCENES))
