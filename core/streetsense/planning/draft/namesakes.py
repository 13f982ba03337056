"""No two schemes of a draft share a name, so that a committee can tell which one is meant."""

from collections.abc import Sequence
from itertools import chain, count

import numpy as np
import shapely

from streetsense.errors import InputError
from streetsense.planning.naming import compass_points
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
            endings = chain([f"{_side(study, row, namesake)}ern {noun}"], (f"{noun} {n}" for n in count(2)))
            names = (f"{row['name']}, {ending}" for ending in endings)
            taken = {plain_words(each["name"]) for each in schemes}
            row["name"] = next(name for name in names if plain_words(name) not in taken)
        holders[plain_words(row["name"])] = row


def _side(study: Study, row: Row, other: Row) -> str:
    """Such as "north-east", if one scheme lies that way from the other."""
    middles = shapely.centroid(shapely.from_wkt([row["geometry"], other["geometry"]]))
    xy = shapely.get_coordinates(study.crs.shapes_in_metres(middles))
    return compass_points(np.atleast_2d(xy[0] - xy[1]))[0]
