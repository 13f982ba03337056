"""H3 cells: sites gathered into hexagons of about equal area."""

from dataclasses import dataclass

import h3.api.basic_int as h3
import numpy as np
from numpy.typing import ArrayLike, NDArray

RESOLUTIONS = range(11, -1, -1)


@dataclass(frozen=True)
class Hexagons:
    """The occupied cells' H3 `ids`, and for each site the position of its cell among them."""

    ids: NDArray[np.uint64]
    of_site: NDArray[np.intp]

    def means(self, values: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """Each cell's mean over the sites that have a value (NaN if none does), and their number."""
        numbers = np.asarray(values, dtype=float)
        known = np.isfinite(numbers)
        counts = np.bincount(self.of_site[known], minlength=len(self.ids))
        sums = np.bincount(self.of_site[known], numbers[known], minlength=len(self.ids))
        return sums / np.where(counts > 0, counts, np.nan), counts


def hexagons_of(lat: ArrayLike, lon: ArrayLike, *, resolution: int) -> Hexagons:
    """Gather points into the cells of one H3 resolution."""
    points = zip(np.asarray(lat).tolist(), np.asarray(lon).tolist(), strict=True)
    cells = np.fromiter((h3.latlng_to_cell(y, x, resolution) for y, x in points), np.uint64)
    return Hexagons(*np.unique(cells, return_inverse=True))


def cell_shapes(ids: ArrayLike, *, coverage: float = 1) -> NDArray[np.object_]:
    """Cells as polygons in WGS 84, shrunk about their middles to this share of their width."""
    import shapely

    corners = [h3.cell_to_boundary(cell) for cell in np.asarray(ids).tolist()]
    owners = np.repeat(np.arange(len(corners)), [len(ring) for ring in corners])
    degrees = np.array([corner for ring in corners for corner in ring]).reshape(-1, 2)[:, ::-1]
    middles = np.array([h3.cell_to_latlng(cell) for cell in np.asarray(ids).tolist()]).reshape(-1, 2)
    centres = middles[owners, ::-1]
    # A cell on the antimeridian stays on the side of its middle.
    offsets = (degrees - centres + 180) % 360 - 180
    shapes: NDArray[np.object_] = shapely.polygons(
        shapely.linearrings(centres + coverage * offsets, indices=owners)
    )
    return shapes


def width_m(resolution: int) -> float:
    """The mean distance between the centres of neighbouring cells."""
    return float(np.sqrt(3) * h3.average_hexagon_edge_length(resolution, "m"))


def fitting_resolution(
    xy: NDArray[np.float64], *, sites_a_cell: float = 2.5, most_cells: int = 12_000
) -> int:
    """The finest resolution whose cells are well filled and few enough, judged on squares of their area."""
    wanted = max(1, min(most_cells, len(xy) / sites_a_cell))
    sample = xy[:: max(1, len(xy) // 100_000)]
    for resolution in RESOLUTIONS:
        column, row = (
            np.floor(sample / np.sqrt(h3.average_hexagon_area(resolution, "m^2"))).astype(np.int64).T
        )
        if np.count_nonzero(np.diff(np.sort((column << 32) + row))) < wanted:
            break
    return resolution
