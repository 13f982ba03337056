"""The spatial statistics that a build stores, so that their pages open at once."""

from contextlib import suppress

from streetsense.analysis.clusters import find_clusters
from streetsense.analysis.design import default_variables
from streetsense.analysis.districts import LAYERS, study_places
from streetsense.analysis.local_effects import local_effects
from streetsense.errors import InputError
from streetsense.measures import MAIN_DIMENSIONS
from streetsense.progress import Progress, part_of, silent
from streetsense.study.store import Study

# Below this, loading the libraries would be most of a build.
_FEWEST_SITES = 60
# Up to this many sites, the other main scores cost little beside reading the photos, or in themselves.
MOST_SITES_IN_FULL = 100_000
_MOST_TABLE_SITES_IN_FULL = 5000


def store_defaults(study: Study, *, progress: Progress = silent) -> None:
    """Store the clusters, local effects and district values that the study has the data for."""
    if len(study.sites) < _FEWEST_SITES:
        return
    scores = [column for column in MAIN_DIMENSIONS if column in study.measures]
    most = MOST_SITES_IN_FULL if study.has_photos else _MOST_TABLE_SITES_IN_FULL
    further = scores if len(study.sites) <= most else []
    for column in dict.fromkeys([*study.measures[:1], *further]):
        with suppress(InputError):
            find_clusters(study, column, progress=part_of(progress, 0, 0.2))
    with suppress(InputError):
        outcome, predictors = default_variables(study)
        outcomes = list(dict.fromkeys([outcome, *further]))
        for done, column in enumerate(outcomes):
            step = part_of(progress, 0.2 + 0.7 * done / len(outcomes), 0.2 + 0.7 * (done + 1) / len(outcomes))
            local_effects(study, column, predictors, progress=step)
    for kind in LAYERS:
        with suppress(InputError):
            study_places(study, kind, progress=part_of(progress, 0.9, 1))
