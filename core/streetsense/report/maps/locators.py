"""The maps on a scheme's page: the streets around it, and where it lies in the study."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd
import shapely

from streetsense.geo.projection import METRES_A_DEGREE
from streetsense.report.document import INK, Picture
from streetsense.report.maps.legends import Key, Legend
from streetsense.report.maps.paper_maps import SCHEME, Atlas
from streetsense.report.maps.sheets import Floats, Shapes, Sheet
from streetsense.study.intake.ways import PATHS
from streetsense.study.schema import PeopleLayer, RecordLayer

# On a millimetre of paper: near enough to read side streets' names, or else wide enough to see other streets.
_METRES_A_MM = 4.5
_METRES_A_MM_UNNAMED = 12.0
# The map is this many times as wide and as high as the scheme.
_ROOM_AROUND = 1.25
_INSET_MM = 24
_MAIN_ROADS = r"^(?:motorway|trunk|primary|secondary)"
_ROAD_EDGE = "#b4bbbe"
_MAIN_ROAD = "#fbf0cf"
_PATH = "#b4bbbe"
_SITE = "#8d9699"
_LAMP = "#e0a100"
_LANDMARKS: dict[PeopleLayer, tuple[str, str]] = {
    "stations": ("Station", "#2166ac"),
    "schools": ("School", "#6a3d9a"),
}
# Lamps are drawn only along the scheme, or they would hide the streets.
_LAMPS_WITHIN_METRES = 40.0
# About half the height of a map at close range.
_NAMED_WITHIN_METRES = 120.0
_OTHER_SCHEME = "#7a5560"
_GRATICULE_STEPS = [step * 10.0**power for power in range(-4, 1) for step in (1, 2, 5)]
# How far from the edge, in the paper's units, a line of the graticule is named.
_LABELS_INSIDE = 8


def locator_map(
    atlas: Atlas,
    scheme: shapely.Geometry,
    width_mm: float,
    height_mm: float,
    *,
    viewpoints: Mapping[str, Floats] | None = None,
    others: Mapping[str, shapely.Geometry] | None = None,
    may_inset: bool = False,
) -> Picture:
    """One scheme among named streets, and the `others` that are in view, by their numbers.

    `viewpoints` has each photo's letter, and its place in metres. With no named street near, the map has
    latitudes and longitudes and, if it `may_inset`, the whole study in a corner.
    """
    is_named = is_among_named_streets(atlas, scheme)
    shapes = atlas.in_metres([scheme])
    low, high = shapely.bounds(shapes[0]).reshape(2, 2)
    reach = _ROOM_AROUND * (high - low) / 2
    scale = _METRES_A_MM if is_named else _METRES_A_MM_UNNAMED
    corners = (low + high) / 2 + np.array([-reach, reach])
    sheet = Sheet(corners, width_mm, height_mm, least_metres=scale * width_mm)
    atlas.draw_backdrop(sheet)
    keys = [Key("Scheme", SCHEME, "plain" if shapes[0].length else "dot"), *_draw_streets(atlas, sheet)]
    keys += _draw_others(atlas, sheet, others or {}, shapes)
    atlas.draw_places(sheet, shapes, SCHEME)
    keys += _draw_lamps(atlas, sheet, shapes[0])
    if may_inset and not is_named:
        sheet.inset(_overview(atlas, shapes, _INSET_MM, _INSET_MM), clear_of=shapes)
    if viewpoints and len(np.unique(list(viewpoints.values()), axis=0)) > 1:
        sheet.markers(shapely.points(list(viewpoints.values())), list(viewpoints), among=shapes)
        keys.append(Key("Photo", INK))
    sheet.keep_clear(shapes)
    keys += _draw_landmarks(atlas, sheet)
    _name_streets(atlas, sheet, shapes[0])
    if not is_named:
        _draw_graticule(atlas, sheet, shapely.point_on_surface(scheme))
    return sheet.picture("", Legend(keys=keys))


def is_among_named_streets(atlas: Atlas, scheme: shapely.Geometry) -> bool:
    """Whether a map at close range would show a street's name."""
    near = atlas.streets_in(atlas.in_metres([scheme])[0].buffer(_NAMED_WITHIN_METRES))
    return bool(((atlas.names[near] != "") & ~atlas.network.is_lone[near]).any())


def overview_map(atlas: Atlas, scheme: shapely.Geometry, width_mm: float, height_mm: float) -> Picture:
    """Where one scheme lies in the whole study."""
    sheet = _overview(atlas, atlas.in_metres([scheme]), width_mm, height_mm)
    return sheet.picture("Where it lies among the places surveyed")


def _overview(atlas: Atlas, shapes: Shapes, width_mm: float, height_mm: float) -> Sheet:
    sheet = atlas.whole(width_mm, height_mm, shapes)
    atlas.draw_backdrop(sheet)
    # One dot for all the sites that it would cover.
    cell = 1.5 * sheet.metres
    sites = pd.DataFrame((atlas.study.xy / cell).round() * cell).drop_duplicates().to_numpy()
    sheet.lines(shapely.points(sites), _SITE, 2)
    sheet.lines(shapely.point_on_surface(shapes), "#fff", 11)
    sheet.lines(shapely.point_on_surface(shapes), SCHEME, 8)
    return sheet


def _draw_streets(atlas: Atlas, sheet: Sheet) -> list[Key]:
    """As on a street map: roads with two edges, the main ones wider, and paths dashed."""
    if not atlas.has_streets:
        is_near = shapely.contains_xy(sheet.ground, atlas.study.xy)
        sheet.lines(shapely.points(np.unique(atlas.study.xy[is_near].round(), axis=0)), _SITE, 5)
        return [Key("Other place surveyed", _SITE)] if is_near.sum() > 1 else []
    near = atlas.in_view(sheet)
    streets = atlas.streets[near]
    classes = atlas.network.segments["road_class"][near]
    is_path = classes.isin(PATHS).to_numpy()
    is_main = classes.str.contains(_MAIN_ROADS).to_numpy()
    sheet.lines(streets[is_path], _PATH, 0.9, is_dashed=True)
    # Narrower on a map that covers more ground.
    width = float(np.clip(7 / sheet.metres, 2, 5.5))
    roads = [(streets[~is_path & ~is_main], "#fff", width), (streets[is_main], _MAIN_ROAD, 1.5 * width)]
    for lines, _, thickness in roads:
        sheet.lines(lines, _ROAD_EDGE, thickness + 1.6)
    for lines, colour, thickness in roads:
        sheet.lines(lines, colour, thickness)
    return []


def _draw_others(
    atlas: Atlas, sheet: Sheet, others: Mapping[str, shapely.Geometry], own: Shapes
) -> list[Key]:
    shapes = atlas.in_metres(list(others.values()))
    is_in_view = shapely.contains(sheet.ground, shapely.point_on_surface(shapes))
    if not is_in_view.any():
        return []
    shapes = shapes[is_in_view]
    atlas.draw_places(sheet, shapes, _OTHER_SCHEME)
    numbers = list(compress(others, is_in_view))
    sheet.markers(shapes, numbers, _OTHER_SCHEME, among=np.concatenate([shapes, own]))
    return [Key("Other scheme", _OTHER_SCHEME)]


def _draw_graticule(atlas: Atlas, sheet: Sheet, middle: shapely.Point) -> None:
    """A few lines of latitude and longitude, named along the right and the lower edge."""
    west, south, east, north = sheet.ground.bounds
    # The whole width and height, either way, as the middle of a scheme need not be the map's.
    reach_north = (north - south) / METRES_A_DEGREE
    reach_east = (east - west) / METRES_A_DEGREE / np.cos(np.radians(middle.y))
    lons = _round_degrees(middle.x, reach_east)
    lats = _round_degrees(middle.y, reach_north)
    meridians = [[(lon, middle.y - reach_north), (lon, middle.y + reach_north)] for lon in lons]
    parallels = [[(middle.x - reach_east, lat), (middle.x + reach_east, lat)] for lat in lats]
    lines = atlas.in_metres(shapely.linestrings([*meridians, *parallels]))
    sheet.lines(lines, _ROAD_EDGE, 0.5)
    inner = sheet.ground.buffer(-_LABELS_INSIDE * sheet.metres)
    for line, degrees in zip(shapely.intersection(lines, inner), [*lons, *lats], strict=True):
        if line.length:
            end = max(line.coords, key=lambda xy: xy[0] - xy[1])
            sheet.place_names(np.array([end]), [f"{degrees:.6f}".rstrip("0").rstrip(".") + "°"], _SITE)


def _round_degrees(middle: float, reach: float) -> Floats:
    """Round values within `reach` of the middle. Two to five of them lie in any half of that span."""
    step = min(step for step in _GRATICULE_STEPS if step >= min(reach / 5, 1))
    return step * np.arange(np.ceil((middle - reach) / step), (middle + reach) / step)


def _draw_lamps(atlas: Atlas, sheet: Sheet, scheme: shapely.Geometry) -> list[Key]:
    lamps = _layer_within(atlas, "lamps", scheme.buffer(_LAMPS_WITHIN_METRES))
    lamps = lamps[lamps["weight"] != 0]
    if lamps.empty:
        return []
    sheet.dots(lamps[["x", "y"]].to_numpy(), [_LAMP] * len(lamps), 4.2)
    return [Key("Lamp", _LAMP)]


def _draw_landmarks(atlas: Atlas, sheet: Sheet) -> list[Key]:
    keys = []
    for layer, (label, colour) in _LANDMARKS.items():
        places = _layer_within(atlas, layer, sheet.ground)
        if len(places):
            sheet.dots(places[["x", "y"]].to_numpy(), [colour] * len(places), 7)
            named = places[places["name"] != ""].drop_duplicates("name")
            sheet.place_names(named[["x", "y"]].to_numpy(), named["name"].tolist(), colour)
            keys.append(Key(label, colour))
    return keys


def _layer_within(atlas: Atlas, kind: PeopleLayer | RecordLayer, ground: shapely.Geometry) -> pd.DataFrame:
    """The layer's rows on this ground, with `name`, `weight`, and `x` and `y` in metres."""
    layer = atlas.layer(kind)
    columns = ["name", "weight", "x", "y"]
    if layer is None:
        return pd.DataFrame(columns=columns)
    near = layer.iloc[layer.sindex.query(shapely.transform(ground, atlas.study.crs.to_degrees), "intersects")]
    x, y = shapely.get_coordinates(shapely.point_on_surface(atlas.in_metres(near.geometry))).T
    return pd.DataFrame(near).assign(x=x, y=y).reindex(columns=columns).fillna({"name": ""})


def _name_streets(atlas: Atlas, sheet: Sheet, scheme: shapely.Geometry) -> None:
    """The scheme's own street first."""
    near = atlas.in_view(sheet) & (atlas.names != "") if atlas.has_streets else np.zeros(0, bool)
    if near.any():
        streets = atlas.streets[near]
        names = atlas.names[near]
        own = names[shapely.distance(streets, shapely.point_on_surface(scheme)).argmin()]
        sheet.street_names(streets, names, first=own)
