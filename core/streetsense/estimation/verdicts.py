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
# Counts of incidents rest on no photo.
RECORDS = "records"

# It is under the usual 5% because the model's variances are themselves estimates.
FALSE_DISCOVERIES = 0.03
# An outing bears a place's gap out if it shows this share of it. Merely falling on its side is a toss-up.
_SHARE_OF_GAP = 1 / 2
# And the outings that do so, but for the one that saw most, must have seen this share of its length.
_SHARE_OF_LENGTH = 1 / 3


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


def evidence(gap: pd.Series, passes: pd.DataFrame) -> NDArray[np.str_]:
    """What each place's `gap` from the typical value rests on. Any outing bears out a gap of zero.

    `passes` has a row for each known outing at each `place`: its own `gap`, and the `share` that it saw.
    """
    claimed = gap.reindex(passes["place"]).to_numpy()
    bears_out = passes["gap"] * claimed >= _SHARE_OF_GAP * claimed**2
    shares = passes["share"].where(bears_out, 0).groupby(passes["place"])
    seen_again = (shares.sum() - shares.max()).reindex(gap.index)
    return np.select(
        [seen_again >= _SHARE_OF_LENGTH, seen_again.notna()], [REPEATED, ONE_OUTING], UNKNOWN_OUTINGS
    )
