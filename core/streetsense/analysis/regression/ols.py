"""One regression for the whole study, with errors that allow for neighbours resembling each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.analysis.regression.gwr_bandwidth import aicc_of
from streetsense.estimation.blocks import spatial_blocks
from streetsense.estimation.bootstrap import Estimate
from streetsense.estimation.offsets import Labels, drive_noise, drives_differ, shared_drives, squared_weights

# The Wuhan paper's limit for the variance inflation factor.
VIF_LIMIT = 7.5
# The number of blocks grows with the cube root of the sites. It stays small, so that each block is large.
_BLOCKS_A_CUBE_ROOT = 1.1
_FEWEST_BLOCKS = 6
_MOST_BLOCKS = 24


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

    This is the cluster jackknife (MacKinnon, Nielsen and Webb 2023). With β[-b] the fit without block b of B:

        β = (Xᵀ X)⁻¹ Xᵀ y,   error² = (B - 1) / B · Σ (β[-b] - β)²
    """
    sites = len(outcome)
    design = np.column_stack([np.ones(sites), predictors])
    gram = design.T @ design
    inverse = np.linalg.inv(gram)
    coefficients = inverse @ (design.T @ outcome)
    residuals = outcome - design @ coefficients
    squares = float(residuals @ residuals)
    residual_degrees = sites - design.shape[1]
    count = round(_BLOCKS_A_CUBE_ROOT * sites ** (1 / 3))
    labels = spatial_blocks(xy, count=int(np.clip(count, _FEWEST_BLOCKS, _MOST_BLOCKS)))
    blocks = int(labels.max()) + 1
    jackknife_shifts = np.empty((blocks, design.shape[1]))
    for block in range(blocks):
        inside = design[labels == block]
        rest = np.linalg.pinv(gram - inside.T @ inside, rcond=1e-11, hermitian=True)
        # Where only this block informs a coefficient, it falls to zero without it, and its error is large.
        jackknife_shifts[block] = (
            rest @ (design.T @ outcome - inside.T @ outcome[labels == block]) - coefficients
        )
    errors = np.sqrt((blocks - 1) / blocks * np.square(jackknife_shifts).sum(axis=0))
    textbook = np.maximum(np.sqrt(np.diag(inverse) * squares / residual_degrees), 1e-12)
    # An estimate from few blocks is sometimes small by luck, and dependence hardly ever shrinks an error.
    found = Estimate(coefficients, np.maximum(errors, textbook), np.full(len(errors), blocks - 1.0))
    if drives_differ(drives := shared_drives(drives, sites)):
        noise = drive_noise(xy, outcome[:, None], drives, design)
        found = noise.widen(
            found, **squared_weights(scipy.sparse.csr_array(inverse @ design.T), drives, labels)
        )
    errors = found.error
    margin = found.margin
    table = pd.DataFrame(
        {
            "coefficient": coefficients,
            "error": errors,
            "t": coefficients / errors,
            "p": found.p,
            "low": coefficients - margin,
            "high": coefficients + margin,
            "textbook_error": textbook,
            "textbook_p": 2 * scipy.special.stdtr(residual_degrees, -np.abs(coefficients / textbook)),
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
