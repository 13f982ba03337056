"""OLS and GWR for a study: how each predictor relates to the outcome, overall and from place to place."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.clusters import DEFAULT_NEIGHBOURS
from streetsense.analysis.regression.design import Design, regression_design, remainder_sentence
from streetsense.analysis.regression.effects import LOCAL_VIF_LIMIT, EffectMap
from streetsense.analysis.regression.ols import VIF_LIMIT, fit_ols
from streetsense.analysis.stats.autocorrelation import ALPHA, autocorrelation
from streetsense.analysis.stats.weights import nearest_links
from streetsense.errors import check_choice
from streetsense.estimation.offsets import driven_sites, drives_of
from streetsense.grammar import in_words
from streetsense.network.counting import left_out_digest
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

if TYPE_CHECKING:
    from streetsense.analysis.regression.gwr import GwrFit
    from streetsense.analysis.regression.multiscale_gwr import MultiscaleFit

KernelShape = Literal["bisquare", "gaussian"]
KERNELS: dict[KernelShape, str] = {"bisquare": "Bisquare", "gaussian": "Gaussian"}
# Standardised residuals with less spread than this are only rounding, and have no pattern to test.
_EXACT_FIT = 1e-7


@dataclass(frozen=True)
class Kernel:
    """An adaptive bandwidth counts neighbours, and a fixed one metres. None has it chosen by AICc."""

    shape: KernelShape = "bisquare"
    adaptive: bool = True
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        check_choice(self.shape, KERNELS, "kernel")

    def words(self, bandwidth: float) -> str:
        return f"{bandwidth:,.0f} {'neighbours' if self.adaptive else 'm'}"


@dataclass(frozen=True)
class Effects:
    """What ordinary and multiscale GWR both give, on standardised variables."""

    effects: EffectMap
    # A row a predictor: the columns of `OlsFit.table`, and `varies_p`.
    table: pd.DataFrame
    # A row a model: r2, aicc and parameters.
    models: pd.DataFrame
    seconds: float  # of the bandwidth search and the fit
    notes: tuple[str, ...]

    @property
    def varying(self) -> list[str]:
        """The predictors whose effect differs from place to place by more than patchy noise would make it."""
        return self.table.index[self.table["varies_p"] <= ALPHA].tolist()

    def site_table(self, study: Study) -> pd.DataFrame:
        return self.effects.site_table(study)


@dataclass(frozen=True)
class LocalEffects(Effects):
    """`models` has the rows `ols` and `gwr`, and adds their residuals' `moran_i` and `moran_p`."""

    local_r2: NDArray[np.float32]
    bandwidth: float
    is_adaptive: bool
    typical_radius_m: float
    curve: dict[float, float]

    def site_table(self, study: Study) -> pd.DataFrame:
        table = super().site_table(study)
        table.insert(3, "local_r2", self.local_r2)
        return table.assign(
            bandwidth=self.bandwidth, bandwidth_unit="neighbours" if self.is_adaptive else "m"
        )


@stored(version=7, depends_on=[left_out_digest])
def local_effects(
    study: Study,
    outcome: str,
    predictors: Sequence[str],
    kernel: Kernel = Kernel(),
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> LocalEffects:
    """Fit both models, and test which effects vary. `notes` says what had to be left out, and why."""
    design = regression_design(study, outcome, predictors)
    progress(0, "Loading the solver, which takes longest the first time")
    from streetsense.analysis.regression.gwr import fit_gwr, load_solver
    from streetsense.analysis.regression.gwr_variation import check_variation

    load_solver()
    variables = (design.xy, design.outcome, design.predictors)
    drives = drives_of(study.sites)[design.rows]
    began = time.perf_counter()
    gwr = fit_gwr(
        *variables,
        bandwidth=kernel.bandwidth,
        kernel=kernel.shape,
        adaptive=kernel.adaptive,
        progress=part_of(progress, 0.05, 0.6),
    )
    seconds = time.perf_counter() - began
    variation = check_variation(
        *variables, gwr, drives=drives, kernel=kernel.shape, seed=seed, progress=part_of(progress, 0.6, 0.9)
    )
    progress(0.9, "Checking the residuals")
    ols = fit_ols(*variables, drives=drives)
    links = nearest_links(design.xy, DEFAULT_NEIGHBOURS)
    models = pd.DataFrame(
        {
            "r2": [ols.r2, gwr.r2],
            "aicc": [ols.aicc, gwr.aicc],
            "parameters": [len(design.columns) + 1, gwr.hat_trace],
        },
        index=["ols", "gwr"],
    ).assign(moran_i=np.nan, moran_p=np.nan)
    for name, residuals in (("ols", ols.residuals), ("gwr", gwr.residuals)):
        if residuals.std() > _EXACT_FIT:
            left = autocorrelation(
                residuals, links, sites=driven_sites(design.xy, residuals, drives), permutations=0
            )
            models.loc[name, ["moran_i", "moran_p"]] = left.moran_i, left.p
    return LocalEffects(
        effects=effect_map(design, outcome, gwr, variation.critical_t),
        local_r2=gwr.local_r2.astype(np.float32),
        bandwidth=gwr.bandwidth,
        is_adaptive=kernel.adaptive,
        typical_radius_m=float(np.median(gwr.radii)),
        curve=gwr.curve,
        table=ols.table.assign(varies_p=variation.p).set_axis(list(design.columns)),
        models=models,
        seconds=seconds,
        notes=model_notes(study, design, gwr.coefficients, "Widen the bandwidth or leave it out."),
    )


def effect_map(
    design: Design, outcome: str, fit: "GwrFit | MultiscaleFit", critical_t: NDArray[np.float64]
) -> EffectMap:
    return EffectMap(
        outcome=outcome,
        predictors=design.columns,
        rows=design.rows.astype(np.int32),
        coefficients=fit.coefficients[:, 1:].astype(np.float32),
        errors=fit.errors[:, 1:].astype(np.float32),
        collinear=fit.local_vif[:, 1:] > LOCAL_VIF_LIMIT,
        critical_t=critical_t,
        unit_effects=design.unit_effects,
        outcome_sd=design.outcome_sd,
        residuals=(fit.residuals * design.outcome_sd).astype(np.float32),
        intercepts=fit.coefficients[:, 0].astype(np.float32),
        intercept_errors=fit.errors[:, 0].astype(np.float32),
    )


def model_notes(
    study: Study, design: Design, coefficients: NDArray[np.float64], remedy: str
) -> tuple[str, ...]:
    """What was left out of the model, or of some sites' models, and how to read the rest."""
    unfitted = [
        f"{study.describe(column).label} has no local effect at {count:,} of {len(design.rows):,} sites, "
        f"because it hardly varies around them. {remedy}"
        for column, count in zip(design.columns, np.isnan(coefficients[:, 1:]).sum(axis=0), strict=True)
        if count
    ]
    return (*design.notes, *filter(None, [remainder_sentence(study, design.columns)]), *unfitted)


def variation_sentence(study: Study, result: Effects) -> str:
    """Which effects vary across the study."""
    labels = [study.describe(column).label for column in result.varying]
    if not labels and result.table["vif"].max() > VIF_LIMIT:
        return (
            f"No effect clearly varies across {study.name}, but these predictors overlap so much that they "
            "could hide it. Try with fewer."
        )
    if not labels:
        return (
            f"No effect clearly varies across {study.name}: the differences between places are no larger "
            "than chance patterns give, so go by the overall effects."
        )
    return f"The {varying_words(labels)} across {study.name}, by more than chance patterns would give."


def varying_words(labels: Sequence[str]) -> str:
    """Such as "effect of Sky varies" or "effects of Sky and Greenery vary"."""
    return f"effect of {labels[0]} varies" if len(labels) == 1 else f"effects of {in_words(labels)} vary"
