"""UMAP (McInnes, Healy and Melville 2018) for unit vectors, with its usual settings.

umap-learn compiles for a minute at first use, takes seconds to import, and aborts when two threads fit at
once. `benchmarks.explaining` compares the two layouts.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from streetsense.perception.neighbours import nearest
from streetsense.system.compiling import Floats, compiled

NEIGHBOURS = 15
EPOCHS = 300
NEGATIVE_SAMPLES = 5
# Points at a distance d attract as 1 / (1 + A d^(2B)): the paper's curve for a least distance of 0.1.
_A = 1.577
_B = 0.895
_GRADIENT_CLIP = 4.0
# Each point's sigma is found by this many bisections between these limits.
_BISECTIONS = 20
_LEAST_SIGMA = 1e-6
_MOST_SIGMA = 10.0


def fit_umap(embeddings: NDArray[np.float32]) -> NDArray[np.float32]:
    """Two coordinates for each embedding, the same on every run."""
    graph = neighbour_graph(embeddings)
    centred = embeddings - embeddings.mean(axis=0)
    start = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]).astype(np.float64)
    random = np.random.default_rng(0)
    positions = 10 * start / np.maximum(np.ptp(start, axis=0), 1e-9) + random.normal(0, 1e-4, start.shape)
    rates = graph.data / graph.data.max()
    for epoch in range(EPOCHS):
        # An edge is used as often as it is strong.
        due = np.floor((epoch + 1) * rates) > np.floor(epoch * rates)
        negatives = random.integers(len(positions), size=(due.sum(), NEGATIVE_SAMPLES))
        _move(positions, graph.row[due], graph.col[due], negatives, 1 - epoch / EPOCHS)
    return positions.astype(np.float32)


def neighbour_graph(embeddings: NDArray[np.float32]) -> sparse.coo_array:
    """UMAP's fuzzy graph: how strongly each two points are neighbours.

    From one point, a neighbour has the strength exp(-(distance - nearest distance) / sigma), with the sigma
    at which its strengths add up to log2 of their number. The two directions a and b combine as a + b - a b.
    """
    size = len(embeddings)
    count = min(NEIGHBOURS, len(embeddings) - 1)
    similarities, rows = nearest(embeddings, embeddings, count)
    # Among identical photos a row may not be its own first neighbour.
    rows = np.where(rows == np.arange(size)[:, None], rows[:, :1], rows)[:, 1:]
    beyond_nearest = (similarities[:, 1:2] - similarities[:, 1:]).astype(np.float64)
    low, high = np.full((size, 1), _LEAST_SIGMA), np.full((size, 1), _MOST_SIGMA)
    for _ in range(_BISECTIONS):
        sigma = np.sqrt(low * high)
        strengths = np.exp(-beyond_nearest / sigma)
        is_wide = strengths.sum(axis=1, keepdims=True) > np.log2(count)
        low, high = np.where(is_wide, low, sigma), np.where(is_wide, sigma, high)
    ends = np.repeat(np.arange(size), count - 1), rows.ravel()
    one_way = sparse.csr_array((strengths.ravel(), ends), shape=(size, size))
    return (one_way + one_way.T - one_way * one_way.T).tocoo()


@compiled
def _move(
    positions: Floats, heads: np.ndarray, tails: np.ndarray, negatives: np.ndarray, learning_rate: float
) -> None:
    """Pull each edge's ends together, and push its head away from its negative samples."""
    for edge, head in enumerate(heads):
        for turn in range(-1, NEGATIVE_SAMPLES):
            other = tails[edge] if turn < 0 else negatives[edge, turn]
            across = positions[head, 0] - positions[other, 0]
            down = positions[head, 1] - positions[other, 1]
            squared = across * across + down * down
            if squared == 0:
                continue
            curve = _A * squared**_B
            force = 2 * _B / (1 + curve) * (-curve / squared if turn < 0 else 1 / (squared + 0.001))
            for axis, gap in enumerate((across, down)):
                step = learning_rate * min(max(force * gap, -_GRADIENT_CLIP), _GRADIENT_CLIP)
                positions[head, axis] += step
                if turn < 0:
                    positions[other, axis] -= step
