"""The planner's marks of what is a public street and what is not. They outlast rebuilds and new layers."""

import json
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.network.network import Network
from streetsense.study import schema
from streetsense.study.dependencies import note_reading
from streetsense.study.locations import planner_file
from streetsense.study.store import Study

PlaceMark = Literal["street", "private", "no_street"]
_VERSION = 1
_OF_SEGMENTS = {"segment": "str", "shape": "str", "mark": "str"}
_OF_SITES = {"lon": "float", "lat": "float", "mark": "str"}
# A rebuild may rename a site, but leaves it where it was.
_SAME_SITE_METRES = 0.25


@dataclass
class PlaceMarks:
    """`segments` has `segment`, `shape` (WKT) and `mark`, and `sites` has `lon`, `lat` and `mark`.

    Of two marks that come to lie on one segment, the later holds.
    """

    segments: pd.DataFrame
    sites: pd.DataFrame

    def as_json(self) -> str:
        tables = {"segments": self.segments.to_dict("records"), "sites": self.sites.to_dict("records")}
        return json.dumps({"version": _VERSION, **tables}, indent=1)

    def segment_rows(self, study: Study, network: Network) -> list[NDArray[np.intp]]:
        """For each mark of a segment, the rows of this network that it lies on."""
        if self.segments.empty:
            return []
        from streetsense.network.spots import Spot, rows_at  # It loads shapely.

        pairs = self.segments[["segment", "shape"]].to_numpy()
        return rows_at(study, network, [Spot([segment], shape) for segment, shape in pairs])

    def on_segments(self, study: Study, network: Network) -> NDArray[np.object_]:
        """Each segment's `PlaceMark`, or ""."""
        marks = np.full(len(network.segments), "", dtype=object)
        for mark, rows in zip(self.segments["mark"], self.segment_rows(study, network), strict=True):
            marks[rows] = mark
        return marks

    def on_sites(self, study: Study) -> NDArray[np.object_]:
        """Each site's `PlaceMark`, or ""."""
        if self.sites.empty:
            return np.full(len(study.sites), "", dtype=object)
        return np.append(self.sites["mark"].to_numpy(object), "")[_same_place(study.xy, self._xy(study))]

    def marks_of(self, study: Study, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which of `sites` are marks of the sites in these rows."""
        if self.sites.empty or not len(rows):
            return np.zeros(len(self.sites), bool)
        return _same_place(self._xy(study), study.xy[rows]) < len(rows)

    def _xy(self, study: Study) -> NDArray[np.float64]:
        return study.crs.to_metres(self.sites["lon"], self.sites["lat"])


def _same_place(xy: NDArray[np.float64], among: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each point, the row of the one at its place, or one past the last row."""
    return np.asarray(scipy.spatial.KDTree(among).query(xy, distance_upper_bound=_SAME_SITE_METRES)[1])


def read_marks(study: Study) -> PlaceMarks:
    """The study's marks as they are on disk now. The tables are empty until a place is marked."""
    note_reading("marks")
    try:
        stored = json.loads(planner_file(study.folder, schema.MARKS).read_bytes())
        if stored["version"] > _VERSION:
            raise InputError(f"The marks of {study.name} were saved by a newer StreetSense: upgrade.")
        return _checked(stored["segments"], stored["sites"])
    except FileNotFoundError:
        return _checked([], [])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f"The {schema.MARKS} of {study.name} is damaged: restore it, or delete it to start afresh."
        ) from error


def _checked(of_segments: list[object], of_sites: list[object]) -> PlaceMarks:
    segments = pd.DataFrame(of_segments, columns=list(_OF_SEGMENTS)).astype(_OF_SEGMENTS)
    sites = pd.DataFrame(of_sites, columns=list(_OF_SITES)).astype(_OF_SITES)
    is_sound = {*segments["mark"], *sites["mark"]} <= set(get_args(PlaceMark))
    is_sound &= bool(sites["lon"].between(-180, 180).all() and sites["lat"].between(-90, 90).all())
    if len(segments):
        import shapely

        shapes = shapely.from_wkt(segments["shape"].fillna("").to_numpy(object), on_invalid="ignore")
        is_sound &= bool((shapely.length(shapes) > 0).all())
    if not is_sound:
        raise ValueError("a mark has the wrong value")
    return PlaceMarks(segments, sites)
