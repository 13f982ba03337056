"""The revisits of two surveys, and how far each of them and each segment changed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.estimation import priors, verdicts
from streetsense.estimation.differences import Differences, null_deviation, revisit_frames
from streetsense.estimation.groups import averaging
from streetsense.estimation.matrices import Floats, Labels
from streetsense.geo.revisits import WITHIN_DEGREES, WITHIN_METRES, pair_revisits
from streetsense.grammar import counted
from streetsense.network.segments import Network, match_to_lines, study_network
from streetsense.planning.change.surveys import Survey, Surveys
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

NOT_REVISITED = "not revisited"
_FEWEST_PAIRS = 5
# Photos that are further apart than this do not show the same place.
_FARTHEST_METRES = 100
# Sites that stand on no street are grouped in squares about as long as a block.
_SQUARE_METRES = 100
# In standard deviations. Real noise has heavy tails, so it is more than 1.96.
_FLOOR_DEVIATIONS = 2.1
_ROSE_OR_FELL = {
    verdicts.BETTER: "rose",
    verdicts.LIKELY_BETTER: "likely rose",
    verdicts.UNCLEAR: "unclear",
    verdicts.LIKELY_WORSE: "likely fell",
    verdicts.WORSE: "fell",
}


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% range."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, margin: float) -> "Estimate":
        return cls(float(value), float(value - margin), float(value + margin))

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Revisits:
    """`first` is the first survey's sites with `x`, `y`, `segment` (or -1), `block`, and `street`.

    `pairs` has a row a revisit: those of its first site, which is row `before` of `first`, and the `row_`,
    `value_`, `drive_` and `date_` of `before` and `after`. `viewings` has the same rows, for each survey.
    """

    street_study: Study  # the one whose own network has these segments
    network: Network
    first: pd.DataFrame
    pairs: pd.DataFrame
    viewings: tuple[pd.DataFrame, pd.DataFrame]

    def model_of(self, values: Floats, piece: Labels, scheme: pd.Series | None = None) -> Differences:
        """The model of a value a pair, on pieces of street that are numbered from 0.

        With `scheme`, only the pairs in its index have values, and those of scheme 0 and up are treated.
        """
        scheme = pd.Series(-1, self.pairs.index) if scheme is None else scheme
        frames = revisit_frames(values, piece, *(side.iloc[scheme.index] for side in self.viewings))
        pieces = self.pairs[["street"]].iloc[scheme.index].assign(scheme=scheme).groupby(piece).first()
        return Differences(frames, pd.factorize(pieces["street"])[0], pieces["scheme"].to_numpy() >= 0)


@dataclass(frozen=True)
class Changes:
    """`of_pair` and the segments' `change` are net of light, camera and the city's own change."""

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
    before = surveys.before
    after = surveys.after
    sides = [s.sites.assign(sequence=s.sites["drive"].where(s.sites["drive"] >= 0)) for s in (before, after)]
    found = pair_revisits(*sides, within_metres=within)
    if len(found) < _FEWEST_PAIRS:
        raise NotEnoughDataError(
            f"{after.name} has {counted(len(found), 'revisit')} of {before.name}, and {_FEWEST_PAIRS} are "
            f"needed: sites of another outing within {within:g} m and {WITHIN_DEGREES:g} degrees. "
            "Survey the same streets in the same direction, or allow a longer distance.",
            option="within",
        )
    if before.study.streets is None and after.study.streets is not None:
        owner = after.study
        network = match_to_lines(before.study, after.study.streets)
    else:
        owner = before.study
        network = study_network(before.study, progress=progress)
    return revisits_of(before, after, found, owner, network)


def revisits_of(
    before: Survey, after: Survey, found: pd.DataFrame, owner: Study, network: Network
) -> Revisits:
    """`found` pairs the surveys' sites by their positions, `before` and `after`, so many `metres` apart."""
    first = _on_streets(before, network)
    kept = ["row", "value", "drive", "date"]
    parts = [
        found[["before", "metres"]],
        first.iloc[found["before"]][["lat", "lon", "x", "y", "segment", "block", "street"]],
        first.iloc[found["before"]][kept].add_suffix("_before"),
        after.sites.iloc[found["after"]][kept].add_suffix("_after"),
    ]
    pairs = pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
    seen = before.viewings.iloc[pairs["row_before"]], after.viewings.iloc[pairs["row_after"]]
    return Revisits(owner, network, first, pairs, seen)


def degrees_of_freedom(pieces: int) -> int:
    """For a range of change that rests on so many pieces of street."""
    return min(priors.CHANGE_DEGREES_OF_FREEDOM, max(pieces - 1, 1))


def measure_changes(revisits: Revisits, *, least_floor: float = 0.0) -> Changes:
    """The change of the whole, of each revisit and of each segment. None is pulled to its neighbours."""
    pairs = revisits.pairs
    # A revisit on no segment still says something of its outings.
    piece, keys = pd.factorize(np.where(pairs["segment"] >= 0, pairs["segment"], -1 - pairs["block"]))
    found = revisits.model_of((pairs["value_after"] - pairs["value_before"]).to_numpy(), piece).net_changes()
    change = found.of_piece
    mean = averaging(piece)
    degrees = degrees_of_freedom(len(keys))
    critical_t = special.stdtrit(degrees, 0.975)
    t = np.abs(change) / np.where(found.errors > 0, found.errors, np.inf)
    is_clear = verdicts.discoveries(2 * special.stdtr(degrees, -t))
    standing = verdicts.standings(change < 0, t > critical_t, is_clear)
    table = pd.DataFrame(
        {
            "pairs": np.bincount(piece),
            "before": mean @ pairs["value_before"].to_numpy(),
            "after": mean @ pairs["value_after"].to_numpy(),
            "change": change,
            "low": change - critical_t * found.errors,
            "high": change + critical_t * found.errors,
            "verdict": pd.Series(verdicts.verdicts_of(standing), keys).map(_ROSE_OR_FELL),
            "standing": pd.Series(standing, keys).map(_ROSE_OR_FELL),
        },
        index=keys,
    )
    seen = revisits.first.query("segment >= 0").groupby("segment")["value"].mean()
    unseen = {"pairs": 0, "before": seen, "verdict": NOT_REVISITED, "standing": NOT_REVISITED}
    table = table.reindex(seen.index).fillna(unseen).astype({"pairs": int})
    floor = max(least_floor, _noise_floor(found.of_frame, found.of_frame - change[piece], len(keys)))
    return Changes(
        Estimate.around(found.overall, critical_t * found.overall_error), found.of_frame, floor, table
    )


def _noise_floor(net: Floats, within: Floats, pieces: int) -> float:
    """How far one revisit must move to count as changed.

    It rests on the larger of two estimates of the noise that real change hardly affects: the spread of the
    revisits that changed least, and the spread of revisits `within` one piece of street.
    """
    among_neighbours = float(np.sqrt(within @ within / max(len(net) - pieces, 1)))
    # The last term keeps rounding errors from counting as change where there is no noise at all.
    return float(_FLOOR_DEVIATIONS * max(null_deviation(net), among_neighbours, 1e-6))


def _on_streets(survey: Survey, network: Network) -> pd.DataFrame:
    sites = survey.sites
    x, y = survey.study.xy[sites["row"]].T
    segment = network.of_site[sites["row"]]
    square = pd.factorize((x // _SQUARE_METRES) * 2**24 + y // _SQUARE_METRES)[0]
    is_on_line = (segment >= 0) & ~network.is_lone[segment]
    block = pd.factorize(np.where(is_on_line, segment, -1 - square))[0]
    street = np.append(network.segments["street"], -1)[segment]
    street = np.where(street >= 0, street, -1 - block)
    return sites.assign(x=x, y=y, segment=segment, block=block, street=pd.factorize(street)[0])
