"""Each segment's lamps, and the longest gap between them. This is spacing, not brightness."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.geo.coverage import Coverage
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.stretches import WIDEST_PLACE_METRES, linked_groups
from streetsense.network.walkways import Floats, Rows
from streetsense.study import schema
from streetsense.study.intake.ways import PATHS, is_on
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, part_of, silent

if TYPE_CHECKING:
    from streetsense.network.along import SegmentLines

# From the middle of a wide street to the back of its footway.
RADIUS_METRES = 20.0
# New lamps are counted at this spacing, and a gap is long if a whole lamp is missing from it.
SPACING_METRES = 30.0
LONG_GAP_METRES = 2 * SPACING_METRES
SPACING_NOT_BRIGHTNESS = "This is spacing, not brightness: nothing says how bright a lamp is, or if it works."
# A wider void among the lamps is taken for another owner's ground, such as the next borough or a campus.
_VOID_RADIUS_METRES = 100.0
# A segment is in the register's area if this share of it is.
_COVERED_SHARE = 0.9
# So is one between two of its street's lamps that are no further apart than this.
_LONGEST_KNOWN_GAP_METRES = 400.0
# Where a segment is cut, in the order that cuts at one place are taken.
_START, _LAMP, _END = range(3)
# Roads that a highway authority may light, and keep in a register of its own.
_MAIN_ROADS = r"^(?:motorway|trunk|primary)"
# A street whose lamps are in a register has at least one in this many metres.
_SPARSEST_METRES = 100.0
# A register is patchy where over this share of the road within so many metres has next to no lamps.
_PATCHY_SHARE = 0.25
_DISTRICT_METRES = 400.0


@dataclass(frozen=True)
class Lighting:
    """`rows` has a row a segment, which is NaN where there is no data.

    It has `lamps`, `longest_gap_m`, the `dark_m` of it that lie in long gaps, and the lamps `needed` to close
    those. A gap runs on along the street, so it may be longer than the segment. A lone site has only `lamps`.
    """

    rows: pd.DataFrame
    from_osm: bool


def has_lamps(study: Study) -> bool:
    return (study.folder / schema.PARTS["lamps"]).is_file()


@stored(version=5, depends_on=[study_network, "lamps"], ignores_scores=True)
def street_lighting(study: Study, *, progress: Progress = silent) -> Lighting:
    """The study's lamps on the segments of `study_network`."""
    from streetsense.network.along import SegmentLines, layer_metres

    network = study_network(study, progress=part_of(progress, 0, 0.6))
    layer = study.layer("lamps")
    rows = pd.DataFrame(np.nan, network.segments.index, ["lamps", "longest_gap_m", "dark_m", "needed"])
    if layer is None:
        return Lighting(rows, from_osm=False)
    progress(0.6, "Measuring the gaps between lamps")
    lines = SegmentLines(study, network)
    points = layer_metres(study, layer)
    from_osm = bool(np.all(layer.get("from_osm", False)))
    is_inside = Coverage(points).holds(
        lines.step_middles, radius_m=_VOID_RADIUS_METRES, margin_m=SPACING_METRES
    )
    # A post with no lamp on it shows how far the register reaches, and lights nothing.
    weights = layer["weight"].fillna(1).to_numpy(float)
    points = points[weights > 0]
    weights = weights[weights > 0]
    rows["lamps"] = lines.totals(lines.nearest(points, RADIUS_METRES), weights)
    rows["lamps"] += lines.around_lone_sites(points, weights, WIDEST_PLACE_METRES / 2)

    positions = lines.positions(points, RADIUS_METRES, network.segments["street"].to_numpy())
    is_known = lines.share_of_steps(is_inside) >= _COVERED_SHARE
    # A street that has the register's lamps is in its area between them, whatever lies around.
    is_between = _is_between_lamps(network.segments, _pieces(network.segments, ~network.is_lone, *positions))
    is_known |= is_between & ~_is_sparse(network.segments, rows["lamps"])
    is_known &= ~_is_unrecorded(network, rows["lamps"], from_osm=from_osm)
    is_known &= ~_is_in_patchy_area(network, lines, is_known, _is_sparse(network.segments, rows["lamps"]))
    gaps = _gaps(_pieces(network.segments, is_known & ~network.is_lone, *positions))
    rows[gaps.columns] = gaps
    rows["lamps"] = rows["lamps"].where(is_known | (rows["lamps"] > 0))
    return Lighting(rows, from_osm)


def darkness(study: Study) -> pd.DataFrame:
    """Each segment's `dark_m` and lamps `needed`: by its lamps, else by the map's `lit` tag, else NaN."""
    segments = study_network(study).segments
    is_tagged = (segments["lit"] != "") & (segments["length_m"] > 0)
    dark = segments["length_m"].where(segments["lit"] == "no", 0).where(is_tagged)
    tagged = pd.DataFrame({"dark_m": dark, "needed": np.ceil(dark / SPACING_METRES)})
    return street_lighting(study).rows[tagged.columns].fillna(tagged) if has_lamps(study) else tagged


def _is_sparse(segments: pd.DataFrame, lamps: pd.Series) -> NDArray[np.bool_]:
    """Whether each segment's whole street has next to no lamps."""
    street = segments.assign(lamps=lamps).groupby("street")[["length_m", "lamps"]].transform("sum")
    return np.asarray(street["length_m"] > _SPARSEST_METRES * street["lamps"])


def _is_unrecorded(network: Network, lamps: pd.Series, *, from_osm: bool) -> NDArray[np.bool_]:
    """Segments inside the register's area whose lamps are likelier to be missing from it than from them."""
    ways = network.segments
    is_sparse = _is_sparse(ways, lamps)
    is_said_lit = ~ways["lit"].isin(("", "no"))
    is_likely_lit = ways["road_class"].str.contains(_MAIN_ROADS) | is_said_lit
    is_unrecorded = is_on(ways["tunnel"]) | (is_sparse & is_likely_lit)
    if from_osm:  # Volunteers map the lamps of some streets, or of a part of one, and not the rest.
        is_unrecorded |= (is_sparse | (lamps == 0)) & (ways["lit"] != "no")
    return np.asarray(is_unrecorded)


def _is_in_patchy_area(
    network: Network, lines: "SegmentLines", is_known: NDArray[np.bool_], is_sparse: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Streets with next to no lamps, among many like them. A utility's poles may carry that district's."""
    ways = network.segments
    rows = lines.step_rows
    is_road = is_known & ~ways["road_class"].isin((*PATHS, "service", "pedestrian")).to_numpy()
    doubtful, first_step = np.unique(rows, return_index=True)
    doubtful = doubtful[is_known & is_sparse & (ways["lit"] != "no").to_numpy() & ~network.is_lone]
    roads, sparse_roads = (
        scipy.spatial.KDTree(lines.step_middles[is_chosen[rows]]).query_ball_point(
            lines.step_middles[first_step[doubtful]], _DISTRICT_METRES, return_length=True
        )
        for is_chosen in (is_road, is_road & is_sparse)
    )
    return np.isin(ways.index, doubtful[sparse_roads > _PATCHY_SHARE * roads])


def _pieces(segments: pd.DataFrame, is_known: NDArray[np.bool_], row: Rows, share: Floats) -> pd.DataFrame:
    """The known segments, cut at each lamp, which is given by a `row` and a `share` of the way along it.

    A piece has its `row`, `metres`, the number of its `gap`, and how many of its two ends are `lamps`.
    """
    known = np.flatnonzero(is_known)
    cuts = pd.DataFrame(
        {
            "row": np.r_[known, known, row[is_known[row]]],
            "at": np.r_[np.zeros(len(known)), np.ones(len(known)), share[is_known[row]]],
            "kind": np.repeat([_START, _END, _LAMP], [len(known), len(known), is_known[row].sum()]),
        }
    ).sort_values(["row", "at", "kind"])
    before = cuts.shift()
    pieces = cuts[["row"]].assign(
        metres=(cuts["at"] - before["at"]) * segments["length_m"].to_numpy()[cuts["row"]],
        lamps=(cuts["kind"] == _LAMP).astype(int) + (before["kind"] == _LAMP),
    )
    pieces = pieces[cuts["kind"] != _START].reset_index(drop=True)
    return pieces.assign(gap=_joined(segments, pieces["row"]))


def _is_between_lamps(segments: pd.DataFrame, pieces: pd.DataFrame) -> NDArray[np.bool_]:
    gaps = pieces.groupby("gap")[["metres", "lamps"]].transform("sum")
    # A street may run on a little beyond its last lamp.
    longest = gaps["lamps"].map({2: _LONGEST_KNOWN_GAP_METRES, 1: SPACING_METRES})
    is_between = (gaps["metres"] <= longest) | (pieces["metres"] == 0)
    return is_between.groupby(pieces["row"]).all().reindex(segments.index, fill_value=False).to_numpy(bool)


def _gaps(pieces: pd.DataFrame) -> pd.DataFrame:
    """`longest_gap_m`, `dark_m` and `needed`, for the segments that have pieces."""
    by_gap = pieces.groupby("gap")["metres"]
    gap_m = by_gap.transform("sum")
    is_long = gap_m.round(1) > LONG_GAP_METRES
    # The few metres past a lit segment's last lamp do not make the next segment's long gap its own.
    is_by_a_lamp = is_long & (pieces["lamps"] == 1) & (pieces["metres"] <= SPACING_METRES)
    # A gap's new lamps are shared among its other pieces in whole numbers.
    to_light = pieces["metres"].mask(is_by_a_lamp, 0).groupby(pieces["gap"])
    lamps_a_metre = ((np.ceil(gap_m.round(1) / SPACING_METRES) - 1) / to_light.transform("sum")).where(
        is_long, 0
    )
    lamps_so_far = np.floor(to_light.cumsum() * lamps_a_metre + 0.5)
    pieces = pieces.assign(
        gap_m=gap_m.mask(is_by_a_lamp | (pieces["metres"] == 0), pieces["metres"]),
        dark_m=pieces["metres"].where(is_long, 0),
        needed=lamps_so_far - lamps_so_far.groupby(pieces["gap"]).shift(fill_value=0),
    )
    return pieces.groupby("row").agg(
        longest_gap_m=("gap_m", "max"), dark_m=("dark_m", "sum"), needed=("needed", "sum")
    )


def _joined(segments: pd.DataFrame, rows: pd.Series) -> Rows:
    """A number for each piece, which it shares with those that it runs on into along the same street."""
    first, last = rows.drop_duplicates(), rows.drop_duplicates(keep="last")
    ends = pd.DataFrame(
        {
            "piece": np.r_[first.index, last.index],
            "street": segments["street"].to_numpy()[np.r_[first, last]],
            "node": np.r_[segments["start"].to_numpy()[first], segments["end"].to_numpy()[last]],
        }
    ).sort_values(["street", "node"])
    # Where a street forks, there is no one way on.
    pairs = ends["piece"][ends.groupby(["street", "node"])["piece"].transform("size") == 2].to_numpy()
    return linked_groups(pairs.reshape(-1, 2), len(rows))
