"""One estimate a segment, with its range, its verdict and its draws."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from streetsense.estimation import verdicts, wording
from streetsense.measures import Better

# Standard errors on either side of an estimate, for its 80% and its 95% range.
RANGE_ERRORS = NormalDist().inv_cdf(0.9)
WIDE_RANGE_ERRORS = NormalDist().inv_cdf(0.975)
# A note says so if outings or cameras are unknown for this share of a study, or less was seen twice.
_WORTH_A_NOTE = 0.1
# A gap that is less than this share of the typical value is an error of floating-point arithmetic.
_ROUNDING_SHARE = 1e-9


@dataclass(frozen=True)
class Fit:
    """What is stored of the model, in the values' own unit.

    `seen` is indexed by the rows of the segments that have data. Its columns are:

        sites, length_m  how much there is of the segment
        mean, estimate   the plain mean of its sites, and the model's prediction
        p                the p-value of the test that it is typical
        model_error      the estimate's standard error
        hidden_error     the further error that comes from not knowing the outings
        doubt            the further error under the cautious fit and from unnamed cameras, for tests only

    `passes` has each known `outing`'s `value` on each `segment`, less the light and camera that the outing's
    other streets show.
    """

    segments: int
    seen: pd.DataFrame
    passes: pd.DataFrame
    typical: float  # the median estimate
    deviations: dict[str, float]  # the standard deviation of each of the model's effects
    standardised_errors: NDArray[np.float16]  # a row for each of `seen`, and a column a draw (48 to 200)
    standardised_doubts: NDArray[np.float16]  # the same for the further error under the cautious fit
    unnamed_share: float = 0.0  # of the passes, whose outing is one of several and has no named camera

    def errors(self) -> NDArray[np.float32]:
        """Draws of the truth less the estimate, without what unknown outings add."""
        return self.standardised_errors * self.seen["model_error"].to_numpy(np.float32)[:, None]

    def cautious_errors(self) -> NDArray[np.float32]:
        """Draws of the further error under the cautious fit, in which light and camera vary the most."""
        return self.standardised_doubts * self.seen["doubt"].to_numpy(np.float32)[:, None]


@dataclass(frozen=True)
class Estimates:
    """A fit, read with the end of the scale that is `good`, and with ranges that keep within `bounds`."""

    fit: Fit
    good: Better = "high"
    bounds: tuple[float, float] | None = None

    @property
    def typical(self) -> float:
        return self.fit.typical

    @property
    def least_gap(self) -> float:
        """A gap from the typical value that is no larger than this is only rounding."""
        return _ROUNDING_SHARE * abs(self.typical)

    @property
    def notes(self) -> list[str]:
        """What a reader should know of the outings behind these estimates."""
        seen = self.rows[self.rows["sites"] > 0]
        if (seen["outings"] == 0).mean() > _WORTH_A_NOTE:
            return [wording.UNKNOWN_OUTINGS_NOTE]
        applies = {
            wording.UNNAMED_CAMERAS_NOTE: self.fit.unnamed_share > _WORTH_A_NOTE,
            wording.ONE_OUTING_NOTE: (seen["outings"] == 1).mean() > 1 - _WORTH_A_NOTE,
        }
        return [note for note in applies if applies[note]]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A row a segment: `sites`, `outings`, `mean`, `estimate`, `error`, `low` and `high` (80%), and `p`.

        `verdict`, `standing` and `evidence` are as in `verdicts`.
        """
        seen = self.fit.seen
        passes = self.fit.passes
        error = np.hypot(seen["model_error"], seen["hidden_error"])
        table = self.with_verdicts(
            seen[["sites", "mean", "estimate", "p"]].assign(error=error),
            passes.rename(columns={"segment": "place"}).assign(share=1.0),
            is_clear=verdicts.discoveries(seen["p"].to_numpy()),
        )
        return with_unseen(table, self.fit.segments)

    def draws(self) -> NDArray[np.float32]:
        """Plausible true values, a row a draw and a column a segment; NaN where there is no data.

        Segments that share an outing or a street err together, so sum these, not the segments' own errors.
        """
        seen = self.fit.seen
        errors = self.fit.errors()
        hidden = np.random.default_rng(0).standard_normal(errors.shape, np.float32)
        errors += hidden * seen["hidden_error"].to_numpy(np.float32)[:, None]
        draws = np.full((errors.shape[1], self.fit.segments), np.nan, np.float32)
        draws[:, seen.index] = seen["estimate"].to_numpy(np.float32) + errors.T
        return draws

    def is_worse(self, values: pd.Series) -> pd.Series:
        """Whether each lies on the bad side of the typical value."""
        return (values < self.typical) == (self.good == "high")

    def with_verdicts(
        self,
        places: pd.DataFrame,
        passes: pd.DataFrame,
        *,
        is_clear: ArrayLike,
        critical_z: float = RANGE_ERRORS,
    ) -> pd.DataFrame:
        """Add a range and a verdict to places that have an `estimate` and a standard `error`.

        The range is estimate ± `critical_z` · error. `passes` has each outing's `value` at each `place`, and
        the `share` of the place that it saw. `is_clear` says which places passed their test.
        """
        estimate = places["estimate"]
        margin = critical_z * places["error"]
        gap = estimate - self.typical
        misses_typical = gap.abs() > margin.clip(lower=self.least_gap)
        standing = verdicts.standings(self.is_worse(estimate), misses_typical, is_clear)
        least, most = self.bounds or (-np.inf, np.inf)
        return places.assign(
            outings=passes["place"].value_counts().reindex(places.index, fill_value=0),
            estimate=estimate.clip(least, most),
            low=(estimate - margin).clip(least, most),
            high=(estimate + margin).clip(least, most),
            verdict=verdicts.verdicts_of(standing),
            standing=standing,
            evidence=verdicts.evidence(
                gap.where(standing != verdicts.UNCLEAR, 0), passes.assign(gap=passes["value"] - self.typical)
            ),
        )


def with_unseen(places: pd.DataFrame, count: int) -> pd.DataFrame:
    """The table with a row for each of `count` places. Those that it lacked are marked as having no data."""
    counts = dict.fromkeys(places.columns.intersection(["sites", "outings", "segments"]), 0)
    words = {"verdict": verdicts.NO_DATA, "standing": verdicts.NO_DATA, "evidence": ""}
    return places.reindex(range(count)).fillna(counts | words).astype(dict.fromkeys(counts, int))
