"""Lists in order: the places most in need, and the photos that best match a few words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from streetsense.analysis.advice import PLACES_LISTED, Priorities, priority_table, study_priorities
from streetsense.api.explaining import AnyGoal, goal_named
from streetsense.api.naming import AnyStudy, study_named
from streetsense.api.results import StudyResult, placed
from streetsense.estimation.wording import standing_words
from streetsense.grammar import counted
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent
from streetsense.teaching.searching import Matches, search_photos

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True, repr=False, eq=False)
class PrioritiesResult(StudyResult):
    """The first of a plan's candidates. `details.ranked` also has the rows of their sites and segments."""

    study: Study
    details: Priorities

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a `place`, at its worst site: its estimate (`expected`), `low`, `high` and verdict."""
        return placed(priority_table(self.study, self.details))

    @property
    def summary(self) -> str:
        measure = self.details.goal.measure(self.study)
        words = standing_words(measure)
        lines = [f"{measure.label}: the typical street has {measure.format(self.details.middle)}."]
        for rank, place in enumerate(self.details.ranked, 1):
            low, score, high = map(measure.format, (place.low, place.expected, place.high))
            lines.append(f"{rank}. {place.name}: {score} ({low} to {high}). {words[place.standing]}.")
        return "\n".join(lines)

    @property
    def notes(self) -> Sequence[str]:
        return self.details.notes


def priorities(
    study: AnyStudy,
    *,
    goal: AnyGoal = None,
    count: int = PLACES_LISTED,
    with_motorways: bool = False,
    progress: Progress = silent,
) -> PrioritiesResult:
    """The `count` places most in need, in the order in which `plan` takes them as its length grows.

    `goal` is as for `plan`. `with_motorways` also ranks motorways, ramps and road tunnels.
    """
    study = study_named(study)
    found = study_priorities(
        study, goal_named(study, goal), count=count, with_motorways=with_motorways, progress=progress
    )
    return PrioritiesResult(study, found)


@dataclass(frozen=True, repr=False, eq=False)
class SearchResult(StudyResult):
    """`table` has the best photos, with their `match`. `details` has that of every photo and site."""

    study: Study
    table: "gpd.GeoDataFrame"
    details: Matches

    @property
    def summary(self) -> str:
        return f"The {counted(len(self.table), 'photo')} that best match “{self.details.words}”."

    @property
    def notes(self) -> Sequence[str]:
        return ["Some photo comes first even when none shows the thing, so look at them."]


def search(study: AnyStudy, words: str, *, count: int = 20, progress: Progress = silent) -> SearchResult:
    """The `count` photos that best match a few words of English, in standard deviations above the average."""
    study = study_named(study)
    matches = search_photos(study, words, progress=progress)
    best = matches.best(count)
    table = study.photos.iloc[best][["file", "site", "lat", "lon"]].assign(match=matches.photos[best])
    return SearchResult(study, placed(table), matches)
