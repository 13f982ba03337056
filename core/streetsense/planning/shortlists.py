"""The two lists that go with a plan: poor places to look at, and the schemes that would come next."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from streetsense.analysis.candidates import Candidates
from streetsense.inspection.seen import photo_chances, photo_segments, problem_items
from streetsense.network.walkways import Floats, Rows
from streetsense.planning.allocation import Allocation
from streetsense.planning.eligibility import Mask
from streetsense.planning.plans import PLACE_COLUMNS
from streetsense.planning.schemes import Schemes, describe_schemes, scheme_ranks

# As many as a planner can visit in a day or two, and as a committee will read.
MOST_TO_LOOK_AT = 20
MOST_RESERVES = 10
# An item is worth a look if it is more likely than not in the place's average photo.
_LIKELY = 0.5
_MOST_HINTS = 3


@dataclass(frozen=True)
class Proposal(Schemes):
    """A plan's own three tables, and its two lists."""

    reserves: gpd.GeoDataFrame
    to_look_at: gpd.GeoDataFrame


def with_shortlists(
    allocation: Allocation, catalogue: pd.DataFrame, chosen: Mask, to_look_at: Mask, holds: Floats
) -> Proposal:
    """The chosen schemes, the first few that were passed over, and the first few places to look at.

    They are described together, so that no two share a name. A place to look at has no works and no cost,
    and `perhaps` names what its photos hint at, which is no finding.
    """
    candidates = allocation.candidates
    rank = scheme_ranks(candidates, chosen, allocation.pinned)
    last_scheme = rank.max()
    rank += _further_ranks(candidates, (allocation.block >= 0) & ~chosen, last_scheme, MOST_RESERVES)
    last_reserve = rank.max()
    look_rank = _further_ranks(candidates, to_look_at, last_reserve, MOST_TO_LOOK_AT)
    every = describe_schemes(candidates, rank + look_rank, catalogue, allocation.budget, holds)

    places = every.schemes[PLACE_COLUMNS].iloc[last_reserve:]
    hints = _hints(candidates, look_rank).reindex(places["rank"], fill_value="")
    return Proposal(
        schemes=every.schemes[every.schemes["rank"] <= last_scheme],
        findings=every.findings[every.findings["rank"] <= last_scheme],
        works=every.works[every.works["rank"] <= last_scheme],
        reserves=_from_one(every.schemes[PLACE_COLUMNS].iloc[last_scheme:last_reserve]),
        to_look_at=_from_one(places.assign(works="", cost=np.nan, perhaps=hints.to_numpy())),
    )


def _further_ranks(candidates: Candidates, among: Mask, last: int, most: int) -> Rows:
    rank = scheme_ranks(candidates, among, np.zeros_like(among))
    return np.where((rank > 0) & (rank <= most), last + rank, 0)


def _from_one(places: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    return places.assign(rank=np.arange(1, len(places) + 1)).reset_index(drop=True)


def _hints(candidates: Candidates, rank: Rows) -> pd.Series:
    """By rank, the labels of the likeliest problems that the planner has not dismissed there."""
    study = candidates.study
    findings = candidates.findings
    if not study.has_findings:
        return pd.Series(dtype="str")
    of_photo = np.append(rank, 0)[photo_segments(study, candidates.network)]
    items = problem_items(study)
    chances = pd.DataFrame({key: photo_chances(study, item)[of_photo > 0] for key, item in items.items()})
    means = chances.groupby(of_photo[of_photo > 0]).mean().stack()
    dismissed = findings[findings["decision"] == "dismissed"]
    means = means[~means.index.isin(list(zip(rank[dismissed["row"]], dismissed["finding"], strict=True)))]
    likely = means[means >= _LIKELY].sort_values(ascending=False).groupby(level=0).head(_MOST_HINTS)
    labels = pd.Series([items[key].label for _, key in likely.index], likely.index, "str")
    return labels.groupby(level=0).agg("; ".join)
