"""The explanations that a build stores, so that their pages open at once."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from streetsense.analysis.advice import study_priorities
from streetsense.analysis.drivers import study_drivers
from streetsense.analysis.goals import GOALS, has_main_scores
from streetsense.analysis.layout import study_layout
from streetsense.analysis.typologies import available_kinds, study_type_fit
from streetsense.errors import NotEnoughDataError
from streetsense.measures import MAIN_DIMENSIONS
from streetsense.progress import Progress, part_of, silent
from streetsense.study.store import Study

# Below this, loading the libraries would be most of a build, and each page computes its own in seconds.
_FEWEST_SITES = 60


def store_defaults(study: Study, *, progress: Progress = silent) -> None:
    """Store the drivers, street types, priorities and layout that the study has the data for.

    A table's own columns are left until someone says which of them is the score.
    """
    if len(study.sites) < _FEWEST_SITES:
        return
    steps: list[Callable[..., object]] = [
        *(partial(study_drivers, study, d) for d in MAIN_DIMENSIONS if d in study.measures),
        *(partial(study_type_fit, study, kind) for kind in available_kinds(study.sites) if kind != "columns"),
    ]
    if has_main_scores(study):
        steps += [partial(study_priorities, study, goal) for goal in GOALS.values()]
    if study.embeddings is not None:
        steps.append(partial(study_layout, study))
    for done, step in enumerate(steps):
        with suppress(NotEnoughDataError):
            step(progress=part_of(progress, done / len(steps), (done + 1) / len(steps)))
