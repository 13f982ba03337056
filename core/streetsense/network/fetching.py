"""A study's streets from OpenStreetMap."""

import numpy as np
import shapely

from streetsense.errors import NotEnoughDataError
from streetsense.geo.projection import to_degrees
from streetsense.imagery.providers.overpass import osm_ways
from streetsense.network.segments import study_network
from streetsense.study.intake.layers import read_layer
from streetsense.study.intake.ways import OSM_CREDIT
from streetsense.study.managing import attach_layer, check_replacing
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

# Room for the streets that lead to the outermost sites.
_MARGIN_METRES = 300


def fetch_streets(study: Study, *, overwrite: bool = True, progress: Progress = silent) -> tuple[Study, str]:
    """Store OpenStreetMap's roads and paths as the study's streets, and say what was done.

    It sends the study's outline to Overpass.
    """
    check_replacing(study, "streets", overwrite=overwrite)
    outline = shapely.multipoints(study.xy).convex_hull.buffer(_MARGIN_METRES, quad_segs=2)
    progress(0, "Fetching streets from OpenStreetMap")
    ways = osm_ways(shapely.transform(outline, lambda xy: np.round(to_degrees(xy, study.crs), 5)))
    if ways.empty:
        raise NotEnoughDataError(
            f"OpenStreetMap has no streets around {study.name}. Check the study's coordinates."
        )
    layer = read_layer(ways, kind="lines")
    layer.attrs["credit"] = OSM_CREDIT
    study, message = attach_layer(study, layer)
    study_network(study, progress=part_of(progress, 0.7, 1))
    return study, message
