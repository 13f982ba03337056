"""What may be said of an estimate, so that a verdict and the range beside it never contradict each other.

A `verdict` is worse, better, unclear or no data. A `standing` parts the unclear ones: it is "likely worse" or
"likely better" where the range misses the typical value, as among many places some ranges do by chance.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

WORSE, LIKELY_WORSE, UNCLEAR = "worse", "likely worse", "unclear"
LIKELY_BETTER, BETTER, NO_DATA = "likely better", "better", "no data"
# What a verdict rests on. Only a second outing that agrees can rule out light and camera.
UNKNOWN_OUTINGS, ONE_OUTING, REPEATED = "unknown outings", "one outing", "repeated"

# It is under the usual 5% because the model's variances are themselves estimates.
FALSE_DISCOVERIES = 0.03


def discoveries(p: NDArray[np.float64], rate: float = FALSE_DISCOVERIES) -> NDArray[np.bool_]:
    """Benjamini and Hochberg's procedure. scipy.stats has it too, but takes a second to import."""
    in_order = np.sort(p)
    passing = in_order[in_order <= rate * np.arange(1, len(p) + 1) / max(len(p), 1)]
    return p <= passing.max(initial=-1)


def standings(is_worse: ArrayLike, misses_typical: ArrayLike, is_clear: ArrayLike) -> NDArray[np.str_]:
    clear = np.where(is_worse, WORSE, BETTER)
    likely = np.where(is_worse, LIKELY_WORSE, LIKELY_BETTER)
    return np.where(misses_typical, np.where(is_clear, clear, likely), UNCLEAR)


def verdicts_of(standing: NDArray[np.str_]) -> NDArray[np.str_]:
    return np.where(np.isin(standing, [LIKELY_WORSE, LIKELY_BETTER]), UNCLEAR, standing)


def evidence(outings: pd.Series, agreeing: pd.Series) -> NDArray[np.str_]:
    """From how many known outings saw each place, and how many put it on its estimate's side of typical."""
    return np.select([agreeing >= 2, outings >= 1], [REPEATED, ONE_OUTING], UNKNOWN_OUTINGS)
