import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.api.naming import study_named
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.estimation import verdicts
from streetsense.estimation.rates import relative_rates, two_sided_p
from streetsense.network.incidents import amount, cite_incidents, street_incidents
from streetsense.network.segments import study_network
from streetsense.study.archives import read_archive
from streetsense.study.writing import update_study
from tests.network.test_lamps import points_at
from tests.support.street_cities import CRS, street_city
from tests.support.views import open_view

# Street 2 lies along y = 100 and looks poor. Street 5 lies along y = 400 and has the most incidents.
CITY = street_city(across=6, drives=None)


def scattered(count, rng):
    along, across = rng.uniform(0, 600, count), rng.integers(0, 7, count) * 100 + rng.normal(0, 4, count)
    xy = np.column_stack([along, across])
    return np.where(rng.random((count, 1)) < 0.5, xy, xy[:, ::-1])


def recorded(study, xy, label="crime", **columns):
    return ss.add_layer(study, points_at(xy, **columns), kind="incidents", label=label, notify=len)


@pytest.fixture
def town(home):
    rng, truth = np.random.default_rng(0), np.where(CITY.street_of_block == 1, 2.0, 5.0)
    return CITY.study(
        home / "studies" / "town", safe=CITY.seen(truth, rng)[0], gvi=rng.random(len(CITY.block))
    )


@pytest.fixture
def troubled(town):
    rng = np.random.default_rng(1)
    xy = np.r_[scattered(800, rng), np.column_stack([rng.uniform(0, 600, 400), np.full(400, 402)])]
    return recorded(town, xy, date=pd.date_range("2022-01-03", "2022-12-29", len(xy)))


def test_counts_are_those_of_geopandas(troubled):
    table = ss.streets(troubled).table.to_crs(CRS)
    nearest = gpd.sjoin_nearest(troubled.layer("incidents").to_crs(CRS), table, max_distance=30)
    is_tied = nearest.index.duplicated(keep=False)
    assert table["crime_count"].sum() == nearest.index.nunique()
    sure = nearest[~is_tied]["index_right"].value_counts().reindex(table.index, fill_value=0)
    assert (table["crime_count"] >= sure).all()
    assert is_tied.mean() < 0.02


def test_snapping_makes_no_hot_spot_and_loses_no_record(town):
    xy = scattered(8000, np.random.default_rng(0))
    # To the middles of the blocks that run east, so that none lies on a street that runs north.
    snapped = np.column_stack([np.clip(xy[:, 0] // 100, 0, 5) * 100 + 50, xy[:, 1].round(-2)])
    found = street_incidents(recorded(town, snapped), "crime")
    assert found.is_snapped
    assert found.rows["count"].sum() == pytest.approx(8000)
    assert found.rows["count"].max() < 2 * found.rows["count"].min()


def test_beyond_the_records_there_is_no_data(town):
    xy = scattered(1000, np.random.default_rng(0))
    table = ss.streets(recorded(town, xy[xy[:, 0] < 250])).table.to_crs(CRS)
    assert table.loc[table.centroid.x > 340, "crime_count"].isna().all()
    assert table.loc[table.centroid.x < 240, "crime_count"].notna().all()


@pytest.mark.parametrize("a_street", [0.1, 3, 50])
def test_busy_streets_are_not_called_dangerous_for_being_busy(a_street):
    rng = np.random.default_rng(0)
    metres, busyness = rng.uniform(20, 200, 5000), rng.lognormal(0, 1, 5000)
    counts = rng.poisson(a_street * metres / 100 * busyness**0.7).astype(float)
    rates = relative_rates(counts, metres, busyness)
    assert rates.elasticity == pytest.approx(0.7, abs=0.08)
    assert (np.abs(rates.mean - 1) < 0.5).all()
    p = two_sided_p(counts, rates.expected)
    assert (p < 0.05).mean() <= 0.055
    assert not verdicts.discoveries(p).any()


def test_the_index_has_honest_ranges():
    rng = np.random.default_rng(0)
    truth, metres = rng.gamma(2, 1 / 2, 5000), rng.uniform(20, 200, 5000)
    rates = relative_rates(rng.poisson(truth * metres / 20).astype(float), metres, np.ones(5000))
    assert (np.abs(rates.mean - truth) < 1.2816 * rates.error).mean() == pytest.approx(0.8, abs=0.04)


def test_looks_and_records_differ_where_they_were_made_to(troubled, capsys):
    flags = ss.incidents(troubled).table.groupby("name")["flagged_by"].agg(set)
    assert flags["Street 2"] <= {"looks only", "both"}
    assert flags["Street 5"] <= {"records only", "both"}
    assert main(["incidents", "town"]) == 0
    assert "Records of crime are more than expected on" in capsys.readouterr().out
    assert main(["incidents", "town", "--label", "theft"]) == 2


@pytest.mark.slow
def test_incidents_are_a_goal_and_a_driver_and_are_never_saved_with_the_sites(troubled):
    plan = ss.plan(troubled, goal="crime", length=600)
    assert plan.table["name"].str.startswith("Street 5").all()
    assert "outing" not in repr(plan)
    assert "incidents:crime" in ss.drivers(troubled, "safe").details.features
    counted = study_named(troubled)
    assert "incidents:crime" not in update_study(counted, sites=counted.sites).sites


def test_a_scheme_is_cited_beside_the_typical_street(troubled):
    segments, found = study_network(troubled).segments, street_incidents(troubled, "crime")
    is_it = segments["name"] == "Street 5"
    [words] = cite_incidents(troubled, segments["segment"][is_it].tolist())
    assert words.startswith(
        f"Crime: {found.rows['count'][is_it].sum():.0f} recorded here (Jan 2022 to Dec 2022)"
    )
    # 800 were scattered over 84 blocks.
    assert found.typical_per_100m == pytest.approx(800 / 84, rel=0.15)


def test_an_archive_for_others_has_the_counts_and_no_record(troubled, tmp_path):
    ss.write_archive(troubled, tmp_path / "town.zip")
    with zipfile.ZipFile(tmp_path / "town.zip") as archive:
        shared = gpd.read_parquet(archive.extract("incidents.parquet", tmp_path))
    assert not {"date", "category"} & set(shared)
    assert np.abs(shared.to_crs(CRS).get_coordinates().to_numpy().round() % 50).max() == 0
    theirs = street_incidents(read_archive(tmp_path / "town.zip", "theirs"), "crime")
    ours = street_incidents(troubled, "crime")
    pd.testing.assert_frame_equal(theirs.rows, ours.rows)
    assert theirs.period == ours.period


@pytest.mark.slow
def test_the_view_says_where_the_two_differ(troubled, monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "visitor")
    page = open_view("incidents", study="town")
    assert "Street 5" in "".join(element.proto.body for element in page.get("html"))
    assert "has no incidents" in open_view("incidents", study="linz").info[0].value


def test_an_archive_opens_whole_when_a_layer_covers_none_of_the_streets(troubled, tmp_path):
    study = recorded(troubled, scattered(100, np.random.default_rng(0)) + 2000, label="beyond")
    assert main(["export", str(study.folder), str(tmp_path / "shared.zip")]) == 0
    assert main(["import", str(tmp_path / "shared.zip"), "--out", "copy"]) == 0
    table, own = ss.streets("copy").table, ss.streets(study).table
    assert table["beyond_count"].isna().all()
    assert table["crime_count"].tolist() == own["crime_count"].tolist()
    assert street_incidents(ss.open_study("copy"), "beyond").total == 0


def test_a_label_in_another_case_is_the_same_layer(troubled):
    with pytest.raises(InputError, match="has its crime already"):
        recorded(troubled, [(10, 0)], label="Crime")


def test_rows_that_stand_for_several_incidents_are_added_up_and_none_is_refused(town):
    said, options = [], {"kind": "incidents", "people_column": "hurt"}
    with pytest.raises(InputError, match="counts no incidents"):
        ss.add_layer(town, points_at([(10, 0), (90, 0)], hurt=[0, 0]), **options)
    ss.add_layer(town, points_at([(10, 0), (90, 0)], hurt=[3, 4]), notify=said.append, **options)
    assert "has 7 incidents" in said[0]


def test_a_small_count_is_not_written_as_zero():
    assert [amount(count) for count in (0, 0.03, 0.26, 1234.5)] == ["0", "under 0.1", "0.3", "1,234"]
