import io
import zipfile
from dataclasses import asdict

import geopandas as gpd
import pytest
import shapely

from streetsense.errors import InputError
from streetsense.study.managing import rename_study
from streetsense.study.store import open_study
from streetsense.system.progress import silent
from streetsense.tasks import studies as tasks
from streetsense.tasks.gathering import Request
from tests.support.fake_services import Shot, place, serving_town
from tests.support.video_files import counting_frames, northward, write_gpx, write_video


@pytest.mark.model
@pytest.mark.slow
def test_a_renamed_study_still_gets_its_failed_points(tmp_path, home, monkeypatch):
    monkeypatch.setattr(tasks, "prepare_analyses", lambda _: None)
    street = gpd.GeoDataFrame(geometry=[shapely.LineString([place(0), place(80)])], crs=4326)
    street.to_file(tmp_path / "street.geojson")
    request = asdict(Request(streets=str(tmp_path / "street.geojson")))
    arguments = {"study": "paris", "request": request, "uploads": str(tasks.new_upload_folder())}
    with serving_town() as town:
        for name, value in town.environment.items():
            monkeypatch.setenv(name, value)
        town.shots = [Shot("a", 20), Shot("b", 60)]
        town.interfere = lambda path, _: path == "/pictures/b" and (404, b"")
        assert tasks.collect_task(**arguments, progress=silent)["can_retry"]
        rename_study("paris", "Marais")
        town.interfere = lambda *_: None
        outcome = tasks.collect_task(**arguments, progress=silent)
    assert (outcome["study"], outcome["can_retry"]) == ("Marais", False)
    assert open_study("Marais").photos["camera"].tolist() == ["mapper", "mapper"]
    assert [path.name for path in (home / "studies").iterdir()] == ["Marais"]
    assert not any((home / "downloads").iterdir())


def test_the_receipt_of_an_incomplete_collection_is_as_earlier_releases_wrote_it():
    assert Request(streets="roads.gpkg").signature == (
        "Request(box=None, boundary=None, streets='roads.gpkg', crs=None, provider='panoramax', "
        "spacing_metres=40.0, season=None, since=None, until=None)"
    )
    declared = Request(streets="roads.gpkg", street_roles={"columns": {"class": "kind"}})
    assert declared.signature != Request(streets="roads.gpkg").signature


def test_a_folder_sent_without_a_preview_stops_at_its_question(tmp_path):
    write_video(tmp_path / "ride.mp4", counting_frames(50), tags={"creation_time": "2024-06-01T14:00:30Z"})
    write_gpx(tmp_path / "log.gpx", northward(range(0, 5000, 10)))
    with pytest.raises(InputError, match=r"ride\.mp4: its time can be read in 3 ways"):
        tasks.build_task(study="town", add=False, source=str(tmp_path), progress=silent)


def test_a_corrected_file_replaces_its_namesake_within_an_uploaded_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "ride.zip", "w") as archive:
        archive.writestr("day/log.gpx", "wrong")
    tasks.uploaded_photos(tmp_path)
    again = io.BytesIO(b"right")
    again.name = "log.gpx"
    tasks.replace_uploads([again], tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*.gpx")] == ["right"]
