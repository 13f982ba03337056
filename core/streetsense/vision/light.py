"""Which photos were taken into the sun or in gloom, read from their embeddings.

Such a photo passes the quality screen, and still scores lower than its street would on another day.
"""

import functools

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from streetsense.system.folders import BUNDLED

LIGHT_PROBE = BUNDLED / "audit" / "light.safetensors"
# The probability from which a photo is in poor light. High, since an underpass is dim in any weather.
POOR_LIGHT = 0.7
# Light that most of a survey shares sets no place apart, so no more than this share of it is flagged.
_MOST_FLAGGED = 0.25
# Few enough to stay in the processor's cache while they are widened to 32 bits and multiplied.
_ROWS_AT_A_TIME = 1024


@functools.cache
def _probe() -> NDArray[np.float32]:
    """The weights, which end with the intercept."""
    return load_file(LIGHT_PROBE)["poor_light"]


def in_poor_light(embeddings: NDArray[np.floating]) -> NDArray[np.bool_]:
    """For all the photos of a survey, whether each is in glare or gloom, and more so than most of them."""
    probe = _probe()
    parts = np.array_split(embeddings, 1 + len(embeddings) // _ROWS_AT_A_TIME)
    odds = np.concatenate([part.astype(np.float32) @ probe[:-1] for part in parts]) + probe[-1]
    least = max(np.log(POOR_LIGHT / (1 - POOR_LIGHT)), np.quantile(odds, 1 - _MOST_FLAGGED))
    return np.asarray(odds > least)
