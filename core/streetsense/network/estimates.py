"""One estimate a segment, with an 80% range and a verdict against the study's typical street."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from streetsense.errors import InputError, NotEnoughDataError, check_choice
from streetsense.measures import Better
from streetsense.network.segments import Network, study_network
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

if TYPE_CHECKING:
    import geopandas as gpd

# Benjamini and Hochberg's level. It is under 5% because the model's variances are themselves estimates.
FALSE_DISCOVERIES = 0.03
RANGE_ERRORS = NormalDist().inv_cdf(0.9)
_FEWEST_SITES, _FEWEST_LONE_SITES = 5, 3
_OF_SEGMENT = ["segment", "name", "road_class", "walkable", "length_m"]
_OF_ESTIMATE = ["sites", "drives", "estimate", "low", "high", "verdict"]


@dataclass(frozen=True)
class Estimates:
    """Any values on a network's segments.

    `rows` follows the segments: `sites`, `drives`, `mean` (plain), `estimate`, `error` (standard), `low`,
    `high`, `p` and `verdict`. `offsets` has a row a drive: `drive`, `sites`, `offset` and `error`.
    """

    rows: pd.DataFrame
    offsets: pd.DataFrame
    typical: float  # the median estimate of the walkable segments
    deviations: dict[str, float]  # the standard deviation of each of the model's effects
    covered: float  # the share of walkable length that has data; NaN where sites stand alone
    site_offsets: NDArray[np.float32]  # what each site's drive adds to its value
    # For the segments with data, a column a draw, in standard errors.
    slips: NDArray[np.float16]

    def draws(self) -> NDArray[np.float32]:
        """Plausible true values, a row a draw (48 to 256) and a column a segment; NaN where there is no data.

        Segments that share a drive or a street err together, so sum these, not the segments' own errors.
        """
        estimate, error = (self.rows[column].to_numpy(np.float32) for column in ("estimate", "error"))
        draws, known = np.tile(estimate, (self.slips.shape[1], 1)), ~np.isnan(estimate)
        draws[:, known] += self.slips.T * error[known]
        return draws


@stored(version=2, depends_on=[study_network])
def street_estimates(study: Study, column: str, *, progress: Progress = silent) -> Estimates:
    """One of the study's measures on the segments of `study_network`."""
    study.require(column)
    good = study.describe(column).good or "high"
    network = study_network(study, progress=part_of(progress, 0, 0.5))
    progress(0.5, "Estimating each segment")
    values = study.sites[column].to_numpy(float, na_value=np.nan)
    return estimate_values(study, values, good=good, bounds=study.describe(column).bounds, network=network)


def segment_table(network: Network, estimates: Estimates) -> "gpd.GeoDataFrame":
    """A row a segment, with its line, as it is exported."""
    table = network.table.join(estimates.rows[_OF_ESTIMATE])
    return table[[*_OF_SEGMENT, *_OF_ESTIMATE, "geometry"]].round({"length_m": 1})


def estimate_values(
    study: Study,
    values: ArrayLike,
    *,
    good: Better = "high",
    bounds: tuple[float, float] | None = None,
    network: Network | None = None,
) -> Estimates:
    """Estimates from a value a site, such as a blend of scores. NaN leaves a site out. Nothing is stored."""
    from scipy.stats import false_discovery_control
    from threadpoolctl import threadpool_limits

    from streetsense.network.drives import study_drives
    from streetsense.network.model.pooling import pool

    check_choice(good, get_args(Better), "end of the scale")
    values = np.asarray(values, dtype=float)
    if values.shape != (len(study.sites),):
        raise InputError(f"Give one value for each of the {len(study.sites):,} sites of {study.name}.")
    network, drives = network or study_network(study), study_drives(study)
    used = drives.order[(np.isfinite(values) & (network.of_site >= 0))[drives.order]]
    if len(used) < _FEWEST_SITES:
        raise NotEnoughDataError(
            f"Fewer than {_FEWEST_SITES} sites of {study.name} have a value and stand on a street: "
            "add photos, or streets that cover the study."
        )
    known, segment = np.unique(network.of_site[used], return_inverse=True)
    # A site of no known drive is a visit of its own.
    visit = np.where(drives.of_site >= 0, drives.of_site, len(drives.names) + np.arange(len(values)))
    visits, drive = np.unique(visit[used], return_inverse=True)
    # The matrices are small: threads would only wait for each other.
    with threadpool_limits(1):
        pooled = pool(values[used], known[segment], drive, study.xy[used], network.segments)

    error = np.sqrt(np.mean(pooled.errors**2, axis=1, dtype=float))
    # Where drives are not known, neither is what light and camera do to one photo or two.
    has_drive = np.bincount(segment, drives.of_site[used] >= 0) > 0
    p = np.where(has_drive | (np.bincount(segment) >= _FEWEST_LONE_SITES), pooled.p, 1.0)
    is_clear = false_discovery_control(p) <= FALSE_DISCOVERIES
    is_worse = (pooled.estimate < pooled.typical) == (good == "high")
    least, most = bounds or (-np.inf, np.inf)
    sites = pd.DataFrame({"drive": drive, "value": values[used]}).groupby(segment)
    rows = sites.agg(sites=("value", "size"), drives=("drive", "nunique"), mean=("value", "mean")).assign(
        estimate=np.clip(pooled.estimate, least, most),
        error=error,
        low=np.clip(pooled.estimate - RANGE_ERRORS * error, least, most),
        high=np.clip(pooled.estimate + RANGE_ERRORS * error, least, most),
        p=p,
        verdict=np.select([~is_clear, is_worse], ["unclear", "worse"], "better"),
    )
    rows = rows.set_axis(known).reindex(range(len(network.segments)))
    rows = rows.fillna({"sites": 0, "drives": 0, "verdict": "no data"}).astype({"sites": int, "drives": int})

    named = visits < len(drives.names)
    offsets = pd.DataFrame(
        {"sites": np.bincount(drive), "offset": pooled.offsets, "error": pooled.offset_errors}
    )
    offsets = offsets[named].reset_index(drop=True)
    offsets.insert(0, "drive", pd.array([drives.names[number] for number in visits[named]], dtype="str"))
    site_offsets = offsets["offset"].set_axis(visits[named]).reindex(visit, fill_value=0).to_numpy(np.float32)
    walkable = (network.segments["length_m"] * network.segments["walkable"]).to_numpy()
    covered = float(walkable[known].sum() / walkable.sum()) if walkable.any() else np.nan
    slips = (pooled.errors / np.where(error > 0, error, 1)[:, None]).astype(np.float16)
    return Estimates(rows, offsets, pooled.typical, pooled.deviations, covered, site_offsets, slips)
