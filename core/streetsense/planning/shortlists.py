"""The two lists that go with a plan: poor places to look at, and the schemes that would come next."""

import geopandas as gpd
import numpy as np
import pandas as pd

from streetsense.analysis.candidates import Candidates
from streetsense.inspection.seen import photo_chances, photo_segments, problem_items
from streetsense.network.walkways import Rows
from streetsense.planning.eligibility import Mask
from streetsense.planning.plans import PLACE_COLUMNS, Budget
from streetsense.planning.schemes import describe_schemes, scheme_ranks

# As many as a planner can visit in a day or two, and as a committee will read.
MOST_TO_LOOK_AT, MOST_RESERVES = 20, 10
# An item is worth a look if it is more likely than not in the place's average photo.
_LIKELY, _MOST_HINTS = 0.5, 3


def reserve_schemes(
    candidates: Candidates, catalogue: pd.DataFrame, budget: Budget, among: Mask
) -> gpd.GeoDataFrame:
    """The first few schemes that these segments make, in the candidates' order."""
    rank = _first_ranks(candidates, among, MOST_RESERVES)
    return describe_schemes(candidates, rank, catalogue, budget).schemes[PLACE_COLUMNS]


def places_to_look_at(
    candidates: Candidates, catalogue: pd.DataFrame, budget: Budget, among: Mask
) -> gpd.GeoDataFrame:
    """The same, with no works and no cost. `perhaps` names what the photos hint at, which is no finding."""
    rank = _first_ranks(candidates, among, MOST_TO_LOOK_AT)
    places = describe_schemes(candidates, rank, catalogue, budget).schemes[PLACE_COLUMNS]
    hints = _hints(candidates, rank).reindex(places["rank"], fill_value="")
    return places.assign(works="", cost=np.nan, perhaps=hints.to_numpy())


def _first_ranks(candidates: Candidates, among: Mask, most: int) -> Rows:
    rank = scheme_ranks(candidates, among, np.zeros_like(among))
    return np.where(rank <= most, rank, 0)


def _hints(candidates: Candidates, rank: Rows) -> pd.Series:
    """By rank, the labels of the likeliest problems that the planner has not dismissed there."""
    study, findings = candidates.study, candidates.findings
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
