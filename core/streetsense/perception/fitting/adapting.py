"""Kernel regression on local scores, starting from what the default set already knows.

    local score = level + slope · the default's score + a smooth local correction + noise

This is Gaussian process regression (Rasmussen and Williams 2006, chapters 2 and 5). The level and slope have
wide priors, so raters who reverse the default are followed. The correction's variance is averaged over a
grid, with each value weighted by its marginal likelihood. With few or noisy answers the correction stays
small, and with many it takes over. Its prior comes from revisits, so it is slow to follow whatever light,
weather and camera change.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from streetsense.perception.anchors import AnchorSet
from streetsense.perception.calibration import MIDDLE
from streetsense.perception.steadiness import steady_root

# The correction's variance over the noise's: the values tried, equally likely beforehand.
_SIGNAL_RATIOS = np.logspace(-2, 1.5, 15)
# Prior deviations, in noise deviations: of the level, and of the slope around one.
_LEVEL_PRIOR = 5.0
_SLOPE_PRIOR = 0.5
# How much of the correction is expected to be a mix of the default's dimensions.
_DIMENSION_MIX = 0.15
# A ratio with less posterior probability than this adds nothing worth its cost to the smoother.
_NEGLIGIBLE_POSTERIOR = 1e-4


@dataclass(frozen=True)
class KernelFit:
    """Weights on the basis, each anchor's leave-one-out score, and the map from scores to weights."""

    weights: np.ndarray
    held_out: np.ndarray
    smoother: np.ndarray


def fit_kernel(
    default: AnchorSet,
    dimension: str,
    embeddings: np.ndarray,
    scores: np.ndarray,
    errors: np.ndarray,
    *,
    adapt: bool = True,
) -> KernelFit:
    """Fit one dimension. Without `adapt`, only the default's basis is used and none of its scores."""
    basis = default.basis
    expanded = basis.expand(embeddings).astype(np.float64)
    constant = np.eye(1, basis.size, basis.size - 1)[0]
    # Each column of a root is the weights of one independent standard normal term.
    fixed_root = _LEVEL_PRIOR * constant[:, None]
    smooth_root = steady_root(basis)
    prior = constant * 0
    if adapt:
        known = default.fitted["kernel"]["weights"] - MIDDLE * constant[:, None]
        prior = known[:, default.rated.index(dimension)]
        fixed_root = np.column_stack([fixed_root, _SLOPE_PRIOR * prior])
        smooth_root = np.column_stack([smooth_root, _DIMENSION_MIX * known])
    smooth_root = smooth_root - np.outer(constant, expanded.mean(axis=0) @ smooth_root)
    prior = prior + constant * np.mean(scores - expanded @ prior)

    # A photo's score also strays from any smooth function, which evens out the weights.
    precision_root = (errors**2 + np.mean(errors**2)) ** -0.5
    precision_root /= np.sqrt(np.mean(precision_root**2))
    design = expanded * precision_root[:, None]
    target = (scores - expanded @ prior) * precision_root
    smooth = design @ smooth_root
    fixed = design @ fixed_root
    scale = np.sqrt((smooth**2).sum(axis=1).mean()) + 1e-9
    spectrum = _Spectrum(smooth / scale)
    candidates = [_Covariance(spectrum, ratio, fixed, target) for ratio in _SIGNAL_RATIOS]
    posterior = special.softmax([candidate.log_evidence for candidate in candidates])

    smoother = np.zeros((basis.size, len(scores)))
    left_out = np.zeros(len(scores))
    on_spectrum = np.zeros(spectrum.vectors.T.shape)
    for share, candidate in zip(posterior, candidates, strict=True):
        if share > _NEGLIGIBLE_POSTERIOR:
            on_spectrum += share * candidate.ratio * candidate.inverse(spectrum.vectors).T
            smoother += share * fixed_root @ candidate.inverse(fixed).T
        left_out += share * candidate.left_out_residuals
    smoother += (smooth_root @ (smooth.T @ spectrum.vectors) / scale**2) @ on_spectrum
    return KernelFit(prior + smoother @ target, scores - left_out / precision_root, smoother * precision_root)


class _Spectrum:
    """Eigenvalues and vectors of `features @ features.T`, from whichever side is smaller."""

    def __init__(self, features: np.ndarray) -> None:
        is_wide = len(features) <= features.shape[1]
        values, vectors = np.linalg.eigh(features @ features.T if is_wide else features.T @ features)
        kept = values > 1e-9 * max(values[-1], 1)
        self.values = values[kept]
        self.vectors = vectors[:, kept] if is_wide else features @ vectors[:, kept] / np.sqrt(self.values)


class _Covariance:
    """C = I + ratio · kernel + fixed fixedᵀ, inverted through the spectrum and Woodbury's identity.

    For n targets y, the log marginal likelihood is -(log |C| + n log(yᵀ C⁻¹ y)) / 2, up to a constant. The
    leave-one-out residuals are C⁻¹ y over the diagonal of C⁻¹.
    """

    def __init__(self, spectrum: _Spectrum, ratio: float, fixed: np.ndarray, target: np.ndarray) -> None:
        self.ratio = ratio
        self._vectors = spectrum.vectors
        self._explained = ratio * spectrum.values / (1 + ratio * spectrum.values)
        self._fixed = self._solve_smooth_part(fixed)
        inner = np.eye(fixed.shape[1]) + fixed.T @ self._fixed
        self._inner_inverse = np.linalg.inv(inner)
        solved = self.inverse(target[:, None])[:, 0]
        log_determinant = np.log1p(ratio * spectrum.values).sum() + np.linalg.slogdet(inner)[1]
        # The noise's own size is integrated out.
        self.log_evidence = -(log_determinant + len(target) * np.log(target @ solved + 1e-9)) / 2
        diagonal = 1 - self._vectors**2 @ self._explained
        diagonal -= ((self._fixed @ self._inner_inverse) * self._fixed).sum(axis=1)
        self.left_out_residuals = solved / diagonal

    def inverse(self, columns: np.ndarray) -> np.ndarray:
        is_spectrum = columns is self._vectors
        partly_solved = columns * (1 - self._explained) if is_spectrum else self._solve_smooth_part(columns)
        return partly_solved - self._fixed @ (self._inner_inverse @ (self._fixed.T @ columns))

    def _solve_smooth_part(self, columns: np.ndarray) -> np.ndarray:
        return columns - self._vectors @ (self._explained[:, None] * (self._vectors.T @ columns))
