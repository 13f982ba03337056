"""Places that no window overlooks and no lamp is known to light. Scores reward their lawns and sunshine."""

import numpy as np
from numpy.typing import NDArray

from streetsense.analysis.goals import Goal
from streetsense.grammar import counted
from streetsense.network.lamps import darkness
from streetsense.network.segments import study_network
from streetsense.study.store import Study

WARNING = "May be unlit or unwatched after dark"
# With less of the view than this, buildings are too few or too far off to overlook the street.
_OVERLOOKED_SHARE = 0.05


def deserted_sites(study: Study) -> NDArray[np.bool_]:
    """Which sites are known to be dark, or are not known to be lit and have no building to overlook them.

    Where nothing measures the buildings in view, a site in one of the study's parks is not overlooked.
    """
    dark_m = darkness(study)["dark_m"].reindex(study_network(study).matched_to).to_numpy()
    return np.asarray((dark_m > 0) | (np.isnan(dark_m) & _is_unwatched(study)))


def no_models_for(study: Study, goal: Goal) -> NDArray[np.bool_]:
    """The sites that must not be held up as models for this goal: for safety, the deserted ones."""
    return deserted_sites(study) if "safe" in goal.shares else np.zeros(len(study.sites), bool)


def no_models_note(study: Study, goal: Goal) -> str:
    """What `no_models_for` leaves out, and why; "" if nothing."""
    count = int(no_models_for(study, goal).sum())
    if not count:
        return ""
    return (
        f"This leaves out {counted(count, 'site')} that may be unlit or unwatched after dark, as in "
        "parks: looking pleasant by day does not make a place the model of a safe street."
    )


def _is_unwatched(study: Study) -> NDArray[np.bool_]:
    for column in ("share_building", "bvi"):
        if column in study.measures and study.describe(column).bounds:
            return np.asarray(study.sites[column] < _OVERLOOKED_SHARE)
    backdrop = study.backdrop
    if backdrop is None:
        return np.zeros(len(study.sites), bool)
    import shapely

    parks = shapely.union_all(backdrop.geometry[backdrop["kind"] == "park"])
    return np.asarray(shapely.contains_xy(parks, study.sites["lon"], study.sites["lat"]))
