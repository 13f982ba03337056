"""A whole evaluation, as tables and in words."""

from dataclasses import dataclass, replace
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd

from streetsense.analysis.place_names import segment_names
from streetsense.geo.projection import WGS84
from streetsense.geo.revisits import WITHIN_METRES
from streetsense.grammar import counted, listed
from streetsense.measures import Measure
from streetsense.planning.baseline import Baseline
from streetsense.planning.change.effect import Effect, scheme_effect
from streetsense.planning.change.revisited import (
    NOT_REVISITED,
    Changes,
    Estimate,
    Revisits,
    find_revisits,
    measure_changes,
)
from streetsense.planning.change.surveys import Surveys
from streetsense.planning.change.treated import Treatment, place_schemes, with_comparison_streets
from streetsense.system.progress import Progress, part_of, silent

PLACEBO_SCHEMES = 8


@dataclass(frozen=True)
class Evaluation:
    """Two surveys compared. With schemes it has their `treatment` and `effect` too."""

    surveys: Surveys
    revisits: Revisits
    changes: Changes
    treatment: Treatment | None = None
    effect: Effect | None = None
    is_placebo: bool = False
    baseline: Baseline | None = None

    @property
    def measure(self) -> Measure:
        return self.surveys.before.study.describe(self.surveys.of)

    @property
    def estimate(self) -> Estimate:
        """The schemes' effect, or else the change of the whole."""
        return self.effect.estimate if self.effect else self.changes.overall

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row a revisit, with its net `change` and whether that is beyond the floor."""
        change = self.changes.of_pair
        return self.revisits.pairs.assign(change=change, changed=np.abs(change) > self.changes.floor)

    @cached_property
    def segments(self) -> gpd.GeoDataFrame:
        """A row a segment of the first survey, on its row in the network."""
        described = ["segment", "name", "road_class", "walkable", "length_m"]
        table = self.revisits.network.table.join(self.changes.segments, how="inner")
        return table[[*described, *self.changes.segments, "source_id", "geometry"]].round({"length_m": 1})

    @cached_property
    def schemes(self) -> gpd.GeoDataFrame:
        """A row a scheme, with its own `effect`, `low` and `high`, and any `baseline` that its plan fixed."""
        if not (self.treatment and self.effect):
            return gpd.GeoDataFrame(geometry=[], crs=WGS84)
        table = self.treatment.schemes.join(self.effect.schemes).fillna({"pairs": 0}).astype({"pairs": int})
        scores = {place.rank: place.score for place in self._fixed.schemes} if self._fixed else {}
        table["baseline"] = table["rank"].map(scores).astype(float)
        return table[["name", "built", *self.effect.schemes, "rank", "baseline", "geometry"]]

    @property
    def _fixed(self) -> Baseline | None:
        """The plan's baseline, if it is of the measure that is being compared."""
        return self.baseline if self.baseline and self.baseline.column == self.surveys.of else None

    def signed(self, change: float) -> str:
        """A change as people read it: a share's is in percentage points."""
        if self.measure.shown_factor == 100:
            return f"{100 * change:+z.1f} percentage points"
        return f"{change:+z.2f}" if self.measure.is_score else f"{change:+z.3g}"

    def ranged(self, value: float, low: float, high: float) -> str:
        least, most = (self.signed(end).split()[0] for end in (low, high))
        return f"{self.signed(value)} (95% range {least} to {most})"

    @property
    def finding(self) -> str:
        """The answer in one sentence."""
        found = self.estimate
        label = self.measure.label
        amount = self.ranged(found.value, found.low, found.high)
        if self.effect:
            count = counted(len(self.effect.schemes), "placebo scheme" if self.is_placebo else "scheme")
            answer = "no clear effect" if not found.is_clear else "a rise" if found.value > 0 else "a fall"
            return f"{label} shows {answer} in {count}, against similar untreated streets: {amount}."
        verdicts = self.changes.segments["verdict"]
        seen = counted(int((verdicts != NOT_REVISITED).sum()), f"revisited {self._unit}")
        rose, fell = ((verdicts == word).sum() for word in ("rose", "fell"))
        clear = f"clearly rose on {rose:,} and fell on {fell:,}" if rose + fell else "clearly changed on none"
        return f"{label} {clear} of {seen}, beyond an overall change of {amount}."

    @property
    def warning(self) -> str:
        """Why this is no real evaluation, or ""."""
        if self.is_placebo:
            return (
                "These are placebo schemes: the segments that looked worst at first, where nothing is known "
                "to have been built. A sound method should find no effect."
            )
        if not (self.surveys.before.study.is_demo and self.surveys.after.study.is_demo):
            return ""
        return (
            "No works are known between these visits, so this shows the noise of a resurvey. The scorer "
            "learnt from them, so expect more noise in your own."
        )

    @property
    def missed(self) -> str:
        """How much of the first survey has no revisit."""
        count = int((self.changes.segments["verdict"] == NOT_REVISITED).sum())
        whole = counted(len(self.changes.segments), self._unit)
        return f"Not revisited: {count:,} of the first survey's {whole}."

    @property
    def change_title(self) -> str:
        """For a legend or an axis."""
        measure = self.measure
        unit = "percentage points" if measure.shown_factor == 100 else "points" if measure.is_score else ""
        return f"Change in {measure.label}, in {unit}" if unit else f"Change in {measure.label}"

    @property
    def _unit(self) -> str:
        return "site" if self.revisits.network.source == "sites" else "segment"

    @property
    def account(self) -> list[str]:
        """The figures behind the finding."""
        floor = self.signed(self.changes.floor).lstrip("+")
        pairs = self.pairs
        lines = [
            f"From {self.surveys.before.name} to {self.surveys.after.name}, {pairs['changed'].sum():,} of "
            f"{counted(len(pairs), 'revisit')} changed by more than {floor}, "
            "after allowing for each outing's light and camera. "
            "Light, weather and traffic alone do that to up to one in ten."
        ]
        if effect := self.effect:
            lines.append(
                f"The schemes changed by {self.signed(effect.treated)}, and "
                f"{counted(effect.untreated_pairs, 'untreated revisit')} by {self.signed(effect.untreated)}. "
                f"Streets that first looked like the schemes' move by {self.signed(effect.rebound)} against "
                "the rest with no works at all, and that is taken off, as are light and camera."
            )
        return [*lines, *self._as_planned]

    @property
    def _as_planned(self) -> list[str]:
        """How the adopted plan's own test was kept to."""
        baseline = self.baseline
        if not (baseline and self.treatment):
            return []
        named = counted(len(baseline.comparisons) + baseline.built_on, "comparison street")
        sentences = []
        if self.treatment.comparisons:
            sentences.append(
                f"The plan named {named}, and the {self.treatment.comparisons:,} revisited are used."
            )
        elif baseline.comparisons or baseline.built_on:
            sentences.append(
                f"Too few of the plan's {named} were revisited, so every untreated street is used."
            )
        if baseline.built_on and self.treatment.comparisons:
            sentences.append(f"That leaves out {baseline.built_on:,} where another plan has since built.")
        if not self._fixed:
            sentences.append(
                f"The plan's own test is of {self.surveys.before.study.describe(baseline.column).label}."
            )
        elif baseline.smallest_gain is not None:
            gain = self.signed(baseline.smallest_gain).lstrip("+")
            schemes = counted(len(baseline.schemes), "scheme")
            sentences.append(f"With its {schemes} built, it expected a gain of {gain} or more to show.")
        return [" ".join(sentences)] if sentences else []

    @property
    def notes(self) -> list[str]:
        """What the answer can and cannot tell, and what was left out."""
        notes = []
        surveys = self.surveys
        if self.treatment and self.effect:
            missed = self.treatment.schemes.drop(index=self.effect.schemes.index)
            reasons = {"Not revisited": False, "Not dated between the two surveys": True}
            notes += [
                f"{reason}, so left out: {listed(names)}."
                for reason, is_mistimed in reasons.items()
                if len(names := missed["name"][(missed["mistimed"] > 0) == is_mistimed])
            ]
            if self.effect.is_on_own_outings:
                notes.append(
                    "The schemes were photographed on outings of their own, so their effect is hard to tell "
                    "from that day's light. Photograph untreated streets on the same outing."
                )
        else:
            notes.append(
                "The overall change cannot tell a city that changed from a new camera or another season. "
                "Segments are measured against it, and schemes against untreated streets, which can."
            )
            if self.changes.segments["verdict"].isin(["rose", "fell"]).any():
                notes.append(
                    "Light that changed on one street alone can pass for a change there. Look at its photos, "
                    "or photograph it on another day."
                )
        paired = self.pairs["before"].nunique(), len(self.pairs)
        for survey, count in zip((surveys.before, surveys.after), paired, strict=True):
            if count < len(survey.sites):
                left = len(survey.sites) - count
                notes.append(f"{survey.name}: {left:,} of {len(survey.sites):,} sites are in no revisit.")
        if any((seen["outing"] < 0).all() for seen in self.revisits.viewings):
            notes.append(
                "A survey does not say which photos were taken together, so light and camera count as noise, "
                "and are not ruled out."
            )
        return [*notes, *surveys.notes]


def evaluate(surveys: Surveys, *, within: float = WITHIN_METRES, progress: Progress = silent) -> Evaluation:
    """Pair two surveys, and measure their change."""
    revisits = find_revisits(surveys, within=within, progress=part_of(progress, 0, 0.6))
    progress(0.6, "Measuring each segment's change")
    return Evaluation(surveys, revisits, measure_changes(revisits, least_floor=surveys.floor))


def with_schemes(
    evaluation: Evaluation, schemes: gpd.GeoDataFrame, baseline: Baseline | None = None
) -> Evaluation:
    """Add the effect of schemes, which have a `name`, a `built` date and a shape in WGS 84.

    An adopted plan's `baseline` names the streets to compare them with.
    """
    revisits = evaluation.revisits
    treatment = place_schemes(revisits, schemes.reset_index(drop=True), evaluation.surveys.before.study.crs)
    if baseline:
        treatment = with_comparison_streets(treatment, revisits, baseline)
    effect = scheme_effect(revisits, treatment.of_pair)
    return replace(evaluation, treatment=treatment, effect=effect, baseline=baseline)


def with_placebos(evaluation: Evaluation) -> Evaluation:
    """Pretend that works went to the revisited segments that looked worst at first."""
    seen = evaluation.segments.query("pairs > 0")
    worst = seen.sort_values("before", ascending=evaluation.measure.good != "low")
    worst = worst.head(min(PLACEBO_SCHEMES, len(seen) // 4 + 1))
    revisits = evaluation.revisits
    names = [f"Placebo: {n}" for n in segment_names(revisits.street_study, revisits.network, worst.index)]
    return replace(with_schemes(evaluation, worst.assign(name=names, built=pd.NaT)), is_placebo=True)
