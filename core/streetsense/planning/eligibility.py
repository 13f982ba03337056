"""Which candidates are poor enough to spend on, and which of them make one place."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.analysis.candidates import LONGEST_METRES, SHORTEST_METRES, Candidates
from streetsense.analysis.causes import OUTWEIGHED
from streetsense.estimation import verdicts
from streetsense.estimation.summaries import summarise
from streetsense.inspection.seen import FEW_PHOTOS
from streetsense.measures.findings import COMMONPLACE
from streetsense.network.stretches import WIDEST_PLACE_METRES, adjoining_pairs
from streetsense.network.walkways import Rows

Mask = NDArray[np.bool_]
# In standard deviations of the study's estimates, below the typical street. Scores that are spread normally
# put three streets in ten below the first, one in six below the second, and one in forty below the third.
POOR = 0.5
VERY_POOR = 1.0
EXTREMELY_POOR = 2.0
# Where streets hardly differ their estimates hardly spread, and any scrap of noise would look poor.
_LEAST_SHARE_OF_SITES_SPREAD = 0.5
_SAME_PLACE_METRES = WIDEST_PLACE_METRES / 2


def poorness(candidates: Candidates) -> pd.DataFrame:
    """For each segment, its candidate's `gap` in standard deviations, and whether that `is_clear`.

    A gap is clear if the candidate's 80% range lies wholly on the poor side of the typical street.
    """
    rows = candidates.rows
    shortfalls = candidates.shortfalls
    places = summarise(shortfalls.estimates, rows["candidate"].to_numpy())
    sites_spread = np.nanstd(shortfalls.goal.score(candidates.study.sites))
    spread = max(rows["estimate"][rows["walkable"]].std(ddof=0), _LEAST_SHARE_OF_SITES_SPREAD * sites_spread)
    places = places.reindex(rows["candidate"]).set_axis(rows.index)
    gap = (places["estimate"] - shortfalls.estimates.typical).abs() / spread
    is_clear = places["standing"].isin([verdicts.WORSE, verdicts.LIKELY_WORSE])
    return pd.DataFrame({"gap": gap.fillna(0), "is_clear": is_clear})


def is_poor_enough(candidates: Candidates, gap: pd.Series) -> Mask:
    """Whether each segment's candidate is poor enough for money, given what its causes rest on.

    The weaker the cause, the worse the place must be. Weakest is a commonplace finding at a few sites, since
    an ordinary street in bad light looks just so. If the goal is mainly safety, commonplace findings alone
    are never enough: the places that they picked out were mostly ordinary, or poor for another reason.
    """
    causes = candidates.findings[candidates.findings["counts"]]
    candidate = candidates.rows["candidate"]
    of_site = candidates.network.of_site
    sites = pd.Series(np.bincount(of_site[of_site >= 0], minlength=len(candidate)))
    vouched_for = causes["row"][(causes["source"] != "photo") | causes["is_vouched"]]
    is_vouched_for = np.isin(candidate, candidate[vouched_for])
    is_well_seen = sites.groupby(candidate).transform("sum") > FEW_PHOTOS
    shares = candidates.shortfalls.goal.shares
    is_for_safety = max(shares, key=shares.__getitem__) == "safe"
    if_commonplace = np.inf if is_for_safety else np.where(is_well_seen, VERY_POOR, EXTREMELY_POOR)
    least = np.select([is_vouched_for, has_telling_cause(candidates)], [POOR, VERY_POOR], if_commonplace)
    return np.asarray(gap >= least)


def has_telling_cause(candidates: Candidates) -> Mask:
    """Whether each segment's candidate has a cause that is more than commonplace."""
    causes = candidates.findings[candidates.findings["counts"]]
    candidate = candidates.rows["candidate"]
    return np.isin(candidate, candidate[causes["row"][~causes["finding"].isin(COMMONPLACE)]])


def with_priced_causes(candidates: Candidates, catalogue: pd.DataFrame) -> Candidates:
    """A commonplace finding gives way to a more telling one only once a work for that one has a price."""
    findings = candidates.findings
    is_priced = findings["finding"].isin(catalogue["finding"][catalogue["unit_cost"].notna()])
    is_provided_for = findings["row"].isin(findings["row"][findings["counts"] & is_priced])
    stands_in = (findings["doubt"] == OUTWEIGHED) & is_priced & ~is_provided_for
    findings = findings.assign(
        counts=findings["counts"] | stands_in, doubt=findings["doubt"].mask(stands_in, "")
    )
    return replace(candidates, findings=findings)


def pinned_segments(candidates: Candidates, is_poor: Mask) -> Mask:
    """Those that every plan takes. A pin on part of a poor place holds for the whole of it."""
    candidate = candidates.rows["candidate"].to_numpy()
    is_marked = (candidates.rows["choice"] == "pinned").to_numpy()
    is_place = (is_poor | candidates.network.is_lone) & (candidate >= 0)
    return np.asarray(is_marked | np.isin(candidate, candidate[is_marked & is_place]))


def first_of_place(candidates: Candidates) -> Rows:
    """For a lone site in a candidate, the row of that candidate's first site. For all else, its own row."""
    rows = candidates.rows
    first = rows.index.to_series().groupby(rows["candidate"]).transform("first")
    return np.where(candidates.network.is_lone & (rows["candidate"] >= 0), first, rows.index)


def with_like_neighbours_joined(candidates: Candidates, is_eligible: Mask) -> Candidates:
    """Candidates that adjoin on one street and share a cause become one: a wall or a subway is one job.

    Scraps and lone sites also join those of another street.
    """
    rows = candidates.rows
    is_lone = candidates.network.is_lone
    on_lines = adjoining_pairs(
        rows.assign(street=0, spot=False, level=0), candidates.middles, is_eligible & ~is_lone
    )
    lone = np.flatnonzero(is_eligible & is_lone)
    near = scipy.spatial.KDTree(candidates.middles[lone]).query_pairs(
        _SAME_PLACE_METRES, output_type="ndarray"
    )
    pairs = pd.DataFrame(np.r_[on_lines, lone[near]], columns=["row", "other"])
    causes = candidates.findings.loc[candidates.findings["counts"], ["row", "finding"]]
    pairs = pairs.merge(causes).merge(causes.rename(columns={"row": "other"}))[["row", "other"]].to_numpy()

    candidate = rows["candidate"].to_numpy()
    metres = np.bincount(candidate + 1, rows["extent"].where(is_eligible, 0))[1:]
    street = rows["street"].to_numpy()[pairs]
    is_scrap = metres[candidate[pairs]] < SHORTEST_METRES
    pairs = pairs[(street[:, 0] == street[:, 1]) | is_scrap.any(axis=1) | is_lone[pairs[:, 0]]]
    joined = np.arange(len(metres))
    for one, other in np.unique(np.sort(candidate[pairs]), axis=0):
        first, second = sorted(joined[[one, other]])
        if first != second and metres[first] + metres[second] <= LONGEST_METRES:
            joined[joined == second] = first
            metres[first] += metres[second]
    rows = rows.assign(candidate=np.append(joined, -1)[candidate])
    return replace(candidates, rows=rows, pairs=np.r_[candidates.pairs, pairs])
