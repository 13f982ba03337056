"""The photos that the audit's probes learn from and are tested on, and their labels.

The labels are model-labelled: a vision-language model read them off contact sheets.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from streetsense.geo.projection import to_metres
from streetsense.study.store import open_study
from tests.support.photo_sets import cached_features, photos_in

# `item`, `file` and `present`, which is empty where the photo left doubt.
LABELS = Path(__file__).with_name("audit_labels.csv")
# The same columns for the test, in which doubt counts as absent, and the `photos` that each stands for.
TEST = Path(__file__).with_name("audit_test.csv")
# `item`, `file` and `present` for a second random draw, of flagged photos only.
RETEST = Path(__file__).with_name("audit_retest.csv")
CITIES = ("boston", "new_york", "linz", "salzburg", "london")
# Frames of a drive this close together show much the same thing.
PLACE_M = 30


@dataclass(frozen=True)
class Pool:
    """`photos` has `source` and `place`, by path within the research data, in the order of `embeddings`."""

    photos: pd.DataFrame
    embeddings: np.ndarray


def photo_pool(data: Path) -> Pool:
    """The photos of the demos and of StreetPsych."""
    tables, embeddings = [], []
    for city in CITIES:
        study = open_study(city)
        photos = study.photo_facts
        places = _places(to_metres(photos["lon"], photos["lat"], crs=study.crs))
        tables.append(
            pd.DataFrame({"file": f"cities/{city}/" + photos["file"], "source": city, "place": places})
        )
        embeddings.append(study.embeddings)
    paths = photos_in(data / "perception" / "streetpsych")
    files = [path.relative_to(data).as_posix() for path in paths]
    tables.append(pd.DataFrame({"file": files, "source": "streetpsych", "place": range(len(files))}))
    table = pd.concat(tables).set_index("file")
    table["place"] = table.groupby(["source", "place"]).ngroup()
    return Pool(table, np.concatenate([*embeddings, cached_features(paths)], dtype=np.float32))


def _places(xy: np.ndarray) -> np.ndarray:
    """For each photo, the first photo that claims it, of those within `PLACE_M`."""
    places = np.full(len(xy), -1)
    for row, near in enumerate(KDTree(xy).query_ball_point(xy, PLACE_M)):
        if places[row] < 0:
            places[near] = np.where(places[near] < 0, row, places[near])
    return places
