"""Making a rating set from a city's own votes or ratings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.grammar import counted
from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import SCORER_VERSION, AnchorSet, load_anchors
from streetsense.perception.calibration import (
    HIGHEST,
    MIDDLE,
    SCORE_DEVIATION,
    calibrate,
    calibrate_knn,
    on_scale,
)
from streetsense.perception.fitting.adapting import KernelFit, fit_kernel
from streetsense.perception.fitting.criteria import fit_text_scorer, text_weights
from streetsense.perception.fitting.rater_clusters import RATER_CLUSTERS, tagged
from streetsense.perception.scoring import DEFAULT_SCORER, predict
from streetsense.perception.votes.answers import Group, Sample, describe_group, of_group, ratings_in, votes_in
from streetsense.perception.votes.ranking import (
    BRADLEY_TERRY,
    LEAST_STRENGTH_DEVIATION,
    bradley_terry,
    components,
    rank,
    ratings_set_scale,
)
from streetsense.perception.votes.turnout import named_raters
from streetsense.perception.wording import CRITERIA, Criteria
from streetsense.study.withdrawn import are_among, every_withdrawn
from streetsense.system.progress import Progress, silent

FEWEST_PHOTOS = 5
MOST_PHOTOS = 20_000
# Answers without a name count as one rater's. Above this share, nobody can say how much raters differ.
_MOST_NAMELESS = 0.1
# Below this many votes, or two a photo, a set mostly reflects chance. A rating tells about as much as two.
ENOUGH_VOTES = 100
# Scores from votes get at least this standard deviation, even where the default finds all the photos alike.
_LEAST_SPREAD = 0.5
# A set from words alone keeps one in so many of the default's photos.
_CRITERIA_STRIDE = 8


@dataclass(frozen=True)
class Built:
    """A new set, not yet saved; its photos' scores, with errors; and what the user should know."""

    anchors: AnchorSet
    ranking: pd.DataFrame
    notes: list[str]


def build_anchors(
    sample: Sample,
    answers: pd.DataFrame,
    *,
    method: str = BRADLEY_TERRY,
    adapt: bool = True,
    keep_level: bool = True,
    group: Group | None = None,
    description: str = "",
    progress: Progress = silent,
) -> Built:
    """Rank the photos on each dimension that has enough answers, and fit the scorers.

    `adapt` starts from the default set's knowledge, which matters most with few answers. `group` keeps only
    some raters. Votes only order photos, so with `keep_level` the set gives them the mean and spread that the
    default does. The ranking has the answers' own `score`, and the set's as `anchor_score`.
    """
    answers = of_group(answers, group or {}).dropna(subset="value").reset_index(drop=True)
    withdrawn = are_among(sample.files, sample.embeddings, every_withdrawn())
    rankings, notes = _rankings(answers, withdrawn, method)
    judged = np.unique(np.concatenate([ranking.index for ranking in rankings.values()]))
    if len(judged) > MOST_PHOTOS:
        raise InputError(f"A rating set holds up to {MOST_PHOTOS:,} photos: use a part of the votes.")
    default = load_anchors()
    fits = []
    influence = []
    given = {dimension: answers[answers["dimension"] == dimension] for dimension in rankings}
    from_ratings = [dimension for dimension, own in given.items() if ratings_set_scale(own)]
    as_ranked = pd.concat(rankings)
    for dimension in (d for d in given if keep_level and d not in from_ratings):
        rankings[dimension] = _at_default_level(rankings[dimension], sample, dimension)
    cautions = [line for d, own in given.items() if (line := _too_few(own, d, len(rankings[d])))]
    rater_numbers, names = pd.factorize(answers["rater"])
    raters = tagged(list(names))
    clusters = pd.Series(raters.rows[rater_numbers], answers.index)
    for number, (dimension, ranking) in enumerate(rankings.items()):
        progress(0.8 * number / len(rankings), f"Fitting {dimension}")
        known = sample.embeddings[ranking.index], ranking["score"].to_numpy(), ranking["error"].to_numpy()
        fits.append(fit_kernel(default, dimension, *known, adapt=adapt))
        influence.append(_rater_influence(given[dimension], clusters, ranking, fits[-1]))

    progress(0.8, "Measuring the intervals")
    scores = np.column_stack([ranking["score"].reindex(judged) for ranking in rankings.values()])
    held_out = np.column_stack(
        [pd.Series(f.held_out, r.index).reindex(judged) for f, r in zip(fits, rankings.values(), strict=True)]
    )
    kernel = {
        "weights": np.column_stack([fit.weights for fit in fits]),
        "influence": np.stack(influence, axis=-1),
        **calibrate(held_out, scores),
    }
    about = {
        "description": description or _described(answers, group or {}),
        "group": {column: list(values) for column, values in (group or {}).items()},
        "method": method,
        "adapted_from": default.identity if adapt else None,
        "from_ratings": from_ratings,
        "people": {d: named_raters(own) for d, own in given.items()},
        "known_raters": [d for d, own in given.items() if (own["rater"] == "").mean() <= _MOST_NAMELESS],
        "raters": asdict(raters),
        "cautions": cautions,
        "questions": {d: text for d, text in sample.questions.items() if d in rankings},
        "files": [sample.files[row] for row in judged],
    }
    criteria = {dimension: CRITERIA[dimension] for dimension in rankings}
    anchors = _assembled(criteria, sample.embeddings[judged], scores, kernel, about)
    table = pd.concat(rankings, names=["dimension", "row"]).reset_index()
    table = table.assign(
        file=np.asarray(sample.files, object)[table["row"]],
        score=on_scale(as_ranked["score"].to_numpy()),
        error=as_ranked["error"].to_numpy(),
        anchor_score=on_scale(table["score"]),
    )
    columns = ["file", "dimension", "score", "error", "answers", "anchor_score", "row"]
    return Built(anchors, table[columns], notes + cautions)


def _at_default_level(ranking: pd.DataFrame, sample: Sample, dimension: str) -> pd.DataFrame:
    default = load_anchors()
    usual = predict(sample.embeddings[ranking.index], default, DEFAULT_SCORER)[
        :, default.rated.index(dimension)
    ]
    scores = ranking["score"]
    factor = max(float(usual.std()), _LEAST_SPREAD) / scores.std(ddof=0)
    return ranking.assign(
        score=usual.mean() + factor * (scores - scores.mean()), error=factor * ranking["error"]
    )


def _too_few(answers: pd.DataFrame, dimension: str, photos: int) -> str:
    if len(votes_in(answers)) + 2 * len(ratings_in(answers)) >= max(ENOUGH_VOTES, 2 * photos):
        return ""
    return (
        f"On {dimension}, {len(answers):,} answers about {photos:,} photos are too few to rely on: aim for "
        "ten votes or five ratings a photo, on 20 photos or more."
    )


def anchors_from_criteria(criteria: Mapping[str, Criteria]) -> AnchorSet:
    """A set from words alone: some default anchors, scored by how well they fit what raises each."""
    default = load_anchors()
    criteria = {dimension: criteria[dimension] for dimension in DIMENSIONS if dimension in criteria}
    embeddings = default.embeddings[::_CRITERIA_STRIDE]
    columns = [text_weights(default.basis, words, embeddings) for words in criteria.values()]
    weights = np.column_stack(columns) * SCORE_DEVIATION
    weights[-1] += MIDDLE
    scores = default.basis.apply(embeddings, weights)
    about = {"description": "Criteria in words, matched to photos by CLIP. No person voted."}
    anchors = _assembled(
        criteria, embeddings, scores, {"weights": weights, **calibrate(scores, scores)}, about
    )
    # Nobody has checked these scores, so no interval narrower than the whole scale can be claimed.
    unchecked = {"margin": np.full(len(criteria), HIGHEST)}
    return replace(anchors, fitted={name: {**parts, **unchecked} for name, parts in anchors.fitted.items()})


def _assembled(
    criteria: Mapping[str, Criteria],
    embeddings: np.ndarray,
    scores: np.ndarray,
    kernel: Mapping[str, np.ndarray],
    about: Mapping[str, Any],
) -> AnchorSet:
    basis = load_anchors().basis
    fitted = {
        "kernel": kernel,
        "text": fit_text_scorer(basis, list(criteria.values()), embeddings, scores),
        **calibrate_knn(embeddings, on_scale(scores), scores),
    }
    about = {**about, "scorer_version": SCORER_VERSION}
    return AnchorSet("unsaved", tuple(criteria), embeddings, on_scale(scores), basis, fitted, about)


def _rankings(
    answers: pd.DataFrame, withdrawn: np.ndarray, method: str
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """A photo flagged in `withdrawn` is left out, though votes against it still rank its opponents."""
    photos = len(withdrawn)
    rankings = {}
    notes = []
    for dimension in (d for d in DIMENSIONS if (answers["dimension"] == d).any()):
        own = answers[answers["dimension"] == dimension]
        ranking = rank(own, photos, method=method)
        ranking = ranking[~withdrawn[ranking.index]]
        if len(ranking) < FEWEST_PHOTOS or not ranking["score"].std() > 1e-3:
            notes.append(f"{dimension.capitalize()} is left out: too few photos were told apart on it.")
            continue
        rankings[dimension] = ranking
        groups = len(set(components(votes_in(own), photos)[ranking.index]))
        if groups > 1 and ratings_in(own).empty:
            notes.append(
                f"On {dimension}, the photos fall into {groups:,} groups that no vote connects. Each group "
                "is taken to be average; votes between them would settle it."
            )
    if not rankings:
        raise NotEnoughDataError(
            f"A rating set needs answers that tell at least {FEWEST_PHOTOS} photos apart: collect more."
        )
    return rankings, notes


def _rater_influence(
    answers: pd.DataFrame, cluster: pd.Series, ranking: pd.DataFrame, fit: KernelFit
) -> np.ndarray:
    """Each cluster of raters' influence on the weights: the terms of a cluster-robust (sandwich) variance.

    One strict rater moves every score at once, so the rater, not the answer, is what is independent.
    """
    influences = np.zeros((RATER_CLUSTERS, len(ranking)))
    ratings = ratings_in(answers)
    votes = votes_in(answers)
    ratings = ratings[ratings["left"].isin(ranking.index)]
    rows = ranking.index.get_indexer(ratings["left"])
    counts = ranking["answers"].to_numpy()
    np.add.at(
        influences, (cluster[ratings.index], rows), (ratings["value"] - fit.held_out[rows]) / counts[rows]
    )

    left, right = (ranking.index.get_indexer(votes[side]) for side in ("left", "right"))
    ranked = (left >= 0) & (right >= 0)
    if ranked.any():
        votes = votes[ranked]
        left = left[ranked]
        right = right[ranked]
        strengths = bradley_terry(votes.assign(left=left, right=right), len(ranking))
        points_a_logit = ranking["score"].std() / max(strengths.mean.std(), LEAST_STRENGTH_DEVIATION)
        residuals = votes["value"].to_numpy() - special.expit(
            (fit.held_out[left] - fit.held_out[right]) / points_a_logit
        )
        for side, sign in ((left, 1), (right, -1)):
            np.add.at(
                influences,
                (cluster[votes.index], side),
                sign * points_a_logit * residuals * strengths.variance[side],
            )
    return influences @ fit.smoother.T


def _described(answers: pd.DataFrame, group: Group) -> str:
    counts = ((len(votes_in(answers)), "vote"), (len(ratings_in(answers)), "rating"))
    raters = len(set(answers["rater"]) - {""})
    text = " and ".join(counted(count, kind) for count, kind in counts if count)
    text += f" from {counted(raters, 'rater')}" if raters else ""
    return f"{text} ({describe_group(group)})." if group else f"{text}."
