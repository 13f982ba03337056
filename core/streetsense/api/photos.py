"""Scoring photos on their own, outside any study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from streetsense import appraisal
from streetsense.api.results import Result, placed
from streetsense.grammar import counted
from streetsense.measures import MAIN_DIMENSIONS, describe
from streetsense.perception.anchors import load_anchors
from streetsense.perception.scoring import DEFAULT_SCORER
from streetsense.perception.whose_view import Viewpoint, set_viewpoint
from streetsense.system.progress import Progress, silent


@dataclass(frozen=True, repr=False, eq=False)
class PhotosResult(Result):
    """`table` has a row a photo or panorama's view, with no point where it has no position."""

    table: pd.DataFrame
    # The reason for each file that was not used.
    skipped: dict[str, str]
    viewpoint: Viewpoint

    @property
    def whose_view(self) -> str:
        return self.viewpoint.line

    @property
    def summary(self) -> str:
        scores = [describe(column) for column in MAIN_DIMENSIONS if column in self.table]
        means = ", ".join(f"{m.column} {m.format(self.table[m.column].mean())}" for m in scores)
        scored = f"Scored {counted(len(self.table), 'view')}."
        return f"{scored} Means from 0 to 10: {means}." if means else scored

    @property
    def notes(self) -> Sequence[str]:
        return [f"Left out {counted(len(self.skipped), 'file')}: see `skipped`."] if self.skipped else []


def score_photos(
    photos: str | Path | Iterable[str | Path],
    *,
    anchors: str | Path = "default",
    scorer: str = DEFAULT_SCORER,
    segmenter: str | None = None,
    progress: Progress = silent,
) -> PhotosResult:
    """Score and measure photo files, and every photo in any folders among them, without making a study."""
    found = appraisal.score_photos(
        photos, anchors=anchors, scorer=scorer, segmenter=segmenter, progress=progress
    )
    table = found.table.reindex(columns=found.table.columns.union(["lat", "lon"], sort=False))
    return PhotosResult(placed(table), found.skipped, set_viewpoint(load_anchors(anchors)))
