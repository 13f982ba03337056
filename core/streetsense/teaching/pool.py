"""A study's photos as teaching sees them: which count, which can be shown, and which show the same place."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.errors import NotEnoughDataError
from streetsense.geo.projection import to_metres
from streetsense.imagery.finding import photo_link, photo_path
from streetsense.study.audit import answers_by_row, log_odds, probabilities
from streetsense.study.checklist import ChecklistItem, Probe
from streetsense.study.store import Study
from streetsense.study.withdrawn import KnownPhoto, are_among, every_withdrawn
from streetsense.teaching.fitting import Space, features, space_of
from streetsense.vision.scenes import NIGHT_ODDS, scene_odds

Rows = NDArray[np.intp]

# Enough photos to tell how a study's photos vary, in a twentieth of a second.
_SAMPLE_PHOTOS = 4096
# Frames this near, and with embeddings this alike (a cosine), show the same things.
_NEIGHBOUR_METRES = 30.0
_NEIGHBOUR_COSINE = 0.88
# Enough for an item's probe before and after a screen, and for those of its check.
_MOST_REMEMBERED = 8


@dataclass(frozen=True, eq=False)
class Pool:
    """The photos of one revision of a study. Rows are those of `study.photos`."""

    study: Study
    _remembered: deque[tuple[Probe, NDArray[np.float32]]] = field(
        default_factory=lambda: deque(maxlen=_MOST_REMEMBERED)
    )

    @cached_property
    def files(self) -> pd.Series:
        return self.study.photo_facts["file"]

    @cached_property
    def counts(self) -> NDArray[np.bool_]:
        """Whether each photo passed the quality screen."""
        counts = self.study.photo_facts["included"].to_numpy(bool)
        if not counts.any():
            raise NotEnoughDataError(
                f"Every photo of {self.study.name} was screened out: add clearer photos."
            )
        return counts

    @cached_property
    def checkable(self) -> NDArray[np.bool_]:
        """The photos that count, less those taken at night, unless most were. No finding rests on those."""
        by_day = self.counts & ~self.are_at_night(slice(None))
        return by_day if 2 * by_day.sum() > self.counts.sum() else self.counts

    def are_at_night(self, rows: Rows | slice) -> NDArray[np.bool_]:
        return scene_odds(self.study.embeddings[rows])["night"].to_numpy() > NIGHT_ODDS

    @cached_property
    def sample(self) -> Rows:
        """Photos that count, spread evenly through the study."""
        rows = np.flatnonzero(self.counts)
        if len(rows) <= _SAMPLE_PHOTOS:
            return rows
        return np.sort(np.random.default_rng(0).choice(rows, _SAMPLE_PHOTOS, replace=False))

    @cached_property
    def space(self) -> Space:
        return space_of(features(*self.readings(self.sample)))

    def readings(self, rows: Rows) -> tuple[NDArray[np.float16], pd.DataFrame]:
        """The embeddings and class shares of these photos."""
        return self.study.embeddings[rows], self.study.photo_shares.iloc[rows]

    def chances(self, probe: Probe) -> NDArray[np.float32]:
        """The probe's probability for every photo, whatever was answered."""
        return probabilities(self.log_odds(probe))

    def log_odds(self, probe: Probe) -> NDArray[np.float32]:
        """For every photo. The last few are remembered, since each takes a pass over the embeddings."""
        for known, odds in list(self._remembered):
            if known == probe:
                return odds
        odds = log_odds([probe], self.study.embeddings, self.study.photo_shares)[:, 0]
        self._remembered.append((probe, odds))
        return odds

    def answers(self, item: ChecklistItem) -> pd.DataFrame:
        """By row, the `answer` of each photo that has one, and whether it `is_check`: drawn at random."""
        answers = answers_by_row(item, self.files, self.study.embeddings)
        is_check = self.files.iloc[answers.index].isin(item.draw.files if item.draw else [])
        return pd.DataFrame({"answer": answers, "is_check": is_check})

    def lessons(self, item: ChecklistItem) -> pd.Series:
        """By row, whether each photo shows the thing, for the answers that teach: no check or unsure."""
        answers = self.answers(item)
        return answers["answer"][~answers["is_check"] & (answers["answer"] != "unsure")] == "yes"

    def rows_of(self, files: list[str]) -> Rows:
        return np.flatnonzero(self.files.isin(files))

    def observation_weights(self, rows: Rows, groups: NDArray[np.generic]) -> NDArray[np.float64]:
        """1 for each of these photos, shared between neighbouring frames of one group: they count as one."""
        return np.asarray(1 / (self.are_neighbours(rows) & (groups[:, None] == groups)).sum(axis=1))

    def are_neighbours(self, rows: Rows) -> NDArray[np.bool_]:
        """For each pair of these photos, whether they are frames of one view. Each is its own neighbour."""
        photos = self.study.photo_facts.iloc[rows]
        xy = to_metres(photos["lon"], photos["lat"])
        vectors = self.study.embeddings[rows].astype(np.float32)
        is_near = np.hypot(*(axis[:, None] - axis for axis in xy.T)) <= _NEIGHBOUR_METRES
        return (is_near & (vectors @ vectors.T >= _NEIGHBOUR_COSINE)) | np.eye(len(rows), dtype=bool)


# The latest pools, by folder and revision. A study's own key changes with every answer, and its photos do
# not.
_POOLS: dict[tuple[Path, str], Pool] = {}
_MOST_POOLS = 2


def pool_of(study: Study) -> Pool:
    """The study's pool, which is kept from one screen of answers to the next."""
    study.require_findings()
    key = (study.folder, study.info.revision)
    pool = _POOLS.pop(key, None) or Pool(study.view_of or study)
    _POOLS[key] = pool
    for stale in list(_POOLS)[:-_MOST_POOLS]:
        _POOLS.pop(stale, None)
    return pool


def can_be_shown(study: Study, row: int, withdrawn: list[KnownPhoto] | None = None) -> bool:
    """Whether a person can look at this photo: it has a file at hand or an address, and is not withdrawn."""
    photo = study.photo_facts.iloc[row]
    # An address gives a whole panorama, and not the view that was read.
    has_address = bool(photo_link(photo)) and pd.isna(photo.get("turn"))
    if not (has_address or photo_path(study, photo)):
        return False
    withdrawn = every_withdrawn() if withdrawn is None else withdrawn
    return not (withdrawn and are_among([photo["file"]], study.embeddings[row : row + 1], withdrawn)[0])
