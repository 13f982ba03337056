"""From votes and ratings to a score for each photo."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from streetsense.errors import InputError
from streetsense.perception.calibration import HIGHEST, MIDDLE, POINTS_PER_DEVIATION
from streetsense.perception.votes.answers import EQUAL, LEFT, RIGHT, ratings_in, votes_in

BRADLEY_TERRY = "bradley-terry"
TALLY = "tally"
METHODS = {BRADLEY_TERRY: "Bradley-Terry, with ties", TALLY: "The paper's tally of wins"}
# The prior's deviation of log-strengths. It keeps an unbeaten photo finite, and centres each group of photos
# that has never met the others on the same average.
PRIOR_DEVIATION = 1.5
# Above this many photos, errors ignore the uncertainty of a photo's opponents.
_EXACT_ERRORS_UP_TO = 3000
# A lone rating's error, in points, until two people have rated the same photo.
_USUAL_RATING_ERROR = 2.0
# Beside votes, fewer rated photos than this cannot set the scale.
_FEWEST_RATED = 10
# A photo's highest and lowest ratings are dropped once it has this many.
_FEWEST_TRIMMED = 5
# Raters who happen to agree do not make a rating exact, so its variance is at least that of half a point.
_LEAST_RATING_VARIANCE = 0.25
# Floors on the standard deviations that scores are divided by, so that near ties are not spread over the
# scale.
LEAST_STRENGTH_DEVIATION = 0.1
_LEAST_SCORE_DEVIATION = 0.5
# The search for the tie margin, in log-strengths: its start and its limits.
_FIRST_MARGIN = 0.3
_LEAST_MARGIN = 1e-6
_MOST_MARGIN = 5


@dataclass(frozen=True)
class Strengths:
    """A Bradley-Terry fit: log-strengths, and the gap in them within which raters tend to say equal."""

    mean: np.ndarray
    variance: np.ndarray
    tie_margin: float


def bradley_terry(votes: pd.DataFrame, photos: int, *, exact_errors: bool = False) -> Strengths:
    """The Bradley-Terry model with ties (Rao and Kupper 1967), fitted with a normal prior on the strengths.

        P(i beats j) = logistic(sᵢ - sⱼ - margin),   and a tie has the probability that is left

    The strengths s are the posterior mode, and their variances come from Laplace's approximation. Without
    `exact_errors`, that uses only the diagonal of the information matrix.
    """
    left, right, value = (votes[column].to_numpy() for column in ("left", "right", "value"))
    # A tie's likelihood is that of a win for each side, times a factor that depends on the margin alone.
    winners = np.r_[left[value != RIGHT], right[value != LEFT]].astype(int)
    losers = np.r_[right[value != RIGHT], left[value != LEFT]].astype(int)
    ties = int((value == EQUAL).sum())
    precision = PRIOR_DEVIATION**-2

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        strengths = parameters[:-1]
        margin = parameters[-1]
        gap = strengths[winners] - strengths[losers] - margin
        chance_of_losing = special.expit(-gap)
        total = np.logaddexp(0, -gap).sum() + precision * (strengths @ strengths) / 2
        gradient = np.bincount(losers, chance_of_losing, photos) - np.bincount(
            winners, chance_of_losing, photos
        )
        total -= ties * np.log(np.expm1(2 * margin))
        return total, np.r_[
            gradient + precision * strengths, chance_of_losing.sum() + 2 * ties / np.expm1(-2 * margin)
        ]

    limits = optimize.Bounds(
        np.r_[np.full(photos, -np.inf), _LEAST_MARGIN], np.r_[np.full(photos, np.inf), _MOST_MARGIN]
    )
    start = np.r_[np.zeros(photos), _FIRST_MARGIN]
    found = optimize.minimize(loss, start, jac=True, bounds=limits, method="L-BFGS-B", tol=1e-10).x
    chance = special.expit(found[winners] - found[losers] - found[-1])
    information = chance * (1 - chance)
    diagonal = (
        np.bincount(winners, information, photos) + np.bincount(losers, information, photos) + precision
    )
    if not exact_errors or photos > _EXACT_ERRORS_UP_TO:
        return Strengths(found[:-1], 1 / diagonal, found[-1])
    between = sparse.coo_array((information, (winners, losers)), shape=(photos, photos)).toarray()
    covariance = np.linalg.inv(np.diag(diagonal) - between - between.T)
    # Only differences matter, so the uncertainty of the common level is taken out.
    return Strengths(found[:-1], np.diag(covariance) - covariance.mean(), found[-1])


def components(votes: pd.DataFrame, photos: int) -> np.ndarray:
    """A label for each photo, equal for photos that a chain of votes connects."""
    links = sparse.coo_array((np.ones(len(votes)), (votes["left"], votes["right"])), shape=(photos, photos))
    return sparse.csgraph.connected_components(links, directed=False)[1]


def rank(answers: pd.DataFrame, photos: int, *, method: str = BRADLEY_TERRY) -> pd.DataFrame:
    """One dimension's answers as a row for each judged photo: `score`, its standard `error`, `answers`.

    Scores from votes may pass 0 or 10. Where there are ratings too, they set the scale.
    """
    if method not in METHODS:
        raise InputError(f"There is no ranking method {method!r}: choose one of {', '.join(METHODS)}.")
    votes = votes_in(answers)
    ratings = ratings_in(answers)
    if votes.empty:
        return trimmed_means(ratings)
    compared = _tally(votes, photos) if method == TALLY else _scaled_strengths(votes, photos)
    return compared if ratings.empty else _pooled(compared, trimmed_means(ratings))


def ratings_set_scale(answers: pd.DataFrame) -> bool:
    """Whether `rank` gives these answers the raters' own level. Votes have none."""
    return votes_in(answers).empty or ratings_in(answers)["left"].nunique() >= _FEWEST_RATED


def trimmed_means(ratings: pd.DataFrame) -> pd.DataFrame:
    """The Shenzhen paper's mean without the highest and lowest rating, for photos that have five or more."""
    by_photo = ratings.groupby("left")["value"]
    count = by_photo.size()
    trimmed = (by_photo.sum() - by_photo.max() - by_photo.min()) / (count - 2)
    repeats = (count - 1).sum()
    variance = (by_photo.var() * (count - 1)).sum() / repeats if repeats else _USUAL_RATING_ERROR**2
    error = np.sqrt(max(variance, _LEAST_RATING_VARIANCE) / count)
    table = {
        "score": trimmed.where(count >= _FEWEST_TRIMMED, by_photo.mean()),
        "error": error,
        "answers": count,
    }
    return pd.DataFrame(table).rename_axis(None)


def _showings(votes: pd.DataFrame, photos: int) -> np.ndarray:
    return np.bincount(np.r_[votes["left"], votes["right"]].astype(int), minlength=photos)


def _scaled_strengths(votes: pd.DataFrame, photos: int) -> pd.DataFrame:
    fit = bradley_terry(votes, photos, exact_errors=True)
    shown = _showings(votes, photos)
    points = POINTS_PER_DEVIATION / max(fit.mean[shown > 0].std(), LEAST_STRENGTH_DEVIATION)
    table = {"score": MIDDLE + points * fit.mean, "error": points * np.sqrt(fit.variance), "answers": shown}
    return pd.DataFrame(table)[shown > 0]


def _tally(votes: pd.DataFrame, photos: int) -> pd.DataFrame:
    """The Chengdu paper's points for wins, as a rate so that being shown often earns none, set to 0-10."""
    decided = votes[votes["value"] != EQUAL]
    shown = _showings(decided, photos)
    wins = np.bincount(
        np.where(decided["value"] == LEFT, decided["left"], decided["right"]), minlength=photos
    )
    rate = (pd.Series(wins) / shown)[shown > 0]
    span = rate.max() - rate.min()
    score = HIGHEST * (rate - rate.min()) / span if span else rate * 0 + MIDDLE
    count = shown[shown > 0]
    return pd.DataFrame(
        {"score": score, "error": HIGHEST / (span or 1) * 0.5 / np.sqrt(count), "answers": count}
    )


def _pooled(compared: pd.DataFrame, rated: pd.DataFrame) -> pd.DataFrame:
    """Put the votes on the ratings' scale and weight each by its precision. A few ratings cannot set one."""
    if len(rated) >= _FEWEST_RATED:
        rated_deviation = max(rated["score"].std(), _LEAST_SCORE_DEVIATION)
        factor = rated_deviation / max(compared["score"].std(), _LEAST_SCORE_DEVIATION)
        centred = compared["score"] - compared["score"].mean()
        compared = compared.assign(
            score=rated["score"].mean() + factor * centred, error=compared["error"] * factor
        )
    both = pd.concat([compared, rated])
    precision = both["error"] ** -2
    sums = both.assign(score=both["score"] * precision, error=precision).groupby(level=0).sum()
    return sums.assign(score=sums["score"] / sums["error"], error=sums["error"] ** -0.5)


def rater_agreement(answers: pd.DataFrame, photos: int, *, folds: int = 10) -> pd.DataFrame:
    """A row a rater: `answers`, how many choices could be `checked`, and the share that `agrees`.

    A choice is a vote for one side, or two ratings that differ. It agrees if the other raters' ranking orders
    the two photos the same way, so 0.5 is chance.
    """
    raters, names = pd.factorize(answers["rater"])
    counts = np.zeros((len(names), 2))
    for fold in range(min(folds, len(names)) if len(names) > 1 else 0):
        own = raters % folds == fold
        others = _quick_scores(answers[~own], photos)
        choices = choices_in(answers[own].assign(rater=raters[own]))
        gap = others[choices["left"]] - others[choices["right"]]
        usable = (choices["value"] != EQUAL).to_numpy() & (np.abs(gap) > 1e-9)
        agrees = (gap > 0) == (choices["value"] == LEFT).to_numpy()
        np.add.at(
            counts, choices["rater"].to_numpy(int)[usable], np.c_[np.ones(usable.sum()), agrees[usable]]
        )
    table = pd.DataFrame({"answers": np.bincount(raters), "checked": counts[:, 0].astype(int)}, index=names)
    return table.assign(agrees=counts[:, 1] / table["checked"].where(table["checked"] > 0))


def _quick_scores(answers: pd.DataFrame, photos: int) -> np.ndarray:
    votes = votes_in(answers)
    if len(votes) < len(ratings_in(answers)):
        return trimmed_means(ratings_in(answers))["score"].reindex(range(photos)).to_numpy()
    return np.where(_showings(votes, photos) > 0, bradley_terry(votes, photos).mean, np.nan)


def choices_in(answers: pd.DataFrame, *, partners: int = 8, seed: int = 0) -> pd.DataFrame:
    """The votes, and the votes that ratings imply: each against a few others by the same rater."""
    ratings = ratings_in(answers).sample(frac=1, random_state=seed)
    implied = [votes_in(answers)]
    for step in range(1, partners + 1):
        other = ratings.groupby("rater")[["left", "value"]].shift(step).dropna()
        own = ratings.loc[other.index]
        outcome = (np.sign(own["value"] - other["value"]) + 1) / 2
        implied.append(own.assign(right=other["left"].astype(int), value=outcome).query("left != right"))
    return pd.concat(implied, ignore_index=True)
