"""Writing a study. The new folder is finished beside the old one and then takes its place."""

import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict, Unpack

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.geo.projection import WGS84
from streetsense.measures.incidents import label_of
from streetsense.study import schema
from streetsense.study.belongings import copies_in, photos_used
from streetsense.study.locations import (
    changing,
    current_info,
    demo_hidden_by,
    folder_to_write,
    holds_study,
    planner_file,
    swap_in,
    tidy_after_writing,
)
from streetsense.study.planners_work import carry_over
from streetsense.study.store import Study, StudyChangedError, open_study
from streetsense.system.atomic import beside, flush_to_disk, replacing

PICTURE_SCHEMA = pa.schema([("class_map", pa.binary()), ("saliency", pa.binary())])
# Small groups let a page read one photo's pictures without the rest.
_PICTURES_A_GROUP = 256


class Parts(TypedDict, total=False):
    """The tables of a study. In an update, None removes a layer."""

    sites: pd.DataFrame
    photos: pd.DataFrame
    embeddings: NDArray[np.floating]
    pictures: Iterable[pa.Table]
    skipped: pd.DataFrame
    areas: gpd.GeoDataFrame | None
    streets: gpd.GeoDataFrame | None
    schools: gpd.GeoDataFrame | None
    stations: gpd.GeoDataFrame | None
    population: gpd.GeoDataFrame | None
    lamps: gpd.GeoDataFrame | None
    destinations: gpd.GeoDataFrame | None
    counts: gpd.GeoDataFrame | None
    incidents: gpd.GeoDataFrame | None
    parks: gpd.GeoDataFrame | None
    water: gpd.GeoDataFrame | None
    # Photo files to copy into the study, by their path within it.
    copies: Mapping[str, Path]


def check_destination(out: str | Path, *, overwrite: bool = False) -> Path:
    """The folder that a new study would take. Call it before long work, to refuse early."""
    folder = folder_to_write(out)
    if holds_study(folder):
        if not overwrite:
            raise InputError(
                f"The study {folder.name} exists. Replacing it keeps its plans, marks, prices, layers and "
                "joined columns: choose another name, or ask to replace it.",
                option="overwrite",
            )
    elif demo_hidden_by(folder) and not overwrite:
        raise InputError(
            f"A demo is called {folder.name}, and your study would hide it: choose another name, "
            "or ask to replace it.",
            option="overwrite",
        )
    elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder.name} exists and is not a study: choose a new or an empty folder.")
    return folder


def create_study(
    out: str | Path, info: schema.StudyInfo, *, overwrite: bool = False, **parts: Unpack[Parts]
) -> Study:
    """Write a new study. `sites` is required, with `site` (text), `lat` and `lon`."""
    if parts["sites"].empty:
        raise NotEnoughDataError("A study needs at least one place with coordinates.")
    folder = folder_to_write(out)
    # Fine enough to tell a study from the one that it replaces.
    created = datetime.now(UTC).isoformat(timespec="microseconds")
    with changing(folder):
        check_destination(folder, overwrite=overwrite)
        with redrafting(folder) as draft:
            _write(draft, replace(info, created=created, data_revision=uuid.uuid4().hex), parts)
        return open_study(folder)


def update_study(study: Study, *, info: schema.StudyInfo | None = None, **parts: Unpack[Parts]) -> Study:
    """Replace the given parts and keep the rest. A demo is left alone: the user gets a copy of its name."""
    if study.rescored:
        raise InputError(
            f"This is how {study.info.anchors} sees the study: choose its standard scores first."
        )
    if study.shows_knn and parts.keys() & {"sites", "photos"}:
        raise InputError("This view shows the K-NN scores: open the study as stored before changing it.")
    folder = folder_to_write(study.folder.name) if study.is_demo else study.folder
    info = info or study.info
    if "sites" in parts:  # Incidents are counted afresh from their layer.
        parts["sites"] = parts["sites"].drop(columns=list(filter(label_of, parts["sites"].columns)))
    if "sites" in parts and study.has_findings:  # They are read afresh from the embeddings each time.
        parts["sites"] = parts["sites"].drop(
            columns=[item.column for item in study.checklist.values()], errors="ignore"
        )
    outdated = {name for part, name in schema.PARTS.items() if part in parts}
    if parts.keys() & {"sites", "photos", "embeddings"}:
        info = replace(info, data_revision=uuid.uuid4().hex)
        outdated.add(schema.ANALYSES)
    if study.is_demo:
        # The user's edits lie apart from it, and take the place of the files that it came with.
        outdated.update(schema.PLANNER_FILES)
    with changing(folder):
        now = current_info(folder)
        if now is None and not study.is_demo:
            raise StudyChangedError(f"{study.name} was renamed or deleted meanwhile, so nothing was saved.")
        if now is not None and now.revision != study.info.revision:
            raise StudyChangedError(f"{study.name} was changed by someone else: open it and try again.")
        with drafting(folder, source=study.folder, without=outdated) as draft:
            _write(draft, info, parts)
            for name in schema.PLANNER_FILES:
                if study.is_demo and (file := planner_file(study.folder, name)).is_file():
                    _link_or_copy(str(file), str(draft / name))
        return open_study(folder)


@contextmanager
def redrafting(folder: Path) -> Iterator[Path]:
    """`drafting` for a new study. Of any study that it replaces, it gets what the user added."""
    earlier = folder if holds_study(folder) else demo_hidden_by(folder) or folder
    with drafting(folder, without={*schema.FILES, schema.ANALYSES}) as draft:
        yield draft
        carry_over(earlier, draft)


@contextmanager
def drafting(folder: Path, *, source: Path | None = None, without: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a copy of `folder` and `source`, less some files, that replaces `folder` on success.

    Files that the user keeps in the study's folder come along, as links: never write into one of them.
    Copies of photos that are no longer used go. The caller is `changing` the study, and writes `study.json`.
    """
    draft = beside(folder, "draft")
    left_out = {schema.INFO, *without}
    try:
        draft.mkdir(parents=True)
        for original in filter(Path.is_dir, dict.fromkeys([folder, source or folder])):
            _copy_folder(original, draft, left_out)
        copies = copies_in(folder, folder) if schema.PHOTOS in left_out else set()
        yield draft
        if copies:
            for name in copies.difference(*photos_used(draft, folder)):
                (draft / schema.COPIES / name).unlink()
        for path in draft.rglob("*"):
            if path.is_file() and not path.is_symlink() and path.stat().st_nlink == 1:
                flush_to_disk(path)
        swap_in(draft, folder)
    finally:
        tidy_after_writing(folder)


def _copy_folder(source: Path, draft: Path, left_out: set[str]) -> None:
    shutil.copytree(
        source,
        draft,
        symlinks=True,
        ignore=lambda parent, _: left_out if Path(parent) == source else (),
        copy_function=_link_or_copy,
        dirs_exist_ok=True,
    )


def _link_or_copy(source: str, target: str) -> None:
    try:
        Path(target).hardlink_to(source)
    except FileExistsError:  # the user's own file, which a demo's must not replace
        pass
    except OSError:  # another disk, or a file system without links
        shutil.copyfile(source, target)


def _write(draft: Path, info: schema.StudyInfo, parts: Parts) -> None:
    for part, content in parts.items():
        if part in schema.PARTS and content is not None:
            _write_part(part, content, draft / schema.PARTS[part])
    for name, original in parts.get("copies", {}).items():
        with replacing(draft / name) as copy:
            shutil.copyfile(original, copy)
    replace(info, revision=uuid.uuid4().hex, format_version=schema.FORMAT_VERSION).write(draft)


def _write_part(part: str, content: Any, path: Path) -> None:
    if part == "embeddings":
        np.save(path, np.asarray(content, dtype=np.float16))
    elif part == "pictures":
        with pq.ParquetWriter(
            path, PICTURE_SCHEMA, compression="none", write_statistics=False, write_page_checksum=True
        ) as writer:
            for table in content:
                writer.write_table(table, row_group_size=_PICTURES_A_GROUP)
    else:
        # Looking for repeats among measured values takes most of the time, and finds none.
        repeating = list(content.select_dtypes(exclude=["float", "geometry"]))
        if part == "sites":
            points = gpd.points_from_xy(content["lon"], content["lat"], crs=WGS84)
            content = gpd.GeoDataFrame(content, geometry=points)
        content.to_parquet(path, index=False, write_page_checksum=True, use_dictionary=repeating)
