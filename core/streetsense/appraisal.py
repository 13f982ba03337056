"""Scoring photos on their own, outside any study."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from streetsense.building.reading import PhotoFile, PhotoResult, View, read_photos, tabulate, view_names
from streetsense.building.scores import view_headings, with_scores
from streetsense.errors import InputError
from streetsense.imagery.encoding import png_pixels
from streetsense.imagery.finding import NO_PHOTOS, as_text, survey
from streetsense.imagery.panorama import views_of
from streetsense.imagery.photos import open_photo
from streetsense.perception.anchors import AnchorSet, find_anchors, load_anchors
from streetsense.perception.before_after import Shot
from streetsense.perception.features import CLIP
from streetsense.perception.scoring import DEFAULT_SCORER, KNN, check_scorer, features_needed, scorers_of
from streetsense.study.audit import audit_photos
from streetsense.study.schema import EMBEDDING_WIDTH
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent
from streetsense.vision.analyser import WORKING_SIZE

# Scoring a few hundred photos at once costs little more than scoring one.
_SCORED_TOGETHER = 512


@dataclass(frozen=True)
class Appraisal:
    """`table` has a row a photo, or a panorama's view. `skipped` gives each unused file's reason."""

    table: pd.DataFrame
    skipped: dict[str, str]
    embeddings: NDArray[np.float16]


@dataclass(frozen=True)
class Scoring:
    """How photos are scored, and the `study`, if any, whose own photos were scored in just that way."""

    anchors: AnchorSet
    scorer: str
    study: Study | None = None


def scoring_like(study: Study) -> Scoring:
    """The study's rating set and scorer, or the default in place of either that cannot be used."""
    scorer = KNN if study.shows_knn else study.info.scorer
    # A colleague's study may come without their rating set.
    anchors = find_anchors(study.info.anchors_identity, study.info.anchors) or load_anchors()
    if scorer not in scorers_of(anchors) or features_needed(scorer) != CLIP:
        return Scoring(anchors, DEFAULT_SCORER)
    return Scoring(anchors, scorer, study if anchors.identity == study.info.anchors_identity else None)


def score_photos(
    photos: str | Path | Iterable[str | Path | PhotoResult],
    *,
    anchors: str | Path | AnchorSet = "default",
    scorer: str = DEFAULT_SCORER,
    segmenter: str | None = None,
    progress: Progress = silent,
) -> Appraisal:
    """Score and measure photo files, and every photo in any folders among them. Some may be read already."""
    parts = list(
        scoring_photos(photos, anchors=anchors, scorer=scorer, segmenter=segmenter, progress=progress)
    )
    return Appraisal(
        pd.concat([part.table for part in parts], ignore_index=True),
        {file: reason for part in parts for file, reason in part.skipped.items()},
        np.concatenate([part.embeddings for part in parts]),
    )


def scoring_photos(
    photos: str | Path | Iterable[str | Path | PhotoResult],
    *,
    anchors: str | Path | AnchorSet = "default",
    scorer: str = DEFAULT_SCORER,
    segmenter: str | None = None,
    progress: Progress = silent,
) -> Iterator[Appraisal]:
    """As `score_photos`, a part at a time, so that memory stays flat."""
    given = [photos] if isinstance(photos, str | Path) else list(photos)
    waiting = [each for each in given if isinstance(each, PhotoResult)]
    paths = [each for each in given if not isinstance(each, PhotoResult)]
    found = [entry for each in paths for entry in _files_at(Path(each).expanduser()).items()]
    files = [PhotoFile(as_text(file), Path(file)) for file, problem in found if not problem]
    if not (files or waiting):
        raise InputError("There are no photos to score: name at least one file or folder.")
    anchor_set = anchors if isinstance(anchors, AnchorSet) else load_anchors(anchors)
    check_scorer(anchor_set, scorer)
    waiting += [PhotoResult(as_text(file), problem=problem) for file, problem in found if problem]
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
        return Appraisal(pd.DataFrame(), skipped, np.empty((0, EMBEDDING_WIDTH), np.float16))
    table, embeddings = tabulate(results)
    named = {
        "file": view_names(table["key"], table["turn"]),
        "path": table["key"],
        "heading": view_headings(table),
    }
    table = with_scores(table.assign(**named), embeddings, anchors, scorer)
    table = table.drop(columns=["key", "path", "turn", "camera"]).join(audit_photos(embeddings))
    return Appraisal(table, skipped, embeddings)


def read_shot(file: str | Path, scoring: Scoring, *, progress: Progress = silent) -> Shot:
    """A photo's file, read and scored for `compare_shots`."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {as_text(path)}: check the name.")
    [[read]] = read_photos([PhotoFile(as_text(path), path)], progress=progress)
    if read.problem:
        raise InputError(f"{as_text(path)} cannot be read: {read.problem}.")
    images = views_of(open_photo(path, shortest_side=WORKING_SIZE)).values()
    table = appraise([read], scoring.anchors, scorer=scoring.scorer).table
    return shot_of(read.key, table, read.views, list(images))


def shot_of(name: str, table: pd.DataFrame, views: Sequence[View], images: list[Image.Image]) -> Shot:
    """One file, from the scores, reading and picture of each of its views."""
    embeddings = np.stack([view.embedding for view in views])
    return Shot(name, table, embeddings, images, [png_pixels(view.class_map) for view in views])


def _files_at(path: Path) -> dict[str, str]:
    if not path.exists():
        raise InputError(f"There is no file or folder {as_text(path)}: check the name.")
    found = survey(path) if path.is_dir() else {str(path): ""}
    if all(found.values()):
        raise InputError(f"{as_text(path)} {NO_PHOTOS}")
    return found
