import inspect
import pkgutil
import pydoc
import subprocess
import sys

import geopandas as gpd
import pytest

import streetsense as ss
from streetsense.errors import InputError
from tests.support.planted import green_city, photo_study


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return photo_study(tmp_path_factory.mktemp("api") / "town", green_city(150))


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, streetsense; sys.exit('numpy' in sys.modules or 'streetsense.api' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_every_verb_is_a_documented_function_and_no_module():
    verbs = set(ss.__all__) - {"__version__"}
    assert {"open_study", "build_study", "import_table", "clusters", "compare"} <= verbs <= set(dir(ss))
    assert not verbs & {module.name for module in pkgutil.iter_modules(ss.__path__)}
    assert ss.__version__[0].isdigit()
    manual = pydoc.render_doc(ss, renderer=pydoc.plaintext)
    for name in verbs:
        parameters = inspect.signature(getattr(ss, name)).parameters.values()
        by_position = [p for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        # Only what a verb is about may go by position: its options may not.
        assert {p.name for p in by_position if p.default is not p.empty} <= {"of", "after", "kind"}, name
        assert f"{name}(" in manual


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ask", "column", "words"),
    [
        (lambda town: ss.clusters(town, "Greenery"), "cluster", "Values of Greenery"),
        (lambda town: ss.local_effects(town, "Safe", on=["greenery", "svf"]), "gvi_coefficient", "150 sites"),
        (lambda town: ss.drivers(town, "SAFE"), "shap_share_tree", "Trees: where there is more"),
        (lambda town: ss.street_types(town, kind="regions"), "type", "3 types of street"),
    ],
)
def test_a_result_has_placed_rows_and_reads_as_words(town, ask, column, words):
    result = ask(town.folder)
    assert result.table.crs == "EPSG:4326"
    assert column in result.table
    assert result.table.geometry.x.tolist() == town.sites["lon"].tolist()
    assert words in repr(result)


@pytest.mark.parametrize("label", ["Footway", "Sidewalk"])
def test_the_footway_answers_to_both_its_names(label):
    assert "sv" in ss.compare("linz", "salzburg", of=label).table


def test_compare_takes_names_and_gives_each_sides_sites():
    found = ss.compare("linz", "salzburg", of="Greenery")
    means = found.table.groupby("side")["gvi"].mean()
    assert found.differences["difference"][0] == pytest.approx(means["Linz"] - means["Salzburg"], abs=1e-6)
    assert found.table.crs == "EPSG:4326"


@pytest.mark.parametrize("kind", ["path", "frame", "projected"])
def test_a_table_comes_as_a_file_or_a_frame(town, tmp_path, kind):
    frame = town.sites[["lat", "lon"]].assign(green=town.sites["gvi"])
    frame.to_csv(tmp_path / "points.csv", index=False)
    points = gpd.GeoDataFrame(frame[["green"]], geometry=gpd.points_from_xy(frame.lon, frame.lat), crs=4326)
    table = {"path": tmp_path / "points.csv", "frame": frame, "projected": points.to_crs(32650)}[kind]
    study = ss.import_table(table, "points", columns={"green": "gvi"}, analyse=False)
    columns = ["lat", "lon", "gvi"]
    assert study.sites[columns].to_numpy() == pytest.approx(town.sites[columns].to_numpy(), abs=1e-6)


@pytest.mark.model
def test_a_photo_without_a_position_gets_a_row_without_a_point(shared_data):
    found = ss.score_photos(shared_data / "cities" / "linz" / "images" / "img12.jpg")
    assert (found.table.crs, found.table.geometry[0]) == ("EPSG:4326", None)
    assert f"safe {found.table['safe'][0]:.1f}" in str(found)


@pytest.mark.parametrize(
    ("ask", "valid"),
    [
        (lambda town: ss.clusters(town, among="hexagon"), "sites, hexagons, districts"),
        (lambda town: ss.clusters(town, "height"), "safe, beautiful"),
        (lambda town: ss.local_effects(town, kernel="Gauss"), "bisquare, gaussian"),
        (lambda town: ss.drivers(town, preset="deep"), "auto, paper"),
        (lambda town: ss.street_types(town, kind="region"), "salient, regions"),
        (lambda town: ss.set_direction(town, "gvi", better="up"), "high, low"),
        (lambda town: ss.write_report(town, "brief.html", goal="speed"), "safety, beauty"),
    ],
)
def test_an_unknown_choice_lists_the_valid_ones(town, ask, valid):
    with pytest.raises(InputError, match=valid):
        ask(town)
