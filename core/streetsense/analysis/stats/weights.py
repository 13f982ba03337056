"""Who counts as whose neighbour. Links are sparse 0/1 matrices in which nothing is its own neighbour."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from streetsense.errors import InputError

MOST_NEIGHBOURS = 2000
MOST_LINKS = 30_000_000
# About this many evenly spread sites are enough to judge how dense all are.
_SAMPLED_SITES = 2000


def nearest_links(xy: NDArray[np.float64], count: int) -> scipy.sparse.csr_array:
    """Link each site to its `count` nearest. Other sites at the same spot are neighbours like any other."""
    sites = len(xy)
    most = min(sites - 1, MOST_NEIGHBOURS, MOST_LINKS // sites)
    if not 1 <= count <= most:
        raise InputError(f"With {sites:,} sites, choose from 1 to {most:,} neighbours, not {count:,}.")
    found = scipy.spatial.KDTree(xy, balanced_tree=False).query(xy, k=count + 1, workers=-1)[1]
    # Among sites at one spot, a site can come anywhere in its own list, or not be in it at all.
    own = found == np.arange(sites)[:, None]
    own[~own.any(axis=1), -1] = True
    starts = np.arange(0, sites * count + 1, count)
    return scipy.sparse.csr_array((np.ones(sites * count), found[~own], starts), shape=(sites, sites))


def usual_radius_m(xy: NDArray[np.float64], count: int) -> float:
    """A round distance within which the middle site has about `count` others."""
    tree = scipy.spatial.KDTree(xy, balanced_tree=False)
    gaps = tree.query(xy[:: max(1, len(xy) // _SAMPLED_SITES)], k=[min(count + 1, len(xy))])[0]
    return max(10.0, float(f"{np.median(gaps):.2g}"))


def band_links(xy: NDArray[np.float64], metres: float) -> scipy.sparse.csr_array:
    """Link sites that are at most `metres` apart."""
    if not 0 < metres < np.inf:
        raise InputError("The distance must be above zero: give it in metres, such as 400.")
    tree = scipy.spatial.KDTree(xy, balanced_tree=False)
    counts = tree.query_ball_point(xy[:: max(1, len(xy) // _SAMPLED_SITES)], metres, return_length=True) - 1
    if counts.max() > MOST_NEIGHBOURS or counts.mean() * len(xy) > MOST_LINKS:
        raise InputError(
            f"Within {metres:,.0f} m a site has up to {counts.max():,} neighbours, which is too many for "
            "a study of this size: choose a shorter distance."
        )
    pairs = tree.query_pairs(metres, output_type="ndarray")
    one_way = scipy.sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(xy), len(xy)))
    return one_way + one_way.T


def cell_links(cells: Sequence[str]) -> scipy.sparse.csr_array:
    """Link H3 cells that share an edge."""
    from libpysal.graph import Graph

    return _as_links(Graph.build_h3(list(cells)).sparse)


def touching_links(shapes: NDArray[np.object_]) -> scipy.sparse.csr_array:
    """Link polygons, in metres, that touch. Drawn boundaries seldom meet exactly, so 10 m is forgiven."""
    import geopandas as gpd
    from libpysal.graph import Graph

    return _as_links(Graph.build_fuzzy_contiguity(gpd.GeoSeries(shapes), buffer=5).sparse)


def _as_links(weights: scipy.sparse.sparray) -> scipy.sparse.csr_array:
    # libpysal marks an island with a zero on the diagonal.
    return scipy.sparse.csr_array(weights > 0, dtype=float)
