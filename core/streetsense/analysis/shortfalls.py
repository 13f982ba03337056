"""How far each walkable segment falls short of a goal, and for how many: what priorities and plans rank."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.goals import Goal, directed
from streetsense.errors import NotEnoughDataError
from streetsense.estimation.estimates import RANGE_ERRORS, Estimates
from streetsense.network.estimates import estimate_values
from streetsense.network.exposure import walking_exposure
from streetsense.network.segments import study_network
from streetsense.network.walkways import NEARBY_METRES, Floats, Rows, segment_metres, site_metres
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

FEWEST_SITES = 10
_OF_SEGMENT = ["segment", "name", "road_class", "length_m", "start", "end"]
_OF_ESTIMATE = ["sites", "estimate", "error", "low", "high", "verdict"]
_MOST_NEIGHBOURS = 20
_LONE_DRAWS = 48


@dataclass(frozen=True)
class Shortfalls:
    """`rows` follows the segments of `study_network`, or the sites where these stand alone. It has:

    - `segment`, `name`, `road_class`, `length_m`, and the nodes `start` and `end`;
    - `sites`, `estimate`, `error`, `low`, `high` and `verdict`, for the goal's score;
    - `left_out`: why it is not walkable, or "";
    - `shortfall`: points worse than the typical street; 0 if it is not, has no data or is left out;
    - `people` (a model; NaN without layers), and `weight`: its metres times how busy it is;
    - `need`: shortfall times weight, which adds up over segments.
    """

    rows: pd.DataFrame
    typical: float
    direction: int  # 1 if more is better, else -1
    # Each site's score, or NaN if it did not count, and its row in `rows`, or -1.
    site_scores: Floats
    of_site: Rows
    lone_xy: Floats | None  # where sites stand alone, their positions in metres
    slips: NDArray[np.float16]  # for the rows with an estimate, a column a draw, in standard errors
    notes: list[str]

    def draws(self) -> NDArray[np.float32]:
        """Plausible true shortfalls, a row a draw and a column a segment. Those of one drive err together."""
        known = self.rows["estimate"].notna().to_numpy()
        rows, draws = self.rows[known], np.zeros((self.slips.shape[1], len(known)), np.float32)
        scores = rows["estimate"].to_numpy(np.float32) + self.slips.T * rows["error"].to_numpy(np.float32)
        gaps = np.maximum(self.direction * (self.typical - scores), 0)
        draws[:, known] = gaps * (rows["left_out"] == "").to_numpy()
        return draws


def site_shortfalls(scores: Floats, xy: Floats, direction: int) -> Shortfalls:
    """For any scored points, with no study: each stands alone, and none is left out."""
    rows, typical, slips = _among_neighbours(scores, xy)
    at = np.arange(len(scores))
    rows = rows.assign(segment=at.astype(str), name="", road_class="", length_m=0.0, start=at, end=at)
    rows = _with_need(rows.assign(left_out="", people=np.nan, weight=site_metres(xy)), typical, direction)
    return Shortfalls(rows, typical, direction, scores, at, xy, slips, [])


@stored(version=2, depends_on=[study_network, walking_exposure])
def study_shortfalls(
    study: Study, goal: Goal, *, with_motorways: bool = False, progress: Progress = silent
) -> Shortfalls:
    """Each segment's shortfall against the typical street, and its weight."""
    goal = directed(study, goal)
    network = study_network(study, with_motorways=with_motorways, progress=part_of(progress, 0, 0.4))
    exposure = walking_exposure(study, progress=part_of(progress, 0.4, 0.6))
    scores = np.where(network.of_site >= 0, goal.score(study.sites), np.nan)
    notes = [*network.notes, exposure.note]
    if not study.has_findings and (network.segments["road_class"] == "").all():
        notes.append("With no road classes and no photos, motorways cannot be told from streets.")

    progress(0.6, "Estimating each segment")
    lone_xy = study.xy if network.source == "sites" else None
    if lone_xy is not None:
        rows, typical, slips = _among_neighbours(scores, lone_xy)
    else:
        _require_sites(scores)
        good, bounds = goal.direction > 0, goal.measure(study).bounds
        found = Estimates(
            estimate_values(study, scores, network=network).fit, "high" if good else "low", bounds
        )
        rows, typical, slips = found.rows[_OF_ESTIMATE], found.typical, found.fit.standardised_errors
    # Nobody is modelled on a motorway, so one that was asked for counts as an average street.
    busyness = np.where(study_network(study).segments["walkable"], exposure.busyness, 1)
    rows = network.segments[_OF_SEGMENT].join(rows)
    rows = rows.assign(
        left_out=network.segments["left_out"],
        people=exposure.people,
        weight=segment_metres(study, network) * busyness,
    )
    rows = _with_need(rows, typical, goal.direction)
    return Shortfalls(rows, typical, goal.direction, scores, network.of_site, lone_xy, slips, notes)


def _with_need(rows: pd.DataFrame, typical: float, direction: int) -> pd.DataFrame:
    gap = direction * (typical - rows["estimate"])
    shortfall = gap.where((gap > 1e-9 * abs(typical)) & (rows["left_out"] == ""), 0.0)
    return rows.assign(shortfall=shortfall, need=shortfall * rows["weight"])


def _require_sites(scores: Floats) -> None:
    if (count := np.isfinite(scores).sum()) < FEWEST_SITES:
        raise NotEnoughDataError(
            f"Ranking places takes at least {FEWEST_SITES} sites with scores, off motorways, "
            f"and there are {count}: add more sites."
        )


def _among_neighbours(scores: Floats, xy: Floats) -> tuple[pd.DataFrame, float, NDArray[np.float16]]:
    """Estimates for lone sites, their middle score, and their slips.

    The worst single sites are mostly unlucky photos. So each takes the mean of those near it, drawn towards
    the study's by as much as its evidence is thin (empirical Bayes). Nothing here can tell a poor street from
    a poor camera, so no site gets a verdict.
    """
    from scipy.spatial import KDTree

    _require_sites(scores)
    known = np.flatnonzero(np.isfinite(scores))
    values, typical = scores[known], float(np.median(scores[known]))
    near = KDTree(xy[known]).query(xy[known], _MOST_NEIGHBOURS, distance_upper_bound=NEARBY_METRES)[1]
    around = np.append(values, np.nan)[near]
    count, mean, total = np.isfinite(around).sum(axis=1), np.nanmean(around, axis=1), values.var(ddof=1)
    spreads = np.nanvar(around[count > 1], axis=1, ddof=1)
    # Ten imagined places that split the variance evenly steady it. Neighbours are often frames of one drive,
    # which agree more than fresh photos would.
    within = max((spreads.sum() + 10 * total / 2) / (len(spreads) + 10), total / 3, 1e-300)
    between = max(total - within, 0.05 * total)
    trust = count * between / (count * between + within)
    estimate, error = typical + trust * (mean - typical), np.sqrt(between * (1 - trust))
    rows = pd.DataFrame({"sites": 1, "estimate": estimate, "error": error, "verdict": "unclear"}, known)
    rows = rows.assign(low=estimate - RANGE_ERRORS * error, high=estimate + RANGE_ERRORS * error)
    rows = rows.reindex(range(len(scores))).fillna({"sites": 0, "verdict": "no data"}).astype({"sites": int})
    slips = np.random.default_rng(0).standard_normal((len(known), _LONE_DRAWS), np.float32)
    return rows[_OF_ESTIMATE], typical, slips.astype(np.float16)
