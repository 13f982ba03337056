"""The places that fall short, in order of need. A plan chooses among them, and `priorities` lists them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.analysis.causes import with_causes_weighed
from streetsense.analysis.goals import Goal
from streetsense.analysis.place_names import place_names, segment_districts
from streetsense.analysis.shortfalls import Shortfalls, study_shortfalls
from streetsense.estimation import verdicts
from streetsense.estimation.summaries import summarise
from streetsense.grammar import counted
from streetsense.inspection.choices import built_segments, segment_choices
from streetsense.inspection.findings import segment_findings
from streetsense.inspection.seen import photo_segments
from streetsense.measures.amounts import metres
from streetsense.network.network import Network
from streetsense.network.stretches import WIDEST_PLACE_METRES, adjoining_pairs, grow_stretches
from streetsense.network.walkers import level_words
from streetsense.network.walkways import Floats, Rows, segment_middles
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent
from streetsense.vision.light import in_poor_light

LONGEST_METRES = 500.0
# A shorter stretch is left out, unless something more than a low estimate speaks for it.
SHORTEST_METRES = 40.0
# From middle to middle, this reaches the next segment, also on a carriageway that shares no junction with it.
_BESIDE_METRES = 150.0
# A segment's photos show the street if they have this share of the typical segment's road and footway in
# view.
_LEAST_GROUND = 0.25


@dataclass(frozen=True)
class Candidates:
    """`rows` is the shortfalls' table, with each segment's:

    - `candidate`: its stretch, numbered from 0 for that with most need a metre; -1 if it is in none;
    - `extent`: what it takes of a budget in metres. That is its length, and a place of lone sites takes the
      most that it can span;
    - `district`, the planner's `choice` and `note`, and `is_seen`: whether its photos show the street;
    - `in_poor_light`: whether most photos of its candidate are in glare or gloom;
    - `is_built`, by a saved plan. Neither that nor an excluded segment has any `need`.

    `pairs` are the rows that adjoin, among those that could be in a plan.
    """

    study: Study
    shortfalls: Shortfalls
    findings: pd.DataFrame
    rows: pd.DataFrame
    pairs: Rows
    middles: Floats

    @property
    def network(self) -> Network:
        return self.shortfalls.network


def find_candidates(
    study: Study, goal: Goal, *, with_motorways: bool = False, progress: Progress = silent
) -> Candidates:
    """Join the segments that fall short into stretches. Those excluded or built are left out."""
    shortfalls = study_shortfalls(study, goal, with_motorways=with_motorways, progress=progress)
    network = shortfalls.network
    goal = shortfalls.goal
    findings = segment_findings(study, goal.direction * goal.score(study.sites))
    rows = shortfalls.rows.join(segment_choices(study, network))
    rows = rows.assign(district=segment_districts(study, network), is_seen=_is_seen(study, network))
    rows["is_built"] = built_segments(study, network)
    # A pin does not outlast the works, nor the finding that a place is no street.
    rows["choice"] = rows["choice"].where(rows["walkable"] & ~rows["is_built"], "open")
    is_settled = (rows["choice"] == "excluded") | rows["is_built"]
    rows["need"] = rows["need"].mask(is_settled, 0.0)

    is_short = ((rows["shortfall"] > 0) & ~is_settled & rows["is_seen"]).to_numpy()
    middles = segment_middles(study, network)
    pairs = adjoining_pairs(rows, middles, is_short | (rows["choice"] == "pinned").to_numpy())
    shortfall = rows["shortfall"].where(is_short, 0).to_numpy()
    lengths = rows["length_m"].to_numpy()
    stretch = grow_stretches(pairs, shortfall, lengths, middles, longest_metres=LONGEST_METRES)
    sites_in_place = np.where(stretch >= 0, np.bincount(stretch + 1)[stretch + 1], 1)
    rows["extent"] = np.where(network.is_lone, WIDEST_PLACE_METRES / sites_in_place, lengths)
    rows["candidate"] = _in_order_of_need(rows, findings, stretch, middles)
    rows["in_poor_light"] = _is_in_poor_light(study, network, rows["candidate"].to_numpy())
    findings = with_causes_weighed(study, network, findings, rows)
    return Candidates(study, shortfalls, findings, rows, pairs, middles)


def describe_places(candidates: Candidates, place: Rows, names: list[str] | None = None) -> pd.DataFrame:
    """A row for each place, which is any group of segments numbered from 0, or -1 for none.

    It has `name`, `district`, `length_m` (NaN for lone sites), `firmness`, `people` (the mean along it; NaN
    without counts), `walkers` (its level in words, or ""), and from the stored estimates `sites`, `estimate`,
    `low`, `high`, `standing` and `evidence`.
    """
    rows = candidates.rows.assign(place=place)[place >= 0]
    by_place = rows.sort_values("extent", ascending=False, kind="stable").groupby("place")
    figures = summarise(candidates.shortfalls.estimates, place)
    if names is None:
        names = place_names(candidates.study, candidates.network, place)
    is_worse = figures["standing"] == verdicts.WORSE
    is_partly_worse = figures["worse_share"] > 0
    return figures[["sites", "estimate", "low", "high", "standing", "evidence"]].assign(
        name=pd.array(names, dtype="str"),
        district=by_place["district"].first(),
        length_m=by_place["length_m"].sum().replace(0, np.nan),
        people=_mean_along(rows, "people"),
        walkers=pd.array(level_words(_mean_along(rows, "busyness")), dtype="str"),
        firmness=np.select([is_worse, is_partly_worse], ["Firmly", "Probably"], "Possibly"),
    )


def _mean_along(rows: pd.DataFrame, column: str) -> pd.Series:
    extent = rows["extent"].where(rows[column].notna())
    return (rows[column] * extent).groupby(rows["place"]).sum() / extent.groupby(rows["place"]).sum()


def passed_over_notes(candidates: Candidates) -> list[str]:
    """What falls short and is still no candidate, in words."""
    rows = candidates.rows
    notes = []
    if unseen := amount_of(rows[(rows["shortfall"] > 0) & ~rows["is_seen"]]):
        notes.append(f"Passed over, as the photos hardly show road or footway: {unseen}.")
    if excluded := amount_of(rows[rows["choice"] == "excluded"]):
        notes.append(f"You excluded {excluded}.")
    if built := amount_of(rows[rows["is_built"]]):
        notes.append(f"Left out, as a saved plan has it marked as built: {built}.")
    return notes


def amount_of(segments: pd.DataFrame) -> str:
    """Such as "400 m of street and 3 sites"; "" for no segments."""
    length = segments["length_m"].sum()
    lone = int((segments["source"] == "site").sum())
    parts = [f"{metres(length)} of street" if length else "", counted(lone, "site") if lone else ""]
    return " and ".join(filter(None, parts))


def _in_order_of_need(rows: pd.DataFrame, findings: pd.DataFrame, stretch: Rows, middles: Floats) -> Rows:
    """The stretches numbered by need a metre. A short one stays only on firm evidence, as a subway may."""
    counting = findings[findings["counts"]]
    is_mapped = rows.index.isin(counting["row"][counting["source"] != "photo"])
    street_metres = rows.groupby("street")["length_m"].transform("sum")
    is_sure = (
        rows["spot"]
        | (((rows["standing"] == verdicts.WORSE) | is_mapped) & ~_is_beside_worse(rows, middles))
        | ((rows["standing"] == verdicts.LIKELY_WORSE) & (street_metres < SHORTEST_METRES))
        | rows.index.isin(counting["row"][counting["is_vouched"]])
    )
    totals = rows[["need", "extent"]].assign(is_sure=is_sure).groupby(stretch).sum().drop(-1, errors="ignore")
    kept = totals[(totals["extent"] >= SHORTEST_METRES) | (totals["is_sure"] > 0)]
    order = (kept["need"] / kept["extent"]).sort_values(ascending=False, kind="stable").index
    return np.asarray(order.get_indexer(stretch), np.intp)


def _is_beside_worse(rows: pd.DataFrame, middles: Floats) -> NDArray[np.bool_]:
    """Whether a worse part of a segment's own street lies beside it. Alone, it would only use up a budget."""
    short = np.flatnonzero((rows["shortfall"] > 0) & (rows["length_m"] > 0))
    # Streets are a third axis, on which no two are near enough to pair.
    points = np.column_stack([middles, 2 * _BESIDE_METRES * rows["street"]])[short]
    one, other = short[scipy.spatial.KDTree(points).query_pairs(_BESIDE_METRES, output_type="ndarray")].T
    shortfall = rows["shortfall"].to_numpy()
    return np.asarray(rows.index.isin(np.where(shortfall[one] < shortfall[other], one, other)))


def _is_seen(study: Study, network: Network) -> NDArray[np.bool_]:
    """Close-ups of shop signs or of the sky score low, and say nothing of the street."""
    if not study.has_photos or not {"rv", "sv"} <= set(study.measures):
        return np.ones(len(network.segments), bool)
    ground = (study.sites["rv"] + study.sites["sv"]).groupby(network.of_site).median()
    return ~(ground.reindex(network.segments.index) < _LEAST_GROUND * ground.median()).to_numpy()


def _is_in_poor_light(study: Study, network: Network, candidate: Rows) -> NDArray[np.bool_]:
    """For each segment, whether most photos of its candidate are in glare or gloom."""
    if not study.has_findings:
        return np.zeros(len(candidate), bool)
    of_photo = np.append(candidate, -1)[photo_segments(study, network)]
    share = pd.Series(in_poor_light(study.embeddings)).groupby(of_photo).mean().drop(-1, errors="ignore")
    return np.isin(candidate, share.index[share > 1 / 2])
