"""Rows at one place become one site."""

import numpy as np
import pandas as pd

from streetsense.study.formats.columns import find_column, is_identifier, unique_names
from streetsense.study.intake.manifest import CAMERA_NAMES, FILE_NAMES, VISIT_NAMES

# A merged site keeps every row's identifier in one cell, so that a later join finds it by any of them.
KEY_SEPARATOR = " | "
MADE_UP_NAME = r"row \d+"

# A step is about a centimetre.
_STEPS_A_DEGREE = 10**7
# The length of the mean of two unit vectors that lie 45 degrees apart.
_ONE_WAY = 0.92


def key_columns(frame: pd.DataFrame) -> list[str]:
    """The columns of text that name a row or its photo."""
    files = {find_column(frame, name) for name in FILE_NAMES}
    return [
        name
        for name, column in frame.items()
        if column.dtype == "str"
        and name not in ("sequence", *CAMERA_NAMES)
        and (is_identifier(name) or name in files or _are_codes(column))
    ]


def _are_codes(column: pd.Series) -> bool:
    """Whether each row has a word of letters and digits to itself, as with panoramas' names."""
    sample = column.head(50)
    return bool(
        sample.str.fullmatch(r"[\w-]*([A-Za-z][\w-]*\d|\d[\w-]*[A-Za-z])[\w-]*").mean() > 0.8
        and column.is_unique
    )


def site_means(numbers: pd.DataFrame, sites: np.ndarray) -> pd.DataFrame:
    """The mean of each site's rows. Headings average round the circle, and to nothing if they disagree."""
    means = numbers.groupby(sites).mean()
    if "heading" in numbers:
        radians = np.radians(numbers["heading"])
        east, north = (part(radians).groupby(sites).mean() for part in (np.sin, np.cos))
        means["heading"] = (np.degrees(np.arctan2(east, north)).round(6) % 360).where(
            np.hypot(east, north) >= _ONE_WAY
        )
    return means


def merge_rows(points: pd.DataFrame, labels: pd.Series | None, values: pd.DataFrame) -> pd.DataFrame:
    """One row a place. Rows stay apart if the user named them apart, or if their outings differ."""
    steps = (points[["lat", "lon"]].to_numpy() * _STEPS_A_DEGREE).round().astype(np.int64)
    codes = pd.factorize((steps[:, 0] << 32) + steps[:, 1])[0]
    for apart in (labels, *_outing_labels(values)):
        if apart is not None:
            codes = pd.factorize((codes << 32) + pd.factorize(apart)[0])[0]
    # Codes are numbered in order of appearance, so each new one is a new maximum.
    first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    sites = values.iloc[first]
    labels = None if labels is None else labels.iloc[first]
    names = _site_names(labels, sites)
    if len(first) < len(codes):
        means = site_means(values.select_dtypes("number"), codes).set_axis(sites.index)
        sites = pd.concat([means, sites.drop(columns=means.columns)], axis="columns")[values.columns]
        for name in key_columns(values):
            sites[name] = _every_key(values[name], codes).set_axis(sites.index)
    if labels is not None and labels.name == "site" and not names.equals(labels):
        sites[unique_names(["site_id"], taken=sites.columns)[0]] = labels
    return pd.concat([names.rename("site"), points.iloc[first], sites], axis="columns").reset_index(drop=True)


def _outing_labels(values: pd.DataFrame) -> list[pd.Series]:
    """Without a sequence, an outing is known by its camera and day. Two surveys are never one outing."""
    sequences = values.get("sequence", pd.Series("", values.index))
    days = [values["date"].dt.floor("D").where(sequences == "")] if "date" in values else []
    cameras = [values["camera"].where(sequences == "")] if "camera" in values else []
    visit = find_column(values, *VISIT_NAMES)
    return [sequences, *days, *cameras, *([values[visit]] if visit else [])]


def _site_names(labels: pd.Series | None, sites: pd.DataFrame) -> pd.Series:
    identifiers = (sites[name] for name in key_columns(sites) if is_identifier(name))
    for column in identifiers if labels is None else [labels]:
        if column.notna().all() and column.is_unique:
            return column
    rows = pd.Series("row " + sites.index.astype("str"), index=sites.index)
    names = rows if labels is None else labels.fillna(rows)
    return names.mask(names.duplicated(), names + ", " + rows)


def _every_key(column: pd.Series, codes: np.ndarray) -> pd.Series:
    pairs = pd.DataFrame({"site": codes, "key": column.array}).dropna().drop_duplicates()
    several = pairs["site"].duplicated(keep=False)
    keys = pairs[~several].set_index("site")["key"].reindex(range(codes.max() + 1))
    lists: dict[int, list[str]] = {}
    for site, key in zip(pairs["site"][several].tolist(), pairs["key"][several].tolist(), strict=True):
        lists.setdefault(site, []).append(key)
    if lists:
        keys[list(lists)] = [KEY_SEPARATOR.join(each) for each in lists.values()]
    return keys
