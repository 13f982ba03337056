import csv
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser

import docx
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from openxml_audit import OpenXmlValidator
from PIL import Image

import streetsense as ss
from streetsense.cli import main
from streetsense.report.brief import plan_report
from streetsense.report.document import Heading, Pictures, Table, tidied
from streetsense.report.files import document_bytes
from streetsense.study.writing import update_study
from tests.support.planted import HOSTILE, green_city, photo_study, table_study
from tests.support.street_cities import street_city, street_lines

NAME = "2027/28"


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
    """A draft that its planner has worked on."""
    ss.plan(study, length=500).save(NAME)
    draft = ss.open_draft(study, NAME)
    draft.set_details(author=f"Ann {HOSTILE}", budget=90_000, currency="GBP", fees=0.125, contingency=0.1)
    draft.drop(2, f"Private {HOSTILE}")
    draft.rename(1, f"Square {HOSTILE}")
    draft.set_reason(1, f"Because {HOSTILE}")
    draft.set_delivery(1, f"Ask {HOSTILE}")
    draft.write(timetable=f"Design {HOSTILE}\n\nBuild {HOSTILE}")
    draft.check_finding(1, "graffiti", "confirmed")
    for number in draft.plan.table["rank"]:
        draft.add_work(number, f"Paint {HOSTILE}", quantity=3 * number + 0.2, unit="metre", price=333.33)
    draft.set_sum(1, 12_345)
    return draft.plan


@pytest.fixture(scope="module")
def report(study, plan):
    return plan_report(study, plan.details)


@pytest.fixture(scope="module")
def page(report):
    return Page(document_bytes(report, ".html").decode())


@pytest.fixture(scope="module")
def pdf_pages(report):
    pdf = document_bytes(report, ".pdf")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    return [" ".join(page.split()) for page in text.decode().split("\f")[:-1]]


def pounds(cell):
    return int(re.sub(r"\D", "", cell) or 0)


@pytest.mark.slow
def test_the_first_page_has_the_decision_and_each_scheme_has_one_page(plan, pdf_pages):
    first, total = pdf_pages[0], f"£{plan.details.totals.total:,.0f}"
    for words in (
        NAME,
        "Draft of",
        "It is recommended that this plan go ahead",
        f"The total cost is {total}",
        "Whose view:",
    ):
        assert words in first
    assert pdf_pages[1].startswith("The programme")
    starts = [page.split()[0] for page in pdf_pages]
    numbers = [f"{rank}." for rank in plan.table["rank"]]
    assert numbers[:2] == ["1.", "3."]
    assert starts[starts.index("1.") :][: len(numbers)] == numbers
    assert starts[starts.index(numbers[-1]) + 1] in ("Delivery", "Not", "Who")
    assert min(map(len, pdf_pages)) > 300
    assert all(f"{NAME} · Draft" in page for page in pdf_pages)


@pytest.mark.slow
def test_every_total_is_the_sum_of_the_figures_above_it(plan, report):
    tables = [block for block in tidied(report).blocks if isinstance(block, Table) and block.has_total]
    for table in tables:
        *rows, total = table.rows
        assert pounds(total[-1]) == sum(pounds(row[-1]) for row in rows) > 0
    schemes, sums, works, districts, *_ = tables
    assert schemes.rows[-1][-1] == sums.rows[0][-1] == works.rows[-1][-1] == districts.rows[-1][-1]
    by_hand = 12_345 + sum(round((3 * number + 0.2) * 333.33) for number in plan.table["rank"][1:])
    assert pounds(schemes.rows[-1][-1]) == by_hand
    # Scheme 1's works share one sum, so they stand apart from the painting that is paid by the metre.
    painted = sum(3 * number + 0.2 for number in plan.table["rank"][1:])
    kinds = {row[0]: row[2:] for row in works.rows}
    assert kinds[f"Paint {HOSTILE}"] == [f"{painted:g} m", f"£{by_hand - 12_345:,}"]
    assert [sums[1] for kind, sums in kinds.items() if "; " in kind] == ["£12,345"]
    assert [table.rows[-1][0] for table in tables].count("Total") == 1


@pytest.mark.slow
def test_statistics_are_only_in_the_annex_and_advice_is_nowhere(study, plan, page):
    statistics = ("Moran", "SHAP", "K-means")
    assert "between 4 March 2021 and 28 December 2021" in page.text
    assert not any(word in page.text for word in statistics)
    annexed = text_of(plan_report(study, plan.details, count=1, annex=True))
    assert all(annexed.index(word) > annexed.index("Annex:") for word in statistics)
    assert f"The middle site scores {study.sites['safe'].median():.1f} for “safe”" in annexed
    assert "Trees: where there is more, the “safe” score is higher" in annexed
    assert not re.search(r"the default|https?:|Not known|shortfall|\bnan\b", page.text + annexed)
    assert plan.notes
    assert not [note for note in plan.notes if note in page.text]
    assert "does not record its cameras" in page.text


@pytest.mark.slow
def test_the_paper_says_who_saw_each_finding(study, plan):
    seen = {"rank": 3, "label": "Blank wall", "finding": "blank_wall", "source": "photo", "seen_in": 2}
    seen |= {"counts": True, "decision": "unchecked", "length_m": np.nan, "photo": -1}
    others = [
        seen,
        seen | {"label": "Scaffolding", "finding": "scaffolding", "taught": True},
        seen | {"label": "Underpass", "finding": "underpass", "source": "map"},
        seen | {"label": "Wide road", "finding": "wide_road", "decision": "dismissed", "counts": False},
    ]
    findings = pd.concat([plan.details.findings.query("decision == 'confirmed'"), pd.DataFrame(others)])
    report = plan_report(study, replace(plan.details, findings=findings), count=2)
    tables = [b for b in report.blocks if isinstance(b, Table) and b.columns[1].heading == "How we know"]
    assert [[tuple(row) for row in table.rows] for table in tables] == [
        [("Graffiti", "Checked by the planner")],
        [
            ("Blank wall", "Seen only by a model, in 2 photos; not checked"),
            ("Scaffolding", "Found by a model that the planner taught, in 2 photos; not checked here"),
            ("Underpass", "From the map; not checked"),
        ],
    ]
    text = text_of(report)
    assert "4 findings: 1 checked by the planner, 1 taken from maps or records, 1 found by a model" in text
    assert "Wide road" not in text


@pytest.mark.slow
def test_unproven_schemes_of_lone_sites_are_given_no_certainty_and_no_length(plan, page):
    assert "worse" not in set(plan.table["standing"])
    assert "though that is not proven" in page.text
    assert not re.search(r"It clearly|\d m of street", page.text)


@pytest.mark.slow
def test_the_report_needs_no_network_and_credits_every_photo(plan, report, page):
    middles = plan.table.geometry.representative_point()
    links = [attributes["href"].split("#")[0] for _, attributes in page.tags if "href" in attributes]
    assert all(link.startswith("https://") for link in links)
    for at in middles:  # In the programme, and on the scheme's page.
        assert links.count(f"https://www.openstreetmap.org/?mlat={at.y:.5f}&mlon={at.x:.5f}") == 2
    assert page.text.count("People and number plates are blurred") == len(plan.table)
    assert not re.search(r"url\(|@import", page.text)
    assert all(attributes["src"].startswith("data:") for _, attributes in page.tags if "src" in attributes)
    pictures = [picture for block in report.blocks if isinstance(block, Pictures) for picture in block.items]
    photos = [picture for picture in pictures if picture.kind == "jpeg"]
    assert len(photos) >= len(plan.table)
    assert page.text.count(f"By {HOSTILE}") >= len(plan.table)
    for photo in photos:
        assert Image.open(io.BytesIO(photo.content)).getpixel((5, 5)) == pytest.approx((200, 30, 30), abs=6)


@pytest.mark.slow
def test_what_people_typed_stays_text_in_every_format(report, page, pdf_pages, tmp_path):
    content = document_bytes(report, ".docx")
    (tmp_path / "paper.docx").write_bytes(content)
    assert not OpenXmlValidator().validate(tmp_path / "paper.docx").errors
    word = docx.Document(io.BytesIO(content))
    assert word.core_properties.author == f"Ann {HOSTILE}"
    assert "script" not in [tag for tag, _ in page.tags]
    assert f"Design {HOSTILE}\nBuild {HOSTILE}" in [paragraph.text for paragraph in word.paragraphs]
    assert "The planner's allowance, until" in page.text
    assert "Risks" not in page.text
    typed = ("Ask", "Design", "Build")
    for text in (page.text, "".join(pdf_pages), "".join(word.element.xpath("//w:t/text()"))):
        for start in ("=Ward", "By", "Thanks", "the survey “", "Ann", "Square", "Because", "Paint", *typed):
            assert f"{start}{HOSTILE}".replace(" ", "") in text.replace(" ", "")


@pytest.mark.slow
@pytest.mark.parametrize("sites", [1, 12, 3100])
def test_a_bare_table_gets_a_paper_too(tmp_path, sites):
    table = table_study(tmp_path / "table", sites, **{HOSTILE: np.random.default_rng(0).normal(size=sites)})
    report = plan_report(ss.set_direction(table, HOSTILE, better="high"), count=3, annex=True)
    html = document_bytes(report, ".html").decode()
    page = Page(html)
    assert ("No schemes are proposed. Too few places" in page.text) == (sites == 1)
    assert re.search(r"too little data for these parts: .*Drivers, Street types", page.text)
    assert not re.search(r"\bnan\b", page.text, re.IGNORECASE)
    assert "script" not in [tag for tag, _ in page.tags]
    assert len(html) < 600_000
    assert document_bytes(report, ".pdf").startswith(b"%PDF")


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    city, rng = street_city(across=4, drives=6, blocks_a_drive=6), np.random.default_rng(0)
    town = city.study(tmp_path_factory.mktemp("brief") / "town", safe=city.seen(city.patchy(rng), rng)[0])
    return update_study(town, stations=street_lines([shapely.Point(200, 200)]))


@pytest.mark.slow
def test_the_first_page_is_true_of_good_streets_that_the_planner_added(town):
    assert "No schemes are proposed" in text_of(plan_report(town, ss.plan(town, length=1).details))
    ss.plan(town, length=300).save("Mixed")
    draft, streets = ss.open_draft(town, "Mixed"), ss.streets(town, "safe").table
    poor = len(draft.plan.table)
    draft.add_scheme(segments=streets.nlargest(1, "estimate")["segment"].tolist())
    draft.add_scheme(segments=streets.loc[streets["estimate"].isna(), "segment"].head(1).tolist())
    text = text_of(plan_report(town, draft.plan.details))
    assert "Another 1 is at a place that the survey did not reach" in text
    assert "The planner chose 2 schemes, and a model proposed the other" in text
    assert re.search(r"It is \d+ m over a budget of 300 m", text)
    assert "It leaves out 1 scheme that the survey cannot measure" in text
    assert text.count("The survey did not reach this place, so it has no score.") == 1
    assert text.count("No finding explains the score") == poor
    assert f"names no cause at {poor} scheme" in text
    assert "It has no counts to go on" in text
    assert not re.search(r"\bnan\b|An estimated|Lamps|people live", text)

    draft.adopt(date(2024, 5, 6))
    adopted = plan_report(town, ss.saved_plan(town, "Mixed").details, count=1)
    assert adopted.footer == "Mixed · Adopted on 6 May 2024"
    assert "That baseline was fixed when the plan was adopted" in text_of(adopted)


@pytest.mark.slow
def test_residents_lamps_and_incidents_stand_beside_the_typical_streets(town, tmp_path):
    """Everyone lives within a walk, lamps stand every 25 m, and one street has 7 crashes."""
    shutil.copytree(town.folder, tmp_path / "town")
    town = ss.open_study(tmp_path / "town")
    groups = {"people": [900.0], "low_income": [0.3], "women": [495.0], "children": [180.0], "older": [90.0]}
    along = np.arange(12.5, 400, 25)
    lamps = [
        at for line in range(0, 500, 100) for step in along for at in ((step, line + 3), (line + 3, step))
    ]
    town = update_study(
        town,
        population=street_lines([shapely.box(190, 190, 210, 210)], **groups),
        counts=street_lines(shapely.points([(50, 0), (250, 200), (400, 350)]), weight=[300.0, 2000, 500]),
        lamps=street_lines(shapely.points(lamps), weight=np.ones(len(lamps))),
    )
    plan = ss.plan(town, length=300)
    at = plan.table.geometry[0].interpolate(0.4, normalized=True)
    crashes = pd.DataFrame({"lon": [at.x] * 7, "lat": at.y})
    town = ss.add_layer(town, crashes, kind="incidents", label="crashes")
    report = plan_report(town, plan.details, count=1)
    rows = {
        row[0]: list(row[1:]) for block in report.blocks if isinstance(block, Table) for row in block.rows
    }
    assert rows["Lamps in 100 m of street"] == ["4.0", "4.0"]
    assert rows["Longest gap between lamps"] == ["25 m", "25 m"]
    assert rows["Crashes"][0] == "7"
    assert [rows[group][:2] for group in ("Women", "Children", "Older people", "People on low incomes")] == [
        ["500", "55%"],
        ["180", "20%"],
        ["90", "10%"],
        ["270", "30%"],
    ]
    text = text_of(report)
    assert "About 900 people live within a 400 m walk of a scheme, each counted once" in text
    assert f"An estimated {float(f'{plan.table.people.max():.2g}'):,.0f} people walk" in text


@pytest.mark.slow
def test_long_lists_wait_until_after_the_schemes_rather_than_spill_over_the_programme(town):
    plan = ss.plan(town, length=300).details

    def headings(rows):
        blocks = plan_report(town, replace(plan, reserves=plan.schemes.iloc[[0] * rows]), count=1).blocks
        return [block.text.split()[0] for block in blocks if isinstance(block, Heading) and block.level == 1]

    assert headings(1)[:3] == ["The", "Not", "1."]
    assert headings(32)[:3] == ["The", "1.", "Not"]


@pytest.mark.slow
def test_what_is_left_is_not_called_free_while_a_work_has_no_cost(study, plan, page):
    pending = "still to be costed must come out of what is left"
    assert pending not in page.text
    assert "Fees, 12.5% of the works, to the nearest 10" in page.text
    works = pd.concat([plan.details.works, plan.details.works.tail(1).assign(work="Gate", cost=np.nan)])
    report = plan_report(study, replace(plan.details, works=works.reset_index(drop=True)), count=1)
    assert text_of(report).count(pending) == 2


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

    run("report", str(tmp_path / "saved.DOCX"), "--plan", NAME, "--top", "1")
    word = docx.Document(tmp_path / "saved.DOCX").element.xpath("//w:t/text()")
    assert word.count("The works") == 1
    assert any("within a budget of £90,000." in text for text in word)
    run("report", str(tmp_path / "brief.html"), "--length", "300")
    assert "within a budget of 300 m" in (tmp_path / "brief.html").read_text("utf-8")

    refused = str(tmp_path / "refused.pdf")
    assert "end the name in .docx, .pdf or .html" in run("report", str(tmp_path / "brief.txt"), status=2)
    assert "above zero" in run("report", refused, "--length", "-5", status=2)
    assert f"choose from {NAME}" in run("report", refused, "--plan", "Autumn", status=2)
    assert "its own goal and budget" in run("report", refused, "--plan", NAME, "--length", "9", status=2)
    assert "1 to 100" in run("report", refused, "--top", "0", status=2)
    assert "safe=2,lively=1" in run("priorities", "--weights", "safe", status=2)
    assert "choose one of safety" in run("priorities", "--goal", "speed", status=2)
    assert "no numeric column 'height'" in run("drivers", "--on", "height", status=2)
    assert {path.name for path in tmp_path.iterdir()} == {"brief.html", "saved.DOCX"}
