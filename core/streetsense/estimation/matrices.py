"""Sparse design matrices: a row an observation, and a column an effect that it shares with others."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.integer]
Matrix: TypeAlias = sparse.csr_array
Effects: TypeAlias = dict[str, Matrix]

_SQUARE_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def summing_to_one(weights: Matrix) -> Matrix:
    """Each row divided by its sum. A row of zeros stays as it is."""
    totals = weights.sum(axis=1)
    return scaled_rows(weights, 1 / np.where(totals > 0, totals, 1))


def scaled_rows(matrix: Matrix, factors: NDArray[np.number] | NDArray[np.bool_]) -> Matrix:
    """Each row times its factor."""
    scaled = Matrix(matrix, copy=True)
    scaled.data *= np.repeat(factors, np.diff(scaled.indptr))
    scaled.eliminate_zeros()
    return scaled


def unit_rows(matrix: Matrix) -> Matrix:
    """Each row scaled to length 1, so that an effect's variance is also what it adds to an observation's."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return scaled_rows(matrix, 1 / np.where(lengths > 0, lengths, 1))


def used_columns(matrix: Matrix) -> Matrix:
    """Without the columns that are all zero."""
    column, used = pd.factorize(matrix.indices, sort=True)
    return Matrix((matrix.data, column, matrix.indptr), (matrix.shape[0], len(used)))


def side_by_side(matrices: Iterable[Matrix]) -> Matrix:
    return Matrix(sparse.hstack([Matrix(matrix) for matrix in matrices], format="csr"))


def linear_spline(position: Floats, curve: Labels) -> Matrix:
    """The basis of linear B-splines with a knot at each whole number. Each `curve` has knots of its own."""
    knot, beyond = np.divmod(position, 1)
    keys = (curve.astype(np.int64) << 32) + knot.astype(np.int64)
    return _basis_matrix(keys[:, None] + [0, 1], np.column_stack([1 - beyond, beyond]))


def bilinear_spline(xy: Floats, metres: float) -> Matrix:
    """The basis of bilinear interpolation on a grid of squares. Unlike square cells, it has no jumps."""
    square, inside = np.divmod(xy / metres, 1)
    keys = (square.astype(np.int64)[:, None] + _SQUARE_CORNERS) @ (1 << 32, 1)
    return _basis_matrix(keys, np.where(_SQUARE_CORNERS, inside[:, None], 1 - inside[:, None]).prod(axis=2))


def combined(*labels: Labels) -> NDArray[np.intp]:
    """A label from 0 for each distinct combination of several labels, numbered in sorted order."""
    keys = np.zeros(len(labels[0]), np.int64)
    for label in labels:
        codes, kinds = pd.factorize(label, sort=True)
        keys = keys * len(kinds) + codes
    return np.asarray(pd.factorize(keys, sort=True)[0])


def _basis_matrix(keys: NDArray[np.int64], shares: Floats) -> Matrix:
    """A row a point and a column a knot, from each point's few knots and its weight on each."""
    column, kinds = pd.factorize(keys.ravel(), sort=True)
    starts = np.arange(0, shares.size + 1, shares.shape[1])
    return Matrix((shares.ravel(), column, starts), (len(shares), len(kinds)))
