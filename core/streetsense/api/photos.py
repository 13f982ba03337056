"""Scoring and comparing photos on their own, outside any study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense import appraisal
from streetsense.analysis.descriptives import percentiles_in
from streetsense.api.naming import AnyStudy, opened
from streetsense.api.results import Result, placed
from streetsense.appraisal import Scoring
from streetsense.building.reading import PhotoResult
from streetsense.errors import InputError, check_choice
from streetsense.grammar import counted, listed
from streetsense.measures import MAIN_DIMENSIONS, describe
from streetsense.perception.anchors import load_anchors
from streetsense.perception.before_after import PhotoChange, Shot, compare_shots
from streetsense.perception.credit import version_note
from streetsense.perception.fitting.criteria import match_criteria
from streetsense.perception.scoring import DEFAULT_SCORER, KNN, SCORERS, check_scorer, predict
from streetsense.perception.whose_view import Viewpoint, set_viewpoint
from streetsense.system.progress import Progress, silent

_NEIGHBOUR_COUNTS = (1, 2, 3, 5, 10, 20, 50, 100)


class _ScoredResult(Result):
    scoring: Scoring

    @property
    def viewpoint(self) -> Viewpoint:
        return set_viewpoint(self.scoring.anchors)

    @property
    def whose_view(self) -> str:
        return self.viewpoint.line


@dataclass(frozen=True, repr=False, eq=False)
class PhotosResult(_ScoredResult):
    """`table` has a row a photo or panorama's view, with no point where it has no position."""

    table: pd.DataFrame
    # The reason for each file that was not used.
    skipped: dict[str, str]
    embeddings: NDArray[np.float16]
    scoring: Scoring

    @cached_property
    def percentiles(self) -> pd.DataFrame:
        """For each row, its scores' percentiles among the sites of the study that it was scored `like`."""
        if not (study := self.scoring.study):
            raise InputError(
                "These photos were not scored as a study's were, so they have no rank in one: give `like` a "
                "study whose rating set is at hand."
            )
        return percentiles_in(study, self.table)

    def criteria(self, row: int = 0) -> pd.DataFrame:
        """How well one photo fits each `criterion` of a safe or unsafe street, best fit first."""
        return match_criteria(self.embeddings[row])

    def by_method(self, row: int = 0, *, of: str = "safe") -> pd.DataFrame:
        """One photo's score: a column a scorer, and a row for each number of neighbours in K-NN."""
        anchors = self.scoring.anchors
        check_choice(of, anchors.rated, "score of this rating set")
        embedding = self.embeddings[[row]]
        column = anchors.rated.index(of)
        by_count = [predict(embedding, anchors, KNN, neighbours=k)[0, column] for k in _NEIGHBOUR_COUNTS]
        others = {name: predict(embedding, anchors, name)[0, column] for name in SCORERS if name != KNN}
        return pd.DataFrame({KNN: by_count, **others}, pd.Index(_NEIGHBOUR_COUNTS, name="neighbours"))

    @property
    def summary(self) -> str:
        scores = [describe(column) for column in MAIN_DIMENSIONS if column in self.table]
        means = ", ".join(f"{m.column} {m.format(self.table[m.column].mean())}" for m in scores)
        scored = f"Scored {counted(len(self.table), 'view')}."
        return f"{scored} Means from 0 to 10: {means}." if means else scored

    @property
    def notes(self) -> Sequence[str]:
        notes = [f"Left out {counted(len(self.skipped), 'file')}: see `skipped`."] if self.skipped else []
        study = self.scoring.study
        if study and self.scoring.scorer == DEFAULT_SCORER and (note := version_note(study.info)):
            notes.append(f"{note} Until then, new photos are scored as its own were.")
        return notes


def score_photos(
    photos: str | Path | Iterable[str | Path | PhotoResult],
    *,
    like: AnyStudy | None = None,
    anchors: str | Path = "default",
    scorer: str = DEFAULT_SCORER,
    segmenter: str | None = None,
    progress: Progress = silent,
) -> PhotosResult:
    """Score and measure photo files, and every photo in any folders among them, without making a study.

    With `like`, they get that study's rating set and scorer, and the result's `percentiles` ranks them in it.
    """
    scoring = _scoring(like, anchors, scorer)
    found = appraisal.score_photos(
        photos, anchors=scoring.anchors, scorer=scoring.scorer, segmenter=segmenter, progress=progress
    )
    table = found.table.reindex(columns=found.table.columns.union(["lat", "lon"], sort=False))
    return PhotosResult(placed(table), found.skipped, found.embeddings, scoring)


@dataclass(frozen=True, repr=False, eq=False)
class TwoPhotosResult(_ScoredResult):
    """`details` also has the shares of the view that moved, and the findings that came or went."""

    details: PhotoChange
    scoring: Scoring

    @property
    def table(self) -> pd.DataFrame:
        """A row a score: `before`, `after`, `change`, `low`, `high`, and whether it is `detectable`."""
        return self.details.scores

    @property
    def summary(self) -> str:
        clear = self.table["change"][self.table["detectable"]]
        gaps = [f"{describe(str(column)).label} {gap:+.1f}" for column, gap in clear.items()]
        named = listed(gaps) if gaps else "none"
        if self.details.evidence:
            return f"Before and after. Detectable changes: {named}."
        return f"Two places, so nothing is a change. Clear differences, from first to second: {named}."


def compare_photos(
    first: str | Path | Shot,
    second: str | Path | Shot,
    *,
    is_one_place: bool = False,
    like: AnyStudy | None = None,
    anchors: str | Path = "default",
    scorer: str = DEFAULT_SCORER,
    progress: Progress = silent,
) -> TwoPhotosResult:
    """How two photo files differ: as a before and after if they show one place, or else as two places.

    `is_one_place` says that they do, as for a redesign. `like` is as for `score_photos`.
    """
    scoring = _scoring(like, anchors, scorer)
    before, after = (
        photo if isinstance(photo, Shot) else appraisal.read_shot(photo, scoring, progress=progress)
        for photo in (first, second)
    )
    change = compare_shots(before, after, scoring.anchors, scorer=scoring.scorer, is_one_place=is_one_place)
    return TwoPhotosResult(change, scoring)


def _scoring(like: AnyStudy | None, anchors: str | Path, scorer: str) -> Scoring:
    if like is None:
        scoring = Scoring(load_anchors(anchors), scorer)
        check_scorer(scoring.anchors, scorer)
        return scoring
    if (anchors, scorer) != ("default", DEFAULT_SCORER):
        raise InputError("`like` takes the study's rating set and scorer: leave out `anchors` and `scorer`.")
    return appraisal.scoring_like(opened(like))
