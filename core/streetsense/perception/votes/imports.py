"""Which file each of a poll's answers came from, so that an import can be corrected or taken back."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, get_args

import numpy as np
import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import counted, listed
from streetsense.perception.votes.answer_rows import insert_answers, now, stored_answers
from streetsense.perception.votes.polls import Poll
from streetsense.perception.votes.repeats import NO_ANSWER, matching, repeated
from streetsense.perception.votes.vote_files import Imported

# What to do with a file in which the same raters answer the same questions otherwise.
Changed = Literal["ask", "replace", "add"]

_QUESTION = ("rater", "dimension", "left", "right")
_TABLES = (
    "CREATE TABLE imports (id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, digest TEXT NOT NULL, "
    "time TEXT NOT NULL)",
    # An answer that two files hold stays until both are removed.
    "CREATE TABLE imported (answer INTEGER, import INTEGER, PRIMARY KEY (answer, import))",
    # The first release kept no record, but gave an import one time, and nobody votes five times a second.
    "INSERT INTO imports (file, digest, time) SELECT DISTINCT 'an earlier file', '', time FROM answers "
    "WHERE NOT EXISTS (SELECT * FROM settings WHERE name = 'identity') "
    "GROUP BY time, rater HAVING count(*) >= 5 OR rater = ''",
    "INSERT INTO imported SELECT answers.id, imports.id FROM answers JOIN imports USING (time)",
)


class ChangedAnswersError(InputError):
    """A file may be a correction of answers that the poll has, or a second round."""


def import_answers(poll: Poll, imported: Imported, *, changed: Changed = "ask") -> str:
    """Add a file's answers, and say what was done. The same table again replaces its earlier reading."""
    if changed not in get_args(Changed):
        raise InputError(f"There is no choice {changed!r}: choose one of {', '.join(get_args(Changed))}.")
    answers = imported.answers
    with _with_record(poll) as database:
        before = stored_answers(database)
        for (earlier,) in database.execute(
            "SELECT id FROM imports WHERE digest = ?", [imported.digest]
        ).fetchall():
            if changed != "add":
                _remove(database, earlier)
        if changed != "add" and len(outdated := _outdated(database, imported)):
            if changed == "ask":
                raise ChangedAnswersError(
                    f"{imported.name} gives other answers to {counted(len(outdated), 'question')} that the "
                    f"same raters have answered in {poll.name}: say whether they replace those, or are added."
                )
            _delete(database, outdated.tolist())
        known = stored_answers(database)
        ids = repeated(known, answers)
        # An answer given on the page, exported and imported again, does not become the file's.
        from_files = {answer for (answer,) in database.execute("SELECT answer FROM imported")}
        own = [*from_files.intersection(ids.tolist()), *insert_answers(database, answers[ids == NO_ANSWER])]
        number = database.execute(
            "INSERT INTO imports (file, digest, time) VALUES (?, ?, ?)",
            [imported.name, imported.digest, now()],
        ).lastrowid
        database.executemany("INSERT INTO imported VALUES (?, ?)", ((answer, number) for answer in own))
    added = int((ids == NO_ANSWER).sum())
    replaced = len(before) - len(known)
    had = len(answers) - added
    if replaced == added and (repeated(before, answers) != NO_ANSWER).all():
        added = 0
        replaced = 0
        had = len(answers)
    in_place = f", in place of {replaced:,} imported earlier" if replaced else ""
    already = f"; it had {had:,} of them already" if had else ""
    return f"Added {counted(added, 'answer')} to {poll.name}{in_place}{already}."


def list_imports(poll: Poll) -> pd.DataFrame:
    """A row for each import that still has answers: its number as `import`, `file`, `time` and `answers`."""
    with _with_record(poll) as database:
        return _listing(database)


def remove_import(poll: Poll, which: int | str) -> int:
    """Take back the import with this number or file name, and return how many answers went with it."""
    with _with_record(poll) as database:
        known = _listing(database)
        chosen = known["import"][(known["import"].astype(str) == str(which)) | (known["file"] == which)]
        if len(chosen) != 1:
            choices = listed(known["import"].astype(str) + " (" + known["file"].astype(str) + ")")
            raise InputError(
                f"The poll {poll.name} has {'several imports' if len(chosen) else 'no import'} {which!r}: "
                + (f"give one of the numbers {choices}." if choices else "nothing was imported into it.")
            )
        return _remove(database, int(chosen.iloc[0]))


@contextmanager
def _with_record(poll: Poll) -> Iterator[sqlite3.Connection]:
    """A transaction in which the poll has the two tables. A release that lacks them can still open it."""
    with poll.transaction() as database:
        database.execute("PRAGMA secure_delete = ON")
        database.execute("BEGIN IMMEDIATE")
        if not database.execute("SELECT * FROM sqlite_master WHERE name = 'imports'").fetchone():
            for statement in _TABLES:
                database.execute(statement)
        yield database


def _listing(database: sqlite3.Connection) -> pd.DataFrame:
    rows = database.execute(
        "SELECT import, file, imports.time, count(*) FROM imported JOIN imports ON imports.id = import "
        "JOIN answers ON answers.id = answer GROUP BY import"
    )
    return pd.DataFrame(rows.fetchall(), columns=["import", "file", "time", "answers"])


def _outdated(database: sqlite3.Connection, imported: Imported) -> np.ndarray:
    """The ids of the answers that this file changes, if it is mostly about questions that they answered."""
    known = stored_answers(database)
    answers = imported.answers
    # Without names, only the file's own says that the people are the same.
    query = "SELECT answer FROM imported JOIN imports ON id = import WHERE file = ? OR digest = ''"
    same_file = [answer for (answer,) in database.execute(query, [imported.name])]
    known = known[known["rater"].isin(set(answers["rater"]) - {""}) | known.index.isin(same_file)]
    same = matching(known, answers, list(known.columns.union(answers.columns)))
    others = matching(known[~known.index.isin(same)], answers[same == NO_ANSWER], _QUESTION)
    others = others[others != NO_ANSWER]
    is_revision = 2 * (len(others) + (same != NO_ANSWER).sum()) >= min(len(known), len(answers))
    return others if is_revision else others[:0]


def _remove(database: sqlite3.Connection, number: int) -> int:
    query = "SELECT answer FROM imported GROUP BY answer HAVING count(*) = 1 AND min(import) = ?"
    removed = _delete(database, [answer for (answer,) in database.execute(query, [number])])
    database.execute("DELETE FROM imported WHERE import = ?", [number])
    database.execute("DELETE FROM imports WHERE id = ?", [number])
    return removed


def _delete(database: sqlite3.Connection, answers: Iterable[int]) -> int:
    return max(0, database.executemany("DELETE FROM answers WHERE id = ?", zip(answers)).rowcount)
