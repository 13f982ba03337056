"""Districts or streets in order, each as the mean of its segments' stored estimates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetsense.analysis.districts import Places, study_places, too_few
from streetsense.analysis.features import require_workable
from streetsense.estimation import verdicts
from streetsense.estimation.bootstrap import FEWEST_SITES
from streetsense.estimation.groups import averaging, membership
from streetsense.estimation.matrices import Matrix
from streetsense.estimation.summaries import against_average, summarise
from streetsense.estimation.wording import UNNAMED_CAMERAS_NOTE, standing_words
from streetsense.grammar import counted
from streetsense.measures import Measure
from streetsense.network.estimates import drives_on, street_estimates
from streetsense.network.segments import study_network
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

BELOW = "below average"
ABOVE = "above average"
NO_DIFFERENCE = "no clear difference"


@dataclass(frozen=True)
class Ranking:
    """`table` has a row a place, the worst or lowest first.

    Its columns are `rank`, `name`, `sites`, `photos`, `mean`, `low`, `high`, `verdict`, `standing`,
    `evidence` and `outings`, and `drives` if the study has any.
    """

    places: Places
    measure: Measure
    table: pd.DataFrame
    reference: float  # streets are set beside the typical street, and districts beside the average
    notes: list[str]

    @property
    def rated(self) -> pd.DataFrame:
        return self.table.dropna(subset="mean")

    @property
    def than(self) -> str:
        return "typical" if self.places.kind == "streets" else "average"

    @property
    def words(self) -> pd.Series:
        """Each place's standing, as the map words it."""
        words = self.table["standing"].map(standing_words(self.measure, self.than))
        return words.where(self.table["mean"].notna(), self.table["verdict"].str.capitalize())

    @property
    def range_words(self) -> str:
        """A street has the range that it has on the map. A district has that of its own test."""
        return "80% range" if self.places.kind == "streets" else "95% range"

    @property
    def finding(self) -> str:
        """The answer in brief. It gives the first place's own standing, which may well be unclear."""
        rated = self.rated
        kind = self.places.kind
        measure = self.measure
        if rated.empty:
            return f"None of the {kind} has enough sites for a value."
        first = rated.iloc[0]
        end = "highest" if measure.good == "low" else "lowest"
        mean, low, high = (measure.format(first[name]) for name in ("mean", "low", "high"))
        if len(rated) == 1:
            return (
                f"Only one of the {kind} has enough sites for a value: {measure.label} is {mean} "
                f"({low} to {high}) in {first['name']}."
            )
        clear = int(rated["verdict"].isin([BELOW, ABOVE]).sum())
        return (
            f"{measure.label} is {end} in {first['name']}, at {mean} ({low} to {high}): "
            f"{self.words[first.name].lower()}. "
            f"{clear or 'None'} of the {counted(len(rated), 'rated ' + kind.removesuffix('s'))} clearly "
            f"{'differ' if clear > 1 else 'differs'} from the {self.than} street, "
            f"at {measure.format(self.reference)}."
        )


def rank_places(study: Study, kind: str, column: str, *, progress: Progress = silent) -> Ranking:
    """The study's "districts" or "streets" by one of its measures."""
    study.require(column)
    require_workable(study.sites, column)
    places = study_places(study, kind, progress=part_of(progress, 0, 0.4))
    estimates = street_estimates(study, column, progress=part_of(progress, 0.4, 1))
    network = study_network(study)
    measure = study.describe(column)
    count = len(places.names)
    is_counted = (network.of_site >= 0) & np.isfinite(study.sites[column].to_numpy(float, na_value=np.nan))
    of_site = np.where(is_counted, places.of_site, -1)
    sites = np.bincount(of_site + 1, minlength=count + 1)[1:]
    if kind == "streets":
        found = summarise(estimates, places.of_segment, count)
        reference = estimates.typical
    else:
        # A segment that crosses a boundary is shared out as its sites are.
        rated = np.where(np.append(sites >= FEWEST_SITES, False)[of_site], of_site, -1)
        to_segment = averaging(np.where(is_counted, network.of_site, -1), len(network.segments))
        found, reference = against_average(estimates, Matrix((to_segment @ membership(rated, count)).T))

    photos = study.sites["photos"].to_numpy(float) if study.has_photos else np.zeros(len(of_site))
    cases = [
        found["estimate"].isna(),
        found["verdict"] == verdicts.UNCLEAR,
        found["estimate"] < reference,
    ]
    table = found[["low", "high", "standing", "evidence", "outings"]].copy()
    table.insert(2, "verdict", np.select(cases, [too_few(study), NO_DIFFERENCE, BELOW], ABOVE))
    described = {"name": places.names, "sites": sites, "photos": membership(of_site, count).T @ photos}
    table = pd.DataFrame(described).astype({"photos": int}).assign(mean=found["estimate"]).join(table)
    if (drives := drives_on(study, of_site, count)).any():
        table["drives"] = drives
    table = table.sort_values(["mean", "sites"], ascending=[measure.good != "low", False], ignore_index=True)
    table.insert(0, "rank", pd.Series(table.index + 1, dtype="Int64").mask(table["mean"].isna()))
    notes = [_coverage(places, table), *estimates.notes]
    if set(estimates.notes) <= {UNNAMED_CAMERAS_NOTE}:
        notes += _seen_once(table)
    return Ranking(places, measure, table, reference, notes)


def _coverage(places: Places, table: pd.DataFrame) -> str:
    inside = int((places.of_site >= 0).sum())
    rated = int(table["mean"].count())
    belong = "belongs" if inside == 1 else "belong"
    have = "has" if rated == 1 else "have"
    needed = "data" if places.kind == "streets" else f"the {FEWEST_SITES} sites needed for a value"
    return (
        f"{inside:,} of {counted(len(places.of_site), 'site')} {belong} to these {places.kind}. "
        f"{rated:,} of the {len(places.names):,} {have} {needed}."
    )


def _seen_once(table: pd.DataFrame) -> list[str]:
    once = int((table["outings"] == 1).sum())
    if not once:
        return []
    return [
        f"{once:,} of them {'was' if once == 1 else 'were'} seen on one outing only. "
        "Only a second outing can rule out light and camera."
    ]
