"""Items in groups, as sparse matrices. SciPy is loaded only when one is made."""

from __future__ import annotations

import numpy as np
import scipy
from numpy.typing import NDArray


def membership(labels: NDArray[np.integer], count: int = 0) -> scipy.sparse.csr_array:
    """The indicator matrix, with a row an item and a column a label. A label of -1 is none."""
    has_label = labels >= 0
    shape = len(labels), max(count, int(labels.max(initial=-1)) + 1)
    starts = np.r_[0, np.cumsum(has_label)]
    return scipy.sparse.csr_array((np.ones(has_label.sum()), labels[has_label], starts), shape)


def averaging(labels: NDArray[np.integer], count: int = 0) -> scipy.sparse.csr_array:
    """A row a label: the weights that give the mean of its items."""
    weights = membership(labels, count)
    weights.data /= np.bincount(weights.indices)[weights.indices]
    return scipy.sparse.csr_array(weights.T)
