"""Layers of incidents as measures of a study, so that each can be a goal or a driver."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from streetsense.estimation.estimates import RANGE_ERRORS, Estimates, Fit
from streetsense.estimation.rates import two_sided_p
from streetsense.estimation.verdicts import RECORDS
from streetsense.measures import Measure, describe
from streetsense.measures.incidents import column_of, label_of
from streetsense.network.incidents import incident_labels, street_incidents
from streetsense.network.segments import study_network
from streetsense.study.store import Study

# Draws of each index's error, from which a street's or a district's error is summed.
_DRAWS = 64


@dataclass(frozen=True, kw_only=True)
class _WithIncidents(Study):
    """A view of `plain` in which each site has its segment's index, as `incidents:LABEL`."""

    plain: Study = field(compare=False, repr=False)

    @cached_property
    def sites(self) -> pd.DataFrame:
        return self._watched(self.plain.sites.assign(**self._indices))

    @cached_property
    def photos(self) -> pd.DataFrame:
        return self.plain.photos

    @cached_property
    def measures(self) -> list[str]:
        return [*self.plain.measures, *self._indices]

    @property
    def shows_knn(self) -> bool:
        return self.plain.shows_knn

    @property
    def fingerprint(self) -> str:
        return f"{self.plain.fingerprint}-{self._digest}"

    @property
    def is_edited(self) -> bool:
        return super().is_edited or self.plain.is_edited

    def describe(self, column: str) -> Measure:
        return describe(column) if label_of(column) else self.plain.describe(column)

    @cached_property
    def _indices(self) -> dict[str, np.ndarray]:
        of_site = study_network(self.plain).of_site
        columns = {
            column_of(label): street_incidents(self.plain, label).rows["index"].reindex(of_site).to_numpy()
            for label in incident_labels(self.plain)
        }
        return {column: values for column, values in columns.items() if np.isfinite(values).any()}

    @cached_property
    def _digest(self) -> str:
        content = b"".join(column.encode() + values.tobytes() for column, values in self._indices.items())
        return hashlib.sha256(content).hexdigest()[:16]


def with_incidents(study: Study) -> Study:
    """The study with a measure for each layer of incidents. They are counted on first use."""
    if isinstance(study, _WithIncidents) or not incident_labels(study):
        return study
    key = f"{study.key}-incidents"
    return _WithIncidents(study.folder, study.info, key, study.view_of or study, study.rescored, plain=study)


def without_incidents(study: Study) -> Study:
    """The study that `with_incidents` was given."""
    return study.plain if isinstance(study, _WithIncidents) else study


@dataclass(frozen=True)
class _IndexEstimates(Estimates):
    note: str = ""

    @property
    def notes(self) -> list[str]:
        """Records owe nothing to the outings on which the photos were taken."""
        return [self.note]

    def with_verdicts(
        self,
        places: pd.DataFrame,
        passes: pd.DataFrame,
        *,
        is_clear: ArrayLike,
        critical_z: float = RANGE_ERRORS,
    ) -> pd.DataFrame:
        return (
            super()
            .with_verdicts(places, passes, is_clear=is_clear, critical_z=critical_z)
            .assign(evidence=RECORDS)
        )


def index_estimates(study: Study, label: str) -> Estimates:
    """A layer's index as the estimates of the segments that have sites. It needs no model of the photos."""
    network = study_network(study)
    incidents = street_incidents(study, label)
    sites = np.bincount(network.of_site + 1, minlength=len(network.segments) + 1)[1:]
    rows = (
        incidents.rows.assign(sites=sites, length_m=network.segments["length_m"]).query("sites > 0").dropna()
    )
    seen = rows[["sites", "length_m"]].assign(
        mean=rows["count"] / rows["expected"],
        estimate=rows["index"],
        p=two_sided_p(rows["count"].to_numpy(), rows["expected"].to_numpy() * incidents.typical_index),
        model_error=rows["error"],
        hidden_error=0.0,
        doubt=0.0,
    )
    errors = np.random.default_rng(0).standard_normal((len(seen), _DRAWS)).astype(np.float16)
    passes = pd.DataFrame({"segment": [], "outing": []}, dtype=int).assign(value=0.0)
    fit = Fit(len(sites), seen, passes, incidents.typical_index, {}, errors, np.zeros_like(errors))
    return _IndexEstimates(fit, "low", (0, np.inf), incidents.note)
