"""What a column's values mean: as the user declared, or as their own words say. Codes say nothing."""

import re
from collections.abc import Callable, Iterable, Mapping

from streetsense.errors import InputError
from streetsense.study.formats.columns import listed, words
from streetsense.study.intake.roles import MEANINGS, Question

_UNBUILT = "proposed|planned|pending|future|cancell?ed|abandoned|(under )?construction"
# These are matched against a whole value, so "Closed Loop Records" is not closed.
_OPEN = re.compile(r"open( but .*)?|active|operational|operating|existing|current|in (service|use)|working")
_CLOSED = re.compile(
    r"(permanently |temporarily )?closed( permanently| down)?|vacant( space| unit| premises)?|inactive"
    rf"|removed|disused|demolished|decommissioned|retired|(out of|not in) (service|use)|{_UNBUILT}"
    r"|proposed to open"
)
# A project that is "open" or "active" may be unbuilt, and one that is "closed" finished.
_BUILT = re.compile("built|completed?|finished|installed|constructed|delivered|implemented|existing|done")
_NOT_BUILT = re.compile(rf"{_UNBUILT}|(in )?(design|planning|progress)|on hold|not (built|started)")


def status_said(value: str, kind: str) -> str | None:
    """Whether a value says "open" or "closed" in words. For a scheme, that is built or not."""
    is_open, is_closed = (_BUILT, _NOT_BUILT) if kind == "schemes" else (_OPEN, _CLOSED)
    text = " ".join(words(value))
    return "open" if is_open.fullmatch(text) else "closed" if is_closed.fullmatch(text) else None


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
        [*((meaning, "VALUE") for meaning in MEANINGS[role][1:]), (f"{role}_column", "none")],
    )
