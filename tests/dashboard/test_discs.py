"""Numbered discs keep off what they number."""

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from streetsense.geo.spacing import discs_beside


@pytest.mark.parametrize("seed", range(5))
def test_no_disc_covers_a_scheme_or_another_disc(seed):
    rng = np.random.default_rng(seed)
    middles = rng.uniform(0, 60, (10, 2))
    halves = rng.uniform(-30, 30, (10, 2))
    schemes = shapely.linestrings(np.stack([middles - halves, middles + halves], axis=1))
    discs = discs_beside(middles, schemes, radius=11)
    assert shapely.distance(shapely.points(discs)[:, None], schemes).min() > 11
    assert pdist(discs).min() > 22
