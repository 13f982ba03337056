import logging
import os
import socket
import traceback
from datetime import date

import geopandas as gpd
import httpx2
import pandas as pd
import pytest
import shapely

from streetsense.cli import main
from streetsense.errors import InputError, ServiceError
from streetsense.imagery.panorama import is_panorama
from streetsense.imagery.photos import open_photo
from streetsense.imagery.providers import mapillary, panoramax, web
from streetsense.imagery.providers.choosing import Wanted, season_months
from streetsense.imagery.providers.collecting import PROVIDERS, THINNED, collect_photos
from streetsense.imagery.providers.provider import Period
from streetsense.study.intake.manifest import read_manifest
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from tests.support.fake_services import KEY, Shot, place, serving_town

CATALOGUES = ["panoramax", "mapillary", "kartaview"]
# The sampling points are 20, 60, ... 380 m along the street.
STOPS = range(20, 400, 40)


@pytest.fixture(autouse=True)
def town(monkeypatch, tmp_path):
    with serving_town() as town:
        for name, value in town.environment.items():
            monkeypatch.setenv(name, value)
        town.shots = [Shot(f"s{east}", east) for east in STOPS]
        yield town


@pytest.fixture
def collect(town, tmp_path):
    def collect(name="panoramax", *, key=KEY, stops=STOPS, **wanted):
        points = pd.DataFrame([place(east) for east in stops], columns=["lon", "lat"])
        with web.Web(name, f"{town.url}/{name}", pause=collect.pauses.append) as service:
            provider = PROVIDERS[name](service, key=key)
            done = collect_photos(
                provider, points, tmp_path / "out", spacing_metres=40, wanted=Wanted(**wanted)
            )
        collect.outcomes = done.coverage["outcome"].tolist()
        return pd.read_csv(done.manifest)

    collect.pauses = []
    return collect


@pytest.mark.parametrize("name", CATALOGUES)
def test_the_best_photo_at_each_point_with_its_credit(town, collect, tmp_path, name):
    town.shots = [
        *(Shot("old", 20, taken="2019-06-01T10:00:00"), Shot("new", 28), Shot("new-but-far", 20, 15)),
        *(Shot("flat", 60), Shot("round", 66, panorama=True, taken="2020-06-01T10:00:00")),
        *(Shot("bare", 100, bare=True), Shot("next-street", 140, 35)),
    ]
    assert collect(name, stops=[20, 60, 100, 140])["source_id"].tolist() == ["new", "round", "bare"]
    assert collect.outcomes == ["collected"] * 3 + ["no imagery"]
    manifest = read_manifest(tmp_path / "out" / "manifest.csv")
    first = manifest.iloc[0]
    assert (first["lon"], first["lat"]) == pytest.approx(place(28), abs=1e-7)
    assert (first["heading"], first["sequence"], str(first["date"])) == (90, "drive", "2023-06-15 10:00:00")
    credits_ = {
        "panoramax": "mapper on Panoramax, etalab-2.0",
        "mapillary": "mapper on Mapillary, CC BY-SA",
        "kartaview": "A contributor on KartaView, CC BY-SA 4.0",
    }
    assert first["credit"] == credits_[name]
    photos = [open_photo(tmp_path / "out" / file, shortest_side=64) for file in manifest["file"]]
    assert [is_panorama(photo) for photo in photos] == [False, True, False]


@pytest.mark.parametrize("name", ["panoramax", "mapillary"])
def test_a_full_answer_is_split_until_nothing_is_held_back(town, collect, monkeypatch, name):
    monkeypatch.setattr({"panoramax": panoramax, "mapillary": mapillary}[name], "LIMIT", 12)
    town.shots = [Shot(f"s{east}", east) for east in range(0, 400, 4)]
    assert collect(name)["source_id"].tolist() == [f"s{east}" for east in STOPS]


@pytest.mark.parametrize("name", ["mapillary", "kartaview"])
def test_a_question_that_fails_for_its_size_is_narrowed(town, collect, name):
    town.shots, town.too_dense = (
        [Shot(f"s{east}", east) for east in range(0, 400, 4)],
        12 if name == "mapillary" else 6,
    )
    assert collect(name)["source_id"].tolist() == [f"s{east}" for east in STOPS]
    assert not collect.pauses


def test_kartaview_reads_every_page(town, collect):
    town.shots = [*(Shot(f"s{n}", 20, 10) for n in range(160)), Shot("best", 20)]
    assert collect("kartaview", stops=[20])["source_id"].tolist() == ["best"]


def test_season_and_dates(town, collect):
    days = ["2023-01-15", "2023-07-01", "2018-07-01", "2023-08-31"]
    town.shots = [Shot(day, east, taken=f"{day}T23:00:00") for day, east in zip(days, STOPS, strict=False)]
    town.shots.append(Shot("undated", 180, bare=True))
    kept = collect(months=season_months("summer", 48), period=Period(date(2020, 1, 1), date(2023, 8, 31)))
    assert kept["source_id"].tolist() == ["2023-07-01", "2023-08-31"]
    assert season_months("summer", -33) == (12, 1, 2)


def test_close_frames_of_one_drive_are_thinned(town, collect):
    town.shots = [Shot("a", 38), Shot("b", 42), Shot("c", 118), Shot("d", 122, drive="another")]
    assert collect(stops=[20, 60, 100, 140])["source_id"].tolist() == ["a", "c", "d"]
    assert collect.outcomes[1] == THINNED


def test_failure_is_not_no_imagery_and_only_it_is_tried_again(town, collect):
    town.shots = [Shot("fine", 20), Shot("broken", 60), Shot("gone", 100), Shot("spare", 105)]
    answers = {"/pictures/broken": (200, b"<html>"), "/pictures/gone": (404, b"")}
    town.interfere = lambda path, _: answers.get(path)
    assert collect(stops=[20, 60, 100, 140])["source_id"].tolist() == ["fine", "spare"]
    assert collect.outcomes == ["collected", "failed", "collected", "no imagery"]
    answers.clear()
    town.requests.clear()
    assert collect(stops=[20, 60, 100, 140])["source_id"].tolist() == ["fine", "broken", "spare"]
    assert [path for path, _, _ in town.requests] == ["/panoramax/search", "/pictures/broken"]


@pytest.mark.parametrize("name", CATALOGUES)
def test_a_page_of_html_is_a_failure(town, collect, name):
    town.interfere = lambda *_: (200, b"<html>Maintenance</html>")
    collect(name)
    assert set(collect.outcomes) == {"failed"}


def test_throttling_is_waited_out(town, collect):
    answers = [(403, {"error": {"code": 4}}), (429, b"", {"Retry-After": 30})]
    town.interfere = lambda *_: answers and answers.pop()
    assert len(collect("mapillary", stops=[20])) == 1
    assert collect.pauses[0] == 30
    assert len(collect.pauses) == 2


@pytest.mark.parametrize(
    ("answer", "most"),
    [((429, b""), 16), ((429, b"", {"Retry-After": 3600}), 4), ((503, b""), 130), ((500, b""), 130)],
)
def test_a_service_that_is_down_gets_a_bounded_number_of_requests(town, collect, answer, most):
    town.interfere = lambda *_: answer
    with pytest.raises(ServiceError, match="again later"):
        collect(stops=range(20, 40_000, 40))
    assert len(town.requests) <= most


def test_baidu_takes_four_views_and_no_panorama_twice(town, collect):
    town.shots = [Shot("one", 40)]
    assert collect("baidu", stops=[20, 60, 100])["heading"].tolist() == [0, 90, 180, 270]
    assert collect.outcomes == ["collected", THINNED, "no imagery"]
    with pytest.raises(InputError, match="does not say when"):
        collect("baidu", months=(6,))


@pytest.mark.parametrize("name", ["mapillary", "baidu"])
def test_keys_reach_only_the_service(town, collect, tmp_path, caplog, name):
    caplog.set_level(logging.DEBUG)
    wrong = "wrong-secret-key"
    with pytest.raises(InputError, match="check the key") as raised:
        collect(name, key=wrong)
    assert len(town.requests) <= 16
    assert len(collect(name, stops=[20, 140]))
    files = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"secret-key" not in files
    assert "secret-key" not in caplog.text + "".join(traceback.format_exception(raised.value))
    assert not any("Authorization" in headers for path, _, headers in town.requests if "pictures" in path)


@pytest.mark.parametrize("name", ["panoramax", "kartaview"])
def test_a_refusal_by_a_keyless_service_does_not_blame_a_key(town, collect, name):
    town.interfere = lambda *_: (403, b"")
    with pytest.raises(ServiceError, match="needs no key"):
        collect(name)
    assert town.requests[0][2]["User-Agent"].startswith("StreetSense/")


@pytest.mark.parametrize(("dead", "alive"), [("stored", "served"), ("served", "stored")])
def test_kartaview_uses_the_address_that_works(town, collect, dead, alive):
    lon, lat = place(20)
    links = {"fileurlProc": f"{town.url}/pictures/stored", "imageProcUrl": f"{town.url}/pictures/served"}
    listing = {"result": {"data": [{"id": "1", "lng": lon, "lat": lat} | links]}}
    answers = {"/kartaview/photo/": (200, listing), f"/pictures/{dead}": (502, b"")}
    town.interfere = lambda path, _: answers.get(path)
    assert collect("kartaview", stops=[20])["url"].tolist() == [f"{town.url}/pictures/{alive}"]
    assert not town.asked("/pictures/stored") or alive == "stored"


def test_a_socks_proxy_is_tried_and_an_unknown_kind_is_named(collect, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socket.socket() as stopped:
        stopped.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{stopped.getsockname()[1]}")
        collect(stops=[20])
        assert collect.outcomes == ["failed"]
        assert len(collect.pauses) == web.ATTEMPTS - 1
        monkeypatch.setenv("ALL_PROXY", os.environ["ALL_PROXY"].replace("socks5", "socks4"))
        with pytest.raises(InputError, match="proxy setting"):
            collect(stops=[20])


def test_a_link_to_another_local_server_is_not_followed(town, collect):
    with serving_town() as neighbour:
        town.interfere = lambda path, _: "pictures" in path and (302, b"", {"Location": neighbour.url + path})
        collect(stops=[20])
    assert collect.outcomes == ["failed"]
    assert not neighbour.requests


def test_which_addresses_count_as_public():
    refused = [
        "http://example.org/a",
        "https://localhost/a",
        "https://10.0.0.1/",
        "https://[::1]/",
        "https://nas/",
    ]
    assert not any(web.is_public(httpx2.URL(url)) for url in refused)
    assert web.is_public(httpx2.URL("https://example.org/a"))


def test_an_oversized_answer_is_dropped(collect, monkeypatch):
    monkeypatch.setattr(web, "MAX_ANSWER_BYTES", 100)
    collect(stops=[20])
    assert collect.outcomes == ["failed"]


def test_a_folder_with_other_files_is_left_alone(collect, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "manifest.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        collect()


@pytest.mark.model
@pytest.mark.slow
def test_from_street_lines_to_a_study(town, tmp_path, home):
    lines = [shapely.LineString([place(0, north), place(160, north)]) for north in (0, 200)]
    roads = gpd.GeoDataFrame(
        {"name": ["Rue A", "A1"], "highway": ["residential", "motorway"]}, geometry=lines, crs=4326
    )
    roads.to_file(tmp_path / "roads.geojson")
    town.shots = [Shot("a", 20), Shot("b", 60, panorama=True), Shot("c", 100), Shot("motorway", 20, 200)]
    command = ["collect", "--streets", str(tmp_path / "roads.geojson"), "--out", "paris", "--no-analyses"]
    town.interfere = lambda path, _: path == "/pictures/c" and (404, b"")
    assert main(command) == 0
    assert open_study("paris").skipped["reason"][0] == "failed: Panoramax answered with error 404"
    town.interfere = lambda *_: None
    update_study(study := open_study("paris"), streets=study.streets.assign(name="Rue B"))
    # Only the same request may complete the study, and only once.
    assert [main([*command, "--season", "summer"]), main(command), main(command)] == [2, 0, 2]
    study = open_study("paris")
    assert study.photos.groupby("site").size().tolist() == [1, 4, 1]
    assert set(study.photos["credit"]) == {"mapper on Panoramax, etalab-2.0"}
    assert all((study.folder / path).is_file() for path in study.photos["path"])
    assert study.skipped[["file", "reason"]].to_numpy().tolist() == [["point 3", "no imagery"]]
    assert study.streets["name"].tolist() == ["Rue B"]
    assert not any((home / "downloads").iterdir())
    assert not town.asked("/overpass")
    # A new collection brings its own streets, which may reach further than the earlier ones.
    assert main([*command, "--overwrite"]) == 0
    assert open_study("paris").streets["name"].tolist() == ["Rue A"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--box", "2.36,48.85,2.35,48.86"], "west, south, east, north"),
        (["--box", "0,40,10,50"], "above the limit"),
        (["--box", "2.35,48.85,2.36,48.86", "--provider", "mapillary"], "MAPILLARY_TOKEN"),
        (["--box", "2.35,48.85,2.36,48.86", "--since", "01/02/2024"], "year first"),
        ([], "Say where"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_sent(town, capsys, monkeypatch, options, reason):
    monkeypatch.delenv("MAPILLARY_TOKEN", raising=False)
    assert main(["collect", "--out", "paris", *options]) == 2
    assert reason in capsys.readouterr().err
    assert not town.requests
