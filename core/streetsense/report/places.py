"""Making a place findable where no street has a name: its position, and where it lies from a scheme."""

import re

import numpy as np
import pandas as pd
import shapely

from streetsense.geo.whereabouts import rough_length
from streetsense.grammar import counted
from streetsense.planning.naming import compass_points
from streetsense.report.document import Link
from streetsense.report.subject import Subject

# Only a reader's click goes there.
_STREET_MAP = "https://www.openstreetmap.org/?mlat={lat:.5f}&mlon={lon:.5f}#map=17/{lat:.5f}/{lon:.5f}"
# How `planning.naming` ends the name of a place that has no street, landmark or district to go by.
_IN_THE_AREA = re.compile(r"( in the \S+ of the area|, [\d.]+ km \S+ of the area's centre)(, .*)?$")
_NEXT_TO_METRES = 25


def position(shape: shapely.Geometry) -> Link:
    """The latitude and longitude of a point on it, as a web map takes them, and that point on such a map."""
    middle = shapely.point_on_surface(shape)
    others = len(parts_of(shape)) - 1
    more = f" and {counted(others, 'other site')}" if others else ""
    return Link(f"{middle.y:.5f}, {middle.x:.5f}{more}", _STREET_MAP.format(lat=middle.y, lon=middle.x))


def parts_of(shape: shapely.Geometry) -> list[shapely.Geometry]:
    """Each site of a place of lone sites, which may lie far apart. A length of street is one part."""
    return [shape] if shape.length else list(shapely.get_parts(shape))


def located(subject: Subject, name: str, shape: shapely.Geometry, schemes: pd.DataFrame) -> str:
    """A name that goes by "the area" goes by the nearest scheme instead, which the maps mark."""
    if schemes.empty or not _IN_THE_AREA.search(name):
        return name
    [place] = subject.atlas.in_metres([shape])
    ways = shapely.shortest_line(subject.atlas.in_metres(schemes.geometry), place)
    nearest = int(np.argmin(shapely.length(ways)))
    way = ways[nearest]
    where = "next to"
    if way.length > _NEXT_TO_METRES:
        [bearing] = compass_points(np.diff(way.coords, axis=0))
        where = f"{rough_length(way.length)} {bearing} of"
    return _IN_THE_AREA.sub(f", {where} scheme {schemes['rank'].iloc[nearest]}", name)
