"""The one reader of users' tables: points to import, manifests, votes, ratings and map layers."""

import json
import tempfile
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.formats.cells import decimal_mark, tidy_text, typed_column
from streetsense.study.formats.columns import LATITUDES, LONGITUDES, is_identifier, plain_name, unique_names
from streetsense.study.formats.delimited import read_delimited
from streetsense.study.formats.grids import table_in
from streetsense.study.formats.limits import MAX_TABLE_BYTES, check_shape, check_size
from streetsense.study.formats.mapinfo import is_mapinfo_table
from streetsense.study.formats.no_data import without_codes
from streetsense.study.formats.workbooks import read_workbook
from streetsense.study.formats.zips import unpack

_DELIMITED = (".csv", ".tsv", ".txt", ".tab")
_WORKBOOKS = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".geoparquet")
_GEOFILES = (
    ".geojson",
    ".json",
    ".topojson",
    ".geojsonl",
    ".gpkg",
    ".shp",
    ".fgb",
    ".kml",
    ".gpx",
    ".gml",
    ".mif",
)
_ZIPS = (".zip", ".kmz")
# A geodatabase is a folder.
_GEODATABASE = ".gdb"
TABLE_SUFFIXES = (*_DELIMITED, *_WORKBOOKS, *_PARQUET, *_GEOFILES, *_ZIPS)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a user can say about a file when the file itself leaves it open."""

    encoding: str | None = None
    decimal: str | None = None
    # A workbook's sheet, a GeoPackage's layer or a file in a zip.
    layer: str | None = None
    # Cells that mean no value, besides the usual codes such as -999. "none" turns the usual ones off.
    no_data: tuple[str, ...] = ()
    # For a reader that judges the cells itself: text stays text, even if it looks like numbers.
    as_text: bool = False


@dataclass(frozen=True)
class Table:
    """A file's rows, indexed by the row numbers that the user sees, and what the user should know of them."""

    name: str
    frame: pd.DataFrame
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    no_data: tuple[str, ...] = ()


def load_table(source: Path | str | pd.DataFrame, options: ReadOptions | None = None) -> Table:
    """A user's file or data frame, with numbers as numbers, identifiers as text and empty cells missing.

    Map formats give a GeoDataFrame. Messages name the file but never its folder.
    """
    options = options or ReadOptions()
    if isinstance(source, pd.DataFrame):
        check_shape("The table", *source.shape)
        return _typed("The table", _tidied(source), [], options)
    path = Path(source).expanduser()
    if path.suffix.lower() == _GEODATABASE and path.is_dir():
        return _typed(path.name, *_read(path, options), options)
    if path.is_dir():
        raise InputError(
            f"{path.name} is a folder. Give a file in it, or zip it if it is a study's unpacked archive."
        )
    if not path.is_file():
        raise InputError(f"There is no file called {path.name!r} there. Check the path.")
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(
            f"{path.name} is not a kind of table that can be read. "
            "Save it as CSV, TSV, .xlsx, GeoJSON, GeoPackage, KML, a shapefile or Parquet."
        )
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty. Export it again.")
    check_size(path.name, path.stat().st_size)
    if path.suffix.lower() in _ZIPS:
        return _load_zipped(path, options)
    return _typed(path.name, *_read(path, options), options)


def _typed(source: str, frame: pd.DataFrame, notes: list[str], options: ReadOptions) -> Table:
    if not len(frame):
        raise InputError(f"{source} has no rows of data. Export it again.")
    text = [name for name in frame.columns if frame[name].dtype == "str"]
    # Degrees never reach a thousand, so their mark is a decimal one even in 48,271.
    degrees = [name for name in text if plain_name(name) in (*LATITUDES, *LONGITUDES)]
    has_commas = any(frame[name].head(100).str.fullmatch(r"-?\d+,\d+").any() for name in degrees)
    decimal = options.decimal or decimal_mark(frame[name] for name in text) or ("," if has_commas else None)
    for name in text:
        mark = ("," if has_commas else ".") if name in degrees and not options.decimal else decimal
        column, emptied = without_codes(frame[name], options.no_data)
        notes += emptied
        column = column if options.as_text else typed_column(column, decimal=mark)
        # Our own exports put an apostrophe before text that a spreadsheet would run.
        if column.dtype == "str" and column.str.startswith("'").any():
            column = column.str.replace(r"^'([-=+@])", r"\1", regex=True)
        frame[name] = column
    for name in frame.select_dtypes("number"):
        column, emptied = without_codes(frame[name], options.no_data)
        if emptied:
            frame[name] = column
            notes += emptied
    return Table(source, frame, decimal, notes, options.no_data)


def _read(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    suffix = path.suffix.lower()
    if (suffix in _DELIMITED and not is_mapinfo_table(path)) or suffix in _WORKBOOKS:
        grid, notes = (
            read_delimited(path, encoding=options.encoding)
            if suffix in _DELIMITED
            else read_workbook(path, sheet=options.layer)
        )
        frame, left_out = table_in(grid, path.name)
        return frame, notes + left_out

    from streetsense.study.formats.geofiles import read_geofile
    from streetsense.study.formats.parquet import read_parquet

    frame, notes = (
        read_parquet(path)
        if suffix in _PARQUET
        else read_geofile(path, layer=options.layer, encoding=options.encoding)
    )
    return _tidied(frame), notes


def _tidied(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy of a typed table, with unique names, numbered rows and plain types."""
    import geopandas as gpd

    shapes = frame.active_geometry_name if isinstance(frame, gpd.GeoDataFrame) else None
    labels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = pd.DataFrame(frame).reset_index(labels or None, drop=not labels)
    names = unique_names(str(name).strip() for name in frame.columns)
    shapes = names[list(frame.columns).index(shapes)] if shapes in frame.columns else None
    frame = frame.set_axis(names, axis="columns").set_axis(pd.RangeIndex(1, len(frame) + 1))
    for name in names:
        frame[name] = _plain(frame[name])
    if shapes is None:
        return frame
    frame = gpd.GeoDataFrame(frame, geometry=shapes)
    # A GeoPackage's systems -1 and 0, and a drawing's local grid, say nothing of where on Earth it is.
    crs = frame.crs
    if crs and (crs.name.lower().startswith("undefined") or not (crs.is_geographic or crs.is_projected)):
        return frame.set_crs(None, allow_override=True)
    return frame


def _plain(column: pd.Series) -> pd.Series:
    """Bring a typed file's column to the few types that a CSV file gives."""
    if column.dtype.name == "geometry" or pd.api.types.is_datetime64_any_dtype(column):
        return column
    if not pd.api.types.is_numeric_dtype(column):
        if pd.api.types.infer_dtype(column) == "bytes":
            return column.map(bytes.hex, na_action="ignore").astype("str")
        if column.dtype == object and _holds_records(column):
            return column.map(
                partial(json.dumps, default=_as_json, ensure_ascii=False), na_action="ignore"
            ).astype("str")
        return tidy_text(column)
    if is_identifier(str(column.name)) and (column.dropna().astype("float64") % 1 == 0).all():
        return column.astype("str").str.removesuffix(".0")
    return column.astype("float64") if column.hasnans or not isinstance(column.dtype, np.dtype) else column


def _holds_records(column: pd.Series) -> bool:
    """Whether its first cell is a record, or a list of them."""
    first = next(iter(column.dropna()), None)
    return isinstance(next(iter(first), None) if isinstance(first, list | np.ndarray) else first, dict)


def _as_json(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _load_zipped(path: Path, options: ReadOptions) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        files = unpack(path, Path(folder), max_bytes=MAX_TABLE_BYTES)
        tables = [each for each in files if each.suffix.lower() in {*TABLE_SUFFIXES} - {*_ZIPS}]
        tables += sorted({each.parent for each in files if each.parent.suffix.lower() == _GEODATABASE})
        # Downloads often come with a readme.txt.
        tables = [each for each in tables if each.suffix.lower() != ".txt"] or tables
        named = [each for each in tables if options.layer in (each.name, each.stem)]
        if not tables:
            raise InputError(f"{path.name} holds no table or map layer. Zip a CSV file or a shapefile.")
        if len(named or tables) > 1:
            raise InputError(
                f"{path.name} holds {listed(each.name for each in tables)}. Name one.", option="layer"
            )
        return load_table((named or tables)[0], replace(options, layer=None) if named else options)
