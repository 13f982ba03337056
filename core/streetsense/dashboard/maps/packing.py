"""A layer's data in the forms that the browser reads: shapes, arrays, tooltips and names, each on its own.

A part that has not changed keeps its address, so a change of measure sends colours and no geometry.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

from streetsense.dashboard.shell.parcels import Parcel
from streetsense.measures import Measure
from streetsense.report.maps.annotations import Labels

# About a centimetre, and the finest at which every longitude fits 32 bits.
_STEPS_A_DEGREE = 1e7
# Less than this goes with the page, which is quicker than asking for it.
_MOST_INLINE_BYTES = 1000
_DOTS, _LINES, _AREAS = range(3)


@dataclass(frozen=True)
class Packed:
    """`format` is "shapes", "json" or the name of an array's type. Short data is also held `inline`."""

    format: str
    parcel: Parcel
    inline: Any = None


@dataclass(frozen=True)
class Column:
    """What a tooltip says of each object: numbers to some `decimals`, or positions among `words`."""

    data: dict[str, Packed]
    decimals: int = 0


@dataclass(frozen=True)
class Tooltips:
    """`{0}` in a template stands for the first column. `choice` picks each object's template."""

    templates: Sequence[str]
    columns: Sequence[Column]
    choice: Packed | None = None


def pack_array(values: NDArray[Any], format_: str = "") -> Packed:
    is_short = values.nbytes <= _MOST_INLINE_BYTES and np.isfinite(values).all()
    inline = values.ravel().tolist() if is_short else None
    return Packed(format_ or values.dtype.name, Parcel(values.tobytes()), inline)


def pack_json(value: Any) -> Packed:
    contents = _json_bytes(value)
    return Packed("json", Parcel(contents), value if len(contents) <= _MOST_INLINE_BYTES else None)


def pack_rows(rows: ArrayLike) -> Packed:
    return pack_array(np.asarray(rows, np.int32))


def pack_fills(rgb: ArrayLike, alpha: ArrayLike = 255) -> Packed:
    """A row of red, green and blue for each object. One whose alpha is 0 is not drawn, but can be clicked."""
    channels = np.asarray(rgb).reshape(-1, 3)
    return pack_array(np.column_stack([channels, np.broadcast_to(alpha, len(channels))]).astype(np.uint8))


def pack_dots(degrees: ArrayLike) -> Packed:
    """From rows of longitude and latitude."""
    places = np.asarray(degrees, float).reshape(-1, 2)
    return pack_array(_numbers(_DOTS, len(places), len(places), places), "shapes")


def pack_shapes(shapes: ArrayLike) -> Packed:
    """Areas in WGS 84, or else lines and points. A missing shape keeps its row."""
    return pack_array(shape_numbers(shapes), "shapes")


def pack_shapes_later(shapes: Callable[[], ArrayLike]) -> Packed:
    """Shapes that are read only if a browser comes to draw them."""
    return Packed("shapes", Parcel(lambda: shape_numbers(shapes()).tobytes()))


def pack_labels(labels: Callable[[], Labels]) -> Packed:
    """Names in WGS 84, which are placed only when a browser has drawn the map and asks for them."""

    def contents() -> bytes:
        found = labels()
        codes, names = pd.factorize(found.names)
        columns = {"x": found.x.round(6), "y": found.y.round(6), "degrees": found.degrees.round().astype(int)}
        lists = {name: values.tolist() for name, values in columns.items()}
        return _json_bytes(lists | {"name": codes.tolist(), "names": names.tolist()})

    return Packed("json", Parcel(contents))


def shape_numbers(shapes: ArrayLike) -> NDArray[np.int32]:
    """The dimension; how many objects, paths and points; the points; each object's first path; each path's
    first point; and for areas, whether each path is a hole. `browser/shapes.js` reads them.
    """
    objects = np.asarray(shapes, object)
    paths = objects
    owners = np.arange(len(objects))
    # Taking shapes apart copies them, which streets can do without.
    while (shapely.get_type_id(paths) >= shapely.GeometryType.MULTIPOINT).any():
        paths, within = shapely.get_parts(paths, return_index=True)
        owners = owners[within]
    is_area = shapely.get_dimensions(paths) == _AREAS
    is_hole = np.empty(0, bool)
    if is_area.any():
        paths, polygons = shapely.get_rings(paths, return_index=True)
        owners = owners[polygons]
        is_hole = np.diff(polygons, prepend=-1) == 0
    first_paths = np.searchsorted(owners, np.arange(len(objects) + 1))
    first_points = np.append(0, np.cumsum(shapely.get_num_coordinates(paths)))
    dimension = _AREAS if is_area.any() else _LINES
    points = shapely.get_coordinates(paths)
    return _numbers(dimension, len(objects), len(paths), points, first_paths, first_points, is_hole)


def number_columns(measure: Measure, *columns: ArrayLike) -> tuple[list[Column], str]:
    """A measure's values to about two figures of the largest, and the unit to put after them."""
    shown = np.asarray(columns, dtype=float) * measure.shown_factor
    largest = 9.9 if measure.is_score else np.abs(shown[np.isfinite(shown)]).max(initial=0) or 1.0
    decimals = int(np.clip(np.ceil(np.log10(30 / largest)), 0, 20))
    packed = [Column({"values": pack_array(values.round(decimals))}, decimals) for values in shown]
    return packed, "%" if measure.shown_factor == 100 else ""


def count_column(counts: ArrayLike) -> Column:
    return Column({"values": pack_rows(counts)})


def coded_column(codes: ArrayLike, words: Sequence[str]) -> Column:
    return Column({"values": pack_rows(codes), "words": pack_json(list(words))})


def word_column(texts: ArrayLike) -> Column:
    codes, words = pd.factorize(np.asarray(texts, object), use_na_sentinel=False)
    return coded_column(codes, [str(word) for word in words])


def plain_tooltips(texts: ArrayLike) -> Tooltips:
    """Each object's whole tooltip."""
    return Tooltips(["{0}"], [word_column(texts)])


def literal(text: str) -> str:
    """A user's text inside a template."""
    return text.replace("{", "{\u2060")


def _numbers(
    dimension: int, objects: int, paths: int, degrees: NDArray[np.float64], *more: NDArray[Any]
) -> NDArray[np.int32]:
    steps = np.rint(degrees * _STEPS_A_DEGREE).ravel()
    header = [dimension, objects, paths, len(degrees)]
    return np.concatenate([header, steps, *more], dtype=np.int32, casting="unsafe")


def _json_bytes(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
