"""No option is dropped, no number is absurd, and no export lands on anyone's work."""

import argparse
import json
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest

import streetsense as ss
from streetsense import cli
from streetsense.errors import InputError
from streetsense.planning.works import bundled_works, read_works
from streetsense.study.export import write_table
from tests.support.street_cities import street_city

CITY = street_city(across=4, drives=40, blocks_a_drive=8)


@pytest.fixture
def town(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = np.select([CITY.street_of_block == 1, CITY.street_of_block == 3], [2.0, 3.5], 5.0)
    safe = CITY.seen(truth, np.random.default_rng(0))[0]
    return CITY.study(home / "studies" / "town", safe=safe, lively=10 - safe)


def run(line):
    return cli.main(line.split())


def layers(path):
    return sorted(pyogrio.list_layers(path)[:, 0])


def test_no_command_replaces_the_catalogue_that_was_given_out_for_pricing(town, capsys):
    assert run("plans town --catalogue --out costs.xlsx") == 0
    pd.read_excel("costs.xlsx", engine="openpyxl").assign(unit_cost=25).to_excel("costs.xlsx", index=False)
    Path("prices.csv").write_bytes('Work;Price (€)\nVisit the site;"25,000"\nPavé;1\n'.encode("cp1252"))
    for file in (Path("costs.xlsx"), Path("prices.csv")):
        typed = file.read_bytes()
        for command in (
            "plans town --catalogue --out",
            "plan town --length 500 --save A --out",
            "export town",
        ):
            assert run(f"{command} {file}") == 2
            assert "left as it is" in capsys.readouterr().err
        with pytest.raises(InputError, match="left as it is"):
            ss.plan(town).write(file)
        assert file.read_bytes() == typed
    assert not (town.folder / "plans.json").exists()


@pytest.mark.parametrize("name", ["plan.csv", "plan.xlsx"])
def test_an_export_replaces_the_plain_file_that_it_names(town, name):
    Path(name).write_text("old")
    for length, schemes in ((401, 1), (801, 2)):
        assert run(f"plan town --length {length} --out {name}") == 0
        assert (
            len(pd.read_csv(name) if name.endswith("csv") else pd.read_excel(name, engine="openpyxl"))
            == schemes
        )


def test_no_command_replaces_its_own_input_by_any_name(town, tmp_path, capsys):
    Path("in.csv").write_text("anything")
    Path("link.csv").symlink_to("in.csv")
    for command in (
        "plan town --budget 5 --costs in.csv --out link.csv",
        f"change town --schemes in.csv --out {tmp_path}/in.csv",
        "judge poll --criteria in.csv --reasons ./in.csv",
        "anchors in.csv --study town --overwrite --out ./in.csv",
    ):
        assert run(command) == 2
        assert "is also an input" in capsys.readouterr().err
    assert Path("in.csv").read_text() == "anything"


def test_a_geopackage_layer_is_replaced_only_by_the_same_result(town):
    for _ in range(2):
        for command in ("plan town --length 801", "streets town", "streets town --of lively"):
            assert run(f"{command} --out town.gpkg") == 0
        assert layers("town.gpkg") == ["town", "town_streets", "town_streets_2"]
    assert gpd.read_file("town.gpkg", layer="town")["rank"].tolist() == [1, 2]

    for name in "AB":
        assert run(f"plan town --length 401 --save {name} --out plans.gpkg") == 0
    ss.saved_plan(town, "A").write("plans.gpkg")
    assert layers("plans.gpkg") == ["plans", "plans_plan"]


def test_a_layer_that_does_not_say_what_it_holds_keeps_any_column_that_the_new_one_lacks(town):
    write_table(ss.plan(town).table, "town.gpkg")
    write_table(ss.streets(town).table, "town.gpkg")
    assert run("streets town --out town.gpkg") == 0
    assert layers("town.gpkg") == ["town", "town_2"]


def test_every_built_date_is_kept_or_none_is(town, capsys):
    assert run("plan town --length 801 --save A") == 0
    for slip in ("1=2026-02-01", "9=2026-02-01", "2=0226-02-01"):
        assert run(f"plans town A --built 1=2026-01-31 --built {slip}") == 2
    assert ss.saved_plan(town, "A").table["built"].tolist() == ["", ""]
    capsys.readouterr()
    assert run("plans town A --built 1=2026-01-31 --built 2=2026-02-01 --json") == 0
    assert [row["built"] for row in json.loads(capsys.readouterr().out)] == ["2026-01-31", "2026-02-01"]


def test_a_repeated_option_adds_up_or_is_refused(town, capsys):
    parsed = cli._parser().parse_args(
        ["votes", "new", "poll", "--study", "town", "--ask", "lively", "--ask", "boring"]
    )
    assert parsed.ask == ["lively", "boring"]
    with pytest.raises(SystemExit, match="2"):
        run("gwr town --of safe --on gvi --on svf")
    assert "--on A,B,C" in capsys.readouterr().err
    for options in ("--share Docks=5 --share Docks=10", "--weights safe=1,safe=2"):
        assert run(f"plan town --length 500 {options}") == 2
        assert "two values" in capsys.readouterr().err


def numeric_options(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from numeric_options(command)
        elif action.type in (int, float):
            yield parser, action.option_strings[0]


@pytest.mark.parametrize("number", ["nan", "inf", "-inf", "1e308", "9" * 400])
def test_no_option_takes_a_number_that_is_not_an_ordinary_one(number, capsys):
    options = list(numeric_options(cli._parser()))
    assert {"--length", "--within", "--top", "--size"} <= {option for _, option in options}
    for parser, option in options:
        with pytest.raises(SystemExit, match="2"):
            parser.parse_args([f"{option}={number}"])
        assert f"argument {option}" in capsys.readouterr().err


@pytest.mark.parametrize("price", ["inf", "Infinity", "£inf", "1e999", "1e300", np.inf])
def test_a_price_beyond_all_bounds_is_refused_by_its_row(tmp_path, price):
    costs = bundled_works().head(2).assign(unit_cost=[10, price])[["work", "unit_cost"]]
    costs.to_csv(tmp_path / "costs.csv", index=False)
    for source in (costs, tmp_path / "costs.csv"):
        with pytest.raises(InputError, match="is not a price"):
            read_works(source, bundled_works())


def test_a_budget_beyond_any_city_is_refused_but_a_plan_saved_with_one_still_opens(town):
    with pytest.raises(InputError, match="at most 100,000,000 m"):
        ss.plan(town, length=1e308)
    ss.plan(town, length=1234).save("All")
    file = town.folder / "plans.json"
    file.write_text(file.read_text("utf-8").replace('"amount": 1234.0', '"amount": 1e12'), "utf-8")
    assert ss.saved_plan(town, "All").details.budget.amount == 1e12


def test_the_number_of_scheme_pages_does_not_change_the_budget(town):
    assert run("report town plan.html --top 1") == 0
    text = Path("plan.html").read_text("utf-8")
    assert "within a budget of 1,000 m" in text
    assert "Only the first 1 scheme" in text


def test_no_export_replaces_answers_that_a_person_typed(tmp_path):
    typed, results = tmp_path / "typed.csv", tmp_path / "results.csv"
    typed.write_text("File;Answer\na.jpg;yes\n")
    with pytest.raises(InputError, match="a list of your answers"):
        write_table(pd.DataFrame({"file": ["a.jpg"]}), typed)
    assert typed.read_text() == "File;Answer\na.jpg;yes\n"
    for probability in (0.1, 0.2):
        write_table(pd.DataFrame({"file": ["a.jpg"], "probability": probability, "answer": "no"}), results)
    assert pd.read_csv(results)["probability"].tolist() == [0.2]
