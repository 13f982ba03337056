"""What to do about the worst places, all of it read from the study: causes, examples and the best mix."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense import measures
from streetsense.analysis import features
from streetsense.analysis.copies import copies_of
from streetsense.analysis.goals import Goal, directed
from streetsense.analysis.priorities import PLACES_LISTED, Place, ranked_stretches
from streetsense.analysis.shortfalls import study_shortfalls
from streetsense.analysis.stretches import stretch_labels
from streetsense.analysis.typologies import Typology
from streetsense.errors import NotEnoughDataError
from streetsense.inspection.findings import PROBLEMS, segment_findings
from streetsense.perception.neighbours import nearest
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

_EXAMPLES = 3
_MOST_PHOTOS_COMPARED = 20_000
_BEST_SHARE = 0.1
_FEWEST_BEST = 5


@dataclass(frozen=True)
class Priority:
    """A place, with what holds it back."""

    place: Place
    # The findings that count there, in words, the most widespread first.
    causes: list[str] = field(default_factory=list)
    # Rows of the study's photos, with their scores: its worst, then the likest that score well elsewhere.
    photos: dict[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Priorities:
    """The ranked places. `notes` say what the study could not tell."""

    goal: Goal
    middle: float
    ranked: list[Priority]
    notes: list[str]


def study_priorities(
    study: Study,
    goal: Goal,
    *,
    count: int = PLACES_LISTED,
    with_motorways: bool = False,
    progress: Progress = silent,
) -> Priorities:
    """The stretches most in need for a goal, each with its causes and similar streets that score better."""
    goal = directed(study, goal)
    found = _priorities(study, goal, count, with_motorways, progress=progress)
    # Not stored, as the planner's checks change them.
    findings = segment_findings(study, goal.direction * goal.score(study.sites)).query("counts")
    ranked = []
    for priority in found.ranked:
        names = findings.loc[findings["row"].isin(priority.place.segments), "finding"].value_counts().index
        ranked.append(replace(priority, causes=[PROBLEMS[name] for name in names]))
    return replace(found, ranked=ranked)


@stored(version=10, depends_on=[study_shortfalls])
def _priorities(
    study: Study, goal: Goal, count: int, with_motorways: bool, *, progress: Progress = silent
) -> Priorities:
    found = study_shortfalls(study, goal, with_motorways=with_motorways, progress=progress)
    places = ranked_stretches(found, count=count)
    if not study.has_photos or not all(column in study.photos for column in goal.coefficients):
        notes = ["This study has no photos with this score, so it cannot show similar streets.", *found.notes]
        return Priorities(goal, found.typical, [Priority(place) for place in places], notes)
    pictured = zip(places, _pictures(study, goal, found.site_scores, places), strict=True)
    return Priorities(
        goal, found.typical, [Priority(place, [], photos) for place, photos in pictured], found.notes
    )


def priority_table(study: Study, priorities: Priorities) -> pd.DataFrame:
    """A row a stretch, named by its street and district. `lat` and `lon` are those of its worst site."""
    places = [priority.place for priority in priorities.ranked]
    worst = [int(place.sites[0]) for place in places]
    figures = ("length_m", "score", "expected", "low", "high", "people")
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(places) + 1),
            "place": stretch_labels(study, [place.name for place in places], worst),
            "lat": study.sites["lat"].to_numpy()[worst],
            "lon": study.sites["lon"].to_numpy()[worst],
            **{name: np.array([getattr(place, name) for place in places], float) for name in figures},
            "sites": [len(place.sites) for place in places],
            "firmness": [place.firmness for place in places],
            "held_back_by": ["; ".join(priority.causes) for priority in priorities.ranked],
        }
    )


@dataclass(frozen=True)
class BestMix:
    """What the best-scoring tenth of the sites is made of."""

    # A row a feature: the means `best` and `all`, the best's quartiles `low` and `high`, and `stands_out`.
    table: pd.DataFrame
    # The best sites, best first.
    sites: NDArray[np.intp]

    def sentence(self, describe: features.Describe = measures.describe) -> str:
        """The clearest differences in words."""
        clear = self.table[self.table["stands_out"]].head(4)
        parts = [
            f"{features.more_or_less(measure, more=row['best'] > row['all'])} "
            f"({measure.format(row['best'])} against {measure.format(row['all'])} overall)"
            for measure, row in ((describe(str(column)), row) for column, row in clear.iterrows())
        ]
        if not parts:
            return f"The {len(self.sites):,} best sites have much the same mix as the rest."
        return f"The {len(self.sites):,} best sites show {', '.join(parts)}."


def best_mix(sites: pd.DataFrame, goal: Goal) -> BestMix:
    """Compare the sites that best meet a goal with all sites, element by element, largest gap first."""
    shares = features.share_columns(sites)
    columns = [c for c in shares or features.explaining_columns(sites) if c not in goal.weights]
    copies = {copy for part in goal.shares for copy in copies_of(sites, part, columns)}
    columns = [c for c in columns if c not in copies and features.is_workable(sites[c])]
    merit = pd.Series(goal.direction * goal.score(sites)).dropna()
    count = int(len(merit) * _BEST_SHARE)
    if not columns or count < _FEWEST_BEST:
        fewest = round(_FEWEST_BEST / _BEST_SHARE)
        raise NotEnoughDataError(
            f"The best mix takes element shares or other numeric columns, at {fewest} sites or more: "
            "build a larger study from photos, or import a table that has them."
        )
    best_rows = merit.index.to_numpy()[np.argsort(-merit.to_numpy(), kind="stable")[:count]]
    every = sites.iloc[features.sample_rows(merit.index.to_numpy(), 50_000)][columns].astype(float)
    best = sites.iloc[features.sample_rows(best_rows, 50_000)][columns].astype(float)
    table = pd.DataFrame(
        {"best": best.mean(), "all": every.mean(), "low": best.quantile(0.25), "high": best.quantile(0.75)}
    )
    gap = (table["best"] - table["all"]).abs()
    in_deviations = gap / every.std()
    # Three standard errors, since many elements are compared; and never a gap too small to see.
    table["stands_out"] = (in_deviations > max(3 / np.sqrt(count), 0.25)) & (gap >= (0.005 if shares else 0))
    order = (gap if shares else in_deviations).sort_values(ascending=False, kind="stable").index
    return BestMix(table.loc[order], best_rows)


def rank_types(sites: pd.DataFrame, types: Typology, goal: Goal) -> pd.Series:
    """Each street type's mean score for a goal, best first."""
    means = pd.Series(goal.score(sites)).groupby(types.site_types, observed=True).mean().dropna()
    return means.sort_values(ascending=goal.direction < 0)


def _pictures(
    study: Study, goal: Goal, scores: NDArray[np.float64], places: list[Place]
) -> list[dict[int, float]]:
    """Each place's worst photo, and the photos most like it from the best third of the sites."""
    embeddings, usable = study.embeddings, features.usable_photos(study)
    photo_scores = goal.score(study.photos)
    merit = goal.direction * photo_scores[usable]
    site_of = study.photo_sites[usable]
    site_merit = goal.direction * scores
    bar = np.nanquantile(site_merit, 2 / 3)
    good = features.sample_rows(usable[(site_merit[site_of] >= bar) & (merit >= bar)], _MOST_PHOTOS_COMPARED)
    worst = {}
    for number, place in enumerate(places):
        # A manifest's own column gives a site a value even if all its photos were screened.
        shown = np.flatnonzero(np.isin(site_of, place.sites) & ~np.isnan(merit))
        if len(shown):
            own = shown[site_of[shown] == place.sites[np.isin(place.sites, site_of[shown])][0]]
            worst[number] = int(usable[own[merit[own].argmin()]])
    pictured = {number: [photo] for number, photo in worst.items()}
    if worst and len(good):
        _, found = nearest(embeddings[[*worst.values()]], embeddings[good], min(len(good), 8 * _EXAMPLES))
        for number, candidates in zip(worst, good[found], strict=True):
            sites = pd.Series(study.photo_sites[candidates])
            elsewhere = candidates[(~sites.duplicated() & ~sites.isin(places[number].sites)).to_numpy()]
            # One handsome street should not be the first example for every place.
            is_used = np.isin(elsewhere, [rows[1] for rows in pictured.values() if len(rows) > 1])
            pictured[number] += elsewhere[np.argsort(is_used, kind="stable")][:_EXAMPLES].tolist()
    return [{row: float(photo_scores[row]) for row in pictured.get(at, ())} for at in range(len(places))]
