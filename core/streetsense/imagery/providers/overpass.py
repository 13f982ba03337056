"""OpenStreetMap's ways, through the Overpass API.

Nothing is cached, so a street that was just mended in OpenStreetMap arrives mended. The status page is not
asked: a server answers 429 or 504 when it is busy, and one without a rate limit lists no free slot at all.
"""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.errors import InputError, ServiceError
from streetsense.geo.projection import WGS84, local_crs
from streetsense.imagery.providers.provider import dig, text
from streetsense.imagery.providers.web import Patience, Web
from streetsense.study.intake.ways import OSM_TAGS

OVERPASS = "https://overpass-api.de/api"
MAX_AREA_KM2 = 2_500

_NAME = "OpenStreetMap's server"
# The server's own default for a query.
_QUERY_S = 180
# A query also queues for a slot. After a refusal the slot needs time to cool down.
_PATIENCE = Patience(silence_s=_QUERY_S + 30, when_busy_s=30, largest_bytes=256 * 10**6)
# About 11 km, so that one query over a dense city stays within the server's time and memory.
_TILE_DEGREES = 0.1

# A node, way or relation as the server sends it, under its type and id.
Elements = dict[tuple[str, int], dict[str, Any]]


def osm_ways(area: shapely.Geometry, *, classes: Sequence[str] = ()) -> gpd.GeoDataFrame:
    """OpenStreetMap's roads and paths in `area`, or those of some `classes`, with the `OSM_TAGS`."""
    selector = f'way["highway"~"^({"|".join(classes)})$"]' if classes else 'way["highway"]'
    elements = osm_elements(area, [selector])
    ways = [way for (kind, _), way in elements.items() if kind == "way" and dig(way, "tags", "highway")]
    tags = pd.DataFrame([way["tags"] for way in ways], columns=list(OSM_TAGS)).astype("str")
    lines = gpd.GeoDataFrame(tags, geometry=[line_of(way, elements) for way in ways], crs=WGS84)
    return lines[lines.intersects(area)].reset_index(drop=True)


def osm_features(
    area: shapely.Geometry, wanted: Mapping[str, Sequence[str]], tags: Sequence[str]
) -> gpd.GeoDataFrame:
    """The lines and areas that have a `wanted` key and value, with their `tags`, as an extract gives them."""
    filters = [f'["{key}"~"^({"|".join(values)})$"]' for key, values in wanted.items()]
    kinds = ("way", 'relation["type"="multipolygon"]')
    elements = osm_elements(area, [kind + values for kind in kinds for values in filters])
    rows = []
    shapes = []
    for (kind, _), element in elements.items():
        if kind != "node" and any(dig(element, "tags", key) in values for key, values in wanted.items()):
            for shape in _shapes_of(element, elements):
                rows.append(element["tags"])
                shapes.append(shape)
    table = pd.DataFrame(rows, columns=list(tags)).astype("str")
    features = gpd.GeoDataFrame(table, geometry=shapes, crs=WGS84)
    return features[~features.is_empty]


def osm_nodes(area: shapely.Geometry, key: str, value: str) -> NDArray[np.float64]:
    """The longitude and latitude of each node in `area` that has this tag."""
    elements = osm_elements(area, [f'node["{key}"="{value}"]'])
    nodes = [
        node for (kind, _), node in elements.items() if kind == "node" and dig(node, "tags", key) == value
    ]
    return np.array([(node["lon"], node["lat"]) for node in nodes], float).reshape(-1, 2)


def osm_elements(
    area: shapely.Geometry, selectors: Sequence[str], *, pause: Callable[[float], None] = time.sleep
) -> Elements:
    """All that the selectors, such as `way["highway"]`, find in `area`, with their members and nodes."""
    # The outline is sent as text, so a detailed boundary goes as its hull.
    hull = area.convex_hull
    _check_size(hull)
    address = os.environ.get("STREETSENSE_OVERPASS_URL", OVERPASS).rstrip("/").removesuffix("/interpreter")
    elements: Elements = {}
    with Web(_NAME, address, pause=pause, patience=_PATIENCE) as web:
        for tile in _tiles(hull):
            elements |= _answer_to(web, _query(tile, selectors))
    return dict(sorted(elements.items()))


def line_of(way: dict[str, Any], elements: Elements) -> shapely.LineString:
    """A way's line, which is empty if the answer has fewer than two of its nodes."""
    nodes = [elements[key] for node in way.get("nodes", ()) if (key := ("node", node)) in elements]
    return shapely.LineString([(node["lon"], node["lat"]) for node in nodes] if len(nodes) > 1 else [])


def _shapes_of(element: dict[str, Any], elements: Elements) -> list[shapely.Geometry]:
    """A way's line, and the area within a closed way or within a relation's ways, less its holes."""
    if element["type"] == "way":
        line = line_of(element, elements)
        return [line, shapely.build_area(shapely.node(line))] if line.is_closed else [line]
    members = [("way", member["ref"]) for member in element.get("members", ()) if member["type"] == "way"]
    lines = [line_of(elements[key], elements) for key in members if key in elements]
    return [shapely.build_area(shapely.union_all(lines))]


def _check_size(hull: shapely.Geometry) -> None:
    crs = local_crs([hull.centroid.x], [hull.centroid.y])
    if not gpd.GeoSeries([hull], crs=WGS84).to_crs(crs).area[0] / 1e6 <= MAX_AREA_KM2:
        raise InputError(
            f"That area is above the limit of {MAX_AREA_KM2:,} km² for fetching streets. "
            "Choose a smaller one, or give your own street lines."
        )


def _tiles(hull: shapely.Geometry) -> Iterator[shapely.Polygon]:
    def steps(low: float, high: float) -> Iterator[tuple[float, float]]:
        return pairwise(np.linspace(low, high, math.ceil((high - low) / _TILE_DEGREES) + 1).tolist())

    left, bottom, right, top = hull.bounds
    for (west, east), (south, north) in product(steps(left, right), steps(bottom, top)):
        tile = hull.intersection(shapely.box(west, south, east, north))
        if tile.area > 0:
            yield tile


def _query(tile: shapely.Polygon, selectors: Sequence[str]) -> str:
    """In Overpass QL, a polygon's latitudes come first, and `>` adds the members and nodes of a set."""
    outline = " ".join(f"{lat:.6f} {lon:.6f}" for lon, lat in tile.exterior.coords)
    found = "".join(f'{selector}(poly:"{outline}");' for selector in selectors)
    return f"[out:json][timeout:{_QUERY_S}];({found});(._;>;);out;"


def _answer_to(web: Web, query: str) -> Elements:
    try:
        answer = web.post("/interpreter", {"data": query})
    except ServiceError as error:
        raise _failure(str(error)) from None
    if answer.status in (429, 504):
        raise _failure(f"{_NAME} is too busy")
    if answer.status != 200:
        raise _failure(f"{_NAME} refused the request (error {answer.status})")
    content = answer.json()
    # A query that runs out of time or memory still gets status 200, with part of its elements and a remark.
    if not isinstance(content.get("elements"), list) or "runtime error" in text(content.get("remark")):
        raise _failure(f"{_NAME} did not finish its answer")
    return {(element["type"], element["id"]): element for element in content["elements"]}


def _failure(reason: str) -> ServiceError:
    return ServiceError(f"{reason}. Try again later, or give your own street lines.")
