"""The analyses that a build stores, so that each page opens at once."""

from streetsense.progress import Progress, part_of, silent
from streetsense.study.store import Study


def store_default_analyses(study: Study, *, progress: Progress = silent) -> None:
    """Store what the pages show first. An analysis for which the study lacks the data is left out."""
    # Imported here, since a build that stores none should not wait for their libraries.
    from streetsense.analysis import explain_defaults, spatial_defaults

    spatial_defaults.store_defaults(study, progress=part_of(progress, 0, 0.5))
    explain_defaults.store_defaults(study, progress=part_of(progress, 0.5, 1))
