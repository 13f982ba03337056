"""Listing, renaming and deleting studies, and giving them map layers."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from streetsense.errors import InputError
from streetsense.geo.areas import box_around
from streetsense.grammar import counted
from streetsense.study import schema
from streetsense.study.declarations import LayerRecord, with_record, without_records
from streetsense.study.intake.ways import MATCH_RADIUS_METRES
from streetsense.study.locations import (
    DEMOS,
    changing,
    discard,
    downloads_of,
    folder_to_read,
    folder_to_write,
    has_users_own,
    holds_study,
    list_studies,
    lock_for,
    spelled,
    user_studies,
)
from streetsense.study.partial import is_partial
from streetsense.study.store import Study, open_study
from streetsense.study.writing import Parts, update_study
from streetsense.system.atomic import alone, beside
from streetsense.system.folders import checked_name

# How far beyond its sites a study keeps streets.
CITY_METRES = 20_000
# About 100 m. A layer must come at least this near to the sites' box.
_BESIDE_DEGREES = 0.001


def study_overview() -> pd.DataFrame:
    """A row a study: `study`, `name`, `kind`, `sites`, `photos` and `created`. No table is read in full."""
    rows: list[tuple[object, ...]] = []
    for key, folder in list_studies().items():
        try:
            info = schema.read_info(folder)
            counts = [rows_in(folder / name) for name in (schema.SITES, schema.PHOTOS)]
        except (InputError, OSError, pa.ArrowException):
            rows.append((key, key, "unreadable", 0, 0, ""))
            continue
        kind = "demo" if folder.parent == DEMOS else "photos" if counts[1] else "table"
        rows.append((key, info.name, "partial" if is_partial(info) else kind, *counts, info.created[:10]))
    return pd.DataFrame(rows, columns=["study", "name", "kind", "sites", "photos", "created"])


def rename_study(study: str | Path, name: str) -> Study:
    """Give a study, and its folder, another name."""
    opened = open_study(study)
    folder = opened.folder
    target = folder.with_name(checked_name(name))
    taken = InputError(f"There is a study or folder called {name} already: choose another name.")
    others = {spelled(other) for other in list_studies()} - {spelled(folder.name)}
    if folder.parent == user_studies().resolve() and spelled(name) in others:
        raise taken
    # On a disk that ignores case, a change of case finds the study's own folder, and its own locks.
    is_same = target.exists() and target.samefile(folder)
    if target.exists() and not is_same:
        raise taken
    with _to_ourselves(folder), nullcontext() if is_same else _to_ourselves(target):
        if target.exists() and not is_same:
            raise taken
        update_study(opened, info=replace(opened.info, name=name))
        folder.rename(target)
        for old, new in zip(_unfinished_work(folder), _unfinished_work(target), strict=True):
            with suppress(OSError):
                old.rename(new)
        return open_study(target)


def folder_to_delete(study: str | Path) -> Path:
    """The folder of a study, or of one whose first build or collection was never finished."""
    try:
        return folder_to_read(study)
    except InputError:
        folder = folder_to_write(study)
        if any(path.exists() for path in _unfinished_work(folder)):
            return folder
        raise


def delete_study(study: str | Path) -> bool:
    """Delete a study, damaged or not, and its copies of photos. Returns whether other files remain.

    Photos that it only points to, and anything else that the user keeps in its folder, are left alone.
    """
    folder = folder_to_delete(study)
    with _to_ourselves(folder):
        folder_to_delete(folder)  # It may have been renamed while we waited for the lock.
        for path in _unfinished_work(folder):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        if holds_study(folder):
            discard(folder)
    return folder.exists()


def attach_layer(
    study: Study, layer: gpd.GeoDataFrame, *, overwrite: bool = True, record: LayerRecord | None = None
) -> tuple[Study, str]:
    """Store areas as the study's districts, or lines as its streets, and say what was done.

    The `record` says what file they came from, and how it was read.
    """
    is_areas = bool(shapely.get_dimensions(layer.geometry.to_numpy()).max() == 2)
    kind: Literal["districts", "streets"] = "districts" if is_areas else "streets"
    check_replacing(study, kind, overwrite=overwrite)
    if not layer.intersects(box_around(study.sites, _BESIDE_DEGREES)).any():
        raise InputError(
            f"That layer lies nowhere near {study.name}. Check the file and its coordinate system."
        )
    remarks = list(layer.attrs.get("notes", ()))
    info = study.info.crediting(layer.attrs.get("credit", ""))
    kept = layer[["name", layer.geometry.name]] if is_areas else _streets_near(study, layer)
    if far := len(layer) - len(kept):
        remarks.append(f"Left out {counted(far, 'line')} over {CITY_METRES // 1000} km from the sites.")
    info = with_record(info, replace(record, rows=len(kept))) if record else without_records(info, [kind])
    study = update_study(study, info=info, **(Parts(areas=kept) if is_areas else Parts(streets=kept)))
    added = f"{study.name} now has {counted(len(kept), 'district' if is_areas else 'street line')}."
    return study, " ".join([added, *remarks])


def check_replacing(study: Study, kind: Literal["districts", "streets"], *, overwrite: bool) -> None:
    """Refuse to replace a layer unasked."""
    name = schema.PARTS[schema.LAYERS[kind]]
    if not overwrite and has_users_own(study.folder, name):
        raise InputError(f"{study.name} has {kind} already: ask to replace them.", option="replace")


def _streets_near(study: Study, lines: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The lines of the study's own city, as a file may cover a country. Some site must stand on one."""
    metric = study.crs.shapes_in_metres(lines.geometry)
    around = shapely.box(*study.xy.min(axis=0) - CITY_METRES, *study.xy.max(axis=0) + CITY_METRES)
    is_near = shapely.intersects(metric, around)
    usable = metric[is_near & (shapely.length(metric) > 1)]
    sites = shapely.STRtree(shapely.points(study.xy))
    if not sites.query(usable, "dwithin", distance=MATCH_RADIUS_METRES).size:
        raise InputError(
            f"No line of that layer passes within {MATCH_RADIUS_METRES:.0f} m of a site of {study.name}. "
            "Check the file and its coordinate system."
        )
    return lines[is_near]


def _unfinished_work(folder: Path) -> list[Path]:
    """A build's journal and frames of video, and the downloads of a collection."""
    work = [beside(folder, "building"), beside(folder, "frames")]
    if folder.parent == user_studies().resolve():
        work.append(downloads_of(folder.name))
    return work


def rows_in(path: Path) -> int:
    """How many rows a study's table has, without reading it."""
    return pq.read_metadata(path).num_rows if path.is_file() else 0


@contextmanager
def _to_ourselves(folder: Path) -> Iterator[None]:
    if folder.parent == DEMOS.resolve():
        raise InputError("The demo studies cannot be renamed or deleted.")
    refusal = f"{folder.name} is being built: wait for that, or cancel it first."
    with changing(folder), alone(lock_for(folder, "build"), refusal):
        yield
