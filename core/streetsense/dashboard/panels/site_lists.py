"""Sites by name, each a link to the map."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from streetsense.analysis.place_names import segment_names
from streetsense.dashboard.shell.links import map_address, show_places
from streetsense.dashboard.shell.loaders import cached
from streetsense.network.segments import study_network
from streetsense.study.store import Study


def site_names(study: Study, rows: ArrayLike) -> list[str]:
    """The name of the segment that each site stands on, or else its position."""
    known = _known_names(study)
    return [
        known[row] or f"Near {study.sites['lat'].iloc[row]:.4f}, {study.sites['lon'].iloc[row]:.4f}"
        for row in np.asarray(rows).tolist()
    ]


def list_sites(study: Study, rows: ArrayLike, columns: Mapping[str, Sequence[str]]) -> None:
    """A table of these rows of `study.sites`, with more columns of text."""
    addresses = [map_address(study, site=site) for site in study.sites["site"].iloc[np.asarray(rows)]]
    show_places(pd.DataFrame({"Place": site_names(study, rows), **columns}), addresses)


@cached
def _known_names(study: Study) -> NDArray[np.object_]:
    network = study_network(study)
    return np.array([*segment_names(study, network), ""], object)[network.matched_to]
