"""Studies with known structure, for the tests of the explaining analyses."""

import numpy as np
import pandas as pd

from streetsense.geo.projection import to_metres
from streetsense.measures import DIMENSIONS
from streetsense.study.schema import StudyInfo
from streetsense.study.sites import sites_from_photos
from streetsense.study.writing import create_study
from streetsense.vision.model.identity import ENCODER
from tests.support.synthetic import synthetic_embeddings, synthetic_photos

HOSTILE = "<script>alert(1)</script> **bold** [x](javascript:1) @@=1 =1+1"


def xy_of(sites):
    return to_metres(sites["lon"], sites["lat"])


def green_city(sites=600, *, seed=0, bare_around=None):
    """Photos whose every score follows the trees. Within 150 m of `bare_around` the trees are walled over."""
    photos = synthetic_photos(sites, seed=seed)
    if bare_around is not None:
        bare = np.hypot(*(xy_of(photos) - bare_around).T) < 150
        photos.loc[bare, "share_wall"] += photos.loc[bare, "share_tree"]
        photos.loc[bare, "share_tree"] = 0
    rng = np.random.default_rng(seed)
    for dimension in DIMENSIONS:
        merit = 1 + 10 * np.sqrt(photos["share_tree"]) + rng.normal(0, 0.3, sites)
        score = np.clip(10 - merit if dimension in ("depressing", "boring") else merit, 0, 10)
        photos[dimension], photos[f"{dimension}_low"], photos[f"{dimension}_high"] = (
            score,
            score - 1,
            score + 1,
        )
    return photos


def photo_study(folder, photos, *, embeddings=None, name="Planted", credits_="", **parts):
    info = StudyInfo(
        name, credits=credits_, encoder=ENCODER, scorer="planted", anchors="planted", synthetic=True
    )
    embeddings = synthetic_embeddings(photos) if embeddings is None else embeddings
    sites = sites_from_photos(photos)
    return create_study(folder, info, sites=sites, photos=photos, embeddings=embeddings, **parts)


def sites_study(folder, degrees):
    """An imported table of sites at these longitudes and latitudes, each scoring better than the last."""
    sites = pd.DataFrame(degrees, columns=["lon", "lat"])
    sites = sites.assign(site=sites.index.map(str), safe=np.linspace(2, 8, len(sites)))
    return create_study(folder, StudyInfo("Table"), sites=sites)


def table_study(folder, sites=400, **columns):
    """An imported table, with only the given columns."""
    places = synthetic_photos(max(sites, 2))[["site", "lat", "lon"]].head(sites)
    return create_study(folder, StudyInfo("Table"), sites=pd.concat([places, pd.DataFrame(columns)], axis=1))
