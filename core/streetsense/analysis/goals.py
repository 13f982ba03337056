"""What a planner wants more of: a weighted blend of scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense import measures
from streetsense.analysis.directions import DirectionUnknownError, open_directions
from streetsense.analysis.features import explainable_columns, in_sentence, require_workable
from streetsense.errors import InputError, NotEnoughDataError, check_choice
from streetsense.measures.incidents import label_of
from streetsense.study.schema import BOOKKEEPING
from streetsense.study.store import Study

_TOP_SCORE = 10
# Ample for any proportion, and their sum cannot overflow.
_MOST_WEIGHT = 10**9
# A few streets have many times the expected count of incidents, and would leave the rest no room in a blend.
_WORST_INDEX_QUANTILE = 0.95


@dataclass(frozen=True)
class Goal:
    """Weights on columns. In a blend, each counts from 0 at its worst to 10 at its best."""

    label: str
    weights: dict[str, float]
    # For a user's own column; the catalogue knows which way our scores run.
    lower_is_better: bool = False
    # The worst and the best value of each column that is not one of our scores. `directed` fills them in.
    ends: dict[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        weights = self.weights.values()
        if not all(math.isfinite(weight) and weight >= 0 for weight in weights) or not any(weights):
            raise InputError("A goal's weights must be zero or more, and at least one must be above zero.")
        if max(weights) > _MOST_WEIGHT:
            raise InputError(f"A goal's weights count only in proportion: give none above {_MOST_WEIGHT:,}.")

    @property
    def direction(self) -> int:
        """Multiply the goal's score by this, and more is better."""
        only, *others = self.shares
        return -1 if self.lower_is_better or (not others and self._span(only) < 0) else 1

    @property
    def shares(self) -> dict[str, float]:
        """The weights that count, as fractions of their total."""
        total = sum(self.weights.values())
        return {column: weight / total for column, weight in self.weights.items() if weight}

    @property
    def coefficients(self) -> dict[str, float]:
        """How much the goal's score moves when each column moves by one."""
        shares = self.shares
        if len(shares) == 1:
            return shares
        return {column: share * _TOP_SCORE / self._span(column) for column, share in shares.items()}

    def score(self, table: pd.DataFrame) -> NDArray[np.float64]:
        """The goal's score for each row of sites or photos; NaN where a part is missing."""
        score = np.zeros(len(table))
        for column, coefficient in self.coefficients.items():
            values = table[column].to_numpy(dtype=float, na_value=np.nan)
            score += coefficient * (values - self._ends(column)[0] if len(self.shares) > 1 else values)
        return np.where(np.isfinite(score), score, np.nan)

    def part(self, study: Study, column: str) -> measures.Measure:
        """One of the goal's columns, running the way that the goal takes it to."""
        is_low = self.lower_is_better or self._span(column) < 0
        return replace(study.describe(column), good="low" if is_low else "high")

    def direction_sentence(self, study: Study) -> str:
        """Which way the user's columns are taken to run; "" for a goal of our scores alone."""
        parts = [self.part(study, column) for column in open_directions(study, self.shares)]
        return " ".join(f"For {in_sentence(part)}, {part.good}er is better." for part in parts)

    def _ends(self, column: str) -> tuple[float, float]:
        is_low = measures.describe(column).good == "low"
        return self.ends.get(column, (_TOP_SCORE, 0) if is_low else (0, _TOP_SCORE))

    def _span(self, column: str) -> float:
        worst, best = self._ends(column)
        return best - worst

    def measure(self, study: Study) -> measures.Measure:
        """How to label and colour the goal's score."""
        if len(self.coefficients) == 1:
            return self.part(study, next(iter(self.coefficients)))
        if not all(study.describe(column).is_score for column in self.coefficients):
            return measures.Measure("goal", f"{self.label} score", self.recipe(study), "Goals", good="high")
        return measures.Measure(
            "goal", f"{self.label} score", self.recipe(study), "Goals", measures.SCORE_UNIT, (0, 10), "high"
        )

    def recipe(self, study: Study) -> str:
        """The weights in words."""
        largest_first = sorted(self.shares.items(), key=lambda item: -item[1])
        parts = [(share, self.part(study, column)) for column, share in largest_first]
        return ", ".join(f"{share:.0%} {_wanted(part)}" for share, part in parts)


def _wanted(part: measures.Measure) -> str:
    """What a goal wants of one of its columns, such as "safe", "not depressing" or "low noise"."""
    if part.good != "low":
        return in_sentence(part)
    return f"{'not' if part.is_score else 'low'} {in_sentence(part)}"


def _blend(label: str, *weights: float) -> Goal:
    return Goal(label, dict(zip(("beautiful", "safe", "lively", "depressing"), weights, strict=True)))


# Table 4 of the Shenzhen paper.
GOALS = {
    "safety": _blend("Safety blend", 0.25, 0.40, 0.20, 0.15),
    "beauty": _blend("Beauty blend", 0.40, 0.25, 0.20, 0.15),
    "liveliness": _blend("Liveliness blend", 0.20, 0.30, 0.40, 0.10),
}


def has_main_scores(study: Study) -> bool:
    """Whether the study has the four scores, on our scale, that the three goals blend."""
    return all(d in study.measures and study.describe(d).is_score for d in measures.MAIN_DIMENSIONS)


def scores_to_explain(study: Study) -> list[str]:
    """The study's scores and own columns, likeliest outcome first. There is at least one."""
    named_as_ours = [column for column in study.measures if column in BOOKKEEPING]
    if found := explainable_columns(study.sites) + named_as_ours:
        return found
    raise NotEnoughDataError(
        f"{study.name} has no score that differs between sites: add photos, or import a table with a score."
    )


def available_goals(study: Study) -> dict[str, Goal]:
    """The three goals where the study can have them, then each score or own column by itself."""
    goals = dict(GOALS) if has_main_scores(study) else {}
    for column in scores_to_explain(study):
        goals.setdefault(column, Goal(study.describe(column).label, {column: 1.0}))
    return goals


def default_goal(study: Study) -> Goal:
    """Safe alone, or failing that the likeliest score, even in a study of one site."""
    columns = explainable_columns(study.sites) or study.measures or scores_to_explain(study)
    column = "safe" if "safe" in columns else columns[0]
    return Goal(study.describe(column).label, {column: 1.0})


def named_goal(study: Study, name: str) -> Goal:
    """One of `available_goals`."""
    goals = available_goals(study)
    if name in GOALS and name not in goals:
        study.require(*GOALS[name].weights)
    check_choice(name, goals, f"goal of {study.name}")
    return goals[name]


def directed(study: Study, goal: Goal, better: Mapping[str, measures.Better] | None = None) -> Goal:
    """The goal with the direction and range of each column that is not a score. None is ever guessed.

    Directions come from `better`, then from the goal's own `lower_is_better`, then from the study.
    """
    study.require(*goal.shares)
    require_workable(study.sites, *goal.shares)
    columns = open_directions(study, goal.shares)
    ends = dict(goal.ends)
    if goal.lower_is_better and not columns and any(study.describe(c).good == "high" for c in goal.shares):
        raise InputError("Our scores have a direction of their own: set one only for a column of yours.")
    for column in (column for column in columns if column not in ends):
        good = (better or {}).get(column, "low" if goal.lower_is_better else study.describe(column).good)
        if good not in ("high", "low"):
            raise DirectionUnknownError(column)
        values = study.sites[column].astype(float)
        low, high = map(float, values[np.isfinite(values)].agg(["min", "max"]))
        high = high if high > low else low + abs(low) + 1
        ends[column] = (low, high) if good == "high" else (high, low)
    for column in filter(label_of, goal.shares):
        worst = max(float(study.sites[column].quantile(_WORST_INDEX_QUANTILE)), 1.0)
        ends.setdefault(column, (worst, 0.0))
    return replace(goal, lower_is_better=False, ends=ends)
