"""What may be said of an estimate, so that a verdict and the range beside it never contradict each other.

A `verdict` is worse, better, unclear or no data. A `standing` parts the unclear ones: it is "likely worse" or
"likely better" where the range misses the typical value, as among many places some ranges do by chance.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

WORSE = "worse"
LIKELY_WORSE = "likely worse"
UNCLEAR = "unclear"
LIKELY_BETTER = "likely better"
BETTER = "better"
NO_DATA = "no data"
# What a verdict rests on. Only a second outing that agrees can rule out the day's light.
UNKNOWN_OUTINGS = "unknown outings"
ONE_OUTING = "one outing"
REPEATED = "repeated"
# Counts of incidents rest on no photo.
RECORDS = "records"

# The false discovery rate. It is under the usual 5% because the model's variances are themselves estimates.
FALSE_DISCOVERIES = 0.03
# An outing agrees with a place's gap if it shows this share of it. The same sign alone is as likely as not.
_SHARE_OF_GAP = 1 / 2
# For `REPEATED`, the outings that agree must cover this share of the place without the one that saw most.
_SHARE_OF_LENGTH = 1 / 3


def discoveries(p: NDArray[np.float64], rate: float = FALSE_DISCOVERIES) -> NDArray[np.bool_]:
    """Which p-values pass at this false discovery rate (Benjamini and Hochberg 1995).

    Of m sorted values, all pass up to the last for which p[k] ≤ rate · k / m. scipy.stats has this too, but
    takes a second to import.
    """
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
    """What each place's `gap` from the typical value rests on. Any outing agrees with a gap of zero.

    `passes` has a row for each known outing at each `place`: its own `gap`, and the `share` that it saw.
    """
    claimed = gap.reindex(passes["place"]).to_numpy()
    agrees = passes["gap"] * claimed >= _SHARE_OF_GAP * claimed**2
    shares = passes["share"].where(agrees, 0).groupby(passes["place"])
    seen_again = (shares.sum() - shares.max()).reindex(gap.index)
    return np.select(
        [seen_again >= _SHARE_OF_LENGTH, seen_again.notna()], [REPEATED, ONE_OUTING], UNKNOWN_OUTINGS
    )
