"""The demos' street lines, cut from OpenStreetMap and from the city of Cambridge's centrelines."""

import statistics
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetsense.study.intake.layers import read_layer
from streetsense.study.intake.ways import PATHS
from streetsense.study.store import Study

LONDON = "networks/london_streets.parquet"
BOSTON = "networks/boston_streets.parquet"
_CAMBRIDGE = "records/cambridge_ma_streets.parquet"
# Streets further from every site than this, about 200 m, cannot sway the matching.
_NEARBY_DEGREES = 0.003
_STRAIGHT_DEGREES = 15
# Two maps' lines that are this near stand for one street.
_SAME_STREET_METRES = 15
_FIELDS = ["name", "road_class"]


def is_near_sites(lines: gpd.GeoDataFrame, study: Study) -> np.ndarray:
    points = shapely.points(study.sites[["lon", "lat"]].to_numpy())
    nearby = lines.sindex.query(points, "dwithin", distance=_NEARBY_DEGREES)[1]
    return np.isin(np.arange(len(lines)), nearby)


def london_streets(study: Study, data: Path) -> gpd.GeoDataFrame:
    lines = read_layer(data / LONDON, kind="lines")
    is_near = is_near_sites(lines, study)
    return pd.concat([_named_onward(lines[is_near], study), lines[~is_near]], ignore_index=True)


def _named_onward(lines: gpd.GeoDataFrame, study: Study) -> gpd.GeoDataFrame:
    """London's file was simplified for walkers, and in places an unnamed footway stands for its road.

    A footway takes its road's class. A line without a name takes those of a road that runs straight into it.
    """
    lines = lines.explode(ignore_index=True)
    is_path = lines["road_class"].isin(PATHS)
    roads = lines[~is_path & (lines["name"] != "")].groupby("name")["road_class"].agg(statistics.mode)
    lines["road_class"] = lines["name"].map(roads).where(is_path).fillna(lines["road_class"])
    joints = _straight_joints(study.crs.shapes_in_metres(lines.geometry))
    while True:
        is_blank = (lines["name"] == "").to_numpy()
        is_road = ~is_blank & ~lines["road_class"].isin(PATHS).to_numpy()
        found = joints[is_blank[joints["to"]] & is_road[joints["from"]]].drop_duplicates("to")
        if found.empty:
            return lines
        lines.loc[found["to"], _FIELDS] = lines.loc[found["from"], _FIELDS].to_numpy()


def _straight_joints(shapes: np.ndarray) -> pd.DataFrame:
    """The rows, `from` and `to`, of lines that meet end to end with hardly a turn, straightest first."""
    ends, inner = (
        shapely.get_coordinates(shapely.line_interpolate_point(shapes[:, None], metres))
        for metres in ([0, 1e9], [30, -30])
    )
    outward = (ends - inner) / np.maximum(np.hypot(*(ends - inner).T), 1e-6)[:, None]
    points = shapely.points(ends)
    one, other = shapely.STRtree(points).query(points, "dwithin", distance=1)
    straightness = -(outward[one] * outward[other]).sum(axis=1)
    joints = pd.DataFrame({"to": one // 2, "from": other // 2}).iloc[np.argsort(-straightness)]
    return joints.head((straightness > np.cos(np.radians(_STRAIGHT_DEGREES))).sum())


def boston_streets(study: Study, data: Path) -> gpd.GeoDataFrame:
    """The extract has no trunk roads or bridges. Cambridge's own lines fill in those that it has."""
    mapped = read_layer(data / BOSTON, kind="lines")
    city = gpd.read_parquet(data / _CAMBRIDGE).to_crs(mapped.crs).explode(ignore_index=True)
    known = study.crs.shapes_in_metres(mapped.geometry)
    lines = study.crs.shapes_in_metres(city.geometry)
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    found = shapely.STRtree(known).query_nearest(middles, _SAME_STREET_METRES)[0]
    is_missing = ~np.isin(np.arange(len(lines)), found)
    joined = _with_ends_on(lines[is_missing], shapely.points(shapely.get_coordinates(known)))
    added = gpd.GeoDataFrame(
        # "road" is OpenStreetMap's word for a road of unknown class.
        {"name": city["Street"][is_missing].fillna("").to_numpy(), "road_class": "road"},
        geometry=shapely.transform(joined, study.crs.to_degrees),
        crs=mapped.crs,
    )
    return pd.concat([mapped, added], ignore_index=True)


def _with_ends_on(lines: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """The lines, with each end moved to the nearest of the other map's vertices, if one is near."""
    points, line = shapely.get_coordinates(lines, return_index=True)
    ends = np.flatnonzero((np.diff(line, prepend=-1) > 0) | (np.diff(line, append=len(lines)) > 0))
    end, vertex = shapely.STRtree(vertices).query_nearest(
        shapely.points(points[ends]), _SAME_STREET_METRES, all_matches=False
    )
    points[ends[end]] = shapely.get_coordinates(vertices[vertex])
    return shapely.linestrings(points, indices=line)
