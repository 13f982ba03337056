"""Whole jobs across the analysing views, on a laptop's screen."""

import json
import re
import shutil
from urllib.parse import parse_qs, urlsplit

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from PIL import Image

from streetsense.dashboard.panels.layout_views import PHOTOS_BESIDE
from streetsense.dashboard.shell.navigation import MENU
from streetsense.study.store import open_study
from tests.support.browser import Visit, serving
from tests.support.photo_files import drawn_scene, save_located
from tests.support.planted import HOSTILE
from tests.support.views import grid_town

pytestmark = pytest.mark.browser


@pytest.fixture
def planner(browser, dashboard):
    with Visit(browser, dashboard.url, width=1280, height=800) as visit:
        yield visit
        assert visit.errors == []


def address(visit):
    return {key: texts[-1] for key, texts in parse_qs(urlsplit(visit.page.url).query).items()}


def says(visit, words):
    visit.page.get_by_text(words).filter(visible=True).first.wait_for()
    visit.settle()


def upload(visit, *paths):
    visit.page.locator("input[type=file]").set_input_files(paths)


def saved(visit, button, folder):
    with visit.page.expect_download() as started:
        visit.page.get_by_role("button", name=button).filter(visible=True).first.click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def download(visit, choice, folder):
    visit.page.get_by_role("button", name="Download").last.click()
    path = saved(visit, choice, folder)
    visit.page.keyboard.press("Escape")
    return path


def draw(visit, *corners):
    """Drag through these fractions of the first plot."""
    plot = visit.page.locator(".nsewdrag").first
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    for number, (x, y) in enumerate(corners):
        visit.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        if number == 0:
            visit.page.mouse.down()
    visit.page.mouse.up()


def test_a_town_s_clusters_and_districts_survive_back_other_pages_and_a_reload(planner, dashboard, tmp_path):
    grid_town(dashboard.home / "studies" / "grid_town")
    page = planner.page
    planner.open("clusters?study=grid_town&neighbours=6")
    assert "Safe scores cluster" in planner.text
    planner.click_map()
    says(planner, "Unsafe among unsafe. Safe")
    draw(planner, (0.01, 0.99), (0.45, 0.5))
    says(planner, "sites selected in the plot")
    file = download(planner, "CSV", tmp_path)
    table = pd.read_csv(file)
    assert table.loc[112, "cluster"] == "Unsafe among unsafe"
    assert "neighbours-6" in file.name
    assert "neighbours=6" in table.loc[0, "streetsense_settings"]
    assert table.loc[0, "whose_view"].startswith("Whose view: ")
    plot = page.locator(".js-plotly-plot").bounding_box()
    assert Image.open(saved(planner, "Save picture", tmp_path)).height > 2 * plot["height"] + 100

    found, chosen = page.locator(".ss-finding").inner_text(), address(planner)
    planner.choose("Measure", "Greenery")
    assert page.locator(".ss-finding").inner_text() != found
    page.go_back()
    says(planner, "sites selected in the plot")

    planner.follow("Drivers", "Place by place")
    says(planner, "The effect of Greenery varies")
    area = page.locator(".ss-map").bounding_box()
    tooltip = page.locator(".ss-tooltip").filter(has_text="Ten percentage points more greenery goes with +")
    for nudge in range(60):
        page.mouse.move(area["x"] + area["width"] * 0.7, area["y"] + area["height"] / 2 + nudge)
        page.wait_for_timeout(300)
        if tooltip.count():
            break
    assert "points of Safe score here" in tooltip.inner_text(timeout=1000)
    assert "gvi_coefficient" in gpd.read_file(download(planner, "GeoPackage", tmp_path))

    planner.follow("Compare", "Ranking")
    says(planner, "no districts or streets yet")
    shapes = {
        "Rest": shapely.box(29.99, -0.01, 30.01, 0.01),
        HOSTILE: shapely.box(29.9975, -0.0025, 30.0025, 0.0025),
    }
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
        for name, shape in shapes.items()
    ]
    (tmp_path / "wards.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    upload(planner, tmp_path / "wards.geojson")
    page.get_by_role("button", name="Use this layer").click()
    says(planner, "225 of 225 sites belong to these districts")
    assert "worse than average" in page.get_by_role("row").filter(has_text=HOSTILE).inner_text()
    planner.follow(HOSTILE)
    assert (page.locator("h1").inner_text(), address(planner)["district"]) == ("Map", HOSTILE)
    assert "is not here" not in planner.text
    assert page.locator("a[href^=javascript]").count() == 0

    planner.follow("Studies")
    planner.click_map()
    page.wait_for_url("**/map?*")
    planner.settle()
    assert (page.locator("h1").inner_text(), address(planner)["site"]) == ("Map", "112")
    page.go_back()
    says(planner, "Grid town has 225 sites")

    planner.follow("Clusters")
    page.reload()
    says(planner, "sites selected in the plot")
    assert (page.locator(".ss-finding").inner_text(), address(planner)) == (found, chosen)


@pytest.mark.model
def test_a_photo_is_scored_kept_and_placed_among_its_look_alikes(planner, dashboard, shared_data, tmp_path):
    page, photo = planner.page, open_study("linz").photos.query("included").iloc[0]
    original = shared_data / "cities" / "linz" / photo["file"]
    drawn_scene().save(tmp_path / "pattern.png")
    (tmp_path / "broken.jpg").write_bytes(b"not a photo")
    planner.open("score_a_photo?study=linz")
    assert "For example, this photo of Linz" in planner.text
    upload(planner, tmp_path / "pattern.png", tmp_path / "broken.jpg")
    says(planner, "gets no score")
    assert "broken.jpg cannot be read" in planner.text

    planner.open("score_a_photo?study=linz")
    upload(planner, save_located(Image.open(original), tmp_path / "**mine**.jpg", 48.3, 14.3))
    says(planner, "This photo scores")
    assert float(page.locator(".ss-bars strong").first.inner_text()) == pytest.approx(photo["safe"], abs=0.6)
    assert all(words in planner.text for words in ("percentile within Linz", "**mine**.jpg", "checklist"))
    for tab, words in {
        "Safety criteria": "Signs of",
        "Similar places": "most like",
        "Scoring methods": "Only K-NN",
        "Keep it": "A copy of",
    }.items():
        page.get_by_role("tab", name=tab).click()
        says(planner, words)
    assert not (dashboard.home / "studies" / "my walk").exists()
    planner.choose("Your study", "my walk")
    for words in ("Added to my walk", "my walk has these photos already"):
        page.get_by_role("button", name="Add to the study").click()
        says(planner, words)
    assert open_study(dashboard.home / "studies" / "my walk").sites["lat"].tolist() == pytest.approx([48.3])

    planner.follow("Street types")
    assert page.locator(".imagelayer image").count() == PHOTOS_BESIDE
    page.get_by_role("button", name="Your photo").click()
    upload(planner, next((shared_data / "cities" / "salzburg" / "images").iterdir()))
    says(planner, "Linz: 12 sites chosen")
    assert page.locator(".annotation-text", has_text="Your photo").count() == 1
    page.keyboard.press("Escape")
    draw(planner, (0.15, 0.01), (0.5, 0.01), (0.5, 0.99), (0.15, 0.99))
    says(planner, "Clear the selection")
    chosen = int(re.search(r"Linz: (\d+) sites chosen", planner.text)[1])
    assert 20 < chosen < 220
    assert f"of the {chosen} chosen photos" in planner.text
    tile = page.locator(".imagelayer image").nth(10)
    tile.hover(force=True)
    page.get_by_text("Open on the map", exact=True).wait_for()
    # A press of 80 ms straight after a move is the click that Plotly loses by itself.
    box = tile.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x - 3, y)
    page.mouse.click(x, y, delay=80)
    page.wait_for_url("**/map?study=linz&site=*")

    planner.settle()
    planner.follow("Score a photo")
    assert "This photo scores" in planner.text
    upload(planner, shutil.copy(original, tmp_path / "after.jpg"))
    says(planner, "no detectable change")
    assert planner.text.count("no detectable change") == 6


def test_a_cold_server_with_no_model_opens_a_deep_link_and_every_entry_on_a_phone(browser, tmp_path):
    offline = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "STREETSENSE_CACHE": str(tmp_path / "cache"),
    }
    drawn_scene().save(tmp_path / "photo.png")
    with (
        serving(tmp_path, environment=offline) as server,
        Visit(browser, server.url, width=360, height=740) as visit,
    ):
        visit.open("score_a_photo")
        upload(visit, tmp_path / "photo.png")
        assert "download" in visit.page.get_by_test_id("stAlertContentError").inner_text()
        for entry in [entry for entry in MENU if entry != "Score a photo"]:
            visit.follow(entry)
            assert visit.page.locator(".ss-menu [aria-current=page]").inner_text() == entry
            assert visit.page.get_by_test_id("stAlertContentError").count() == 0, entry
            assert visit.page.get_by_test_id("stMain").evaluate(
                "main => main.scrollWidth <= main.clientWidth"
            ), entry
        assert visit.errors == []
