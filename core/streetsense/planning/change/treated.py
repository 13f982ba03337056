"""Schemes from a file, and which revisits lie in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.geo.projection import WGS84, Plane
from streetsense.planning.change.revisited import Revisits
from streetsense.planning.saved import built_schemes, saved_plans
from streetsense.study.formats.columns import find_column
from streetsense.study.formats.dates import parse_dates
from streetsense.study.intake.layers import name_column_of, shapes_in
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions, load_table

UNTREATED, LEFT_OUT = -1, -2
# Half a wide street, and the drift of GPS.
_ON_LINE_METRES = 25.0
# Works can be seen from this far, so such a revisit is no fair comparison.
IN_SIGHT_METRES = 40.0
# Far more than a city builds between two surveys. Each scheme is compared with the whole city.
MOST_SCHEME_ROWS = 5_000
_BUILT_NAMES = ("built", "date_built", "built_date", "built_on", "completed", "completion_date", "finished")


@dataclass(frozen=True)
class Treatment:
    """`of_pair` is each revisit's row in `schemes`, `UNTREATED` or `LEFT_OUT`.

    `schemes` has `name`, `built`, its shape, and how many revisits were `mistimed`: not across that day.
    """

    schemes: gpd.GeoDataFrame
    of_pair: NDArray[np.intp]


def read_schemes(
    source: Path | str | pd.DataFrame,
    *,
    crs: str | None = None,
    datum: str = "wgs84",
    options: ReadOptions | None = None,
) -> gpd.GeoDataFrame:
    """Lines or areas with a `name` and the day that each was `built`, if the file says."""
    table = load_table(source, options)
    if len(table.frame) > MOST_SCHEME_ROWS:
        raise InputError(
            f"{table.name} has {len(table.frame):,} rows of schemes, and the limit is {MOST_SCHEME_ROWS:,}. "
            "Keep only the works that were built in this city, and join the parts of each."
        )
    shapes = shapes_in(table, crs=crs, datum=datum)
    cells = pd.DataFrame(table.frame).drop(columns=shapes.name).loc[shapes.index]
    built = find_column(cells, *_BUILT_NAMES)
    scheme = find_column(cells, "scheme", "scheme_name", "scheme_id")
    name = scheme or name_column_of(cells.drop(columns=built or []))
    numbered = pd.Series([f"Scheme {number + 1}" for number in range(len(cells))], cells.index)
    columns = {
        "name": cells[name].astype("str").fillna(numbered) if name else numbered,
        "built": parse_dates(cells[built]) if built else pd.Series(pd.NaT, cells.index),
    }
    if built and len(unread := cells[built][columns["built"].isna()].replace("", None).dropna()):
        raise InputError(
            f"{str(unread.iloc[0])[:40]!r} in row {unread.index[0]} of {table.name} is not a date. "
            f"Under {built}, give the day of each scheme that was built, and leave the others empty."
        )
    schemes = gpd.GeoDataFrame(columns, geometry=shapes.rename("geometry"), crs=WGS84)
    # A street's name may recur in unrelated works, but a scheme's joins its parts.
    if scheme:
        schemes = schemes.dissolve(["name", "built"], sort=False, dropna=False, as_index=False)
    return schemes.reset_index(drop=True)


def plan_schemes(studies: Sequence[Study], plan: str) -> gpd.GeoDataFrame:
    """The schemes that are marked as built in a plan that was saved with either study."""
    study = next((study for study in studies if plan in saved_plans(study)), studies[0])
    schemes = built_schemes(study, plan)
    if schemes.empty:
        raise NotEnoughDataError(
            f"No scheme of {plan} is marked as built: mark those that were, with the day."
        )
    return schemes


def place_schemes(revisits: Revisits, schemes: gpd.GeoDataFrame, plane: Plane) -> Treatment:
    """A revisit is a scheme's if it lies in its area or along its line, and spans the day it was built."""
    pairs = revisits.pairs
    parts, owner = shapely.get_parts(plane.shapes_in_metres(schemes.geometry), return_index=True)
    points = shapely.points(pairs[["x", "y"]].to_numpy())
    part, pair = shapely.STRtree(points).query(parts, "dwithin", distance=IN_SIGHT_METRES)
    of_pair = np.full(len(pairs), UNTREATED)
    of_pair[pair] = LEFT_OUT

    kinds = shapely.get_dimensions(parts)
    grounds = np.where(kinds == 2, parts, shapely.buffer(parts, _ON_LINE_METRES, cap_style="flat"))
    grounds = np.where(kinds == 0, shapely.buffer(parts, _ON_LINE_METRES), grounds)
    shapely.prepare(grounds)
    is_in = shapely.intersects(grounds[part], points[pair])
    segment = pairs["segment"].to_numpy()[pair]
    if revisits.network.source != "sites":
        # The mouth of a side street is near the line too, but runs across it.
        is_on_line = (segment >= 0) & ~revisits.network.is_lone[segment]
        asked = np.flatnonzero(is_in & (kinds[part] == 1) & is_on_line)
        streets = plane.shapes_in_metres(shapely.from_wkb(revisits.network.shapes.to_numpy()[segment[asked]]))
        turn = _direction(streets, points[pair[asked]]) - _direction(parts[part[asked]], points[pair[asked]])
        is_in[asked] = np.cos(2 * turn) > 0
    scheme, pair = owner[part[is_in]], pair[is_in]
    if not len(pair):
        raise NotEnoughDataError(
            "No revisit lies in any of the schemes: check that they are in this city, and survey them again."
        )
    built = schemes["built"].to_numpy("datetime64[D]")[scheme]
    first, second = (pairs[f"date_{side}"].to_numpy("datetime64[D]")[pair] for side in ("before", "after"))
    is_mistimed = (first > built) | (second < built)
    # Among schemes that have dates, as in an exported plan, one that has none is still to be built.
    is_mistimed |= np.isnat(built) & schemes["built"].notna().any()
    if is_mistimed.all():
        raise NotEnoughDataError(
            "No scheme was built between its two surveys: check their dates, and which survey is first."
        )
    of_pair[pair[~is_mistimed]] = scheme[~is_mistimed]
    mistimed = np.bincount(scheme[is_mistimed], minlength=len(schemes))
    return Treatment(schemes[["name", "built", "geometry"]].assign(mistimed=mistimed), of_pair)


def _direction(lines: NDArray[np.object_], points: NDArray[np.object_]) -> NDArray[np.float64]:
    """In radians, of each line over the twenty metres nearest to its point."""
    along = shapely.line_locate_point(lines, points)
    back, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines, np.maximum(along + step, 0)))
        for step in (-10, 10)
    )
    return np.asarray(np.arctan2(*(ahead - back).T))
