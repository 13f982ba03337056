"""The analyses that a build stores, so that each page opens at once."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from streetsense.analysis.clusters import find_clusters
from streetsense.analysis.districts import place_kinds, study_places
from streetsense.analysis.drivers import study_drivers
from streetsense.analysis.goals import GOALS, default_goal, has_main_scores
from streetsense.analysis.likeness.layout import study_layout
from streetsense.analysis.local_effects import local_effects
from streetsense.analysis.regression.design import default_variables
from streetsense.analysis.shortfalls import study_shortfalls
from streetsense.analysis.typologies import available_kinds, study_type_fit
from streetsense.errors import InputError
from streetsense.measures import MAIN_DIMENSIONS
from streetsense.network.estimates import street_estimates
from streetsense.network.incident_measures import with_incidents
from streetsense.study.store import PAPER_SCORER, Study
from streetsense.system.progress import Progress, part_of, silent

# Below this, loading the libraries would be most of a build.
_FEWEST_SITES = 60
# Up to this many sites, a page computes in a moment whatever was not stored.
_QUICK_SITES = 5000
# Up to this many, storing every main score, by both scorers, costs little beside reading the photos.
_MOST_SITES_IN_FULL = 100_000

# Called with `progress`.
_Step = Callable[..., object]


def store_default_analyses(study: Study, *, every_score: bool = True, progress: Progress = silent) -> None:
    """Store what the pages show first. An analysis for which the study lacks the data is left out.

    Without `every_score`, as for the demos, only the score and goal that each page opens on are stored.
    """
    if len(study.sites) < _FEWEST_SITES or not study.measures:
        return
    has_both = every_score and _QUICK_SITES < len(study.sites) <= _MOST_SITES_IN_FULL
    views = dict.fromkeys([study, study.with_scorer(PAPER_SCORER)] if has_both else [study])
    # Pages and verbs see layers of incidents as measures, and a result stored without them would go unused.
    steps = [
        step
        for view in map(with_incidents, views)
        for kind in (_spatial_steps, _explaining_steps)
        for step in kind(view, every_score)
    ]
    if study.has_photos:
        steps.append(partial(study_layout, study))
    for done, step in enumerate(steps):
        with suppress(InputError):
            step(progress=part_of(progress, done / len(steps), (done + 1) / len(steps)))


def _spatial_steps(study: Study, every_score: bool) -> Iterator[_Step]:
    is_full = every_score and len(study.sites) <= (_MOST_SITES_IN_FULL if study.has_photos else _QUICK_SITES)
    further = [column for column in MAIN_DIMENSIONS if is_full and column in study.measures]
    for column in dict.fromkeys([study.likeliest_outcome(), *further]):
        yield partial(street_estimates, study, column)
        yield partial(find_clusters, study, column)
        with suppress(InputError):
            yield partial(local_effects, study, *default_variables(study, column))
    yield from (partial(study_places, study, kind) for kind in place_kinds(study))


def _explaining_steps(study: Study, every_score: bool) -> Iterator[_Step]:
    """A table's own columns are left until someone says which of them is the score."""
    most = None if every_score else 1
    yield from [partial(study_drivers, study, d) for d in MAIN_DIMENSIONS if d in study.measures][:most]
    kinds = [kind for kind in available_kinds(study.sites) if kind != "columns"]
    yield from (partial(study_type_fit, study, kind) for kind in kinds)
    if has_main_scores(study):
        goals = [default_goal(study), *GOALS.values()]
        yield from [partial(study_shortfalls, study, goal) for goal in goals][:most]
