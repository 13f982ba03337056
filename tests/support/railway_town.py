"""A made-up town whose frames borrow the embeddings of demo photos: streets, a railway and a night drive."""

import functools

import numpy as np
import pandas as pd

from streetsense.study.sites import sites_from_photos
from streetsense.study.store import open_study
from streetsense.study.writing import create_study
from tests.support.street_cities import site_table

FRAMES = 30
# Each drive runs 600 m east, this far north of the first.
DRIVES = {"High Street": 0, "Mill Lane": 200, "railway": 400, "night": 600}
# Model-labelled rows of the demos' photos.
_SCENES = {
    "street": ("linz", [0, 1, 2]),
    "railway": ("salzburg", [106, 230]),
    "night": ("boston", [14, 106]),
    "underpass": ("linz", [12, 63]),
}


@functools.cache
def _embeddings(scene):
    city, rows = _SCENES[scene]
    return open_study(city).embeddings[rows]


def frames(scenes):
    """An embedding for each of these scenes."""
    return np.array([_embeddings(scene)[at % len(_embeddings(scene))] for at, scene in enumerate(scenes)])


def photo_study(name, places, scenes, **parts):
    """A photo for each row of `places`, which is a table of sites."""
    photos = places.assign(file=[f"{row}.jpg" for row in range(len(places))], screen="", included=True)
    sites = sites_from_photos(photos, keeping=places.drop_duplicates("site"))
    info = open_study("boston").info
    info = type(info)(name, encoder=info.encoder, synthetic=True)
    return create_study(
        name, info, overwrite=True, sites=sites, photos=photos, embeddings=frames(scenes), **parts
    )


def railway_town(name="town", **parts):
    """The railway and the night drive score far below the streets."""
    drive = np.repeat(list(DRIVES), FRAMES)
    xy = np.column_stack([np.tile(np.arange(FRAMES) * 20.0, len(DRIVES)), pd.Series(drive).map(DRIVES)])
    is_street = np.isin(drive, ["High Street", "Mill Lane"])
    safe = np.where(is_street, 6.0, 2.0) + np.random.default_rng(0).normal(0, 0.3, len(drive))
    places = site_table(xy, sequence=drive, safe=safe, street=np.where(is_street, drive, ""))
    return photo_study(name, places, np.where(is_street, "street", drive), **parts)
