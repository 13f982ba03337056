"""Where to act and what to aim for, all of it read from the study: the priorities, and the best mix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense import measures
from streetsense.analysis import features
from streetsense.analysis.candidates import describe_places, find_candidates, passed_over_notes
from streetsense.analysis.copies import copies_of
from streetsense.analysis.goals import Goal
from streetsense.analysis.typologies import Typology
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

PLACES_LISTED = 10
MOST_PLACES = 100
# The best mix is that of this share of the sites, which must come to so many.
_BEST_SHARE = 0.1
_FEWEST_BEST = 5
# Means of more sites than this would take longer and hardly change.
_MOST_AVERAGED = 50_000
# An element stands out by this many standard errors, which is more than usual since many are compared.
_STANDARD_ERRORS = 3
# Its gap must also be large enough to see: in standard deviations, and as a share of the view.
_LEAST_DEVIATIONS = 0.25
_LEAST_SHARE_GAP = 0.005


@dataclass(frozen=True)
class Place:
    """One of a plan's candidates: a stretch of street or, where there are no streets, sites that adjoin."""

    # Positions in the site table, worst first, and in the study's network.
    sites: NDArray[np.intp]
    segments: NDArray[np.intp]
    name: str
    district: str
    length_m: float  # NaN for sites that stand alone
    score: float  # the plain mean of its sites
    # The estimate that the Map and the plan show, with its 80% range and its verdict.
    expected: float
    low: float
    high: float
    standing: str
    evidence: str
    firmness: str
    people: float  # NaN without counts
    walkers: str  # such as "busy", or "" if nothing tells
    causes: list[str]  # the findings that count there, in words, the most widespread first


@dataclass(frozen=True)
class Priorities:
    """The ranked places, and the typical street's score. `notes` say what the study could not tell."""

    goal: Goal
    middle: float
    ranked: list[Place]
    notes: list[str]


def study_priorities(
    study: Study,
    goal: Goal,
    *,
    count: int = PLACES_LISTED,
    with_motorways: bool = False,
    progress: Progress = silent,
) -> Priorities:
    """The first of a plan's candidates, in the order in which a growing budget of metres would take them."""
    if not 1 <= count <= MOST_PLACES:
        raise InputError(f"Ask for 1 to {MOST_PLACES} places.")
    candidates = find_candidates(study, goal, with_motorways=with_motorways, progress=progress)
    goal = candidates.shortfalls.goal
    shortfalls = candidates.shortfalls
    place = candidates.rows["candidate"].where(lambda number: number < count, -1).to_numpy()
    scores = pd.Series(goal.score(study.sites)).dropna().sort_values(ascending=goal.direction > 0)
    place_of_site = np.append(place, -1)[candidates.network.of_site[scores.index]]
    findings = candidates.findings[candidates.findings["counts"]]
    table = describe_places(candidates, place).rename(columns={"estimate": "expected"}).drop(columns="sites")
    ranked = []
    for number, figures in enumerate(table.to_dict("records")):
        own = scores[place_of_site == number]
        found = findings["label"][place[findings["row"]] == number].value_counts()
        causes = found.index.tolist()
        segments = np.flatnonzero(place == number)
        ranked.append(Place(own.index.to_numpy(), segments, score=own.mean(), causes=causes, **figures))
    notes = [*passed_over_notes(candidates), *shortfalls.notes]
    return Priorities(goal, shortfalls.estimates.typical, ranked, notes)


def priority_table(study: Study, priorities: Priorities) -> pd.DataFrame:
    """A row a place. `lat` and `lon` are those of its worst site."""
    places = priorities.ranked
    worst = [int(place.sites[0]) for place in places]
    # `score` is the estimate, as in a plan's table. A place's own `score` is the plain mean of its sites.
    figures = {"length_m": "length_m", "score": "expected", "site_mean": "score"}
    figures |= {name: name for name in ("expected", "low", "high", "people")}
    words = ("standing", "evidence", "district", "walkers")
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(places) + 1),
            "place": [place.name for place in places],
            "lat": study.sites["lat"].to_numpy()[worst],
            "lon": study.sites["lon"].to_numpy()[worst],
            **{name: np.array([getattr(p, field) for p in places], float) for name, field in figures.items()},
            "sites": [len(place.sites) for place in places],
            "firmness": [place.firmness for place in places],
            "held_back_by": ["; ".join(place.causes) for place in places],
            **{name: [getattr(place, name) for place in places] for name in words},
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
    every = sites.iloc[features.sample_rows(merit.index.to_numpy(), _MOST_AVERAGED)][columns].astype(float)
    best = sites.iloc[features.sample_rows(best_rows, _MOST_AVERAGED)][columns].astype(float)
    table = pd.DataFrame(
        {"best": best.mean(), "all": every.mean(), "low": best.quantile(0.25), "high": best.quantile(0.75)}
    )
    gap = (table["best"] - table["all"]).abs()
    in_deviations = gap / every.std()
    is_clear = in_deviations > max(_STANDARD_ERRORS / np.sqrt(count), _LEAST_DEVIATIONS)
    table["stands_out"] = is_clear & (gap >= (_LEAST_SHARE_GAP if shares else 0))
    order = (gap if shares else in_deviations).sort_values(ascending=False, kind="stable").index
    return BestMix(table.loc[order], best_rows)


def rank_types(sites: pd.DataFrame, types: Typology, goal: Goal) -> pd.Series:
    """Each street type's mean score for a goal, best first."""
    means = pd.Series(goal.score(sites)).groupby(types.site_types, observed=True).mean().dropna()
    return means.sort_values(ascending=goal.direction < 0)
