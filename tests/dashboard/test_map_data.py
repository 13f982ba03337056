"""What a map sends to the browser, read back without it."""

import json

import h3
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as some

from streetsense.dashboard.maps import packing
from streetsense.dashboard.maps.layers import MapLayer, category_layer, context_layers, measure_layer
from streetsense.dashboard.maps.lines import backdrop_layers
from streetsense.dashboard.maps.scenes import Consignment
from streetsense.geo.hexagons import cell_shapes
from streetsense.measures.colours import scale_for
from tests.support.street_cities import street_city

places = some.tuples(some.floats(-180, 180), some.floats(-85, 85))
lines = some.lists(places, min_size=2, max_size=4).map(shapely.LineString)
thin_shapes = some.one_of(
    some.none(), places.map(shapely.Point), lines, some.lists(lines, max_size=3).map(shapely.MultiLineString)
)


def unpacked(numbers):
    """The dimension, each object's paths, and which paths are holes."""
    dimension, objects, paths, points = numbers[:4]
    steps, first_paths, first_points, holes = np.split(
        numbers[4:], np.cumsum([2 * points, objects + 1, paths + 1])
    )
    each = np.split(steps.reshape(-1, 2) / 1e7, first_points[1:-1])
    return (
        dimension,
        [each[first_paths[row] : first_paths[row + 1]] for row in range(objects)],
        holes.tolist(),
    )


@given(some.lists(thin_shapes, max_size=6))
def test_lines_and_points_keep_their_rows_and_their_places_to_a_centimetre(shapes):
    _, objects, _ = unpacked(packing.shape_numbers(shapes))
    for shape, paths in zip(shapes, objects, strict=True):
        for part, path in zip(shapely.get_parts(shape), filter(len, paths), strict=True):
            assert np.abs(path - np.array(part.coords)).max() < 1e-7


def test_an_area_keeps_its_islands_and_holes():
    lake = shapely.box(0, 0, 4, 4).difference(shapely.box(1, 1, 2, 2))
    areas = [shapely.MultiPolygon([lake, shapely.box(5, 5, 6, 7)]), None, shapely.box(8, 8, 9, 9)]
    dimension, objects, holes = unpacked(packing.shape_numbers(areas))
    assert (dimension, holes) == (2, [0, 1, 0, 0])
    assert [[shapely.Polygon(ring).area for ring in rings] for rings in objects] == [[16, 1, 2], [], [1]]


@pytest.mark.parametrize(("lat", "lon"), [(51.5, -0.1), (-16.8, 179.9999)])
def test_a_hexagon_is_its_h3_cell_even_on_the_antimeridian(lat, lon):
    cell = h3.latlng_to_cell(lat, lon, 7)
    (shape,) = cell_shapes([h3.str_to_int(cell)], coverage=0.95)
    assert np.ptp(shape.bounds[::2]) < 0.1
    assert {h3.latlng_to_cell(y, x, 7) for x, y in shape.exterior.coords} == {cell}


@pytest.fixture
def study(tmp_path):
    city, rng = street_city(across=4, drives=10), np.random.default_rng(0)
    return city.study(tmp_path / "town", safe=city.seen(5, rng)[0], lively=city.seen(3, rng)[0])


def test_every_measure_and_filter_draws_on_the_same_geometry(study):
    safe, lively = (study.sites[name] for name in ("safe", "lively"))
    measure = study.describe("safe")
    drawn = [
        measure_layer(study, safe, measure, scale_for(measure, safe)),
        measure_layer(study, lively, measure, scale_for(measure, lively), shown=lively > 3),
        category_layer(study, (safe > 5).astype(int), ["#000000", "#ffffff"], ["Low", "High"]),
    ]
    assert len({layer.data["shapes"].parcel.address for layer in drawn}) == 1
    assert len({layer.data["fills"].parcel.address for layer in drawn}) == 3


def test_sites_without_a_value_hide_none_that_has_one(study):
    values, measure = study.sites["safe"].where(study.sites.index % 5 == 0), study.describe("safe")
    layer = measure_layer(study, values, measure, scale_for(measure, values))
    order = np.frombuffer(layer.data["rows"].parcel.contents(), np.int32)
    assert sorted(order) == list(range(len(values)))
    assert values.iloc[order].notna().is_monotonic_increasing


def test_the_backdrop_goes_under_all_else_and_leaves_out_streets_that_are_drawn_anyway(study):
    def kinds(layers):
        scene = Consignment().scene(layers)["layers"]
        return [(layer["description"]["@@type"], layer["isBackdrop"]) for layer in scene]

    areas, dots = [("AreaLayer", True)] * 2, MapLayer("ScatterplotLayer", {"data": []})
    assert kinds([dots, *context_layers(study)]) == [*areas, ("StrokeLayer", True), (dots.kind, False)]
    assert kinds([*context_layers(study), *backdrop_layers(study)]) == [*areas, ("StrokeLayer", False)]


def test_a_users_text_never_stands_where_deck_gl_would_evaluate_it():
    layer = MapLayer("TextLayer", {"data": [[0, 0, "@@=1+1"]], "get_text": "this[2]"})
    (described,) = Consignment().scene([layer])["layers"]
    assert "1+1" not in json.dumps(described["description"])
    assert described["data"]["data"]["inline"] == [[0, 0, "@@=1+1"]]
