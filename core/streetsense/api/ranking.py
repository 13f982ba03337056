"""A study's districts or streets, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from streetsense.analysis.districts import with_shapes
from streetsense.analysis.ranking import Ranking, rank_places
from streetsense.api.naming import AnyStudy, outcome_named, study_named
from streetsense.api.results import StudyResult
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True, repr=False, eq=False)
class RankingResult(StudyResult):
    """Districts or streets, each as the mean of its segments' estimates."""

    study: Study
    of: str
    details: Ranking

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a place, the worst first, with its shape: its `mean`, range and `verdict`."""
        return with_shapes(self.study, self.details.places.kind, self.details.table)

    @property
    def summary(self) -> str:
        return self.details.finding

    @property
    def notes(self) -> Sequence[str]:
        return self.details.notes


def ranking(
    study: AnyStudy, of: str | None = None, *, kind: str = "districts", progress: Progress = silent
) -> RankingResult:
    """The study's "districts" or "streets" from worst to best. `of` is by default the first score."""
    study = study_named(study)
    of = outcome_named(study, of)
    return RankingResult(study, of, rank_places(study, kind, of, progress=progress))
