"""Solve multiscale GWR at given bandwidths, for many outcomes at once.

Each term's coefficients are the local regression, on that term alone, of what the other terms leave:

    βⱼ(i) = Σₖ wⱼ(i, k) xⱼ(k) rⱼ(k) / Σₖ wⱼ(i, k) xⱼ(k)²,   rⱼ = y - Σ βₗ xₗ over the other terms l

That is a linear system. Backfitting, as in mgwr, passes over the terms until nothing moves, which is slow
where predictors overlap. So GMRES (Saad and Schultz 1986) combines the passes. Everything is in tree order.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, gmres

from streetsense.analysis.regression.gwr_sums import Rule, sums_around
from streetsense.analysis.regression.gwr_tree import SiteTree
from streetsense.system.compiling import Floats

Reals = NDArray[np.floating]

# GMRES keeps this many copies of the coefficients, of at most so many values each: 0.7 GB in all.
_RESTART_AFTER = 20
_MOST_VALUES = 8_000_000
_MOST_RESTARTS = 10
# Simulated outcomes need no more than this, as the solver's error is then far below their own scatter.
_ROUGH_TOLERANCE = 2e-3


class Backfitter:
    """`design` has a column a term, and `radii` an array a term."""

    def __init__(self, tree: SiteTree, design: Floats, radii: Sequence[Floats], rule: Rule) -> None:
        self.tree = tree
        self.design = design
        self.radii = radii
        self.rule = rule
        self.terms = design.T.copy()[:, :, None]
        self.ols_operator = np.linalg.pinv(design)
        squares = [sums_around(tree, x**2, rule, r)[0] for x, r in zip(self.terms, radii, strict=True)]
        # Coefficients are solved for in units of their errors, so that broad terms count as much as local.
        self.scales = np.sqrt(np.where(np.array(squares) > 1e-9, squares, np.inf))

    def solve(
        self, outcomes: Reals, tolerance: float, *, start_from: Floats | None = None
    ) -> tuple[Reals, bool]:
        """Coefficients by term, site and outcome, in `outcomes`' precision; and whether they settled.

        `start_from` is a guess at them, with the same axes.
        """
        # Every term fits a constant effect exactly, so only what least squares leaves needs solving for.
        ols_coefficients = self.ols_operator @ outcomes
        shape = (len(self.terms), *outcomes.shape)
        dtype = outcomes.dtype
        first = self._one_pass(np.zeros(shape, dtype), outcomes - self.design @ ols_coefficients).ravel()

        def apply_system(flat: Reals) -> Reals:
            return flat - self._one_pass(flat.reshape(shape), np.zeros(outcomes.shape)).ravel()

        system = LinearOperator((first.size, first.size), apply_system, dtype=dtype)
        guess = (
            None
            if start_from is None
            else ((start_from - ols_coefficients[:, None]) * np.nan_to_num(self.scales, posinf=0)).ravel()
        )
        flat, has_failed = gmres(
            system, first, guess, rtol=tolerance, atol=1e-9, restart=_RESTART_AFTER, maxiter=_MOST_RESTARTS
        )
        return (flat.reshape(shape) / self.scales + ols_coefficients[:, None]).astype(dtype), not has_failed

    def batches(self, outcomes: int) -> Iterator[slice]:
        """Runs of outcomes that are few enough to solve together."""
        size = 3 * int(np.clip(_MOST_VALUES // self.design.size // 3, 1, 22))
        return (slice(start, min(start + size, outcomes)) for start in range(0, outcomes, size))

    def solve_roughly(self, outcomes: Reals) -> Reals:
        return self.solve(outcomes.astype(np.float32), _ROUGH_TOLERANCE)[0]

    def slopes_at(self, rows: NDArray[np.intp], outcomes: Reals) -> Floats:
        """Slopes at a few sites, with the axes site, predictor and outcome."""
        parts = [self.solve_roughly(outcomes[:, run])[1:, rows] for run in self.batches(outcomes.shape[1])]
        return np.concatenate(parts, axis=2, dtype=float).transpose(1, 0, 2)

    def _one_pass(self, scaled: Reals, residuals: Floats) -> Reals:
        """Refit each term in turn to the outcomes in `residuals`, which become their residuals."""
        scaled_terms = self.terms / self.scales
        refitted = np.empty_like(scaled)
        for scaled_term, values in zip(scaled_terms[1:], scaled[1:], strict=True):
            residuals -= scaled_term * values
        for term, (x, scaled_term, radii) in enumerate(
            zip(self.terms, scaled_terms, self.radii, strict=True)
        ):
            if term:
                residuals += scaled_term * scaled[term]
            refitted[term] = sums_around(self.tree, x * residuals, self.rule, radii)[0] / self.scales[term]
            residuals -= scaled_term * refitted[term]
        return refitted
