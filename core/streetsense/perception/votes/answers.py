"""What people said, as one table, and the photos that they said it about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.grammar import listed
from streetsense.perception.features import CLIP, ImageAt, features_of
from streetsense.perception.votes.genders import GENDER, MAN, WOMAN, genders_of
from streetsense.study.formats.columns import find_column
from streetsense.system.progress import Progress, silent

# A row an answer. `left` and `right` are rows of a `Sample`. For a vote, `value` is 1 if the left photo won,
# 0.5 for about equal, 0 if the right one won and NaN for cannot tell. For a rating, `right` is `NO_PHOTO` and
# `value` is 0 to 10. `rater` may be empty. Any further column is a group, such as gender, in text.
COLUMNS = ("dimension", "left", "right", "value", "rater")
NO_PHOTO = -1
LEFT = 1.0
EQUAL = 0.5
RIGHT = 0.0

# A group's column and the values wanted in it, such as {"gender": ["woman"]}.
Group = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Sample:
    """The photos that were judged: their names, embeddings and, where they are at hand, pictures."""

    files: Sequence[str]
    embeddings: np.ndarray
    image_at: ImageAt | None = None
    # What raters were asked about them, by dimension, where the organiser chose the words.
    questions: Mapping[str, str] = field(default_factory=dict)
    # The `name` and `created` time of the study that they were drawn from, if any.
    study: Mapping[str, str] = field(default_factory=dict)

    def features(self, kind: str, *, progress: Progress = silent) -> np.ndarray:
        if kind == CLIP:
            return self.embeddings
        if self.image_at is None:
            raise NotEnoughDataError(
                "This needs the photos themselves, and only links to them are stored: "
                "use a folder or a study whose photos are on this computer."
            )
        return features_of(kind, self.image_at, len(self.files), progress=progress)


def votes_in(answers: pd.DataFrame) -> pd.DataFrame:
    """The comparisons that were decided or called equal."""
    return answers[(answers["right"] != NO_PHOTO) & answers["value"].notna()]


def ratings_in(answers: pd.DataFrame) -> pd.DataFrame:
    return answers[(answers["right"] == NO_PHOTO) & answers["value"].notna()]


def among(answers: pd.DataFrame, chosen: np.ndarray) -> pd.DataFrame:
    """The answers that concern no photo but those flagged in `chosen`."""
    return answers[chosen[answers["left"]] & (chosen[answers["right"]] | (answers["right"] == NO_PHOTO))]


def groups_in(answers: pd.DataFrame) -> dict[str, list[str]]:
    """Each group column, with the values that occur in it."""
    values = {c: sorted(set(answers[c].dropna()) - {""}) for c in answers.columns if c not in COLUMNS}
    return {column: found for column, found in values.items() if found}


def of_group(answers: pd.DataFrame, group: Group) -> pd.DataFrame:
    """The answers of raters who have one of the wanted values in every column named, in any letter case.

    The genders `woman` and `man` are found however each file words them.
    """
    known = groups_in(answers)
    chosen = np.ones(len(answers), bool)
    for name, wanted in group.items():
        if name.casefold() == GENDER and {value.casefold() for value in wanted} <= {WOMAN, MAN}:
            is_meant = genders_of(answers).isin([value.casefold() for value in wanted]).to_numpy()
            if is_meant.any():
                chosen &= is_meant
                continue
        column = find_column(answers[list(known)], name)
        if column is None:
            raise InputError(f"No group is called {name!r}: the votes have {listed(known) or 'none'}.")
        if unknown := {v.casefold() for v in wanted} - {v.casefold() for v in known[column]}:
            raise InputError(f"No rater has {column} {min(unknown)!r}: choose from {listed(known[column])}.")
        chosen &= answers[column].str.casefold().isin([value.casefold() for value in wanted]).to_numpy()
    return answers[chosen]


def describe_group(group: Group) -> str:
    return " and ".join(f"{column} {' or '.join(values)}" for column, values in group.items())
