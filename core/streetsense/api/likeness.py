"""Which photos look alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from streetsense.analysis.likeness.layout import (
    Layout,
    counted_layout,
    neighbour_gaps,
    place_photos,
    study_layout,
)
from streetsense.analysis.typologies import KINDS, Typology, street_types, study_types
from streetsense.api.naming import AnyStudy, measure_named, opened
from streetsense.api.results import StudyResult, placed
from streetsense.errors import InputError, check_choice
from streetsense.grammar import counted, listed
from streetsense.network.counting import counted_sites, left_out_notes
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd

# Each study's share of the fit, and its map on the page, would be too small with more.
MOST_OTHERS = 3


@dataclass(frozen=True, repr=False, eq=False)
class LookAlikesResult(StudyResult):
    """A point for each photo of `studies`, in which nearness means likeness. The axes mean nothing."""

    study: Study
    others: Sequence[Study]
    details: Layout

    @property
    def studies(self) -> list[Study]:
        return [self.study, *self.others]

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a point: its `study`, its row there as `photo`, its `site`, and `x` and `y` in the layout."""
        layout = self.details
        facts = {
            name: self.by_point([study.photo_facts[name] for study in self.studies])
            for name in ("site", "lat", "lon")
        }
        names = np.take([study.name for study in self.studies], layout.study)
        x, y = layout.positions.T
        return placed(pd.DataFrame({"study": names, "photo": layout.photo, **facts, "x": x, "y": y}))

    def by_point(self, of_photos: Sequence[ArrayLike]) -> NDArray[Any]:
        """Join one array for each study's photos into one for the layout's points."""
        layout = self.details
        return np.concatenate(
            [np.asarray(values)[layout.photo[layout.study == i]] for i, values in enumerate(of_photos)]
        )

    def place(self, embeddings: ArrayLike) -> NDArray[np.float32]:
        """The `x` and `y` of new photos, from the `embeddings` that `score_photos` gives."""
        return place_photos(self.details, self.studies, embeddings)

    def types(self, kind: str) -> Typology:
        """Street types of this kind, found among the sites of all the studies together, in their order."""
        check_choice(kind, KINDS, "kind of street type")
        if not self.others:
            return study_types(self.study, kind)
        columns = list(KINDS[kind].columns)
        return street_types(pd.concat([counted_sites(study)[columns] for study in self.studies]), kind=kind)

    def agreement(self, of: str) -> str:
        """In words, how little look-alikes differ in a measure, against any two photos."""
        column = measure_named(self.study, of)
        measure = self.study.describe(column)
        if not all(column in study.photos for study in self.studies):
            raise InputError(f"{measure.label} is not known for single photos: choose a score or an index.")
        values = self.by_point([study.photos[column] for study in self.studies]).astype(float)
        near, any_two = map(measure.format, neighbour_gaps(self.details, values, as_classes=False))
        return (
            f"{self._pairs} differ by {near} in {measure.label} on average, "
            f"against {any_two} for any two photos."
        )

    def group_agreement(self, groups: NDArray[np.integer]) -> str:
        """In words, how often look-alikes share a group. `groups` has a number for each point, or -1."""
        near, any_two = neighbour_gaps(self.details, np.where(groups < 0, np.nan, groups), as_classes=True)
        return (
            f"{self._pairs} are in the same group {1 - near:.0%} of the time, "
            f"against {1 - any_two:.0%} for any two photos."
        )

    @property
    def summary(self) -> str:
        names = listed([study.name for study in self.studies])
        lines = [f"Laid out {counted(len(self.details.photo), 'photo')} of {names}."]
        column = self.study.likeliest_outcome()
        if all(column in study.photos for study in self.studies):
            lines.append(self.agreement(column))
        return "\n".join(lines)

    @property
    def notes(self) -> Sequence[str]:
        return [note for study in self.studies for note in left_out_notes(study)]

    @property
    def _pairs(self) -> str:
        return f"Among these {len(self.details.photo):,} photos, a photo and its nearest look-alike"


def look_alikes(
    study: AnyStudy, *, together_with: AnyStudy | Sequence[AnyStudy] = (), progress: Progress = silent
) -> LookAlikesResult:
    """Lay out a study's photos and up to three others', so that look-alikes lie together (UMAP)."""
    given = [together_with] if isinstance(together_with, AnyStudy) else together_with
    if len(given) > MOST_OTHERS:
        raise InputError(f"Up to {MOST_OTHERS} other studies can be laid out with one: name fewer.")
    studies = [opened(one) for one in (study, *given)]
    if len({one.folder for one in studies}) < len(studies):
        raise InputError("A study is named twice, so each photo would find its own copy: name each once.")
    # The layout is the same whichever scores are shown, so the stored one serves all.
    first, *others = (one.with_scorer("") for one in studies)
    layout = counted_layout(study_layout(first, others=others, progress=progress), studies)
    return LookAlikesResult(studies[0], studies[1:], layout)
