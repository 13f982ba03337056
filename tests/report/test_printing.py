import io
import subprocess
import zipfile

import numpy as np
import pytest
import shapely
from lxml import etree
from PIL import Image

from streetsense.report.document import Document, Pictures
from streetsense.report.files import document_bytes
from streetsense.report.maps.locators import locator_map
from streetsense.report.maps.paper_maps import Atlas
from streetsense.report.maps.sheets import Sheet
from streetsense.study.writing import update_study
from tests.support.planted import sites_study, table_study
from tests.support.street_cities import site_table, street_lines, street_study


def red_map(folder, sites):
    """Every site is at the dark red end of the scale. The legend, which also has red, is taken off."""
    study = table_study(folder / "town", sites, safe=np.random.default_rng(0).uniform(0, 1, sites))
    drawn = Atlas(study).main_map(study.sites["safe"], study.describe("safe"), None, None)
    svg = etree.fromstring(drawn.content)
    del svg[1:]
    return Document("Map", "", [Pictures([type(drawn)(etree.tostring(svg), "svg", drawn.aspect, "")], 170)])


def red_pixels(image):
    red, green, _ = np.moveaxis(np.asarray(Image.open(image).convert("RGB"), dtype=int), 2, 0)
    return (red - green > 100).sum()


def in_poppler(pdf):
    done = subprocess.run(["pdftoppm", "-r", "80", "-singlefile"], input=pdf, capture_output=True, check=True)
    return io.BytesIO(done.stdout)


@pytest.mark.parametrize("sites", [900, 3100], ids=["dots", "squares"])
def test_maps_are_drawn_in_the_pdf_and_in_word(tmp_path, sites):
    document = red_map(tmp_path, sites)
    assert red_pixels(in_poppler(document_bytes(document, ".pdf"))) > 8 * sites
    word = zipfile.ZipFile(io.BytesIO(document_bytes(document, ".docx")))
    assert red_pixels(word.open("word/media/image1.png")) > 8 * sites


@pytest.mark.browser
@pytest.mark.parametrize("sites", [900, 3100], ids=["dots", "squares"])
def test_the_printed_web_page_has_its_map_in_poppler(browser, tmp_path, sites):
    with browser.new_page() as page:
        page.set_content(document_bytes(red_map(tmp_path, sites), ".html").decode())
        assert red_pixels(in_poppler(page.pdf(format="A4"))) > 8 * sites


def test_the_scale_bar_is_true_and_north_is_up(tmp_path):
    study = table_study(tmp_path / "town", 300, safe=np.zeros(300))
    sheet = Sheet(study.xy, 174, 120)
    length, label = sheet.scale_bar
    south, north = study.sites["lat"].argmin(), study.sites["lat"].argmax()
    metres = (study.sites["lat"][north] - study.sites["lat"][south]) * 110_860  # a degree at 30.6° north
    drawn = sheet.placed(study.xy)[south, 1] - sheet.placed(study.xy)[north, 1]
    assert drawn / length * float(label.removesuffix(" m")) == pytest.approx(metres, rel=0.005)


def test_a_schemes_map_names_the_streets_around_it_and_draws_no_boundary(tmp_path):
    lines = [[(0, 0), (300, 0)], [(150, 0), (150, 250)], [(5000, 0), (5300, 0)]]
    streets = street_lines(lines, name=["解放大道 <&>", "Mill Lane", "Far Road"])
    sites = site_table([(x, 1) for x in range(10, 300, 20)], safe=5.0)
    study = street_study(tmp_path / "town", sites, streets)
    drawn = locator_map(Atlas(study), streets.geometry[0], 72, 72)
    names = {"解放大道 <&>", "Mill Lane", "50 m", "N", "This scheme"}
    assert set(etree.fromstring(drawn.content).itertext()) == names

    wards = street_lines([shapely.box(-50, -50, 100, 80), shapely.box(100, -50, 400, 80)], name=["A", "B"])
    assert locator_map(Atlas(update_study(study, areas=wards)), streets.geometry[0], 72, 72) == drawn


def test_a_map_with_no_street_name_near_has_degrees_and_the_other_schemes(tmp_path):
    """The study has a named street, but it is far from this site."""
    streets = street_lines([[(5000, 0), (5300, 0)]], name=["Far Road"])
    sites = site_table([(0, 0), (300, 100), *((x, 1) for x in range(5010, 5300, 20))], safe=5.0)
    here, other = shapely.points(sites[["lon", "lat"]].head(2).to_numpy())
    atlas = Atlas(street_study(tmp_path / "town", sites, streets))
    drawn = locator_map(atlas, here, 174, 80, others={"7": other, "8": streets.geometry[0]})
    texts = set(etree.fromstring(drawn.content).itertext())
    assert {"4.9°", "52.4°", "7", "Other scheme"} <= texts
    assert "8" not in texts


def texts_of(drawn):
    return set(etree.fromstring(drawn.content).itertext())


def test_a_lone_schemes_map_reaches_the_nearest_town_and_marks_its_own_scheme_largest(tmp_path):
    degrees = [(-43.414, -22.835 - 0.02 * n) for n in range(10)]
    here, other = shapely.points(degrees[:2])
    atlas = Atlas(sites_study(tmp_path / "rio", degrees))
    drawn = locator_map(atlas, here, 70, 70, number="1", others={"2": other}, may_inset=True)
    assert {"Nilópolis", "Place names: GeoNames, CC BY"} <= texts_of(drawn)
    discs = etree.fromstring(drawn.content).iterfind(".//{*}circle[@stroke='#fff']")
    radii = {disc.getnext().text: float(disc.get("r")) for disc in discs}
    assert radii["1"] > radii["2"]


def test_a_schemes_map_is_no_wider_than_the_study_and_credits_no_name_that_it_lacks(tmp_path):
    degrees = [(0.117, 52.2 + 0.001 * n) for n in range(7)]
    study = sites_study(tmp_path / "centre", degrees)
    one_spot = {"A": study.xy[0], "B": study.xy[0] + 1}
    texts = texts_of(locator_map(Atlas(study), shapely.Point(degrees[0]), 174, 70, viewpoints=one_spot))
    assert "50 m" in texts
    assert not {"A", "B", "Place names: GeoNames, CC BY"} & texts
