"""The one step that gives a layer's columns their roles, and its values their meanings.

A role is filled by the first of these that speaks: the user; the study's last file with the same columns; a
known layout; a column whose name says the role and nothing else, or the only one whose values fit. If none
does, and the role changes the answer, the reading has a question.
"""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from streetsense.errors import InputError
from streetsense.study.formats.columns import find_column, is_identifier, listed
from streetsense.study.intake.candidates import as_texts, hints_at, is_fraction, likely_columns, says
from streetsense.study.intake.layouts import layout_of
from streetsense.study.intake.meanings import (
    check_declared_values,
    meanings_of,
    question_on_values,
    status_said,
)
from streetsense.study.intake.roles import (
    MEANINGS,
    NO_COLUMN,
    ROLES,
    ROLES_OF,
    Declaration,
    Question,
    Reading,
)

_MOST_OFFERED = 4
# A status may stand among a few hundred trades, as "Vacant" does, but not among every row's own name.
_MOST_STATUSES = 2000


def read_roles(
    cells: pd.DataFrame,
    kind: str,
    declared: Declaration | None = None,
    *,
    file: str,
    earlier: Declaration | None = None,
) -> Reading:
    """How to read these cells as a layer of this kind. `earlier` is how a file like this one was read."""
    declared, earlier = declared or Declaration(), earlier or Declaration()
    _check_roles(kind, declared)
    reading = Reading(kind)
    given = {**earlier.columns, **declared.columns}
    if layout := layout_of(cells, kind):
        reading.layout = layout.publisher
        found = {role: find_column(cells, *names) for role, names in layout.columns.items()}
        given = {role: column for role, column in found.items() if column} | given
    for role in ROLES_OF[kind]:
        if role in given and (column := column_named(cells, given[role], file=file, may_be_none=True)):
            reading.columns[role] = column
    for role in ROLES_OF[kind]:
        free = cells.drop(columns=[column for other, column in reading.columns.items() if other != role])
        reading.likely[role] = likely_columns(free, kind, role)
        if role == "status":
            is_same = given.get(role) == earlier.columns.get(role)
            known = earlier.meanings if is_same else {}
            _read_status(cells, reading, declared, known, is_given=role in given, file=file)
        elif role not in given:
            _fill(cells, reading, role, needs_dates=bool(declared.since or declared.until), file=file)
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


def question_on_column(role: str, what: str, likely: list[str], *, file: str, is_needed: bool) -> Question:
    """Ask which column does `what`, as in "counts the residents"."""
    offered = likely[:_MOST_OFFERED] + ([] if is_needed else [NO_COLUMN])
    choice = f"choose from {listed(likely)}" if likely else "none seems to, so add one or name it"
    return Question(
        role,
        f"It is not clear which column of {file} {what}: {choice}.",
        [(f"{role}_column", column) for column in offered or ["COLUMN"]],
    )


def _check_roles(kind: str, declared: Declaration) -> None:
    roles = ROLES_OF[kind]
    for role in declared.columns.keys() - {*roles}:
        raise InputError(
            f"A layer of {kind} has no column for {ROLES[role]}: leave that out.", option=f"{role}_column"
        )
    allowed = MEANINGS["class"] if kind == "streets" else MEANINGS["status"] if "status" in roles else ()
    for meaning in {*declared.meanings.values()} - {*allowed}:
        raise InputError(
            f"No value in a layer of {kind} can mean {meaning.replace('_', ' ')}: leave that out.",
            option=meaning,
        )
    if (declared.since or declared.until) and "date" not in roles:
        raise InputError(f"A layer of {kind} has no dates: leave the period out.", option="since until")


def _fill(cells: pd.DataFrame, reading: Reading, role: str, *, needs_dates: bool, file: str) -> None:
    kind, likely = reading.kind, reading.likely[role]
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
    if exact := find_column(cells[named], role):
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


def _read_status(
    cells: pd.DataFrame,
    reading: Reading,
    declared: Declaration,
    known: Mapping[str, str],
    *,
    is_given: bool,
    file: str,
) -> None:
    said = partial(status_said, kind=reading.kind)
    if not is_given:
        found = _status_columns(cells, reading, declared.meanings)
        if len(found) > 1:
            what = "says which rows are closed, gone or not yet built"
            reading.questions.append(question_on_column("status", what, found, file=file, is_needed=False))
            return
        if found:
            reading.columns["status"] = found[0]
    if not (column := reading.columns.get("status")):
        if declared.meanings:
            raise InputError(
                f"No column of {file} that could be its status holds {listed(declared.meanings)}: check the "
                "spelling, or name the column.",
                option="status_column",
            )
        return
    values = as_texts(cells[column]).value_counts().index.tolist()
    check_declared_values(declared.meanings, values, column)
    if not declared.meanings and hints_at("status", column) and _is_closing_date(cells, reading, column):
        reading.meanings = {value: "closed" if value else "open" for value in values}
        return
    # Among trades, "Vacant" is the only status. In a column of statuses, one that is unknown is in doubt.
    is_among_others = not hints_at("status", column) and {*map(said, values)} - {None} == {"closed"}
    reading.meanings = meanings_of(
        "status",
        values,
        declared=declared.meanings,
        said=lambda value: known.get(value.casefold()) or said(value),
        others_count=is_among_others,
    )
    if unknown := [value for value in values if value not in reading.meanings]:
        reading.questions.append(question_on_values("status", column, unknown))


def _is_closing_date(cells: pd.DataFrame, reading: Reading, column: str) -> bool:
    is_dates = bool(likely_columns(cells[[column]], reading.kind, "date"))
    return is_dates and reading.kind != "schemes" and "clos" in column.casefold()


def _status_columns(cells: pd.DataFrame, reading: Reading, declared: Mapping[str, str]) -> list[str]:
    """The columns that say that some row is closed; failing those, the ones that might."""
    closing, telling, doubtful = [], [], []
    for column in reading.likely["status"]:
        values = as_texts(cells[column].drop_duplicates()).tolist()
        if len(values) > _MOST_STATUSES:
            continue
        if declared:
            closing += [column] if declared.keys() <= {value.casefold() for value in values} else []
            continue
        meanings = {status_said(value, reading.kind) for value in values if value}
        is_hinted = hints_at("status", column)
        if "closed" in meanings:
            (telling if is_hinted or "open" in meanings else closing).append(column)
        elif is_hinted and None in meanings and len(values) > 1:
            doubtful.append(column)
    return telling or closing or doubtful
