"""Shapes and points that a table holds in one cell of text."""

import re
from typing import Literal

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from streetsense.errors import InputError
from streetsense.study.formats.columns import LATITUDES, LONGITUDES, plain_name

Order = Literal["lat,lon", "lon,lat"]

_SAMPLE = 20
_WKT = r"(?i)(SRID=\d+;)?((MULTI)?(POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)( ?Z?M?)? ?\("
_WKB = r"(?i)(\\x|0x)?0[01][0-9a-f]{40,}$"
_GEOJSON = r'(?s)\{.*"coordinates"'

_NUMBER = r"[-+]?\d+(?:\.\d+)?"
# Socrata puts an address on the lines above; ODK and KML add a height, and ODK an accuracy.
_PAIR = (
    rf"(?s)^(?:.*\n)?(?P<opening>geo:|c\(|[(\[])? ?(?P<first>{_NUMBER})(?P<between> ?[,;] ?| +)"
    rf"(?P<second>{_NUMBER})(?P<more>(?:[, ] ?{_NUMBER}){{0,2}}) ?(?:[)\]]|;u=.*)?$"
)
_HALF = r"(?:[NSEW] ?[\d.°º'′’\"″” ]+|[\d.°º'′’\"″” ]+[NSEW])"
_LETTERED_PAIR = rf"^(?P<first>{_HALF})[,; ]*(?P<second>{_HALF})$"
_LAT = "|".join(LATITUDES)
_LON = "|".join(LONGITUDES)
_ORDER_BY_NAME: dict[Order, str] = {
    "lat,lon": rf"({_LAT}).*({_LON})|geopoint|^yx$",
    "lon,lat": rf"({_LON}).*({_LAT})|xy$",
}
# RFC 5870, GeoJSON and R's sf.
_ORDER_BY_OPENING: dict[str, Order] = {"geo:": "lat,lon", "[": "lon,lat", "c(": "lon,lat"}
_PLACE_NAMES = r"loc|coord|koord|pos|point|gps|geo|cent|坐标|经纬度|位置"


def shapes_in_cells(frame: pd.DataFrame) -> gpd.GeoSeries | None:
    """The first column of WKT, WKB or GeoJSON, with the coordinate system that PostGIS's forms carry."""
    for name in frame.columns[frame.dtypes == "str"]:
        cells = frame[name]
        sample = cells.dropna().head(_SAMPLE).tolist()
        if found := next(filter(None, (re.match(_WKT, cell) for cell in sample)), None):
            shapes = shapely.from_wkt(_without(cells, r"^(?i:SRID)=\d+;"), on_invalid="ignore")
            srid = int(found[1][5:-1]) if found[1] else 0
        elif any(re.match(_WKB, cell) for cell in sample):
            shapes = shapely.from_wkb(_without(cells, r"^[\\0]x"), on_invalid="ignore")
            srid = int(shapely.get_srid(shapes).max())
        elif any(re.match(_GEOJSON, cell) for cell in sample):
            shapes = shapely.from_geojson(cells.to_numpy(na_value=None), on_invalid="ignore")
            srid = 0
        else:
            continue
        if shapely.is_geometry(shapes).any():
            return gpd.GeoSeries(shapes, frame.index, _system(srid), name=name)
    return None


def pair_in_cells(
    frame: pd.DataFrame, *, order: Order | None = None, is_metres: bool = False
) -> tuple[str, pd.Series, pd.Series] | None:
    """The first column of cells such as `48.3, 14.28`, and its longitudes and latitudes, still as text."""
    for name in frame.columns[frame.dtypes == "str"]:
        sample = frame[name].dropna().head(_SAMPLE)
        if sample.str.match(_LETTERED_PAIR).mean() > 0.5:
            parts = frame[name].str.extract(_LETTERED_PAIR)
            first, second = parts["first"].str.strip(), parts["second"].str.strip()
            is_lat_first = first.str.contains("[NS]")
            if (is_lat_first != second.str.contains("[NS]")).any():
                return name, second.where(is_lat_first, first), first.where(is_lat_first, second)
        is_named = re.search(f"{_PLACE_NAMES}|{_LAT}|xy$", plain_name(name))
        # Under any other name, only many decimals tell a position from a range or a size.
        is_pair = sample.str.match(_PAIR) & (bool(is_named) | (sample.str.count(r"\.\d{4}") >= 2))
        if is_pair.mean() > 0.5:
            parts = frame[name].str.extract(_PAIR)
            order = order or ("lon,lat" if is_metres else _order_of(name, parts.dropna(subset="first")))
            x, y = ("first", "second") if order == "lon,lat" else ("second", "first")
            return name, parts[x].rename(name), parts[y].rename(name)
    return None


def _order_of(name: str, parts: pd.DataFrame) -> Order:
    """What the values allow, else what the column's name says, else what the notation means."""
    first, second = (np.abs(parts[half].astype("float64")) > 90 for half in ("first", "second"))
    if first.mean() > 0.1 or second.mean() > 0.1:
        return "lon,lat" if first.mean() >= second.mean() else "lat,lon"
    for order, spelling in _ORDER_BY_NAME.items():
        if re.search(spelling, plain_name(name)):
            return order
    cell = parts.fillna("").iloc[0]
    if cell["opening"] in _ORDER_BY_OPENING:
        return _ORDER_BY_OPENING[cell["opening"]]
    is_socrata = (cell["opening"], cell["between"]) == ("(", ", ") and "location" in plain_name(name)
    is_odk = cell["between"] == " " and len(cell["more"].split()) == 2
    if is_socrata or is_odk:
        return "lat,lon"
    raise InputError(
        f"In the column {name}, either of {cell['first']} and {cell['second']} could be the latitude. "
        "Set the order to lat,lon or lon,lat, or rename the column lat_lon or lon_lat."
    )


def _without(cells: pd.Series, prefix: str) -> np.ndarray:
    return cells.str.replace(prefix, "", regex=True).to_numpy(na_value=None)


def _system(srid: int) -> pyproj.CRS | None:
    try:
        return pyproj.CRS.from_epsg(srid) if srid > 0 else None
    except pyproj.exceptions.CRSError:  # A database's own number.
        return None
