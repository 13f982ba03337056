"""Moran's I and its local form (LISA) for values on linked places."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.errors import NotEnoughDataError
from streetsense.estimation.offsets import DrivenSites, beyond_drives, driven_sites

ALPHA = 0.05
# A place's own value, high or low, and then its neighbours'.
QUADRANTS = ("HH", "LL", "HL", "LH")
FEWEST_PLACES = 8
# With more links than this, Moran's I is normal under shuffling, and its exact variance replaces shuffles.
_MOST_LINKS_SHUFFLED = 10_000


@dataclass(frozen=True)
class Autocorrelation:
    """`table` has a row a place: z, lag, local_i, quadrant, two-sided p, and `significant` after correction.

    An island, a place without neighbours, takes no part: its numbers are NaN and its quadrant is empty.
    """

    moran_i: float
    p: float
    permutations: int
    table: pd.DataFrame
    # Whether the pattern passed the permutation test, but could be the drives' offsets.
    may_be_drives: bool = False

    @property
    def islands(self) -> int:
        return int((self.table["quadrant"] == "").sum())

    def counts(self, *, below: float | None = None) -> dict[str, int]:
        """Places in each quadrant that pass the false discovery rate, or whose p is at most `below`."""
        passed = self.table["significant"] if below is None else self.table["p"] <= below
        found = self.table.loc[passed, "quadrant"].value_counts()
        return {quadrant: int(found.get(quadrant, 0)) for quadrant in QUADRANTS}


def autocorrelation(
    values: NDArray[np.float64],
    links: scipy.sparse.csr_array,
    *,
    sites: DrivenSites | None = None,
    permutations: int | None = None,
    seed: int = 0,
) -> Autocorrelation:
    """Test `values` with row-standardised weights. With 0 `permutations`, the local tests are skipped.

    With the `sites` behind the places, a pattern must beat their drives' offsets as well as shuffling.

    With z the standardised values and W the weights (Moran 1950; Anselin 1995):

        Moran's I = zᵀ W z / n,   local I = z · (W z) · (n - 1) / n
    """
    import esda
    from libpysal.graph import Graph

    from streetsense.analysis.stats.permutation import (
        FEWEST_PERMUTATIONS,
        global_p,
        local_p,
        permutations_for,
    )

    linked = np.flatnonzero(np.diff(links.indptr))
    if len(linked) < FEWEST_PLACES:
        raise NotEnoughDataError(
            f"Only {len(linked)} places have a neighbour, and {FEWEST_PLACES} are needed: "
            "widen the neighbourhood or add sites."
        )
    if np.ptp(values[linked]) <= 1e-12 * np.abs(values[linked]).max():
        raise NotEnoughDataError(
            "All the places with neighbours have the same value: choose another measure."
        )
    links = links[linked][:, linked] if len(linked) < len(values) else links
    neighbours = np.diff(links.indptr)
    if neighbours.min() == len(linked) - 1:
        raise NotEnoughDataError("Every place is a neighbour of every other: narrow the neighbourhood.")
    weights = scipy.sparse.diags_array(1 / neighbours) @ links
    z = (values[linked] - values[linked].mean()) / values[linked].std()
    # `Graph.from_sparse` would also look for islands, which are gone, and take five times as long.
    pairs = weights.sorted_indices().tocoo()
    places = np.arange(len(z))
    index = pd.MultiIndex([places, places], pairs.coords, names=["focal", "neighbor"])
    graph = Graph(pd.Series(pairs.data, index, name="weight"), is_sorted=True)
    local = esda.Moran_Local(z, graph, transformation="O", permutations=0, geoda_quads=True)
    moran_i = float(local.Is.sum() / (len(z) - 1))
    overall_z = _moran_z(z, weights)
    p = float(2 * scipy.special.ndtr(-abs(overall_z)))
    local_ps = np.full(len(z), np.nan)
    permutations = permutations_for(links) if permutations is None else permutations
    if permutations:
        generator = np.random.default_rng(seed)
        local_ps = local_p(z, links, permutations, generator)
        if links.nnz <= _MOST_LINKS_SHUFFLED:
            p = global_p(z, weights, FEWEST_PERMUTATIONS, generator)
    shuffled_p = p
    if sites:
        position = np.full(len(values), -1)
        position[linked] = np.arange(len(linked))
        sites = driven_sites(sites.xy, sites.values, sites.drives, position[sites.place])
    if sites:
        whitened, drive_ps = beyond_drives(sites, weights)
        whitened_z = _moran_z(whitened, weights) if whitened.any() else 0.0
        p = max(p, float(2 * scipy.special.ndtr(-abs(whitened_z)))) if whitened_z * overall_z > 0 else 1.0
        local_ps = np.maximum(local_ps, drive_ps)
    numbers = {"z": z, "lag": weights @ z, "local_i": local.Is, "p": local_ps}
    table = pd.DataFrame(numbers, index=linked).reindex(range(len(values)))
    codes = np.zeros(len(values), dtype=int)
    codes[linked] = local.q
    table["quadrant"] = pd.Categorical.from_codes(codes, ["", "HH", "LL", "LH", "HL"])
    table["significant"] = table["p"] <= esda.fdr(local_ps, ALPHA)
    return Autocorrelation(moran_i, p, permutations, table, shuffled_p <= ALPHA < p)


def _moran_z(values: NDArray[np.float64], weights: scipy.sparse.csr_array) -> float:
    """How many standard deviations under shuffling Moran's I lies above its mean (Cliff and Ord 1981).

    `weights` are row-standardised. `esda.Moran` gives the same, but first summarises the whole graph, which
    takes longer than all the rest.
    """
    n = len(values)
    z = (values - values.mean()) / values.std()
    s1 = weights.data @ weights.data + weights.multiply(weights.T).sum()
    s2 = np.square(1 + weights.sum(axis=0)).sum()
    normal = n * ((n**2 - 3 * n + 3) * s1 - n * s2 + 3 * n**2)
    tails = np.mean(z**4) * ((n**2 - n) * s1 - 2 * n * s2 + 6 * n**2)
    mean = -1 / (n - 1)
    mean_square = (normal - tails) / ((n - 1.0) * (n - 2) * (n - 3) * n**2)
    return float((z @ (weights @ z) / n - mean) / np.sqrt(mean_square - mean**2))
