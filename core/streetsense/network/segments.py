"""A study's network: its segments, and the one that each site stands on."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.geo.projection import WGS84, to_metres
from streetsense.study.formats.columns import counted, find_column
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd

    from streetsense.network.drives import Drives

Source = Literal["layer", "traced", "sites"]

_ADVICE = "Add streets from OpenStreetMap or a file"


@dataclass(frozen=True)
class Network:
    """Cut from the study's street lines, else traced from its drives. With neither, each site stands alone.

    `segments` has `segment`, `name`, `road_class`, `walkable`, `lit`, `sidewalk`, `tunnel`, `bridge`,
    `level`, `length_m`, and the nodes `start` and `end`. Text that is not known is "".
    """

    source: Source
    segments: pd.DataFrame
    shapes: pd.Series  # as WKB, so that what needs no map opens without geopandas
    of_site: NDArray[np.int64]  # each site's row in `segments`, or -1

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """`segments` with their lines, in WGS 84. Each runs from `start` to `end`."""
        import geopandas as gpd

        return gpd.GeoDataFrame(self.segments, geometry=gpd.GeoSeries.from_wkb(self.shapes, crs=WGS84))

    @property
    def unmatched(self) -> NDArray[np.intp]:
        """The rows of the sites that stand on no segment."""
        return np.flatnonzero(self.of_site < 0)

    @property
    def notes(self) -> list[str]:
        """Where the segments came from, and what was left out, in words."""
        if self.source == "sites":
            return [
                f"There are no streets, nor drives to trace them from, so each site stands alone. {_ADVICE}."
            ]
        notes = [f"Streets were traced from the study's drives. {_ADVICE} to see those that have no photos."]
        lost = f"No street matches {counted(len(self.unmatched), 'site')} of {len(self.of_site):,}."
        return notes * (self.source == "traced") + [lost] * (len(self.unmatched) > 0)


def match_to_lines(study: Study, lines: "gpd.GeoDataFrame") -> Network:
    """The network that the study would have with these street lines. Nothing is stored."""
    from streetsense.network.drives import study_drives

    return _matched(study, lines, study_drives(study), "layer", silent)


@stored(version=2, depends_on=["streets"], ignores_scores=True)
def study_network(study: Study, *, progress: Progress = silent) -> Network:
    """The study's segments, with its sites matched to them."""
    from streetsense.network.drives import study_drives
    from streetsense.network.tracing import trace_lines

    drives = study_drives(study)
    if study.streets is not None and len(study.streets):
        return _matched(study, study.streets, drives, "layer", progress)
    progress(0, "Tracing streets from the drives")
    column = find_column(study.sites, "street")
    names = study.sites[column].astype("str").fillna("") if column else pd.Series("", study.sites.index)
    lines = trace_lines(study.xy, drives, study.crs, names.to_numpy(object))
    if len(lines):
        traced = _matched(study, lines, drives, "traced", progress)
        # A few scraps of line would hide most of the study.
        if 2 * len(traced.unmatched) < len(study.sites):
            return Network(
                "traced", _named(study, traced.segments, traced.of_site), traced.shapes, traced.of_site
            )
    return _lone_sites(study)


def _matched(
    study: Study, lines: "gpd.GeoDataFrame", drives: "Drives", source: Source, progress: Progress
) -> Network:
    import shapely

    from streetsense.network.cutting import cut_segments
    from streetsense.network.drives import street_bearings
    from streetsense.network.matching import match_sites

    progress(0.1, "Cutting streets into segments")
    table = cut_segments(lines)
    progress(0.5, "Matching sites to streets")
    metric = shapely.transform(table.geometry.to_numpy(), lambda at: to_metres(*at.T, crs=study.crs))
    of_site = match_sites(study.xy, street_bearings(study, drives), drives, table, metric)
    return Network(source, pd.DataFrame(table.drop(columns="geometry")), table.geometry.to_wkb(), of_site)


def _lone_sites(study: Study) -> Network:
    import shapely

    rows = np.arange(len(study.sites))
    blank = dict.fromkeys(("lit", "sidewalk", "tunnel", "bridge"), "")
    columns = {"segment": study.sites["site"], "name": "", "road_class": "", "walkable": True, **blank}
    segments = pd.DataFrame(columns | {"level": 0, "length_m": 0.0, "start": rows, "end": rows})
    points = shapely.to_wkb(shapely.points(study.sites[["lon", "lat"]].to_numpy()))
    return Network("sites", _named(study, segments, rows), pd.Series(points), rows)


def _named(study: Study, segments: pd.DataFrame, of_site: NDArray[np.int64]) -> pd.DataFrame:
    """Segments with the `street` and road class that most of their sites give."""
    from streetsense.study.intake.ways import TAGS, is_walkable

    segments = segments.copy()
    for field, names in (("name", ["street"]), ("road_class", ["road_class", "highway", "fclass"])):
        if column := find_column(study.sites, *names):
            said = pd.DataFrame({"row": of_site, "text": study.sites[column].astype("str").fillna("")})
            votes = said.groupby(["row", "text"]).size().sort_values(kind="stable").reset_index()
            commonest = votes.drop_duplicates("row", keep="last").set_index("row")["text"]
            segments[field] = commonest.reindex(segments.index).fillna("").astype("str")
    segments["road_class"] = segments["road_class"].str.lower()
    return segments.assign(
        walkable=is_walkable(segments.reindex(columns=["road_class", *TAGS], fill_value=""))
    )
