"""Does an effect really vary across the city, and where is it really there?

GWR finds patterns in any patchy outcome. So its coefficients are compared with those from simulated outcomes
that are just as patchy, but in which every effect is the same everywhere.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import special

from streetsense.analysis.regression.gwr import GwrFit
from streetsense.analysis.regression.gwr_algebra import as_matrices, invert, pair_products
from streetsense.analysis.regression.gwr_sums import fill_weights
from streetsense.analysis.regression.gwr_tree import build_tree
from streetsense.analysis.stats.autocorrelation import ALPHA
from streetsense.analysis.stats.null_fields import fit_null_model
from streetsense.estimation.offsets import Labels
from streetsense.system.compiling import Floats
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    from streetsense.analysis.regression.multiscale_gwr import MultiscaleFit

_CHUNK = 1024
# Coefficients are read at probes: this many for each effective local model, within these counts.
_PROBES_A_KERNEL = 4
_FEWEST_PROBES = 64
_MOST_PROBES = 2000
_BROAD_PROBES = 32
# Simulated outcomes for ordinary GWR, and the fewer that a study above this size can afford.
_SIMULATIONS = 999
_FEWER_SIMULATIONS = 199
_LARGE_STUDY = 5000
# For multiscale GWR, in batches of the size that the backfitting solves together.
_FEWEST_MULTISCALE_SIMULATIONS = 198
_MULTISCALE_BATCH = 66
# A batch of simulated outcomes holds about this many values, which bounds the memory.
_VALUES_AT_ONCE = 20_000_000
# Beyond this many bandwidths, a Gaussian weight is under four millionths.
_GAUSSIAN_CUTOFF = 5


@dataclass(frozen=True)
class Variation:
    """A value a predictor. Both allow for all the predictors being tested at once."""

    p: Floats  # of the effect varying this much if it were the same everywhere
    critical_t: Floats  # a local t beyond this is firm: the false discovery rate is then 5%


def check_variation(
    xy: Floats,
    outcome: Floats,
    predictors: Floats,
    fit: "GwrFit | MultiscaleFit",
    *,
    drives: Labels | None = None,
    kernel: str = "bisquare",
    seed: int = 0,
    progress: Progress = silent,
) -> Variation:
    """Refit simulated outcomes at `fit`'s bandwidths, and read them at a few hundred scattered sites.

    It is a Monte Carlo test. The statistic is the precision-weighted sum of squares of a predictor's local
    coefficients about their mean. Its p is the share of outcomes, the real one included, in which any
    predictor's statistic is as extreme. That maximum allows for testing them all (Westfall and Young 1993).
    """
    sites, count = predictors.shape
    least_t = np.full(count, special.stdtrit(sites - 1, 1 - ALPHA / 2))
    order = build_tree(xy).order
    xy = xy[order]
    outcome = outcome[order]
    design = np.column_stack([np.ones(sites), predictors[order]])
    residuals = outcome - design @ np.linalg.lstsq(design, outcome)[0]
    if residuals.std() < 1e-7 * outcome.std():
        return Variation(np.ones(count), least_t)
    progress(0, "Measuring how patchy the outcome is")
    generator = np.random.default_rng(seed)
    null = fit_null_model(xy, residuals, design, generator, drives=None if drives is None else drives[order])
    # Several probes to a kernel are enough to see all the variation there is.
    wanted = _PROBES_A_KERNEL * fit.hat_trace / (count + 1)
    probe_count = int(np.clip(wanted, min(sites, _FEWEST_PROBES), _MOST_PROBES))
    probes = np.linspace(0, sites - 1, probe_count).astype(int)
    # A patchy outcome pulls the bandwidth down to where a trend across the city drowns in local noise.
    # So a few more probes each look at half of the study.
    broad = np.linspace(0, sites - 1, min(sites, _BROAD_PROBES)).astype(int)
    halves = np.array([np.median(np.hypot(*(xy - xy[row]).T)) for row in broad]).clip(min=1e-4)
    refit: Callable[[NDArray[np.float32]], Floats]
    if isinstance(fit, GwrFit):
        refit = _Probes(xy, design, probes, fit.radii[order][probes], kernel == "gaussian").coefficients
        simulations = _SIMULATIONS if sites <= _LARGE_STUDY else _FEWER_SIMULATIONS
    else:
        # Each of these takes a whole backfit, so there are only as many as the smallest p needs.
        refit = partial(fit.backfitter.slopes_at, probes)
        simulations = max(_FEWEST_MULTISCALE_SIMULATIONS, 20 * count)
    scales = [refit, _Probes(xy, design, broad, halves, False).coefficients]
    batch = int(np.clip(_VALUES_AT_ONCE // sites, 20, 200)) if isinstance(fit, GwrFit) else _MULTISCALE_BATCH
    batches = [[scale(residuals[:, None].astype(np.float32)) for scale in scales]]
    for done in range(0, simulations, batch):
        progress(0.2 + 0.8 * done / simulations, "Testing against chance patterns")
        outcomes = null.draw(min(batch, simulations - done), generator)
        batches.append([scale(outcomes) for scale in scales])
    # Axes: probe, predictor, then the real outcome followed by the simulated ones.
    coefficients, broad_coefficients = (np.concatenate(parts, axis=2) for parts in zip(*batches, strict=True))
    unusual = np.maximum(_unusual_spread(coefficients), _unusual_spread(broad_coefficients))
    p = (unusual.max(axis=0) >= unusual[:, :1]).mean(axis=1)

    precision = np.nan_to_num(fit.errors[order][probes, 1:, None] ** -2.0)
    null_t = np.abs(coefficients[:, :, 1:]) * np.sqrt(precision)
    # The noise level is itself an estimate, which in a small study fattens the tails as in Student's t.
    degrees_of_freedom = (sites - fit.hat_trace) / 3
    null_t *= np.sqrt(degrees_of_freedom / generator.chisquare(degrees_of_freedom, simulations))
    real_t = np.abs(fit.coefficients / fit.errors)[:, 1:]
    critical = [
        _critical_t(real_t[:, k], null_t[precision[:, k, 0] > 0, k], ALPHA / count) for k in range(count)
    ]
    return Variation(p, np.maximum(critical, least_t))


def _unusual_spread(coefficients: Floats) -> Floats:
    """How much each predictor's coefficients differ between probes, in standard deviations among outcomes."""
    variances = coefficients.var(axis=2, keepdims=True)
    precision = 1 / np.where(variances > 0, variances, np.inf)
    centred = coefficients - (precision * coefficients).sum(axis=0) / precision.sum(axis=0).clip(min=1e-300)
    # The cube root makes a sum of squares nearly normal, so that predictors and scales can be compared.
    spread = np.cbrt((precision * centred**2).sum(axis=0))
    return (spread - spread.mean(axis=1, keepdims=True)) / spread.std(axis=1, keepdims=True).clip(min=1e-3)


def _critical_t(real: Floats, simulated: Floats, rate: float) -> float:
    """The size beyond which at most `rate` of the `real` values are chance (Benjamini and Hochberg)."""
    real = np.sort(real[np.isfinite(real)])[::-1]
    simulated = np.sort(simulated, axis=None)
    chance = (len(simulated) - np.searchsorted(simulated, real) + 1) / (len(simulated) + 1)
    passing = real[chance <= rate * np.arange(1, len(real) + 1) / max(len(real), 1)]
    # Just below the last to pass, so that it still passes when stored in single precision.
    return float(passing[-1]) * (1 - 1e-5) if len(passing) else np.inf


class _Probes:
    """Local regressions at a few sites, for many outcomes at once."""

    def __init__(
        self, xy: Floats, design: Floats, rows: NDArray[np.intp], radii: Floats, gaussian: bool
    ) -> None:
        self.x, self.y = xy.T.copy()
        self.design = design
        self.rows = rows
        self.radii = radii
        self.gaussian = gaussian
        sums = np.zeros((len(rows), design.shape[1] * (design.shape[1] + 1) // 2))
        for near, chunk, weights in self._weights():
            sums[near] += weights @ pair_products(design[chunk])
        self.inverses = invert(as_matrices(sums, design.shape[1]))[:, 1:]

    def coefficients(self, outcomes: NDArray[np.float32]) -> Floats:
        """Slopes, with the axes probe, predictor and outcome."""
        slopes = np.zeros((*self.inverses.shape[:2], outcomes.shape[1]))
        for near, chunk, weights in self._weights():
            # The near-cancelling part is done in double precision, the long product in single.
            influence = (self.inverses[near] @ self.design[chunk].T) * weights[:, None]
            product = influence.reshape(-1, influence.shape[2]).astype(np.float32) @ outcomes[chunk]
            slopes[near] += product.reshape(-1, *slopes.shape[1:])
        return slopes

    def _weights(self) -> Iterator[tuple[NDArray[np.intp], slice, Floats]]:
        """For each run of sites, the probes that reach it and their weights on it."""
        x, y = self.x[self.rows], self.y[self.rows]
        cutoff = self.radii * (_GAUSSIAN_CUTOFF if self.gaussian else 1)
        for start in range(0, len(self.x), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            there_x, there_y = self.x[chunk], self.y[chunk]
            gap = np.hypot(x - x.clip(there_x.min(), there_x.max()), y - y.clip(there_y.min(), there_y.max()))
            if len(near := np.flatnonzero(gap < cutoff)):
                weights = np.empty((len(near), len(there_x)))
                fill_weights(there_x, there_y, x[near], y[near], self.radii[near], self.gaussian, weights)
                yield near, chunk, weights
