"""Studies to teach in: any embeddings and class shares, laid out along one street."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.geo.projection import local_crs, to_degrees
from streetsense.study.locations import DEMOS
from streetsense.study.schema import read_info
from streetsense.study.sites import sites_from_photos
from streetsense.study.store import Study
from streetsense.study.writing import create_study
from tests.support.synthetic import synthetic_photos


def study_of(out: Path, columns: pd.DataFrame, embeddings: NDArray[np.floating], *, metres_apart: float) -> Study:
    """A photo a site, in order. What `columns` does not give is synthetic, as are the positions."""
    along = np.arange(len(columns)) * float(metres_apart)
    lon, lat = to_degrees(np.column_stack([np.zeros(len(along)), along]), local_crs([114.3], [30.6])).T
    photos = synthetic_photos(len(columns)).assign(lon=lon, lat=lat, **columns.reset_index(drop=True))
    info = replace(read_info(DEMOS / "boston"), name=out.name, credits="", synthetic=True)
    parts = {"sites": sites_from_photos(photos), "photos": photos, "embeddings": embeddings.astype(np.float16)}
    return create_study(out, info, overwrite=True, **parts)
