"""Continuous pictures of values that are known at sites, over the area that the sites span."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.spatial import KDTree

from streetsense.measures.colours import MISSING, Scale, rgb

# Of 255. Streets and water show faintly through.
_OPACITY = 215
_EDGE_PIXELS = 2.2
# However dense the sites, each speaks for about a block around it.
_SHORTEST_SPACING_M = 75.0
# As shares of the study's longer side: the surface's border, and the widest gap between sites that it fills.
_BORDER_SHARE = 0.035
_WIDEST_GAP_SHARE = 0.4
# Ground that is more spacings than this from every site is far from the evidence.
_NEAR_SPACINGS = 2.5
# Weights level off within this many pixels at least, or dense sites would make streaks.
_FEWEST_SMOOTHED_PIXELS = 6
_SPACING_SAMPLE = 2000
_SPACING_NEIGHBOURS = 50


@dataclass(frozen=True)
class Canvas:
    """A grid of square pixels over the sites, north up. Its arrays have a row for each row of pixels."""

    north_west: NDArray[np.float64]  # in metres
    pixel_m: float
    pixel_of_site: NDArray[np.intp]  # counted row by row
    # How far each pixel lies inside the surface's edge, in pixels; 0 outside it.
    depth: NDArray[np.float64]
    to_nearest_site_m: NDArray[np.float64]
    spacing_m: float  # the usual gap between sites

    @property
    def drawn(self) -> NDArray[np.bool_]:
        return self.depth > 0

    @property
    def radius_m(self) -> float:
        """Ground further than this from every site is in doubt."""
        return float(f"{_NEAR_SPACINGS * self.spacing_m:.2g}")

    @property
    def corners(self) -> NDArray[np.float64]:
        """In metres, clockwise from the south-west."""
        rows, columns = self.depth.shape
        return self.north_west + self.pixel_m * np.array([[0, -rows], [0, 0], [columns, 0], [columns, -rows]])

    def interpolate(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """A value for each pixel, by inverse distance weighting; NaN where most sites around have none."""
        is_known = np.isfinite(values)
        known_share = self._blend(is_known)
        return self._blend(np.where(is_known, values, 0)) / np.where(known_share >= 0.5, known_share, np.nan)

    def doubtful(self, trusted: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The drawn pixels that are far from every site, or around which most sites are not `trusted`."""
        return self.drawn & ((self._blend(trusted) < 0.5) | (self.to_nearest_site_m > self.radius_m))

    def picture(self, values: NDArray[np.floating], scale: Scale) -> NDArray[np.uint8]:
        """Red, green, blue and opacity. A soft grey edge shows where a nearly white surface ends."""
        opacity = _OPACITY * np.clip(self.depth, 0, 1)
        edge = np.clip(_EDGE_PIXELS - self.depth, 0, 1)[..., None]
        colours = (1 - edge) * scale.rgb(self.interpolate(values)) + edge * rgb([MISSING])
        return np.dstack([colours, opacity]).round().astype(np.uint8)

    def hatching(self, mask: NDArray[np.bool_], *, gap: int) -> NDArray[np.float64]:
        """The two ends, in metres, of each diagonal stroke across `mask`. Strokes are `gap` pixels apart."""
        rows, columns = np.indices(mask.shape)
        is_inked = mask & ((rows + columns) % gap == 0)
        strokes, _ = ndimage.label(is_inked, structure=np.fliplr(np.eye(3)))
        ends = [
            [(down.stop - 1, across.start), (down.start, across.stop - 1)]
            for down, across in ndimage.find_objects(strokes)
        ]
        return self.positions(np.reshape(ends, (-1, 2, 2)))

    def lattice(self, most: int) -> tuple[NDArray[np.intp], float]:
        """The row and column of about `most` evenly spaced drawn pixels, and their spacing in metres."""
        stride = int(np.ceil(np.sqrt(self.drawn.sum() / most)))
        return stride * np.argwhere(self.drawn[::stride, ::stride]), stride * self.pixel_m

    def positions(self, pixels: NDArray[np.intp]) -> NDArray[np.float64]:
        """The middles, in metres, of the pixels whose row and column are on the last axis."""
        return self.north_west + (pixels[..., ::-1] + 0.5) * (self.pixel_m, -self.pixel_m)

    def _blend(self, values: NDArray[np.floating] | NDArray[np.bool_]) -> NDArray[np.float64]:
        return self._weighted_sums(values) / self._total_weights

    def _weighted_sums(self, values: NDArray[np.floating] | NDArray[np.bool_]) -> NDArray[np.float64]:
        """The sites of one pixel count as one. A convolution costs the same however many sites there are."""
        rows, columns = self.depth.shape
        counts = np.bincount(self.pixel_of_site, minlength=rows * columns)
        means = np.bincount(self.pixel_of_site, values, minlength=rows * columns) / np.maximum(counts, 1)
        spectrum = fft.rfft2(means.reshape(rows, columns), self._padded_shape) * self._kernel_spectrum
        return np.asarray(fft.irfft2(spectrum, self._padded_shape)[:rows, :columns])

    @cached_property
    def _total_weights(self) -> NDArray[np.float64]:
        return self._weighted_sums(np.ones(len(self.pixel_of_site)))

    @property
    def _padded_shape(self) -> list[int]:
        """Twice the size, so that no weight wraps round to the opposite edge."""
        return [fft.next_fast_len(2 * side, real=True) for side in self.depth.shape]

    @cached_property
    def _kernel_spectrum(self) -> NDArray[np.complex128]:
        """Shepard's (1968) weights with smoothing: 1 / (1 + (distance / smoothing)²)²."""
        smoothing = max(self.spacing_m / self.pixel_m, _FEWEST_SMOOTHED_PIXELS)
        down, across = (fft.fftfreq(side, 1 / side) / smoothing for side in self._padded_shape)
        return np.asarray(fft.rfft2((1 + down[:, None] ** 2 + across**2) ** -2))


def canvas_for(xy: NDArray[np.float64], *, pixels: int = 440) -> Canvas | None:
    """The grid for these sites, or None if they are so far-flung that a pixel would be far from any data."""
    spacing = _usual_spacing_m(xy)
    extent = float(np.ptp(xy, axis=0).max())
    border = max(spacing, _BORDER_SHARE * extent)
    pixel_m = (extent + 2 * border) / pixels
    if pixel_m > 3 * spacing:
        return None
    north_west = np.array([xy[:, 0].min() - border, xy[:, 1].max() + border])
    columns, rows = np.ceil((np.ptp(xy, axis=0) + 2 * border) / pixel_m).astype(int)
    column, row = (np.abs(xy - north_west) // pixel_m).astype(np.intp).T
    is_empty = np.ones((rows, columns), bool)
    is_empty[row, column] = False

    # A morphological closing: grow the sites until the gaps between them fill, then shrink back to the
    # border.
    growth = int((border + _WIDEST_GAP_SHARE * extent / 2) / pixel_m)
    to_nearest_site = ndimage.distance_transform_edt(np.pad(is_empty, growth, constant_values=True))
    inside_grown = ndimage.distance_transform_edt(to_nearest_site <= growth)
    depth = np.maximum(inside_grown - (growth - border / pixel_m) - 1, 0)
    unpadded = (slice(growth, -growth),) * 2
    return Canvas(
        north_west,
        pixel_m,
        row * columns + column,
        depth[unpadded],
        pixel_m * to_nearest_site[unpadded],
        max(spacing, pixel_m),
    )


def _usual_spacing_m(xy: NDArray[np.float64]) -> float:
    """The distance within which most sites have two others, not counting those on the same spot."""
    sample = xy[:: max(1, len(xy) // _SPACING_SAMPLE)]
    gaps = KDTree(xy, balanced_tree=False).query(sample, k=min(len(xy), _SPACING_NEIGHBOURS))[0]
    to_second = np.sort(np.where(gaps > 1, gaps, np.inf), axis=1)[:, 1]
    to_second = to_second[np.isfinite(to_second)]
    return max(_SHORTEST_SPACING_M, float(np.percentile(to_second, 85)) if len(to_second) else 0)
