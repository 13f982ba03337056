"""Passes: one outing's frames on one segment. The model is fitted to their means."""

from dataclasses import dataclass

import numpy as np

from streetsense.estimation import priors
from streetsense.estimation.groups import averaging
from streetsense.estimation.matrices import Effects, Floats, Labels, Matrix, combined

_FEWEST_REPEATS = 10
_AUTOCORRELATIONS = np.linspace(0, 0.9, 46)[:, None]


@dataclass(frozen=True)
class Passes:
    """A row a pass. Values are standardised: less their mean, and over their standard deviation."""

    segment: Labels
    outing: Labels  # -1 if unknown
    frames: Floats  # how many, or as many independent ones as they are worth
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
    """From standardised frames, in the order taken. `segment` skips no number."""
    of_frame = combined(segment, outing)
    to_mean, frames = averaging(of_frame), np.bincount(of_frame)
    first = np.unique(of_frame, return_index=True)[1]
    mean = to_mean @ values
    residuals = values - mean[of_frame]
    repeats, squares = int((frames - 1).sum()), float(residuals @ residuals)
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
    """Of the frames' noise, or of the values themselves where too few frames share a pass."""
    is_repeated = frames_in_pass > 1
    if is_repeated.sum() > 10 * _FEWEST_REPEATS:
        values = residuals[is_repeated] / np.sqrt(1 - 1 / frames_in_pass[is_repeated])
    return float(np.mean(values**4) / max(np.mean(values**2) ** 2, 1e-12) - 3)


def _autocorrelation_variance(frames: Labels, squares: float, squared_steps: float) -> float:
    """Take the frames as AR(1), with the autocorrelation that matches their Durbin-Watson statistic."""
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
