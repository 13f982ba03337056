"""The Map page's filters, which apply to whatever it shows: streets, sites or districts."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import ArrayLike, NDArray

from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.shell.address import link, linked, linked_choices
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.findings import findings_of
from streetsense.dashboard.workspace.sources import group_means, values_of, walked_segments
from streetsense.estimation.wording import verdict_words
from streetsense.inspection.findings import problem_labels
from streetsense.measures import Measure
from streetsense.study.store import Study

_RANGE = "range-"


@dataclass(frozen=True)
class Filters:
    """Only those that the user has narrowed. `ranges` are in stored units."""

    ranges: tuple[tuple[str, float, float], ...] = ()
    days: tuple[date, date] | None = None
    verdicts: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()

    def sites(self, study: Study) -> NDArray[np.bool_]:
        """Which sites pass."""
        shown = self._in_time(study) & self._with_findings(study)[network_of(study).of_site]
        for column, low, high in self.ranges:
            values = values_of(study, column)
            shown &= (values >= low) & (values <= high)
        return shown

    def groups(
        self, study: Study, of_site: NDArray[np.integer], column: str, own: ArrayLike
    ) -> NDArray[np.bool_]:
        """Which streets or districts pass: by their `own` values of `column`, else by their sites."""
        own = np.asarray(own, dtype=float)
        shown = np.ones(len(own), bool)
        if self.days:
            shown &= group_means(self._in_time(study).astype(float), of_site, len(own)) > 0
        if self.findings:
            is_found = self._with_findings(study)[network_of(study).of_site]
            shown &= group_means(is_found.astype(float), of_site, len(own)) > 0
        for name, low, high in self.ranges:
            values = own if name == column else group_means(values_of(study, name), of_site, len(own))
            shown &= (values >= low) & (values <= high)
        return shown

    def streets(self, study: Study, column: str, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """Which segments pass, given their estimates of `column`."""
        # A segment may have a finding from the map, and no site.
        shown = replace(self, findings=()).groups(study, network_of(study).of_site, column, rows["estimate"])
        shown &= self._with_findings(study)[:-1]
        if self.verdicts or self.findings:  # As the overview counts them.
            shown &= walked_segments(study)
        if self.verdicts:
            shown &= rows["verdict"].isin(self.verdicts).to_numpy()
        return shown

    def sites_on_streets(self, study: Study, column: str, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """Which sites lie on a segment that passes. One on no segment passes only if nothing is filtered."""
        is_passed = np.append(self.streets(study, column, rows), self == Filters())
        shown: NDArray[np.bool_] = is_passed[network_of(study).of_site] & self._in_time(study)
        return shown

    def _with_findings(self, study: Study) -> NDArray[np.bool_]:
        """Which segments have one of the findings. A last entry stands for the sites that are on none."""
        is_passed = np.full(len(network_of(study).segments) + 1, not self.findings)
        if self.findings:
            found = findings_of(study)
            is_passed[found["row"][found["counts"] & found["finding"].isin(self.findings)]] = True
        return is_passed

    def _in_time(self, study: Study) -> NDArray[np.bool_]:
        days = _days(study)
        if self.days is None or days is None:
            return np.ones(len(study.sites), bool)
        return np.array(days.between(*map(pd.Timestamp, self.days)))


def choose_filters(study: Study, measure: Measure, *, on_streets: bool) -> Filters:
    """The filters' widgets."""
    verdicts = findings = []
    if on_streets:
        words = {verdict: word for verdict, word in verdict_words(measure).items() if verdict != "no data"}
        verdicts = linked_choices("Only streets that are", words, key="verdict", placeholder="Any verdict")
    if on_streets or study.has_findings:
        problems = problem_labels(study)
        label = "Only streets with" if on_streets else "Only places with"
        findings = linked_choices(label, problems, key="finding", placeholder="Any finding")
    labels = {name: study.describe(name).label for name in study.measures}
    others = linked_choices("Also filter by", labels, key="also", placeholder="Another measure")
    ranges = [_choose_range(study, column) for column in dict.fromkeys([measure.column, *others])]
    taken = None
    days = _days(study)
    if days is not None:
        span = (days.min().date(), days.max().date())
        taken = linked(st.slider, "Taken", key="taken", default=span, min_value=span[0], max_value=span[1])
        taken = None if taken == span else taken
    return Filters(tuple(filter(None, ranges)), taken, tuple(verdicts), tuple(findings))


def has_ranges() -> bool:
    """Whether the address narrows any measure's range, shown or not."""
    return any(key.startswith(_RANGE) for key in st.query_params)


def clear_filters() -> None:
    keys = [key for key in st.query_params if key.startswith(_RANGE)]
    link(**dict.fromkeys([*keys, "verdict", "finding", "also", "taken"]))


def _choose_range(study: Study, column: str) -> tuple[str, float, float] | None:
    measure = study.describe(column)
    values = values_of(study, column)
    values = values[np.isfinite(values)] * measure.shown_factor
    if not len(values) or not 0 < np.ptp(values) < 1e15:
        return None
    low, high = (0.0, 10.0) if measure.is_score else (values.min(), values.max())
    # Round ends and steps, which the address and the slider both keep exactly.
    digits = int(1 - np.floor(np.log10((high - low) / 5)))
    step = 10.0**-digits
    whole = (
        round(float(np.floor(low / step) * step), digits),
        round(float(np.ceil(high / step) * step), digits),
    )
    limits = {"min_value": whole[0], "max_value": whole[1], "step": step, "format": f"%.{max(digits, 0)}f"}
    low, high = linked(st.slider, plain(measure.title), key=_RANGE + column, default=whole, **limits)
    return None if (low, high) == whole else (column, low / measure.shown_factor, high / measure.shown_factor)


@cached
def _days(study: Study) -> pd.Series | None:
    """The day of each site, if they differ."""
    dates = study.sites.get("date")
    if dates is None or dates.dtype.kind != "M":
        return None
    days = dates.dt.tz_localize(None).dt.normalize()
    return days if days.nunique() > 1 else None
