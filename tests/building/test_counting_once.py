import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from streetsense.building.adding import still_skipped
from streetsense.building.listing import list_photos
from streetsense.building.surveying import plan_survey
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.pipeline import add_photos, adding_photos, build_study, set_included
from streetsense.study.soundness import check_study
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from streetsense.tasks.studies import uploaded_photos
from tests.support.photo_files import drawn_scene, save_located
from tests.support.video_files import metres_from_start, northward, write_gpx, write_video


def test_identical_photos_count_once_unless_something_places_them_apart(tmp_path):
    photo = save_located(drawn_scene(), tmp_path / "a.jpg", 48.3, 14.3)
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for name in ("a (1).jpg", "a.jpg", "backup/b.jpg", "moved.jpg"):
            archive.write(photo, name)
        archive.writestr("moved.jpg.json", '{"geoData": {"latitude": 48.4, "longitude": 14.3}}')
    photo.unlink()
    problems = plan_survey(uploaded_photos(tmp_path)).listing["problem"]
    copy = "it is a copy of photos (zip)/a.jpg, which counts once"
    assert problems.tolist() == [copy, "", "", copy]


def test_a_copy_that_a_manifest_does_not_list_gives_way_to_the_listed_photos(tmp_path):
    for name in ("a.jpg", "listed.jpg", "listed elsewhere.jpg"):
        save_located(drawn_scene(), tmp_path / name, 48.3, 14.3)
    (tmp_path / "list.csv").write_text(
        "file,lat,lon\nlisted.jpg,48.31,14.3\nlisted elsewhere.jpg,48.32,14.3\n"
    )
    problems = plan_survey(uploaded_photos(tmp_path)).listing["problem"]
    assert problems.tolist() == ["", "", "it is a copy of listed.jpg, which counts once"]


def test_a_file_that_comes_again_is_no_longer_listed_as_left_out():
    skipped = pd.DataFrame(
        {"file": ["old (zip)/day/a.jpg", "b.dng", "north/c.jpg", "south/c.jpg", "monday/d.jpg"]}
    )
    given = pd.Series(["a.jpg", "new (zip)/b.jpg", "c.jpg", "tuesday/d.jpg"])
    assert still_skipped(skipped, given)["file"].tolist() == ["north/c.jpg", "south/c.jpg", "monday/d.jpg"]


def test_a_manifests_other_sheets_are_mentioned(tmp_path):
    with pd.ExcelWriter(tmp_path / "list.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"file": ["a.jpg", "b.jpg"], "lat": 48.3, "lon": 14.3}).to_excel(book, sheet_name="May")
        pd.DataFrame({"file": ["c.jpg"]}).to_excel(book, sheet_name="June", index=False)
    assert plan_survey(list_photos(tmp_path / "list.xlsx")).notes == [
        "list.xlsx: Read the sheet 'May' and not June."
    ]


@pytest.mark.model
@pytest.mark.parametrize("is_from_an_earlier_release", [False, True])
def test_a_video_added_again_moves_to_its_corrected_place(tmp_path, is_from_an_earlier_release):
    scenes = [np.asarray(drawn_scene(number // 10)) for number in range(50)]
    video = write_video(tmp_path / "ride.mp4", scenes, tags={"creation_time": "2024-06-01T12:00:20Z"})
    write_gpx(tmp_path / "log.gpx", northward(range(60)))
    study = build_study(video, "town", analyse=False)
    if is_from_an_earlier_release:
        study = update_study(study, photos=study.photos.drop(columns="recording"))
    else:
        video = video.rename(tmp_path / "renamed.mp4")
    with pytest.raises(InputError, match="has these photos already"):
        add_photos(study, video, analyse=False)

    addition = adding_photos(study, video, clock_offset_s=9, analyse=False)
    assert addition.summary == "Added 3 photos, in place of 3 from the same files that lay elsewhere."
    study = add_photos(
        addition.study, video, clock_offset_s=9, per_file={"*": {"facing": 180}}, analyse=False
    )
    for table in (study.photos, study.sites):
        assert metres_from_start(table)[1] == pytest.approx([55, 65, 75], abs=1.5)
        assert table["heading"].tolist() == [180] * 3
    assert len(list((study.folder / "photos").iterdir())) == 3
    check_study(study.folder, study.name)


@pytest.mark.model
def test_adding_reports_on_its_own_files_and_moves_a_photo_that_is_listed_anew(tmp_path, capsys):
    first, more = tmp_path / "first", tmp_path / "more"
    for number in range(2):
        save_located(drawn_scene(number), first / f"{number}.jpg", 48.3 + number / 100, 14.3)
    for name in ("broken.jpg", "empty.jpg"):
        (first / name).touch()
    set_included(build_study(first, "town", analyse=False), ["0.jpg"], included=False)
    save_located(drawn_scene(5), more / "broken.jpg", 48.5, 14.3)
    shutil.copy(first / "0.jpg", more)
    (more / "manifest.csv").write_text("file,lat,lon\nbroken.jpg,,\n0.jpg,48.6,14.3\n")
    main(["add", "town", str(more)])
    printed, study = capsys.readouterr(), open_study("town")
    assert "Skipped" not in printed.err
    assert printed.out.startswith("Added 2 photos, in place of 1 ")
    assert study.skipped["file"].tolist() == ["empty.jpg"]
    assert study.sites["lat"].tolist() == pytest.approx([48.31, 48.5, 48.6])
    assert study.photos.set_index("file")["left_out"]["0.jpg"]
    # Its own tags do not undo the correction.
    with pytest.raises(InputError, match="has these photos already"):
        add_photos(study, first, analyse=False)
