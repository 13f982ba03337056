"""Writing a layer into a GeoPackage, which may be a database of the user's with many others."""

import errno
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from streetsense.errors import InputError
from streetsense.study.formats.columns import unique_names
from streetsense.system.atomic import lock_beside, replacing

# How a layer's description starts. The rest says what it holds, by which a later export knows its own layer.
_OURS = "Written by StreetSense"
# A layer's columns, without its row number and its shape.
_FIELDS = """SELECT name FROM pragma_table_info(?1)
    WHERE NOT pk AND name NOT IN (SELECT column_name FROM gpkg_geometry_columns WHERE table_name = ?1)"""


def write_geopackage(frame: pd.DataFrame, path: Path, about: Sequence[str] = ()) -> str:
    """Add the layer, or replace our earlier one of the same result, whole or not at all. Returns its name."""
    # SQLite ignores case in column names.
    names = unique_names(frame.columns, ignore_case=True)
    frame = frame.rename(columns=dict(zip(frame.columns, names, strict=True)))
    is_allowed = path.stem[:1].isalpha() and not path.stem.lower().startswith(("gpkg", "sqlite"))
    layer = path.stem if is_allowed else f"layer_{path.stem}"
    with lock_beside(path.resolve()):
        if path.is_file() and path.stat().st_size:
            return _add_layer(frame, path, layer, about)
        with replacing(path) as draft:
            _write_layer(frame, draft, layer, about)
    return layer


def _add_layer(frame: pd.DataFrame, path: Path, layer: str, about: Sequence[str]) -> str:
    try:
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, "draft.gpkg")
            _copy_database(path, draft)
            layer = _layer_to_take(draft, frame, layer, about)
            # A file that GDAL cannot open would be started afresh, so it must fail here.
            pyogrio.list_layers(draft)
            _write_layer(frame, draft, layer, about)
            _copy_database(draft, path)
    except (sqlite3.Error, DataSourceError) as error:
        raise InputError(
            f"No layer can be added to {path.name} ({error}), so it was left as it is: "
            "close it in other programs, or choose another name."
        ) from error
    return layer


def _copy_database(source: Path, target: Path) -> None:
    """SQLite's own copy is one transaction, and includes what an open GIS still has in its log."""

    def refuse_if_busy(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("it is in use")

    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing, progress=refuse_if_busy)


def _layer_to_take(path: Path, frame: pd.DataFrame, wanted: str, about: Sequence[str]) -> str:
    """Our earlier layer of this result, unless it has a column that would be lost; else a free name."""
    with closing(sqlite3.connect(path)) as database:
        layers: dict[str, str] = dict(database.execute("SELECT table_name, description FROM gpkg_contents"))
        for name, description in layers.items():
            fields = {field for (field,) in database.execute(_FIELDS, [name])}
            # Older layers do not say what they hold, and release 0.1's one layer has no mark at all.
            is_first_release = len(layers) == 1 and not description and {"site", "lat", "lon"} <= fields
            is_ours = description in (_description(about), _OURS) or is_first_release
            if is_ours and fields <= set(frame.columns):
                return name
        taken = [name for (name,) in database.execute("SELECT name FROM sqlite_master")]
    if about and wanted.casefold() in map(str.casefold, taken) and wanted != about[0]:
        wanted = f"{wanted}_{about[0]}"
    return unique_names([wanted], ignore_case=True, taken=taken)[0]


def _description(about: Sequence[str]) -> str:
    return f"{_OURS}: {'; '.join(about)}" if about else _OURS


def _write_layer(frame: pd.DataFrame, path: Path, layer: str, about: Sequence[str]) -> None:
    key, shape = unique_names(["fid", "geom"], ignore_case=True, taken=frame.columns)
    try:
        pyogrio.write_dataframe(
            frame,
            path,
            layer=layer,
            driver="GPKG",
            use_arrow=True,
            dataset_options={"VERSION": "1.2"},  # Older releases of QGIS warn about newer ones.
            layer_options={"FID": key, "GEOMETRY_NAME": shape, "DESCRIPTION": _description(about)},
        )
    except (DataSourceError, DataLayerError) as error:
        raise OSError(
            errno.EIO, "The GeoPackage could not be written: is the disk full or read-only?"
        ) from error
