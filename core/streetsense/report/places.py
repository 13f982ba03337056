"""Making a place findable where no street has a name. Every table then gives its position, and no more."""

import shapely

from streetsense.grammar import counted
from streetsense.report.document import Link

# Only a reader's click goes there.
_STREET_MAP = "https://www.openstreetmap.org/?mlat={lat:.5f}&mlon={lon:.5f}#map=17/{lat:.5f}/{lon:.5f}"


def position(shape: shapely.Geometry) -> Link:
    """The latitude and longitude of a point on it, as a web map takes them, and that point on such a map."""
    middle = shapely.point_on_surface(shape)
    others = len(parts_of(shape)) - 1
    more = f" and {counted(others, 'other site')}" if others else ""
    return Link(f"{middle.y:.5f}, {middle.x:.5f}{more}", _STREET_MAP.format(lat=middle.y, lon=middle.x))


def parts_of(shape: shapely.Geometry) -> list[shapely.Geometry]:
    """Each site of a place of lone sites, which may lie far apart. A length of street is one part."""
    return [shape] if shape.length else list(shapely.get_parts(shape))
