"""Changing one of the planner's files, which are replaced in place."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streetsense.study.locations import changing, current_info, own_planner_file
from streetsense.study.store import Study, StudyChangedError
from streetsense.system.atomic import replacing


@contextmanager
def rewriting(study: Study, name: str) -> Iterator[Path]:
    """Yield a draft that replaces one of the planner's files. The study's revision stays as it is."""
    path = own_planner_file(study.folder, name)
    with changing(path.parent):
        now = current_info(study.folder)
        if now is None or now.created != study.info.created:
            raise StudyChangedError(f"{study.name} was renamed or deleted meanwhile, so nothing was saved.")
        with replacing(path) as draft:
            yield draft
