"""Find the bandwidth with the lowest AICc in a dozen or two trials."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streetsense.system.progress import Progress, silent

# The search stops when a convex curve could not fall further than this. AICc differences under 2 mean little.
_TOLERANCE = 0.3
# The most trials within one dip of the curve.
_MOST_REFINEMENTS = 24
# A trial's place between the best bandwidth and its neighbour: without a parabola to go by, and at the
# limits.
_USUAL_FRACTION = 0.3
_LEAST_FRACTION = 0.01
_MOST_FRACTION = 0.6


class Trial(NamedTuple):
    aicc: float
    deviance: float  # the part of AICc that comes from the residuals


def aicc_of(sites: int, residual_squares: float, parameters: float) -> Trial:
    """The corrected Akaike criterion of a Gaussian model (Hurvich, Simonoff and Tsai 1998), as in mgwr.

    For n sites and k effective parameters, it is n (log(2π RSS / n) + 1) + 2 n (k + 1) / (n - k - 2).
    """
    deviance = sites * (math.log(2 * math.pi * max(residual_squares / sites, 1e-20)) + 1)
    denominator = sites - parameters - 2
    return Trial(
        deviance + 2 * sites * (parameters + 1) / denominator if denominator > 0 else math.inf, deviance
    )


def search_bandwidth(
    evaluate: Callable[[float], Trial],
    low: float,
    high: float,
    *,
    whole: bool,
    ratio: float,
    progress: Progress = silent,
) -> dict[float, float]:
    """AICc at each bandwidth tried: a geometric grid with steps of `ratio`, refined at each local minimum.

    With `whole`, bandwidths are whole numbers of neighbours.
    """
    grid = np.geomspace(low, high, max(3, math.ceil(math.log(high / low, ratio)) + 1))
    if whole:
        # The last few neighbours can be far away, so the curve often turns sharply just short of them all.
        grid = np.unique(np.append(grid, max(low, 0.9 * high)).round())
    trials: dict[float, Trial] = {}
    for step, bandwidth in enumerate(grid.tolist()):
        progress(0.6 * step / len(grid), "Trying bandwidths")
        trials[bandwidth] = evaluate(bandwidth)
        # Wider kernels fit worse, so once the deviance alone exceeds the best AICc, none of them can win.
        if trials[bandwidth].deviance > min(trials.values()).aicc:
            break
    on_grid = list(trials)
    curve = {bandwidth: trial.aicc for bandwidth, trial in trials.items()}
    brackets = [on_grid[max(step - 1, 0) : step + 2] for step in range(len(on_grid))]
    dips = [b for point, b in zip(on_grid, brackets, strict=True) if point == min(b, key=curve.__getitem__)]
    for bracket in sorted(dips, key=lambda bracket: min(curve[point] for point in bracket)):
        for step in range(_MOST_REFINEMENTS):
            tried = {at: curve[at] for at in sorted(curve) if bracket[0] <= at <= bracket[-1]}
            proposal = _next_trial(tried, min(curve.values()), whole)
            if proposal is None:
                break
            progress(1 - 0.4 * 0.8**step, "Closing in on the best bandwidth")
            curve[proposal] = evaluate(proposal).aicc
    return curve


def _next_trial(tried: dict[float, float], best_aicc: float, whole: bool) -> float | None:
    """The next bandwidth to try within one dip, by parabolic interpolation in its logarithm.

    It is None if no bandwidth there could beat `best_aicc` by enough to matter.
    """
    bandwidths = list(tried)
    at = np.log(bandwidths)
    values = np.minimum(list(tried.values()), 1e12)
    best = int(values.argmin())
    slopes = np.diff(values) / np.diff(at)
    # A convex curve stays above the extension of the chords on either side of a gap.
    gains = {}
    for gap in (best - 1, best):
        if 0 <= gap < len(slopes) and bandwidths[gap + 1] - bandwidths[gap] > (1 if whole else 1e-3):
            floors = [-math.inf]
            if gap > 0:
                floors.append(values[gap] + min(slopes[gap - 1], 0) * (at[gap + 1] - at[gap]))
            if gap + 1 < len(slopes):
                floors.append(values[gap + 1] - max(slopes[gap + 1], 0) * (at[gap + 1] - at[gap]))
            gains[gap] = best_aicc - max(floors)
    if max(gains.values(), default=0) < _TOLERANCE:
        return None
    gap = max(gains, key=gains.__getitem__)
    other = gap if gap < best else gap + 1
    fraction = _USUAL_FRACTION
    if 0 < best < len(slopes) and (curvature := slopes[best] - slopes[best - 1]) > 0:
        left, right = (at[best - 1] + at[best]) / 2, (at[best] + at[best + 1]) / 2
        vertex = left - slopes[best - 1] * (right - left) / curvature
        # Once the vertex is this near, a trial just beyond it is what proves that nothing is left to gain.
        decisive_step = math.sqrt(0.8 * _TOLERANCE * (right - left) / curvature)
        if abs(vertex - at[best]) > decisive_step and (side := best - int(vertex < at[best])) in gains:
            gap = side
            other = side if side < best else side + 1
        fraction = max(
            (vertex - at[best]) / (at[other] - at[best]), decisive_step / abs(at[other] - at[best])
        )
    proposal = math.exp(
        at[best] + min(max(fraction, _LEAST_FRACTION), _MOST_FRACTION) * (at[other] - at[best])
    )
    return min(max(round(proposal), bandwidths[gap] + 1), bandwidths[gap + 1] - 1) if whole else proposal
