"""District boundaries and street lines from a user's file."""

from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetsense.errors import InputError
from streetsense.geo.datums import to_wgs84
from streetsense.geo.projection import WGS84
from streetsense.study.formats.columns import find_column, is_identifier, listed, words
from streetsense.study.formats.osm import is_extract, read_highways
from streetsense.study.intake.coordinates import NoCoordinatesError, geometry_of, parse_crs, unknown_crs
from streetsense.study.intake.ways import (
    MOTORWAY,
    OSM_CREDIT,
    OSM_TAGS,
    unlisted,
    way_tags,
    with_squares_as_rings,
    without_tags,
)
from streetsense.study.tables import ReadOptions, Table, load_table

_NAME_WORDS = ("name", "nom", "nombre", "nome", "naam", "名称")
_NAMES = (
    *_NAME_WORDS,
    "street",
    "full_name",
    "street_name",
    "neighbourhood",
    "neighborhood",
    "district",
    "label",
)
_DIMENSIONS = {"areas": 2, "lines": 1}


def read_layer(
    path: Path | str | pd.DataFrame,
    *,
    kind: str | None = None,
    crs: str | None = None,
    datum: str = "wgs84",
    name_column: str | None = None,
    without_motorways: bool = False,
    options: ReadOptions | None = None,
) -> gpd.GeoDataFrame:
    """A layer's features as `name` and a valid geometry in WGS 84.

    `kind` is "areas" or "lines": other shapes are left out, and a file with none is refused. An area
    without a name is numbered, and a line without one has "". Lines also have `road_class` and some of
    OpenStreetMap's tags, and streams and the like are left out. `attrs["left_out"]` counts what was.
    """
    if not isinstance(path, pd.DataFrame) and is_extract(path):
        table, credit = Table(Path(path).name, read_highways(Path(path).expanduser(), OSM_TAGS)), OSM_CREDIT
    else:
        table, credit = load_table(path, options), ""
    if kind == "lines":
        table = replace(table, frame=with_squares_as_rings(table.frame))
    shapes = shapes_in(table, kind=kind, crs=crs, datum=datum)
    attributes = pd.DataFrame(table.frame).drop(columns=shapes.name).loc[shapes.index]
    is_line = shapely.get_dimensions(shapes.to_numpy()) == 1
    tags = way_tags(attributes[is_line]) if is_line.any() else pd.DataFrame()
    if without_motorways and len(tags):
        tags = tags[~tags["road_class"].str.contains(MOTORWAY)]
    kept = ~is_line | shapes.index.isin(tags.index)
    if not kept.any():
        raise InputError(
            f"{table.name} holds no streets or paths. Check that it is the layer that you meant."
        )
    shapes, attributes = shapes[kept], attributes[kept]
    candidates = without_tags(attributes) if is_line.all() else attributes
    column = find_column(attributes, name_column) if name_column else name_column_of(candidates)
    if name_column and column is None:
        raise InputError(
            f"{table.name} has no column {name_column!r}. Its columns are {listed(attributes.columns)}."
        )
    names = unlisted(attributes[column]) if column else pd.Series(None, index=shapes.index, dtype="str")
    is_area = shapely.get_dimensions(shapes.to_numpy()) == 2
    numbered = ("Area " + shapes.index.astype("str")).where(is_area, "")
    columns = tags.reindex(shapes.index).assign(name=names.where(names.notna(), numbered))
    layer = gpd.GeoDataFrame(
        columns[["name", *tags.columns]].reset_index(drop=True), geometry=shapes.to_numpy(), crs=WGS84
    )
    layer.attrs["credit"] = credit
    layer.attrs["notes"] = table.notes
    layer.attrs["left_out"] = len(table.frame) - len(layer)
    return layer


def shapes_in(
    table: Table, *, kind: str | None = None, crs: str | None = None, datum: str = "wgs84"
) -> gpd.GeoSeries:
    """A table's valid shapes of one kind, in WGS 84, on the table's index."""
    try:
        given = geometry_of(table)
    except NoCoordinatesError as error:
        raise InputError(
            f"{table.name} holds no shapes. Give a GeoJSON file, a GeoPackage or a shapefile."
        ) from error
    shapes = given[~given.isna() & ~given.is_empty]
    shapes = (
        shapes.set_crs(parse_crs(crs) or shapes.crs or WGS84, allow_override=True).to_crs(WGS84).force_2d()
    )
    if len(shapes) and not (np.abs(shapes.total_bounds) <= (180, 90, 180, 90)).all():
        raise unknown_crs(table.name)
    if datum != "wgs84":
        shapes = shapes.transform(lambda points: np.column_stack(to_wgs84(points[:, 0], points[:, 1], datum)))
    mixed = shapes.geom_type == "GeometryCollection"
    shapes[mixed] = gpd.GeoSeries(map(_largest_kind, shapes[mixed]), shapes.index[mixed], WGS84)
    broken = ~shapes.is_valid
    shapes[broken] = shapes[broken].make_valid(method="structure", keep_collapsed=False)
    shapes = shapes[~shapes.is_empty]
    if kind is not None:
        shapes = shapes[shapely.get_dimensions(shapes.to_numpy()) == _DIMENSIONS[kind]]
    if shapes.empty:
        raise InputError(
            f"{table.name} holds no {kind or 'shapes'}. Check that it is the layer that you meant."
        )
    return shapes.rename(given.name)


def _largest_kind(collection: shapely.Geometry) -> shapely.Geometry:
    """A boundary from OpenStreetMap comes with its label's point, and a clipped one with slivers of line."""
    parts = shapely.get_parts(collection)
    parts = parts[shapely.get_dimensions(parts) == shapely.get_dimensions(collection)]
    return shapely.union_all(shapely.make_valid(parts, method="structure", keep_collapsed=False))


def name_column_of(attributes: pd.DataFrame) -> str | None:
    filled = attributes.dropna(how="all", axis="columns")
    if usual := find_column(filled, *_NAMES):
        return usual
    text = [name for name in filled.columns if filled[name].dtype == "str"]
    # Then a name such as NAME_2, any other text, or a code: whichever tells most features apart.
    named = [name for name in text if any(word.endswith(_NAME_WORDS) for word in words(name))]
    varied = [name for name in text if filled[name].nunique() * 2 > len(filled)]
    candidates = named or [name for name in varied if not is_identifier(name)] or varied
    return max(candidates, key=lambda name: filled[name].nunique(), default=None)
