"""How scores fall on kinds of street: by road class, and in low-income areas against the others."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from streetsense.errors import NotEnoughDataError, check_choice
from streetsense.estimation.matrices import Labels
from streetsense.estimation.summaries import against_rest
from streetsense.geo.areas import holding_areas
from streetsense.grammar import listed
from streetsense.measures import Measure
from streetsense.network.estimates import drives_on, street_estimates
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.walkways import segment_middles
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

Grouping = Literal["road_class", "income"]
LOW_INCOME = "low-income areas"
OTHER = "other areas"
# Where the population layer is of points, a segment takes the nearest that is within this distance.
_NEAREST_METRES = 300.0
_COUNTS = ["segments", "length_m", "sites", "drives", "outings"]
_VALUES = ["mean", "low", "high", "gap", "gap_low", "gap_high"]


@dataclass(frozen=True)
class Groups:
    """`table` has a row a `group`: its counts, then the `mean` of its segments' estimates by their length.

    `low` and `high` are that mean's 95% range. Its `gap` to all the others has `gap_low` and `gap_high`.
    """

    table: pd.DataFrame
    measure: Measure
    note: str

    @property
    def sides(self) -> pd.Series:
        """How each group stands beside the rest, in words that agree with its gap's range."""
        table = self.table
        cases = [table["gap"].isna(), table["gap_low"] > 0, table["gap_high"] < 0]
        words = np.select(cases, ["Nothing to compare with", "Higher", "Lower"], "No clear difference")
        return pd.Series(words, table.index)

    @property
    def finding(self) -> str:
        """The answer in one sentence. It speaks of a gap only where the table finds one."""
        label = self.measure.label
        names = self.table["group"].str.replace("_", " ")
        if len(names) < 2:
            return f"Only one kind of street has data ({names.iloc[0]}), so there is nothing to compare."
        if len(names) == 2:
            return self._between_two(names)
        parts = [
            f"{side.lower()} than elsewhere on these streets: {listed(names[self.sides == side])}"
            for side in ("Lower", "Higher")
            if (self.sides == side).any()
        ]
        if not parts:
            return f"{label} shows no clear difference between these kinds of street."
        return f"{label} is {'; and '.join(parts)}."

    def _between_two(self, names: pd.Series) -> str:
        lower = self.table.iloc[0]
        show = self.measure.format
        spread = f"95% range {show(-lower['gap_high'])} to {show(-lower['gap_low'])}"
        if self.sides.iloc[0] == "Lower":
            return (
                f"{self.measure.label} is lower for {names.iloc[0]} than for {names.iloc[1]}, "
                f"by {show(-lower['gap'])} ({spread})."
            )
        return f"{self.measure.label} shows no clear gap between {names.iloc[0]} and {names.iloc[1]}."


def scores_by_group(study: Study, column: str, by: Grouping, *, progress: Progress = silent) -> Groups:
    """One of the study's measures on each kind of street, the lowest first."""
    check_choice(by, get_args(Grouping), "grouping")
    study.require(column)
    network = study_network(study, progress=progress)
    if by == "income":
        groups, areas, note = income_groups(study, network)
    else:
        groups, note = _road_classes(study, network)
        areas = None
    of_segment, names = pd.factorize(groups.mask(groups == ""))
    estimates = street_estimates(study, column, progress=progress)
    if (of_segment[estimates.fit.seen.index] < 0).all():
        raise NotEnoughDataError(f"No site of {study.name} with a value stands on such a street: add photos.")
    table = against_rest(estimates, of_segment, areas)
    drives = drives_on(study, np.append(of_segment, -1)[network.of_site], len(names))
    table = table.assign(group=names[table.index], drives=drives, mean=table["estimate"])
    table = table[["group", *_COUNTS, *_VALUES]].sort_values("mean", ignore_index=True)
    return Groups(table, study.describe(column), " ".join([note, *estimates.notes]))


def _road_classes(study: Study, network: Network) -> tuple[pd.Series, str]:
    classes = network.segments["road_class"].str.removesuffix("_link")
    if (classes == "").all():
        raise NotEnoughDataError(
            f"{study.name} has no road classes: add streets from OpenStreetMap, or a file that has them.",
            command="layer",
        )
    return classes, "Ramps count with their road. Only walkable streets count."


def income_groups(study: Study, network: Network) -> tuple[pd.Series, Labels, str]:
    """Each segment's group and its area in the population layer, and what the groups mean."""
    from scipy.spatial import KDTree

    layer = study.layer("population")
    layer = None if layer is None else layer[layer["low_income"].notna() & (layer["people"] > 0)]
    if layer is None or layer.empty:
        raise NotEnoughDataError(
            f"Nothing says where incomes are low in {study.name}: add a population layer with that column.",
            command="layer",
        )
    middles = segment_middles(study, network)
    area = holding_areas(study.crs.shapes_in_metres(layer.geometry), middles)
    points = np.flatnonzero(layer.geom_type == "Point")
    if len(points):
        at = study.crs.to_metres(*layer.iloc[points].get_coordinates().to_numpy().T)
        gap, nearest = KDTree(at).query(middles)
        area = np.where((area < 0) & (gap <= _NEAREST_METRES), points[nearest], area)
    share = layer["low_income"].to_numpy()
    average = np.average(share, weights=layer["people"])
    counts = network.segments["walkable"] & (area >= 0)
    groups = pd.Series(np.where(share[area] > average, LOW_INCOME, OTHER)).where(counts, "")
    note = (
        f"Low-income areas are those where more than {average:.0%} of residents have a low income, which is "
        "the share around the study as a whole. Only walkable streets count."
    )
    return groups, area, note
