"""Undoing and redoing the steps of a stored draft. A step keeps only the rows that it changed."""

import json
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from streetsense.errors import InputError

Stored = dict[str, Any]
HISTORY = "history"
# Several days of editing. Every edit reads and writes the whole history, so it cannot be endless.
MOST_STEPS = 1000


@dataclass(frozen=True)
class History:
    """The words of the steps that can be undone and of those that can be redone. The last of each is next."""

    done: list[str]
    undone: list[str]


def history_of(stored: Stored) -> History:
    return History(*([step["words"] for step in _steps(stored, side)] for side in ("done", "undone")))


def after_step(before: Stored, after: Stored, words: str) -> Stored:
    """`after`, with the history of `before` and the way back to it. A step that changes nothing is none."""
    way_back = _difference(after, before)
    if not any(way_back.values()):
        return before
    done = [*_steps(before, "done"), {"words": words, **way_back}]
    return after | {HISTORY: {"done": done[-MOST_STEPS:], "undone": []}}


def undone(stored: Stored) -> Stored:
    """The draft as it was before its last step."""
    return _moved(stored, "done", "undone", "There is no step to undo.")


def redone(stored: Stored) -> Stored:
    """The draft as it was before the last step was undone."""
    return _moved(stored, "undone", "done", "There is no undone step to redo.")


def without_history(stored: Stored) -> Stored:
    return {key: part for key, part in stored.items() if key != HISTORY}


def _steps(stored: Stored, side: str) -> list[dict[str, Any]]:
    return list(stored[HISTORY][side]) if HISTORY in stored else []


def _moved(stored: Stored, source: str, target: str, refusal: str) -> Stored:
    steps = _steps(stored, source)
    if not steps:
        raise InputError(refusal)
    step = steps.pop()
    moved = _applied(stored, step)
    opposite = {"words": step["words"], **_difference(moved, stored)}
    return moved | {HISTORY: {source: steps, target: [*_steps(stored, target), opposite]}}


def _difference(start: Stored, end: Stored) -> dict[str, Any]:
    """What turns `start` into `end`: `parts` to set, parts that are `gone`, and runs of `rows` to replace."""
    parts = {}
    rows = {}
    for key, part in without_history(end).items():
        if key in start and start[key] == part:
            continue
        if _is_table(part) and _is_table(start.get(key)) and part["columns"] == start[key]["columns"]:
            rows[key] = _changed_runs(start[key]["data"], part["data"])
        else:
            parts[key] = part
    return {"parts": parts, "gone": [key for key in without_history(start) if key not in end], "rows": rows}


def _changed_runs(start: list[Any], end: list[Any]) -> list[list[Any]]:
    texts = [[json.dumps(row) for row in rows] for rows in (start, end)]
    runs = SequenceMatcher(None, texts[0], texts[1], autojunk=False).get_opcodes()
    return [[first, last, end[low:high]] for kind, first, last, low, high in runs if kind != "equal"]


def _applied(stored: Stored, step: dict[str, Any]) -> Stored:
    result: Stored = {key: part for key, part in stored.items() if key not in step["gone"]} | step["parts"]
    for key, runs in step["rows"].items():
        data = list(stored[key]["data"])
        for first, last, rows in reversed(runs):
            data[first:last] = rows
        result[key] = stored[key] | {"data": data}
    return result


def _is_table(part: object) -> bool:
    return isinstance(part, dict) and part.keys() == {"columns", "data"}
