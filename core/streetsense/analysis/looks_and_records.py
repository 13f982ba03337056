"""Where streets look poor, where incidents are recorded, and where the two differ."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetsense.analysis.directions import DirectionUnknownError
from streetsense.errors import NotEnoughDataError
from streetsense.estimation.estimates import RANGE_ERRORS
from streetsense.measures import Measure
from streetsense.network.estimates import street_estimates
from streetsense.network.incidents import Incidents, street_incidents
from streetsense.network.segments import study_network
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

BOTH = "both"
LOOKS_ONLY = "looks only"
RECORDS_ONLY = "records only"
NEITHER = "neither"
NO_DATA = "no data"
# A segment looks poor if its estimate is among this share of the study's worst.
POOR_SHARE = 0.25
_FEWEST_SEGMENTS = 10
# Rank correlations below these sizes are called none and weak.
_NONE = 0.1
_WEAK = 0.3
# Nor is a link claimed within so many standard errors of none. Two are too few, as neighbours are alike.
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class LooksAndRecords:
    """`rows` has each segment's `estimate`, `count`, `expected` and `index`, and its `flagged_by`.

    `correlation` is Spearman's, between looking worse and a higher index.
    """

    measure: Measure
    incidents: Incidents
    rows: pd.DataFrame
    correlation: float

    @property
    def looks(self) -> str:
        """Such as "least safe"."""
        if not self.measure.is_score:
            return f"worst for {self.measure.label}"
        return f"{'least' if self.measure.good == 'high' else 'most'} {self.measure.high_word}"

    @property
    def classes(self) -> dict[str, str]:
        """Each value of `flagged_by`, in words."""
        return {
            BOTH: f"Looks {self.looks}, many recorded",
            LOOKS_ONLY: f"Looks {self.looks}, not many recorded",
            RECORDS_ONLY: "Looks better, many recorded",
            NEITHER: "Neither",
        }

    @property
    def finding(self) -> str:
        counts = self.rows["flagged_by"].value_counts()
        size = abs(self.correlation)
        both, looks, records = (counts.get(name, 0) for name in (BOTH, LOOKS_ONLY, RECORDS_ONLY))
        way = f"Streets that look worse have {'more' if self.correlation > 0 else 'fewer'} records"
        compared = len(self.rows) - counts.get(NO_DATA, 0)
        least = max(_NONE, _STANDARD_ERRORS / np.sqrt(compared))
        link = way if size >= least else "There is no clear link between looks and records"
        if least <= size < _WEAK:
            link += ", but the link is weak"
        return (
            f"Records of {self.incidents.label} are more than expected on {both:,} of the {both + looks:,} "
            f"segments that look {self.looks}, and on {records:,} of the {compared - both - looks:,} "
            "that look better. "
            f"{link} (rank correlation {np.nan_to_num(self.correlation):z.2f})."
        )


def looks_and_records(study: Study, label: str, of: str, *, progress: Progress = silent) -> LooksAndRecords:
    """Set each segment's estimate of a measure beside its count of the incidents with this label.

    Records are many where the 80% range of the index lies above 1.
    """
    measure = study.describe(of)
    if measure.good is None:
        raise DirectionUnknownError(of)
    incidents = street_incidents(study, label, progress=part_of(progress, 0, 0.5))
    estimate = street_estimates(study, of, progress=part_of(progress, 0.5, 1)).rows["estimate"]
    rows = incidents.rows[["count", "expected", "index"]].assign(estimate=estimate)
    has_both = rows.notna().all(axis="columns")
    if has_both.sum() < _FEWEST_SEGMENTS:
        raise study_network(study).too_few(
            f"Fewer than {_FEWEST_SEGMENTS} segments of {study.name} have a score and a count of {label}",
            "add records that cover its streets",
        )
    badness = (-estimate if measure.good == "high" else estimate)[has_both]
    if badness.nunique() == 1:
        raise NotEnoughDataError(f"All these streets have the same {measure.label}: choose another measure.")
    is_poor = (badness.rank(pct=True) > 1 - POOR_SHARE).reindex(rows.index, fill_value=False)
    has_many = rows["index"] - RANGE_ERRORS * incidents.rows["error"] > 1
    rows["flagged_by"] = np.select(
        [~has_both, is_poor & has_many, is_poor, has_many], [NO_DATA, BOTH, LOOKS_ONLY, RECORDS_ONLY], NEITHER
    )
    correlation = pd.DataFrame({"looks": badness, "records": rows["index"]}).corr("spearman").iloc[0, 1]
    return LooksAndRecords(measure, incidents, rows, float(correlation))
