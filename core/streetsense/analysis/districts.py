"""A study's districts or named streets, and which sites lie in each."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.named_places import COLUMNS, district_names, outlines, own_names
from streetsense.analysis.place_names import street_names
from streetsense.errors import NotEnoughDataError, check_choice
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.study.schema import LAYERS
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True)
class Places:
    """Districts, from a layer or a column of the study's own; or the streets of its network."""

    kind: str
    names: list[str]
    of_site: NDArray[np.int32]  # each site's position in `names`, or -1
    of_segment: NDArray[np.int32]  # the same for streets. It is empty for districts, which cut segments

    @property
    def with_sites(self) -> list[str]:
        return [self.names[place] for place in np.unique(self.of_site[self.of_site >= 0])]


def too_few(*studies: Study) -> str:
    """Why a place has no value, in terms of what its study is made of."""
    return f"not enough {'photos' if all(study.has_photos for study in studies) else 'sites'}"


def place_kinds(study: Study) -> list[str]:
    """The kinds of place that a study has, as a layer or by name in a column."""
    return [kind for kind in LAYERS if has_layer(study, kind) or own_names(study, kind) is not None]


def has_layer(study: Study, kind: str) -> bool:
    check_choice(kind, LAYERS, "kind of place")
    return getattr(study, LAYERS[kind]) is not None


@stored(version=4, depends_on=["areas", study_network], ignores_scores=True)
def study_places(study: Study, kind: str = "districts", *, progress: Progress = silent) -> Places:
    """The study's districts or streets, in the order of their names."""
    if kind not in place_kinds(study):
        check_choice(kind, LAYERS, "kind of place")
        raise NotEnoughDataError(
            f"{study.name} has no {kind} yet: add a layer of them, or a column called {COLUMNS[kind]}."
        )
    progress(0, f"Finding the {kind} of the sites")
    of_segments = pd.Series([], dtype="str")
    if kind == "streets":
        network = study_network(study, progress=progress)
        named = of_segments = _street_of_segments(study, network)
        of_sites = named.reindex(network.of_site)
    elif study.areas is None:
        named = of_sites = own_names(study, kind)
    else:
        layer = _district_layer(study)
        named = layer["name"]
        of_sites = district_names(study.sites, layer)
    names = pd.Index(sorted(set(named.dropna()) - {""}), dtype="str")
    of_site, of_segment = (names.get_indexer(found).astype(np.int32) for found in (of_sites, of_segments))
    if (of_site < 0).all():
        raise NotEnoughDataError(
            f"No site of {study.name} lies in or near these {kind}: add a layer that covers the study."
        )
    return Places(kind, names.tolist(), of_site, of_segment)


def with_shapes(study: Study, kind: str, table: pd.DataFrame) -> "gpd.GeoDataFrame":
    """A table that has `name`, with one geometry for each of its rows."""
    import geopandas as gpd

    if kind == "streets":
        places = study_places(study, kind)
        layer = study_network(study).table.assign(name=np.append(places.names, "")[places.of_segment])
    else:
        layer = _district_layer(study)
    shapes = layer[layer["name"].isin(table["name"])].dissolve("name").geometry
    return gpd.GeoDataFrame(table, geometry=shapes.reindex(table["name"]).to_numpy(), crs=layer.crs)


def _district_layer(study: Study) -> "gpd.GeoDataFrame":
    """Without a layer, rough outlines of the districts that the sites name."""
    if study.areas is None:
        return outlines(study, own_names(study, "districts"))
    if (study.areas["name"] == "").all():
        return study.areas.assign(name=[f"Area {number + 1}" for number in range(len(study.areas))])
    return study.areas


def _street_of_segments(study: Study, network: Network) -> pd.Series:
    """The name of each segment's street, or "". Streets without a name are ranked only if none has one."""
    names = pd.Series(np.append(street_names(study, network), "")[network.segments["street"]], dtype="str")
    is_named = network.segments["name"] != ""
    return names.where(is_named | ~is_named.any(), "")
