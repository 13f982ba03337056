"""Cutting spots out of segments: an underpass, or a short dip in the scores, becomes a segment of its own.

Twenty bad metres matter by being there, and the mean of a 200 m segment would hide them.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from shapely.ops import substring

from streetsense.measures.findings import ITEMS
from streetsense.study.audit import audit_photos, site_findings
from streetsense.study.checklist import shipped_items
from streetsense.study.store import Study

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]

# A covered way that is longer than this is a street like any other.
_LONGEST_TAGGED_METRES = 100.0
# Sites this near each other along a segment show the same place.
_WINDOW_METRES = 25.0
# Where frames are sparse, a dip's three sites may span this much.
_LONGEST_WINDOW_METRES = 60.0
# One photo may be flagged wrongly, and a bus may fill two.
_FEWEST_UNDERPASS_SITES = 2
_FEWEST_DIP_SITES = 3
# A pass needs this many frames for its median to say what the rest of its segment is like.
_FEWEST_FRAMES = 4
# In standard errors. Every site starts a window, so chance alone must pass this in well under 1 of 100,000.
_DIP_ERRORS = 5.0
# In standard deviations. Most of a dip's frames are at least this low, and none counts for more than that.
_LOW_DEVIATIONS = 2.5
_CLIP_DEVIATIONS = 6.0
# Less than this, between a spot and the next cut, goes with the spot.
_SHORTEST_PIECE_METRES = 10.0
# A normal distribution's standard deviation over its median absolute deviation.
_MAD_TO_DEVIATION = 1.4826
# The robust noise level is at least this share of the plain standard deviation.
_LEAST_NOISE_SHARE = 0.25


@dataclass(frozen=True)
class _SitesInOrder:
    """The matched sites, in order along each segment."""

    site: NDArray[np.intp]
    segment: Rows
    metres: Floats


def with_spots_cut_out(
    study: Study, segments: pd.DataFrame, of_site: Rows, drive: NDArray[np.intp]
) -> tuple[pd.DataFrame, Rows]:
    """The segments with a column `spot`, and each site's new row. `segments` has a `geometry` in WGS 84."""
    is_covered = ~segments["tunnel"].isin(("", "no"))
    segments = segments.assign(spot=is_covered & (segments["length_m"] <= _LONGEST_TAGGED_METRES))
    site = np.flatnonzero((of_site >= 0) & ~is_covered.to_numpy()[of_site])
    if not len(site):
        return segments, of_site
    lines = study.crs.shapes_in_metres(segments["geometry"].to_numpy())
    metres = shapely.line_locate_point(lines[of_site[site]], shapely.points(study.xy[site]))
    order = np.lexsort((metres, of_site[site]))
    along = _SitesInOrder(site[order], of_site[site][order], metres[order])

    runs = [*_underpasses(study, along), *_dips(study, along, drive)]
    extents = pd.DataFrame([_extent(along, *run) for run in runs], columns=["row", "begin", "end"])
    pieces: list[tuple[object, ...]] = []
    of_site = of_site.copy()
    free_node = int(segments[["start", "end"]].max(axis=None)) + 1
    for row, own in extents.groupby("row"):
        cuts, is_spot = _cuts(own, lines[row].length)
        nodes = [segments["start"].iloc[row], *range(free_node, free_node + len(cuts) - 2)]
        nodes.append(segments["end"].iloc[row])
        free_node += len(cuts) - 2
        inside = slice(*np.searchsorted(along.segment, [row, row + 1]))
        piece = np.digitize(along.metres[inside], cuts[1:-1])
        of_site[along.site[inside]] = len(segments) + len(pieces) + piece
        for (begin, end), ends, spot in zip(pairwise(cuts), pairwise(nodes), is_spot, strict=True):
            suffix = f"-{begin:.0f}" if len(cuts) > 2 else ""
            pieces.append((row, suffix, substring(lines[row], begin, end), *ends, spot))
    return _with_pieces(study, segments, pieces, of_site) if pieces else (segments, of_site)


def _underpasses(study: Study, along: _SitesInOrder) -> list[tuple[int, int]]:
    """Runs of sites of which most show something overhead."""
    item = ITEMS["underpass"]
    if item.column not in study.measures:
        return []
    shows = _overhead(study)[along.site] >= item.threshold
    return [
        (first, last)
        for first, last in _runs(along, shows, _WINDOW_METRES)
        if shows[first : last + 1].sum() >= max(_FEWEST_UNDERPASS_SITES, (last + 1 - first) / 2)
    ]


def _overhead(study: Study) -> NDArray[np.float64]:
    """Each site's probability of an underpass, as shipped: an answer must not cut the segments anew."""
    item = shipped_items()["underpass"]
    if not (study.has_findings and study.checklist[item.key].digest):
        return study.sites[item.column].to_numpy(float, na_value=np.nan)
    counted_at = np.where(study.photo_facts["included"], study.photo_sites, -1)
    means = site_findings(audit_photos(study.embeddings, [item]), counted_at, len(study.sites))
    return means[item.column].to_numpy(float)


def _dips(study: Study, along: _SitesInOrder, drive: NDArray[np.intp]) -> list[tuple[int, int]]:
    """Runs of sites that score far worse than the rest of their own pass along the segment.

    This is a scan statistic. Each frame's residual from its pass's median is divided by a robust standard
    deviation, and a window of n frames scores Σ residuals / √n. Light and camera shift a whole pass, so they
    cancel.
    """
    if not study.measures:
        return []
    column = "safe" if "safe" in study.measures else study.likeliest_outcome()
    values = pd.Series(study.sites[column].to_numpy(float, na_value=np.nan)[along.site])
    values = values.where(np.isfinite(values)) * (-1 if study.describe(column).good == "low" else 1)
    passes = values.groupby([along.segment, drive[along.site]])
    residuals = (values - passes.transform("median")).where(passes.transform("count") >= _FEWEST_FRAMES)
    if not residuals.std() > 0:
        return []
    # A column that is mostly constant would otherwise have no noise at all.
    noise = max(_MAD_TO_DEVIATION * residuals.abs().median(), residuals.std() * _LEAST_NOISE_SHARE)
    deviations = (residuals / noise).clip(-_CLIP_DEVIATIONS, _CLIP_DEVIATIONS).to_numpy()
    is_low = deviations < -_LOW_DEVIATIONS

    starts, stops = _windows(along)
    parts = np.column_stack([np.nan_to_num(deviations), ~np.isnan(deviations), is_low])
    running = np.vstack([np.zeros(3), parts.cumsum(axis=0)])
    total, count, lows = (running[stops] - running[starts]).T
    is_tested = count >= _FEWEST_DIP_SITES
    if not is_tested.any():
        return []
    statistic = total / np.sqrt(np.maximum(count, 1))
    # Frames that lie close are alike, so the study's own windows say how much a window varies.
    spread = max(_MAD_TO_DEVIATION * np.median(np.abs(statistic[is_tested])), 1)
    is_dip = (statistic < -_DIP_ERRORS * spread) & (lows >= np.maximum(_FEWEST_DIP_SITES, count / 2))
    in_dip = np.zeros(len(deviations), bool)
    for start, stop in zip(starts[is_dip], stops[is_dip], strict=True):
        in_dip[start:stop] = is_low[start:stop]
    return _runs(along, in_dip, _LONGEST_WINDOW_METRES / 2)


def _windows(along: _SitesInOrder) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A window from each site onwards, as the start and stop of a slice."""
    # All the segments lie on one axis, too far apart for a window to reach from one to the next.
    axis = along.segment * (along.metres.max() + 2 * _LONGEST_WINDOW_METRES) + along.metres
    starts = np.arange(len(axis))
    usual = np.searchsorted(axis, axis + _WINDOW_METRES, side="right")
    longest = np.searchsorted(axis, axis + _LONGEST_WINDOW_METRES, side="right")
    return starts, np.clip(starts + _FEWEST_DIP_SITES, usual, longest)


def _runs(along: _SitesInOrder, is_marked: NDArray[np.bool_], gap_metres: float) -> list[tuple[int, int]]:
    """The first and last of each run of marked sites that follow within a gap, on one segment."""
    marked = np.flatnonzero(is_marked)
    breaks = (np.diff(along.segment[marked]) != 0) | (np.diff(along.metres[marked]) > gap_metres)
    return [(run[0], run[-1]) for run in np.split(marked, np.flatnonzero(breaks) + 1) if len(run)]


def _extent(along: _SitesInOrder, first: int, last: int) -> tuple[int, float, float]:
    """A run's segment, and where it begins and ends: half-way to the next site, but not far from its own."""
    row = along.segment[first]
    begin, end = along.metres[first] - _WINDOW_METRES / 2, along.metres[last] + _WINDOW_METRES / 2
    if first > 0 and along.segment[first - 1] == row:
        begin = max(begin, along.metres[first - 1 : first + 1].mean())
    if last + 1 < len(along.site) and along.segment[last + 1] == row:
        end = min(end, along.metres[last : last + 2].mean())
    widening = max(_SHORTEST_PIECE_METRES - (end - begin), 0) / 2
    return row, begin - widening, end + widening


def _cuts(extents: pd.DataFrame, length: float) -> tuple[list[float], list[bool]]:
    """Where a segment's pieces begin and end, and whether each is a spot."""
    cuts: list[float] = [0.0]
    is_spot: list[bool] = []
    ends = extents["end"].clip(lower=_SHORTEST_PIECE_METRES)
    for begin, end in sorted(zip(extents["begin"], ends, strict=True)):
        cut = min(begin, length - _SHORTEST_PIECE_METRES)
        if cut - cuts[-1] >= _SHORTEST_PIECE_METRES:
            cuts += [cut, end]
            is_spot += [False, True]
        elif is_spot:
            cuts[-1] = max(cuts[-1], end)
        else:
            cuts.append(end)
            is_spot.append(True)
    if length - cuts[-1] >= _SHORTEST_PIECE_METRES:
        return [*cuts, length], [*is_spot, False]
    return [*cuts[:-1], length], is_spot


def _with_pieces(
    study: Study, segments: pd.DataFrame, pieces: list[tuple[object, ...]], of_site: Rows
) -> tuple[pd.DataFrame, Rows]:
    """Pieces take the place of their segments. `of_site` counts them as rows after the last segment."""
    cut = pd.DataFrame(pieces, columns=["row", "suffix", "line", "start", "end", "spot"])
    added = segments.iloc[cut["row"]].reset_index(drop=True)
    added = added.assign(
        segment=added["segment"] + cut["suffix"],
        length_m=shapely.length(cut["line"].to_numpy()),
        geometry=shapely.transform(cut["line"].to_numpy(), lambda xy: study.crs.to_degrees(xy).round(8)),
        **cut[["start", "end", "spot"]],
    )
    origin = np.r_[np.arange(len(segments)), cut["row"]]
    order = np.argsort(origin, kind="stable")
    order = order[~np.isin(order, cut["row"])]
    new_row = np.full(len(origin) + 1, -1)
    new_row[order] = np.arange(len(order))
    return pd.concat([segments, added]).iloc[order].reset_index(drop=True), new_row[of_site]
