"""The problems that a study's layers show, with no photo."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.network.lamps import darkness, has_lamps, street_lighting
from streetsense.network.network import Network
from streetsense.network.spots import spans_along
from streetsense.study.intake.ways import NO_SIDEWALK, PATHS, is_on, level_of
from streetsense.study.store import Study

# Those that are on no checklist. The layers also show some that are, such as an underpass.
MAP_PROBLEMS = {"unlit": "No street lighting", "bridge": "Bridge with no frontage"}
# What "unlit" is called where it was measured from the lamps.
LAMP_GAP = "Long gap between lamps"
# From the middle of a wide road to the middle of its sidewalk.
_BESIDE_METRES = 15.0
# An unnamed street between two named bridge ends is taken for their span if it is no longer than this.
_LONGEST_SPAN_METRES = 500.0
_NAMED_A_BRIDGE = r"(?i)\b(?:bridge|viaduct|flyover|overpass)$"


def map_problems(study: Study) -> dict[str, str]:
    """`MAP_PROBLEMS`, as they are called in this study."""
    return MAP_PROBLEMS | {"unlit": f"{LAMP_GAP}, or none"} if has_lamps(study) else MAP_PROBLEMS


def seen_on_map(study: Study, network: Network) -> pd.DataFrame:
    """A row for each problem on each segment: the network's `row`, and the `finding`."""
    ways = network.segments
    has_traffic = ~ways["road_class"].isin((*PATHS, "pedestrian", "living_street"))
    tagged = {
        "unlit": darkness(study)["needed"] > 0,
        "no_footway": _with_no_path_beside(study, network, ways["sidewalk"].isin(NO_SIDEWALK) & has_traffic),
        "underpass": is_on(ways["tunnel"]),
        "bridge": _bridges(ways),
    }
    rows = {name: np.flatnonzero(is_so & ways["walkable"]) for name, is_so in tagged.items()}
    return pd.concat(pd.DataFrame({"row": rows[name], "finding": name}) for name in rows)


def with_lamps_needed(study: Study, findings: pd.DataFrame) -> pd.DataFrame:
    """The findings with any `lamps` that they need. A gap between lamps has its own extent and label."""
    rows = findings["row"].to_numpy(int)
    dark = darkness(study).iloc[rows].set_axis(findings.index)
    is_dark = (findings["finding"] == "unlit") & (dark["needed"] > 0)
    findings = findings.assign(
        lamps=dark["needed"].where(is_dark), extent_m=findings["extent_m"].mask(is_dark, dark["dark_m"])
    )
    if not has_lamps(study):
        return findings
    is_measured = street_lighting(study).rows["dark_m"].notna().to_numpy()[rows]
    return findings.assign(label=findings["label"].mask(is_dark & is_measured, LAMP_GAP))


def _bridges(ways: pd.DataFrame) -> pd.Series:
    """By their tags. Many files, and all traced streets, have none: there a bridge is known by its name."""
    is_tagged = is_on(ways["bridge"])
    is_named = ways["name"].str.contains(_NAMED_A_BRIDGE)
    if is_tagged.any():
        is_named &= ways["source"] != "layer"
    # A file may name only a bridge's ends, and leave the span between them blank.
    nodes = ways[["street", "start", "end"]][ways["name"] == ""].melt("street", value_name="node")
    meeting = nodes[nodes["node"].isin(ways[["start", "end"]][is_named].to_numpy().ravel())]
    ends_met = meeting.groupby("street")["node"].nunique()
    spans = ends_met.index[ends_met >= 2]
    is_short = ways.groupby("street")["length_m"].transform("sum") <= _LONGEST_SPAN_METRES
    return is_tagged | is_named | (ways["street"].isin(spans) & is_short)


def _with_no_path_beside(study: Study, network: Network, is_road: pd.Series) -> NDArray[np.bool_]:
    """Those of these roads that have no footway or path, on their level, along half of their length.

    Many mappers write `sidewalk=no` for a road whose sidewalk is a line of its own.
    """
    ways = network.segments
    is_bare = is_road.to_numpy(bool, copy=True)
    roads = np.flatnonzero(is_bare & (ways["length_m"] > 0))
    if not len(roads) or study.streets is None:
        return is_bare
    # From the layer, since the network has merged sidewalks into their roads.
    paths = study.streets[study.streets["road_class"].isin((*PATHS, "pedestrian"))]
    path_level = level_of(paths.reindex(columns=["bridge", "tunnel"]).fillna("")).to_numpy()
    road_lines = study.crs.shapes_in_metres(shapely.from_wkb(network.shapes.iloc[roads].to_numpy()))
    path_lines = study.crs.shapes_in_metres(paths.geometry)
    strips = shapely.buffer(road_lines, _BESIDE_METRES, cap_style="flat")
    road, path = shapely.STRtree(path_lines).query(strips, "intersects")
    is_level = ways["level"].to_numpy()[roads[road]] == path_level[path]
    road = road[is_level]
    path = path[is_level]
    beside = spans_along(road_lines[road], shapely.intersection(path_lines[path], strips[road]))
    is_bare[roads] = np.bincount(road, beside, len(roads)) < shapely.length(road_lines) / 2
    return is_bare
