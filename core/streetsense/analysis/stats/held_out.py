"""Judging a model on blocks and drives that it has not seen."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.estimation.groups import membership
from streetsense.estimation.offsets import drives_differ
from streetsense.estimation.verdicts import discoveries

_FALSE_DISCOVERIES = 0.05


def drive_folds(folds: NDArray[np.intp], drives: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """The fold that holds out each site's whole drive: the one with most of its sites, while it has room.

    Without drives to hold out, or if that would leave a fold too little to learn from, it is the site's own.
    """
    if not drives_differ(drives):
        return folds
    shares = (membership(drives).T @ membership(folds, count)).toarray()
    sizes, filled, home = shares.sum(axis=1), np.zeros(count), np.zeros(len(shares), dtype=np.intp)
    for drive in np.argsort(-sizes, kind="stable"):
        home[drive] = np.where(filled < sizes.sum() / count, shares[drive], -1).argmax()
        filled[home[drive]] += sizes[drive]
    unseen = np.where(drives >= 0, home[drives], folds)
    left = min(((folds != fold) & (unseen != fold)).mean() for fold in range(count))
    return unseen if left >= 0.2 else folds


def agreement(
    errors: NDArray[np.float32],
    effects: NDArray[np.float32],
    blocks: NDArray[np.intp],
    drives: NDArray[np.intp],
) -> pd.DataFrame:
    """For each block and feature, the correlation of its effect with what the other features leave over.

    Only differences within one drive's part of a block count: two broad patterns often line up across a city
    by chance, and one camera shifts both the feature and the score.
    """
    cells = pd.factorize(blocks * (drives.max() + 2) + drives + 1)[0]
    own, left_over = pd.DataFrame(effects, dtype=float), pd.DataFrame(errors[:, None] + effects, dtype=float)
    varying = (own != own.groupby(cells).transform("first")).groupby(blocks).any()
    own, left_over = (table - table.groupby(cells).transform("mean") for table in (own, left_over))
    spreads = (own**2).groupby(blocks).sum() * (left_over**2).groupby(blocks).sum()
    return ((own * left_over).groupby(blocks).sum() / np.sqrt(spreads)).where(varying).fillna(0)


def clearly_help(agreements: pd.DataFrame) -> NDArray[np.bool_]:
    """A one-sided t-test over the blocks for each feature, corrected for trying so many."""
    from scipy import stats

    p = stats.t.sf((agreements.mean() / agreements.sem()).fillna(0), len(agreements) - 1)
    return discoveries(p, _FALSE_DISCOVERIES)
