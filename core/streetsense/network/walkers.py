"""How many walk each segment: a relative level from the study's layers, and people where there are counts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray

from streetsense.grammar import counted, listed
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.walker_fit import HeldOutError, Places, held_out_error, predict_counts
from streetsense.network.walker_terms import LAYERS, MAIN_ROAD, layer_points, layer_sources, walker_terms
from streetsense.network.walkways import Floats, Rows, segment_metres, segment_middles
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

# Each level's lowest value, where 1 is the average metre of walkable street.
LEVELS = {"very quiet": 0.0, "quiet": 0.4, "average": 0.7, "busy": 1.4, "very busy": 2.8}
BUSY_LEVELS = ("busy", "very busy")
# With fewer counted places, no error can be measured, so no number of people is given.
FEWEST_COUNTS = 3
# The fit's cost grows with the cube of their number, so a random draw of so many stands for more.
_MOST_COUNTS = 1000
# A count further than this from any walkable segment is of a path that the streets lack.
_ON_STREET_METRES = 40.0
# A counter on a wide street's footway may be this much nearer to a side lane than to its own centre line.
_HALF_STREET_METRES = 10.0
# A count of nobody has no logarithm, so none is taken as less than this share of the median.
_LEAST_COUNT_SHARE = 0.02
# Assumptions: what each term adds to the logarithm of walkers. Those that a study has are scaled to sum to 1.
_SLOPES = {
    "near destinations": 0.25,
    "trips from destinations": 0.15,
    "near stations": 0.2,
    "trips from stations": 0.2,
    "near schools": 0.05,
    "trips from schools": 0.05,
    "near population": 0.05,
    "trips from population": 0.1,
}
# One term alone, such as how central a street is, is only a hint, and must not outweigh the scores in a plan.
_STEEPEST_SLOPE = 0.5
_MAIN_ROAD_SLOPE = 0.3

Basis = Literal["counts", "layers", "centrality", "length"]


@dataclass(frozen=True)
class Walkers:
    """A value a segment of `study_network`. `note` says what they rest on: show it wherever they are."""

    basis: Basis
    relative: Floats  # 1 on the average metre of walkable street, and 0 where nobody may walk
    is_known: NDArray[np.bool_]  # false where nothing tells a street from the average, or it is not walkable
    people: Floats  # in the period that the counts cover; NaN unless the basis is "counts"
    counts: pd.DataFrame  # a row a counted place: its `count`, and its segment's `row` or -1
    metres_to_count: Floats  # NaN unless the basis is "counts"
    error: HeldOutError | None
    note: str

    @property
    def levels(self) -> NDArray[np.str_]:
        """Each segment's level in words, or "" where it is not known."""
        return level_words(np.where(self.is_known, self.relative, np.nan))


def level_words(relative: ArrayLike) -> NDArray[np.str_]:
    """The name among `LEVELS` of each relative value, or "" for NaN."""
    values = np.asarray(relative, float)
    return np.where(np.isnan(values), "", np.array([*LEVELS])[np.digitize(values, [*LEVELS.values()][1:])])


@stored(version=2, depends_on=[study_network, *LAYERS, "counts"], ignores_scores=True)
def street_walkers(study: Study, *, progress: Progress = silent) -> Walkers:
    """Who walks each of the study's segments, whether or not it has photos."""
    network = study_network(study, progress=part_of(progress, 0, 0.4))
    is_walkable = network.segments["walkable"].to_numpy(bool)
    segments, counted_places, counts, kinds = model_inputs(study, network, part_of(progress, 0.4, 0.9))
    people = metres_to_count = np.full(len(segments), np.nan)
    basis: Basis = "layers" if kinds else "centrality"
    amounts = np.exp(segments.expected)
    error = None
    if is_walkable.any() and can_fit(counts):
        progress(0.9, "Fitting walkers to the counts")
        logarithms = log_counts(counts)
        basis = "counts"
        error = held_out_error(counted_places, logarithms)
        amounts = np.exp(predict_counts(counted_places, logarithms, segments))
        people = np.where(is_walkable, amounts, np.nan)
        metres_to_count = scipy.spatial.KDTree(counted_places.xy).query(segments.xy)[0]
    is_known = is_walkable & ((network.segments["source"] == "layer").to_numpy() | (basis != "centrality"))
    relative = is_walkable.astype(float)
    if is_known.any():
        metres = segment_metres(study, network)[is_known]
        relative[is_known] = amounts[is_known] / np.average(amounts[is_known], weights=metres)
    else:
        basis = "length"
    note = _note(basis, network, kinds, error, has_counts=len(counts) > 0)
    return Walkers(basis, relative, is_known, people, counts, metres_to_count, error, note)


def model_inputs(
    study: Study, network: Network, progress: Progress = silent
) -> tuple[Places, Places, pd.DataFrame, list[str]]:
    """The segments and the counted places as the fit sees them, the counts, and the layers that were used."""
    sources = layer_sources(study)
    counts = _counts(study)
    xy = np.concatenate([segment_middles(study, network), counts[["x", "y"]].to_numpy()])
    terms = walker_terms(study, network, sources, xy, progress)
    slopes = pd.Series(_SLOPES).reindex(terms.columns)
    slopes = (slopes / slopes.sum()).clip(upper=_STEEPEST_SLOPE).fillna({MAIN_ROAD: _MAIN_ROAD_SLOPE})
    street = np.append(network.segments["street"], np.full(len(counts), -1))
    places = Places(xy, street, terms.to_numpy(float), terms.to_numpy(float) @ slopes.to_numpy())
    size = len(network.segments)
    counts["row"] = _counted_segments(study, network, xy[size:], places.expected)
    # A count on a street stands for its segment, and any other for its own place.
    rows = np.where(counts["row"] >= 0, counts["row"], size + np.arange(len(counts)))
    return places.take(slice(size)), places.take(rows), counts[["count", "row"]], list(sources)


def can_fit(counts: pd.DataFrame) -> bool:
    """Whether people were counted at enough different places."""
    seen = counts.loc[counts["count"] > 0, "row"]
    return bool(seen[seen >= 0].nunique() + (seen < 0).sum() >= FEWEST_COUNTS)


def log_counts(counts: pd.DataFrame) -> Floats:
    people = counts["count"].to_numpy(float)
    return np.asarray(np.log(np.maximum(people, _LEAST_COUNT_SHARE * np.median(people[people > 0]))))


def _counts(study: Study) -> pd.DataFrame:
    """A row a place: `x`, `y` and the mean `count` of its rows."""
    layer = study.layer("counts")
    if layer is None:
        return pd.DataFrame({"x": [], "y": [], "count": []})
    x, y = layer_points(study, layer).round().T
    rows = pd.DataFrame({"x": x, "y": y, "count": layer["weight"].to_numpy(float)})
    places = rows[rows["count"] >= 0].groupby(["x", "y"], as_index=False).mean()
    if len(places) > _MOST_COUNTS:
        places = places.sample(_MOST_COUNTS, random_state=0, ignore_index=True)
    return places


def _counted_segments(study: Study, network: Network, xy: Floats, expected: Floats) -> Rows:
    """Each count's segment, or -1. Of those about as near as the nearest, it is the likely busiest."""
    import shapely

    rows = np.full(len(xy), -1)
    if not len(xy):
        return rows
    walkable = np.flatnonzero(network.segments["walkable"])
    lines = study.crs.shapes_in_metres(network.table.geometry.iloc[walkable])
    points = shapely.points(xy)
    place, line = shapely.STRtree(lines).query(points, "dwithin", _ON_STREET_METRES)
    gap = pd.Series(shapely.distance(points[place], lines[line]))
    pairs = pd.DataFrame({"place": place, "row": walkable[line], "expected": expected[walkable[line]]})
    pairs = pairs[gap <= gap.groupby(place).transform("min") + _HALF_STREET_METRES]
    best = pairs.sort_values("expected", kind="stable").drop_duplicates("place", keep="last")
    rows[best["place"]] = best["row"]
    return rows


def _note(
    basis: Basis, network: Network, kinds: list[str], error: HeldOutError | None, *, has_counts: bool
) -> str:
    if error:
        layers = f", from the study's layers ({listed(kinds)})" if kinds else ""
        return f"Walkers are a model, fitted to counts at {error.places:,} places{layers}. {_accuracy(error)}"
    advice = "Add counts of walkers to estimate numbers of people."
    if has_counts:
        advice = f"Numbers of people take counts above zero on at least {FEWEST_COUNTS} different segments."
    if basis == "layers":
        return f"Walkers are a relative level, modelled from the study's layers ({listed(kinds)}). {advice}"
    if basis == "centrality":
        weighing = "streets count by length and how central they are"
    else:
        weighing = "places count alike" if network.source == "sites" else "streets count by their length"
    return (
        f"Nothing says who walks where, so {weighing}. "
        f"Add destinations, stations, schools or a population to model walkers. {advice}"
    )


def _accuracy(error: HeldOutError) -> str:
    said = (
        f"With each of {counted(error.blocks, 'area')} held out in turn, half of the counts were predicted "
        f"within a factor of {error.typical_factor:.1f}, and 8 in 10 within {error.wide_factor:.1f}"
    )
    if np.isnan(error.rank_correlation):
        return f"{said}. More counts would make that check firmer."
    return f"{said}; the rank correlation was {error.rank_correlation:.2f}."
