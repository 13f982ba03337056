"""Plain summaries of a study's measures."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from streetsense.measures import CLASS_BOUNDS, DIMENSIONS
from streetsense.network.counting import left_out_reasons
from streetsense.study.store import Study


def descriptives(sites: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """A row a column: `count`, `mean`, sample `std`, `min`, `median` and `max`, over the known values."""
    return sites[list(columns)].agg(["count", "mean", "std", "min", "median", "max"]).T


def score_classes(scores: ArrayLike) -> NDArray[np.intp]:
    """The Chengdu paper's classes: 0 below 3, 1 from 3 to 6, 2 above 6; -1 where there is no score."""
    values = np.asarray(scores, dtype=float)
    lower, upper = CLASS_BOUNDS
    return np.select([values < lower, values <= upper, values > upper], [0, 1, 2], -1)


def percentiles_in(study: Study, scores: pd.DataFrame) -> pd.DataFrame:
    """Each known score's percentile among the study's sites that count."""
    known = [column for column in DIMENSIONS if column in study.measures and column in scores]
    others = study.sites[known].drop(index=left_out_reasons(study).index)
    ranks = {
        column: scores[column].map(partial(percentile_among, others[column]), na_action="ignore")
        for column in known
    }
    return pd.DataFrame(ranks, scores.index, dtype=float)


def percentile_among(values: ArrayLike, value: float) -> float:
    """The percentage of known `values` below `value`, counting ties as half."""
    numbers = np.asarray(values, dtype=float)
    below = np.count_nonzero(numbers < value)
    equal = np.count_nonzero(numbers == value)
    return float(100 * (below + equal / 2) / (np.count_nonzero(~np.isnan(numbers)) or 1))
