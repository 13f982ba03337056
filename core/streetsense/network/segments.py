"""A study's network: its segments, and the one that each site stands on."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.geo.projection import WGS84
from streetsense.study.formats.columns import counted
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd

Source = Literal["layer", "traced", "sites"]

_ADVICE = "Add streets from OpenStreetMap or a file"


@dataclass(frozen=True)
class Network:
    """Cut from the study's street lines, else traced from its drives. With neither, each site stands alone.

    `source` is the best of the three that the study has, and the others serve the sites that it leaves out.
    `segments` has `segment`, `name`, `road_class`, `walkable`, `lit`, `sidewalk`, `tunnel`, `bridge`,
    `level`, `length_m`, the nodes `start` and `end`, its own `source` ("layer", "traced" or "site"), the
    number of its `street`, and whether it is a `spot`: a short bad place. Text that is not known is "".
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
    def is_lone(self) -> NDArray[np.bool_]:
        """Which segments are sites that stand alone. Their shapes are points, and they have no length."""
        return np.asarray(self.segments["source"] == "site")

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
        notes, sources = [], self.segments["source"].reindex(self.of_site)
        if self.source == "traced":
            notes.append(
                f"Streets were traced from the study's drives. {_ADVICE} to see those that have no photos."
            )
        elif traced := int((sources == "traced").sum()):
            notes.append(
                f"The street layer misses {counted(traced, 'site')} of {len(sources):,}. "
                "Streets were traced from the drives there."
            )
        if alone := int(self.is_lone.sum()):
            notes.append(
                f"No street is near {counted(alone, 'site')} of {len(sources):,}: each stands alone."
            )
        if len(self.unmatched):
            notes.append(f"No street matches {counted(len(self.unmatched), 'site')} of {len(sources):,}.")
        return notes


def match_to_lines(study: Study, lines: "gpd.GeoDataFrame") -> Network:
    """The network that the study would have with these street lines as its layer. Nothing is stored."""
    return _assembled(study, lines, silent)


@stored(version=3, depends_on=["streets"], ignores_scores=True)
def study_network(study: Study, *, progress: Progress = silent) -> Network:
    """The study's segments, with its sites matched to them."""
    return _assembled(study, study.streets, progress)


def _assembled(study: Study, layer: "gpd.GeoDataFrame | None", progress: Progress) -> Network:
    import shapely

    from streetsense.network.assembling import assemble_segments

    layer = layer if layer is not None and len(layer) else None
    segments, of_site = assemble_segments(study, layer, progress=progress)
    shapes = pd.Series(shapely.to_wkb(segments.pop("geometry").to_numpy()))
    if layer is not None:
        return Network("layer", segments, shapes, of_site)
    return Network("sites" if (segments["source"] == "site").all() else "traced", segments, shapes, of_site)
