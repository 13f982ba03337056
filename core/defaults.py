"""The analyses that a build stores, so that each page opens at once."""

from streetsense.progress import Progress, part_of, silent
from streetsense.study.store import Study


def store_default_analyses(study: Study, *, progress: Progress = silent) -> None:
    """Store what the pages show first. An analysis for which the study lacks the data is left out."""
    import importlib.util

    for number, name in enumerate(("spatial_defaults", "explain_defaults")):
        if importlib.util.find_spec(f"streetsense.analysis.{name}"):
            module = importlib.import_module(f"streetsense.analysis.{name}")
            module.store_defaults(study, progress=part_of(progress, number / 2, (number + 1) / 2))
