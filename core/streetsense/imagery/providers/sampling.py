"""Points at even steps along streets: the user's own lines, or OpenStreetMap's."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.geo.projection import local_crs, to_degrees
from streetsense.imagery.providers.overpass import osm_ways
from streetsense.study.intake.ways import way_tags

DEFAULT_SPACING_METRES = 40.0
MAX_POINTS = 500_000

# Streets that people live and walk on: no motorways or their slip roads, driveways or footpaths.
_MAIN_ROADS = ("trunk", "primary", "secondary", "tertiary")
_STREETS = (
    *_MAIN_ROADS,
    *(f"{road}_link" for road in _MAIN_ROADS),
    *("unclassified", "residential", "living_street", "pedestrian", "road"),
)


def sample_points(
    streets: gpd.GeoDataFrame,
    *,
    spacing_metres: float = DEFAULT_SPACING_METRES,
    within: shapely.Geometry | None = None,
) -> pd.DataFrame:
    """`lon` and `lat` of a point every `spacing_metres`, none within half a step of another."""
    if not 5 <= spacing_metres <= 5_000:
        raise InputError("The spacing must be between 5 and 5,000 metres.")
    shapes = streets.geometry if within is None else streets.geometry.intersection(within)
    shapes = shapes.explode()
    shapes = shapes[(shapes.geom_type == "LineString") & ~shapes.is_empty]
    if shapes.empty:
        raise NotEnoughDataError(
            "There are no streets in that area. Check the area, and that longitude comes first."
        )
    crs = local_crs(*shapely.get_coordinates(shapes.to_numpy()).T)
    # Files cut a street wherever an attribute changes, which would crowd the points.
    lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(shapes.to_crs(crs).to_numpy())))
    lengths = shapely.length(lines)
    if not lengths.sum() / spacing_metres <= MAX_POINTS:
        raise InputError(
            f"Those streets would take more than the limit of {MAX_POINTS:,} points. "
            "Choose a smaller area or a wider spacing."
        )
    counts = np.maximum(1, np.round(lengths / spacing_metres)).astype(int)
    line = np.repeat(np.arange(len(lines)), counts)
    step = np.arange(len(line)) - np.repeat(np.cumsum(counts) - counts, counts)
    along = lengths[line] / 2 + (step - (counts[line] - 1) / 2) * spacing_metres
    xy = shapely.get_coordinates(shapely.line_interpolate_point(lines[line], along))
    return pd.DataFrame(to_degrees(xy[_spread_out(xy, spacing_metres / 2)], crs), columns=["lon", "lat"])


def _spread_out(xy: np.ndarray, gap: float) -> np.ndarray:
    """Which points to keep, so that junctions and dual carriageways are not counted twice."""
    kept = np.ones(len(xy), dtype=bool)
    pairs = KDTree(xy).query_pairs(gap, output_type="ndarray")
    for first, second in pairs[np.argsort(pairs[:, 0], kind="stable")].tolist():
        if kept[first]:
            kept[second] = False
    return kept


def osm_streets(area: shapely.Geometry) -> gpd.GeoDataFrame:
    """The streets in `area` along which to collect photos, with their names and tags."""
    ways = osm_ways(area, classes=_STREETS)
    ways = ways[
        ways["highway"].isin(_STREETS)
        & (ways["access"] != "private")
        & (ways["tunnel"] != "yes")
        & (ways["motorroad"] != "yes")
    ]
    streets = ways[["name", "geometry"]].fillna({"name": ""}).join(way_tags(ways), how="inner")
    return streets.reset_index(drop=True)
