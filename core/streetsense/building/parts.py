"""From photos that were read to a study's parts: their own columns, names, copies and pictures."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from streetsense.building.journal import Journal
from streetsense.imagery.finding import as_text
from streetsense.measures import CATALOGUE
from streetsense.study import schema
from streetsense.study.bare_photos import panorama_sidecars
from streetsense.study.belongings import sidecar_of_copy
from streetsense.study.intake.manifest import OWN
from streetsense.study.sites import stacked
from streetsense.study.writing import PICTURE_SCHEMA
from streetsense.system.atomic import beside

# Files taken from the journal at a time.
CHUNK = 4096


@dataclass(frozen=True)
class Read:
    """Views in the listing's order; `photos` still has each file's journal `key`."""

    photos: pd.DataFrame
    embeddings: NDArray[np.float16]
    skipped: pd.DataFrame
    # The columns of `photos` that a manifest brought.
    own: list[str]


def own_columns(listing: pd.DataFrame, *, taken: Collection[str]) -> pd.DataFrame:
    """A manifest's further columns. One that has a name of ours, such as `safe`, becomes `own_safe`."""
    ours = {*taken, *CATALOGUE, *schema.BOOKKEEPING, "left_out", "geometry"}
    names = {column: column.removeprefix(OWN) for column in listing if column.startswith(OWN)}
    own = listing[[*names]].reset_index(drop=True)
    for column, name in names.items():
        while name in ours:
            name = f"own_{name}"
        ours.add(name)
        own = own.rename(columns={column: name})
    return stacked(own)


def with_records(settings: dict[str, Any], notes: list[str], read: Read) -> dict[str, Any]:
    """A study's settings with the survey's notes, and the names of the manifest's own columns."""
    added = {"notes": notes, schema.MANIFEST_COLUMNS: read.own}
    return settings | {
        key: list(dict.fromkeys([*settings.get(key, ()), *more])) for key, more in added.items() if more
    }


def with_copies(photos: pd.DataFrame, folder: Path, *, of_all: bool) -> tuple[pd.DataFrame, dict[str, Path]]:
    """Point all photos, or only video frames, at copies inside the study, and say which files to copy."""
    kept = photos[photos["path"].str.startswith(as_text(beside(folder, "frames"))) | of_all]
    if kept.empty:
        return photos, {}
    inside = "photos/" + kept["key"] + [PurePath(path).suffix.lower() for path in kept["path"]]
    copies = dict(zip(inside, map(Path, kept["path"]), strict=True))
    sidecars = {
        sidecar_of_copy(name): sidecar
        for name, original in copies.items()
        for sidecar in panorama_sidecars(original)
    }
    return photos.assign(path=inside.combine_first(photos["path"])), copies | sidecars


def picture_tables(photos: pd.DataFrame, journal: Journal) -> Iterator[pa.Table]:
    for start in range(0, len(photos), CHUNK):
        rows = photos.iloc[start : start + CHUNK]
        views = [
            next(view for view in journal.result(key).views if (view.facts["turn"] or 0) == turn)
            for key, turn in zip(rows["key"], rows["turn"].fillna(0), strict=True)
        ]
        columns = {
            "class_map": [view.class_map for view in views],
            "saliency": [view.saliency for view in views],
        }
        yield pa.table(columns, PICTURE_SCHEMA)
