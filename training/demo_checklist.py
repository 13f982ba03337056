"""London's worked checklist, taught again from the answers in demo_answers.csv.

The answers are model-labelled: an AI model gave them from contact sheets of the photos that the teaching loop
chose. It was taught on photos west of longitude -0.1105, and checked on a draw from the whole study.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

import streetsense as ss
from streetsense.study.checklist import Draw
from streetsense.study.store import Study
from streetsense.teaching.items import editing
from streetsense.teaching.loop import answer_photos
from streetsense.teaching.pool import pool_of

ANSWERS = Path(__file__).with_name("demo_answers.csv")
# The seed with which the checks were drawn.
_SEED = 1


@dataclass(frozen=True)
class Lesson:
    """How an item is started. A shipped item needs neither words nor works."""

    name: str
    words: str | None = None
    works: tuple[str, ...] | None = None


LESSONS = {
    # Yes: a fence or railings above head height, which keep people out. No: hoardings and low railings.
    "security_fence": Lesson("Security fence"),
    # Yes: a permanent railing or barrier at the edge of the carriageway. No: bollards and parapets.
    "guard_railing": Lesson(
        "Guard railing", "a guard rail along the kerb", ("Review whether the guard railing is needed",)
    ),
}


def teach_checklist(study: Study) -> None:
    """Give each item its answers, screen by screen, as they were first given."""
    for key, answers in pd.read_csv(ANSWERS).groupby("item"):
        lesson = LESSONS[key]
        ss.ask(study, lesson.name, words=lesson.words, works=lesson.works)
        _answer(study, key, answers[answers["purpose"] == "teach"])
        checks = answers[answers["purpose"] == "check"]
        with editing(study) as checklist:
            draw = Draw(checklist[key].probe, _SEED, int(pool_of(study).counts.sum()), tuple(checks["file"]))
            checklist[key] = replace(checklist[key], draw=draw)
        _answer(study, key, checks)


def _answer(study: Study, key: str, answers: pd.DataFrame) -> None:
    for _, screen in answers.groupby("screen"):
        answer_photos(study, key, screen.set_index("file")["answer"].to_dict(), by_model=True)
