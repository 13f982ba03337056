"""What the driver models expect if a site's view changed, kept within what the study has seen."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense import measures
from streetsense.analysis.drivers import Drivers
from streetsense.analysis.goals import Goal
from streetsense.errors import InputError

# A change is made in this many steps, and stops at the last that is still a familiar view.
_STEPS = 20
# A view is familiar if it is as near to a known site as this share of them are to their nearest, going by a
# sample of so many.
_FAMILIAR_SHARE = 0.99
_SITES_PROBED = 300


@dataclass(frozen=True)
class GoalModel:
    """The driver models of a goal's parts. SHAP values add up, so new weights need no new fit."""

    goal: Goal
    # Only the parts whose models passed validation.
    parts: dict[str, Drivers]

    @property
    def seen(self) -> pd.DataFrame:
        """The features of a sample of the sites that the models learnt from."""
        return next(iter(self.parts.values())).values

    @property
    def confirmed(self) -> set[str]:
        """The features that held up in at least one part's validation."""
        return {feature for part in self.parts.values() for feature in part.confirmed}


@dataclass(frozen=True)
class WhatIf:
    """A changed view and its expected scores."""

    before: pd.Series
    after: pd.Series
    # How much of the change asked for stays among views that the study holds, from 0 to 1.
    reached: float
    # The expected change in each of the goal's parts that has a model, and in the goal.
    changes: dict[str, float]
    goal_change: float


def adjustable(model: GoalModel) -> pd.DataFrame:
    """The features that can be changed, surest and strongest first, with the `low` and `high` they span."""
    shares = [column for column in model.seen if column in measures.SHARES]
    ends = model.seen[shares or model.seen.columns].quantile([0.01, 0.99]).T.set_axis(["low", "high"], axis=1)
    influence = pd.concat(
        [abs(model.goal.coefficients[column]) * part.importance for column, part in model.parts.items()],
        axis=1,
    ).sum(axis=1)
    ends = ends[ends["high"] > ends["low"]]
    return ends.loc[sorted(ends.index, key=lambda f: (f not in model.confirmed, -influence[f]))]


def what_if(model: GoalModel, site: pd.Series, wanted: Mapping[str, float]) -> WhatIf:
    """Move a site's features towards `wanted`. Other shares give or take room, so the view stays whole.

    Trees cannot extrapolate, so the change stops where the view would lie further from every known site
    than 99% of known sites lie from their nearest.
    """
    ranges = adjustable(model)
    if unknown := [column for column in wanted if column not in ranges.index]:
        raise InputError(f"{measures.describe(unknown[0]).label} cannot be changed: it hardly varies here.")
    columns = list(dict.fromkeys(f for part in model.parts.values() for f in part.features))
    before = site[columns].astype(float)
    if not wanted:
        return WhatIf(before, before, 1.0, dict.fromkeys(model.parts, 0.0), 0.0)
    target = before.copy()
    for column, value in wanted.items():
        low, high = (
            np.fmin(ranges["low"][column], before[column]),
            np.fmax(ranges["high"][column], before[column]),
        )
        target[column] = np.clip(value, low, high)
    target = _with_total_kept(
        before, target, [column for column in wanted if target[column] != before[column]]
    )

    fractions = np.linspace(0, 1, _STEPS + 1)
    path = pd.DataFrame(before.to_numpy() + np.outer(fractions, target - before), columns=columns)
    familiar = _familiar(model.seen[ranges.index], path[ranges.index], ranges)
    last = _STEPS if familiar.all() else int(familiar.argmin()) - 1
    changes = {c: float(np.diff(part.predict(path.iloc[[0, last]]))[0]) for c, part in model.parts.items()}
    goal_change = sum(model.goal.coefficients[column] * change for column, change in changes.items())
    return WhatIf(before, path.iloc[last], float(fractions[last]), changes, goal_change)


def _with_total_kept(before: pd.Series, target: pd.Series, moved: list[str]) -> pd.Series:
    """The target, with the shares that were not `moved` scaled so that all add up to what they did."""
    shares = [column for column in before.index if column in measures.SHARES]
    if not moved or not shares:
        return target
    free = [column for column in shares if column not in moved]
    total = before[shares].sum()
    asked = target[moved].sum()
    others = before[free].sum()
    target[free] *= max(total - asked, 0) / (others or 1)
    target[shares] *= total / (target[shares].sum() or 1)
    return target


def _familiar(seen: pd.DataFrame, path: pd.DataFrame, ranges: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether each step lies among the known sites. The first step, the site itself, always does."""
    from scipy.spatial.distance import cdist

    units = 1 if seen.columns[0] in measures.SHARES else ranges["high"] - ranges["low"]
    known = (seen.fillna(seen.median()) / units).drop_duplicates().to_numpy()
    gaps = np.partition(cdist(known[:: len(known) // _SITES_PROBED + 1], known), 1, axis=1)[:, 1]
    distances = cdist(path.fillna(seen.median()) / units, known).min(axis=1)
    return distances <= max(np.quantile(gaps, _FAMILIAR_SHARE), distances[0])
