"""Schemes from a file, and which revisits lie in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.geo.projection import WGS84, Plane
from streetsense.network.spots import rows_at
from streetsense.planning.baseline import Baseline
from streetsense.planning.change.revisited import Revisits
from streetsense.planning.saved import built_schemes, open_plan, saved_plans
from streetsense.study.formats.columns import words
from streetsense.study.intake.coordinates import Placement
from streetsense.study.intake.declaring import read_roles
from streetsense.study.intake.layers import LayerFile
from streetsense.study.intake.roles import Declaration, Reading
from streetsense.study.intake.rows import dates_of, kept_rows, texts_of
from streetsense.study.intake.shapes import shapes_in
from streetsense.study.layers import how_it_was_read
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions, load_table

UNTREATED = -1
LEFT_OUT = -2
# Blocks, without which there is nothing to compare the schemes with.
FEWEST_UNTREATED = 5
# Half a wide street, and the drift of GPS.
_ON_LINE_METRES = 25.0
# Works can be seen from this far, so such a revisit is no fair comparison.
IN_SIGHT_METRES = 40.0
# Far more than a city builds between two surveys. Each scheme is compared with the whole city.
MOST_SCHEME_ROWS = 5_000


@dataclass(frozen=True)
class Treatment:
    """`of_pair` is each revisit's row in `schemes`, `UNTREATED` or `LEFT_OUT`.

    `schemes` has its number (`rank`), `name`, `built`, its shape, and how many revisits were `mistimed`: not
    across that day. `comparisons` counts the streets of a plan's baseline to which the comparison was kept.
    """

    schemes: gpd.GeoDataFrame
    of_pair: NDArray[np.intp]
    comparisons: int = 0


def open_schemes(
    source: Path | str | pd.DataFrame,
    *,
    placement: Placement | None = None,
    options: ReadOptions | None = None,
) -> LayerFile:
    """A file of schemes, before its columns have their roles."""
    table = load_table(source, replace(options or ReadOptions(), as_text=True))
    placement = placement or Placement()
    if len(table.frame) > MOST_SCHEME_ROWS:
        raise InputError(
            f"{table.name} has {len(table.frame):,} rows of schemes, and the limit is {MOST_SCHEME_ROWS:,}. "
            "Keep only the works that were built in this city, and join the parts of each."
        )
    return LayerFile("schemes", table, shapes_in(table, crs=placement.crs, datum=placement.datum))


def read_schemes(
    source: Path | str | pd.DataFrame,
    *,
    crs: str | None = None,
    datum: str = "wgs84",
    declared: Declaration | None = None,
    options: ReadOptions | None = None,
) -> gpd.GeoDataFrame:
    """Lines or areas with a `name` and the day that each was `built`, if the file says."""
    file = open_schemes(source, placement=Placement(crs=crs, datum=datum), options=options)
    declared = declared or Declaration()
    return schemes_of(file, read_roles(file.cells, "schemes", declared, file=file.table.name), declared)


def schemes_of(file: LayerFile, reading: Reading, declared: Declaration) -> gpd.GeoDataFrame:
    """The file's schemes, once their roles are settled. `attrs["notes"]` says how they were read."""
    reading.require_answers()
    reading.notes += file.table.notes
    cells = file.cells.loc[file.shapes.index]
    cells = cells[kept_rows(cells, reading, declared, file=file.table.name)]
    names, ids, days = (texts_of(cells, reading, role) for role in ("name", "id", "date"))
    built = dates_of(cells, reading)
    if len(unread := days[built.isna() & (days != "")]):
        raise InputError(
            f"{unread.iloc[0][:40]!r} in row {unread.index[0]} of {file.table.name} is not a date. Under "
            f"{reading.columns['date']}, give the day of each built scheme, and leave the others empty."
        )
    # A street's name may recur in unrelated works, but a scheme's name or id joins its parts.
    is_scheme_name = "scheme" in words(reading.columns.get("name", ""))
    keys = ids if "id" in reading.columns or not is_scheme_name else names
    part_of = pd.factorize(keys.mask(keys == "", "row " + cells.index.astype("str")))[0]
    names = names.mask(names == "", ids)
    names = names.mask(names == "", [f"Scheme {number + 1}" for number in part_of])
    columns = {"name": names, "built": built, "part_of": part_of}
    schemes = gpd.GeoDataFrame(columns, geometry=file.shapes[cells.index].to_numpy(), crs=WGS84)
    if schemes["part_of"].duplicated().any():
        schemes = schemes.dissolve(["part_of", "built"], sort=False, dropna=False, as_index=False)
    schemes = schemes[["name", "built", "geometry"]].reset_index(drop=True)
    sentences = " ".join(how_it_was_read(reading))
    schemes.attrs["notes"] = [f"{file.table.name}: {sentences}"] if sentences else []
    return schemes


def plan_schemes(studies: Sequence[Study], plan: str) -> gpd.GeoDataFrame:
    """The schemes that are marked as built in a plan that was saved with either study."""
    schemes = built_schemes(_keeper(studies, plan), plan)
    if schemes.empty:
        raise NotEnoughDataError(
            f"No scheme of {plan} is marked as built: mark those that were, with the day."
        )
    return schemes


def plan_baseline(studies: Sequence[Study], plan: str) -> Baseline | None:
    """What was fixed when that plan was adopted, less the comparison streets that have since had works.

    Those are the ones within sight of a built scheme of any plan. Plans of earlier releases have no baseline.
    """
    keeper = _keeper(studies, plan)
    adopted = open_plan(keeper, plan)
    baseline = adopted.baseline
    if not (baseline and baseline.comparisons):
        return baseline
    built = pd.concat([built_schemes(study) for study in studies])
    # What was built before the plan was adopted is part of its baseline.
    later = built[built["built"] >= pd.Timestamp(adopted.adopted)]
    streets = keeper.crs.shapes_in_metres(
        shapely.from_wkt([each.spot.shape for each in baseline.comparisons])
    )
    works = keeper.crs.shapes_in_metres(later.geometry) if len(later) else np.empty(0, object)
    is_clear = ~shapely.dwithin(streets[:, None], works, IN_SIGHT_METRES).any(axis=1)
    kept = list(compress(baseline.comparisons, is_clear))
    return replace(baseline, comparisons=kept, built_on=len(streets) - len(kept))


def _keeper(studies: Sequence[Study], plan: str) -> Study:
    return next((study for study in studies if plan in saved_plans(study)), studies[0])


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
    scheme = owner[part[is_in]]
    pair = pair[is_in]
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
    # A plan's schemes keep their numbers, and a file's are numbered as they come.
    schemes = schemes.assign(rank=schemes.get("rank", schemes.index + 1), mistimed=mistimed)
    return Treatment(schemes[["rank", "name", "built", "geometry", "mistimed"]], of_pair)


def with_comparison_streets(treatment: Treatment, revisits: Revisits, baseline: Baseline) -> Treatment:
    """Keep the comparison to the streets that the plan named, if most of them were revisited.

    They were chosen before anything was built, so nobody can have picked them for their change.
    """
    spots = [place.spot for place in baseline.comparisons]
    segment = revisits.pairs["segment"]
    is_untreated = treatment.of_pair == UNTREATED
    on_each = [
        segment.isin(rows).to_numpy() & is_untreated
        for rows in rows_at(revisits.street_study, revisits.network, spots)
    ]
    revisited = [is_on for is_on in on_each if is_on.any()]
    if 2 * len(revisited) <= len(spots):
        return treatment
    is_named = np.any(revisited, axis=0)
    if revisits.pairs["block"][is_named].nunique() < FEWEST_UNTREATED:
        return treatment
    of_pair = np.where(is_untreated & ~is_named, LEFT_OUT, treatment.of_pair)
    return replace(treatment, of_pair=of_pair, comparisons=len(revisited))


def _direction(lines: NDArray[np.object_], points: NDArray[np.object_]) -> NDArray[np.float64]:
    """In radians, of each line over the twenty metres nearest to its point."""
    along = shapely.line_locate_point(lines, points)
    back, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines, np.maximum(along + step, 0)))
        for step in (-10, 10)
    )
    return np.asarray(np.arctan2(*(ahead - back).T))
