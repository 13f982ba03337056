"""Values for each district or street, with counts and intervals."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.features import is_workable, require_workable
from streetsense.analysis.named_places import COLUMNS, district_names, outlines, own_names
from streetsense.analysis.stats import drives as driving
from streetsense.analysis.stats.bootstrap import FEWEST_SITES, Estimate, block_means, blocks_for_mean
from streetsense.errors import NotEnoughDataError, check_choice
from streetsense.network.segments import study_network
from streetsense.study.formats.columns import counted
from streetsense.study.schema import LAYERS
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd

# The share of verdicts that may be false, over all of a study's districts.
FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True)
class Places:
    """The named shapes of a layer, or the names in a study's own column. One name is one place.

    The tables have a row a name and a column a measure. `errors` and `freedom` come from spatial blocks, and
    do not yet allow for drives. They and `means` are NaN for a place with too few sites.
    """

    names: list[str]
    of_site: NDArray[np.int32]  # each site's position in `names`, or -1
    sites: pd.DataFrame
    means: pd.DataFrame
    errors: pd.DataFrame
    freedom: pd.DataFrame
    blocks: NDArray[np.int8]  # each site's block within its place


def too_few(*studies: Study) -> str:
    """Why a place has no value, in terms of what its study is made of."""
    return f"not enough {'photos' if all(study.has_photos for study in studies) else 'sites'}"


def place_kinds(study: Study) -> list[str]:
    """The kinds of place that a study has, as a layer or by name in a column."""
    return [kind for kind in LAYERS if has_layer(study, kind) or own_names(study, kind) is not None]


def has_layer(study: Study, kind: str) -> bool:
    check_choice(kind, LAYERS, "kind of place")
    return getattr(study, LAYERS[kind]) is not None


def _names_in_column(study: Study, kind: str) -> pd.Series:
    names = own_names(study, kind)
    if names is None:
        raise NotEnoughDataError(
            f"{study.name} has no {kind} yet: add a layer of them, or a column called {COLUMNS[kind]}."
        )
    return names


def layer_of(study: Study, kind: str) -> "gpd.GeoDataFrame":
    """The study's districts or streets. Without a layer, rough outlines of those that its sites name."""
    if not has_layer(study, kind):
        return outlines(study, _names_in_column(study, kind), kind)
    layer = study_network(study).table if kind == "streets" else getattr(study, LAYERS[kind])
    if (layer["name"] == "").all():
        return layer.assign(name=[f"Line {number + 1}" for number in range(len(layer))])
    return layer


@stored(version=3, depends_on=["areas", study_network])
def study_places(study: Study, kind: str = "districts", *, progress: Progress = silent) -> Places:
    """Every measure of every district or street."""
    progress(0, f"Finding the {kind} of the sites")
    if not has_layer(study, kind):
        found = named = _names_in_column(study, kind)
    elif kind == "districts":
        layer = layer_of(study, kind)
        found, named = district_names(study.sites, layer), layer["name"]
    else:
        named = layer_of(study, kind)["name"]
        found = named.reindex(study_network(study).of_site)
    names = pd.Index(sorted(set(named.dropna()) - {""}), dtype="str", name="name")
    of_site = names.get_indexer(found).astype(np.int32)
    if (of_site < 0).all():
        raise NotEnoughDataError(
            f"No site of {study.name} lies in or near these {kind}: add a layer that covers the study."
        )
    values = study.sites[study.measures].to_numpy(dtype=float, na_value=np.nan)
    values = np.where([is_workable(study.sites[column]) for column in study.measures], values, np.nan)
    means, errors, freedom = np.full((3, len(names), values.shape[1]), np.nan, dtype=np.float32)
    counts, blocks = np.zeros(means.shape, dtype=np.int32), np.zeros(len(values), dtype=np.int8)
    has_drives = driving.drives_differ(driving.drives_of(study.sites))
    for place, rows in pd.Series(of_site).groupby(of_site).indices.items():
        if place >= 0:
            progress(0.3 + 0.7 * place / len(names), "Working out intervals")
            estimate = block_means(study.xy[rows], values[rows])
            counts[place] = np.isfinite(values[rows]).sum(axis=0)
            errors[place], freedom[place] = estimate.error, estimate.freedom
            means[place] = np.where(np.isnan(estimate.error), np.nan, estimate.value)
            if has_drives and len(rows) >= FEWEST_SITES:
                blocks[rows] = blocks_for_mean(study.xy[rows])
    tables = {"sites": counts, "means": means, "errors": errors, "freedom": freedom}
    framed = {part: pd.DataFrame(table, names, study.measures) for part, table in tables.items()}
    return Places(names.tolist(), of_site, blocks=blocks, **framed)


def _beside_average(study: Study, places: Places, column: str) -> tuple[Estimate, NDArray[np.intp]]:
    """Each place's mean less the study's, allowing for drives; and how many drives saw each place."""
    values = study.sites[column].to_numpy(dtype=float, na_value=np.nan)
    known = np.isfinite(values)
    mean, error, freedom = (t[column].to_numpy(float) for t in (places.means, places.errors, places.freedom))
    gaps = Estimate(mean - values[known].mean(), error, freedom)
    drives = driving.shared_drives(driving.drives_of(study.sites)[known], int(known.sum()))
    weights = driving.averaging(places.of_site[known], len(mean))
    by_drive = weights @ driving.members(drives)
    if driving.drives_differ(drives):
        groups = driving.members(places.of_site[known] + 1)
        noise = driving.drive_noise(study.xy[known], values[known, None], drives, groups)
        exposure = driving.exposure(weights, drives, places.blocks[known].astype(np.intp))
        exposure["exposed"] = driving.exposure_beside_average(by_drive, drives)
        gaps = noise.widen(gaps, **exposure)
    return gaps, np.diff(by_drive.indptr)


def ranked_places(study: Study, places: Places, column: str) -> pd.DataFrame:
    """A row a place, the worst or lowest first: rank, name, sites, photos, mean, low, high, verdict.

    A study with drives also gets `drives`. Verdicts control false discoveries over all the places.
    """
    from scipy.stats import false_discovery_control

    study.require(column)
    require_workable(study.sites, column)
    measure, values = study.describe(column), study.sites[column].to_numpy(dtype=float, na_value=np.nan)
    gaps, drives = _beside_average(study, places, column)
    mean, margin = places.means[column].to_numpy(dtype=float), gaps.margin
    rated = ~np.isnan(mean)
    is_clear = rated.copy()
    is_clear[rated] = false_discovery_control(gaps.p[rated]) <= FALSE_DISCOVERIES
    least, most = measure.bounds or (-np.inf, np.inf)
    inside = (places.of_site >= 0) & np.isfinite(values)
    table = pd.DataFrame(
        {
            "name": places.names,
            "sites": places.sites[column].to_numpy(),
            "photos": np.bincount(places.of_site[inside], _photos(study)[inside], len(mean)).astype(int),
            "mean": mean,
            "low": np.maximum(mean - margin, least),
            "high": np.minimum(mean + margin, most),
            "verdict": np.select(
                [~rated, is_clear & (gaps.value < 0), is_clear & (gaps.value > 0)],
                [too_few(study), "below average", "above average"],
                "no clear difference",
            ),
        }
    )
    table = table.assign(drives=drives) if drives.any() else table
    table = table.sort_values(["mean", "sites"], ascending=[measure.good != "low", False], ignore_index=True)
    table.insert(0, "rank", pd.Series(table.index + 1, dtype="Int64").mask(table["mean"].isna()))
    return table


def with_shapes(study: Study, kind: str, table: pd.DataFrame) -> "gpd.GeoDataFrame":
    """A table that has `name`, with one geometry for each of its rows."""
    import geopandas as gpd

    layer = layer_of(study, kind)
    shapes = layer[layer["name"].isin(table["name"])].dissolve("name").geometry
    return gpd.GeoDataFrame(table, geometry=shapes.reindex(table["name"]).to_numpy(), crs=layer.crs)


def coverage_sentence(places: Places, kind: str, column: str) -> str:
    """How much of the study the layer covers, and how many places have a value."""
    inside, rated = int((places.of_site >= 0).sum()), int(places.means[column].notna().sum())
    belong, have = "belongs" if inside == 1 else "belong", "has" if rated == 1 else "have"
    return (
        f"{inside:,} of {counted(len(places.of_site), 'site')} {belong} to these {kind}. "
        f"{rated:,} of the {len(places.names):,} {have} the {FEWEST_SITES} sites needed for a value."
    )


def drives_sentence(table: pd.DataFrame) -> str:
    """For a table from `ranked_places`: where drives and places cannot be told apart, or ""."""
    alone = int((table.dropna(subset="mean").get("drives", pd.Series()) == 1).sum())
    if not alone:
        return ""
    return (
        f"{alone:,} of them {'was' if alone == 1 else 'were'} seen on one drive only. A place's own value "
        "can be told from a drive's camera, light and weather only where drives overlap."
    )


def _photos(study: Study) -> NDArray[np.float64]:
    return study.sites["photos"].to_numpy(dtype=float) if study.has_photos else np.zeros(len(study.sites))
