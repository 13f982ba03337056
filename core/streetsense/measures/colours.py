"""Colour-blind-safe scales, shared by the maps, the charts and the reports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streetsense.measures import Measure

# ColorBrewer's RdYlBu. Red is the bad end on every score, whichever way the score runs.
BAD_TO_GOOD = ("#a50026", "#e34a33", "#fdae61", "#f5e6a0", "#abd9e9", "#5a97c6", "#313695")
# Viridis, light to dark, so that more reads as more ink.
LESS_TO_MORE = ("#fde725", "#90d743", "#35b779", "#21918c", "#31688e", "#443983", "#440154")
# ColorBrewer's PuOr, for effects, whose sign is neither good nor bad.
NEGATIVE_TO_POSITIVE = ("#b35806", "#f1a340", "#fee0b6", "#f2f2f2", "#d8daeb", "#998ec3", "#542788")
# Okabe and Ito's set, then three of Tol's.
CATEGORIES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#999933"),
)
# The four kinds of cluster, the bad one first. Red is kept for measures that have a bad end.
JUDGED_CLUSTERS = ("#c51b1b", "#e69f00", "#56c4e9", "#1f3f9e")
NEUTRAL_CLUSTERS = ("#b35806", "#56b4e9", "#009e73", "#542788")
NO_CLUSTER = "#cfd2d0"
# Beneath the data: pale, so that no colour of a scale is mistaken for them.
BACKDROP = {"park": "#e3eedb", "water": "#d3e4ef"}
# Tinted, so that no district's boundary is taken for a road.
BOUNDARY = "#a593b5"
MISSING = "#a8adb3"
ACCENT = "#0f766e"
# Few streets score outside these, and colours spent beyond them would leave every map pale.
_SCORE_ENDS = (2, 8)


def rgb(colours: Sequence[str]) -> NDArray[np.uint8]:
    """Rows of red, green and blue for `#rrggbb` colours."""
    return np.array([list(bytes.fromhex(colour[1:7])) for colour in colours], dtype=np.uint8)


def paler(palette: Sequence[str]) -> list[str]:
    """The colours for findings that could be chance."""
    return [f"#{bytes((255 - (255 - row) * 0.45).astype(np.uint8)).hex()}" for row in rgb(palette)]


@dataclass(frozen=True)
class Scale:
    """A continuous colour scale over stored values; values beyond its ends take the end colours."""

    low: float
    high: float
    palette: tuple[str, ...]
    # The least and the most that a value can be, where that is known.
    limits: tuple[float, float] = (-np.inf, np.inf)

    def position(self, values: ArrayLike) -> NDArray[np.float64]:
        """Where each value lies, from 0 to 1; NaN stays NaN."""
        return np.clip((np.asarray(values, dtype=float) - self.low) / (self.high - self.low), 0, 1)

    def rgb(self, values: ArrayLike) -> NDArray[np.uint8]:
        """Red, green and blue on a new last axis, grey where the value is missing."""
        position = self.position(values)
        stops = np.linspace(0, 1, len(self.palette))
        channels = np.stack([np.interp(position, stops, c) for c in rgb(self.palette).T], axis=-1)
        return np.where(np.isnan(position)[..., None], rgb([MISSING])[0], channels.round()).astype(np.uint8)

    def hex(self, values: ArrayLike) -> list[str]:
        """`#rrggbb` for each value."""
        return [f"#{colour.tobytes().hex()}" for colour in self.rgb(values)]


def _finite(values: ArrayLike) -> NDArray[np.float64]:
    numbers = np.asarray(values, dtype=float)
    finite = numbers[np.isfinite(numbers)]
    return finite if finite.size else np.zeros(1)


def scale_for(measure: Measure, values: ArrayLike) -> Scale:
    """Scores and findings have one scale in every study; other measures span the middle 96% of `values`."""
    if measure.is_score:
        return Scale(*_SCORE_ENDS, BAD_TO_GOOD if measure.good == "high" else BAD_TO_GOOD[::-1], (0, 10))
    if measure.group == "Findings":
        return Scale(0, 1, LESS_TO_MORE, (0, 1))
    finite = _finite(values)
    low, high = np.percentile(finite, [2, 98])
    if low == high:
        low, high = finite.min(), finite.max()
    return Scale(
        float(low), float(high if high > low else low + 1), LESS_TO_MORE, (finite.min(), finite.max())
    )


def diverging_scale(values: ArrayLike) -> Scale:
    """A scale with zero in the middle, reaching about the 98th percentile of the values' sizes."""
    limit = float(f"{np.percentile(np.abs(_finite(values)), 98):.2g}") or 1.0
    return Scale(-limit, limit, NEGATIVE_TO_POSITIVE)
