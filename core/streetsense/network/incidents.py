"""Incidents counted along the segments. Nothing that leaves this module is a single record."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray

from streetsense.errors import NotEnoughDataError
from streetsense.estimation.rates import relative_rates
from streetsense.geo.coverage import Coverage
from streetsense.geo.projection import WGS84
from streetsense.measures.incidents import heading
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.stretches import WIDEST_PLACE_METRES
from streetsense.network.walkers import street_walkers
from streetsense.network.walkways import Floats, segment_middles
from streetsense.study import schema
from streetsense.study.declarations import layer_records
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

if TYPE_CHECKING:
    import geopandas as gpd

    from streetsense.network.along import SegmentLines

# From the middle of a street to an address on it.
RADIUS_METRES = 30.0
# A snapped point stands for the streets that are nearer to it than to any other, as far as this.
SPREAD_METRES = 100.0
# Exact records repeat at junctions and doors, but in a snapped file most share their place with two others.
_FEWEST_AT_A_SNAPPED_PLACE = 3
_SNAPPED_SHARE = 0.5
# Fewer places than this outline no area, so they are taken to be all that there are in the study.
_FEWEST_PLACES = 30
# An area without records lies outside the file's coverage if its radius is over this, and is also this many
# times that of the usual empty area between records.
_LEAST_VOID_METRES = 250.0
_USUAL_VOIDS = 4
# A segment is in the area of the records if this share of it is.
_COVERED_SHARE = 0.5
# A spread count under this is given only as "under" it.
_LEAST_STATED_COUNT = 0.1
# With a smaller elasticity, busyness changes the expected counts too little to mention.
_NOTABLE_ELASTICITY = 0.05


@dataclass(frozen=True)
class Incidents:
    """One label's counts. `rows` has a row a segment, and is NaN outside the area that the records cover.

    It has the `count`, the `metres` that it was counted on and, where people may walk, the count `expected`
    of a street so long and so busy, and the `index` with its standard `error`: the count over that, drawn
    towards 1 where counts are small.
    """

    label: str
    rows: pd.DataFrame
    total: float  # in the layer, on the streets or not
    period: str  # such as "Jan 2022 to Dec 2022"; "" without dates
    is_snapped: bool
    elasticity: float  # the power of busyness with which the counts grow
    typical_index: float
    typical_per_100m: float

    @property
    def note(self) -> str:
        """What the figures rest on."""
        words = [
            f"{heading(self.label)}: this is what was recorded, not all that happened.",
            "Outside the area of the records there is no data.",
        ]
        if self.is_snapped:
            words.append(
                "The records were snapped to shared points, so each point's count is spread over the streets "
                f"around it, up to {SPREAD_METRES:.0f} m: trust a neighbourhood more than one segment."
            )
        allowed = (
            "length, and for how busy it is modelled to be"
            if self.elasticity > _NOTABLE_ELASTICITY
            else "length only"
        )
        return " ".join([*words, f"The index is 1 where the count is as expected for a street's {allowed}."])

    def sentence(self, rows: ArrayLike) -> str:
        """The count on these segments, beside the typical street's."""
        asked = self.rows.iloc[np.asarray(rows)]
        here = asked.dropna(subset="count")
        if here.empty:
            return "No data: the records do not cover this place."
        when = f" ({self.period})" if self.period else ""
        where = "here" if len(here) == len(asked) else "on the part that the records cover"
        count = here["count"].sum()
        typical = self.typical_per_100m * here["metres"].sum() / 100
        figure = (
            f"About {amount(count)}"
            if self.is_snapped and count >= _LEAST_STATED_COUNT
            else amount(count).capitalize()
        )
        words = f"{figure} recorded {where}{when}, against {amount(typical)} on as much typical street."
        if not (expected := here["expected"].sum()):
            return words
        index = (here["index"] * here["expected"]).sum() / expected
        allowed = "how busy it is and for chance" if self.elasticity > _NOTABLE_ELASTICITY else "chance"
        return (
            f"{words} Allowing for {allowed}, its index is {index:.1f} (typical: {self.typical_index:.1f})."
        )


def incident_labels(study: Study) -> list[str]:
    """The labels of the study's layers of incidents."""
    if not (study.folder / schema.INCIDENTS).is_file():
        return []
    return [record.label for record in layer_records(study.info) if record.kind == "incidents"]


def cite_incidents(study: Study, segments: ArrayLike) -> list[str]:
    """For each layer of incidents, the count on the segments with these ids beside the typical street's."""
    labels = incident_labels(study)
    if not labels:
        return []
    rows = np.flatnonzero(study_network(study).segments["segment"].isin(np.atleast_1d(segments)))
    return [f"{heading(label)}: {street_incidents(study, label).sentence(rows)}" for label in labels]


@stored(version=2, depends_on=[study_network, street_walkers, "incidents"], ignores_scores=True)
def street_incidents(study: Study, label: str, *, progress: Progress = silent) -> Incidents:
    """The incidents with this label, on the segments of `study_network`."""
    from streetsense.network.along import SegmentLines

    layer = study.layer("incidents")
    if layer is None or (layer := layer[layer["label"] == label]).empty:
        raise NotEnoughDataError(
            f"{study.name} has no incidents labelled {label}: add them.", command="layer"
        )
    network = study_network(study, progress=part_of(progress, 0, 0.4))
    busyness = street_walkers(study, progress=part_of(progress, 0.4, 0.8)).relative
    progress(0.8, "Counting incidents along the streets")
    lines = SegmentLines(study, network)
    if "period" in layer and layer["period"].notna().all():
        counts, is_snapped, period = _as_shared(study, lines, layer)
        total = layer["weight"].sum()
    else:
        counts, is_snapped = _counted(study, lines, layer)
        period = _period(layer["date"])
        total = layer["weight"].fillna(1).sum()
    rows, elasticity = _rated(network, counts, busyness)
    rated = rows.dropna()
    per_100m = 100 * rated["index"] * rated["expected"] / rated["metres"]
    typical = float(rated["index"].median()), float(per_100m.median())
    return Incidents(label, rows, float(total), period, is_snapped, elasticity, *typical)


def shareable_counts(study: Study) -> "gpd.GeoDataFrame":
    """A layer of incidents that others may have: a point in each segment, with its count or NaN."""
    import geopandas as gpd

    middles = study.crs.to_degrees(segment_middles(study, study_network(study)))
    tables = []
    for label in incident_labels(study):
        found = street_incidents(study, label)
        facts = {
            "label": label,
            "weight": found.rows["count"],
            "period": found.period,
            "is_snapped": found.is_snapped,
        }
        tables.append(gpd.GeoDataFrame(facts, geometry=gpd.points_from_xy(*middles.T), crs=WGS84))
    return pd.concat(tables, ignore_index=True)


def _as_shared(study: Study, lines: "SegmentLines", layer: "gpd.GeoDataFrame") -> tuple[Floats, bool, str]:
    """The counts that `shareable_counts` wrote, whether they were snapped, and their period."""
    import shapely

    points = study.crs.shapes_in_metres(layer.geometry)
    point, row = shapely.STRtree(lines.shapes).query_nearest(points, RADIUS_METRES, all_matches=False)
    counts = layer["weight"].iloc[point].groupby(row).sum(min_count=1).reindex(range(len(lines.shapes)))
    return counts.to_numpy(float), bool(layer["is_snapped"].all()), layer["period"].iloc[0]


def _counted(study: Study, lines: "SegmentLines", layer: "gpd.GeoDataFrame") -> tuple[Floats, bool]:
    """Each segment's count, and whether the records were snapped."""
    places = _places(study, layer)
    points = places[["x", "y"]].to_numpy()
    weights = places["weight"].to_numpy()
    records = places["records"]
    is_snapped = bool(records[records >= _FEWEST_AT_A_SNAPPED_PLACE].sum() > _SNAPPED_SHARE * len(layer))
    is_snapped &= len(places) >= _FEWEST_PLACES
    nearest = lines.nearest(points, RADIUS_METRES)
    counts = _spread(lines, points, weights, nearest) if is_snapped else lines.totals(nearest, weights)
    counts += lines.around_lone_sites(points, weights, WIDEST_PLACE_METRES / 2)
    counts[~_is_covered(lines, points) & (counts == 0)] = np.nan
    return counts, is_snapped


def _places(study: Study, layer: "gpd.GeoDataFrame") -> pd.DataFrame:
    """A row for each distinct point: `x` and `y` in metres, its `records` and their `weight`."""
    from streetsense.network.along import layer_metres

    x, y = layer_metres(study, layer).round(1).T
    records = pd.DataFrame({"x": x, "y": y, "weight": layer["weight"].fillna(1).to_numpy(float)})
    return records.groupby(["x", "y"], as_index=False)["weight"].agg(records="size", weight="sum")


def _spread(lines: "SegmentLines", points: Floats, weights: Floats, nearest: NDArray[np.intp]) -> Floats:
    """Share the count of each point that is on a street evenly along the streets in its Voronoi cell."""
    points = points[nearest >= 0]
    weights = weights[nearest >= 0]
    nearest = nearest[nearest >= 0]
    owner = scipy.spatial.KDTree(points).query(lines.step_middles, distance_upper_bound=SPREAD_METRES)[1]
    # A step that is too far from every point gets the number after the last point's.
    metres = np.bincount(owner, lines.step_metres, len(points) + 1)[:-1]
    a_metre = np.append(weights / np.where(metres > 0, metres, np.inf), 0)
    spread = lines.totals(lines.step_rows, a_metre[owner] * lines.step_metres)
    return spread + lines.totals(nearest[metres == 0], weights[metres == 0])


def _is_covered(lines: "SegmentLines", points: Floats) -> NDArray[np.bool_]:
    if len(points) < _FEWEST_PLACES:
        return np.ones(len(lines.shapes), bool)
    area = Coverage(points)
    radius = max(_LEAST_VOID_METRES, _USUAL_VOIDS * area.usual_radius_m)
    margin = max(RADIUS_METRES, area.usual_radius_m)
    return (
        lines.share_of_steps(area.holds(lines.step_middles, radius_m=radius, margin_m=margin))
        >= _COVERED_SHARE
    )


def _rated(network: Network, counts: Floats, busyness: Floats) -> tuple[pd.DataFrame, float]:
    metres = np.where(network.is_lone, WIDEST_PLACE_METRES, network.segments["length_m"])
    rows = pd.DataFrame(
        {"count": counts, "metres": metres, "expected": np.nan, "index": np.nan, "error": np.nan}
    )
    used = np.isfinite(counts) & (metres > 0) & network.segments["walkable"].to_numpy(bool)
    if not counts[used].any():
        return rows, 0.0
    rates = relative_rates(counts[used], metres[used], busyness[used])
    rows.loc[used, ["expected", "index", "error"]] = np.column_stack(
        [rates.expected, rates.mean, rates.error]
    )
    return rows, rates.elasticity


def _period(dates: pd.Series) -> str:
    """In months, since a day could pick out a record."""
    if dates.isna().all():
        return ""
    return " to ".join(dict.fromkeys(f"{day:%b %Y}" for day in (dates.min(), dates.max())))


def amount(count: float) -> str:
    """A count, which is not whole where a point was spread."""
    if np.isnan(count):
        return "none"
    if 0 < count < _LEAST_STATED_COUNT:
        return f"under {_LEAST_STATED_COUNT}"
    return f"{count:,.0f}" if count >= 10 or count % 1 == 0 else f"{count:.1f}"
