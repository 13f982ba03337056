"""What goes with a score: boosted trees, checked on held-out parts of the city and explained by SHAP."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.boosting import (
    DEFAULT_PRESET,
    MOST_FITTED,
    Boosting,
    Preset,
    boosting_for,
    cross_validate,
    interaction_strengths,
    train_trees,
    xgboost_matrix,
)
from streetsense.analysis.copies import copies_note, copies_of
from streetsense.analysis.features import (
    explaining_columns,
    fullest_columns,
    is_workable,
    own_columns,
    require_workable,
    sample_rows,
    without_sources,
)
from streetsense.analysis.stats.held_out import clearly_help
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.estimation.offsets import drives_differ, drives_of, shared_drives
from streetsense.measures import describe
from streetsense.network.counting import counted_sites, left_out_digest
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.libraries import load_xgboost
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import xgboost

FEWEST_SITES = 60
MOST_FEATURES = 100


@dataclass(frozen=True)
class Drivers:
    """A model of one column. `r2` and `mae` are measured on blocks and drives that it had not seen.

    `values` and `shap` hold the explained sites, indexed by their position in the table that was fitted.
    For each, `base` plus its SHAP values is the model's prediction. Both are empty unless `is_valid`.
    """

    of: str
    features: list[str]
    sites: int
    fitted: int
    r2: float
    mae: float
    # The error of always guessing the mean of the other blocks.
    guess_mae: float
    # The features whose effects clearly held in held-out blocks.
    confirmed: list[str]
    boosting: Boosting
    rounds: int
    base: float
    values: pd.DataFrame
    shap: pd.DataFrame
    # The mean size of each pair's joint effect; the diagonal is zero.
    interactions: pd.DataFrame
    model: bytes
    # What was left out of the features, and why.
    notes: list[str]
    # False if the model tells drives apart, but not the sites of one drive.
    holds_within_drives: bool = True

    @property
    def is_valid(self) -> bool:
        """A model that predicts no better than a constant has nothing to explain."""
        return self.r2 > 0 and self.holds_within_drives

    @property
    def importance(self) -> pd.Series:
        """The mean size of each feature's effect, in the units of the score, largest first."""
        return self.shap.abs().mean().sort_values(ascending=False, kind="stable")

    @property
    def leading(self) -> list[str]:
        """The confirmed features, most important first: the ones worth putting into words."""
        return [feature for feature in self.importance.index if feature in self.confirmed]

    def partners(self, feature: str) -> list[str]:
        """The other features, by how much each changes this one's effect, strongest first."""
        return self.interactions[feature].drop(feature).sort_values(ascending=False).index.tolist()

    def predict(self, sites: pd.DataFrame) -> NDArray[np.float32]:
        """The model's score for any rows that have its features."""
        return self._booster.inplace_predict(_numbers(sites, self.features))

    def explain(self, sites: pd.DataFrame) -> pd.DataFrame:
        """SHAP values for any rows that have the model's features."""
        if not self.is_valid:
            raise NotEnoughDataError(
                "The model predicts unseen areas no better than a constant guess, so it explains nothing."
            )
        contributions = self._booster.predict(
            xgboost_matrix(_numbers(sites, self.features)), pred_contribs=True
        )
        return pd.DataFrame(contributions[:, :-1], index=sites.index, columns=self.features)

    @cached_property
    def _booster(self) -> "xgboost.Booster":
        xgboost = load_xgboost()

        # Rows are explained one by one, so threads do not change the answer.
        return xgboost.Booster(model_file=bytearray(zlib.decompress(self.model)))


def fit_drivers(
    sites: pd.DataFrame,
    xy: NDArray[np.float64],
    *,
    of: str,
    on: Sequence[str] | None = None,
    drives: NDArray[np.intp] | None = None,
    preset: Preset = DEFAULT_PRESET,
    seed: int = 0,
    progress: Progress = silent,
) -> Drivers:
    """Model the column `of` from the columns `on` (default: the shares, colour and texture).

    `drives` labels each site's outing, for a table that has lost the columns which tell it.

    At most 10,000 random sites are fitted and explained, so the cost stops growing with the city.

    The model is XGBoost's (Chen and Guestrin 2016), and the effects are TreeSHAP's (Lundberg and others
    2020).
    """
    features, notes = _checked_features(sites, of, on)
    target = sites[of].to_numpy(dtype=np.float32, na_value=np.nan)
    usable = np.flatnonzero(np.isfinite(target) & sites[features].notna().any(axis=1))
    if len(usable) < FEWEST_SITES:
        raise NotEnoughDataError(
            f"Finding drivers takes at least {FEWEST_SITES} sites with values, and there are {len(usable)}: "
            "add more sites."
        )
    rows = sample_rows(usable, MOST_FITTED, seed=seed)
    numbers = _numbers(sites.iloc[rows], features)
    target = target[rows]
    if np.ptp(target) == 0:
        raise NotEnoughDataError(f"{describe(of).label} is the same at every site: choose another measure.")

    boosting = boosting_for(len(rows), preset)
    drives = shared_drives((drives_of(sites) if drives is None else drives)[rows], len(rows))
    held_out, guess, agreements, rounds = cross_validate(
        numbers, target, xy[rows], drives, boosting, seed, progress
    )
    # The last column is that of all the features together.
    helps = clearly_help(agreements.iloc[:, :-1])
    helps_at_all = clearly_help(agreements.iloc[:, -1:])[0]
    tested = np.isfinite(held_out)
    errors = (target - held_out)[tested]
    # The mean of all sites knows the offsets of the held-out drives, which no model could.
    constant = guess if drives_differ(drives) else target.mean()
    r2 = float(1 - np.mean(errors**2) / max(np.mean((target - constant)[tested] ** 2), 1e-30))
    holds = not drives_differ(drives) or bool(helps_at_all)
    booster = train_trees(numbers, target, boosting, seed, rounds=rounds)
    nothing = pd.DataFrame(columns=features, dtype=np.float32)
    drivers = Drivers(
        of=of,
        features=features,
        sites=len(usable),
        fitted=len(rows),
        r2=r2,
        mae=float(np.abs(errors).mean()),
        guess_mae=float(np.abs(target - guess)[tested].mean()),
        confirmed=[],
        boosting=boosting,
        rounds=rounds,
        base=float(booster.predict(xgboost_matrix(numbers[:1]), pred_contribs=True)[0, -1]),
        values=nothing,
        shap=nothing,
        interactions=nothing,
        model=zlib.compress(booster.save_raw("ubj")),
        notes=notes,
        holds_within_drives=holds,
    )
    if not drivers.is_valid:
        return drivers

    progress(0.7, "Working out each feature's effect")
    explained = sample_rows(rows, boosting.most_explained, seed=seed)
    values = pd.DataFrame(_numbers(sites.iloc[explained], features), index=explained, columns=features)
    interactions = interaction_strengths(drivers._booster, values, boosting.interaction_sites, seed)
    confirmed = [feature for feature, helped in zip(features, helps, strict=True) if helped]
    return replace(
        drivers, confirmed=confirmed, values=values, shap=drivers.explain(values), interactions=interactions
    )


@stored(version=7, depends_on=[left_out_digest])
def study_drivers(
    study: Study,
    of: str,
    *,
    on: Sequence[str] | None = None,
    preset: Preset = DEFAULT_PRESET,
    progress: Progress = silent,
) -> Drivers:
    """`fit_drivers` on the study's sites that count."""
    study.require(of, *(on or ()))
    sites = counted_sites(study, without_sources(study, keeping=[of, *(on or ())]))
    return fit_drivers(sites, study.xy, of=of, on=on, preset=preset, progress=progress)


def _checked_features(sites: pd.DataFrame, of: str, on: Sequence[str] | None) -> tuple[list[str], list[str]]:
    missing = [describe(column).label for column in (of, *(on or ())) if column not in sites]
    if missing:
        raise NotEnoughDataError(f"The sites have no values for {', '.join(missing)}: choose other measures.")
    require_workable(sites, of, *(on or ()))
    if on is None:
        offered = explaining_columns(sites, of=of)
        unfit = [column for column in offered if not is_workable(sites[column])]
        features = fullest_columns(sites, [c for c in offered if c not in unfit], MOST_FEATURES)
        copies = copies_of(sites, of, [c for c in own_columns(sites) if c != of and c not in offered])
    elif of in on:
        raise InputError(f"{describe(of).label} cannot explain itself: take it out of the features.")
    else:
        unfit = []
        copies = copies_of(sites, of, on, exact=True)
        features = [column for column in dict.fromkeys(on) if column not in copies]
    notes = [copies_note([describe(c).label for c in copies], describe(of).label)] if copies else []
    notes += [f"{column} is left out: its numbers are too large or too small." for column in unfit]
    if not features:
        raise NotEnoughDataError(
            f"There are no element shares or other numeric columns to explain {describe(of).label} with: "
            f"build the study from photos, or import a table that has them. {' '.join(notes)}".strip()
        )
    if len(features) > MOST_FEATURES:
        raise InputError(f"Drivers take at most {MOST_FEATURES} features, not {len(features)}: choose fewer.")
    return features, notes


def _numbers(sites: pd.DataFrame, features: list[str]) -> NDArray[np.float32]:
    numbers = sites[features].to_numpy(dtype=np.float32, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)
