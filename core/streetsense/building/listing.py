"""What a build is given: a row for every file, which is either read or has a `problem` that says why not."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TypeAlias
from zipfile import ZipFile, is_zipfile

import numpy as np
import pandas as pd

from streetsense.errors import InputError
from streetsense.imagery.finding import A_TRACK, A_VIDEO, NO_PHOTOS, as_text, is_picture, survey, why_unused
from streetsense.imagery.metadata import sidecar_names
from streetsense.study.archives import is_archive
from streetsense.study.intake.coordinates import Placement
from streetsense.study.intake.manifest import MANIFEST_SUFFIXES, read_manifest
from streetsense.study.tables import TABLE_SUFFIXES, ReadOptions

# A folder, a video, a manifest, or a table such as `read_manifest` returns, of which only `path` is needed.
PhotoSource: TypeAlias = str | Path | pd.DataFrame

_BLANKS = {"lat": np.nan, "lon": np.nan, "heading": np.nan, "date": pd.NaT} | dict.fromkeys(
    ("site", "sequence", "camera", "credit", "url", "blurred_by", "problem"), ""
)
_MANIFEST = "manifest.csv"


def list_photos(
    source: PhotoSource, *, options: ReadOptions | None = None, placement: Placement | None = None
) -> pd.DataFrame:
    """A row a file, with a manifest's columns. A folder that holds a `manifest.csv` means that manifest."""
    if isinstance(source, pd.DataFrame):
        return completed(source)
    path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 (links stay as they are)
    if not path.exists():
        raise InputError(f"There is no folder or manifest {as_text(source)}: check the name.")
    if path.is_file() and why_unused(path) == A_VIDEO:
        tracks = [file for file in sorted(path.parent.glob("[!.]*")) if why_unused(file) == A_TRACK]
        return _with_the_rest(path.parent, {}, {str(file): why_unused(file) for file in (path, *tracks)})
    if path.is_file():
        _check_is_table(path)
        return completed(_matched(read_manifest(path, options=options, placement=placement), path.parent))
    found = survey(path)
    names = [Path(file) for file in found if file.lower().endswith(_MANIFEST)]
    manifests = {
        table: _matched(read_manifest(table, options=options, placement=placement), path, found)
        for table in names
        if table.parent == path and table.name.lower() == _MANIFEST
    }
    if manifests:
        unlisted = dict.fromkeys(("", A_VIDEO, A_TRACK), f"{_MANIFEST} does not list it")
        found = {file: unlisted.get(reason, reason) for file, reason in found.items()}
    elif not found:
        raise InputError(f"{as_text(source)} {NO_PHOTOS}")
    return _with_the_rest(path, manifests, found)


def list_uploads(folder: Path, problems: Mapping[Path, str]) -> pd.DataFrame:
    """As `list_photos`, where any table may place some of the photos and the rest place themselves."""
    found = survey(folder) | {str(path): problem for path, problem in problems.items()}
    tables = [
        Path(file) for file, reason in found.items() if reason and file.lower().endswith(MANIFEST_SUFFIXES)
    ]
    manifests = {}
    for table in sorted(tables, key=lambda table: table.stem.lower() != "manifest"):
        try:
            rows = _matched(read_manifest(table), table.parent, found, loose_in=folder)
        except InputError as error:
            found[str(table)] = f"it is not a list of photos. {error}".removesuffix(".")
            continue
        if not found.keys().isdisjoint(rows["path"]):
            manifests[table] = rows
        else:
            found[str(table)] = "it names none of the photos that came with it"
    return _with_the_rest(folder, manifests, found)


def file_key(path: str | Path, reader: str) -> str:
    """Names a file's present contents and its sidecars', and what reads them, without opening it."""
    versions = []
    for file in (str(path), *sidecar_names(str(path))):
        with suppress(OSError, ValueError):  # reading it will say why
            status = os.stat(file)  # noqa: PTH116 (strings: a million Paths are slow)
            versions.append((status.st_size, status.st_mtime_ns))
    return hashlib.sha256(ascii((str(path), versions, reader)).encode()).hexdigest()[:24]


def position_names(table: pd.DataFrame) -> pd.Series:
    """Names from coordinates, the same for photos taken within about a metre."""
    return table["lat"].round(5).astype(str) + "," + table["lon"].round(5).astype(str)


def completed(listing: pd.DataFrame) -> pd.DataFrame:
    """Rows that have at least a `path`, with all of a listing's columns."""
    if "file" not in listing:
        listing = listing.assign(file=[as_text(Path(path).name) for path in listing["path"]])
    blanks = {column: blank for column, blank in _BLANKS.items() if column not in listing}
    listing = listing.assign(**blanks).reset_index(drop=True)
    # Objects, since a name in an old encoding is not valid text.
    paths = pd.Series([str(path) for path in listing["path"]], dtype=object)[listing["problem"] == ""]
    listing.loc[paths.index[paths.duplicated()], "problem"] = "listed more than once"
    return listing


def _check_is_table(path: Path) -> None:
    name = as_text(path.name)
    if is_picture(name):
        raise InputError(f"{name} is one photo: give its folder, or score it alone.", command="score")
    if is_archive(path) or why_unused(path) == A_TRACK or path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"{name} cannot be used, as {why_unused(path)}.")
    if path.suffix.lower() == ".zip" and is_zipfile(path):
        with ZipFile(path) as archive:
            if any(map(is_picture, archive.namelist())):
                raise InputError(f"{name} is a zip of photos: unzip it and give the folder.")


def _matched(
    rows: pd.DataFrame, folder: Path, found: Iterable[str] | None = None, *, loose_in: Path | None = None
) -> pd.DataFrame:
    """Find the photos that are not where a manifest says, if exactly one fits.

    Tools list an id or a bare name, and Windows ignores case. A browser drops the folders of its uploads,
    which then lie `loose_in` one folder.
    """
    is_lost = [
        not os.path.isfile(path) if path else bool(loose_in)  # noqa: PTH113
        for path in rows["path"]
    ]
    lost = rows["file"][is_lost]
    if lost.empty:
        return rows
    by_name = defaultdict(list)
    for file in filter(is_picture, survey(folder) if found is None else found):
        if as_text(file) == Path(file).as_posix():
            for key in {Path(file).name.lower(), Path(file).stem.lower()}:
                by_name[key].append(Path(file))
    names = lost.str.lower().str.replace(r"^.*/", "", regex=True)
    is_shared = names.duplicated(keep=False)
    taken = set(rows["path"])
    # Each cell that is set in a column of text copies the column, so these are set at the end.
    files, paths, problems = (rows[column].to_dict() for column in ("file", "path", "problem"))
    for row, file, name, shared in zip(lost.index, lost.str.lower(), names, is_shared, strict=True):
        alike = [path for path in by_name.get(name, []) if str(path) not in taken]
        parent = str(PurePosixPath("/", file).parent).rstrip("/")
        fitting = [
            path
            for path in alike
            if path.is_relative_to(folder) and path.parent.as_posix().lower().endswith(parent)
        ]
        if loose_in and not fitting and not shared:
            fitting = [path for path in alike if path.parent == loose_in or not parent]
        if len(fitting) == 1:
            base = folder if fitting[0].is_relative_to(folder) else fitting[0].parent
            if not paths[row]:  # It was refused only for where the manifest said that it lay.
                problems[row] = ""
            files[row] = as_text(fitting[0].relative_to(base))
            paths[row] = str(fitting[0])
        elif fitting:
            problems[row] = f"{len(fitting)} photos have that name: give its folder and ending"
    return rows.assign(file=pd.Series(files), path=pd.Series(paths), problem=pd.Series(problems))


def _with_the_rest(folder: Path, manifests: dict[Path, pd.DataFrame], found: dict[str, str]) -> pd.DataFrame:
    """The manifests' rows, then every other file that was found."""
    parts = []
    used = {str(table) for table in manifests}
    for table, rows in manifests.items():
        used.update(rows["path"])
        if len(manifests) > 1:
            # Each table numbers its own sites and names its own files.
            others = pd.concat([each for other, each in manifests.items() if other != table])
            is_taken = rows["site"].isin(others["site"]) & ~position_names(rows).isin(position_names(others))
            prefix = as_text(table.relative_to(folder)) + ": "
            files = [
                as_text(Path(path).relative_to(folder)) if path else file
                for file, path in zip(rows["file"], rows["path"], strict=True)
            ]
            rows = rows.assign(
                file=files, site=rows["site"].mask(is_taken & (rows["site"] != ""), prefix + rows["site"])
            )
        parts.append(rows)
    rest = {Path(file): reason for file, reason in found.items() if file not in used}
    if rest or not parts:
        names = [as_text(path.relative_to(folder) if path != folder else path.name) for path in rest]
        parts.append(completed(pd.DataFrame({"file": names, "path": [*rest], "problem": [*rest.values()]})))
    listing = completed(pd.concat(parts, ignore_index=True))
    listing.attrs["notes"] = [note for rows in manifests.values() for note in rows.attrs.get("notes", ())]
    return listing
