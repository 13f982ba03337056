"""The random check: how often an item is right, how much it misses, and how common the thing is.

Photos chosen to teach cannot measure, and a plain random draw would hardly meet a rare thing. So the check is
a stratified random sample (Cochran 1977, Sampling Techniques, chapter 5), and its answers never teach.
"""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.study.checklist import ChecklistItem, Draw
from streetsense.study.item_accuracy import Accuracy, Estimate
from streetsense.teaching.choosing import askable, showable
from streetsense.teaching.pool import Pool, Rows

# The strata: the photos that are flagged, the likeliest of the others, and the rest.
FLAGGED, NEAR, REST = range(3)
# Each stratum's part of the draw.
_ALLOCATION = np.array([1, 1, 1]) / 3
# The share of the photos that are not flagged which count as near.
_NEAR_SHARE = 0.25
# A check follows the probe anew once this share of the photos that it flags lies outside the flagged stratum.
_MOST_NEWLY_FLAGGED = 0.1
_POSTERIOR_DRAWS = 4000
_JEFFREYS = 0.5


@dataclass(frozen=True)
class Evidence:
    """Arrays with an entry for each photo that counts. `shows` is 1 or 0 where a person said, or else NaN.

    `weight` is 0 but for the checks: 1, shared between those that are neighbouring frames. The photos
    of one `stratum` all had the same chance to be drawn.
    """

    stratum: NDArray[np.intp]
    chance: NDArray[np.float32]
    is_flagged: NDArray[np.bool_]
    shows: NDArray[np.float64]
    weight: NDArray[np.float64]


def strata_of(chances: NDArray[np.float32], threshold: float) -> NDArray[np.intp]:
    """Each photo's stratum."""
    others = chances[chances < threshold]
    near_from = np.quantile(others, 1 - _NEAR_SHARE) if len(others) else threshold
    return np.select([chances >= threshold, chances >= near_from], [FLAGGED, NEAR], REST)


def next_strata(checked: NDArray[np.intp], available: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """How many more photos to draw from each stratum, by Sainte-Laguë's rule, given those `checked`."""
    drawn = np.zeros(len(_ALLOCATION), np.intp)
    for _ in range(min(count, available.sum())):
        drawn[np.argmax(np.where(drawn < available, _ALLOCATION / (checked + drawn + 0.5), -1))] += 1
    return drawn


def check_rows(pool: Pool, item: ChecklistItem, draw: Draw, count: int) -> Rows:
    """The next `count` photos of the draw, shuffled so that their order gives nothing away."""
    stratum = _strata_to_draw(pool, draw)
    answers = pool.answers(item)
    random = np.random.default_rng(draw.seed)
    order = random.permutation(len(stratum))
    order = order[askable(pool, item)[order]]
    queues = [
        list(islice(showable(pool, order[stratum[order] == number]), count))
        for number in range(len(_ALLOCATION))
    ]
    checked = stratum[answers.index[answers["is_check"]]]
    checked_each = np.bincount(checked[checked >= 0], minlength=len(queues))
    wanted = next_strata(checked_each, np.array(list(map(len, queues))), count)
    rows = [row for queue, number in zip(queues, wanted, strict=True) for row in queue[:number]]
    return random.permutation(np.array(rows, np.intp))


def following_probe(pool: Pool, item: ChecklistItem, draw: Draw) -> Draw:
    """The draw, made to seek out what the item flags now, which it would otherwise seldom meet."""
    is_flagged = pool.checkable & askable(pool, item) & (pool.chances(item.probe) >= item.probe.threshold)
    is_new = is_flagged & (_strata_to_draw(pool, draw) != FLAGGED)
    if is_new.sum() <= _MOST_NEWLY_FLAGGED * is_flagged.sum():
        return draw
    return replace(draw, later_probes=(*draw.later_probes, item.probe))


def measure_item(pool: Pool, item: ChecklistItem) -> Accuracy | None:
    """What the item's checks say of it as it is now. Nothing, until one is answered yes or no."""
    answers = pool.answers(item)
    answers = answers[(answers["answer"] != "unsure") & pool.checkable[answers.index]]
    checks = answers.index[answers["is_check"]].to_numpy()
    is_all_answered = len(answers) == pool.checkable.sum()
    if not (len(checks) or is_all_answered):
        return None
    shows = np.full(len(pool.counts), np.nan)
    weight = np.zeros(len(pool.counts))
    shows[answers.index] = answers["answer"] == "yes"
    stratum = _strata_as_drawn(pool, item.draw) if item.draw else np.zeros(len(shows), np.intp)
    if len(checks):
        weight[checks] = pool.observation_weights(checks, stratum[checks])
    chance = pool.chances(item.probe)
    columns = (stratum, chance, chance >= item.probe.threshold, shows, weight)
    return estimate_accuracy(Evidence(*(column[pool.checkable] for column in columns)))  # type: ignore[arg-type]


def estimate_accuracy(evidence: Evidence) -> Accuracy:
    """Share and recall are the finite population's: answered photos are known, and the others simulated.

    In each stratum, flagged or not, the rate among the unanswered has a beta posterior from the checks there.
    Its prior is worth one photo, at the probe's own mean. The probe may be badly wrong, so each range also
    spans those from other priors, as in robust Bayesian analysis.
    """
    is_open = np.isnan(evidence.shows)
    confirmed = int(np.nansum(evidence.shows))
    photos = len(is_open)
    right, missed = _unanswered_that_show(evidence)
    right += confirmed
    return Accuracy(
        checks=int((evidence.weight > 0).sum()) if is_open.any() else photos,
        photos=photos,
        share=_estimate(right + missed, photos),
        precision=_precision(evidence),
        recall=_estimate(right, right + missed) if confirmed else None,
        flagged_checks=int((evidence.is_flagged & (evidence.weight > 0)).sum()),
    )


def _precision(evidence: Evidence) -> Estimate | None:
    """How often the probe is right when it flags a photo that it did not learn from, by the checks alone.

    It is the mean of the strata's rates, weighted by their flagged photos. Its range is Clopper and Pearson's
    (1934) for one stratum. For several, their beta distributions are added up with the same weights, and a
    stratum with no check may have any rate.
    """
    is_check = evidence.weight > 0
    is_judged = evidence.is_flagged & (is_check | np.isnan(evidence.shows))
    if not (is_judged & is_check).any():
        return None
    stratum = np.unique(evidence.stratum[is_judged], return_inverse=True)[1]
    weight = evidence.weight[is_judged]
    sizes = np.bincount(stratum)
    shows = evidence.shows[is_judged]
    yes, no = (np.bincount(stratum, np.where(shows == said, weight, 0)).astype(float) for said in (1, 0))
    is_met = yes + no > 0
    value = float(np.average(yes[is_met] / (yes + no)[is_met], weights=sizes[is_met]))
    low = _lower_limit(yes, no, sizes)
    high = 1 - _lower_limit(no, yes, sizes)
    return Estimate(value, min(value, low), max(value, high))


def _lower_limit(yes: NDArray[np.float64], no: NDArray[np.float64], sizes: NDArray[np.intp]) -> float:
    """The lower end of the 95% range for the share of yes, from the counts in strata of these sizes."""
    has_yes = yes > 0
    rates = np.random.default_rng(0).beta(yes[has_yes], no[has_yes] + 1, (_POSTERIOR_DRAWS, has_yes.sum()))
    return float(np.quantile(rates @ sizes[has_yes] / sizes.sum(), 0.025))


def _unanswered_that_show(evidence: Evidence) -> NDArray[np.int64]:
    """Draws of their number, by whether they are flagged or missed, then by prior, and then by draw."""
    random = np.random.default_rng(0)
    is_open = np.isnan(evidence.shows)
    showing = np.zeros((2, len(_priors(_JEFFREYS)), _POSTERIOR_DRAWS), np.int64)
    cell = 2 * evidence.stratum + ~evidence.is_flagged
    for number in np.unique(cell[is_open]):
        is_here = cell == number
        checks = is_here & (evidence.weight > 0)
        yes = evidence.weight[checks] @ evidence.shows[checks]
        no = evidence.weight[checks] @ (1 - evidence.shows[checks])
        expected = float(evidence.chance[is_here & is_open].mean())
        prior = np.array(_priors(expected))[:, None]
        rate = random.beta(prior + yes, 1 - prior + no, showing.shape[1:])
        showing[number % 2] += random.binomial((is_here & is_open).sum(), rate)
    return showing


def _priors(expected: float) -> tuple[float, ...]:
    """Prior rates: the probe's own, Jeffreys', and their lower and higher, for errors that add up."""
    return expected, _JEFFREYS, min(expected, _JEFFREYS), max(expected, _JEFFREYS)


def _estimate(part: NDArray[np.int64], whole: NDArray[np.int64] | int) -> Estimate:
    """A proportion, from a row of drawn counts for each prior, the probe's first.

    Its value is the ratio of the expected counts. A median would say that nothing is missed whenever the few
    checks among thousands of unflagged photos are all no.
    """
    whole = np.broadcast_to(whole, part.shape)
    lows, highs = np.quantile(part / whole, [0.025, 0.975], axis=1)
    value = float(part[0].sum() / whole[0].sum())
    return Estimate(value, min(value, float(lows.min())), max(value, float(highs.max())))


def _first_strata(pool: Pool, draw: Draw) -> NDArray[np.intp]:
    """By row. A photo that cannot be checked is in none: -1."""
    stratum = np.full(len(pool.checkable), -1)
    stratum[pool.checkable] = strata_of(pool.chances(draw.probe)[pool.checkable], draw.probe.threshold)
    return stratum


def _strata_to_draw(pool: Pool, draw: Draw) -> NDArray[np.intp]:
    """The first strata, but with the flags of the draw's last probe. What it no longer flags is near."""
    stratum = _first_strata(pool, draw)
    if draw.later_probes:
        last = draw.later_probes[-1]
        stratum[stratum == FLAGGED] = NEAR
        stratum[pool.checkable & (pool.chances(last) >= last.threshold)] = FLAGGED
    return stratum


def _strata_as_drawn(pool: Pool, draw: Draw) -> NDArray[np.intp]:
    """The first strata, split by each later probe's flags, which changed a photo's chance of a check."""
    stratum = _first_strata(pool, draw)
    for probe in draw.later_probes:
        stratum = pd.factorize(2 * stratum + (pool.chances(probe) >= probe.threshold))[0]
    return stratum
