"""Where values cluster, how effects differ from place to place, and whether places differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis import clusters as clustering
from streetsense.analysis import local_effects as regressing
from streetsense.analysis.comparison import Comparison
from streetsense.analysis.multiscale import Multiscale, multiscale_effects
from streetsense.analysis.regression.design import PAPER_PRESET, default_variables, paper_predictors
from streetsense.analysis.second_opinion import SecondOpinion, second_opinion
from streetsense.api.naming import AnyStudy, measures_named, outcome_named, study_named
from streetsense.api.results import Result, StudyResult, placed
from streetsense.errors import InputError
from streetsense.perception.whose_view import whose_shared_view
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True, repr=False, eq=False)
class ClusterResult(StudyResult):
    """Moran's I, and each site's local cluster."""

    study: Study
    of: str
    details: clustering.Clusters
    geoda: bool

    @property
    def moran_i(self) -> float:
        return self.details.test.moran_i

    @property
    def p(self) -> float:
        return self.details.test.p

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """Each place's position in `analysis.clusters.cluster_classes`."""
        return clustering.cluster_codes(self.details, self.study.describe(self.of), as_geoda=self.geoda)

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a site: its place's `value`, `local_moran_i`, `p`, `quadrant` and `cluster`."""
        return placed(clustering.cluster_table(self.study, self.of, self.details, as_geoda=self.geoda))

    @property
    def summary(self) -> str:
        measure = self.study.describe(self.of)
        counts = [
            f"{label} ({quadrant}): {np.sum(self.codes == code):,} of {self.details.places:,}"
            for code, (quadrant, label) in enumerate(clustering.quadrant_labels(measure).items())
        ]
        return "\n".join([clustering.moran_sentence(self.moran_i, self.p, measure), *counts])

    @property
    def notes(self) -> Sequence[str]:
        return self.details.notes


def clusters(
    study: AnyStudy,
    of: str | None = None,
    *,
    among: clustering.Among = clustering.Neighbourhood.among,
    neighbours: int | None = None,
    within: float | None = None,
    resolution: int | None = None,
    geoda: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> ClusterResult:
    """Where a measure's high and low values gather by more than chance: Moran's I and LISA.

    `of` is by default the first score. A site's neighbours are the nearest `neighbours` (by default eight),
    or all `within` so many metres. Districts, and hexagons of an H3 `resolution`, are neighbours if they
    touch. `geoda` marks clusters as GeoDa does: one-sided, and with no correction for testing so many.
    """
    study = study_named(study)
    of = outcome_named(study, of)
    neighbourhood = clustering.Neighbourhood(among, neighbours, within, resolution)
    found = clustering.find_clusters(study, of, neighbourhood, seed=_checked(seed), progress=progress)
    return ClusterResult(study, of, found, geoda)


@dataclass(frozen=True, repr=False, eq=False)
class LocalEffectsResult(StudyResult):
    """One model for the whole study (OLS), and one around each site (GWR or multiscale GWR)."""

    study: Study
    kernel: regressing.Kernel
    details: regressing.LocalEffects | Multiscale
    opinion: SecondOpinion

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a site: `residual`, GWR's `local_r2`, the intercept, the bandwidths, and each effect."""
        return placed(self.details.site_table(self.study))

    @property
    def predictors(self) -> pd.DataFrame:
        """A row a predictor: its overall effect, the spread of its local ones, and `varies_p`."""
        return self.details.table.join(self.details.effects.summary().add_prefix("local_"))

    @property
    def summary(self) -> str:
        found = self.details
        if isinstance(found, regressing.LocalEffects):
            bandwidths = f"bandwidth {self.kernel.words(found.bandwidth)}"
        else:
            each = [f"{self.study.describe(c).label} {n:,}" for c, n in found.table["bandwidth"].items()]
            bandwidths = (
                f"bandwidths in neighbours: {', '.join(each)}, intercept {found.intercept_bandwidth:,}"
            )

        def beside(measure: str, style: str) -> str:
            *simpler, (_, own) = found.models[measure].items()
            return (
                f"{own:{style}} ({', '.join(f'{name.upper()} {value:{style}}' for name, value in simpler)})"
            )

        return (
            f"{len(found.effects.rows):,} sites, {bandwidths}.\n"
            f"R² {beside('r2', '.3f')}, AICc {beside('aicc', ',.1f')}.\n"
            f"{self.verdict}"
        )

    @property
    def verdict(self) -> str:
        """Which effects vary, and which model to go by if GWR and multiscale GWR disagree."""
        if self.opinion.disagrees:
            return self.opinion.sentence
        return f"{regressing.variation_sentence(self.study, self.details)} {self.opinion.sentence}".strip()

    @property
    def notes(self) -> Sequence[str]:
        return self.details.notes


def local_effects(
    study: AnyStudy,
    of: str | None = None,
    *,
    on: str | Sequence[str] | None = None,
    kernel: regressing.KernelShape = regressing.Kernel.shape,
    fixed: bool = False,
    bandwidth: float | None = None,
    multiscale: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> LocalEffectsResult:
    """How each predictor relates to a measure, overall and from place to place: OLS and GWR.

    `on` is by default the indices but for buildings and roadway, or a table's own columns; "paper" is the
    Wuhan paper's eight. The `bandwidth` counts neighbours, or metres if `fixed`, and is by default the one
    with the lowest AICc. With `multiscale`, each predictor gets its own, which `predictors` lists.
    """
    study = study_named(study)
    of = outcome_named(study, of)
    predictors: Sequence[str]
    if isinstance(on, str) and on.lower() == PAPER_PRESET and on not in study.measures:
        predictors = paper_predictors(study, of)
    else:
        predictors = default_variables(study, of)[1] if on is None else measures_named(study, on)
    shape = regressing.Kernel(kernel, not fixed, bandwidth)
    found: regressing.LocalEffects | Multiscale
    fitting = part_of(progress, 0, 0.9)
    if multiscale:
        if shape != regressing.Kernel():
            raise InputError(
                "Multiscale GWR chooses an adaptive bisquare bandwidth for each predictor: "
                "give it no bandwidth, fixed distance or other kernel."
            )
        found = multiscale_effects(study, of, predictors, seed=_checked(seed), progress=fitting)
    else:
        found = regressing.local_effects(study, of, predictors, shape, seed=_checked(seed), progress=fitting)
    opinion = second_opinion(study, found, predictors, seed=seed, progress=part_of(progress, 0.9, 1))
    return LocalEffectsResult(study, shape, found, opinion)


@dataclass(frozen=True, repr=False, eq=False)
class CompareResult(Result):
    """Two to four studies or districts, on one footing."""

    of: list[str]
    details: Comparison

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each measure and pair: first minus second, its 95% range, a verdict and a sentence."""
        return self.details.differences(self.of)

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a site: the `side` that it is on, and its values as they were compared."""
        sides = [
            side.sites[["site", "lat", "lon", *self.of]].assign(side=side.name) for side in self.details.sides
        ]
        return placed(pd.concat(sides, ignore_index=True))

    @property
    def whose_view(self) -> str:
        return whose_shared_view(*(side.study for side in self.details.sides))

    @property
    def summary(self) -> str:
        return "\n".join(self.differences["sentence"])

    @property
    def notes(self) -> Sequence[str]:
        return self.details.notes


def compare(
    *places: AnyStudy | tuple[AnyStudy, str] | list[AnyStudy | tuple[AnyStudy, str]],
    of: str | Sequence[str] | None = None,
    mix_segmenters: bool = False,
    progress: Progress = silent,
) -> CompareResult:
    """Whether two to four places differ. Each is a study, `(study, district)` or `"study:district"`.

    `of` is by default the scores and indices. Scores from other rating sets are made again, and shares from
    different segmenters are withheld unless `mix_segmenters` is set. No study is changed.
    """
    from streetsense import comparing

    parts = [
        part_named(place) for given in places for place in (given if isinstance(given, list) else [given])
    ]
    found = comparing.compare(parts, mix_segmenters=mix_segmenters, progress=progress)
    return CompareResult(measures_named(parts[0][0], of or []) or found.main_columns, found)


def part_named(place: AnyStudy | tuple[AnyStudy, str]) -> tuple[Study, str]:
    """A place's study, and its district or ""."""
    if isinstance(place, str):
        # The first two characters are passed over, since they may be a Windows drive.
        name, _, district = place[2:].partition(":")
        place = place[:2] + name, district.strip()
    return (study_named(place[0]), place[1]) if isinstance(place, tuple) else (study_named(place), "")


def _checked(seed: int) -> int:
    if seed < 0:
        raise InputError("The seed cannot be negative: give 0 or more.")
    return seed
