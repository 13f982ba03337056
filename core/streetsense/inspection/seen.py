"""What the photos of each segment show: findings with their extents, and suggestions to look at."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.measures.findings import ALONG_THE_STREET, COMMONPLACE, MISTAKEN_FOR
from streetsense.network.network import Network
from streetsense.study.checklist import ChecklistItem
from streetsense.study.store import Study

COLUMNS = {
    "row": int,
    "finding": "str",
    "photo": int,
    "seen_in": int,
    "certainty": float,
    "extent_m": float,
    "is_suggestion": bool,
}
# One photo in five is flagged wrongly, so unless one is sure it takes two, or a segment with hardly more.
FEWEST_PHOTOS = 2
FEW_PHOTOS = 3
# Low, since the probes miss most of what is there.
_LEAST_SHARE = 0.15
# Far too doubtful for a finding, but a suggestion costs the planner only a glance at its photo.
_WORTH_A_LOOK = 0.3
# Added to a probability to put hints in order. A probe that has passed a test is surer than words alone, and
# a commonplace item says least about a place however sure it is.
_TESTED_BONUS = 0.25
_COMMONPLACE_PENALTY = 1.0
# A photo speaks for this much of the street before and behind it.
PHOTO_RADIUS_METRES = 12.5
# Two photos of a thing that are no further apart than this are taken to show all of the street between.
_JOINED_METRES = 50.0


def problem_items(study: Study) -> dict[str, ChecklistItem]:
    """The items that works can answer. A motor road is none: nobody is sent to walk there."""
    return {
        key: item
        for key, item in study.checklist.items()
        if item.kind == "problem" and not item.leaves_out and key != "motor_road"
    }


def photo_segments(study: Study, network: Network) -> NDArray[np.int64]:
    """Each photo's row in the network, or -1 if it is on no street or does not count."""
    if not study.has_photos:
        return np.empty(0, np.int64)
    return np.where(study.photo_facts["included"], network.of_site[study.photo_sites], -1)


def photo_chances(study: Study, item: ChecklistItem) -> NDArray[np.float32]:
    """Each photo's probability of the item: 1 or 0 if a person said, and 0 if it shows a look-alike."""
    chances: NDArray[np.float32] = study.audit[item.column].to_numpy()
    for other in (study.checklist[key] for key in MISTAKEN_FOR.get(item.key, ())):
        is_other = study.audit[other.column].to_numpy() >= other.probe.threshold
        chances = np.where(is_other & (chances < 1), np.float32(0), chances)
    return chances


def stated_photos(study: Study, item: ChecklistItem) -> NDArray[np.bool_]:
    """Which photos may be said to show the item. If it has passed no check, only those answered yes."""
    return photo_chances(study, item) >= (item.probe.threshold if item.is_finding else 1)


def hint_strengths(study: Study, keys: pd.Series, chances: pd.Series) -> pd.Series:
    """How much each item, at that probability, is worth the planner's look. Only the order means anything."""
    is_tested = keys.isin([key for key, item in study.checklist.items() if item.is_finding])
    return chances + _TESTED_BONUS * is_tested - _COMMONPLACE_PENALTY * keys.isin(COMMONPLACE)


def likely_photos(study: Study, item: ChecklistItem, photos: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those of these photos that make the item a finding or a suggestion, the surest first."""
    chances = pd.Series(photo_chances(study, item)[photos], photos).sort_values(
        ascending=False, kind="stable"
    )
    is_flagged = chances >= item.probe.threshold
    return chances.index[is_flagged if is_flagged.any() else chances >= _WORTH_A_LOOK].to_numpy(np.intp)


def metres_along(study: Study, network: Network, photos: NDArray[np.intp]) -> NDArray[np.float64]:
    """How far along its segment each of these photos was taken; NaN at a site that stands alone."""
    sites = study.photo_sites[photos]
    rows = network.of_site[sites]
    metres = np.full(len(photos), np.nan)
    is_on_line = (rows >= 0) & ~network.is_lone[rows]
    if is_on_line.any():
        used, line_of = np.unique(rows[is_on_line], return_inverse=True)
        lines = study.crs.shapes_in_metres(shapely.from_wkb(network.shapes.iloc[used].to_numpy()))
        points = shapely.points(study.xy[sites[is_on_line]])
        metres[is_on_line] = shapely.line_locate_point(lines[line_of], points)
    return metres


def seen_in_photos(study: Study, network: Network) -> pd.DataFrame:
    """A row for each problem that a segment's photos show or suggest, with `COLUMNS`."""
    parts = [pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)]
    if study.has_findings:
        rows = photo_segments(study, network)
        parts += [_item_seen(study, network, item, rows) for item in problem_items(study).values()]
    return pd.concat(parts, ignore_index=True)


def _item_seen(study: Study, network: Network, item: ChecklistItem, rows: NDArray[np.int64]) -> pd.DataFrame:
    """In NumPy: over all the items, pandas would add a third of a second to opening the Map or a plan."""
    chances = photo_chances(study, item)
    threshold = item.probe.threshold
    likely = np.flatnonzero((rows >= 0) & (chances >= min(threshold, _WORTH_A_LOOK)))
    likely = likely[np.argsort(-chances[likely], kind="stable")]
    segments, surest, likely_in = np.unique(rows[likely], return_index=True, return_counts=True)
    certainty = chances[likely[surest]].astype(float)
    stated = likely[stated_photos(study, item)[likely]]
    stated_in = np.bincount(rows[stated], minlength=len(network.segments))[segments]
    is_quality = item.key in ALONG_THE_STREET
    # Half-way from the threshold to certainty. A quality of the whole street is no spot, unless a person
    # says.
    sure = (1 + threshold) / 2 if item.is_finding and not is_quality else 1
    is_finding = _is_widespread(study, item, rows, segments, stated_in) | (certainty >= sure)
    lengths = network.segments["length_m"].to_numpy(float)
    extents = np.where(lengths > 0, lengths, np.nan) if is_quality else _extents(study, network, stated)
    return pd.DataFrame(
        {
            "row": segments,
            "finding": pd.array([item.key] * len(segments), "str"),
            "photo": likely[surest],
            "seen_in": np.where(is_finding, stated_in, likely_in),
            "certainty": certainty,
            "extent_m": np.where(is_finding, extents[segments], np.nan),
            "is_suggestion": ~is_finding,
        }
    )


def _is_widespread(
    study: Study,
    item: ChecklistItem,
    rows: NDArray[np.int64],
    segments: NDArray[np.int64],
    seen_in: NDArray[np.intp],
) -> NDArray[np.bool_]:
    """Whether enough of each of these segments' photos agree, given how many it is `seen_in`."""
    counted = rows >= 0
    photos = np.bincount(rows[counted])[segments]
    is_so = ((seen_in >= FEWEST_PHOTOS) | (photos <= FEW_PHOTOS)) & (seen_in >= _LEAST_SHARE * photos)
    # One is flagged, and most of the others lean that way.
    chances = photo_chances(study, item)[counted]
    is_so |= (seen_in > 0) & (np.bincount(rows[counted], chances)[segments] >= photos / 2)
    if item.key == "no_greenery":  # A gap in an avenue is no bare street.
        trees = study.checklist["street_trees"]
        is_leafy = photo_chances(study, trees)[counted] >= trees.probe.threshold
        is_so &= seen_in > 2 * np.bincount(rows[counted], is_leafy)[segments]
    return is_so


def _extents(study: Study, network: Network, photos: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each segment, the metres that these photos cover; NaN if none of them lies along it."""
    lengths = network.segments["length_m"].to_numpy(float)
    rows = network.of_site[study.photo_sites[photos]]
    metres = metres_along(study, network, photos)
    order = np.lexsort((metres, rows))
    order = order[~np.isnan(metres[order])]
    rows, metres = rows[order], metres[order]
    starts_a_run = (np.diff(rows, prepend=-1) != 0) | (np.diff(metres, prepend=0) > _JOINED_METRES)
    ends_a_run = np.roll(starts_a_run, -1)
    starts = np.maximum(metres[starts_a_run] - PHOTO_RADIUS_METRES, 0)
    ends = np.minimum(metres[ends_a_run] + PHOTO_RADIUS_METRES, lengths[rows[ends_a_run]])
    covered = np.bincount(rows[starts_a_run], ends - starts, len(lengths))
    return np.where(np.bincount(rows, minlength=len(lengths)) > 0, covered, np.nan)
