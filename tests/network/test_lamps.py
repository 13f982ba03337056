from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.analysis.deserted import deserted_sites
from streetsense.analysis.facts import study_facts
from streetsense.analysis.goals import Goal
from streetsense.dashboard.workspace.facts import paint_fact
from streetsense.errors import InputError
from streetsense.geo.projection import WGS84, to_degrees
from streetsense.network.lamps import street_lighting
from streetsense.network.segments import study_network
from streetsense.planning.strategies import study_best_mix
from streetsense.study.osm_lamps import attach_osm_lamps
from streetsense.study.writing import update_study
from streetsense.system.progress import silent
from tests.support.street_cities import CRS, site_table, street_city, street_lines, street_study

# Its streets run 400 m east or north, 100 m apart. Street 3 lies along y = 200.
CITY = street_city(across=4, drives=None)


def points_at(xy, **columns):
    return gpd.GeoDataFrame(
        columns, geometry=gpd.points_from_xy(*to_degrees(np.array(xy, float), CRS).T), crs=WGS84
    )


def every_25_m():
    along, across = np.meshgrid(np.arange(0, 401, 25), np.arange(0, 401, 100))
    east = np.column_stack([along.ravel(), across.ravel()])
    return np.unique(np.r_[east, east[:, ::-1]], axis=0)


def but_for_a_gap():
    """Street 3 has no lamps from x = 100 to x = 300, but for the one at its middle junction."""
    x, y = (lamps := every_25_m()).T
    return lamps[~((y == 200) & (x > 100) & (x < 300) & (x != 200))]


@pytest.fixture
def town(home):
    truth = np.where(CITY.street_of_block == 2, 3.0, 5.0)
    return CITY.study(home / "studies" / "town", safe=CITY.seen(truth, np.random.default_rng(0))[0])


def lit(study, xy, **options):
    return ss.add_layer(study, points_at(xy), kind="lamps", notify=len, **options)


def one_street(home, metres=900, **tags):
    sites = site_table(
        [(x, 0) for x in range(0, metres, 10)], safe=np.random.default_rng(0).normal(5, 1, metres // 10)
    )
    return street_study(
        home / "studies" / "one", sites, street_lines([[(0, 0), (metres, 0)]], name=["Long"], **tags)
    )


@pytest.mark.parametrize("seed", range(3))
def test_gaps_run_on_across_segments_and_their_lamps_add_up(home, seed):
    at = np.sort(np.r_[0, np.random.default_rng(seed).uniform(0, 900, 16), 900])
    study = lit(one_street(home), [(x, 6) for x in at])
    rows, gaps = street_lighting(study).rows, np.diff(at)
    assert len(rows) > 3
    assert rows["lamps"].sum() == len(at)
    assert rows["longest_gap_m"].max() == pytest.approx(gaps.max(), abs=0.2)
    assert rows["dark_m"].sum() == pytest.approx(gaps[gaps > 60].sum(), abs=0.5)
    assert rows["needed"].sum() == (np.ceil(gaps[gaps > 60] / 30) - 1).sum()


def test_a_lit_block_does_not_take_on_the_gap_of_the_dark_one_beside_it(town):
    x, y = (lamps := every_25_m()).T
    # Street 3 has no lamp between x = 75 and x = 225, so only its second block is dark.
    study = lit(town, lamps[~((y == 200) & (x >= 100) & (x <= 200))])
    table = ss.streets(study).table.to_crs(CRS).query("name == 'Street 3'")
    table = table.iloc[table.centroid.x.argsort()]
    assert table["longest_gap_m"].tolist() == pytest.approx([25, 150, 25, 25], abs=0.2)
    assert table["lamps_needed"].tolist() == [0, 4, 0, 0]


def test_lamps_between_two_carriageways_light_both(home):
    sites = site_table([(x, 0) for x in range(0, 300, 10)], safe=np.random.default_rng(0).normal(5, 1, 30))
    ways = street_lines([[(0, 0), (300, 0)], [(0, 0), (10, 24), (290, 24), (300, 0)]], name=["Avenue"] * 2)
    study = lit(street_study(home / "studies" / "avenue", sites, ways), [(x, 10) for x in range(0, 301, 25)])
    assert street_lighting(study).rows["dark_m"].sum(skipna=False) == 0


def test_beyond_the_register_there_is_no_data(town):
    lamps = every_25_m()
    table = ss.streets(lit(town, lamps[lamps[:, 0] <= 200])).table
    is_east = table.to_crs(CRS).centroid.x > 210
    assert table.loc[is_east, "longest_gap_m"].isna().all()
    assert not (table.loc[is_east, "lamps"] == 0).any()
    assert table.loc[~is_east, "longest_gap_m"].to_numpy() == pytest.approx(25, abs=0.2)


@pytest.mark.parametrize(
    ("tags", "is_dark"), [({}, True), ({"lit": "yes"}, False), ({"road_class": "trunk"}, False)]
)
def test_a_street_with_no_lamps_is_dark_unless_they_are_likely_another_owners(town, tags, is_dark):
    lamps, is_it = every_25_m(), CITY.streets["name"] == "Street 3"
    streets = CITY.streets.assign(**{tag: np.where(is_it, value, "") for tag, value in tags.items()})
    study = lit(update_study(town, streets=streets), lamps[lamps[:, 1] != 200])
    dark_m = street_lighting(study).rows["dark_m"][study_network(study).segments["name"] == "Street 3"]
    assert dark_m.sum() == pytest.approx(400, abs=1) if is_dark else dark_m.isna().all()


def test_a_district_of_streets_with_no_lamps_is_not_taken_for_dark(town):
    lamps = every_25_m()
    # Only the streets that run north have lamps, and none at a junction.
    rows = street_lighting(lit(town, lamps[lamps[:, 1] % 100 != 0])).rows
    assert rows["needed"].sum() == 0
    assert rows["longest_gap_m"].notna().sum() == len(rows) / 2


def test_a_gap_reaches_the_plan_as_lamps(town):
    costs = pd.DataFrame({"work": ["Light the footway", "Visit the site"], "unit_cost": [3000, 10]})
    plan = ss.plan(lit(town, but_for_a_gap()), length=400, costs=costs).details
    work = plan.works.set_index("work").loc["Light the footway"]
    assert (work["unit"], work["quantity"], work["cost"]) == ("lamp", 6, 18_000)
    assert plan.findings[["label", "length_m"]].round().to_numpy().tolist() == [
        ["Long gap between lamps", 200]
    ]
    assert "spacing, not brightness" in " ".join(plan.notes)


def test_a_map_of_the_lamps_downloads_with_the_councils_ids(town):
    ids = [f"{row:04}" for row in range(len(CITY.streets))]
    study = lit(update_study(town, streets=CITY.streets.assign(source_id=ids)), every_25_m())
    values = study_facts(study)["lamps"].work(silent)
    table = paint_fact(study, values, SimpleNamespace(shown=np.ones(len(values.columns), bool))).table()
    assert set(table["source_id"]) == set(ids)


def test_a_route_can_prefer_lit_streets(town):
    ends = [tuple(point[::-1]) for point in to_degrees(np.array([[0.0, 200], [400, 200]]), CRS)]
    with pytest.raises(InputError, match="add its lamps"):
        ss.route(town, *ends, prefer_lit=True)
    found = ss.route(
        lit(town, but_for_a_gap()),
        ends[0],
        tuple(to_degrees(np.array([[400.0, 220]]), CRS)[0, ::-1]),
        prefer_lit=True,
    )
    assert found.shortest.dark_m == pytest.approx(200, abs=1)
    assert found.better.dark_m == 0
    assert "spacing, not brightness" in " ".join(found.notes)


def test_openstreetmaps_lamps_never_replace_a_register_nor_darken_unmapped_streets(town):
    lamps = every_25_m()
    degrees = to_degrees(lamps[(lamps[:, 1] != 200) & (lamps[:, 0] != 200)].astype(float), CRS)
    study, _ = attach_osm_lamps(town, degrees)
    assert street_lighting(study).rows["needed"].sum() == 0
    registered = lit(study, lamps, replace=True)
    assert attach_osm_lamps(registered, degrees) == (registered, "")


def test_an_unlit_park_is_no_model_of_a_safe_street(home):
    rng, is_park = np.random.default_rng(0), CITY.street_of_block[CITY.block] == 2
    green = np.where(is_park, 0.8, rng.uniform(0, 0.2, len(is_park)))
    shares = {"share_tree": green, "share_building": np.where(is_park, 0.01, 0.4)}
    score = 5 + 4 * green + rng.normal(0, 0.6, len(green))
    study = CITY.study(home / "studies" / "park", safe=score, beautiful=score, **shares)
    assert (deserted_sites(study) == is_park).all()
    assert not is_park[study_best_mix(study, Goal("Safe", {"safe": 1})).sites].any()
    assert is_park[study_best_mix(study, Goal("Beautiful", {"beautiful": 1})).sites].mean() > 0.8
    assert not deserted_sites(lit(study, every_25_m())).any()


@pytest.mark.slow
def test_camdens_lamps_are_counted_as_geopandas_counts_them(shared_data):
    study = ss.add_layer("london", shared_data / "records/london_camden_lights.csv", kind="lamps", notify=len)
    table = ss.streets(study).table.to_crs(27700).query("length_m > 0")
    nearest = gpd.sjoin_nearest(study.layer("lamps").to_crs(27700), table, max_distance=20)
    expected = (
        nearest[~nearest.index.duplicated()]["index_right"].value_counts().reindex(table.index, fill_value=0)
    )
    # A lamp that is as near to two segments may go to either.
    assert (table["lamps"].fillna(0) - expected).abs().sum() <= 0.05 * expected.sum()
    assert table["lamps"].sum() == pytest.approx(expected.sum(), abs=2)
    assert table.loc[table.centroid.y < 180_500, "lamps"].isna().all()
