"""What a user added to a study, and so expects to find when it is made again: layers and joined columns."""

import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa

from streetsense.geo.areas import box_around
from streetsense.grammar import counted, listed
from streetsense.study import schema
from streetsense.study.declarations import layer_records, with_record
from streetsense.study.locations import DEMOS, holds_study
from streetsense.study.schema import StudyInfo

# How each note on a rebuild starts.
_REBUILD_NOTE = "From the study that this one replaced"
# About 3 km. A layer with nothing so near the sites is another town's.
_NEAR_DEGREES = 0.03
# About 10 cm, so that a place survives being saved as text.
_PLACE_DECIMALS = 6
_OSM_CREDIT = re.compile(r"[A-Z][a-z ]+ © OpenStreetMap contributors, ODbL\.")
# A damaged study must still be replaceable.
_DAMAGE = (OSError, ValueError, KeyError, pa.ArrowException)


def carry_additions(earlier: Path, draft: Path) -> None:
    """Give a finished draft the layers, joined columns and directions of the study that it will replace.

    Whatever the draft has of its own holds. Its notes say what was kept, and what no longer fits.
    """
    if earlier.parent == DEMOS or not holds_study(earlier):
        return
    info = schema.read_info(draft)
    sites = gpd.read_parquet(draft / schema.SITES)
    layers, remarks = _carry_layers(earlier, draft, sites)
    values = pd.DataFrame(index=sites.index)
    with suppress(*_DAMAGE):
        before = schema.read_info(earlier)
        info = _with_layers_described(info, before, layers)
        sources = {
            name: table for name, table in before.settings.get("joined", {}).items() if name not in sites
        }
        old_sites = pd.read_parquet(earlier / schema.SITES, columns=["site", "lat", "lon", *sources])
        values = _values_at(sites, old_sites, list(sources)).dropna(axis="columns", how="all")
        info = _with_columns_described(info, before, joined=list(values), own=list(sites))
        remarks += _join_remarks(sites, old_sites, sources)
    if len(values.columns):
        sites.assign(**values).to_parquet(draft / schema.SITES, index=False, write_page_checksum=True)
    notes = [note for note in info.settings.get("notes", ()) if note not in rebuild_notes(info)]
    if (kept := [*layers, *values]) or remarks:
        opening = f"{_REBUILD_NOTE}, it keeps {listed(kept, most=20) if kept else 'no layer or column'}."
        info = replace(info, settings=info.settings | {"notes": [*notes, " ".join([opening, *remarks])]})
    info.write(draft)


def rebuild_notes(info: StudyInfo) -> list[str]:
    """What the study kept of the one that it replaced, if it replaced one."""
    return [note for note in info.settings.get("notes", ()) if note.startswith(_REBUILD_NOTE)]


def _carry_layers(earlier: Path, draft: Path, sites: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The layers that were copied, in the user's words, and a sentence on any that were not."""
    around = box_around(sites, _NEAR_DEGREES)
    kept = []
    lost = []
    for word, part in schema.REMOVABLE.items():
        old, new = earlier / schema.PARTS[part], draft / schema.PARTS[part]
        if not old.is_file() or new.is_file():
            continue
        fits = False
        with suppress(*_DAMAGE):
            fits = bool(gpd.read_parquet(old).intersects(around).any())
        if fits:
            shutil.copyfile(old, new)
            kept.append(word)
        else:
            lost.append(word)
    return kept, [f"Left out as far from the new sites, or damaged: {listed(lost)}."] if lost else []


def _with_layers_described(info: StudyInfo, before: StudyInfo, layers: list[str]) -> StudyInfo:
    """With how these layers were read, and the credit that OpenStreetMap's licence asks for."""
    if not layers:
        return info
    for record in layer_records(before):
        if record.kind in layers:
            info = with_record(info, record)
    for credit in _OSM_CREDIT.findall(before.credits):
        info = info.crediting(credit)
    return info


def _with_columns_described(
    info: StudyInfo, before: StudyInfo, *, joined: list[str], own: list[str]
) -> StudyInfo:
    """With where the `joined` columns came from, and which way those and the study's `own` are better."""
    settings = dict(info.settings)
    earlier = before.settings
    if joined:
        unmapped = [name for name in earlier.get("own_columns", ()) if name in joined]
        settings["own_columns"] = [*settings.get("own_columns", ()), *unmapped]
        settings["joined"] = {name: earlier["joined"][name] for name in joined} | settings.get("joined", {})
    if better := {name: way for name, way in earlier.get("better", {}).items() if name in (*joined, *own)}:
        settings["better"] = better | settings.get("better", {})
    return replace(info, settings=settings)


def _places(sites: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(sites[["site", "lat", "lon"]]).round(_PLACE_DECIMALS)


def _values_at(sites: pd.DataFrame, old_sites: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """For each site, the values of the earlier site at its place. Names may have passed to other places.

    Where earlier sites shared a place and differed, only the one of the same name will do.
    """
    places = _places(sites)
    old = _places(old_sites).join(old_sites[columns])
    agreed = old.drop(columns="site").drop_duplicates().drop_duplicates(["lat", "lon"], keep=False)
    by_name = places.merge(old.drop_duplicates(["site", "lat", "lon"]), how="left", on=["site", "lat", "lon"])
    by_place = places.merge(agreed, how="left", on=["lat", "lon"])
    return by_name[columns].fillna(by_place[columns]).set_axis(sites.index)


def _join_remarks(sites: pd.DataFrame, old_sites: pd.DataFrame, sources: dict[str, str]) -> list[str]:
    """A sentence on the sites that the joins never met."""
    if not sources:
        return []
    new, old = (pd.MultiIndex.from_frame(_places(each)[["lat", "lon"]]) for each in (sites, old_sites))
    if not (moved := int((~new.isin(old)).sum())):
        return []
    tables = listed(dict.fromkeys(sources.values()))
    return [f"There are no joined values for {counted(moved, 'site')} at new places: join {tables} again."]
