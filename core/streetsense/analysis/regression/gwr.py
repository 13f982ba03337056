"""Geographically weighted regression on arrays. It gives mgwr's numbers, with mgwr's conventions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np

from streetsense.analysis.regression.gwr_algebra import as_matrices, fit_own_sites, invert, pair_products
from streetsense.analysis.regression.gwr_bandwidth import Trial, aicc_of, search_bandwidth
from streetsense.analysis.regression.gwr_sums import (
    EXACT,
    EXACT_UNSQUARED,
    QUICK,
    Rule,
    build_sources,
    sums_around,
    weighted_sums,
)
from streetsense.analysis.regression.gwr_tree import SiteTree, build_tree, in_batches, neighbour_distances
from streetsense.errors import InputError, check_choice
from streetsense.system.compiling import Floats
from streetsense.system.progress import Progress, part_of, silent

# Sums are held for this many sites at a time, so memory does not depend on the bandwidth.
_SLICE = 1024
# A study below the first size has a bumpy AICc curve, and one above the second a smooth one.
_SMALL_STUDY = 2000
_LARGE_STUDY = 4000
# The ratio between one bandwidth of the first grid and the next, in a small, a middling and a large study.
_FINE_RATIO = 1.1
_MIDDLE_RATIO = 1.3
_COARSE_RATIO = 2.0
# A large study's grid has about this many steps, unless they would be wider than this ratio.
_LARGE_STUDY_STEPS = 7
_WIDEST_RATIO = 3.0
# A smaller study's second search covers this factor on either side of its best bandwidth.
_SECOND_SEARCH_FACTOR = 1.25


@dataclass(frozen=True)
class GwrFit:
    """A row a site, and a column a term, the intercept first. NaN where a term is locally constant."""

    bandwidth: float
    radii: Floats
    coefficients: Floats
    errors: Floats
    local_vif: Floats
    residuals: Floats
    local_r2: Floats
    hat_trace: float
    aicc: float
    r2: float
    curve: dict[float, float]  # AICc at each bandwidth that the search tried


def fit_gwr(
    xy: Floats,
    outcome: Floats,
    predictors: Floats,
    *,
    bandwidth: float | None = None,
    kernel: str = "bisquare",
    adaptive: bool = True,
    progress: Progress = silent,
) -> GwrFit:
    """Fit a regression around every site, searching for the bandwidth with the lowest AICc if none is given.

    An adaptive bandwidth counts neighbours, the site included; a fixed one is in the units of `xy`. The
    variables must be finite and of moderate scale: `regression_design` prepares them.

    With Wᵢ the kernel's weights around site i (Brunsdon, Fotheringham and Charlton 1996):

        β(i) = C y,   C = (Xᵀ Wᵢ X)⁻¹ Xᵀ Wᵢ,   Var β(i) = C Cᵀ · RSS / (n - trace of the hat matrix)

    At a distance d and a radius r, the bisquare weight is (1 - d² / r²)² and the Gaussian one exp(-d² / 2r²).
    """
    sites = len(xy)
    terms = predictors.shape[1] + 1
    check_choice(kernel, EXACT, "kernel")
    if bandwidth is not None and adaptive and not (terms + 2 <= bandwidth <= sites and bandwidth % 1 == 0):
        raise InputError(
            f"A bandwidth of {bandwidth:g} neighbours cannot be used: give a whole number "
            f"from {terms + 2} to {sites:,}, or leave it out to have it chosen."
        )
    if bandwidth is not None and not 0 < bandwidth < np.inf:
        raise InputError("The bandwidth must be a distance above zero. Leave it out to have it chosen.")
    if not all(np.isfinite(values).all() for values in (xy, outcome, predictors)):
        raise InputError("Coordinates and variables must be finite: drop the rows with missing values.")
    tree = build_tree(xy)
    columns = np.column_stack([np.ones(sites), predictors, outcome])[tree.order]
    curve = {}
    radii_of = lru_cache(16)(partial(radii_at, tree, adaptive=adaptive))
    if bandwidth is None:
        curve = _bandwidth_curve(
            tree, columns, QUICK[kernel], radii_of, adaptive=adaptive, progress=part_of(progress, 0, 0.8)
        )
        bandwidth = min(curve, key=curve.__getitem__)
    progress(0.8, "Fitting a model around each site")
    radii = radii_of(bandwidth)
    coefficients, variances, vif, leverage, local_squares = _fit_locally(tree, columns, EXACT[kernel], radii)
    residuals = columns[:, -1] - np.einsum("st,st->s", columns[:, :-1], coefficients)
    squares = float(residuals @ residuals)
    trace = float(leverage.sum())
    aicc = aicc_of(sites, squares, trace).aicc
    if not np.isfinite(aicc):
        raise InputError(
            f"A bandwidth of {bandwidth:g} leaves too few sites in each local model for {terms - 1} "
            "predictors: widen it or use fewer predictors."
        )
    left_out = variances <= 0
    coefficients[left_out] = variances[left_out] = vif[left_out] = np.nan
    unexplained = sums_around(tree, residuals[:, None] ** 2, EXACT_UNSQUARED[kernel], radii)[0, :, 0]
    to_site_order = np.argsort(tree.order)
    return GwrFit(
        bandwidth=float(bandwidth),
        radii=radii[to_site_order],
        coefficients=coefficients[to_site_order],
        errors=np.sqrt(variances * squares / (sites - trace))[to_site_order],
        local_vif=vif[to_site_order],
        residuals=residuals[to_site_order],
        local_r2=(1 - unexplained / np.where(local_squares > 1e-9, local_squares, np.nan))[to_site_order],
        hat_trace=trace,
        aicc=aicc,
        r2=1 - squares / float(sites * outcome.var()),
        curve=curve,
    )


def load_solver() -> None:
    """Load the compiled code, or compile it on the first run ever, so that a timing leaves that out."""
    values = np.random.default_rng(0).random((12, 4))
    fit_gwr(values[:, :2], values[:, 2], values[:, 3:])


def radii_at(tree: SiteTree, bandwidth: float, *, adaptive: bool = True) -> Floats:
    """The radius of each site's kernel, in tree order."""
    if not adaptive:
        return np.full(len(tree.x), float(bandwidth))
    # mgwr's factor keeps the last neighbour just inside. The floor serves many sites at one spot.
    return np.maximum(neighbour_distances(tree, int(bandwidth)) * 1.0000001, 1e-4)


def aicc_trials(
    tree: SiteTree, columns: Floats, rule: Rule, radii_of: Callable[[float], Floats]
) -> Callable[[float], Trial]:
    """A function from a bandwidth to its AICc. `columns` are the terms, then the outcome, in tree order."""
    design = np.ascontiguousarray(columns[:, :-1])
    outcome = columns[:, -1]
    # The last product, the outcome's square, plays no part.
    sources = build_sources(tree, pair_products(columns)[:, :-1], rule)
    fitted, leverage = np.empty((2, len(design)))

    @cache
    def evaluate(bandwidth: float) -> Trial:
        radii = radii_of(bandwidth)

        def work(first: int, last: int) -> None:
            for start in range(first, last, _SLICE):
                rows = slice(start, min(start + _SLICE, last))
                sums = weighted_sums(tree, sources, rule, radii, rows.start, rows.stop, 1)
                fit_own_sites(sums[0], design[rows], fitted[rows], leverage[rows])

        in_batches(len(design), work)
        return aicc_of(len(design), float(np.square(outcome - fitted).sum()), float(leverage.sum()))

    return evaluate


def fewest_neighbours(sites: int, terms: int) -> float:
    """mgwr's floor for a search, lowered for studies too small to reach it."""
    return float(min(40 + 2 * terms, max(terms + 2, sites // 2)))


def _bandwidth_curve(
    tree: SiteTree,
    columns: Floats,
    rule: Rule,
    radii_of: Callable[[float], Floats],
    *,
    adaptive: bool,
    progress: Progress,
) -> dict[float, float]:
    """AICc at each bandwidth tried."""
    sites = len(columns)
    terms = columns.shape[1] - 1
    evaluate = aicc_trials(tree, columns, rule, radii_of)
    if adaptive:
        low, high = fewest_neighbours(sites, terms), float(sites)
    else:
        high = max(4 * float(np.hypot(*tree.box[0, 2:])), 1.0)
        nearby = np.median(neighbour_distances(tree, min(terms + 2, sites)))
        low = max(float(nearby) / (4 if rule.gaussian else 1.5), high * 1e-6)
    # Small studies have bumpy curves, above all where sites come in clumps. They also have cheap trials, so
    # their grid is finer, and the range around its best is searched again.
    ratio = _FINE_RATIO if sites < _SMALL_STUDY else _MIDDLE_RATIO if sites < _LARGE_STUDY else _COARSE_RATIO
    if adaptive and rule.gaussian:
        # When the radius jumps to the next clump, all this kernel's weights change, so its curve is bumpier.
        ratio **= 0.6
    if sites >= _LARGE_STUDY:
        # Large studies have smooth curves, so the grid need not grow with them.
        ratio = max(ratio, min((high / low) ** (1 / _LARGE_STUDY_STEPS), _WIDEST_RATIO) + 1e-6)
    curve = search_bandwidth(evaluate, low, high, whole=adaptive, ratio=ratio, progress=progress)
    if adaptive and sites < _LARGE_STUDY:
        best = min(curve, key=curve.__getitem__)
        low = max(low, round(best / _SECOND_SEARCH_FACTOR))
        high = min(high, round(best * _SECOND_SEARCH_FACTOR))
        curve |= search_bandwidth(evaluate, low, high, whole=True, ratio=ratio**0.15)
    return dict(sorted(curve.items()))


def _fit_locally(
    tree: SiteTree, columns: Floats, rule: Rule, radii: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Coefficients, their variances for unit noise, VIFs, leverage and the outcome's local sum of squares."""
    sites = len(columns)
    terms = columns.shape[1] - 1
    sources = build_sources(tree, pair_products(columns), rule, widest=radii.max())
    coefficients, variances, vif = np.empty((3, sites, terms))
    leverage, local_squares = np.empty((2, sites))

    def work(first: int, last: int) -> None:
        for start in range(first, last, _SLICE):
            rows = slice(start, min(start + _SLICE, last))
            plain, squared = (
                as_matrices(sums, terms + 1)
                for sums in weighted_sums(tree, sources, rule, radii, rows.start, rows.stop, 2)
            )
            inverse = invert(np.ascontiguousarray(plain[:, :-1, :-1]))
            own = columns[rows, :-1]
            coefficients[rows] = np.einsum("sij,sj->si", inverse, plain[:, :-1, -1])
            variances[rows] = np.einsum("sij,sij->si", inverse @ squared[:, :-1, :-1], inverse)
            leverage[rows] = np.einsum("si,si->s", np.einsum("sij,sj->si", inverse, own), own)
            centred = np.einsum("sii->si", plain) - plain[:, 0] ** 2 / plain[:, 0, :1]
            vif[rows] = np.einsum("sii->si", inverse) * centred[:, :-1]
            local_squares[rows] = centred[:, -1]

    in_batches(sites, work)
    return coefficients, variances, vif, leverage, local_squares
