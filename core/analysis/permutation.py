"""Two-sided permutation tests for Moran's I and its local form, on row-standardised links."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

FEWEST_PERMUTATIONS = 9999
_AT_ONCE = 2_000_000
_TIE = 1e-9


def permutations_for(links: sparse.csr_array) -> int:
    """9,999, or more in a large study, so that a few sites can pass the false discovery rate on their own."""
    affordable = 10_000_000 // int(np.diff(links.indptr).max())
    return max(FEWEST_PERMUTATIONS, min(10 * links.shape[0], affordable, 1_000_000) - 1)


def global_p(
    z: NDArray[np.float64], weights: sparse.csr_array, permutations: int, generator: np.random.Generator
) -> float:
    """Shuffle all the values, and see how often Moran's I is as extreme."""
    observed, batch = z @ (weights @ z), max(1, _AT_ONCE // (8 * len(z)))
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
    """Hold each site's value, draw its neighbours from all other sites, and see how extreme its own are.

    One set of draws serves all sites with as many neighbours, so each is a look-up in a sorted list. Where a
    draw holds the site itself, a spare takes its place, and that site's count is corrected.
    """
    sites, neighbours, observed = len(z), np.diff(links.indptr), links @ z
    width = int(neighbours.max()) + 1
    groups = {count: np.flatnonzero(neighbours == count) for count in np.unique(neighbours)}
    above, below = np.zeros((2, sites))
    batch = max(1, _AT_ONCE // width)
    for done in range(0, permutations, batch):
        draws = _distinct_draws(sites, min(batch, permutations - done), width, generator)
        running = z[draws].cumsum(axis=1)
        for count, members in groups.items():
            sums = np.sort(running[:, count - 1])
            above[members] += len(sums) - np.searchsorted(sums, observed[members] - _TIE)
            below[members] += np.searchsorted(sums, observed[members] + _TIE, side="right")
        draw, place = np.nonzero(np.arange(width) < neighbours[draws])
        site = draws[draw, place]
        counted = running[draw, neighbours[site] - 1] - observed[site]
        proper = counted - z[site] + z[draws[draw, neighbours[site]]]
        above += np.bincount(site, 1.0 * (proper >= -_TIE) - (counted >= -_TIE), minlength=sites)
        below += np.bincount(site, 1.0 * (proper <= _TIE) - (counted <= _TIE), minlength=sites)
    return np.minimum(1, 2 * (np.minimum(above, below) + 1) / (permutations + 1))


def _distinct_draws(sites: int, count: int, width: int, generator: np.random.Generator) -> NDArray[np.int32]:
    """`count` rows of `width` different sites, dealt from shuffled packs."""
    hands = sites // width
    packs = generator.permuted(np.tile(np.arange(sites, dtype=np.int32), (-(-count // hands), 1)), axis=1)
    return packs[:, : hands * width].reshape(-1, width)[:count]
