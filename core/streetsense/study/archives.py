"""A whole study as one zip, to keep or to hand over. It names none of the owner's folders.

One that is read may come from anyone, so it is checked whole.
"""

import posixpath
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.study import schema
from streetsense.study.bare_photos import bare_photo
from streetsense.study.belongings import KEPT_PHOTO
from streetsense.study.blurred_photos import BLURRED_BY, STREETSENSE, are_blurred
from streetsense.study.checklist import checklist_text
from streetsense.study.export import without_folders
from streetsense.study.formats.limits import MAX_ZIP_BYTES, MAX_ZIP_ENTRIES, check_size
from streetsense.study.formats.zips import is_content, unpack
from streetsense.study.locations import changing, planner_file, spelled
from streetsense.study.sites import left_out_by_hand
from streetsense.study.soundness import check_study
from streetsense.study.store import Study, open_study
from streetsense.study.withdrawn import withdrawn_photos
from streetsense.study.writing import check_destination, redrafting
from streetsense.system.atomic import replacing
from streetsense.system.progress import Progress, silent

# The zip's comment, by which a copy for others is told from a backup.
_FOR_OTHERS = b"StreetSense: a copy for others"
# A generous size for a blurred copy.
_BLURRED_BYTES = 200_000


@dataclass(frozen=True)
class Redaction:
    """What others get in place of the owner's own: a row's photo as a JPEG, and the planner's files."""

    blurred_copy: Callable[[int], bytes | None]
    planner_files: Mapping[str, str | bytes]


@dataclass(frozen=True)
class Packing:
    """The `files` that go in as they are, by `path`; the rows to blur; their size; a sentence on the rest."""

    files: list[str] = field(default_factory=list)
    to_blur: list[int] = field(default_factory=list)
    size: int = 0
    lacking: str = ""


def plan_packing(study: Study, *, for_others: bool) -> Packing:
    """An archive holds every photo that is at hand, unless it was left out by hand or withdrawn."""
    photos = study.photo_facts
    if "path" not in photos:
        return Packing()
    paths = photos["path"].fillna("")
    # A panorama's file shows all its views, so any one of them keeps it back.
    kept_back = set(paths[left_out_by_hand(photos) | withdrawn_photos(study)])
    sizes = {
        path: file.stat().st_size
        for path in paths.unique()
        if path not in kept_back and (file := study.folder / path).is_file()
    }
    needs_blurring = paths.isin(sizes) & ~are_blurred(photos) & for_others
    to_blur = photos.index[needs_blurring].tolist()
    originals = set(paths[needs_blurring])
    files = [path for path in sizes if path not in originals]
    size = sum(sizes[path] for path in files) + _BLURRED_BYTES * len(to_blur)
    return Packing(files, to_blur, size, _lacking(paths[~paths.isin(sizes)]))


def write_archive(
    study: Study,
    path: Path,
    *,
    with_photos: bool = True,
    redaction: Redaction | None = None,
    progress: Progress = silent,
) -> str:
    """Write a backup, or with a `redaction` a copy for others. Returns a sentence on photos that it lacks.

    Pages and commands call `tasks.archiving.save_archive`, which knows what others may see.
    """
    study = open_study(study.folder)
    _check_replaceable(path, for_others=bool(redaction))
    try:
        check_study(study.folder, study.name)
    finally:
        study.refuse_if_changed()
    held_back = (*schema.PLANNER_FILES, schema.INCIDENTS) if redaction else ()
    names = [name for name in schema.PARTS.values() if name not in (*held_back, schema.CHECKLIST)]
    files = [file for name in names if (file := planner_file(study.folder, name)).is_file()]
    packing = plan_packing(study, for_others=bool(redaction)) if with_photos else Packing()
    size = packing.size + sum(file.stat().st_size for file in files)
    if len(files) + len(packing.files) + len(packing.to_blur) >= MAX_ZIP_ENTRIES or size > MAX_ZIP_BYTES:
        raise InputError(f"{study.name} is too large for one archive: export it without its photos.")
    lacking = ""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
        changed = _relocated(study.folder, {}, names=[schema.SKIPPED])
        if study.has_photos:
            photos, lacking = _pack_photos(archive, study, packing, redaction, progress)
            if not photos.equals(pd.read_parquet(study.folder / schema.PHOTOS)):
                changed[schema.PHOTOS] = photos
        if planner_file(study.folder, schema.CHECKLIST).is_file():
            archive.writestr(schema.CHECKLIST, _packed_checklist(study, for_others=bool(redaction)))
        for file in files:
            if file.name in changed:
                table = changed[file.name].to_parquet(index=False, write_page_checksum=True)
                archive.writestr(file.name, table)
            else:
                archive.write(file, file.name)
        if redaction:
            archive.comment = _FOR_OTHERS
            for name, text in redaction.planner_files.items():
                archive.writestr(name, text)
        archive.writestr(schema.INFO, _without_paths(study.info).as_json())
        study.refuse_if_changed()
    return lacking if with_photos else ""


def _check_replaceable(path: Path, *, for_others: bool) -> None:
    if not (path.exists() and path.stat().st_size):
        return
    if not is_archive(path):
        raise InputError(f"{path.name} exists and is not a study's archive: choose another name.")
    with zipfile.ZipFile(path) as archive:
        is_backup = archive.comment != _FOR_OTHERS
    if is_backup and for_others:
        raise InputError(
            f"{path.name} is a backup, and a copy for others would lose its original photos, notes and "
            "prices: choose another name, or ask for a backup.",
            option="backup",
        )


def _pack_photos(
    archive: zipfile.ZipFile, study: Study, packing: Packing, redaction: Redaction | None, progress: Progress
) -> tuple[pd.DataFrame, str]:
    """Put the photos in. Returns the table that points to them, and a sentence on those that are lacking."""
    photos = pd.read_parquet(study.folder / schema.PHOTOS)
    sources = photos.reindex(columns=["path"])["path"].astype("str").fillna("")
    places = {}
    total = len(packing.files) + len(packing.to_blur)
    for done, source in enumerate(packing.files):
        progress(done / total, "Packing")
        if bare := bare_photo(study.folder / source):
            places[source] = f"{schema.COPIES}/{done}{bare[1]}"
            archive.writestr(places[source], bare[0])
    # A link would show what the archive withholds.
    is_private = withdrawn_photos(study) | (~are_blurred(photos) & bool(redaction))
    if "url" in photos:
        photos.loc[is_private, "url"] = ""
    paths = sources.map(places).astype("str").fillna("")
    for done, row in enumerate(packing.to_blur, len(packing.files)):
        progress(done / total, f"Blurring, {done:,} of {total:,}")
        if redaction and (jpeg := redaction.blurred_copy(row)):
            paths[row] = f"{schema.COPIES}/{done}.jpg"
            photos.loc[row, BLURRED_BY] = STREETSENSE
            archive.writestr(paths[row], jpeg)
    if "path" in photos:
        photos["path"] = paths
    return without_folders(photos), _lacking(sources[paths == ""])


def _packed_checklist(study: Study, *, for_others: bool) -> str:
    """Its answers name photos as the archive does. Only a backup has those on photos that were removed."""
    files = study.photo_facts["file"].tolist()
    if not for_others:
        answered = {
            file for item in study.checklist.values() for screen in item.screens for file in screen.answers
        }
        files += sorted(answered.difference(files))
    names = dict(zip(files, without_folders(pd.DataFrame({"file": files}, dtype="str"))["file"], strict=True))
    return checklist_text(item.with_files_renamed(names) for item in study.checklist.values())


def is_archive(path: Path) -> bool:
    """Whether a file is a study's archive rather than a zipped table.

    Browsers unpack what they download, so an archive often comes zipped again, inside a folder.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if is_content(entry.filename)]
            if len(entries) == 1 and _is_zip(entries[0].filename) and entries[0].file_size <= MAX_ZIP_BYTES:
                with archive.open(entries[0]) as file, zipfile.ZipFile(file) as inner:
                    return schema.INFO in inner.namelist()
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError):
        return False
    names = [entry.filename.replace("\\", "/") for entry in entries]
    return bool(names) and posixpath.join(_common_folder(names), schema.INFO) in names


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _common_folder(names: list[str]) -> str:
    return posixpath.commonpath([posixpath.dirname(name).lstrip("/") for name in names])


def _unpacked(path: Path, folder: Path, progress: Progress) -> tuple[Path, list[Path]]:
    """The study's own folder within `folder`, and its files."""
    files = unpack(path, folder, progress=progress)
    if len(files) == 1 and _is_zip(files[0].name):
        files = unpack(files[0], files[0].with_suffix(".unpacked"), progress=progress)
    inner = _common_folder([file.relative_to(folder).as_posix() for file in files] or [""])
    return folder / inner, files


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
            scratch = draft / f".{uuid.uuid4().hex}"
            unpacked, files = _unpacked(path, scratch, progress)
            info = _checked(unpacked, path.name)
            # Under new names, so that none can stand for, or replace, a file that is here already.
            places = {
                file.relative_to(unpacked).as_posix(): f"{schema.COPIES}/{uuid.uuid4().hex[:24]}{file.suffix}"
                for file in files
                if file.parent == unpacked / schema.COPIES
            }
            changed = _relocated(unpacked, places, names=[schema.PHOTOS, schema.SKIPPED])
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
            shutil.rmtree(scratch)
            name = info.name if spelled(info.name) == spelled(folder.name) else folder.name
            replace(
                _without_paths(info), name=name, revision=uuid.uuid4().hex, data_revision=uuid.uuid4().hex
            ).write(draft)
        return open_study(folder)


def _relocated(folder: Path, places: dict[str, str], *, names: list[str]) -> dict[str, pd.DataFrame]:
    """The tables that change when each `path` becomes its place, or "", and no `file` names a folder."""
    changed = {}
    for name in names:
        if (folder / name).is_file():
            table = pd.read_parquet(folder / name)
            moved = without_folders(table)
            if "path" in table:
                moved = moved.assign(path=table["path"].map(places).astype("str").fillna(""))
            if not moved.equals(table):
                changed[name] = moved
    return changed


def _without_paths(info: schema.StudyInfo) -> schema.StudyInfo:
    """A rating set or a segmenter that was given by its path goes by its last part."""

    def bare(text: str) -> str:
        is_path = PureWindowsPath(text).anchor or text.startswith(("~", "."))
        return PureWindowsPath(text).name if is_path else text

    settings = {
        name: bare(value) if isinstance(value, str) else value for name, value in info.settings.items()
    }
    return replace(
        info, anchors=PureWindowsPath(info.anchors).name, segmenter=bare(info.segmenter), settings=settings
    )


def _lacking(paths: pd.Series) -> str:
    count = len(set(paths) - {""})
    reasons = "left out by you, withdrawn, no longer where they were, or unreadable"
    return f"It lacks {counted(count, 'photo file')}: {reasons}." if count else ""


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
