"""The points, lines or areas of a user's file, valid and in WGS 84."""

import geopandas as gpd
import numpy as np
import shapely

from streetsense.errors import InputError
from streetsense.geo.datums import to_wgs84
from streetsense.geo.projection import WGS84
from streetsense.study.intake.coordinates import (
    NoCoordinatesError,
    Placement,
    geometry_of,
    locate,
    parse_crs,
    unknown_crs,
)
from streetsense.study.tables import Table

_DIMENSIONS = {"areas": 2, "lines": 1}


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


def located_shapes(table: Table, placement: Placement) -> gpd.GeoSeries:
    """The rows' shapes in WGS 84, on the table's index. Rows that have none are missing."""
    try:
        if not placement.lat:
            geometry_of(table)
            return shapes_in(table, crs=placement.crs, datum=placement.datum)
    except NoCoordinatesError:
        pass
    points = locate(table, placement).points.query("problem == ''")
    if points.empty:
        raise InputError(f"No row of {table.name} has usable coordinates. Check the columns that hold them.")
    return gpd.GeoSeries.from_xy(points["lon"], points["lat"], crs=WGS84)
