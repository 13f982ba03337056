"""The candidates as the solver meets them: cut into blocks, each with its worth."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.candidates import SHORTEST_METRES, Candidates
from streetsense.network.stretches import WIDEST_PLACE_METRES, grow_stretches
from streetsense.network.walkways import Floats, Rows

# A candidate that does not fit in what is left of a budget is taken in part, a block at a time.
_BLOCK_METRES = 150.0
# Enough for the worst of a candidate's blocks to go first, and too little to part it from the others.
_OWN_SHARE_OF_WORTH = 0.02


def candidate_blocks(candidates: Candidates, is_eligible: NDArray[np.bool_], *, by_district: bool) -> Rows:
    """Each eligible segment's block, numbered from 0, or -1. With `by_district`, none crosses a boundary."""
    rows = candidates.rows
    candidate = rows["candidate"].where(is_eligible, -1).to_numpy()
    one, other = candidates.pairs.T
    is_inside = (candidate[one] == candidate[other]) & (candidate[one] >= 0)
    if by_district:
        district = pd.factorize(rows["district"])[0]
        is_inside &= district[one] == district[other]
    pairs = candidates.pairs[is_inside]
    # The lone sites of a place stay together, however their scores differ.
    shortfall = rows["shortfall"].mask(candidates.network.is_lone, 1.0).where(candidate >= 0, 0).to_numpy()
    lengths = rows["length_m"].to_numpy()
    block = grow_stretches(pairs, shortfall, lengths, candidates.middles, longest_metres=_BLOCK_METRES)

    # A scrap goes with the block beside it, or it would be picked to use up a budget.
    is_scrap = np.bincount(block + 1, rows["extent"])[1:] < SHORTEST_METRES
    beside = block[np.r_[pairs, pairs[:, ::-1]]]
    scrap, host = beside[is_scrap[beside[:, 0]] & ~is_scrap[beside[:, 1]]].T
    merged = np.arange(len(is_scrap))
    merged[scrap] = host
    return np.append(np.unique(merged, return_inverse=True)[1], -1)[block]


def worth_by_the_metre(candidates: Candidates) -> Floats:
    """Each candidate's need, spread along it, so that a plan takes candidates whole and in their order."""
    rows = candidates.rows
    totals = rows.groupby("candidate")[["need", "extent"]].transform("sum")
    even = rows["extent"] * totals["need"] / totals["extent"]
    return np.asarray((1 - _OWN_SHARE_OF_WORTH) * even + _OWN_SHARE_OF_WORTH * rows["need"], float)


def worth_in_money(candidates: Candidates) -> Floats:
    """Each segment's squared gap, times its walkers and the metres that its causes cover.

    The square is that of Foster, Greer and Thorbecke's index of severity: it keeps cheap works on middling
    streets from crowding out the worst places. A spot matters by being there, so it counts for more metres
    than it has.
    """
    rows = candidates.rows
    causes = candidates.findings[candidates.findings["counts"]]
    longest = causes.groupby("row")["extent_m"].max().reindex(rows.index)
    covered = (longest / rows["length_m"]).clip(upper=1).fillna(1)
    whole_spot = rows["extent"].where(rows["spot"]).groupby(rows["candidate"]).transform("sum")
    spot_weight = (WIDEST_PLACE_METRES / whole_spot).clip(lower=1).where(rows["spot"], 1)
    return np.asarray(rows["need"] * rows["shortfall"] * covered * spot_weight, float)
