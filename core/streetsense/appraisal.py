"""Scoring photos on their own, outside any study."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from streetsense.building.reading import PhotoFile, PhotoResult, read_photos, tabulate, view_names
from streetsense.building.scores import view_headings, with_scores
from streetsense.errors import InputError
from streetsense.imagery.finding import NO_PHOTOS, as_text, survey
from streetsense.perception.anchors import AnchorSet, load_anchors
from streetsense.perception.scoring import DEFAULT_SCORER, check_scorer
from streetsense.study.audit import audit_photos
from streetsense.system.progress import Progress, silent

# Scoring a few hundred photos at once costs little more than scoring one.
_SCORED_TOGETHER = 512


@dataclass(frozen=True)
class Appraisal:
    """`table` has a row a photo, or a panorama's view. `skipped` gives each unused file's reason."""

    table: pd.DataFrame
    skipped: dict[str, str]


def score_photos(
    photos: str | Path | Iterable[str | Path],
    *,
    anchors: str | Path = "default",
    scorer: str = DEFAULT_SCORER,
    segmenter: str | None = None,
    progress: Progress = silent,
) -> Appraisal:
    """Score and measure photo files, and every photo in any folders among them."""
    parts = list(
        scoring_photos(photos, anchors=anchors, scorer=scorer, segmenter=segmenter, progress=progress)
    )
    return Appraisal(
        pd.concat([part.table for part in parts], ignore_index=True),
        {file: reason for part in parts for file, reason in part.skipped.items()},
    )


def scoring_photos(
    photos: str | Path | Iterable[str | Path],
    *,
    anchors: str | Path = "default",
    scorer: str = DEFAULT_SCORER,
    segmenter: str | None = None,
    progress: Progress = silent,
) -> Iterator[Appraisal]:
    """As `score_photos`, a part at a time, so that memory stays flat."""
    given = [photos] if isinstance(photos, str | Path) else photos
    found = [entry for each in given for entry in _files_at(Path(each).expanduser()).items()]
    files = [PhotoFile(as_text(file), Path(file)) for file, problem in found if not problem]
    if not files:
        raise InputError("There are no photos to score: name at least one file or folder.")
    anchor_set = load_anchors(anchors)
    check_scorer(anchor_set, scorer)
    waiting = [PhotoResult(as_text(file), problem=problem) for file, problem in found if problem]
    for results in read_photos(files, segmenter=segmenter, progress=progress):
        waiting += results
        if len(waiting) >= _SCORED_TOGETHER:
            yield appraise(waiting, anchor_set, scorer=scorer)
            waiting = []
    if waiting:
        yield appraise(waiting, anchor_set, scorer=scorer)


def appraise(results: Sequence[PhotoResult], anchors: AnchorSet, *, scorer: str) -> Appraisal:
    """Score files that have been read, whose keys are their paths."""
    skipped = {result.key: result.problem for result in results if result.problem}
    if not any(result.views for result in results):
        return Appraisal(pd.DataFrame(), skipped)
    table, embeddings = tabulate(results)
    named = {
        "file": view_names(table["key"], table["turn"]),
        "path": table["key"],
        "heading": view_headings(table),
    }
    table = with_scores(table.assign(**named), embeddings, anchors, scorer)
    return Appraisal(
        table.drop(columns=["key", "path", "turn", "camera"]).join(audit_photos(embeddings)), skipped
    )


def _files_at(path: Path) -> dict[str, str]:
    if not path.exists():
        raise InputError(f"There is no file or folder {as_text(path)}: check the name.")
    found = survey(path) if path.is_dir() else {str(path): ""}
    if all(found.values()):
        raise InputError(f"{as_text(path)} {NO_PHOTOS}")
    return found
