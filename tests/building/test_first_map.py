import shutil
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.building import rounds
from streetsense.building.listing import completed
from streetsense.building.spreading import farthest_first
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.imagery.metadata import Recorded
from streetsense.inspection.records import editing, read_records
from streetsense.perception.anchors import save_anchors
from streetsense.perception.fitting.local_anchors import build_anchors
from streetsense.pipeline import add_photos, build_study, set_included
from streetsense.planning.saved import save_plan
from streetsense.study.archives import read_archive
from streetsense.study.locations import user_studies
from streetsense.study.managing import attach_layer
from streetsense.study.partial import is_partial, partial_note, unread_sites
from streetsense.study.removing import remove_from_study
from streetsense.study.soundness import check_study
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from streetsense.vision.analyser import FIRST_SEGMENTATION, head_name
from tests.support.fake_services import place
from tests.support.large_builds import FRAMES, STREETS, TownMapper, demo_views, write_town
from tests.support.made_up_answers import sample_of, two_groups_votes
from tests.support.video_files import counting_frames, northward, write_gpx, write_video
from tests.support.views import open_view, words

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def views():
    return demo_views()


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    return write_town(tmp_path_factory.mktemp("photos"))


@pytest.fixture
def build(listing, views):
    """Build "town". `meanwhile` is called once with its first map. `build.read` lists the files read."""
    mapper = TownMapper(views)

    def run(out="town", *, meanwhile=None, **options):
        waiting = [meanwhile] if meanwhile else []

        def progress(_, step):
            if "first map" in step and waiting:
                waiting.pop()(open_study(out))

        return build_study(listing, out, mapper=mapper, analyse=False, progress=progress, **options)

    run.read = mapper.read
    return run


def stop(_):
    raise KeyboardInterrupt


def test_a_first_map_has_every_street_and_the_end_equals_a_build_in_one_go(build):
    first = {}

    def look(study):
        check_study(study.folder, study.name)
        first.update(sites=study.sites, streets=ss.streets(study).table, unread=unread_sites(study))
        assert f"only {len(study.photos)} of 8" in partial_note(study)
        assert len(study.photos) < 0.25 * STREETS * FRAMES

    study = build(meanwhile=look, keep_copies=True)
    streets, tables = ss.streets(study).table, (study.sites, study.photos, study.skipped)
    embeddings, pictures = np.array(study.embeddings), list(study.picture_tables())
    assert not partial_note(study)
    assert sorted(build.read) == list(range(STREETS * FRAMES))
    assert first["sites"]["safe"][first["unread"]].isna().all()
    assert set(study.sites["site"]) <= set(first["sites"]["site"])
    assert first["streets"]["estimate"].notna().sum() >= 0.9 * streets["estimate"].notna().sum()

    # Over another study, a build saves nothing until it is whole.
    whole = build(meanwhile=stop, overwrite=True, keep_copies=True)
    for table, expected in zip(tables, (whole.sites, whole.photos, whole.skipped), strict=True):
        pd.testing.assert_frame_equal(table, expected, check_exact=True)
    np.testing.assert_array_equal(embeddings, whole.embeddings)
    assert pictures == list(whole.picture_tables())
    assert study.info.settings == whole.info.settings


def test_what_a_planner_adds_to_a_first_map_outlasts_a_stop_and_the_rest_of_the_build(build, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        build(meanwhile=stop)
    study = open_study("town")
    file, count = study.photos["file"][study.photos["included"]].iloc[0], len(study.sites)
    study = update_study(study, sites=study.sites.assign(rent=study.sites["lat"]))
    study = set_included(study, [file], included=False)
    assert len(study.sites) == count
    district = shapely.box(*place(-50, -50), *place(500, 3000))
    study, _ = attach_layer(study, gpd.GeoDataFrame({"name": ["All"]}, geometry=[district], crs=4326))
    with editing(study) as records:
        records.plans["of an earlier study"] = {}
    for refused in (
        lambda: save_plan(study, "Too early", None),
        lambda: add_photos(study, tmp_path),
        lambda: remove_from_study(study, photos=[file]),
    ):
        with pytest.raises(InputError, match="partial study"):
            refused()

    whole = build()
    assert not is_partial(whole.info)
    assert len(set(build.read)) == len(build.read) - build.read.count(0) + 1
    assert whole.sites["rent"].equals(whole.sites["lat"])
    assert whole.areas["name"].tolist() == ["All"]
    assert list(read_records(whole).plans) == ["of an earlier study"]
    assert not whole.photos.set_index("file")["included"][file]
    assert not build(overwrite=True).photos.set_index("file")["included"][file]


def test_a_first_map_is_carried_on_by_its_own_photos_only(build, listing, views, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        build(meanwhile=stop)
    few = pd.DataFrame({"path": [listing / "5.jpg"], "lat": 48.3, "lon": 14.3})
    with pytest.raises(InputError, match="exists"):
        build_study(few, "town")
    moved = shutil.copytree(listing, tmp_path / "moved")
    first = open_study("town")
    whole = build_study(moved, "town", mapper=TownMapper(views), analyse=False)
    assert whole.info.created == first.info.created
    assert not is_partial(whole.info)


def test_a_first_map_carried_on_with_another_segmenter_is_recorded_as_measured_with_it(build):
    with pytest.raises(KeyboardInterrupt):
        build(meanwhile=stop)
    earlier_head = head_name(FIRST_SEGMENTATION)
    assert open_study("town").info.segmenter != earlier_head
    assert build(segmenter=earlier_head).info.segmenter == earlier_head


@pytest.mark.slow
def test_a_first_map_of_video_comes_before_most_frames_are_cut(tmp_path, monkeypatch):
    monkeypatch.setattr("streetsense.building.rounds.FEWEST_FILES", 10)
    write_video(tmp_path / "ride.mp4", counting_frames(100))
    write_gpx(tmp_path / "ride.gpx", northward(range(11), 15))
    with pytest.raises(KeyboardInterrupt):
        build_study(tmp_path / "ride.mp4", "town", progress=lambda _, step: "first map" in step and stop(_))
    first = open_study("town")
    assert is_partial(first.info)
    files = first.photos["file"].tolist()
    cut = len(list(user_studies().glob(".town.frames/*/*.jpg")))

    resumed, whole = (build_study(tmp_path / "ride.mp4", name, analyse=False) for name in ("town", "whole"))
    assert files == whole.photos["file"][::5].tolist()
    assert cut < len(whole.photos)
    assert not is_partial(resumed.info)
    pd.testing.assert_frame_equal(resumed.photos.drop(columns="path"), whole.photos.drop(columns="path"))
    assert all((resumed.folder / path).is_file() for path in resumed.photos["path"])


@pytest.mark.parametrize(("header_s", "has_every_site"), [(0.001, True), (0.03, False)])
def test_a_slow_machine_gets_its_first_map_by_the_clock(monkeypatch, header_s, has_every_site):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

    def header(_):
        clock.now += header_s
        return Recorded()

    monkeypatch.setattr(rounds, "time", clock)
    monkeypatch.setattr(rounds, "recorded_in", header)
    names = np.arange(30_000).astype(str)
    lat, lon = np.random.default_rng(0).uniform(48, 48.1, (2, len(names)))
    files = completed(pd.DataFrame({"file": names, "path": names, "key": names, "lat": lat, "lon": lon}))
    reading = rounds.Rounds(files)
    for read, _ in enumerate(reading.order(np.zeros(len(files), bool)), 1):
        clock.now += 0.5
        if reading.is_due(read):
            break
    assert 7 * 60 < clock.now < 9 * 60
    assert (reading.located is not None) == has_every_site


def test_each_photo_is_the_farthest_from_those_before_it():
    random = np.random.default_rng(0)
    xy, outings = random.uniform(0, 500, (200, 2)), random.integers(3, size=200)
    apart = np.hypot(np.linalg.norm(xy[:, None] - xy, axis=2), 15 * (outings[:, None] != outings))
    order = list(farthest_first(xy, outings, np.zeros(200, bool)))
    assert sorted(order) == list(range(200))
    for count, row in enumerate(order[1:], 1):
        gaps = apart[order[:count]].min(axis=0)
        assert gaps[row] == pytest.approx(gaps.max())


@pytest.mark.slow
def test_every_export_of_a_first_map_says_what_it_is(build, tmp_path, capsys, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        build(meanwhile=stop)
    note, out = partial_note(open_study("town")), tmp_path / "out"
    for command in (
        ["export", "town"],
        ["streets", "town", "--out"],
        ["plan", "town", "--length", "300", "--out"],
        ["ask", "town", "underpass", "--out"],
    ):
        assert main([*command, str(out / f"{command[0]}.csv")]) == 0
        assert note in "".join(capsys.readouterr())
        assert set(pd.read_csv(out / f"{command[0]}.csv")["partial_study"]) == {note}
    sample = sample_of(100)
    votes = two_groups_votes(sample.embeddings, np.linspace(-1, 1, 100), (4, 4))
    for group in "ab":
        save_anchors(build_anchors(sample, votes, group={"group": [group]}).anchors, group)
    for command in (["gap", "town", "a", "b"], ["screened", "town"], ["mark", "town"]):
        assert main(command) == 0
        assert note in capsys.readouterr().err
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    on_the_map = words(open_view("map", study="town"))
    assert "Partial study" in on_the_map
    assert "until its build has ended" in " ".join(on_the_map.split())
    assert main(["report", "town", str(out / "report.html")]) == 0
    assert note in (out / "report.html").read_text()
    assert main(["export", "town", str(out / "town.zip"), "--no-photos"]) == 0
    assert is_partial(read_archive(out / "town.zip", "copy").info)
    assert main(["plan", "town", "--length", "300", "--save", "Too early"]) == 2
    assert "cannot save a plan" in capsys.readouterr().err
