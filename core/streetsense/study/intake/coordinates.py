"""Finding where each row of a user's table lies."""

from dataclasses import dataclass
from typing import get_args

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from streetsense.errors import InputError
from streetsense.geo.datums import DATUMS, to_wgs84
from streetsense.geo.projection import WGS84
from streetsense.grammar import listed
from streetsense.study.formats.cells import parse_numbers, unread_cells
from streetsense.study.formats.columns import LATITUDES, LONGITUDES, find_column, words
from streetsense.study.intake.geometry_cells import Order, pair_in_cells, shapes_in_cells
from streetsense.study.tables import Table

_EASTINGS = ("x", "easting", "point_x", "x_coord", "coord_x", "x_coordinate", "utm_x", "east", "rechtswert")
_NORTHINGS = ("y", "northing", "point_y", "y_coord", "coord_y", "y_coordinate", "utm_y", "north", "hochwert")
# Words that tell one pair of coordinates from another, as in wgs_x or lon_gcj02, and the datum of each.
_DATUM_WORDS = {word: datum for datum in DATUMS for word in (datum, datum[:-2])} | {"gps": "wgs84"}
_PAIR_WORDS = {*_DATUM_WORDS, "84", "02", "09", "utm", "centroid", "center", "centre", "geo", "pos", "map"}
_AXES = ({*LONGITUDES, "x"}, {*LATITUDES, "y"})
# Degrees of longitude and latitude. Countries use one UTM zone far beyond its edges.
_BEYOND_ITS_AREA = (15, 3)
_SEXAGESIMAL = (
    r"^(?P<before>[-NSEW])? ?(?P<degrees>\d+(?:\.\d+)?) ?[°º]? ?(?:(?P<minutes>\d+(?:\.\d+)?) ?['′’] ?)?"
    r"(?:(?P<seconds>\d+(?:\.\d+)?) ?(?:\"|″|”|'') ?)?(?P<after>[NSEW])?$"
)


class NoCoordinatesError(InputError):
    """The table does not say where its rows are."""


@dataclass(frozen=True, kw_only=True)
class Placement:
    """What a user can say about a table's coordinates."""

    crs: str | None = None
    datum: str = "wgs84"
    # The columns of latitude (or northing) and longitude (or easting), if their names are unusual.
    lat: str | None = None
    lon: str | None = None
    # For a point in one cell, if neither its notation nor its values say.
    order: Order | None = None

    def __post_init__(self) -> None:
        for value, choices in ((self.datum, DATUMS), (self.order or "lat,lon", get_args(Order))):
            if value not in choices:
                raise InputError(f"{value!r} is not a known choice. Choose from {' or '.join(choices)}.")


@dataclass(frozen=True)
class Located:
    """`lat`, `lon` and `problem` ("" if there is none) for each row, and the columns that they came from."""

    points: pd.DataFrame
    columns: list[str]
    notes: list[str]


def locate(table: Table, placement: Placement | None = None) -> Located:
    """Place each row in WGS 84, from its geometry, its latitude and longitude, or its x and y."""
    placement = placement or Placement()
    frame = table.frame
    crs = parse_crs(placement.crs)
    datum = placement.datum
    notes = []
    is_metres = bool(crs and crs.is_projected)
    pair = _coordinate_columns(table, placement, projected=is_metres)
    has_geometry = isinstance(frame, gpd.GeoDataFrame) and frame.geometry.notna().any()
    # Attributes that repeat the position are not measures.
    repeats = [*(pair or ()), *(name for each in _marked_pairs(frame) for name in each)]
    if pair and (placement.lat or not has_geometry):
        columns = list(pair)
        x, y = (_degrees(frame[column], table.decimal) for column in pair)
        if datum == "wgs84" and (datum := _datum_named(pair[0]) or datum) != "wgs84":
            notes.append(f"{listed(pair)} were converted from {DATUMS[datum]}, as their names say.")
    elif (shapes := _shapes(frame)) is not None:
        columns = [str(shapes.name)]
        crs = crs or shapes.crs
        if (shapes.notna() & (shapes.geom_type != "Point")).any():
            notes.append("Each line or area became one point that lies on it.")
            shapes = _inner_points(shapes)
        x, y = shapes.x, shapes.y
    elif cell := pair_in_cells(frame, order=placement.order, is_metres=is_metres):
        columns = [cell[0]]
        x = _degrees(cell[1], ".")
        y = _degrees(cell[2], ".")
    else:
        raise _no_coordinates(table)
    points = _checked_points(x, y, crs, datum, table.name)
    if placement.crs and crs:
        _check_area_of_use(points, crs, table.name)
    return Located(points, list(dict.fromkeys(columns + repeats)), notes)


def parse_crs(crs: str | None) -> pyproj.CRS | None:
    """The coordinate system that a user named."""
    try:
        parsed = pyproj.CRS.from_user_input(crs) if crs else None
    except pyproj.exceptions.CRSError as error:
        raise InputError(
            f"{crs!r} is not a known coordinate system. Give its code, such as EPSG:27700."
        ) from error
    if parsed and not (parsed.is_projected or parsed.is_geographic):
        raise InputError(f"{crs!r} is not a map's coordinate system. Give its code, such as EPSG:27700.")
    return parsed


def geometry_of(table: Table) -> gpd.GeoSeries:
    """The file's own geometry, or that in its first column of WKT, WKB or GeoJSON."""
    shapes = _shapes(table.frame)
    if shapes is None:
        raise _no_coordinates(table)
    return shapes


def unknown_crs(name: str) -> InputError:
    """The error for metres or feet that could be anywhere."""
    return InputError(
        f"The coordinates in {name} are not degrees, and the file does not say what they are. "
        "Include the shapefile's .prj, or name their coordinate system, such as EPSG:27700.",
        option="crs",
    )


def _shapes(frame: pd.DataFrame) -> gpd.GeoSeries | None:
    if isinstance(frame, gpd.GeoDataFrame) and frame.geometry.notna().any():
        return frame.geometry
    return shapes_in_cells(frame)


def _no_coordinates(table: Table) -> NoCoordinatesError:
    return NoCoordinatesError(
        f"{table.name} has no coordinates: its columns are {listed(table.frame.columns)}. "
        "Add columns called lat and lon, x and y, or one of WKT, or say which columns hold them."
        + "".join(f" {note}" for note in table.notes if "encoding" in note)
    )


def _datum_named(column: str) -> str | None:
    return next((_DATUM_WORDS[word] for word in words(column) if word in _DATUM_WORDS), None)


def _marked_pairs(frame: pd.DataFrame) -> list[tuple[str, str]]:
    """Pairs such as wgs_x and wgs_y, whose names differ only by the axis."""
    xs, ys = (
        {
            marks: name
            for name in frame.columns
            if axis & set(words(name)) and (marks := frozenset(words(name)) - axis) and marks <= _PAIR_WORDS
        }
        for axis in _AXES
    )
    return [(name, ys[marks]) for marks, name in xs.items() if marks in ys]


def _coordinate_columns(table: Table, placement: Placement, *, projected: bool) -> tuple[str, str] | None:
    frame = table.frame
    if placement.lat or placement.lon:
        lon, lat = find_column(frame, placement.lon or "lon"), find_column(frame, placement.lat or "lat")
        if lon is None or lat is None:
            absent = (placement.lon or "lon") if lon is None else (placement.lat or "lat")
            raise InputError(
                f"{table.name} has no column {absent!r}. Its columns are {listed(frame.columns)}."
            )
        return lon, lat
    named = find_column(frame, *LONGITUDES), find_column(frame, *LATITUDES)
    planar = find_column(frame, *_EASTINGS), find_column(frame, *_NORTHINGS)
    # Names with something added, such as "GPS Latitude" or "lat (deg)".
    lons, lats = (
        [name for name in frame.columns if set(words(name)) & set(usual)] for usual in (LONGITUDES, LATITUDES)
    )
    longer = (lons[0], lats[0]) if len(lons) == len(lats) == 1 and lons != lats else (None, None)
    # Among several marked pairs, the one in the declared datum, or else one in any datum.
    marked = sorted(
        _marked_pairs(frame),
        key=lambda pair: (
            bool(_datum_named(pair[0])) == projected,
            _datum_named(pair[0]) != placement.datum,
        ),
    )
    stated = [pair for pair in marked if _datum_named(pair[0]) == placement.datum]
    by_degrees = (*stated, named, longer, planar, *marked)
    for x, y in (planar, *marked, named, longer) if projected else by_degrees:
        if x and y:
            return x, y
    if len(lons) > 1 and len(lats) > 1 and not isinstance(frame, gpd.GeoDataFrame):
        raise NoCoordinatesError(
            f"{table.name} has several sets of coordinates: {listed(lats + lons)}. Name the two to use.",
            option="lat lon",
        )
    return None


def _degrees(column: pd.Series, decimal: str | None) -> pd.Series:
    """Numbers, or spellings such as 42°21'30"N."""
    numbers = parse_numbers(column, decimal=decimal)
    rest = unread_cells(column, numbers)
    if rest.empty:
        return numbers
    parts = rest.str.upper().str.replace(",", ".").str.extract(_SEXAGESIMAL)
    degrees, minutes, seconds = (parts[name].astype("float64") for name in ("degrees", "minutes", "seconds"))
    negative = parts[["before", "after"]].isin(["-", "S", "W"]).any(axis="columns")
    return numbers.fillna(
        (degrees + minutes.fillna(0) / 60 + seconds.fillna(0) / 3600) * np.where(negative, -1, 1)
    )


def _inner_points(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    geometry = shapes.to_numpy()
    points = shapely.point_on_surface(geometry)
    lines = shapes.geom_type.isin(["LineString", "MultiLineString"]).to_numpy()
    points[lines] = shapely.line_interpolate_point(geometry[lines], 0.5, normalized=True)
    return gpd.GeoSeries(points, shapes.index)


def _within_180(lon: pd.Series, usable: pd.Series) -> pd.Series:
    """Longitudes counted from 0 to 360, as models and Pacific data have them. A lone 200 is a slip."""
    beyond = usable & (lon > 180) & (lon <= 360)
    within = lon[usable & (lon <= 180)]
    if not beyond.any() or (within < 0).any() or (lon[usable] > 360).any():
        return lon
    gap = min(lon[beyond].min() - within.max(), within.min() + 360 - lon[beyond].max())
    is_usual = within.empty or gap < 2 or beyond.sum() > max(1, usable.sum() / 10)
    return lon.mask(beyond, lon - 360) if is_usual else lon


def _check_area_of_use(points: pd.DataFrame, crs: pyproj.CRS, name: str) -> None:
    """A coordinate system that puts the points where it was never meant to reach is the wrong one."""
    area = crs.area_of_use
    placed = points.dropna()
    if area is None or placed.empty:
        return
    lon_margin, lat_margin = _BEYOND_ITS_AREA
    width = (area.east - area.west) % 360 or 360
    inside = ((placed["lon"] - area.west + lon_margin) % 360 <= width + 2 * lon_margin) & placed[
        "lat"
    ].between(area.south - lat_margin, area.north + lat_margin)
    if inside.mean() < 0.5:
        lat, lon = placed.loc[~inside, ["lat", "lon"]].iloc[0]
        raise InputError(
            f"In {crs.name}, {name} would lie at latitude {lat:.1f}, longitude {lon:.1f}, far outside the "
            "area of that system. Check its code, and which column is the easting."
        )


def _checked_points(
    x: pd.Series, y: pd.Series, crs: pyproj.CRS | None, datum: str, name: str
) -> pd.DataFrame:
    missing = x.isna() | y.isna()
    at_origin = (x == 0) & (y == 0)
    given = ~missing & ~at_origin
    if crs is None or not crs.is_projected:
        x = _within_180(x, given & (y.abs() <= 90))
    if crs is not None and crs.is_projected:
        if datum != "wgs84":
            raise InputError(
                "GCJ-02 and BD-09 are given in degrees. Declare the datum or a projected CRS, not both."
            )
        if given.any() and (x[given].abs() <= 180).all() and (y[given].abs() <= 90).all():
            raise InputError(f"The coordinates in {name} are degrees, not {crs.name}. Leave the CRS out.")
    elif given.any() and ((x.abs() > 180) | (y.abs() > 90))[given].mean() > 0.5:
        if ((y.abs() <= 180) & (x.abs() <= 90))[given].mean() > 0.5:
            raise InputError(
                f"The latitudes in {name} go beyond 90, so latitude and longitude look swapped. Swap them."
            )
        raise unknown_crs(name)
    lon, lat = x.to_numpy(), y.to_numpy()
    if crs is not None and not crs.equals(WGS84, ignore_axis_order=True):
        try:
            lon, lat = pyproj.Transformer.from_crs(crs, WGS84, always_xy=True).transform(lon, lat)
        except pyproj.exceptions.ProjError as error:
            raise unknown_crs(name) from error
    outside = ~((np.abs(lon) <= 180) & (np.abs(lat) <= 90))
    lon, lat = (np.where(given & ~outside, values, np.nan) for values in (lon, lat))
    if datum != "wgs84":
        lon, lat = to_wgs84(lon, lat, datum)
    problem = pd.Series("", index=x.index, dtype="str")
    problem[outside] = "coordinates out of range"
    problem[at_origin] = "coordinates at 0, 0"
    problem[missing] = "no readable coordinates"
    return pd.DataFrame({"lat": lat, "lon": lon, "problem": problem})
