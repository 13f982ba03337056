from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetsense.errors import InputError
from streetsense.imagery.surveys.clocks import Times, readings_of
from streetsense.imagery.surveys.gpmf import read_fixes
from streetsense.imagery.surveys.gpx import read_gpx
from streetsense.imagery.surveys.settings import CameraSettings
from streetsense.imagery.surveys.tracks import TrackSpan, places_at, stops_between
from tests.support.video_files import NOON, gpmf, gps5, gps9, metres_from_start, northward, place, write_gpx

T0 = NOON.timestamp()


@pytest.fixture
def track(tmp_path):
    return lambda *segments, **options: read_gpx(write_gpx(tmp_path / "a.gpx", *segments, **options), "a.gpx")


def frames_on(spans):
    moments = stops_between(spans, T0, T0 + 1e5)
    return places_at(spans, moments).assign(second=moments - T0)


@pytest.mark.parametrize("speed", [1.2, 5, 25])
def test_frames_are_ten_metres_apart_and_face_the_way_round_a_corner(track, speed):
    rows = [(s, *place(east=speed * max(s - 60, 0), north=speed * min(s, 60))) for s in range(121)]
    frames = frames_on(track(rows))
    for leg, axis, heading in ((frames["second"] < 55, 1, 0), (frames["second"] > 65, 0, 90)):
        assert np.diff(metres_from_start(frames[leg])[axis]) == pytest.approx(10, abs=0.05)
        assert np.cos(np.radians(frames["heading"][leg] - heading)).min() > 0.9999


@pytest.mark.parametrize("seed", range(5))
def test_a_wandering_fix_at_a_standstill_gives_no_frames(track, seed):
    rng, seconds = np.random.default_rng(seed), np.arange(400)
    north = 5 * (np.minimum(seconds, 50) + np.maximum(seconds - 350, 0))
    drift = rng.normal(0, 0.3, (400, 2)).cumsum(axis=0) + rng.normal(0, 1.5, (400, 2))
    frames = frames_on(track([(s, *place(drift[s, 0], north[s] + drift[s, 1])) for s in seconds]))
    # With this much noise, arriving and leaving are known to about five seconds.
    assert not frames["second"].between(56, 344).any()
    assert 46 <= len(frames) <= 53


def test_nothing_is_placed_across_a_silence_a_new_segment_or_a_jump(track):
    spike = [(70, *place(east=900))]
    spans = track(
        northward([*range(20), *range(35, 50)]), [*northward(range(52, 70)), *spike, *northward([71, 72])]
    )
    places = places_at(spans, T0 + np.array([-1, 10, 27, 40, 50.5, 60, 70, 80]))
    assert places["lat"].notna().tolist() == [False, True, False, True, False, True, False, False]
    assert not frames_on(spans)["second"].between(19.01, 34.99).any()


def test_a_logger_that_pauses_at_a_red_light_leaves_no_gap(track):
    later = [(s + 120, lat, lon) for s, lat, lon in northward(range(10, 20))]
    waiting = places_at(track(northward(range(11)) + later), np.array([T0 + 60]))
    assert metres_from_start(waiting)[1] == pytest.approx(50, abs=0.01)
    assert waiting["heading"].isna().all()


def test_a_track_across_the_antimeridian_stays_in_one_piece(track):
    (middle,) = places_at(
        track([(0, -16.8, 179.9998), (10, -16.8, -179.9996)]), np.array([T0 + 5])
    ).itertuples()
    assert (middle.lon, middle.heading) == pytest.approx((-179.9999, 90))


def test_times_with_offsets_repeats_holes_and_an_unfinished_end_give_the_same_track(tmp_path):
    rows = northward(range(30))
    local = NOON.astimezone(timezone(timedelta(hours=5.5)))
    path = write_gpx(tmp_path / "a.gpx", [rows[5], *rows, (7.5, 0, 0)], start=local)
    text = path.read_text().replace("<trkseg>", '<trkseg><trkpt lat="1" lon="1"/>')
    path.write_text(text.removesuffix("seg></trk></gpx>"), "utf-16")
    (span,) = read_gpx(path, "a.gpx")
    assert np.column_stack([span.seconds - T0, span.lat, span.lon]) == pytest.approx(np.array(rows))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "damaged"),
        ('<!DOCTYPE g [<!ENTITY a "b">]><gpx>&a;</gpx>', "damaged"),
        (
            '<gpx><trk><trkseg><trkpt lat="1" lon="1"/><trkpt lat="2" lon="1"/></trkseg></trk></gpx>',
            "no times",
        ),
    ],
)
def test_a_useless_track_says_why(tmp_path, text, words):
    (tmp_path / "a.gpx").write_text(text)
    with pytest.raises(InputError, match=words):
        read_gpx(tmp_path / "a.gpx", "a.gpx")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: '\n  <?xml version="1.0"?>' + text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("</time>", "</time><extensions><gpxtpx:hr>99</gpxtpx:hr></extensions>"),
        lambda text: text.replace("<trk>", "<trk><name>Fish & chips &nbsp; Stra\udcdfe</name>"),
        lambda text: text.replace("</trkpt><trkpt", "</trkpt></trkseg><trkseg><trkpt"),
        lambda text: text.replace("</trkpt><trkpt", "</trkpt></trkseg></trk><trk><trkseg><trkpt", 4),
        lambda text: text.replace(' xmlns="http://www.topografix.com/GPX/1/1"', ""),
    ],
)
def test_a_loggers_quirks_give_the_same_track(tmp_path, spoil):
    rows = northward(range(30))
    path = write_gpx(tmp_path / "a.gpx", rows)
    path.write_bytes(spoil(path.read_text()).encode(errors="surrogateescape"))
    (span,) = read_gpx(path, "a.gpx")
    assert np.column_stack([span.seconds - T0, span.lat, span.lon]) == pytest.approx(np.array(rows))
    assert span.has_zone


def test_a_track_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "time.txt").write_text("2024-06-01T12:00:00Z")
    path = write_gpx(tmp_path / "a.gpx", northward(range(3)))
    entity = f'<!DOCTYPE g [<!ENTITY t SYSTEM "{(tmp_path / "time.txt").as_uri()}">]>'
    path.write_text(entity + path.read_text().replace("2024-06-01T12:00:00+00:00", "&t;"))
    assert (read_gpx(path, "a.gpx")[0].seconds - T0).tolist() == [1, 2]


@given(st.integers(-3600, 10_800), st.sampled_from([0, 1, 2]), st.sampled_from([60, 5400, 10_800]))
def test_a_clock_is_never_read_wrongly_without_a_question(start_s, hours_ahead, track_s):
    seconds = np.arange(0, track_s + 1, 10.0)
    span = TrackSpan("a.gpx", T0 + seconds, 48.3 + seconds / 20_000, np.full(len(seconds), 14.28))
    start_s = min(max(start_s, -570), track_s + 540)  # On the track, or missing it by some minutes.
    shown = datetime(2024, 6, 1, 12 + hours_ahead) + timedelta(seconds=start_s)
    times = Times({"start": [shown + timedelta(seconds=each) for each in range(0, 31, 5)]}, "unknown")
    is_on_track = -30 <= start_s <= track_s
    try:
        starts = [each.seconds[0] - T0 for each in readings_of(times, [span], CameraSettings())]
    except InputError:
        assert not is_on_track
    else:
        # A clock that missed summer time, on a clip that misses the track, cannot be told from a right one.
        assert start_s in starts or (hours_ahead == 1 and not is_on_track)


@pytest.mark.parametrize(
    "settings",
    [
        {"time_zone": "Mars/Base"},
        {"time_zone": "+25"},
        {"clock_offset_s": np.nan},
        {"speed": 0},
        {"facing": "up"},
    ],
)
def test_an_impossible_setting_is_refused(settings):
    with pytest.raises(InputError, match="such as"):
        CameraSettings(**settings)


@pytest.mark.parametrize(("dilution", "is_good"), [(6.06, True), (9.9, True), (20, False), (99.99, False)])
def test_a_fix_counts_up_to_a_dilution_of_ten(dilution, is_good):
    for kind in (gps5, gps9):
        fixes = read_fixes([(0, 1, gpmf(kind(northward([0, 0.5]), dilution=dilution)))])
        assert fixes["is_good"].tolist() == [is_good] * 2


@given(st.integers(0, 150), st.binary(max_size=12))
def test_a_garbled_payload_costs_only_itself(at, noise):
    sound = gpmf(gps9(northward([0, 0.5])))
    fixes = read_fixes([(0, 1, sound[:at] + noise + sound[at + len(noise) :]), (1, 1, sound)])
    assert fixes.tail(2)[["played", "seconds"]].to_numpy().tolist() == [[1, T0], [1.5, T0 + 0.5]]
