"""The maps on a scheme's page: the streets around it, and where it lies in the study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import shapely

from streetsense.report.document import INK, Picture
from streetsense.report.maps.legends import Key, Legend
from streetsense.report.maps.paper_maps import SCHEME, Atlas
from streetsense.report.maps.sheets import Floats, Shapes, Sheet
from streetsense.study.intake.ways import PATHS
from streetsense.study.schema import PeopleLayer, RecordLayer

# On a millimetre of paper: near enough to read side streets' names, or else wide enough to see other streets.
_METRES_A_MM, _METRES_A_MM_UNNAMED = 4.5, 12.0
# The map is this many times as wide and as high as the scheme.
_ROOM_AROUND = 1.25
_INSET_MM = 24
_MAIN_ROADS = r"^(?:motorway|trunk|primary|secondary)"
_ROAD_EDGE, _MAIN_ROAD, _PATH, _SITE, _LAMP = "#b4bbbe", "#fbf0cf", "#b4bbbe", "#8d9699", "#e0a100"
_LANDMARKS: dict[PeopleLayer, tuple[str, str]] = {
    "stations": ("Station", "#2166ac"),
    "schools": ("School", "#6a3d9a"),
}
# Lamps are drawn only along the scheme, or they would hide the streets.
_LAMPS_WITHIN_METRES = 40.0


def locator_map(
    atlas: Atlas,
    scheme: shapely.Geometry,
    width_mm: float,
    height_mm: float,
    *,
    viewpoints: Mapping[str, Floats] | None = None,
    has_inset: bool = False,
) -> Picture:
    """One scheme among named streets. `viewpoints` has each photo's letter, and its place in metres."""
    shapes = atlas.in_metres([scheme])
    low, high = shapely.bounds(shapes[0]).reshape(2, 2)
    reach = _ROOM_AROUND * (high - low) / 2
    scale = _METRES_A_MM if (atlas.names != "").any() and atlas.has_streets else _METRES_A_MM_UNNAMED
    corners = (low + high) / 2 + np.array([-reach, reach])
    sheet = Sheet(corners, width_mm, height_mm, least_metres=scale * width_mm)
    atlas.draw_backdrop(sheet)
    keys = [Key("Scheme", SCHEME, "plain" if shapes[0].length else "dot"), *_draw_streets(atlas, sheet)]
    atlas.draw_places(sheet, shapes, SCHEME)
    keys += _draw_lamps(atlas, sheet, shapes[0])
    if has_inset:
        sheet.inset(_overview(atlas, shapes, _INSET_MM, _INSET_MM))
    if viewpoints and len(np.unique(list(viewpoints.values()), axis=0)) > 1:
        sheet.markers(shapely.points(list(viewpoints.values())), list(viewpoints), among=shapes)
        keys.append(Key("Photo", INK))
    sheet.keep_clear(shapes)
    keys += _draw_landmarks(atlas, sheet)
    _name_streets(atlas, sheet, shapes[0])
    return sheet.picture("", Legend(keys=keys))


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
    streets, classes = atlas.streets[near], atlas.network.segments["road_class"][near]
    is_path, is_main = classes.isin(PATHS).to_numpy(), classes.str.contains(_MAIN_ROADS).to_numpy()
    sheet.lines(streets[is_path], _PATH, 0.9, is_dashed=True)
    # Narrower on a map that covers more ground.
    width = float(np.clip(7 / sheet.metres, 2, 5.5))
    roads = [(streets[~is_path & ~is_main], "#fff", width), (streets[is_main], _MAIN_ROAD, 1.5 * width)]
    for lines, _, thickness in roads:
        sheet.lines(lines, _ROAD_EDGE, thickness + 1.6)
    for lines, colour, thickness in roads:
        sheet.lines(lines, colour, thickness)
    return []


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
    layer, columns = atlas.study.layer(kind), ["name", "weight", "x", "y"]
    if layer is None:
        return pd.DataFrame(columns=columns)
    near = layer.iloc[layer.sindex.query(shapely.transform(ground, atlas.study.crs.to_degrees), "intersects")]
    x, y = shapely.get_coordinates(shapely.point_on_surface(atlas.in_metres(near.geometry))).T
    return pd.DataFrame(near).assign(x=x, y=y).reindex(columns=columns).fillna({"name": ""})


def _name_streets(atlas: Atlas, sheet: Sheet, scheme: shapely.Geometry) -> None:
    """The scheme's own street first."""
    near = atlas.in_view(sheet) & (atlas.names != "") if atlas.has_streets else np.zeros(0, bool)
    if near.any():
        streets, names = atlas.streets[near], atlas.names[near]
        own = names[shapely.distance(streets, shapely.point_on_surface(scheme)).argmin()]
        sheet.street_names(streets, names, first=own)
