"""Who lives within a walk of a place, from the study's population layer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray

from streetsense.geo.areas import spread_over
from streetsense.measures.amounts import people as people_words
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.walkways import Floats, Rows, Walkways
from streetsense.study.store import Study

# Five minutes on foot.
WALK_METRES = 400.0
GROUP_WORDS = {
    "women": "women",
    "children": "children",
    "older": "older people",
    "low_income": "people on low incomes",
}
# An area's residents are spread over points this far apart.
_HOMES_APART_METRES = 20.0
# A group is named only if the layer gives it for this share of the residents nearby.
_LEAST_KNOWN_SHARE = 0.5


@dataclass(frozen=True)
class Residents:
    """`shares` has those of "women", "children", "older" and "low_income" that the population layer gives."""

    people: float
    shares: dict[str, float]
    usual_shares: dict[str, float]  # in the whole layer, which reaches 3 km round the study
    along_streets: bool  # or else in a straight line

    @property
    def reach(self) -> str:
        return f"a {WALK_METRES:.0f} m walk" if self.along_streets else f"{WALK_METRES:.0f} m"

    @property
    def rounded(self) -> str:
        return people_words(self.people)

    @property
    def sentence(self) -> str:
        if self.people < 1:
            return f"The population layer has nobody within {self.reach}."
        said = f"About {self.rounded} people live within {self.reach}."
        groups = [
            f"{share:.0%} are {GROUP_WORDS[group]} ({self.usual_shares[group]:.0%} in the wider area)"
            for group, share in self.shares.items()
        ]
        return f"{said} Of them, {', '.join(groups)}." if groups else said


def residents_near(study: Study, rows: ArrayLike, *, network: Network | None = None) -> Residents | None:
    """Who lives within a walk of any of these rows of `study_network`, each counted once.

    An area's people are spread evenly over it. They walk along the street layer; where the place is not on
    one, the distance is a straight line. It is None if no population layer reaches the place.
    """
    import shapely

    layer = study.layer("population")
    rows = np.atleast_1d(np.asarray(rows, np.intp))
    if layer is None or not len(rows):
        return None
    network = network or study_network(study)
    place = shapely.union_all(study.crs.shapes_in_metres(network.table.geometry.iloc[rows]))
    buffer = place.buffer(WALK_METRES)
    around = shapely.transform(buffer, study.crs.to_degrees)
    nearby = layer.iloc[layer.sindex.query(around, "intersects")]
    if nearby.empty:
        return None
    areas = study.crs.shapes_in_metres(nearby.geometry)
    homes, area, share = _homes_within(areas, buffer)
    along_streets = bool((network.segments["source"].iloc[rows] == "layer").all())
    if along_streets:
        share = np.where(_walks(study, network, rows, around, homes) <= WALK_METRES, share, 0)
    reached = np.bincount(area, share, len(nearby))
    people = nearby["people"].to_numpy(float) * reached
    everyone = layer["people"].to_numpy(float)
    return Residents(float(people.sum()), _shares(nearby, people), _shares(layer, everyone, 0), along_streets)


def _homes_within(areas: NDArray[np.object_], buffer: object) -> tuple[Floats, Rows, Floats]:
    """Points for the parts of the areas in `buffer`, each with its area and its share of that whole area."""
    import shapely

    whole = shapely.make_valid(areas)
    parts = shapely.intersection(whole, buffer)
    kept = np.flatnonzero(~shapely.is_empty(parts))
    sizes = shapely.area(whole[kept])
    covered = np.divide(shapely.area(parts[kept]), sizes, out=np.ones(len(kept)), where=sizes > 0)
    homes, part, share = spread_over(parts[kept], spacing=_HOMES_APART_METRES)
    return homes, kept[part], share * covered[part]


def _walks(study: Study, network: Network, rows: Rows, around: object, homes: Floats) -> Floats:
    """The metres from each home to its nearest street, and on along the streets to the place."""
    import shapely

    segments = network.segments
    is_usable = np.zeros(len(segments), bool)
    is_usable[network.table.sindex.query(around)] = True
    is_usable &= segments["walkable"].to_numpy(bool) & ~network.is_lone
    is_usable[rows] = True
    ends = segments[["start", "end"]].to_numpy()
    lengths = segments["length_m"].to_numpy()
    to_node = scipy.sparse.csgraph.dijkstra(
        Walkways(segments, lengths, is_usable).matrix,
        directed=False,
        indices=np.unique(ends[rows]),
        limit=WALK_METRES,
        min_only=True,
    )
    usable = np.flatnonzero(is_usable)
    points = shapely.points(homes)
    lines = study.crs.shapes_in_metres(network.table.geometry.iloc[usable])
    (_, nearest), gap = shapely.STRtree(lines).query_nearest(points, all_matches=False, return_distance=True)
    row = usable[nearest]
    along = shapely.line_locate_point(lines[nearest], points, normalized=True) * lengths[row]
    onward = np.minimum(to_node[ends[row, 0]] + along, to_node[ends[row, 1]] + lengths[row] - along)
    return np.asarray(gap + np.where(np.isin(row, rows), 0, onward))


def _shares(areas: pd.DataFrame, people: Floats, least_known: float = _LEAST_KNOWN_SHARE) -> dict[str, float]:
    """Each group's share of these `people`, who are so many from each area."""
    shares = {}
    for group in GROUP_WORDS:
        # Low incomes are stored as a share, and the other groups as counts.
        own = areas[group] if group == "low_income" else areas[group] / areas["people"].replace(0, np.nan)
        is_known = own.notna().to_numpy()
        if people[is_known].sum() > least_known * people.sum():
            shares[group] = float(np.average(own[is_known], weights=people[is_known]))
    return shares
