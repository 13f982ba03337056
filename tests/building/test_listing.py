import io
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streetsense.appraisal import score_photos
from streetsense.building.journal import Journal
from streetsense.building.listing import file_key, list_photos
from streetsense.building.reading import PhotoResult, View
from streetsense.errors import InputError
from streetsense.pipeline import build_study
from streetsense.study.sites import sites_from_photos
from streetsense.study.tables import load_table
from streetsense.tasks.studies import keep_uploads, uploaded_photos
from tests.support.photo_files import drawn_scene, save_located
from tests.support.video_files import northward, write_gpx


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def uploaded(folder, *files):
    buffers = [io.BytesIO(content) for _, content in files]
    for buffer, (name, _) in zip(buffers, files, strict=True):
        buffer.name = name
    keep_uploads(buffers, folder)
    listing = uploaded_photos(folder)
    # A resumed job sees the same.
    pd.testing.assert_frame_equal(listing, uploaded_photos(folder))
    return listing


MAPILLARY = {"filename": "geo/1.jpg", "MAPLatitude": -33.861, "MAPLongitude": 151.2}
MAPILLARY |= {"MAPCaptureTime": "2024_06_01_10_00_00_000", "MAPCompassHeading": {"TrueHeading": 90.0}}


@pytest.mark.parametrize(
    "text",
    [
        "SourceFile,FileName,GPSLatitude,GPSLongitude,GPSImgDirection,DateTimeOriginal\n"
        './geo/1.jpg,1.jpg,"33 deg 51\' 39.60"" S","151 deg 12\' 0.00"" E",90,2024:06:01 10:00:00',
        "SourceFile,GPS:GPSLatitude,GPS:GPSLatitudeRef,GPS:GPSLongitude,GPS:GPSImgDirection,date\n"
        "geo/1.jpg,33.861,S,151.2,90,2024-06-01 10:00",
        "id,captured_at,compass_angle,lon,lat\n1,1717236000000,90,151.2,-33.861",
        "file,lat,lon,heading,date\nGEO\\1.JPG,-33.861,151.2,90,2024-06-01 10:00",
        json.dumps([MAPILLARY]),
    ],
    ids=["exiftool", "groups", "ids", "windows", "mapillary"],
)
def test_lists_as_tools_write_them(tmp_path, text):
    name = "list.json" if text.startswith("[") else "list.csv"
    write(tmp_path, {"geo/1.jpg": "", name: text})
    (row,) = list_photos(tmp_path / name).itertuples()
    assert (row.file.lower(), row.problem, row.date) == ("geo/1.jpg", "", pd.Timestamp("2024-06-01 10:00"))
    assert Path(row.path).is_file()
    assert (row.lat, row.lon, row.heading) == pytest.approx((-33.861, 151.2, 90))


def test_a_track_or_a_folder_given_for_a_table_is_named_for_what_it_is(tmp_path):
    with pytest.raises(InputError, match="it is a GPS track"):
        list_photos(write_gpx(tmp_path / "walk.gpx", northward(range(5))))
    with pytest.raises(InputError, match="is a folder"):
        load_table(tmp_path)


def test_a_missing_photo_is_not_replaced_by_its_namesake(tmp_path):
    rows = "file,lat,lon\nnorth/1.jpg,1,2\n2,3,4\n"
    write(tmp_path, {"manifest.csv": rows, "south/1.jpg": "", "a/2.jpg": "", "b/2.jpg": ""})
    listing = list_photos(tmp_path).set_index("file")
    assert listing.loc["north/1.jpg", "path"] == str(tmp_path / "north" / "1.jpg")
    assert "2 photos have that name" in listing.loc["2", "problem"]
    assert listing.loc["south/1.jpg", "problem"] == "manifest.csv does not list it"


def test_every_upload_is_used_or_listed(tmp_path):
    first = {
        "a.jpg": "",
        "b.jpg": "",
        "positions.csv": "file,lat,lon,site\nb.jpg,1,2,x",
        "inner.zip": zipped({}),
    }
    second = {"b.jpg": "", "ride.MOV": "", "positions.csv": "file,lat,lon,site\nb.jpg,3,4,x"}
    listing = uploaded(
        tmp_path,
        ("trip.zip", zipped(first)),
        ("trip.zip", zipped(second)),
        ("field notes.csv", b"day,weather\nMonday,rain"),
        ("broken.zip", b"PK"),
        ("town.zip", zipped({"study.json": "{}"})),
        ("c.jpg", b""),
        ("more.csv", b"file,lat,lon\nimages/c.jpg,5,6"),
    )
    listing["name"] = listing["file"].str.replace(r".*/", "", regex=True)
    used = listing[listing["problem"] == ""].sort_values("lat")
    assert used["name"].tolist() == ["b.jpg", "b.jpg", "c.jpg", "a.jpg"]
    assert used["lat"].tolist()[:3] == [1, 3, 5]
    assert used["site"].is_unique
    assert listing["file"].is_unique
    reasons = listing[listing["problem"] != ""].set_index("name")["problem"]
    assert set(reasons.index) == {"inner.zip", "ride.MOV", "field notes.csv", "broken.zip", "town.zip"}
    assert "archive" in reasons["town.zip"]


def test_a_new_sidecar_has_its_photo_read_again(tmp_path):
    write(tmp_path, {"a.jpg": ""})
    before = file_key(tmp_path / "a.jpg", "")
    write(tmp_path, {"a.xmp": ""})
    assert file_key(tmp_path / "a.jpg", "") != before


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_journal_gives_what_was_saved_or_nothing(tmp_path, seed):
    path, random = tmp_path / "journal", np.random.default_rng(seed)
    view = View({"turn": None}, np.ones(512, np.float16), b"c" * 900, b"s" * 900)
    with closing(Journal(path)) as journal:
        journal.add(PhotoResult(str(key), [view]) for key in range(5))
    content = bytearray(path.read_bytes())
    start = random.integers(len(content)) if seed else 0
    content[start : start + 50] = random.bytes(50)
    path.write_bytes(content[: len(content) // 2] if seed % 4 == 1 else content)
    with closing(Journal(path)) as journal:
        journal.add([PhotoResult("new", [view])])
        for key in journal.done():
            (read,) = journal.result(key).views
            assert (read.facts, read.class_map, read.saliency) == (view.facts, view.class_map, view.saliency)
            assert (read.embedding == 1).all()


def test_a_full_or_closed_disk_is_said_in_words(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="permissions"):
        Journal(tmp_path / "file" / "journal")
    connect = sqlite3.connect

    def with_no_room(path):
        database = connect(path)
        database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", with_no_room)
    with pytest.raises(InputError, match=r"full.*free some space"):
        Journal(tmp_path / "journal")


def test_a_site_has_a_heading_if_its_camera_faced_one_way():
    photos = pd.DataFrame({"site": [*"aabbccd"], "heading": [356, 8, 0, 90, 40, 130, None]})
    photos = photos.assign(turn=[None] * 4 + [0, 90, None], lat=1.0, lon=2.0, included=True)
    np.testing.assert_array_equal(sites_from_photos(photos)["heading"], [2, np.nan, 40, np.nan])


@pytest.mark.model
def test_a_folder_with_odd_files_is_built_and_scored(tmp_path):
    folder = tmp_path / "photos"
    save_located(drawn_scene(), folder / "a.jpg", 1, 2, heading=30)
    write(folder, {"notes.txt": "", "manifest.csv": "file,lat,lon\na.jpg,,\ngone.jpg,1,2"})
    study = build_study(folder, "town", analyse=False)
    assert study.sites[["lat", "lon", "heading"]].to_numpy().tolist() == [[1, 2, 30]]
    assert study.skipped["file"].tolist() == ["gone.jpg", "notes.txt"]
    scored = score_photos(str(folder))
    assert (len(scored.table), len(scored.skipped)) == (1, 2)
