"""How many people walk each segment: a model of residents' everyday walks, not a count.

Every resident takes the shortest way to an errand, placed at random about 400 m off. Some also walk to the
nearest station and the nearest school, and fewer the further it is.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
import scipy

from streetsense.geo.areas import holding_areas
from streetsense.network.segments import Network, study_network
from streetsense.network.stretches import WIDEST_PLACE_METRES
from streetsense.network.walkways import (
    Floats,
    Rows,
    Walkways,
    node_positions,
    segment_metres,
    segment_middles,
)
from streetsense.study.schema import PEOPLE_LAYERS
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

if TYPE_CHECKING:
    import geopandas as gpd

# These are assumptions. The share of those living next to one who walk to it, and how that fades.
WALKING_TO = {"stations": 0.5, "schools": 0.2}
FADING_METRES = 800.0
ASSUMED_RESIDENTS_A_KM = 300
# Nobody's front door is further than this from their street.
_DOORSTEP_METRES = 150.0
_ERRAND_SPACING_METRES, _ERRAND_ROUNDS = 800.0, 128
_LONGEST_WALK_METRES = 2500.0
_ADVICE = "Add layers of schools, stations or population to estimate people."


@dataclass(frozen=True)
class Exposure:
    """A value a segment. `note` says in words what they rest on: show it wherever they are shown."""

    basis: Literal["people", "centrality", "length"]
    people: Floats  # residents whose everyday walks use it; NaN unless the basis is "people"
    busyness: Floats  # 1 on the average metre of walkable street
    note: str


@stored(version=3, depends_on=[study_network, *PEOPLE_LAYERS], ignores_scores=True)
def walking_exposure(study: Study, *, progress: Progress = silent) -> Exposure:
    """Who walks the segments of `study_network`."""
    network = study_network(study, progress=part_of(progress, 0, 0.5))
    given = {kind: layer for kind in PEOPLE_LAYERS if (layer := study.layer(kind)) is not None}
    metres = segment_metres(study, network) * network.segments["walkable"].to_numpy()
    unknown = np.full(len(metres), np.nan)
    # Traced lines are central only to where the camera went.
    is_mapped = (network.segments["source"] == "layer").to_numpy()
    if not metres.any() or not (given or metres[is_mapped].any()):
        alike = "places count alike" if network.source == "sites" else "streets count by their length"
        note = f"Nothing says who walks where, so {alike}. {_ADVICE}"
        return Exposure("length", unknown, np.ones(len(metres)), note)

    progress(0.5, "Modelling who walks where")
    residents = metres * ASSUMED_RESIDENTS_A_KM / 1000
    if "population" in given:
        residents = _residents(study, given["population"], segment_middles(study, network), metres)
    goals: dict[str, Floats] = {
        kind: _points(study, layer) for kind, layer in given.items() if kind in WALKING_TO
    }
    people, is_lone = np.zeros(len(metres)), network.is_lone
    if metres[~is_lone].any():
        people = _along(network, node_positions(study, network), residents, goals)
    if is_lone.any():
        around = residents * WIDEST_PLACE_METRES / np.maximum(metres, 1e-9)
        people[is_lone] = _nearby(segment_middles(study, network)[is_lone], around[is_lone], goals)
    if given:
        busyness = people / (np.average(people, weights=metres) or 1)
        return Exposure("people", people, busyness, _note(network, list(given)))
    # Centrality is only a hint of footfall, so it is not left to outweigh the scores.
    busyness = np.ones(len(metres))
    hint = np.sqrt(people[is_mapped])
    busyness[is_mapped] = hint / (np.average(hint, weights=metres[is_mapped]) or 1)
    note = f"Nothing says who walks where, so streets count by length and how central they are. {_ADVICE}"
    return Exposure("centrality", unknown, busyness, note)


def _points(study: Study, layer: "gpd.GeoDataFrame") -> Floats:
    return study.crs.to_metres(*layer.representative_point().get_coordinates().to_numpy().T)


def _residents(study: Study, layer: "gpd.GeoDataFrame", middles: Floats, metres: Floats) -> Floats:
    """An area's people are spread along its streets. A point's, or a small block's, go to the nearest."""
    import shapely

    people, residents = layer["people"].to_numpy(float), np.zeros(len(metres))
    shapes = study.crs.shapes_in_metres(layer.geometry)
    area = holding_areas(shapes, middles)
    inside = np.flatnonzero((area >= 0) & (metres > 0))
    length = np.bincount(area[inside], metres[inside], len(layer))
    # Where the network holds few of an area's streets, it gets only those who live beside them.
    least = shapely.area(shapes) / (2 * _DOORSTEP_METRES)
    residents[inside] = metres[inside] * (people / np.maximum(length, least + 1e-9))[area[inside]]
    usable, rest = np.flatnonzero(metres > 0), (length == 0) & (least < 2 * _DOORSTEP_METRES)
    gap, nearest = scipy.spatial.KDTree(middles[usable]).query(_points(study, layer)[rest])
    is_near = gap <= _DOORSTEP_METRES
    return residents + np.bincount(usable[nearest[is_near]], people[rest][is_near], len(metres))


def _nearby(xy: Floats, residents: Floats, goals: dict[str, Floats]) -> Floats:
    """With no streets to follow: those who live around each site, and more near a station or a school."""
    pulls = (
        np.exp(-scipy.spatial.KDTree(at).query(xy)[0] / FADING_METRES) * WALKING_TO[kind]
        for kind, at in goals.items()
    )
    return np.asarray(residents * (1 + sum(pulls)))


def _along(network: Network, xy: Floats, residents: Floats, goals: dict[str, Floats]) -> Floats:
    segments, rng = network.segments, np.random.default_rng(0)
    walkable = segments["walkable"].to_numpy(bool) & ~network.is_lone
    ends = segments[["start", "end"]].to_numpy()
    ways = Walkways(segments, segments["length_m"].to_numpy(), walkable)
    homes = np.bincount(ends.ravel(), np.repeat(residents / 2, 2), ways.nodes)
    nodes = np.unique(ends[walkable])

    def walks_to(targets: Rows, fading_metres: float) -> Floats:
        # Walkers differ a little in what they take to be shortest, or one of a grid's equal ways gets all.
        matrix = ways.matrix.copy()
        matrix.data *= rng.uniform(0.95, 1.05, matrix.nnz)
        far, onward, _ = scipy.sparse.csgraph.dijkstra(
            matrix, False, targets, return_predecessors=True, limit=_LONGEST_WALK_METRES, min_only=True
        )
        going = np.exp(-np.minimum(far, _LONGEST_WALK_METRES) / fading_metres) * np.isfinite(far)
        leaving = np.flatnonzero(onward >= 0)
        passing = _gathered(homes * going, onward)[leaving]
        # Half of a segment's own residents set out from its far end, and so are among those passing.
        own = residents * going[ends].max(axis=1) / 2
        return np.asarray(own + np.bincount(ways.between(leaving, onward[leaving]), passing, len(segments)))

    people, part = np.zeros(len(segments)), ways.parts()
    for _ in range(_ERRAND_ROUNDS):
        drawn = rng.permutation(nodes)
        square = np.floor(xy[drawn] / _ERRAND_SPACING_METRES + rng.random(2)).astype(np.int64)
        is_repeat = pd.Index((square[:, 0] * 2**16 + square[:, 1]) * ways.nodes + part[drawn]).duplicated()
        people += walks_to(drawn[~is_repeat], np.inf) / _ERRAND_ROUNDS
    for kind, at in goals.items():
        # A school or a station has several doors, and the nearest node may be on a stray scrap of path.
        gap, nearest = scipy.spatial.KDTree(xy[nodes]).query(at, k=range(1, 9))
        doors = nodes[np.unique(nearest[gap <= np.minimum(gap[:, :1] + 25, 2 * _DOORSTEP_METRES)])]
        if len(doors):
            people += WALKING_TO[kind] * np.mean([walks_to(doors, FADING_METRES) for _ in range(8)], axis=0)
    return people


def _gathered(setting_out: Floats, onward: Rows) -> Floats:
    """How many reach each node, when each sends all that it gets to its `onward` node, if not negative."""
    total, ahead = setting_out.copy(), np.where(onward >= 0, onward, -1)
    # Each round doubles the number of steps that have been allowed for.
    while len(moving := np.flatnonzero(ahead >= 0)):
        total += np.bincount(ahead[moving], total[moving], len(total))
        ahead[moving] = ahead[ahead[moving]]
    return total


def _note(network: Network, kinds: list[str]) -> str:
    who = "who walk near each site" if network.source == "sites" else "whose everyday walks use each street"
    note = f"People are a model, not a count: the residents {who}, from the study's {', '.join(kinds)}."
    if "population" not in kinds:
        note += f" With no population layer, it assumes {ASSUMED_RESIDENTS_A_KM} residents a km of street."
    return note + " Walks keep to the traced streets." * (network.source == "traced")
