"""Reading a study. Each file is read when first asked for, and never mixed with another revision's."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyproj import CRS

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.measures import CATALOGUE, DIMENSIONS, SCORE_DETAILS, Measure, describe, own_measure
from streetsense.projection import local_crs, to_metres
from streetsense.study import schema
from streetsense.study.locations import DEMOS, folder_to_read, holds_study

if TYPE_CHECKING:
    import geopandas as gpd

Part = TypeVar("Part")

PAPER_SCORER = "knn"


class StudyChangedError(InputError):
    """The study was written again after it was opened."""


@dataclass(frozen=True)
class Study:
    """One revision of a study. Its tables are shared between callers: copy one before changing it."""

    folder: Path
    info: schema.StudyInfo = field(compare=False)
    # Changes with every write and with the scorer shown, so it can key a cache.
    key: str
    shows_knn: bool = False

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def is_demo(self) -> bool:
        return self.folder.parent == DEMOS.resolve()

    @property
    def has_photos(self) -> bool:
        return (self.folder / schema.PHOTOS).is_file()

    @cached_property
    def sites(self) -> pd.DataFrame:
        """A row a site: `site`, `lat`, `lon`, `photos` (those counted) and the measures, NaN if unknown."""
        table = self._read(schema.SITES, _read_table)
        if table is None:
            raise InputError(f"{self.name} has lost its {schema.SITES}: restore it or build it again.")
        return self._as_shown(table)

    @cached_property
    def photos(self) -> pd.DataFrame:
        """A row a photo, screened ones too. Empty for a study made from a table."""
        table = self._read(schema.PHOTOS, _read_table)
        return pd.DataFrame(columns=["file", "site", "included"]) if table is None else self._as_shown(table)

    @cached_property
    def photo_sites(self) -> NDArray[np.intp]:
        """For each photo, the row of its site in `sites`."""
        return pd.Index(self.sites["site"]).get_indexer(self.photos["site"])

    @cached_property
    def embeddings(self) -> NDArray[np.float16] | None:
        """Unit vectors in the order of `photos`, or None for a study made from a table."""
        return self._read(schema.EMBEDDINGS, np.load)

    @cached_property
    def skipped(self) -> pd.DataFrame:
        """What the build or import left out: `file` and `reason`."""
        table = self._read(schema.SKIPPED, _read_table)
        return pd.DataFrame(columns=["file", "reason"]) if table is None else table

    @cached_property
    def areas(self) -> "gpd.GeoDataFrame | None":
        """District boundaries with a `name`, in WGS 84."""
        return self._read(schema.AREAS, _read_layer)

    @cached_property
    def streets(self) -> "gpd.GeoDataFrame | None":
        """Street lines with a `name`, in WGS 84."""
        return self._read(schema.STREETS, _read_layer)

    @cached_property
    def crs(self) -> CRS:
        """The local projection in metres that `xy` is in."""
        return local_crs(self.sites["lon"], self.sites["lat"])

    @cached_property
    def xy(self) -> NDArray[np.float64]:
        """The sites' positions in metres."""
        return to_metres(self.sites["lon"], self.sites["lat"], crs=self.crs)

    @cached_property
    def measures(self) -> list[str]:
        """The columns that can be mapped and analysed: the catalogue's first, then the user's own."""
        hidden = {*schema.BOOKKEEPING, *SCORE_DETAILS}
        numeric = [
            column
            for column, values in self.sites.items()
            if column not in hidden and pd.api.types.is_numeric_dtype(values) and values.notna().any()
        ]
        return [c for c in CATALOGUE if c in numeric] + [c for c in numeric if c not in CATALOGUE]

    def describe(self, column: str) -> Measure:
        """The catalogue's entry, unless a user's column shares our name but not our scale."""
        return own_measure(column) if column in self._off_scale else describe(column)

    def require(self, *columns: str) -> None:
        """Refuse, in words, unless the study has all these measures."""
        missing = [describe(column).label for column in columns if column not in self.measures]
        if missing:
            raise NotEnoughDataError(
                f"{self.name} has no values for {', '.join(missing)}: "
                "build it from photos, or import a table that has them."
            )

    def pictures(self, photo: int) -> dict[str, bytes]:
        """The PNG files `class_map` and `saliency` of the photo in this row, where they are stored."""
        return self._read(schema.PICTURES, lambda path: _read_row(path, photo)) or {}

    def with_scorer(self, scorer: str) -> "Study":
        """With "knn", the same study with the paper's scores in the score columns; otherwise as stored."""
        shows_knn = scorer == PAPER_SCORER != self.info.scorer and bool(self.info.scorer)
        return self if shows_knn == self.shows_knn else _view(self.folder, self.info, shows_knn=shows_knn)

    @cached_property
    def fingerprint(self) -> str:
        """Names the sites, photos and scorer. Renaming the study or adding a layer leaves it as it is."""
        sites_digest = self._read(schema.SITES, _digest)
        return f"{self.info.data_revision}-{sites_digest}-{self.shows_knn}"

    @cached_property
    def _off_scale(self) -> set[str]:
        found = set(self.info.settings.get("own_columns", ()))
        for column in self.measures:
            bounds = describe(column).bounds
            values = self.sites[column]
            if bounds and (values.min() < bounds[0] - 1e-3 or values.max() > bounds[1] + 1e-3):
                found.add(column)
        return found

    def _as_shown(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self.shows_knn:
            return table
        scored = [d for d in DIMENSIONS if f"{d}_knn" in table]
        # The stored intervals and percentiles belong to the other scorer.
        details = [f"{d}_{part}" for d in scored for part in ("low", "high", "percentile")]
        return table.assign(**{d: table[f"{d}_knn"] for d in scored}).drop(columns=details, errors="ignore")

    def _read(self, name: str, reader: Callable[[Path], Part]) -> Part | None:
        path = self.folder / name
        try:
            part = reader(path) if path.is_file() else None
        except (OSError, ValueError, EOFError) as error:
            self._refuse_if_changed()
            raise InputError(
                f"The {name} of {self.name} is damaged: restore it or build it again."
            ) from error
        self._refuse_if_changed()
        return part

    def _refuse_if_changed(self) -> None:
        if not holds_study(self.folder) or schema.read_info(self.folder).revision != self.info.revision:
            raise StudyChangedError(f"{self.name} has changed since it was opened: open it again.")


def open_study(study: str | Path) -> Study:
    """Open a study by its name or its folder."""
    folder = folder_to_read(study)
    return _view(folder, schema.read_info(folder), shows_knn=False)


def _view(folder: Path, info: schema.StudyInfo, *, shows_knn: bool) -> Study:
    return Study(folder, info, f"{folder.name}-{info.revision}{'-knn' if shows_knn else ''}", shows_knn)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _read_table(path: Path) -> pd.DataFrame:
    # The sites' points only repeat `lat` and `lon`, and parsing them would take most of the time.
    with pq.ParquetFile(path) as file:
        return file.read([name for name in file.schema_arrow.names if name != "geometry"]).to_pandas()


def _read_layer(path: Path) -> "gpd.GeoDataFrame":
    import geopandas as gpd

    return gpd.read_parquet(path)


def _read_row(path: Path, row: int) -> dict[str, bytes]:
    with pq.ParquetFile(path) as file:
        ends = np.cumsum([file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)])
        group = int(np.searchsorted(ends, row, side="right"))
        table: pa.Table = file.read_row_group(group)
    found = table.slice(row - ends[group] + len(table), 1).to_pylist()[0]
    return {name: png for name, png in found.items() if png}
