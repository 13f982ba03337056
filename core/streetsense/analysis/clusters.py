"""Where a study's high and low values cluster, among sites, hexagons or districts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.analysis.districts import study_places, with_shapes
from streetsense.analysis.features import require_workable
from streetsense.analysis.stats import weights
from streetsense.analysis.stats.autocorrelation import (
    ALPHA,
    FEWEST_PLACES,
    QUADRANTS,
    Autocorrelation,
    autocorrelation,
)
from streetsense.errors import InputError, NotEnoughDataError, check_choice
from streetsense.estimation.bootstrap import FEWEST_SITES
from streetsense.estimation.offsets import DrivenSites, driven_sites, drives_of
from streetsense.geo.hexagons import fitting_resolution, hexagons_of
from streetsense.measures import Measure, colours
from streetsense.network.counting import counted_sites, left_out_digest, left_out_notes, left_out_reasons
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

Among = Literal["sites", "hexagons", "districts"]
DEFAULT_NEIGHBOURS = 8
# Positions in `cluster_classes`.
NO_CLUSTER = 8
ISLAND = 9
MAY_BE_DRIVES = (
    "Each outing's own camera, light and weather could make neighbours this alike, so outings and places "
    "cannot be told apart here. Photograph the same streets on other days."
)
# Moran's I is put into words as weak below the first of these, and as strong from the second.
_MODERATE_I = 0.2
_STRONG_I = 0.5


@dataclass(frozen=True)
class Neighbourhood:
    """What is compared with what. Hexagons and districts are neighbours when they touch."""

    among: Among = "sites"
    neighbours: int | None = None  # sites: the nearest so many, by default eight
    metres: float | None = None  # sites: all within this distance instead
    resolution: int | None = None  # hexagons: H3's, by default one that suits the study

    def __post_init__(self) -> None:
        check_choice(self.among, get_args(Among), "kind of place")
        given = [self.neighbours is not None, self.metres is not None, self.among != "sites"]
        if given.count(True) > 1:
            raise InputError(
                "Give only one of a number of neighbours, a distance, and hexagons or districts."
            )


@dataclass(frozen=True)
class Clusters:
    """The test, and each place's value and name: a site's id, an H3 id or a district's name."""

    test: Autocorrelation
    values: NDArray[np.float64]
    names: pd.Series
    of_site: NDArray[np.int32]  # each site's place, or -1
    neighbours: str  # in words
    notes: tuple[str, ...]

    @property
    def places(self) -> int:
        return len(self.values) - self.test.islands


def find_clusters(
    study: Study,
    column: str,
    neighbourhood: Neighbourhood | None = None,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> Clusters:
    """Moran's I and the local clusters of one measure. The same call always gives the same answer."""
    neighbourhood = neighbourhood or Neighbourhood()
    find = _district_clusters if neighbourhood.among == "districts" else _site_clusters
    return find(study, column, neighbourhood, seed, progress)


# Stored apart, so that new districts leave the clusters of sites and hexagons as they are.
@stored(version=2, depends_on=[left_out_digest])
def _site_clusters(
    study: Study, column: str, neighbourhood: Neighbourhood, seed: int, progress: Progress = silent
) -> Clusters:
    return _clusters(study, column, neighbourhood, seed, progress)


@stored(version=1, depends_on=[_site_clusters, study_places])
def _district_clusters(
    study: Study, column: str, neighbourhood: Neighbourhood, seed: int, progress: Progress = silent
) -> Clusters:
    return _clusters(study, column, neighbourhood, seed, progress)


def _clusters(
    study: Study, column: str, neighbourhood: Neighbourhood, seed: int, progress: Progress
) -> Clusters:
    study.require(column)
    require_workable(study.sites, column)
    label = study.describe(column).label
    among = neighbourhood.among
    progress(0, "Finding neighbours")
    values = at_sites = counted_sites(study)[column].to_numpy(dtype=float, na_value=np.nan)
    of_site: NDArray[np.integer]
    if among == "sites":
        names = study.sites["site"]
        of_site = np.arange(len(values))
    elif among == "hexagons":
        resolution = neighbourhood.resolution
        resolution = fitting_resolution(study.xy) if resolution is None else resolution
        cells = hexagons_of(study.sites["lat"], study.sites["lon"], resolution=resolution)
        names = pd.Series([f"{cell:x}" for cell in cells.ids.tolist()])
        of_site = cells.of_site
        values = cells.means(values)[0]
    else:
        places = study_places(study)
        names = pd.Series(places.names)
        of_site = places.of_site
        # Plain means: estimates lean on their neighbours, which would itself look like clustering.
        by_place = pd.Series(values).groupby(of_site).agg(["mean", "count"]).reindex(names.index)
        values = by_place["mean"].where(by_place["count"] >= FEWEST_SITES).to_numpy()
    known = np.isfinite(values)
    if known.sum() < FEWEST_PLACES:
        raise NotEnoughDataError(
            f"Clusters need {FEWEST_PLACES} {among} with a value for {label}, and there are {known.sum()}: "
            "add sites or choose another measure."
        )
    if np.ptp(values[known]) == 0:
        raise NotEnoughDataError(
            f"{label} is the same everywhere, so it has no clusters: choose another measure."
        )
    notes = left_out_notes(study)
    if unknown := (~known).sum() - (len(left_out_reasons(study)) if among == "sites" else 0):
        notes.append(f"Left out for having no value: {unknown:,}.")
    names = names[known].reset_index(drop=True)
    if among == "sites":
        links, wording = _site_links(study.xy[known], neighbourhood)
        notes += _site_notes(study, known)
    elif among == "hexagons":
        links = weights.cell_links(names.tolist())
        wording = "the hexagons that touch it"
    else:
        shapes = with_shapes(study, "districts", names.to_frame("name")).geometry
        links = weights.touching_links(study.crs.shapes_in_metres(shapes))
        wording = "the districts that touch it"
    progress(0.3, "Shuffling the values to see what chance gives")
    # The extra entry sends a site that was in no place, -1, to no place again.
    position = np.append(np.where(known, known.cumsum() - 1, -1), -1).astype(np.int32)
    sites = driven_sites(study.xy, at_sites, drives_of(study.sites), position[of_site])
    test = autocorrelation(values[known], links, sites=sites, seed=seed)
    if test.islands:
        notes.append(f"Left out for having no neighbour (islands): {test.islands:,}.")
    notes += _drive_notes(sites, test)
    return Clusters(test, values[known], names, position[of_site], wording, tuple(notes))


def _site_links(xy: NDArray[np.float64], neighbourhood: Neighbourhood) -> tuple[scipy.sparse.csr_array, str]:
    if neighbourhood.metres is not None:
        return weights.band_links(xy, neighbourhood.metres), f"the sites within {neighbourhood.metres:,g} m"
    count = neighbourhood.neighbours
    count = min(DEFAULT_NEIGHBOURS, len(xy) // 2) if count is None else count
    return weights.nearest_links(xy, count), f"the {count} nearest sites" if count > 1 else "the nearest site"


def _site_notes(study: Study, known: NDArray[np.bool_]) -> list[str]:
    notes = []
    if shared := int(study.sites.loc[known, ["lat", "lon"]].duplicated(keep=False).sum()):
        notes.append(
            f"{shared:,} sites share their exact position with another. "
            "They count as each other's neighbours, never as their own."
        )
    return notes


def _drive_notes(sites: DrivenSites | None, test: Autocorrelation) -> list[str]:
    if test.may_be_drives:
        return [MAY_BE_DRIVES]
    return ["The tests allow for each outing's own camera, light and weather."] if sites else []


def quadrant_labels(measure: Measure) -> dict[str, str]:
    """Each quadrant in the measure's own words, such as "Unsafe among unsafe", the bad cluster first."""
    words = {"H": measure.high_word, "L": measure.low_word}
    order = ("HH", "HL", "LH", "LL") if measure.good == "low" else ("LL", "LH", "HL", "HH")
    return {pair: f"{words[pair[0]].capitalize()} among {words[pair[1]]}" for pair in order}


def cluster_classes(measure: Measure) -> dict[str, str]:
    """Labels and colours: the four kinds of cluster, the same four paler, no cluster, and islands."""
    strong = colours.JUDGED_CLUSTERS if measure.good else colours.NEUTRAL_CLUSTERS
    labels = list(quadrant_labels(measure).values())
    return dict(
        zip(
            [*labels, *(f"{label}, perhaps" for label in labels), "No cluster", "No neighbours"],
            [*strong, *colours.paler(strong), colours.NO_CLUSTER, "#3c4245"],
            strict=True,
        )
    )


def cluster_codes(clusters: Clusters, measure: Measure, *, as_geoda: bool = False) -> NDArray[np.intp]:
    """Each place's position in `cluster_classes`. Maps, legends and tables all go by this."""
    table = clusters.test.table
    quadrants = table["quadrant"].cat.set_categories(list(quadrant_labels(measure))).cat.codes.to_numpy(int)
    # GeoDa counts only the nearer tail, which halves p, and by default corrects for nothing.
    firm = table["p"] / 2 <= ALPHA if as_geoda else table["significant"]
    return np.select(
        [quadrants < 0, firm, table["p"] <= ALPHA],
        [ISLAND, quadrants, quadrants + len(QUADRANTS)],
        NO_CLUSTER,
    )


def moran_sentence(moran_i: float, p: float, measure: Measure) -> str:
    """What Moran's I means for this measure."""
    figures = moran_figures(moran_i, p)
    name = f"{measure.label} scores" if measure.is_score else f"Values of {measure.label}"
    if not p <= ALPHA:
        return f"{name} show no clear pattern: neighbours are no more alike than by chance ({figures})."
    if moran_i < 0:
        return f"{name} alternate: neighbours differ more than chance would make them ({figures})."
    strength = "weakly" if moran_i < _MODERATE_I else "moderately" if moran_i < _STRONG_I else "strongly"
    return f"{name} cluster {strength}: neighbours are more alike than chance would make them ({figures})."


def moran_figures(moran_i: float, p: float) -> str:
    return f"Moran's I = {moran_i:z.2f}, {p_text(p)}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def cluster_table(study: Study, column: str, clusters: Clusters, *, as_geoda: bool = False) -> pd.DataFrame:
    """A row a site, with the result for the place that it belongs to. For export."""
    measure = study.describe(column)
    test = clusters.test.table
    codes = cluster_codes(clusters, measure, as_geoda=as_geoda)
    labels = np.array(list(cluster_classes(measure)))[codes]
    places = pd.DataFrame(
        {
            "place": clusters.names,
            "value": clusters.values,
            "local_moran_i": test["local_i"],
            "p": test["p"] / 2 if as_geoda else test["p"],
            "quadrant": test["quadrant"].astype("str"),
            "cluster": np.where(codes < len(QUADRANTS), labels, ""),
        }
    )
    return study.sites[["site", "lat", "lon"]].join(places.reindex(clusters.of_site).reset_index(drop=True))
