"""One regression for the whole study, with errors that allow for neighbours resembling each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.analysis.regression.gwr_bandwidth import aicc_of
from streetsense.estimation.blocks import spatial_blocks
from streetsense.estimation.bootstrap import Estimate
from streetsense.estimation.offsets import Labels, drive_noise, drives_differ, exposure, shared_drives

# The Wuhan paper's limit for the variance inflation factor.
VIF_LIMIT = 7.5


@dataclass(frozen=True)
class OlsFit:
    """`table` has a row a predictor: coefficient, error, t, p, low, high, textbook_error, textbook_p, vif."""

    table: pd.DataFrame
    residuals: NDArray[np.float64]
    r2: float
    aicc: float
    blocks: int


def fit_ols(
    xy: NDArray[np.float64],
    outcome: NDArray[np.float64],
    predictors: NDArray[np.float64],
    *,
    drives: Labels | None = None,
) -> OlsFit:
    """Least squares with an intercept. Errors come from refitting without each spatial block in turn.

    A few large blocks are nearly independent even where sites are not, and Student's t on the number of
    blocks pays for their being few. A drive that crosses blocks ties them together, which adds to the error.
    """
    sites = len(outcome)
    design = np.column_stack([np.ones(sites), predictors])
    gram = design.T @ design
    inverse = np.linalg.inv(gram)
    coefficients = inverse @ (design.T @ outcome)
    residuals = outcome - design @ coefficients
    squares, spare = float(residuals @ residuals), sites - design.shape[1]
    labels = spatial_blocks(xy, count=int(np.clip(round(1.1 * sites ** (1 / 3)), 6, 24)))
    blocks = int(labels.max()) + 1
    shifts = np.empty((blocks, design.shape[1]))
    for block in range(blocks):
        inside = design[labels == block]
        rest = np.linalg.pinv(gram - inside.T @ inside, rcond=1e-11, hermitian=True)
        # Where only this block informs a coefficient, it falls to zero without it, and its error is large.
        shifts[block] = rest @ (design.T @ outcome - inside.T @ outcome[labels == block]) - coefficients
    errors = np.sqrt((blocks - 1) / blocks * np.square(shifts).sum(axis=0))
    textbook = np.maximum(np.sqrt(np.diag(inverse) * squares / spare), 1e-12)
    # An estimate from few blocks is sometimes small by luck, and dependence hardly ever shrinks an error.
    found = Estimate(coefficients, np.maximum(errors, textbook), np.full(len(errors), blocks - 1.0))
    if drives_differ(drives := shared_drives(drives, sites)):
        noise = drive_noise(xy, outcome[:, None], drives, design)
        found = noise.widen(found, **exposure(scipy.sparse.csr_array(inverse @ design.T), drives, labels))
    errors, margin = found.error, found.margin
    table = pd.DataFrame(
        {
            "coefficient": coefficients,
            "error": errors,
            "t": coefficients / errors,
            "p": found.p,
            "low": coefficients - margin,
            "high": coefficients + margin,
            "textbook_error": textbook,
            "textbook_p": 2 * scipy.special.stdtr(spare, -np.abs(coefficients / textbook)),
            "vif": np.diag(inverse) * sites * design.var(axis=0),
        }
    )
    return OlsFit(
        table=table.iloc[1:].reset_index(drop=True),
        residuals=residuals,
        r2=1 - squares / float(sites * outcome.var()),
        aicc=aicc_of(sites, squares, design.shape[1]).aicc,
        blocks=blocks,
    )
