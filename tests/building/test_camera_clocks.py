"""Videos tagged as their cameras tag them, on long tracks near Linz, where June is two hours ahead of UTC."""

import io
import shlex
import shutil
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from streetsense.building.listing import list_photos
from streetsense.building.surveying import picture_at, plan_survey
from streetsense.cli import main
from streetsense.imagery.surveys.stamps import split_lens, time_in_name
from streetsense.study.outings import outings_of
from tests.support.photo_files import drawn_scene
from tests.support.video_files import (
    NOON,
    counting_frames,
    gpmf,
    metres_from_start,
    northward,
    place,
    write_gpx,
    write_video,
)

ANDROID = {"com.android.version": "14"}
# Each is ten seconds long, and begins 90 minutes into the track: at 13:30 UTC, 15:30 local time.
KNOWN_CLOCKS = {
    "android.mp4": ANDROID | {"creation_time": "2024-06-01T13:30:10Z"},
    "VID_20240601_153000.mp4": ANDROID | {"creation_time": "2024-06-01T13:30:10Z"},
    "20240601_153000.mp4": ANDROID | {"creation_time": "2024-06-01T13:30:00Z"},
    "PXL_20240601_133000123.mp4": {"creation_time": "2024-06-01T13:30:10Z"},
    "VID_20240601_153000_untagged.mp4": {"creation_time": "2024-06-01T13:30:10Z"},
    "IMG_1.MOV": {
        "creation_time": "2024-06-03T08:00:00Z",
        "com.apple.quicktime.creationdate": "2024-06-01T15:30:00+0200",
    },
    "IMG_2.MOV": {"creation_time": "2024-06-01T13:30:00Z", "com.apple.quicktime.make": "Apple"},
    "GX010001.MP4": {"creation_time": "2024-06-01T13:30:00Z", "firmware": "H23.01.02.20.00"},
}
LOCAL_CLOCKS = {
    "2024_0601_153000_001F.MP4": {"creation_time": "2024-06-01T15:30:10Z"},
    "20240601_153000_NF.mp4": {"creation_time": "2024-06-01T15:30:00Z"},
    "REC_2024_06_01_15_30_00_F.mp4": {},
    "GH010001.MP4": {"creation_time": "2024-06-01T15:30:00Z", "firmware": "HD8.01.02.51.00"},
    "ride.mp4": {"creation_time": "2024-06-01T15:30:00Z"},
}


def film(path, tags, seconds=10, **more):
    frames = counting_frames(2 * seconds, (48, 32))
    return write_video(path, frames, rate=2, tags=tags, options={"movflags": "use_metadata_tags"}, **more)


def log(path, seconds, first=0):
    return write_gpx(path, northward(range(first, seconds + 1, 10)))


@pytest.fixture(scope="module")
def three_hours(tmp_path_factory):
    return log(tmp_path_factory.mktemp("track") / "log.gpx", 10_800)


@pytest.fixture
def folder(tmp_path, three_hours):
    shutil.copy(three_hours, tmp_path)
    return tmp_path


@pytest.fixture
def preview(capsys):
    """The command's places, with `north` in metres, and what it said."""

    def run(folder, *options):
        status = main(["preview", str(folder), *options])
        printed = capsys.readouterr()
        if status:
            return None, printed.err
        places = pd.read_csv(io.StringIO(printed.out), parse_dates=["date"])
        return places.assign(north=metres_from_start(places)[1].round()), printed.err

    return run


def answers(said):
    """The options that a question offers, by the line that explains them."""
    lines = said.splitlines()
    return {
        lines[at - 1]: shlex.split(line) for at, line in enumerate(lines) if line.lstrip().startswith("--")
    }


def ends_of_each_answer(preview, folder, said):
    """Follow each answer, and check that it leads where it said."""
    ends = []
    for words, options in answers(said).items():
        places, _ = preview(folder, *options)
        assert (
            "nothing would be placed" in words if places is None else f"from {places['lat'][0]:.5f}" in words
        )
        ends.append(None if places is None else (places["north"].min(), places["north"].max()))
    return ends


@pytest.mark.parametrize("name", KNOWN_CLOCKS)
def test_a_known_clock_needs_no_zone_and_is_not_misled_by_the_true_one(folder, preview, name):
    film(folder / name, KNOWN_CLOCKS[name])
    for options in ([], ["--time-zone", "Europe/Vienna"]):
        places, _ = preview(folder, *options)
        assert places["north"].tolist()[:5] == [27_000, 27_010, 27_020, 27_030, 27_040]
        assert f"{places['date'][0]:%F %T}" == "2024-06-01 15:30:00"


@pytest.mark.parametrize("name", LOCAL_CLOCKS)
def test_a_local_clock_is_asked_about_and_placed_by_its_zone(folder, preview, name):
    film(folder / name, LOCAL_CLOCKS[name])
    places, said = preview(folder)
    assert places is None
    zones = ["UTC+02:00", "UTC+01:00", "UTC+03:00"]
    if name == "ride.mp4":  # It may have kept UTC, and been filmed after the track.
        zones.insert(1, "UTC")
    assert [*answers(said).values()] == [["--time-zone", f"{name}={zone}"] for zone in zones]
    assert preview(folder, "--time-zone", "Europe/Vienna")[0]["north"][0] == 27_000


def test_a_gopro_tells_its_age_in_its_telemetry_or_is_asked_about_whatever_the_zone(folder, preview):
    tags = {"creation_time": "2024-06-01T14:10:00Z"}
    film(folder / "GX010001.MP4", tags, telemetry=[gpmf(device=b"HERO12 Black")])
    places, _ = preview(folder, "--time-zone", "Europe/Vienna")
    assert (places["north"][0], places["camera"][0]) == (39_000, "GoPro HERO12 Black")

    film(folder / "GX010001.MP4", tags)
    _, said = preview(folder, "--time-zone", "Europe/Vienna")
    assert [start for start, _ in ends_of_each_answer(preview, folder, said)] == [3_000, 39_000]


@pytest.mark.parametrize(
    ("stamp", "right"), [("13:59:55", (0, 20)), ("13:57:00", None), ("11:59:55", (0, 20))]
)
def test_a_clip_that_starts_before_its_track_is_not_moved_by_an_hour(tmp_path, preview, stamp, right):
    log(tmp_path / "log.gpx", 5400)
    film(tmp_path / "ride.mp4", {"creation_time": f"2024-06-01T{stamp}Z"})
    places, said = preview(tmp_path)
    assert places is None
    assert right in ends_of_each_answer(preview, tmp_path, said)


@pytest.mark.parametrize(("stamp", "starts"), [("14:10", [3_000, 39_000]), ("12:30", [None, 9_000])])
def test_the_true_zone_does_not_settle_a_camera_that_may_write_utc(folder, preview, stamp, starts):
    film(folder / "C0001.MP4", {"creation_time": f"2024-06-01T{stamp}:00Z"})
    _, said = preview(folder, "--time-zone", "Europe/Vienna")
    assert [ends and ends[0] for ends in ends_of_each_answer(preview, folder, said)] == starts
    assert preview(folder, "--time-zone", "*=UTC")[0]["north"][0] == starts[1]


@pytest.mark.parametrize("stamp", ["12:25", "14:25"])
def test_a_clip_that_may_lie_wholly_off_its_track_is_not_moved_onto_it(tmp_path, preview, stamp):
    film(tmp_path / "ride.mp4", {"creation_time": f"2024-06-01T{stamp}:00Z"})
    log(tmp_path / "log.gpx", 2700)
    ends = ends_of_each_answer(preview, tmp_path, preview(tmp_path)[1])
    assert {each and each[0] for each in ends} == {None, 7_500}
    log(tmp_path / "log.gpx", 2400, first=1400)
    assert None in ends_of_each_answer(preview, tmp_path, preview(tmp_path)[1])
    # A track that begins and ends with the clip is seldom met by chance.
    log(tmp_path / "log.gpx", 1700, first=1400)
    assert preview(tmp_path)[0]["north"][0] == 7_500


def test_an_android_clip_before_its_track_keeps_its_part_or_says_that_it_has_none(folder, preview):
    film(folder / "a.mp4", ANDROID | {"creation_time": "2024-06-01T12:00:05Z"})
    film(folder / "b.mp4", ANDROID | {"creation_time": "2024-06-01T11:00:10Z"})
    places, said = preview(folder, "--time-zone", "UTC-02:00")
    assert places["north"].tolist() == [0, 10, 20]
    assert (
        "b.mp4: the camera's clock reads 2024-06-01 13:00:00, but the track runs from 2024-06-01 14:00:00"
        in said
    )


def test_a_zone_for_a_pattern_does_not_move_a_phones_clip_onto_the_track(folder, preview):
    film(folder / "after.mp4", ANDROID | {"creation_time": "2024-06-01T15:40:00Z"})
    places, said = preview(folder, "--time-zone", "*=Europe/Vienna")
    assert places is None
    assert "set its clock offset" in said


def test_each_video_takes_its_own_settings_and_one_answer_serves_a_dashcams_clips(folder, preview):
    for name in ("153000_001F", "153000_001R", "153010_002F", "153010_002R"):
        film(folder / f"2024_0601_{name}.MP4", {})
    film(folder / "walk.mp4", {"creation_time": "2024-06-01T14:00:30Z"})
    assert preview(folder)[1].count("Which is right?") == 2
    settings = "--time-zone 2024_0601_153000_001F.MP4=+02:00 --time-zone walk*=UTC --clock-offset walk.mp4=30"
    places, said = preview(folder, *settings.split())
    firsts = places.groupby(places["file"].str.partition("@")[0])[["north", "heading"]].first()
    assert firsts.to_numpy().tolist() == [[27_000, 0], [27_000, 180], [27_050, 0], [27_050, 180], [36_000, 0]]
    assert set(outings_of(places)) == {0}
    assert "from 1 outing" in said
    assert "no video or photo called run.mp4" in preview(folder, "--speed", "run.mp4=2")[1]


@pytest.mark.parametrize(("captured_fps", "end", "metres"), [("0.2", "31:40", 500), ("2", "30:10", 50)])
def test_android_says_how_fast_it_captured(folder, preview, captured_fps, end, metres):
    tags = ANDROID | {"com.android.capture.fps": captured_fps, "creation_time": f"2024-06-01T13:{end}Z"}
    film(folder / "a.mp4", tags)
    north = preview(folder)[0]["north"] - 27_000
    assert (north.min(), north.max()) == (0, pytest.approx(metres, abs=10))


@pytest.mark.parametrize(
    ("name", "tags", "track"),
    [
        ("ride.mp4", {"creation_time": "2024-06-01T12:00:00Z"}, "ride.gpx"),
        ("ride.mp4", {}, "ride.gpx"),
        ("IMG_1.MOV", {"com.apple.quicktime.creationdate": "2024-06-01T14:00:00+0200"}, "log.gpx"),
        ("VID_20240601_140000.mp4", ANDROID | {"creation_time": "2024-06-01T12:02:30Z"}, "log.gpx"),
    ],
)
def test_a_time_lapse_that_does_not_say_so_is_asked_about(tmp_path, preview, name, tags, track):
    log(tmp_path / track, 150)
    film(tmp_path / name, tags)
    slow, fast = ends_of_each_answer(preview, tmp_path, preview(tmp_path)[1])
    assert slow[1] - slow[0] == pytest.approx(50, abs=10)
    assert fast == (0, pytest.approx(750, abs=10))


@pytest.mark.parametrize(
    ("name", "stamp", "starts"),
    [("20240601_140020.mp4", "14:01:30", [450, 100]), ("ride.mp4", "14:01:58", [590, 540])],
)
def test_two_times_that_both_fit_are_asked_about(tmp_path, preview, name, stamp, starts):
    log(tmp_path / "log.gpx", 120)
    film(tmp_path / name, {"creation_time": f"2024-06-01T{stamp}Z"})
    assert [start for start, _ in ends_of_each_answer(preview, tmp_path, preview(tmp_path)[1])] == starts


def test_a_track_without_a_zone_is_read_as_it_fits_or_asked_about(tmp_path, preview):
    def write_in_local_time(seconds):
        path = write_gpx(
            tmp_path / "log.gpx", northward(range(0, seconds, 10)), start=NOON + timedelta(hours=2)
        )
        path.write_text(path.read_text().replace("+00:00", ""))

    film(tmp_path / "IMG_1.MOV", {"com.apple.quicktime.creationdate": "2024-06-01T16:30:00+0200"})
    write_in_local_time(10_800)
    ends = ends_of_each_answer(preview, tmp_path, preview(tmp_path)[1])
    assert [start for start, _ in ends] == [45_000, 9_000]

    film(tmp_path / "IMG_1.MOV", {"com.apple.quicktime.creationdate": "2024-06-01T14:00:20+0200"})
    write_in_local_time(60)
    assert preview(tmp_path)[0]["north"][0] == 100


def test_a_cameras_photos_are_asked_about_together(folder, preview):
    for second in (10, 20):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2024:06:01 15:30:{second}"
        drawn_scene(second).save(folder / f"{second}.jpg", exif=exif.tobytes())
    ends = ends_of_each_answer(preview, folder, preview(folder)[1])
    assert ends == [(27_050, 27_100), (45_050, 45_100), (9_050, 9_100)]
    (question,) = plan_survey(list_photos(folder)).questions
    assert picture_at(question.answers[0].places.iloc[0]).size == (320, 240)


def test_an_unknown_lens_is_asked_about_and_the_cabin_is_left_out(folder, preview):
    for lens in "ABI":
        film(folder / f"20240601_153000_0001_{lens}.MP4", {})
    _, said = preview(folder, "--time-zone", "+2")
    assert "_I.MP4: its name says that it films the inside" in said
    places, _ = preview(folder, "--time-zone", "+2", *list(answers(said).values())[1])
    assert places.groupby("sequence")["heading"].first().tolist() == [0, 180]


@pytest.mark.parametrize(
    ("size", "grey", "headings"), [((48, 32), 200, [0, 180]), ((32, 20), 200, [0, 180]), ((32, 20), 0, [0])]
)
def test_a_second_stream_is_the_rear_lens_unless_it_is_a_small_copy(folder, size, grey, headings):
    rear = [np.full((*size[::-1], 3), grey, np.uint8)] * 20
    film(folder / "a.mp4", KNOWN_CLOCKS["android.mp4"], second_lens=rear)
    firsts = plan_survey(list_photos(folder)).preview().drop_duplicates("sequence")
    assert firsts["heading"].tolist() == headings
    assert np.asarray(picture_at(firsts.iloc[-1])).mean() == pytest.approx(grey, abs=3)


def test_a_tag_in_an_old_encoding_and_a_copy_change_nothing(folder, preview):
    path = film(folder / "a.mp4", KNOWN_CLOCKS["android.mp4"] | {"title": "Strasse"})
    path.write_bytes(path.read_bytes().replace(b"Strasse", b"Stra\xdfe "))
    shutil.copy(path, folder / "a (1).mp4")
    places, said = preview(folder)
    assert places["north"].is_unique
    assert places["north"][0] == 27_000
    assert "a (1).mp4: it is a copy of a.mp4" in said


def test_subtitles_give_the_track_or_are_named_as_one_to_convert(tmp_path, preview):
    film(tmp_path / "DJI_0001.MP4", {})
    cue = "{0}\n00:00:{0:02},000 --> 00:00:{0:02},999\n2024-06-01 14:00:{0:02},000,123\n"
    cue += "[latitude : {1}] [longtitude : {2}]\n"
    subtitles = tmp_path / "DJI_0001.SRT"
    subtitles.write_text("\n".join(cue.format(s, *place(north=5 * s)) for s in range(10)), "utf-16")
    places, said = preview(tmp_path)
    assert places["north"].tolist() == [0, 10, 20, 30, 40]
    assert (f"{places['date'][0]:%T}", "skip" in said) == ("14:00:00", False)
    subtitles.write_text("1\n00:00:00,000 --> 00:00:01,000\nGPS(14.28,48.3,19)\n")
    assert "if it is a track, export it as GPX" in preview(tmp_path)[1]


@pytest.mark.parametrize(
    ("stem", "lens"),
    [
        ("2024_0601_153000_001R", "r"),
        ("20240601153000_000123F (1)", "f"),
        ("NO20240601-153000-000123B", "b"),
        ("240601_153000_001_RH", "r"),
        ("20240601_153000_NR", "r"),
        ("2024-06-01_15-30-00-left_repeater", "left_repeater"),
        ("DJI_20240601153000_0001_D", ""),
        ("Video 2024-06-01 at 15.30.00 along the river", ""),
    ],
)
def test_a_name_gives_its_time_and_lens(stem, lens):
    assert (f"{time_in_name(stem):%F %T}", split_lens(stem)[1]) == ("2024-06-01 15:30:00", lens)


@pytest.mark.parametrize(
    "name", ["the way back.mp4", "VID_20240601_153000 way back.mp4", "back/VID_20240601_153000.mp4"]
)
def test_the_way_back_is_no_rear_lens(folder, preview, name):
    film(folder / name, KNOWN_CLOCKS["android.mp4"])
    assert set(preview(folder)[0]["heading"]) == {0}


def test_a_dashcams_transport_stream_is_a_video(folder, preview):
    write_video(folder / "20240601153000_000012R.TS", counting_frames(20, (48, 32)), rate=2)
    places, _ = preview(folder, "--time-zone", "Europe/Vienna")
    assert places.loc[0, ["north", "heading"]].tolist() == [27_000, 180]
    assert np.asarray(
        picture_at(plan_survey(list_photos(folder), time_zone="+2").preview().iloc[2])
    ).mean() == pytest.approx(16, abs=3)


def test_a_short_clip_shows_an_unlikely_zone_only_by_matching_its_track_closely(tmp_path, preview):
    film(tmp_path / "ride.mp4", {"creation_time": "2024-06-01T13:05:00Z"})
    log(tmp_path / "log.gpx", 720)
    assert None in ends_of_each_answer(preview, tmp_path, preview(tmp_path)[1])
    log(tmp_path / "log.gpx", 340, first=280)
    assert preview(tmp_path)[0]["north"][0] == 1_500
