"""The effect of schemes against untreated streets."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.errors import InputError
from streetsense.planning.change.effect import scheme_effect
from streetsense.planning.change.evaluation import with_placebos
from streetsense.planning.change.treated import read_schemes
from streetsense.report.evaluation import evaluation_report
from streetsense.report.files import document_bytes
from tests.support.outing_cities import equal_parts, labelled, one_pass, timed_days
from tests.support.resurveys import resurvey
from tests.support.street_cities import street_lines

CITY = resurvey(across=7, drives=30, blocks_a_drive=12, frames_a_block=3)
BLOCKS = CITY.revisited_blocks()[3::10][:8]


def surveys(folder, before, after):
    days = np.datetime64("2023-05-01", "s"), np.datetime64("2025-05-01", "s")
    return [
        CITY.first.study(folder / name, score=values, date=day)
        for name, values, day in zip(("before", "after"), (before, after), days, strict=True)
    ]


@pytest.fixture(scope="module")
def improved(tmp_path_factory):
    gains = np.isin(np.arange(CITY.first.blocks), BLOCKS)
    scores = CITY.scores(np.random.default_rng(0), gains=gains, camera=0.8, noise=0.4)
    return surveys(tmp_path_factory.mktemp("surveys"), *scores)


@pytest.fixture(scope="module")
def found(improved):
    return ss.change(*improved, schemes=CITY.lines(BLOCKS))


def test_a_true_gain_is_found_as_lines_or_as_areas(improved, found, tmp_path):
    CITY.lines(BLOCKS).to_crs(28992).buffer(12, cap_style="flat").to_file(tmp_path / "areas.gpkg")
    for result in (found, ss.change(*improved, schemes=tmp_path / "areas.gpkg")):
        assert 0.5 < result.low < 1 < result.high < 1.5
        assert result.schemes["effect"].mean() == pytest.approx(1, abs=0.25)


def test_a_line_takes_its_own_street_and_not_those_that_cross_it(found):
    details = found.details
    is_treated = details.treatment.of_pair >= 0
    is_on_it = np.isin(CITY.first.block[details.pairs["row_after"]], BLOCKS)
    assert is_on_it[is_treated].mean() > 0.97
    assert is_treated[is_on_it].mean() > 0.9


def test_a_camera_moves_nothing_and_a_gain_moves_the_whole_range(found):
    revisits, of_pair = found.details.revisits, found.details.treatment.of_pair
    after = revisits.pairs["value_after"] + 3 + 0.5 * (of_pair >= 0)
    moved = scheme_effect(replace(revisits, pairs=revisits.pairs.assign(value_after=after)), of_pair).estimate
    expected = np.array([found.effect, found.low, found.high]) + 0.5
    assert [moved.value, moved.low, moved.high] == pytest.approx(expected, abs=2e-3)


def test_the_effect_of_all_lies_among_those_of_each(improved):
    found = ss.change(*improved, schemes=CITY.lines(BLOCKS[:2]))
    assert found.schemes["effect"].min() <= found.effect <= found.schemes["effect"].max()


@pytest.mark.slow
@pytest.mark.parametrize("is_by_truth", [False, True])
def test_placebos_on_the_worst_streets_show_nothing(found, is_by_truth):
    revisits, rng, effects = found.details.revisits, np.random.default_rng(1), []
    for _ in range(15):
        truth = CITY.first.patchy(rng, spread=0.6)
        before, after = CITY.scores(rng, truth=truth, camera=0.8, noise=0.9)
        worst = CITY.lowest_blocks(truth[CITY.first.block] if is_by_truth else before)
        rows = revisits.pairs["row_before"]
        pairs = revisits.pairs.assign(value_before=before[rows], value_after=after[rows])
        of_pair = np.array([[*worst, block].index(block) for block in CITY.first.block[rows]])
        again = replace(revisits, first=revisits.first.assign(value=before), pairs=pairs)
        effects.append(scheme_effect(again, np.where(of_pair < len(worst), of_pair, -1)))
    assert sum(effect.estimate.is_clear for effect in effects) <= 2
    if not is_by_truth:
        assert np.mean([effect.treated - effect.untreated for effect in effects]) > 0.4
        assert abs(np.mean([effect.estimate.value for effect in effects])) < 0.15


def test_rows_of_one_scheme_are_joined(improved, found):
    result = ss.change(*improved, schemes=CITY.lines(BLOCKS).assign(Scheme=["North", "South"] * 4))
    assert result.schemes["name"].tolist() == ["North", "South"]
    assert result.effect == pytest.approx(found.effect, abs=0.01)


def test_schemes_outside_the_surveys_are_named_and_left_out(improved):
    schemes = CITY.lines(BLOCKS).assign(Built=["2024-03-01"] * 6 + ["", "2026-01-01"])
    schemes.loc[0, "geometry"] = shapely.affinity.translate(schemes.geometry[0], 0.1)
    result = ss.change(*improved, schemes=schemes)
    assert (result.schemes["pairs"] > 0).tolist() == [False, *[True] * 5, False, False]
    assert f"Not revisited, so left out: Block {BLOCKS[0]}." in result.notes
    assert (
        f"Not dated between the two surveys, so left out: Block {BLOCKS[6]}, Block {BLOCKS[7]}."
        in result.notes
    )
    with pytest.raises(InputError, match=r"'no' in row .* is not a date"):
        ss.change(*improved, schemes=schemes.assign(Built="no"))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (shapely.box(-99, -99, 999, 999), "nothing to compare"),
        (shapely.box(5e3, 0, 6e3, 99), "No revisit lies"),
    ],
)
def test_schemes_that_cover_everything_or_nothing_are_refused(improved, shape, message):
    with pytest.raises(InputError, match=message):
        ss.change(*improved, schemes=street_lines([shape]))


@pytest.mark.slow
def test_too_many_schemes_are_refused_before_their_shapes_are_read():
    with pytest.raises(InputError, match="the limit is 5,000"):
        read_schemes(pd.DataFrame({"wkt": ["not read"] * 5001}))


def test_a_plan_gives_the_schemes_that_were_built(tmp_path):
    truth = 5 - 2.0 * np.isin(np.arange(CITY.first.blocks), BLOCKS)
    before, after = surveys(tmp_path, *CITY.scores(np.random.default_rng(2), truth=truth, gains=5 - truth))
    ss.plan(before, length=600).save("Works")
    with pytest.raises(InputError, match="marked as built"):
        ss.change(before, after, plan="Works")
    ss.mark_built(before, "Works", 1, date(2024, 6, 1))
    result = ss.change(before, after, plan="Works")
    assert len(result.schemes) == 1
    assert (result.schemes["pairs"] > 0).all()


def test_the_bad_streets_of_an_even_city_are_not_expected_to_mend_themselves(tmp_path):
    is_bad = np.isin(np.arange(CITY.first.blocks), BLOCKS)
    scores = CITY.scores(np.random.default_rng(3), truth=5 - 3.0 * is_bad, gains=1.0 * is_bad, offsets=0.3)
    result = ss.change(*surveys(tmp_path, *scores), schemes=CITY.lines(BLOCKS))
    assert result.low > 0
    assert result.effect == pytest.approx(1, abs=0.35)


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "start"), [(".docx", b"PK"), (".pdf", b"%PDF")])
def test_the_report_has_the_finding_and_says_what_is_a_placebo(found, suffix, start):
    placebo = with_placebos(found.details)
    report = evaluation_report(placebo)
    texts = [getattr(block, "text", "") for block in report.blocks]
    assert placebo.finding in texts
    assert any("placebo schemes: the segments that looked worst" in text for text in texts)
    assert document_bytes(report, suffix).startswith(start)


def test_schemes_filmed_on_a_day_of_their_own_show_no_effect_of_its_light(tmp_path):
    shoot, rng = one_pass(0), np.random.default_rng(0)
    city = shoot.city
    is_scheme = city.street_of_block[city.block] == 3
    again = labelled(city, sequence=equal_parts(city, 6), date=timed_days(400 + is_scheme))
    before = city.study(tmp_path / "before", score=shoot.seen(5, rng))
    after = again.study(tmp_path / "after", score=shoot.seen(5, rng) + 1.0 * is_scheme)
    found = ss.change(before, after, schemes=city.streets[3:4])
    # Two days' light differs by 0.7 as a rule, so the range must reach about three times as far.
    assert found.low < -0.5
    assert "outings of their own" in " ".join(found.notes)
