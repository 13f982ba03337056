"""Chosen segments as schemes: their names, findings, works and photos."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.analysis.stretches import stretch_table
from streetsense.geo.projection import WGS84
from streetsense.inspection.findings import PROBLEMS, photo_segments
from streetsense.network.spots import shape_of
from streetsense.network.walkways import Floats, Rows
from streetsense.planning.candidates import Ground, joined

COLUMNS = [
    *("rank", "name", "length_m", "findings", "works", "people", "cost", "district"),
    *(
        "score",
        "low",
        "high",
        "firmness",
        "holds",
        "pinned",
        "note",
        "built",
        "photo",
        "segments",
        "geometry",
    ),
]
_LONGEST_METRES = 800.0


def scheme_ranks(ground: Ground, chosen: NDArray[np.bool_]) -> Rows:
    """Each segment's scheme, from 1 for that with most need; 0 if it is not chosen."""
    return joined(ground, chosen.astype(float), _LONGEST_METRES) + 1


def scheme_findings(ground: Ground, rank: Rows) -> pd.DataFrame:
    """A row for each finding of each scheme and what was decided of it, the longest first.

    It has `rank`, `finding`, `label`, `decision`, `counts`, `source`, `length_m`, the photos it is `seen_in`,
    the `photo` that shows it best (or -1), its `segments`, and the `doubt` for which it does not count.
    """
    found = ground.findings
    found = found.assign(rank=rank[found["row"]]).query("rank > 0")
    found = found.join(ground.rows[["metres", "segment"]], on="row").sort_values("certainty", ascending=False)
    table = found.groupby(["rank", "finding", "decision", "counts", "doubt"], as_index=False).agg(
        source=("source", "min"),
        length_m=("metres", "sum"),
        seen_in=("seen_in", "sum"),
        photo=("photo", "first"),
        segments=("segment", list),
    )
    table["label"] = table["finding"].map(PROBLEMS).astype("str")
    return table.sort_values(
        ["rank", "counts", "length_m"], ascending=[True, False, False], ignore_index=True
    )


def scheme_works(ground: Ground, rank: Rows) -> pd.DataFrame:
    """A row for each work of each scheme: `rank`, the catalogue's columns, `quantity` and `cost`."""
    works = ground.works.assign(rank=rank[ground.works["row"]]).query("rank > 0")
    facts = {
        column: (column, "first") for column in ("finding", "unit", "unit_cost", "description", "source")
    }
    table = works.groupby(["rank", "work"], as_index=False, sort=False).agg(
        quantity=("quantity", "sum"), **facts
    )
    table["cost"] = table["quantity"] * table["unit_cost"]
    return table.sort_values("rank", kind="stable", ignore_index=True)


def scheme_table(
    ground: Ground, rank: Rows, findings: pd.DataFrame, works: pd.DataFrame, holds: Floats
) -> gpd.GeoDataFrame:
    """A row a scheme, with `COLUMNS`. `holds` is each segment's share of the redrawn plans."""
    rows = ground.rows.assign(rank=rank, held=holds * ground.rows["metres"])[rank > 0]
    by_scheme = rows.sort_values("metres", ascending=False, kind="stable").groupby("rank")
    table = by_scheme.agg(
        name=("name", "first"),
        length_m=("metres", "sum"),
        district=("district", "first"),
        held=("held", "sum"),
        segments=("segment", list),
    )
    figures = stretch_table(ground.shortfalls, np.where(rank > 0, rank, -1))
    members = [rows.index[at] for _, at in sorted(rows.groupby("rank").indices.items())]
    shapes = [shape_of(ground.network, at) for at in members]
    table = table.join(figures[["people", "estimate", "low", "high", "firmness"]]).assign(
        findings=_listed(findings[findings["counts"]], "label", table.index),
        works=_listed(works, "work", table.index),
        note=_listed(rows[rows["note"] != ""], "note", table.index),
        cost=by_scheme["price"].sum(skipna=False),
        holds=table["held"] / table["length_m"],
        pinned=(rows["choice"] == "pinned").groupby(rows["rank"]).any(),
        built="",
        photo=_photos(ground, rank, findings, table.index),
        name=_names(ground, rows, table["name"], shapes),
        geometry=gpd.GeoSeries(shapes, index=table.index, crs=WGS84),
    )
    table = table.rename(columns={"estimate": "score"}).round({"people": 0, "holds": 2}).reset_index()
    return gpd.GeoDataFrame(table[COLUMNS], crs=WGS84)


def _listed(table: pd.DataFrame, column: str, ranks: pd.Index) -> pd.Series:
    texts = table.drop_duplicates(["rank", column])
    joined_up = (texts[column].astype("str") + "; ").groupby(texts["rank"]).sum().str.removesuffix("; ")
    return joined_up.reindex(ranks, fill_value="").astype("str")


def _photos(ground: Ground, rank: Rows, findings: pd.DataFrame, ranks: pd.Index) -> pd.Series:
    """The photo of a scheme's main finding. Else the most like its others, as the worst is often a mishap."""
    shown = findings[findings["counts"] & (findings["photo"] >= 0)].groupby("rank")["photo"].first()
    study = ground.study
    if study.has_photos:
        of_photo = np.append(rank, 0)[photo_segments(study, ground.network)]
        counted = np.flatnonzero(
            (of_photo > 0) & np.isfinite(ground.shortfalls.site_scores[study.photo_sites])
        )
        vectors = pd.DataFrame(study.embeddings[counted].astype(np.float32), counted)
        likeness = (vectors * vectors.groupby(of_photo[counted]).transform("mean")).sum(axis=1)
        shown = shown.combine_first(likeness.groupby(of_photo[counted]).idxmax())
    return shown.reindex(ranks).fillna(-1).astype(int)


def _names(
    ground: Ground, rows: pd.DataFrame, streets: pd.Series, shapes: list[shapely.Geometry]
) -> pd.Series:
    """Schemes on one street are told apart by a street that meets each, and else by their rank."""
    nodes = ground.rows[ground.rows["name"] != ""].melt("name", ["start", "end"], value_name="node")
    own = rows.sort_values("need", ascending=False, kind="stable").melt(
        "rank", ["start", "end"], value_name="node"
    )
    met = own.merge(nodes, on="node")
    met = met[met["name"].to_numpy() != streets[met["rank"]].to_numpy()].groupby("rank")["name"].first()
    beside = met.reindex(streets.index).astype("str")
    middles = shapely.get_coordinates(shapely.point_on_surface(np.array(shapes, object)))
    spots = pd.Series([f"{lat:.4f}, {lon:.4f}" for lon, lat in middles], streets.index, "str")
    names = streets.mask(streets.duplicated(keep=False) & beside.notna(), streets + " at " + beside)
    names = names.mask(streets == "", "Near " + beside.fillna(spots))
    return names.mask(names.duplicated(keep=False), names + " (" + streets.index.astype("str") + ")")
