"""From photos to sites: the table that every statistic runs on."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from streetsense.measures import CATALOGUE, SCORE_DETAILS, SHARE_UNIT

# Photos within this many degrees of one another face one way.
_SAME_WAY = 20


def sites_from_photos(photos: pd.DataFrame, *, keeping: pd.DataFrame | None = None) -> pd.DataFrame:
    """Average each site's included photos. A site with none keeps its row, with `photos` 0 and no values.

    Pixel shares are pooled over the pixels that show the street, so a photo that is half bonnet counts half.
    The user's own columns in `keeping`, an earlier site table, are carried over.
    """
    codes, names = pd.factorize(photos["site"])
    included = photos["included"].to_numpy(dtype=float)
    visible = photos["visible"].fillna(1).to_numpy(dtype=float) if "visible" in photos else 1.0

    def mean(column: str, weights: np.ndarray) -> np.ndarray:
        values = photos[column].to_numpy(dtype=float)
        weights = np.where(np.isnan(values), 0, weights)
        totals = np.bincount(codes, weights)
        return np.bincount(codes, np.nan_to_num(values) * weights) / np.where(totals > 0, totals, np.nan)

    first = np.unique(codes, return_index=True)[1]
    columns = {
        "site": names,
        # The first photo's place, not a mean: a mean adds rounding noise and fails at the antimeridian.
        "lat": photos["lat"].to_numpy()[first],
        "lon": photos["lon"].to_numpy()[first],
        "photos": np.bincount(codes, included).astype(np.int32),
    }
    for column in (*CATALOGUE, *SCORE_DETAILS):
        if column in photos:
            is_share = column in CATALOGUE and CATALOGUE[column].unit == SHARE_UNIT
            columns[column] = mean(column, included * visible if is_share else included).astype(np.float32)
    columns |= {column: photos[column].array[first] for column in ("date", "sequence") if column in photos}
    if "camera" in photos:
        columns["camera"] = photos["camera"].astype("str").fillna("").array[first]
    if "heading" in photos and photos["heading"].notna().any():
        columns["heading"] = _site_headings(photos, codes)
    sites = pd.DataFrame(columns)
    if keeping is None:
        return sites
    own = keeping.columns.difference([*sites.columns, *CATALOGUE, *SCORE_DETAILS], sort=False)
    return sites.merge(keeping[["site", *own]], on="site", how="left")


def site_names(places: pd.Series, sequences: pd.Series) -> pd.Series:
    """Names for photos that were given no site: those of one sequence at one place share it."""
    sequences = sequences.astype("str").fillna("")
    return places.mask((sequences != "") & (places != ""), places + " " + sequences)


def with_own_columns(sites: pd.DataFrame, photos: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """Give each site its photos' values, where it has none: the mean of numbers, and what else they share."""
    for column in columns:
        by_site = photos[column].groupby(photos["site"])
        is_number = pd.api.types.is_numeric_dtype(photos[column])
        values = by_site.mean() if is_number else by_site.first().where(by_site.nunique() == 1)
        found = values.reindex(sites["site"]).set_axis(sites.index)
        if column in sites:
            found = stacked(sites[[column]], found.to_frame())[column].groupby(level=0).first()
        sites = sites.assign(**{column: found})
    return sites


def stacked(*tables: pd.DataFrame) -> pd.DataFrame:
    """One table under another. A column that is numbers in one and words in another becomes text."""
    table = pd.concat(tables)
    mixed = [name for name, cells in table.items() if pd.api.types.infer_dtype(cells).startswith("mixed")]
    # A mean or an empty cell has made visit 1 into 1.0.
    return table.assign(
        **{name: table[name].astype("str").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True) for name in mixed}
    )


def left_out_by_hand(photos: pd.DataFrame) -> pd.Series:
    """The photos that the user, and not only the screen, keeps out of the sites' values."""
    is_marked = photos["left_out"].isin([True]) if "left_out" in photos else False
    return ~photos["included"] & (is_marked | (photos.get("screen", "") == ""))


def _site_headings(photos: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
    """The way that each site's camera faced, which for a panorama is its centre; NaN if there are several."""
    headings = photos["heading"].astype(float) - (photos["turn"].fillna(0) if "turn" in photos else 0)
    by_site = headings.groupby(codes)
    offsets = ((headings - by_site.transform("first") + 180) % 360 - 180).groupby(codes)
    is_one_way = offsets.max() - offsets.min() <= _SAME_WAY
    return ((by_site.first() + offsets.mean()) % 360).where(is_one_way).to_numpy(np.float32)
