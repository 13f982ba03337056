"""How the teaching of an item stands, in sentences: what its answers lack, and whether more would help."""

import numpy as np
import pandas as pd

from streetsense.grammar import counted, listed
from streetsense.study.audit import log_odds, probabilities
from streetsense.study.checklist import ChecklistItem
from streetsense.study.item_accuracy import FEWEST_CHECKS, Accuracy
from streetsense.study.store import Study
from streetsense.teaching.items import latest_checklist, taught_probe
from streetsense.teaching.loop import SCREEN_PHOTOS
from streetsense.teaching.outcome import advice_after_check
from streetsense.teaching.pool import Pool, pool_of

# Whether answers still help is judged on this many of the latest, and not before as many came earlier.
_LATEST_ANSWERS = 3 * SCREEN_PHOTOS
# They have stopped helping when they changed less than this share of the photos that are found.
_SETTLED_CHANGE = 0.1
# Two files with embeddings this alike (a cosine) are one picture, to a probe.
_SAME_PICTURE = 0.98
# Two items may mean one thing when their log odds correlate this well over the photos. In London and New
# York, other words for a shipped item gave 0.67 to 0.89, and words for other things seldom reached that.
_ALIKE_ITEMS = 0.66
_MOST_ALIKE_ITEMS = 2


def has_settled(study: Study, item: ChecklistItem) -> bool:
    """Whether more answers have stopped helping: the last three screens hardly changed where it is found.

    This is the rule of stabilising predictions, on a sample of the study's photos.
    """
    pool = pool_of(study)
    lessons = pool.lessons(item)
    if len(lessons) < 2 * _LATEST_ANSWERS or lessons.nunique() < 2:
        return False
    teaching_files = set(pool.files.iloc[lessons.index])
    latest = [file for file in item.answers if file in teaching_files][-_LATEST_ANSWERS:]
    earlier_lessons = lessons.drop(pool.rows_of(latest))
    earlier = taught_probe(pool, item, earlier_lessons)
    flags = (
        probabilities(log_odds([earlier, item.probe], *pool.readings(pool.sample))) >= item.probe.threshold
    )
    before, after = (pd.Series(column, pool.sample) for column in flags.T)
    before.update(earlier_lessons)
    after.update(lessons)
    return bool((before != after).sum() <= _SETTLED_CHANGE * (before | after).sum())


def teaching_notes(study: Study, item: ChecklistItem) -> list[str]:
    """What the planner should know about an item's answers, and what to do next."""
    pool = pool_of(study)
    answers = pool.answers(item)
    notes = [
        _one_sided(item, answers["answer"].tolist()),
        _disputed(pool, item),
        *advice_after_check(pool, item),
    ]
    notes.append(_perhaps_known(study, item))
    if absent := len(item.answers) - len(answers):
        notes.append(
            f"Kept, but unused: {counted(absent, 'answer')} on photos that are no longer in the study."
        )
    if has_settled(study, item):
        advice = "" if item.is_checked else " Check it with random photos."
        notes.append(f"More answers have stopped helping: the last {_LATEST_ANSWERS} changed little.{advice}")
    return [note for note in notes if note]


def standing(item: ChecklistItem) -> str:
    """Whether the item may be stated as a fact, and if not, what it would take."""
    return f"{_standing(item)} {item.labelling_note}".strip()


def _standing(item: ChecklistItem) -> str:
    accuracy = item.accuracy
    if accuracy and accuracy.is_census:
        return "Every photo has an answer, so it is a finding."
    if accuracy and accuracy.passes:
        return "It passed its check in this study, so it is a finding."
    if accuracy and accuracy.fails:
        return "It was wrong too often in its check, so it is a suggestion."
    if item.is_finding and accuracy and accuracy.is_enough:
        return f"It is a finding by its tests in other cities, and is not settled here: {_too_few(accuracy)}."
    if item.is_finding:
        return "It is a finding by its tests in other cities, and is not yet checked in this study."
    if accuracy and accuracy.is_enough:
        return (
            f"It stays a suggestion, since {_too_few(accuracy)}. "
            "Photos that were answered yes are findings all the same."
        )
    lacking = FEWEST_CHECKS - (accuracy.checks if accuracy else 0)
    remedy = f"a suggestion until it passes a check: answer {counted(lacking, 'more random photo')}."
    if item.has_outgrown_tests:
        return f"It now flags far more than it did in its tests, so it is {remedy}"
    return f"It is {remedy}"


def _too_few(accuracy: Accuracy) -> str:
    if not accuracy.flagged_checks:
        return "it flags none of the random photos, so the check cannot tell how often it is right"
    return f"it flags only {accuracy.flagged_checks:,} of the random photos, too few to be sure of it"


def _one_sided(item: ChecklistItem, answers: list[str]) -> str:
    said = set(answers) - {"unsure"}
    if answers and not said:
        return "Every answer so far is unsure, which teaches nothing: answer yes or no where you can."
    if said == {"yes"} and not item.starts_taught:
        return "Every answer so far is yes, so it cannot tell where the thing ends: go on until some are no."
    if said == {"no"} and not item.starts_taught:
        return (
            "Every answer so far is no, so it has no example to learn from: try other words, or answer yes "
            "for a photo that you know shows it. It may not be in this study."
        )
    return ""


def _perhaps_known(study: Study, item: ChecklistItem) -> str:
    """Said on the first screens, while it costs little to turn to the other item."""
    if item.origin != "words" or len(item.answers) >= _LATEST_ANSWERS:
        return ""
    pool = pool_of(study)
    others = [other for other in latest_checklist(study).values() if other.key != item.key]
    odds = log_odds([item.prior, *(other.probe for other in others)], *pool.readings(pool.sample))
    if len(odds) < FEWEST_CHECKS:  # Among a few photos, anything correlates.
        return ""
    likeness = pd.DataFrame(odds).corr()[0].iloc[1:].set_axis([f"“{other.label}”" for other in others])
    alike = likeness[likeness >= _ALIKE_ITEMS].nlargest(_MOST_ALIKE_ITEMS).index.tolist()
    if not alike:
        return ""
    return (
        f"These words pick out much the same photos as {listed(alike)}, already on the checklist. If you "
        "mean the same thing, remove this item and teach that one, or a place may get works for both."
    )


def _disputed(pool: Pool, item: ChecklistItem) -> str:
    answers = pool.answers(item)["answer"]
    yes, no = (answers.index[answers == answer].to_numpy() for answer in ("yes", "no"))
    embeddings = pool.study.embeddings
    cosines = embeddings[yes].astype(np.float32) @ embeddings[no].astype(np.float32).T
    if not len(pairs := np.argwhere(cosines >= _SAME_PICTURE)):
        return ""
    files = pool.files.iloc[[yes[pairs[0, 0]], no[pairs[0, 1]]]]
    return (
        f"Photos that look the same have opposite answers, such as {listed(files)}. "
        "Each answer holds for its own photo: answer again if one was a slip."
    )
