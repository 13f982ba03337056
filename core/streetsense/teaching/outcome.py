"""How the model did on a check's random photos, in plain counts, and what to do if it did not pass."""

import math
from dataclasses import dataclass

import numpy as np

from streetsense.grammar import counted
from streetsense.study.checklist import ChecklistItem
from streetsense.teaching.choosing import askable
from streetsense.teaching.loop import SCREEN_PHOTOS
from streetsense.teaching.pool import Pool

# A check cannot pass on fewer flagged photos, even if all are right.
_FEWEST_FLAGGED_TO_PASS = 7
# Answering for every photo that is left is worth advising up to about ten minutes' work.
_MOST_SCREENS_TO_FINISH = 20


@dataclass(frozen=True)
class _Left:
    """Counts of the photos that a check can draw and that have no yes or no yet.

    The `unanswered` can still be asked about, and the model has `flagged` some of them. It has
    `flagged_unsure` some of those that were answered `unsure`. The `unaskable` have no picture.
    """

    unanswered: int
    flagged: int
    unsure: int
    flagged_unsure: int
    unaskable: int


def check_result(pool: Pool, item: ChecklistItem) -> str:
    """What the model alone made of the random photos, or "" if there is no check to speak of."""
    if not item.accuracy or item.accuracy.is_census:
        return ""
    checks = pool.answers(item).query("is_check and answer != 'unsure'")
    checks = checks[pool.checkable[checks.index]]
    shows = (checks["answer"] == "yes").to_numpy()
    is_flagged = pool.chances(item.probe)[checks.index] >= item.probe.threshold
    showing, found, missed, wrong = (
        f"{is_so.sum():,}" if is_so.any() else "none"
        for is_so in (shows, shows & is_flagged, shows & ~is_flagged, ~shows & is_flagged)
    )
    seen = (
        f"Of {counted(len(checks), 'random photo')}, {showing} {'show' if shows.sum() > 1 else 'shows'} it."
    )
    hits = f"found {found}, missed {missed} and " if shows.any() else ""
    return f"{seen} The model {hits}wrongly flagged {wrong}."


def advice_after_check(pool: Pool, item: ChecklistItem) -> list[str]:
    """What to do about an item that is still a suggestion after its check, given the photos that are left."""
    accuracy = item.accuracy
    if not (accuracy and accuracy.is_enough) or item.is_finding:
        return []
    left = _left(pool, item)
    if accuracy.fails:
        advice = "Teach it more, and check again."
    elif accuracy.flagged_checks + left.flagged >= _FEWEST_FLAGGED_TO_PASS and left.flagged:
        advice = f"Check more photos: it flags {left.flagged:,} that you have not answered for."
    else:
        advice = f"More checks cannot make it pass, since {_few_flagged(left)}"
    return list(filter(None, [advice if left.unanswered else "", _to_finish(left)]))


def _left(pool: Pool, item: ChecklistItem) -> _Left:
    answers = pool.answers(item)["answer"].reindex(np.arange(len(pool.checkable)), fill_value="").to_numpy()
    is_flagged = pool.chances(item.probe) >= item.probe.threshold
    is_open = pool.checkable & askable(pool, item)
    is_unsure = pool.checkable & (answers == "unsure")
    return _Left(
        unanswered=int(is_open.sum()),
        flagged=int((is_open & is_flagged).sum()),
        unsure=int(is_unsure.sum()),
        flagged_unsure=int((is_unsure & is_flagged).sum()),
        unaskable=int((pool.checkable & (answers == "") & ~is_open).sum()),
    )


def _few_flagged(left: _Left) -> str:
    if left.flagged:
        return (
            f"it flags only {counted(left.flagged, 'photo')} with no answer. Answer one more screen of the "
            "check, which draws flagged photos first."
        )
    if left.flagged_unsure:
        return (
            f"it flags no photo that is unanswered. It flags {left.flagged_unsure:,} that you were unsure "
            "of: say yes or no for those, or teach it more."
        )
    return "it has found no other photo than those that were answered yes. Teach it more, so that it can."


def _to_finish(left: _Left) -> str:
    """In a small study, the planner can do without the model."""
    screens = math.ceil(left.unanswered / SCREEN_PHOTOS)
    if left.unaskable or screens > _MOST_SCREENS_TO_FINISH:
        return ""
    settle = f"say yes or no for the {left.unsure:,} that you were unsure of"
    if not left.unanswered:
        return f"To make it a finding with no need of the model, {settle}."
    return (
        f"The surest way in a study this small is to answer for the {counted(left.unanswered, 'photo')} left "
        f"({counted(screens, 'screen')}){f', and {settle}' if left.unsure else ''}. It is then a finding, "
        "with no need of the model."
    )
