"""A scheme's name, in words that a committee can say: never a position, and never a number in brackets."""

import re

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.analysis.candidates import Candidates
from streetsense.analysis.place_names import names_by_street, segment_districts
from streetsense.geo.whereabouts import COMPASS_POINTS
from streetsense.inspection.seen import problem_items
from streetsense.measures.findings import COMMONPLACE
from streetsense.network.network import Network
from streetsense.network.walkways import Floats, Rows, segment_middles
from streetsense.planning.hints import hinted_items
from streetsense.study.schema import PeopleLayer, RecordLayer
from streetsense.study.store import Study

# The layers whose named points people steer by, the best known first, and how near one must be.
_LANDMARKS: tuple[tuple[PeopleLayer | RecordLayer, float], ...] = (
    ("stations", 400.0),
    ("schools", 200.0),
    ("destinations", 100.0),
)
# The middle of a study or a district reaches this share of the way to its furthest street.
_MIDDLE = 0.2
# A place goes by its main finding's label, except where that names no thing.
_PLACE_WITH = {
    "no_greenery": "Treeless street",
    "heavy_traffic": "Busy road",
    "parked_cars": "Parked-up street",
    "no_footway": "Road with no footway",
    "unlit": "Poorly lit street",
    "bridge": "Bridge",
    "waters_edge": "Waterside way",
}
# How the name of a place ends if it has no street, landmark or district to go by.
_IN_THE_AREA = re.compile(r" in the \S+ of the area(, .*)?$")
# What a place goes by when its photos hint at no problem.
_STREET_WITH = {"shopfronts": "Shopping street", "street_trees": "Tree-lined street"}


def named_after(candidates: Candidates, rank: Rows, causes: pd.DataFrame) -> pd.DataFrame:
    """By rank, the `finding` and `label` that a place goes by: its first cause, or else its photos' hint.

    A hint at a problem is called possible, unless it only describes the street, as a wide road does.
    """
    ranks = np.unique(rank[rank > 0])
    found = [causes[["rank", "finding", "label"]]]
    if not np.isin(ranks, causes["rank"]).all():
        study = candidates.study
        lasting = {key: item for key, item in problem_items(study).items() if not item.is_temporary}
        hints = hinted_items(candidates, rank, lasting)
        is_plain = hints["finding"].isin(COMMONPLACE)
        possible = hints.assign(finding="", label="Possible " + hints["label"].str.lower())[~is_plain]
        assets = {
            key: item for key, item in study.checklist.items() if key in _STREET_WITH and item.is_finding
        }
        found += [possible, hints[is_plain], hinted_items(candidates, rank, assets)]
    return pd.concat(found).drop_duplicates("rank").set_index("rank").reindex(ranks)


def scheme_names(study: Study, network: Network, group: Rows, main_findings: pd.DataFrame) -> list[str]:
    """A different name for each group of segments. `group` numbers them from 0, and is -1 for none.

    `main_findings` has a row a group, with its `finding` and `label` or with neither. A scheme goes by its
    street, as in every other view. If no street near it has a name, it goes by its finding and by a landmark,
    its district or its part of the study: "Underpass in the north-west of the area".
    """
    if not len(main_findings):
        return []
    middles = segment_middles(study, network)
    is_member = group >= 0
    places = names_by_street(study, network, group)
    xy = pd.DataFrame(middles[is_member]).groupby(group[is_member]).mean().to_numpy()
    what = (
        main_findings["finding"]
        .map(_PLACE_WITH | _STREET_WITH)
        .fillna(main_findings["label"])
        .fillna("Street")
    )

    seen = network.of_site[network.of_site >= 0]
    where = pd.Series([f"in the {part} of the area" for part in _parts(xy, middles[seen])])
    where = where.mask(places["district"] != "", "in " + places["district"])
    landmark = _landmarks(study, xy)
    where = where.mask(landmark != "", "near " + landmark)
    names = places["name"].mask(places["name"] == "", what.to_numpy() + " " + where)

    # A district is large, so two of a kind in it say more exactly where they lie.
    is_vague = (places["name"] == "") & (landmark == "") & names.duplicated(keep=False)
    if districts := set(places["district"][is_vague]) - {""}:
        of_segment = segment_districts(study, network)
        for district in districts:
            is_in = (is_vague & (places["district"] == district)).to_numpy()
            parts = _parts(xy[is_in], middles[of_segment == district])
            names[is_in] = what.to_numpy()[is_in] + [f" in the {part} of {district}" for part in parts]
    return _told_apart(names, xy, np.where(places["name"] == "", "site", "part"))


def without_whereabouts(name: str) -> str:
    """Drops an ending such as "in the north of the area". A name that would find the place stays whole."""
    return _IN_THE_AREA.sub("", name)


def _parts(xy: Floats, area: Floats) -> list[str]:
    """Such as "north-east" or "middle", for where each point lies among an area's points."""
    centre = (area.min(axis=0) + area.max(axis=0)) / 2
    is_central = np.hypot(*(xy - centre).T) <= _MIDDLE * np.hypot(*(area - centre).T).max()
    return list(np.where(is_central, "middle", compass_points(xy - centre)))


def compass_points(offsets: Floats) -> list[str]:
    """Such as "north-east", for each row of metres east and north."""
    turns = np.arctan2(offsets[:, 0], offsets[:, 1]) / (2 * np.pi)
    return [COMPASS_POINTS[round(turn * len(COMPASS_POINTS)) % len(COMPASS_POINTS)] for turn in turns]


def _landmarks(study: Study, xy: Floats) -> pd.Series:
    """The name of the best-known place near each point, or ""."""
    found = pd.Series("", range(len(xy)), "str")
    for kind, reach in _LANDMARKS:
        layer = study.layer(kind)
        if layer is None or "name" not in layer:
            continue
        named = layer[layer["name"].fillna("") != ""]
        points = study.crs.shapes_in_metres(named.geometry.representative_point())
        tree = scipy.spatial.KDTree(np.reshape([(point.x, point.y) for point in points], (-1, 2)))
        nearest = tree.query(xy, distance_upper_bound=reach)[1]
        found = found.mask(found == "", np.append(named["name"].to_numpy(object), "")[nearest])
    return found


def _told_apart(names: pd.Series, xy: Floats, nouns: NDArray[np.str_]) -> list[str]:
    """Namesakes say which part or site they are, along the line in which they lie."""
    result = names.tolist()
    for name, members in names.groupby(names).indices.items():
        if len(members) == 1:
            continue
        east_west, north_south = np.ptp(xy[members], axis=0)
        if east_west > north_south:
            first, last = "west", "east"
            along = xy[members, 0]
        else:
            first, last = "north", "south"
            along = -xy[members, 1]
        noun = nouns[members[0]]
        parts = {
            2: [f"{first}ern {noun}", f"{last}ern {noun}"],
            3: [f"{first}ern {noun}", f"middle {noun}", f"{last}ern {noun}"],
        }.get(len(members), [f"{noun} {turn + 1} from the {first}" for turn in range(len(members))])
        for member, part in zip(members[np.argsort(along, kind="stable")], parts, strict=True):
            result[member] = f"{name}, {part}"
    return result
