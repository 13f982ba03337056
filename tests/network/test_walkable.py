"""One rule says what is walkable: OpenStreetMap's tags as its wiki defines them, then the photos."""

import numpy as np
import pytest
import shapely

import streetsense as ss
from streetsense.inspection.findings import segment_findings
from streetsense.network.segments import study_network
from streetsense.network.walkable import CLOSED, MOTOR_ROAD, ROAD_TUNNEL, SEEN_MOTOR_ROAD
from streetsense.study.intake.layers import read_layer
from tests.support.railway_town import photo_study
from tests.support.street_cities import site_table, street_lines, street_study

ROAD = [(0, 0), (180, 0)]


def town(lines, tags, **site_columns):
    """`tags` has a dictionary for each line. Nine sites stand along `ROAD`."""
    columns = {key: [line.get(key) for line in tags] for key in {key for line in tags for key in line}}
    sites = site_table([(x, 1) for x in range(10, 180, 20)], safe=np.linspace(4, 6, 9), **site_columns)
    return street_study("town", sites, read_layer(street_lines(lines, **columns), kind="lines"))


def findings(study):
    return segment_findings(study, study.sites["safe"].to_numpy()).query("counts")["finding"].tolist()


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"highway": "primary", "tunnel": "yes"}, ROAD_TUNNEL),
        ({"highway": "primary", "tunnel": "yes", "foot": "yes"}, ""),
        ({"highway": "primary", "tunnel": "yes", "sidewalk": "both"}, ""),
        ({"highway": "primary", "tunnel": "yes", "sidewalk:left": "yes", "sidewalk:right": "no"}, ""),
        ({"highway": "primary", "tunnel": "yes", "foot": "no"}, CLOSED),
        ({"highway": "primary", "foot": "no", "sidewalk:right": "separate"}, ""),
        ({"highway": "primary", "foot": "use_sidepath"}, ""),
        ({"highway": "primary", "foot": "no", "sidewalk": "separate;right"}, ""),
        ({"highway": "residential", "access": "private", "sidewalk": "both"}, CLOSED),
        ({"highway": "residential", "access": "private", "foot": "permissive"}, ""),
        ({"highway": "trunk", "motorroad": "yes"}, MOTOR_ROAD),
        ({"highway": "trunk", "motorroad": "yes", "foot": "designated"}, ""),
        ({"highway": "busway"}, MOTOR_ROAD),
    ],
)
def test_tags_close_a_way_with_a_reason_and_its_sites_count_nowhere(tags, reason):
    network = study_network(town([ROAD], [tags]))
    assert network.segments[["walkable", "left_out"]].to_numpy().tolist() == [[not reason, reason]]
    assert set(network.site_left_out) == {reason}
    assert set(network.of_site) == {-1 if reason else 0}
    assert set(network.matched_to) == {0}


@pytest.mark.parametrize(("sidewalk", "reason"), [(None, ""), ("no", ROAD_TUNNEL)])
def test_a_short_tunnel_is_an_underpass_unless_it_has_no_sidewalk(sidewalk, reason):
    lines = [[(0, 0), (70, 0)], [(70, 0), (110, 0)], [(110, 0), (180, 0)]]
    road = {"highway": "secondary"}
    study = town(lines, [road, road | {"tunnel": "yes", "sidewalk": sidewalk}, road])
    assert study_network(study).segments.query("level < 0")["left_out"].tolist() == [reason]
    assert ("underpass" in findings(study)) == (not reason)


@pytest.mark.parametrize(
    ("tags", "sidewalk"),
    [
        ({"sidewalk:left": "yes", "sidewalk:right": "yes"}, "both"),
        ({"sidewalk:left": "no", "sidewalk:right": "yes"}, "right"),
        ({"sidewalk:left": "no", "sidewalk:right": "no"}, "no"),
        ({"sidewalk:left": "no"}, ""),
        ({"sidewalk:both": "separate"}, "separate"),
        ({"sidewalk": "no", "sidewalk:left": "separate"}, "separate"),
        ({"other_tags": '"sidewalk:left"=>"yes"'}, "left"),
    ],
)
def test_each_sides_sidewalk_is_read(tags, sidewalk):
    study = town([ROAD], [{"highway": "primary", **tags}])
    assert study_network(study).segments[["name", "sidewalk"]].to_numpy().tolist() == [["", sidewalk]]
    assert ("no_footway" in findings(study)) == (sidewalk == "no")


@pytest.mark.parametrize(
    ("path", "lacks_one"),
    [([(0, 9), (180, 9)], False), ([(90, -60), (90, 60)], True), ([(0, 40), (180, 40)], True)],
)
def test_a_road_beside_a_mapped_sidewalk_needs_no_footway(path, lacks_one):
    study = town([ROAD, path], [{"highway": "primary", "sidewalk": "no"}, {"highway": "footway"}])
    assert ("no_footway" in findings(study)) == lacks_one


@pytest.mark.parametrize("as_shape", [shapely.LineString, shapely.Polygon])
def test_a_square_joins_the_streets_that_meet_at_it(as_shape):
    square = as_shape([(70, 0), (70, 20), (110, 20), (110, 0), (110, -20), (70, -20), (70, 0)])
    street = {"highway": "residential"}
    tags = [street, {"highway": "pedestrian", "area": "yes"}, street]
    study = town([[(0, 0), (70, 0)], square, [(110, 0), (180, 0)]], tags)
    ends = study.sites[["lat", "lon"]].to_numpy()[[0, -1]]
    walk = ss.route(study, start=tuple(ends[0]), end=tuple(ends[1])).walks["shortest"]
    assert walk.length_m == pytest.approx(60 + 80 + 60, abs=1)


@pytest.mark.parametrize(
    ("tags", "reason", "sites"),
    [
        ({"highway": "trunk"}, SEEN_MOTOR_ROAD, 0),
        # The flyover is not on the map, and these photos say nothing of the street beneath it.
        ({"highway": "residential"}, "", 0),
        ({"highway": "primary", "tunnel": "yes", "sidewalk": "both"}, "", 9),
    ],
)
def test_a_motor_road_in_the_photos_is_the_same_in_streets_as_in_plans(tags, reason, sites):
    study = town([ROAD], [tags], audit_motor_road=[0.9, 0.0, 0.0] * 3)
    network = study_network(study)
    assert network.segments["left_out"].tolist() == [reason]
    assert (network.of_site >= 0).sum() == sites
    assert (study_network(study, with_motorways=True).of_site == 0).all()


def test_a_tunnel_tag_elsewhere_takes_nothing_from_an_underpass_in_the_photos():
    scenes = ["street"] * 25 + ["underpass"] * 5
    places = site_table([(6 * step, 0) for step in range(30)], safe=[6.0] * 25 + [3.0] * 5)
    streets = street_lines([ROAD, [(0, 500), (180, 500)]], name=["High", "Low"], tunnel=["no", "yes"])
    study = photo_study("town", places, scenes, streets=streets)
    found = segment_findings(study, study.sites["safe"].to_numpy()).query("source == 'photo' and counts")
    assert "underpass" in found["finding"].tolist()
