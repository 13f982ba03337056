"""The area that a register of points covers. Outside it, no record is not a zero."""

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Finer detail does not change an outline, and would slow it.
_GRID_METRES = 20.0
# A surrounded void may be this many times as wide as a bay in the outline, and no enclave.
_HOLE_FACTOR = 2.5


class Coverage:
    """The alpha shape of some points in metres (Edelsbrunner, Kirkpatrick and Seidel 1983)."""

    def __init__(self, points: Floats) -> None:
        self._nearest = scipy.spatial.KDTree(points)
        cells = np.floor((points - points.min(axis=0)) / _GRID_METRES).astype(np.int64)
        corners = points[np.unique(cells[:, 0] * 2**32 + cells[:, 1], return_index=True)[1]]
        self._origin = corners.mean(axis=0)
        self._mesh = None
        self._radii = np.empty(0)
        if np.linalg.matrix_rank(corners - self._origin, tol=1e-3) == 2:
            self._mesh = scipy.spatial.Delaunay(corners - self._origin)
            self._radii = _circumradii(self._mesh.points[self._mesh.simplices])

    @property
    def usual_radius_m(self) -> float:
        """The median radius of the empty circles between the points; 0 if they span no area."""
        return float(np.median(self._radii)) if len(self._radii) else 0.0

    def holds(self, places: Floats, *, radius_m: float, margin_m: float) -> NDArray[np.bool_]:
        """Which places are within the margin of a point, or in a void among them of at most this radius.

        A void that the points wholly surround may be somewhat wider.
        """
        distance = self._nearest.query(places, distance_upper_bound=max(_HOLE_FACTOR * radius_m, margin_m))[0]
        is_held = distance <= margin_m
        doubtful = np.flatnonzero(~is_held & np.isfinite(distance))
        if self._mesh is not None and len(doubtful):
            triangle = self._mesh.find_simplex(places[doubtful] - self._origin)
            is_held[doubtful] = (triangle >= 0) & self._are_inside(self._mesh.neighbors, radius_m)[triangle]
        return np.asarray(is_held)

    def _are_inside(self, neighbours: NDArray[np.int32], radius_m: float) -> NDArray[np.bool_]:
        """Of each triangle. All that lies beyond the mesh counts as one more, wide, triangle."""
        beyond = len(neighbours)
        is_wide = np.append(self._radii > radius_m, True)
        one, other = np.repeat(np.arange(beyond), 3), np.where(neighbours < 0, beyond, neighbours).ravel()
        is_link = is_wide[one] & is_wide[other]
        links = scipy.sparse.coo_array((is_link[is_link], (one[is_link], other[is_link])), (beyond + 1,) * 2)
        void = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
        return np.asarray((void[:-1] != void[-1]) & (self._radii <= _HOLE_FACTOR * radius_m))


def _circumradii(triangles: Floats) -> Floats:
    """The product of each triangle's sides over four times its area."""
    sides = triangles - np.roll(triangles, 1, axis=1)
    twice_area = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0])
    return np.asarray(np.linalg.norm(sides, axis=2).prod(axis=1) / np.maximum(2 * twice_area, 1e-9))
