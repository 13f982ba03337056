"""The world's towns, villages and city quarters, from GeoNames, and where a point lies from the nearest."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.geo.projection import METRES_A_DEGREE
from streetsense.system.folders import BUNDLED

TOWNS = BUNDLED / "places" / "cities.parquet"
# Positions are stored as whole numbers of these parts of a degree, which halves the file.
PARTS_OF_A_DEGREE = 1000
_COMPASS_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
# A town's own position is good to about a kilometre, so no shorter distance from it is stated.
_NEAR_METRES = 1500.0
_FURTHEST_METRES = 15_000.0
# A point some way from the middle of a city of this many thousand people is still in that city.
_LARGE_CITY_THOUSANDS = 500

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Locality:
    """A `town` at `lon` and `lat`, and a point's `way` from it: "near", or such as "2 km north of"."""

    way: str
    town: str
    lon: float
    lat: float
    is_large: bool

    @property
    def words(self) -> str:
        """To end a name: "near Nilópolis", or "2 km west of central London"."""
        return f"{self.way} {'central ' if self.is_large else ''}{self.town}"

    @property
    def in_full(self) -> str:
        """To stand alone: "About 2 km west of the centre of London"."""
        return f"{'Near' if self.way == 'near' else f'About {self.way}'} the centre of {self.town}"


def localities(degrees: _Floats) -> list[Locality | None]:
    """For each row of longitude and latitude, where it lies from the nearest town, if any is within reach."""
    table = towns()
    lons, lats = table["lon"].to_numpy(), table["lat"].to_numpy()
    reach = _FURTHEST_METRES / METRES_A_DEGREE
    found: list[Locality | None] = []
    for lon, lat in degrees:
        band = np.arange(*np.searchsorted(lats, [lat - reach, lat + reach]))
        east = ((lon - lons[band] + 180) % 360 - 180) * np.cos(np.radians(lat))
        offsets = METRES_A_DEGREE * np.column_stack([east, lat - lats[band]])
        metres = np.hypot(*offsets.T)
        if metres.min(initial=np.inf) > _FURTHEST_METRES:
            found.append(None)
            continue
        at = int(metres.argmin())
        [point] = compass_points(offsets[[at]])
        way = "near" if metres[at] < _NEAR_METRES else f"{metres[at] / 1000:.0f} km {point} of"
        row = int(band[at])
        is_large = bool(table["thousands"].iat[row] > _LARGE_CITY_THOUSANDS)
        found.append(Locality(way, table["name"].iat[row], float(lons[row]), float(lats[row]), is_large))
    return found


def compass_points(offsets: _Floats) -> list[str]:
    """Such as "north-east", for each row of metres east and north."""
    return [compass_point(bearing) for bearing in np.degrees(np.arctan2(offsets[:, 0], offsets[:, 1]))]


def compass_point(bearing: float) -> str:
    """The nearest to this many degrees clockwise from north."""
    return _COMPASS_POINTS[round(bearing / 360 * len(_COMPASS_POINTS)) % len(_COMPASS_POINTS)]


def towns_within(west: float, south: float, east: float, north: float) -> pd.DataFrame:
    """The `towns` in these degrees, largest first."""
    table = towns()
    is_within = table["lon"].between(west, east) & table["lat"].between(south, north)
    return table[is_within].sort_values("thousands", ascending=False, kind="stable")


@cache
def towns() -> pd.DataFrame:
    """Each one's `country`, `name`, `lat`, `lon` and `thousands` of people, from south to north."""
    table = pd.read_parquet(TOWNS).sort_values("lat", kind="stable", ignore_index=True)
    return table.assign(lat=table["lat"] / PARTS_OF_A_DEGREE, lon=table["lon"] / PARTS_OF_A_DEGREE)
