"""Blocks, block-bootstrap intervals, districts, streets and comparisons."""

import io
import json
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import streetsense as ss
from streetsense.analysis.districts import study_places
from streetsense.analysis.named_places import district_names
from streetsense.cli import main
from streetsense.comparing import compare
from streetsense.errors import InputError
from streetsense.estimation.blocks import spatial_blocks
from streetsense.estimation.bootstrap import block_means
from streetsense.geo.projection import to_degrees
from streetsense.study.intake.layers import read_layer
from streetsense.study.store import open_study
from streetsense.study.writing import create_study, update_study
from tests.support.patchy_cities import CITIES
from tests.support.planted import green_city, photo_study, table_study
from tests.support.street_cities import site_table


@given(seed=st.integers(0, 999), sites=st.integers(1, 300), count=st.integers(1, 30))
def test_blocks_are_even_and_keep_a_spot_together(seed, sites, count):
    xy = np.random.default_rng(seed).random((sites, 2))
    sizes = np.bincount(spatial_blocks(xy, count=count))
    assert len(sizes) == min(count, sites)
    assert np.ptp(sizes) <= 1
    doubled = spatial_blocks(np.vstack([xy, xy]), count=count)
    assert (doubled[:sites] == doubled[sites:]).all()


@pytest.mark.parametrize("city", list(CITIES))
def test_two_halves_of_one_city_rarely_differ(city):
    rng, (place, patchy) = np.random.default_rng(7), CITIES[city]
    xy = place(400, rng)
    cities, west = patchy(xy) @ rng.normal(size=(400, 1500)), xy[:, 0] < np.median(xy[:, 0])
    gap = block_means(xy[west], cities[west]).minus(block_means(xy[~west], cities[~west]))
    assert np.mean(gap.p <= 0.05) <= 0.10


def test_independent_sites_get_about_the_textbook_error_despite_gaps():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((2000, 300)) < 0.2, np.nan, rng.normal(size=(2000, 300)))
    estimate = block_means(rng.random((2000, 2)), values)
    np.testing.assert_allclose(estimate.value, np.nanmean(values, axis=0))
    assert estimate.error.mean() == pytest.approx(1 / np.sqrt(1600), rel=0.12)


def layer(study, shapes):
    in_degrees = shapely.transform(list(shapes.values()), lambda xy: to_degrees(xy, study.crs))
    return gpd.GeoDataFrame({"name": list(shapes)}, geometry=in_degrees, crs=4326)


@pytest.fixture
def town(tmp_path):
    """Two points less safe, and more depressing, in the west. One site lies in a tiny district of its own."""
    xy = table_study(tmp_path / "plain").xy
    safe = np.where(xy[:, 0] < 0, 4, 6) + np.random.default_rng(0).normal(0, 0.5, 400)
    study = table_study(tmp_path / "town", safe=safe, depressing=10 - safe)
    areas = {"West": shapely.box(-900, -900, 0, 900), "=East": shapely.box(0, -900, 900, 900)}
    areas |= {"Tiny": shapely.Point(xy[0]).buffer(0.5), "Empty": shapely.box(2000, 0, 2100, 100)}
    streets = {
        "West Road": shapely.LineString([(-300, -900), (-300, 900)]),
        "": shapely.LineString([(300, -900), (300, 900)]),
    }
    return update_study(study, areas=layer(study, areas), streets=layer(study, streets))


def test_sites_take_the_smallest_district(town):
    names = district_names(town.sites, town.areas)
    assert names.tolist() == ["Tiny", *np.where(town.xy[1:, 0] < 0, "West", "=East")]


def test_districts_are_ranked_worst_first_and_thin_ones_get_no_value(town):
    table = ss.ranking(town, "safe").table
    assert table["name"].tolist() == ["West", "=East", "Tiny", "Empty"]
    assert table["verdict"].tolist() == ["below average", "above average", *["not enough sites"] * 2]
    # The sites along West Road count by its segments' estimates, and the rest by their own values.
    assert table["mean"][0] == pytest.approx(town.sites["safe"][1:][town.xy[1:, 0] < 0].mean(), abs=0.02)
    assert table["low"][0] < 4 < table["high"][0]
    assert table[["rank", "mean"]][2:].isna().all(axis=None)
    assert ss.ranking(town, "depressing").table["name"][0] == "West"


def test_a_new_layer_is_not_answered_from_the_old_ones_result(town):
    assert "West" in study_places(town).names
    renamed = update_study(town, areas=town.areas.assign(name=list("ABCD")))
    assert study_places(renamed).names == list("ABCD")


def test_real_districts_and_streets_agree_with_geopandas(shared_data, tmp_path):
    sites = pd.read_csv(shared_data / "cities" / "boston" / "manifest.csv")[["lat", "lon"]]
    sites = sites.assign(site=sites.index.astype(str), north=sites["lat"])
    areas, streets = (
        read_layer(shared_data / "layers" / name)
        for name in ("boston_neighbourhoods.geojson", "cambridge_ma_streets.shp")
    )
    study = create_study(
        tmp_path / "city", table_study(tmp_path / "plain").info, sites=sites, areas=areas, streets=streets
    )
    points = gpd.GeoDataFrame(sites, geometry=gpd.points_from_xy(sites["lon"], sites["lat"]), crs=4326)
    expected = points.sjoin(areas).groupby("name")["north"].agg(["size", "mean"]).query("size >= 5")
    alone = create_study(tmp_path / "alone", study.info, sites=sites, areas=areas)
    means = ss.ranking(alone, "north").table.set_index("name")["mean"].dropna()
    np.testing.assert_allclose(means.sort_index(), expected["mean"], rtol=1e-6)
    near = points.to_crs(26986).sjoin_nearest(streets.to_crs(26986), max_distance=50)
    assert (study_places(study, "streets").of_site >= 0).sum() == near[near["name"] != ""].index.nunique()


def test_districts_command_prints_safe_csv(town, capsys):
    assert main(["districts", str(town.folder)]) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["name"].tolist()[:2] == ["West", "'=East"]
    assert main(["districts", str(town.folder), "--streets", "--json"]) == 0
    assert [row["name"] for row in json.loads(capsys.readouterr().out)] == ["West Road"]


def test_compare_command_on_districts(town, capsys):
    sides = [f"{town.folder}:{name}" for name in ("West", "=East", "Tiny")]
    assert main(["compare", *sides, "--of", "Safe", "--json"]) == 0
    first, *others = json.loads(capsys.readouterr().out)["differences"]
    assert first["low"] < -2 < first["high"] < 0
    assert first["sentence"].startswith("The Safe score is higher in =East than in West, by ")
    assert [row["verdict"] for row in others] == ["not enough sites"] * 2
    assert main(["compare", sides[0], sides[0]]) == 2
    assert main(["compare", sides[0], f"{town.folder}:Nowhere"]) == 2
    assert "no district 'Nowhere'" in capsys.readouterr().err


@pytest.mark.slow
def test_types_drivers_and_clustering_side_by_side(tmp_path):
    green, bare = green_city(300), green_city(300, seed=1)
    bare["salient_building"] += 1
    salient = bare.filter(like="salient_")
    bare[salient.columns] = salient.div(salient.sum(axis=1), axis=0)
    comparison = compare(
        [
            (photo_study(tmp_path / name, photos, name=name), "")
            for name, photos in (("a", green), ("b", bare))
        ]
    )
    shares = comparison.pooled_types()
    np.testing.assert_allclose(shares.sum(), 1)
    assert "building" in (shares["b"] - shares["a"]).idxmax().lower()
    assert comparison.drivers(comparison.sides[0], "safe").leading[0] == "share_tree"
    assert (comparison.autocorrelations("safe")["moran_i"] > 0.1).all()


def test_shares_from_different_segmenters_are_never_mixed_silently(tmp_path):
    first, second = (photo_study(tmp_path / name, green_city(60), name=name) for name in "ab")
    parts = [(first, ""), (update_study(second, info=replace(second.info, segmenter="other")), "")]
    apart, mixed = compare(parts), compare(parts, mix_segmenters=True)
    assert {"safe", "ve"} <= set(apart.measures)
    assert not {"gvi", "share_tree", "enclosure"} & set(apart.measures)
    assert "gvi" in mixed.measures
    assert all("different segmenters" in comparison.notes[0] for comparison in (apart, mixed))


def test_scores_on_other_anchors_are_made_again_without_changing_the_study(tmp_path):
    linz = open_study("linz")
    photos = linz.photos.assign(safe=linz.photos["safe"] / 2)
    info = replace(linz.info, name="Other", anchors="gone", anchors_identity="another")
    other = create_study(
        tmp_path / "other",
        info,
        sites=linz.sites.assign(safe=linz.sites["safe"] / 2),
        photos=photos,
        embeddings=linz.embeddings,
    )
    comparison = compare([(other, ""), (linz, "")])
    assert comparison.differences(["safe"])["difference"][0] == pytest.approx(0, abs=0.02)
    assert "scored again" in comparison.notes[0]
    assert open_study(other.folder).sites["safe"].mean() == pytest.approx(linz.sites["safe"].mean() / 2)


def test_scores_that_cannot_be_made_again_are_refused(town):
    with pytest.raises(InputError, match="not known to be on one scale"):
        compare([(open_study("linz"), ""), (town, "")])


@pytest.mark.parametrize("column", ["sequence", "date"])
def test_a_districts_drivers_allow_for_the_studys_outings(column):
    """Each outing's camera shifts both the score and the greenery, which are otherwise unrelated."""
    chance = np.random.default_rng(0)
    outing = np.repeat(np.arange(20), 20)
    shift = chance.normal(size=20)[outing]
    labels = {"sequence": outing.astype(str), "date": pd.Timestamp(2025, 6, 1) + pd.to_timedelta(outing, "D")}
    table = site_table(
        chance.uniform(0, 3000, (400, 2)),
        safe=5 + shift + chance.normal(0, 0.2, 400),
        gvi=0.5 + shift / 10 + chance.normal(0, 0.002, 400),
        district=["Docks", "Mill"] * 200,
        **{column: labels[column]},
    )
    study = ss.import_table(table, "shifted")
    comparison = compare([(study, "Docks"), (study, "Mill")])
    drivers = comparison.drivers(comparison.sides[0], "safe")
    assert drivers.r2 > 0.3
    assert not drivers.holds_within_drives
