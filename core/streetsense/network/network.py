"""What a study's network holds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.errors import NotEnoughDataError
from streetsense.geo.projection import WGS84
from streetsense.grammar import counted

if TYPE_CHECKING:
    import geopandas as gpd

Source = Literal["layer", "traced", "sites"]

_ADVICE = "Add streets from OpenStreetMap or a file"


def counted_reasons(reasons: pd.Series) -> str:
    """Why some sites are left out, as in "12 sites (road tunnel); 1 site (taken at night)"."""
    return "; ".join(
        f"{counted(count, 'site')} ({reason})" for reason, count in reasons.value_counts().items()
    )


def _no_sites() -> pd.DataFrame:
    return pd.DataFrame({"row": np.empty(0, np.int64), "reason": pd.array([], dtype="str")})


@dataclass(frozen=True)
class Network:
    """Cut from the study's street lines, else traced from its drives. With neither, each site stands alone.

    `source` is the best of the three that the study has, and the others serve the sites that it leaves out.
    `segments` has `segment`, `name`, `road_class`, `walkable`, `left_out` (why it is not walkable), `lit`,
    `sidewalk`, `foot`, `tunnel`, `bridge`, `level`, `length_m`, the nodes `start` and `end`, its own `source`
    ("layer", "traced" or "site"), the number of its `street`, and whether it is a `spot`: a short bad place.
    `source_id` is the id of its line in the user's street file.
    Text that is not known is "". No site counts towards a segment that is not walkable.
    """

    source: Source
    segments: pd.DataFrame
    shapes: pd.Series  # as WKB, so that what needs no map opens without geopandas
    of_site: NDArray[np.int64]  # the row in `segments` that each site counts towards, or -1
    # By their rows, the sites that must not count: the `reason`, and the segment's `row` or -1.
    left_out_sites: pd.DataFrame = field(default_factory=_no_sites)

    @cached_property
    def table(self) -> "gpd.GeoDataFrame":
        """`segments` with their lines, in WGS 84. Each runs from `start` to `end`."""
        import geopandas as gpd

        return gpd.GeoDataFrame(self.segments, geometry=gpd.GeoSeries.from_wkb(self.shapes, crs=WGS84))

    @cached_property
    def matched_to(self) -> NDArray[np.int64]:
        """The row of the segment that each site stands on, whether or not it counts; or -1."""
        rows = self.of_site.copy()
        rows[self.left_out_sites.index] = self.left_out_sites["row"]
        return rows

    @cached_property
    def site_left_out(self) -> pd.Series:
        """Why each site must not count, or ""."""
        return self.left_out_sites["reason"].reindex(range(len(self.of_site)), fill_value="")

    @property
    def is_lone(self) -> NDArray[np.bool_]:
        """Which segments are sites that stand alone. Their shapes are points, and they have no length."""
        return np.asarray(self.segments["source"] == "site")

    @property
    def unmatched(self) -> NDArray[np.intp]:
        """The rows of the sites that would count, but stand on no segment."""
        return np.setdiff1d(np.flatnonzero(self.of_site < 0), self.left_out_sites.index)

    @property
    def notes(self) -> list[str]:
        """Where the segments came from, and what was left out, in words."""
        if self.left_out_sites.empty:
            return self._origins
        return [*self._origins, f"Left out of the streets: {self._reasons}."]

    def too_few(self, cause: str, remedy: str) -> NotEnoughDataError:
        """The refusal for too few sites, which says so if some were left out and could be put back."""
        if self.left_out_sites.empty:
            return NotEnoughDataError(f"{cause}: {remedy}.")
        return NotEnoughDataError(
            f"{cause}. Left out: {self._reasons}. Put some back, or {remedy}.", command="mark"
        )

    @property
    def _reasons(self) -> str:
        return counted_reasons(self.left_out_sites["reason"])

    @property
    def _origins(self) -> list[str]:
        if self.source == "sites":
            return [
                f"There are no streets, nor outings to trace them from, so each site stands alone. {_ADVICE}."
            ]
        notes = []
        sources = self.segments["source"].reindex(self.matched_to)
        if self.source == "traced":
            notes.append(
                f"Streets were traced from the study's outings. {_ADVICE} to see those that have no photos."
            )
        elif traced := int((sources == "traced").sum()):
            notes.append(
                f"The street layer misses {counted(traced, 'site')} of {len(sources):,}. "
                "Streets were traced from the outings there."
            )
        if alone := int(self.is_lone.sum()):
            notes.append(
                f"No street is near {counted(alone, 'site')} of {len(sources):,}, so each is taken as a "
                "place of its own, with no length."
            )
        if len(self.unmatched):
            notes.append(f"No street matches {counted(len(self.unmatched), 'site')} of {len(sources):,}.")
        return notes
