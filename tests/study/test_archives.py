"""An archive tells nothing of its maker, and nothing that it claims is believed."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from streetsense.errors import InputError
from streetsense.imagery.finding import photo_path
from streetsense.imagery.photos import open_photo
from streetsense.pipeline import set_included
from streetsense.study.archives import is_archive, read_archive, write_archive
from streetsense.study.bare_photos import bare_photo
from streetsense.study.managing import delete_study
from streetsense.study.removing import remove_from_study
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from tests.support.mishaps import study_with_copies


@pytest.fixture
def study(tmp_path):
    return study_with_copies(tmp_path)


def forged(study, path, files):
    write_archive(study, path)
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()} | files
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            if content is not None:
                archive.writestr(name, content)
    return path


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".jpg", {"comment": "SERIAL"}),
        (".jpg", {"progressive": True}),
        (".png", {}),
        (".webp", {}),
        (".tif", {}),
        (".heic", {}),
    ],
)
def test_a_shared_photo_looks_the_same_and_names_no_camera(tmp_path, suffix, options):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "SERIAL"
    path = tmp_path / f"a{suffix}"
    picture = Image.linear_gradient("L").resize((96, 64)).convert("RGB")
    picture.save(path, exif=exif.tobytes(), xmp=b'<x GPano:FullPanoWidthPixels="96" id="SERIAL"/>', **options)
    if suffix == ".jpg":
        path.write_bytes(path.read_bytes() + b"SERIAL, in a motion photo's video")
    content, _ = bare_photo(path)
    assert b"SERIAL" in path.read_bytes()
    assert b"SERIAL" not in content
    assert suffix != ".jpg" or b'GPano:FullPanoWidthPixels="96"' in content
    with Image.open(path) as original, Image.open(io.BytesIO(content)) as shared:
        before, after = (np.asarray(ImageOps.exif_transpose(each)) for each in (original, shared))
    np.testing.assert_allclose(after, before, atol=0 if suffix in (".jpg", ".png") else 4)


def test_an_archive_holds_no_folder_and_no_photo_that_was_left_out(study, tmp_path):
    photos = study.photos.assign(
        included=[True, False, True], file=["/secret/a.jpg", "b.jpg", "../secret/a.jpg"]
    )
    info = replace(
        study.info, anchors="/secret/ours.anchors", settings={"segmenter_source": "C:\\secret\\net"}
    )
    study = update_study(study, info=info, photos=photos)
    assert "lacks 1 photo file" in write_archive(study, tmp_path / "a.zip")
    copy = read_archive(tmp_path / "a.zip", "copy")
    assert "secret" not in copy.info.as_json()
    assert copy.photos["file"].tolist() == ["a.jpg", "b.jpg", "2/a.jpg"]
    assert [bool(photo_path(copy, photo)) for _, photo in copy.photos.iterrows()] == [True, False, True]
    assert len(list((copy.folder / "photos").iterdir())) == 2


def test_an_archive_brings_no_results_and_reaches_no_file_here(study, tmp_path, monkeypatch):
    monkeypatch.setenv("STREETSENSE_PHOTOS", str(study.folder))
    (study.folder.parent / "scan.png").touch()
    files = {
        "analyses/_clusters-0.zip": b"forged",
        "photos.parquet": study.photos.assign(file=["../scan.png", "b", "c"]).to_parquet(),
        "study.json": json.dumps(vars(study.info) | {"created": None}),
    }
    copy = read_archive(forged(study, tmp_path / "a.zip", files), "town", overwrite=True)
    assert not (copy.folder / "analyses").exists()
    assert photo_path(copy, copy.photos.iloc[0]) is None
    assert copy.info.created == ""


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("embeddings.npy", lambda _: npy(np.eye(3, 7, dtype=np.float16))),
        ("embeddings.npy", lambda _: npy(np.full((3, 512), np.nan, dtype=np.float16))),
        ("embeddings.npy", lambda _: None),
        ("sites.parquet", lambda study: study.sites.assign(lon=500.0).to_parquet()),
        ("sites.parquet", lambda study: study.sites.assign(site="same").to_parquet()),
        ("photos.parquet", lambda study: study.photos.assign(site="nowhere").to_parquet()),
        ("photos.parquet", lambda study: study.photos.drop(columns="included").to_parquet()),
        ("pictures.parquet", lambda study: study.sites.to_parquet()),
        ("areas.parquet", lambda study: study.sites.to_parquet()),
        (
            "skipped.parquet",
            lambda _: pd.DataFrame({"file": pd.Categorical(["x" * 10**5] * 1200)}).to_parquet(),
        ),
    ],
)
def test_an_unsound_archive_is_refused_by_the_file_at_fault(study, tmp_path, file, content):
    with pytest.raises(InputError, match=file):
        read_archive(forged(study, tmp_path / "a.zip", {file: content(study)}), "town", overwrite=True)
    assert open_study("town").info == study.info


def test_a_damaged_study_is_not_exported_and_no_other_zip_is_replaced(study, tmp_path):
    with zipfile.ZipFile(tmp_path / "holiday.zip", "w") as archive:
        archive.writestr("beach.jpg", "sand")
    with pytest.raises(InputError, match="not a study's archive"):
        write_archive(study, tmp_path / "holiday.zip")
    sites = study.folder / "sites.parquet"
    sites.write_bytes(sites.read_bytes()[:500])
    with pytest.raises(InputError, match=r"sites\.parquet of town"):
        write_archive(study, tmp_path / "a.zip")
    assert not (tmp_path / "a.zip").exists()


@pytest.mark.parametrize("folder", ["salzburg", "tests/fixtures/format_1/studies/town"])
def test_released_studies_pass_through_an_archive(tmp_path, folder, request):
    study = open_study(request.config.rootpath / folder if "/" in folder else folder)
    write_archive(study, tmp_path / "a.zip")
    pd.testing.assert_frame_equal(read_archive(tmp_path / "a.zip", "copy").sites, study.sites)


def test_a_screened_photo_survives_an_archive_unless_it_was_left_out_by_hand(study, tmp_path):
    photos = study.photos.assign(included=[True, False, False], screen=["", "dark", "dark"])
    study = set_included(update_study(study, photos=photos), ["2.jpg"], included=False)
    assert "lacks 1 photo file" in write_archive(study, tmp_path / "a.zip")
    delete_study("town")
    copy = read_archive(tmp_path / "a.zip", "town")
    assert [bool(photo_path(copy, photo)) for _, photo in copy.photos.iterrows()] == [True, True, False]


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_broken_tags_do_not_keep_a_photo_from_an_archive(tmp_path, suffix):
    texts = PngImagePlugin.PngInfo()
    texts.add_text("xmp", "<x/>")
    options = {"pnginfo": texts} if suffix == ".png" else {"exif": b"Exif\0\0not a TIFF header"}
    Image.new("RGB", (40, 32)).save(tmp_path / f"a{suffix}", **options)
    assert Image.open(io.BytesIO(bare_photo(tmp_path / f"a{suffix}")[0])).size == (40, 32)


def test_a_sidecars_pose_stays_with_a_copy_and_goes_with_it(study, tmp_path):
    copy = study.folder / study.photos["path"][0]
    Image.new("RGB", (128, 64)).save(copy)
    copy.with_suffix(".xmp").write_text(
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<r:Description xmlns:p="http://ns.google.com/photos/1.0/panorama/" p:PosePitchDegrees="-12.5">'
        "<p:ProjectionType>equirectangular</p:ProjectionType></r:Description></r:RDF>"
    )
    study = remove_from_study(study, photos=["1.jpg"])
    write_archive(study, tmp_path / "a.zip")
    imported = read_archive(tmp_path / "a.zip", "copy")
    for path in (copy, photo_path(imported, imported.photos.iloc[0])):
        assert open_photo(path, shortest_side=32).recorded.sphere.pitch == -12.5
    remove_from_study(study, photos=["0.jpg"])
    assert [path.suffix for path in copy.parent.iterdir()] == [".jpg"]


@pytest.mark.parametrize("is_unpacked", [True, False])
def test_an_archive_zipped_again_inside_a_folder_is_still_one(study, tmp_path, is_unpacked):
    write_archive(study, tmp_path / "town.zip")
    with (
        zipfile.ZipFile(tmp_path / "town.zip") as first,
        zipfile.ZipFile(tmp_path / "again.zip", "w") as again,
    ):
        again.writestr("__MACOSX/sent/._town", "")
        again.writestr("sent/.DS_Store", "")
        for name in first.namelist() if is_unpacked else ():
            again.writestr(f"sent/town/{name}", first.read(name))
        if not is_unpacked:
            again.write(tmp_path / "town.zip", "sent/town.zip")
    assert is_archive(tmp_path / "again.zip")
    copy = read_archive(tmp_path / "again.zip", "copy")
    assert copy.sites["site"].equals(study.sites["site"])
    assert photo_path(copy, copy.photos.iloc[0])
    # With other files beside it, it is someone's own zip, which an export must not replace.
    with zipfile.ZipFile(tmp_path / "again.zip", "a") as again:
        again.writestr("letter.txt", "Dear Ann")
    assert not is_archive(tmp_path / "again.zip")
