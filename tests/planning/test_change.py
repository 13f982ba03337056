"""Change between two surveys."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.planning.change import showing
from streetsense.planning.change.surveys import Split, two_surveys
from streetsense.study.sites import with_own_columns
from streetsense.study.writing import create_study, update_study
from tests.support.planted import photo_study
from tests.support.resurveys import resurvey
from tests.support.street_cities import street_study
from tests.support.synthetic import synthetic_photos

CITY = resurvey(across=6, drives=30, blocks_a_drive=12)


def surveys(folder, before, after, *, without=(), streets=(True, True)):
    return [
        street_study(
            folder / name,
            CITY.first.sites.drop(columns=list(without)).assign(score=values),
            CITY.first.streets if has_streets else None,
        )
        for name, values, has_streets in zip(("before", "after"), (before, after), streets, strict=True)
    ]


def test_a_changed_block_is_found_under_a_new_camera(tmp_path):
    block = np.bincount(CITY.first.block).argmax()
    scores = CITY.scores(
        np.random.default_rng(0), gains=2.5 * (np.arange(CITY.first.blocks) == block), camera=1
    )
    found = ss.change(*surveys(tmp_path, *scores, streets=(False, True)), "score")
    clear = found.table.query("verdict in ('rose', 'fell')")
    assert CITY.first.blocks_of(clear).tolist() == [block]
    assert clear["low"].item() < 2.5 < clear["high"].item()
    assert 0 < found.low < 1.1 < found.high
    assert "new camera" in " ".join(found.notes)


def test_the_drives_offsets_are_taken_off(tmp_path):
    scores = CITY.scores(np.random.default_rng(1), offsets=1.0, noise=0.2)
    table = ss.change(*surveys(tmp_path, *scores), "score").table.query("pairs > 0")
    assert table["change"].std() < (table["after"] - table["before"]).std() / 3
    assert table["verdict"].eq("unclear").all()
    assert (table["low"] * table["high"] < 0).mean() > 0.9


@pytest.mark.parametrize("without", [(), ("sequence",), ("sequence", "heading")])
def test_few_unchanged_revisits_are_called_changed(tmp_path, without):
    scores = CITY.scores(np.random.default_rng(2), camera=0.8, tails=4)
    found = ss.change(*surveys(tmp_path, *scores, without=without, streets=(False, False)), "score")
    assert found.pairs == len(CITY.first.sites)
    assert 0.01 < found.changed / found.pairs < 0.1


def test_a_copy_has_not_changed(tmp_path):
    values = CITY.scores(np.random.default_rng(3))[0]
    found = ss.change(
        *surveys(tmp_path, values, values), "score", schemes=CITY.lines(CITY.revisited_blocks()[:3])
    )
    assert (found.changed, found.effect, found.low, found.high) == (0, 0, 0, 0)


def test_streets_that_were_not_revisited_are_listed(tmp_path):
    before, after = CITY.scores(np.random.default_rng(4))
    is_missed = CITY.first.street_of_block[CITY.first.block] == 2
    details = ss.change(*surveys(tmp_path, before, np.where(is_missed, np.nan, after)), "score").details
    assert showing.not_revisited(details)["name"].iloc[0] == "Street 3"


@pytest.mark.slow
def test_one_table_is_parted_by_a_column_or_by_a_date():
    places = CITY.first.sites[["lat", "lon"]]
    before, after = CITY.scores(np.random.default_rng(5), camera=1)
    rows = [places.assign(score=after, Visit="after"), places.assign(score=before, Visit="Before")]
    by_column = ss.change(ss.import_table(pd.concat(rows), "visits"), of="score")
    dated = pd.concat([rows[0].assign(date="2025-05-01"), rows[1].assign(date="2023-05-01")])
    study = ss.import_table(dated.drop(columns="Visit"), "dates")
    by_date = ss.change(study, of="score", split_on="1 June 2024")
    for found in (by_column, by_date):
        assert found.revisits.eval("value_after - value_before").mean() == pytest.approx(
            np.mean(after - before)
        )
        assert found.low > 0
    backwards = ss.change("visits", of="score", by="visit", parts=["AFTER", "before"])
    assert backwards.effect == pytest.approx(-by_column.effect)
    with pytest.raises(InputError, match="date from 2023-05-01 to 2025-05-01"):
        ss.change(study, split_on="2026-01-01")
    with pytest.raises(InputError, match="only one study"):
        ss.change(study)


@pytest.mark.parametrize("split", [Split("visit"), Split(day="2024-01-01")])
def test_a_site_with_photos_of_both_surveys_is_in_neither(tmp_path, split):
    def parted(shared):
        first = synthetic_photos(20).assign(visit=1, date=pd.Timestamp("2023-05-01"), safe=4.0)
        second = first.assign(visit=2, date=pd.Timestamp("2025-05-01"), safe=6.0)
        second["site"] = second["site"].where(second.index < shared, second["site"] + " again")
        photos = pd.concat([first, second], ignore_index=True)
        study = photo_study(tmp_path / str(shared), photos)
        study = update_study(study, sites=with_own_columns(study.sites, photos, ["visit"]))
        return two_surveys(study, study, "safe", split)

    found = parted(shared=3)
    assert [survey.sites["value"].tolist() for survey in (found.before, found.after)] == [[4] * 17, [6] * 17]
    assert "several surveys: 3 sites" in " ".join(found.notes)
    with pytest.raises(InputError, match="build a study of each survey"):
        parted(shared=20)


def test_opposite_views_are_no_revisits(tmp_path):
    sites = CITY.first.sites.query("sequence == 'drive 0'").head(15).assign(score=5.0)
    turned = sites.assign(heading=(sites["heading"] + 180) % 360)
    with pytest.raises(InputError, match="0 revisits"):
        ss.change(street_study(tmp_path / "a", sites), street_study(tmp_path / "b", turned))


@pytest.mark.slow
def test_values_on_different_scales_are_never_subtracted(tmp_path):
    london = ss.open_study("london")
    table = ss.import_table(london.sites[["lat", "lon", "safe", "gvi"]], "table")
    with pytest.raises(InputError, match="imported table"):
        ss.change(london, table, "safe")
    with pytest.raises(InputError, match="different segmenters"):
        ss.change(london, table, "gvi")


@pytest.mark.slow
def test_scores_on_other_anchors_are_made_again(tmp_path):
    linz = ss.open_study("linz")
    parts = {"photos": linz.photos.assign(safe=linz.photos["safe"] / 2), "embeddings": linz.embeddings}
    sites = linz.sites.assign(safe=linz.sites["safe"] / 2)
    other = create_study(
        tmp_path / "other", replace(linz.info, anchors_identity="gone"), sites=sites, **parts
    )
    found = ss.change(linz, other, "safe")
    assert abs(found.effect) < 0.02
    assert "scored again" in " ".join(found.notes)


@pytest.mark.slow
def test_the_command_gives_the_fields_a_layer_and_a_report(tmp_path, capsys):
    saving = ["--out", str(tmp_path / "change.csv"), "--report", str(tmp_path / "change.html")]
    main(["change", "london", "--of", "safe", "--json", *saving])
    found = json.loads(capsys.readouterr().out)
    assert found["changed"] <= 0.1 * found["pairs"]
    assert found["low"] < 0 < found["high"]
    # Night photos are in no revisit, and those of motor roads are on no segment.
    details = ss.change("london", of="safe").details
    assert pd.read_csv(tmp_path / "change.csv")["pairs"].sum() == (details.pairs["segment"] >= 0).sum()
    assert found["pairs"] == len(details.pairs) > 800
    assert "shows the noise of a resurvey" in (tmp_path / "change.html").read_text()
