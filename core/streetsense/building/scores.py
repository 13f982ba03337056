"""Adding scores and headings to a table of views that were read."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.measures import DIMENSIONS, INDICES, MAIN_DIMENSIONS
from streetsense.perception.anchors import AnchorSet
from streetsense.perception.scoring import score_embeddings, scorer_features

UNFAMILIAR = "unlike the anchor photos"
_FIRST_COLUMNS = ("file", *MAIN_DIMENSIONS, *INDICES, *DIMENSIONS[len(MAIN_DIMENSIONS) :])


def with_scores(
    table: pd.DataFrame, embeddings: NDArray[np.float16], anchors: AnchorSet, scorer: str
) -> pd.DataFrame:
    """Add the scores to a table of views, with the columns that people look for first."""
    scores = score_embeddings(embeddings, anchors, scorer=scorer, features=scorer_features(scorer, table))
    table = pd.concat([table, scores], axis="columns")
    table["screen"] = table["screen"].mask(table["unfamiliar"] & (table["screen"] == ""), UNFAMILIAR)
    first = [column for column in _FIRST_COLUMNS if column in table]
    return table[[*first, *table.columns.difference(first, sort=False)]]


def view_headings(table: pd.DataFrame) -> pd.Series:
    """Compass headings: a panorama's is that of its centre, to which each view adds its turn."""
    return (table["heading"] + table["turn"].fillna(0)) % 360
