"""A study's streets, water and parks from OpenStreetMap."""

import numpy as np
import shapely

from streetsense.errors import NotEnoughDataError, ServiceError
from streetsense.geo.projection import to_degrees
from streetsense.imagery.providers.overpass import osm_features, osm_nodes, osm_ways
from streetsense.network.segments import study_network
from streetsense.study.backdrop import attach_osm_backdrop
from streetsense.study.intake.backdrop import BACKDROP_COLUMNS, BACKDROP_TAGS
from streetsense.study.intake.layers import read_layer
from streetsense.study.intake.ways import OSM_CREDIT
from streetsense.study.managing import attach_layer, check_replacing
from streetsense.study.osm_lamps import LAMP_TAG, attach_osm_lamps
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

# Room for the streets that lead to the outermost sites.
_MARGIN_METRES = 300


def fetch_streets(study: Study, *, overwrite: bool = True, progress: Progress = silent) -> tuple[Study, str]:
    """Give the study OpenStreetMap's roads, paths, water, parks and lamps, and say what was done.

    It sends the study's outline to Overpass.
    """
    check_replacing(study, "streets", overwrite=overwrite)
    outline = shapely.multipoints(study.xy).convex_hull.buffer(_MARGIN_METRES, quad_segs=2)
    outline = shapely.transform(outline, lambda xy: np.round(to_degrees(xy, study.crs), 5))
    progress(0, "Fetching streets from OpenStreetMap")
    ways = osm_ways(outline)
    if ways.empty:
        raise NotEnoughDataError(
            f"OpenStreetMap has no streets around {study.name}. Check the study's coordinates."
        )
    layer = read_layer(ways, kind="lines")
    layer.attrs["credit"] = OSM_CREDIT
    study, message = attach_layer(study, layer)
    progress(0.5, "Fetching water and parks from OpenStreetMap")
    try:
        features = osm_features(outline, BACKDROP_TAGS, BACKDROP_COLUMNS)
        study, also = attach_osm_backdrop(study, features, outline)
    except ServiceError:  # The streets are worth having without them.
        also = "The server did not send its water and parks: fetch the streets again later to get them."
    progress(0.6, "Fetching lamps from OpenStreetMap")
    try:
        study, lamps = attach_osm_lamps(study, osm_nodes(outline, *LAMP_TAG))
    except ServiceError:
        lamps = "The server did not send its lamps: fetch the streets again later to get them."
    study_network(study, progress=part_of(progress, 0.7, 1))
    return study, " ".join(filter(None, [message, also, lamps]))
