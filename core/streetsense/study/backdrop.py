"""Giving a study the water and parks that its maps draw beneath the data."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetsense.errors import InputError, check_choice
from streetsense.geo.areas import PROJECTABLE_DEGREES, box_around
from streetsense.geo.projection import WGS84
from streetsense.grammar import counted
from streetsense.study.formats.osm import is_extract, read_features
from streetsense.study.intake.backdrop import (
    BACKDROP_COLUMNS,
    BACKDROP_TAGS,
    Shapes,
    osm_backdrop,
    own_backdrop,
)
from streetsense.study.intake.shapes import shapes_in
from streetsense.study.locations import has_users_own
from streetsense.study.schema import BACKDROP_KINDS, PARTS, BackdropLayer
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions, load_table
from streetsense.study.writing import Parts, update_study

_OSM_CREDIT = "Water and parks © OpenStreetMap contributors, ODbL."
# A file may cover a country. This much is kept around the sites, which fills a map of the whole study.
_AROUND_METRES = 5000
# Finer detail, and smaller areas such as fountains, would not show at a street map's scale.
_DETAIL_METRES = 1
_LEAST_SQUARE_METRES = 100
_NOUNS: dict[BackdropLayer, str] = {"parks": "park", "water": "water area"}


def attach_backdrop(
    study: Study,
    path: Path | str | pd.DataFrame,
    kind: BackdropLayer,
    *,
    crs: str | None = None,
    datum: str = "wgs84",
    options: ReadOptions | None = None,
    overwrite: bool = True,
) -> tuple[Study, str]:
    """Store a file's areas as the study's water or parks, and say what was done."""
    check_choice(kind, tuple(BACKDROP_KINDS), "kind of layer")
    if not overwrite and has_users_own(study.folder, PARTS[kind]):
        raise InputError(f"{study.name} has its {kind} already: ask to replace the layer.", option="replace")
    name = "The table" if isinstance(path, pd.DataFrame) else Path(path).name
    from_osm = is_extract(name)
    if from_osm and not isinstance(path, pd.DataFrame):
        areas = osm_backdrop(*_features_in(path), study.crs)[kind]
    else:
        shapes = shapes_in(load_table(path, options), crs=crs, datum=datum)
        areas = own_backdrop(study.crs.shapes_in_metres(_projectable(study, shapes)), kind)
    layer = _as_stored(study, areas, from_osm=from_osm)
    parts = Parts()
    if layer.empty:
        raise InputError(
            f"{name} has no areas within {_AROUND_METRES // 1000} km of {study.name}. "
            "Check the file and its coordinate system."
        )
    parts[kind] = layer
    study = update_study(study, info=study.info.crediting(_OSM_CREDIT) if from_osm else None, **parts)
    return study, f"{study.name} now has {counted(len(layer), _NOUNS[kind])}."


def attach_extract_backdrop(study: Study, path: Path | str) -> tuple[Study, str]:
    """As `attach_osm_backdrop`, from an `.osm.pbf` file. Any other file brings nothing."""
    return attach_osm_backdrop(study, *_features_in(path)) if is_extract(path) else (study, "")


def attach_osm_backdrop(
    study: Study, features: gpd.GeoDataFrame, outline: shapely.Geometry
) -> tuple[Study, str]:
    """Store the water and parks that came with OpenStreetMap's streets. Those from the user's files stay.

    The sentence, which says what was stored, is empty if nothing was.
    """
    parts = Parts()
    found = []
    for kind, areas in osm_backdrop(features, outline, study.crs).items():
        layer = _as_stored(study, areas, from_osm=True)
        path = study.folder / PARTS[kind]
        is_users = path.is_file() and not np.all(gpd.read_parquet(path).get("from_osm", False))
        if len(layer) and not is_users:
            parts[kind] = layer
            found.append(counted(len(layer), _NOUNS[kind]))
    if not found:
        return study, ""
    study = update_study(study, info=study.info.crediting(_OSM_CREDIT), **parts)
    return study, f"It also has {' and '.join(found)}."


def _features_in(path: Path | str) -> tuple[gpd.GeoDataFrame, shapely.Geometry]:
    return read_features(Path(path).expanduser(), BACKDROP_TAGS, BACKDROP_COLUMNS)


def _projectable(study: Study, shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    near = shapes.intersection(box_around(study.sites, PROJECTABLE_DEGREES))
    return near[~near.is_empty]


def _as_stored(study: Study, areas: Shapes, *, from_osm: bool) -> gpd.GeoDataFrame:
    """Areas in metres, cut to the study's surroundings, as valid polygons in WGS 84."""
    around = shapely.box(*study.xy.min(axis=0) - _AROUND_METRES, *study.xy.max(axis=0) + _AROUND_METRES)
    valid = shapely.make_valid(areas, method="structure", keep_collapsed=False)
    polygons = shapely.get_parts(shapely.simplify(shapely.intersection(valid, around), _DETAIL_METRES))
    polygons = polygons[shapely.area(polygons) >= _LEAST_SQUARE_METRES]
    layer = gpd.GeoDataFrame(geometry=shapely.transform(polygons, study.crs.to_degrees), crs=WGS84)
    return layer.assign(from_osm=from_osm)
