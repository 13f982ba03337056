"""Which site each row of a table belongs to: by a real key where there is one, otherwise by position."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from streetsense.errors import InputError
from streetsense.geo.projection import to_metres
from streetsense.grammar import counted, listed
from streetsense.study.formats.columns import find_column, numbers_rows, plain_name, words
from streetsense.study.intake.coordinates import NoCoordinatesError, Placement, geometry_of, locate
from streetsense.study.intake.merging import KEY_SEPARATOR, MADE_UP_NAME, key_columns
from streetsense.study.intake.shapes import shapes_in
from streetsense.study.store import Study
from streetsense.study.tables import Table

# What tools add to a panorama's name for each view of it, as in AAAA_Direction_90_FOV_90 or AAAA_90.
_VIEW_ENDINGS = (r"(?i)_(direction|heading)_?\d+.*$", r"[_-]\d{1,3}(\.0)?$")
# Rounding moves a point by less than this.
_SAME_PLACE_METRES = 1.0
# A key holds unless more than this share of its rows lie elsewhere. Short numbers often match by chance.
_MOST_KEYS_APART = 0.5
_MOST_COUNTS_APART = 0.2
_FILES = "photo files"
# Coordinates under such a name, as in city_lat, are those of somewhere larger than the row's own place.
_LARGER_PLACES = frozenset(
    {
        "city",
        "town",
        "village",
        "municipality",
        "borough",
        "district",
        "ward",
        "neighbourhood",
        "neighborhood",
    }
    | {"tract", "postcode", "zip", "county", "state", "province", "region", "country"}
)
# Two tables may both have a P12 or a survey_point_0001, but share no UUID or hash by chance.
_UNMISTAKABLE = r"(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(?!0)[0-9a-f]{15,}"


@dataclass(frozen=True)
class Matches:
    """Pairs of a table's row and a site, both counted from 0."""

    rows: np.ndarray
    sites: np.ndarray
    method: str
    used_columns: list[str]
    # Rows are events, so a site without any has none rather than an unknown number.
    are_events: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Key:
    """What a column of the table matches."""

    column: str
    matches: Matches
    # A value that could mean several sites.
    clash: str | None
    # The values are short numbers or made-up names, which any other table may have too.
    is_count: bool
    is_row_number: bool
    # The values are too long to match by chance, as a UUID is.
    is_unmistakable: bool

    @property
    def matched_rows(self) -> int:
        return len(np.unique(self.matches.rows))


@dataclass(frozen=True)
class _Positions:
    """Where the rows lie. For points, each row's `xy` and its distance to the nearest site."""

    matches: Matches
    xy: np.ndarray | None = None
    nearest: np.ndarray | None = None


def match_rows(
    study: Study, table: Table, *, on: str | None, within_metres: float, placement: Placement
) -> Matches:
    """Pair rows with sites. A key is checked against the rows' positions, where they have any."""
    try:
        positions = _by_area(study, table, placement) or _by_distance(study, table, within_metres, placement)
    except InputError as error:
        if on is None and not isinstance(error, NoCoordinatesError):
            raise
        return _without_positions(study, table, on)
    if on is not None:
        keys = [_named_key(study, table, on)]
    else:
        # An area holds its sites whatever they are called.
        keys = [] if positions.xy is None else [key for key in _keys(study, table) if key.clash is None]
    doubts = []
    for key in keys:
        if _are_of_larger_places(key, positions):
            columns = positions.matches.used_columns
            note = f"The position in {listed(columns)} was not used, since it is not each row's own."
            return replace(key.matches, used_columns=[key.column, *columns], notes=[note])
        apart, is_sound = _check(study, key, positions, within_metres)
        examples = listed(table.frame.index[apart], most=5)
        rows = f"{counted(len(apart), 'row')} of {key.matched_rows:,}: row {examples}"
        if on is not None and key.is_row_number and not is_sound:
            raise InputError(
                f"{key.column} only numbers the rows, and disagrees with the position in {rows}. "
                "Match by position or on another column."
            )
        if on is not None or (is_sound and 2 * key.matched_rows >= len(np.unique(positions.matches.rows))):
            note = f"{key.column} and the position disagree in {rows}. {key.column} was followed."
            return replace(
                key.matches,
                used_columns=[key.column, *positions.matches.used_columns],
                notes=[note if len(apart) else "The positions agree."],
            )
        if not is_sound:
            doubts.append(f"{key.column} was not used, since it disagrees with the position in {rows}.")
    return replace(positions.matches, notes=doubts)


def _are_of_larger_places(key: _Key, positions: _Positions) -> bool:
    """Whether the coordinates are a city's or the like, which can neither place a row nor test a key."""
    if positions.xy is None or positions.nearest is None or key.is_row_number:
        return False
    if any(_LARGER_PLACES.intersection(words(column)) for column in positions.matches.used_columns):
        return True
    # Whatever they are called: the key names at least twice as many places as the coordinates tell apart.
    placed = key.matches.rows[np.isfinite(positions.nearest[key.matches.rows])]
    spots = len(np.unique(positions.xy[placed], axis=0))
    return not key.is_count and 0 < 2 * spots <= len(np.unique(key.matches.sites))


def _check(study: Study, key: _Key, positions: _Positions, within_metres: float) -> tuple[np.ndarray, bool]:
    """The rows that lie elsewhere than their key says, and whether the key holds for all that."""
    rows = key.matches.rows
    sites = key.matches.sites
    if positions.xy is None or positions.nearest is None:
        inside = positions.matches.rows * len(study.sites) + positions.matches.sites
        agrees = np.isin(rows * len(study.sites) + sites, inside)
    else:
        placed = np.isfinite(positions.nearest[rows])
        rows = rows[placed]
        sites = sites[placed]
        metres = np.hypot(*(positions.xy[rows] - study.xy[sites]).T)
        agrees = metres <= within_metres
        if key.is_count:  # A count that is out by one still lands next door.
            agrees &= metres <= positions.nearest[rows] + _SAME_PLACE_METRES
    apart = np.setdiff1d(rows, rows[agrees])
    most_apart = _MOST_COUNTS_APART if key.is_count else _MOST_KEYS_APART
    return apart, len(apart) <= most_apart * len(np.unique(rows)) or key.is_unmistakable


def _without_positions(study: Study, table: Table, on: str | None) -> Matches:
    if on is not None:
        return _named_key(study, table, on).matches
    keys = _keys(study, table)
    if real := [key for key in keys if not key.is_row_number]:
        return _unambiguous(next((key for key in real if key.clash is None), real[0])).matches
    if keys:
        raise InputError(
            f"{table.name} has no coordinates, and {keys[0].column} only numbers its rows, as it would any "
            f"table's. Add lat and lon, or choose to match on {keys[0].column} if the rows are the same."
        )
    raise InputError(
        f"{table.name} has no coordinates, and no column that names a site or a photo of {study.name}. "
        "Add lat and lon, or say which column to match on."
    )


def _named_key(study: Study, table: Table, on: str) -> _Key:
    column = find_column(table.frame, on)
    if column is None:
        raise InputError(f"{table.name} has no column {on!r}. Its columns are {listed(table.frame.columns)}.")
    return _unambiguous(_key(study, table, column, is_chosen=True))


def _unambiguous(key: _Key) -> _Key:
    if key.clash is not None:
        raise InputError(
            f"{key.clash!r} in the column {key.column} could mean several sites. Match on another."
        )
    return key


def _keys(study: Study, table: Table) -> list[_Key]:
    """The table's columns that match anything. The best is no row number, and tells most rows apart."""
    found = [_key(study, table, column) for column in key_columns(table.frame)]

    def rank(key: _Key) -> tuple[bool, int, bool]:
        return key.is_row_number, -table.frame[key.column].iloc[key.matches.rows].nunique(), key.is_count

    return sorted((key for key in found if key.matched_rows), key=rank)


def _key(study: Study, table: Table, column: str, *, is_chosen: bool = False) -> _Key:
    given = _listed_keys(table.frame[column], np.arange(len(table.frame)), "row")
    is_count = bool(given["key"].str.fullmatch(rf"\d{{1,6}}|{MADE_UP_NAME}").all())
    same = find_column(study.sites, column)
    # Under two names, equal counts are chance, unless the table's name is plainly that of a site or photo.
    may_differ = is_chosen or not is_count or re.match("site|point|file|image|photo", plain_name(column))
    targets = list(_targets(study, same, with_others=bool(may_differ) and not (is_chosen and same)))
    pairs = given.assign(site=0).head(0)
    target = column
    known = given.head(0)
    for spelt in _spellings(given):
        for name, keys in targets:
            if len(pairs) == len(given):
                break
            # One site for each, until it is known that the pairs are not many to many.
            if len(found := spelt.merge(keys.drop_duplicates("key"), on="key")) > len(pairs):
                pairs = found
                target = name
                known = keys
    # Many rows to many sites has no one meaning, and one file name in two folders is two photos.
    doubtful = pairs["key"] if target == _FILES else pairs["key"][pairs["key"].duplicated()]
    clashes = doubtful[doubtful.isin(known["key"][known["key"].duplicated()])]
    is_row_number = bool(numbers_rows(column) or given["key"].str.fullmatch(MADE_UP_NAME).all())
    if len(pairs) and clashes.empty:
        pairs = pairs[["key", "row"]].merge(known, on="key")
    pairs = pairs.drop_duplicates(["row", "site"])
    method = f"by {column}" if target == column else f"by {column}, as the study's {target}"
    matches = Matches(pairs["row"].to_numpy(), pairs["site"].to_numpy(), method, [column])
    is_unmistakable = target != _FILES and bool(pairs["key"].str.fullmatch(_UNMISTAKABLE).all())
    return _Key(column, matches, next(iter(clashes), None), is_count, is_row_number, is_unmistakable)


def _targets(study: Study, same: str | None, *, with_others: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each thing that the study's sites are known by, the column of the same name first."""
    every_site = np.arange(len(study.sites))
    others = [name for name in key_columns(study.sites) if not numbers_rows(name)]
    for name in dict.fromkeys(filter(None, [same, *(others if with_others else [])])):
        keys = _listed_keys(study.sites[name], every_site, "site")
        yield from ((name, spelt.drop_duplicates()) for spelt in _file_spellings(keys))
    if with_others and study.has_photos:
        files = study.photo_facts["file"].str.replace(r"#\d+$", "", regex=True)
        keys = _listed_keys(files, study.photo_sites, "site")
        yield from ((_FILES, spelt.drop_duplicates()) for spelt in _file_spellings(keys))


def _listed_keys(column: pd.Series, positions: np.ndarray, name: str) -> pd.DataFrame:
    text = column.astype("str").str.removesuffix(".0").str.replace("\\", "/", regex=False)
    keys = pd.DataFrame({"key": text.array, name: positions}).dropna()
    if keys["key"].str.contains(KEY_SEPARATOR, regex=False).any():
        keys = keys.assign(key=keys["key"].str.split(KEY_SEPARATOR, regex=False)).explode("key")
    return keys.astype({"key": "str"})


def _file_spellings(keys: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The keys as they are, without their folders, and without their endings."""
    yield keys
    for part in (r"^.*/", r"(?i)\.(jpe?g|png|webp|tiff?|hei[cf]|avif|bmp)$"):
        if keys["key"].str.count(part).any():
            keys = keys.assign(key=keys["key"].str.replace(part, "", regex=True))
            yield keys


def _spellings(keys: pd.DataFrame) -> Iterator[pd.DataFrame]:
    *_, stems = spellings = list(_file_spellings(keys))
    yield from spellings
    for ending in _VIEW_ENDINGS:
        if stems["key"].str.count(ending).all():
            yield stems.assign(key=stems["key"].str.replace(ending, "", regex=True))


def _by_area(study: Study, table: Table, placement: Placement) -> _Positions | None:
    try:
        geometry = geometry_of(table)
    except NoCoordinatesError:
        return None
    if not (shapely.get_dimensions(geometry.to_numpy()) == 2).any():
        return None
    areas = shapes_in(table, kind="areas", crs=placement.crs, datum=placement.datum)
    points = shapely.points(study.sites["lon"], study.sites["lat"])
    found, sites = shapely.STRtree(points).query(areas.to_numpy(), predicate="intersects")
    rows = table.frame.index.get_indexer(areas.index)[found]
    return _Positions(Matches(rows, sites, "by the area that each site lies in", [str(geometry.name)]))


def _by_distance(study: Study, table: Table, within_metres: float, placement: Placement) -> _Positions:
    located = locate(table, placement)
    placed = (located.points["problem"] == "").to_numpy()
    xy = np.zeros((len(placed), 2))
    nearest = np.full(len(placed), np.nan)
    sites = np.zeros(len(placed), int)
    points = located.points[placed]
    xy[placed] = np.nan_to_num(
        to_metres(points["lon"], points["lat"], crs=study.crs), posinf=1e12, neginf=-1e12
    )
    nearest[placed], sites[placed] = KDTree(study.xy).query(xy[placed])
    rows = np.flatnonzero(nearest <= within_metres)
    method = f"by the nearest site within {within_metres:g} m"
    if unplaced := int((~placed).sum()):
        method += f" ({counted(unplaced, 'row')} had missing or impossible coordinates)"
    rows, sites = _with_twins(study, rows, sites[rows])
    return _Positions(Matches(rows, sites, method, located.columns, are_events=True), xy, nearest)


def _with_twins(study: Study, rows: np.ndarray, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sites at one spot, such as two outings', are equally near, so each of them gets the row."""
    spots = pd.factorize(study.xy[:, 0] + 1j * study.xy[:, 1])[0]
    at_spots = pd.DataFrame({"spot": spots, "site": np.arange(len(spots))})
    pairs = pd.DataFrame({"row": rows, "spot": spots[sites]}).merge(at_spots, on="spot")
    return pairs["row"].to_numpy(), pairs["site"].to_numpy()
