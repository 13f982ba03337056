"""Which photos to ask about next: those from which an answer teaches most."""

import os
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from streetsense.errors import NotEnoughDataError
from streetsense.study.checklist import ChecklistItem
from streetsense.study.withdrawn import every_withdrawn
from streetsense.teaching.pool import Pool, Rows, can_be_shown

# A rare thing is first met only among the likeliest photos, which are asked until this many show it.
_FEWEST_EXAMPLES = 6
# For each photo that is asked, this many are considered, so that neighbouring frames can be passed over.
_CANDIDATES_EACH = 8
_MOST_COMPARED = 2000
# A study whose first candidates are all missing has lost its photos: trying each would take minutes.
_MOST_MISSING_IN_A_ROW = 3000


def askable(pool: Pool, item: ChecklistItem) -> NDArray[np.bool_]:
    """The photos that count, have no answer, and may have a picture."""
    photos = pool.study.photo_facts
    is_open = pool.counts.copy()
    is_open[pool.answers(item).index] = False
    if os.environ.get("STREETSENSE_PHOTOS"):
        return is_open
    sources = photos[[name for name in ("path", "url") if name in photos]]
    return is_open & (sources.fillna("") != "").any(axis="columns").to_numpy()


def showable(pool: Pool, rows: Rows) -> Iterator[int]:
    """Those of these photos that a person can look at, in order."""
    withdrawn = every_withdrawn()
    missing = 0
    for row in rows:
        if can_be_shown(pool.study, row, withdrawn):
            missing = 0
            yield int(row)
        elif (missing := missing + 1) >= _MOST_MISSING_IN_A_ROW:
            return


def refuse_if_nothing_to_show(pool: Pool, item: ChecklistItem, chosen: Rows) -> None:
    """An empty screen is right once photos have been answered, and otherwise means that they are lost."""
    if not len(chosen) and pool.answers(item).empty:
        raise NotEnoughDataError(
            f"None of the photos of {pool.study.name} can be shown, so there is nothing to ask about: "
            "put them back where it was built from, or name their folder in STREETSENSE_PHOTOS."
        )


def teaching_rows(pool: Pool, item: ChecklistItem, count: int) -> Rows:
    """Up to `count` photos: the likeliest until there are a few examples, and then the most doubtful."""
    is_open = askable(pool, item)
    rows = np.flatnonzero(is_open)
    # Photos that were drawn for a check teach nothing, so they are asked only once no others are left.
    undrawn = np.setdiff1d(rows, pool.rows_of(list(item.draw.files if item.draw else [])))
    rows = undrawn if len(undrawn) else rows
    has_examples = item.starts_taught or pool.lessons(item).sum() >= _FEWEST_EXAMPLES
    chances = pool.chances(item.probe)[rows]
    distance = np.abs(chances - item.probe.threshold) if has_examples else -chances
    candidates = showable(pool, rows[np.argsort(distance)])
    wanted = max(count, min(count * _CANDIDATES_EACH, _MOST_COMPARED))
    best = np.fromiter(islice(candidates, wanted), np.intp)
    # Little can be seen in a night photo, so it is asked only for want of others.
    best = best[np.argsort(pool.are_at_night(best), kind="stable")]
    return best[:count] if len(best) <= count else best[spread_out(pool.are_neighbours(best), count)]


def spread_out(are_neighbours: NDArray[np.bool_], count: int) -> Rows:
    """The first `count` candidates that neighbour no earlier choice, and then others if those are too few."""
    is_chosen, is_covered = np.zeros((2, len(are_neighbours)), bool)
    for candidate, neighbours in enumerate(are_neighbours):
        if not is_covered[candidate]:
            is_chosen[candidate] = True
            is_covered |= neighbours
    return np.argsort(~is_chosen, kind="stable")[:count]
