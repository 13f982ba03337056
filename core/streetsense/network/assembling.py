"""Putting a study's segments together: from its street layer, then from its drives, then from lone sites.

Each source serves the sites that the one before left out, so a partial layer takes nothing from the rest.
"""

from collections import Counter

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.network.cutting import cut_segments
from streetsense.network.drives import Drives, follows_on, street_bearings, study_drives
from streetsense.network.matching import match_sites
from streetsense.network.short_places import with_spots_cut_out
from streetsense.network.stretches import street_numbers
from streetsense.network.tracing import trace_lines
from streetsense.network.walkable import ROAD_CLASS_NAMES, closed_by_class
from streetsense.study.formats.columns import find_column
from streetsense.study.intake.ways import MATCH_RADIUS_METRES
from streetsense.study.outings import texts_of
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

Rows = NDArray[np.int64]

# A traced line starts at the first frame that no mapped line matched, which lies a little beyond the match
# radius. So its end is snapped to a mapped line this far off.
_SNAP_METRES = 1.5 * MATCH_RADIUS_METRES
_SITE_COLUMNS = {"name": ("street",), "road_class": ROAD_CLASS_NAMES}


def assemble_segments(
    study: Study, layer: gpd.GeoDataFrame | None, *, progress: Progress = silent
) -> tuple[pd.DataFrame, Rows]:
    """The columns of `Network.segments` with a `geometry` in WGS 84, and each site's row, or -1."""
    drives = study_drives(study)
    segments, of_site = _along_lines(study, layer, drives, progress)
    if len(segments):
        progress(0.8, "Looking for short places that stand out")
        segments, of_site = with_spots_cut_out(study, segments, of_site, drives.of_site)
    alone = np.flatnonzero((of_site < 0) & ~_is_stray(study, drives, of_site))
    if len(alone):
        first_node = int(segments[["start", "end"]].max(axis=None)) + 1 if len(segments) else 0
        of_site[alone] = len(segments) + np.arange(len(alone))
        lone = _lone_sites(study, alone, first_node)
        segments = pd.concat([segments, lone], ignore_index=True) if len(segments) else lone
    segments = _named(study, segments, of_site)
    shapes = study.crs.shapes_in_metres(segments["geometry"].to_numpy())
    return segments.assign(street=street_numbers(segments, shapes)), of_site


def _matched(study: Study, lines: gpd.GeoDataFrame, drives: Drives) -> tuple[pd.DataFrame, Rows]:
    """The segments of these lines, and each site's row among them, or -1."""
    table = cut_segments(lines)
    shapes = table.geometry.to_numpy()
    bearings = street_bearings(study, drives)
    of_site = match_sites(study.xy, bearings, drives, table, study.crs.shapes_in_metres(shapes))
    return pd.DataFrame(table.drop(columns="geometry")).assign(geometry=shapes), of_site


def _along_lines(
    study: Study, layer: gpd.GeoDataFrame | None, drives: Drives, progress: Progress
) -> tuple[pd.DataFrame, Rows]:
    segments = pd.DataFrame()
    of_site = np.full(len(study.sites), -1)
    if layer is not None:
        layer = layer.assign(source="layer")
        progress(0, "Matching sites to streets")
        segments, of_site = _matched(study, layer, drives)
    progress(0.4, "Tracing streets from the outings")
    column = find_column(study.sites, "street")
    names = texts_of(study.sites, column) if column else pd.Series("", study.sites.index)
    traced = trace_lines(study.xy, drives, study.crs, names.to_numpy(object), of_site < 0)
    if traced.empty:
        return segments, of_site
    traced = traced.assign(source="traced")
    if layer is not None:
        traced = _snapped_to(study, traced, segments["geometry"][segments["level"] == 0].to_numpy())
        return _matched(study, pd.concat([layer, traced], ignore_index=True), drives)
    found = _matched(study, traced, drives)
    # Among sites that mostly stand alone, a few scraps of line are no street map.
    return found if 2 * (found[1] < 0).sum() < len(study.sites) else (segments, of_site)


def _snapped_to(study: Study, traced: gpd.GeoDataFrame, mapped: NDArray[np.object_]) -> gpd.GeoDataFrame:
    """Traced lines, ending on the mapped ones that they cross or stop short of, so that walks go through."""
    tree = shapely.STRtree(study.crs.shapes_in_metres(mapped))
    rows = []
    paths = []
    for row, line in enumerate(study.crs.shapes_in_metres(traced.geometry)):
        points = shapely.get_coordinates(line)
        steps = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
        parts = np.split(points, np.unique(tree.query(steps, "crosses")[0]) + 1)
        paths += [part.tolist() for part in parts if len(part) > 1]
        rows += [row for part in parts if len(part) > 1]
    uses = Counter(tuple(point) for path in paths for point in path)
    for path in paths:
        for _ in ("end", "start"):
            end = shapely.Point(path[-1])
            near = tree.query_nearest(end, max_distance=_SNAP_METRES, all_matches=False)
            if len(near) and uses[tuple(path[-1])] == 1:
                path.append(shapely.shortest_line(tree.geometries[near[0]], end).coords[0])
            path.reverse()
    lines = [shapely.LineString(study.crs.to_degrees(np.array(path))) for path in paths]
    return traced.iloc[rows].set_geometry(lines, crs=traced.crs)


def _is_stray(study: Study, drives: Drives, of_site: Rows) -> NDArray[np.bool_]:
    """Which sites are unmatched within a run that is otherwise on the streets. Those are GPS errors."""
    follows = follows_on(study.xy, drives)
    is_matched = of_site[drives.order] >= 0
    run = np.cumsum(~follows)
    is_stray = np.empty(len(of_site), bool)
    is_stray[drives.order] = ~is_matched & (np.bincount(run, is_matched)[run] > 0)
    return is_stray


def _lone_sites(study: Study, rows: NDArray[np.intp], first_node: int) -> pd.DataFrame:
    sites = study.sites.iloc[rows].reset_index(drop=True)
    nodes = first_node + np.arange(len(rows))
    blank = dict.fromkeys(
        ("name", "road_class", "left_out", "lit", "sidewalk", "foot", "tunnel", "bridge", "source_id"), ""
    )
    return pd.DataFrame({"segment": sites["site"], **blank}).assign(
        walkable=True,
        level=0,
        source="site",
        length_m=0.0,
        start=nodes,
        end=nodes,
        geometry=shapely.points(sites[["lon", "lat"]].to_numpy()),
        spot=False,
    )


def _named(study: Study, segments: pd.DataFrame, of_site: Rows) -> pd.DataFrame:
    """Where no layer says, segments take the `street` and road class that most of their sites give."""
    segments = segments.copy()
    is_mapped = segments["source"] == "layer"
    for field, names in _SITE_COLUMNS.items():
        if column := find_column(study.sites, *names):
            given = pd.DataFrame({"row": of_site, "text": texts_of(study.sites, column)})
            votes = given.groupby(["row", "text"]).size().sort_values(kind="stable").reset_index()
            commonest = votes.drop_duplicates("row", keep="last").set_index("row")["text"]
            texts = commonest.reindex(segments.index).fillna("").astype("str").str.strip()
            segments[field] = segments[field].where(is_mapped & (segments[field] != ""), texts)
    segments["road_class"] = segments["road_class"].str.lower()
    left_out = segments["left_out"].where(is_mapped, closed_by_class(segments["road_class"]))
    return segments.assign(walkable=left_out == "", left_out=left_out)
