"""Gradient-boosted trees by XGBoost: their settings, their training, and spatial cross-validation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.features import sample_rows
from streetsense.analysis.stats.held_out import agreement, drive_folds
from streetsense.errors import NotEnoughDataError, check_choice
from streetsense.estimation.blocks import spatial_blocks
from streetsense.system.libraries import load_xgboost
from streetsense.system.progress import Progress
from streetsense.system.threads import in_threads

if TYPE_CHECKING:
    import xgboost

Preset = Literal["auto", "paper"]
DEFAULT_PRESET: Preset = "auto"
PRESETS: dict[Preset, str] = {
    "auto": "Suited to the study's size",
    "paper": "The Shenzhen paper's deep trees",
}
# More sites than this would take longer and hardly change the model.
MOST_FITTED = 10_000
# Cross-validation cuts the study into this many compact blocks, and deals them into so many folds.
_FOLDS = 5
_BLOCKS = 30
# Below this many sites, trees are shallower and learn more slowly, so as not to fit noise.
_SMALL_STUDY = 2000
# A leaf holds at least one in so many of the sites.
_MOST_LEAVES = 200


@dataclass(frozen=True)
class Boosting:
    """How the trees grow, and how many sites can be explained in reasonable time with trees that deep."""

    rate: float
    depth: int
    child_weight: int
    most_rounds: int
    patience: int
    subsample: float
    most_explained: int
    interaction_sites: int


def boosting_for(sites: int, preset: Preset) -> Boosting:
    """The settings of a preset. A few hundred sites cannot fill deep trees."""
    check_choice(preset, PRESETS, "preset")
    if preset == "paper":
        return Boosting(
            rate=0.02,
            depth=10,
            child_weight=6,
            most_rounds=5000,
            patience=50,
            subsample=1.0,
            most_explained=1000,
            interaction_sites=15,
        )
    is_small = sites < _SMALL_STUDY
    return Boosting(
        rate=0.06 if is_small else 0.1,
        depth=3 if is_small else 4,
        child_weight=max(3, sites // _MOST_LEAVES),
        most_rounds=300,
        patience=20,
        subsample=0.7,
        most_explained=MOST_FITTED,
        interaction_sites=60,
    )


def cross_validate(
    numbers: NDArray[np.float32],
    target: NDArray[np.float32],
    xy: NDArray[np.float64],
    drives: NDArray[np.intp],
    boosting: Boosting,
    seed: int,
    progress: Progress,
) -> tuple[NDArray[np.float32], NDArray[np.float32], pd.DataFrame, int]:
    """Each site's prediction and constant guess from other folds, each block's `agreement`, the rounds.

    A fold holds out some blocks and some drives. Only a site in both gets a prediction; the rest have NaN.
    """
    blocks = spatial_blocks(xy, count=_BLOCKS)
    if blocks.max() + 1 < 2 * _FOLDS:
        raise NotEnoughDataError(
            "The sites stand at too few different spots to test a model: add more places."
        )
    blocks = np.random.default_rng(seed).permutation(blocks.max() + 1)[blocks]
    drive_fold = drive_folds(blocks % _FOLDS, drives, _FOLDS)
    held_out, guess = np.full((2, len(target)), np.nan, dtype=np.float32)

    def test_on(fold: int) -> tuple[int, pd.DataFrame]:
        test = blocks % _FOLDS == fold
        # Stopping on the test blocks would flatter the model, so other blocks decide when to stop.
        others = np.unique(blocks[~test])
        is_available = ~test & (drive_fold != fold)
        is_stopping = np.isin(blocks, others[fold :: _FOLDS + 1])
        # If the held-out drives took all those blocks, blocks that are left take their place.
        is_stopping = is_available & (
            is_stopping if (is_available & is_stopping).any() else blocks == blocks[is_available][0]
        )
        train = is_available & ~is_stopping
        booster = train_trees(
            numbers[train], target[train], boosting, seed, stop_on=(numbers[is_stopping], target[is_stopping])
        )
        rounds = booster.best_iteration + 1
        booster = booster[:rounds]
        is_unseen = test & (drive_fold == fold)
        if is_unseen.any():
            held_out[is_unseen] = booster.inplace_predict(numbers[is_unseen])
            guess[is_unseen] = target[is_available].mean()
        probed = sample_rows(np.flatnonzero(test), boosting.most_explained // 10, seed=seed)
        effects = booster.predict(xgboost_matrix(numbers[probed]), pred_contribs=True)[:, :-1]
        errors = target[probed] - booster.inplace_predict(numbers[probed])
        effects = np.column_stack([effects, effects.sum(axis=1)])
        return rounds, agreement(errors, effects, blocks[probed], drives[probed])

    step = "Testing the model on parts of the city that it has not seen"
    folds = []
    progress(0, step)
    for tested in in_threads(test_on, range(_FOLDS)):
        folds.append(tested)
        progress(0.65 * len(folds) / _FOLDS, step)
    rounds, agreements = zip(*folds, strict=True)
    return held_out, guess, pd.concat(agreements), int(np.median(rounds))


def train_trees(
    numbers: NDArray[np.float32],
    target: NDArray[np.float32],
    boosting: Boosting,
    seed: int,
    *,
    rounds: int | None = None,
    stop_on: tuple[NDArray[np.float32], NDArray[np.float32]] | None = None,
) -> "xgboost.Booster":
    xgboost = load_xgboost()

    settings: dict[str, Any] = {
        "eta": boosting.rate,
        "max_depth": boosting.depth,
        "min_child_weight": boosting.child_weight,
        "subsample": boosting.subsample,
        "max_bin": 128,
        "seed": seed,
        # One thread gives the same model on every machine, and tables this small gain little from more.
        "nthread": 1,
    }
    return xgboost.train(
        settings,
        xgboost_matrix(numbers, target),
        rounds or boosting.most_rounds,
        evals=[(xgboost_matrix(*stop_on), "stop")] if stop_on else None,
        early_stopping_rounds=boosting.patience if stop_on else None,
        verbose_eval=False,
    )


def interaction_strengths(
    booster: "xgboost.Booster", values: pd.DataFrame, count: int, seed: int
) -> pd.DataFrame:
    rows = sample_rows(np.arange(len(values)), count, seed=seed)
    joint = booster.predict(xgboost_matrix(values.to_numpy()[rows]), pred_interactions=True)[:, :-1, :-1]
    # XGBoost gives each member of a pair half of their joint effect.
    strengths = 2 * np.abs(joint).mean(axis=0)
    np.fill_diagonal(strengths, 0)
    return pd.DataFrame(strengths, index=values.columns, columns=values.columns)


def xgboost_matrix(
    numbers: NDArray[np.float32], target: NDArray[np.float32] | None = None
) -> "xgboost.DMatrix":
    xgboost = load_xgboost()

    return xgboost.DMatrix(numbers, target, nthread=1)
