"""The one step that gives a layer's columns their roles, and its values their meanings.

A role is filled by the first of these that speaks: the user; the study's last file with the same columns; a
known layout; a column whose name says the role and nothing else, or the only one whose values fit. If none
does, and the role changes the answer, the reading has a question.
"""

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.formats.columns import find_column, is_identifier
from streetsense.study.intake.candidates import hints_at, is_fraction, likely_columns, says
from streetsense.study.intake.layouts import class_reader, layout_of
from streetsense.study.intake.roles import (
    NO_COLUMN,
    ROLES,
    ROLES_OF,
    Declaration,
    Reading,
    question_on_column,
)
from streetsense.study.intake.statuses import read_status
from streetsense.study.intake.street_roles import fill_class, fill_name, read_classes

# What the manual calls a scheme's columns. They go before a street's `name` and any other `date`.
_OF_SCHEMES = ("scheme", "scheme name", "built")


def read_roles(
    cells: pd.DataFrame,
    kind: str,
    declared: Declaration | None = None,
    *,
    file: str,
    earlier: Declaration | None = None,
) -> Reading:
    """How to read these cells as a layer of this kind. `earlier` is how a file like this one was read."""
    declared = declared or Declaration()
    earlier = earlier or Declaration()
    check_roles(kind, declared)
    reading = Reading(kind)
    given = {**_of_layout(cells, reading), **earlier.columns, **declared.columns}
    for role in filter(given.__contains__, ROLES_OF[kind]):
        if column := column_named(cells, given[role], file=file, may_be_none=True):
            reading.columns[role] = column
        else:
            reading.refused.append(role)
    for role in ROLES_OF[kind]:
        taken = [column for other, column in reading.columns.items() if other != role]
        reading.likely[role] = likely_columns(cells.drop(columns=taken), kind, role)
        values = declared.meanings.get(role, {})
        is_as_before = given.get(role) == earlier.columns.get(role)
        known = earlier.meanings.get(role, {}) if is_as_before else {}
        if role == "status":
            read_status(cells, reading, declared=values, known=known, is_given=role in given, file=file)
        elif (kind, role) == ("streets", "class"):
            if role not in given:
                fill_class(cells, reading, class_reader(cells, reading), values, file=file)
            if not reading.questions:
                known = {**earlier.meanings.get("name", {}), **known}
                read_classes(
                    cells, reading, class_reader(cells, reading), declared=values, known=known, file=file
                )
        elif role not in given and (kind, role) == ("streets", "name"):
            fill_name(cells, reading, file=file)
        elif role not in given:
            _fill(cells, reading, role, needs_dates=bool(declared.since or declared.until), file=file)
    reading.columns = {role: reading.columns[role] for role in ROLES_OF[kind] if role in reading.columns}
    if (declared.since or declared.until) and "date" not in reading.columns and not reading.questions:
        raise InputError(
            f"A period needs dates: name the column of {file} that has them.", option="date_column"
        )
    return reading


def column_named(cells: pd.DataFrame, name: str, *, file: str, may_be_none: bool = False) -> str | None:
    """The column that the user means, in any case or spacing."""
    column = find_column(cells, name)
    if column is None and not (may_be_none and name.casefold() == NO_COLUMN):
        raise InputError(f"{file} has no column {name!r}. Its columns are {listed(cells.columns, most=30)}.")
    return column


def _of_layout(cells: pd.DataFrame, reading: Reading) -> dict[str, str]:
    if (layout := layout_of(cells, reading.kind)) is None:
        return {}
    reading.layout = layout.publisher
    found = {
        role: find_column(cells, *names) if names else NO_COLUMN for role, names in layout.columns.items()
    }
    return {role: column for role, column in found.items() if column}


def check_roles(kind: str, declared: Declaration) -> None:
    """Refuse what cannot be declared of this kind of layer."""
    roles = ROLES_OF[kind]
    for role in declared.columns.keys() - {*roles}:
        raise InputError(
            f"A layer of {kind} has no column for {ROLES[role]}: leave that out.", option=f"{role}_column"
        )
    for role, values in declared.meanings.items():
        if role not in roles or (role == "class" and kind != "streets"):
            meaning = next(iter(values.values()))
            raise InputError(
                f"No value in a layer of {kind} can mean {meaning.replace('_', ' ')}: leave that out.",
                option=meaning,
            )
    if (declared.since or declared.until) and "date" not in roles:
        raise InputError(f"A layer of {kind} has no dates: leave the period out.", option="since until")


def _fill(cells: pd.DataFrame, reading: Reading, role: str, *, needs_dates: bool, file: str) -> None:
    kind = reading.kind
    likely = reading.likely[role]
    # A district may be called by a number, a scheme's parts share an id, and an unbuilt plan has no dates.
    is_any_column = role == "name" or kind == "schemes"
    pool = [
        str(name) for name in cells if is_any_column or name in likely or name == find_column(cells, role)
    ]
    named = [name for name in pool if says(kind, role, name) and name not in reading.columns.values()]
    named = [name for name in named if cells[name].notna().any() or role == "date"]
    hinted = [name for name in likely if hints_at(role, name)]
    if role == "low_income":
        named, hinted = ([name for name in each if is_fraction(name)] or each for each in (named, hinted))
    if exact := find_column(cells[named], *(_OF_SCHEMES if kind == "schemes" else ()), role):
        named = [exact]
    if len(named) == 1 or (named and _agree(cells, named)):
        reading.columns[role] = named[0]
        return
    only = _only_possible(kind, role, likely, hinted)
    if len(only) == 1:
        reading.columns[role] = only[0]
        return
    what = _matters(kind, role, likely, hinted, needs_dates=needs_dates)
    if what:
        offered = hinted if role == "low_income" else likely
        is_needed = role == "people" or needs_dates
        reading.questions.append(question_on_column(role, what, offered, file=file, is_needed=is_needed))


def _agree(cells: pd.DataFrame, columns: list[str]) -> bool:
    return all(cells[name].equals(cells[columns[0]]) for name in columns)


def _only_possible(kind: str, role: str, likely: list[str], hinted: list[str]) -> list[str]:
    """The columns among which a lone one can be taken unasked. A lone number could count anything."""
    if role == "name":
        own_words = [name for name in likely if not is_identifier(name)]
        return hinted or (own_words or likely if kind == "districts" else [])
    if role == "id":
        return [name for name in hinted if is_identifier(name)] if kind != "schemes" else []
    # A scheme's only date could be the day that it was approved.
    return likely if role == "date" and kind != "schemes" else []


def _matters(kind: str, role: str, likely: list[str], hinted: list[str], *, needs_dates: bool) -> str:
    """What the missing column does, if going without it would change the answer."""
    if role == "people":
        return {"population": "counts the residents", "counts": "counts the people who walk by"}.get(kind, "")
    if role == "low_income" and hinted:
        return "says who has a low income"
    if role == "name" and kind == "districts" and likely:
        return "names the districts"
    if role == "date" and kind == "schemes" and likely:
        return "says when each scheme was built"
    return "holds the dates" if role == "date" and needs_dates else ""
