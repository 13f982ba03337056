"""Photos to study: build one, add to one, and choose which of its photos count."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streetsense.building.adding import Addition, fitted_into, newly_skipped, still_skipped, still_true
from streetsense.building.assembling import nothing_usable
from streetsense.building.defaults import store_default_analyses
from streetsense.building.frames import files_in, with_frames
from streetsense.building.journal import Journal
from streetsense.building.listing import PhotoSource, file_key, list_photos
from streetsense.building.parts import picture_tables, with_copies, with_records
from streetsense.building.reader import Reader
from streetsense.building.reading import Mapper, PhotoFile, all_refused
from streetsense.building.rounds import FEWEST_FILES, video_stride
from streetsense.building.saving import Destination
from streetsense.building.surveying import Survey, plan_survey
from streetsense.errors import InputError
from streetsense.imagery.surveys.settings import PerFile
from streetsense.measures import CATALOGUE, SCORE_DETAILS
from streetsense.perception.anchors import AnchorSet, load_anchors
from streetsense.perception.credit import anchors_of
from streetsense.perception.scoring import DEFAULT_SCORER, check_scorer
from streetsense.study import schema
from streetsense.study.locations import folder_to_write, holds_study, lock_for
from streetsense.study.partial import FILES_READ, holds_partial, is_partial, require_whole
from streetsense.study.removing import pictures_of
from streetsense.study.sites import left_out_by_hand, sites_from_photos, stacked, with_own_columns
from streetsense.study.store import Study, open_study
from streetsense.study.writing import check_destination, update_study
from streetsense.system.atomic import alone, beside
from streetsense.system.progress import Progress, part_of, silent
from streetsense.vision.analyser import load_analyser
from streetsense.vision.model.identity import ENCODER

# The part of a build's progress bar that reading the photos takes.
_READING = 0.9
# The part before that, for cutting frames from video.
_CUTTING = 0.7


def build_study(
    source: PhotoSource,
    out: str | Path,
    *,
    name: str | None = None,
    credits: str = "",  # noqa: A002
    anchors: str | Path = "default",
    scorer: str = DEFAULT_SCORER,
    segmenter: str | None = None,
    overwrite: bool = False,
    keep_copies: bool = False,
    time_zone: str | None = None,
    clock_offset_s: float = 0,
    per_file: PerFile | None = None,
    analyse: bool = True,
    mapper: Mapper | None = None,
    progress: Progress = silent,
) -> Study:
    """Build a study from a folder of photos, videos and tracks, a video or a manifest. A rerun resumes.

    A large build saves a partial study after its first round of photos, which others can open meanwhile.
    The study points to the photos where they are, unless `keep_copies` is set. `analyse` stores the pages'
    default analyses. What could not be used is in the study's `skipped`. To be placed on a GPX track, a
    camera's clock may need its `time_zone`, and `clock_offset_s`, the seconds by which it ran ahead.
    `per_file` gives these and other `CameraSettings` to single files: `{"ride.mp4": {"speed": 10}}`.
    """
    folder = folder_to_write(out)
    is_resuming = beside(folder, "building").is_file() or holds_partial(folder)
    check_destination(folder, overwrite=overwrite or is_resuming)
    survey = plan_survey(
        list_photos(source), time_zone=time_zone, clock_offset_s=clock_offset_s, per_file=per_file
    )
    anchor_set = _usable_anchors(anchors, scorer)
    info = schema.StudyInfo(name=name or folder.name, credits=credits, encoder=ENCODER, scorer=scorer)
    destination = Destination(folder, info, anchor_set, survey.notes, overwrite, keep_copies)
    if (stride := video_stride(survey)) > 1 and not holds_study(folder) and destination.can_show_first_map:
        _first_map_of_video(survey, stride, destination, segmenter, mapper, part_of(progress, 0, 1 / stride))
        progress = part_of(progress, 1 / stride, 1)
    listing, progress = _with_frames(survey, folder, destination.announcing(progress))
    segmenter_name = load_analyser(segmenter=segmenter, progress=part_of(progress, 0, 0.01)).segmenter
    listing["key"] = _keys(listing, segmenter_name)
    destination.set_work(listing, segmenter_name)

    with _journal_for(folder) as journal:
        left = destination.resume(journal, listing)
        if left and not is_partial(left):
            study = open_study(folder)  # the kill came after the study was written
        else:
            check_destination(folder, overwrite=overwrite or left is not None)
            reader = Reader(listing, journal, anchor_set, scorer, segmenter, mapper)
            reading = part_of(progress, 0.01, _READING)
            if (listing["problem"] == "").sum() >= FEWEST_FILES and destination.can_show_first_map:
                shown = left.settings[FILES_READ] if left else 0
                read = reader.read_in_rounds(destination, shown=shown, progress=reading)
            else:
                read = reader.read(progress=reading)
            study = destination.save_whole(read, journal)
        if analyse:
            store_default_analyses(study, progress=part_of(progress, _READING, 1))
    return study


def add_photos(study: Study, source: PhotoSource, **options: Any) -> Study:
    """The study that `adding_photos` gives."""
    return adding_photos(study, source, **options).study


def adding_photos(
    study: Study,
    source: PhotoSource,
    *,
    keep_copies: bool = False,
    time_zone: str | None = None,
    clock_offset_s: float = 0,
    per_file: PerFile | None = None,
    analyse: bool = True,
    progress: Progress = silent,
) -> Addition:
    """Read more photos as the study's own were read, and add them.

    One that it already has is skipped, or moves if a track or a manifest now puts it elsewhere.
    """
    study = study.with_scorer("")
    study.require_photos()
    require_whole(study, "add photos")
    folder = folder_to_write(study.folder.name if study.is_demo else study.folder)
    given = list_photos(source)
    survey = plan_survey(given, time_zone=time_zone, clock_offset_s=clock_offset_s, per_file=per_file)
    anchor_set = anchors_of(study.info)
    listing, progress = _with_frames(survey, folder, progress)
    segmenter = study.info.segmenter
    if load_analyser(segmenter=segmenter, progress=part_of(progress, 0, 0.01)).segmenter != segmenter:
        raise InputError(
            f"{study.name} was measured with another segmenter: build it again with all its photos."
        )
    listing["key"] = _keys(listing, segmenter)

    with _journal_for(folder) as journal:
        reader = Reader(listing, journal, anchor_set, study.info.scorer, segmenter)
        read = reader.read(progress=part_of(progress, 0.01, _READING))
        read, stays = fitted_into(study, read, listing, survey.clips)
        added, copies = with_copies(read.photos, folder, of_all=keep_copies)
        photos = stacked(study.photos[stays], added.drop(columns="key")).reset_index(drop=True)
        settings = study.info.settings | {
            "notes": still_true(study.info.settings.get("notes", ()), given["file"])
        }
        skipped = [still_skipped(study.skipped, given["file"]), newly_skipped(read.skipped, study)]
        study = update_study(
            study,
            info=replace(study.info, settings=with_records(settings, survey.notes, read)),
            sites=with_own_columns(sites_from_photos(photos, keeping=study.sites), photos, read.own),
            photos=photos,
            embeddings=np.concatenate([study.embeddings[stays], read.embeddings]),
            pictures=chain(pictures_of(study, stays), picture_tables(added, journal)),
            skipped=pd.concat(skipped, ignore_index=True),
            copies=copies,
        )
    if analyse:
        store_default_analyses(study, progress=part_of(progress, _READING, 1))
    return Addition(study, len(added), int((~stays).sum()), read.skipped, survey.notes)


def set_included(study: Study, files: Collection[str], *, included: bool) -> Study:
    """Put screened photos back into their sites' values, or leave photos out. Their reasons are kept."""
    study = study.with_scorer("")
    if unknown := set(files).difference(study.photos["file"]):
        raise InputError(f"{study.name} has no photo {min(unknown)}: use the names in its `file` column.")
    chosen = study.photos["file"].isin(list(files))
    photos = study.photos.assign(
        included=study.photos["included"].mask(chosen, included),
        left_out=left_out_by_hand(study.photos).mask(chosen, not included),
    )
    sites = sites_from_photos(photos, keeping=study.sites)
    if is_partial(study.info):  # Its unread sites have no photos, and must stay.
        values = sites.set_index("site").filter(["photos", *CATALOGUE, *SCORE_DETAILS])
        values = values.reindex(study.sites["site"]).set_axis(study.sites.index)
        sites = study.sites.assign(**values.fillna({"photos": 0}).astype({"photos": np.int32}))
    return update_study(study, photos=photos, sites=sites)


def _usable_anchors(anchors: str | Path, scorer: str) -> AnchorSet:
    """Load the set and check the scorer, so that a wrong name fails before the hours of reading."""
    anchor_set = load_anchors(anchors)
    check_scorer(anchor_set, scorer)
    return anchor_set


def _first_map_of_video(
    survey: Survey,
    stride: int,
    destination: Destination,
    segmenter: str | None,
    mapper: Mapper | None,
    progress: Progress,
) -> None:
    """Cutting frames takes far longer than reading them, so every few are cut, read and saved first."""
    folder = destination.folder
    with _only_builder(folder), closing(Journal(beside(folder, "building"))) as journal:
        cutting = part_of(progress, 0, _CUTTING)
        listing = with_frames(survey, beside(folder, "frames"), stride=stride, progress=cutting)
        segmenter_name = load_analyser(segmenter=segmenter).segmenter
        listing["key"] = _keys(listing, segmenter_name)
        destination.set_work(listing, segmenter_name)
        reader = Reader(listing, journal, destination.anchors, destination.info.scorer, segmenter, mapper)
        with suppress(InputError):  # The build itself will say what is wrong.
            read = reader.read(progress=part_of(progress, _CUTTING, 1))
            destination.save_sample(read, journal, files_in(survey))


def _with_frames(survey: Survey, folder: Path, progress: Progress) -> tuple[pd.DataFrame, Progress]:
    """Everything to read, and the part of the progress bar that is left."""
    share = _CUTTING if survey.clips else 0
    with _only_builder(folder) if survey.clips else nullcontext():
        listing = with_frames(survey, beside(folder, "frames"), progress=part_of(progress, 0, share))
    return _worth_reading(listing), part_of(progress, share, 1)


def _worth_reading(listing: pd.DataFrame) -> pd.DataFrame:
    """The listing, unless its files' headers already show that it is not worth loading the model for."""
    paths = listing["path"][listing["problem"] == ""]
    refused = all_refused(PhotoFile("", Path(path)) for path in paths)
    if len(refused) == len(paths):
        reasons = listing["problem"].astype(object)
        reasons[paths.index] = [result.problem for result in refused]
        raise nothing_usable(listing, reasons)
    return listing


def _keys(listing: pd.DataFrame, segmenter: str) -> list[str]:
    # A photo that was read for a manifest's position was not checked for one of its own.
    readers = np.where(listing["lat"].isna(), "unplaced", "placed")
    return [
        file_key(path, ENCODER + segmenter + kind)
        for path, kind in zip(listing["path"], readers, strict=True)
    ]


def _only_builder(folder: Path) -> AbstractContextManager[None]:
    return alone(lock_for(folder, "build"), f"{folder.name} is being built already: wait for it, or stop it.")


@contextmanager
def _journal_for(folder: Path) -> Iterator[Journal]:
    """The build's journal, which is deleted with its frames only when the block succeeds."""
    path = beside(folder, "building")
    with _only_builder(folder):
        with closing(Journal(path)) as journal:
            yield journal
        path.unlink(missing_ok=True)
        shutil.rmtree(beside(folder, "frames"), ignore_errors=True)
