"""The step in which the planner says what a file's columns and values mean."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from streetsense.dashboard.forms.table_upload import kept_in_session, on_disk
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.study.intake.coordinates import Placement
from streetsense.study.intake.declaring import read_roles
from streetsense.study.intake.layers import LayerFile, open_layer_file
from streetsense.study.intake.roles import MEANINGS, NO_COLUMN, ROLES_OF, Declaration, Reading
from streetsense.study.intake.street_roles import commonest_values

_ROLES = {
    "name": "Name",
    "id": "Your own id",
    "class": "Category",
    "people": "Count or weight",
    "date": "Date",
    "status": "Status",
    "low_income": "On a low income",
    "women": "Women",
    "children": "Children",
    "older": "Older people",
}
_ROLES_IN_KINDS = {
    ("streets", "class"): "Class of street",
    ("population", "people"): "Residents",
    ("counts", "people"): "People counted",
    ("stations", "people"): "Passengers",
    ("schools", "people"): "Pupils",
    ("lamps", "people"): "Lamps on the post",
    ("schemes", "date"): "Date built",
}
_MEANINGS = {
    "walkable": "Walkable",
    "not_walkable": "Not walkable, such as motorways",
    "no_street": "No street, such as rivers and railways",
    "closed": "Closed, gone or not yet built",
}
# A longer list would slow the browser. The commonest values are offered.
_MOST_VALUES = 5000
_WIDTH = 200


def declare(cells: pd.DataFrame, read: Callable[[Declaration], Reading], *, key: str) -> Declaration:
    """Show how the file would be read, and let the planner correct it. `key` must change with the file."""
    proposed = kept_in_session("roles-proposed", key, lambda: read(Declaration()))
    st.markdown("**Which column holds what?**")
    with st.container(horizontal=True):
        chosen = {role: _choose_column(cells, proposed, role, key) for role in ROLES_OF[proposed.kind]}
    declared = Declaration(columns={role: column for role, column in chosen.items() if column})
    reading = kept_in_session("roles-chosen", (key, declared), lambda: read(declared))
    meanings = {
        role: _choose_meanings(cells, reading, role, key) for role in MEANINGS if role in reading.meanings
    }
    with st.expander(
        "Keep only some rows" + (", or correct single streets" if "name" in reading.meanings else "")
    ):
        filters = _choose_filters(cells, reading, key)
        if "name" in reading.meanings and "name" in reading.columns:
            meanings["class"] = meanings.get("class", {}) | _choose_streets(cells, reading, key)
    return replace(
        filters,
        columns={**declared.columns, **reading.columns},
        meanings={role: values for role, values in meanings.items() if values},
    )


def declare_streets(uploads: Sequence[UploadedFile], crs: str | None) -> Declaration | None:
    """`declare` for street lines that no study has yet. It gives None while a question is open."""

    def read() -> LayerFile:
        with on_disk(uploads) as path:
            return open_layer_file(path, "streets", placement=Placement(crs=crs))

    source = repr(([upload.file_id for upload in uploads], crs))
    file = kept_in_session("layer-file", source, read)
    roles_of = partial(read_roles, file.cells, "streets", file=file.table.name)
    declared = declare(file.cells, roles_of, key=f"streets-{hash(source)}")
    reading = kept_in_session("streets-read", (source, declared), lambda: roles_of(declared))
    show_questions(reading)
    return None if reading.questions else declared


def show_questions(reading: Reading) -> None:
    """What the planner has still to answer above."""
    for question in reading.questions:
        st.warning(plain(question.sentence), icon=":material/help:")


def _choose_column(cells: pd.DataFrame, proposed: Reading, role: str, key: str) -> str | None:
    options = list(dict.fromkeys([NO_COLUMN, *proposed.likely.get(role, ()), *cells.columns]))
    is_open = any(question.role == role for question in proposed.questions)
    column = proposed.columns.get(role, None if is_open else NO_COLUMN)
    choice: str | None = st.selectbox(
        _ROLES_IN_KINDS.get((proposed.kind, role), _ROLES[role]),
        options,
        index=None if column is None else options.index(column),
        format_func=lambda name: "(none)" if name == NO_COLUMN else name,
        placeholder="Choose one",
        key=f"{key}-{role}",
        width=_WIDTH,
    )
    return choice


def _choose_meanings(cells: pd.DataFrame, reading: Reading, role: str, key: str) -> dict[str, str]:
    """Every value's meaning, once the planner has changed one or said that all count."""
    column = reading.columns[role]
    known = reading.meanings[role]
    values = commonest_values(cells, column)[:_MOST_VALUES]
    counts, *others = MEANINGS[role]
    chosen = _choose_values(values, known, others, key=f"{key}-{role}-{column}", of=column)
    meanings = {value: chosen.get(value, counts) for value in values}
    if not chosen and len(known) < len(values):
        is_confirmed = st.checkbox(
            f"Every value of {plain(column)} is {counts}", key=f"{key}-{role}-{column}-all"
        )
        if not is_confirmed:
            return {}
    changed = {value: meaning for value, meaning in meanings.items() if known.get(value) != meaning}
    return {value.casefold(): meaning for value, meaning in meanings.items()} if changed else {}


def _choose_streets(cells: pd.DataFrame, reading: Reading, key: str) -> dict[str, str]:
    column = reading.columns["name"]
    names = [name for name in commonest_values(cells, column)[:_MOST_VALUES] if name]
    chosen = _choose_values(
        names, reading.meanings["name"], MEANINGS["class"], key=f"{key}-names-{column}", of=column
    )
    return {name.casefold(): meaning for name, meaning in chosen.items()}


def _choose_values(
    values: list[str], known: Mapping[str, str], meanings: Sequence[str], *, key: str, of: str
) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for meaning, place in zip(meanings, st.columns(max(2, len(meanings))), strict=False):
        picked = place.multiselect(
            _MEANINGS[meaning],
            values,
            [value for value in values if known.get(value) == meaning],
            format_func=lambda value: value or "(empty)",
            placeholder=f"Choose values of {of}",
            key=f"{key}-{meaning}",
        )
        if twice := [value for value in picked if value in chosen]:
            raise InputError(f"{twice[0]!r} was given two meanings: keep one.")
        chosen |= dict.fromkeys(picked, meaning)
    return chosen


def _choose_filters(cells: pd.DataFrame, reading: Reading, key: str) -> Declaration:
    where = {}
    period = ["", ""]
    with st.container(horizontal=True):
        column = st.selectbox("Rows whose", list(cells), index=None, key=f"{key}-where", width=_WIDTH)
        values = commonest_values(cells, column)[:_MOST_VALUES] if column else []
        wanted = st.multiselect(
            "is one of",
            values,
            format_func=lambda value: value or "(empty)",
            key=f"{key}-where-{column}",
            disabled=not column,
            width=2 * _WIDTH,
        )
        if column and wanted:
            where[column] = wanted
        if "date" in reading.columns:
            period = [
                st.text_input(label, placeholder="such as 2024-06", key=f"{key}-{label}", width=150).strip()
                for label in ("From", "To the end of")
            ]
    return Declaration(where=where, since=period[0], until=period[1])
