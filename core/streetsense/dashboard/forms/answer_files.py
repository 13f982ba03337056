"""Uploading a file of votes or ratings, and saying what it leaves open."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.measures import DIMENSIONS
from streetsense.perception.votes.answers import groups_in
from streetsense.perception.votes.genders import MAN, WOMAN
from streetsense.perception.votes.polls import Poll

if TYPE_CHECKING:
    import pandas as pd

    from streetsense.perception.votes.imports import Changed
    from streetsense.perception.votes.vote_files import Imported, VoteOptions

_TABLE_KINDS = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".zip")
_CODINGS = {
    "Read from the file": None,
    "0 left, 1 equal, 2 right": ("0", "1", "2"),
    "1 left, 0 right": ("1", "", "0"),
    "1 left, 2 right": ("1", "", "2"),
}
_SCALES = {
    "Read from the file": None,
    "1 to 10": (1, 10),
    "1 to 5": (1, 5),
    "1 to 7": (1, 7),
    "1 to 9": (1, 9),
    "0 to 10": (0, 10),
    "0 to 100": (0, 100),
    "0 to 1": (0, 1),
    "-3 to 3": (-3, 3),
}
_CHANGED: "dict[str, Changed]" = {
    "Stop and tell me": "ask",
    "Replace the old ones": "replace",
    "Keep both": "add",
}


@contextmanager
def uploaded_answers(label: str, *, key: str) -> Iterator[Path | None]:
    """The upload box. Its file, if any, is on disk until the block ends."""
    file = st.file_uploader(label, _TABLE_KINDS, key=key)
    if file is None:
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, Path(file.name).name)
        path.write_bytes(file.getvalue())
        yield path


def choose_vote_options(path: Path | None, files: Sequence[str]) -> "VoteOptions":
    """What a file of answers about these photos may leave open. Its own columns and values are offered."""
    wait_for_libraries()
    from streetsense.perception.votes.vote_files import VoteOptions, preview_raters

    with st.container(horizontal=True):
        dimension = st.selectbox("If the file names no dimension", DIMENSIONS, format_func=str.capitalize)
        coding = st.selectbox("If winners are numbers", _CODINGS)
        scale = st.selectbox("Scale of ratings", _SCALES)
    options = VoteOptions(dimension=dimension, coding=_CODINGS[coding], scale=_SCALES[scale])
    if path is None:
        return options
    preview = preview_raters(path, files)
    with st.container(horizontal=True):
        found = preview.rater_column if preview.rater_column in preview.headings else None
        rater = _choose_column("Column that names the rater", preview.headings, found)
        if rater != found:
            preview = preview_raters(path, files, rater=rater)
        return _choose_genders(replace(options, rater=rater), preview.raters)


def _choose_column(label: str, columns: list[str], found: str | None) -> str | None:
    if found:
        return st.selectbox(label, columns, columns.index(found))
    return st.selectbox(label, columns, None, placeholder="None found")


def _choose_genders(options: "VoteOptions", raters: "pd.DataFrame") -> "VoteOptions":
    from streetsense.perception.votes.gender_reading import read_genders

    groups = groups_in(raters)
    column = _choose_column("Column that gives their gender", list(groups), read_genders(raters).column)
    if column is None:
        return options
    reading = read_genders(raters, column=column)
    women = st.multiselect("Values that mean women", groups[column], reading.values_for(WOMAN))
    men = st.multiselect("Values that mean men", groups[column], reading.values_for(MAN))
    return replace(options, gender=column, women=tuple(women), men=tuple(men))


def refuse_unclear_genders(imported: "Imported", *, is_waived: bool) -> None:
    if imported.genders.is_unclear and not is_waived:
        raise InputError(f"{imported.genders.question} Or tick the box to go on without them.")


def waive_genders(options: "VoteOptions") -> bool:
    """A way on for someone who does not know what a file's codes mean."""
    is_open = options.gender is not None and not (options.women and options.men)
    return is_open and st.checkbox("Count raters whose gender is unclear in everyone's view only")


def tell_of(imported: "Imported") -> None:
    """Name everything that was assumed or left out."""
    for line in filter(None, [*imported.notes, imported.genders.sentence]):
        st.caption(plain(line))
    if len(imported.problems):
        st.warning(f"{counted(imported.problems['row'].nunique(), 'row')} could not be used:")
        st.dataframe(imported.problems.rename(columns=str.capitalize), hide_index=True)


def import_form(poll: Poll) -> None:
    from streetsense.perception.votes.imports import import_answers
    from streetsense.perception.votes.vote_files import read_answers

    label = (
        "Votes (columns left, right, winner) or ratings (file, and a column such as safe) on this poll's "
        "photos. For other photos, use Files and rating sets."
    )
    with explaining_errors(), uploaded_answers(label, key=f"import-{poll.name}-{poll.identity}") as path:
        options = choose_vote_options(path, poll.sample.files)
        is_waived = waive_genders(options)
        changed = st.selectbox("If it changes earlier answers", _CHANGED, width=260)
        if st.button("Import", disabled=path is None) and path:
            imported = read_answers(path, poll.sample.files, options)
            refuse_unclear_genders(imported, is_waived=is_waived)
            st.success(plain(import_answers(poll, imported, changed=_CHANGED[changed])))
            tell_of(imported)
