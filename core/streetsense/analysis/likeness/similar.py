"""The sites of a study that look most like some photos."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from streetsense.network.counting import left_out_reasons
from streetsense.perception.neighbours import nearest, unit_rows
from streetsense.study.store import Study

# Photos fetched for each site wanted, since neighbours share sites and some are screened.
_PHOTOS_A_SITE = 50


def similar_sites(
    study: Study, embeddings: np.ndarray, *, count: int, besides: ArrayLike = ()
) -> pd.DataFrame:
    """The `row` of each of the closest sites, with its closest `photo` and their cosine `similarity`.

    Several `embeddings`, such as a site's headings, are averaged. Sites that the Map leaves out are passed
    over, and so are those in the rows `besides`.
    """
    query = unit_rows(unit_rows(np.atleast_2d(embeddings)).mean(axis=0))
    is_left_out = np.isin(study.photo_sites, np.append(besides, left_out_reasons(study).index))
    (similarities,), (photos,) = nearest(
        query, study.embeddings, _PHOTOS_A_SITE * count + int(is_left_out.sum())
    )
    found = pd.DataFrame({"row": study.photo_sites[photos], "photo": photos, "similarity": similarities})
    usable = study.photo_facts["included"].to_numpy()[photos] & ~is_left_out[photos]
    return found[usable].drop_duplicates("row").head(count).reset_index(drop=True)
