"""The effect of schemes: their change, less that of untreated streets that looked alike at first.

A new camera moves both, and cancels. Works go where the first survey was lowest, and such places rise again
by chance. That is regression to the mean, called the rebound here. So there are two estimates:

    plain    = the difference in differences: change on the schemes - change predicted from untreated streets
    adjusted = the same with the first survey as covariates, as in an analysis of covariance
    rebound  = plain - adjusted

The photos cannot tell whether the first survey chose the schemes, so the effect is the average of the two,
with the prior probability `SITED_BY_SURVEY` on the adjusted one. The covariates describe the first survey at
every scale at which schemes may have been chosen.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray
from scipy import sparse

from streetsense.errors import NotEnoughDataError
from streetsense.estimation import priors
from streetsense.estimation.differences import Counterfactual
from streetsense.estimation.groups import averaging, membership
from streetsense.estimation.matrices import (
    Floats,
    Labels,
    Matrix,
    bilinear_spline,
    combined,
    scaled_rows,
    summing_to_one,
)
from streetsense.planning.change.revisited import Estimate, Revisits, degrees_of_freedom
from streetsense.planning.change.treated import FEWEST_UNTREATED, IN_SIGHT_METRES, UNTREATED

# Fewer sites than this cannot show that a block is truly bad.
_FEWEST_TO_JUDGE = 4
# The sizes of area by which works may have been sited.
_AREA_METRES = (250.0, 1000.0)
# A piece of street weighs by its revisits, up to this many: more of one place add little.
_PAIRS_OF_A_FULL_PIECE = 5
# The mixture of the two estimates is represented by this many quantiles.
_QUANTILES = 1000
# One freak photo says little of its block, so it counts as at most this many standard deviations off.
_WINSORISED_AT = 2
# Where no piece has two revisits to measure it by, half of a site's deviation is taken to last.
_USUAL_PERSISTENCE = 0.5


@dataclass(frozen=True)
class Effect:
    """`treated` and `untreated` are plain mean changes. `rebound` is the schemes' gain by chance alone.

    `schemes` is on the rows of those with revisits: `pairs`, `before`, `after`, `effect`, `low` and `high`.
    """

    estimate: Estimate
    treated: float
    untreated: float
    rebound: float
    untreated_pairs: int
    is_on_own_outings: bool
    schemes: pd.DataFrame


def scheme_effect(revisits: Revisits, of_pair: NDArray[np.intp]) -> Effect:
    """The effect of the schemes that `of_pair` names for each revisit, as `place_schemes` does.

    It is a weighted mean of the schemes' own effects, so it always lies among them.
    """
    # A motorway, whose sites count towards no segment, is no comparison for a street.
    used = np.flatnonzero((of_pair >= 0) | ((of_pair == UNTREATED) & (revisits.pairs["segment"] >= 0)))
    pairs = revisits.pairs.iloc[used].reset_index(drop=True)
    scheme = of_pair[used]
    untreated_blocks = pairs["block"][scheme == UNTREATED].nunique()
    if untreated_blocks < FEWEST_UNTREATED:
        raise NotEnoughDataError(
            f"Fewer than {FEWEST_UNTREATED} untreated blocks were revisited more than {IN_SIGHT_METRES:g} m "
            "from the schemes, so there is nothing to compare them with: survey other streets again too."
        )
    piece = combined(pairs["block"].to_numpy(), scheme)
    of_piece = scheme[np.unique(piece, return_index=True)[1]]
    change = (pairs["value_after"] - pairs["value_before"]).to_numpy()
    rows, groups = _weights_on_pieces(of_piece, np.bincount(piece))
    plain, rebound, errors = np.zeros((3, groups.shape[0]))
    if np.ptp(change):
        gain, covariates = _gain_and_covariates(revisits.first, pairs, piece)
        # The noise is judged from what a rough fit leaves unexplained.
        rough = np.column_stack([of_piece >= 0, np.ones(len(of_piece)), covariates[:, 0]])
        residuals = gain - (rough @ np.linalg.lstsq(rough, averaging(piece) @ gain)[0])[piece]
        model = revisits.model_of(residuals, piece, pd.Series(scheme, used))
        slopes = np.r_[priors.BLOCK_SLOPE, np.full(covariates.shape[1] - 1, priors.WIDER_SLOPE)]
        adjusted = Counterfactual(model, groups, covariates * slopes)
        plain = Counterfactual(model, groups).effects(change)
        rebound = plain - adjusted.effects(gain)
        errors = adjusted.errors()
    separate_outings = _separate_outings(revisits, used, scheme >= 0)
    # The schemes' own outings may differ from the rest by more than so few of them can show.
    sample = (
        min(untreated_blocks, separate_outings + priors.PRIOR_OUTINGS)
        if separate_outings
        else untreated_blocks
    )
    found = _posterior(plain, rebound, errors, degrees_of_freedom(sample))

    table = pairs[scheme >= 0].groupby(scheme[scheme >= 0])
    table = table.agg(pairs=("x", "size"), before=("value_before", "mean"), after=("value_after", "mean"))
    return Effect(
        Estimate(*found.iloc[0].tolist()),
        treated=float(change[scheme >= 0].mean()),
        untreated=float(change[scheme < 0].mean()),
        rebound=float(priors.SITED_BY_SURVEY * rebound[0]),
        untreated_pairs=int((scheme < 0).sum()),
        is_on_own_outings=separate_outings > 0,
        schemes=table.join(found[1:].set_axis(rows)),
    )


def _posterior(plain: Floats, rebound: Floats, errors: Floats, degrees: int) -> pd.DataFrame:
    """Each `effect`, with `low` and `high`: the mean and the middle 95% of a mixture of two Student's t.

    One is centred on the plain comparison, and the other on that less the rebound.
    """
    with_rebound = round(priors.SITED_BY_SURVEY * _QUANTILES)
    parts = []
    for centre, count in ((plain - rebound, with_rebound), (plain, _QUANTILES - with_rebound)):
        quantiles = scipy.stats.t.ppf((np.arange(count) + 0.5) / count, degrees)
        parts.append(centre[:, None] + errors[:, None] * quantiles)
    low, high = np.quantile(np.hstack(parts), [0.025, 0.975], axis=1)
    return pd.DataFrame({"effect": plain - priors.SITED_BY_SURVEY * rebound, "low": low, "high": high})


def _separate_outings(revisits: Revisits, used: Labels, is_treated: NDArray[np.bool_]) -> int:
    """How many outings a survey has, if it saw most of the schemes on outings of their own; else 0."""
    counts = []
    for seen in revisits.viewings:
        outing = seen["outing"].to_numpy()[used]
        if np.isin(outing[is_treated], outing[~is_treated]).mean() < 0.5:
            counts.append(len(np.unique(outing)))
    return min(counts, default=0)


def _weights_on_pieces(of_piece: Labels, pairs: Labels) -> tuple[Labels, Matrix]:
    """The schemes that have pieces; and a row of weights for all together, then one for each."""
    rows = np.unique(of_piece[of_piece >= 0])
    each = Matrix(scaled_rows(membership(of_piece), np.minimum(pairs, _PAIRS_OF_A_FULL_PIECE)).T)[rows]
    return rows, summing_to_one(Matrix(sparse.vstack([Matrix(each.sum(axis=0)[None]), each])))


def _gain_and_covariates(first: pd.DataFrame, pairs: pd.DataFrame, piece: Labels) -> tuple[Floats, Floats]:
    """Each revisit's second value less what its first would predict, and each piece's centred covariates."""
    real = _real_gaps(first)
    covariates = _baseline_covariates(first.assign(value=first["value"] - real))[pairs["before"]]
    before, after = (
        pairs[f"value_{side}"].to_numpy() - real[pairs["before"]] for side in ("before", "after")
    )
    # How far a site stood out from its block at first lasts only in part.
    deviation = before - covariates[:, 0]
    gain = after - covariates[:, 0] - _persistence(deviation, after, pairs, piece) * deviation
    return gain, averaging(piece) @ (covariates - covariates.mean(axis=0))


def _real_gaps(first: pd.DataFrame) -> Floats:
    """For each site, the part of its block's gap from the median block that is too large to be chance.

    This is firm thresholding (Gao and Bruce 1997). The threshold is the largest gap to be expected among so
    many blocks. None of a smaller gap is real, and all of a gap twice as large. Without this, the one bad
    street of an even city would be expected to mend itself.
    """
    blocks = first.groupby("block")["value"]
    middle = blocks.mean()
    count = blocks.size()
    gap = middle - middle.median()
    within = np.nan_to_num(blocks.var().mean())
    between = scipy.stats.median_abs_deviation(middle, scale="normal") ** 2 - within * np.mean(1 / count)
    largest_by_chance = scipy.stats.norm.isf(0.5 / len(middle)) * np.sqrt(max(between, 0) + within / count)
    real = np.sign(gap) * np.clip(2 * (gap.abs() - largest_by_chance), 0, gap.abs())
    return np.asarray(real.where(count >= _FEWEST_TO_JUDGE, 0)[first["block"]])


def _baseline_covariates(first: pd.DataFrame) -> Floats:
    """For each site, what the first survey showed around it.

    The columns are its block's mean, that mean's deviation over the block's number of sites, and how far the
    means of its street, its outing and two sizes of area lie from the block's.
    """
    middle = first.groupby("block")["value"].transform("median")
    deviation = first["value"] - middle
    most = _WINSORISED_AT * deviation.std()
    values = (middle + deviation.clip(-most, most)).to_numpy()
    groups = [membership(pd.factorize(first[column])[0]) for column in ("block", "street", "drive")]
    groups += [bilinear_spline(first[["x", "y"]].to_numpy(), metres) for metres in _AREA_METRES]
    block, *wider = (group @ (group.T @ values / group.sum(axis=0).clip(min=1e-9)) for group in groups)
    # The mean of few sites regresses further, which this covariate lets the model find.
    mean_over_count = (block - values.mean()) / np.bincount(first["block"])[first["block"]]
    return np.column_stack([block, mean_over_count, *(mean - block for mean in wider)])


def _persistence(deviation: Floats, after: Floats, pairs: pd.DataFrame, piece: Labels) -> float:
    """The slope of the second survey on the first, among one drive's revisits of one piece."""
    table = pd.DataFrame({"deviation": deviation, "after": after})
    x, y = (table - table.groupby([piece, pairs["drive_after"].to_numpy()]).transform("mean")).to_numpy().T
    return float(np.clip(x @ y / (x @ x), 0, 1)) if x @ x > 1e-12 else _USUAL_PERSISTENCE
