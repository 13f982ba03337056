"""Differences between two to four studies or districts, once their measures are on one footing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.clusters import DEFAULT_NEIGHBOURS, find_clusters
from streetsense.analysis.districts import too_few
from streetsense.analysis.drivers import Drivers, fit_drivers, study_drivers
from streetsense.analysis.features import explaining_columns, in_sentence, is_workable, require_workable
from streetsense.analysis.stats.autocorrelation import ALPHA, FEWEST_PLACES, autocorrelation
from streetsense.analysis.stats.weights import nearest_links
from streetsense.analysis.typologies import FEWEST_SITES, Typology, available_kinds, street_types
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.estimation.bootstrap import Estimate
from streetsense.estimation.offsets import driven_means, driven_sites, drives_of, gap_between
from streetsense.measures import DIMENSIONS, INDICES, Measure
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

DIFFERS = "differs"
MAY_DIFFER = "may differ"
NO_DIFFERENCE = "no clear difference"


@dataclass(frozen=True, eq=False)
class Side:
    """A study, or its `rows` in one district. `sites` may hold scores made for this comparison."""

    name: str
    study: Study
    rows: NDArray[np.intp]
    sites: pd.DataFrame
    is_rescored: bool = False

    @cached_property
    def xy(self) -> NDArray[np.float64]:
        return self.study.xy[self.rows]

    @property
    def is_whole(self) -> bool:
        """Whether it is a study just as it stands, whose stored analyses apply."""
        return not self.is_rescored and len(self.rows) == len(self.study.sites)

    def values(self, column: str) -> NDArray[np.float64]:
        return self.sites[column].to_numpy(dtype=float, na_value=np.nan)

    @cached_property
    def drives(self) -> NDArray[np.intp]:
        """Numbered as in the whole study."""
        return drives_of(self.study.sites)[self.rows]

    def means(self, columns: Sequence[str]) -> Estimate:
        values = self.sites[list(columns)].to_numpy(dtype=float, na_value=np.nan)
        return driven_means(self.xy, values, self.drives)


@dataclass(frozen=True, eq=False)
class Comparison:
    """`measures` are those that mean the same on every side. `notes` say what was rescored or withheld."""

    sides: tuple[Side, ...]
    measures: dict[str, Measure]
    notes: tuple[str, ...]
    key: str  # changes whenever a result would

    @property
    def main_columns(self) -> list[str]:
        """The scores and indices, or failing those whatever the sides share."""
        return [column for column in self.measures if column in (*DIMENSIONS, *INDICES)] or list(
            self.measures
        )

    def differences(self, columns: Sequence[str]) -> pd.DataFrame:
        """A row for each measure and pair of sides: first minus second, its 95% range, and a sentence.

        "differs" is said only of what survives Holm's correction: for all the main columns together, or for
        all the others. So a gap has one verdict, whichever columns are asked for.
        """
        if lacking := [column for column in columns if column not in self.measures]:
            choices = f"choose from {', '.join(self.measures)}."
            raise InputError(" ".join([f"{', '.join(lacking)} cannot be compared: {choices}", *self.notes]))
        for side in self.sides:
            require_workable(side.sites, *columns)
        families = [
            self._main_gaps if column in self.main_columns else self._other_gaps for column in columns
        ]
        rows = [gaps[gaps["measure"] == column] for column, gaps in zip(columns, families, strict=True)]
        table = pd.concat(rows, ignore_index=True)
        return table.assign(
            sentence=[_sentence(row, self.measures[row["measure"]]) for _, row in table.iterrows()]
        )

    @cached_property
    def _main_gaps(self) -> pd.DataFrame:
        return self._gaps_in(self.main_columns)

    @cached_property
    def _other_gaps(self) -> pd.DataFrame:
        return self._gaps_in([column for column in self.measures if column not in self.main_columns])

    def _gaps_in(self, columns: Sequence[str]) -> pd.DataFrame:
        columns = [c for c in columns if all(is_workable(side.sites[c]) for side in self.sides)]
        values = {side: side.sites[columns].to_numpy(dtype=float, na_value=np.nan) for side in self.sides}
        return self._gaps(values, columns)

    def _gaps(self, numbers: dict[Side, NDArray[np.float64]], names: Sequence[str]) -> pd.DataFrame:
        tables = []
        for first, second in combinations(numbers, 2):
            # Two studies never share a drive, whatever they call theirs.
            shift = 0 if first.study.folder == second.study.folder else first.drives.max() + 1
            drives = np.r_[first.drives, np.where(second.drives >= 0, second.drives + shift, -1)]
            both = np.vstack([numbers[first], numbers[second]])
            ours, theirs, gap = gap_between(np.vstack([first.xy, second.xy]), both, drives, len(first.rows))
            sides = {"measure": list(names), "first": first.name, "second": second.name}
            values = {"first_mean": ours.value, "second_mean": theirs.value}
            interval = {
                "difference": gap.value,
                "low": gap.value - gap.margin,
                "high": gap.value + gap.margin,
            }
            tables.append(pd.DataFrame(sides | values | interval | {"p": gap.p}))
        table = pd.concat(tables, ignore_index=True)
        table["verdict"] = np.select(
            [table["p"].isna(), _holm(table["p"]) <= ALPHA, table["p"] <= ALPHA],
            [too_few(*(side.study for side in self.sides)), DIFFERS, MAY_DIFFER],
            NO_DIFFERENCE,
        )
        return table

    def autocorrelations(self, column: str) -> pd.DataFrame:
        """Moran's I and its p for each side, on the eight nearest sites; NaN where there is too little."""
        table = pd.DataFrame(np.nan, [side.name for side in self.sides], ["moran_i", "p"])
        for side in self.sides:
            values = side.values(column)
            known = np.isfinite(values)
            if known.sum() >= max(FEWEST_PLACES, 2 * DEFAULT_NEIGHBOURS) and np.ptp(values[known]) > 1e-9:
                if side.is_whole:
                    test = find_clusters(side.study, column).test
                else:
                    links = nearest_links(side.xy[known], DEFAULT_NEIGHBOURS)
                    sites = driven_sites(side.xy[known], values[known], side.drives[known])
                    test = autocorrelation(values[known], links, sites=sites, permutations=0)
                table.loc[side.name] = test.moran_i, test.p
        return table

    def pooled_types(self) -> pd.DataFrame:
        """The share of each side's sites (columns) in each type (rows) of the pooled sites."""
        names = self._types.names
        shares = {
            side.name: pd.DataFrame(typed).mean().fillna(0).to_numpy()
            for side, typed in self._typed().items()
        }
        return pd.DataFrame(shares, names)

    def types_sentence(self) -> str:
        """The widest gap in the mix of types that chance does not explain, among sides with enough sites."""
        typed = self._typed()
        counts = {side: int(np.isfinite(members[:, 0]).sum()) for side, members in typed.items()}
        judged = {side: members for side, members in typed.items() if counts[side] >= FEWEST_SITES}
        thin = [f"{side.name} has {count}" for side, count in counts.items() if side not in judged]
        needed = f"A mix of street types takes {FEWEST_SITES} sites to judge"
        lacking = f"{needed}: {', '.join(thin)}." if thin else ""
        if len(judged) < 2:
            return lacking
        gaps = self._gaps(judged, self._types.names)
        clear = gaps[gaps["verdict"] == DIFFERS]
        if clear.empty:
            return f"Chance could explain the differences in the mix of street types. {lacking}".strip()
        row = clear.loc[clear["difference"].abs().idxmax()]
        return (
            f"The widest clear gap is in “{row['measure']}”: {row['first_mean']:.0%} of the sites in "
            f"{row['first']}, against {row['second_mean']:.0%} in {row['second']}. {lacking}"
        ).strip()

    def _typed(self) -> dict[Side, NDArray[np.float64]]:
        """For each side a row a site, with a 1 in its type's column; NaN if it has no type."""
        parts = np.split(self._types.labels, np.cumsum([len(side.rows) for side in self.sides])[:-1])
        members = np.eye(len(self._types.names))
        return {
            side: np.where(part[:, None] >= 0, members[part], np.nan)
            for side, part in zip(self.sides, parts, strict=True)
        }

    @cached_property
    def _types(self) -> Typology:
        pooled = pd.concat([side.sites[list(self.measures)] for side in self.sides], ignore_index=True)
        kinds = available_kinds(pooled)
        if not kinds or kinds[0] == "safety":
            raise NotEnoughDataError(
                "Street types need element shares that were measured alike on every side: "
                "build the studies from photos, with one segmenter."
            )
        return street_types(pooled, kind=kinds[0])

    def drivers(self, side: Side, column: str, *, progress: Progress = silent) -> Drivers:
        """What drives a measure on one side, from the features that all sides share."""
        shared = side.sites[list(self.measures)]
        is_alike = explaining_columns(shared, of=column) == explaining_columns(side.sites, of=column)
        if side.is_whole and is_alike:
            return study_drivers(side.study, column, progress=progress)
        return fit_drivers(
            shared.reset_index(drop=True), side.xy, of=column, drives=side.drives, progress=progress
        )


def _holm(p: pd.Series) -> pd.Series:
    """Holm's (1979) correction: the k-th smallest of m p-values times m - k + 1, kept in rising order."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().reindex(p.index)


def _sentence(row: pd.Series, measure: Measure) -> str:
    first, second = row["first"], row["second"]
    if np.isnan(row["p"]):
        return f"{measure.label}: {row['verdict']} to compare {first} with {second}."
    if row["difference"] < 0:
        first, second = second, first
    size = abs(row["difference"])
    margin = (row["high"] - row["low"]) / 2
    decimals = int(np.clip(1 - np.floor(np.log10(max(margin * measure.shown_factor, 1e-6) * 3)), 0, 6))
    gap, low, high = (
        f"{value * measure.shown_factor:z,.{decimals}f}" for value in (size, size - margin, size + margin)
    )
    unit = " points" if measure.is_score else " percentage points" if measure.shown_factor == 100 else ""
    interval = f"95% range {low} to {high}"
    if row["verdict"] == NO_DIFFERENCE:
        if round(size * measure.shown_factor, decimals) == 0:  # The two means may still round apart.
            gap = f"under {10**-decimals:.{decimals}f}"
        return (
            f"{measure.label}: no clear difference between {first} and {second}. "
            f"Chance could explain the gap of {gap}{unit} ({interval})."
        )
    verb = "is" if row["verdict"] == DIFFERS else "may be"
    quantity = "share" if measure.shown_factor == 100 else "mean"
    subject = (
        f"The {measure.label} score" if measure.is_score else f"The {quantity} of {in_sentence(measure)}"
    )
    claim = f"{subject} {verb} higher in {first} than in {second}"
    return f"{claim}, by {gap}{unit} ({interval})."
