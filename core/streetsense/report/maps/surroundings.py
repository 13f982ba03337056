"""What a reader finds a place by: roads, a basemap if there is one, and else towns and degrees."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.geo.projection import METRES_A_DEGREE, Plane
from streetsense.geo.towns import towns_within
from streetsense.measures.colours import BACKDROP
from streetsense.report.maps import tiles
from streetsense.report.maps.annotations import MOST_NAMES
from streetsense.report.maps.legends import UNITS_A_MM
from streetsense.report.maps.sheets import Floats, Shapes, Sheet

MAIN_ROADS = r"^(?:motorway|trunk|primary|secondary)"
FAINT_STREET = "#d3d8da"
SITE = "#8d9699"
_ROAD_EDGE = "#b4bbbe"
_MAIN_ROAD = "#fbf0cf"
# Classes in the tiles.
_ROADS = ["motorway", "trunk", "primary", "secondary", "tertiary", "minor", "service", "busway"]
_PATHS = ["path", "track"]
_RAILWAYS = ["rail", "transit"]
_GREENS = ["grass", "wood"]
_SETTLEMENTS = ["city", "town", "village", "suburb", "quarter", "neighbourhood"]
# Up to this many metres on a millimetre of paper, roads are drawn with two edges and each is named.
_CLOSE_METRES_A_MM = 15
# Enough to find one's way by.
MOST_MAIN_NAMES = 14
# The towns that come with the program are placed to a kilometre, which only a wider map than this forgives.
TOWNS_FROM_METRES_A_MM = 30
_TOWNS_CREDIT = "Place names: GeoNames, CC BY"
_GRATICULE_STEPS = [step * 10.0**power for power in range(-4, 1) for step in (1, 2, 5)]
# How far from the edge, in the paper's units, a line of the graticule is named.
_LABELS_INSIDE = 8


@dataclass(frozen=True)
class Basemap:
    """The tiles' `features` on one sheet, each with its `shape` in metres."""

    sheet: Sheet
    features: pd.DataFrame

    @classmethod
    def under(cls, sheet: Sheet, plane: Plane, source: tiles.Tiles | None) -> "Basemap | None":
        """Draws it on an empty sheet, with its credit, if its tiles can be had."""
        found = source.features(shapely.transform(sheet.ground, plane.to_degrees)) if source else None
        if source is None or found is None or found.empty:
            return None
        source.is_used = True
        basemap = cls(sheet, pd.DataFrame(found).assign(shape=plane.shapes_in_metres(found.geometry)))
        basemap._draw()
        return basemap

    def write_names(self) -> None:
        """Call it last, so that the names keep clear of everything else."""
        places = self._of("place", _SETTLEMENTS).dropna(subset="name")
        places = places.sort_values("rank", kind="stable").drop_duplicates("name")
        xy = shapely.get_coordinates(shapely.centroid(places["shape"].to_numpy()))
        self.sheet.area_names(xy, places["name"].tolist(), most=MOST_MAIN_NAMES)
        streets = self._of("transportation_name", _ROADS + _PATHS).dropna(subset="name")
        if not self._is_close:
            streets = streets[streets["class"].astype("str").str.contains(MAIN_ROADS)]
        if len(streets):
            most = MOST_NAMES if self._is_close else MOST_MAIN_NAMES
            self.sheet.street_names(streets["shape"].to_numpy(), streets["name"].to_numpy(object), most=most)

    @property
    def _is_close(self) -> bool:
        return self.sheet.metres * UNITS_A_MM <= _CLOSE_METRES_A_MM

    def _of(self, layer: str, classes: list[str]) -> pd.DataFrame:
        features = self.features
        return features[(features["layer"] == layer) & features["class"].isin(classes)]

    def _draw(self) -> None:
        sheet = self.sheet
        sheet.credit(tiles.CREDIT)
        sheet.areas(self._of("landcover", _GREENS)["shape"].to_numpy(), BACKDROP["park"])
        water = self.features.query("layer == 'water' and brunnel != 'tunnel'")
        sheet.areas(water["shape"].to_numpy(), BACKDROP["water"])
        ways = self._of("transportation", _ROADS + _PATHS)
        ways = ways[shapely.get_dimensions(ways["shape"].to_numpy()) == 1]  # A square is an area.
        shapes = ways["shape"].to_numpy()
        is_path = ways["class"].isin(_PATHS).to_numpy()
        is_main = ways["class"].astype("str").str.contains(MAIN_ROADS).to_numpy(bool)
        if self._is_close:
            draw_roads(sheet, shapes, is_path, is_main)
        else:
            sheet.lines(shapes[~is_path & ~is_main], FAINT_STREET, 0.4)
            sheet.lines(shapes[is_main], FAINT_STREET, 1)
        railways = self._of("transportation", _RAILWAYS).query("brunnel != 'tunnel'")
        sheet.lines(railways["shape"].to_numpy(), SITE, 1 if self._is_close else 0.4)


def draw_roads(sheet: Sheet, ways: Shapes, is_path: NDArray[np.bool_], is_main: NDArray[np.bool_]) -> None:
    """As on a street map: roads with two edges, the main ones wider, and paths dashed."""
    sheet.lines(ways[is_path], _ROAD_EDGE, 0.9, is_dashed=True)
    # Narrower on a map that covers more ground.
    width = float(np.clip(7 / sheet.metres, 2, 5.5))
    roads = [(ways[~is_path & ~is_main], "#fff", width), (ways[is_main], _MAIN_ROAD, 1.5 * width)]
    for lines, _, thickness in roads:
        sheet.lines(lines, _ROAD_EDGE, thickness + 1.6)
    for lines, colour, thickness in roads:
        sheet.lines(lines, colour, thickness)


def name_towns(sheet: Sheet, plane: Plane, *, first: str = "") -> None:
    """The town called `first` and the largest in view, if the map is wide enough for them."""
    if sheet.metres * UNITS_A_MM < TOWNS_FROM_METRES_A_MM:
        return
    towns = towns_within(*shapely.transform(sheet.ground, plane.to_degrees).bounds)
    if towns.empty:
        return
    towns = towns.sort_values("name", key=lambda names: names != first, kind="stable")
    # The credit takes its room before any name can.
    sheet.credit(_TOWNS_CREDIT)
    xy = plane.to_metres(towns["lon"], towns["lat"])
    if not sheet.area_names(xy, towns["name"].tolist(), most=MOST_MAIN_NAMES):
        sheet.credit("")


def draw_graticule(sheet: Sheet, plane: Plane) -> None:
    """A few lines of latitude and longitude, named along the right and the upper edge."""
    west, south, east, north = sheet.ground.bounds
    [(lon, lat)] = plane.to_degrees(shapely.get_coordinates(sheet.ground.centroid))
    # The whole width and height, either way, so that each line crosses the sheet.
    reach_north = (north - south) / METRES_A_DEGREE
    reach_east = (east - west) / METRES_A_DEGREE / np.cos(np.radians(lat))
    lons = _round_degrees(lon, reach_east)
    lats = _round_degrees(lat, reach_north)
    meridians = [[(each, lat - reach_north), (each, lat + reach_north)] for each in lons]
    parallels = [[(lon - reach_east, each), (lon + reach_east, each)] for each in lats]
    lines = plane.shapes_in_metres(shapely.linestrings([*meridians, *parallels]))
    sheet.lines(lines, _ROAD_EDGE, 0.5, is_beneath=True)
    inner = sheet.ground.buffer(-_LABELS_INSIDE * sheet.metres)
    for line, degrees in zip(shapely.intersection(lines, inner), [*lons, *lats], strict=True):
        if line.length:
            end = max(line.coords, key=sum)
            sheet.place_names(np.array([end]), [f"{degrees:.6f}".rstrip("0").rstrip(".") + "°"], SITE)


def _round_degrees(middle: float, reach: float) -> Floats:
    """Round values within `reach` of the middle. Two to five of them lie in any half of that span."""
    step = min(step for step in _GRATICULE_STEPS if step >= min(reach / 5, 1))
    return step * np.arange(np.ceil((middle - reach) / step), (middle + reach) / step)
