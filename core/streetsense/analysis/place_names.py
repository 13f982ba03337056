"""The one way to name a segment, a street or a scheme, so that a place is called the same in every view."""

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray

from streetsense.analysis.named_places import own_names
from streetsense.geo.areas import holding_areas
from streetsense.network.network import Network
from streetsense.network.walkways import Floats, Rows, segment_middles
from streetsense.study.store import Study

UNNAMED = "Unnamed street"
# A place that no named street meets goes by one whose middle is this near.
_NEAR_METRES = 250.0
_NEAREST_SEGMENTS = 16


def place_names(study: Study, network: Network, group: Rows) -> list[str]:
    """A name for each group of segments. `group` numbers them from 0, and is -1 for a segment in none.

    A whole street is "High Street". A part says which: "High Street from Mill Lane to Park Road". Of groups
    that would still share a name, the later ones are numbered, so a longer list renames none of a shorter.
    """
    if not (group >= 0).any():
        return []
    places = names_by_street(study, network, group)
    by_position = ("Near " + places["position"]).mask(
        places["district"] != "", places["district"] + ", near " + places["position"]
    )
    names = places["name"].mask(places["name"] == "", by_position)
    repeat = names.groupby(names).cumcount()
    names = names.where(repeat == 0, names + " (" + (repeat + 1).astype("str") + ")")
    return list(names.reindex(range(group.max() + 1), fill_value="").to_numpy(object))


def names_by_street(study: Study, network: Network, group: Rows) -> pd.DataFrame:
    """For each group, its `district`, its `position`, and a `name` that is "" if no street near has one."""
    rows = np.flatnonzero(group >= 0)
    middles = segment_middles(study, network)
    segments = network.segments
    members = segments.iloc[rows].assign(group=group[rows], row=rows)
    # Each group goes by its longest segment.
    main = members.sort_values("length_m", ascending=False, kind="stable").drop_duplicates("group")
    main = main.set_index("group").sort_index()
    lon, lat = study.crs.to_degrees(middles[main["row"]]).T
    places = main[["name", "source", "tunnel"]].assign(
        is_whole=_is_whole(segments, members, main),
        near=_nearest_names(segments, middles, main),
        district=segment_districts(study, network)[main["row"]],
        position=[f"{y:.4f}, {x:.4f}" for x, y in zip(lon.tolist(), lat.tolist(), strict=True)],
    )
    places = places.join(_cross_streets(segments, members, main)).fillna({"one_end": "", "other_end": ""})
    # Whole columns as lists, since reading pandas' text a cell at a time takes seconds in a large city.
    columns = {column: places[column].tolist() for column in places}
    records = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
    names = pd.Series([_in_words(place) for place in records], places.index, "str")
    return places[["district", "position"]].astype("str").assign(name=names)


def segment_names(study: Study, network: Network, rows: ArrayLike | None = None) -> list[str]:
    """The names of the segments in these rows, or of all. Naming all costs little more, so keep the list."""
    names = place_names(study, network, np.arange(len(network.segments)))
    return names if rows is None else [names[row] for row in np.asarray(rows).tolist()]


def street_names(study: Study, network: Network) -> list[str]:
    """A name for each number in the segments' column `street`."""
    return place_names(study, network, network.segments["street"].to_numpy())


def segment_districts(study: Study, network: Network) -> NDArray[np.object_]:
    """Each segment's district, or "": that which holds its middle, or that which most of its sites name."""
    if study.areas is not None:
        areas = study.crs.shapes_in_metres(study.areas.geometry)
        area = holding_areas(areas, segment_middles(study, network))
        return np.append(study.areas["name"].fillna("").to_numpy(object), "")[area]
    names = np.full(len(network.segments) + 1, "", object)
    if (own := own_names(study, "districts")) is not None:
        votes = pd.DataFrame({"row": network.of_site, "name": own})[own != ""].value_counts()
        commonest = votes.reset_index().drop_duplicates("row")
        names[commonest["row"]] = commonest["name"]
    return names[:-1]


def _in_words(place: dict[str, str]) -> str:
    street = place["name"]
    if street and place["is_whole"]:
        return street
    is_covered = place["tunnel"] not in ("", "no")
    if street:
        what = f"{street} underpass" if is_covered and "underpass" not in street.casefold() else street
    elif place["source"] == "site":
        what = "Place"
    else:
        what = "Underpass" if is_covered else UNNAMED
    if place["other_end"]:
        return f"{what} from {place['one_end']} to {place['other_end']}"
    if place["one_end"]:
        return f"{what} at {place['one_end']}"
    if place["near"]:
        return f"{what} near {place['near']}"
    if street:
        return f"{what}, {place['district']}" if place["district"] else f"Part of {what}"
    return ""


def _is_whole(segments: pd.DataFrame, members: pd.DataFrame, main: pd.DataFrame) -> pd.Series:
    """Whether each group holds every segment of its name."""
    is_namesake = members["name"].to_numpy() == main["name"][members["group"]].to_numpy()
    held = pd.Series(is_namesake).groupby(members["group"].to_numpy()).sum()
    return held == main["name"].map(segments["name"].value_counts())


def _cross_streets(segments: pd.DataFrame, members: pd.DataFrame, main: pd.DataFrame) -> pd.DataFrame:
    """For each group that has any, the other streets at its ends: `one_end` and `other_end`."""
    nodes = members.melt("group", ["start", "end"], value_name="node")[["group", "node"]]
    nodes = nodes.value_counts(sort=False).rename("uses").reset_index()
    named = segments[segments["name"] != ""].melt("name", ["start", "end"], value_name="node")
    met = nodes.merge(named[["name", "node"]].drop_duplicates(), on="node")
    met = met[met["name"].to_numpy() != main["name"][met["group"]].to_numpy()]
    met = met.sort_values(["group", "uses", "node", "name"])
    met = met.drop_duplicates(["group", "node"]).drop_duplicates(["group", "name"])
    # A street that meets the middle of a group can say where it is, but not where it stops.
    ends = met[met["uses"] == 1]
    second = ends[ends.groupby("group").cumcount() == 1].set_index("group")["name"]
    return pd.DataFrame({"one_end": met.groupby("group")["name"].first(), "other_end": second}, dtype="str")


def _nearest_names(segments: pd.DataFrame, middles: Floats, main: pd.DataFrame) -> NDArray[np.object_]:
    """For each group, the nearest street of another name, or ""."""
    codes, names = pd.factorize(segments["name"].replace("", None))
    named = np.flatnonzero(codes >= 0)
    if not len(named):
        return np.full(len(main), "", object)
    tree = scipy.spatial.KDTree(middles[named])
    near = tree.query(middles[main["row"]], _NEAREST_SEGMENTS, distance_upper_bound=_NEAR_METRES)[1]
    found = np.append(codes[named], -1)[near]
    found[found == codes[main["row"]][:, None]] = -1
    nearest = found[np.arange(len(found)), (found >= 0).argmax(axis=1)]
    return np.append(names.to_numpy(object), "")[nearest]
