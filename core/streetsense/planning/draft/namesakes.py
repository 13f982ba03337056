"""No two schemes of a draft share a name, so that a committee can tell which one is meant."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.planning.naming import longer_names
from streetsense.planning.stored import Row
from streetsense.planning.typed import plain_words
from streetsense.study.store import Study


def tell_apart(study: Study, schemes: Sequence[Row]) -> None:
    """A name that the planner typed stays, as does the first scheme's. A later one says where it lies."""
    holders: dict[str, Row] = {}
    for row in sorted(schemes, key=lambda row: not row["own_name"]):
        namesake = holders.get(plain_words(row["name"]))
        if namesake and row["own_name"]:
            raise InputError(
                f"Schemes {namesake['rank']} and {row['rank']} would both be called {row['name'][:60]!r}: "
                "give one of them another name."
            )
        if namesake:
            noun = "part" if row["length_m"] else "site"
            names = longer_names(row["name"], _offset(study, row, namesake), noun)
            taken = {plain_words(each["name"]) for each in schemes}
            row["name"] = next(name for name in names if plain_words(name) not in taken)
        holders[plain_words(row["name"])] = row


def keep_ending(row: Row, earlier_name: str, proposed: list[Row]) -> None:
    """A proposal stays the "southern site" once its namesake has gone, and swaps names with any new one."""
    if earlier_name.startswith(f"{row['name']}, "):
        for other in proposed:
            if other["name"] == earlier_name:
                other["name"] = row["name"]
        row["name"] = earlier_name


def _offset(study: Study, row: Row, other: Row) -> NDArray[np.float64]:
    """The metres east and north at which one scheme lies from the other."""
    middles = shapely.centroid(shapely.from_wkt([row["geometry"], other["geometry"]]))
    xy = shapely.get_coordinates(study.crs.shapes_in_metres(middles))
    return np.asarray(xy[0] - xy[1])
