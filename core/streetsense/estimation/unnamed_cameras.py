"""What the street model allows for where nothing says which camera took an outing.

Outings are taken to differ independently, so many of them in one part of town would average out. They do not
if they share a camera, and its offset would then pass for a difference between that part and the rest.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from streetsense.estimation import priors
from streetsense.estimation.effects import surrounding_effects
from streetsense.estimation.groups import averaging, membership
from streetsense.estimation.matrices import (
    Labels,
    Matrix,
    scaled_rows,
    summing_to_one,
    unit_rows,
    used_columns,
)
from streetsense.estimation.passes import Passes
from streetsense.estimation.variances import Variances

PRESUMED_CAMERA = "presumed camera"


def unnamed_outings(passes: Passes, outing: Labels, camera: Labels) -> Labels:
    """Each pass's outing, numbered among those with no camera; -1 for the rest. The labels are the frames'.

    A study's only outing needs none of this, since all its streets share whatever its camera adds.
    """
    unnamed = np.unique(outing[(outing >= 0) & (camera < 0)])
    is_unnamed = np.isin(passes.outing, unnamed) & (np.ptp(passes.outing) > 0)
    return np.where(is_unnamed, np.searchsorted(unnamed, passes.outing), -1)


def with_presumed_cameras(passes: Passes, unnamed: Labels) -> Passes:
    """Add an effect for each cluster of unnamed outings that keep to the same streets."""
    of_pass = membership(unnamed)
    if not of_pass.nnz:
        return passes
    cluster = _clusters(Matrix(of_pass.T @ membership(passes.segment)))
    # An outing on its own has an effect already.
    effect = used_columns(of_pass @ membership(np.where(np.bincount(cluster)[cluster] > 1, cluster, -1)))
    if not effect.nnz or effect.mean(axis=0).max() > priors.NEARLY_ALL_PASSES:
        return passes
    return replace(passes, viewing=passes.viewing | {PRESUMED_CAMERA: effect})


def territory_factor(passes: Passes, unnamed: Labels, variances: Variances) -> Matrix:
    """F, for which F Fᵀ is the covariance of cameras that change gradually from one part of town to another.

    An outing's offset is the mean of a smooth surface along its way. The photos can hardly tell that from a
    real difference between quarters, so its variance is not fitted. It is the most that is put down to an
    unknown camera, less what the outing's presumed camera has been given.
    """
    variance = np.full(len(unnamed), priors.UNKNOWN_OUTING * variances["frame"])
    if PRESUMED_CAMERA in passes.viewing:
        variance -= variances[PRESUMED_CAMERA] * passes.viewing[PRESUMED_CAMERA].sum(axis=1)
    of_outing = unit_rows(averaging(unnamed) @ surrounding_effects(passes.xy)["quarter"])
    return used_columns(scaled_rows(membership(unnamed) @ of_outing, np.sqrt(variance.clip(min=0))))


def _clusters(visits: Matrix) -> NDArray[np.intp]:
    """Agglomerative clustering of outings, from `visits`, which has a row an outing and a column a segment.

    Take one of a cluster's passes at random, and then any pass on that segment. The cluster's overlap with
    another is the chance that the second pass is the other's. In each round, every cluster joins the one
    that it overlaps most, until no overlap is large enough.
    """
    cluster = np.arange(visits.shape[0])
    while True:
        merged = Matrix(membership(cluster).T @ visits)
        overlap = summing_to_one(merged) @ summing_to_one(Matrix(merged.T))
        overlap = Matrix(overlap - sparse.diags_array(overlap.diagonal()))
        joins = overlap.max(axis=1).toarray() >= priors.LEAST_OVERLAP
        if not joins.any():
            return cluster
        links = membership(np.where(joins, overlap.argmax(axis=1), -1), len(joins))
        cluster = connected_components(links, directed=False)[1][cluster]
