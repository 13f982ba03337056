"""Where judged photos come from: a folder or a study, into a poll or straight into a rating set."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.imagery.encoding import jpeg_bytes
from streetsense.imagery.finding import as_text, photo_path, survey
from streetsense.perception.features import CLIP, features_of, file_images
from streetsense.perception.votes.answers import NO_PHOTO, Sample
from streetsense.perception.votes.pairing import varied_sample
from streetsense.perception.votes.polls import Poll, PollPhoto, check_new_poll, create_poll
from streetsense.perception.votes.vote_files import Imported, VoteOptions, read_answers
from streetsense.study.store import Study
from streetsense.study.withdrawn import withdrawn_photos
from streetsense.system.progress import Progress, part_of, silent
from streetsense.vision.privacy.sharing import blurred_photo, public_photo

FEWEST_IN_POLL = 5
MOST_IN_POLL = 5000
# A poll's copy of a photo fits in a square of this many pixels: enough to judge, and cheap to send.
PICTURE_SIDE = 720
# A varied sample is chosen from this many random photos for each one wanted. A folder's must each be read.
_STUDY_CANDIDATES = 20
_FOLDER_CANDIDATES = 5


def poll_from_study(
    name: str, study: Study, size: int, *, seed: int = 0, progress: Progress = silent, **settings: Any
) -> Poll:
    """A new poll on a varied sample of the study's photos, among those that count and can be shown."""
    _check_request(name, size)
    embeddings = study.embeddings
    photos = study.photos
    counted = np.flatnonzero(photos["included"].to_numpy(bool) & ~withdrawn_photos(study))
    has_link = photos.get("url", pd.Series("", photos.index)).fillna("").str.match("https?://").to_numpy()
    if "turn" in photos:  # a link leads to the whole panorama, not to the view that was scored
        has_link = has_link & photos["turn"].isna().to_numpy()
    # Looking for every file of a large study would take long, and a few thousand candidates are plenty.
    candidates = np.random.default_rng(seed).permutation(counted)[: _STUDY_CANDIDATES * size]
    records = photos.filter(["file", "path", "turn"]).iloc[candidates].to_dict("records")
    rows = candidates[
        np.array([photo_path(study, photo) is not None for photo in records], bool) | has_link[candidates]
    ]
    if len(rows) < FEWEST_IN_POLL:
        raise NotEnoughDataError(
            f"Too few of {study.name}'s photos can be shown: set STREETSENSE_PHOTOS to the folder that holds "
            "them."
        )
    rows = np.sort(rows[varied_sample(embeddings[rows], size, seed=seed)])

    def copied() -> Iterator[PollPhoto]:
        for number, row in enumerate(rows):
            progress(number / len(rows), f"Preparing photos, {number:,} of {len(rows):,}")
            public = public_photo(study, row, shortest_side=PICTURE_SIDE)
            if public.error:  # A class map is nothing to vote on.
                raise public.error
            if (image := public.image) or has_link[row]:
                url = photos["url"].iloc[row] if has_link[row] else ""
                yield PollPhoto(
                    photos["file"].iloc[row], embeddings[row], _jpeg(image) if image else None, url
                )

    return create_poll(name, copied(), credits=study.info.credits, study=_source(study), **settings)


def poll_from_folder(
    name: str, folder: Path, size: int, *, seed: int = 0, progress: Progress = silent, **settings: Any
) -> tuple[Poll, dict[str, str]]:
    """A new poll on a folder's photos, or a varied sample of them; and why any file could not be read."""
    _check_request(name, size)
    paths, unused = _photos_in(folder)
    drawn = np.sort(np.random.default_rng(seed).permutation(len(paths))[: _FOLDER_CANDIDATES * size])
    sample, _, skipped = _read(folder, [paths[row] for row in drawn], part_of(progress, 0, 0.4))
    if len(sample.files) < FEWEST_IN_POLL:
        raise NotEnoughDataError(
            f"A poll needs at least {FEWEST_IN_POLL} readable photos: add more to the folder."
        )
    path_of = dict(zip(_names(folder, paths), paths, strict=True))
    rows = varied_sample(sample.embeddings, size, seed=seed)

    def copied() -> Iterator[PollPhoto]:
        for number, row in enumerate(rows):
            progress(0.4 + 0.6 * number / len(rows), f"Blurring passers-by, {number:,} of {len(rows):,}")
            image = blurred_photo(path_of[sample.files[row]], shortest_side=PICTURE_SIDE)
            yield PollPhoto(sample.files[row], sample.embeddings[row], _jpeg(image))

    return create_poll(name, copied(), **settings), unused | skipped


def answers_on_folder(
    table: Path, folder: Path, options: VoteOptions | None = None, *, progress: Progress = silent
) -> tuple[Sample, Imported]:
    """A file's answers and the photos that they name. Only those photos are read."""
    paths, _ = _photos_in(folder)
    imported = read_answers(table, _names(folder, paths), options)
    named = _named_rows(imported.answers)
    sample, readable, skipped = _read(folder, [paths[row] for row in named], progress)
    notes = [f"{file} and its answers are left out: {reason}." for file, reason in skipped.items()]
    answers = _renumbered(imported.answers, named[readable])
    return sample, replace(imported, answers=answers, notes=imported.notes + notes)


def photo_names_in(folder: Path) -> list[str]:
    """The names by which a table of answers knows a folder's photos."""
    return _names(folder, _photos_in(folder)[0])


def answers_on_study(
    table: Path, study: Study, options: VoteOptions | None = None
) -> tuple[Sample, Imported]:
    """A file's answers about a study's photos, whose embeddings are already there."""
    embeddings = study.embeddings
    files = study.photos["file"].tolist()
    imported = read_answers(table, files, options)
    named = _named_rows(imported.answers)
    photos = study.photos.filter(["file", "path", "turn"]).iloc[named]
    paths = [path for photo in photos.to_dict("records") if (path := photo_path(study, photo))]
    turns = photos["turn"].astype(float).tolist() if "turn" in photos else None
    images = file_images(paths, turns) if len(paths) == len(named) else None
    sample = Sample(photos["file"].tolist(), embeddings[named], images, study=_source(study))
    return sample, replace(imported, answers=_renumbered(imported.answers, named))


def _source(study: Study) -> dict[str, str]:
    return {"name": study.folder.name, "created": study.info.created}


def _check_request(name: str, size: int) -> None:
    check_new_poll(name)
    if not FEWEST_IN_POLL <= size <= MOST_IN_POLL:
        raise InputError(f"A poll holds {FEWEST_IN_POLL} to {MOST_IN_POLL:,} photos: choose a size between.")


def _photos_in(folder: Path) -> tuple[list[Path], dict[str, str]]:
    """The photos, and why each other file is none."""
    found = {Path(path): reason for path, reason in survey(folder).items()}
    if all(found.values()):
        raise InputError(
            f"{as_text(folder)} holds no photos: give a folder of JPEG, PNG, WebP, TIFF or HEIC files."
        )
    others = {as_text(path.relative_to(folder)): reason for path, reason in found.items() if reason}
    return [path for path, reason in found.items() if not reason], others


def _names(folder: Path, paths: list[Path]) -> list[str]:
    return [as_text(path.relative_to(folder)) for path in paths]


def _read(folder: Path, paths: list[Path], progress: Progress) -> tuple[Sample, np.ndarray, dict[str, str]]:
    """The readable photos, a flag for each path that is one, and the others' reasons."""
    names = _names(folder, paths)
    problems = {}
    opener = file_images(paths)

    def image_or_blank(row: int) -> Image.Image:
        try:
            return opener(row)
        except InputError as error:
            problems[row] = str(error.__cause__)
            return Image.new("RGB", (32, 32))

    embeddings = features_of(CLIP, image_or_blank, len(paths), progress=progress)
    readable = ~np.isin(np.arange(len(paths)), list(problems))
    rows = np.flatnonzero(readable)
    sample = Sample([names[row] for row in rows], embeddings[rows], file_images([paths[row] for row in rows]))
    return sample, readable, {names[row]: problems[row] for row in sorted(problems)}


def _named_rows(answers: pd.DataFrame) -> np.ndarray:
    return np.setdiff1d(answers[["left", "right"]].to_numpy(), [NO_PHOTO])


def _renumbered(answers: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """The answers about these rows alone, with each photo numbered by its place among them."""
    left, right = (pd.Index(rows).get_indexer(answers[side]) for side in ("left", "right"))
    kept = (left >= 0) & ((right >= 0) | (answers["right"] == NO_PHOTO))
    return answers.assign(left=left, right=right)[kept].reset_index(drop=True)


def _jpeg(image: Image.Image) -> bytes:
    return jpeg_bytes(image, longest_side=PICTURE_SIDE)
