"""Settling, as a file is read, which of its raters are women and men. An ambiguous code is never guessed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.perception.votes.answers import groups_in
from streetsense.perception.votes.genders import (
    COUNTED_AS,
    MAN,
    NEITHER,
    WOMAN,
    are_gender_words,
    gender_columns,
    may_name_a_gender,
    meanings_of,
)
from streetsense.perception.votes.layouts import group_values
from streetsense.study.formats.columns import find_column

# These mean the same in any file, so they can share a poll's column with other files' values.
_ENGLISH_INITIALS = {"f": WOMAN, "w": WOMAN, "m": MAN}


@dataclass(frozen=True)
class GenderReading:
    """A file's column of genders, if it has one; what its values mean; and the values that are left."""

    column: str | None = None
    meanings: dict[str, str] = field(default_factory=dict)
    others: tuple[str, ...] = ()

    def values_for(self, gender: str) -> list[str]:
        return [value for value, meaning in self.meanings.items() if meaning == gender]

    @property
    def is_unclear(self) -> bool:
        """Whether women or men may be hidden among the other values. "Prefer not to say" hides neither."""
        lacks_one = not (self.values_for(WOMAN) and self.values_for(MAN))
        return lacks_one and (
            any(map(may_name_a_gender, self.others)) or bool(self.others and not self.meanings)
        )

    @property
    def question(self) -> str:
        return (
            f"The column “{self.column}” does not make clear who is a woman and who a man: say what "
            f"{listed(self.others)} stand for."
        )

    @property
    def sentence(self) -> str:
        """How the column was read. Nothing, where the file has the ballot's own words."""
        if not self.is_unclear and all(value == meaning for value, meaning in self.meanings.items()):
            return ""
        parts = {"women": self.values_for(WOMAN), "men": self.values_for(MAN), NEITHER: list(self.others)}
        read = "; ".join(f"{listed(values)} as {who}" for who, values in parts.items() if values)
        return f"The column “{self.column}” was read so: {read}."


def read_genders(
    answers: pd.DataFrame, *, column: str | None = None, women: Sequence[str] = (), men: Sequence[str] = ()
) -> GenderReading:
    """What the user has said of the column and its values, completed by what can mean only one thing."""
    groups = groups_in(answers)
    choices = listed(groups) or "none"
    if column:
        if (found := find_column(answers[list(groups)], column.lower())) is None:
            raise InputError(f"No column that groups raters is called {column!r}: the file has {choices}.")
    elif COUNTED_AS in groups and not (women or men):  # A poll's own export.
        return GenderReading()
    elif (found := _likely_column(answers, groups)) is None:
        if women or men:
            raise InputError(
                f"Name the column that holds gender: the file has {choices}.", option="gender_column"
            )
        return GenderReading()
    values = groups[found]
    said = {WOMAN: _among(women, values, found), MAN: _among(men, values, found)}
    if both := set(said[WOMAN]) & set(said[MAN]):
        raise InputError(f"{min(both)!r} cannot stand for both women and men: give it for one of them.")
    meanings = {value: gender for value, gender in meanings_of(values).items() if not said[gender]}
    meanings |= {value: gender for gender, own in said.items() for value in own}
    return GenderReading(found, meanings, tuple(value for value in values if value not in meanings))


def with_genders(answers: pd.DataFrame, reading: GenderReading) -> pd.DataFrame:
    """The answers with what each rater is `COUNTED_AS`, unless their own column will always read the same."""
    if reading.column is None:
        return answers
    values = answers[reading.column]
    meanings = {value: reading.meanings.get(value, NEITHER) for value in values.unique()}
    is_plain = reading.column in gender_columns(answers.columns)[:1] and all(
        meaning == (meanings_of([value]) | _ENGLISH_INITIALS).get(value, NEITHER)
        for value, meaning in meanings.items()
    )
    # M is a man only in the company of F or W.
    if is_plain and reading.meanings == meanings_of(meanings):
        return answers
    return answers.assign(**{COUNTED_AS: values.map(meanings)})


def _likely_column(answers: pd.DataFrame, groups: dict[str, list[str]]) -> str | None:
    """By its heading, or else by its words, where they describe the rater and not the answer."""
    headed = gender_columns(groups)
    readable = [column for column in headed if meanings_of(groups[column])]
    spelt_out = [
        column
        for column, values in groups.items()
        if are_gender_words(values) and answers.groupby("rater")[column].nunique().max() == 1
    ]
    return next(iter([*readable, *spelt_out, *headed]), None)


def _among(said: Sequence[str], values: list[str], column: str) -> list[str]:
    wanted = group_values(pd.Series(list(said), dtype="str").str.strip()).tolist()
    if unknown := set(wanted) - set(values):
        raise InputError(f"No rater has {min(unknown)!r} in “{column}”: choose from {listed(values)}.")
    return wanted
