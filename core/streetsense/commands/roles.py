"""The options that give a file's columns their roles, and its values their meanings."""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from streetsense.errors import InputError
from streetsense.study.intake.roles import MEANINGS, ROLES, OpenQuestionsError, Question

_COLUMNS = {
    "name": "the names of streets, districts, places or schemes",
    "id": "the council's own id, which exports keep as source_id",
    "class": "a street's class, or the category of a point",
    "people": "a count or a weight: residents, walkers, passengers, lamps on a post",
    "date": "when it was recorded or built",
    "status": "whether it is open, or built",
    "low_income": "a population's share or count on a low income",
    "women": "its share or count of women",
    "children": "its share or count of children",
    "older": "its share or count of older people",
}
_VALUES = {
    "walkable": "classes or names of streets that people walk",
    "not_walkable": "those closed to walkers, such as motorways",
    "no_street": "those that are no street, such as rivers",
    "open": "statuses of rows that count",
    "closed": "statuses of rows that are closed, gone or not yet built",
}


def add_role_options(parser: argparse.ArgumentParser, roles: Sequence[str] = tuple(ROLES)) -> None:
    """Add a flag for each role, for each meaning that its values can have, and for filters.

    `--since` and `--until` come only with the role of a date.
    """
    group = parser.add_argument_group("what the columns and values mean (a COLUMN can be none)")
    for role in roles:
        group.add_argument(_flag(f"{role}_column"), metavar="COLUMN", help=_COLUMNS[role])
    for meaning in (meaning for role in roles for meaning in MEANINGS.get(role, ())):
        group.add_argument(_flag(meaning), nargs="+", default=[], metavar="VALUE", help=_VALUES[meaning])
    group.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="keep only such rows; repeat it for more values or columns",
    )
    if "date" not in roles:
        return
    group.add_argument("--since", metavar="DATE", help="keep rows from this year, month or day: 2024-06")
    group.add_argument("--until", metavar="DATE", help="and up to the end of this one")


def role_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """What was declared, as the verbs of `streetsense` take it."""
    where: dict[str, list[str]] = {}
    for column, equals, value in (entry.partition("=") for entry in arguments.where):
        if not (column and equals):
            raise InputError("Write --where as COLUMN=VALUE, such as --where type=robbery.")
        where.setdefault(column, []).append(value)
    names = [*(f"{role}_column" for role in ROLES), *_VALUES]
    if "date_column" in arguments:
        names += ["since", "until"]
    return {name: getattr(arguments, name) for name in names if name in arguments} | {"where": where}


@contextmanager
def asking_in_flags() -> Iterator[None]:
    """Within the block, a question about a file ends with the very flags that answer it."""
    try:
        yield
    except OpenQuestionsError as error:
        raise InputError(" ".join(map(_with_flags, error.questions))) from error


def _with_flags(question: Question) -> str:
    flags = " or ".join(f"{_flag(option)} {shlex.quote(value)}" for option, value in question.answers)
    return f"{question.sentence} Add {flags}."


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
