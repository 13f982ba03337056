"""Finding a column in a user's table, however its name is spelt."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

LATITUDES = ("lat", "latitude", "latitud", "latitudine", "breitengrad", "纬度")
LONGITUDES = ("lon", "lng", "long", "longitude", "longitud", "longitudine", "längengrad", "经度")
HEADING_NAMES = ("heading", "compass_angle", "bearing", "azimuth")

_IDENTIFIER_ENDINGS = frozenset(
    {"id", "ids", "fid", "uuid", "guid", "key", "code", "zip", "postcode", "fips"}
)
_IDENTIFIERS = frozenset(
    {"fid", "oid", "gid", "objectid", "geoid", "panoid", "osmid", "pointid", "siteid", "imageid", "zipcode"}
    | {"site", "sequence", "camera", "file", "filename", "left", "right", "rater", "name", "unnamed1"}
    | {"编号", "序号"}
)
_ROW_NUMBERS = re.compile(r"(ogc)?fid|oid|gid|objectid\d*|rowid|unnamed\d+|序号")


def words(name: object) -> list[str]:
    """The lower-case words of a column's name: `pointID`, `Point ID` and `point_id` give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", str(name)))
    return re.findall(r"[^\W_]+", spaced.casefold())


def plain_name(name: object) -> str:
    """A column's name without case, spaces or punctuation."""
    return "".join(words(name))


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The column that has the earliest of `names`, in any case or spacing, or None.

    The exact spelling wins between columns that differ only by case.
    """
    for name in names:
        if name in table.columns:
            return name
        for column in table.columns:
            if plain_name(column) == plain_name(name):
                return str(column)
    return None


def is_identifier(name: str) -> bool:
    """Whether whole numbers under this name label things rather than measure them."""
    parts = words(name)
    return bool(parts) and (
        parts[-1] in _IDENTIFIER_ENDINGS or parts[0] in ("id", "zip") or "".join(parts) in _IDENTIFIERS
    )


def numbers_rows(name: str) -> bool:
    """Whether programs number the rows anew under this name whenever they save."""
    return bool(_ROW_NUMBERS.fullmatch(plain_name(name)))


def is_coordinate(name: str) -> bool:
    """Whether a column's name says that it holds one half of a position."""
    return not {*LATITUDES, *LONGITUDES, "x", "y", "easting", "northing"}.isdisjoint(words(name))


def unique_names(names: Iterable[str], *, ignore_case: bool = False, taken: Iterable[str] = ()) -> list[str]:
    """Number the repeats: `score`, `score_2`. A name that occurs once and is not `taken` never changes."""
    fold = str.lower if ignore_case else str
    names = list(names)
    used = {fold(name) for name in taken}
    wanted = {fold(name) for name in names}
    result = []
    for name in names:
        candidate = name
        number = 1
        while fold(candidate) in used or (number > 1 and fold(candidate) in wanted):
            number += 1
            candidate = f"{name}_{number}"
        used.add(fold(candidate))
        result.append(candidate)
    return result
