"""Placing a layer's points along the segments."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.network.network import Network
from streetsense.network.walkways import Floats, Rows
from streetsense.study.store import Study

if TYPE_CHECKING:
    import geopandas as gpd

# Lines are sampled at about this spacing, which is well under that of lamps.
_STEP_METRES = 10.0
# A point within this share of a line's end is at that end, up to rounding.
_AT_THE_END = 1e-9


def layer_metres(study: Study, layer: "gpd.GeoDataFrame") -> Floats:
    """A layer's points, in the metres of `study.xy`."""
    return study.crs.to_metres(*shapely.get_coordinates(layer.geometry.to_numpy()).T)


class SegmentLines:
    """A network's `shapes` in metres, also as short steps of equal length along each."""

    def __init__(self, study: Study, network: Network) -> None:
        self.shapes = study.crs.shapes_in_metres(shapely.from_wkb(network.shapes))
        self.lengths = shapely.length(self.shapes)
        self.is_lone = network.is_lone
        self._steps = np.maximum(np.ceil(self.lengths / _STEP_METRES), 1).astype(np.intp)
        self.step_rows = np.repeat(np.arange(len(self.shapes)), self._steps)
        self.step_metres = (self.lengths / self._steps)[self.step_rows]

    @cached_property
    def step_middles(self) -> Floats:
        """The middle of each step, in metres. A lone site is one step, of no length."""
        rows = self.step_rows
        turn = np.arange(len(rows)) - (np.cumsum(self._steps) - self._steps)[rows]
        places = self.shapes[rows]
        on_line = ~self.is_lone[rows]
        metres = (turn + 0.5) * self.step_metres
        places[on_line] = shapely.line_interpolate_point(places[on_line], metres[on_line])
        return np.asarray(shapely.get_coordinates(places))

    def share_of_steps(self, is_true: NDArray[np.bool_]) -> Floats:
        """For each segment, the share of its steps that are flagged."""
        return np.asarray(np.bincount(self.step_rows, is_true) / self._steps)

    def nearest(self, points: Floats, radius_m: float) -> Rows:
        """The row of the line nearest to each point, or -1 if none is within the radius."""
        pairs = self._pairs(points, radius_m).drop_duplicates("point")
        rows = np.full(len(points), -1)
        rows[pairs["point"]] = pairs["row"]
        return rows

    def positions(self, points: Floats, radius_m: float, streets: Rows) -> tuple[Rows, Floats]:
        """Where each point is on each street within the radius: a row, and the share of the way along."""
        pairs = self._pairs(points, radius_m)
        rows = pairs["row"].to_numpy()
        places = shapely.points(points[pairs["point"]])
        shares = shapely.line_locate_point(self.shapes[rows], places, normalized=True)
        # A point beyond a segment's end is not at that end if it stands beside the street's next segment.
        is_nearest = ~pairs.assign(street=streets[rows]).duplicated(["point", "street"]).to_numpy()
        is_kept = is_nearest | ((shares > _AT_THE_END) & (shares < 1 - _AT_THE_END))
        return rows[is_kept], shares[is_kept]

    def _pairs(self, points: Floats, radius_m: float) -> pd.DataFrame:
        """Each `point` with the `row` of each line within the radius, the nearest first."""
        lines = np.flatnonzero(~self.is_lone)
        places = shapely.points(points)
        line, point = shapely.STRtree(places).query(self.shapes[lines], "dwithin", radius_m)
        order = np.argsort(shapely.distance(places[point], self.shapes[lines[line]]), kind="stable")
        return pd.DataFrame({"point": point[order], "row": lines[line[order]]})

    def totals(self, rows: Rows, weights: Floats) -> Floats:
        """Each segment's sum of the weights in its row. Those of row -1 are dropped."""
        return np.bincount(rows + 1, weights, len(self.shapes) + 1)[1:].astype(float)

    def around_lone_sites(self, points: Floats, weights: Floats, radius_m: float) -> Floats:
        """For each site that stands alone, the sum of the weights within the radius of it. Lines get 0."""
        lone = np.flatnonzero(self.is_lone)
        site, point = shapely.STRtree(shapely.points(points)).query(self.shapes[lone], "dwithin", radius_m)
        return self.totals(lone[site], weights[point])
