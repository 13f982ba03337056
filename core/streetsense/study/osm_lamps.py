"""Giving a study the street lamps that OpenStreetMap has."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import scipy
import shapely
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.geo.areas import PROJECTABLE_DEGREES, box_around
from streetsense.geo.projection import WGS84
from streetsense.grammar import counted
from streetsense.study.backdrop import attach_extract_backdrop
from streetsense.study.declarations import LayerRecord, with_record
from streetsense.study.formats.osm import is_extract, read_nodes
from streetsense.study.locations import has_users_own
from streetsense.study.schema import PARTS
from streetsense.study.store import Study
from streetsense.study.writing import update_study

LAMP_TAG = ("highway", "street_lamp")
_CREDIT = "Lamps © OpenStreetMap contributors, ODbL."
# An extract may cover a country.
_AROUND_METRES = 3000


def attach_rest_of_extract(study: Study, path: Path | str) -> tuple[Study, str]:
    """The water, parks and lamps that come with the streets of an `.osm.pbf` file. Other files have none."""
    if not is_extract(path):
        return study, ""
    study, backdrop = attach_extract_backdrop(study, path)
    study, lamps = attach_osm_lamps(study, read_nodes(Path(path).expanduser(), *LAMP_TAG))
    return study, f"{backdrop} {lamps}".strip()


def attach_extract_lamps(study: Study, path: Path | str, *, overwrite: bool) -> tuple[Study, str]:
    """Only the lamps of an `.osm.pbf` file. With `overwrite`, they replace a register too."""
    if not overwrite and has_users_own(study.folder, PARTS["lamps"]):
        raise InputError(f"{study.name} has its lamps already: ask to replace the layer.", option="replace")
    study, message = attach_osm_lamps(
        study, read_nodes(Path(path).expanduser(), *LAMP_TAG), over_register=True
    )
    if not message:
        raise InputError(f"{Path(path).name} has no street lamps near {study.name}: use a register of lamps.")
    return study, message


def attach_osm_lamps(
    study: Study, degrees: NDArray[np.float64], *, over_register: bool = False
) -> tuple[Study, str]:
    """Store the lamps at these longitudes and latitudes, unless the study has a register of its own.

    The sentence, which says what was stored, is empty if nothing was.
    """
    earlier = study.layer("lamps")
    has_register = earlier is not None and "from_osm" not in earlier
    degrees = degrees[shapely.intersects_xy(box_around(study.sites, PROJECTABLE_DEGREES), degrees)]
    if not len(degrees) or (has_register and not over_register):
        return study, ""
    metres_to_site, _ = scipy.spatial.KDTree(study.xy).query(study.crs.to_metres(*degrees.T))
    degrees = degrees[metres_to_site <= _AROUND_METRES]
    if not len(degrees):
        return study, ""
    layer = gpd.GeoDataFrame(geometry=gpd.points_from_xy(*degrees.T), crs=WGS84).assign(from_osm=True)
    info = with_record(study.info, LayerRecord(kind="lamps", file="OpenStreetMap", rows=len(layer)))
    study = update_study(study, info=info.crediting(_CREDIT), lamps=layer)
    return study, f"{study.name} has {counted(len(layer), 'lamp')} from OpenStreetMap."
