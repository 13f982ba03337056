"""Chosen segments as schemes: their names, findings, works and photos."""

from collections import defaultdict
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.candidates import Candidates, describe_places
from streetsense.estimation import verdicts
from streetsense.geo.projection import WGS84
from streetsense.inspection.seen import photo_segments
from streetsense.network.spots import shape_of
from streetsense.network.stretches import linked_groups
from streetsense.network.walkways import Floats, Rows
from streetsense.planning.naming import named_after, scheme_names
from streetsense.planning.plans import Budget
from streetsense.planning.quantities import SITE_VISIT, segment_works
from streetsense.planning.sums import line_cost

COLUMNS = [
    *("rank", "name", "length_m", "findings", "works", "people", "cost", "district"),
    *("score", "low", "high", "standing", "evidence", "firmness", "holds", "walkers"),
    *("pinned", "note", "built", "photo", "segments", "source_id", "geometry"),
]


@dataclass(frozen=True)
class Schemes:
    """The three tables that a `Plan` has by these names."""

    schemes: gpd.GeoDataFrame
    findings: pd.DataFrame
    works: pd.DataFrame


def scheme_ranks(candidates: Candidates, chosen: NDArray[np.bool_], pinned: NDArray[np.bool_]) -> Rows:
    """Each segment's scheme, from 1 and in the candidates' order; 0 if it is not chosen.

    A scheme is a candidate or a part of one, or a length of street that the planner pinned.
    """
    candidate = candidates.rows["candidate"].to_numpy()
    one, other = candidates.pairs.T
    is_one_candidate = (candidate[one] == candidate[other]) & (candidate[one] >= 0)
    is_one_pin = pinned[one] & pinned[other] & ~candidates.network.is_lone[one]
    links = candidates.pairs[chosen[one] & chosen[other] & (is_one_candidate | is_one_pin)]
    scheme = linked_groups(links, len(chosen))
    turn = pd.Series(np.where(candidate >= 0, candidate, np.inf)[chosen]).groupby(scheme[chosen]).min()
    return np.asarray(turn.sort_values(kind="stable").index.get_indexer(scheme) + 1, np.intp)


def scheme_findings(candidates: Candidates, rank: Rows) -> pd.DataFrame:
    """A row for each finding of each scheme and what was decided of it, the longest first.

    It has `rank`, `finding`, `label`, `decision`, `counts`, `source`, `taught`, `length_m`, the photos it is
    `seen_in`, the `photo` that shows it best (or -1), its `segments`, and the `doubt` for which it does not
    count.
    """
    found = candidates.findings
    found = found.assign(rank=rank[found["row"]]).query("rank > 0")
    found = found.join(candidates.rows["segment"], on="row").sort_values("certainty", ascending=False)
    table = found.groupby(["rank", "finding", "label", "decision", "counts", "doubt"], as_index=False).agg(
        source=("source", "min"),
        taught=("taught", "any"),
        length_m=("extent_m", "sum"),
        seen_in=("seen_in", "sum"),
        photo=("photo", "first"),
        segments=("segment", list),
    )
    table["length_m"] = table["length_m"].replace(0, np.nan)
    return table.sort_values(
        ["rank", "counts", "length_m", "seen_in"], ascending=[True, False, False, False], ignore_index=True
    )


def describe_schemes(
    candidates: Candidates, rank: Rows, catalogue: pd.DataFrame, budget: Budget, holds: Floats | None = None
) -> Schemes:
    """The tables for any groups of segments. `rank` is each segment's scheme, or 0 for none; it may skip.

    `holds` is each segment's share of the redrawn plans, if that is known.
    """
    needs = segment_works(candidates, catalogue, rank - 1)
    findings = scheme_findings(candidates, rank)
    works = _scheme_works(needs, rank, catalogue)
    rows = candidates.rows.assign(
        rank=rank, cost=np.bincount(needs["row"], needs["cost"].fillna(0), len(rank))
    )
    rows["held"] = rows["extent"] * (np.nan if holds is None else holds)
    return Schemes(_scheme_table(candidates, rows, findings, works, budget), findings, works)


def cost_of_schemes(candidates: Candidates, rank: Rows, catalogue: pd.DataFrame) -> float:
    """The sum of the costs that `describe_schemes` would give, which is far quicker to find."""
    needs = segment_works(candidates, catalogue, rank - 1)
    return float(_scheme_works(needs, rank, catalogue)["cost"].sum())


def _scheme_works(needs: pd.DataFrame, rank: Rows, catalogue: pd.DataFrame) -> pd.DataFrame:
    """A row for each work of each scheme. One that has none is to be visited, which takes no money."""
    facts = {
        column: (column, "first") for column in ("finding", "unit", "unit_cost", "description", "source")
    }
    needs = needs.assign(rank=rank[needs["row"]])
    table = needs.groupby(["rank", "work"], as_index=False, sort=False).agg(
        quantity=("quantity", "sum"), provisional=("provisional", "any"), **facts
    )
    visits = pd.DataFrame({"rank": np.setdiff1d(rank[rank > 0], table["rank"]), **SITE_VISIT})
    visits["unit_cost"] = 0.0 if catalogue["unit_cost"].notna().any() else np.nan
    table = pd.concat([table, visits], ignore_index=True) if len(visits) else table
    table = table.assign(quantity=table["quantity"].round().clip(lower=1), lump_sum=np.nan)
    table["cost"] = line_cost(table["quantity"], table["unit_cost"], table["lump_sum"])
    return table.sort_values("rank", kind="stable", ignore_index=True)


def _scheme_table(
    candidates: Candidates, rows: pd.DataFrame, findings: pd.DataFrame, works: pd.DataFrame, budget: Budget
) -> gpd.GeoDataFrame:
    """`rows` is the candidates' own, with each segment's `rank`, `cost` and `held` metres."""
    rank = rows["rank"].to_numpy()
    whole_need = rows["need"].sum()
    rows = rows[rank > 0]
    ranks = pd.Index(np.unique(rows["rank"]), name="rank")
    by_scheme = rows.sort_values("length_m", ascending=False, kind="stable").groupby("rank")
    group = ranks.get_indexer(rank)
    main_findings = named_after(candidates, rank, findings[findings["counts"]])
    names = scheme_names(candidates.study, candidates.network, group, main_findings)
    table = describe_places(candidates, group, names).rename(columns={"estimate": "score"})
    table.index = ranks
    members = [rows.index[at] for _, at in sorted(rows.groupby("rank").indices.items())]
    shapes = [shape_of(candidates.network, at) for at in members]
    ids = rows[["rank"]].join(candidates.network.segments["source_id"]).query("source_id != ''")
    # In money, the priced works take their part of the budget while another waits for its price.
    costs = works.groupby("rank")["cost"].sum(skipna=budget.is_money, min_count=1)
    table = table.assign(
        findings=_listed(findings[findings["counts"]], "label", ranks),
        works=_listed(works, "work", ranks),
        note=_listed(rows[rows["note"] != ""], "note", ranks),
        cost=costs,
        holds=by_scheme["held"].sum(skipna=False) / by_scheme["extent"].sum(),
        pinned=(rows["choice"] == "pinned").groupby(rows["rank"]).any(),
        built="",
        photo=_photos(candidates, rank, findings, ranks),
        segments=by_scheme["segment"].agg(list),
        source_id=_listed(ids, "source_id", ranks),
        share=by_scheme["need"].sum() / (whole_need or 1),
        districts=_district_parts(rows, budget),
        geometry=gpd.GeoSeries(shapes, index=ranks, crs=WGS84),
    )
    table = table.round({"people": 0, "holds": 2}).reset_index()
    return gpd.GeoDataFrame(table[[*COLUMNS[:-1], "share", "districts", "geometry"]], crs=WGS84)


def _district_parts(rows: pd.DataFrame, budget: Budget) -> pd.Series:
    """For each scheme, the part of it in each district: by where its money goes, or else by its length."""
    has_cost = rows.groupby("rank")["cost"].transform("sum", skipna=False) > 0
    weight = rows["cost"].where(has_cost & budget.is_money, rows["extent"])
    weight /= weight.groupby(rows["rank"]).transform("sum")
    parts: dict[int, dict[str, float]] = defaultdict(dict)
    for (rank, district), part in weight.groupby([rows["rank"], rows["district"]]).sum().items():
        if part > 0:
            parts[rank][district] = part
    return pd.Series(parts, dtype=object)


def with_standings(schemes: pd.DataFrame, typical: float, direction: int) -> pd.DataFrame:
    """The schemes of a saved plan. One from before outings were counted gets a `standing` from its range."""
    if "standing" in schemes:
        return schemes
    misses_typical = (schemes["low"] > typical) | (schemes["high"] < typical)
    is_worse = direction * (typical - schemes["score"]) > 0
    standing = verdicts.standings(is_worse, misses_typical, schemes["firmness"] == "Firmly")
    standing = np.where(schemes["score"].isna(), verdicts.NO_DATA, standing)
    return schemes.assign(standing=standing, evidence=verdicts.UNKNOWN_OUTINGS)


def _listed(table: pd.DataFrame, column: str, ranks: pd.Index) -> pd.Series:
    texts = table.drop_duplicates(["rank", column])
    joined_up = (texts[column].astype("str") + "; ").groupby(texts["rank"]).sum().str.removesuffix("; ")
    return joined_up.reindex(ranks, fill_value="").astype("str")


def _photos(candidates: Candidates, rank: Rows, findings: pd.DataFrame, ranks: pd.Index) -> pd.Series:
    """The photo of a scheme's main finding. Else the most like its others, as the worst is often a mishap."""
    shown = findings[findings["counts"] & (findings["photo"] >= 0)].groupby("rank")["photo"].first()
    study = candidates.study
    if study.has_photos:
        of_photo = np.append(rank, 0)[photo_segments(study, candidates.network)]
        counted = np.flatnonzero(of_photo > 0)
        vectors = pd.DataFrame(study.embeddings[counted].astype(np.float32), counted)
        likeness = (vectors * vectors.groupby(of_photo[counted]).transform("mean")).sum(axis=1)
        shown = shown.combine_first(likeness.groupby(of_photo[counted]).idxmax())
    return shown.reindex(ranks).fillna(-1).astype(int)
