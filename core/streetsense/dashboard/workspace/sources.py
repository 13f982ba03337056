"""What the Map page knows of a study's streets and districts, kept in memory."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.named_places import district_list
from streetsense.analysis.place_names import segment_names
from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.remembering import remembered, wait_for_libraries, when_ready
from streetsense.errors import NotEnoughDataError
from streetsense.measures import MAIN_DIMENSIONS
from streetsense.network.estimates import has_stored_estimates, street_estimates
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent


@dataclass(frozen=True)
class StreetValues:
    """`rows` has each segment's `sites`, `estimate`, `low`, `high`, `verdict` and `standing`.

    While there is a `caveat`, the estimates are plain means, with no ranges or verdicts.
    """

    rows: pd.DataFrame
    typical: float
    caveat: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Districts:
    """`table` is a ranking with shapes and `words`, and `of_site` each site's row in it, or -1."""

    table: pd.DataFrame
    of_site: NDArray[np.intp]


def has_streets(study: Study) -> bool:
    return network_of(study).source != "sites"


def values_of(study: Study, column: str) -> NDArray[np.float64]:
    """Each site's value, or NaN if it has none or is left out."""
    values: NDArray[np.float64] = study.sites[column].to_numpy(float, na_value=np.nan, copy=True)
    values[network_of(study).left_out_sites.index] = np.nan
    return values


def group_means(values: NDArray[np.float64], of_site: NDArray[np.integer], count: int) -> NDArray[np.float64]:
    """The mean of each group's sites, or NaN."""
    means: NDArray[np.float64] = pd.Series(values).groupby(of_site).mean().reindex(range(count)).to_numpy()
    return means


def street_values(study: Study, column: str) -> StreetValues:
    """A measure on the segments. The map does not wait for a first estimate: plain means stand in."""
    if has_stored_estimates(study, column):
        return _stored_values(study, column)
    try:
        found = when_ready("Estimating each segment", partial(_estimated, study, column), study.key, column)
    except NotEnoughDataError as error:
        return _plain_means(study, column, f"These are plain means. {error}")
    return found or _plain_means(study, column, "These are plain means, until ranges and verdicts are ready.")


def street_scores(study: Study) -> dict[str, pd.DataFrame]:
    """The rows of `street_values` for each of the main scores that the study has."""
    columns = [d for d in MAIN_DIMENSIONS if d in study.measures and study.describe(d).is_score]
    if all(has_stored_estimates(study, column) for column in columns):
        return {column: _stored_values(study, column).rows for column in columns}

    def estimate(_: Progress) -> dict[str, pd.DataFrame]:
        return {column: street_estimates(study, column).rows for column in columns}

    try:
        found = when_ready("Working out the other scores' ranges", estimate, study.key)
    except NotEnoughDataError:
        found = None
    return found or {column: _plain_means(study, column, "").rows for column in columns}


def _estimated(study: Study, column: str, progress: Progress = silent) -> StreetValues:
    found = street_estimates(study, column, progress=progress)
    return StreetValues(found.rows, found.typical, notes=tuple(found.notes))


@cached
def _stored_values(study: Study, column: str) -> StreetValues:
    """Reading is quicker than drawing plain means first."""
    wait_for_libraries()
    return _estimated(study, column)


@cached
def _plain_means(study: Study, column: str, caveat: str) -> StreetValues:
    network = network_of(study)
    values = values_of(study, column)
    means = group_means(values, network.of_site, len(network.segments))
    sites = np.bincount(network.of_site[(network.of_site >= 0) & ~np.isnan(values)], minlength=len(means))
    rows = pd.DataFrame({"sites": sites, "estimate": means, "low": np.nan, "high": np.nan})
    verdict = np.where(sites, "", "no data")
    return StreetValues(rows.assign(verdict=verdict, standing=verdict), rows["estimate"].median(), caveat)


@cached
def segment_names_of(study: Study) -> list[str]:
    return segment_names(study, network_of(study))


def walked_segments(study: Study) -> NDArray[np.bool_]:
    is_walkable: NDArray[np.bool_] = network_of(study).segments["walkable"].to_numpy(bool)
    return is_walkable


@cached
def district_names(study: Study) -> list[str]:
    return district_list(study)


def districts_of(study: Study, column: str) -> Districts:
    def rank(progress: Progress) -> Districts:
        from streetsense.analysis.districts import with_shapes
        from streetsense.analysis.ranking import rank_places

        ranking = rank_places(study, "districts", column, progress=progress)
        table = with_shapes(study, "districts", ranking.table.assign(words=ranking.words))
        places = ranking.places
        rows = pd.Index(table["name"]).get_indexer(places.names)
        return Districts(table, np.append(rows, -1)[places.of_site])

    return remembered("Summing up the districts", rank, study.key, column)
