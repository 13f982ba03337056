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

_PASSES_IN_ONE_TILE, _PASSES_A_TILE, _MOST_TILES = 320, 130, 32
_MOST_STEPS, _LONGEST_STEP, _SETTLED_DEVIANCE = 25, 2.0, 0.02
_SMALLEST_VARIANCE = 1e-5


def fit_variances(passes: Passes, street: Effects) -> tuple[Variances, Variances]:
    """Two sets of variances for the effects of `street` (a row a segment), the viewing, `pass` and `frame`.

    The first is the likeliest. The second is cautious: it gives the viewing whatever could be its own. Where
    outings overlap, the photos tell streets from viewing, and the two agree.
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
    # Two outings that agree by luck would pull a freed variance down.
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
        padding, means = np.tile(np.eye(size), (len(tiles), 1, 1)), np.zeros((len(tiles), size))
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
            deviance, slope, information = self._deviance(np.exp(logs))
            pull = precision * (logs - centre)
            return deviance + pull @ (logs - centre), slope + 2 * pull, information + np.diag(2 * precision)

        logs = np.log([start[name] for name in self.names]) if start else centre
        deviance, slope, information = penalised(logs)
        longest = _LONGEST_STEP
        for _ in range(_MOST_STEPS):
            # On the scale of logarithms, a variance that is too large adds its slope to the curvature.
            step = -np.linalg.solve(information + np.diag(np.abs(slope)) / 2, slope)
            if -step @ slope < _SETTLED_DEVIANCE:
                break
            step *= min(1, longest / np.abs(step).max())
            tried = np.maximum(logs + step, np.log(_SMALLEST_VARIANCE))
            found = penalised(tried)
            if found[0] < deviance:
                logs, (deviance, slope, information) = tried, found
            else:
                longest = np.abs(step).max() / 2
        return dict(zip(self.names, np.exp(logs).tolist(), strict=True))

    def _deviance(self, variances: Floats) -> tuple[float, Floats, Floats]:
        """Minus twice the log likelihood, with its slope and average information by the logarithms."""
        flat = self.covariances.reshape(len(variances), -1)
        covariance = (variances @ flat).reshape(self.padding.shape) + self.padding
        inverse = np.linalg.inv(covariance)
        weights = (inverse @ self.means[..., None])[..., 0]
        log_determinant = 2 * np.log(np.linalg.cholesky(covariance).diagonal(axis1=1, axis2=2)).sum()
        deviance = log_determinant + (weights * self.means).sum()
        # What each effect adds to the fitted means, by tile, pass and effect.
        fitted = np.moveaxis((self.covariances @ weights[..., None])[..., 0], 0, -1) * variances
        slope = variances * (flat @ inverse.ravel()) - np.einsum("tp,tpe->e", weights, fitted)
        information = np.einsum("tpe,tpf->ef", fitted, inverse @ fitted)

        frame = variances[-1]
        slope[-1] += self.repeats - self.squares / frame
        information[-1, -1] += self.squares / frame
        return deviance + self.repeats * np.log(frame) + self.squares / frame, slope, information


def _tiles(xy: Floats, rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    count = -(-len(rows) // _PASSES_A_TILE)
    if count == 1:
        return [rows]
    rows = rows[np.argsort(xy[rows, np.ptp(xy[rows], axis=0).argmax()], kind="stable")]
    cut = len(rows) * (count // 2) // count
    return _tiles(xy, rows[:cut]) + _tiles(xy, rows[cut:])
