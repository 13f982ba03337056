"""A study's streets: segment by segment, by kind, and as walks between two points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from streetsense.analysis.directions import DirectionUnknownError
from streetsense.analysis.facts import study_facts
from streetsense.api.naming import AnyStudy, outcome_named, study_named
from streetsense.api.results import StudyResult, placed
from streetsense.errors import InputError
from streetsense.estimation.estimates import Estimates
from streetsense.geo.projection import WGS84
from streetsense.grammar import counted
from streetsense.network.estimates import covered_share, segment_table, street_estimates
from streetsense.network.facts import FactValues
from streetsense.network.lamps import SPACING_NOT_BRIGHTNESS
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

if TYPE_CHECKING:
    import geopandas as gpd

    from streetsense.network.groups import Grouping, Groups
    from streetsense.network.routes import Point, Walk


@dataclass(frozen=True, repr=False, eq=False)
class StreetsResult(StudyResult):
    """One estimate a segment, with an 80% range and a verdict against the study's typical street."""

    study: Study
    of: str
    network: Network
    details: Estimates
    facts: Sequence[FactValues] = ()

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row a segment, with its line: what it is, its `estimate`, `low`, `high` and `verdict`.

        What the study's layers say of it follows, such as the `people` who walk it.
        """
        table = segment_table(self.study, self.network, self.details)
        for fact in self.facts:
            table = table.join(fact.columns)
        return table[[*table.columns.drop("geometry"), "geometry"]]

    @property
    def unmatched(self) -> "gpd.GeoDataFrame":
        """The sites that stand on no segment."""
        return placed(self.study.sites[["site", "lat", "lon"]].iloc[self.network.unmatched])

    @property
    def summary(self) -> str:
        measure = self.study.describe(self.of)
        verdicts = self.details.rows["verdict"]
        unit = "site" if self.network.source == "sites" else "segment"
        return (
            f"{measure.label}: the typical street has {measure.format(self.details.typical)}. "
            f"Of {counted(int((verdicts != 'no data').sum()), unit)} with data, clearly worse: "
            f"{(verdicts == 'worse').sum():,}; clearly better: {(verdicts == 'better').sum():,}."
        )

    @property
    def notes(self) -> Sequence[str]:
        notes = [*self.network.notes, *self.details.notes]
        measure = self.study.describe(self.of)
        covered = covered_share(self.network, self.details)
        if self.network.source == "layer" and not np.isnan(covered):
            notes.append(f"{covered:.1%} of the walkable length has data.")
        if measure.good is None:
            notes.append(f'{measure.label} has no good or bad end, so "worse" only means lower.')
        return [*notes, *(fact.note for fact in self.facts if fact.note)]


def streets(study: AnyStudy, of: str | None = None, *, progress: Progress = silent) -> StreetsResult:
    """Which street segments are truly worse or better, allowing for each outing's light and camera.

    `of` is by default the first score. The segments come from the study's street layer, else from its
    outings.
    """
    found = _estimated(study_named(study), of, part_of(progress, 0, 0.8))
    facts = [fact.work(part_of(progress, 0.8, 1)) for fact in study_facts(found.study).values()]
    return replace(found, facts=facts)


def _estimated(study: Study, of: str | None, progress: Progress) -> StreetsResult:
    of = outcome_named(study, of)
    network = study_network(study, progress=part_of(progress, 0, 0.5))
    return StreetsResult(study, of, network, street_estimates(study, of, progress=part_of(progress, 0.5, 1)))


@dataclass(frozen=True, repr=False, eq=False)
class GroupsResult(StudyResult):
    """How a measure differs between kinds of street."""

    study: Study
    of: str
    details: "Groups"

    @property
    def table(self) -> pd.DataFrame:
        """A row a kind of street: its `mean` by length and its `gap` to the rest, with 95% ranges."""
        return self.details.table

    @property
    def summary(self) -> str:
        show = self.details.measure.format
        lines = [
            f"{row.group}: {show(row.mean)} ({show(row.low)} to {show(row.high)})"
            for row in self.table.itertuples()
        ]
        return "\n".join([self.details.finding, *lines])

    @property
    def notes(self) -> Sequence[str]:
        return [self.details.note]


def streets_by(
    study: AnyStudy, by: "Grouping", of: str | None = None, *, progress: Progress = silent
) -> GroupsResult:
    """How a measure differs by "road_class", or by "income": in low-income areas against the others."""
    from streetsense.network.groups import scores_by_group

    study = study_named(study)
    of = outcome_named(study, of)
    return GroupsResult(study, of, scores_by_group(study, of, by, progress=progress))


@dataclass(frozen=True, repr=False, eq=False)
class RouteResult(StudyResult):
    """Two walks, each with `length_m`, `score`, `no_data_share`, `streets` and `line`. They may be one."""

    study: Study
    of: str
    shortest: "Walk"
    better: "Walk"
    is_traced: bool
    prefer_lit: bool = False

    @property
    def walks(self) -> "dict[str, Walk]":
        return {"shortest": self.shortest, "better": self.better}

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """A row for each `route`, "shortest" and "better", with its line."""
        import geopandas as gpd

        rows = [
            {"route": name, **vars(walk), "streets": ", ".join(walk.streets)}
            for name, walk in self.walks.items()
        ]
        return gpd.GeoDataFrame(rows, geometry="line", crs=WGS84).rename_geometry("geometry")

    @property
    def summary(self) -> str:
        shortest = f"The shortest walk is {self._in_words(self.shortest)}."
        if self.prefer_lit and self.better is self.shortest:
            return f"{shortest}\nNo walk of a similar length was found to be better lit."
        if self.prefer_lit:
            return f"{shortest}\nOne that keeps to lit streets where it can is {self._in_words(self.better)}."
        if self.better is self.shortest:
            return f"{shortest}\nNo walk of a similar length was found to score better."
        return f"{shortest}\nOne that feels better is {self._in_words(self.better)}."

    @property
    def notes(self) -> Sequence[str]:
        traced = "Only streets traced from the outings are known, so there may be shorter ways."
        notes = ["Scores say how streets looked in their photos, not what happens there."]
        if self.prefer_lit:
            notes.append(
                f"Dark means unlit on the map, or in a long gap between lamps. {SPACING_NOT_BRIGHTNESS}"
            )
        return [*notes, traced] if self.is_traced else notes

    def _in_words(self, walk: "Walk") -> str:
        if not self.prefer_lit:
            return self._scored(walk)
        unknown = (
            f" and {walk.lighting_unknown_m:,.0f} m has no lamp data" if walk.lighting_unknown_m >= 1 else ""
        )
        length = f"{walk.length_m:,.0f} m" if np.isnan(walk.score) else self._scored(walk)
        return f"{length}; {walk.dark_m:,.0f} m of it is dark{unknown}"

    def _scored(self, walk: "Walk") -> str:
        measure = self.study.describe(self.of)
        if np.isnan(walk.score):
            return f"{walk.length_m:,.0f} m, with no data"
        unseen = f"; {walk.no_data_share:.0%} of it has no data" if walk.no_data_share >= 0.005 else ""
        return f"{walk.length_m:,.0f} m ({measure.label}: {measure.format(walk.score)}{unseen})"


def route(
    study: AnyStudy,
    start: "Point | str",
    end: "Point | str",
    of: str | None = None,
    *,
    prefer_lit: bool = False,
    progress: Progress = silent,
) -> RouteResult:
    """The shortest walk between two points, and one at most half as long again that scores better.

    A point is `(lat, lon)` or "lat,lon". `of` is by default the first score. With `prefer_lit`, the second
    walk avoids long gaps between lamps, and streets that the map says are unlit.
    """
    from streetsense.network.routes import find_walks

    study = study_named(study)
    points = (_point(start), _point(end))
    found = _estimated(study, of, progress)
    if (good := study.describe(found.of).good) is None:
        raise DirectionUnknownError(found.of)
    direction = 1 if good == "high" else -1
    walks = find_walks(
        study, found.network, found.details, *points, direction=direction, prefer_lit=prefer_lit
    )
    return RouteResult(
        study, found.of, *walks, is_traced=found.network.source == "traced", prefer_lit=prefer_lit
    )


def _point(given: "Point | str") -> "Point":
    try:
        lat, lon = map(
            float, given.strip("() ").replace("−", "-").split(",") if isinstance(given, str) else given
        )
    except (TypeError, ValueError):
        lat = lon = np.nan
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(f"{given!r} is not a point: give its latitude and longitude, such as 51.52,-0.09.")
    return lat, lon
