"""Which of the photos on offer is best for each sampling point."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from streetsense.geo.projection import local_crs, to_metres
from streetsense.imagery.providers.provider import Candidate, Period

# In the northern hemisphere.
SEASONS = {"spring": (3, 4, 5), "summer": (6, 7, 8), "autumn": (9, 10, 11), "winter": (12, 1, 2)}

# The best, and those to fall back on when a download fails or a frame is thinned out.
_SHORTLIST = 3
# A photo may lie half a step from its point, within these limits.
_NEAREST_METRES = 15.0
_FARTHEST_METRES = 50.0
# On Mapillary's scale from 0 to 1. A photo below this is taken only if there is no other.
_POOR_QUALITY = 0.3


def season_months(season: str, latitude: float) -> tuple[int, ...]:
    """The months of a season at this latitude."""
    return tuple((month + 5) % 12 + 1 for month in SEASONS[season]) if latitude < 0 else SEASONS[season]


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """Which photos may be taken. With any filter on dates, an undated photo may not."""

    period: Period = Period()  # noqa: RUF009 (it is frozen)
    months: tuple[int, ...] = ()

    @property
    def filters_dates(self) -> bool:
        return bool(self.months or self.period.since or self.period.until)

    def allows(self, candidate: Candidate) -> bool:
        day = candidate.taken[:10]
        if not day:
            return not self.filters_dates
        in_period = str(self.period.since or "0") <= day <= str(self.period.until or "9")
        return in_period and (not self.months or int(day[5:7]) in self.months)


class Chooser:
    """Gives each photo to its nearest point, so that no photo serves two."""

    def __init__(self, points: pd.DataFrame, spacing_metres: float, wanted: Wanted) -> None:
        self._crs = local_crs(points["lon"], points["lat"])
        self._wanted = wanted
        self._tree = KDTree(to_metres(points["lon"], points["lat"], crs=self._crs))
        self._gap_metres = spacing_metres / 2
        self.reach_metres = float(np.clip(spacing_metres / 2, _NEAREST_METRES, _FARTHEST_METRES))

    def shortlists(self, candidates: Sequence[Candidate]) -> dict[int, list[Candidate]]:
        """The best few for each point: panoramas first, then the latest year, good quality and nearness."""
        allowed = [
            candidate
            for candidate in {each.id: each for each in candidates}.values()
            if self._wanted.allows(candidate) and abs(candidate.lat) <= 90 and abs(candidate.lon) <= 180
        ]
        ranked = defaultdict(list)
        distances, points = self._tree.query(self._metres(allowed), distance_upper_bound=self.reach_metres)
        for candidate, distance, point in zip(allowed, distances.tolist(), points.tolist(), strict=True):
            if math.isfinite(distance):
                is_poor = candidate.quality is not None and candidate.quality < _POOR_QUALITY
                rank = (
                    is_poor,
                    not candidate.is_panorama,
                    -int(candidate.taken[:4] or 0),
                    distance,
                    candidate.id,
                )
                ranked[point].append((rank, candidate))
        return {
            point: [candidate for _, candidate in sorted(offers, key=lambda offer: offer[0])[:_SHORTLIST]]
            for point, offers in ranked.items()
        }

    def thinned(self, shortlists: Mapping[int, list[Candidate]]) -> dict[int, list[Candidate]]:
        """Drop each frame that lies within half a step of one already chosen from the same sequence."""
        in_order = sorted(shortlists.items())
        places = iter(self._metres([each for _, shortlist in in_order for each in shortlist]).tolist())
        chosen: dict[tuple[str, int, int], list[list[float]]] = defaultdict(list)
        result: dict[int, list[Candidate]] = {}
        for point, shortlist in in_order:
            result[point] = []
            spaced = []
            for candidate in shortlist:
                place = next(places)
                column, row = (int(value // self._gap_metres) for value in place)
                cells = [(candidate.sequence, column + i, row + j) for i in (-1, 0, 1) for j in (-1, 0, 1)]
                frames = (frame for cell in cells for frame in chosen.get(cell, ()))
                if not any(math.dist(place, frame) < self._gap_metres for frame in frames):
                    result[point].append(candidate)
                    spaced.append(((candidate.sequence, column, row), place))
            if result[point] and result[point][0].sequence:
                cell, place = spaced[0]
                chosen[cell].append(place)
        return result

    def _metres(self, candidates: Sequence[Candidate]) -> np.ndarray:
        xy = to_metres([each.lon for each in candidates], [each.lat for each in candidates], crs=self._crs)
        return np.nan_to_num(xy, nan=1e12, posinf=1e12, neginf=1e12)
