"""A number keeps its meaning: its direction, its scale, and one verdict wherever it is shown."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streetsense as ss
from streetsense.analysis.advice import study_priorities
from streetsense.analysis.copies import copies_of
from streetsense.analysis.features import explaining_columns
from streetsense.analysis.goals import Goal, directed
from streetsense.analysis.regression.design import default_variables, regression_design
from streetsense.analysis.type_names import salient_names, type_colours
from streetsense.cli import main
from streetsense.commands.terminal import print_json
from streetsense.errors import InputError
from streetsense.measures import SALIENT_SHARES, colours, describe
from streetsense.report.annex import district_part
from streetsense.report.subject import Subject
from streetsense.study.writing import update_study
from tests.support.planted import green_city, photo_study, table_study
from tests.support.synthetic import synthetic_districts

DISGUISES = {
    "rescaled": lambda x: 100 - 7 * x,
    "logged": np.log,
    "ranked": lambda x: x.rank(),
    "rounded": np.round,
    "flagged": lambda x: x > 6,
    "folded": lambda x: (x - 5) ** 2,
    "partial": lambda x: x.where(x.index % 4 == 0),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@given(st.integers(0, 1000), st.sampled_from([80, 3000]))
def test_a_copy_is_known_in_any_disguise_and_a_strong_predictor_is_not_one(disguise, seed, count):
    rng = np.random.default_rng(seed)
    score = pd.Series(rng.uniform(1, 9, count))
    sites = pd.DataFrame(
        {"y": score, "a": DISGUISES[disguise](score), "b": score + rng.normal(0, 1.3, count)}
    )
    sites["rare"] = (score == score.max()) * 1.0
    for exact in (False, True):
        assert copies_of(sites, "y", ["a", "b", "rare"], exact=exact) == ["a"]


@pytest.mark.slow
def test_nothing_is_explained_by_a_copy_of_itself(tmp_path):
    rng = np.random.default_rng(0)
    safe, lively, width, trees = rng.uniform(0.5, 9.5, (4, 200))
    copies = {"safer": safe * 10, "flag": (safe > 5) * 1, "retest": safe + rng.normal(0, 0.2, 200)}
    copies |= {"safe_2": safe + rng.normal(0, 2, 200), "livelier": lively, "feet": width * 3.28}
    study = table_study(tmp_path / "town", 200, safe=safe, lively=lively, width=width, trees=trees, **copies)
    found = ss.drivers(study, "safe")
    assert (found.details.features, found.r2 < 0.1) == (["width", "trees"], True)
    assert "safer, flag, retest, safe_2 are left out" in str(found)
    assert default_variables(study) == ("safe", ("width", "trees"))
    assert ss.street_types(study).details.columns == ["width", "trees"]
    assert regression_design(study, "safe", ["flag", "trees"]).columns == ("trees",)
    with pytest.raises(InputError, match="only repeats Safe"):
        ss.drivers(study, "safe", on=["safer"])


def test_an_index_is_not_explained_by_the_shares_that_it_adds_up():
    columns = explaining_columns(green_city(80), of="gvi")
    assert "share_sky" in columns
    assert not {"share_tree", "share_grass", "share_plant"} & set(columns)


def test_a_direction_is_asked_for_stored_and_stated(tmp_path, capsys):
    crashes = np.random.default_rng(0).poisson(20, 50).astype(float)
    town, other = (table_study(tmp_path / name, 50, crashes=crashes).folder for name in ("town", "other"))
    assert main(["priorities", str(town)]) == 2
    assert "--lower-is-better" in capsys.readouterr().err
    for flags in (["--lower-is-better"], []):
        assert main(["priorities", str(town), *flags]) == 0
        assert (pd.read_csv(io.StringIO(capsys.readouterr().out))["score"] > np.median(crashes)).all()
    assert [ss.open_study(study).describe("crashes").good for study in (town, other)] == ["low", None]
    assert "For crashes, lower is better" in ss.write_report(town, tmp_path / "a.html").read_text("utf-8")
    ranked = study_priorities(ss.open_study(town), Goal("Crashes", {"crashes": 1})).ranked
    assert ranked[0].score > np.median(crashes)
    assert "crashes" in ss.compare(town, other).details.measures


@pytest.mark.parametrize(
    ("name", "good"), [("q-score", "high"), ("Safety_Score", "high"), ("risk_score", None), ("unsafe", None)]
)
def test_only_a_name_that_leaves_no_doubt_gives_a_direction(name, good):
    assert describe(name).good == good


def test_in_a_blend_an_own_column_has_its_own_direction_and_no_more_than_its_weight(tmp_path):
    study = table_study(tmp_path / "town", 3, safe=[2.0, 8.0, 6.0], crashes=[900.0, 100.0, 500.0])
    goal = directed(ss.set_direction(study, "crashes", better="low"), Goal("Mine", {"safe": 3, "crashes": 1}))
    assert goal.score(study.sites) == pytest.approx([1.5, 8.5, 5.75])
    assert (goal.direction, goal.recipe(study)) == (1, "75% safe, 25% low crashes")


def test_the_district_that_does_worst_on_depressing_is_the_most_depressing(tmp_path):
    photos = green_city(120)
    photos["depressing"] = np.where(photos["lon"] > photos["lon"].median(), 8, 2) + photos["gvi"]
    study = photo_study(tmp_path / "town", photos, areas=synthetic_districts(photos, across=2))
    subject = Subject(study, Goal("Mine", {"depressing": 3, "safe": 1}))
    worst = district_part(subject)[1]
    assert worst.columns[2].heading.startswith("Depressing")
    assert float(worst.rows[0][2]) > 7


def test_the_download_has_the_clusters_on_the_map_under_either_convention():
    strict, geoda = (ss.clusters("boston", "safe", geoda=geoda) for geoda in (False, True))
    for found in (strict, geoda):
        assert (found.table["cluster"] == "Unsafe among unsafe").sum() == (found.codes == 0).sum()
    assert (geoda.codes == 0).sum() > (strict.codes == 0).sum()


def test_a_gap_has_one_verdict_in_every_view():
    comparison = ss.compare("linz", "salzburg", "boston").details
    together = comparison.differences(comparison.main_columns)
    alone = pd.concat([comparison.differences([column]) for column in comparison.main_columns])
    assert alone["sentence"].tolist() == together["sentence"].tolist()
    assert not together["sentence"].str.contains(r"-0\.?0* to").any()


def test_no_mix_of_types_is_judged_from_three_sites(tmp_path):
    large, small = (photo_study(tmp_path / str(n), green_city(n), name=f"Town {n}") for n in (80, 3))
    sentence = ss.compare(large, small).details.types_sentence()
    assert sentence == "A mix of street types takes 20 sites to judge: Town 3 has 3."


@pytest.mark.parametrize("size", [1e200, 1e-200])
@pytest.mark.parametrize("command", ["moran", "gwr", "drivers", "districts"])
def test_numbers_too_large_or_small_to_square_are_refused_by_name(tmp_path, capsys, command, size):
    values = np.random.default_rng(0).normal(size=(2, 70))
    study = table_study(tmp_path / "town", 70, score=values[0] * size, width=values[1])
    update_study(study, areas=synthetic_districts(study.sites, across=2))
    assert main([command, str(study.folder), "--of", "score", "--json"]) == 2
    assert "score reaches" in capsys.readouterr().err


def test_json_has_null_for_what_is_undefined(capsys):
    print_json({"a": [np.nan, -np.inf, 1.5]})
    assert json.loads(capsys.readouterr().out) == {"a": [None, None, 1.5]}


def test_figures_never_read_as_a_signed_or_a_false_zero():
    grass = describe("share_grass")
    assert [grass.format(value) for value in (0, 0.0002, -1e-9, 0.013)] == ["0%", "<0.1%", "0%", "1.3%"]
    assert describe("safe").format(-0.01) == "0.0"


@given(st.integers(2, 10), st.integers(0, 1000))
def test_types_are_named_without_repeating_themselves_and_only_nature_is_green(count, seed):
    shares = pd.DataFrame(np.random.default_rng(seed).dirichlet(np.ones(6), count), columns=SALIENT_SHARES)
    palette = type_colours(salient_names(shares, shares.mean(), shares.std()))
    assert len(set(palette.values())) == count
    for name, (red, green, blue) in zip(palette, colours.rgb(list(palette.values())), strict=True):
        assert not re.match(r"Dense building, \w+ buildings", name)
        assert (green >= red and green > blue) == name.startswith(("Greenery", "Natural"))
