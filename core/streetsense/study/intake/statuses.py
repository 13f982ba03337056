"""Which column says that a row is closed, gone or not yet built, and which of its values say so."""

import re
from collections.abc import Mapping

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.formats.columns import words
from streetsense.study.intake.candidates import as_texts, hints_at, likely_columns, says
from streetsense.study.intake.meanings import check_declared_values, meanings_of, question_on_values
from streetsense.study.intake.roles import Reading, question_on_column

_UNBUILT = "proposed|planned|pending|future|cancell?ed|abandoned|(under )?construction"
# These are matched against a whole value, so "Closed Loop Records" is not closed.
_OPEN = re.compile(r"open( but .*)?|active|operational|operating|existing|current|in (service|use)|working")
_CLOSED = re.compile(
    r"(permanently |temporarily )?closed( permanently| down)?|vacant( space| unit| premises)?|inactive"
    rf"|removed|disused|demolished|decommissioned|retired|(out of|not in) (service|use)|{_UNBUILT}"
    r"|proposed to open|vacated|paper( street)?|unbuilt|not built"
)
# A project that is "open" or "active" may be unbuilt, and one that is "closed" finished.
_BUILT = re.compile("built|completed?|finished|installed|constructed|delivered|implemented|existing|done")
_NOT_BUILT = re.compile(rf"{_UNBUILT}|(in )?(design|planning|progress)|on hold|not (built|started)")
# A street's status is as often its owner or its upkeep, and such a street exists.
_OWNER_OR_UPKEEP = re.compile(
    r"(public|private|city|town|county|state|federal|municipal|council|local)( (road|street|way))?"
    r"|(un|not )?(adopted|accepted|paved|improved|sealed|maintained)|built|constructed"
)
# A column that says "Open" beside words that we do not know is a status if it has at most this many values.
_MOST_UNNAMED_STATUSES = 12
# A status may stand among a few hundred trades, as "Vacant" does, but not among every row's own name.
_MOST_STATUSES = 2000


def status_said(value: str, kind: str) -> str | None:
    """Whether a value says "open" or "closed" in words. For a scheme, that is built or not."""
    is_open, is_closed = (_BUILT, _NOT_BUILT) if kind == "schemes" else (_OPEN, _CLOSED)
    text = " ".join(words(value))
    if is_open.fullmatch(text):
        return "open"
    return "closed" if is_closed.fullmatch(text) else None


def _is_owner_or_upkeep(value: str, kind: str) -> bool:
    return kind == "streets" and bool(_OWNER_OR_UPKEEP.fullmatch(" ".join(words(value))))


def read_status(
    cells: pd.DataFrame,
    reading: Reading,
    *,
    declared: Mapping[str, str],
    known: Mapping[str, str],
    is_given: bool,
    file: str,
) -> None:
    """Fill the status role unless it `is_given`, and give its values their meanings."""
    found = [] if is_given else _status_columns(cells, reading, declared)
    if len(found) > 1:
        what = "says which rows are closed, gone or not yet built"
        reading.questions.append(question_on_column("status", what, found, file=file))
        return
    if found:
        reading.columns["status"] = found[0]
    if not (column := reading.columns.get("status")):
        if declared:
            raise InputError(
                f"No column of {file} that could be its status holds {listed(declared)}: check the "
                "spelling, or name the column.",
                option="status_column",
            )
        return
    values = as_texts(cells[column]).value_counts().index.tolist()
    check_declared_values(declared, values, column)
    if not declared and _is_closing_date(cells, reading, column):
        reading.meanings["status"] = {value: "closed" if value else "open" for value in values}
        return

    def said(value: str) -> str | None:
        return "open" if _is_owner_or_upkeep(value, reading.kind) else status_said(value, reading.kind)

    # Among trades, "Vacant" is the only status. In a column of statuses, one that is unknown is in doubt.
    is_among_others = not hints_at("status", column) and {*map(said, values)} - {None} == {"closed"}
    reading.meanings["status"] = meanings_of(
        "status",
        values,
        declared=declared,
        said=lambda value: known.get(value.casefold()) or said(value),
        others_count=is_among_others,
    )
    if unknown := [value for value in values if value not in reading.meanings["status"]]:
        reading.questions.append(question_on_values("status", column, unknown))


def _is_closing_date(cells: pd.DataFrame, reading: Reading, column: str) -> bool:
    is_named_so = reading.kind != "schemes" and "clos" in column.casefold()
    return is_named_so and bool(likely_columns(cells[[column]], reading.kind, "date"))


def _status_columns(cells: pd.DataFrame, reading: Reading, declared: Mapping[str, str]) -> list[str]:
    """The columns that say that some row is closed; failing those, the ones that might."""
    telling: list[str] = []
    closing: list[str] = []
    doubtful: list[str] = []
    is_all_open = False
    for column in reading.likely["status"]:
        values = as_texts(cells[column].drop_duplicates()).tolist()
        if len(values) > _MOST_STATUSES:
            continue
        if declared:
            if declared.keys() <= {value.casefold() for value in values}:
                closing.append(column)
            continue
        statuses = [value for value in values if value and not _is_owner_or_upkeep(value, reading.kind)]
        meanings = {status_said(value, reading.kind) for value in statuses}
        is_hinted = hints_at("status", column)
        is_all_open |= is_hinted and meanings == {"open"}
        if "closed" in meanings:
            (telling if is_hinted or "open" in meanings else closing).append(column)
        elif None in meanings and len(values) > 1:
            # Streets have many other statuses, such as that of their snow clearing.
            is_named = says("streets", "status", column) if reading.kind == "streets" else is_hinted
            if is_named or ("open" in meanings and len(values) <= _MOST_UNNAMED_STATUSES):
                doubtful.append(column)
    if is_all_open:
        doubtful = []
    if reading.kind == "streets" and not declared:
        # A known layout's class says all.
        return [] if reading.layout else telling or doubtful
    return telling or closing or doubtful
