"""Solve many small weighted regressions from their sums of products."""

import numpy as np

from streetsense.system.compiling import Floats, compiled

# A term with less than this fraction of its local sum of squares to itself is left out of that site's fit.
_INDEPENDENT = 1e-10
# That sum of squares counts as at least this share of the local weight, so a term that is zero nearby goes
# too.
_LEAST_SQUARES_SHARE = 1e-4
# This many sites are solved side by side, so that the innermost loops run on vector units.
_LANES = 32


def pair_products(columns: Floats) -> Floats:
    """The product of each pair of columns, squares included, in the order of the upper triangle."""
    return np.hstack([columns[:, [first]] * columns[:, first:] for first in range(columns.shape[1])])


def as_matrices(sums: Floats, size: int) -> Floats:
    """Unfold rows of summed `pair_products` into symmetric matrices."""
    position = np.zeros((size, size), dtype=np.intp)
    position[np.triu_indices(size)] = np.arange(sums.shape[1])
    return sums.take(np.maximum(position, position.T), axis=1)


@compiled
def fit_own_sites(sums: Floats, design: Floats, fitted: Floats, leverage: Floats) -> None:
    """Write each site's fitted value and hat-matrix diagonal, which is all that AICc needs.

    `sums` holds the weighted `pair_products` of the terms and then the outcome. Gaussian elimination takes
    the site's own terms x as one more column, which gives xᵀ β and xᵀ (Xᵀ W X)⁻¹ x without any inverse.
    """
    terms = design.shape[1]
    work = np.zeros((terms, terms + 2, _LANES))
    floor = np.zeros((terms, _LANES))
    scale = np.empty(_LANES)
    factor = np.empty(_LANES)
    for first in range(0, len(sums), _LANES):
        lanes = min(_LANES, len(sums) - first)
        for lane in range(lanes):
            site = first + lane
            position = 0
            fitted[site] = leverage[site] = 0.0
            for i in range(terms):
                floor[i, lane] = _INDEPENDENT * (sums[site, position] + _LEAST_SQUARES_SHARE * sums[site, 0])
                work[i, terms + 1, lane] = design[site, i]
                for j in range(i, terms + 1):
                    work[i, j, lane] = sums[site, position]
                    position += 1
        for pivot in range(terms):
            for lane in range(lanes):
                value = work[pivot, pivot, lane]
                own = work[pivot, terms + 1, lane]
                scale[lane] = 1 / value if value > floor[pivot, lane] else 0.0
                fitted[first + lane] += own * scale[lane] * work[pivot, terms, lane]
                leverage[first + lane] += own * scale[lane] * own
            for i in range(pivot + 1, terms):
                for lane in range(lanes):
                    factor[lane] = work[pivot, i, lane] * scale[lane]
                for j in range(i, terms + 2):
                    target = work[i, j]
                    source = work[pivot, j]
                    for lane in range(lanes):
                        target[lane] -= factor[lane] * source[lane]


@compiled
def invert(matrices: Floats) -> Floats:
    """Invert each matrix by Gauss-Jordan elimination. A collinear term gets a zero row and column."""
    inverses = matrices.copy()
    terms = matrices.shape[1]
    for site in range(len(matrices)):
        work = inverses[site]
        for pivot in range(terms):
            floor = _INDEPENDENT * (
                matrices[site, pivot, pivot] + _LEAST_SQUARES_SHARE * matrices[site, 0, 0]
            )
            scale = 1 / work[pivot, pivot] if work[pivot, pivot] > floor else 0.0
            work[pivot, pivot] = 1.0
            for j in range(terms):
                work[pivot, j] *= scale
            for i in range(terms):
                if i != pivot:
                    factor = work[i, pivot]
                    work[i, pivot] = 0.0
                    for j in range(terms):
                        work[i, j] -= factor * work[pivot, j]
    return inverses
