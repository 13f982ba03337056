"""Multiscale GWR on arrays (Fotheringham, Yang and Kang 2017), with adaptive bisquare kernels.

Our solver does the sums and the backfitting. mgwr steers the search for each bandwidth, so that it ends where
mgwr's own would, and turns the variances for unit noise into errors and measures of fit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from mgwr.gwr import GWR, MGWRResults
from mgwr.search import golden_section

from streetsense.analysis.regression.backfitting import Backfitter
from streetsense.analysis.regression.gwr import GwrFit, aicc_trials, fewest_neighbours, radii_at
from streetsense.analysis.regression.gwr_bandwidth import Trial, search_bandwidth
from streetsense.analysis.regression.gwr_sums import EXACT, EXACT_UNSQUARED, QUICK, sums_around
from streetsense.analysis.regression.gwr_tree import SiteTree, build_tree
from streetsense.errors import NotEnoughDataError
from streetsense.system.compiling import Floats
from streetsense.system.progress import Progress, part_of, silent

_MOST_ROUNDS = 15
# The backfitting has converged when mgwr's score of change (SOC-f) falls below this.
_SETTLED = 1e-5
# A difference in AICc that matters.
_CLEARLY_BETTER = 2
# Above this many sites, bandwidths come from a grid with these steps, so that searches share their radii.
_MOST_SITES_FOR_EXACT = 5000
_GRID_STEP = 1.1
# The cache of neighbour distances holds this many, which take 240 MB.
_CACHED_RADII = 30_000_000
# mgwr's own settings for its golden-section search.
_GOLDEN_SECTION = 0.38197
_SEARCH_TOLERANCE = 1e-6
_MOST_SEARCH_STEPS = 200
# Random probes for the errors. Each costs a backfit, so a study above this size gets half as many.
_PROBES = 264
_MOST_SITES_FOR_ALL_PROBES = 20_000


@dataclass(frozen=True)
class MultiscaleFit:
    """A row a site, and a column or a value a term, the intercept first. NaN where a term is locally flat."""

    bandwidths: Floats
    radii: Floats
    coefficients: Floats
    errors: Floats
    local_vif: Floats  # how many times the other terms multiply a coefficient's variance
    residuals: Floats
    parameters: Floats
    aicc: float
    r2: float
    textbook_t: Floats  # mgwr's critical values, which take the residuals to be independent
    converged: bool
    backfitter: Backfitter

    @property
    def hat_trace(self) -> float:
        return float(self.parameters.sum())


def fit_multiscale(
    xy: Floats,
    outcome: Floats,
    predictors: Floats,
    start: GwrFit,
    *,
    bandwidths: Floats | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> MultiscaleFit:
    """Fit standardised variables, beginning from ordinary GWR. Without `bandwidths`, AICc chooses them.

    The model is y(i) = Σⱼ βⱼ(i) xⱼ(i) + noise, where each term j has a bandwidth of its own.
    """
    tree = build_tree(xy)
    design = np.column_stack([np.ones(len(xy)), predictors])[tree.order]
    outcome = outcome[tree.order]
    # Searches try many of the same bandwidths.
    radii_of = lru_cache(_CACHED_RADII // len(xy) + 1)(partial(radii_at, tree))
    start_from = np.nan_to_num(start.coefficients[tree.order])
    if bandwidths is None:
        bandwidths, start_from = _choose_bandwidths(
            tree, design, outcome, start_from, radii_of, part_of(progress, 0, 0.4)
        )
    radii = [radii_of(bandwidth) for bandwidth in bandwidths]
    progress(0.4, "Fitting the model")
    exact = Backfitter(tree, design, radii, EXACT_UNSQUARED["bisquare"])
    solved, converged = exact.solve(outcome[:, None], 1e-6, start_from=start_from.T[:, :, None])
    coefficients = solved[:, :, 0].T
    backfitter = Backfitter(tree, design, radii, QUICK["bisquare"])
    variances, parameters = _unit_variances(backfitter, seed, part_of(progress, 0.5, 1))
    if parameters.sum() >= len(xy) - 2:
        raise NotEnoughDataError(
            f"{len(xy)} sites are too few for {predictors.shape[1]} predictors with a bandwidth each: "
            "use fewer predictors, or ordinary GWR."
        )
    fitted = (design * coefficients).sum(axis=1, keepdims=True)
    model = GWR(xy[tree.order], outcome[:, None], design, start.bandwidth, constant=False)
    results = MGWRResults(model, coefficients, fitted, variances, parameters, np.ones(len(xy)), None)
    alone = np.column_stack([_variance_alone(tree, x, r) for x, r in zip(design.T, radii, strict=True)])
    back = np.argsort(tree.order)
    flat = np.isnan(alone)
    return MultiscaleFit(
        bandwidths=bandwidths,
        radii=np.column_stack(radii)[back],
        coefficients=np.where(flat, np.nan, coefficients)[back],
        errors=np.where(flat, np.nan, results.bse)[back],
        local_vif=(variances / alone)[back],
        residuals=results.resid_response[back],
        parameters=parameters,
        aicc=float(results.aicc),
        r2=float(results.R2),
        textbook_t=results.critical_tval(),
        converged=converged,
        backfitter=backfitter,
    )


def _choose_bandwidths(
    tree: SiteTree,
    design: Floats,
    outcome: Floats,
    coefficients: Floats,
    radii_of: Callable[[float], Floats],
    progress: Progress,
) -> tuple[Floats, Floats]:
    """Give each term in turn the bandwidth that best fits its partial residuals, until none changes.

    The coefficients that come back with the bandwidths are only approximate.
    """
    rule = QUICK["bisquare"]
    bandwidths = np.zeros(design.shape[1])
    seen = set()
    for number in range(_MOST_ROUNDS):
        before = design * coefficients
        residuals = outcome - before.sum(axis=1)
        for term, x in enumerate(design.T):
            done = 1 - 0.7 ** (number + term / len(bandwidths))
            progress(done, f"Choosing bandwidths, round {number + 1}")
            residuals += before[:, term]
            trials = aicc_trials(tree, np.column_stack([x, residuals]), rule, radii_of)
            bandwidths[term] = _best_bandwidth(trials, len(x))
            sums = sums_around(
                tree, np.column_stack([x * residuals, x * x]), rule, radii_of(bandwidths[term])
            )[0]
            coefficients[:, term] = sums[:, 0] / np.where(sums[:, 1] > 1e-9, sums[:, 1], np.inf)
            residuals -= x * coefficients[:, term]
        moved = np.square(design * coefficients - before).sum() / len(design)
        # Bandwidths of nearly equal merit can take turns for ever.
        if tuple(bandwidths) in seen or moved < _SETTLED**2 * np.square(outcome - residuals).sum():
            break
        seen.add(tuple(bandwidths))
        backfitter = Backfitter(tree, design, [radii_of(bandwidth) for bandwidth in bandwidths], rule)
        solved = backfitter.solve(outcome[:, None], 1e-3, start_from=coefficients.T[:, :, None])[0]
        coefficients = solved[:, :, 0].T.astype(float)
    return bandwidths, coefficients


def _best_bandwidth(evaluate: Callable[[float], Trial], sites: int) -> float:
    """Where mgwr's golden section ends, unless another dip is clearly lower or the study is large."""
    low = fewest_neighbours(sites, 1)
    is_large = sites > _MOST_SITES_FOR_EXACT
    if not is_large:
        found, least, _ = golden_section(
            low,
            sites,
            _GOLDEN_SECTION,
            lambda at: min(evaluate(at).aicc, 1e12),
            _SEARCH_TOLERANCE,
            _MOST_SEARCH_STEPS,
            sites,
            int_score=True,
        )
        if all(evaluate(at).aicc > least - _CLEARLY_BETTER for at in np.geomspace(low, sites, 7).round()):
            return float(found)
    grid = np.geomspace(low, sites, int(np.log(sites / low) / np.log(_GRID_STEP)) + 1).round()

    def allowed(bandwidth: float) -> float:
        return float(grid[np.abs(grid - bandwidth).argmin()]) if is_large else bandwidth

    ratio = (sites / low) ** (1 / 6) + 1e-6
    curve = search_bandwidth(lambda at: evaluate(allowed(at)), low, sites, whole=True, ratio=ratio)
    return allowed(min(curve, key=curve.__getitem__))


def _unit_variances(backfitter: Backfitter, seed: int, progress: Progress) -> tuple[Floats, Floats]:
    """Each coefficient's variance under independent noise of size one, and each term's share of the trace.

    Exact figures take one solution for each site. This is Hutchinson's (1989) estimator instead: sites that
    lie far apart share one, with random signs, so that their cross terms cancel. The part that least squares
    explains is added exactly.
    """
    design = backfitter.design
    ols_operator = backfitter.ols_operator
    sites = len(design)
    count = min(len(design), _PROBES if len(design) <= _MOST_SITES_FOR_ALL_PROBES else _PROBES // 2)
    probe_of_site = np.arange(sites) % count
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (sites, 1))
    variances = np.tile(np.square(ols_operator).sum(axis=1), (sites, 1))
    parameters = np.ones(design.shape[1])
    for run in backfitter.batches(count):
        progress(run.start / count, "Working out the errors")
        probes = signs * (probe_of_site[:, None] == np.arange(count)[run])
        solved = backfitter.solve_roughly(probes - design @ (ols_operator @ probes))
        variances += np.einsum("tso,tso->st", solved, solved)
        parameters += (np.einsum("tso,so->st", solved, probes) * design).sum(axis=0)
    return variances, parameters


def _variance_alone(tree: SiteTree, x: Floats, radii: Floats) -> Floats:
    """A coefficient's variance if its term were the only one; NaN where a predictor does not vary nearby."""
    plain, squared = sums_around(tree, np.vander(x, 3), EXACT["bisquare"], radii, powers=2)
    squares, total, weight = plain.T
    varies = (squares - total**2 / weight > 1e-10 * (squares + 1e-4 * weight)) | (np.ptp(x) == 0)
    return squared[:, 0] / np.where(varies, squares, np.nan) ** 2
