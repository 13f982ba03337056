"""What a column's values mean: as the user declared, or else as they say themselves."""

from collections.abc import Callable, Iterable, Mapping

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.intake.roles import MEANINGS, NO_COLUMN, Question


def check_declared_values(declared: Iterable[str], values: Iterable[str], column: str) -> None:
    """Refuse a value that the column does not hold, since a slip in typing would silently do nothing."""
    values = list(values)
    if unknown := {value.casefold() for value in declared} - {value.casefold() for value in values}:
        raise InputError(
            f"No row has {min(unknown)!r} in the column {column}. "
            f"Its values are {listed(filter(None, values), most=20)}."
        )


def meanings_of(
    role: str,
    values: Iterable[str],
    *,
    declared: Mapping[str, str],
    said: Callable[[str], str | None],
    others_count: bool,
) -> dict[str, str]:
    """The meaning of each value that has one. An empty cell counts in full unless it is declared not to.

    Values that say nothing count too if `others_count`, or if the user listed the ones that do not. If the
    user listed only those that count, the rest do not.
    """
    counts, does_not = MEANINGS[role][:2]
    rest = None
    if others_count or set(declared.values()) - {counts}:
        rest = counts
    elif declared:
        rest = does_not
    found = {
        value: declared.get(value.casefold()) or said(value) or (rest if value else counts)
        for value in values
    }
    return {value: meaning for value, meaning in found.items() if meaning}


def question_on_values(role: str, column: str, unknown: list[str]) -> Question:
    """Ask what these values of the column mean."""
    which = "are not walkable, or no street" if role == "class" else "rows are closed, gone or not yet built"
    return Question(
        role,
        f"The column {column} holds {listed(unknown, most=20)}, which do not say what they mean: "
        f"say which {which}.",
        [*((meaning, "VALUE") for meaning in MEANINGS[role][1:]), (f"{role}_column", NO_COLUMN)],
    )
