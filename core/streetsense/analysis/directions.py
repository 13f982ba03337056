"""Which end of a column is the better one. Where the catalogue cannot know, the study keeps the answer."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from streetsense.errors import InputError, check_choice
from streetsense.measures import Better
from streetsense.measures.incidents import label_of
from streetsense.study.store import Study


class DirectionUnknownError(InputError):
    """Places cannot be ranked until someone says whether more of `column` is better or worse."""

    def __init__(self, column: str) -> None:
        super().__init__(column)
        self.column = column

    def __str__(self) -> str:
        return f"It is not known whether more of {self.column} is better or worse: set its direction first."


def open_directions(study: Study, columns: Iterable[str]) -> list[str]:
    """Those of the columns whose direction is the user's to give: all but our scores and incidents."""
    return [column for column in columns if not study.describe(column).is_score and not label_of(column)]


def store_direction(study: Study, column: str, better: Better) -> Study:
    """Keep a column's direction with the study, and return the study as it then is."""
    from streetsense.study.writing import update_study

    check_choice(better, get_args(Better), "direction")
    study.require(column)
    measure = study.describe(column)
    if measure.good == better:
        return study
    if not open_directions(study, [column]):
        raise InputError(
            f"The {measure.label} score is always better when {measure.good}: leave it as it is."
        )
    settings = study.info.settings
    settings = settings | {"better": {**settings.get("better", {}), column: better}}
    changed = update_study(study, info=replace(study.info, settings=settings))
    return changed.with_scorer("knn") if study.shows_knn else changed
