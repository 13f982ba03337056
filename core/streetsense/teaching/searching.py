"""Searching a study's photos: an item's first step, in which its words are all that is known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.study.audit import CERTAIN
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent
from streetsense.teaching.items import find_item, latest_checklist, prior_from_words
from streetsense.teaching.pool import pool_of
from streetsense.teaching.words import checked_words


@dataclass(frozen=True)
class Matches:
    """How well each photo and site match, in standard deviations above the study's average photo.

    It is a ranking: some photo comes first even when none shows the thing. Screened photos are NaN.
    """

    words: str
    photos: NDArray[np.float32]
    # The match of each site's best photo.
    sites: NDArray[np.float32]

    def best(self, count: int) -> NDArray[np.intp]:
        """The rows of the best-matching photos, best first."""
        if count < 1:
            raise InputError("Ask for at least one photo.")
        usable = np.flatnonzero(~np.isnan(self.photos))
        if count < len(usable):
            usable = np.sort(usable[np.argpartition(-self.photos[usable], count)[:count]])
        return usable[np.argsort(-self.photos[usable], kind="stable")]


def search_photos(study: Study, words: str, *, progress: Progress = silent) -> Matches:
    """Match English words against a study's photos. `progress` follows the text model's first download.

    Words that name an item of the checklist are matched by all that the item was taught.
    """
    words = checked_words(words)
    pool = pool_of(study)
    item = find_item(latest_checklist(study), words)
    odds = pool.log_odds(item.probe if item else prior_from_words(pool, words, progress=progress)).copy()
    if item:
        answers = pool.answers(item)["answer"].map(CERTAIN).dropna()
        odds[answers.index] = np.where(answers, np.nextafter(odds.max(), np.float32("inf")), odds.min())
    photos = np.where(pool.counts, odds, np.float32("nan"))
    photos = (photos - np.nanmean(photos)) / (np.nanstd(photos) or 1)
    sites = np.full(len(study.sites), np.nan, dtype=np.float32)
    np.fmax.at(sites, study.photo_sites[pool.counts], photos[pool.counts])
    return Matches(words, photos, sites)
