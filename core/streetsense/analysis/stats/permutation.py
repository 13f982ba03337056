"""Two-sided permutation tests for Moran's I and its local form, on row-standardised links."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from streetsense.system.compiling import Floats, compiled

FEWEST_PERMUTATIONS = 9999
_MOST_PERMUTATIONS = 1_000_000
# The permutations times the most neighbours of any site stay under this, which bounds the time.
_MOST_DRAWN_VALUES = 10_000_000
# Values that are held at once, which bounds the memory.
_AT_ONCE = 2_000_000
# Sums this close differ only by rounding, and count as equal.
_TIE = 1e-9


def permutations_for(links: sparse.csr_array) -> int:
    """9,999, or more in a large study, so that a few sites can pass the false discovery rate on their own."""
    affordable = _MOST_DRAWN_VALUES // int(np.diff(links.indptr).max())
    return max(FEWEST_PERMUTATIONS, min(10 * links.shape[0], affordable, _MOST_PERMUTATIONS) - 1)


def global_p(
    z: NDArray[np.float64], weights: sparse.csr_array, permutations: int, generator: np.random.Generator
) -> float:
    """Shuffle all the values, and see how often Moran's I is as extreme.

    p = 2 (min(shuffles at or above it, shuffles at or below it) + 1) / (permutations + 1)
    """
    observed = z @ (weights @ z)
    batch = max(1, _AT_ONCE // (8 * len(z)))
    above = below = 0
    for done in range(0, permutations, batch):
        shuffled = generator.permuted(np.tile(z, (min(batch, permutations - done), 1)), axis=1).T.copy()
        simulated = np.einsum("sp,sp->p", shuffled, weights @ shuffled)
        above += int((simulated >= observed - _TIE).sum())
        below += int((simulated <= observed + _TIE).sum())
    return min(1.0, 2 * (min(above, below) + 1) / (permutations + 1))


def local_p(
    z: NDArray[np.float64], links: sparse.csr_array, permutations: int, generator: np.random.Generator
) -> NDArray[np.float64]:
    """The conditional permutation test of each site's local I (Anselin 1995), with p as in `global_p`.

    The site keeps its value, and its neighbours are drawn from all the other sites. One set of draws serves
    all sites with as many neighbours, so each test is a look-up in a sorted list. Where a draw holds the site
    itself, the next site in the draw takes its place, and that site's count is corrected.
    """
    sites = len(z)
    neighbours = np.diff(links.indptr).astype(np.int32)
    observed = links @ z
    width = int(neighbours.max()) + 1
    # Look-ups in rising order stay within the processor's cache.
    order = np.argsort(observed)
    groups = {count: order[neighbours[order] == count] for count in np.unique(neighbours)}
    above, below = np.zeros((2, sites))
    batch = max(1, _AT_ONCE // width)
    for done in range(0, permutations, batch):
        draws = _distinct_draws(sites, min(batch, permutations - done), width, generator)
        running = _running_sums(z, draws, neighbours, observed, above, below)
        for count, members in groups.items():
            sums = np.sort(running[count - 1])
            above[members] += len(sums) - np.searchsorted(sums, observed[members] - _TIE)
            below[members] += np.searchsorted(sums, observed[members] + _TIE, side="right")
    return np.minimum(1, 2 * (np.minimum(above, below) + 1) / (permutations + 1))


@compiled
def _running_sums(
    z: Floats,
    draws: NDArray[np.int32],
    neighbours: NDArray[np.int32],
    observed: Floats,
    above: Floats,
    below: Floats,
) -> Floats:
    """The sums of each draw's first 1, 2, ... values, a column a draw. Corrects the drawn sites' counts."""
    running = np.empty(draws.shape[::-1])
    for draw, drawn in enumerate(draws):
        total = 0.0
        for place, site in enumerate(drawn):
            total += z[site]
            running[place, draw] = total
        for place, site in enumerate(drawn):
            if place < neighbours[site]:
                counted = running[neighbours[site] - 1, draw] - observed[site]
                corrected = counted - z[site] + z[drawn[neighbours[site]]]
                above[site] += int(corrected >= -_TIE) - int(counted >= -_TIE)
                below[site] += int(corrected <= _TIE) - int(counted <= _TIE)
    return running


def _distinct_draws(sites: int, count: int, width: int, generator: np.random.Generator) -> NDArray[np.int32]:
    """`count` rows of `width` different sites, cut from shuffles of all the sites."""
    rows_a_shuffle = sites // width
    shuffles = generator.permuted(
        np.tile(np.arange(sites, dtype=np.int32), (-(-count // rows_a_shuffle), 1)), axis=1
    )
    return shuffles[:, : rows_a_shuffle * width].reshape(-1, width)[:count]
