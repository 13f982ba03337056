import csv
import io
import json
import re
import subprocess
from html.parser import HTMLParser

import docx
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import streetsense as ss
from streetsense.cli import main
from streetsense.planning.choices import set_choice, set_note
from streetsense.planning.works import study_works
from streetsense.report.brief import plan_report
from streetsense.report.document import Heading, Pictures, Table
from streetsense.report.files import document_bytes
from streetsense.study.writing import update_study
from tests.support.planted import HOSTILE, green_city, photo_study, table_study
from tests.support.street_cities import street_city, street_lines


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def text_of(report):
    return Page(document_bytes(report, ".html").decode()).text


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("brief")
    Image.new("RGB", (320, 240), (200, 30, 30)).save(folder / "red.jpg")
    photos = green_city(300, bare_around=(200, -200)).assign(
        path=str(folder / "red.jpg"),
        credit=f"By {HOSTILE}",
        url="javascript:alert(1)",
        date=pd.date_range("2021-03-04", periods=300),
    )
    whole = gpd.GeoSeries.from_xy(photos["lon"], photos["lat"]).union_all().envelope
    areas = gpd.GeoDataFrame({"name": [f"=Ward {HOSTILE}"]}, geometry=[whole], crs=4326)
    return photo_study(folder / "city", photos, name=HOSTILE, credits_=f"Thanks {HOSTILE}", areas=areas)


@pytest.fixture(scope="module")
def plan(study):
    return ss.plan(study, budget=90_000, costs=study_works(study).assign(unit="each", unit_cost=10_000.0))


@pytest.fixture(scope="module")
def report(study, plan):
    return plan_report(study, plan.details)


@pytest.fixture(scope="module")
def page(report):
    return Page(document_bytes(report, ".html").decode())


@pytest.mark.slow
def test_the_report_states_the_studys_own_findings(study, page):
    assert f"The middle site scores {study.sites['safe'].median():.1f} for “safe”" in page.text
    assert "Trees: where there is more, the “safe” score is higher" in page.text
    assert "between 4 March 2021 and 28 December 2021" in page.text
    for part in (
        "Moran's I",
        "each region",
        "not how much crime",
        "synthetic",
        "No gain in score is promised",
    ):
        assert part in page.text
    assert re.findall(r"(\w[\w ]*): left out", page.text) == ["Road classes"]


@pytest.mark.slow
def test_the_programme_adds_up_and_each_scheme_has_its_page(plan, report):
    tables = [block for block in report.blocks if isinstance(block, Table) and block.has_total]
    *rows, total = tables[0].rows
    costs = [float(row[-1].replace(",", "")) for row in rows]
    assert costs == pytest.approx(plan.table["cost"].tolist(), abs=0.51)
    assert float(total[-1].replace(",", "")) == pytest.approx(sum(costs), abs=len(costs))
    assert 0 < sum(costs) <= 90_000 + len(costs)
    headings = [block.text for block in report.blocks if isinstance(block, Heading) and block.level == 1]
    schemes = [f"{row.rank}. {row.name}" for row in plan.table.itertuples()]
    assert headings[1:] == ["The programme", *schemes, "The wider picture", "Method and limits"]


@pytest.mark.slow
def test_unproven_schemes_of_lone_sites_are_given_no_certainty_and_no_length(plan, page):
    assert "worse" not in set(plan.table["standing"])
    assert "but that is not proven" in page.text
    assert not re.search(r"of the time|usually be chosen|do not explain|\d m of street", page.text)


@pytest.mark.slow
def test_the_summary_is_one_page(report):
    pdf = document_bytes(report, ".pdf")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    assert text.decode().split("\f")[1].startswith("Where the schemes are")


@pytest.mark.slow
def test_the_report_needs_no_network_and_credits_every_photo(plan, report, page):
    assert not [attributes for _, attributes in page.tags if "href" in attributes]
    assert not re.search(r"url\(|@import", page.text)
    assert all(attributes["src"].startswith("data:") for _, attributes in page.tags if "src" in attributes)
    pictures = [picture for block in report.blocks if isinstance(block, Pictures) for picture in block.items]
    photos = [picture for picture in pictures if picture.kind == "jpeg"]
    assert len(photos) > len(plan.table)
    for photo in photos:
        assert photo.credit == f"By {HOSTILE}"
        assert Image.open(io.BytesIO(photo.content)).getpixel((5, 5)) == pytest.approx((200, 30, 30), abs=6)


@pytest.mark.slow
def test_names_and_credits_stay_text(page):
    assert "script" not in [tag for tag, _ in page.tags]
    for text in (f"=Ward {HOSTILE}", f"By {HOSTILE}", f"Thanks {HOSTILE}", f"{HOSTILE}: plan for"):
        assert text in page.text


@pytest.mark.slow
@pytest.mark.parametrize("sites", [1, 12, 4000])
def test_a_bare_table_gets_a_report_that_says_what_is_lacking(tmp_path, sites):
    table = table_study(tmp_path / "table", sites, **{HOSTILE: np.random.default_rng(0).normal(size=sites)})
    report = plan_report(ss.set_direction(table, HOSTILE, better="high"))
    html = document_bytes(report, ".html").decode()
    page = Page(html)
    assert ("No schemes are proposed. Ranking places takes at least 10" in page.text) == (sites == 1)
    assert "Drivers: left out." in page.text
    assert "Street types: left out." in page.text
    assert not re.search(r"\bnan\b", page.text, re.IGNORECASE)
    assert "script" not in [tag for tag, _ in page.tags]
    assert len(html) < 600_000
    assert document_bytes(report, ".pdf").startswith(b"%PDF")


@pytest.mark.slow
def test_people_pins_notes_and_a_budget_that_buys_nothing(tmp_path):
    city, rng = street_city(across=4, drives=6, blocks_a_drive=6), np.random.default_rng(0)
    town = city.study(tmp_path / "town", safe=city.seen(city.patchy(rng), rng)[0])
    town = update_study(town, stations=street_lines([shapely.Point(200, 200)]))
    assert "No schemes are proposed" in text_of(plan_report(town, ss.plan(town, length=1).details))
    uncounted = text_of(plan_report(town, ss.plan(town, length=500).details))
    assert "for walkers, by a model with no counts" in uncounted
    assert not re.search(r"An estimated|people walk here", uncounted)

    counts = street_lines(shapely.points([(50, 0), (250, 200), (400, 350)]), weight=[300.0, 2000, 500])
    homes = street_lines([shapely.box(0, 0, 400, 400)], people=[900.0], low_income=[0.3])
    town = update_study(town, counts=counts, population=homes)

    streets = ss.streets(town, "safe").table
    unseen = streets.loc[streets["estimate"].isna(), "segment"].head(1)
    set_choice(town, unseen, "pinned")
    set_note(town, unseen, f"Ask {HOSTILE}")
    plan = ss.plan(town, length=500)
    plan.save("Spring")
    text = text_of(plan_report(town, ss.saved_plan(town, "Spring").details))
    assert f"An estimated {float(f'{plan.table.people.max():.2g}'):,.0f} people walk" in text
    assert "30% are people on low incomes" in text
    assert "held out in turn" in text
    assert "It has no score. The planner chose this scheme" in text
    assert f"The planner's note: Ask {HOSTILE}" in text
    assert not re.search(r"\bnan\b", text, re.IGNORECASE)


@pytest.mark.slow
def test_the_commands(study, plan, tmp_path, capsys):
    def run(command, *flags, status=0):
        assert main([command, str(study.folder), *flags]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    drivers = json.loads(run("drivers", "--of", "depressing", "--json"))
    assert (drivers["n"], drivers["drivers"][0]["column"]) == (300, "share_tree")
    types = pd.read_csv(io.StringIO(run("types", "--kind", "regions")))
    assert (len(types["type"]), types["site_count"].sum()) == (3, 300)
    places = list(
        csv.DictReader(io.StringIO(run("priorities", "--weights", "safe=2,lively=1", "--top", "3")))
    )
    assert [place["rank"] for place in places] == ["1", "2", "3"]
    assert places[0]["place"].startswith("'=Ward")
    run("report", str(tmp_path / "brief.html"), "--goal", "beauty")
    assert "40% beautiful" in (tmp_path / "brief.html").read_text("utf-8")

    plan.save("Spring", overwrite=True)
    run("report", str(tmp_path / "saved.DOCX"), "--plan", "Spring", "--top", "1")
    word = [paragraph.text for paragraph in docx.Document(tmp_path / "saved.DOCX").paragraphs]
    assert word.count("What was found") == 1
    assert any("within a budget of 90,000." in text for text in word)
    run("report", str(tmp_path / "brief.html"), "--length", "300")
    assert "within a budget of 300 m" in (tmp_path / "brief.html").read_text("utf-8")

    refused = str(tmp_path / "refused.pdf")
    assert "end the name in .docx, .pdf or .html" in run("report", str(tmp_path / "brief.txt"), status=2)
    assert "above zero" in run("report", refused, "--length", "-5", status=2)
    assert "choose from Spring" in run("report", refused, "--plan", "Autumn", status=2)
    assert "its own goal and budget" in run("report", refused, "--plan", "Spring", "--length", "9", status=2)
    assert "1 to 100" in run("report", refused, "--top", "0", status=2)
    assert "safe=2,lively=1" in run("priorities", "--weights", "safe", status=2)
    assert "choose one of safety" in run("priorities", "--goal", "speed", status=2)
    assert "no numeric column 'height'" in run("drivers", "--on", "height", status=2)
    assert {path.name for path in tmp_path.iterdir()} == {"brief.html", "saved.DOCX"}
