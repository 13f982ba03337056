"""The loop that teaches an item: ask about some photos, take the answers, refit, and in the end check."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from streetsense.errors import InputError, check_choice
from streetsense.grammar import counted, listed
from streetsense.study.audit import CERTAIN, look_of
from streetsense.study.checklist import Answer, ChecklistItem, Draw, Screen
from streetsense.study.store import Study
from streetsense.teaching.checking import check_rows, following_probe
from streetsense.teaching.choosing import refuse_if_nothing_to_show, teaching_rows
from streetsense.teaching.items import editing, item_named, latest_checklist, refitted
from streetsense.teaching.pool import Pool, Rows, pool_of

SCREEN_PHOTOS = 12
# Each check is compared with each other one, to find neighbouring frames. Teaching levels off long before.
MOST_ANSWERS = 5000


def next_photos(
    study: Study, name: str, count: int = SCREEN_PHOTOS, *, check: bool = False, seed: int | None = None
) -> Rows:
    """The rows in `study.photos` of up to `count` photos to answer next, all of which can be shown.

    They are those that teach most or, with `check`, a random draw that measures. The draw is kept with the
    item, so that its answers are known for what they are. `seed` fixes it, when a check begins.
    """
    check_count(count)
    pool = pool_of(study)
    if not check:
        item = item_named(latest_checklist(study), name)
        rows = teaching_rows(pool, item, count)
        refuse_if_nothing_to_show(pool, item, rows)
        return rows
    with editing(study) as checklist:
        item = item_named(checklist, name)
        draw = _continued_draw(pool, item, seed)
        rows = check_rows(pool, item, draw, count)
        refuse_if_nothing_to_show(pool, item, rows)
        checklist[item.key] = replace(item, draw=replace(draw, files=(*draw.files, *pool.files.iloc[rows])))
    return rows


def check_count(count: int) -> None:
    if not 1 <= count <= MOST_ANSWERS:
        raise InputError(f"Ask for 1 to {MOST_ANSWERS:,} photos.")


def answer_photos(
    study: Study, name: str, answers: Mapping[str, Answer | Literal[""]], *, by_model: bool = False
) -> ChecklistItem:
    """Keep one screen of answers, by `file`, and refit. A later answer corrects one, and "" takes it back.

    A person who repeats an answer that was given `by_model` makes it their own.
    """
    pool = pool_of(study)
    for answer in set(answers.values()) - {""}:
        check_choice(answer, get_args(Answer), "possible answer")
    with editing(study) as checklist:
        item = item_named(checklist, name)
        rows = pool.rows_of(list(answers))
        looks = dict(zip(pool.files.iloc[rows], look_of(study.embeddings[rows]).tolist(), strict=True))
        if unknown := [file for file in answers if file not in looks and file not in item.answers]:
            raise InputError(
                f"{study.name} lacks {counted(len(unknown), 'photo')} of those answered "
                f"({listed(unknown, most=3)}), so no answer was taken: correct the names."
            )
        news = {
            file: answer
            for file, answer in answers.items()
            if answer != item.answers.get(file, "")
            or (file in item.model_labelled and not by_model)
            or (answer and looks.get(file) not in (None, item.looks.get(file)))
        }
        if news:
            screen = Screen(news, {file: look for file, look in looks.items() if file in news}, by_model)
            item = replace(item, screens=(*item.screens, screen))
        if len(item.answers) > MOST_ANSWERS:
            raise InputError(f"An item takes up to {MOST_ANSWERS:,} answers, so none was added: give fewer.")
        checklist[item.key] = item = refitted(pool, item)
    return item


def undo_answers(study: Study, name: str) -> ChecklistItem:
    """Take back the last screen of answers."""
    pool = pool_of(study)
    with editing(study) as checklist:
        item = item_named(checklist, name)
        if not item.screens:
            raise InputError(f"{item.label} has no answers to undo.")
        checklist[item.key] = item = refitted(pool, replace(item, screens=item.screens[:-1]))
    return item


def photo_findings(study: Study, item: ChecklistItem) -> pd.DataFrame:
    """A row a photo: `file`, `probability`, `found`, and the person's `answer` or "", which overrides."""
    pool = pool_of(study)
    answers = pool.answers(item)["answer"]
    chances = pool.chances(item.probe).copy()
    certain = answers.map(CERTAIN).dropna()
    chances[certain.index] = certain
    return pd.DataFrame(
        {
            "file": pool.files,
            "probability": chances,
            "found": chances >= item.probe.threshold,
            "answer": answers.reindex(np.arange(len(chances)), fill_value=""),
        }
    )


def _continued_draw(pool: Pool, item: ChecklistItem, seed: int | None) -> Draw:
    """The item's draw without its unanswered photos. Until one is answered, its strata follow the probe."""
    if item.draw and (answered := tuple(file for file in item.draw.files if file in item.answers)):
        return following_probe(pool, item, replace(item.draw, files=answered))
    if seed is None:
        seed = item.draw.seed if item.draw else secrets.randbits(32)
    return Draw(item.probe, seed, int(pool.counts.sum()), ())
