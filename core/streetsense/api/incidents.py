"""How streets look, beside the incidents that are recorded on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from streetsense.analysis.looks_and_records import LooksAndRecords, looks_and_records
from streetsense.api.naming import AnyStudy, outcome_named, study_named
from streetsense.api.results import StudyResult
from streetsense.errors import NotEnoughDataError, check_choice
from streetsense.network.incidents import incident_labels
from streetsense.network.segments import study_network
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True, repr=False, eq=False)
class IncidentsResult(StudyResult):
    """Counts along the segments. It holds no single record."""

    study: Study
    of: str
    label: str
    details: LooksAndRecords

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a segment, with its line: `count`, `expected`, `index`, `estimate` and `flagged_by`."""
        segments = study_network(self.study).table
        own = segments.filter(["segment", "source_id", "name", "length_m", "geometry"]).round({"length_m": 1})
        return own.join(self.details.rows.round(2))

    @property
    def summary(self) -> str:
        return self.details.finding

    @property
    def notes(self) -> Sequence[str]:
        incidents = self.details.incidents
        on_streets = f"{incidents.rows['count'].sum():,.0f} of the {incidents.total:,.0f} lie on the streets."
        return [incidents.note] if study_network(self.study).is_lone.any() else [on_streets, incidents.note]


def incidents(
    study: AnyStudy, of: str | None = None, *, label: str | None = None, progress: Progress = silent
) -> IncidentsResult:
    """Where streets look poor, where incidents are recorded, and where the two differ.

    `label` is by default the first layer of incidents, and `of` the first score.
    """
    study = study_named(study)
    labels = incident_labels(study)
    if not labels:
        raise NotEnoughDataError(
            f"{study.name} has no incidents: add a layer, such as crimes, collisions or complaints.",
            command="layer",
        )
    label = label or labels[0]
    of = outcome_named(study, of)
    check_choice(label, labels, f"label of {study.name}'s incidents")
    return IncidentsResult(study, of, label, looks_and_records(study, label, of, progress=progress))
