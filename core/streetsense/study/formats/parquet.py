"""Parquet and GeoParquet files, which can hold thousands of times their size."""

import json
from collections.abc import Iterable
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyproj.exceptions import CRSError

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.formats.limits import MAX_TABLE_BYTES, check_shape, check_size

# Real tables shrink tenfold or so. Any file may unpack to the floor.
_MOST_TIMES_ITS_SIZE = 1_000
_FLOOR_BYTES = 200_000_000
# Other columns of records are left out, but these hold the names and rules of Overture's streets.
_RECORDS_READ = ("names", "road_flags", "access_restrictions")


def read_parquet(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The file's table, and notes for the user."""
    try:
        metadata = pq.read_metadata(path)
        check_shape(path.name, metadata.num_rows, metadata.num_columns)
        geo = json.loads((metadata.metadata or {}).get(b"geo", "{}")).get("columns", {})
        fields = metadata.schema.to_arrow_schema()
        lists = [each.name for each in fields if _is_list_of_text(each.type)]
        records = [name for name in _RECORDS_READ if "subtype" in fields.names and name in fields.names]
        _check_unpacked_size(path, metadata, [*lists, *records])
        nested = [
            each.name
            for each in fields
            if pa.types.is_nested(each.type) and each.name not in (*geo, *lists, *records)
        ]
        columns = [name for name in fields.names if name not in nested]
        if geo:
            frame = gpd.read_parquet(path, columns=columns)
        else:
            frame = _with_native_geometry(pd.read_parquet(path, columns=columns), metadata)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, CRSError) as error:
        raise InputError(f"{path.name} is damaged or is not a Parquet file. Export it again.") from error
    frame = frame.assign(**{name: frame[name].map(_as_text, na_action="ignore") for name in lists})
    return frame, [f"Left out the columns that hold lists or records: {listed(nested)}."] if nested else []


def _is_list_of_text(kind: pa.DataType) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    return bool(is_list and kind.value_type in (pa.string(), pa.large_string(), pa.string_view()))


def _as_text(cell: Iterable[str | None]) -> str | None:
    """A list as OSMnx writes it to any other format: one value bare, and several in brackets."""
    values = [value for value in cell if value]
    return str(values) if len(values) > 1 else next(iter(values), None)


def _check_unpacked_size(path: Path, metadata: pq.FileMetaData, lists: list[str]) -> None:
    limit = min(MAX_TABLE_BYTES, max(_FLOOR_BYTES, _MOST_TIMES_ITS_SIZE * path.stat().st_size))
    size = 0
    texts = dict[str, int]()
    for group in range(metadata.num_row_groups):
        for number in range(metadata.num_columns):
            chunk = metadata.row_group(group).column(number)
            column = metadata.schema.column(number)
            size += max(chunk.total_uncompressed_size, chunk.num_values * max(8, column.length or 0))
            if column.physical_type == "BYTE_ARRAY" and (
                column.path == column.name or column.path.startswith(tuple(f"{name}." for name in lists))
            ):
                # No value is longer than its chunk. Text stored as differences has no dictionary to measure.
                longest = int("DELTA_LENGTH_BYTE_ARRAY" in chunk.encodings)
                if "DELTA_BYTE_ARRAY" in chunk.encodings:
                    longest = chunk.total_uncompressed_size
                texts[column.path] = max(texts.get(column.path, 0), longest)
    check_size(f"{path.name}, unpacked,", size, limit=limit)
    # Repeated text is stored once, and the metadata does not say how long it is when written out.
    size = 0
    for name, longest in texts.items():
        with pq.ParquetFile(path, read_dictionary=None if longest else [name]) as file:
            for batch in file.iter_batches(
                max(1, _FLOOR_BYTES // longest) if longest else 1 << 20, columns=[name]
            ):
                size += sum(map(expanded_size, batch.columns))
                check_size(f"{path.name}, unpacked,", size, limit=limit)


def expanded_size(cells: pa.Array) -> int:
    """The bytes that the cells take once each repeated text is written out."""
    if pa.types.is_struct(cells.type):
        return sum(map(expanded_size, cells.flatten()))
    if pa.types.is_map(cells.type):
        return expanded_size(cells.values)
    if pa.types.is_nested(cells.type):
        return expanded_size(cells.flatten())
    if not pa.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)


def _with_native_geometry(frame: pd.DataFrame, metadata: pq.FileMetaData) -> pd.DataFrame:
    """Parquet's own GEOMETRY and GEOGRAPHY types hold WKB, in degrees unless the type names a system."""
    for column in map(metadata.schema.column, range(metadata.num_columns)):
        described = json.loads(column.logical_type.to_json())
        if described["Type"] in ("Geometry", "Geography") and column.path in frame:
            crs = described.get("crs") or "OGC:CRS84"
            if isinstance(crs, str) and crs.startswith("projjson:"):
                crs = metadata.metadata[crs.removeprefix("projjson:").encode()].decode()
            elif isinstance(crs, str):
                crs = crs.replace("srid:", "EPSG:")
            shapes = gpd.GeoSeries.from_wkb(frame[column.path], crs=crs, on_invalid="ignore")
            return gpd.GeoDataFrame(frame.assign(**{column.path: shapes}), geometry=column.path)
    return frame
