"""A flat picture of which photos look alike: UMAP on a sample, with the rest placed by their neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streetsense.analysis.features import sample_rows, usable_photos
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.network.counting import left_out_reasons
from streetsense.perception.neighbours import nearest, unit_rows
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

FEWEST_PHOTOS = 20
MOST_FITTED = 5000
# A photo that UMAP did not fit is placed among this many that it did.
_NEIGHBOURS = 7
# Neighbours are looked for along this many principal axes, at a quarter of the cost of all 512.
_AXES = 128
_MOST_GROUPED = 5000
_CHUNK = 20_000


@dataclass(frozen=True)
class Layout:
    """A point for each usable photo of one or more studies. The axes mean nothing; nearness does."""

    # For each point: which of the studies it is from, and its row in that study's photos.
    study: NDArray[np.int8]
    photo: NDArray[np.int32]
    positions: NDArray[np.float32]
    # The points that UMAP itself placed.
    fitted: NDArray[np.intp]


@stored(version=2)
def study_layout(study: Study, *, others: Sequence[Study] = (), progress: Progress = silent) -> Layout:
    """Lay out a study's photos, together with those of `others`. Each study gets an equal say in the fit."""
    from streetsense.analysis.likeness.umap import fit_umap  # It loads numba.

    studies = [study, *others]
    usable = [usable_photos(one) for one in studies]
    if len({one.info.encoder for one in studies}) > 1:
        raise InputError("These studies were read by different image models: build them again to join them.")
    counts = [len(rows) for rows in usable]
    _require_photos(sum(counts))
    owner = np.repeat(np.arange(len(studies), dtype=np.int8), counts)
    photo = np.concatenate(usable).astype(np.int32)
    each = MOST_FITTED // len(studies)
    fitted = np.concatenate([sample_rows(np.flatnonzero(owner == i), each) for i in range(len(studies))])
    layout = Layout(owner, photo, np.empty((len(photo), 2), np.float32), fitted)

    progress(0, "Laying out the photos")
    landmarks = _embeddings_of(layout, studies, fitted)
    layout.positions[fitted] = fit_umap(landmarks)
    rest = np.setdiff1d(np.arange(len(photo)), fitted, assume_unique=True)
    if len(rest):
        centre = landmarks.mean(axis=0)
        axes = np.linalg.eigh(np.cov(landmarks, rowvar=False))[1][:, -_AXES:].astype(np.float32)
        reduced = unit_rows((landmarks - centre) @ axes)
        for start in range(0, len(rest), _CHUNK):
            progress(0.2 + 0.8 * start / len(rest), "Placing the other photos among them")
            points = rest[start : start + _CHUNK]
            queries = unit_rows((_embeddings_of(layout, studies, points) - centre) @ axes)
            layout.positions[points] = _among_neighbours(queries, reduced, layout.positions[fitted])
    return layout


def counted_layout(layout: Layout, studies: Sequence[Study]) -> Layout:
    """The layout without the photos of sites that the Map leaves out. So a new mark costs no new fit."""
    is_kept = np.ones(len(layout.photo), bool)
    for index, study in enumerate(studies):
        own = layout.study == index
        is_kept[own] = ~np.isin(study.photo_sites[layout.photo[own]], left_out_reasons(study).index)
    is_fitted = np.isin(np.arange(len(is_kept)), layout.fitted)
    _require_photos(int((is_kept & is_fitted).sum()))
    fitted = np.flatnonzero(is_fitted[is_kept])
    return Layout(layout.study[is_kept], layout.photo[is_kept], layout.positions[is_kept], fitted)


def place_photos(layout: Layout, studies: Sequence[Study], embeddings: ArrayLike) -> NDArray[np.float32]:
    """Where new photos fall in the layout of `studies`."""
    queries = np.atleast_2d(np.asarray(embeddings, dtype=np.float32))
    landmarks = _embeddings_of(layout, studies, layout.fitted)
    return _among_neighbours(queries, landmarks, layout.positions[layout.fitted])


def example_points(layout: Layout, count: int) -> NDArray[np.intp]:
    """Up to `count` points that between them stand for the layout: the middle of each k-means group."""
    from scipy.cluster.vq import kmeans, vq

    points = sample_rows(np.arange(len(layout.photo)), _MOST_GROUPED)
    positions = layout.positions[points].astype(float)
    # Each group starts as far as can be from the others, so that small islands of photos get their own.
    starts = [0]
    gaps = np.full(len(points), np.inf)
    for _ in range(count - 1):
        gaps = np.minimum(gaps, np.hypot(*(positions - positions[starts[-1]]).T))
        starts.append(int(gaps.argmax()))
    centres, _ = kmeans(positions, positions[np.unique(starts)])
    return np.unique(points[vq(centres, positions)[0]])


def neighbour_gaps(layout: Layout, values: NDArray[np.floating], *, as_classes: bool) -> tuple[float, float]:
    """How much a point's value differs from its nearest neighbour's on average, and from any other point's.

    For classes, the gap is the share of pairs that differ.
    """
    from scipy.spatial import KDTree

    known = np.isfinite(values)
    values = values[known]
    positions = layout.positions[known]
    if (count := len(values)) < 2:
        return np.nan, np.nan
    pair = KDTree(positions).query(positions, 2)[1]
    # Of two points on one spot, either may come first.
    gaps = np.abs(values - values[np.where(pair[:, 0] == np.arange(count), pair[:, 1], pair[:, 0])])
    if as_classes:
        sizes = np.unique(values, return_counts=True)[1]
        return float((gaps > 0).mean()), float(1 - sizes @ (sizes - 1) / (count * (count - 1)))
    # Gini's mean difference: the mean of |a - b| over all pairs, from the sorted values.
    mean_difference = 2 * np.sort(values) @ np.arange(1 - count, count, 2) / (count * (count - 1))
    return float(gaps.mean()), float(mean_difference)


def _require_photos(count: int) -> None:
    if count < FEWEST_PHOTOS:
        raise NotEnoughDataError(
            f"A layout takes at least {FEWEST_PHOTOS} usable photos, and there are {count}: add more."
        )


def _embeddings_of(layout: Layout, studies: Sequence[Study], points: NDArray[np.intp]) -> NDArray[np.float32]:
    """The embeddings of points, which are given in ascending order."""
    parts = [
        study.embeddings[layout.photo[points[layout.study[points] == index]]]
        for index, study in enumerate(studies)
    ]
    return np.concatenate(parts, dtype=np.float32)


def _among_neighbours(
    queries: NDArray[np.float32], landmarks: NDArray[np.float32], positions: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Each query's position: a mean of its nearest landmarks', weighted by inverse squared distance."""
    similarities, rows = nearest(queries, landmarks, min(_NEIGHBOURS, len(landmarks)))
    around = positions[rows]
    weights = 1 / (np.maximum(1 - similarities, 0) + 1e-4) ** 2
    # A plain mean of neighbours in two groups would land in the gap between them, so the mean is drawn
    # towards the neighbour that lies most centrally among the rest.
    apart = np.linalg.norm(around[:, :, None] - around[:, None], axis=-1)
    central = np.einsum("qij,qj->qi", apart, weights).argmin(axis=1)
    weights = weights / (1 + apart[np.arange(len(rows)), central] ** 4)
    return np.einsum("qi,qij->qj", weights / weights.sum(axis=1, keepdims=True), around)
