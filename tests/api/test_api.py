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


@pytest.mark.model
def test_photos_are_scored_like_a_study_ranked_in_it_and_compared(shared_data):
    linz = ss.open_study("linz").with_scorer("knn")
    photos = linz.photos[linz.photos["included"]].sort_values("safe").iloc[[0, -1]]
    files = [shared_data / "cities" / "linz" / file for file in photos["file"]]
    found = ss.score_photos(files, like=linz)
    assert found.table["safe"].tolist() == pytest.approx(photos["safe"].tolist(), abs=0.5)
    assert found.percentiles["safe"].tolist() == pytest.approx([0, 100], abs=5)
    assert found.by_method(1).loc[10, "knn"] == pytest.approx(found.table["safe"][1], abs=1e-3)

    compared = ss.compare_photos(*files, like=linz)
    assert compared.table.loc["safe", "change"] == pytest.approx(found.table["safe"].diff()[1], abs=0.1)
    assert "Two places" in repr(compared)
    with pytest.raises(InputError, match="leave out"):
        ss.score_photos(files, like=linz, scorer="knn")


def test_look_alikes_have_a_row_a_photo_and_place_a_known_photo_on_itself():
    linz = ss.open_study("linz")
    found = ss.look_alikes("linz")
    point = found.table.iloc[7]
    assert found.table["site"].tolist() == linz.photos["site"].iloc[found.table["photo"]].tolist()
    assert found.place(linz.embeddings[point["photo"]])[0] == pytest.approx(
        [point["x"], point["y"]], abs=0.01
    )
    assert "nearest look-alike differ by" in repr(found)
    with pytest.raises(InputError, match="named twice"):
        ss.look_alikes("linz", together_with=[linz])


@pytest.mark.parametrize("name", ["Street trees", "Possible street trees"])
def test_a_suggestion_goes_by_its_own_name_too(name):
    assert ss.what_works("linz", goal=name).goal.shares == {"audit_street_trees": 1}


def test_what_works_finds_the_planted_greenery(town):
    found = ss.what_works(town, goal="Beautiful")
    best = town.sites.nlargest(15, "beautiful")
    assert found.table.loc["share_sky", "best"] == pytest.approx(best["share_sky"].mean())
    assert "more trees" in repr(ss.what_works(town))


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
