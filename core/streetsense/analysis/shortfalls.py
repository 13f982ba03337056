"""How far each segment falls short of a goal, and for how many. The scores are the Map's own estimates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.goals import Goal, directed
from streetsense.estimation.estimates import Estimates
from streetsense.network.estimates import Blend, blend_estimates
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.walkers import street_walkers
from streetsense.network.walkways import segment_metres
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

FEWEST_SITES = 10


@dataclass(frozen=True)
class Shortfalls:
    """`rows` is the network's segments, with:

    - the `estimate` and `standing` of the goal's score;
    - `shortfall`: points worse than the typical street; 0 if it is not, or has no data;
    - `people` (NaN without counts) and `busyness` (1 on the average street; NaN if nothing tells);
    - `weight`: its metres times how busy it is;
    - `need`: shortfall times weight, which adds up over segments.
    """

    goal: Goal
    network: Network
    estimates: Estimates
    rows: pd.DataFrame
    notes: list[str]

    def draws(self) -> NDArray[np.float32]:
        """Plausible true shortfalls, from the estimates' draws: a row a draw and a column a segment."""
        gaps = self.goal.direction * (np.float32(self.estimates.typical) - self.estimates.draws())
        return np.asarray(np.fmax(gaps, 0), np.float32)


def goal_estimates(
    study: Study, goal: Goal, *, with_motorways: bool = False, progress: Progress = silent
) -> Estimates:
    """The stored estimates of a goal's score. For a goal of one column, they are that column's."""
    goal = directed(study, goal)
    constant = goal.score(pd.DataFrame(0.0, [0], list(goal.coefficients)))[0]
    return blend_estimates(
        study,
        Blend(goal.coefficients, constant),
        good="high" if goal.direction > 0 else "low",
        bounds=goal.measure(study).bounds,
        with_motorways=with_motorways,
        progress=progress,
    )


def study_shortfalls(
    study: Study, goal: Goal, *, with_motorways: bool = False, progress: Progress = silent
) -> Shortfalls:
    """Each segment's shortfall against the typical street, and its weight."""
    goal = directed(study, goal)
    network = study_network(study, with_motorways=with_motorways, progress=part_of(progress, 0, 0.4))
    if (count := np.isfinite(goal.score(study.sites))[network.of_site >= 0].sum()) < FEWEST_SITES:
        raise network.too_few(
            f"Ranking places takes at least {FEWEST_SITES} sites with scores on walkable streets, "
            f"and there are {count}",
            "add more sites",
        )
    walkers = street_walkers(study, progress=part_of(progress, 0.4, 0.6))
    estimates = goal_estimates(study, goal, with_motorways=with_motorways, progress=part_of(progress, 0.6, 1))
    busyness = walkers.relative
    if with_motorways:  # Nobody is modelled on one, so it counts as an average street.
        busyness = np.where(study_network(study).segments["walkable"], busyness, 1)

    rows = network.segments.join(estimates.rows[["estimate", "standing"]])
    gap = goal.direction * (estimates.typical - rows["estimate"])
    shortfall = gap.where(gap > estimates.least_gap, 0.0)
    weight = segment_metres(study, network) * busyness
    rows = rows.assign(shortfall=shortfall, weight=weight, need=shortfall * weight)
    rows = rows.assign(people=walkers.people, busyness=np.where(walkers.is_known, busyness, np.nan))
    notes = [*network.notes, *estimates.notes, walkers.note]
    if not study.has_findings and (rows["road_class"] == "").all():
        notes.append("With no road classes and no photos, motorways cannot be told from streets.")
    return Shortfalls(goal, network, estimates, rows, notes)
