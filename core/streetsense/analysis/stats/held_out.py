"""Judging a model on blocks and drives that it has not seen."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.estimation.groups import membership
from streetsense.estimation.offsets import drives_differ
from streetsense.estimation.verdicts import discoveries

_FALSE_DISCOVERIES = 0.05
# Whole drives are held out only if every fold can still learn from this share of the sites.
_LEAST_TRAINING_SHARE = 0.2


def drive_folds(folds: NDArray[np.intp], drives: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """For each site, the fold that holds out its whole drive.

    A drive goes to the fold that has most of its sites, among those that still have room. Each site keeps its
    own fold if there are no drives, or if holding them out would leave a fold too little to learn from.
    """
    if not drives_differ(drives):
        return folds
    shares = (membership(drives).T @ membership(folds, count)).toarray()
    sizes = shares.sum(axis=1)
    filled = np.zeros(count)
    fold_of_drive = np.zeros(len(shares), dtype=np.intp)
    for drive in np.argsort(-sizes, kind="stable"):
        fold_of_drive[drive] = np.where(filled < sizes.sum() / count, shares[drive], -1).argmax()
        filled[fold_of_drive[drive]] += sizes[drive]
    by_drive = np.where(drives >= 0, fold_of_drive[drives], folds)
    least_training_share = min(((folds != fold) & (by_drive != fold)).mean() for fold in range(count))
    return by_drive if least_training_share >= _LEAST_TRAINING_SHARE else folds


def agreement(
    errors: NDArray[np.float32],
    effects: NDArray[np.float32],
    blocks: NDArray[np.intp],
    drives: NDArray[np.intp],
) -> pd.DataFrame:
    """For each block and feature, the correlation of its effect with its partial residual.

    Only differences within one drive's part of a block count: two broad patterns often line up across a city
    by chance, and one camera shifts both the feature and the score.
    """
    cells = pd.factorize(blocks * (drives.max() + 2) + drives + 1)[0]
    own = pd.DataFrame(effects, dtype=float)
    partial_residuals = pd.DataFrame(errors[:, None] + effects, dtype=float)
    varying = (own != own.groupby(cells).transform("first")).groupby(blocks).any()
    own, partial_residuals = (
        table - table.groupby(cells).transform("mean") for table in (own, partial_residuals)
    )
    spreads = (own**2).groupby(blocks).sum() * (partial_residuals**2).groupby(blocks).sum()
    return ((own * partial_residuals).groupby(blocks).sum() / np.sqrt(spreads)).where(varying).fillna(0)


def clearly_help(agreements: pd.DataFrame) -> NDArray[np.bool_]:
    """A one-sided t-test over the blocks for each feature, corrected for trying so many."""
    from scipy import stats

    p = stats.t.sf((agreements.mean() / agreements.sem()).fillna(0), len(agreements) - 1)
    return discoveries(p, _FALSE_DISCOVERIES)
