"""What an outing adds to all its sites, and how the papers' tests on sites allow for that.

The model is a one-way random effect: a site's value = its mean + its outing's offset + its own noise. An
outing is called a drive here, as in the results' `drives` columns. `drives` is a label for each site: 0, 1,
... or -1 for a site that shares its outing with no other.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.estimation.bootstrap import (
    TINY_VARIANCE,
    Estimate,
    block_means,
    blocks_for_mean,
    welch_degrees_of_freedom,
)
from streetsense.estimation.groups import averaging, membership
from streetsense.study.outings import outings_of

Floats = NDArray[np.float64]
Labels = NDArray[np.integer]

# Fewer drives that meet another than this give no usable bound on their offsets.
_FEWEST_MEETING = 8
# The bound compares about this many sites with so many nearest ones, of which the first is the site itself.
_MOST_PROBED = 5000
_PROBED_NEIGHBOURS = 9
# It lies this many standard errors above their estimate, which makes it about a 97.5% limit.
_BOUND_ERRORS = 2
# With less than about one degree of freedom between drives, their variance cannot be estimated.
_LEAST_BETWEEN_DEGREES = 0.75
# The total variance then stands in for it. That is a bound and no estimate, so it gets many degrees of
# freedom.
_DEGREES_OF_A_BOUND = 30.0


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
    """The variance components `between` drives and `within` them, with one value for each column."""

    between: Floats
    within: Floats
    degrees_of_freedom: float  # of `between`

    def widen(
        self, estimate: Estimate, *, drive_squares: Floats, cell_squares: Floats, site_squares: Floats
    ) -> Estimate:
        """Add to the error of a weighted sum of sites what spatial blocks miss of the drives' offsets.

        Each argument is a sum of squared weights: D of each drive's total weight, C of each drive's weight in
        each block, and Q of each site's own. The blocks' error already holds the offsets' part C, so

            variance = max(error² + between · (D - C), between · D + within · Q)

        The second term is the variance that the model of offsets gives alone.
        """
        block_variance = estimate.error**2
        missed = np.maximum(drive_squares - cell_squares, 0)
        variance = np.maximum(
            block_variance + self.between * missed, self.between * drive_squares + self.within * site_squares
        )
        # A few drives may agree by luck, so they cost degrees of freedom as if they had differed more.
        cautious = (self.between + self.within / 2) * missed + TINY_VARIANCE
        degrees_of_freedom = welch_degrees_of_freedom(
            block_variance, estimate.degrees_of_freedom, cautious, self.degrees_of_freedom
        )
        return Estimate(estimate.value, np.sqrt(variance), degrees_of_freedom)


def drive_noise(
    xy: Floats, values: Floats, drives: Labels, design: Floats | scipy.sparse.csr_array | None = None
) -> DriveNoise:
    """Estimate the variance components of each column of `values`, beyond what `design` explains.

    This is the method of moments (Henderson 1953): the residuals' sums of squares between and within drives
    are set equal to their expectations. For n sites in k drives, and a design that is only a mean:

        within = SS within / (n - k)
        between = (SS between - (k - 1) · within) / (n - Σ nᵢ² / n)

    Drives differ partly because their streets do. Where they meet, the two can be told apart, and the smaller
    figure is used. A sparse `design` holds the `membership` of groups.
    """
    total = values.var(axis=0)
    has_drive = drives >= 0
    design = np.ones((len(values), 1)) if design is None else design
    xy = xy[has_drive]
    values = values[has_drive]
    drives = drives[has_drive]
    design = design[has_drive]
    if scipy.sparse.issparse(design):
        basis = design @ scipy.sparse.diags_array(design.sum(axis=0).clip(min=1) ** -0.5)
    else:
        basis = np.linalg.qr(design)[0]
    in_drive = membership(drives)
    sizes = in_drive.sum(axis=0)
    residuals = values - basis @ (basis.T @ values)
    shares = in_drive.T @ basis
    absorbed = (shares * shares).sum(axis=1)
    between_degrees = len(sizes) - (absorbed / sizes).sum()
    sums = in_drive.T @ residuals
    between_squares = (sums**2 / sizes[:, None]).sum(axis=0)
    within_squares = np.maximum(np.square(residuals).sum(axis=0) - between_squares, 0)
    within = within_squares / max(len(residuals) - len(sizes), 1)
    if between_degrees < _LEAST_BETWEEN_DEGREES:
        # Each group is a drive of its own. The offsets could then be all of the variance, and no more.
        return DriveNoise(total, within, _DEGREES_OF_A_BOUND)
    overlap = ((shares.T @ scipy.sparse.diags_array(1 / sizes) @ shares) * (shares.T @ shares)).sum()
    # The multiple of `between` in the expected sum of squares: n - Σ nᵢ² / n, for a design that is a mean.
    multiple = max(sizes.sum() - 2 * absorbed.sum() + overlap, 1)
    between = (between_squares - between_degrees * within) / multiple
    between = np.minimum(between, _bound_where_drives_meet(xy, residuals, drives)).clip(min=0)
    degrees_of_freedom = sizes.sum() ** 2 / np.square(sizes).sum() * between_degrees / len(sizes)
    return DriveNoise(between, within, max(float(degrees_of_freedom), 1.0))


def _bound_where_drives_meet(xy: Floats, values: Floats, drives: Labels) -> Floats:
    """An upper confidence limit on the offsets' variance, from places where drives meet.

    The semivariance of two neighbouring sites, (a - b)² / 2, is larger by that variance if their drives
    differ.
    """
    probes = np.arange(0, len(xy), max(1, len(xy) // _MOST_PROBED))
    near = scipy.spatial.KDTree(xy, balanced_tree=False).query(
        xy[probes], k=min(_PROBED_NEIGHBOURS, len(xy))
    )[1]
    here, there = np.repeat(probes, near.shape[1]), near.ravel()
    here, there = here[here != there], there[here != there]
    semivariances = np.square(values[here] - values[there]) / 2
    count = int(drives.max()) + 1
    apart = drives[here] != drives[there]
    across, along = (averaging(np.where(kind, drives[here], -1), count) for kind in (apart, ~apart))
    meeting = (np.diff(across.indptr) > 0) & (np.diff(along.indptr) > 0)
    if meeting.sum() < _FEWEST_MEETING:
        return np.full(values.shape[1], np.inf)
    excess = ((across - along) @ semivariances)[meeting]
    # Each meeting is counted for both its drives, so half as many are independent.
    return excess.mean(axis=0) + _BOUND_ERRORS * excess.std(axis=0, ddof=1) / np.sqrt(len(excess) / 2)


def squared_weights(weights: scipy.sparse.csr_array, drives: Labels, blocks: Labels) -> dict[str, Floats]:
    """The arguments of `DriveNoise.widen`, for sums of sites with these `weights`, which has a row a sum."""
    cells = pd.factorize(drives.astype(np.int64) * (blocks.max() + 1) + blocks)[0]
    totals = {
        "drive_squares": weights @ membership(drives),
        "cell_squares": weights @ membership(np.where(drives >= 0, cells, -1)),
        "site_squares": weights,
    }
    return {name: total.power(2).sum(axis=1) for name, total in totals.items()}


def contrast_drive_squares(by_drive: scipy.sparse.csr_array, drives: Labels) -> Floats:
    """The `drive_squares` of means less the mean of all sites. An offset that both hold alike cancels."""
    shares = membership(drives).mean(axis=0)
    return np.maximum(by_drive.power(2).sum(axis=1) - 2 * (by_drive @ shares) + shares @ shares, 0)


def gap_between(
    xy: Floats, values: Floats, drives: Labels, first: int
) -> tuple[Estimate, Estimate, Estimate]:
    """The means of the `first` rows and of the rest, a value a column, and the gap between them.

    Drives that saw both sides alike cancel. The others add their offsets to the gap's error.
    """
    side = (np.arange(len(xy)) >= first).astype(np.intp)
    ours = block_means(xy[:first], values[:first])
    theirs = block_means(xy[first:], values[first:])
    return ours, theirs, _with_drives(ours.minus(theirs), xy, values, drives, side)


def driven_means(xy: Floats, values: Floats, drives: Labels) -> Estimate:
    """`block_means`, allowing for drives."""
    return _with_drives(block_means(xy, values), xy, values, drives, np.zeros(len(xy), dtype=np.intp))


def _with_drives(found: Estimate, xy: Floats, values: Floats, drives: Labels, side: Labels) -> Estimate:
    """Widen an estimate of the mean of side 0, less that of side 1 if there is one."""
    known = np.isfinite(values)
    error = found.error.copy()
    degrees_of_freedom = found.degrees_of_freedom.copy()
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
            part = Estimate(found.value[columns], error[columns], degrees_of_freedom[columns])
            part = noise.widen(part, **squared_weights(weights, labels, blocks))
            error[columns] = part.error
            degrees_of_freedom[columns] = part.degrees_of_freedom
    return Estimate(found.value, error, degrees_of_freedom)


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
    """Each place's value with the drives' offsets whitened away, and a p-value for its neighbours' mean.

    The whitened values are independent noise if drives are the only pattern. As in generalised least squares,
    each drive's mean is shrunk by √(within / (within + sites · between)).

    A neighbourhood gets two z tests. One asks whether it stands out from the rest of its own drives, which
    suits long drives. The other asks whether it stands out by more than their offsets could make it, which
    suits short ones. The two-sided p of the larger z is doubled for having two chances (Bonferroni).
    """
    values = sites.values - sites.values.mean()
    inside = membership(sites.drives)
    noise = drive_noise(sites.xy, values[:, None], sites.drives)
    between = float(noise.between[0]) if drives_differ(sites.drives) else 0.0
    within = max(float(noise.within[0]), 1e-9 * values.var())
    sizes = inside.sum(axis=0)
    shrinkage = np.sqrt(within / (within + sizes * between))
    lone_shrinkage = np.sqrt(within / (within + between))
    scale = np.append(shrinkage, lone_shrinkage)[sites.drives]
    means = np.where(sites.drives >= 0, inside @ (inside.T @ values / sizes), values)
    whitened = values - means + scale * (means - np.average(means, weights=scale**2))
    to_places = averaging(sites.place, weights.shape[0])
    counts = np.diff(to_places.indptr).clip(min=1)
    # A site of no drive carries an offset of its own.
    unshared = to_places @ (sites.drives < 0) / counts
    lag = weights @ (to_places @ values)
    site_squares = weights.power(2) @ (1 / counts)
    drive_squares = contrast_drive_squares(weights @ (to_places @ inside), sites.drives)
    drive_squares += weights.power(2) @ unshared
    z_between = np.abs(lag) / np.sqrt(between * drive_squares + within * site_squares + 1e-300)
    z_within = np.sign(lag) * (weights @ (to_places @ whitened)) / np.sqrt(within * site_squares + 1e-300)
    p = np.minimum(1, 4 * scipy.special.ndtr(-np.maximum(z_between, z_within)))
    return to_places @ whitened * np.sqrt(counts), p
