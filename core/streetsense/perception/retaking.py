"""What real revisits say of two photos: how far the scores of an unchanged street move."""

import functools

import numpy as np
from safetensors.numpy import load_file

from streetsense.perception.anchors import ANCHOR_DATA

REVISITS_FILE = ANCHOR_DATA / "revisits.safetensors"
# The share of unchanged streets for which no column at all is called changed.
QUIET_SHARE = 0.93


@functools.cache
def stored_revisits() -> dict[str, np.ndarray]:
    return load_file(REVISITS_FILE)


def floor_of(moves: np.ndarray) -> np.ndarray:
    """Each column's floor, from a row a revisit. One multiplier serves all, or some would often cross."""
    typical = np.maximum(np.sqrt((moves**2).mean(axis=0)), 1e-3)
    return typical * np.quantile((np.abs(moves) / typical).max(axis=1), QUIET_SHARE)
