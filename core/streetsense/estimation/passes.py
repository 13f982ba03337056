"""Passes: one outing's frames on one segment. The model is fitted to their means."""

from dataclasses import dataclass

import numpy as np

from streetsense.estimation import priors
from streetsense.estimation.groups import averaging
from streetsense.estimation.matrices import Effects, Floats, Labels, Matrix, combined

# With fewer degrees of freedom within passes, no autocorrelation is estimated. A kurtosis needs ten times
# more.
_FEWEST_REPEATS = 10
# The values of rho that are tried, in steps of 0.02.
_AUTOCORRELATIONS = np.linspace(0, 0.9, 46)[:, None]


@dataclass(frozen=True)
class Passes:
    """A row a pass. Values are standardised: less their mean, and over their standard deviation."""

    segment: Labels
    outing: Labels  # -1 if unknown
    frames: Floats  # how many; the pass's noise falls with it
    mean: Floats
    xy: Floats  # of its segment
    viewing: Effects
    # The variance of frames about their pass's mean, with its degrees of freedom, and their excess kurtosis.
    frame_variance: float
    repeats: int
    kurtosis: float
    # What the likeness of successive frames adds to the variance of a pass's mean.
    autocorrelation_variance: float


def summarise_passes(values: Floats, segment: Labels, outing: Labels, xy: Floats, viewing: Effects) -> Passes:
    """Average standardised frames, given in the order taken, into passes. `segment` skips no number.

    The frames' variance is pooled within passes, and drawn towards its prior where there are few repeats:

        frame_variance = (SS within + n₀ · prior) / (Σ (frames - 1) + n₀),   n₀ = PRIOR_FRAMES
    """
    of_frame = combined(segment, outing)
    to_mean = averaging(of_frame)
    frames = np.bincount(of_frame)
    first = np.unique(of_frame, return_index=True)[1]
    mean = to_mean @ values
    residuals = values - mean[of_frame]
    repeats = int((frames - 1).sum())
    squares = float(residuals @ residuals)
    frame_variance = (squares + priors.PRIOR_FRAMES * priors.FRAME.median) / (repeats + priors.PRIOR_FRAMES)

    by_pass = np.argsort(of_frame, kind="stable")
    steps = np.diff(values[by_pass])[np.diff(of_frame[by_pass]) == 0]
    return Passes(
        segment=segment[first],
        outing=outing[first],
        frames=frames.astype(float),
        mean=mean,
        xy=(averaging(segment) @ xy)[segment[first]],
        viewing={name: Matrix(to_mean @ effect) for name, effect in viewing.items()},
        frame_variance=frame_variance,
        repeats=repeats,
        kurtosis=_excess_kurtosis(values, residuals, frames[of_frame]),
        autocorrelation_variance=_autocorrelation_variance(frames, squares, float(steps @ steps)),
    )


def _excess_kurtosis(values: Floats, residuals: Floats, frames_in_pass: Labels) -> float:
    """m₄ / m₂² - 3 of the frames' noise, or of the values themselves where too few frames share a pass."""
    is_repeated = frames_in_pass > 1
    if is_repeated.sum() > 10 * _FEWEST_REPEATS:
        values = residuals[is_repeated] / np.sqrt(1 - 1 / frames_in_pass[is_repeated])
    return float(np.mean(values**4) / max(np.mean(values**2) ** 2, 1e-12) - 3)


def _autocorrelation_variance(frames: Labels, squares: float, squared_steps: float) -> float:
    """How much the variance of a pass's mean exceeds that of independent frames, on average.

    The frames are taken as AR(1), with the rho whose expected Durbin-Watson statistic is nearest to theirs.
    The mean of n such frames of variance 1 has the variance

        ((1 + rho) / (1 - rho) - 2 rho (1 - rhoⁿ) / (n (1 - rho)²)) / n
    """
    repeats = (frames - 1).sum()
    if repeats < _FEWEST_REPEATS or squares <= 0:
        return 0.0
    n, count = np.unique(frames, return_counts=True)
    rho = _AUTOCORRELATIONS
    variance_of_mean = ((1 + rho) / (1 - rho) - 2 * rho * (1 - rho**n) / (n * (1 - rho) ** 2)) / n
    expected_squares = (n * (1 - variance_of_mean)) @ count
    misfit = np.abs(2 * (1 - rho[:, 0]) * repeats / expected_squares - squared_steps / squares)
    best = np.argmax(misfit <= misfit.min() + 1e-9)
    excess = squares * (variance_of_mean[best] / expected_squares[best] - 1 / (n * repeats))
    return max(float(np.average(excess, weights=count)), 0.0)
