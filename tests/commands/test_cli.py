import ast
import pickle
import re
import subprocess
import sys
import time
from pathlib import Path

import geopandas as gpd
import pytest
import shapely

from streetsense import cli
from streetsense.commands.terminal import progress_bar
from streetsense.errors import InputError
from streetsense.study.store import open_study

ROOT = Path(__file__).parents[2]


def test_the_help_puts_every_command_in_one_group_and_loads_nothing_heavy(capsys):
    with pytest.raises(SystemExit):
        cli.main(["no-such-command"])
    registered = re.findall(r"\w+", capsys.readouterr().err.partition("choose from")[2].partition(")")[0])
    command = [sys.executable, "-X", "importtime", "-m", "streetsense", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert sorted(re.findall(r"^    (\w+) ", shown.stdout, re.MULTILINE)) == sorted(registered)
    assert "numpy" not in shown.stderr


def test_the_program_exits_2_with_one_line_on_bad_input():
    command = [sys.executable, "-m", "streetsense", "screened", "atlantis"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


@pytest.mark.slow
def test_a_stored_result_is_printed_without_the_libraries_that_computed_it():
    program = """
import sys
import time
from streetsense.cli import main
for command in ("moran", "gwr"):
    main([command, "boston", "--of", "safe"])
main(["drivers", "boston"]), main(["types", "boston"])
heavy = {"scipy.sparse", "scipy.special", "esda", "numba", "xgboost", "sklearn", "cv2", "pyogrio"}
print("loaded:", *heavy & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1] == "loaded:"


def test_a_step_that_is_silent_for_long_is_shown_meanwhile(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown, deadline = "", time.monotonic() + 30
    with progress_bar() as progress:
        progress(0, "Preparing")
        while "Preparing" not in shown and time.monotonic() < deadline:
            time.sleep(0.1)
            shown += capsys.readouterr().err
    assert "Preparing" in shown


def test_only_the_command_line_names_flags_and_commands():
    library = ROOT / "core" / "streetsense"
    files = {*library.rglob("*.py"), *ROOT.glob("pages/*.py")}
    # CSS variables look like flags.
    flag_or_command = r"(?<!var)[ (`]--[a-z]+\b(?!:)|`streetsense \w"
    found = []
    for file in files - {*library.glob("commands/*.py"), library / "cli.py"}:
        nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        found += [(file.name, t) for t in texts if re.search(flag_or_command, str(t))]
    assert found == []


def test_an_error_names_its_flag_only_where_the_command_has_it(tmp_path, capsys):
    table = tmp_path / "points.csv"
    table.write_text("lat,lon,noise\n48.3,14.3,1\n48.31,14.3,2\n")
    for name in ("one", "two"):
        assert cli.main(["import", str(table), "--out", name, "--no-analyses"]) == 0
    capsys.readouterr()
    assert cli.main(["import", str(table), "--out", "one"]) == 2
    assert capsys.readouterr().err.endswith("or ask to replace it (--overwrite).\n")
    assert cli.main(["rename", "two", "one"]) == 2
    assert "--" not in capsys.readouterr().err
    (tmp_path / "street.jpg").touch()
    assert cli.main(["build", str(tmp_path / "street.jpg"), "--out", "three"]) == 2
    assert capsys.readouterr().err.endswith("or score it alone (`streetsense score`).\n")
    assert pickle.loads(pickle.dumps(InputError("No.", option="crs"))).option == "crs"


def test_a_table_keeps_its_credits_and_its_districts_can_be_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("points.csv").write_text("lat,lon,noise\n48.3,14.3,1\n48.31,14.3,2\n")
    gpd.GeoDataFrame({"name": ["All"]}, geometry=[shapely.box(14, 48, 15, 49)], crs=4326).to_file("a.gpkg")
    assert cli.main(["import", "points.csv", "--out", "town", "--no-analyses", "--credits", "The city"]) == 0
    assert cli.main(["layer", "town", "a.gpkg"]) == 0
    assert cli.main(["export", "town", "out.geojson", "--what", "districts"]) == 0
    assert cli.main(["export", "town", "out.zip", "--no-photos"]) == 0
    assert "The city" in (open_study("town").folder / "study.json").read_text()
    assert gpd.read_file("out.geojson")["name"].tolist() == ["All"]
