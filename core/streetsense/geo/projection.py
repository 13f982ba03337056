"""From longitude and latitude to metres, in one place."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS, Geod, Transformer

from streetsense.errors import NotEnoughDataError

WGS84 = "EPSG:4326"
# Of latitude, near enough for a search radius.
METRES_A_DEGREE = 111_320

_RADIUS_METRES = 6_371_000
# Points share a projection unless a gap this wide parts them.
_REGION_GAP_METRES = 200_000
_CELL_METRES = 25_000
# No street runs this far between two vertices.
_LONGEST_STEP_METRES = 50_000


def local_crs(lon: ArrayLike, lat: ArrayLike) -> CRS:
    """A conformal projection in metres, centred on the points: true to 0.02% within 180 km of the centre."""
    if np.size(lon) == 0:
        raise NotEnoughDataError("There are no places to map: add at least one with coordinates.")
    centre_lon, centre_lat = _centre(lon, lat)
    return CRS.from_proj4(f"+proj=sterea +lat_0={centre_lat:.3f} +lon_0={centre_lon:.3f} +datum=WGS84")


class Plane(CRS):
    """Metres for points that may span cities. Each region has a local projection of its own.

    Distances within a region are true, and so are those from the fullest one, region 0, to the others.
    As a plain CRS it is region 0's, so convert with this module's functions rather than with `to_crs`.
    """

    def __init__(self, lon: ArrayLike, lat: ArrayLike) -> None:
        degrees = np.column_stack([lon, lat]).astype(float)
        regions = np.zeros(len(degrees), int)
        self._landmarks = degrees[:1]
        self._landmark_regions = regions[:1]
        if len(degrees) and np.ptp(degrees, axis=0).max() * METRES_A_DEGREE > _REGION_GAP_METRES / 2:
            regions, first = _regions(degrees)
            self._landmarks = degrees[first]
            self._landmark_regions = regions[first]
        members = np.split(degrees[np.argsort(regions, kind="stable")], np.bincount(regions).cumsum()[:-1])
        self._systems = [local_crs(*points.T) for points in members]
        super().__init__(self._systems[0].srs)
        centres = np.array([_centre(*points.T) for points in members]).round(3)
        bearings, _, metres = Geod(ellps="WGS84").inv(
            *np.broadcast_to(centres[0], centres.shape).T, *centres.T
        )
        self._offsets = metres[:, None] * np.column_stack(
            [np.sin(np.radians(bearings)), np.cos(np.radians(bearings))]
        )

    def regions_of(self, lon: ArrayLike, lat: ArrayLike) -> NDArray[np.intp]:
        """The region that each point is in or nearest to."""
        if len(self._systems) == 1:
            return np.zeros(np.size(lon), np.intp)
        return self._nearest(_in_space(self._landmarks), _in_space(np.column_stack([lon, lat])))

    def to_metres(self, lon: ArrayLike, lat: ArrayLike) -> NDArray[np.float64]:
        """Rows of x and y."""
        points = np.column_stack([lon, lat]).astype(float)
        regions = self.regions_of(lon, lat)
        for region in np.flatnonzero(np.bincount(regions)):
            rows = regions == region
            points[rows] = to_metres(*points[rows].T, crs=self._systems[region]) + self._offsets[region]
        return points

    def to_degrees(self, xy: NDArray[np.float64]) -> NDArray[np.float64]:
        """Rows of longitude and latitude."""
        if len(self._systems) == 1:
            return to_degrees(xy, self._systems[0])
        points = np.empty(xy.shape)
        regions = self._nearest(self.to_metres(*self._landmarks.T), xy)
        for region in np.unique(regions):
            rows = regions == region
            points[rows] = to_degrees(xy[rows] - self._offsets[region], self._systems[region])
        return points

    def shapes_in_metres(self, shapes: ArrayLike) -> NDArray[np.object_]:
        """Shapely geometries in WGS 84, on this plane."""
        import shapely

        return np.asarray(shapely.transform(np.asarray(shapes), lambda degrees: self.to_metres(*degrees.T)))

    def _nearest(self, landmarks: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.intp]:
        from scipy.spatial import KDTree

        return np.asarray(self._landmark_regions[KDTree(landmarks).query(np.nan_to_num(points))[1]])


def to_metres(lon: ArrayLike, lat: ArrayLike, *, crs: CRS | None = None) -> NDArray[np.float64]:
    """Rows of x and y in metres, in `crs` or else on the points' own plane."""
    crs = crs or Plane(lon, lat)
    if isinstance(crs, Plane):
        return crs.to_metres(lon, lat)
    transformer = _transformer(WGS84, crs)
    return np.column_stack(transformer.transform(np.asarray(lon, dtype=float), np.asarray(lat, dtype=float)))


def to_degrees(xy: NDArray[np.float64], crs: CRS) -> NDArray[np.float64]:
    """Rows of longitude and latitude for rows of x and y in `crs`."""
    if isinstance(crs, Plane):
        return crs.to_degrees(xy)
    return np.column_stack(_transformer(crs, WGS84).transform(xy[:, 0], xy[:, 1]))


@lru_cache
def _transformer(source: CRS | str, target: CRS | str) -> Transformer:
    """Making one takes longer than projecting a scheme. Each thread that uses it gets its own copy inside."""
    return Transformer.from_crs(source, target, always_xy=True)


def without_strays(degrees: NDArray[np.float64], line: NDArray[np.intp]) -> NDArray[np.intp]:
    """The rows of the vertices to keep, of lines that lie one after another. `line` numbers them.

    A vertex that a slip has put at 0, 0 is the outer end of a step that no street takes.
    """
    space = _in_space(degrees)
    kept = np.arange(len(degrees))
    remoteness = np.linalg.norm(space - np.median(space, axis=0), axis=1)
    while True:
        steps = np.linalg.norm(np.diff(space[kept], axis=0), axis=1)
        jumps = np.flatnonzero((steps > _LONGEST_STEP_METRES) & (np.diff(line[kept]) == 0))
        if not len(jumps):
            return kept
        kept = np.delete(kept, jumps + (remoteness[kept[jumps + 1]] > remoteness[kept[jumps]]))


def _centre(lon: ArrayLike, lat: ArrayLike) -> tuple[float, float]:
    # The mean direction keeps a city on the antimeridian in one piece.
    radians = np.radians(np.asarray(lon, dtype=float))
    centre_lon = np.degrees(np.arctan2(np.sin(radians).mean(), np.cos(radians).mean()))
    return float(centre_lon), float(np.asarray(lat, dtype=float).mean())


def _in_space(degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    lon, lat = np.radians(degrees).T
    return _RADIUS_METRES * np.column_stack(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    )


def _regions(degrees: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each point's region, numbered from the fullest, and the rows of a few points that cover them all."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    space = _in_space(degrees)
    cells = np.floor(space / _CELL_METRES).astype(np.int64) @ (1 << 20, 1 << 10, 1)
    _, first, cell_of = np.unique(cells, return_index=True, return_inverse=True)
    tree = KDTree(space[first])
    links = tree.sparse_distance_matrix(tree, _REGION_GAP_METRES, output_type="coo_matrix")
    regions = connected_components(links, directed=False)[1][cell_of]
    return np.argsort(np.argsort(-np.bincount(regions), kind="stable"))[regions], first
