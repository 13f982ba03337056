"""What works in a study: what its best streets hold, and what suits each kind of street."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from streetsense.analysis.advice import BestMix
from streetsense.analysis.dependence import caveat
from streetsense.analysis.deserted import no_models_note
from streetsense.analysis.goals import Goal, directed
from streetsense.api.explaining import AnyGoal, goal_named
from streetsense.api.naming import AnyStudy, study_named
from streetsense.api.results import StudyResult
from streetsense.errors import NotEnoughDataError
from streetsense.planning.strategies import Strategy, region_advice, study_best_mix, type_strategies
from streetsense.study.store import Study


@dataclass(frozen=True, repr=False, eq=False)
class WhatWorksResult(StudyResult):
    """`details.sites` are the rows of the best tenth of the sites. `regions` and `types` wait until read."""

    study: Study
    goal: Goal
    details: BestMix

    @property
    def table(self) -> pd.DataFrame:
        """A row an element: the mean of the `best` sites and of `all`, and the best's quartiles."""
        return self.details.table

    @cached_property
    def regions(self) -> pd.DataFrame:
        """A row a `region`, by what dominates the view: its `sites`, mean `score` and `advice`."""
        return region_advice(self.study, self.goal)

    @cached_property
    def types(self) -> list[Strategy]:
        """The street types that best meet the goal, each with its `mix` and `examples`."""
        return type_strategies(self.study, self.goal)

    @property
    def summary(self) -> str:
        lines = [self.details.sentence(self.study.describe)]
        # A table without shares of the view has a best mix, but may have no regions or types.
        with suppress(NotEnoughDataError):
            lines += [f"{row.region}: {row.advice}" for row in self.regions.itertuples()]
        with suppress(NotEnoughDataError):
            lines += [strategy.sentence for strategy in self.types]
        return "\n".join(lines)

    @property
    def notes(self) -> Sequence[str]:
        return [note for note in (no_models_note(self.study, self.goal), caveat(self.study)) if note]


def what_works(study: AnyStudy, *, goal: AnyGoal = None) -> WhatWorksResult:
    """What is in view at the sites and street types that best meet a goal. `goal` is as for `plan`."""
    study = study_named(study)
    goal = directed(study, goal_named(study, goal))
    return WhatWorksResult(study, goal, study_best_mix(study, goal))
