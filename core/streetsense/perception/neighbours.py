"""Exact cosine search, and the Chengdu paper's K-NN score."""

import sys
from collections.abc import Iterator

import numpy as np

# Rows handled at once. It bounds the working memory whatever the size of the study.
BLOCK_ROWS = 4096
_SEARCHED_AT_ONCE = 4 * BLOCK_ROWS


def row_blocks(count: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))


def widened(vectors: np.ndarray) -> np.ndarray:
    """The vectors in float32. OpenCV widens stored embeddings seven times as fast as NumPy."""
    if vectors.dtype == np.float16 and vectors.ndim == 2 and vectors.size:
        import cv2

        return cv2.multiply(vectors, 1.0, dtype=cv2.CV_32F).reshape(vectors.shape)
    return np.ascontiguousarray(vectors, np.float32)


def nearest(queries: np.ndarray, embeddings: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the similarities and rows of its `count` nearest unit vectors, best first."""
    queries = np.ascontiguousarray(np.atleast_2d(queries), np.float32)
    similarities = np.empty((len(queries), 0), np.float32)
    rows = np.empty((len(queries), 0), np.int64)
    for block in row_blocks(len(embeddings), _SEARCHED_AT_ONCE):
        candidates = widened(embeddings[block])
        found, found_rows = _search(queries, candidates, min(count, len(candidates)))
        if block.start:
            found = np.hstack([similarities, found])
            found_rows = np.hstack([rows, found_rows + block.start])
            found, found_rows = _best(found, found_rows, count)
        similarities = found
        rows = found_rows
    return similarities, rows


def _search(queries: np.ndarray, candidates: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if sys.platform == "darwin":
        # faiss and torch each bring an OpenMP runtime, and on macOS the two crash a process that has both.
        similarities = queries @ candidates.T
        rows = np.argpartition(-similarities, count - 1, axis=1)[:, :count]
        return _best(np.take_along_axis(similarities, rows, axis=1), rows, count)
    import faiss

    return faiss.knn(queries, candidates, count, faiss.METRIC_INNER_PRODUCT)


def _best(similarities: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-similarities, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(similarities, order, axis=1), np.take_along_axis(rows, order, axis=1)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """The rows in float32 at length one, so that their products are cosines."""
    vectors = widened(np.asarray(vectors))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def knn_scores(
    queries: np.ndarray,
    anchors: np.ndarray,
    scores: np.ndarray,
    neighbours: int,
    *,
    skip_nearest: bool = False,
) -> np.ndarray:
    """Equation 6: the scores of the K nearest anchors, averaged with their cosine similarities as weights.

    `scores` has a column a dimension, NaN where an anchor was not rated, and each dimension uses the nearest
    anchors rated on it. `skip_nearest` scores the anchors themselves, each without its own score.
    """
    rated = ~np.isnan(scores)
    first = int(skip_nearest)
    # One wide search serves every dimension. The few queries that it leaves short are searched again.
    width = neighbours + first if rated.all() else int(3 * (neighbours + first) / rated.mean(axis=0).min())
    result = np.empty((len(queries), scores.shape[1]), np.float32)
    for block in row_blocks(len(queries)):
        points = unit_rows(queries[block])
        similarities, rows = nearest(points, anchors, width)
        for column, is_rated in enumerate(rated.T):
            own = first * is_rated[block] if skip_nearest else np.zeros(len(points), int)
            values = np.nan_to_num(scores[:, column])
            mean, used = _weighted_mean(similarities, values[rows], is_rated[rows], own, neighbours)
            short = np.flatnonzero(used < np.minimum(neighbours, is_rated.sum() - own))
            if len(short):
                found, found_rows = nearest(points[short], anchors[is_rated], neighbours + first)
                mean[short], _ = _weighted_mean(
                    found, values[is_rated][found_rows], np.ones(found.shape, bool), own[short], neighbours
                )
            result[block, column] = mean
    return result


def _weighted_mean(
    similarities: np.ndarray, values: np.ndarray, usable: np.ndarray, skipped: np.ndarray, neighbours: int
) -> tuple[np.ndarray, np.ndarray]:
    rank = usable.cumsum(axis=1, dtype=np.int32) - skipped[:, None].astype(np.int32)
    chosen = usable & (rank >= 1) & (rank <= neighbours)
    # CLIP's similarities between photos are always positive; the floor is for other features.
    weights = np.maximum(similarities, 1e-6) * chosen
    return (weights * values).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-12), chosen.sum(axis=1)
