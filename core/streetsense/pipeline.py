"""Photos to study: build one, add to one, and choose which of its photos count."""

import hashlib
import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streetsense.appraisal import view_headings, with_scores
from streetsense.building.defaults import store_default_analyses
from streetsense.building.frames import with_frames
from streetsense.building.journal import Journal
from streetsense.building.listing import PhotoSource, file_key, list_photos, position_names
from streetsense.building.parts import CHUNK, Read, fitted_into, own_columns, picture_tables, with_copies
from streetsense.building.reading import Mapper, PhotoFile, all_refused, read_photos, tabulate, view_names
from streetsense.building.surveying import Survey, plan_survey
from streetsense.errors import InputError
from streetsense.imagery.finding import VIDEO_SUFFIXES, as_text
from streetsense.imagery.photos import SUFFIXES
from streetsense.imagery.surveys.clocks import Clock
from streetsense.perception.anchors import AnchorSet, load_anchors
from streetsense.perception.credit import anchors_of, credited
from streetsense.perception.scoring import DEFAULT_SCORER, check_scorer
from streetsense.study import schema
from streetsense.study.locations import folder_to_write, holds_study, lock_for
from streetsense.study.sites import left_out_by_hand, site_names, sites_from_photos, stacked, with_own_columns
from streetsense.study.store import Study, open_study
from streetsense.study.writing import check_destination, create_study, update_study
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
    analyse: bool = True,
    mapper: Mapper | None = None,
    progress: Progress = silent,
) -> Study:
    """Build a study from a folder of photos, videos and tracks, a video or a manifest. A rerun resumes.

    The study points to the photos where they are, unless `keep_copies` is set. `analyse` stores the pages'
    default analyses. What could not be used is in the study's `skipped`. To be placed on a GPX track, a
    camera's clock may need its `time_zone`, and `clock_offset_s`, the seconds by which it ran ahead.
    """
    folder = folder_to_write(out)
    is_resuming = beside(folder, "building").is_file()
    check_destination(folder, overwrite=overwrite or is_resuming)
    survey = plan_survey(list_photos(source), Clock(time_zone, clock_offset_s))
    anchor_set = _usable_anchors(anchors, scorer)
    listing, progress = _with_frames(survey, folder, progress)
    segmenter_name = load_analyser(segmenter=segmenter, progress=part_of(progress, 0, 0.01)).segmenter
    listing["key"] = _keys(listing, segmenter_name)
    usable = listing[listing["problem"] == ""].reset_index(drop=True)
    job = hashlib.sha256(
        (usable.to_csv() + anchor_set.identity + scorer).encode(errors="backslashreplace")
    ).hexdigest()

    with _journal_for(folder) as journal:
        if is_resuming and holds_study(folder) and schema.read_info(folder).settings.get("build") == job:
            study = open_study(folder)  # the kill came after the study was written
        else:
            check_destination(folder, overwrite=overwrite)
            read = _read(
                listing, journal, anchor_set, scorer, segmenter, mapper, part_of(progress, 0.01, _READING)
            )
            photos, copies = with_copies(read.photos, folder, of_all=keep_copies)
            info = schema.StudyInfo(
                name=name or folder.name,
                credits=credits,
                encoder=ENCODER,
                segmenter=segmenter_name,
                settings=_with_records({"build": job}, survey, read),
            )
            study = create_study(
                folder,
                credited(info, anchor_set, scorer),
                overwrite=overwrite,
                sites=with_own_columns(sites_from_photos(photos), photos, read.own),
                photos=photos.drop(columns="key"),
                embeddings=read.embeddings,
                pictures=picture_tables(photos, journal),
                skipped=read.skipped,
                copies=copies,
            )
        if analyse:
            store_default_analyses(study, progress=part_of(progress, _READING, 1))
    return study


def add_photos(
    study: Study,
    source: PhotoSource,
    *,
    keep_copies: bool = False,
    time_zone: str | None = None,
    clock_offset_s: float = 0,
    analyse: bool = True,
    progress: Progress = silent,
) -> Study:
    """Read more photos as the study's own were read, and add them. One that it already has is skipped."""
    study = study.with_scorer("")
    study.require_photos()
    folder = folder_to_write(study.folder.name if study.is_demo else study.folder)
    given = list_photos(source)
    survey = plan_survey(given, Clock(time_zone, clock_offset_s))
    anchor_set = anchors_of(study.info)
    listing, progress = _with_frames(survey, folder, progress)
    segmenter = study.info.segmenter
    if load_analyser(segmenter=segmenter, progress=part_of(progress, 0, 0.01)).segmenter != segmenter:
        raise InputError(
            f"{study.name} was measured with another segmenter: build it again with all its photos."
        )
    listing["key"] = _keys(listing, segmenter)

    with _journal_for(folder) as journal:
        reading = part_of(progress, 0.01, _READING)
        read = fitted_into(
            study, _read(listing, journal, anchor_set, study.info.scorer, segmenter, None, reading)
        )
        added, copies = with_copies(read.photos, folder, of_all=keep_copies)
        photos = stacked(study.photos, added.drop(columns="key")).reset_index(drop=True)
        still_skipped = study.skipped[~study.skipped["file"].isin(given["file"])]
        study = update_study(
            study,
            info=replace(study.info, settings=_with_records(study.info.settings, survey, read)),
            sites=with_own_columns(sites_from_photos(photos, keeping=study.sites), photos, read.own),
            photos=photos,
            embeddings=np.concatenate([study.embeddings, read.embeddings]),
            pictures=chain(study.picture_tables(), picture_tables(added, journal)),
            skipped=pd.concat([still_skipped, read.skipped], ignore_index=True),
            copies=copies,
        )
    if analyse:
        store_default_analyses(study, progress=part_of(progress, _READING, 1))
    return study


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
    return update_study(study, photos=photos, sites=sites_from_photos(photos, keeping=study.sites))


def _usable_anchors(anchors: str | Path, scorer: str) -> AnchorSet:
    """Load the set and check the scorer, so that a wrong name fails before the hours of reading."""
    anchor_set = load_anchors(anchors)
    check_scorer(anchor_set, scorer)
    return anchor_set


def _with_frames(survey: Survey, folder: Path, progress: Progress) -> tuple[pd.DataFrame, Progress]:
    """Everything to read, and the part of the progress bar that is left."""
    share = _CUTTING if survey.drives else 0
    with _only_builder(folder) if survey.drives else nullcontext():
        listing = with_frames(survey, beside(folder, "frames"), progress=part_of(progress, 0, share))
    return _worth_reading(listing), part_of(progress, share, 1)


def _with_records(settings: dict[str, Any], survey: Survey, read: Read) -> dict[str, Any]:
    """With the survey's notes, and the names of the manifest's own columns."""
    known = settings.get(schema.MANIFEST_COLUMNS, ())
    added = {"notes": survey.notes, schema.MANIFEST_COLUMNS: [name for name in read.own if name not in known]}
    return settings | {key: [*settings.get(key, ()), *more] for key, more in added.items() if more}


def _worth_reading(listing: pd.DataFrame) -> pd.DataFrame:
    """The listing, unless its files' headers already show that it is not worth loading the model for."""
    paths = listing["path"][listing["problem"] == ""]
    refused = all_refused(PhotoFile("", Path(path)) for path in paths)
    if len(refused) == len(paths):
        reasons = listing["problem"].astype(object)
        reasons[paths.index] = [result.problem for result in refused]
        raise _nothing_usable(listing, reasons)
    return listing


def _nothing_usable(listing: pd.DataFrame, reasons: pd.Series) -> InputError:
    if listing.empty:
        return InputError("There are no photos: give at least one.")
    # A photo's or a video's problem tells more than that of a stray file.
    is_meant = listing["file"].str.lower().str.endswith((*SUFFIXES, *VIDEO_SUFFIXES))
    row = (2 * (listing["problem"] == "") + is_meant).idxmax()
    return InputError(
        f"None of the {len(listing):,} files can be used. {listing['file'][row]}, for one: {reasons[row]}."
        if len(listing) > 1
        else f"{listing['file'][row]} cannot be used: {reasons[row]}."
    )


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


def _read(
    listing: pd.DataFrame,
    journal: Journal,
    anchors: AnchorSet,
    scorer: str,
    segmenter: str | None,
    mapper: Mapper | None,
    progress: Progress,
) -> Read:
    unread = listing[(listing["problem"] == "") & ~listing["key"].isin(journal.done())]
    files = [
        PhotoFile(key, Path(path), needs_position=bool(np.isnan(lat)))
        for key, path, lat in zip(unread["key"], unread["path"], unread["lat"], strict=True)
    ]
    problems: dict[str, str] = {}
    for results in read_photos(files, segmenter=segmenter, mapper=mapper, progress=progress):
        journal.add(results)
        problems |= {result.key: result.problem for result in results if result.problem}

    reason = listing["problem"].where(
        listing["problem"] != "", [problems.get(key, "") for key in listing["key"]]
    )
    skipped = pd.DataFrame({"file": listing["file"], "reason": reason})[reason != ""].reset_index(drop=True)
    usable = listing[reason == ""]
    if usable.empty:
        raise _nothing_usable(listing, reason)
    tables, embeddings = [], []
    for start in range(0, len(usable), CHUNK):
        rows = usable.iloc[start : start + CHUNK]
        views, vectors = tabulate(journal.result(key) for key in rows["key"])
        tables.append(with_scores(_described(views, rows), vectors, anchors, scorer))
        embeddings.append(vectors)
    photos = pd.concat(tables, ignore_index=True)
    photos["included"] = photos["screen"] == ""
    own = own_columns(usable.set_index("key").loc[photos["key"]], taken=photos.columns)
    return Read(photos.join(own), np.concatenate(embeddings), skipped, list(own.columns))


def _described(views: pd.DataFrame, listing: pd.DataFrame) -> pd.DataFrame:
    """Join each view to its line of the listing, whose word counts for more than the camera's."""
    listed = listing.set_index("key").loc[views["key"]].reset_index()
    views = views.assign(
        lat=listed["lat"].fillna(views["lat"]),
        lon=listed["lon"].fillna(views["lon"]),
        heading=listed["heading"].fillna(views["heading"]),
        # A manifest's dates may carry a zone; a camera's are local, so the clock time is what compares.
        date=pd.to_datetime(listed["date"])
        .dt.tz_localize(None)
        .astype(views["date"].dtype)
        .fillna(views["date"]),
    )
    return views.assign(
        file=view_names(listed["file"], views["turn"]),
        site=listed["site"].where(
            listed["site"] != "", site_names(position_names(views), listed["sequence"])
        ),
        heading=view_headings(views),
        camera=listed["camera"].where(listed["camera"].fillna("") != "", views["camera"]),
        path=[as_text(path) for path in listed["path"]],
        **{column: listed[column] for column in ("url", "sequence", "credit")},
    )
