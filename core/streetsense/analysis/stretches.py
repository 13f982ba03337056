"""Segments that fall short, joined into stretches that could be treated together."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from streetsense.analysis.named_places import district_names, own_names
from streetsense.analysis.shortfalls import Shortfalls
from streetsense.estimation.estimates import RANGE_ERRORS
from streetsense.network.walkways import NEARBY_METRES, Floats, Rows
from streetsense.study.store import Study

LONGEST_METRES = 500.0
# A segment joins a stretch if it falls short by at least this share of what the stretch's worst does.
_LIKE_THE_WORST = 0.5


def join_stretches(shortfalls: Shortfalls, *, longest_metres: float = LONGEST_METRES) -> Rows:
    """Each segment's stretch, numbered from 0 by falling `need`; -1 if it has no shortfall.

    A stretch grows from its worst segment, through adjoining ones of the same name. Lone sites join the
    worst within 100 m.
    """
    rows = shortfalls.rows
    shortfall = rows["shortfall"].to_numpy()
    worst_first = np.argsort(-shortfall, kind="stable")[: np.count_nonzero(shortfall)]
    if shortfalls.lone_xy is None:
        groups = _along_streets(rows, worst_first, longest_metres)
    else:
        groups = _around_sites(shortfalls.lone_xy, shortfall, worst_first)
    stretch = np.full(len(rows), -1)
    for number, members in enumerate(groups):
        stretch[members] = number
    need = np.bincount(stretch[worst_first], rows["need"].to_numpy()[worst_first])
    return np.asarray(np.append(np.argsort(np.argsort(-need, kind="stable")), -1)[stretch])


def stretch_table(shortfalls: Shortfalls, stretch: Rows) -> pd.DataFrame:
    """A row for each stretch, indexed by its number. `stretch` may be any grouping of segments with data.

    It has `name`, `road_class`, `segments`, `length_m`, `sites`, `score` (their plain mean), `estimate`,
    `low`, `high`, `shortfall`, `people` (the mean along it), `need`, `worse_share` (of its length, with that
    verdict), `firmness`, and `worst_site`, a row of the study's sites.
    """
    rows = shortfalls.rows.assign(stretch=stretch, is_worse=shortfalls.rows["verdict"] == "worse")
    rows = rows[stretch >= 0].sort_values("need", ascending=False, kind="stable")
    table = rows.groupby("stretch").agg(
        name=("name", "first"),
        road_class=("road_class", "first"),
        segments=("segment", "size"),
        length_m=("length_m", "sum"),
        need=("need", "sum"),
    )
    metres = rows["length_m"] if shortfalls.lone_xy is None else pd.Series(1.0, rows.index)
    share = metres / metres.groupby(rows["stretch"]).transform("sum")
    # Adjoining segments share their drives, so their errors are taken to agree.
    means = rows[["estimate", "error", "shortfall", "people", "is_worse"]].mul(share, axis=0)
    means = means.groupby(rows["stretch"]).sum(min_count=1).rename(columns={"is_worse": "worse_share"})
    reach = RANGE_ERRORS * means.pop("error")
    sites = stretch_sites(shortfalls, stretch).reset_index().groupby("stretch")
    sites = sites.agg(sites=("score", "size"), score=("score", "mean"), worst_site=("index", "first"))
    # Only verdicts allow for having picked the worst of many.
    firmness = np.select([means["worse_share"] >= 0.5, means["worse_share"] > 0], ["Firmly", "Probably"], "")
    return table.join([sites, means]).assign(
        low=means["estimate"] - reach,
        high=means["estimate"] + reach,
        firmness=np.where(firmness == "", "Possibly", firmness),
    )


def stretch_sites(shortfalls: Shortfalls, stretch: Rows) -> pd.DataFrame:
    """The `stretch` and `score` of the sites that count in one, worst first, by their rows in the study."""
    sites = pd.DataFrame(
        {"stretch": np.append(stretch, -1)[shortfalls.of_site], "score": shortfalls.site_scores}
    )
    sites = sites[sites["stretch"] >= 0].dropna()
    return sites.sort_values("score", ascending=shortfalls.direction > 0, kind="stable")


def stretch_labels(study: Study, names: list[str], worst_sites: list[int]) -> list[str]:
    """Such as "High Street, Docks". A stretch with no name and no district goes by its coordinates."""
    sites = study.sites.iloc[worst_sites]
    streets, districts = (
        [""] * len(sites) if own is None else own.iloc[worst_sites].tolist()
        for own in (own_names(study, "streets"), own_names(study, "districts"))
    )
    if study.areas is not None:
        districts = district_names(sites, study.areas).tolist()
    parts = zip(names, streets, districts, sites["lat"], sites["lon"], strict=True)
    return [
        ", ".join(filter(None, (name or street, district))) or f"Near {lat:.4f}, {lon:.4f}"
        for name, street, district, lat, lon in parts
    ]


def _along_streets(rows: pd.DataFrame, worst_first: Rows, longest_metres: float) -> Iterator[list[int]]:
    shortfall, length = rows["shortfall"].tolist(), rows["length_m"].tolist()
    # Unnamed segments are of one street if they are of one class.
    street = rows["name"].where(rows["name"] != "", "\0" + rows["road_class"]).factorize()[0].tolist()
    ends = rows[["start", "end"]].to_numpy().tolist()
    meeting = defaultdict(list)
    for row in worst_first.tolist():
        for node in ends[row]:
            meeting[street[row], node].append(row)
    taken: set[int] = set()
    for worst in worst_first.tolist():
        if worst in taken:
            continue
        members, metres, least = [worst], length[worst], _LIKE_THE_WORST * shortfall[worst]
        taken.add(worst)
        for member in members:
            for row in (row for node in ends[member] for row in meeting[street[worst], node]):
                if (
                    row not in taken
                    and shortfall[row] >= least
                    and metres + length[row] <= longest_metres + 1
                ):
                    taken.add(row)
                    members.append(row)
                    metres += length[row]
        yield members


def _around_sites(xy: Floats, shortfall: Floats, worst_first: Rows) -> Iterator[list[int]]:
    from scipy.spatial import KDTree

    tree, is_free = KDTree(xy), shortfall > 0
    for worst in worst_first:
        if is_free[worst]:
            near = np.array(tree.query_ball_point(xy[worst], NEARBY_METRES))
            near = near[is_free[near] & (shortfall[near] >= _LIKE_THE_WORST * shortfall[worst])]
            is_free[near] = False
            yield near.tolist()
