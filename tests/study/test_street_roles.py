"""Agencies' street files: which lines are walkable, what they are called, and whose ids they keep."""

import json
import shlex

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.network.cutting import cut_segments
from streetsense.planning.change.treated import read_schemes
from streetsense.study.intake.layers import read_layer
from streetsense.study.intake.roles import Declaration
from tests.support.street_cities import site_table, street_lines, street_study

NAMES = ["Oak Street", "Elm Road", "Ring", "Wend"]
# A street, another, a motorway and a river.
RIGHT = {"Oak Street": True, "Elm Road": True, "Ring": False}


def rows(count=4, **columns):
    return street_lines([[(0, 100 * row), (150, 100 * row)] for row in range(count)], **columns)


def walkable(source, **options):
    segments = cut_segments(read_layer(source, declared=Declaration.from_options(options)))
    return dict(zip(segments["name"], segments["walkable"], strict=True))


@pytest.mark.parametrize(
    "columns",
    [
        {
            "name": NAMES,
            "highway": ["residential", "primary", "motorway", None],
            "waterway": [None] * 3 + ["river"],
        },
        {"FULLNAME": NAMES, "MTFCC": ["S1400", "S1200", "S1630", "H3010"], "RTTYP": list("MMIM")},
        {
            "name_1": NAMES,
            "form_of_way": "Single Carriageway",
            "road_function": ["Local Road", "A Road", "Motorway", "Ferry"],
        },
        {"FULLNAME": NAMES, "MTFCC": ["S1710", "S1730", "S1810", "R1011"]},
        {
            "distinctive_name": NAMES,
            "classification": [
                "Local Street",
                "Private Road Publicly Accessible",
                "Restricted Local Access Road",
                "Ferry",
            ],
            "feature_code": [1, 2, 3, 4],
        },
        {"LBL": NAMES, "X1": ["Local", "Minor Arterial (non-freeway)", "Other Freeways", "Creek/Tributary"]},
        {
            "LBL": NAMES,
            "FCLASS": [5, 4, 1, 9],
            "MEANS": ["Collector", "Local", "Expressway Ramp", "Major Railway"],
        },
        {"Street_Name": ["Oak", "Elm", "Ring", "Wend"], "Whole": NAMES, "Sfx": ["ST", "RD", "FWY", "CANAL"]},
        {
            "name": NAMES,
            "rank": ["Local", "Local", "Private", "Local"],
            "Life": ["Existing"] * 3 + ["Proposed"],
        },
    ],
)
def test_layouts_and_plain_words_need_no_declaration(columns):
    assert walkable(rows(**columns)) == RIGHT


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("STATUS", ["Bestand", "Bestand", "Bestand", "Geplant"]),
        ("ROAD_STATUS", ["Existing", "Proposed", "Public", "Platted"]),
        ("Life", ["Existing", "Existing", "Existing", "Platted"]),
    ],
)
def test_a_streets_status_in_unknown_words_is_asked_about(column, values):
    streets = rows(name=NAMES, rank="Local", **{column: values})
    with pytest.raises(InputError, match=f"{column} holds .*{values[-1]}"):
        walkable(streets)
    assert "Wend" not in walkable(streets, closed=values[-1])


def test_a_streets_owner_or_upkeep_is_no_status():
    columns = {"STATUS": ["Public", "Adopted", "Unadopted", "State"], "SnowStatus": list("ABAB")}
    assert len(walkable(rows(name=NAMES, rank="Local", **columns))) == len(NAMES)


@pytest.mark.parametrize("column", ["FCLASS", "func_cl", "WEGSOORT"])
def test_codes_are_never_guessed_at(column):
    streets = rows(8, name=NAMES * 2, **{column: [3, 3, 1, 9] * 2})
    with pytest.raises(InputError, match=f"could be {column} \\(3, 1, 9\\)"):
        walkable(streets)
    with pytest.raises(InputError, match="holds 3, 1, 9"):
        walkable(streets, class_column=column)
    assert walkable(streets, not_walkable=[1], no_street=[9]) == RIGHT
    assert walkable(streets, class_column=column, walkable=[3]) == RIGHT | {"Wend": False}
    assert all(walkable(streets, class_column="none").values())


def test_the_user_overrules_a_class_or_a_single_street():
    streets = rows(name=NAMES, highway=["residential", "residential", "motorway", "proposed"])
    found = walkable(streets, walkable=["motorway", "proposed"], not_walkable=["elm road"])
    assert found == {"Oak Street": True, "Elm Road": False, "Ring": True, "Wend": True}
    with pytest.raises(InputError, match="No row has 'motorwya'"):
        walkable(streets, walkable=["motorwya"])


def test_classes_are_not_taken_for_names():
    assert read_layer(rows(3, type_name=["Local", "Expressway", "River"]))["road_class"].tolist() == [
        "local",
        "expressway",
    ]


def test_rival_columns_of_names_are_asked_about():
    with pytest.raises(InputError, match="could be ON, FROM"):
        walkable(rows(2, ON=NAMES[:2], FROM=["Ash Lane", "Fir Way"]))


def test_a_toll_road_with_no_class_is_known_by_its_ramps():
    toll = [[(100 * step, 0), (100 * step + 100, 0)] for step in range(4)]
    ramps = [[(100 * step, 0), (100 * step, 80)] for step in range(1, 4)]
    lines = [*toll, *ramps, [(100, 80), (100, 300)], [(100, 300), (0, 300)]]
    names = ["Skylink"] * 4 + ["Exit"] * 3 + ["The Parade", "Oak Street"]
    streets = street_lines(lines, name=names, kind=[None] * 4 + ["Ramp"] * 3 + [None, "Street"])
    assert walkable(streets) == {"Skylink": False, "Exit": False, "The Parade": True, "Oak Street": True}


def test_a_class_that_says_only_road_does_not_open_a_freeway_to_walkers():
    names = ["Eastern Freeway", "Oak Street", "Wend", "Eastern Expressway"]
    streets = rows(name=names, form=["road", "road", "bridge", "Local"])
    assert walkable(streets, class_column="form") == dict(zip(names, [False, True, True, True], strict=True))


@pytest.mark.parametrize("suffix", [".parquet", ".geojson", ".csv", ""])
def test_overtures_records_are_read_and_a_rule_may_hold_for_part_of_a_line(tmp_path, suffix):
    def denied(**when):
        return [{"access_type": "denied", "when": {"heading": None, "mode": None} | when, "between": None}]

    streets = rows(
        id=list("abcd"),
        subtype=["road", "road", "road", "rail"],
        names=[{"primary": name} for name in NAMES],
        road_flags=[None, [{"values": ["is_bridge"], "between": [0.2, 0.6]}], None, None],
        access_restrictions=[denied(heading="backward"), denied(mode=["hgv"]), denied(mode=["foot"]), None],
        **{"class": ["residential", "primary", "trunk", "unknown"]},
    )
    source = tmp_path / f"segments{suffix}" if suffix else streets
    if suffix == ".parquet":
        streets.to_parquet(source)
    elif suffix == ".csv":
        records = ["names", "road_flags", "access_restrictions"]
        streets.to_wkt(rounding_precision=8).assign(**streets[records].map(json.dumps)).to_csv(
            source, index=False
        )
    elif suffix:
        source.write_text(streets.to_json(), "utf-8")
    assert walkable(source) == RIGHT
    bridge = cut_segments(read_layer(source)).query("level == 1")
    assert (bridge["source_id"].tolist(), bridge["length_m"].round().tolist()) == (["b"], [60])


def test_ids_stay_text_in_every_export(tmp_path):
    ids = ["007", "1.10", "12E3"]
    blocks = street_lines(
        [[(150 * step, 0), (150 * step + 150, 0)] for step in range(3)], name="Oak Street", ref=ids
    )
    pd.DataFrame(blocks.to_wkt(rounding_precision=8)).to_csv(tmp_path / "roads.csv", index=False)
    xy = [(x, 2) for x in range(5, 450, 10)] * 2
    safe = np.tile(np.repeat([6.0, 2.0, 6.0], 15), 2) + np.random.default_rng(0).normal(0, 0.1, 90)
    visits = np.repeat(["a", "b"], 45)
    town = street_study(tmp_path / "town", site_table(xy, safe=safe, visit=visits, sequence=visits)).folder
    assert main(["layer", str(town), str(tmp_path / "roads.csv"), "--id-column", "ref"]) == 0
    for command, expected in (("streets", ids), ("change", ids), ("plan --length 150", ["1.10"])):
        verb, *options = shlex.split(command)
        assert main([verb, str(town), *options, "--out", str(tmp_path / f"{verb}.csv")]) == 0
        assert sorted(pd.read_csv(tmp_path / f"{verb}.csv", dtype=str)["source_id"]) == expected
    assert ss.layers(town)["read"].tolist() == ["name=name, id=ref"]


def test_a_schemes_date_and_status_are_read_or_asked_for():
    works = rows(
        3, title=list("ABC"), Year_Completed=[2025, 2005, 2030], Stage=["Complete", "Built", "In design"]
    )
    found = read_schemes(works, declared=Declaration.from_options({"name_column": "title"}))
    assert (found["name"].tolist(), found["built"].dt.year.tolist()) == (["A", "B"], [2025, 2005])
    approved = rows(2, approved=["2023-01-05", "2024-02-06"], last_edited_date="2026-01-01")
    with pytest.raises(InputError, match=r"was built: it could be approved\."):
        read_schemes(approved)


def test_real_agencies_files(shared_data):
    given = gpd.read_parquet(shared_data / "records/melbourne_streets.parquet")
    melbourne = read_layer(given, declared=Declaration.from_options({"id_column": "PFI"}))
    is_closed = (melbourne["motorroad"] == "yes") | (melbourne["road_class"] == "tunnel")
    for_motors = given["ROAD_TYPE"].isin(["FREEWAY", "RAMP", "TUNNEL"]) | (given["EZI_RDNAME"] == "CITYLINK")
    assert is_closed.tolist() == for_motors.tolist()
    assert melbourne[["name", "source_id"]].iloc[0].tolist() == ["MAIN YARRA TRAIL", "11815534"]
    cambridge = read_layer(shared_data / "records/cambridge_ma_streets.parquet")
    assert cambridge[["name", "source_id"]].iloc[0].tolist() == ["Cambridge St", "Cambrid_St_29"]
