"""Why streets score as they do, and what kinds of street there are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from streetsense.analysis.boosting import DEFAULT_PRESET, Preset
from streetsense.analysis.dependence import dependence_sentence, fit_sentence
from streetsense.analysis.drivers import Drivers, study_drivers
from streetsense.analysis.goals import (
    GOALS,
    Goal,
    available_goals,
    default_goal,
    named_goal,
    scores_to_explain,
)
from streetsense.analysis.typologies import KindName, TypeFit, Typology, default_kind, study_type_fit
from streetsense.api.naming import AnyStudy, measure_named, measures_named, study_named
from streetsense.api.results import StudyResult, placed
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.network.counting import counted_sites, left_out_notes, left_out_reasons
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd

# "safety", "beauty" or "liveliness"; one column; or weights on columns.
AnyGoal: TypeAlias = Goal | str | Mapping[str, float] | None


@dataclass(frozen=True, repr=False, eq=False)
class DriversResult(StudyResult):
    """Boosted trees, tested on parts of the city that they had not seen, and explained by SHAP."""

    study: Study
    details: Drivers

    @property
    def r2(self) -> float:
        return self.details.r2

    @property
    def importance(self) -> pd.Series:
        """The mean size of each feature's effect, largest first."""
        return self.details.importance.dropna()

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row an explained site, with `shap_FEATURE`. Empty if the model is no better than a guess."""
        shap = self.details.shap
        return placed(
            self.study.sites[["site", "lat", "lon"]].iloc[shap.index].join(shap.add_prefix("shap_"))
        )

    @property
    def summary(self) -> str:
        found = self.details
        effects = [dependence_sentence(found, f, describe=self.study.describe) for f in found.leading]
        return "\n".join([fit_sentence(found), *effects])

    @property
    def notes(self) -> Sequence[str]:
        return [*left_out_notes(self.study), *self.details.notes]


def drivers(
    study: AnyStudy,
    of: str | None = None,
    *,
    on: str | Sequence[str] | None = None,
    preset: Preset = DEFAULT_PRESET,
    progress: Progress = silent,
) -> DriversResult:
    """What in the view goes with a score: XGBoost and SHAP.

    `of` is by default the first score, and `on` the element shares, colour, texture and a table's own
    columns. A copy of `of` is never among them. The "paper" preset grows the Shenzhen paper's deep trees.
    """
    study = study_named(study)
    of = measure_named(study, of) if of else scores_to_explain(study)[0]
    features = measures_named(study, on) if on else None
    return DriversResult(study, study_drivers(study, of, on=features, preset=preset, progress=progress))


@dataclass(frozen=True, repr=False, eq=False)
class StreetTypesResult(StudyResult):
    """A study's sites, sorted into named types."""

    study: Study
    details: Typology
    fit: TypeFit

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a site, with its `type`."""
        return placed(self.study.sites[["site", "lat", "lon"]].assign(type=self.details.site_types))

    @property
    def profile(self) -> pd.DataFrame:
        """A row a type: the means of what it was grouped by, then of the scores."""
        return self.details.profile

    @property
    def summary(self) -> str:
        types = self.details
        sizes = [
            f"{name}: {counted(int(size), 'site')}"
            for name, size in zip(types.names, types.sizes, strict=True)
        ]
        return "\n".join([f"{self.study.name} has {len(sizes)} types of street.", *sizes])

    @property
    def notes(self) -> Sequence[str]:
        untyped = (self.details.labels < 0).sum() - len(left_out_reasons(self.study))
        lacking = [f"Sites left out for lack of values: {untyped:,}."] if untyped else []
        return [*left_out_notes(self.study), *lacking]


def street_types(
    study: AnyStudy, *, kind: KindName | None = None, count: int | None = None, progress: Progress = silent
) -> StreetTypesResult:
    """Sort a study's sites into `count` types, by default as many as the paper of that `kind` found.

    The kinds go by what draws the eye ("salient"), what dominates the view ("regions"), what makes it look
    safe ("safety") or a table's own "columns". The default is the first for which the study has the values.
    """
    study = study_named(study)
    fit = study_type_fit(study, kind or default_kind(study.sites), progress=progress)
    return StreetTypesResult(study, fit.cut(counted_sites(study), count), fit)


def goal_named(study: Study, goal: AnyGoal) -> Goal:
    """The goal that a name or some weights stand for."""
    if isinstance(goal, Mapping):
        return Goal("Your goal", {measure_named(study, name): weight for name, weight in goal.items()})
    if not isinstance(goal, str):
        return goal or default_goal(study)
    if goal in GOALS or goal in available_goals(study):
        return named_goal(study, goal)
    try:
        column = measure_named(study, goal)
    except InputError:
        return named_goal(study, goal.casefold())
    return Goal(study.describe(column).label, {column: 1.0})
