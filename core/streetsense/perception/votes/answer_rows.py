"""Answers as rows of a poll's database. Each function works within its caller's transaction."""

import json
import sqlite3
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from streetsense.errors import InputError
from streetsense.perception.votes.answers import COLUMNS

# Far above any real poll, so that an open one cannot fill the disk.
MOST_ANSWERS = 2_000_000
_INSERT = "INSERT INTO answers (dimension, first, second, value, rater, groups, time) VALUES (?,?,?,?,?,?,?)"
# A receipt outlives its answer, so that an undone or removed one does not return if it is sent again.
_RECEIPTS = "CREATE TABLE IF NOT EXISTS receipts (receipt TEXT PRIMARY KEY, answer INTEGER NOT NULL)"


def stored_answers(database: sqlite3.Connection) -> pd.DataFrame:
    query = "SELECT id, dimension, first, second, value, rater, groups FROM answers ORDER BY id"
    rows = database.execute(query).fetchall()
    table = pd.DataFrame(rows, columns=["id", *COLUMNS, "groups"]).set_index("id")
    table = table.astype({"dimension": str, "left": int, "right": int, "value": float, "rater": str})
    codes, texts = pd.factorize(table.pop("groups"))
    groups = pd.DataFrame([json.loads(text) for text in texts]).fillna("")
    return table.join(groups.iloc[codes].set_axis(table.index))


def insert_answers(database: sqlite3.Connection, answers: pd.DataFrame) -> list[int]:
    """Returns their ids."""
    _check_room(database.execute("SELECT count(*) FROM answers").fetchone()[0] + len(answers))
    time = now()
    rows = answers.astype(object).where(answers.notna(), None).to_dict("records")
    return [_insert(database, row, time) for row in rows]


def insert_once(database: sqlite3.Connection, answer: Mapping[str, Any], receipt: str) -> int:
    """Store an answer, unless one was stored under this receipt before. Returns its id either way."""
    database.execute("BEGIN IMMEDIATE")
    if (earlier := answer_under(database, receipt)) is not None:
        return earlier
    stored = _insert(database, answer, now())
    _check_room(stored)
    if receipt:
        database.execute("INSERT INTO receipts VALUES (?, ?)", [receipt, stored])
    return stored


def answer_under(database: sqlite3.Connection, receipt: str) -> int | None:
    """The id that an answer with this receipt was given, if one ever came."""
    database.execute(_RECEIPTS)
    found = database.execute("SELECT answer FROM receipts WHERE receipt = ?", [receipt]).fetchone()
    return found[0] if found else None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _insert(database: sqlite3.Connection, answer: Mapping[str, Any], time: str) -> int:
    groups = {name: value for name, value in answer.items() if value and name not in COLUMNS}
    cursor = database.execute(_INSERT, [*(answer[column] for column in COLUMNS), json.dumps(groups), time])
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def _check_room(answers: int) -> None:
    if answers > MOST_ANSWERS:
        raise InputError(f"A poll holds up to {MOST_ANSWERS:,} answers: start another.")
