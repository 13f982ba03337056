"""The candidates as the solver meets them: cut into blocks, each with its worth."""

import numpy as np
from numpy.typing import NDArray

from streetsense.analysis.candidates import SHORTEST_METRES, Candidates
from streetsense.network.stretches import grow_stretches
from streetsense.network.walkways import Floats, Rows

# A candidate that does not fit in what is left of a budget is taken in part, a block at a time.
_BLOCK_METRES = 150.0
# Enough for the worst of a candidate's blocks to go first, and too little to part it from the others.
_OWN_SHARE_OF_WORTH = 0.02


def pinned_segments(candidates: Candidates) -> NDArray[np.bool_]:
    """Those that every plan takes. A pin on a lone site holds for its whole place."""
    first = first_of_place(candidates)
    return np.isin(first, first[candidates.rows["choice"] == "pinned"])


def candidate_blocks(candidates: Candidates, is_open: NDArray[np.bool_]) -> Rows:
    """Each open segment's block, numbered from 0; -1 if it is in no candidate."""
    rows = candidates.rows
    candidate = rows["candidate"].where(is_open, -1).to_numpy()
    one, other = candidates.pairs.T
    pairs = candidates.pairs[(candidate[one] == candidate[other]) & (candidate[one] >= 0)]
    shortfall, lengths = rows["shortfall"].where(candidate >= 0, 0).to_numpy(), rows["length_m"].to_numpy()
    block = grow_stretches(pairs, shortfall, lengths, candidates.middles, longest_metres=_BLOCK_METRES)

    # A scrap goes with the block beside it, or it would be picked to use up a budget.
    is_scrap = np.bincount(block + 1, rows["extent"])[1:] < SHORTEST_METRES
    beside = block[np.r_[pairs, pairs[:, ::-1]]]
    scrap, host = beside[is_scrap[beside[:, 0]] & ~is_scrap[beside[:, 1]]].T
    merged = np.arange(len(is_scrap))
    merged[scrap] = host
    return np.append(np.unique(merged, return_inverse=True)[1], -1)[block]


def segment_worth(candidates: Candidates) -> Floats:
    """Each candidate's need, spread along it, so that a plan takes candidates whole and in their order."""
    rows = candidates.rows
    totals = rows.groupby("candidate")[["need", "extent"]].transform("sum")
    even = rows["extent"] * totals["need"] / totals["extent"]
    return np.asarray((1 - _OWN_SHARE_OF_WORTH) * even + _OWN_SHARE_OF_WORTH * rows["need"], float)


def first_of_place(candidates: Candidates) -> Rows:
    """For a lone site in a candidate, the row of that candidate's first site. For all else, its own row."""
    rows = candidates.rows
    first = rows.index.to_series().groupby(rows["candidate"]).transform("first")
    return np.where(candidates.network.is_lone & (rows["candidate"] >= 0), first, rows.index)
