"""Where two groups of raters see the same streets differently."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.grammar import counted
from streetsense.perception.anchors import AnchorSet
from streetsense.perception.basis import Basis
from streetsense.perception.calibration import on_scale
from streetsense.perception.fitting.rater_clusters import Raters, common_clusters, count_shared
from streetsense.perception.neighbours import row_blocks
from streetsense.perception.votes.turnout import FEWEST_RATERS

CONFIDENCE = 0.95
# Rotations of the test, and the places that are rotated together, which bounds the memory.
_DRAWS = 500
_PLACES_TOGETHER = 128
# Keeps a variance of zero out of a denominator.
_TINY = 1e-12
# A few raters happen to agree at some place of many, so each variance is shrunk this far towards their mean.
_SHRINKAGE = 0.25
# A rater's influence is read from a fit that already includes their votes, so it comes out too small. In
# simulated polls without a gap, this much wider keeps false findings to one in twenty.
_WIDER_FOR_VOTES = 1.15


@dataclass(frozen=True)
class Gap:
    """`places` has `first`, `second`, `gap` (first less second), `low`, `high` and `clear`, a row a place.

    `overall` has the same for the average place. Votes only order photos, so with them `is_relative`: both
    sets are put on one scale, a gap says that a group ranks a place higher, and the overall level says
    nothing. Unless both sets know their raters, `low` and `high` are NaN and nothing is `clear`.
    `shared` counts the raters who are in both sets, and is None where that cannot be told.
    """

    places: pd.DataFrame
    overall: pd.Series
    is_relative: bool
    shared: int | None = 0

    @property
    def overlap(self) -> str:
        """What to know of raters who are in both sets, if anything."""
        if self.shared is None:
            return (
                "These sets cannot tell whether they share raters, and are taken to share none. If they do, "
                "make both again on this computer."
            )
        if not self.shared:
            return ""
        return f"The sets share {counted(self.shared, 'rater')}, by name, and the ranges allow for that."

    def sentence(self, first: str, second: str) -> str:
        """What the comparison shows, given the two sets' names."""
        gap, low, high = self.overall[["gap", "low", "high"]]
        has_interval = not np.isnan(low)
        found = f"{self.places['clear'].sum():,} of {self.places['gap'].count():,} places"
        clear = (
            f"The gap is clear at {found}. {self.overlap}".strip()
            if has_interval
            else "The answers do not say who gave them, so there is no range, and any gap could be one "
            "strict rater's. Make the sets from a table with a rater column."
        )
        if self.is_relative:
            return f"Votes only order places, so a gap means that one group ranks a place higher. {clear}"
        verdict = "" if self.overall["clear"] else ", which could be chance"
        interval = f" (95% range {low:+.1f} to {high:+.1f}){verdict}" if has_interval else ""
        return (
            f"On average, the set {first} scores these places {abs(gap):.1f} points "
            f"{'higher' if gap > 0 else 'lower'} than {second}{interval}. {clear}"
        )


def group_gap(
    first: AnchorSet, second: AnchorSet, dimension: str, embeddings: np.ndarray, place_of: np.ndarray
) -> Gap:
    """Compare two sets, which may share raters. `place_of` labels each photo's place, for the averages.

    The intervals say how far the gap might move with other raters from the same two groups. They hold for all
    places at once: groups that do not differ show a clear gap anywhere in about one poll in twenty.

    A gap's variance is cluster-robust, with raters as the clusters (Liang and Zeger 1986). For a group of G
    raters whose influences on a place are u, it is G / (G - 1) · Σ (u - mean of u)².
    """
    if first.version != second.version or not np.array_equal(first.basis.landmarks, second.basis.landmarks):
        raise InputError(f"{first.name} and {second.name} were made by different releases: make them again.")
    codes, labels = pd.factorize(place_of)
    shares = 1 / np.bincount(codes)[codes]
    averaging = sparse.csr_array((shares, (codes, np.arange(len(codes)))))
    sets = first, second
    rows = [_rows_in_use(anchors, dimension) for anchors in sets]
    terms = [_terms(anchors, dimension, own) for anchors, own in zip(sets, rows, strict=True)]
    is_rated = all(dimension in anchors.about.get("from_ratings", ()) for anchors in sets)
    if not is_rated:
        terms = _on_one_scale(terms, first.basis, np.vstack([first.embeddings, second.embeddings]))
    scores = []
    influences = []
    for own in terms:
        values = first.basis.apply(embeddings, own)
        values[:, 0] = on_scale(values[:, 0])
        values = averaging @ values
        values = np.vstack([values, values.mean(axis=0)])
        scores.append(values[:, 0])
        influences.append(values[:, 1:] - values[:, 1:].mean(axis=1, keepdims=True))
    influences = [influences[0], -influences[1]]  # On the gap.
    if shared := _shared_raters(first, second):
        clusters = common_clusters(Raters(**first.about["raters"]), Raters(**second.about["raters"]))
        influences = _paired(influences, [own[used] for own, used in zip(clusters, rows, strict=True)])
    # Scaled so that a place's squares add up to its variance.
    influences = [own / np.sqrt(1 - 1 / own.shape[1]) for own in influences]
    margins = _joint_margins([own[:-1] for own in influences]) * (1 if is_rated else _WIDER_FOR_VOTES)
    margin = np.r_[margins, _welch_margin([own[-1] for own in influences])]
    gap = scores[0] - scores[1]
    table = pd.DataFrame({"first": scores[0], "second": scores[1], "gap": gap})
    table = table.assign(low=gap - margin, high=gap + margin, clear=np.abs(gap) > margin)
    return Gap(table.iloc[:-1].set_axis(labels), table.iloc[-1], is_relative=not is_rated, shared=shared)


def _shared_raters(first: AnchorSet, second: AnchorSet) -> int | None:
    if "raters" in first.about and "raters" in second.about:
        shared = count_shared(Raters(**first.about["raters"]), Raters(**second.about["raters"]))
        if shared is not None:
            return shared
    # Sets of an earlier release, or of another home, may still be of groups that exclude each other.
    ours, theirs = (anchors.about.get("group", {}) for anchors in (first, second))
    are_apart = any(set(ours[column]).isdisjoint(theirs[column]) for column in ours.keys() & theirs.keys())
    return 0 if are_apart else None


def _paired(influences: list[np.ndarray], clusters: list[np.ndarray]) -> list[np.ndarray]:
    """Each cluster's net influence on the gap, in three strata: first set only, second only, and both.

    A rater who is in both sets moves them together, so most of their influence cancels, as in a paired t
    test.
    """
    labels = np.union1d(*clusters)
    members = [own[:, None] == labels for own in clusters]
    net = influences[0] @ members[0] + influences[1] @ members[1]
    in_first, in_second = (own.any(axis=0) for own in members)
    strata = sorted([in_first & ~in_second, in_second & ~in_first, in_first & in_second], key=np.sum)
    # A stratum too small to give its own variance joins the next.
    while len(strata) > 1 and strata[0].sum() < FEWEST_RATERS:
        strata = sorted([strata[0] | strata[1], *strata[2:]], key=np.sum)
    if strata[0].sum() < FEWEST_RATERS:
        raise NotEnoughDataError("These sets have too few raters between them to be compared: collect more.")
    return [net[:, stratum] - net[:, stratum].mean(axis=1, keepdims=True) for stratum in strata]


def _on_one_scale(terms: list[np.ndarray], basis: Basis, photos: np.ndarray) -> list[np.ndarray]:
    """Give both sets one mean and spread on the judged photos, since votes set neither.

    Fewer votes give a flatter fit, which would otherwise pass for a gap at the best and the worst places.
    """
    fitted = [basis.apply(photos, own).astype(float) for own in terms]
    level = np.mean([values[:, 0].mean() for values in fitted])
    spread = np.mean([values[:, 0].std() for values in fitted])
    rescaled = []
    for own, values in zip(terms, fitted, strict=True):
        centred = own.astype(float)
        deviations = values - values.mean(axis=0)
        centred[-1] -= values.mean(axis=0)  # The last feature is the constant.
        moments = deviations[:, 0] @ deviations / len(photos)
        variance = moments[0] + _TINY
        # An influence that only scales the scores is undone by the rescaling.
        centred[:, 1:] -= np.outer(centred[:, 0], moments[1:] / variance)
        centred *= spread / np.sqrt(variance)
        centred[-1, 0] += level
        rescaled.append(centred)
    return rescaled


def _welch_margin(influences: list[np.ndarray]) -> float:
    """Half the width of Welch's t interval for one gap, as a few raters give only a rough variance."""
    variances = np.array([own @ own for own in influences]) + _TINY
    degrees_of_freedom = variances.sum() ** 2 / (variances**2 / [len(own) - 1 for own in influences]).sum()
    return float(special.stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variances.sum()))


def _joint_margins(influences: list[np.ndarray]) -> np.ndarray:
    """Margins that hold at all places at once, from the largest t among them in polls with no gap.

    A rotation test (Langsrud, 2005): a random contrast between a group's raters stands in for the group's
    error, and the other contrasts estimate its variance. So like places err together, as they really do.
    """
    rng = np.random.default_rng(0)
    variance = np.zeros(len(influences[0]))
    mean_variance = np.zeros(_DRAWS)
    contrasts = []
    for own in influences:
        drawn = rng.normal(size=(own.shape[1], _DRAWS))
        drawn -= drawn.mean(axis=0)
        contrasts.append(drawn / np.linalg.norm(drawn, axis=0))
        variance += (own**2).sum(axis=1)
        # A group's triangular factor has the same sums of squares as all its places.
        root = np.linalg.qr(own, mode="r") / np.sqrt(len(own))
        mean_variance += _rotated(root, contrasts[-1])[1].sum(axis=0)
    largest = np.zeros(_DRAWS)
    for rows in row_blocks(len(variance), _PLACES_TOGETHER):
        groups = [_rotated(own[rows], drawn) for own, drawn in zip(influences, contrasts, strict=True)]
        error, estimated_variance = np.sum(groups, axis=0)
        squared = error**2 / _shrunk(estimated_variance, mean_variance)
        largest = np.maximum(largest, squared.max(axis=0))
    return np.sqrt(np.quantile(largest, CONFIDENCE) * _shrunk(variance, variance.mean()) + _TINY)


def _rotated(influences: np.ndarray, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A group's error and its estimated variance, with a row a place and a column a draw."""
    degrees_of_freedom = len(contrasts) - 1
    along = influences @ contrasts
    others = (influences**2).sum(axis=1, keepdims=True) - along**2
    return along * degrees_of_freedom**0.5, others * (degrees_of_freedom / (degrees_of_freedom - 1))


def _shrunk(variance: np.ndarray, mean_variance: np.ndarray) -> np.ndarray:
    return (1 - _SHRINKAGE) * variance + (_SHRINKAGE * mean_variance + _TINY)


def _rows_in_use(anchors: AnchorSet, dimension: str) -> np.ndarray:
    """Which rows of the set's influence have raters behind them. All do, where raters are not known."""
    kernel = anchors.fitted["kernel"]
    if dimension not in anchors.rated or "influence" not in kernel:
        raise NotEnoughDataError(
            f"{anchors.name} holds no raters' answers on {dimension}: choose another set."
        )
    influence = kernel["influence"][..., anchors.rated.index(dimension)]
    rows = np.flatnonzero(influence.any(axis=1) | (not _knows_raters(anchors, dimension)))
    if len(rows) < FEWEST_RATERS:
        raise NotEnoughDataError(
            f"{anchors.name} has under {FEWEST_RATERS} raters, too few to speak for a group: collect more."
        )
    return rows


def _terms(anchors: AnchorSet, dimension: str, rows: np.ndarray) -> np.ndarray:
    """Columns of weights: the set's own, then each rater's influence on them, which is NaN if unknown."""
    kernel = anchors.fitted["kernel"]
    column = anchors.rated.index(dimension)
    influence = kernel["influence"][rows, :, column]
    if not _knows_raters(anchors, dimension):
        influence = np.full_like(influence, np.nan)
    return np.column_stack([kernel["weights"][:, column], influence.T])


def _knows_raters(anchors: AnchorSet, dimension: str) -> bool:
    if "known_raters" in anchors.about:
        return dimension in anchors.about["known_raters"]
    # The first release says so only in the description.
    return bool(re.search(r"from [\d,]+ rater|^Model-labelled", anchors.description))
