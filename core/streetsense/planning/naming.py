"""A scheme's name, in words that a committee can say: never a position, and never a number in brackets."""

import re
from collections.abc import Iterator
from itertools import chain, count

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.analysis.candidates import Candidates
from streetsense.analysis.place_names import names_by_street, segment_districts
from streetsense.geo.towns import compass_points, localities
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
# Words that fit more than this share of a study tell none of its places apart. A sample of it is tried.
_TELLING_SHARE = 0.5
_MOST_SAMPLED = 100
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
# How a name ends if it has no street, landmark, district or near town to go by.
_VAGUE = re.compile(r" (in the \S+ of the area|\d+ km \S+ of .+?)(, .*)?$")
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
    its district, a town or its part of the study: "Underpass near Nilópolis". No name depends on a later
    group's.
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

    is_unnamed = (places["name"] == "").to_numpy()
    landmark = _landmarks(study, xy)
    where = ("near " + landmark).to_numpy(object)
    is_vague = is_unnamed & (landmark == "").to_numpy()
    districts = places["district"].to_numpy(object)
    if (is_outside := is_vague & (districts == "")).any():
        surveyed = middles[network.of_site[network.of_site >= 0]]
        where[is_outside] = _by_town_or_part(study, xy[is_outside], surveyed)
    if (is_inside := is_vague & ~is_outside).any():
        of_segment = segment_districts(study, network)
        for district in set(districts[is_inside]):
            is_in = is_inside & (districts == district)
            parts = _parts(xy[is_in], middles[of_segment == district])
            where[is_in] = [f"in the {part} of {district}" for part in parts]
    names = places["name"].mask(is_unnamed, what.to_numpy(object) + " " + where)
    return _told_apart(names, xy, np.where(is_unnamed, "site", "part"))


def is_named(name: str) -> bool:
    """Whether it goes by a street, a landmark, a district or a town that it is near."""
    return not _VAGUE.search(name)


def longer_names(name: str, offset: Floats, noun: str) -> Iterator[str]:
    """Endless names for a place `offset` metres east and north of its namesake. `noun` is its kind."""
    [side] = compass_points(np.atleast_2d(offset))
    endings = chain([f"{side}ern {noun}"], (f"{side}ern {noun} {turn}" for turn in count(2)))
    return (f"{name}, {ending}" for ending in endings)


def _by_town_or_part(study: Study, xy: Floats, surveyed: Floats) -> list[str]:
    """Such as "near Nilópolis" or, where no town tells the point apart, "in the north of the area"."""
    parts = [f"in the {part} of the area" for part in _parts(xy, surveyed)]
    if study.info.synthetic:
        return parts
    sample = surveyed[:: len(surveyed) // _MOST_SAMPLED + 1]
    own, usual = (
        pd.Series([found and found.words for found in localities(study.crs.to_degrees(points))], dtype="str")
        for points in (xy, sample)
    )
    is_telling = own.notna() & ~(own.map(usual.value_counts()) > _TELLING_SHARE * len(usual))
    return list(own.where(is_telling, pd.Series(parts)))


def _parts(xy: Floats, area: Floats) -> list[str]:
    """Such as "north-east" or "middle", for where each point lies among an area's points."""
    centre = (area.min(axis=0) + area.max(axis=0)) / 2
    is_central = np.hypot(*(xy - centre).T) <= _MIDDLE * np.hypot(*(area - centre).T).max()
    return list(np.where(is_central, "middle", compass_points(xy - centre)))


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
    """The first of some namesakes keeps the name, and each later one says which way it lies from that."""
    result = names.tolist()
    taken = set(result)
    for name, (first, *later) in names.groupby(names).indices.items():
        for member in later:
            choices = longer_names(name, xy[member] - xy[first], nouns[member])
            result[member] = next(longer for longer in choices if longer not in taken)
            taken.add(result[member])
    return result
