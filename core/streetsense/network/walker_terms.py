"""What draws walkers to each place: for each layer, how near it is, and how many of its trips pass by."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.geo.areas import spread_over
from streetsense.network.network import Network
from streetsense.network.walkways import Floats, Rows, Walkways, node_positions
from streetsense.study.schema import PeopleLayer, RecordLayer
from streetsense.study.store import Study
from streetsense.system.progress import Progress

if TYPE_CHECKING:
    import geopandas as gpd

LAYERS: tuple[PeopleLayer | RecordLayer, ...] = ("destinations", "stations", "schools", "population")
MAIN_ROAD = "main road"
_MAIN_ROADS = ("trunk", "primary", "secondary")
# Nearness falls to 1/e in this distance and stops at four times it, which is cityseer's rule for 800 m.
NEARNESS_DECAY_METRES = 200.0
NEARNESS_RADIUS_METRES = 800.0
# Nearness is summed on a grid, a tile at a time, so that its cost follows the area and not the pairs.
_CELL_METRES = 20.0
_TILE_METRES = 4000.0
# Nobody's door is further than this from a junction or a bend of their street.
_DOORSTEP_METRES = 300.0
# A station or a school is given by its middle, and has doors on all sides. So many nodes share its walkers,
# and their shares fall to 1/e in half a platform's length.
_MOST_DOORS = 128
_DOOR_DECAY_METRES = 100.0
# Origins in one square of this side set out together, which bounds the work where paths are dense.
_ORIGIN_SQUARE_METRES = 75.0
_HOMES_APART_METRES = 60.0
# Some walk even where a layer has nothing: this share of a term's mean is added before its logarithm.
_BACKGROUND = 0.25


@dataclass(frozen=True)
class Sources:
    """A layer as points in metres, each with its size."""

    xy: Floats
    sizes: Floats


def layer_sources(study: Study) -> dict[str, Sources]:
    """Those of the `LAYERS` that the study has, and that hold anything."""
    given = {
        kind: _sources(study, kind, layer) for kind in LAYERS if (layer := study.layer(kind)) is not None
    }
    return {kind: sources for kind, sources in given.items() if sources.sizes.sum() > 0}


def layer_points(study: Study, layer: "gpd.GeoDataFrame") -> Floats:
    """A point in each shape, in the metres of `study.xy`."""
    return study.crs.to_metres(*layer.representative_point().get_coordinates().to_numpy().T)


def walker_terms(
    study: Study, network: Network, sources: dict[str, Sources], places: Floats, progress: Progress
) -> pd.DataFrame:
    """A row a place: logarithms such as "near stations" and "trips from stations", and `MAIN_ROAD`.

    `places` are the segments' middles, and then any other points. Trips follow the street layer only, since
    traced lines show just where the camera went. Elsewhere a layer's nearness stands in for its trips.
    """
    segments = network.segments
    is_mapped = (segments["walkable"] & (segments["source"] == "layer")).to_numpy()
    terms = {f"near {kind}": _logarithm(nearness(layer, places)) for kind, layer in sources.items()}
    if not is_mapped.any():
        return pd.DataFrame(terms, index=range(len(places)))

    from streetsense.network.walker_flows import trip_flows

    lengths = segments["length_m"].to_numpy()
    ends = segments[["start", "end"]].to_numpy()[is_mapped]
    ways = Walkways(segments, lengths, is_mapped)
    node_xy = node_positions(study, network)
    street_metres = np.bincount(ends.ravel(), np.repeat(lengths[is_mapped] / 2, 2), ways.nodes)
    sizes = {kind: _at_nodes(kind, layer, node_xy, street_metres > 0) for kind, layer in sources.items()}
    homes = sizes.setdefault("population", street_metres.astype(float))
    errands = sizes.get("destinations", homes)
    for done, (kind, origins) in enumerate(sizes.items()):
        progress(done / len(sizes), "Sending walkers along the streets")
        goals = homes if kind == "schools" else errands
        flows = trip_flows(ways, _gathered(origins, node_xy, ways), goals, segments=len(segments))
        passing = _logarithm(_with_junctions(flows[is_mapped], ends))
        term = terms.get(f"near {kind}", np.full(len(places), passing.mean())).copy()
        term[np.flatnonzero(is_mapped)] = passing
        terms[f"trips from {kind}"] = term
    terms[MAIN_ROAD] = np.zeros(len(places))
    terms[MAIN_ROAD][np.flatnonzero(is_mapped & segments["road_class"].isin(_MAIN_ROADS))] = 1
    return pd.DataFrame(terms)


def nearness(sources: Sources, places: Floats) -> Floats:
    """Hansen's gravity index at each place: the sum of size times exp(-straight metres / decay)."""
    margin = round(NEARNESS_RADIUS_METRES / _CELL_METRES)
    offsets = np.arange(-margin, margin + 1) * _CELL_METRES
    metres = np.hypot(*np.meshgrid(offsets, offsets))
    kernel = np.exp(-metres / NEARNESS_DECAY_METRES) * (metres <= NEARNESS_RADIUS_METRES)
    width = _TILE_METRES + 2 * NEARNESS_RADIUS_METRES
    edges = np.arange(0, width + 1, _CELL_METRES)
    tree = scipy.spatial.KDTree(sources.xy)
    sums = np.zeros(len(places))
    for tile, rows in pd.DataFrame(places // _TILE_METRES).groupby([0, 1]).indices.items():
        corner = np.array(tile) * _TILE_METRES - NEARNESS_RADIUS_METRES
        if near := tree.query_ball_point(corner + width / 2, width / 2, p=np.inf):
            x, y = (sources.xy[near] - corner).T
            grid = np.histogram2d(x, y, [edges, edges], weights=sources.sizes[near])[0]
            summed = scipy.signal.fftconvolve(grid, kernel, mode="same")
            # The transform leaves rounding errors where there is nothing.
            summed[summed < 1e-9 * grid.max()] = 0
            cells = (places[rows] - corner) / _CELL_METRES - 0.5
            sums[rows] = scipy.ndimage.map_coordinates(summed, cells.T, order=1)
    return sums


def _sources(study: Study, kind: str, layer: "gpd.GeoDataFrame") -> Sources:
    if kind == "population":
        shapes = study.crs.shapes_in_metres(layer.geometry)
        xy, row, share = spread_over(shapes, spacing=_HOMES_APART_METRES)
        return Sources(xy, layer["people"].to_numpy(float)[row] * share)
    # One whose size is not known is taken to be typical.
    sizes = layer["weight"].fillna(layer["weight"].median()).fillna(1).clip(lower=0)
    return Sources(layer_points(study, layer), sizes.to_numpy(float))


def _at_nodes(kind: str, sources: Sources, node_xy: Floats, is_usable: NDArray[np.bool_]) -> Floats:
    nodes = np.flatnonzero(is_usable)
    doors = _MOST_DOORS if kind in ("stations", "schools") else 1
    gap, nearest = scipy.spatial.KDTree(node_xy[nodes]).query(
        sources.xy, k=range(1, doors + 1), distance_upper_bound=_DOORSTEP_METRES
    )
    is_door = np.isfinite(gap)
    weights = np.exp(-gap / _DOOR_DECAY_METRES)
    source = np.nonzero(is_door)[0]
    shares = sources.sizes[source] * weights[is_door] / weights.sum(axis=1)[source]
    return np.asarray(np.bincount(nodes[nearest[is_door]], shares, len(node_xy)), float)


def _gathered(origins: Floats, node_xy: Floats, ways: Walkways) -> Floats:
    """The origins of each square, moved to the largest of those that streets join them to."""
    nodes = np.argsort(-origins, kind="stable")[: np.count_nonzero(origins)]
    squares = [*(node_xy[nodes] // _ORIGIN_SQUARE_METRES).T, ways.parts()[nodes]]
    largest = pd.Series(nodes).groupby(squares).transform("first")
    return np.asarray(np.bincount(largest, origins[nodes], len(origins)), float)


def _with_junctions(flows: Floats, ends: Rows) -> Floats:
    """Each flow, averaged with the trips through its two junctions, as not all take the shortest way."""
    through = np.bincount(ends.ravel(), np.repeat(flows, 2)) / 2
    return np.asarray((flows + through[ends].mean(axis=1)) / 2)


def _logarithm(amounts: Floats) -> Floats:
    """0 where there is nothing. Places that have some set the scale, so empty outskirts change little."""
    if not amounts.any():
        return amounts
    return np.asarray(np.log1p(amounts / (_BACKGROUND * amounts[amounts > 0].mean())))
