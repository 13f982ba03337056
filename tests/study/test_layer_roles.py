"""Point layers: their columns' roles, their filters, and what the study keeps."""

import re
import shlex

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.study.writing import update_study
from tests.support.street_cities import site_table, street_study


@pytest.fixture
def town(tmp_path):
    return street_study(tmp_path / "town", site_table([(x, 0) for x in range(0, 400, 20)], safe=5.0))


def points(**columns):
    count = len(next(iter(columns.values())))
    return site_table([(30 * row, 10) for row in range(count)], **columns).drop(columns="site")


def added(town, table, kind, **options):
    return ss.add_layer(town.folder, table, kind=kind, replace=True, notify=print, **options).layer(kind)


def run(town, table, tmp_path, options):
    table.to_csv(tmp_path / "layer.csv", index=False)
    return main(["layer", str(town.folder), str(tmp_path / "layer.csv"), *shlex.split(options)])


def test_a_count_in_doubt_is_asked_for_with_flags_that_work_and_is_remembered(town, tmp_path, capsys):
    tracts = points(**{"POP_GROWTH": [3, 140], "Grand total": [2400, 3100]})
    assert run(town, tracts, tmp_path, "--as population") == 2
    assert "--people-column 'Grand total'" in capsys.readouterr().err
    assert ss.open_study(town.folder).key == town.key

    assert run(town, tracts, tmp_path, "--as population --people-column 'Grand total'") == 0
    assert "5,500 residents" in capsys.readouterr().out
    assert added(town, tracts.assign(**{"Grand total": [1, 2]}), "population")["people"].tolist() == [1, 2]


@pytest.mark.parametrize("column", ["pop_change", "households", "POPDENS", "Persons_0-15"])
def test_a_lone_number_is_not_taken_for_the_residents(town, column):
    with pytest.raises(InputError, match=f"could be {column}"):
        added(town, points(**{column: [30, 40]}), "population")


def test_groups_of_residents_are_counts_whatever_their_unit(town):
    table = points(population=[200, 400], Females=[90, 220], young_pct=[10, 25], old=[0.5, 0.25])
    layer = added(town, table, "population", children_column="young_pct", older_column="old")
    assert layer[["women", "children", "older"]].to_numpy().T.round(6).tolist() == [
        [90, 220],
        [20, 100],
        [100, 100],
    ]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"State of school": ["Open, but proposed to close", "Closed", "Proposed to open"]}, {}),
        ({"trade": ["Closed Loop Records", "Vacant Space", "Vacant"]}, {}),
        ({"status": ["A", "B", "C"]}, {"open": ["a"]}),
        ({"kept": ["A", "B", "C"]}, {"closed": ["B", "C"]}),
        ({"CloseDate": [None, "1998-08-31", "2015-03-31"]}, {"status_column": "closedate"}),
    ],
)
def test_closed_places_are_left_out(town, columns, options):
    assert added(town, points(name=["first", "second", "third"], **columns), "schools", **options)[
        "name"
    ].tolist() == ["first"]


def test_a_status_in_codes_is_asked_about(town, tmp_path, capsys):
    lamps = points(LampStatus=["A", "A", "R"])
    assert run(town, lamps, tmp_path, "--as lamps") == 2
    assert "LampStatus holds A, R" in capsys.readouterr().err
    assert len(added(town, lamps, "lamps", status_column="none")) == 3


@pytest.mark.parametrize(
    ("column", "values"),
    [("Estado", ["Abierto", "Cerrado"]), ("État", ["Ouvert", "Fermé"]), ("State", ["Open", "Merged"])],
)
def test_a_status_in_unknown_words_is_asked_about(town, column, values):
    schools = points(name=["first", "second"], region=["MA", "NH"], **{column: values})
    with pytest.raises(InputError, match=f"{column} holds .*{values[1]}"):
        added(town, schools, "schools")
    assert added(town, schools, "schools", closed=values[1])["name"].tolist() == ["first"]


def test_incidents_are_filtered_labelled_listed_and_removed(town, tmp_path):
    crimes = points(
        type=["Robbery", "robbery", "Theft", "Robbery"],
        status=["Closed", "Open", "Open", "Open"],
        name=["A. Person"] * 4,
        Month=["2024-05-31", "2024-06-30 23:00", "2024-06-02", "2024-07-01"],
    )
    assert run(town, crimes, tmp_path, "--as incidents --label all") == 0
    assert run(town, crimes, tmp_path, "--as incidents --label all") == 2
    assert (
        run(
            town,
            crimes,
            tmp_path,
            "--as incidents --label june --where type=ROBBERY --since 2024-06 --until 2024-06",
        )
        == 0
    )
    layer = ss.open_study(town.folder).layer("incidents")
    assert layer.groupby("label").size().to_dict() == {"all": 4, "june": 1}
    assert layer["date"].iloc[-1] == pd.Timestamp("2024-06-30 23:00")
    assert set(layer["name"]) == {""}
    assert ss.layers(town.folder)["layer"].tolist() == ["incidents:all", "incidents:june"]

    assert main(["remove", str(town.folder), "--layers", "incidents:all", "--yes"]) == 0
    assert ss.open_study(town.folder).layer("incidents")["label"].tolist() == ["june"]
    assert main(["remove", str(town.folder), "--layers", "incidents:june", "--yes"]) == 0
    assert ss.layers(town.folder).empty


def test_filters_agree_with_pandas(town):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 730, 60), unit="D")
    table = points(
        mode=rng.choice(["foot", "cycle", "car"], 60), when=days.strftime("%d/%m/%Y"), hurt=np.arange(60)
    )
    options = {"where": {"mode": ["foot", "cycle"]}, "since": "2023-03-05", "until": "2023"}
    wanted = table["hurt"][(table["mode"] != "car") & (days >= "2023-03-05") & (days.year == 2023)]
    assert (
        added(town, table, "incidents", people_column="hurt", **options)["weight"].tolist() == wanted.tolist()
    )


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({"lat": -37.8}, "--as lamps", "around latitude -37.80"),
        ({"lat": np.nan}, "--as lamps", "No row of layer.csv has usable coordinates"),
        ({"status": "Removed"}, "--as lamps", "No row of layer.csv is left"),
        ({}, "", "say what they are"),
        ({}, "--as counts --people-column type", "holds no numbers"),
        ({}, "--as lamps --where type=theft", "Its values are a, b"),
        ({}, "--as lamps --since 2024", "has no dates"),
        ({"date": "2020-01-01"}, "--as incidents --since 2024", "run from 2020-01-01"),
        ({"date": "2020-01-01"}, "--as incidents --since 1/2/2020", "write 2024"),
        ({}, "--as lamps --label old", "Only a layer of incidents"),
        ({}, "--as lamps --no-street a", "can mean no street"),
    ],
)
def test_what_cannot_be_used_changes_nothing(town, tmp_path, capsys, change, options, words):
    assert run(town, points(type=["a", "b"]).assign(**change), tmp_path, options) == 2
    error = capsys.readouterr().err
    assert words in error
    assert error.count("\n") == 1
    assert ss.open_study(town.folder).key == town.key


def test_a_layer_from_before_roles_has_every_column(town):
    schools = gpd.GeoDataFrame(geometry=[shapely.Point(4.9, 52.4)], crs=4326)
    old = update_study(town, schools=schools)
    assert old.layer("schools")[["name", "source_id", "category"]].iloc[0].tolist() == ["", "", ""]
    assert ss.layers(old)[["layer", "rows"]].to_numpy().tolist() == [["schools", 1]]


def test_real_registers(shared_data, tmp_path):
    def read(file, lat, lon, kind, **options):
        sites = pd.DataFrame({"site": ["a", "b"], "lat": [lat, lat + 0.001], "lon": lon, "safe": 5.0})
        return added(street_study(tmp_path / kind, sites), shared_data / "records" / file, kind, **options)

    walkers = {"crs": "EPSG:27700", "where": {"Mode of Travel": "1 Pedestrian"}}
    hurt = read("london_casualties_2018.csv", 51.51, -0.12, "incidents", **walkers)
    assert len(hurt) == 1093
    counts = read("melbourne_counts.csv", -37.813, 144.963, "counts")
    assert (
        counts["weight"].sum()
        == pd.read_csv(shared_data / "records/melbourne_counts.csv")["pedestrians"].sum()
    )


def test_a_column_that_says_how_many_lamps_a_post_has_is_read(town):
    posts = points(LampNo=[7, 8, 9], NumLamps=[2, 0, 1])
    assert added(town, posts, "lamps")["weight"].tolist() == [2, 0, 1]


def test_sizes_that_go_unread_and_counts_that_are_averaged_are_mentioned(town, capsys):
    stations = points(name=["North", "South"], weekday_entries=[300, 9000])
    added(town, stations, "stations")
    assert "their sizes: weekday_entries" in capsys.readouterr().out
    added(town, stations, "stations", people_column="weekday_entries")
    added(town, points(count=[5, 9]), "counts")
    assert not re.search("count alike|averaged", capsys.readouterr().out)
    added(town, pd.concat([points(count=[5, 9])] * 2, ignore_index=True), "counts")
    assert "averaged" in capsys.readouterr().out
