"""Which study, and which of its measures, a name means."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.measures.incidents import label_of
from streetsense.study.formats.columns import find_column
from streetsense.study.schema import INCIDENTS
from streetsense.study.store import PAPER_SCORER, Study, open_study

# A study, or its name or folder.
AnyStudy: TypeAlias = Study | str | Path


def study_named(study: AnyStudy) -> Study:
    """As `opened`, with any layers of incidents among its measures."""
    study = opened(study)
    if not (study.folder / INCIDENTS).is_file():
        return study
    from streetsense.network.incident_measures import with_incidents

    return with_incidents(study)


def opened(study: AnyStudy) -> Study:
    """The study itself, opened if need be, and again if it was taught since it read its checklist."""
    if not isinstance(study, Study):
        return open_study(study)
    is_behind = "checklist" in vars(study) and study.checklist != study.latest_checklist()
    if is_behind and not (study.rescored or study.is_edited):
        return open_study(study.folder).with_scorer(PAPER_SCORER if study.shows_knn else "")
    return study


def measure_named(study: Study, name: str) -> str:
    """The measure with this column or label, in any case or spacing."""
    if name in study.measures:
        return name
    name = name.strip()
    # A suggestion's label is "Possible street trees", and it also goes by the name that it has as a finding.
    items = study.checklist.values() if study.has_findings else ()
    labels = {item.label.casefold(): item.column for item in items if item.column in study.measures}
    labels |= {study.describe(column).label.casefold(): column for column in study.measures}
    # American readers, and the papers, call a footway a sidewalk.
    labels |= {label.replace("footway", "sidewalk"): column for label, column in labels.items()}
    labels |= {label.casefold(): column for column in study.measures if (label := label_of(column))}
    found = find_column(study.sites.head(0)[study.measures], name) or labels.get(name.casefold())
    if found is None:
        choices = listed(study.measures, most=30)
        raise InputError(f"{study.name} has no numeric column {name!r}: choose from {choices}.")
    return found


def outcome_named(study: Study, name: str | None) -> str:
    """The measure with this name, or without one the first score."""
    return measure_named(study, name) if name else study.likeliest_outcome()


def measures_named(study: Study, names: str | Sequence[str]) -> list[str]:
    """The measures in a list, or in a text with commas unless the whole of it is one column's name."""
    if isinstance(names, str):
        names = [names] if names in study.measures else [name for name in names.split(",") if name.strip()]
    return list(dict.fromkeys(measure_named(study, name) for name in names))
