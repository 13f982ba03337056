"""The revisits of two surveys, and how far each of them and each segment changed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

from streetsense.analysis.stats.drives import averaging
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.geo.revisits import WITHIN_DEGREES, WITHIN_METRES, pair_revisits
from streetsense.network.estimates import FALSE_DISCOVERIES
from streetsense.network.model.variances import Floats
from streetsense.network.segments import Network, match_to_lines, study_network
from streetsense.planning.change.noise import FREE, Solver, drive_membership, fit_noise
from streetsense.planning.change.surveys import Surveys
from streetsense.study.formats.columns import counted
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

NOT_REVISITED = "not revisited"
_FEWEST_PAIRS, _FARTHEST_METRES = 5, 100
# Sites that stand on no street are grouped in squares about as long as a block.
_SQUARE_METRES = 100
# In standard deviations. Real noise has heavy tails, so it is more than 1.96.
_FLOOR_DEVIATIONS = 2.1
# Student's degrees of freedom, at most, for the same reason.
_TAILS = 20


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% range."""

    value: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Revisits:
    """`first` is the first survey's sites with `x`, `y`, `segment` (or -1), `block`, and `street`.

    `pairs` has a row a revisit: those of its first site, which is row `before` of `first`, and the `row_`,
    `value_`, `drive_` and `date_` of `before` and `after`.
    """

    street_study: Study  # the one whose own network has these segments
    network: Network
    first: pd.DataFrame
    pairs: pd.DataFrame


@dataclass(frozen=True)
class Changes:
    """`of_pair` and the segments' `change` are net of the drives' offsets and the city's own change."""

    overall: Estimate
    of_pair: Floats
    floor: float
    segments: pd.DataFrame  # on the rows of the network's segments that the first survey saw


def find_revisits(
    surveys: Surveys, *, within: float = WITHIN_METRES, progress: Progress = silent
) -> Revisits:
    """Pair the surveys' sites, on the streets of either study or else on those traced from the first."""
    if not 0 < within <= _FARTHEST_METRES:
        raise InputError(f"A revisit lies within 1 to {_FARTHEST_METRES} m, not {within:g}.")
    before, after = surveys.before, surveys.after
    sides = [s.sites.assign(sequence=s.sites["drive"].where(s.sites["drive"] >= 0)) for s in (before, after)]
    found = pair_revisits(*sides, within_metres=within)
    if len(found) < _FEWEST_PAIRS:
        raise NotEnoughDataError(
            f"{after.name} has {counted(len(found), 'revisit')} of {before.name}, and {_FEWEST_PAIRS} are "
            f"needed: sites of another drive within {within:g} m and {WITHIN_DEGREES:g} degrees. "
            "Survey the same streets in the same direction, or allow a longer distance.",
            option="within",
        )
    if before.study.streets is None and after.study.streets is not None:
        owner, network = after.study, match_to_lines(before.study, after.study.streets)
    else:
        owner, network = before.study, study_network(before.study, progress=progress)
    first = _on_streets(before.sites, before.study.xy, network)
    kept = ["row", "value", "drive", "date"]
    parts = [
        found[["before", "metres"]],
        first.iloc[found["before"]][["lat", "lon", "x", "y", "segment", "block", "street"]],
        first.iloc[found["before"]][kept].add_suffix("_before"),
        after.sites.iloc[found["after"]][kept].add_suffix("_after"),
    ]
    return Revisits(
        owner, network, first, pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
    )


# The matrices are small: threads would only wait for each other.
@threadpool_limits.wrap(1)
def measure_changes(revisits: Revisits, *, least_floor: float = 0.0) -> Changes:
    """The change of the whole, of each revisit and of each segment. None is pulled to its neighbours."""
    pairs = revisits.pairs
    raw = (pairs["value_after"] - pairs["value_before"]).to_numpy()
    # A revisit on no segment still says something of its drives.
    piece, keys = pd.factorize(np.where(pairs["segment"] >= 0, pairs["segment"], -1 - pairs["block"]))
    mean = averaging(piece)
    noise = fit_noise(pairs, piece, raw - raw.mean())
    unit = noise.unit if np.ptp(raw) else 0.0
    values = mean @ (raw - raw.mean()) / noise.unit

    # A drive's offset is taken off only as far as its length and its overlap with others show it.
    solver = Solver(noise.with_room())
    weights = FREE * solver.weights(np.full((len(keys), 1), FREE))[0]
    offsets = solver.offsets(values - weights @ values)
    net = raw - drive_membership(pairs) @ offsets * noise.offset * unit
    net -= np.median(net)
    change, error = mean @ net, unit * np.sqrt(noise.variance(without="drive") + solver.doubt())

    reach = float(unit * noise.error_of(weights) * stats.t.isf(0.025, noise.freedom(weights)))
    overall = float(raw.mean() + unit * weights @ values)
    freedom = min(_TAILS, max(len(keys) - 1, 1))
    p = 2 * stats.t.sf(np.abs(change) / np.where(error > 0, error, np.inf), freedom)
    half = error * stats.t.isf(0.025, freedom)
    table = pd.DataFrame(
        {
            "pairs": np.bincount(piece),
            "before": mean @ pairs["value_before"].to_numpy(),
            "after": mean @ pairs["value_after"].to_numpy(),
            "change": change,
            "low": change - half,
            "high": change + half,
            "verdict": np.select(
                [stats.false_discovery_control(p) > FALSE_DISCOVERIES, change > 0],
                ["unclear", "rose"],
                "fell",
            ),
        },
        index=keys,
    )
    seen = revisits.first.query("segment >= 0").groupby("segment")["value"].mean()
    table = table.reindex(seen.index).fillna({"pairs": 0, "before": seen, "verdict": NOT_REVISITED})
    floor = max(least_floor, _own_floor(net, net - change[piece], len(keys)))
    return Changes(
        Estimate(overall, overall - reach, overall + reach), net, floor, table.astype({"pairs": int})
    )


def _own_floor(net: Floats, within: Floats, pieces: int) -> float:
    """From two gauges of noise that real change hardly moves: the quieter revisits, and neighbours."""
    quieter = np.quantile(np.abs(net), 2 / 3) / stats.norm.isf(1 / 6)
    among_neighbours = np.sqrt(within @ within / max(len(net) - pieces, 1))
    # Sums of floats never come to quite nothing.
    return float(_FLOOR_DEVIATIONS * max(quieter, among_neighbours, 1e-6))


def _on_streets(sites: pd.DataFrame, xy: Floats, network: Network) -> pd.DataFrame:
    x, y = xy[sites["row"]].T
    segment = network.of_site[sites["row"]]
    square = pd.factorize((x // _SQUARE_METRES) * 2**24 + y // _SQUARE_METRES)[0]
    is_on_line = (segment >= 0) & ~network.is_lone[segment]
    block = pd.factorize(np.where(is_on_line, segment, -1 - square))[0]
    street = np.append(network.segments["street"], -1)[segment]
    street = np.where(street >= 0, street, -1 - block)
    return sites.assign(x=x, y=y, segment=segment, block=block, street=pd.factorize(street)[0])
