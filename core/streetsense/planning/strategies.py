"""The papers' advice, from the study's own data: what its best types hold, and what suits each region."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.advice import BestMix, best_mix, rank_types
from streetsense.analysis.deserted import no_models_for, no_models_note
from streetsense.analysis.features import short_label
from streetsense.analysis.goals import Goal, directed
from streetsense.analysis.regression.ols import fit_ols
from streetsense.analysis.typologies import study_types
from streetsense.errors import NotEnoughDataError
from streetsense.estimation.offsets import Labels, drives_of
from streetsense.network.counting import counted_sites
from streetsense.network.segments import study_network
from streetsense.network.walkways import Floats
from streetsense.study.store import Study

_BEST_TYPES = 2
_EXAMPLES = 3
_ELEMENTS_NAMED = 6
_MOST_OF_A_TYPE = 0.5
# What a planner can change, as more of it and as less. Each is read against buildings and roadway.
_LEVERS = {
    "gvi": ("more greenery", "less greenery"),
    "svf": ("more open sky", "more enclosure"),
    "sv": ("more footway", "less footway"),
    "mvr": ("", "fewer motor vehicles"),  # Busy streets may look safe, but more traffic is no advice.
    "fv": ("more street furniture", "less street furniture"),
}
_FEWEST_SITES = 40
_ALPHA = 0.05


@dataclass(frozen=True)
class Strategy:
    """A street type that scores well for a goal: its mean `score`, its `mix` by column, and typical sites."""

    name: str
    score: float
    mix: pd.Series
    examples: NDArray[np.intp]
    sentence: str


def study_best_mix(study: Study, goal: Goal) -> BestMix:
    """`best_mix` of those sites that may be models for the goal."""
    rows = np.flatnonzero(~no_models_for(study, goal))
    try:
        mix = best_mix(counted_sites(study).iloc[rows], goal)
    except NotEnoughDataError as error:
        raise NotEnoughDataError(f"{error} {no_models_note(study, goal)}".strip()) from None
    return BestMix(mix.table, rows[mix.sites])


def type_strategies(study: Study, goal: Goal) -> list[Strategy]:
    """The Shenzhen paper's strategies: the mix of elements in the types that best meet a goal."""
    goal = directed(study, goal)
    types = study_types(study)
    strategies = []
    measure = goal.measure(study)
    heading = "What draws the eye there" if types.kind == "salient" else "Its mix"
    is_no_model = no_models_for(study, goal)
    ranked = rank_types(study.sites[list(goal.shares)].mask(pd.Series(is_no_model), axis=0), types, goal)
    is_mostly_so = pd.Series(is_no_model).groupby(types.site_types, observed=True).mean() > _MOST_OF_A_TYPE
    # The poorest type is no model either.
    ranked = ranked.iloc[:-1].drop(is_mostly_so.index[is_mostly_so], errors="ignore")
    no_examples = np.union1d(np.flatnonzero(is_no_model), study_network(study).left_out_sites.index)
    for name, score in ranked.head(_BEST_TYPES).items():
        mix = types.profile.loc[name, types.columns].sort_values(ascending=False)
        parts = [
            f"{short_label(study.describe(c)).lower()} {study.describe(c).format(mix[c])}" for c in mix.index
        ]
        elements = ", ".join(parts[:_ELEMENTS_NAMED])
        sentence = f"“{name}” scores {measure.format(score)} on average. {heading}: {elements}."
        typical = types.typical[types.names.index(name)]
        examples = np.setdiff1d(typical, no_examples, assume_unique=True)[:_EXAMPLES]
        strategies.append(Strategy(str(name), score, mix, examples, sentence))
    return strategies


def region_advice(study: Study, goal: Goal) -> pd.DataFrame:
    """The Wuhan paper's recommendations: a row a `region`, with its `sites`, mean `score` and `advice`.

    Each region has a regression of its own, whose errors allow for neighbours and outings. An index is named
    only if it stands out after allowing for all that were tried, in all regions.
    """
    goal = directed(study, goal)
    regions = study_types(study, "regions")
    scores = goal.score(study.sites)
    drives = drives_of(study.sites)
    rows = []
    scores = np.where(no_models_for(study, goal), np.nan, scores)
    for label, name in enumerate(regions.names):
        inside = np.flatnonzero((regions.labels == label) & np.isfinite(scores))
        levers = study.sites[[c for c in _LEVERS if c not in goal.weights]].iloc[inside].astype(float)
        levers = levers.loc[:, levers.std() > 1e-6]
        advice = "Too few sites to tell."
        if len(inside) < _FEWEST_SITES <= (regions.labels == label).sum() and "safe" in goal.shares:
            advice = "Too few of its sites are lit or overlooked to learn from."
        if len(inside) >= _FEWEST_SITES:
            merit = goal.direction * scores[inside]
            alpha = _ALPHA / len(_LEVERS) / len(regions.names)
            ways = ", ".join(_clear_levers(study.xy[inside], merit, levers, drives[inside], alpha))
            advice = f"Better scores go with {ways}." if ways else "No index clearly goes with better scores."
        rows.append((name, len(inside), pd.Series(scores[inside]).mean(), advice))
    return pd.DataFrame(rows, columns=["region", "sites", "score", "advice"])


def _clear_levers(xy: Floats, merit: Floats, levers: pd.DataFrame, drives: Labels, alpha: float) -> list[str]:
    """In words, the strongest first."""
    values = ((levers - levers.mean()) / levers.std()).to_numpy()
    if not merit.std() or not levers.size or np.linalg.matrix_rank(values) < values.shape[1]:
        return []
    table = fit_ols(xy, merit, values, drives=drives).table.set_axis(levers.columns)
    clear = table.loc[table["p"] <= alpha, "coefficient"].sort_values(key=abs, ascending=False)
    return [words for column, size in clear.items() if (words := _LEVERS[column][int(size < 0)])]
