"""Studies and results kept in memory, shared by every visitor. Never change what these return."""

from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import ParamSpec, TypeVar, cast

import streamlit as st

from streetsense.dashboard.shell.remembering import KEPT_S, remembered, wait_for_libraries
from streetsense.errors import InputError
from streetsense.study.locations import DEMOS, list_studies
from streetsense.study.schema import INCIDENTS, INFO, read_info
from streetsense.study.store import PAPER_SCORER, Study, open_study
from streetsense.system.folders import checked_name

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Before a rating set's name, it stands for that set's scores.
BY_SET = "set:"
# Streamlit matches the exact class, and would hash every table of any other. The second is slow to import.
_STUDY_CLASSES: tuple[type | str, ...] = (Study, "streetsense.network.incident_measures._WithIncidents")


def cached(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keep a function's latest results in memory. A Study counts by its revision and scorer.

    Arguments whose names start with `_` are not part of the key. The function must not draw, and the
    page waits for it: slow work belongs in `remembered`.
    """
    by_key: dict[str | type, Callable[[Study], str]] = dict.fromkeys(_STUDY_CLASSES, attrgetter("key"))
    remember = st.cache_resource(max_entries=8, ttl=KEPT_S, show_spinner=False, hash_funcs=by_key)
    return cast("Callable[Arguments, Result]", remember(function))


def study_names() -> dict[str, str]:
    """Each study's folder name, which addresses and `load_study` use, with the name to show for it."""
    names: dict[str, str] = {}
    for key, folder in list_studies().items():
        try:
            name = read_info(folder).name
        except InputError:  # opening it will say what is wrong
            name = key
        names[key] = f"{name} ({key})" if name in names.values() else name
    return names


def latest_own_study() -> str | None:
    """The folder's name of the user's study that was built or changed last, and is not damaged."""
    changed_at = {}
    for key, folder in list_studies().items():
        with suppress(InputError, OSError):
            if folder.parent != DEMOS and read_info(folder):
                changed_at[key] = (folder / INFO).stat().st_mtime_ns
    return max(changed_at, key=changed_at.__getitem__, default=None)


def photo_studies() -> dict[str, Study]:
    """Every study that has photos, by its folder's name. A damaged one hides no other."""
    studies = {}
    for key, folder in list_studies().items():
        with suppress(InputError):
            studies[key] = open_study(folder)
    return {key: study for key, study in studies.items() if study.has_photos}


def load_study(name: str, *, scorer: str = "") -> Study:
    """A listed study as it is on disk now, with the tables that were already read still in memory."""
    folder = list_studies().get(name)
    if folder is None:
        raise InputError(f"There is no study {name!r} any more: choose another.")
    study = _first_opened(open_study(folder))
    if scorer.startswith(BY_SET):
        from streetsense.perception.anchors import load_anchors

        anchors = load_anchors(checked_name(scorer.removeprefix(BY_SET)))
        return _seen_by(study, anchors.name, anchors.identity)
    return _first_opened(study.with_scorer(scorer))


def with_counts(study: Study) -> Study:
    """The study with its layers of incidents among its measures. The page waits while they are counted."""
    if not (study.folder / INCIDENTS).is_file():
        return study

    def count(_: object) -> Study:
        from streetsense.network.incident_measures import with_incidents

        counted = with_incidents(study)
        counted.require(*counted.measures)  # Which counts them here, and not on the page's own thread.
        return counted

    return remembered("Counting the incidents", count, study.key)


def load_alike(name: str, study: Study) -> Study:
    """Another study with the scores that this one shows, so that the two can be set side by side."""
    other = load_study(name, scorer=PAPER_SCORER if study.shows_knn else "")
    if study.rescored and other.has_photos:
        return load_study(name, scorer=BY_SET + study.info.anchors)
    return other


@cached
def _seen_by(study: Study, name: str, identity: str) -> Study:
    wait_for_libraries()
    from streetsense.perception.anchors import load_anchors
    from streetsense.perception.rescoring import seen_by

    return seen_by(study, load_anchors(name))


@cached
def _first_opened(study: Study) -> Study:
    return study
