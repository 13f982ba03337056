import pandas as pd
import pytest
from PIL import ExifTags

import streetsense as ss
from streetsense.cli import main
from streetsense.imagery.photos import open_photo
from streetsense.imagery.surveys.videos import open_video
from streetsense.pipeline import add_photos, build_study
from streetsense.study.cameras import camera_name
from streetsense.study.intake.manifest import read_manifest
from tests.support.photo_files import camera_exif, drawn_scene
from tests.support.video_files import counting_frames, write_video


def save_from(path, number, make="GoPro", model="HERO9 Black", serial="C3441324500123"):
    exif = camera_exif(48.3 + number / 100, 14.3)
    exif.update({ExifTags.Base.Make: make, ExifTags.Base.Model: model})
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.BodySerialNumber] = serial
    path.parent.mkdir(exist_ok=True)
    drawn_scene(number).save(path, exif=exif.tobytes())
    return path


def test_a_name_says_each_thing_once_and_nothing_for_placeholders():
    assert camera_name("NIKON CORPORATION", "NIKON D90\0\0") == "NIKON D90"
    assert camera_name("Apple", "iPhone 13", owner="ann") == "ann, Apple iPhone 13"
    assert camera_name("none", "Unknown", serial="0000") == ""


def test_two_bodies_of_one_model_differ_and_neither_shows_its_serial(tmp_path):
    paths = [save_from(tmp_path / f"{n}.jpg", n, serial=f"C344132450012{n // 2}") for n in range(3)]
    first, same, other = (open_photo(path, shortest_side=32).recorded.camera for path in paths)
    assert first == same != other
    assert first.startswith("GoPro HERO9 Black #")
    assert len(first.partition("#")[2]) == 4

    (tmp_path / "tags.csv").write_text(
        "SourceFile,GPSLatitude,GPSLongitude,Make,Model,SerialNumber\n"
        "0.jpg,48.3,14.3,GoPro,HERO9 Black,C3441324500120\n"
    )
    assert read_manifest(tmp_path / "tags.csv")["camera"].tolist() == [first]


@pytest.mark.parametrize(
    ("tags", "camera"),
    [
        ({"com.apple.quicktime.make": "Apple", "com.apple.quicktime.model": "iPhone 13"}, "Apple iPhone 13"),
        ({"com.android.manufacturer": "Google", "com.android.model": "Pixel 9"}, "Google Pixel 9"),
        ({}, ""),
    ],
)
def test_a_video_names_its_camera(tmp_path, tags, camera):
    options = {"movflags": "use_metadata_tags"}
    path = write_video(tmp_path / "a.mp4", counting_frames(3), tags=tags, options=options)
    assert open_video(path).camera == camera


def test_numbered_cameras_of_a_table_are_names_and_keep_their_rows_apart(tmp_path):
    (tmp_path / "t.csv").write_text("lat,lon,safe,Camera\n48,14,5,1\n48,14,6,2\n48.1,14,7,\n")
    main(["import", str(tmp_path / "t.csv"), "--out", "t"])
    assert ss.open_study("t").sites["camera"].tolist() == ["1", "2", ""]


@pytest.mark.model
def test_the_camera_lasts_through_adding_export_and_import(tmp_path):
    save_from(tmp_path / "first" / "a.jpg", 1, "Apple", "iPhone 13", "")
    listed = [save_from(tmp_path / "more" / f"{n}.jpg", n, "", "", "") for n in (2, 3)]
    study = build_study(tmp_path / "first", "town", analyse=False)
    study = add_photos(study, pd.DataFrame({"path": listed, "camera": ["van", ""]}), analyse=False)
    main(["export", "town", str(tmp_path / "sites.csv")])
    main(["import", str(tmp_path / "sites.csv"), "--out", "again"])
    for table in (study.photos, study.sites, ss.open_study("again").sites):
        assert table["camera"].tolist() == ["Apple iPhone 13", "van", ""]
