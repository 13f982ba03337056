"""The one rule for what is a street that people walk, and which sites count towards it.

Three things have a say, each overruling the one before: the map's tags, the photos, and the planner's marks.
The tags are read as OpenStreetMap's wiki defines them, under Key:access, Key:foot and Key:sidewalk.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.measures.findings import ITEMS
from streetsense.network.marks import read_marks
from streetsense.network.network import Network
from streetsense.network.off_street import BOAT, NIGHT, TRAIN, off_street_sites
from streetsense.network.stretches import linked_groups
from streetsense.study.audit import found_in, on_motor_road
from streetsense.study.checklist import PROBES, ChecklistItem, digest_of
from streetsense.study.formats.columns import find_column
from streetsense.study.intake.ways import MOTORWAY, PATHS, TAGS, is_on
from streetsense.study.outings import texts_of
from streetsense.study.store import Study
from streetsense.study.stored import Dependency

# Why a segment or a site is left out. Each reads after "Left out:".
MOTOR_ROAD = "motorway, ramp or busway"
ROAD_TUNNEL = "road tunnel"
CLOSED = "private or closed to walkers"
SEEN_MOTOR_ROAD = "motor road in the photos"
MARKED = {"private": "marked as private", "no_street": "marked as no street"}
FOR_MOTORS = (MOTOR_ROAD, ROAD_TUNNEL, SEEN_MOTOR_ROAD)
_NO_STREET = (TRAIN, BOAT, *MARKED.values())
# The headings under which a table of sites may give the class of their road.
ROAD_CLASS_NAMES = ("road_class", "highway", "fclass")


def _items_that_leave_out(study: Study) -> str:
    """Names the part of the checklist that the rule reads, so that teaching other items redraws no street."""
    return digest_of([study.checklist["motor_road"], *_leaving_out(study)])


# What the rule reads besides the network, for the key of a stored result.
DEPENDENCIES: tuple[Dependency, ...] = (off_street_sites, PROBES, "marks", _items_that_leave_out)

Reasons = NDArray[np.object_]
Flags = NDArray[np.bool_]

_ON_FOOT = (*PATHS, "pedestrian", "living_street")
# No motorway is mapped as one of these. Its photos, if they stand there, were matched to the wrong line.
_LOCAL = (*_ON_FOOT, "residential", "service", "track")
_SIDEWALKS = ("separate", "both", "left", "right", "yes", "lane")
_ALLOWED = ("yes", "designated", "permissive")
_PRIVATE = ("private", "permit")
# Where the map is silent on walkers, a tunnel up to this long passes under a railway or a road.
_LONGEST_UNDERPASS_METRES = 100.0
# Well under half, since the photos' test misses most of a motorway's frames.
_MOTOR_SHARE = 1 / 5
# Well over half, since one traced line may stand for a railway and the street beside it.
_NO_STREET_SHARE = 3 / 4


def closed_by_tags(tags: pd.DataFrame) -> pd.Series:
    """Why people cannot walk each way, or "". A road whose sidewalks are mapped apart stands for them."""
    road_class = tags["road_class"]
    foot = tags["foot"]
    access = tags["access"]
    has_sidewalk = tags["sidewalk"].isin(_SIDEWALKS)
    is_motor_road = road_class.str.contains(MOTORWAY) | (tags["motorroad"] == "yes")
    is_motor_road |= road_class.isin(("busway", "bus_guideway")) & ~has_sidewalk
    # `foot` overrules `access`. A "no" is often meant for the carriageway alone, and "private" never is.
    permission = foot.where(foot != "", access)
    is_closed = permission.isin(_PRIVATE) | ((permission == "no") & ~has_sidewalk)
    is_road_tunnel = is_on(tags["tunnel"]) & ~road_class.isin(_ON_FOOT) & ~has_sidewalk
    reasons = np.select(
        [foot.isin(_ALLOWED), is_motor_road, is_closed, is_road_tunnel],
        ["", MOTOR_ROAD, CLOSED, ROAD_TUNNEL],
        "",
    )
    return pd.Series(reasons, tags.index, dtype="str")


def closed_by_class(road_class: pd.Series) -> pd.Series:
    """`closed_by_tags` where only the road class is known."""
    return closed_by_tags(
        road_class.to_frame("road_class").reindex(columns=["road_class", *TAGS], fill_value="")
    )


def columns_may_leave_out(study: Study) -> bool:
    """Whether the sites' own columns tell of a motor road, by its class or by what its photos showed."""
    if ITEMS["motor_road"].column in study.measures:
        return True
    column = find_column(study.sites, *ROAD_CLASS_NAMES)
    if column is None:
        return False
    classes = texts_of(study.sites, column).drop_duplicates().str.strip().str.lower()
    return bool((closed_by_class(classes) != "").any())


def only_streets(study: Study, network: Network, *, with_motorways: bool = False) -> Network:
    """The network with its final `walkable`, `left_out` and `of_site`. It comes with the tags' `left_out`.

    `with_motorways` keeps motor roads and road tunnels in, and nothing else.
    """
    segments = network.segments
    matched_to = network.of_site
    marks = read_marks(study)
    segment_marks = marks.on_segments(study, network)
    site_marks = marks.on_sites(study)
    of_segments = segments["left_out"].to_numpy(object, copy=True)
    of_segments[_short_underpasses(segments)] = ""

    of_sites = off_street_sites(study).to_numpy(object, copy=True)
    # To call a place a street does not make its photos daytime ones: those are put back themselves.
    is_on_a_street = (_at_sites(segment_marks, matched_to) == "street") & (of_sites != NIGHT)
    is_put_back = (site_marks == "street") | is_on_a_street
    if with_motorways:
        of_segments[segments["left_out"].isin(FOR_MOTORS)] = ""
    else:
        seen_segments, seen_sites = _motor_roads_seen(study, network, is_put_back | (of_sites != ""))
        of_segments[seen_segments & (of_segments == "")] = SEEN_MOTOR_ROAD
        of_sites[seen_sites] = SEEN_MOTOR_ROAD

    for item in _leaving_out(study):
        reason = f"{item.label[0].lower()}{item.label[1:]} in the photos"
        of_sites[_shows(study, item) & (of_sites == "")] = reason

    of_sites[is_put_back] = ""
    for mark, reason in MARKED.items():
        of_sites[site_marks == mark] = reason
    for reason in _NO_STREET:
        of_segments[_drawn_from(study, network, of_sites == reason)] = reason
    for mark, reason in {**MARKED, "street": ""}.items():
        of_segments[segment_marks == mark] = reason
    # A site that stands alone is marked as a site.
    of_segments[network.is_lone & (_share_of_sites(network, site_marks == "street") > 0)] = ""

    of_sites = np.where(of_sites != "", of_sites, _at_sites(of_segments, matched_to))
    rows = np.flatnonzero(of_sites != "")
    return replace(
        network,
        segments=segments.assign(walkable=of_segments == "", left_out=pd.array(of_segments, dtype="str")),
        of_site=np.where(of_sites == "", matched_to, -1),
        left_out_sites=pd.DataFrame(
            {"row": matched_to[rows], "reason": pd.array(of_sites[rows], dtype="str")}, index=rows
        ),
    )


def _at_sites(of_segments: Reasons, matched_to: NDArray[np.int64]) -> Reasons:
    return np.append(of_segments, "")[matched_to]


def _share_of_sites(network: Network, is_flagged: Flags) -> NDArray[np.float64]:
    """For each segment, the share of its sites that are flagged; 0 if it has none."""
    is_matched = network.of_site >= 0
    count = len(network.segments)
    rows = network.of_site[is_matched]
    return np.bincount(rows, is_flagged[is_matched], count) / np.maximum(
        np.bincount(rows, minlength=count), 1
    )


def _drawn_from(study: Study, network: Network, is_flagged: Flags) -> Flags:
    """The segments that no map holds, and that were drawn from these sites: a traced railway is no street."""
    is_drawn = (network.segments["source"] != "layer").to_numpy() & is_flagged.any()
    share = _share_of_sites(network, is_flagged)
    # Between two frames far apart, a piece of line may have no site of its own.
    empty = np.setdiff1d(np.flatnonzero(is_drawn), network.of_site)
    if len(empty):
        import shapely

        middles = shapely.centroid(shapely.from_wkb(network.shapes.iloc[empty].to_numpy()))
        xy = study.crs.to_metres(*shapely.get_coordinates(middles).T)
        share[empty] = is_flagged[scipy.spatial.KDTree(study.xy).query(xy)[1]]
    return np.asarray(is_drawn & (share >= _NO_STREET_SHARE))


def _short_underpasses(segments: pd.DataFrame) -> NDArray[np.intp]:
    """The rows of road tunnels that are short from end to end, and are not said to lack a sidewalk."""
    rows = np.flatnonzero(segments["left_out"] == ROAD_TUNNEL)
    if not len(rows):
        return rows
    tunnels = segments.iloc[rows]
    nodes, ends = np.unique(tunnels[["start", "end"]].to_numpy().T, return_inverse=True)
    pairs = ends.reshape(2, -1).T
    tunnel = linked_groups(pairs, len(nodes))[pairs[:, 0]]
    metres = np.bincount(tunnel, tunnels["length_m"])[tunnel]
    is_ramp = tunnels["road_class"].str.contains(r"^trunk|_link$")
    # A site that stands alone has no length to go by.
    is_short = (metres > 0) & (metres <= _LONGEST_UNDERPASS_METRES)
    return rows[is_short & (tunnels["sidewalk"] == "") & ~is_ramp]


def _motor_roads_seen(study: Study, network: Network, is_settled: Flags) -> tuple[Flags, Flags]:
    """The segments that the photos show to be motor roads, and the sites that were taken on one.

    The sites that are `is_settled` have no say.
    """
    segments = network.segments
    is_for_walkers = segments["road_class"].isin(_LOCAL) | segments["sidewalk"].isin(_SIDEWALKS)
    is_for_walkers |= segments["foot"].isin(_ALLOWED)
    # A traced line is wherever its photos were, and only borrows its class.
    is_for_walkers &= segments["source"] == "layer"
    # From inside, an underpass with sidewalks looks like any road tunnel.
    is_underpass = is_for_walkers & (segments["level"] < 0)
    is_exempt = is_settled | np.append(is_underpass, False)[network.of_site]
    shows_one = _shows_motor_road(study) & ~is_exempt
    is_seen = _share_of_sites(network, shows_one) >= _MOTOR_SHARE
    # A flyover's photos say nothing of the street beneath it, which stays walkable without them.
    is_on_seen = np.append(is_seen, False)[network.of_site] & ~is_exempt
    return is_seen & ~is_for_walkers.to_numpy(bool), shows_one | is_on_seen


def _leaving_out(study: Study) -> list[ChecklistItem]:
    """The items that the planner has taught to mean "leave these photos out"."""
    return [item for item in study.checklist.values() if item.leaves_out and study.has_findings]


def _shows(study: Study, item: ChecklistItem) -> Flags:
    return _in_any_photo(study, found_in(study.audit, [item])[item.key].to_numpy())


def _in_any_photo(study: Study, is_flagged: Flags) -> Flags:
    """For each site, whether any of its photos that count is flagged."""
    counts = is_flagged & study.photo_facts["included"].to_numpy(bool)
    return np.bincount(study.photo_sites, counts, len(study.sites)) > 0


def _shows_motor_road(study: Study) -> Flags:
    """Whether any photo that counts at each site shows one. An exported table remembers this too."""
    if study.has_findings:
        return _in_any_photo(study, on_motor_road(study.audit))
    if ITEMS["motor_road"].column in study.measures:
        return on_motor_road(study.sites)
    return np.zeros(len(study.sites), bool)
