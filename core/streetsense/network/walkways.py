"""The network as a walker meets it: where its segments lie, and the cheapest ways along them."""

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.network.network import Network
from streetsense.network.stretches import WIDEST_PLACE_METRES
from streetsense.study.store import Study

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

# Sites this near each other show one view, as at a red light.
_SAME_VIEW_METRES = 5.0


class Walkways:
    """A graph of the `usable` segments. Of two that join the same nodes, only the cheaper is in it."""

    def __init__(self, segments: pd.DataFrame, costs: Floats, usable: NDArray[np.bool_]) -> None:
        start, end = (segments[column].to_numpy(np.int64) for column in ("start", "end"))
        self.nodes = int(max(start.max(), end.max())) + 1
        rows = np.flatnonzero(usable & (start != end))
        rows = rows[np.argsort(costs[rows], kind="stable")]
        self._keys, first = np.unique(self._key(start[rows], end[rows]), return_index=True)
        self._rows = rows[first]
        links = np.divmod(self._keys, self.nodes)
        self.matrix = scipy.sparse.csr_array(
            (costs[self._rows] + 1e-9, links), shape=(self.nodes, self.nodes)
        )

    def between(self, one: Rows, other: Rows) -> Rows:
        """The rows of the segments that join these pairs of nodes."""
        return np.asarray(self._rows[np.searchsorted(self._keys, self._key(one, other))])

    def parts(self) -> Rows:
        """For each node, a number that it shares with all those that can be walked to."""
        return np.asarray(scipy.sparse.csgraph.connected_components(self.matrix, directed=False)[1])

    def _key(self, one: Rows, other: Rows) -> Rows:
        return np.minimum(one, other).astype(np.int64) * self.nodes + np.maximum(one, other)


def segment_middles(study: Study, network: Network) -> Floats:
    """In the metres of `study.xy`."""
    import shapely

    if network.source == "sites":
        return study.xy
    places = shapely.from_wkb(network.shapes)
    is_line = ~network.is_lone
    places[is_line] = shapely.line_interpolate_point(places[is_line], 0.5, normalized=True)
    return study.crs.to_metres(*shapely.get_coordinates(places).T)


def node_positions(study: Study, network: Network) -> Floats:
    """In the metres of `study.xy`, a row a node."""
    import shapely

    points, owner = shapely.get_coordinates(shapely.from_wkb(network.shapes), return_index=True)
    ends = network.segments[["start", "end"]].to_numpy()
    rows = np.arange(len(network.segments))
    degrees = np.zeros((ends.max() + 1, 2))
    degrees[ends[:, 0]] = points[np.searchsorted(owner, rows)]
    degrees[ends[:, 1]] = points[np.searchsorted(owner, rows, side="right") - 1]
    return study.crs.to_metres(*degrees.T)


def site_metres(xy: Floats) -> Floats:
    """How much each lone site weighs beside a metre of street: a typical place's sites weigh its width."""
    tree = scipy.spatial.KDTree(xy)
    share = 1 / tree.query_ball_point(xy, _SAME_VIEW_METRES, return_length=True)
    views_in_place = share * tree.query_ball_point(xy, WIDEST_PLACE_METRES / 2, return_length=True)
    return np.asarray(WIDEST_PLACE_METRES * share / np.median(views_in_place))


def segment_metres(study: Study, network: Network) -> Floats:
    """Each segment's weight in a mean or a sum: its length, or `site_metres`. Never show it as a length."""
    metres = network.segments["length_m"].to_numpy(float, copy=True)
    is_lone = network.is_lone
    if is_lone.any():
        metres[is_lone] = site_metres(segment_middles(study, network)[is_lone])
    return metres
