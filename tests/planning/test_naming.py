"""The names of places that have no street to go by."""

import numpy as np
import pandas as pd
import pytest

from streetsense.geo.towns import localities
from streetsense.network.segments import study_network
from streetsense.planning.naming import is_named, scheme_names
from tests.support.planted import sites_study

# Longitude and latitude. A hundredth of a degree north is 1.1 km.
NILOPOLIS = np.array([-43.414, -22.808])
CAMBRIDGE = np.array([0.117, 52.2])


def names_at(study, sites):
    network = study_network(study)
    group = np.full(len(network.segments), -1)
    group[network.of_site[sites]] = np.arange(len(sites))
    walls = pd.DataFrame({"finding": "blank_wall", "label": "Blank wall"}, range(len(sites)))
    return scheme_names(study, network, group, walls)


def test_a_point_is_placed_from_the_nearest_town_and_one_at_sea_from_none():
    points = np.array([NILOPOLIS, NILOPOLIS - (0, 0.027), (14.286, 48.306), (-0.126, 51.509), (-30, 0)])
    here, south, linz, london, sea = localities(points)
    assert (here.words, south.words) == ("near Nilópolis", "3 km south of Nilópolis")
    assert south.in_full == "About 3 km south of the centre of Nilópolis"
    assert (linz.words, london.words, sea) == ("near Linz", "near central London", None)


def test_a_place_goes_by_its_town_and_no_later_place_changes_its_name(tmp_path):
    south = [0, 0.003, 0.006, 0.027, 0.036, 0.045, 0.054]
    study = sites_study(tmp_path / "rio", [NILOPOLIS - (0, each) for each in south])
    names = names_at(study, [0, 3, 1, 2])
    assert names == [
        "Blank wall near Nilópolis",
        "Blank wall 3 km south of Nilópolis",
        "Blank wall near Nilópolis, southern site",
        "Blank wall near Nilópolis, southern site 2",
    ]
    assert names_at(study, [0, 3, 1]) == names[:3]
    assert names_at(study, [0]) == names[:1]


def test_a_town_that_holds_the_whole_study_tells_no_place_apart(tmp_path):
    study = sites_study(tmp_path / "centre", [CAMBRIDGE + np.array([0, 0.002 * n]) for n in range(5)])
    assert names_at(study, [4]) == ["Blank wall in the north of the area"]


@pytest.mark.parametrize(
    ("name", "finds_it"),
    [
        ("Mill Lane", True),
        ("Blank wall near Nilópolis, southern site", True),
        ("Blank wall 3 km south of Nilópolis", False),
        ("Street in the north of the area, western site", False),
    ],
)
def test_a_name_that_gives_only_a_direction_does_not_find_its_place(name, finds_it):
    assert is_named(name) == finds_it
