"""Answers as a table: read from a planner's file, and written for one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import counted, listed
from streetsense.perception.votes.photo_names import PhotoIndex
from streetsense.study.checklist import Answer, ChecklistItem
from streetsense.study.formats.columns import find_column, plain_name
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions, load_table

Said = Answer | Literal[""]

# A spreadsheet turns yes and no into TRUE and FALSE, or 1 and 0. "remove" takes an answer back.
_SPELLINGS: dict[Said, tuple[str, ...]] = {
    "yes": ("yes", "y", "true", "1", "1.0", "1,0"),
    "no": ("no", "n", "false", "0", "0.0", "0,0"),
    "unsure": ("unsure", "u", "?", "not sure", "maybe", "don't know", "don’t know"),
    "": ("remove",),
}
_MEANINGS = {spelling: answer for answer, spellings in _SPELLINGS.items() for spelling in spellings}
_NOTHING_TAKEN = "No answer was taken"


@dataclass(frozen=True)
class GivenAnswers:
    """Answers by the study's own name for each file, and what the planner should know of their reading."""

    answers: dict[str, Said]
    notes: list[str]


def read_answers(
    study: Study,
    item: ChecklistItem | None,
    source: Path | str | pd.DataFrame,
    *,
    encoding: str | None = None,
) -> GivenAnswers:
    """A table with `file` and `answer`. If any row cannot be used, none is, so that it can be given again."""
    table = load_table(source, ReadOptions(encoding=encoding, as_text=True, no_data=("none",)))
    files = _column(table.frame, table.name, "file", "filename", "photo", "image")
    said = _column(table.frame, table.name, "answer", "answers")
    notes = list(table.notes)
    if waiting := int(((said == "") & (files != "")).sum()):
        notes.append(f"Passed over {counted(waiting, 'row')} with no answer.")
    files = files[said != ""]
    said = said[said != ""]
    if said.empty:
        raise InputError(f"{table.name} has no answers: put yes, no or unsure in its answer column.")

    answers = said.str.normalize("NFKC").str.casefold().str.rstrip(".!").map(_MEANINGS)
    if len(unread := said[answers.isna()]):
        raise InputError(
            f"{_NOTHING_TAKEN}, since row {unread.index[0]} of {table.name} says {unread.iloc[0][:40]!r}: "
            "write yes, no or unsure."
        )
    given = pd.DataFrame({"file": _own_names(study, item, files, table.name), "answer": answers})
    given = given.drop_duplicates()
    if len(disputed := given[given["file"].duplicated(keep=False)]):
        first = disputed[disputed["file"] == disputed["file"].iloc[0]]
        raise InputError(
            f"{_NOTHING_TAKEN}, since {table.name} contradicts itself on "
            f"{counted(disputed['file'].nunique(), 'photo')}, as in rows {first.index[0]} and "
            f"{first.index[1]} on {first['file'].iloc[0]}: keep one answer for each photo."
        )
    if (is_models := _is_still_a_models(given, table.frame, item)).any():
        notes.append(
            f"Passed over {counted(int(is_models.sum()), 'model-labelled answer')} that you did not change. "
            "To make one your own, empty its model_labelled cell."
        )
        given = given[~is_models]
    return GivenAnswers(dict(zip(given["file"], given["answer"], strict=True)), notes)


def answers_table(item: ChecklistItem) -> pd.DataFrame:
    """A row an answer: `file`, `answer`, and its `purpose`, which is "teach" or "check".

    If a model gave some, `model_labelled` says which.
    """
    drawn = set(item.draw.files if item.draw else ())
    rows = [(file, answer, "check" if file in drawn else "teach") for file, answer in item.answers.items()]
    table = pd.DataFrame(rows, columns=["file", "answer", "purpose"], dtype="str")
    if item.model_labelled:
        table["model_labelled"] = table["file"].isin(item.model_labelled)
    return table


def _is_still_a_models(given: pd.DataFrame, frame: pd.DataFrame, item: ChecklistItem | None) -> pd.Series:
    """Which rows are marked as a model's, and change no answer. Taken in, they would count as a person's."""
    if (column := find_column(frame, "model_labelled")) is None:
        return pd.Series(False, given.index)
    # A spreadsheet writes TRUE in its own language, so whatever is not plainly a no is a mark.
    marks = _text(frame[column]).loc[given.index].str.casefold()
    is_marked = ~marks.isin(["", *_SPELLINGS["no"]])
    earlier = given["file"].map(dict(item.answers if item else {}))
    return is_marked & (earlier.isna() | (earlier == given["answer"]))


def _column(frame: pd.DataFrame, source: str, *names: str) -> pd.Series:
    column = find_column(frame, *names)
    if column is None:
        raise InputError(
            f"{source} has no column called {names[0]}, only {listed(frame.columns)}: "
            "give it a heading row with file and answer."
        )
    # A repeated heading is read with a number after it.
    twins = [name for name in frame if plain_name(name).rstrip("0123456789") == plain_name(column)]
    if any(not frame[twin].equals(frame[column]) for twin in twins):
        raise InputError(f"{source} has several columns of {names[0]}s ({listed(twins)}): keep one.")
    return _text(frame[column])


def _text(cells: pd.Series) -> pd.Series:
    """A DataFrame, unlike a file, may hold booleans or numbers."""
    return cells.astype("str").fillna("").str.strip()


def _own_names(study: Study, item: ChecklistItem | None, files: pd.Series, source: str) -> pd.Series:
    """The study's name for each file. One that was answered for is known, even if it has left."""
    known = study.photo_facts["file"]
    is_exact = files.isin(known[known.isin(files)])
    if is_exact.all():
        return files
    index = PhotoIndex(known.tolist())
    found = files[~is_exact].map(index.find)
    is_found = found.str[1] == ""
    problems = found.str[1][~is_found & ~files[~is_exact].isin(list(item.answers if item else []))]
    if len(problems):
        others = (
            f", and {counted(len(problems) - 1, 'other row')} cannot be matched" if len(problems) > 1 else ""
        )
        raise InputError(
            f"{_NOTHING_TAKEN}, since in row {problems.index[0]} of {source} {problems.iloc[0]}{others}. "
            f"Name photos as the file column of {study.name} does, or delete those rows."
        )
    return found.str[0][is_found].map(known).reindex(files.index).fillna(files)
