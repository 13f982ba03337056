"""A chart of where one scheme's score stands among those of all the places surveyed."""

import numpy as np
from numpy.typing import ArrayLike

from streetsense.measures import Measure
from streetsense.report.document import INK, TEXT_WIDTH_MM, Picture
from streetsense.report.maps.legends import UNITS_A_MM, drawing, svg_text
from streetsense.report.maps.paper_maps import SCHEME
from streetsense.report.maps.surroundings import FAINT_STREET

_BARS = 30
# In the paper's units: beside the bars, above them for two lines of words, and below for the scale.
_BESIDE = 50
_ABOVE = 42
_BELOW = 16


def standing_chart(
    scores: ArrayLike, measure: Measure, typical: float, own: tuple[float, float, float], height_mm: float
) -> Picture:
    """A histogram of the `scores`, a page wide. `own` is the scheme's low end, score and high end."""
    width = TEXT_WIDTH_MM * UNITS_A_MM
    height = round(height_mm * UNITS_A_MM)
    foot = height - _BELOW
    ends = np.min(np.r_[scores, own, typical]), np.max(np.r_[scores, own, typical])
    counts, edges = np.histogram(scores, _BARS, (np.min(scores), np.max(scores)))

    def across(score: float) -> float:
        return float(np.interp(score, ends, (_BESIDE, width - _BESIDE)))

    tops = foot - (foot - _ABOVE) * counts / counts.max()
    bars = "".join(
        f"M{across(left):.1f} {foot}V{top:.1f}H{across(right) - 1:.1f}V{foot}z"
        for left, right, top in zip(edges, edges[1:], tops, strict=False)
    )
    low, score, high = map(across, own)
    marks = f"M{low:.1f} {_ABOVE - 4}H{high:.1f}M{score:.1f} {foot}V{_ABOVE - 9}"
    middle = 'text-anchor="middle"'
    parts = [
        f'<path fill="{FAINT_STREET}" d="{bars}"/>',
        f'<path stroke="{INK}" d="M{_BESIDE} {foot}H{width - _BESIDE}M{across(typical):.1f} {foot}V15"/>',
        svg_text(f"Typical, {measure.format(typical)}", across(typical), 11, middle),
        f'<path stroke="{SCHEME}" stroke-width="2" d="{marks}"/>',
        svg_text(
            f"Here, {measure.format(own[1])}", score, _ABOVE - 13, f'{middle} fill="{SCHEME}"', has_halo=True
        ),
        *(svg_text(measure.format(end), across(end), height - 3, middle) for end in ends),
    ]
    caption = (
        f"The grey bars count the {np.size(scores):,} places surveyed by their score for {measure.label}. "
        "The level red line is the likely range of this place's score."
    )
    return drawing("".join(parts), width, height, caption)
