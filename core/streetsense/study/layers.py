"""Giving a study a layer: reading the file, planning what would be kept, and saving that."""

from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from streetsense.errors import InputError
from streetsense.geo.areas import PROJECTABLE_DEGREES, box_around
from streetsense.grammar import counted
from streetsense.study import schema
from streetsense.study.declarations import LayerRecord, earlier_declaration, layer_records, with_record
from streetsense.study.intake.declaring import read_roles
from streetsense.study.intake.layers import LayerFile, layer_of, only_streets
from streetsense.study.intake.points import TALLIED
from streetsense.study.intake.roles import NO_COLUMN, Declaration, Reading
from streetsense.study.locations import has_users_own
from streetsense.study.managing import CITY_METRES, attach_layer
from streetsense.study.store import Study
from streetsense.study.writing import update_study

# A file may cover a country, and nobody walks further than this.
_WALKING_METRES = 3000
# One site in each square of this side is enough to tell what is near.
_SQUARE_METRES = 200
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class LayerPlan:
    """What a file would give the study. While its reading has questions, there is no `layer`."""

    reading: Reading
    record: LayerRecord
    layer: gpd.GeoDataFrame | None
    credit: str = ""


def roles_for(study: Study, file: LayerFile, declared: Declaration) -> Reading:
    """How the study would read this file. One that lies elsewhere is refused before any question."""
    if not _is_near(study, file.shapes).any():
        raise _lies_elsewhere(study, file.table.name, file.shapes)
    earlier = earlier_declaration(study.info, file.kind, file.cells.columns)
    return read_roles(file.cells, file.kind, declared, file=file.table.name, earlier=earlier)


def plan_layer(study: Study, file: LayerFile, declared: Declaration, *, label: str = "") -> LayerPlan:
    """Settle the file's roles and keep what lies around the study. Nothing is saved."""
    kind = file.kind
    cells = file.cells
    label = _checked_label(study, file.kind, label)
    reading = roles_for(study, file, declared)
    record = LayerRecord(kind=kind, label=label, file=file.table.name, header=list(cells.columns))
    if reading.questions:
        return LayerPlan(reading, record, None)
    layer = layer_of(file, reading, declared)
    if kind in schema.POINT_LAYERS:
        layer = _around(study, layer, reading, file.table.name)
    record = replace(
        record,
        rows=len(only_streets(layer)),
        columns=reading.columns | dict.fromkeys(reading.refused, NO_COLUMN),
        meanings=reading.meanings,
        where={column: list(values) for column, values in declared.where.items()},
        since=declared.since,
        until=declared.until,
    )
    return LayerPlan(reading, record, layer, file.credit)


def _around(study: Study, layer: gpd.GeoDataFrame, reading: Reading, file: str) -> gpd.GeoDataFrame:
    """Records are kept as far out as streets are, since a street beyond them would seem to have none."""
    if not _is_near(study, layer.geometry).any():
        raise _lies_elsewhere(study, f"What is kept of {file}", layer.geometry)
    metres = _WALKING_METRES if reading.kind in schema.PEOPLE_LAYERS else CITY_METRES
    is_kept = _is_near(study, layer.geometry, metres)
    if far := int((~is_kept).sum()):
        reading.notes.append(f"Left out {counted(far, 'row')} over {metres // 1000} km from the sites.")
    return layer[is_kept].reset_index(drop=True)


def save_layer(study: Study, plan: LayerPlan, *, overwrite: bool = True) -> tuple[Study, str]:
    """Store a planned layer, and say what was done."""
    plan.reading.require_answers()
    assert plan.layer is not None
    record = plan.record
    layer = plan.layer
    if record.kind in schema.LAYERS:
        layer = only_streets(layer)
        layer.attrs = {"credit": plan.credit, "notes": how_it_was_read(plan.reading)}
        return attach_layer(study, layer, overwrite=overwrite, record=record)
    is_users = has_users_own(study.folder, schema.PARTS[record.kind])
    if not overwrite and is_users and has_layer(study, record.kind, record.label):
        other = ", or give these another label" if record.label else ""
        raise InputError(
            f"{study.name} has its {record.label or record.kind} already: ask to replace the layer{other}.",
            option="replace label" if record.label else "replace",
        )
    if record.label:
        layer = layer.assign(label=record.label)
        others = study.layer("incidents")
        if others is not None:
            layer = pd.concat([others[others["label"] != record.label], layer], ignore_index=True)
    parts: dict[str, Any] = {record.kind: layer}
    saved = update_study(study, info=with_record(study.info, record), **parts)
    return saved, " ".join([f"{study.name} now has {what_it_holds(plan)}.", *how_it_was_read(plan.reading)])


def has_layer(study: Study, kind: str, label: str = "") -> bool:
    """Whether saving a layer of this kind and label would replace one."""
    if label:
        incidents = study.layer("incidents")
        return incidents is not None and bool((incidents["label"] == label).any())
    return (study.folder / schema.PARTS[schema.REMOVABLE[kind]]).is_file()


def what_it_holds(plan: LayerPlan) -> str:
    """Such as "3,436 lamps"."""
    record = plan.record
    if record.kind == "population" and plan.layer is not None:
        return f"{plan.layer['people'].sum():,.0f} residents in {counted(record.rows, 'place')}"
    count = record.rows
    if record.kind in TALLIED and plan.layer is not None:
        count = round(plan.layer["weight"].fillna(1).sum())
    rows = counted(count, "street line" if record.kind == "streets" else record.kind.removesuffix("s"))
    return f"{rows} labelled {record.label}" if record.label not in ("", record.kind) else rows


def how_it_was_read(reading: Reading) -> list[str]:
    """Sentences on which column had which role, and what was left out."""
    noun = {"people": "residents" if reading.kind == "population" else "count", "older": "older people"}
    roles = [
        f"{noun.get(role, role.replace('_', ' '))} from {name}" for role, name in reading.columns.items()
    ]
    layout = f"It has the layout of {reading.layout}. " if reading.layout else ""
    return [f"{layout}Read {', '.join(roles)}.", *reading.notes] if roles else reading.notes


def _lies_elsewhere(study: Study, name: str, shapes: gpd.GeoSeries) -> InputError:
    """The error for a layer of another place, or in another coordinate system than was said."""
    lon, lat = np.median(shapely.get_coordinates(shapes.to_numpy()), axis=0)
    here_lon, here_lat = study.sites[["lon", "lat"]].median()
    return InputError(
        f"{name} lies nowhere near {study.name}: it is around latitude {lat:.2f}, longitude {lon:.2f}, and "
        f"the study around {here_lat:.2f}, {here_lon:.2f}. Check the file and its coordinate system."
    )


def _checked_label(study: Study, kind: str, label: str) -> str:
    label = " ".join(label.split())
    if kind != "incidents":
        if label:
            raise InputError("Only a layer of incidents has a label: leave it out.", option="label")
        return ""
    if len(label) > _LONGEST_LABEL:
        raise InputError(f"A label has at most {_LONGEST_LABEL} letters: shorten it.", option="label")
    label = label or kind
    # Labels that differ only by case would have one heading, and one column in a GeoPackage.
    spellings = {record.label.casefold(): record.label for record in layer_records(study.info)}
    return spellings.get(label.casefold(), label)


def _is_near(study: Study, shapes: gpd.GeoSeries, metres: float = _WALKING_METRES) -> NDArray[np.bool_]:
    """Whether each shape is about this near a site."""
    west, south, east, north = box_around(study.sites, PROJECTABLE_DEGREES).bounds
    left, bottom, right, top = shapely.bounds(shapes.to_numpy()).T
    rows = np.flatnonzero((right >= west) & (left <= east) & (top >= south) & (bottom <= north))
    is_point = (left[rows] == right[rows]) & (bottom[rows] == top[rows])
    points = rows[is_point]
    areas = rows[~is_point]
    sites = np.unique((study.xy / _SQUARE_METRES).round() * _SQUARE_METRES, axis=0)
    is_near = np.zeros(len(shapes), bool)
    if len(points):
        is_near[points] = KDTree(sites).query(study.crs.to_metres(left[points], bottom[points]))[0] <= metres
    if len(areas):
        metric = study.crs.shapes_in_metres(shapes.iloc[areas])
        found = shapely.STRtree(shapely.points(sites)).query_nearest(metric, max_distance=metres)
        is_near[areas[found[0]]] = True
    return is_near
