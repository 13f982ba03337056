"""Chosen segments as schemes: their names, findings, works and photos."""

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
from streetsense.planning.candidates import Costing

COLUMNS = [
    *("rank", "name", "length_m", "findings", "works", "people", "cost", "district"),
    *("score", "low", "high", "standing", "evidence", "firmness", "holds", "walkers"),
    *("pinned", "note", "built", "photo", "segments", "source_id", "geometry"),
]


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

    It has `rank`, `finding`, `label`, `decision`, `counts`, `source`, `length_m`, the photos it is `seen_in`,
    the `photo` that shows it best (or -1), its `segments`, and the `doubt` for which it does not count.
    """
    found = candidates.findings
    found = found.assign(rank=rank[found["row"]]).query("rank > 0")
    found = found.join(candidates.rows["segment"], on="row").sort_values("certainty", ascending=False)
    table = found.groupby(["rank", "finding", "label", "decision", "counts", "doubt"], as_index=False).agg(
        source=("source", "min"),
        length_m=("extent_m", "sum"),
        seen_in=("seen_in", "sum"),
        photo=("photo", "first"),
        segments=("segment", list),
    )
    table["length_m"] = table["length_m"].replace(0, np.nan)
    return table.sort_values(
        ["rank", "counts", "length_m", "seen_in"], ascending=[True, False, False, False], ignore_index=True
    )


def scheme_works(costing: Costing, rank: Rows) -> pd.DataFrame:
    """A row for each work of each scheme: `rank`, the catalogue's columns, `quantity` and `cost`."""
    works = costing.works.assign(rank=rank[costing.works["row"]]).query("rank > 0")
    facts = {
        column: (column, "first") for column in ("finding", "unit", "unit_cost", "description", "source")
    }
    table = works.groupby(["rank", "work"], as_index=False, sort=False).agg(
        quantity=("quantity", "sum"), **facts
    )
    # Metres of work at a lone site are not known, which is not the same as none.
    table["quantity"] = table["quantity"].replace(0, np.nan)
    table["cost"] = table["quantity"] * table["unit_cost"]
    return table.sort_values("rank", kind="stable", ignore_index=True)


def scheme_table(
    candidates: Candidates, rank: Rows, findings: pd.DataFrame, works: pd.DataFrame, holds: Floats
) -> gpd.GeoDataFrame:
    """A row a scheme, with `COLUMNS`. `holds` is each segment's share of the redrawn plans."""
    rows = candidates.rows.assign(rank=rank, held=holds * candidates.rows["extent"])[rank > 0]
    by_scheme = rows.sort_values("length_m", ascending=False, kind="stable").groupby("rank")
    table = describe_places(candidates, rank - 1).rename(columns={"estimate": "score"})
    table.index = pd.RangeIndex(1, len(table) + 1, name="rank")
    members = [rows.index[at] for _, at in sorted(rows.groupby("rank").indices.items())]
    shapes = [shape_of(candidates.network, at) for at in members]
    ids = rows[["rank"]].join(candidates.network.segments["source_id"]).query("source_id != ''")
    table = table.assign(
        findings=_listed(findings[findings["counts"]], "label", table.index),
        works=_listed(works, "work", table.index),
        note=_listed(rows[rows["note"] != ""], "note", table.index),
        cost=works.groupby("rank")["cost"].sum(skipna=False),
        holds=by_scheme["held"].sum() / by_scheme["extent"].sum(),
        pinned=(rows["choice"] == "pinned").groupby(rows["rank"]).any(),
        built="",
        photo=_photos(candidates, rank, findings, table.index),
        segments=by_scheme["segment"].agg(list),
        source_id=_listed(ids, "source_id", table.index),
        geometry=gpd.GeoSeries(shapes, index=table.index, crs=WGS84),
    )
    return gpd.GeoDataFrame(table.round({"people": 0, "holds": 2}).reset_index()[COLUMNS], crs=WGS84)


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
