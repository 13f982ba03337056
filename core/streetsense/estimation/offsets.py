"""What an outing adds to all its sites, and how the papers' tests on sites allow for that.

`drives` is a label a site: 0, 1, ... or -1 for a site that shares an outing with no other.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.estimation.bootstrap import Estimate, block_means, blocks_for_mean
from streetsense.estimation.groups import averaging, membership
from streetsense.study.outings import outings_of

Floats = NDArray[np.float64]
Labels = NDArray[np.integer]

_FEWEST_MEETING = 8
_MOST_PROBED = 5000


def drives_of(sites: pd.DataFrame) -> NDArray[np.intp]:
    """Label the sites by their outing."""
    return shared_drives(outings_of(sites), len(sites))


def shared_drives(drives: Labels | None, sites: int) -> NDArray[np.intp]:
    """Number the drives anew, as is needed for a part of a study. A drive of one site is no drive."""
    labels = np.full(sites, -1)
    if drives is not None:
        shared = (drives >= 0) & (np.bincount(drives + 1)[drives + 1] > 1)
        labels[shared] = pd.factorize(drives[shared])[0]
    return labels


def drives_differ(drives: Labels) -> bool:
    """Whether drives can make a pattern. One drive that took every site cannot."""
    return bool(len(drives)) and bool(np.ptp(drives) > 0)


@dataclass(frozen=True)
class DriveNoise:
    """The variances of drives' offsets and of sites within a drive, a value a column."""

    between: Floats
    within: Floats
    freedom: float  # of `between`

    def widen(self, estimate: Estimate, *, exposed: Floats, seen: Floats, squares: Floats) -> Estimate:
        """Add what spatial blocks miss to the error of a weighted sum of sites.

        `exposed` sums the squares of each drive's total weight, `seen` those of each drive's weight in each
        block, which the blocks' error already holds, and `squares` those of the sites' own weights.
        """
        blocks, unseen = estimate.error**2, np.maximum(exposed - seen, 0)
        variance = np.maximum(blocks + self.between * unseen, self.between * exposed + self.within * squares)
        # A few drives may agree by luck, so they cost degrees of freedom as if they had differed more.
        feared = (self.between + self.within / 2) * unseen + 1e-30
        freedom = (blocks + feared) ** 2 / (blocks**2 / estimate.freedom + feared**2 / self.freedom)
        return Estimate(estimate.value, np.sqrt(variance), freedom)


def drive_noise(
    xy: Floats, values: Floats, drives: Labels, design: Floats | scipy.sparse.csr_array | None = None
) -> DriveNoise:
    """Measure the offsets in each column of `values`, beyond what the columns of `design` explain.

    Drives differ partly because their streets do. Where they meet, the two can be told apart, and the smaller
    figure is used. A sparse `design` holds the `membership` of groups.
    """
    total, driven = values.var(axis=0), drives >= 0
    design = np.ones((len(values), 1)) if design is None else design
    xy, values, drives, design = xy[driven], values[driven], drives[driven], design[driven]
    if scipy.sparse.issparse(design):
        basis = design @ scipy.sparse.diags_array(design.sum(axis=0).clip(min=1) ** -0.5)
    else:
        basis = np.linalg.qr(design)[0]
    inside = membership(drives)
    sizes, left = inside.sum(axis=0), values - basis @ (basis.T @ values)
    shares = inside.T @ basis
    absorbed = (shares * shares).sum(axis=1)
    spare = len(sizes) - (absorbed / sizes).sum()
    # Henderson's moments: the sums of squares between and within drives, against their expectations.
    sums = inside.T @ left
    among = (sums**2 / sizes[:, None]).sum(axis=0)
    within = np.maximum(np.square(left).sum(axis=0) - among, 0) / max(len(left) - len(sizes), 1)
    if spare < 0.75:
        # Each group is a drive of its own. The offsets could then be all of the variance, and no more.
        return DriveNoise(total, within, 30.0)
    overlap = ((shares.T @ scipy.sparse.diags_array(1 / sizes) @ shares) * (shares.T @ shares)).sum()
    between = (among - spare * within) / max(sizes.sum() - 2 * absorbed.sum() + overlap, 1)
    between = np.minimum(between, _bound_where_drives_meet(xy, left, drives)).clip(min=0)
    freedom = sizes.sum() ** 2 / np.square(sizes).sum() * spare / len(sizes)
    return DriveNoise(between, within, max(float(freedom), 1.0))


def _bound_where_drives_meet(xy: Floats, values: Floats, drives: Labels) -> Floats:
    """An upper limit on the offsets' variance: how much more neighbours differ if their drives do."""
    probes = np.arange(0, len(xy), max(1, len(xy) // _MOST_PROBED))
    near = scipy.spatial.KDTree(xy, balanced_tree=False).query(xy[probes], k=min(9, len(xy)))[1]
    here, there = np.repeat(probes, near.shape[1]), near.ravel()
    here, there = here[here != there], there[here != there]
    halves, count = np.square(values[here] - values[there]) / 2, int(drives.max()) + 1
    apart = drives[here] != drives[there]
    across, along = (averaging(np.where(kind, drives[here], -1), count) for kind in (apart, ~apart))
    meeting = (np.diff(across.indptr) > 0) & (np.diff(along.indptr) > 0)
    if meeting.sum() < _FEWEST_MEETING:
        return np.full(values.shape[1], np.inf)
    excess = ((across - along) @ halves)[meeting]
    # Each meeting is counted for both its drives, so half as many are independent.
    return excess.mean(axis=0) + 2 * excess.std(axis=0, ddof=1) / np.sqrt(len(excess) / 2)


def exposure(weights: scipy.sparse.csr_array, drives: Labels, blocks: Labels) -> dict[str, Floats]:
    """The arguments of `DriveNoise.widen`, for sums of sites with these `weights`, a row a sum."""
    cells = pd.factorize(drives.astype(np.int64) * (blocks.max() + 1) + blocks)[0]
    parts = weights @ membership(drives), weights @ membership(np.where(drives >= 0, cells, -1)), weights
    return dict(zip(("exposed", "seen", "squares"), (p.power(2).sum(axis=1) for p in parts), strict=True))


def exposure_beside_average(by_drive: scipy.sparse.csr_array, drives: Labels) -> Floats:
    """`exposed` for means less the mean of all sites: an offset that both hold alike cancels."""
    shares = membership(drives).mean(axis=0)
    return np.maximum(by_drive.power(2).sum(axis=1) - 2 * (by_drive @ shares) + shares @ shares, 0)


def gap_between(
    xy: Floats, values: Floats, drives: Labels, first: int
) -> tuple[Estimate, Estimate, Estimate]:
    """The means of the `first` rows and of the rest, a value a column, and the gap between them.

    Drives that saw both sides alike cancel. The others add their offsets to the gap's error.
    """
    side = (np.arange(len(xy)) >= first).astype(np.intp)
    ours, theirs = block_means(xy[:first], values[:first]), block_means(xy[first:], values[first:])
    return ours, theirs, _with_drives(ours.minus(theirs), xy, values, drives, side)


def driven_means(xy: Floats, values: Floats, drives: Labels) -> Estimate:
    """`block_means`, allowing for drives."""
    return _with_drives(block_means(xy, values), xy, values, drives, np.zeros(len(xy), dtype=np.intp))


def _with_drives(found: Estimate, xy: Floats, values: Floats, drives: Labels, side: Labels) -> Estimate:
    """Widen an estimate of the mean of side 0, less that of side 1 if there is one."""
    known, error, freedom = np.isfinite(values), found.error.copy(), found.freedom.copy()
    signs = np.array([[1, -1]])[:, : side.max() + 1]
    # Columns with values at the same sites are done together.
    alike = pd.factorize(np.array([np.packbits(column).tobytes() for column in known.T], dtype=object))[0]
    for pattern in np.unique(alike[~np.isnan(error)]):
        columns = alike == pattern
        rows = known[:, columns.argmax()]
        labels = shared_drives(drives[rows], int(rows.sum()))
        if drives_differ(labels):
            weights = scipy.sparse.csr_array(signs @ averaging(side[rows]))
            blocks = np.concatenate(
                [2 * blocks_for_mean(xy[rows & (side == s)]) + s for s in np.unique(side)]
            )
            noise = drive_noise(xy[rows], values[np.ix_(rows, columns)], labels, membership(side[rows]))
            part = Estimate(found.value[columns], error[columns], freedom[columns])
            part = noise.widen(part, **exposure(weights, labels, blocks))
            error[columns], freedom[columns] = part.error, part.freedom
    return Estimate(found.value, error, freedom)


@dataclass(frozen=True)
class DrivenSites:
    """The sites behind the places of a cluster test, where drives could make a pattern."""

    xy: Floats
    values: Floats
    drives: NDArray[np.intp]
    place: Labels  # of each site


def driven_sites(
    xy: Floats, values: Floats, drives: Labels | None, place: Labels | None = None
) -> DrivenSites | None:
    """Keep the sites that have a value and a `place` (by default, their own). None if drives play no part."""
    place = np.arange(len(values)) if place is None else place
    used = np.isfinite(values) & (place >= 0)
    labels = shared_drives(None if drives is None else drives[used], int(used.sum()))
    # Even on one drive, the means of few sites are noisier than those of many, which shuffling overlooks.
    matters = drives_differ(labels) or ((labels >= 0).any() and np.bincount(place[used]).max() > 1)
    return DrivenSites(xy[used], values[used], labels, place[used]) if matters else None


def beyond_drives(sites: DrivenSites, weights: scipy.sparse.csr_array) -> tuple[Floats, Floats]:
    """A value a place that is independent noise if drives are all there is; and a p for its neighbours' mean.

    A neighbourhood counts if it stands out from the rest of its own drives, which suits long drives, or by
    more than its drives' offsets could make it, which suits short ones. Having two chances doubles p.
    """
    values, inside = sites.values - sites.values.mean(), membership(sites.drives)
    noise = drive_noise(sites.xy, values[:, None], sites.drives)
    between = float(noise.between[0]) if drives_differ(sites.drives) else 0.0
    within = max(float(noise.within[0]), 1e-9 * values.var())
    # Shrinking each drive's mean to the size that its sites' noise would give it leaves no correlation.
    sizes = inside.sum(axis=0)
    kept = np.sqrt(within / (within + sizes * between))
    alone = np.sqrt(within / (within + between))
    scale = np.append(kept, alone)[sites.drives]
    means = np.where(sites.drives >= 0, inside @ (inside.T @ values / sizes), values)
    white = values - means + scale * (means - np.average(means, weights=scale**2))
    to_places = averaging(sites.place, weights.shape[0])
    counts = np.diff(to_places.indptr).clip(min=1)
    # A site of no drive carries an offset of its own.
    unshared = to_places @ (sites.drives < 0) / counts
    lag, squares = weights @ (to_places @ values), weights.power(2) @ (1 / counts)
    exposed = exposure_beside_average(weights @ (to_places @ inside), sites.drives)
    exposed += weights.power(2) @ unshared
    among_drives = np.abs(lag) / np.sqrt(between * exposed + within * squares + 1e-300)
    along_drives = np.sign(lag) * (weights @ (to_places @ white)) / np.sqrt(within * squares + 1e-300)
    p = np.minimum(1, 4 * scipy.special.ndtr(-np.maximum(among_drives, along_drives)))
    return to_places @ white * np.sqrt(counts), p
