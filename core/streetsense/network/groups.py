"""How scores fall on kinds of street: by road class, and in low-income areas against the others."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy import special

from streetsense.errors import NotEnoughDataError, check_choice
from streetsense.geo.areas import holding_areas
from streetsense.network.drives import study_drives
from streetsense.network.segments import Network, study_network
from streetsense.network.walkways import Floats, Rows, segment_metres, segment_middles
from streetsense.study.store import Study

Grouping = Literal["road_class", "income"]
LOW_INCOME, OTHER = "low-income areas", "other areas"
# Sites of no known drive are taken to share one with all those in a square this wide.
_BLOCK_METRES = 500.0
_NEAREST_METRES = 300.0


def scores_by_group(study: Study, column: str, by: Grouping) -> tuple[pd.DataFrame, str]:
    """`compare_groups` for one of the study's measures, and a sentence on what the groups are."""
    check_choice(by, get_args(Grouping), "grouping")
    study.require(column)
    network, values = study_network(study), study.sites[column].to_numpy(float, na_value=np.nan)
    if by == "income":
        groups, note = _income_groups(study, network)
    else:
        groups, note = (
            network.segments["road_class"].str.removesuffix("_link"),
            "Ramps count with their road.",
        )
        if (groups == "").all():
            raise NotEnoughDataError(
                f"{study.name} has no road classes: add streets from OpenStreetMap, or a file that has them.",
                command="layer",
            )
    table = compare_groups(study, network, values, groups)
    table[["low", "high"]] = table[["low", "high"]].clip(*study.describe(column).bounds or ())
    return table, note


def compare_groups(study: Study, network: Network, values: Floats, groups: pd.Series) -> pd.DataFrame:
    """A row a `group` of segments ("" is none): `segments`, `length_m`, `sites`, `drives`, and their `mean`
    by length with its 95% `low` and `high`; then its `gap` to all the others, `gap_low` and `gap_high`.

    The ranges come from leaving out one drive at a time, so a group that one drive saw has none. Segments'
    estimates are not used: they are drawn towards their neighbours, which would hide part of a gap.
    """
    label = np.append(groups.to_numpy(object), "")[network.of_site]
    used = np.flatnonzero((label != "") & np.isfinite(values))
    if not len(used):
        raise NotEnoughDataError(f"No site of {study.name} with a value stands on such a street: add photos.")
    segment, label, values = network.of_site[used], label[used], values[used]
    weights = segment_metres(study, network)[segment] / np.bincount(segment)[segment]
    known = study_drives(study).of_site[used]
    block = np.where(known[:, None] < 0, study.xy[used] // _BLOCK_METRES, 0)
    drive = np.unique(np.column_stack([known, block]), axis=0, return_inverse=True)[1].ravel()
    rows = []
    for name in pd.unique(label):
        inside = label == name
        mean, slips, freedom = _jackknife(values, weights * inside, drive)
        rest, rest_slips, rest_freedom = _jackknife(values, weights * ~inside, drive)
        reach, gap_reach = _reach(slips, freedom), _reach(slips - rest_slips, min(freedom, rest_freedom))
        own, gap = np.unique(segment[inside]), mean - rest
        rows.append(
            {"group": name, "segments": len(own), "length_m": network.segments["length_m"].iloc[own].sum()}
            | {"sites": int(inside.sum()), "drives": len(np.unique(known[inside & (known >= 0)]))}
            | {"mean": mean, "low": mean - reach, "high": mean + reach}
            | {"gap": gap, "gap_low": gap - gap_reach, "gap_high": gap + gap_reach}
        )
    return pd.DataFrame(rows).sort_values("mean", ignore_index=True)


def _jackknife(values: Floats, weights: Floats, drive: Rows) -> tuple[float, Floats, float]:
    """A weighted mean, how it moves without each drive, and the degrees of freedom that the drives give."""
    weight, total = np.bincount(drive, weights), np.bincount(drive, weights * values)
    if np.count_nonzero(weight) < 2:
        return total.sum() / weight.sum() if weight.any() else np.nan, np.full(len(weight), np.nan), 0.0
    mean = total.sum() / weight.sum()
    without = (total.sum() - total) / (weight.sum() - weight)
    return mean, without - mean, max(weight.sum() ** 2 / (weight @ weight) - 1, 1)


def _reach(slips: Floats, freedom: float) -> float:
    return float(special.stdtrit(freedom, 0.975) * np.sqrt(slips @ slips)) if freedom else np.nan


def _income_groups(study: Study, network: Network) -> tuple[pd.Series, str]:
    from scipy.spatial import KDTree

    layer = study.people_layer("population")
    layer = None if layer is None else layer[layer["low_income"].notna() & (layer["people"] > 0)]
    if layer is None or layer.empty:
        raise NotEnoughDataError(
            f"Nothing says where incomes are low in {study.name}: add a population layer with that column.",
            command="layer",
        )
    middles = segment_middles(study, network)
    area = holding_areas(study.crs.shapes_in_metres(layer.geometry), middles)
    points = np.flatnonzero(layer.geom_type == "Point")
    if len(points):
        at = study.crs.to_metres(*layer.iloc[points].get_coordinates().to_numpy().T)
        gap, nearest = KDTree(at).query(middles)
        area = np.where((area < 0) & (gap <= _NEAREST_METRES), points[nearest], area)
    share = layer["low_income"].to_numpy()
    average = np.average(share, weights=layer["people"])
    counts = network.segments["walkable"] & (area >= 0)
    groups = pd.Series(np.where(share[area] > average, LOW_INCOME, OTHER)).where(counts, "")
    return groups, (
        f"Low-income areas are those where more than {average:.0%} of residents have a low income, which is "
        "the share around the study as a whole. Only walkable streets count."
    )
