"""Where on Earth some points lie, in words, with no service asked."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pyproj import Geod

from streetsense.geo.projection import Plane
from streetsense.geo.towns import compass_point, towns

_MOST_REGIONS = 4
_NEAR_METRES = 15_000
_SUBURB_METRES = 8_000
_CITY_THOUSANDS = 50


def whereabouts(lon: ArrayLike, lat: ArrayLike) -> str:
    """Such as "around 48.306° N, 14.286° E, near Linz (Austria), over 9 km"."""
    degrees = np.column_stack([lon, lat]).astype(float)
    plane = Plane(*degrees.T)
    regions = plane.regions_of(*degrees.T)
    xy = plane.to_metres(*degrees.T)
    sizes = np.bincount(regions)
    phrases = []
    for region in range(min(len(sizes), _MOST_REGIONS)):
        inside = xy[regions == region]
        middle = np.hypot(*(inside - np.median(inside, axis=0)).T).argmin()
        x, y = degrees[regions == region][middle]
        place = f"around {abs(y):.3f}° {'SN'[int(y >= 0)]}, {abs(x):.3f}° {'WE'[int(x >= 0)]}"
        across = f", over {rough_length(width)}" if (width := np.ptp(inside, axis=0).max()) >= 1 else ""
        how_many = f"{sizes[region]:,} " if len(sizes) > 1 else ""
        phrases.append(f"{how_many}{place}, {_from_a_city(x, y)}{across}")
    if len(sizes) == 1:
        return phrases[0]
    if len(sizes) > len(phrases):
        phrases.append("and others")
    return f"in {len(sizes):,} regions: " + "; ".join(phrases)


def rough_length(metres: float) -> str:
    """To two figures, in metres or kilometres."""
    rounded = float(f"{metres:.2g}")
    return f"{rounded:.0f} m" if rounded < 1000 else f"{rounded / 1000:,g} km"


def _from_a_city(lon: float, lat: float) -> str:
    cities = _cities()
    here = np.broadcast_to([lon, lat], (len(cities), 2))
    bearings, _, metres = Geod(ellps="WGS84").inv(cities["lon"].to_numpy(), cities["lat"].to_numpy(), *here.T)
    # A large city a little farther off tells more than its suburb.
    best = int(np.argmin((metres + _SUBURB_METRES) / cities["thousands"].to_numpy() ** (1 / 3)))
    name = f"{cities['name'][best]} ({cities['country'][best]})"
    if metres[best] < _NEAR_METRES:
        return f"near {name}"
    return f"{rough_length(metres[best])} {compass_point(bearings[best])} of {name}"


@cache
def _cities() -> pd.DataFrame:
    """The towns that are widely known: the large ones, and each country's largest."""
    table = towns()
    is_largest = table["thousands"] == table.groupby("country")["thousands"].transform("max")
    return table[is_largest | (table["thousands"] > _CITY_THOUSANDS)].reset_index(drop=True)
