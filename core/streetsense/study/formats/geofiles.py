"""The files of a GIS, which GDAL reads, and JSON lists of records."""

import json
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import CRSError

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.formats.delimited import encoding_of, guess_notes
from streetsense.study.formats.limits import check_shape
from streetsense.study.formats.mapinfo import MAPINFO_START, check_mapinfo

# GDAL picks its reader by content, and some of its formats fetch other files or addresses. So a file must
# start as its ending promises, and JSON is given to a named reader.
_POINTS_ELSEWHERE = rb"(?i)<(\w+:)?(OGR[a-z]|GDAL|VRT|WFS_Capabilities)"
_XML_ROOT = rb"(?s)(\xef\xbb\xbf)?\s*(<\?[^>]*>\s*|<!--((?!-->).)*-->\s*)*<(\w+:)?"
_SIGNATURES = {
    ".gpkg": rb"SQLite format 3\0",
    ".shp": rb"\0\0\x27\x0a",
    ".fgb": rb"fgb\x03",
    ".kml": _XML_ROOT + rb"kml\b",
    ".gpx": _XML_ROOT + rb"gpx\b",
    ".gml": _XML_ROOT + rb"\w*(Collection|Model)\b",
    ".mif": rb"(?i)(\xef\xbb\xbf)?\s*version\s+\d",
    ".tab": MAPINFO_START,
}
_IN_CODE_PAGES = (".shp", ".mif", ".tab")
_TEXTS = (".kml", ".gpx", ".gml", ".mif", ".tab")
_JSON_READERS = {
    "TopoJSON": rb'"type"\s*:\s*"Topology"',
    "GeoJSON": rb'"type"\s*:\s*"Feature(Collection)?"',
    "ESRIJSON": rb'"esri(Geometry|FieldType)|"fieldAliases"|"attributes"\s*:',
}
# How Google Earth draws a placemark.
_KML_STYLE = ["altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon"]
# GDAL offers a GPX file's tracks and routes twice, as lines and as their points.
_GPX_LINES = ("tracks", "routes")
_GML_OFFLINE = {"GML_DOWNLOAD_SCHEMA": False, "GML_DOWNLOAD_WFS_SCHEMA": False, "GML_REGISTRY": os.devnull}
_DBF_SAMPLE_BYTES = 20_000_000
_DBF_CODE_PAGE = 29
# What programs write there whatever the text is: nothing, or "the computer's own".
_DBF_UNDECLARED = (0, 0x57)


def read_geofile(
    path: Path, *, layer: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """One layer of a GIS file or geodatabase, or a JSON list of records, and notes for the user."""
    suffix = path.suffix.lower()
    source = str(path.resolve())
    notes = list[str]()
    start = b""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(4096)
    if suffix == ".gdb":
        is_genuine = (path / "a00000001.gdbtable").is_file()
    else:
        is_genuine = bool(re.match(_SIGNATURES.get(suffix, b""), start))
        is_genuine &= suffix not in _TEXTS or not re.search(_POINTS_ELSEWHERE, start)
    if not is_genuine:
        raise InputError(f"{path.name} is not what its ending says. Export it again from your GIS.")
    if suffix == ".shp":
        encoding, notes = _shapefile_encoding(path, encoding)
    elif suffix in (".mif", ".tab"):
        check_mapinfo(path)
    elif suffix == ".geojsonl":
        source = f"GeoJSONSeq:{source}"
    elif suffix.endswith("json"):
        if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
            return _read_records(path), []
        readers = (reader for reader, sign in _JSON_READERS.items() if re.search(sign, start))
        source = f"{next(readers, 'GeoJSON')}:{source}"
    try:
        with (
            warnings.catch_warnings(),
            _gml_alone(path) if suffix == ".gml" else nullcontext(source) as source,
        ):
            warnings.simplefilter("ignore")  # GDAL remarks on what it repairs, such as repeated feature ids.
            frame = _read_layer(source, path, layer, encoding if suffix in _IN_CODE_PAGES else None)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path.name} has text in an unknown encoding. Export it again in UTF-8, or name its encoding.",
            option="encoding",
        ) from error
    except (DataSourceError, DataLayerError, CRSError) as error:
        raise InputError(
            f"{path.name} is damaged or holds no map features. Export it again from your GIS."
        ) from error
    check_shape(path.name, *frame.shape)
    return frame, notes + _unread_lines(path, len(frame))


def _unread_lines(path: Path, features: int) -> list[str]:
    """Where a format has a line a feature, GDAL passes over broken ones without a word."""
    ending = {".geojsonl": ".geojsonl", ".mif": ".mid"}.get(path.suffix.lower())
    if ending is None:
        return []
    listing = next(each for each in path.parent.iterdir() if each.name.lower() == path.stem.lower() + ending)
    with listing.open("rb") as file:
        lines = sum(bool(line.strip()) for line in file)
    note = f"Only {features:,} of the {lines:,} features in {path.name} could be read. Export it again."
    return [note] if features < lines else []


@contextmanager
def _gml_alone(path: Path) -> Iterator[str]:
    """A copy with no schema beside it or fetched for it. GDAL also writes a file of its own next to it."""
    pyogrio.set_gdal_config_options(_GML_OFFLINE)
    with tempfile.TemporaryDirectory() as folder:
        yield str(shutil.copyfile(path, Path(folder, "layer.gml")))


def _read_layer(source: str, path: Path, layer: str | None, encoding: str | None) -> pd.DataFrame:
    def read(name: str | None, **options: Any) -> pd.DataFrame:
        return pyogrio.read_dataframe(
            source, layer=name, force_2d=True, on_invalid="fix", datetime_as_string=True, **options
        )

    suffix = path.suffix.lower()
    if source.startswith(("GeoJSON", "ESRIJSON")):  # One layer, and each look at it parses the whole file.
        return read(None)
    layers = dict(pyogrio.list_layers(source).tolist())
    if suffix == ".kml":
        # Folders only sort the placemarks.
        folders = list(layers) if layer is None else [_chosen_layer(layers, layer, path.name)]
        parts = [part for part in map(read, folders) if len(part)] or [pd.DataFrame()]
        frame = pd.concat(parts, ignore_index=True).drop(columns=_KML_STYLE, errors="ignore")
        return frame.dropna(how="all", axis="columns")
    if suffix == ".gpx":
        points = {name: read(name) for name in layers if name not in _GPX_LINES}
        if layer is None:
            layers = {name: "Point" for name, part in points.items() if len(part)} or {"waypoints": "Point"}
        return read(_chosen_layer(layers, layer, path.name)).dropna(how="all", axis="columns")
    layer = _chosen_layer(layers, layer, path.name)
    info = pyogrio.read_info(source, layer=layer, encoding=encoding)
    check_shape(path.name, info["features"], len(info["fields"]))
    # Arrow is faster, but hands over curves as they are, which shapely cannot hold.
    return read(layer, encoding=encoding, use_arrow=suffix == ".gpkg" and layers[layer] == "Point")


def _read_records(path: Path) -> pd.DataFrame:
    try:
        records = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON. Export it again.") from error
    if not all(isinstance(record, dict) for record in records):
        raise InputError(
            f"{path.name} is neither GeoJSON nor a list of records. Export it as GeoJSON or CSV."
        )
    check_shape(path.name, len(records), len({key for record in records for key in record}))
    return pd.DataFrame(records, dtype=object)


def _shapefile_encoding(path: Path, named: str | None) -> tuple[str | None, list[str]]:
    """The encoding of a shapefile's text, or None to follow what the files declare."""
    present = {each.suffix.lower(): each for each in path.parent.iterdir() if each.stem == path.stem}
    missing = [suffix for suffix in (".shx", ".dbf", ".prj") if suffix not in present]
    if missing and missing != [".prj"]:
        raise InputError(
            f"{path.name} is only part of a shapefile: it lacks its {listed(missing)}. "
            "Ask for all the files of that name, and keep them together or in one zip."
        )
    if named:
        return named, []
    with present[".dbf"].open("rb") as file:
        data = file.read(_DBF_SAMPLE_BYTES)
    if len(data) == _DBF_SAMPLE_BYTES:
        data = data.rpartition(b" ")[0]  # Not in the middle of a letter.
    records_start = int.from_bytes(data[8:10], "little")
    names = [data[at : at + 11].partition(b"\0")[0] for at in range(32, records_start - 32, 32)]
    words = [*names, *data[records_start:].replace(b"\0", b" ").replace(b"\x1a", b" ").split()]
    text = b" ".join(dict.fromkeys(word for word in words if not word.isascii()))
    found = encoding_of(text) if text else None
    if found is None or found.lower().startswith("utf-8"):
        return found and "utf-8", []
    declared = present[".cpg"].read_bytes().strip().upper() if ".cpg" in present else b""
    if (declared and b"UTF" not in declared) or data[_DBF_CODE_PAGE] not in _DBF_UNDECLARED:
        return None, []
    return found, guess_notes(found)


def _chosen_layer(layers: dict[str, str | None], layer: str | None, name: str) -> str:
    if layer is not None and layer in layers:
        return layer
    # QGIS keeps its styles as a layer without geometry.
    names = [each for each, geometry in layers.items() if geometry] or list(layers)
    if layer is not None or len(names) != 1:
        raise InputError(f"{name} holds the layers {listed(names)}. Name the one to read.", option="layer")
    return names[0]
