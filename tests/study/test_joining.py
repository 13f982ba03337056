"""What a join matches on, and what it says of it."""

import uuid

import numpy as np
import pandas as pd
import pytest

from streetsense.errors import InputError
from streetsense.study.export import study_table
from streetsense.study.importing import plan_import, save_import
from streetsense.study.joining import plan_join, save_join
from streetsense.study.tables import load_table

# Twenty places 11 m apart, so that a neighbour is always within reach.
STREET = pd.DataFrame({"lat": 48.3 + np.arange(20) / 10_000, "lon": 14.28, "v": np.arange(20.0)})


def imported(columns, name="town"):
    return save_import(plan_import(load_table(pd.DataFrame(columns))), name)


def joined(study, columns, **options):
    return plan_join(study, load_table(pd.DataFrame(columns)), **options)


def test_made_up_names_never_match_another_citys_rows():
    boston = imported(STREET.assign(lat=STREET["lat"] - 6, lon=-71.1), "town")
    linz = pd.DataFrame(study_table(imported(STREET, "other")))[["site", "lat", "lon", "v"]]
    with pytest.raises(
        InputError, match="site was not used, since it disagrees with the position in 20 rows"
    ):
        joined(boston, linz)
    with pytest.raises(InputError, match="only numbers the rows"):
        joined(boston, linz, on="site")
    with pytest.raises(InputError, match="only numbers its rows"):
        joined(boston, linz[["site", "v"]])


@pytest.mark.parametrize("counter", ["id", "FID", "site", "point_id"])
def test_a_count_that_is_out_by_one_gives_way_to_position(counter):
    study = imported(STREET.assign(**{counter: range(20)}))
    join = joined(study, STREET.rename(columns={"v": "w"}).assign(**{counter: range(1, 21)}))
    assert join.columns["w"].tolist() == list(range(20))
    assert "by the nearest site" in join.notes[0]


@pytest.mark.parametrize("key", ["uuid", "panorama"])
def test_a_real_key_beats_drift_and_disagreements_are_listed(key):
    names = {key: [f"p{n}x" for n in range(20)]}
    drifted = STREET.assign(lat=STREET["lat"] + 0.0002, **names).rename(columns={"v": "w"})
    drifted.loc[4, "lat"] = 49
    join = joined(imported(STREET.assign(**names)), drifted)
    assert join.columns.to_dict("list") == {"w": list(range(20))}
    assert f"by {key}" in join.notes[0]
    assert "disagree in 1 row of 20: row 5" in join.notes[1]


@pytest.mark.parametrize(
    ("key", "name", "lat", "lon"),
    [
        ("uuid", "p{}x", "city_lat", "city_lon"),
        ("site", "{}", "district_latitude", "district_longitude"),
        ("uuid", "p{}x", "lat", "lon"),
    ],
)
@pytest.mark.parametrize("others", [0, 200])
def test_a_key_beats_the_coordinates_of_the_whole_city(key, name, lat, lon, others):
    names = [name.format(number) for number in range(20 + others)]
    study = imported(STREET.assign(lat=48.3 + np.arange(20) / 100, **{key: names[:20]}))
    join = joined(study, {key: names, lat: 48.3, lon: 14.28, "w": range(len(names))})
    assert join.columns.to_dict("list") == {"w": list(range(20))}
    assert "not each row's own" in join.notes[1]


def test_a_uuid_holds_wherever_the_rows_are_said_to_lie():
    names = [str(uuid.uuid5(uuid.NAMESPACE_URL, str(number))) for number in range(20)]
    study = imported(STREET.assign(lat=48.3 + np.arange(20) / 100, uuid=names))
    elsewhere = {"uuid": names, "lat": study.sites["lat"][::-1].to_numpy(), "lon": 14.28, "w": range(20)}
    join = joined(study, elsewhere)
    assert join.columns["w"].tolist() == list(range(20))
    assert "disagree in 20 rows" in join.notes[1]


def test_a_merged_site_is_found_by_any_of_its_rows():
    study = imported({"uuid": ["a", "b", "c", "d"], "lat": [48.3, 48.3, 48.3, 48.4], "lon": 14.28})
    join = joined(study, {"uuid": ["d", "c", "b", "a", "z"], "green": [0.2, 0.5, 0.4, 0, 1]})
    assert join.columns["green"].tolist() == pytest.approx([0.3, 0.2])
    assert "No site was found for row 5." in join.notes
    assert save_join(study, join).info.settings["joined"] == {"green": "The table"}


@pytest.mark.parametrize("spelling", ["{}_Direction_{}_FOV_90_raw", "out/{}_{}.jpg"])
def test_views_of_a_panorama_go_to_its_site(spelling):
    study = imported({"panoid": ["A_b-1", "C"], "lat": [1.3, 1.4], "lon": 103.7})
    views = [spelling.format(name, heading) for name in ("C", "A_b-1") for heading in (0, 180)]
    assert joined(study, {"filename_key": views, "w": [1, 2, 3, 5]}).columns["w"].tolist() == [4, 1.5]


@pytest.mark.parametrize(
    ("label", "value"),
    [("variable", "value"), ("name", "value"), ("indicator", "score"), ("category", "reading")],
)
def test_a_long_table_gives_a_column_a_variable(label, value):
    study = imported({"panoid": ["A", "B"], "lat": [1.3, 1.4], "lon": 103.7})
    long = {
        "panoid": list("AABB"),
        label: ["noise", "rent"] * 2,
        "unit": ["dB", "EUR"] * 2,
        value: [1, 2, 3, 4],
    }
    assert joined(study, long).columns.to_dict("list") == {"noise": [1, 3], "rent": [2, 4]}


def test_rows_combine_as_asked_or_the_choices_are_listed():
    study, rows = imported(STREET.head(1)), {"lat": 48.3, "lon": 14.28, "w": [1, 2, 9]}
    for how, expected in {"mean": 4, "sum": 12, "median": 2, "min": 1, "max": 9}.items():
        assert joined(study, rows, how=how).columns["w"][0] == expected
    with pytest.raises(InputError, match="mean, sum, median"):
        joined(study, rows, how="mode")


def test_a_planned_join_fits_only_its_own_sites():
    join = joined(imported(STREET), STREET.assign(w=1))
    with pytest.raises(InputError, match="other sites"):
        save_join(imported(STREET.head(5), "other"), join)


@pytest.mark.parametrize(
    "columns",
    [
        {"name": list("ABCD"), "city": "Linz", "value": [1, 2, 3, 4]},
        {"uuid": list("ABCD"), "class": ["x", "y", "x", "x"], "zip": "4020", "value": [1, 2, 3, 4]},
        {"uuid": list("ABCD"), "variable": "value", "city": "Linz", "value": [1, 2, 3, 4]},
    ],
)
def test_a_table_with_a_row_a_place_is_not_folded(columns):
    study = imported(STREET.head(4).assign(uuid=list("ABCD")))
    assert joined(study, columns).columns["value"].tolist() == [1, 2, 3, 4]


def test_sites_at_one_spot_share_an_event_and_each_have_its_value():
    study = imported({"lat": [48.3, 48.3, 48.31], "lon": 14.28, "sequence": ["a", "b", "a"]})
    crashes = {"lat": [48.3001, 48.3001, 48.31], "lon": 14.28, "injured": [1.0, 2.0, 4.0]}
    totals = joined(study, crashes, how="sum", count="crashes").columns
    assert totals.to_dict("list") == {"injured": [1.5, 1.5, 4], "crashes": [1, 1, 1]}
    assert joined(study, crashes).columns["injured"].tolist() == [1.5, 1.5, 4]
    assert joined(study, crashes, how="max").columns["injured"].tolist() == [2, 2, 4]
