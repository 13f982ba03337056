"""Reading the Parquet files of a study: whole, some columns, or one row."""

from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

if TYPE_CHECKING:
    import geopandas as gpd


def open_parquet(path: Path) -> pq.ParquetFile:
    """One of a study's tables, whose checksums are tested as it is read."""
    return pq.ParquetFile(path, memory_map=True, pre_buffer=False, page_checksum_verification=True)


def read_table(
    path: Path, without: Container[str] = ("geometry",), only: Container[str] | None = None
) -> pd.DataFrame:
    # The sites' points only repeat `lat` and `lon`, and parsing them would take most of the time.
    with open_parquet(path) as file:
        names = [name for name in file.schema_arrow.names if name not in without]
        table = file.read([name for name in names if only is None or name in only])
    return table.to_pandas(self_destruct=True)


def read_layer(path: Path) -> "gpd.GeoDataFrame":
    import geopandas as gpd

    return gpd.read_parquet(path)


def read_row(path: Path, row: int) -> dict[str, bytes]:
    with open_parquet(path) as file:
        ends = np.cumsum([file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)])
        group = int(np.searchsorted(ends, row, side="right"))
        table: pa.Table = file.read_row_group(group)
    found = table.slice(row - ends[group] + len(table), 1).to_pylist()[0]
    return {name: png for name, png in found.items() if png}
