"""What a user declares about a layer: its columns' roles, its values' meanings, and which rows to keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from streetsense.errors import InputError

# Each role, with what its column holds.
ROLES = {
    "name": "the names",
    "id": "the ids",
    "class": "the classes",
    "people": "the counts",
    "date": "the dates",
    "status": "the status",
    "low_income": "those on a low income",
    "women": "women",
    "children": "children",
    "older": "older people",
}
_PLACES = ("name", "id", "class", "people", "status")
ROLES_OF: dict[str, tuple[str, ...]] = {
    "streets": ("name", "id", "class", "status"),
    "districts": ("name",),
    "schools": _PLACES,
    "stations": _PLACES,
    "destinations": _PLACES,
    "lamps": ("id", "class", "people", "status"),
    "counts": ("name", "id", "people", "date"),
    "incidents": ("class", "people", "date"),
    "population": ("people", "low_income", "women", "children", "older"),
    "schemes": ("name", "id", "date", "status"),
    "water": (),
    "parks": (),
}
# The meanings that a role's values can have. The first is the one that counts in full.
MEANINGS = {"class": ("walkable", "not_walkable", "no_street"), "status": ("open", "closed")}
_ROLE_OF_MEANING = {meaning: role for role, meanings in MEANINGS.items() for meaning in meanings}
# Declared as a role's column, this says that the file has none.
NO_COLUMN = "none"
_MOST_OFFERED = 4


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """What the user said. A role that is not in `columns` is left to the file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    # For "class" and for "status", the meaning of each value, in lower case.
    meanings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Rows are kept that have one of the values in each of these columns, and a date within the period.
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    since: str = ""
    until: str = ""

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Declaration":
        """From options named as the flags are, such as `class_column` and `not_walkable`."""
        meanings: dict[str, dict[str, str]] = {}
        for meaning, role in _ROLE_OF_MEANING.items():
            for value in _as_texts(options.get(meaning)):
                if meanings.setdefault(role, {}).setdefault(value.casefold(), meaning) != meaning:
                    raise InputError(f"{value!r} was given two meanings: keep one.")
        return cls(
            columns={role: str(name) for role in ROLES if (name := options.get(f"{role}_column"))},
            meanings=meanings,
            where={column: _as_texts(values) for column, values in (options.get("where") or {}).items()},
            since=str(options.get("since") or ""),
            until=str(options.get("until") or ""),
        )


@dataclass(frozen=True)
class Question:
    """Something that changes the answer, and that the file leaves in doubt."""

    role: str
    sentence: str
    # Ways to settle it, the likeliest first: an option, and the value to give it.
    answers: Sequence[tuple[str, str]]


@dataclass
class Reading:
    """How a file is read: what was declared, and what the file itself settles."""

    kind: str
    # Only the roles that are filled.
    columns: dict[str, str] = field(default_factory=dict)
    # The roles that were said to have no column.
    refused: list[str] = field(default_factory=list)
    # By role, the meaning of each value of its column, as the file spells it. Those in doubt are missing.
    meanings: dict[str, dict[str, str]] = field(default_factory=dict)
    # The known layout that the file has, if any.
    layout: str = ""
    # For each role, the columns that could fill it, the likeliest first.
    likely: dict[str, list[str]] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def require_answers(self) -> None:
        """Refuse to go on while a question is open."""
        if self.questions:
            raise OpenQuestionsError(self.questions)

    def values_meaning(self, meaning: str) -> list[str]:
        return [
            value for values in self.meanings.values() for value, meant in values.items() if meant == meaning
        ]


class OpenQuestionsError(InputError):
    """The file cannot be read until the user says more. Commands add the flags that would."""

    def __init__(self, questions: Sequence[Question]) -> None:
        options = dict.fromkeys(option for question in questions for option, _ in question.answers)
        super().__init__(" ".join(question.sentence for question in questions), option=" ".join(options))
        self.questions = questions


def question_on_column(
    role: str,
    what: str,
    likely: list[str],
    *,
    file: str,
    is_needed: bool = False,
    described: Sequence[str] = (),
) -> Question:
    """Ask which column does `what`, as in "counts the residents"."""
    offered = likely[:_MOST_OFFERED] + ([] if is_needed else [NO_COLUMN])
    choices = ", ".join(described[:_MOST_OFFERED] or likely[: 2 * _MOST_OFFERED])
    remedy = f"it could be {choices}" if likely else "none seems to, so add one or name it"
    return Question(
        role,
        f"It is not clear which column of {file} {what}: {remedy}.",
        [(f"{role}_column", column) for column in offered or ["COLUMN"]],
    )


def _as_texts(values: Any) -> list[str]:
    if values is None:
        return []
    return [str(value).strip() for value in (values if isinstance(values, list | tuple | set) else [values])]
