"""Multiscale GWR for a study: a bandwidth for each predictor, so that each effect has its own scale."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetsense.analysis.local_effects import Effects, effect_map, model_notes
from streetsense.analysis.regression.design import regression_design
from streetsense.analysis.regression.ols import fit_ols
from streetsense.errors import InputError
from streetsense.estimation.offsets import drives_of
from streetsense.network.counting import left_out_digest
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

# Each predictor adds a search to every round, and rounds too.
MOST_PREDICTORS = 20


@dataclass(frozen=True)
class Multiscale(Effects):
    """`models` has the rows `ols`, `gwr` and `mgwr`. `table` adds each predictor's `bandwidth`, in
    neighbours, its `typical_radius_m`, its effective `parameters`, and mgwr's critical `textbook_t`.
    """

    intercept_bandwidth: int

    def site_table(self, study: Study) -> pd.DataFrame:
        bandwidths = {f"{column}_bandwidth": count for column, count in self.table["bandwidth"].items()}
        bandwidths["intercept_bandwidth"] = self.intercept_bandwidth
        return super().site_table(study).assign(**bandwidths, bandwidth_unit="neighbours")


@stored(version=6, depends_on=[left_out_digest])
def multiscale_effects(
    study: Study, outcome: str, predictors: Sequence[str], *, seed: int = 0, progress: Progress = silent
) -> Multiscale:
    """Fit the model with adaptive bisquare kernels, and test its effects as ordinary GWR's are tested."""
    design = regression_design(study, outcome, predictors)
    if len(design.columns) > MOST_PREDICTORS:
        raise InputError(
            f"Multiscale GWR takes up to {MOST_PREDICTORS} predictors, not {len(design.columns)}: "
            "choose fewer, or use ordinary GWR."
        )
    progress(0, "Loading the solver, which takes longest the first time")
    from streetsense.analysis.regression.gwr import fit_gwr, load_solver
    from streetsense.analysis.regression.gwr_variation import check_variation
    from streetsense.analysis.regression.multiscale_gwr import fit_multiscale

    load_solver()
    variables = (design.xy, design.outcome, design.predictors)
    drives = drives_of(study.sites)[design.rows]
    began = time.perf_counter()
    gwr = fit_gwr(*variables, progress=part_of(progress, 0.02, 0.05))
    fit = fit_multiscale(*variables, gwr, seed=seed, progress=part_of(progress, 0.05, 0.7))
    seconds = time.perf_counter() - began
    variation = check_variation(*variables, fit, drives=drives, seed=seed, progress=part_of(progress, 0.7, 1))
    ols = fit_ols(*variables, drives=drives)
    table = ols.table.assign(
        varies_p=variation.p,
        bandwidth=fit.bandwidths[1:].astype(int),
        typical_radius_m=np.median(fit.radii[:, 1:], axis=0),
        parameters=fit.parameters[1:],
        textbook_t=fit.textbook_t[1:],
    )
    models = {
        "r2": [ols.r2, gwr.r2, fit.r2],
        "aicc": [ols.aicc, gwr.aicc, fit.aicc],
        "parameters": [len(design.columns) + 1, gwr.hat_trace, fit.hat_trace],
    }
    notes = model_notes(study, design, fit.coefficients, "Leave it out.")
    if not fit.converged:
        notes += ("The fit had not settled when it stopped, because predictors overlap. Try with fewer.",)
    return Multiscale(
        effects=effect_map(design, outcome, fit, variation.critical_t),
        table=table.set_axis(list(design.columns)),
        models=pd.DataFrame(models, index=["ols", "gwr", "mgwr"]),
        seconds=seconds,
        notes=notes,
        intercept_bandwidth=int(fit.bandwidths[0]),
    )
