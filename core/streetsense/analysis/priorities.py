"""The priorities of any table of sites, without a study."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.advice import PLACES_LISTED, Place, study_priorities
from streetsense.analysis.goals import Goal, directed
from streetsense.geo.projection import local_crs, to_degrees
from streetsense.study.schema import StudyInfo
from streetsense.study.writing import create_study


def worst_places(
    sites: pd.DataFrame, xy: NDArray[np.float64], goal: Goal, *, count: int = PLACES_LISTED
) -> list[Place]:
    """The places that `priorities` would list, were each site to stand alone. `xy` is in metres."""
    lon, lat = to_degrees(np.asarray(xy, float) - np.median(xy, axis=0), local_crs([0], [0])).T
    table = pd.DataFrame(
        {"site": np.arange(len(sites)).astype(str), "lat": lat, "lon": lon, "value": goal.score(sites)}
    )
    with tempfile.TemporaryDirectory() as folder:
        study = create_study(Path(folder, "sites"), StudyInfo("sites", ""), sites=table)
        alone = directed(
            study, Goal(goal.label, {"value": 1.0}), {"value": "high" if goal.direction > 0 else "low"}
        )
        return study_priorities(study, alone, count=count).ranked
