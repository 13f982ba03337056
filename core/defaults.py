"""The analyses that a build stores, so that each page opens at once."""

from streetsense.progress import Progress, part_of, silent
from streetsense.study.store import PAPER_SCORER, Study

_QUICK_SITES = 5000


def store_default_analyses(study: Study, *, progress: Progress = silent) -> None:
    """Store what the pages show first. An analysis for which the study lacks the data is left out."""
    # Imported here, since a build that stores none should not wait for their libraries.
    from streetsense.analysis import explain_defaults, spatial_defaults

    # The K-NN switch would keep a large study waiting for seconds; a small one computes its own at once.
    has_both = _QUICK_SITES < len(study.sites) <= spatial_defaults.MOST_SITES_IN_FULL
    views = dict.fromkeys([study, study.with_scorer(PAPER_SCORER)] if has_both else [study])
    steps = [(module, view) for view in views for module in (spatial_defaults, explain_defaults)]
    for done, (module, view) in enumerate(steps):
        module.store_defaults(view, progress=part_of(progress, done / len(steps), (done + 1) / len(steps)))
