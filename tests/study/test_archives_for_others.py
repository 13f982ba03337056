"""An archive holds blurred photos and no notes or prices, unless it is asked for as a backup."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import ModelUnavailableError
from streetsense.imagery.finding import study_photo
from streetsense.network.segments import study_network
from streetsense.planning.choices import set_choice
from streetsense.planning.saved import saved_plans
from streetsense.planning.works import keep_works, study_works
from streetsense.study.archives import read_archive
from streetsense.study.blurred_photos import are_blurred
from streetsense.study.withdrawn import KnownPhoto, record_withdrawal
from streetsense.study.writing import update_study
from streetsense.vision.privacy import sharing
from tests.support.draft_towns import store_note
from tests.support.mishaps import study_with_copies
from tests.support.street_cities import street_city

LEFT_HALF = np.array([[0, 0, 0.5, 1]])


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Three photos of noise, each with somebody in its left half, and with a link to the original."""
    monkeypatch.setattr(sharing, "_regions_of", lambda *_: LEFT_HALF)
    study = study_with_copies(tmp_path)
    for number, path in enumerate(study.photos["path"]):
        noise = np.random.default_rng(number).integers(0, 256, (120, 160), np.uint8)
        Image.fromarray(noise).resize((1600, 1200), Image.Resampling.NEAREST).save(study.folder / path)
    return update_study(study, photos=study.photos.assign(url="https://example.org/original"))


def sharp_halves(study, row=0):
    halves = np.array_split(np.asarray(study_photo(study, row, shortest_side=2000).convert("L")), 2, axis=1)
    return [bool(half.std() > 25) for half in halves]


def exported(tmp_path, name, *flags):
    assert main(["export", "town", str(tmp_path / f"{name}.zip"), *flags]) == 0
    return read_archive(tmp_path / f"{name}.zip", name)


def test_others_get_blurred_photos_that_are_known_as_such_and_a_backup_the_originals(own, tmp_path):
    copy, backup = exported(tmp_path, "copy"), exported(tmp_path, "backup", "--backup")
    assert [sharp_halves(each) for each in (own, copy, backup)] == [[True, True], [False, True], [True, True]]
    assert study_photo(copy, 0, shortest_side=2000).size == (800, 600)
    assert (set(are_blurred(copy.photos)), set(copy.photos["url"])) == ({True}, {""})
    pd.testing.assert_frame_equal(backup.photos.drop(columns="path"), own.photos.drop(columns="path"))


def test_a_panorama_goes_as_its_blurred_views_and_never_whole(own, tmp_path):
    path = own.photos["path"][0]
    Image.open(own.folder / path).resize((1600, 800)).save(own.folder / path)
    views = own.photos.assign(path=path, turn=[0, 90, 180], file=["0.jpg#0", "0.jpg#90", "0.jpg#180"])
    own, copy = update_study(own, photos=views), exported(tmp_path, "copy")
    for row in range(3):
        theirs, ours = (np.asarray(study_photo(each, row, shortest_side=800), float) for each in (copy, own))
        assert sharp_halves(copy, row) == [False, True]
        assert np.abs(theirs - ours)[:, 300:].mean() < 8
    assert len(list((copy.folder / "photos").iterdir())) == 3


@pytest.mark.parametrize("flags", [[], ["--backup"]])
def test_a_withdrawn_photo_is_in_no_archive(own, tmp_path, flags):
    own = update_study(own, photos=own.photos.assign(blurred_by="Mapillary"))
    record_withdrawal([KnownPhoto("1.jpg", own.embeddings[1])])
    copy = exported(tmp_path, "copy", *flags)
    assert (copy.photos[["path", "url"]] != "").sum(axis=1).tolist() == [2, 0, 2]
    assert len(list((copy.folder / "photos").iterdir())) == 2


def test_without_a_detector_no_archive_is_made(own, tmp_path, monkeypatch):
    def fail(*_):
        raise ModelUnavailableError("Could not download it.")

    monkeypatch.setattr(sharing, "_regions_of", fail)
    with pytest.raises(ModelUnavailableError):
        ss.write_archive(own, tmp_path / "a.zip")
    assert not (tmp_path / "a.zip").exists()


def test_a_copy_for_others_replaces_another_but_never_a_backup(own, tmp_path, capsys):
    command = ["export", "town", str(tmp_path / "a.zip")]
    assert [main(command), main(command), main([*command, "--backup"]), main(command)] == [0, 0, 0, 2]
    assert "--backup" in capsys.readouterr().err.splitlines()[-1]
    assert sharp_halves(read_archive(tmp_path / "a.zip", "restored")) == [True, True]


def test_notes_and_prices_stay_behind_and_pins_and_plans_in_metres_go(home, tmp_path, capsys):
    city = street_city(across=4, drives=40, blocks_a_drive=8)
    truth = np.where(city.street_of_block == 1, 2.0, 5.0)
    town = city.study(home / "studies" / "town", safe=city.seen(truth, np.random.default_rng(0))[0])
    street = study_network(town).segments.query("name == 'Street 2'")["segment"].tolist()
    set_choice(town, street, "pinned")
    store_note(town, street, "Mrs Okafor complained")
    keep_works(town, study_works(town).assign(unit_cost=731.25))
    ss.plan(town, length=401).save("By length")
    ss.plan(town, budget=987_654).save("By money")

    copy = exported(tmp_path, "copy")
    assert "left out: By money" in capsys.readouterr().err
    with zipfile.ZipFile(tmp_path / "copy.zip") as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
        assert [mark["value"] for mark in json.loads(archive.read("plans.json"))["marks"]] == ["pinned"]
    assert not any(secret in everything for secret in (b"Okafor", b"731.25", b"987654"))
    assert saved_plans(copy) == ["By length"]
    theirs = ss.saved_plan(copy, "By length").table
    assert (theirs["name"].tolist(), theirs["cost"].isna().all()) == (["Street 2"], True)

    backup = exported(tmp_path, "backup", "--backup")
    assert ss.saved_plan(backup, "By money").table["note"][0] == "Mrs Okafor complained"
    assert set(study_works(backup)["unit_cost"]) == {731.25}
