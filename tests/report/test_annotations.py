"""The scale bar, names and legends that the screen, saved pictures and reports share."""

import re
from base64 import b64decode

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as some
from lxml import etree, html
from pyproj import Geod

from streetsense.dashboard.maps.legends import legend_html
from streetsense.report.maps.annotations import BAR_SHARE, area_labels, scale_bar, street_labels
from streetsense.report.maps.legends import Key, Legend, Ramp, drawing
from tests.support.planted import HOSTILE


@given(some.floats(10, 4e7))
def test_a_scale_bar_is_round_fills_its_room_and_says_its_length(metres_across):
    metres, words = scale_bar(metres_across)
    number, unit = words.replace(",", "").split()
    assert re.fullmatch("[125]0*", number)
    assert int(number) * {"m": 1, "km": 1000}[unit] == metres
    assert 0.4 <= metres / (BAR_SHARE * metres_across) <= 1


@pytest.mark.parametrize("bearing", [20, 75, 130, 250, 340])
def test_a_name_lies_along_its_street_on_the_ground_and_is_never_upside_down(bearing):
    lon, lat, _ = Geod(ellps="WGS84").fwd(25, 60, bearing, 200)
    labels = street_labels([shapely.LineString([(25, 60), (lon, lat)])], ["Mill Lane"], in_degrees=True)
    assert labels.degrees[0] == pytest.approx(90 - bearing % 180, abs=0.2)


def test_the_longest_street_is_named_first_and_points_and_unnamed_lines_never():
    lines = [shapely.LineString([(0, y), (length, y)]) for y, length in enumerate([150, 90, 100, 500])]
    labels = street_labels(
        [*lines, shapely.Point(0, 0), None], ["Short", "Long", "Long", None, "Lone", "Gone"]
    )
    assert list(zip(labels.names, labels.x, labels.y, strict=True)) == [
        ("Long", 50, 2),
        ("Long", 45, 1),
        ("Short", 75, 0),
    ]
    assert len(street_labels([], []).names) == 0


def test_an_areas_name_is_inside_it_even_if_its_middle_is_not():
    ring = shapely.box(0, 0, 9, 9).difference(shapely.box(2, 2, 7, 7))
    labels = area_labels(np.array([shapely.box(3, 3, 4, 4), None, ring]), ["Small", "Nowhere", "Ring"])
    assert list(labels.names) == ["Ring", "Small"]
    assert shapely.contains_xy(ring, labels.x[0], labels.y[0])


def test_one_legend_has_the_same_words_on_the_page_in_a_picture_and_on_paper():
    words = [HOSTILE[:40], "2 or less", "5", "8 or more", "A & <B>"]
    legend = Legend(words[0], Ramp(["#000000", "#ffffff"], words[1:4]), [Key(words[4], "#ff0000", "edged")])
    page = html.fromstring(legend_html(legend))
    picture = etree.fromstring(b64decode(page.get("data-drawing").partition(",")[2]))
    paper = etree.fromstring(drawing("", 400, 100, "", legend).content)
    assert [list(form.itertext()) for form in (page, picture, paper)] == [words] * 3
