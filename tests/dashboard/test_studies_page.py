import shutil
import zipfile

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from streetsense.study.managing import rename_study
from streetsense.study.store import open_study
from streetsense.system.jobs import forget_job, list_jobs
from tests.support.browser import Visit
from tests.support.fake_services import KEY, Shot, place, serving_town

pytestmark = pytest.mark.browser


def upload(visit, *paths):
    visit.page.locator("input[type=file]").set_input_files(paths)
    visit.page.get_by_text(paths[0].name).first.wait_for()
    visit.settle()


def fill(visit, label, text):
    visit.page.get_by_label(label, exact=True).fill(text)
    visit.page.keyboard.press("Tab")
    visit.settle()


def press(visit, name, *, until=None, role="button"):
    visit.page.get_by_role(role, name=name).last.click()
    if until:
        visit.page.get_by_text(until).filter(visible=True).first.wait_for()
    else:
        visit.settle()


@pytest.fixture(scope="module")
def town():
    with serving_town() as town:
        yield town


@pytest.fixture
def server_environment(town):
    """The providers are all on loopback."""
    return town.environment


@pytest.fixture(autouse=True)
def no_jobs_left(dashboard, home, monkeypatch):
    monkeypatch.setenv("STREETSENSE_HOME", str(dashboard.home))
    yield
    for job in list_jobs():
        forget_job(job)


def test_a_table_is_imported_joined_exported_renamed_and_deleted(visit, dashboard, tmp_path):
    (tmp_path / "survey.csv").write_text(
        "Survey\nid;lat;lon;noise\n01;48,1;14,1;61,5\n02;48,2;14,2;55\n03;0;0;1\n"
    )
    (tmp_path / "rents.csv").write_text("id,rent\n02,9\n")
    visit.open("studies?view=new&from=table")
    upload(visit, tmp_path / "survey.csv")
    visit.page.get_by_text("Left out 1 row with coordinates at 0, 0").wait_for()
    fill(visit, "Name of the study", "boston")
    press(visit, "Import", until="There is a study called boston already")
    fill(visit, "Name of the study", "Survey")
    press(visit, "Import", until="Imported Survey")

    press(visit, "Join a table", role="tab")
    upload(visit, tmp_path / "rents.csv")
    press(visit, "Add to the study", until="Added rent")
    # A job that ends runs the page again, and Streamlit then forgets a download that was being clicked.
    expect(visit.page.get_by_role("button", name="Cancel", exact=True)).to_have_count(0, timeout=180_000)
    visit.settle()
    press(visit, "Export", role="tab", until="A backup for me")
    visit.settle()
    press(visit, "Sites")
    with visit.page.expect_download() as download:
        press(visit, "CSV, for a spreadsheet")
    sites = pd.read_csv(download.value.path(), dtype={"site": str}).fillna(0)
    assert sites[["site", "noise", "rent"]].to_numpy().tolist() == [["01", 61.5, 0], ["02", 55, 9]]
    visit.page.keyboard.press("Escape")

    press(visit, "Remove", role="tab")
    visit.page.get_by_role("combobox", name="Columns").click()
    visit.page.get_by_role("option", name="rent").click()
    visit.page.keyboard.press("Escape")
    visit.settle()
    press(visit, "Remove for good", until="Removed rent")
    assert "rent" not in open_study("Survey").sites

    press(visit, "Rename or delete", role="tab")
    fill(visit, "New name", "Noise")
    press(visit, "Rename", until="Renamed to Noise")
    visit.settle()
    # Renamed elsewhere, the study is missed rather than replaced by another. Damaged, it can be deleted.
    rename_study("Noise", "Elsewhere")
    press(visit, "Rename", until="There is no study 'Noise' any more")
    (rename_study("Elsewhere", "Noise").folder / "study.json").write_text("{")
    visit.page.reload()
    visit.page.get_by_text("is missing or damaged").wait_for()
    press(visit, "Delete")
    assert (dashboard.home / "studies" / "Noise").exists()
    press(visit, "Delete for good", until="Deleted Noise")
    assert not any((dashboard.home / "studies").iterdir())


def test_a_zip_builds_though_cancelled_and_its_tab_closed(browser, visit, dashboard, shared_data, tmp_path):
    source = shared_data / "four_headings" / "hangzhou"
    listed = pd.read_csv(source / "manifest.csv").head(4)
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("trip/manifest.csv", listed.to_csv(index=False))
        for file in listed["file"]:
            archive.write(source / file, f"trip/{file}")
    with Visit(browser, dashboard.url) as first:
        first.open("studies?view=new&from=photos")
        upload(first, tmp_path / "photos.zip")
        fill(first, "Name of the study", "Trip")
        first.page.get_by_role("button", name="Build").click()
        press(first, "Cancel", until="Cancelled")
        press(first, "Resume", until="Cancel")
        first.page.get_by_role("progressbar").wait_for()
    visit.open("studies")
    visit.page.get_by_text("4 photos at 1 site").wait_for()
    assert not any((dashboard.home / "uploads").iterdir())
    study = open_study("Trip")
    assert all((study.folder / path).is_file() for path in study.photos["path"])
    shutil.rmtree(study.folder)


def test_streets_are_fetched_only_if_ticked_and_a_failed_fetch_keeps_the_study(visit, town, tmp_path):
    sites = pd.DataFrame([place(east, 3) for east in range(10, 400, 20)], columns=["lon", "lat"])
    sites.assign(noise=range(len(sites))).to_csv(tmp_path / "rue.csv", index=False)
    visit.open("studies?view=new&from=table")
    upload(visit, tmp_path / "rue.csv")
    tick = "Also get the streets from OpenStreetMap"
    assert not visit.page.get_by_role("checkbox", name=tick).is_checked()
    visit.page.get_by_text(tick).click()
    fill(visit, "Name of the study", "Rue")
    town.interfere = lambda path, _: path.endswith("interpreter") and (400, b"")
    press(visit, "Import", until="Try again")
    town.interfere = lambda *_: None
    assert (len(open_study("Rue").sites), open_study("Rue").streets) == (len(sites), None)
    press(visit, "Try again", until="Rue now has")
    assert "Rue A" in set(open_study("Rue").streets["name"])


def test_an_area_is_collected_and_the_key_is_kept_nowhere(visit, dashboard, town, tmp_path):
    town.shots = [Shot("a", 20), Shot("b", 60)]
    street = shapely.LineString([place(0), place(120)])
    gpd.GeoDataFrame(geometry=[street], crs=4326).to_file(tmp_path / "street.geojson")
    visit.open("studies?view=new&from=area")
    visit.page.get_by_text("Street lines").click()
    visit.choose("Photos from", "Mapillary")
    upload(visit, tmp_path / "street.geojson")
    fill(visit, "Your Mapillary key", KEY)
    fill(visit, "Name of the study", "Paris")
    press(visit, "Collect and build", until="2 of 3 points have a photo; no imagery: 1")
    assert len(open_study("Paris").sites) == 2
    files = [path for path in dashboard.home.rglob("[!.]*") if path.is_file()]
    assert not any(b"secret-key" in path.read_bytes() for path in files)
