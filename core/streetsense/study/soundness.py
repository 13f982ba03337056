"""Whether a study's files can be read to the end and agree with each other. Archives must."""

from collections.abc import Callable
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from pandas.api.types import is_bool_dtype, is_numeric_dtype, is_string_dtype

from streetsense.errors import InputError
from streetsense.measures import CATALOGUE
from streetsense.study import schema
from streetsense.study.formats.limits import GIGABYTE, check_shape, check_size
from streetsense.study.formats.parquet import expanded_size
from streetsense.study.parquet_files import open_parquet
from streetsense.study.store import DAMAGE
from streetsense.study.writing import PICTURE_SCHEMA

# A study of the largest number of rows, with every measure.
_MAX_CELLS = 10**9
# Studies compress to about a half. A table that expands far more was made to fill the memory.
_MOST_EXPANSION = 200
_SMALL_BYTES = GIGABYTE // 10
_ROWS_AT_A_TIME = 4096


def check_study(folder: Path, name: str) -> None:
    """Refuse, naming the file, unless the study in `folder` is whole. `name` is what the user calls it."""
    has_photos = (folder / schema.PHOTOS).is_file()
    vital = (schema.SITES, schema.EMBEDDINGS) if has_photos else (schema.SITES,)
    for file in schema.PARTS.values():
        path = folder / file
        try:
            if path.is_file() and path.suffix == ".parquet":
                _read_through(path, name)
            is_sound = _RULES.get(file, Path.is_file)(path) if path.is_file() else file not in vital
        except InputError:
            raise
        except (*DAMAGE, AttributeError):
            is_sound = False
        if not is_sound:
            raise InputError(f"The {file} of {name} is missing or damaged: restore it or build it again.")


def _read_through(path: Path, name: str) -> None:
    with open_parquet(path) as file:
        metadata = file.metadata
        size = 0
        check_shape(name, metadata.num_rows, metadata.num_columns, max_cells=_MAX_CELLS)
        limit = max(_SMALL_BYTES, _MOST_EXPANSION * path.stat().st_size)
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        check_size(f"{path.name} in {name}", sum(group.total_byte_size for group in groups), limit=limit)
    # Repeated texts are counted before they are written out, since one long one can stand in every row.
    with pq.ParquetFile(path, read_dictionary=_texts(path), page_checksum_verification=True) as file:
        for batch in file.iter_batches(_ROWS_AT_A_TIME):
            size += sum(map(expanded_size, batch.columns))
            check_size(f"{path.name} in {name}", size, limit=limit)


def _texts(path: Path) -> list[str]:
    return [column.path for column in pq.read_metadata(path).schema if column.physical_type == "BYTE_ARRAY"]


def _has_places(table: pd.DataFrame) -> bool:
    numbers = table.columns.intersection([*CATALOGUE])
    return bool(
        len(table)
        and table["lat"].between(-90, 90).all()
        and table["lon"].between(-180, 180).all()
        and table["site"].notna().all()
        and all(is_numeric_dtype(table[column]) for column in numbers)
    )


def _are_sites(path: Path) -> bool:
    sites = pd.read_parquet(path, columns=["site", "lat", "lon"])
    return _has_places(sites) and sites["site"].is_unique


def _are_photos(path: Path) -> bool:
    photos = pd.read_parquet(path)
    sites = pd.read_parquet(path.with_name(schema.SITES), columns=["site"])["site"]
    return bool(
        _has_places(photos)
        and photos["site"].isin(sites).all()
        and is_bool_dtype(photos["included"])
        and all(
            is_string_dtype(photos[column]) for column in ("file", *photos.columns.intersection(["path"]))
        )
    )


def _photo_count(path: Path) -> int:
    return pq.read_metadata(path.with_name(schema.PHOTOS)).num_rows


def _are_embeddings(path: Path) -> bool:
    vectors = np.load(path, mmap_mode="r")
    return (
        vectors.shape == (_photo_count(path), schema.EMBEDDING_WIDTH)
        and vectors.dtype == np.float16
        and all(
            np.isfinite(vectors[start : start + _ROWS_AT_A_TIME]).all()
            for start in range(0, len(vectors), _ROWS_AT_A_TIME)
        )
    )


def _are_pictures(path: Path) -> bool:
    has_every_photo = pq.read_metadata(path).num_rows == _photo_count(path)
    return has_every_photo and pq.read_schema(path).equals(PICTURE_SCHEMA)


def _is_layer(path: Path, columns: tuple[str, ...] = ("name",)) -> bool:
    layer = gpd.read_parquet(path)
    return set(columns) <= set(layer.columns) and layer.crs is not None and layer.crs.is_geographic


# A part without a rule of its own need only be readable.
_RULES: dict[str, Callable[[Path], bool]] = {
    schema.SITES: _are_sites,
    schema.PHOTOS: _are_photos,
    schema.EMBEDDINGS: _are_embeddings,
    schema.PICTURES: _are_pictures,
    schema.SKIPPED: lambda path: {"file", "reason"} <= set(pq.read_schema(path).names),
    schema.AREAS: _is_layer,
    schema.STREETS: _is_layer,
    **{schema.PARTS[kind]: lambda path: _is_layer(path, ()) for kind in schema.POINT_LAYERS},
    schema.INCIDENTS: lambda path: _is_layer(path, ("label",)),
    schema.PARTS["population"]: lambda path: _is_layer(path, ("people", "low_income")),
    schema.PARTS["parks"]: lambda path: _is_layer(path, ()),
    schema.PARTS["water"]: lambda path: _is_layer(path, ()),
}
