"""Finding photos: in a folder, and again later for a study that shows them."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from streetsense.imagery.metadata import sidecar_names
from streetsense.imagery.photos import SUFFIXES, UnreadablePhotoError, open_photo
from streetsense.study import schema
from streetsense.study.store import Study

NO_PHOTOS = "holds no photos: give a folder of JPEG, PNG, WebP, TIFF or HEIC files."
# What operating systems, file servers and photo managers add to folders: previews, bins and snapshots.
_CLUTTER = re.compile(
    r"\..*|~\$.*|__MACOSX|Icon\r|(eh)?thumbs(_vista)?\.db|desktop\.ini|.*[:\uf03a]Zone\.Identifier"
    r"|\$RECYCLE\.BIN|RECYCLER|System Volume Information|lost\+found|Network Trash Folder|Temporary Items"
    r"|@(eaDir|Recycle|Recently-Snapshot|Transcode|sharebin|tmp|__thumb)|#recycle|[#~]snapshot"
    r"|SYNO(PHOTO|FILE)[_:]THUMB.*|.*\.lrdata",
    re.IGNORECASE,
)
# A build uses these two kinds, and knows them by these words.
A_VIDEO = "it is a video: build a study from it"
A_TRACK = "it is a GPS track: build a study from the folder that holds it and its photos or video"
UNSTITCHED = "it is not a stitched 360 video: export it as an equirectangular MP4 with the camera's own app"
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".ts", ".3gp")
_UNUSED = {
    "this picture format cannot be read: export it as a JPEG": (
        *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2", ".gpr"),
        *(".jxl", ".jp2", ".psd", ".insp"),
    ),
    A_VIDEO: VIDEO_SUFFIXES,
    UNSTITCHED: (".360", ".insv", ".osv"),
    "it is a camera's small preview of a video: the video itself is enough": (".lrv", ".lrf", ".thm"),
    A_TRACK: (".gpx",),
    "this kind of GPS track cannot be read: export it as GPX": (
        *(".nmea", ".nma", ".fit", ".tcx", ".kml", ".kmz", ".plt", ".gps"),
    ),
    "it holds subtitles, from which no video took its GPS track: if it is a track, export it as GPX": (
        ".srt",
    ),
    "it is a packed folder: unpack it first": (".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"),
    "it is a table: if it lists the photos, build from the table itself": (".csv", ".tsv", ".xlsx", ".json"),
    "it is the sidecar of no photo here": (".xmp",),
}


def survey(folder: Path) -> dict[str, str]:
    """Every file in a folder and below it, in name order, with why it cannot be used: "" for a photo.

    Hidden files and other clutter are passed over, and sidecars count as part of their photos.
    """
    found: dict[str, str] = {}
    walked: set[str] = set()

    def note_closed(error: OSError) -> None:
        found[error.filename] = "this folder may not be read: check its permissions"

    for parent, folders, files in os.walk(folder, onerror=note_closed, followlinks=True):
        real = os.path.realpath(parent)
        if real in walked:  # a link back up the tree
            folders.clear()
            continue
        walked.add(real)
        if schema.INFO in files and "sites.parquet" in files:
            found[parent] = "it is a study, not photos: open it as a study"
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not _CLUTTER.fullmatch(name))
        names = sorted(name for name in files if not _CLUTTER.fullmatch(name))
        sidecars = {sidecar for name in filter(is_picture, names) for sidecar in sidecar_names(name)}
        for name in names:
            if name not in sidecars:
                path = Path(parent, name)
                found[str(path)] = "" if is_picture(name) else why_unused(path)
    return found


def is_picture(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def why_unused(path: Path) -> str:
    """What a file that is not a photo is, and what to do with it."""
    suffix = path.suffix.lower()
    if suffix == ".zip" and path.is_file():
        from streetsense.study.archives import is_archive

        if is_archive(path):
            return "it is a whole study's archive: import it as you would a table"
    return next((reason for reason, suffixes in _UNUSED.items() if suffix in suffixes), "it is not a photo")


def as_text(path: str | Path) -> str:
    """A path that can be stored and shown, even if its bytes are in an old encoding."""
    return os.fsencode(Path(path).as_posix()).decode("utf-8", "backslashreplace")


def photo_path(study: Study, photo: Mapping[str, Any] | pd.Series) -> Path | None:
    """Where a study's photo is now: where it was built from, else in the folder STREETSENSE_PHOTOS names."""
    name = photo["file"] if pd.isna(photo.get("turn")) else photo["file"].rpartition("#")[0]
    # A relative path is a photo kept inside the study.
    candidates = [study.folder / photo["path"]] if photo.get("path") else []
    if root := os.environ.get("STREETSENSE_PHOTOS"):
        candidates += [Path(root, study.folder.name, name), Path(root, name)]
    return next((path for path in candidates if path.is_file()), None)


def photo_link(photo: pd.Series) -> str:
    """The photo's web address, or "" if it has none that a browser may be sent to."""
    address = str(photo.get("url", ""))
    return address if address.lower().startswith(("https://", "http://")) else ""


def study_photo(study: Study, row: int, *, shortest_side: int) -> Image.Image | None:
    """The picture of the photo in this row, a panorama's view included; None if its file is not at hand.

    It is for the owner's eyes alone. Anyone else gets `vision.privacy.sharing.public_photo`.
    """
    photo = study.photo_facts.iloc[row]
    if path := photo_path(study, photo):
        with suppress(UnreadablePhotoError):
            return view_in(path, photo.get("turn"), shortest_side=shortest_side)
    return None


def view_in(path: Path, turn: float | None, *, shortest_side: int) -> Image.Image:
    """A file's picture, or with a `turn`, that view of its panorama."""
    opened = open_photo(path, shortest_side=shortest_side)
    if turn is None or pd.isna(turn):
        return opened.image
    from streetsense.imagery.panorama import cut_view

    return cut_view(opened, int(turn))
