"""Tables and archives going out, and studies being renamed and deleted."""

import csv
import io
import json
import sqlite3
import zipfile
from contextlib import closing

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.study.export import table_bytes, write_table
from streetsense.study.locations import list_studies
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from tests.support.synthetic import synthetic_study

TABLE = pd.DataFrame(
    {
        "site": ["007", 'Ørsted "Park", 北'],
        "lat": [48.123456789, -33.5],
        "lon": [14.25, -70.5],
        "fid": [5, 5],
        "Safe": [-1.5, np.nan],
        "safe": [np.inf, 2.0],
        "kind": pd.Categorical(["a", None]),
    }
)


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".parquet"])
def test_map_formats_hold_places_and_values(tmp_path, suffix):
    write_table(TABLE, tmp_path / f"a{suffix}")
    read = (gpd.read_parquet if suffix == ".parquet" else pyogrio.read_dataframe)(tmp_path / f"a{suffix}")
    assert read.crs.to_epsg() == 4326
    np.testing.assert_allclose(shapely.get_coordinates(read.geometry), TABLE[["lon", "lat"]], rtol=1e-12)
    assert read["site"].tolist() == TABLE["site"].tolist()
    np.testing.assert_array_equal(read.iloc[:, 3:6], [[5, -1.5, np.nan], [5, np.nan, 2]])


@pytest.mark.filterwarnings("error")
def test_geojson_keeps_text_as_text_and_needs_no_places(tmp_path):
    write_table(pd.DataFrame({"note": ['{"a": 1}', "[1]"]}), tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [(each["properties"]["note"], each["geometry"]) for each in features] == [
        ('{"a": 1}', None),
        ("[1]", None),
    ]


def test_a_geopackage_keeps_its_other_layers_even_one_of_our_name(tmp_path):
    path = tmp_path / "city.gpkg"
    parcels = gpd.GeoDataFrame({"owner": ["us"]}, geometry=[shapely.box(0, 0, 1, 1)], crs=4326)
    for layer in ("parcels", "City"):
        parcels.to_file(path, layer=layer)
    with closing(sqlite3.connect(path)) as gis:  # An open GIS keeps its latest edits in a log.
        gis.executescript("PRAGMA journal_mode=WAL; CREATE TABLE notes AS SELECT CAST('mine' AS TEXT) text")
        assert [write_table(table, path) for table in (TABLE, TABLE.head(1))] == ["city_2", "city_2"]
        assert gis.execute("SELECT text FROM notes").fetchall() == [("mine",)]
    for layer in ("parcels", "City"):
        assert gpd.read_file(path, layer=layer)["owner"].tolist() == ["us"]
    assert gpd.read_file(path, layer="city_2")["site"].tolist() == ["007"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_no_geopackage_is_left_alone(tmp_path):
    (tmp_path / "a.gpkg").write_text("something else")
    with pytest.raises(InputError, match="left as it is"):
        write_table(TABLE, tmp_path / "a.gpkg")
    assert (tmp_path / "a.gpkg").read_text() == "something else"


def test_csv_disarms_formulas_and_keeps_negative_numbers():
    table = pd.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-2+3", " +cmd", "-5", "plain"], "n": -1.5})
    rows = rows_of(table_bytes(table, ".csv"))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "' +cmd", "-5", "plain"]
    assert {row[1] for row in rows[1:]} == {"-1.5"}


@given(st.lists(st.text("=+-@\t\r\n ,;\"'a", min_size=1), min_size=1, max_size=5))
def test_no_text_becomes_a_formula_or_leaves_its_cell(texts):
    rows = rows_of(table_bytes(pd.DataFrame({"text": texts, "n": 1}), ".csv"))[1:]
    assert [row[0] in (text, "'" + text) for row, text in zip(rows, texts, strict=True)] == [True] * len(
        texts
    )
    assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in rows)


@pytest.mark.parametrize("suffix", [".csv", ".gpkg", ".geojson", ".parquet"])
def test_exported_sites_import_as_the_same_measures(tmp_path, suffix):
    study = synthetic_study("town", 40)
    assert main(["export", "town", str(tmp_path / f"a{suffix}")]) == 0
    assert main(["import", str(tmp_path / f"a{suffix}"), "--out", "copy", "--no-analyses"]) == 0
    copy = open_study("copy")
    assert copy.sites["site"].tolist() == study.sites["site"].tolist()
    assert [copy.describe(name) for name in copy.measures] == [
        study.describe(name) for name in study.measures
    ]
    columns = ["lat", "lon", *study.measures]
    np.testing.assert_allclose(copy.sites[columns], study.sites[columns], rtol=1e-6)


def test_an_archive_imports_unchanged(tmp_path, monkeypatch):
    areas = gpd.GeoDataFrame({"name": ["All"]}, geometry=[shapely.box(114, 30, 115, 31)], crs=4326)
    study = update_study(synthetic_study("town", 40), areas=areas)
    assert main(["export", "town", str(tmp_path / "a.zip"), "--backup"]) == 0
    monkeypatch.setenv("STREETSENSE_HOME", str(tmp_path / "colleague"))
    assert main(["import", str(tmp_path / "a.zip"), "--out", "town", "--no-analyses"]) == 0
    copy = open_study("town")

    def contents(folder):
        files = (path for path in folder.rglob("*") if path.is_file() and path.name != "study.json")
        return {path.relative_to(folder): path.read_bytes() for path in files}

    assert contents(copy.folder) == contents(study.folder)
    fresh = {"revision": "", "data_revision": ""}
    assert vars(copy.info) | fresh == vars(study.info) | fresh


@pytest.fixture
def with_linked_photo(tmp_path):
    Image.new("RGB", (8, 8), "white").save(tmp_path / "street.JPG")
    study = synthetic_study("town", 3)
    return update_study(
        study, photos=study.photos.assign(path=[str(tmp_path / "street.JPG"), "/gone.jpg", ""])
    )


def test_an_archive_carries_photos_and_names_no_folder(tmp_path, with_linked_photo):
    assert main(["export", "town", str(tmp_path / "a.zip"), "--backup"]) == 0
    assert main(["import", str(tmp_path / "a.zip"), "--out", "copy", "--no-analyses"]) == 0
    copy = open_study("copy")
    assert copy.photos["path"][0].startswith("photos/")
    assert (copy.folder / copy.photos["path"][0]).read_bytes() == (tmp_path / "street.JPG").read_bytes()
    assert copy.photos["path"][1:].tolist() == ["", ""]
    assert main(["export", "town", str(tmp_path / "photos.csv"), "--what", "photos"]) == 0
    assert str(tmp_path) not in (tmp_path / "photos.csv").read_text()


@pytest.mark.parametrize(("without", "reason"), [("", "outside itself"), ("sites.parquet", "not a complete")])
def test_a_bad_archive_leaves_the_study_alone(tmp_path, with_linked_photo, capsys, without, reason):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in with_linked_photo.folder.iterdir():
            if path.name != without:
                archive.write(path, path.name)
    assert main(["import", str(tmp_path / "a.zip"), "--out", "town", "--overwrite"]) == 2
    assert reason in capsys.readouterr().err
    assert open_study("town").info == with_linked_photo.info


def test_export_cannot_replace_a_studys_own_file():
    study = synthetic_study("town", 3)
    assert main(["export", "town", str(study.folder / "photos.parquet")]) == 2


def test_rename_and_list(capsys):
    synthetic_study("town", 3)
    synthetic_study("other", 4)
    assert main(["rename", "town", "other"]) == 2
    assert main(["rename", "town", "../away"]) == 2
    assert main(["rename", "town", "Old Town"]) == 0
    assert open_study("Old Town").name == "Old Town"
    assert "town" not in list_studies()
    main(["studies"])
    assert ["Old", "Town", "photos", "3", "3"] in [
        line.split()[:5] for line in capsys.readouterr().out.splitlines()
    ]


def test_delete_asks_first_and_spares_the_users_files(tmp_path, with_linked_photo):
    (with_linked_photo.folder / "notes.txt").write_text("mine")
    assert main(["delete", "town"]) == 2
    assert "town" in list_studies()
    assert main(["delete", "town", "--yes"]) == 0
    assert [path.name for path in with_linked_photo.folder.iterdir()] == ["notes.txt"]
    assert (tmp_path / "street.JPG").exists()


def test_a_layer_must_lie_near_the_study(tmp_path):
    synthetic_study("town", 3)
    for west, status in ((10, 2), (114, 0)):
        areas = gpd.GeoDataFrame({"name": ["All"]}, geometry=[shapely.box(west, 30, west + 1, 31)], crs=4326)
        areas.to_file(tmp_path / "a.geojson")
        assert main(["layer", "town", str(tmp_path / "a.geojson")]) == status
    assert open_study("town").areas["name"].tolist() == ["All"]
