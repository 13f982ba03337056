"""Simulated cities in which neighbours are alike, and whether each default test fires in one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.spatial.distance import cdist

from streetsense.analysis.regression.gwr import fit_gwr
from streetsense.analysis.regression.gwr_variation import check_variation
from streetsense.analysis.regression.multiscale_gwr import fit_multiscale
from streetsense.analysis.regression.ols import fit_ols
from streetsense.analysis.stats.autocorrelation import ALPHA, autocorrelation
from streetsense.analysis.stats.weights import nearest_links
from streetsense.estimation.bootstrap import block_means

Floats = NDArray[np.float64]
Generator = np.random.Generator
PREDICTORS = 3


def _autoregressive(xy: Floats, strength: float) -> Floats:
    return np.linalg.inv(np.eye(len(xy)) - strength * nearest_links(xy, 8).toarray() / 8)


def _exponential(xy: Floats, share: float, reach: float) -> Floats:
    return np.linalg.cholesky(share * np.exp(-cdist(xy, xy) / reach) + (1 - share) * np.eye(len(xy)))


def _scattered(sites: int, generator: Generator) -> Floats:
    return generator.random((sites, 2))


def _clumped(sites: int, generator: Generator) -> Floats:
    return generator.random((40, 2))[generator.integers(40, size=sites)] + generator.normal(
        0, 0.03, (sites, 2)
    )


# Where the sites lie in a unit square, and the matrix that turns white noise into a patchy variable.
# None of these is the lattice model that the test itself simulates from.
CITIES: dict[str, tuple[Callable[[int, Generator], Floats], Callable[[Floats], Floats]]] = {
    "Autoregressive": (_scattered, lambda xy: _autoregressive(xy, 0.65)),
    "Strongly autoregressive": (_scattered, lambda xy: _autoregressive(xy, 0.85)),
    "Broad patches": (_scattered, lambda xy: _exponential(xy, 0.5, 0.1)),
    "Clumped sites": (_clumped, lambda xy: _exponential(xy, 0.5, 0.06)),
}


def patchy_city(city: str, sites: int, generator: Generator) -> tuple[Floats, Floats, Floats]:
    """Positions in a unit square, an outcome, and predictors that have nothing to do with it."""
    place, patchy = CITIES[city]
    unit_xy = place(sites, generator)
    fields = patchy(unit_xy) @ generator.standard_normal((sites, PREDICTORS + 1))
    fields = (fields - fields.mean(axis=0)) / fields.std(axis=0)
    return unit_xy, fields[:, 0], fields[:, 1:]


def multiscale_claims(xy, outcome, predictors, *, drives=None, seed=0):
    """Which predictors vary, and where each is firm: by our test, and by mgwr's."""
    fit = fit_multiscale(xy, outcome, predictors, fit_gwr(xy, outcome, predictors), seed=seed)
    variation = check_variation(xy, outcome, predictors, fit, drives=drives, seed=seed)
    local_t = np.abs(fit.coefficients / fit.errors)[:, 1:]
    return variation.p <= ALPHA, local_t > variation.critical_t, local_t > fit.textbook_t[1:]


def multiscale_run(city: str, sites: int, seed: int, *, planted: bool = False) -> dict[str, float]:
    """Whether multiscale GWR's tests fired, in the city of `one_run`."""
    unit_xy, noise, predictors = patchy_city(city, sites, np.random.default_rng(seed))
    slope = planted * np.sin(2 * np.pi * unit_xy[:, 0])
    varies, firm, textbook = multiscale_claims(
        5000 * unit_xy, noise + slope * predictors[:, 0], predictors, seed=seed
    )
    if planted:
        return {
            "Planted slope from -1 to 1 found to vary": varies[0],
            "Its sites with a slope beyond 0.7 marked firm": firm[np.abs(slope) > 0.7, 0].mean(),
            "Beside it: **another effect varies or is firm**": varies[1:].any() or firm[:, 1:].any(),
        }
    return {
        "No effect: some local coefficient, mgwr's correction": textbook.any(),
        "No effect: **some local coefficient**": firm.any(),
        "No effect: **some effect varies**": varies.any(),
    }


def one_run(city: str, sites: int, seed: int) -> dict[str, float]:
    """Whether each test fired, in one simulated city."""
    generator = np.random.default_rng(seed)
    unit_xy, noise, predictors = patchy_city(city, sites, generator)
    xy = 5000 * unit_xy

    ols = fit_ols(xy, noise, predictors).table.iloc[0]
    gwr = fit_gwr(xy, noise, predictors)
    variation = check_variation(xy, noise, predictors, gwr, seed=seed)
    local_t = np.abs(gwr.coefficients / gwr.errors)[:, 1:]
    mgwr_t = special.stdtrit(sites - 1, 1 - ALPHA * (PREDICTORS + 1) / gwr.hat_trace / 2)
    # The slope runs from -1 to 1 standard deviations of the noise, and back, across the city.
    varying = noise + predictors[:, 0] * np.sin(2 * np.pi * unit_xy[:, 0])
    varied = fit_gwr(xy, varying, predictors)
    planted = check_variation(xy, varying, predictors, varied, seed=seed)
    firm = np.abs(varied.coefficients / varied.errors)[:, 1] > planted.critical_t[0]

    west = xy[:, 0] < np.median(xy[:, 0])
    gap = block_means(xy[west], noise[west, None]).minus(block_means(xy[~west], noise[~west, None]))
    textbook_gap = gap.value[0] / np.sqrt(noise[west].var() / west.sum() + noise[~west].var() / (~west).sum())
    lifted = block_means(xy[west], noise[west, None] + 1).minus(block_means(xy[~west], noise[~west, None]))

    links = nearest_links(xy, 8)
    shuffled = autocorrelation(generator.permutation(noise), links, seed=seed).table
    return {
        "Moran's I of the outcome": autocorrelation(noise, links, permutations=0).moran_i,
        "No effect: OLS slope, textbook": ols["textbook_p"] <= ALPHA,
        "No effect: **OLS slope**": ols["p"] <= ALPHA,
        "No effect: some local coefficient, mgwr's correction": (local_t > mgwr_t).any(),
        "No effect: **some local coefficient**": (local_t > variation.critical_t).any(),
        "No effect: **some effect varies**": (variation.p <= ALPHA).any(),
        "No effect: halves differ, t-test": abs(textbook_gap) > 1.96,
        "No effect: **halves differ**": gap.p[0] <= ALPHA,
        "Shuffled: **any cluster on the map**": shuffled["significant"].any(),
        "Planted slope of 0.5 found": fit_ols(xy, noise + predictors[:, 0] / 2, predictors).table["p"][0]
        <= ALPHA,
        "Planted slope from -1 to 1 found to vary": planted.p[0] <= ALPHA,
        "Its sites with a slope beyond 0.7 marked firm": firm[
            np.abs(np.sin(2 * np.pi * unit_xy[:, 0])) > 0.7
        ].mean(),
        "Planted gap of 1 between halves found": lifted.p[0] <= ALPHA,
    }
