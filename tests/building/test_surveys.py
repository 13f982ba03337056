import io
from datetime import timedelta

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from streetsense.building.frames import with_frames
from streetsense.building.listing import list_photos
from streetsense.building.surveying import plan_survey
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.imagery.finding import study_photo
from streetsense.imagery.panorama import views_of
from streetsense.imagery.photos import open_photo
from streetsense.imagery.surveys.videos import open_video, sharpest_frames
from streetsense.pipeline import add_photos, build_study
from tests.support.photo_files import drawn_scene, save_located
from tests.support.video_files import (
    NOON,
    counting_frames,
    declare_sphere,
    gpmf,
    gps5,
    gps9,
    metres_from_start,
    northward,
    place,
    write_gpx,
    write_video,
)

AT_NOON = {"creation_time": "2024-06-01T12:00:00Z"}


@pytest.fixture
def cut(home):
    def listed(source, **clock):
        return with_frames(plan_survey(list_photos(source), **clock), home / "frames")

    return listed


def shown_seconds(frames):
    """What the pixels of `counting_frames` say, at ten frames a second."""
    return np.array([np.asarray(Image.open(path)).mean() / 20 for path in frames["path"]])


def reasons(listing):
    return listing[listing["problem"] != ""].set_index("file")["problem"].to_dict()


def save_timed(path, taken, **tags):
    exif = Image.Exif()
    tags = {ExifTags.Base[name]: value for name, value in (tags | {"DateTimeOriginal": taken}).items()}
    exif.get_ifd(ExifTags.IFD.Exif).update(tags)
    path.parent.mkdir(exist_ok=True)
    drawn_scene().save(path, exif=exif.tobytes())


@pytest.mark.parametrize(
    ("tags", "clock"),
    [
        ({"creation_time": "2024-06-01T12:00:07Z"}, {}),
        ({"creation_time": "2024-06-01T14:00:07Z"}, {}),
        ({"creation_time": "2024-06-01T14:00:37Z"}, {"time_zone": "Europe/Vienna", "clock_offset_s": 30}),
        ({"creation_time": "2024-06-01T12:00:19Z", "com.android.version": "14"}, {}),
        ({"com.apple.quicktime.creationdate": "2024-06-01T21:00:07+0900"}, {}),
        ({}, {"clock_offset_s": -7}),
    ],
)
def test_each_frame_lies_where_the_track_was_when_it_was_filmed(tmp_path, cut, tags, clock):
    options = {"movflags": "use_metadata_tags"}
    video = write_video(tmp_path / "ride.mp4", counting_frames(120), tags=tags, options=options)
    write_gpx(tmp_path / "log.gpx", northward(range(40), speed=4))
    frames = cut(video, **clock)
    north = metres_from_start(frames)[1]
    assert north == pytest.approx(4 * (7 + shown_seconds(frames)), abs=0.3)
    assert north == pytest.approx([28, 38, 48, 58, 68], abs=1.5)
    assert set(frames["sequence"]) == {"ride.mp4 2024-06-01"}


@pytest.mark.parametrize("kinds", [[gps5], [gps9], [gps5, gps9]])
def test_a_gopro_is_placed_only_while_its_lock_is_good_whatever_its_speed(tmp_path, cut, kinds):
    # A TimeWarp, which slows from four times the true pace to twice.
    starts = np.r_[0, np.cumsum([4] * 7 + [2] * 5)]
    quality = {0: {"fix": 0}, 4: {"dilution": 20}, 5: {"fix": 0}}
    telemetry = []
    for second in range(12):
        rows = northward(np.linspace(starts[second], starts[second + 1], 20, endpoint=False))
        rows = [(s, *place(east=30)) for s, _, _ in rows] if second in quality else rows
        telemetry.append(gpmf(*(kind(rows, **quality.get(second, {})) for kind in kinds)))
    frames = cut(write_video(tmp_path / "GX010001.MP4", counting_frames(120), telemetry=telemetry))
    east, north = metres_from_start(frames)
    assert east == pytest.approx(0, abs=0.05)
    assert north == pytest.approx(5 * np.interp(shown_seconds(frames), range(13), starts), abs=1.5)
    assert north == pytest.approx([*range(20, 80, 10), *range(120, 190, 10)], abs=1.6)


def test_gopros_own_sample(shared_data, cut):
    frames = cut(shared_data / "video" / "gopro_walk.mp4")
    # The camera also names its place in the file's header: +33.1268-117.3273.
    assert frames[["lat", "lon"]].to_numpy(float) == pytest.approx(
        np.array([[33.1268, -117.3273]] * 2), abs=2e-4
    )
    assert frames["heading"].between(140, 160).all()
    assert frames["date"][0].strftime("%F %R") == "2019-11-18 15:45"


def test_the_sharpest_neighbour_is_kept_and_turned_upright(tmp_path, cut):
    sharp = np.random.default_rng(0).integers(0, 200, (64, 96, 3), np.uint8)
    sharp[:, :30] = 255
    frames = [sharp if number == 21 else cv2.blur(sharp, (7, 7)) for number in range(30)]
    write_gpx(tmp_path / "ride.gpx", northward(range(9)))
    second = cut(write_video(tmp_path / "ride.mp4", frames, rotation=-90)).iloc[1]
    assert second["file"] == "ride.mp4@0002.10s"
    upright = np.asarray(Image.open(second["path"]))
    assert upright.shape == (96, 64, 3)
    assert upright[:25].min() > 230  # Turned clockwise, the left edge is the top.


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mp4", "libx265"), ("a.mkv", "libx264")]
)
def test_seeking_finds_the_frame_that_was_asked_for(tmp_path, name, codec):
    video = open_video(write_video(tmp_path / name, counting_frames(120), codec=codec, keyframes=12))
    for first in range(0, 24, 2):
        moments = (np.arange(first, 120, 23) / 10).tolist()
        times, images = zip(*sharpest_frames(video, moments, [0.01] * len(moments)), strict=True)
        assert times == pytest.approx(moments)
        assert [np.asarray(image).mean() / 20 for image in images] == pytest.approx(moments, abs=0.15)


def test_a_declared_sphere_gives_four_views_even_if_its_seam_is_plain(tmp_path, cut):
    write_gpx(tmp_path / "ride.gpx", northward(range(9)))
    declare_sphere(write_video(tmp_path / "ride.mp4", counting_frames(5, (256, 128))))
    (path,) = cut(tmp_path)["path"]
    assert list(views_of(open_photo(tmp_path / path, shortest_side=64))) == [0, 90, 180, 270]


def test_each_unusable_video_is_listed_with_its_cause_and_the_rest_is_cut(tmp_path, cut):
    write_gpx(tmp_path / "still.gpx", [(s, *place()) for s in range(9)])
    whole = write_video(tmp_path / "good.mp4", counting_frames(30), tags=AT_NOON).read_bytes()
    (tmp_path / "broken.mp4").write_bytes(whole[:900])
    (tmp_path / "playlist.mp4").write_text("ffconcat version 1.0\nfile good.mp4\n")
    (tmp_path / "raw.360").write_bytes(whole)
    discs = np.zeros((64, 128, 3), np.uint8)
    for centre in (32, 96):
        cv2.circle(discs, (centre, 32), 31, (200, 200, 200), -1)
    write_video(tmp_path / "lenses.mp4", [discs] * 3, tags=AT_NOON)
    write_video(tmp_path / "still.mp4", counting_frames(31), tags=AT_NOON)
    write_video(tmp_path / "timeless.mp4", counting_frames(3))
    write_video(tmp_path / "whose.mp4", counting_frames(120), tags=AT_NOON)
    write_video(tmp_path / "later.mp4", counting_frames(3), tags={"creation_time": "2024-06-03T12:00:00Z"})
    write_gpx(tmp_path / "short.gpx", northward(range(30)))
    noise = list(np.random.default_rng(0).integers(0, 255, (100, 32, 48, 3), np.uint8))
    short = write_video(tmp_path / "short.mp4", noise, tags=AT_NOON, options={"movflags": "faststart"})
    short.write_bytes(short.read_bytes()[: short.stat().st_size // 2])
    write_gpx(tmp_path / "good.gpx", northward(range(30), speed=9))
    listing = cut(tmp_path)
    expected = {
        "broken.mp4": "damaged",
        "playlist.mp4": "not a video",
        "raw.360": "stitched",
        "lenses.mp4": "stitched",
        "still.mp4": "stands still",
        "still.gpx": "no photo or video",
        "timeless.mp4": "does not say when",
        "whose.mp4": "two tracks",
        "later.mp4": "time zone and clock offset",
        "short.mp4": "frames are used, as it is damaged",
    }
    assert {file: reason for file, reason in reasons(listing).items() if expected[file] not in reason} == {}
    assert reasons(listing).keys() == expected.keys()
    assert set(listing["sequence"]) == {"", "good.mp4 2024-06-01", "short.mp4 2024-06-01"}


def test_a_lone_video_without_gps_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match=r"ride\.mp4 cannot be used: it has no GPS of its own: put the GPX"):
        build_study(write_video(tmp_path / "ride.mp4", counting_frames(3)), "town")


def test_a_gopros_chapters_follow_one_another(tmp_path, cut):
    write_gpx(tmp_path / "log.gpx", northward(range(40)))
    for name in ("GX010007.MP4", "GX020007.MP4"):
        write_video(tmp_path / name, counting_frames(39), tags=AT_NOON)
    assert metres_from_start(cut(tmp_path))[1] == pytest.approx([0, 10, 20, 30], abs=1.6)


def test_photos_are_placed_by_their_clocks_unless_they_have_a_position(tmp_path, cut, capsys):
    write_gpx(tmp_path / "walk.gpx", northward(range(30)), northward(range(50, 60)))
    save_timed(tmp_path / "a.jpg", "2024:06:01 14:00:10", SubsecTimeOriginal="5")
    save_timed(tmp_path / "gap.jpg", "2024:06:01 14:00:40")
    save_timed(tmp_path / "phone" / "b.jpg", "2024:06:01 05:00:55", OffsetTimeOriginal="-07:00")
    save_located(drawn_scene(), tmp_path / "own.jpg", 1, 1, taken="2024:06:01 14:00:10")
    listing = cut(tmp_path).set_index("file", drop=False)
    assert metres_from_start(listing.loc[["a.jpg", "phone/b.jpg"]])[1] == pytest.approx([52.5, 275], abs=0.01)
    assert np.isnan(listing["lat"]["own.jpg"])
    assert list(reasons(listing)) == ["gap.jpg"]

    main(["preview", str(tmp_path), "--time-zone", "+2", "--clock-offset", "2"])
    printed = capsys.readouterr()
    preview = pd.read_csv(io.StringIO(printed.out)).sort_values("file")
    assert metres_from_start(preview)[1] == pytest.approx([42.5, 265], abs=0.01)
    assert "Would skip gap.jpg" in printed.err


@pytest.mark.model
def test_a_stopped_build_resumes_and_its_frames_outlive_the_video(tmp_path, home):
    scenes = [np.asarray(drawn_scene(number // 10)) for number in range(50)]
    write_video(tmp_path / "in" / "ride.mp4", scenes)
    write_gpx(tmp_path / "in" / "ride.gpx", northward(range(9)))
    save_located(drawn_scene(9), tmp_path / "in" / "own.jpg", 48.4, 14.3)

    def stop(_, step):
        if "3 of 3" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_study(tmp_path / "in", "town", progress=stop)
    min(home.glob("studies/.town.frames/*/*.jpg")).unlink()
    steps = []
    study = build_study(tmp_path / "in", "town", progress=lambda _, step: steps.append(step))
    assert [step for step in steps if "Taking" in step] == ["Taking frames from ride.mp4, 3 of 3"]
    assert study.photos["path"].str.startswith("photos/").tolist() == [False, True, True, True]
    assert "does not say when" in study.info.settings["notes"][0]

    write_video(tmp_path / "in" / "ride.mp4", scenes[::-1])
    write_gpx(tmp_path / "in" / "ride.gpx", northward(range(50, 59)), start=NOON + timedelta(days=1))
    study = add_photos(study, tmp_path / "in" / "ride.mp4")
    assert study.photos["sequence"].nunique() == 3
    (tmp_path / "in" / "ride.mp4").unlink()
    assert [study_photo(study, row, shortest_side=240).size for row in range(7)] == [(320, 240)] * 7
    assert [path.name for path in (home / "studies").iterdir()] == ["town"]
