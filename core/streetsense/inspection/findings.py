"""Each segment's findings, from its photos, the map and the planner, and which of them call for works."""

from typing import get_args

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

from streetsense.errors import check_choice
from streetsense.inspection.records import Decision, Mark, add_mark, read_records
from streetsense.measures.findings import FINDINGS
from streetsense.network.segments import Network, study_network
from streetsense.network.spots import rows_at, rows_named, spans_along, spot_of
from streetsense.study.audit import found_in
from streetsense.study.intake.ways import NO_SIDEWALK, PATHS, is_on, level_of
from streetsense.study.store import Study

# The problems that works can answer. A motor road is none: nobody is sent to walk there.
PROBLEMS = {
    **{
        name: item.label for name, item in FINDINGS.items() if item.kind == "problem" and name != "motor_road"
    },
    "unlit": "No street lighting",
    "no_footway": "No footway",
    "bridge": "Bridge with no frontage",
}
SOURCES = {"photo": "photos", "map": "the map", "planner": "your own check"}

# One photo in five is flagged wrongly, so it takes two, unless the segment has hardly more than one.
_FEWEST_PHOTOS, _FEW_PHOTOS = 2, 3
# Low, since the probes miss most of what is there.
_LEAST_SHARE = 0.15
_LEAST_CORRELATION = 0.1
# From the middle of a wide road to the middle of its sidewalk.
_BESIDE_METRES = 15.0
_LONGEST_SPAN_METRES = 500.0
_NAMED_A_BRIDGE = r"(?i)\b(?:bridge|viaduct|flyover|overpass)$"
_COLUMNS = {"row": int, "finding": "str", "source": "str", "photo": int, "seen_in": int, "certainty": float}


def segment_findings(study: Study, merit: NDArray[np.float64]) -> pd.DataFrame:
    """A row for each problem on each segment. `merit` is a score a site, of which more is better.

    It has the network's `row`, `finding`, `source` (a key of `SOURCES`), the `photo` that shows it best (or
    -1) and that photo's `certainty`, the number of photos it is `seen_in`, the planner's `decision`, and
    whether it `counts` towards works. An unchecked one does not while there is a `doubt`, in words.
    """
    network = study_network(study)
    seen = _from_photos(study, network)
    # The map is surer than a probe, and the probe still has the photo.
    table = seen.merge(_from_map(study, network), on=["row", "finding"], how="outer", suffixes=("_seen", ""))
    table["source"] = table["source"].fillna(table.pop("source_seen"))
    table = table.merge(_decisions(study, network), on=["row", "finding"], how="outer")
    table = table[table["source"].notna() | (table["decision"] == "confirmed")]
    blanks = {"source": "planner", "photo": -1, "seen_in": 0, "certainty": 0, "decision": "unchecked"}
    table = table.fillna(blanks).astype(_COLUMNS).reset_index(drop=True)
    doubt = _doubts(study, merit, table).where(table["decision"] == "unchecked", "")
    return table.assign(doubt=doubt, counts=(table["decision"] != "dismissed") & (doubt == ""))


def decide_finding(study: Study, segments: ArrayLike, finding: str, decision: Decision) -> None:
    """Confirm or dismiss a finding on the segments with these ids. One that was missed can be confirmed."""
    check_choice(finding, PROBLEMS, "finding")
    check_choice(decision, get_args(Decision), "decision")
    network = study_network(study)
    add_mark(study, Mark(finding, decision, spot_of(network, rows_named(network, segments))))


def photo_segments(study: Study, network: Network) -> NDArray[np.int64]:
    """Each photo's row in the network, or -1 if it is on no street or does not count."""
    if not study.has_photos:
        return np.empty(0, np.int64)
    return np.where(study.photo_facts["included"], network.of_site[study.photo_sites], -1)


def _from_photos(study: Study, network: Network) -> pd.DataFrame:
    parts = [pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)]
    if not study.has_findings:
        return parts[0]
    rows = photo_segments(study, network)
    photos = np.bincount(rows[rows >= 0], minlength=len(network.segments))
    found = found_in(study.audit)
    leafy = np.bincount(rows[(rows >= 0) & found["street_trees"].to_numpy()], minlength=len(photos))
    for name in (name for name in PROBLEMS if name in FINDINGS):
        flagged = np.flatnonzero((rows >= 0) & found[name].to_numpy())
        chances = study.audit[FINDINGS[name].column].to_numpy()
        certainty, expected = chances[flagged], np.bincount(rows[rows >= 0], chances[rows >= 0], len(photos))
        order = np.argsort(-certainty, kind="stable")
        row, first, seen_in = np.unique(rows[flagged[order]], return_index=True, return_counts=True)
        is_kept = (seen_in >= _FEWEST_PHOTOS) | (photos[row] <= _FEW_PHOTOS)
        is_kept &= seen_in >= _LEAST_SHARE * photos[row]
        is_kept |= expected[row] >= photos[row] / 2  # One is sure, and most of the others lean that way.
        if name == "no_greenery":  # A gap in an avenue is no bare street.
            is_kept &= seen_in > 2 * leafy[row]
        best = order[first]
        columns = {"photo": flagged[best], "seen_in": seen_in, "certainty": certainty[best]}
        parts.append(pd.DataFrame({"row": row, "finding": name, "source": "photo", **columns})[is_kept])
    return pd.concat(parts, ignore_index=True)


def _from_map(study: Study, network: Network) -> pd.DataFrame:
    ways = network.segments
    has_traffic = ~ways["road_class"].isin((*PATHS, "pedestrian", "living_street"))
    tagged = {
        "unlit": ways["lit"] == "no",
        "no_footway": _with_no_path_beside(study, network, ways["sidewalk"].isin(NO_SIDEWALK) & has_traffic),
        "underpass": is_on(ways["tunnel"]),
        "bridge": _bridges(ways),
    }
    rows = {name: np.flatnonzero(is_so & ways["walkable"]) for name, is_so in tagged.items()}
    return pd.concat(pd.DataFrame({"row": rows[name], "finding": name, "source": "map"}) for name in rows)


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
    ways, is_bare = network.segments, is_road.to_numpy(bool, copy=True)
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
    road, path = road[is_level], path[is_level]
    beside = spans_along(road_lines[road], shapely.intersection(path_lines[path], strips[road]))
    is_bare[roads] = np.bincount(road, beside, len(roads)) < shapely.length(road_lines) / 2
    return is_bare


def _decisions(study: Study, network: Network) -> pd.DataFrame:
    marks = [mark for mark in read_records(study).marks if mark.subject in PROBLEMS]
    found = rows_at(study, network, [mark.spot for mark in marks])
    said = [(row, mark.subject, mark.value) for mark, rows in zip(marks, found, strict=True) for row in rows]
    types = {"row": int, "finding": "str", "decision": "str"}
    return (
        pd.DataFrame(said, columns=list(types)).astype(types).drop_duplicates(["row", "finding"], keep="last")
    )


def _doubts(study: Study, merit: NDArray[np.float64], table: pd.DataFrame) -> pd.Series:
    """Why the photos' word is not enough for each row, or ""."""
    finding, doubts = table["finding"], pd.Series("", table.index, dtype="str")
    # Greenery helps in one city and hurts in another, and so may anything else: ask the study's data.
    for name in finding[table["source"] == "photo"].unique():
        pairs = pd.DataFrame({"merit": merit, "shown": study.sites[FINDINGS[name].column]}).dropna()
        least = max(_LEAST_CORRELATION, 2 / np.sqrt(max(len(pairs), 1)))
        if not pairs.corr().iloc[0, 1] <= -least:
            doubts[finding == name] = "in this study it does not go with poorer scores"
    is_built_over = finding.isin(("bridge", "underpass")) & (table["decision"] != "dismissed")
    is_built_over &= (table["source"] != "photo") | (doubts == "")
    has_no_soil = table["row"].isin(table["row"][is_built_over])
    doubts[has_no_soil & (finding == "no_greenery")] = "trees do not grow on a bridge or under one"
    return doubts.where(table["source"] == "photo", "")
