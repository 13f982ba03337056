import io
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetsense as ss
from streetsense import pipeline
from streetsense.appraisal import score_photos
from streetsense.building.defaults import store_default_analyses
from streetsense.building.reading import read_shard
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.imagery.finding import study_photo
from streetsense.measures import CATALOGUE, INDICES, MAIN_DIMENSIONS
from streetsense.perception.anchors import load_anchors
from streetsense.perception.credit import version_note
from streetsense.pipeline import add_photos, build_study, set_included
from streetsense.study.locations import DEMOS, beside
from streetsense.study.removing import remove_from_study
from streetsense.study.store import open_study
from streetsense.vision.analyser import load_analyser
from tests.support.photo_files import drawn_scene, round_scene, save_located

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def streets(shared_data):
    """Linz's photos that pass the quality screen."""
    photos = open_study(DEMOS / "linz").photos
    return [shared_data / "cities" / "linz" / file for file in photos["file"][photos["included"]]]


@pytest.fixture
def folder(tmp_path, streets):
    for number, name in enumerate(["north/IMG_1.JPG", "south/IMG_1.JPG", "улица.png"]):
        save_located(Image.open(streets[number]), tmp_path / "photos" / name, 48.3 + number / 100, 14.3)
    return tmp_path / "photos"


def test_a_folder_becomes_a_study_that_says_what_it_skipped(folder, streets):
    save_located(round_scene(), folder / "round.jpg", 48.4, 14.4, heading=300)
    shutil.copy(streets[5], folder / "nowhere.jpg")
    (folder / "empty.jpg").touch()
    study = build_study(folder, "town", analyse=False)

    views = [f"round.jpg#{turn}" for turn in (0, 90, 180, 270)]
    assert list(study.photos["file"]) == [*views, "улица.png", "north/IMG_1.JPG", "south/IMG_1.JPG"]
    assert list(study.photos["heading"][:4]) == [300, 30, 120, 210]
    assert study.sites["lat"].tolist() == pytest.approx([48.4, 48.32, 48.3, 48.31])
    assert study.sites["photos"].tolist() == [0, 1, 1, 1]  # coloured noise is no street
    assert set(CATALOGUE) <= set(study.sites)
    assert study_photo(study, 1, shortest_side=200).size == (326, 244)
    reasons = dict(study.skipped.to_numpy())
    assert "empty" in reasons.pop("empty.jpg")
    assert "GPS" in reasons.pop("nowhere.jpg")
    assert not reasons

    alone = score_photos([folder / "улица.png"]).table
    columns = [*MAIN_DIMENSIONS, *INDICES]
    np.testing.assert_allclose(
        alone.loc[0, columns].tolist(), study.sites.loc[1, columns].tolist(), atol=1e-3
    )


@pytest.mark.model
def test_drives_stay_apart_and_a_manifests_further_columns_are_kept(streets, tmp_path):
    def manifest(name, numbers, **columns):
        files = [shutil.copy(streets[number], tmp_path / f"{number}.jpg").name for number in numbers]
        pd.DataFrame({"file": files, "lat": 48.3, "lon": 14.3, **columns}).to_csv(
            tmp_path / name, index=False
        )
        return tmp_path / name

    first = manifest("a.csv", range(3), sequence=[*"xxy"], visit=[1, 1, 2], safe=[2, 4, 9], side=[*"lrl"])
    study = build_study(first, "town", analyse=False)
    assert study.photos["side"].tolist() == [*"lrl"]
    assert study.sites[["photos", "visit", "own_safe"]].to_numpy().tolist() == [[2, 1, 3], [1, 2, 9]]
    assert study.sites["side"].fillna("").tolist() == ["", "l"]

    study = add_photos(study, manifest("b.csv", [3, 4], sequence=[*"yz"], visit=[2, "spring"]), analyse=False)
    assert study.sites["sequence"].tolist() == [*"xyz"]
    assert study.sites["photos"].tolist() == [2, 2, 1]
    study = set_included(study, ["0.jpg"], included=False)
    assert study.sites["visit"].tolist() == ["1", "2", "spring"]
    assert remove_from_study(study, columns=["side"]).photos.filter(["side", "visit"]).shape == (5, 1)


def test_a_manifests_headings_are_averaged_into_sites(shared_data, tmp_path):
    source = shared_data / "four_headings" / "cambridge"
    manifest = pd.read_csv(source / "manifest.csv").head(8)
    (tmp_path / "images").symlink_to(source / "images")
    manifest.to_csv(tmp_path / "manifest.csv", index=False, sep=";")
    study = build_study(tmp_path, "town", analyse=False)
    counted = study.photos[study.photos["included"]]
    assert study.photos["heading"].tolist() == [0, 90, 180, 270] * 2
    assert study.sites["safe"].tolist() == pytest.approx(counted.groupby("site")["safe"].mean().tolist())

    first = counted["file"].iloc[0]
    without = set_included(study, [first], included=False)
    assert without.sites["safe"][0] == pytest.approx(counted[1:].query("site == '0'")["safe"].mean())
    pd.testing.assert_frame_equal(set_included(without, [first], included=True).sites, study.sites)


@pytest.mark.slow
def test_a_killed_build_resumes_without_redoing_or_losing_work(tmp_path, streets):
    for number, path in enumerate(streets[:40]):
        save_located(Image.open(path), tmp_path / "photos" / path.name, 48 + number / 1000, 14)
    out = tmp_path / "town"
    load_analyser()
    command = [
        sys.executable,
        "-m",
        "streetsense",
        "build",
        tmp_path / "photos",
        "--out",
        out,
        "--no-analyses",
    ]

    def saved():
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{beside(out, 'building')}?mode=rw", uri=True)) as db,
        ):
            return db.execute("SELECT count(*) FROM views").fetchone()[0]
        return 0

    with subprocess.Popen(command) as process:
        while not saved() and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    done = saved()
    assert 0 < done < 40
    assert not out.exists()

    read = []

    def counting(reader, shards):
        for shard in shards:
            read.extend(shard.files)
            yield read_shard(shard)

    resumed = build_study(tmp_path / "photos", out, analyse=False, mapper=counting)
    assert len(read) == 40 - done
    whole = build_study(tmp_path / "photos", tmp_path / "whole", analyse=False)
    pd.testing.assert_frame_equal(resumed.photos, whole.photos, atol=1e-3)
    assert resumed.pictures(39) == whole.pictures(39)
    assert not beside(out, "building").exists()


def test_a_build_stopped_among_its_analyses_resumes_but_overwrites_nothing(folder, monkeypatch):
    def interrupt(study, progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, "store_default_analyses", interrupt)
    with pytest.raises(KeyboardInterrupt):
        build_study(folder, "town")
    written = open_study("town")
    with pytest.raises(InputError, match="exists"):
        build_study(folder / "north", "town")
    assert build_study(folder, "town", analyse=False) == written
    with pytest.raises(InputError, match="exists"):
        build_study(folder, "town")


@pytest.mark.slow
def test_added_photos_keep_their_own_names_sites_and_copies(folder, streets):
    study = build_study(folder / "north", "town", analyse=False)
    before = study.pictures(0)
    shutil.copy(folder / "north" / "IMG_1.JPG", folder / "south" / "again.jpg")
    save_located(Image.open(streets[7]), folder / "south" / "beside.jpg", 48.3, 14.3)
    study = add_photos(study, folder / "south", keep_copies=True, analyse=False)
    # A photo that comes again under its own name is in the study, and so is not listed as left out.
    (folder / "south" / "IMG_1.JPG").unlink()
    (folder / "south" / "again.jpg").unlink()
    save_located(Image.open(streets[3]), folder / "south" / "later.jpg", 48.4, 14.3)
    study = remove_from_study(add_photos(study, folder / "south", analyse=False), photos=["later.jpg"])
    shutil.rmtree(folder / "south")

    assert list(study.photos["file"]) == ["IMG_1.JPG", "2/IMG_1.JPG", "beside.jpg"]
    assert study.sites["photos"].tolist() == [2, 1]
    assert study.skipped.to_numpy().tolist() == [["again.jpg", "the study has it already"]]
    assert study.pictures(0) == before != study.pictures(1)
    assert study_photo(study, 1, shortest_side=224).size == Image.open(streets[1]).size
    with pytest.raises(InputError, match="already"):
        add_photos(study, folder / "north")


@pytest.mark.slow
def test_photos_added_to_a_first_release_study_are_measured_by_its_own_head(folder, streets):
    old = open_study("tests/fixtures/format_1/studies/town")
    copy = open_study(shutil.copytree(old.folder, folder.parent / "town"))
    study = add_photos(copy, folder / "north", analyse=False)
    first, todays = (
        score_photos(folder / "north", segmenter=name).table["sv"][0] for name in (old.info.segmenter, None)
    )
    assert study.photos["sv"].iloc[-1] == first != todays
    assert study.info.segmenter == old.info.segmenter != load_analyser().segmenter
    with pytest.raises(InputError, match=f"Its own are: .*{old.info.segmenter}"):
        load_analyser(segmenter="built-in 00000000")


def test_score_prints_csv_in_which_a_name_stays_text(tmp_path, streets, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(streets[0], "=1+1.jpg")
    drawn_scene().save("pattern.png")
    assert main(["score", "=1+1.jpg", "pattern.png", "--scorer", "knn"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(table.columns[:13]) == ["file", *MAIN_DIMENSIONS, *INDICES]
    assert table["file"].tolist() == ["'=1+1.jpg", "pattern.png"]
    assert table["safe"][0] == table["safe_knn"][0]
    assert table["unfamiliar"].tolist() == table["safe"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["score", "missing.jpg"], "no file or folder"),
        (["score", "bad/empty.jpg"], "empty"),
        (["score", "bad", "--scorer", "best"], "no scorer"),
        (["build", "bad", "--out", "town"], "empty.jpg cannot be used"),
        (["build", "bad", "--out", "./bad"], "not a study"),
        (["build", "bad"], "--out"),
        (["screened", "atlantis"], "no study"),
    ],
)
def test_bad_input_exits_2_with_one_line(tmp_path, monkeypatch, capfd, arguments, cause):
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad" / "empty.jpg").touch()
    load_analyser()
    monkeypatch.chdir(tmp_path)
    capfd.readouterr()
    with pytest.raises(SystemExit, match=r"^2$"):
        sys.exit(main(arguments))
    printed = capfd.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


@pytest.mark.parametrize("city", ["london", "boston", "new_york", "salzburg", "linz"])
def test_the_demos_are_what_todays_pipeline_makes(city, shared_data):
    study = open_study(city)
    assert study.info.anchors_identity == load_anchors().identity
    assert version_note(study.info) == ""
    assert study.info.segmenter == load_analyser().segmenter
    assert len(study.sites) > 200
    assert set(study.photos["path"]) == {""}
    sample = study.photos[study.photos["included"]].head(4)
    fresh = score_photos([shared_data / "cities" / city / file for file in sample["file"]]).table
    # Loose enough for a processor that takes another precision.
    assert np.abs(fresh["safe"].to_numpy() - sample["safe"]).mean() < 0.4
    np.testing.assert_allclose(fresh["gvi"], sample["gvi"], atol=0.03)


@pytest.mark.slow
def test_the_demos_hold_todays_default_analyses(tmp_path, monkeypatch):
    monkeypatch.setenv("STREETSENSE_CACHE", str(tmp_path))
    for folder in DEMOS.glob("*/"):
        store_default_analyses(open_study(folder), every_score=False)
    for verb in (ss.clusters, ss.drivers, ss.local_effects, ss.street_types):
        verb("london")  # Its incidents are among its measures.
    assert list(tmp_path.glob("analyses/*")) == [], (
        "rebuild them: python -m training.build_demos --keep-photos"
    )
