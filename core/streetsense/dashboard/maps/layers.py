"""Map layers of sites, hexagons, areas and pictures.

Arrays of values run along `study.sites`, and `shown` is a mask over them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pydeck as pdk
import shapely
from numpy.typing import ArrayLike, NDArray

from streetsense.dashboard.maps import packing
from streetsense.dashboard.maps.packing import Packed, Tooltips
from streetsense.dashboard.maps.theme import map_colours
from streetsense.dashboard.shell.loaders import cached
from streetsense.geo.hexagons import Hexagons, cell_shapes, fitting_resolution, hexagons_of, width_m
from streetsense.imagery.encoding import data_uri, png_bytes
from streetsense.measures import Measure, colours
from streetsense.measures.colours import Scale
from streetsense.report.maps.annotations import Labels, street_labels
from streetsense.study.partial import partial_note
from streetsense.study.store import Study

if TYPE_CHECKING:
    import geopandas as gpd

# More sites than this would hide each other, and are gathered into hexagons.
MOST_POINTS = 72_000
STREETS = "streets"
_FEW_POINTS = 3000
_MANY_POINTS = 25_000
_FEW_CELLS = 3000
# H3's, at which a hexagon is about 20 m across.
_FINEST_RESOLUTION = 12
_MOST_OUTLINED_DISTRICTS = 500
# A line thinner than a pixel is paler, so a whole city's streets do not compete with the data.
_BACKDROP_STREET_M = 3
_BACKDROP_STREET_PX = 0.1
_OUTLINE = [120, 130, 135, 255]
_FAINT_OUTLINE = [150, 158, 161, 255]
# On a map of a whole study, about this many dots fit side by side.
_DOTS_ACROSS = 80


@dataclass(frozen=True)
class MapLayer:
    """A layer for `show_map`: any `kind` that pydeck knows, with its `settings`, or one of our two.

    Ours are "StrokeLayer" and "AreaLayer" of `browser/strokes.js`. They draw the `shapes`, `rows` and `fills`
    in `data`, and only they have tooltips and take clicks. `rows_of` turns a clicked object's position among
    the shapes into the rows that it stands for.
    """

    kind: str
    settings: dict[str, Any]
    data: Mapping[str, Packed] = field(default_factory=dict)
    tooltips: Tooltips | None = None
    rows_of: Callable[[int], NDArray[np.intp]] | None = None
    labels: Packed | None = None
    # Said under the map, when sites were gathered into cells.
    note: str = ""
    # Written under a saved picture, unless the page has said them there already.
    credits: Sequence[str] = ()
    # A backdrop lies under all else, and only where there is no basemap and no other layer of its `subject`.
    is_backdrop: bool = False
    subject: str = ""


def rgba(colour: str, alpha: int = 255) -> list[int]:
    return [*bytes.fromhex(colour[1:7]), alpha]


def credits_of(study: Study) -> tuple[str, ...]:
    """What a picture of this study must say, on whichever page it is saved."""
    return partial_note(study), study.info.credits


def plain_street() -> dict[str, Any]:
    """The settings of a street on which nothing is shown."""
    return {"colour": rgba(map_colours()[STREETS]), "metres": 6, "min_pixels": 1, "max_pixels": 4}


def one_row(number: int) -> NDArray[np.intp]:
    """The `rows_of` of a layer whose shapes are the rows."""
    return np.array([number])


def measure_layer(
    study: Study,
    values: ArrayLike,
    measure: Measure,
    scale: Scale,
    *,
    shown: ArrayLike | None = None,
    cells: bool = False,
    resolution: int | None = None,
    most_points: int = MOST_POINTS,
) -> MapLayer:
    """Sites coloured on a scale, grey where the value is missing; as hexagons if asked or too many."""
    numbers = np.asarray(values, dtype=float)
    rows = _rows(study, shown)
    title = packing.literal(measure.label)
    if not cells and len(rows) <= most_points:
        # Grey sites go underneath. In a first map they are most of the sites, and would hide the others.
        rows = rows[np.argsort(np.isfinite(numbers[rows]), kind="stable")]
        columns, unit = packing.number_columns(measure, numbers)
        return _points(study, rows, scale.rgb(numbers), Tooltips([f"{title}: {{0}}{unit}"], columns))

    resolution = default_resolution(study) if resolution is None else resolution
    kept = np.full(len(numbers), np.nan)
    kept[rows] = numbers[rows]
    means, counts = _hexagons(study, resolution).means(kept)
    columns, unit = packing.number_columns(measure, means)
    tooltips = Tooltips([f"{title}: {{0}}{unit}\nSites: {{1}}"], [*columns, packing.count_column(counts)])
    return _cells(study, resolution, rows, counts, scale.rgb(means), tooltips, "the mean of its sites")


def category_layer(
    study: Study,
    codes: ArrayLike,
    palette: Sequence[str],
    labels: Sequence[str],
    *,
    shown: ArrayLike | None = None,
    most_points: int = MOST_POINTS,
    first_on_top: bool = False,
) -> MapLayer:
    """Sites coloured by their position in `palette` and `labels`. A site with code -1 is left out."""
    numbers = np.asarray(codes, dtype=int)
    rows = _rows(study, shown)
    rows = rows[numbers[rows] >= 0]
    if len(rows) <= most_points:
        if first_on_top:
            rows = rows[np.argsort(-numbers[rows], kind="stable")]
        tooltips = Tooltips(["{0}"], [packing.coded_column(numbers, labels)])
        return _points(study, rows, colours.rgb(palette)[numbers], tooltips)

    resolution = default_resolution(study)
    hexagons = _hexagons(study, resolution)
    pairs = hexagons.of_site[rows] * len(palette) + numbers[rows]
    tally = np.bincount(pairs, minlength=len(hexagons.ids) * len(palette)).reshape(-1, len(palette))
    counts = tally.sum(axis=1)
    commonest = tally.argmax(axis=1)
    columns = [packing.coded_column(commonest, labels), packing.count_column(counts)]
    tooltips = Tooltips(["{0}\nSites: {1}"], columns)
    fills = colours.rgb(palette)[commonest]
    return _cells(study, resolution, rows, counts, fills, tooltips, "the commonest kind among its sites")


def dot_layer(degrees: ArrayLike, colour: str, *, pixels: float) -> MapLayer:
    """Dots of one colour and width, at rows of longitude and latitude."""
    settings = {"colour": rgba(colour), "min_pixels": pixels}
    return MapLayer("StrokeLayer", settings, {"shapes": packing.pack_dots(degrees)})


def shape_layer(
    shapes: "gpd.GeoSeries | ArrayLike", fills: ArrayLike, tooltips: Sequence[str], *, edged: bool = True
) -> MapLayer:
    """Areas in WGS 84, each with a row of RGB and a tooltip. A click gives an area's row."""
    data = {"shapes": packing.pack_shapes(shapes), "fills": packing.pack_fills(fills, 205)}
    settings = {"edge_colour": _OUTLINE} if edged else {}
    return MapLayer("AreaLayer", settings, data, packing.plain_tooltips(tooltips), one_row)


def context_layers(study: Study) -> list[MapLayer]:
    """What says where things are: the districts' outlines and, with no basemap, parks, water and streets."""
    palette = map_colours()
    drawn = []
    for layer in _context(study):
        colour = {"colour": rgba(palette[layer.subject])} if layer.is_backdrop else {}
        drawn.append(replace(layer, settings=layer.settings | colour))
    return drawn


def picture_layer(pixels: NDArray[np.uint8], bounds: Sequence[Any]) -> MapLayer:
    """A picture, north up. `bounds` is west, south, east, north, or its corners clockwise from south-west."""
    address = data_uri(png_bytes(pixels), "png")
    return MapLayer(
        "BitmapLayer", {"image": pdk.types.String(address), "bounds": np.asarray(bounds).tolist()}
    )


def cell_width(resolution: int) -> str:
    """How wide a hexagon is, in round figures."""
    metres = float(f"{width_m(resolution):.2g}")
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:g} km"


def cell_widths(study: Study, *, with_finer: bool = False) -> dict[int, str]:
    """The resolutions to offer, finest first: the one that fits, two coarser, and perhaps one finer."""
    fitting = default_resolution(study)
    finest = min(fitting + 1, _FINEST_RESOLUTION) if with_finer else fitting
    coarsest = max(fitting - 2, 0)
    return {resolution: cell_width(resolution) for resolution in range(finest, coarsest - 1, -1)}


@cached
def default_resolution(study: Study) -> int:
    return fitting_resolution(study.xy)


@cached
def is_crowded(study: Study) -> bool:
    """Whether, on a map of the whole study, most sites' dots would lie under others."""
    dot_m = max(float(np.ptp(study.xy, axis=0).max()) / _DOTS_ACROSS, 1)
    column, row = ((study.xy - study.xy.min(axis=0)) // dot_m).T
    return len(np.unique(column * (_DOTS_ACROSS + 1) + row)) < len(study.xy) / 2


@cached
def _hexagons(study: Study, resolution: int) -> Hexagons:
    return hexagons_of(study.sites["lat"], study.sites["lon"], resolution=resolution)


@cached
def _hexagon_shapes(study: Study, resolution: int) -> Packed:
    ids = _hexagons(study, resolution).ids
    return packing.pack_shapes(cell_shapes(ids, coverage=0.94 if len(ids) < _FEW_CELLS else 1))


@cached
def _site_shapes(study: Study) -> Packed:
    return packing.pack_dots(study.sites[["lon", "lat"]].to_numpy())


@cached
def _context(study: Study) -> list[MapLayer]:
    """The backdrop is read only if a browser finds itself without tiles."""

    def areas(kind: str) -> MapLayer:
        def shapes() -> ArrayLike:
            return [] if study.backdrop is None else study.backdrop.geometry[study.backdrop["kind"] == kind]

        data = {"shapes": packing.pack_shapes_later(shapes)}
        return MapLayer("AreaLayer", {}, data, is_backdrop=True, subject=kind)

    def lines() -> ArrayLike:
        return [] if study.streets is None else study.streets.geometry

    def names() -> Labels:
        named = [] if study.streets is None else study.streets.get("name", [""] * len(study.streets))
        return street_labels(lines(), named, in_degrees=True)

    streets = MapLayer(
        "StrokeLayer",
        plain_street() | {"metres": _BACKDROP_STREET_M, "min_pixels": _BACKDROP_STREET_PX},
        {"shapes": packing.pack_shapes_later(lines)},
        labels=packing.pack_labels(names),
        is_backdrop=True,
        subject=STREETS,
    )
    drawn = [*map(areas, colours.BACKDROP), streets]
    if study.areas is not None and len(study.areas) <= _MOST_OUTLINED_DISTRICTS:
        # Dashed, so that no boundary is taken for a street.
        settings = {"colour": rgba(colours.BOUNDARY), "min_pixels": 0.7, "dash": [7, 4]}
        outlines = packing.pack_shapes(shapely.boundary(study.areas.geometry.to_numpy()))
        drawn.append(MapLayer("StrokeLayer", settings, {"shapes": outlines}))
    return [replace(layer, credits=credits_of(study)) for layer in drawn]


def _rows(study: Study, shown: ArrayLike | None) -> NDArray[np.intp]:
    return np.arange(len(study.sites)) if shown is None else np.flatnonzero(np.asarray(shown))


def _points(study: Study, rows: NDArray[np.intp], fills: NDArray[np.uint8], tooltips: Tooltips) -> MapLayer:
    count = len(study.sites)
    settings: dict[str, Any] = {
        "metres": 12,
        "max_pixels": 18,
        "min_pixels": 5 if count <= _MANY_POINTS else 3,
    }
    if count <= _FEW_POINTS and is_crowded(study):
        # Dark edges would join up round a run of dots, and outweigh their colours.
        settings |= {"min_pixels": 7, "edge_colour": _FAINT_OUTLINE, "edge_pixels": 0.5}
    elif count <= _FEW_POINTS:
        settings |= {"min_pixels": 8, "edge_colour": _OUTLINE, "edge_pixels": 0.7}
    data = {"shapes": _site_shapes(study), "fills": packing.pack_fills(fills)}
    if not np.array_equal(rows, np.arange(count)):
        data["rows"] = packing.pack_rows(rows)
    return MapLayer("StrokeLayer", settings, data, tooltips, one_row, credits=credits_of(study))


def _cells(
    study: Study,
    resolution: int,
    rows: NDArray[np.intp],
    counts: NDArray[np.intp],
    fills: NDArray[np.uint8],
    tooltips: Tooltips,
    meaning: str,
) -> MapLayer:
    of_site = _hexagons(study, resolution).of_site
    data = {
        "shapes": _hexagon_shapes(study, resolution),
        "rows": packing.pack_rows(np.flatnonzero(counts)),
        "fills": packing.pack_fills(fills, 215),
    }
    return MapLayer(
        "AreaLayer",
        {},
        data,
        tooltips,
        lambda number: rows[of_site[rows] == number],
        note=f"Each hexagon, about {cell_width(resolution)} across, shows {meaning}.",
        credits=credits_of(study),
    )
