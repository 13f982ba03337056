"""Synthetic studies of any size, for timings and tests. They are marked so, and describe no real place."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from safetensors.numpy import load_file

from streetsense import measures
from streetsense.geo.projection import WGS84, local_crs, to_degrees
from streetsense.measures.indices import indices_from_shares
from streetsense.study.locations import DEMOS
from streetsense.study.schema import read_info
from streetsense.study.sites import sites_from_photos
from streetsense.study.store import Study
from streetsense.study.writing import create_study
from streetsense.vision.scenes import PHRASES

_METRES_A_SITE = 70
_COMMON_ELEMENTS = {"sky": 3.0, "building": 2.8, "road": 2.7, "tree": 2.3, "sidewalk": 1.2, "car": 1.2}


def smooth_fields(xy: NDArray[np.float64], count: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Independent, spatially autocorrelated columns of about unit variance."""
    waves = rng.normal(size=(2, 48)) * 14 / np.ptp(xy, axis=0).max()
    basis = np.cos(xy @ waves + rng.uniform(0, 2 * np.pi, 48)).astype(np.float32)
    smooth = basis @ rng.normal(size=(48, count)).astype(np.float32) / np.sqrt(np.float32(24))
    return 0.7 * smooth + 0.7 * rng.standard_normal((len(xy), count), dtype=np.float32)


def synthetic_photos(sites: int, *, seed: int = 0) -> pd.DataFrame:
    """A photo a site, with every measure. Greenery raises the scores, more so in the east."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(-0.5, 0.5, (sites, 2)) * _METRES_A_SITE * np.sqrt(sites)
    lon, lat = to_degrees(xy, local_crs([114.3], [30.6])).T
    levels = [_COMMON_ELEMENTS.get(column.removeprefix("share_"), -1.5) for column in measures.SHARES]
    shares = np.exp(np.array(levels, np.float32) + 0.6 * smooth_fields(xy, len(levels), rng))
    salient = np.exp(0.8 * smooth_fields(xy, len(measures.SALIENT_SHARES), rng))
    columns = dict(zip(measures.SHARES, (shares / shares.sum(axis=1, keepdims=True)).T, strict=True))
    columns |= indices_from_shares(columns)
    columns |= zip(measures.SALIENT_SHARES, (salient / salient.sum(axis=1, keepdims=True)).T, strict=True)
    for column, field in zip(("ve", *measures.LOW_LEVEL), smooth_fields(xy, 6, rng).T, strict=True):
        columns[column] = 0.6 + 0.3 * np.tanh(field / 2)

    effect = (columns["gvi"] - 0.15) * (9 + 10 * xy[:, 0] / np.ptp(xy[:, 0])) - 3 * (columns["svf"] - 0.27)
    for dimension, field in zip(measures.DIMENSIONS, smooth_fields(xy, 6, rng).T, strict=True):
        sign = 1 if measures.describe(dimension).good == "high" else -1
        score = np.clip(5 + sign * effect + field, 0, 10)
        columns |= {
            dimension: score,
            f"{dimension}_low": np.clip(score - 2, 0, 10),
            f"{dimension}_high": np.clip(score + 2, 0, 10),
            f"{dimension}_percentile": score * 10,
            f"{dimension}_knn": np.clip(score + rng.normal(0, 0.5, sites), 0, 10),
        }
    names = pd.Series(np.arange(sites)).astype(str)
    identity = {"file": names + ".jpg", "site": names, "lat": lat, "lon": lon, "heading": np.nan}
    blank = dict.fromkeys(("path", "url", "sequence", "credit", "screen"), "")
    flags = {"date": pd.NaT, "included": True, "unfamiliar": False, "visible": 1.0}
    return pd.DataFrame(identity | blank | flags | {name: np.float32(v) for name, v in columns.items()})


def synthetic_embeddings(photos: pd.DataFrame, *, seed: int = 0) -> NDArray[np.float16]:
    """Unit vectors that vary with the photos' shares."""
    rng = np.random.default_rng(seed)
    shares = np.sqrt(photos[list(measures.SHARES)].to_numpy(np.float32))
    mixing = rng.standard_normal((shares.shape[1], 512), dtype=np.float32)
    # A random vector now and then looks like night or a train, and its site would be left out.
    scenes = np.linalg.qr(load_file(PHRASES)["vectors"].astype(np.float32).T)[0]
    embeddings = np.empty((len(photos), 512), np.float16)
    for start in range(0, len(photos), 50_000):
        block = shares[start : start + 50_000] @ mixing
        block += 0.15 * rng.standard_normal(block.shape, dtype=np.float32)
        block -= block @ scenes @ scenes.T
        embeddings[start : start + 50_000] = block / np.linalg.norm(block, axis=1, keepdims=True)
    return embeddings


def synthetic_districts(photos: pd.DataFrame, *, across: int = 6) -> gpd.GeoDataFrame:
    """A grid of districts over the photos."""
    lons, lats = (np.linspace(photos[axis].min(), photos[axis].max(), across + 1) for axis in ("lon", "lat"))
    boxes = [shapely.box(w, s, e, n) for w, e in pairwise(lons) for s, n in pairwise(lats)]
    return gpd.GeoDataFrame(
        {"name": [f"District {n + 1}" for n in range(len(boxes))]}, geometry=boxes, crs=WGS84
    )


def synthetic_study(out: str | Path, sites: int, *, seed: int = 0, districts: bool = False) -> Study:
    """Write a synthetic study, with no stored analyses."""
    photos = synthetic_photos(sites, seed=seed)
    # It names the demos' models, as a user's study would, so that pages take their usual paths.
    info = replace(
        read_info(DEMOS / "boston"),
        name=Path(out).name,
        credits="Synthetic data, made for timing. It describes no real place.",
        synthetic=True,
    )
    return create_study(
        out,
        info,
        overwrite=True,
        sites=sites_from_photos(photos),
        photos=photos,
        areas=synthetic_districts(photos) if districts else None,
        embeddings=synthetic_embeddings(photos, seed=seed),
    )
