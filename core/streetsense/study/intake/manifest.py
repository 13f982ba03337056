"""A manifest: the table that lists a study's photos and where each was taken."""

import os
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.blurred_photos import BLURRED_BY, blurrers
from streetsense.study.cameras import camera_name
from streetsense.study.formats.cells import parse_numbers
from streetsense.study.formats.columns import HEADING_NAMES, LATITUDES, LONGITUDES, find_column, plain_name
from streetsense.study.formats.dates import parse_dates
from streetsense.study.intake.coordinates import Placement, locate
from streetsense.study.sites import site_names
from streetsense.study.tables import ReadOptions, Table, load_table

MANIFEST_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".geojson")
FILE_NAMES = (
    "file",
    "source_file",
    "filename",
    "file_path",
    "path",
    "image",
    "image_file",
    "image_path",
    "image_name",
    "photo",
)
SITE_NAMES = ("point_id", "site", "site_id")
# Downloaders list an id, and name each photo after it.
_ID_NAMES = ("image_id", "photo_id", "panoid", "uuid", "id")
DATE_NAMES = ("date", "datetime", "datetime_local", "captured_at", "date_taken", "timestamp", "time")
SEQUENCE_NAMES = ("sequence", "sequence_id")
CAMERA_NAMES = ("camera", "camera_id")
VISIT_NAMES = ("visit", "survey", "wave", "phase", "period", "year")
# Goes before the name of a column that means nothing to a build, and is only carried along.
OWN = "own:"
# The columns of ExifTool's and mapillary_tools' lists.
_TAGS = {
    "lat": ("GPSLatitude", "MAPLatitude"),
    "lon": ("GPSLongitude", "MAPLongitude"),
    "heading": ("GPSImgDirection", "MAPCompassHeading"),
    "date": ("DateTimeOriginal", "MAPCaptureTime"),
    "sequence": ("MAPSequenceUUID",),
}


def read_manifest(
    path: Path | str, *, options: ReadOptions | None = None, placement: Placement | None = None
) -> pd.DataFrame:
    """A row a photo: `file`, `path`, `lat`, `lon`, `site`, `heading`, `date`, `sequence`, `camera`, and more.

    Those are `credit`, `url`, `blurred_by` and `problem`, which says why a row cannot be used. Missing text
    is "". Photos without a `point_id` share a site when they share their coordinates and sequence. A row
    without coordinates is left to its photo's own position. Further columns follow, named with `OWN`. No
    photo is opened.
    """
    table = _with_plain_tags(load_table(path, options))
    frame = table.frame
    used = set[str | None]()

    def cells(*names: str) -> pd.Series:
        used.add(column := find_column(frame, *names))
        return frame[column] if column else pd.Series(np.nan, index=frame.index)

    def text(*names: str) -> pd.Series:
        return cells(*names).astype("str").fillna("")

    if find_column(frame, *FILE_NAMES, *_ID_NAMES) is None:
        raise InputError(
            f"{table.name} has no column called file: its columns are {listed(frame.columns)}. "
            "Add one with each photo's path, or import the table if it has no photos."
        )
    located = locate(table, placement)
    points = located.points
    is_blank = frame[located.columns].isna().all(axis="columns")
    files = _inside(text(*FILE_NAMES, *_ID_NAMES), Path(path).expanduser().absolute().parent)
    problem = files["problem"].where(files["problem"] != "", points["problem"].mask(is_blank, ""))
    usable = problem == ""
    problem[usable & files["path"].where(usable).duplicated()] = "listed more than once"
    position = points["lat"].round(7).astype("str") + "," + points["lon"].round(7).astype("str")
    site = text(*SITE_NAMES)
    credit = text("credit", "creator", "author")
    licence = text("licence", "license")
    url = text("url", "image_url", "link")
    position = site_names(position.fillna(""), text(*SEQUENCE_NAMES))
    rows = pd.DataFrame(
        {
            "file": files["file"].where(files["file"] != "", "row " + frame.index.astype("str")),
            "path": files["path"],
            "lat": points["lat"],
            "lon": points["lon"],
            "site": site.where(site != "", position),
            "heading": parse_numbers(cells(*HEADING_NAMES), decimal=table.decimal) % 360,
            "date": parse_dates(cells(*DATE_NAMES)),
            "sequence": text(*SEQUENCE_NAMES),
            "camera": text(*CAMERA_NAMES),
            "credit": credit.where(licence == "", (credit + ", " + licence).str.removeprefix(", ")),
            "url": url.where(url.str.match(r"(?i)https?://"), ""),
            BLURRED_BY: blurrers(text(BLURRED_BY)),
            "problem": problem,
        }
    )
    # A dump of every tag is not the user's choice, and holds serial numbers and owners' names.
    is_dump = any(name.rpartition(":")[2] in _TAGS["lat"] for name in frame.columns)
    further = frame.columns.difference([*filter(None, used), *located.columns], sort=False)
    own = [name for name in further if not is_dump and _is_worth_keeping(frame[name])]
    rows = rows.join(frame[own].add_prefix(OWN)).reset_index(drop=True)
    rows.attrs["notes"] = [f"{table.name}: {note}" for note in table.notes]
    return rows


def _is_worth_keeping(column: pd.Series) -> bool:
    """Not shapes, nor a second path, which would tell a study's readers about this computer."""
    is_path = plain_name(str(column.name)) in map(plain_name, FILE_NAMES)
    return bool(column.notna().any()) and column.dtype.name != "geometry" and not is_path


def _with_plain_tags(table: Table) -> Table:
    """A list of EXIF tags, with the columns and spellings of any other manifest."""
    # ExifTool may put each tag's group before it.
    frame = table.frame.copy()
    tags = table.frame.rename(columns=lambda name: name.rpartition(":")[2])
    tags = tags.loc[:, ~tags.columns.duplicated(keep="last")]

    def text(name: str) -> pd.Series:
        column = find_column(tags, name)
        return tags[column].astype("str") if column else pd.Series(index=tags.index, dtype="str")

    for name, spellings in _TAGS.items():
        usual = {"lat": LATITUDES, "lon": LONGITUDES}.get(name, (name,))
        if find_column(frame, *usual) or not (tag := find_column(tags, *spellings)):
            continue
        values = tags[tag]
        if name in ("lat", "lon"):
            is_negative = text(f"{tag}Ref").str.match("(?i)[SW]")
            if values.dtype == "str":
                values = values.str.replace("\xa0", " ").str.replace(r"(?i) *deg *", "°", regex=True)
                values = values.mask(is_negative & values.str.match(r"\d[^NSEW]*$"), "-" + values)
            else:
                values = values.mask(is_negative, -values.abs())
            values = values.mask(text("GPSStatus").str.match("V|Measurement Void"))
        elif plain_name(tag) == "mapcompassheading":
            values = text(tag).str.extract(r"TrueHeading\W+([\d.]+)")[0].astype("float64")
        elif plain_name(tag) == "mapcapturetime":
            values = text(tag).str.replace(
                r"^(\d+)_(\d+)_(\d+)_(\d+)_(\d+)_(\d+).*", r"\1-\2-\3 \4:\5:\6", regex=True
            )
        frame[name] = values
    if find_column(tags, *_TAGS["lat"]) and not find_column(frame, *CAMERA_NAMES):
        makes, models = (text(name).fillna(text(f"MAPDevice{name}")).fillna("") for name in ("Make", "Model"))
        frame["camera"] = [
            camera_name(make, model, serial=serial)
            for make, model, serial in zip(makes, models, text("SerialNumber").fillna(""), strict=True)
        ]
    return replace(table, frame=frame)


def _inside(files: pd.Series, folder: Path) -> pd.DataFrame:
    """Each file's name within `folder` and its full path. A manifest cannot reach other folders."""
    root = os.path.join(os.path.normpath(folder), "")  # noqa: PTH118 (strings: a million Paths are slow)
    rows = []
    for file in files.str.replace("\\", "/", regex=False):
        path = os.path.normpath(os.path.join(root, file))  # noqa: PTH118
        if not file or "\0" in file:
            rows.append(("", "", "no file name"))
        elif file.lower().startswith(("http://", "https://")):
            rows.append((file, "", "a web address, not a file: download the photo first"))
        elif not path.startswith(root) or (
            os.name != "nt" and file[1:2] == ":" and PureWindowsPath(file).root
        ):
            rows.append((file, "", "outside the manifest's folder"))
        else:
            rows.append((path[len(root) :].replace(os.sep, "/"), path, ""))
    return pd.DataFrame(rows, index=files.index, columns=["file", "path", "problem"], dtype="str")
