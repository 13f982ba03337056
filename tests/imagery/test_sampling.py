from itertools import combinations

import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from streetsense.errors import InputError
from streetsense.imagery.providers.sampling import sample_points
from tests.support.fake_services import place

EARTH = Geod(ellps="WGS84")


def streets(*lines):
    return gpd.GeoDataFrame(
        geometry=[shapely.LineString([place(*at) for at in line]) for line in lines], crs=4326
    )


def test_points_are_forty_metres_apart_however_the_file_cuts_the_street():
    points = sample_points(streets(*([(east, 0), (east + 25, 0)] for east in range(0, 400, 25))))
    assert len(points) == 10
    np.testing.assert_allclose(EARTH.line_lengths(points["lon"], points["lat"]), 40, atol=0.01)


def test_a_dual_carriageway_counts_once_and_a_boundary_cuts():
    both = streets([(0, 0), (400, 0)], [(400, 12), (0, 12)])
    assert len(sample_points(both)) == 10
    assert len(sample_points(both, within=shapely.box(*place(0, -50), *place(200, 50)))) == 5


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 200), st.integers(0, 200)), min_size=2, max_size=3, unique=True),
        min_size=1,
        max_size=4,
    )
)
def test_points_lie_on_the_streets_and_apart(lines):
    network = streets(*lines)
    points = sample_points(network).to_numpy()
    assert shapely.distance(shapely.points(points), network.union_all()).max() < 1e-6
    assert all(EARTH.inv(*a, *b)[2] > 19.99 for a, b in combinations(points, 2))


def test_too_many_points_are_refused():
    with pytest.raises(InputError, match="limit of 500,000"):
        sample_points(
            streets(*([(0, north), (100_000, north)] for north in range(0, 3000, 100))), spacing_metres=5
        )
