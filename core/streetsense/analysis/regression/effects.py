"""Local coefficients as planners read them: where to trust them, and in what units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.measures import Measure
from streetsense.study.store import Study

# The usual limit for a variance inflation factor. Beyond it, a site's predictors cannot be told apart.
LOCAL_VIF_LIMIT = 10
# An effect is stated for the power of ten that is nearest to this many standard deviations of its predictor.
_STEP_DEVIATIONS = 1.3


@dataclass(frozen=True)
class EffectMap:
    """A row for each of the study's sites in `rows`, and a column a predictor, in standard deviations."""

    outcome: str
    predictors: tuple[str, ...]
    rows: NDArray[np.int32]
    coefficients: NDArray[np.float32]  # NaN where the predictor does not vary nearby
    errors: NDArray[np.float32]
    collinear: NDArray[np.bool_]
    critical_t: NDArray[np.float64]
    unit_effects: NDArray[np.float64]  # as in `Design`
    outcome_sd: float
    residuals: NDArray[np.float32]  # in the outcome's own units
    intercepts: NDArray[np.float32]
    intercept_errors: NDArray[np.float32]

    @property
    def significant(self) -> NDArray[np.bool_]:
        return np.abs(self.coefficients) > self.critical_t * self.errors

    @property
    def trusted(self) -> NDArray[np.bool_]:
        """Significant, and not tangled up with the other predictors nearby."""
        return self.significant & ~self.collinear

    @property
    def strongest(self) -> NDArray[np.intp]:
        """For each site, the trusted predictor with the largest coefficient; failing any, the largest t."""
        sizes = np.where(self.trusted, np.abs(self.coefficients), 0)
        likeliest = np.nan_to_num(np.abs(self.coefficients) / self.errors.clip(min=1e-12)).argmax(axis=1)
        return np.where(sizes.any(axis=1), sizes.argmax(axis=1), likeliest)

    def summary(self) -> pd.DataFrame:
        """A row a predictor: its coefficients' spread, and the shares of sites where they are trusted."""
        table = pd.DataFrame(self.coefficients, columns=list(self.predictors), dtype=float)
        trusted = self.trusted
        return (
            table.agg(["mean", "std", "min", "median", "max"])
            .T.assign(positive=(trusted & (self.coefficients > 0)).mean(axis=0))
            .assign(negative=(trusted & (self.coefficients < 0)).mean(axis=0))
            .assign(collinear=self.collinear.mean(axis=0))
        )

    def along_sites(self, study: Study, values: NDArray[np.generic]) -> NDArray[np.float64]:
        """Values for the model's sites, spread over all the study's, with NaN for those left out."""
        spread = np.full(len(study.sites), np.nan)
        spread[self.rows] = values
        return spread

    def site_table(self, study: Study) -> pd.DataFrame:
        """A row a site, for export."""
        columns: dict[str, object] = {"residual": self.residuals}
        columns["strongest"] = np.array(self.predictors, dtype=object)[self.strongest]
        columns["strongest_is_firm"] = self.trusted.any(axis=1)
        columns |= {"intercept": self.intercepts, "intercept_error": self.intercept_errors}
        significant = self.significant
        for number, name in enumerate(self.predictors):
            columns |= {
                f"{name}_coefficient": self.coefficients[:, number],
                f"{name}_error": self.errors[:, number],
                f"{name}_per_unit": self.coefficients[:, number] * self.unit_effects[number],
                f"{name}_significant": significant[:, number],
                f"{name}_collinear": self.collinear[:, number],
            }
        return study.sites[["site", "lat", "lon"]].iloc[self.rows].reset_index(drop=True).assign(**columns)


@dataclass(frozen=True)
class Step:
    """A round increase in a predictor, of a size that the study has seen."""

    words: str  # "Ten percentage points more greenery"
    unit: str  # "points of Safe score"
    factor: float  # turns a standardised coefficient into the change that goes with this step

    def change(self, coefficient: float) -> str:
        """The change in the outcome, signed and to two figures."""
        text = np.format_float_positional(coefficient * self.factor, 2, fractional=False, trim="-", sign=True)
        return text.replace("-", "−")

    def sentence(self, change: str, where: str) -> str:
        return f"{self.words} goes with {change} {self.unit} {where}"


def step_of(study: Study, effects: EffectMap, number: int) -> Step:
    """How to read the coefficients of the predictor at this position."""
    predictor = study.describe(effects.predictors[number])
    outcome = study.describe(effects.outcome)
    spread = effects.outcome_sd / effects.unit_effects[number]
    size = 10.0 ** round(np.log10(_STEP_DEVIATIONS * spread))
    if predictor.shown_factor == 100:
        size = 0.1 if size >= 0.1 else 0.01
        words = (
            f"{'Ten percentage points' if size == 0.1 else 'One percentage point'} more {_name(predictor)}"
        )
    elif predictor.is_score:
        size = 1.0
        words = f"One point more of {predictor.label} score"
    else:
        words = f"{size:,g} more {_name(predictor)}"
    if outcome.is_score:
        unit = f"points of {outcome.label} score"
    else:
        unit = f"{'points of' if outcome.shown_factor == 100 else 'in'} {_name(outcome)}"
    return Step(words, unit, size * float(effects.unit_effects[number]) * outcome.shown_factor)


def _name(measure: Measure) -> str:
    """Our own labels lose their capital inside a sentence. A user's column keeps its spelling."""
    return measure.label if measure.label == measure.column else measure.label.lower()
