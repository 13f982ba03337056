"""Random maps that are as patchy as a given one, for tests that must not mistake patchiness for an effect.

A map is modelled as site-by-site noise plus smooth noise on square lattices of doubling size, plus an
offset a drive. The offsets are measured first. The variance of each layer is then chosen so that simulated
maps hold as much energy at every scale as the real one does.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.spatial import KDTree

from streetsense.estimation.groups import membership
from streetsense.estimation.matrices import bilinear_spline, unit_rows
from streetsense.estimation.offsets import Labels, drive_noise, drives_differ, shared_drives

# With fewer degrees of freedom, the offsets' simulated sizes would have no finite variance.
_FEWEST_DEGREES_OF_FREEDOM = 3.0
# The layers' expected energies come from trial maps with about this many values in all, within these counts.
_TRIAL_VALUES = 200_000
_FEWEST_TRIALS = 8
_MOST_TRIALS = 64
# Rounds of reweighted least squares, as the weights depend on the fitted energies.
_REWEIGHTINGS = 4
# A floor on one less a site's leverage, so that one unusual site cannot get unbounded noise.
_LEAST_RESIDUAL_SHARE = 0.05
# The gap between sites is measured on about this many. If they coincide, the lattices stop after so many
# halvings.
_SAMPLED_SITES = 2000
_MOST_HALVINGS = 16


@dataclass(frozen=True)
class NullModel:
    """Draws maps of what a regression leaves unexplained."""

    layers: sparse.csr_array  # from independent lattice noise to sites, scaled by each layer's deviation
    site_noise: NDArray[np.float32]  # the size of each site's own noise, which follows its real residual
    offsets: sparse.csr_array  # from independent noise a drive to sites
    degrees_of_freedom: float  # of the offsets' variance

    def draw(self, count: int, generator: np.random.Generator) -> NDArray[np.float32]:
        """A column a map."""
        maps = self.layers @ _noise(self.layers.shape[1], count, generator)
        maps += self.site_noise[:, None] * _noise(len(maps), count, generator)
        if drives := self.offsets.shape[1]:
            # A few drives say little of how far drives can differ, so each map takes a size of its own.
            sizes = np.sqrt(self.degrees_of_freedom / generator.chisquare(self.degrees_of_freedom, count))
            maps += self.offsets @ (_noise(drives, count, generator) * sizes.astype(np.float32))
        return maps


def fit_null_model(
    xy: NDArray[np.float64],
    residuals: NDArray[np.float64],
    design: NDArray[np.float64],
    generator: np.random.Generator,
    *,
    drives: Labels | None = None,
) -> NullModel:
    """Fit the layers to the `residuals` of a regression on `design`.

    The energy of a map r at the scale of layer L is |Lᵀ r|². Its expectation is linear in the layers'
    variances, so these follow by the method of moments, through non-negative weighted least squares.
    """
    sites = len(xy)
    basis = np.linalg.qr(design)[0].astype(np.float32)
    layers = [sparse.eye_array(sites, dtype=np.float32, format="csr")]
    layers += [_lattice(xy, spacing, generator) for spacing in _spacings(xy)]

    def energies(maps: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.array([np.square(layer.T @ maps).sum(dtype=float) / maps.shape[1] for layer in layers])

    # Trial maps go through the regression too, which corrects for the broad patterns that it absorbs.
    count = int(np.clip(_TRIAL_VALUES // sites, _FEWEST_TRIALS, _MOST_TRIALS))
    trials = (_residuals(basis, layer @ _noise(layer.shape[1], count, generator)) for layer in layers)
    expected = np.column_stack([energies(maps) for maps in trials])
    observed = energies(residuals[:, None])
    offsets = sparse.csr_array((sites, 0), dtype=np.float32)
    degrees_of_freedom = 1.0
    of_drives = np.zeros(len(layers))
    if drives_differ(drives := shared_drives(drives, sites)):
        noise = drive_noise(xy, residuals[:, None], drives, design)
        offsets = (membership(drives) * np.sqrt(noise.between[0])).astype(np.float32)
        degrees_of_freedom = max(noise.degrees_of_freedom, _FEWEST_DEGREES_OF_FREEDOM)
        of_drives = energies(_residuals(basis, offsets @ _noise(offsets.shape[1], count, generator)))
    # An energy summed over m lattice points is known to about 1 / sqrt(m) of its size.
    precision = np.sqrt([layer.shape[1] for layer in layers])
    size = np.maximum(observed, expected[:, 0] * residuals.var())
    for _ in range(_REWEIGHTINGS):
        weights = precision / np.maximum(size, 1e-12)
        variances = optimize.nnls(expected * weights[:, None], (observed - of_drives) * weights)[0]
        size = expected @ variances + of_drives
    deviations = np.sqrt(variances).astype(np.float32)
    used = [layer * size for layer, size in zip(layers[1:], deviations[1:], strict=True) if size > 0]
    # A fit is drawn towards sites with unusual predictors, so their residuals understate their noise.
    own = residuals / np.sqrt(np.maximum(1 - np.square(basis).sum(axis=1), _LEAST_RESIDUAL_SHARE))
    # One residual says little about its site's noise, so it counts for half, and the average for the rest.
    own = np.sqrt((1 + np.square(own) / np.square(own).mean()) / 2)
    return NullModel(
        layers=sparse.hstack(used, format="csr") if used else sparse.csr_array((sites, 0), dtype=np.float32),
        site_noise=(deviations[0] * own).astype(np.float32),
        offsets=offsets,
        degrees_of_freedom=degrees_of_freedom,
    )


def _spacings(xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """Lattice spacings, from about the gap between sites to about half the study's width."""
    widest = max(float(np.ptp(xy, axis=0).max()), 1.0) / 2
    sample = xy[:: max(1, len(xy) // _SAMPLED_SITES)]
    gaps = KDTree(xy, balanced_tree=False).query(sample, k=min(4, len(xy)))[0][:, -1]
    finest = np.clip(np.median(gaps), widest / 2**_MOST_HALVINGS, widest)
    return widest / 2.0 ** np.arange(round(np.log2(widest / finest)), -1, -1)


def _lattice(xy: NDArray[np.float64], spacing: float, generator: np.random.Generator) -> sparse.csr_array:
    """Bilinear interpolation from a randomly shifted lattice to the sites, scaled to unit variance."""
    shifted = xy - xy.min(axis=0) + spacing * generator.random(2)
    return unit_rows(bilinear_spline(shifted, spacing)).astype(np.float32)


def _noise(rows: int, count: int, generator: np.random.Generator) -> NDArray[np.float32]:
    return generator.standard_normal((rows, count), dtype=np.float32)


def _residuals(basis: NDArray[np.float32], maps: NDArray[np.float32]) -> NDArray[np.float32]:
    """The maps less their projection on an orthonormal `basis`. It works in place."""
    maps -= basis @ (basis.T @ maps)
    return maps
