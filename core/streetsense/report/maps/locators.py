"""The maps on a scheme's page: the streets around it, and where it lies in the study."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd
import shapely

from streetsense.report.document import INK, Picture
from streetsense.report.maps.legends import Key, Legend
from streetsense.report.maps.paper_maps import SCHEME, Atlas
from streetsense.report.maps.sheets import Floats, Shapes, Sheet
from streetsense.report.maps.surroundings import MAIN_ROADS, draw_graticule, draw_roads, name_towns
from streetsense.study.intake.ways import PATHS
from streetsense.study.schema import PeopleLayer, RecordLayer

# On a millimetre of paper: near enough to read side streets' names, or else wide enough to see other streets.
_METRES_A_MM = 4.5
_METRES_A_MM_UNNAMED = 12.0
# The map is this many times as wide and as high as the scheme.
_ROOM_AROUND = 1.25
_INSET_MM = 24
# With nothing to show at close range, a map takes in this many of the nearest sites, and some towns.
_SITES_IN_VIEW = 25
_METRES_A_MM_AMONG_TOWNS = 80.0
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

    `viewpoints` has each photo's letter, and its place in metres. With no named street near and no basemap,
    the map has latitudes and longitudes and, if it `may_inset`, the whole study in a corner.
    """
    is_named = has_street_map(atlas, scheme)
    shapes = atlas.in_metres([scheme])
    low, high = shapely.bounds(shapes[0]).reshape(2, 2)
    reach = _ROOM_AROUND * (high - low) / 2
    across = (_METRES_A_MM if is_named else _METRES_A_MM_UNNAMED) * width_mm
    if not (is_named or atlas.has_names or shapes[0].length):
        nearest = np.sort(np.hypot(*(atlas.study.xy - (low + high) / 2).T))[:_SITES_IN_VIEW]
        across = max(_METRES_A_MM_AMONG_TOWNS * width_mm, 2 * nearest[-1])
    corners = (low + high) / 2 + np.array([-reach, reach])
    sheet = Sheet(corners, width_mm, height_mm, least_metres=across)
    keys = [Key("Scheme", SCHEME, "plain" if shapes[0].length else "dot")]
    if not (basemap := atlas.draw_basemap(sheet)):
        keys += _draw_study(atlas, sheet)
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
    if basemap:
        basemap.write_names()
    else:
        _name_streets(atlas, sheet, shapes[0])
    if not (basemap or _is_among_named_streets(atlas, scheme)):
        name_towns(sheet, atlas.study.crs)
        draw_graticule(sheet, atlas.study.crs)
    return sheet.picture("", Legend(keys=keys))


def has_street_map(atlas: Atlas, scheme: shapely.Geometry) -> bool:
    """Whether a map at close range would show streets' names, be they the basemap's or the study's."""
    if atlas.tiles and atlas.tiles.features(scheme) is not None:
        return True
    return _is_among_named_streets(atlas, scheme)


def _is_among_named_streets(atlas: Atlas, scheme: shapely.Geometry) -> bool:
    near = atlas.streets_in(atlas.in_metres([scheme])[0].buffer(_NAMED_WITHIN_METRES))
    return bool(((atlas.names[near] != "") & ~atlas.network.is_lone[near]).any())


def overview_map(atlas: Atlas, scheme: shapely.Geometry, width_mm: float, height_mm: float) -> Picture:
    """Where one scheme lies in the whole study."""
    sheet = _overview(atlas, atlas.in_metres([scheme]), width_mm, height_mm)
    return sheet.picture("Where it lies among the places surveyed")


def _overview(atlas: Atlas, shapes: Shapes, width_mm: float, height_mm: float) -> Sheet:
    sheet = atlas.whole(width_mm, height_mm, shapes)
    atlas.draw_backdrop(sheet)
    atlas.draw_surveyed(sheet, 2)
    sheet.lines(shapely.point_on_surface(shapes), "#fff", 11)
    sheet.lines(shapely.point_on_surface(shapes), SCHEME, 8)
    return sheet


def _draw_study(atlas: Atlas, sheet: Sheet) -> list[Key]:
    """Its backdrop, and its streets or else its sites."""
    atlas.draw_backdrop(sheet)
    if not atlas.has_streets:
        return atlas.draw_surveyed(sheet, 4)
    near = atlas.in_view(sheet)
    classes = atlas.network.segments["road_class"][near]
    is_main = classes.str.contains(MAIN_ROADS).to_numpy()
    draw_roads(sheet, atlas.streets[near], classes.isin(PATHS).to_numpy(), is_main)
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
