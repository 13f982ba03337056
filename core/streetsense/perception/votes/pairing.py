"""Which photos to show raters: a varied sample, and then the pair that would teach the most."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import special

from streetsense.perception.neighbours import nearest, unit_rows
from streetsense.perception.votes.answers import NO_PHOTO, votes_in
from streetsense.perception.votes.ranking import bradley_terry, components

# A varied sample is chosen from this many random photos for each one wanted, which bounds the time.
_CANDIDATES_A_PHOTO = 20
_MOST_CANDIDATES = 10_000
_K_MEANS_ROUNDS = 5
# A rater does not meet a photo again for this many answers.
_RECENT_ANSWERS = 3
# A sample of this many photos stands for all those that one might be confused with.
_RIVALS = 200
# Each photo's priority is multiplied by a random factor from this to 1, so that raters get different pairs.
_LEAST_JITTER = 0.85
# Factors that put off a photo just seen, an opponent already connected by votes, and a pair already asked.
_IF_RECENT = 1e-3
_IF_CONNECTED = 0.01
_IF_REPEATED = 1e-9
# The Fisher information of a vote between equals, p (1 - p). "Cannot tell" is counted as one such vote.
_EVEN_VOTE_INFORMATION = 0.25


def varied_sample(embeddings: np.ndarray, count: int, *, seed: int = 0) -> np.ndarray:
    """Rows of `count` photos: the most typical of each of as many k-means clusters.

    That covers every kind of street, without the oddities that choosing the most distant photos collects.
    """
    rng = np.random.default_rng(seed)
    pool = rng.permutation(len(embeddings))[: max(count, min(count * _CANDIDATES_A_PHOTO, _MOST_CANDIDATES))]
    if len(pool) <= count:
        return np.sort(pool)
    points = unit_rows(embeddings[pool])
    points = unit_rows(points - points.mean(axis=0))
    from sklearn.cluster import kmeans_plusplus

    centres, _ = kmeans_plusplus(points, count, random_state=seed)
    for _ in range(_K_MEANS_ROUNDS):
        similarity, cluster = (found[:, 0] for found in nearest(points, centres, 1))
        means = pd.DataFrame(points).groupby(cluster).mean()
        centres[means.index] = unit_rows(means.to_numpy())
    # Each cluster's best, and then its second best if copies of one photo have left clusters empty.
    place_in_cluster = pd.Series(-similarity).groupby(cluster).rank(method="first").to_numpy()
    return np.sort(pool[np.argsort(place_in_cluster, kind="stable")[:count]])


def next_pair(
    answers: pd.DataFrame, photos: int, *, rater: str, rng: np.random.Generator, without: Collection[int] = ()
) -> tuple[int, int]:
    """The photo whose rank is most in doubt, against the opponent that would settle the most.

    `answers` are one dimension's. Until all photos are connected by votes, the opponent comes from another
    group. A little chance keeps raters who work at once on different pairs, and decides the sides.

    A vote has the Fisher information I = p (1 - p), where p is the chance of a win averaged over the
    strengths' uncertainty (the probit approximation). It lowers a photo's variance v by v² I / (1 + I · the
    pair's variance). The gain is that fall, for both photos, times `_rank_sensitivity`.
    """
    votes = votes_in(answers)
    own = answers[(answers["rater"] == rater) & (answers["right"] != NO_PHOTO)]
    fit = bradley_terry(votes, photos)
    group = components(votes, photos)
    priority = rng.uniform(_LEAST_JITTER, 1, photos)
    priority[own[["left", "right"]].tail(_RECENT_ANSWERS).to_numpy(int).ravel()] *= _IF_RECENT
    # A photo that nobody can judge would otherwise stay the least certain, and be shown for ever.
    undecided = answers[(answers["right"] != NO_PHOTO) & answers["value"].isna()]
    variance = 1 / (1 / fit.variance + _EVEN_VOTE_INFORMATION * _counts(undecided[["left", "right"]], photos))
    exhausted = _counts(own[["left", "right"]], photos) >= photos - 1
    value_of_a_vote = _rank_sensitivity(fit.mean, variance, rng) * variance**2
    need = value_of_a_vote * priority * np.where(exhausted, _IF_REPEATED, 1)
    need[[*without]] = -1
    first = int(np.argmax(need))

    pair_variance = variance[first] + variance
    chance = special.expit((fit.mean[first] - fit.mean) / np.sqrt(1 + np.pi * pair_variance / 8))
    information = chance * (1 - chance)
    gain = (
        priority
        * information
        * (value_of_a_vote[first] + value_of_a_vote)
        / (1 + information * pair_variance)
    )
    gain *= np.where(group == group[first], _IF_CONNECTED, 1) / (1 + _meetings(votes, first, photos))
    gain *= _IF_REPEATED ** np.minimum(_meetings(own, first, photos), 1)
    gain[[first, *without]] = -1
    second = int(np.argmax(gain))
    return (first, second) if rng.random() < 0.5 else (second, first)


def next_to_rate(
    answers: pd.DataFrame, photos: int, *, rater: str, rng: np.random.Generator, without: Collection[int] = ()
) -> int | None:
    """The photo with the fewest ratings among those that this rater has not seen, if there is one."""
    ratings = answers[answers["right"] == NO_PHOTO]
    count = _counts(ratings["left"], photos) + rng.random(photos)
    count[ratings["left"][ratings["rater"] == rater].to_numpy(int)] = np.inf
    count[[*without]] = np.inf
    return int(np.argmin(count)) if np.isfinite(count).any() else None


def _rank_sensitivity(mean: np.ndarray, variance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How fast each photo's expected number of misordered pairs falls with its variance.

    The best photo's strength is the least certain, but its rank is not, so votes on it would be wasted.
    """
    rivals = rng.permutation(len(mean))[:_RIVALS]
    pair_variance = variance[:, None] + variance[rivals]
    return (np.exp(-((mean[:, None] - mean[rivals]) ** 2) / pair_variance / 2) / pair_variance).mean(axis=1)


def _counts(rows: pd.DataFrame | pd.Series, photos: int) -> np.ndarray:
    return np.bincount(rows.to_numpy(int).ravel(), minlength=photos)


def _meetings(votes: pd.DataFrame, photo: int, photos: int) -> np.ndarray:
    left, right = votes["left"].to_numpy(int), votes["right"].to_numpy(int)
    return np.bincount(np.r_[right[left == photo], left[right == photo]], minlength=photos)
