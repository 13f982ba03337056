"""The maps on a scheme's page: the streets around it, and where it lies in the study."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd
import shapely

from streetsense.geo.towns import Locality, localities
from streetsense.report.document import INK, Picture
from streetsense.report.maps.legends import UNITS_A_MM, Key, Legend
from streetsense.report.maps.paper_maps import SCHEME, Atlas
from streetsense.report.maps.sheets import LARGE_MARKER, LEAST_METRES, SMALL_MARKER, Floats, Shapes, Sheet
from streetsense.report.maps.surroundings import (
    MAIN_ROADS,
    TOWNS_FROM_METRES_A_MM,
    draw_graticule,
    draw_roads,
    name_towns,
)
from streetsense.study.intake.ways import PATHS
from streetsense.study.schema import PeopleLayer, RecordLayer

# On a millimetre of paper: near enough to read side streets' names, or else wide enough to see other streets.
_METRES_A_MM = 4.5
_METRES_A_MM_UNNAMED = 12.0
# The map is this many times as wide and as high as the scheme.
_ROOM_AROUND = 1.25
_INSET_MM = 24
# With nothing to show at close range, a map reaches this many times as far as the nearest town.
_BEYOND_THE_TOWN = 1.4
# With no town in reach, it spans at most this share of the study, to be closer than the first page's.
_SHARE_OF_STUDY = 0.5
# Photos that were taken closer together than this on the paper get no letters.
_LETTERS_APART_MM = 2.0
_LAMP = "#e0a100"
_LANDMARKS: dict[PeopleLayer, tuple[str, str]] = {
    "stations": ("Station", "#2166ac"),
    "schools": ("School", "#6a3d9a"),
}
# Lamps are drawn only along the scheme, or they would hide the streets.
_LAMPS_WITHIN_METRES = 40.0
# About half the height of a map at close range.
_NAMED_WITHIN_METRES = 120.0
_OTHER_SCHEME = "#6b7579"
_OTHER_WEIGHT = 0.7


def locator_map(
    atlas: Atlas,
    scheme: shapely.Geometry,
    width_mm: float,
    height_mm: float,
    *,
    number: str = "",
    viewpoints: Mapping[str, Floats] | None = None,
    others: Mapping[str, shapely.Geometry] | None = None,
    may_inset: bool = False,
) -> Picture:
    """One scheme with its `number`, among named streets and the `others` that are in view, by theirs.

    `viewpoints` has each photo's letter, and its place in metres. With no named street near and no basemap,
    the map has latitudes and longitudes and, if it `may_inset`, the whole study in a corner.
    """
    is_named = has_street_map(atlas, scheme)
    shapes = atlas.in_metres([scheme])
    low, high = shapely.bounds(shapes[0]).reshape(2, 2)
    reach = _ROOM_AROUND * (high - low) / 2
    locality = None if is_named else locality_of(atlas, scheme)
    towns = atlas.in_metres([shapely.Point(locality.lon, locality.lat)] if locality else None)
    if is_named:
        across = min(_METRES_A_MM * width_mm, atlas.metres_across)
    else:
        across = _metres_across_unnamed(atlas, shapes[0], towns, width_mm, height_mm)
    corners = (low + high) / 2 + np.array([-reach, reach])
    sheet = Sheet(corners, width_mm, height_mm, least_metres=max(across, LEAST_METRES))
    keys = [Key("This scheme", SCHEME, "plain" if shapes[0].length else "dot")]
    if not (basemap := atlas.draw_basemap(sheet)):
        keys += _draw_study(atlas, sheet)
    numbers, neighbours = _others_in_view(atlas, sheet, others or {})
    atlas.draw_places(sheet, neighbours, _OTHER_SCHEME, weight=_OTHER_WEIGHT)
    atlas.draw_places(sheet, shapes, SCHEME)
    keys += [Key("Other scheme", _OTHER_SCHEME)] if numbers else []
    keys += _draw_lamps(atlas, sheet, shapes[0])
    if may_inset and not is_named:
        inset = _overview(atlas, shapes, _INSET_MM, _INSET_MM)
        sheet.inset(inset, clear_of=np.concatenate([shapes, towns]))
    every = np.concatenate([shapes, neighbours])
    if number:
        sheet.markers(shapes, [number], SCHEME, among=every, radius=LARGE_MARKER)
    keys += _draw_viewpoints(sheet, viewpoints or {}, shapes)
    sheet.markers(neighbours, numbers, _OTHER_SCHEME, among=every, radius=SMALL_MARKER)
    sheet.keep_clear(shapes)
    keys += _draw_landmarks(atlas, sheet)
    if basemap:
        basemap.write_names()
    else:
        _name_streets(atlas, sheet, shapes[0])
    if not (basemap or _is_among_named_streets(atlas, scheme)):
        name_towns(sheet, atlas.study.crs, first=locality.town if locality else "")
        draw_graticule(sheet, atlas.study.crs)
    return sheet.picture("", Legend(keys=keys))


def locality_of(atlas: Atlas, place: shapely.Geometry) -> Locality | None:
    """Where a place lies from the nearest town, if none of the study's streets near it has a name."""
    if atlas.study.info.synthetic or _is_among_named_streets(atlas, place):
        return None
    return localities(shapely.get_coordinates(shapely.centroid(place)))[0]


def _metres_across_unnamed(
    atlas: Atlas, scheme: shapely.Geometry, towns: Shapes, width_mm: float, height_mm: float
) -> float:
    """Enough to see other streets or, from a lone site, these towns; but never more than the study."""
    usual = min(_METRES_A_MM_UNNAMED * width_mm, _SHARE_OF_STUDY * atlas.metres_across)
    if scheme.length or not len(towns):
        return usual
    offsets = np.abs(shapely.get_coordinates(towns) - shapely.get_coordinates(scheme.centroid))
    metres_a_mm = max(2 * (offsets / (width_mm, height_mm)).max(), TOWNS_FROM_METRES_A_MM)
    if metres_a_mm * width_mm > atlas.metres_across:
        return usual
    return float(min(_BEYOND_THE_TOWN * metres_a_mm * width_mm, atlas.metres_across))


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


def _others_in_view(
    atlas: Atlas, sheet: Sheet, others: Mapping[str, shapely.Geometry]
) -> tuple[list[str], Shapes]:
    shapes = atlas.in_metres(list(others.values()))
    is_in_view = shapely.contains(sheet.ground, shapely.point_on_surface(shapes))
    return list(compress(others, is_in_view)), shapes[is_in_view]


def _draw_viewpoints(sheet: Sheet, viewpoints: Mapping[str, Floats], scheme: Shapes) -> list[Key]:
    xy = np.array(list(viewpoints.values()))
    if not len(xy) or np.ptp(sheet.placed(xy), axis=0).max() < _LETTERS_APART_MM * UNITS_A_MM:
        return []
    sheet.markers(shapely.points(xy), list(viewpoints), among=scheme, radius=SMALL_MARKER)
    return [Key("Photo", INK)]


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
