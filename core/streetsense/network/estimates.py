"""A study's measures on its segments: the stored estimates that every view of a street sums up."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from streetsense.errors import InputError, check_choice
from streetsense.estimation.estimates import Estimates, Fit
from streetsense.measures import Better
from streetsense.measures.incidents import label_of
from streetsense.network.drives import drive_names
from streetsense.network.incident_measures import index_estimates, without_incidents
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

if TYPE_CHECKING:
    import geopandas as gpd

_FEWEST_SITES = 5
_OF_SEGMENT = ["segment", "name", "road_class", "walkable", "length_m"]
_OF_ESTIMATE = ["sites", "drives", "estimate", "low", "high", "verdict", "standing", "evidence", "outings"]


@dataclass(frozen=True)
class Blend:
    """A constant plus each column times its coefficient."""

    coefficients: dict[str, float]
    constant: float = 0.0


def street_estimates(
    study: Study, column: str, *, with_motorways: bool = False, progress: Progress = silent
) -> Estimates:
    """One of the study's measures on the segments of `study_network`."""
    study.require(column)
    measure = study.describe(column)
    return blend_estimates(
        study,
        Blend({column: 1.0}),
        good=measure.good or "high",
        bounds=measure.bounds,
        with_motorways=with_motorways,
        progress=progress,
    )


def has_stored_estimates(study: Study, column: str) -> bool:
    """Whether `street_estimates` would answer at once."""
    return street_fit.is_stored(without_incidents(study), Blend({column: 1.0}), False)


def blend_estimates(
    study: Study,
    blend: Blend,
    *,
    good: Better = "high",
    bounds: tuple[float, float] | None = None,
    with_motorways: bool = False,
    progress: Progress = silent,
) -> Estimates:
    """The same for a blend of measures. A blend of one is that measure's own stored fit."""
    study.require(*blend.coefficients)
    check_choice(good, get_args(Better), "end of the scale")
    blend = Blend({name: float(size) for name, size in blend.coefficients.items()}, float(blend.constant))
    labels = [label_of(column) for column in blend.coefficients]
    if not any(labels):
        study = without_incidents(study)
    elif len(labels) == 1:
        return index_estimates(study, labels[0])
    return Estimates(street_fit(study, blend, with_motorways, progress=progress), good, bounds)


@stored(version=4, depends_on=[study_network])
def street_fit(study: Study, blend: Blend, with_motorways: bool, *, progress: Progress = silent) -> Fit:
    network = study_network(study, with_motorways=with_motorways, progress=part_of(progress, 0, 0.5))
    progress(0.5, "Estimating each segment")
    columns = study.sites[list(blend.coefficients)].to_numpy(float, na_value=np.nan)
    return estimate_values(
        study, blend.constant + columns @ [*blend.coefficients.values()], network=network
    ).fit


def estimate_values(study: Study, values: ArrayLike, *, network: Network | None = None) -> Estimates:
    """Estimates from any value a site, of which more is better. NaN leaves a site out. Nothing is stored."""
    from streetsense.estimation.effects import viewing_effects
    from streetsense.estimation.fitting import Frames, fit_segments
    from streetsense.estimation.viewings import viewings

    values = np.asarray(values, dtype=float)
    if values.shape != (len(study.sites),):
        raise InputError(f"Give one value for each of the {len(study.sites):,} sites of {study.name}.")
    network = network or study_network(study)
    seen = viewings(study.sites, study.xy)[np.isfinite(values) & (network.of_site >= 0)].sort_values("turn")
    if len(seen) < _FEWEST_SITES:
        raise network.too_few(
            f"Fewer than {_FEWEST_SITES} sites of {study.name} have a value and stand on a walkable street",
            "add photos, or streets that cover the study",
        )
    used = seen.index.to_numpy()
    outing = seen["outing"].to_numpy()
    frames = Frames(values[used], network.of_site[used], outing, study.xy[used], viewing_effects(seen))
    return Estimates(fit_segments(frames, seen["camera"].to_numpy(), network.segments))


def covered_share(network: Network, estimates: Estimates) -> float:
    """The share of the walkable length that has data; NaN where sites stand alone."""
    metres = network.segments["length_m"] * network.segments["walkable"]
    return float(metres[estimates.fit.seen.index].sum() / metres.sum()) if metres.any() else np.nan


def drives_on(study: Study, place_of_site: ArrayLike, count: int) -> pd.Series:
    """How many sequences, or else days, saw each of so many places."""
    return (
        drive_names(study.sites)
        .groupby(np.asarray(place_of_site))
        .nunique()
        .reindex(range(count), fill_value=0)
    )


def segment_table(study: Study, network: Network, estimates: Estimates) -> "gpd.GeoDataFrame":
    """A row a segment, with its line, as it is exported."""
    drives = drives_on(study, network.of_site, len(network.segments))
    table = network.table.join(estimates.rows.assign(drives=drives)[_OF_ESTIMATE])
    return table[[*_OF_SEGMENT, *_OF_ESTIMATE, "left_out", "source_id", "geometry"]].round({"length_m": 1})
