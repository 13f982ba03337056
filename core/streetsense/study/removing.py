"""Taking out of a study what was added to it: columns, layers and photos."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.measures import CATALOGUE, SCORE_DETAILS
from streetsense.study import schema
from streetsense.study.declarations import layer_records, without_records
from streetsense.study.partial import require_whole
from streetsense.study.sites import sites_from_photos
from streetsense.study.store import Study
from streetsense.study.writing import update_study


def removable_columns(study: Study) -> list[str]:
    """The columns of the site table that neither place a site nor come from its photos."""
    fixed = {"site", "lat", "lon"}
    if study.has_photos:
        fixed |= {
            "photos",
            *CATALOGUE,
            *SCORE_DETAILS,
            *(item.column for item in study.checklist.values()),
            *study.photo_facts.columns.intersection(["date", "sequence", "camera"]),
        }
    return [column for column in study.sites if column not in fixed]


def removable_layers(study: Study) -> list[str]:
    """The layers that the study has, in the user's words. Those of incidents are "incidents:LABEL"."""
    kinds = [word for word, part in schema.REMOVABLE.items() if (study.folder / schema.PARTS[part]).is_file()]
    labelled = [record.name for record in layer_records(study.info) if record.label]
    return [name for kind in kinds for name in (labelled if kind == "incidents" and labelled else [kind])]


def remove_from_study(
    study: Study, *, columns: Collection[str] = (), layers: Collection[str] = (), photos: Collection[str] = ()
) -> Study:
    """Remove all of these in one change, or nothing if the study lacks one of them.

    Photos are named by their `file`; a panorama's name stands for all its views. Our copy of a photo is
    deleted, and a file that the study only points to is left alone. A site goes with its last photo.
    """
    study = study.with_scorer("")
    if not (columns or layers or photos):
        raise InputError("Nothing was removed: name a column, a layer or a photo.")
    present = removable_layers(study)
    for kind, wanted, have in (
        ("column", columns, removable_columns(study)),
        ("layer", layers, list(dict.fromkeys([*present, *(name.partition(":")[0] for name in present)]))),
    ):
        if unknown := [name for name in wanted if name not in have]:
            choice = f"choose from {listed(have, most=30)}" if have else "it has none"
            raise InputError(f"{study.name} has no {kind} {unknown[0]!r} that can be removed: {choice}.")
    on_photos = set(columns).intersection(study.info.settings.get(schema.MANIFEST_COLUMNS, ()))
    if photos or on_photos:  # The build would bring them back.
        require_whole(study, "remove photos or their columns")
    parts = _without_layers(study, layers)
    sites = study.sites.drop(columns=list(columns))
    if photos:
        parts |= _without_photos(study, photos, sites)
    elif columns:
        parts["sites"] = sites
    if on_photos:
        parts["photos"] = parts.get("photos", study.photos).drop(columns=[*on_photos], errors="ignore")
    settings = {name: _without(columns, value) for name, value in study.info.settings.items()}
    return update_study(study, info=without_records(replace(study.info, settings=settings), layers), **parts)


def _without_layers(study: Study, names: Collection[str]) -> dict[str, Any]:
    parts: dict[str, Any] = dict.fromkeys(schema.REMOVABLE[name] for name in names if ":" not in name)
    labels = [name.partition(":")[2] for name in names if ":" in name]
    if labels and "incidents" not in parts and (incidents := study.layer("incidents")) is not None:
        others = incidents[~incidents["label"].isin(labels)]
        parts["incidents"] = others if len(others) else None
    return parts


def photo_files(study: Study) -> pd.Series:
    """For each photo, the name of the file that it came from, which a panorama's views share."""
    facts = study.photo_facts
    is_view = facts["turn"].notna() if "turn" in facts else np.zeros(len(facts), dtype=bool)
    return facts["file"].mask(is_view, facts["file"].str.replace(r"#\d+$", "", regex=True))


def _without(columns: Collection[str], setting: Any) -> Any:
    """A setting that lists or describes columns forgets these, so a later one of their name starts afresh."""
    if isinstance(setting, dict):
        return {name: value for name, value in setting.items() if name not in columns}
    return [name for name in setting if name not in list(columns)] if isinstance(setting, list) else setting


def _without_photos(study: Study, names: Collection[str], sites: pd.DataFrame) -> dict[str, Any]:
    study.require_photos()
    views = study.photo_facts["file"]
    files = photo_files(study)
    if unknown := set(names).difference(views, files):
        raise InputError(f"{study.name} has no photo {min(unknown)}: use the names in its `file` column.")
    stays = ~(views.isin(list(names)) | files.isin(list(names))).to_numpy()
    if not stays.any():
        raise InputError(f"Those are all the photos of {study.name}: delete the study instead.")
    photos = study.photos[stays].reset_index(drop=True)
    parts = {
        "photos": photos,
        "sites": sites_from_photos(photos, keeping=sites),
        "embeddings": study.embeddings[stays],
    }
    if (study.folder / schema.PICTURES).is_file():
        parts["pictures"] = pictures_of(study, stays)
    return parts


def pictures_of(study: Study, stays: NDArray[np.bool_]) -> Iterator[pa.Table]:
    """The class and saliency maps of the photos that stay."""
    start = 0
    for table in study.picture_tables():
        yield table.filter(stays[start : start + len(table)])
        start += len(table)
