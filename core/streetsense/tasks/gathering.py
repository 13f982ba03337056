"""From an area to a study: sample its streets, collect a photo at each point, and build."""

import hashlib
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from streetsense.building.defaults import store_default_analyses
from streetsense.errors import InputError, NotEnoughDataError, ServiceError
from streetsense.imagery.providers.choosing import SEASONS, Wanted, season_months
from streetsense.imagery.providers.collecting import (
    COLLECTED,
    FAILED,
    PROVIDERS,
    Collection,
    check_folder,
    collect_photos,
)
from streetsense.imagery.providers.provider import Period
from streetsense.imagery.providers.sampling import (
    DEFAULT_SPACING_METRES,
    osm_streets,
    sample_points,
)
from streetsense.imagery.providers.web import Web
from streetsense.study.intake.layers import read_layer
from streetsense.study.intake.roles import NO_COLUMN, Declaration, OpenQuestionsError
from streetsense.study.intake.ways import OSM_CREDIT
from streetsense.study.locations import CLAIM, downloads_of, folder_to_write, holds_study
from streetsense.study.partial import holds_partial
from streetsense.study.removing import photo_files
from streetsense.study.schema import read_info
from streetsense.study.store import Study, open_study
from streetsense.study.writing import check_destination, update_study
from streetsense.system.atomic import replacing
from streetsense.system.progress import Progress, part_of, silent

_BOX_ADVICE = "Give the box as west, south, east, north in degrees, such as 2.34,48.85,2.36,48.86."


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to collect, in JSON's types so that a job can hold it. A key is never part of it."""

    # West, south, east and north in degrees; a file of areas; a file of lines. One at least.
    box: Sequence[float] | None = None
    boundary: str | None = None
    streets: str | None = None
    crs: str | None = None
    # The fields of a `Declaration` of the file of lines.
    street_roles: Mapping[str, Any] = field(default_factory=dict, repr=False)
    provider: str = "panoramax"
    spacing_metres: float = DEFAULT_SPACING_METRES
    season: str | None = None
    since: str | None = None
    until: str | None = None

    def __post_init__(self) -> None:
        if self.provider not in PROVIDERS:
            raise InputError(
                f"{self.provider!r} is not a source of photos. Choose from {', '.join(PROVIDERS)}."
            )
        if self.season is not None and self.season not in SEASONS:
            raise InputError(f"{self.season!r} is not a season. Choose from {', '.join(SEASONS)}.")
        if (self.box and self.boundary) or not (self.box or self.boundary or self.streets):
            raise InputError("Say where to collect: a box or a boundary, street lines, or both.")
        if any(self.street_roles.values()) and not self.streets:
            raise InputError(
                "Columns and classes are those of a file of streets: give one.", option="streets"
            )
        if self.box:
            west, south, east, north = self.box
            if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
                raise InputError(_BOX_ADVICE)
        period = self.period
        if period.since and period.until and period.since > period.until:
            raise InputError("The first date is after the last. Swap them.")

    @property
    def signature(self) -> str:
        """Names the request in the receipt of an incomplete study. Stored receipts must still match it."""
        return f"{self!r} {dict(self.street_roles)}" if any(self.street_roles.values()) else repr(self)

    @property
    def period(self) -> Period:
        try:
            return Period(*(date.fromisoformat(day) if day else None for day in (self.since, self.until)))
        except ValueError:
            raise InputError("Write dates with the year first, such as 2024-02-01.") from None


@dataclass(frozen=True)
class Gathered:
    collection: Collection
    streets: gpd.GeoDataFrame
    areas: gpd.GeoDataFrame | None


def parse_box(text: str) -> list[float]:
    """West, south, east and north from what a user typed."""
    try:
        west, south, east, north = map(float, text.replace(",", " ").split())
    except ValueError:
        raise InputError(_BOX_ADVICE) from None
    return [west, south, east, north]


def key_for(provider: str, given: str = "") -> str:
    """The key that was given, or else the one in the environment. "" if the provider needs none."""
    source = PROVIDERS[provider]
    key = (given or os.environ.get(source.key_variable, "")).strip() if source.key_variable else ""
    if source.key_variable and not key:
        raise InputError(f"{source.label} needs your own key. Enter it, or set {source.key_variable}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The {source.label} key has characters that no key has. Copy it again.")
    return key


def gather(request: Request, folder: Path, *, key: str = "", progress: Progress = silent) -> Gathered:
    """Collect photos and their manifest into `folder`."""
    source = PROVIDERS[request.provider]
    key = key_for(request.provider, key)
    areas = _boundary(request.boundary, request.crs) if request.boundary else None
    outline = shapely.box(*request.box) if request.box else None
    if areas is not None:
        outline = areas.union_all()
    if request.streets:
        declared = Declaration(**request.street_roles)
        streets = read_layer(
            request.streets, kind="lines", crs=request.crs, declared=declared, without_motorways=True
        )
    else:
        progress(0, "Fetching streets from OpenStreetMap")
        streets = _streets_kept_in(folder, outline)
    points = sample_points(streets, spacing_metres=request.spacing_metres, within=outline)
    months = season_months(request.season, points["lat"].median()) if request.season else ()
    address = os.environ.get(f"STREETSENSE_{request.provider.upper()}_URL", source.address)
    with Web(source.label, address) as web:
        collection = collect_photos(
            source(web, key=key),
            points,
            folder,
            spacing_metres=request.spacing_metres,
            wanted=Wanted(period=request.period, months=months),
            progress=progress,
        )
    if not collection.count(COLLECTED) and collection.count(FAILED):
        reason = collection.coverage["reason"][collection.coverage["outcome"] == FAILED].iloc[0]
        raise ServiceError(f"No photo could be collected: {reason}. Run the collection again later.")
    if not collection.count(COLLECTED):
        dates = " in those dates" if months or request.since or request.until else ""
        raise NotEnoughDataError(
            f"{source.label} has no imagery at any of the {len(points):,} points{dates}. Try another source."
        )
    return Gathered(collection, streets if outline is None else streets[streets.intersects(outline)], areas)


def _boundary(file: str, crs: str | None) -> gpd.GeoDataFrame:
    """Names do not change where photos are collected, so areas are numbered if theirs are in doubt."""
    try:
        return read_layer(file, kind="areas", crs=crs)
    except OpenQuestionsError:
        return read_layer(file, kind="areas", crs=crs, declared=Declaration(columns={"name": NO_COLUMN}))


def _streets_kept_in(folder: Path, outline: shapely.Geometry) -> gpd.GeoDataFrame:
    """A collection that is resumed must have the same points, whatever OpenStreetMap has become since."""
    check_folder(folder)
    kept = folder / f".collecting-streets-{hashlib.sha256(outline.wkb).hexdigest()[:16]}.parquet"
    if kept.is_file():
        return gpd.read_parquet(kept)
    streets = osm_streets(outline)
    if not streets.empty:
        with replacing(kept) as draft:
            streets.to_parquet(draft)
    return streets


def release_downloads(study: str, owner: str) -> None:
    """Remove the downloads that `owner` collected, unless another collection of that name needs them."""
    downloads = downloads_of(study)
    (downloads / f"{CLAIM}{owner}").unlink(missing_ok=True)
    if not any(downloads.glob(f"{CLAIM}*")):
        shutil.rmtree(downloads, ignore_errors=True)


def hand_over_downloads(study: str, to: str, owner: str) -> None:
    """Let a collection carry on under another name, with what it has fetched if that is its alone."""
    downloads = downloads_of(study)
    target = downloads_of(to)
    if downloads == target:
        return
    if [claim.name for claim in downloads.glob(f"{CLAIM}*")] == [f"{CLAIM}{owner}"] and not target.exists():
        downloads.rename(target)
    else:
        release_downloads(study, owner)


def collect_study(
    request: Request,
    out: str | Path,
    *,
    folder: Path | None = None,
    key: str = "",
    owner: str = "",
    overwrite: bool = False,
    analyse: bool = True,
    progress: Progress = silent,
) -> tuple[Study, Collection]:
    """Collect, then build. Run it again to resume, or to try failed points again.

    With `folder`, the photos stay there. Without, the study keeps them, and the downloads are removed once
    no point is left to try again. The study's `skipped` lists the points without a photo.
    `owner` names the job, for `release_downloads`.
    """
    from streetsense.pipeline import build_study

    destination = folder_to_write(out)
    downloads = folder or downloads_of(destination.name)
    # A study that this very request left with failed points may be made whole, keeping what it has gained.
    receipt = downloads / ".incomplete"
    is_retry = not overwrite and _was_left_incomplete(destination, receipt, request)
    check_destination(destination, overwrite=overwrite or is_retry or holds_partial(destination))
    if folder is None:
        downloads.mkdir(parents=True, exist_ok=True)
        (downloads / f"{CLAIM}{owner}").touch()
    gathered = gather(request, downloads, key=key, progress=part_of(progress, 0, 0.5))
    credit = f"Photos from {PROVIDERS[request.provider].label}; each carries its own credit and licence."
    building = part_of(progress, 0.5, 0.95)
    if is_retry:
        study = _completed(destination, gathered.collection.manifest, folder is None, building)
    else:
        study = build_study(
            gathered.collection.manifest,
            destination,
            credits=credit if request.streets else f"{credit} {OSM_CREDIT}",
            overwrite=overwrite,
            keep_copies=folder is None,
            analyse=False,
            progress=building,
        )
    with replacing(receipt) as draft:
        draft.write_text(f"{study.info.created} {request.signature}", "utf-8")
    coverage = gathered.collection.coverage
    gaps = coverage[coverage["outcome"] != COLLECTED]
    gaps = gaps.assign(
        file="point " + gaps["point_id"].astype("str"),
        reason=(gaps["outcome"] + ": " + gaps["reason"]).str.removesuffix(": "),
    )
    unread = study.skipped[~study.skipped["file"].str.fullmatch(r"point \S+")]
    # The layers of a study that was replaced may cover less than this collection does.
    takes_areas = gathered.areas is not None and (overwrite or study.areas is None)
    study = update_study(
        study,
        skipped=pd.concat([unread, gaps[["file", "reason", "lat", "lon"]]], ignore_index=True),
        streets=gathered.streets if overwrite or study.streets is None else study.streets,
        areas=gathered.areas if takes_areas else study.areas,
    )
    if not gathered.collection.count(FAILED):
        receipt.unlink()
        if folder is None:
            shutil.rmtree(downloads)
    if analyse:
        store_default_analyses(study, progress=part_of(progress, 0.95, 1))
    return study, gathered.collection


def _was_left_incomplete(destination: Path, receipt: Path, request: Request) -> bool:
    if not (receipt.is_file() and holds_study(destination)):
        return False
    info = read_info(destination)
    # Release 0.1 named the study by its revision.
    return receipt.read_text("utf-8") in (
        f"{name} {request.signature}" for name in (info.created, info.revision)
    )


def _completed(destination: Path, manifest: Path, keep_copies: bool, progress: Progress) -> Study:
    """The study, with the photos of the points that had failed."""
    from streetsense.building.listing import list_photos
    from streetsense.pipeline import add_photos

    study = open_study(destination)
    listing = list_photos(manifest)
    new = listing[~listing["file"].isin([*photo_files(study), *study.skipped["file"]])]
    if new.empty:
        return study
    return add_photos(study, new, keep_copies=keep_copies, analyse=False, progress=progress)
