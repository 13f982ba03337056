"""The variance components: how much of the variation is the streets', the viewing's and the frames'.

They maximise the likelihood times the priors, by average-information steps (Gilmour, Thompson and Cullis
1995). A large study has a composite likelihood, of compact tiles of passes, so the cost has a ceiling.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streetsense.estimation import priors
from streetsense.estimation.matrices import Effects, Floats, used_columns
from streetsense.estimation.passes import Passes
from streetsense.estimation.priors import LogNormal

Variances = dict[str, float]

# Up to this many passes get the exact likelihood, whose cost grows with the cube of their number.
_PASSES_IN_ONE_TILE = 320
# More are cut into tiles of about this many, of which a random few are used.
_PASSES_A_TILE = 130
_MOST_TILES = 32
_MOST_STEPS = 25
# One step changes the logarithm of a variance by at most this.
_LONGEST_STEP = 2.0
# The search stops when a step promises to lower the deviance by less than this.
_SETTLED_DEVIANCE = 0.02
# A floor, as a share of the values' variance, that keeps the covariance invertible.
_SMALLEST_VARIANCE = 1e-5


def fit_variances(passes: Passes, street: Effects) -> tuple[Variances, Variances]:
    """Two sets of variances for the effects of `street` (a row a segment), the viewing, `pass` and `frame`.

    The first is the posterior mode. The second is the "cautious fit": the mode under priors that expect
    streets to be alike, so that it puts as much as it can down to the viewing. Where outings overlap, the
    photos tell streets from viewing, and the two sets agree.
    """
    on_passes = {name: effect[passes.segment] for name, effect in street.items()}
    # An effect that every pass shares cannot be told from the city's level.
    viewing = {name: effect for name, effect in passes.viewing.items() if effect.shape[1] > 1}
    likelihood = Likelihood.of(passes, on_passes | viewing)
    usual = _usual_priors(passes, street)
    likeliest = {name: prior.median for name, prior in usual.items()} | likelihood.maximise(usual)

    cautious_priors = usual | dict.fromkeys(set(street) - {"spot"}, priors.STREET_IF_CAUTIOUS)
    freed = set(viewing) & set(priors.FREED_IF_CAUTIOUS)
    for name in freed:
        cautious_priors[name] = LogNormal(usual[name].median, priors.VIEWING_SPREAD_IF_CAUTIOUS)
    cautious = likeliest | likelihood.maximise(cautious_priors, start=likeliest)
    # Two outings that agree by luck could lower such a variance, and the cautious fit must never do that.
    return likeliest, cautious | {name: max(likeliest[name], cautious[name]) for name in freed}


def _usual_priors(passes: Passes, street: Effects) -> dict[str, LogNormal]:
    found = {name: priors.SPOT if name == "spot" else priors.STREET for name in street}
    for name in (*passes.viewing, "pass"):
        median = priors.VIEWING[name].median * passes.frame_variance
        if name in priors.BRIEF_EFFECTS:
            median += passes.autocorrelation_variance / len(priors.BRIEF_EFFECTS)
        found[name] = LogNormal(max(median, _SMALLEST_VARIANCE), priors.VIEWING[name].spread)
    return found | {"frame": LogNormal(max(passes.frame_variance, _SMALLEST_VARIANCE), priors.FRAME.spread)}


@dataclass(frozen=True)
class Likelihood:
    """The Gaussian likelihood of tiles of passes. Tiles are padded to one size with independent zeros."""

    names: list[str]  # `frame` is last
    covariances: Floats  # by effect, tile, pass and pass, for a variance of 1
    padding: Floats
    means: Floats
    # Frames about their passes' means: their degrees of freedom and sum of squares, in these tiles.
    repeats: float
    squares: float

    @classmethod
    def of(cls, passes: Passes, effects: Effects) -> "Likelihood":
        """`effects` have a row a pass."""
        tiles = [np.arange(len(passes.mean))]
        if len(passes.mean) > _PASSES_IN_ONE_TILE:
            tiles = _tiles(passes.xy, tiles[0])
            tiles = [tiles[at] for at in np.random.default_rng(0).permutation(len(tiles))[:_MOST_TILES]]
        size = max(map(len, tiles))
        covariances = np.zeros((len(effects) + 2, len(tiles), size, size))
        padding = np.tile(np.eye(size), (len(tiles), 1, 1))
        means = np.zeros((len(tiles), size))
        for tile, rows in enumerate(tiles):
            count = len(rows)
            designs = [used_columns(effect[rows]).toarray() for effect in effects.values()]
            parts = [design @ design.T for design in designs]
            covariances[:, tile, :count, :count] = [*parts, np.eye(count), np.diag(1 / passes.frames[rows])]
            means[tile, :count] = passes.mean[rows]
            padding[tile, :count] = 0
        repeats = passes.repeats * sum(map(len, tiles)) / len(passes.mean)
        names = [*effects, "pass", "frame"]
        return cls(names, covariances, padding, means, repeats, repeats * passes.frame_variance)

    def maximise(self, prior_of: dict[str, LogNormal], start: Variances | None = None) -> Variances:
        """The mode of the posterior of the variances' logarithms."""
        centre = np.log([prior_of[name].median for name in self.names])
        precision = np.array([prior_of[name].spread for name in self.names]) ** -2.0

        def penalised(logs: Floats) -> tuple[float, Floats, Floats]:
            deviance, gradient, information = self._deviance(np.exp(logs))
            prior_term = precision * (logs - centre)
            return (
                deviance + prior_term @ (logs - centre),
                gradient + 2 * prior_term,
                information + np.diag(2 * precision),
            )

        logs = np.log([start[name] for name in self.names]) if start else centre
        deviance, gradient, information = penalised(logs)
        longest = _LONGEST_STEP
        for _ in range(_MOST_STEPS):
            # A Newton step. In the logarithms, the gradient adds to the curvature, which also damps it.
            step = -np.linalg.solve(information + np.diag(np.abs(gradient)) / 2, gradient)
            if -step @ gradient < _SETTLED_DEVIANCE:
                break
            step *= min(1, longest / np.abs(step).max())
            tried = np.maximum(logs + step, np.log(_SMALLEST_VARIANCE))
            found = penalised(tried)
            if found[0] < deviance:
                logs = tried
                deviance, gradient, information = found
            else:
                longest = np.abs(step).max() / 2
        return dict(zip(self.names, np.exp(logs).tolist(), strict=True))

    def _deviance(self, variances: Floats) -> tuple[float, Floats, Floats]:
        """Minus twice the log likelihood, with its gradient and average information in the log variances.

        With V = Σ vₖ Kₖ the covariance of a tile's means y, v the variances, and w = V⁻¹ y, each tile adds

            deviance = log |V| + yᵀ w
            gradient[k] = vₖ (trace(V⁻¹ Kₖ) - wᵀ Kₖ w)
            information[k, l] = vₖ vₗ wᵀ Kₖ V⁻¹ Kₗ w

        The frames about their passes' means add repeats · log var(frame) + squares / var(frame).
        """
        flat = self.covariances.reshape(len(variances), -1)
        covariance = (variances @ flat).reshape(self.padding.shape) + self.padding
        inverse = np.linalg.inv(covariance)
        weights = (inverse @ self.means[..., None])[..., 0]
        log_determinant = 2 * np.log(np.linalg.cholesky(covariance).diagonal(axis1=1, axis2=2)).sum()
        deviance = log_determinant + (weights * self.means).sum()
        # What each effect adds to the fitted means, by tile, pass and effect.
        fitted = np.moveaxis((self.covariances @ weights[..., None])[..., 0], 0, -1) * variances
        gradient = variances * (flat @ inverse.ravel()) - np.einsum("tp,tpe->e", weights, fitted)
        information = np.einsum("tpe,tpf->ef", fitted, inverse @ fitted)

        frame = variances[-1]
        gradient[-1] += self.repeats - self.squares / frame
        information[-1, -1] += self.squares / frame
        return deviance + self.repeats * np.log(frame) + self.squares / frame, gradient, information


def _tiles(xy: Floats, rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """These rows in compact groups of about equal size, by cutting across the longer side again and again."""
    count = -(-len(rows) // _PASSES_A_TILE)
    if count == 1:
        return [rows]
    rows = rows[np.argsort(xy[rows, np.ptp(xy[rows], axis=0).argmax()], kind="stable")]
    cut = len(rows) * (count // 2) // count
    return _tiles(xy, rows[:cut]) + _tiles(xy, rows[cut:])
