import io

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.network.walkers import street_walkers
from streetsense.study.archives import read_archive, write_archive
from streetsense.study.intake.declaring import read_roles
from streetsense.study.intake.points import residents
from streetsense.study.intake.roles import Declaration
from streetsense.study.tables import load_table
from tests.support.street_cities import TYPICAL, site_table, street_city, street_lines


def halves(**columns):
    """The west and the east of a city six blocks across."""
    return street_lines([shapely.box(-10, -10, 310, 610), shapely.box(310, -10, 610, 610)], **columns)


@pytest.fixture(scope="module")
def city():
    return street_city(across=6, drives=30)


@pytest.fixture
def town(city, tmp_path):
    truth = TYPICAL - (city.middles[:, 0] < 310)
    return city.study(tmp_path / "town", safe=city.seen(truth, np.random.default_rng(0))[0])


def test_layers_are_added_compared_carried_and_removed(town, tmp_path, capsys):
    folder, areas = str(town.folder), tmp_path / "areas.gpkg"
    halves(GEOID=["1", "2"], ACSTOTPOP=[3000, 300], LOWINCPCT=[0.6, 0.1]).to_crs(3857).to_file(areas)
    site_table([(100, 100), (90_000, 0)]).to_csv(tmp_path / "schools.csv", sep=";", decimal=",", index=False)
    assert main(["streets", folder, "--by", "income"]) == 2
    assert main(["layer", folder, str(areas), "--as", "population"]) == 0
    assert main(["layer", folder, str(tmp_path / "schools.csv"), "--as", "schools"]) == 0
    said = capsys.readouterr().out
    assert "3,300 residents" in said
    assert "1 school. Left out 1 row over 3 km" in said

    assert main(["streets", folder, "--by", "income"]) == 0
    poor = pd.read_csv(io.StringIO(capsys.readouterr().out)).set_index("group").loc["low-income areas"]
    assert poor["gap_low"] < -1 < poor["gap_high"] < 0
    write_archive(ss.open_study(folder), tmp_path / "town.zip")
    assert street_walkers(read_archive(tmp_path / "town.zip", tmp_path / "copy")).basis == "layers"
    assert main(["remove", folder, "--layers", "schools", "population", "--yes"]) == 0
    assert street_walkers(ss.open_study(folder)).basis == "centrality"


def test_a_bad_layer_changes_nothing(city, town, tmp_path, capsys):
    gpd.GeoDataFrame(geometry=[shapely.Point(-71, 42)], crs=4326).to_file(tmp_path / "far.gpkg")
    city.streets.to_file(tmp_path / "lines.gpkg")
    halves(men=[5, 6], women=[7, 8]).to_file(tmp_path / "unclear.gpkg")
    for name, kind, words in (
        ("far", "schools", "nowhere near"),
        ("lines", "stations", "no points or areas"),
        ("unclear", "population", "--people-column men or --people-column women"),
    ):
        assert main(["layer", str(town.folder), str(tmp_path / f"{name}.gpkg"), "--as", kind]) == 2
        assert words in capsys.readouterr().err
    assert ss.open_study(town.folder).key == town.key


def read_population(table, **options):
    reading = read_roles(table.frame, "population", Declaration.from_options(options), file=table.name)
    reading.require_answers()
    return residents(table, reading)[["people", "low_income"]]


@pytest.mark.parametrize(
    "columns",
    [
        {"Total Population": [400, 1000], "low_income": [0.25, 0.5], "pop_density": [9, 8]},
        {"POP2020": [400, 1000], "Poverty %": [25, 50], "pop_per_km2": [9, 8]},
        {"residents": [400, 1000], "low_income_pop": [100, 500]},
    ],
)
def test_columns_are_found_whatever_their_unit(columns):
    read = read_population(load_table(pd.DataFrame(columns)))
    assert read.to_dict("list") == {"people": [400, 1000], "low_income": [0.25, 0.5]}


def test_an_income_is_not_taken_for_a_share():
    table = load_table(pd.DataFrame({"pop": [400, 1000], "median_income": [31_000, 52_000]}))
    assert read_population(table)["low_income"].isna().all()
    with pytest.raises(InputError, match="neither a share"):
        read_population(table, low_income_column="median_income")
