"""A study's network: its segments, and the one that each site stands on."""

from typing import TYPE_CHECKING

import pandas as pd

from streetsense.network.network import Network
from streetsense.network.walkable import DEPENDENCIES, only_streets
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd


def match_to_lines(study: Study, lines: "gpd.GeoDataFrame") -> Network:
    """The network that the study would have with these street lines as its layer. Nothing is stored."""
    return only_streets(study, _assembled(study, lines, silent))


@stored(version=6, depends_on=["streets"], ignores_scores=True)
def street_network(study: Study, *, progress: Progress = silent) -> Network:
    """The study's segments, with its sites matched to them, before the photos and marks leave any out."""
    return _assembled(study, study.streets, progress)


@stored(version=1, depends_on=[street_network, *DEPENDENCIES], ignores_scores=True)
def study_network(study: Study, *, with_motorways: bool = False, progress: Progress = silent) -> Network:
    """The network that every view uses: what is walkable, and which sites count, are final."""
    return only_streets(study, street_network(study, progress=progress), with_motorways=with_motorways)


def _assembled(study: Study, layer: "gpd.GeoDataFrame | None", progress: Progress) -> Network:
    import shapely

    from streetsense.network.assembling import assemble_segments

    layer = layer if layer is not None and len(layer) else None
    segments, of_site = assemble_segments(study, layer, progress=progress)
    shapes = pd.Series(shapely.to_wkb(segments.pop("geometry").to_numpy()))
    if layer is not None:
        return Network("layer", segments, shapes, of_site)
    return Network("sites" if (segments["source"] == "site").all() else "traced", segments, shapes, of_site)
