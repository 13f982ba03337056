"""A whole study as one zip, to keep or to hand over. It names no folder or camera, and is not trusted."""

import shutil
import uuid
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import pandas as pd

from streetsense.errors import InputError
from streetsense.study import schema
from streetsense.study.bare_photos import bare_photo
from streetsense.study.belongings import KEPT_PHOTO
from streetsense.study.export import without_folders
from streetsense.study.formats.columns import counted
from streetsense.study.formats.limits import MAX_ZIP_BYTES, MAX_ZIP_ENTRIES, check_size
from streetsense.study.formats.zips import unpack
from streetsense.study.locations import changing, planner_file, spelled
from streetsense.study.sites import left_out_by_hand
from streetsense.study.soundness import check_study
from streetsense.study.store import Study, open_study
from streetsense.study.writing import check_destination, redrafting
from streetsense.system.atomic import replacing
from streetsense.system.progress import Progress, silent


def photos_to_share(study: Study) -> dict[str, int]:
    """The `path` and size of each photo that an archive would hold: all but those left out by hand."""
    photos = study.photo_facts
    if "path" not in photos:
        return {}
    # A panorama's file shows all its views, so one that was left out by hand keeps it back.
    paths = photos["path"][~photos["path"].isin(photos["path"][left_out_by_hand(photos)])].dropna()
    return {path: file.stat().st_size for path in paths.unique() if (file := study.folder / path).is_file()}


def write_archive(study: Study, path: Path, *, with_photos: bool = True, progress: Progress = silent) -> str:
    """Write the study with its photos, less their metadata. Returns a sentence on photos that it lacks."""
    study = open_study(study.folder)
    if path.exists() and path.stat().st_size and not is_archive(path):
        raise InputError(f"{path.name} exists and is not a study's archive: choose another name.")
    try:
        check_study(study.folder, study.name)
    finally:
        study.refuse_if_changed()
    files = [file for name in schema.PARTS.values() if (file := planner_file(study.folder, name)).is_file()]
    sizes = photos_to_share(study) if with_photos else {}
    size = sum(sizes.values()) + sum(file.stat().st_size for file in files)
    if len(files) + len(sizes) >= MAX_ZIP_ENTRIES or size > MAX_ZIP_BYTES:
        raise InputError(f"{study.name} is too large for one archive: export it without its photos.")
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
        places = {}
        for done, source in enumerate(sizes):
            progress(done / len(sizes), "Packing")
            if bare := bare_photo(study.folder / source):
                places[source] = f"{schema.COPIES}/{done}{bare[1]}"
                archive.writestr(places[source], bare[0])
        changed = _relocated(study.folder, places)
        for file in files:
            if file.name in changed:
                archive.writestr(file.name, changed[file.name].to_parquet(index=False))
            else:
                archive.write(file, file.name)
        archive.writestr(schema.INFO, _without_paths(study.info).as_json())
        study.refuse_if_changed()
    return lacking_photos(study, places) if with_photos else ""


def is_archive(path: Path) -> bool:
    """Whether a file is a study's archive rather than a zipped table."""
    try:
        with zipfile.ZipFile(path) as archive:
            return schema.INFO in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False


def read_archive(
    path: Path, out: str | Path, *, overwrite: bool = False, progress: Progress = silent
) -> Study:
    """Make a study of an archive. It is checked whole before it takes its place.

    Only its data is taken. Results that it claims to have stored are computed again.
    """
    folder = check_destination(out, overwrite=overwrite)
    with changing(folder):
        check_destination(folder, overwrite=overwrite)
        with redrafting(folder) as draft:
            unpacked = draft / f".{uuid.uuid4().hex}"
            files = unpack(path, unpacked, progress=progress)
            info = _checked(unpacked, path.name)
            # Under new names, so that none can stand for, or replace, a file that is here already.
            places = {
                file.relative_to(unpacked).as_posix(): f"{schema.COPIES}/{uuid.uuid4().hex[:24]}{file.suffix}"
                for file in files
                if file.parent == unpacked / schema.COPIES
            }
            changed = _relocated(unpacked, places)
            for name in schema.PARTS.values():
                if name in changed:
                    changed[name].to_parquet(draft / name, index=False, write_page_checksum=True)
                elif (unpacked / name).is_file():
                    (unpacked / name).rename(draft / name)
            used = set(changed[schema.PHOTOS].get("path", ())) if schema.PHOTOS in changed else set()
            for name, place in places.items():
                if place in used:
                    (draft / schema.COPIES).mkdir(exist_ok=True)
                    (unpacked / name).rename(draft / place)
            shutil.rmtree(unpacked)
            name = info.name if spelled(info.name) == spelled(folder.name) else folder.name
            replace(
                _without_paths(info), name=name, revision=uuid.uuid4().hex, data_revision=uuid.uuid4().hex
            ).write(draft)
        return open_study(folder)


def _relocated(folder: Path, places: dict[str, str]) -> dict[str, pd.DataFrame]:
    """The tables that change when each `path` becomes its place, or "", and no `file` names a folder."""
    changed = {}
    for name in (schema.PHOTOS, schema.SKIPPED):
        if (folder / name).is_file():
            table = pd.read_parquet(folder / name)
            moved = without_folders(table)
            if "path" in table:
                moved = moved.assign(path=table["path"].map(places).astype("str").fillna(""))
            if not moved.equals(table):
                changed[name] = moved
    return changed


def _without_paths(info: schema.StudyInfo) -> schema.StudyInfo:
    """An anchor set or a segmenter that was given by its path goes by its last part."""

    def bare(text: str) -> str:
        is_path = PureWindowsPath(text).anchor or text.startswith(("~", "."))
        return PureWindowsPath(text).name if is_path else text

    settings = {
        name: bare(value) if isinstance(value, str) else value for name, value in info.settings.items()
    }
    return replace(
        info, anchors=PureWindowsPath(info.anchors).name, segmenter=bare(info.segmenter), settings=settings
    )


def lacking_photos(study: Study, packed: Iterable[str]) -> str:
    """A sentence on the photos whose `path` is not among those packed, or "" if there are none."""
    paths = study.photo_facts.get("path", pd.Series(dtype="str"))
    lacking = len(set(paths.dropna()) - {"", *packed})
    reasons = "left out by you, no longer where they were, or unreadable"
    return f"It lacks {counted(lacking, 'photo file')}: {reasons}." if lacking else ""


def _checked(folder: Path, name: str) -> schema.StudyInfo:
    if not all((folder / vital).is_file() for vital in (schema.INFO, schema.SITES)):
        raise InputError(f"{name} is not a complete StreetSense archive. Export the study again.")
    check_size(schema.INFO, (folder / schema.INFO).stat().st_size)
    try:
        info = schema.read_info(folder)
    except InputError as error:
        raise InputError(str(error).replace(folder.name, name)) from error
    check_study(folder, name)
    if (folder / schema.PHOTOS).is_file():
        paths = pd.read_parquet(folder / schema.PHOTOS).get("path", pd.Series(dtype="str")).fillna("")
        if not (paths.str.fullmatch(KEPT_PHOTO) | (paths == "")).all():
            raise InputError(f"{name} points to photos outside itself. Export the study again.")
    return info
