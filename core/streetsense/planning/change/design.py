"""Planning the second survey before anything is built: the baseline, and the streets to compare with."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.errors import NotEnoughDataError
from streetsense.estimation.estimates import Estimates
from streetsense.estimation.summaries import summarise
from streetsense.inspection.choices import segment_choices
from streetsense.measures.incidents import label_of
from streetsense.network.estimates import street_estimates
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.spots import rows_of_places, spot_of
from streetsense.network.stretches import adjoining_pairs, grow_stretches
from streetsense.network.walkways import Floats, Rows, segment_middles
from streetsense.perception.whose_view import seen_from
from streetsense.planning.baseline import Baseline, StartingPoint
from streetsense.planning.change.power import smallest_gains
from streetsense.planning.change.treated import IN_SIGHT_METRES
from streetsense.planning.naming import scheme_names
from streetsense.planning.plans import Plan
from streetsense.study.outings import times_of
from streetsense.study.store import Study

# One comparison street a scheme, but never so few that their own noise decides, nor more than a day's walk.
_FEWEST_COMPARISONS = 12
_MOST_COMPARISONS = 30
# A comparison street is no longer than a long scheme.
_LONGEST_METRES = 400.0
# In matching, this distance counts as much as one standard deviation between the streets' scores. In a
# wider study its width does, or a good street next door would beat a poor one across town.
_FAR_METRES = 3000.0
# Fewer sites than this say little of a street, so each one that is missing counts against it.
_ENOUGH_SITES = 8
_A_MISSING_SITE = 0.2


def measure_baseline(study: Study, plan: Plan) -> Baseline | None:
    """The plan's baseline on the main column of its goal; None if a second survey could not measure that."""
    shares = plan.goal.shares
    surveyed = [column for column in shares if not label_of(column) and column in study.measures]
    if plan.schemes.empty or not surveyed:
        return None
    study = seen_from(study, plan.view)
    column = max(surveyed, key=shares.__getitem__)
    network = study_network(study)
    try:
        estimates = street_estimates(study, column)
    except NotEnoughDataError:
        return None
    scheme = _scheme_of_segment(study, network, plan)
    schemes = _described(estimates, scheme, segment_middles(study, network))
    if schemes.empty:
        return None
    schemes = schemes.assign(
        rank=plan.schemes["rank"].to_numpy()[schemes.index],
        name=plan.schemes["name"].to_numpy()[schemes.index],
    )
    comparison, comparisons = _comparisons(study, network, estimates, plan, schemes)
    direction = -1 if plan.goal.part(study, column).good == "low" else 1
    together, alone = smallest_gains(study, column, estimates, scheme, comparison >= 0, direction=direction)
    days = times_of(study.sites)[np.append(scheme, -1)[network.of_site] >= 0].dropna()
    return Baseline(
        column,
        float(estimates.typical),
        _starting_points(network, schemes, scheme),
        _starting_points(network, comparisons, comparison),
        together,
        alone,
        seen=[day.date().isoformat() for day in (days.min(), days.max())] if len(days) else [],
    )


def _scheme_of_segment(study: Study, network: Network, plan: Plan) -> Rows:
    """Each segment's position among the plan's schemes, or -1."""
    scheme = np.full(len(network.segments), -1)
    for position, rows in enumerate(rows_of_places(study, network, plan.schemes)):
        scheme[rows] = position
    return scheme


def _described(estimates: Estimates, place: Rows, middles: Floats) -> pd.DataFrame:
    """For each place that has data: its `sites`, `estimate`, `x` and `y`."""
    table = summarise(estimates, place)[["sites", "estimate"]].query("sites > 0")
    return table.join(pd.DataFrame(middles, columns=["x", "y"]).groupby(place).mean())


def _comparisons(
    study: Study, network: Network, estimates: Estimates, plan: Plan, schemes: pd.DataFrame
) -> tuple[Rows, pd.DataFrame]:
    """Each segment's comparison street or -1, and a row for each such street, matched to the schemes."""
    middles = segment_middles(study, network)
    segments = network.segments
    is_free = _is_free(study, network, plan) & (estimates.rows["sites"] > 0).to_numpy()
    if not is_free.any():
        return np.full(len(segments), -1), schemes.head(0)
    # Stretches grow from the worst segment, so that a poor block is not lost among its neighbours. They
    # take in only what is above zero, so even the best free segment is put just above it.
    scores = estimates.rows["estimate"] * (1 if estimates.good == "low" else -1)
    poorness = np.where(is_free, scores - scores.min() + 1e-9, 0)
    pairs = adjoining_pairs(segments, middles, is_free)
    lengths = segments["length_m"].to_numpy()
    stretch = grow_stretches(pairs, poorness, lengths, middles, longest_metres=_LONGEST_METRES)
    stretches = _described(estimates, stretch, middles)
    like = _matched(schemes, stretches, spread=float(scores.std()) or 1.0)
    comparison = like.index.get_indexer(stretch)
    table = stretches.loc[like.index].assign(rank=like).reset_index(drop=True)
    no_findings = pd.DataFrame(index=table.index, columns=["finding", "label"], dtype=object)
    names = pd.Series(scheme_names(study, network, comparison, no_findings), table.index)
    # The two lists are named apart, so another part of a scheme's street can get that scheme's name.
    return comparison, table.assign(name=names.mask(names.isin(plan.schemes["name"]), names + " (no works)"))


def _is_free(study: Study, network: Network, plan: Plan) -> NDArray[np.bool_]:
    """Walkable streets out of sight of every scheme. Those in reserve may serve: they are the most alike.

    A dropped place may not. It is often no public street, or one that somebody else is about to change.
    Nor may the places to look at, if money is held for them.
    """
    is_free = np.array(network.segments["walkable"] & (segment_choices(study, network)["choice"] == "open"))
    streets = shapely.STRtree(study.crs.shapes_in_metres(network.table.geometry))
    schemes = study.crs.shapes_in_metres(plan.schemes.geometry)
    is_free[streets.query(schemes, "dwithin", distance=IN_SIGHT_METRES)[1]] = False
    for places in [plan.dropped, plan.dismissed, *([plan.to_look_at] if plan.budget.reserve else [])]:
        for rows in rows_of_places(study, network, places) if len(places) else ():
            is_free[rows] = False
    return is_free


def _matched(schemes: pd.DataFrame, stretches: pd.DataFrame, *, spread: float) -> pd.Series:
    """By stretch, the rank of its scheme: nearest-neighbour matching without replacement."""
    count = min(np.clip(len(schemes), _FEWEST_COMPARISONS, _MOST_COMPARISONS), len(stretches))
    penalty = _A_MISSING_SITE * (_ENOUGH_SITES - stretches["sites"]).clip(lower=0)
    far = max(_FAR_METRES, float(np.ptp(stretches[["x", "y"]].to_numpy(), axis=0).max()))
    like: dict[int, int] = {}
    for turn in range(count):
        scheme = schemes.iloc[turn % len(schemes)]
        metres = np.hypot(stretches["x"] - scheme["x"], stretches["y"] - scheme["y"])
        distance = (stretches["estimate"] - scheme["estimate"]).abs() / spread + metres / far
        like[(distance + penalty).drop(list(like)).idxmin()] = scheme["rank"]
    return pd.Series(like).sort_values(kind="stable")


def _starting_points(network: Network, places: pd.DataFrame, of_segment: Rows) -> list[StartingPoint]:
    points = []
    for place in places.itertuples():
        rows = np.flatnonzero(of_segment == place.Index)
        length_m = float(network.segments["length_m"].iloc[rows].sum())
        point = StartingPoint(
            rank=int(place.rank),
            name=str(place.name),
            length_m=length_m,
            sites=int(place.sites),
            score=float(place.estimate),
            spot=spot_of(network, rows),
        )
        points.append(point)
    return points
