"""Street types: sites grouped by what draws the eye, by what dominates the view, or by what drives safety."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense import measures
from streetsense.analysis import type_names
from streetsense.analysis.copies import copies_of
from streetsense.analysis.drivers import MOST_FEATURES, fit_drivers
from streetsense.analysis.features import (
    explainable_columns,
    explaining_columns,
    is_workable,
    require_workable,
    without_sources,
)
from streetsense.errors import InputError, NotEnoughDataError, check_choice
from streetsense.measures import colours
from streetsense.network.counting import counted_sites, left_out_digest
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent


@dataclass(frozen=True)
class Kind:
    """One way to sort streets. Without `columns`, it uses whatever numeric columns the study has."""

    label: str
    meaning: str
    count: int
    columns: tuple[str, ...] = ()


KindName = Literal["salient", "regions", "safety", "columns"]
KINDS = {
    "salient": Kind(
        "What draws the eye",
        "Sites grouped by the mix of elements in the part of the view that draws the eye.",
        6,
        measures.SALIENT_SHARES,
    ),
    "regions": Kind(
        "What dominates the view",
        "Sites grouped by how much of the view is greenery, sky, building, traffic, footway and road.",
        3,
        measures.INDICES[:7],
    ),
    "safety": Kind(
        "What makes it look safe",
        "Sites grouped by how much greenery, enclosure, mobility, walkability and openness each add to or "
        "take from their safety score.",
        4,
        ("gvi", *measures.STREET_FORM),
    ),
    "columns": Kind("Your own columns", "Sites grouped by the table's numeric columns, on equal terms.", 4),
}
MOST_TYPES = 10
FEWEST_SITES = 20
# K-means is fitted to this many sites at most, and the rest join the nearest type.
_MOST_CLUSTERED = 10_000
# Ward's method holds every pair of sites in memory.
_MOST_LINKED = 3000
_SITES_A_TYPE = 3
_BRANCHES_DRAWN = 30
# The sites nearest its centroid that are kept as a type's examples.
_TYPICAL_SITES = 12
# A column of the user's must vary even without this share of the sites at each end, and be this full.
_EXCEPTIONS_SHARE = 0.1
_LEAST_FILLED_SHARE = 0.5


@dataclass(frozen=True)
class Typology:
    """Sites sorted into named types. `labels` index `names`, and are -1 where a site lacks a value."""

    kind: str
    columns: list[str]
    names: list[str]
    labels: NDArray[np.int8]
    # A row a type, by name: the means of `columns`, then of the scores.
    profile: pd.DataFrame
    # For each type, the positions of the sites nearest its centroid.
    typical: list[NDArray[np.intp]]

    @property
    def sizes(self) -> NDArray[np.intp]:
        """How many sites each type holds."""
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self.names))

    @property
    def scores(self) -> list[str]:
        """The columns of `profile` that are outcomes, and played no part in the grouping."""
        return list(self.profile.columns[len(self.columns) :])

    @property
    def colours(self) -> dict[str, str]:
        """Each type's colour. Safety types are ordered, so theirs run from good to bad."""
        if self.kind == "safety":
            ramp = colours.Scale(0, len(self.names) - 1, colours.BAD_TO_GOOD[::-1])
            return dict(zip(self.names, ramp.hex(range(len(self.names))), strict=True))
        return type_names.type_colours(self.names)

    @property
    def site_types(self) -> pd.Categorical:
        """Each site's type by name."""
        return pd.Categorical.from_codes(self.labels, self.names)


@dataclass(frozen=True)
class TypeFit:
    """The groupings for every number of types, so that changing the number costs no fit."""

    kind: str
    columns: list[str]
    # A row for each number of types from 2 up, and a column a site.
    labels: NDArray[np.int8]
    # The share of the variation that is left within types, by their number: the elbow plot.
    unexplained: pd.Series
    # For hierarchical types, the `x` and `height` corners of each link at the top of the dendrogram.
    dendrogram: dict[str, list[list[float]]] | None

    @property
    def most_types(self) -> int:
        return len(self.labels) + 1

    def cut(self, sites: pd.DataFrame, count: int | None = None) -> Typology:
        """Name and describe `count` types (default: the paper's number) of the sites that were fitted."""
        count = min(KINDS[self.kind].count, self.most_types) if count is None else count
        if not 2 <= count <= self.most_types:
            raise InputError(f"These sites make from 2 to {self.most_types} types, not {count}.")
        return _described(self.kind, self.columns, sites, self.labels[count - 2])


def available_kinds(sites: pd.DataFrame) -> list[str]:
    """The typologies for which the sites have the columns."""
    found = [kind for kind in KINDS if KINDS[kind].columns and not _lacking(sites, kind)]
    return found or (["columns"] if len(_free_columns(sites)) >= 2 else [])


def default_kind(sites: pd.DataFrame) -> str:
    """The first kind for which the sites have the columns."""
    return next(iter(available_kinds(sites)), "columns")


def fit_types(
    sites: pd.DataFrame,
    xy: NDArray[np.float64] | None = None,
    *,
    kind: str = "salient",
    seed: int = 0,
    progress: Progress = silent,
) -> TypeFit:
    """Group the sites. Only the safety types need `xy`, to test their model on spatial blocks."""
    columns = _checked_columns(sites, kind)
    values = sites[columns].to_numpy(dtype=float, na_value=np.nan)
    complete = np.isfinite(values).all(axis=1)
    if complete.sum() < FEWEST_SITES:
        raise NotEnoughDataError(
            f"Street types take at least {FEWEST_SITES} sites with values, and there are {complete.sum()}: "
            "add more sites."
        )
    values = values[complete]
    standardised = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0), values.std(axis=0), 1)
    dendrogram = None
    if kind == "safety":
        if xy is None:
            raise InputError("The safety types need the sites' positions: pass `xy`.")
        found, unexplained, dendrogram = _ward(sites[complete], xy[complete], standardised, seed, progress)
    else:
        found, unexplained = _k_means(standardised if kind == "columns" else values, seed, progress)
    labels = np.full((len(found), len(sites)), -1, dtype=np.int8)
    labels[:, complete] = found
    elbow = pd.Series(np.divide(unexplained, unexplained[0]), index=range(1, len(unexplained) + 1))
    return TypeFit(kind, columns, labels, elbow, dendrogram)


def street_types(
    sites: pd.DataFrame,
    xy: NDArray[np.float64] | None = None,
    *,
    kind: str = "salient",
    count: int | None = None,
    seed: int = 0,
) -> Typology:
    """Fit and name the types of any table of sites, such as several studies pooled."""
    return fit_types(sites, xy, kind=kind, seed=seed).cut(sites, count)


def study_type_fit(study: Study, kind: str, *, progress: Progress = silent) -> TypeFit:
    """`fit_types` on the sites that count. Only the safety types change with the scores that are shown."""
    return _type_fit(study if kind == "safety" else study.view_of or study, kind, progress=progress)


@stored(version=2, depends_on=[left_out_digest])
def _type_fit(study: Study, kind: str, *, progress: Progress = silent) -> TypeFit:
    return fit_types(counted_sites(study, without_sources(study)), study.xy, kind=kind, progress=progress)


def study_types(study: Study, kind: str | None = None, *, count: int | None = None) -> Typology:
    """A study's types, by default of the first kind for which it has the columns."""
    return study_type_fit(study, kind or default_kind(study.sites)).cut(counted_sites(study), count)


def _lacking(sites: pd.DataFrame, kind: str) -> list[str]:
    needed = (*KINDS[kind].columns, *(("safe",) if kind == "safety" else ()))
    return [column for column in needed if column not in sites or sites[column].isna().all()]


def _free_columns(sites: pd.DataFrame) -> list[str]:
    """What describes the street, without the outcomes and the columns that are mostly empty or constant."""
    outcomes = [column for column in explainable_columns(sites) if measures.is_named_a_score(column)]
    columns = [c for c in explaining_columns(sites) if c not in outcomes and is_workable(sites[c])]
    columns = columns[:MOST_FEATURES]
    scores = [*outcomes, *(column for column in measures.DIMENSIONS if column in sites)]
    own = [column for column in columns if column not in measures.CATALOGUE]
    copies = {copy for score in scores for copy in copies_of(sites, score, own)}
    columns = [column for column in columns if column not in copies]
    # Standardised, a column that is nearly always the same would make a type of every exception.
    ends = sites[columns].astype(float).quantile([_EXCEPTIONS_SHARE, 1 - _EXCEPTIONS_SHARE])
    filled = sites[columns].dropna(how="all").notna().mean()
    return [c for c in columns if ends[c].nunique() == 2 and filled[c] > _LEAST_FILLED_SHARE]


def _checked_columns(sites: pd.DataFrame, kind: str) -> list[str]:
    check_choice(kind, KINDS, "kind of street type")
    lacking = ", ".join(measures.describe(column).label.lower() for column in _lacking(sites, kind))
    columns = list(KINDS[kind].columns) or _free_columns(sites)
    if lacking or len(columns) < 2:
        raise NotEnoughDataError(
            f"These street types need {lacking or 'element shares, or two numeric columns besides a score'}: "
            "build the study from photos, or import a table that has them."
        )
    require_workable(sites, *columns)
    return columns


def _most_types(sample: NDArray[Any]) -> int:
    most = min(MOST_TYPES, len(sample) // _SITES_A_TYPE, len(np.unique(sample, axis=0)))
    if most < 2:
        raise NotEnoughDataError("Every site has the same values, so there are no types to tell apart.")
    return most


def _k_means(
    values: NDArray[np.float64], seed: int, progress: Progress
) -> tuple[list[NDArray[np.int32]], list[float]]:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    # Sorting by value makes both the sample and the result independent of the order of the rows.
    order = np.argsort(values @ np.sqrt(np.arange(2, values.shape[1] + 2)))
    sample = values[order[np.linspace(0, len(order) - 1, min(len(order), _MOST_CLUSTERED)).astype(int)]]
    labels = []
    unexplained = [sample.var(axis=0).sum() * len(sample)]
    most = _most_types(sample)
    # Threads cost more than they save on so few points, and change the order of the sums.
    with threadpool_limits(1, "openmp"):
        for count in range(2, most + 1):
            progress((count - 2) / most, "Grouping the sites")
            model = KMeans(count, init="k-means++", n_init=10, random_state=seed).fit(sample)
            labels.append(model.predict(values))
            unexplained.append(model.inertia_)
    return labels, unexplained


def _ward(
    sites: pd.DataFrame,
    xy: NDArray[np.float64],
    standardised: NDArray[np.float64],
    seed: int,
    progress: Progress,
) -> tuple[list[NDArray[np.int32]], list[float], dict[str, list[list[float]]]]:
    """Cluster the SHAP values of a sample. Every site joins the sampled site whose indices are nearest."""
    from scipy.cluster import hierarchy
    from scipy.spatial import KDTree

    on = KINDS["safety"].columns
    drivers = fit_drivers(sites, xy, of="safe", on=on, seed=seed, progress=part_of(progress, 0, 0.8))
    if not drivers.is_valid:
        raise NotEnoughDataError(
            "The indices do not predict the safety score in unseen parts of this study, so their effects "
            "cannot define types: choose another kind of type."
        )
    progress(0.8, "Grouping the sites")
    effects = drivers.shap.sample(min(len(drivers.shap), _MOST_LINKED), random_state=seed).astype(float)
    links = hierarchy.linkage(effects, "ward")
    _, nearest = KDTree(standardised[effects.index]).query(standardised)
    most = _most_types(effects.to_numpy())
    labels = [hierarchy.fcluster(links, count, "maxclust")[nearest] - 1 for count in range(2, most + 1)]
    # Each of Ward's merges adds half its squared height to the sum of squares within clusters.
    unexplained = np.cumsum(links[:, 2] ** 2 / 2)[::-1][:most]
    drawn = hierarchy.dendrogram(links, _BRANCHES_DRAWN, "lastp", no_plot=True)
    return labels, list(unexplained), {"x": drawn["icoord"], "height": drawn["dcoord"]}


def _described(kind: str, columns: list[str], sites: pd.DataFrame, labels: NDArray[np.int8]) -> Typology:
    scores = [c for c in explainable_columns(sites) if c not in columns]
    scores = [c for c in scores if c in measures.DIMENSIONS or measures.is_named_a_score(c)]
    table = sites[columns + scores].astype(float)
    profile = table.groupby(labels).mean().drop(-1, errors="ignore")
    mean = table[columns].mean()
    spread = table[columns].std().replace(0, 1)
    centroids = profile[columns]
    if kind == "salient":
        names = type_names.salient_names(centroids, mean, spread)
    elif kind == "regions":
        names = type_names.region_names(centroids, mean)
    elif kind == "safety":
        names = type_names.safety_names(profile["safe"], (centroids - mean) / spread)
    else:
        names = type_names.column_names((centroids - mean) / spread)

    order = np.argsort(-profile["safe"].to_numpy()) if kind == "safety" else np.argsort(names)
    renumbered = np.full(MOST_TYPES + 1, -1, dtype=np.int8)
    renumbered[profile.index[order]] = np.arange(len(order))
    labels = renumbered[labels]
    profile = profile.set_axis(names).iloc[order]
    # Shares are comparable as they are; the other columns are not.
    units = np.ones(len(columns)) if kind in ("salient", "regions") else spread.to_numpy()
    gaps = (table[columns].to_numpy() - profile[columns].to_numpy()[labels]) / units
    distance = pd.Series(np.einsum("ij,ij->i", gaps, gaps))
    typical = [
        distance[labels == label].nsmallest(_TYPICAL_SITES).index.to_numpy() for label in range(len(order))
    ]
    return Typology(kind, columns, list(profile.index), labels, profile, typical)
