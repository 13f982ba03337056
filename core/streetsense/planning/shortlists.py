"""The two lists that go with a plan: poor places to look at, and the schemes that would come next."""

from collections.abc import Collection
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from streetsense.analysis.candidates import SHORTEST_METRES, Candidates
from streetsense.inspection.seen import problem_items
from streetsense.network.walkways import Floats, Rows
from streetsense.planning.allocation import Allocation
from streetsense.planning.eligibility import Mask
from streetsense.planning.hints import hinted_items
from streetsense.planning.plans import PLACE_COLUMNS, Budget
from streetsense.planning.schemes import Schemes, describe_schemes, scheme_ranks
from streetsense.planning.works import bundled_works

# As many as a planner can visit in a day or two, and as a committee will read.
MOST_TO_LOOK_AT = 20
MOST_RESERVES = 10
MOST_FURTHER = 40
_MOST_HINTS = 3
POOR_LIGHT = "Glare or gloom on the day"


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

    places = _places(every)
    return Proposal(
        schemes=every.schemes[every.schemes["rank"] <= last_scheme],
        findings=every.findings[every.findings["rank"] <= last_scheme],
        works=every.works[every.works["rank"] <= last_scheme],
        reserves=_from_one(places.iloc[last_scheme:last_reserve]),
        to_look_at=_as_unexplained(candidates, places.iloc[last_reserve:], look_rank),
    )


def further_places(candidates: Candidates, listed: Collection[str]) -> gpd.GeoDataFrame:
    """The neediest places below the typical street, apart from the segments that a plan has `listed`.

    They are described as places to look at are. Many are not poor enough for the solver to propose them.
    """
    rows = candidates.rows
    is_free = (rows["candidate"] >= 0) & ~rows["segment"].isin(listed)
    rank = _further_ranks(candidates, without_scraps(candidates, is_free.to_numpy()), 0, MOST_FURTHER)
    places = _places(describe_schemes(candidates, rank, bundled_works(), Budget()))
    return _as_unexplained(candidates, places, rank)


def without_scraps(candidates: Candidates, among: Mask) -> Mask:
    """Leaves out the few metres of a candidate that its scheme does not cover."""
    extent = candidates.rows["extent"]
    candidate = candidates.rows["candidate"]
    part = extent.where(among, 0).groupby(candidate).transform("sum")
    is_whole = pd.Series(among).groupby(candidate).transform("all")
    return np.asarray(among & (is_whole | (part >= SHORTEST_METRES)))


def _as_unexplained(candidates: Candidates, places: gpd.GeoDataFrame, rank: Rows) -> gpd.GeoDataFrame:
    """Without works or a cost, and with what the photos hint at beyond what was found."""
    hinted = hinted_items(candidates, rank, problem_items(candidates.study))
    badly_lit = np.unique(rank[candidates.rows["in_poor_light"]])
    hinted = pd.concat([pd.DataFrame({"rank": badly_lit, "label": POOR_LIGHT}), hinted])
    hints = hinted.groupby("rank")["label"].agg(list)
    perhaps = [
        "; ".join([hint for hint in hints.get(number, []) if hint not in found.split("; ")][:_MOST_HINTS])
        for number, found in zip(places["rank"], places["findings"], strict=True)
    ]
    return _from_one(places.assign(works="", cost=np.nan, perhaps=pd.array(perhaps, dtype="str")))


def _places(described: Schemes) -> gpd.GeoDataFrame:
    """Schemes as a list has them, each with the findings that a person has `checked` there."""
    confirmed = described.findings.query("decision == 'confirmed'")
    labels = confirmed.groupby("rank")["label"].unique()
    checked = ["; ".join(labels.get(rank, [])) for rank in described.schemes["rank"]]
    return described.schemes[PLACE_COLUMNS].assign(checked=pd.array(checked, dtype="str"))


def _further_ranks(candidates: Candidates, among: Mask, last: int, most: int) -> Rows:
    """Ranks that follow `last`. Places in poor light come after the rest, as they may not be poor at all."""
    rank = scheme_ranks(candidates, among, np.zeros_like(among))
    is_badly_lit = candidates.rows["in_poor_light"].to_numpy()
    turn = pd.Series(rank + len(rank) * is_badly_lit)[rank > 0].groupby(rank[rank > 0]).transform("min")
    rank[rank > 0] = turn.rank(method="dense")
    return np.where((rank > 0) & (rank <= most), last + rank, 0)


def _from_one(places: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    return places.assign(rank=np.arange(1, len(places) + 1)).reset_index(drop=True)
