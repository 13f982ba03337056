"""A study's sites as drives: which share one, in what order, and which way the camera moved.

A drive is one track of the camera, on foot or not. One outing may hold several.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.study.formats.columns import HEADING_NAMES, find_column
from streetsense.study.outings import texts_of, times_of
from streetsense.study.store import Study

# Beyond this, two frames of a drive say nothing of the way between them.
LONGEST_STEP_METRES = 150.0
# The direction of travel is taken between the frames this many before and after a site.
_COURSE_FRAMES = 2
# If those are nearer than this, the camera stood still and GPS noise would set the direction.
_LEAST_MOVE_METRES = 8
# The mean of cos 2(heading - course) is 1 for a camera that looks along the street, and -1 for one across it.
_LEAST_AGREEMENT = 0.25
# A site's headings agree if their mean resultant length is above this. Those of a panorama's views cancel.
_LEAST_RESULTANT = 0.8


@dataclass(frozen=True)
class Drives:
    """Drives are named by `sequence`. Without one, the sites of one day count as a drive."""

    names: list[str]
    of_site: NDArray[np.intp]  # each site's position in `names`, or -1
    order: NDArray[np.intp]  # the sites' rows, drive by drive, as they were taken
    is_ordered: NDArray[np.bool_]  # for each site: rows that share only a day may come in any order


def drive_names(sites: pd.DataFrame) -> pd.Series:
    """Each site's `sequence`, or else its day, as text; missing where it has neither."""
    names = texts_of(sites, "sequence").replace("", None)
    times = times_of(sites)
    if names.hasnans and times.count():
        days, known = pd.factorize(times.dt.normalize())
        names = names.fillna(pd.Series(known.strftime("%Y-%m-%d")).reindex(days).set_axis(sites.index))
    return names


def study_drives(study: Study) -> Drives:
    """Frames are in the order of their times, and else of their rows."""
    sites = study.sites
    times = times_of(sites)
    is_ordered = (texts_of(sites, "sequence") != "") | (times > times.dt.normalize())
    of_site, names = pd.factorize(drive_names(sites), sort=True)
    turns = times.rank(method="dense").groupby(of_site).ffill().fillna(0)
    return Drives(names.tolist(), of_site, np.lexsort((turns, of_site)), is_ordered.to_numpy())


def follows_on(
    xy: NDArray[np.float64], drives: Drives, *, longest_step_m: float = LONGEST_STEP_METRES
) -> NDArray[np.bool_]:
    """For each site in `drives.order`, whether it continues from the one before."""
    drive = drives.of_site[drives.order]
    steps = np.hypot(*np.diff(xy[drives.order], axis=0).T)
    is_next = np.r_[False, (drive[1:] == drive[:-1]) & (steps <= longest_step_m)]
    return is_next & drives.is_ordered[drives.order]


def street_bearings(study: Study, drives: Drives) -> NDArray[np.float64]:
    """The compass direction, in radians and up to a half turn, in which each site's street runs; or NaN.

    It is the camera's heading, unless a drive shows that the camera looked sideways or all round.
    """
    run = np.cumsum(~follows_on(study.xy, drives))
    at = np.arange(len(run))
    before = np.maximum(at - _COURSE_FRAMES, np.searchsorted(run, run))
    after = np.minimum(at + _COURSE_FRAMES, np.searchsorted(run, run, side="right") - 1)
    east, north = (study.xy[drives.order[after]] - study.xy[drives.order[before]]).T
    course = np.empty(len(run))
    course[drives.order] = np.where(
        np.hypot(east, north) > _LEAST_MOVE_METRES, np.arctan2(east, north), np.nan
    )
    heading = _headings(study)
    agreement = pd.Series(np.cos(2 * (heading - course))).groupby(drives.of_site).transform("mean")
    return np.where(np.isnan(heading) | (agreement < _LEAST_AGREEMENT), course, heading)


def _headings(study: Study) -> NDArray[np.float64]:
    """Each site's mean heading as an axis, in radians, or NaN. Doubling the angles makes opposites agree."""
    table = study.photo_facts if study.has_photos else study.sites
    column = find_column(table, *HEADING_NAMES)
    if column is None:
        return np.full(len(study.sites), np.nan)
    doubled = 2 * np.radians(pd.to_numeric(table[column], errors="coerce").to_numpy(float, na_value=np.nan))
    site = study.photo_sites if study.has_photos else np.arange(len(table))
    means = pd.DataFrame({"sin": np.sin(doubled), "cos": np.cos(doubled)}).groupby(site).mean()
    sin, cos = means.reindex(range(len(study.sites))).to_numpy().T
    return np.where(np.hypot(sin, cos) > _LEAST_RESULTANT, np.arctan2(sin, cos) / 2, np.nan)
