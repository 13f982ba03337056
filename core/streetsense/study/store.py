"""Reading a study. Each file is read when first asked for, and never mixed with another revision's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.geo.projection import Plane, to_metres
from streetsense.measures import (
    CATALOGUE,
    DIMENSIONS,
    SCORE_DETAILS,
    SHARES,
    Measure,
    describe,
    is_named_a_score,
    own_measure,
)
from streetsense.study import schema
from streetsense.study.audit import audit_photos, can_audit, site_findings, without_lapsed_check
from streetsense.study.checklist import Checklist, read_checklist
from streetsense.study.dependencies import note_reading
from streetsense.study.locations import DEMOS, current_info, folder_to_read, planner_file
from streetsense.study.parquet_files import open_parquet, read_layer, read_row, read_table
from streetsense.system.digests import current_digest

if TYPE_CHECKING:
    import geopandas as gpd

Part = TypeVar("Part")

# The scores that a study can show: as stored (by either name), or the paper's.
Scores = Literal["", "standard", "knn"]
PAPER_SCORER = "knn"
# What Arrow and NumPy raise for a file that is cut short or garbled.
DAMAGE = (OSError, ValueError, EOFError, LookupError, TypeError, pa.ArrowException)


class StudyChangedError(InputError):
    """The study was written again after it was opened."""


def _for_both_scorers(read: "Callable[[Study], Part]") -> "cached_property[Part]":
    """A cached property that a K-NN view takes from the study as stored, so that it is read once."""

    @wraps(read)
    def shared(study: "Study") -> Part:
        return getattr(study.view_of, read.__name__) if study.view_of else read(study)

    return cached_property(shared)


@dataclass(frozen=True)
class Study:
    """One revision of a study. Its tables are shared between callers: copy one before changing it."""

    folder: Path
    info: schema.StudyInfo = field(compare=False)
    # Changes with every write, with the planner's marks and answers, and with the scorer shown, so it can key
    # a cache.
    key: str
    # For a view that shows other scores than the stored ones, the study as stored.
    view_of: "Study | None" = field(default=None, compare=False, repr=False)
    # For a view through another rating set, its `sites` and `photos`.
    rescored: dict[str, pd.DataFrame] | None = field(default=None, compare=False, repr=False)
    # Each table that was handed out, with a copy of it as read. Copies share memory until one is changed.
    _handed_out: list[tuple[pd.DataFrame, pd.DataFrame]] = field(
        default_factory=list, init=False, compare=False, repr=False
    )

    @property
    def shows_knn(self) -> bool:
        return self.view_of is not None and not self.rescored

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
        if self.view_of:
            return self._watched(self.rescored["sites"] if self.rescored else _with_knn(self.view_of.sites))
        return self._watched(self._with_findings(self._read_vital(schema.SITES, read_table)))

    @cached_property
    def photos(self) -> pd.DataFrame:
        """A row a photo, screened ones too. Empty for a study made from a table."""
        if self.view_of:
            return self._watched(self.rescored["photos"] if self.rescored else _with_knn(self.view_of.photos))
        table = self._read(schema.PHOTOS, read_table)
        return pd.DataFrame(columns=["file", "site", "included"]) if table is None else self._watched(table)

    @_for_both_scorers
    def photo_facts(self) -> pd.DataFrame:
        """`photos` without the scores and measures, which are nine tenths of it."""
        table = self._read(schema.PHOTOS, partial(read_table, without={*CATALOGUE, *SCORE_DETAILS}))
        return self.photos if table is None else self._watched(table)

    @_for_both_scorers
    def photo_sites(self) -> NDArray[np.intp]:
        """For each photo, the row of its site in `sites`."""
        return pd.Index(self.sites["site"]).get_indexer(self.photo_facts["site"])

    @property
    def embeddings(self) -> NDArray[np.float16]:
        """Unit vectors in the order of `photos`, read as they are used. A study made from a table refuses."""
        self.require_photos()
        # The mapping is not kept, since Windows cannot replace a study while one is open.
        return np.asarray(self._read_vital(schema.EMBEDDINGS, lambda path: np.load(path, mmap_mode="r")))

    @property
    def has_findings(self) -> bool:
        return self.has_photos and can_audit(self.info.encoder)

    @_for_both_scorers
    def checklist(self) -> Checklist:
        """What to look for in the photos, by key. Open the study again to see what was taught since."""
        return self.latest_checklist()

    def latest_checklist(self) -> Checklist:
        """The checklist as it is stored now, as far as it holds for these photos."""
        items = read_checklist(planner_file(self.folder, schema.CHECKLIST))
        if not (self.has_photos and any(item.draw or item.accuracy for item in items.values())):
            return items
        files = self.photo_facts["file"][self.photo_facts["included"]]
        embeddings = self.embeddings
        return {key: without_lapsed_check(item, files, embeddings) for key, item in items.items()}

    @_for_both_scorers
    def photo_shares(self) -> pd.DataFrame:
        """The class shares of `photos`, alone."""
        self.require_photos()
        return self._read_vital(schema.PHOTOS, partial(read_table, only=SHARES))

    @_for_both_scorers
    def audit(self) -> pd.DataFrame:
        """In the order of `photos`, the probability of each item as `audit_KEY`: 1 or 0 if a person said."""
        self.require_findings()
        items = self.checklist.values()
        if not any(item.digest for item in items):
            return audit_photos(self.embeddings)
        return audit_photos(self.embeddings, items, self.photo_shares.assign(file=self.photo_facts["file"]))

    @_for_both_scorers
    def skipped(self) -> pd.DataFrame:
        """What the build or import left out: `file` and `reason`."""
        table = self._read(schema.SKIPPED, read_table)
        return pd.DataFrame(columns=["file", "reason"]) if table is None else table

    @property
    def areas(self) -> "gpd.GeoDataFrame | None":
        """District boundaries with a `name`, in WGS 84."""
        return self._layer("areas")

    @property
    def streets(self) -> "gpd.GeoDataFrame | None":
        """Street lines with a `name`, in WGS 84."""
        return self._layer("streets")

    @property
    def backdrop(self) -> "gpd.GeoDataFrame | None":
        """Areas to draw beneath the data, in WGS 84 and in the order of drawing: `kind` "park" or "water"."""
        layers = [
            layer.assign(kind=kind)
            for part, kind in schema.BACKDROP_KINDS.items()
            if (layer := self._layer(part)) is not None
        ]
        return pd.concat(layers, ignore_index=True) if layers else None

    def layer(self, kind: schema.PeopleLayer | schema.RecordLayer) -> "gpd.GeoDataFrame | None":
        """Points or areas in WGS 84. What the user's file did not say is "", NaN or NaT.

        The population has `people`, the `low_income` share, and counts of `women`, `children` and `older`
        people. The others have `name`, `source_id`, `category`, `date` and `weight`, and incidents a `label`.
        """
        layer = self._layer(kind)
        if layer is None:
            return None
        blanks = (
            schema.POPULATION_COLUMNS if kind == "population" else schema.RECORD_COLUMNS | {"date": pd.NaT}
        )
        return layer.assign(**{name: blank for name, blank in blanks.items() if name not in layer})

    @_for_both_scorers
    def crs(self) -> Plane:
        """The projection in metres that `xy` is in: a local one for each city."""
        return Plane(self.sites["lon"], self.sites["lat"])

    @_for_both_scorers
    def xy(self) -> NDArray[np.float64]:
        """The sites' positions in metres."""
        return to_metres(self.sites["lon"], self.sites["lat"], crs=self.crs)

    @_for_both_scorers
    def measures(self) -> list[str]:
        """The columns that can be mapped and analysed: the catalogue's first, then the user's own."""
        # A table may have its own column called `photos` or `visible`.
        hidden = {*schema.BOOKKEEPING, *SCORE_DETAILS} - {*self.info.settings.get("own_columns", ())}
        numeric = [
            column
            for column, values in self.sites.items()
            if column not in hidden and pd.api.types.is_numeric_dtype(values) and values.notna().any()
        ]
        numeric.sort(key=lambda column: column in schema.BOOKKEEPING)  # Never the first to be shown.
        return [c for c in CATALOGUE if c in numeric] + [c for c in numeric if c not in CATALOGUE]

    def describe(self, column: str) -> Measure:
        """The catalogue's entry, unless a user's column shares our name but not our scale.

        A column that is not one of our scores has the direction that was stored for it, if any.
        """
        measure = own_measure(column) if column in self._off_scale else describe(column)
        if column.startswith("audit_") and self.has_findings and column not in self._off_scale:
            measure = next((i.measure for i in self.checklist.values() if i.column == column), measure)
        better = self.info.settings.get("better", {}).get(column)
        return (
            replace(measure, good=better) if better in ("high", "low") and not measure.is_score else measure
        )

    def require(self, *columns: str) -> None:
        """Refuse, in words, unless the study has all these measures."""
        missing = [describe(column).label for column in columns if column not in self.measures]
        if missing:
            raise NotEnoughDataError(
                f"{self.name} has no values for {', '.join(missing)}: "
                "build it from photos, or import a table that has them."
            )

    def require_photos(self) -> None:
        """Refuse, in words, a study that was made from a table."""
        if not self.has_photos:
            raise NotEnoughDataError(
                f"{self.name} was made from a table, so it has no photos: build a study from photos."
            )

    def require_findings(self) -> None:
        """Refuse, in words, a study whose photos no item can be looked for in."""
        self.require_photos()
        if not self.has_findings:
            raise NotEnoughDataError(
                f"{self.name} was read with another encoder: build it again for findings."
            )

    def likeliest_outcome(self, among: Sequence[str] | None = None) -> str:
        """The first score or column that is named as one; failing those, the first measure."""
        columns = among or self.measures
        if not columns:
            raise NotEnoughDataError(f"{self.name} has no values yet: add photos, or a table of numbers.")
        return next((c for c in columns if self.describe(c).is_score or is_named_a_score(c)), columns[0])

    def photos_at(self, site: int) -> list[int]:
        """The rows of the photos of the site in this row, those that count first."""
        rows = np.flatnonzero(self.photo_sites == site)
        return rows[np.argsort(~self.photo_facts["included"].to_numpy(bool)[rows], kind="stable")].tolist()

    def pictures(self, photo: int) -> dict[str, bytes]:
        """The PNG files `class_map` and `saliency` of the photo in this row; none if missing or damaged."""
        try:
            return self._read(schema.PICTURES, lambda path: read_row(path, photo)) or {}
        except StudyChangedError:
            raise
        except InputError:  # They only illustrate, so the page carries on.
            return {}

    def picture_tables(self) -> Iterator[pa.Table]:
        """All the pictures, a few hundred photos at a time. Damaged ones are refused in words."""
        with self._reading(schema.PICTURES), open_parquet(self.folder / schema.PICTURES) as file:
            yield from (file.read_row_group(group) for group in range(file.num_row_groups))

    def with_scorer(self, scorer: str) -> "Study":
        """With "knn", the same study with the paper's scores as its scores; with "standard", as stored."""
        if scorer not in (*get_args(Scores), self.info.scorer):
            raise InputError(
                f"{self.name} holds no {scorer!r} scores: choose standard or {PAPER_SCORER}, or rescore it."
            )
        stored = self.view_of or self
        if scorer != PAPER_SCORER or stored.info.scorer in ("", PAPER_SCORER):
            return stored
        return self if self.shows_knn else Study(self.folder, stored.info, f"{stored.key}-knn", stored)

    @property
    def fingerprint(self) -> str:
        """Names the sites, photos and scorer. Renaming the study or adding a layer leaves it as it is."""
        scores = self.info.anchors_identity if self.rescored else self.shows_knn
        return f"{self.info.data_revision}-{self._sites_digest}-{scores}"

    @property
    def is_edited(self) -> bool:
        """Whether a table was changed in memory, so that `fingerprint` no longer names it."""
        is_changed = any(not table.equals(as_read) for table, as_read in self._handed_out)
        return is_changed or bool(self.view_of and self.view_of.is_edited)

    def _layer(self, part: str) -> "gpd.GeoDataFrame | None":
        note_reading(part)
        if part not in self._layers:
            self._layers[part] = self._read(schema.PARTS[part], read_layer)
        return self._layers[part]

    @_for_both_scorers
    def _layers(self) -> "dict[str, gpd.GeoDataFrame | None]":
        return {}

    def _with_findings(self, sites: pd.DataFrame) -> pd.DataFrame:
        if not self.has_findings:
            return sites
        try:
            audit = self.audit
            photos = self.photo_facts
        except StudyChangedError:
            raise
        except InputError:  # The scores can still be mapped. Whatever needs the damaged file will name it.
            return sites
        counted_at = np.where(photos["included"], pd.Index(sites["site"]).get_indexer(photos["site"]), -1)
        columns = [item.column for item in self.checklist.values() if item.is_measure]
        findings = site_findings(audit[columns], counted_at, len(sites))
        return pd.concat([sites, findings.drop(columns=sites.columns, errors="ignore")], axis="columns")

    def _watched(self, table: pd.DataFrame) -> pd.DataFrame:
        self._handed_out.append((table, table.copy(deep=False)))
        return table

    @_for_both_scorers
    def _sites_digest(self) -> str:
        return self._read_vital(schema.SITES, current_digest)

    @_for_both_scorers
    def _off_scale(self) -> set[str]:
        found = set(self.info.settings.get("own_columns", ()))
        for column in self.measures:
            bounds = describe(column).bounds
            values = self.sites[column]
            if bounds and (values.min() < bounds[0] - 1e-3 or values.max() > bounds[1] + 1e-3):
                found.add(column)
        return found

    def _read(self, name: str, reader: Callable[[Path], Part]) -> Part | None:
        path = self.folder / name
        with self._reading(name):
            return reader(path) if path.is_file() else None

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            self.refuse_if_changed()
            raise InputError(
                f"The {name} of {self.name} is damaged: restore it or build it again."
            ) from error
        self.refuse_if_changed()

    def _read_vital(self, name: str, reader: Callable[[Path], Part]) -> Part:
        part = self._read(name, reader)
        if part is None:
            raise InputError(f"{self.name} has lost its {name}: restore it or build it again.")
        return part

    def refuse_if_changed(self) -> None:
        """Refuse, in words, if the study was written, renamed or deleted since it was opened."""
        now = current_info(self.folder)
        if now is None or now.revision != self.info.revision:
            raise StudyChangedError(f"{self.name} has changed since it was opened: open it again.")


def open_study(study: str | Path) -> Study:
    """Open a study by its name or its folder."""
    folder = folder_to_read(study)
    info = current_info(folder) or schema.read_info(folder)
    digests = [current_digest(planner_file(folder, name)) for name in (schema.MARKS, schema.CHECKLIST)]
    return Study(folder, info, "-".join([folder.name, info.revision, *filter(None, digests)]))


def _with_knn(table: pd.DataFrame) -> pd.DataFrame:
    scored = [d for d in DIMENSIONS if f"{d}_knn" in table]
    # The stored intervals and percentiles belong to the other scorer.
    details = [f"{d}_{part}" for d in scored for part in ("low", "high", "percentile")]
    return table.assign(**{d: table[f"{d}_knn"] for d in scored}).drop(columns=details, errors="ignore")
