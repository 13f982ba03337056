import io
import subprocess
import zipfile
from dataclasses import replace

import docx
import pytest
import typst
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree, html
from openxml_audit import OpenXmlValidator
from PIL import Image

from streetsense.imagery.encoding import jpeg_bytes
from streetsense.report.document import (
    Bullets,
    Column,
    Document,
    Figures,
    Heading,
    PageBreak,
    Paragraph,
    Picture,
    Pictures,
    Table,
    printable,
    tidied,
)
from streetsense.report.files import document_bytes, write_document
from streetsense.report.maps.legends import drawing, svg_text
from streetsense.report.renderers import to_pdf

MARKUP = '<b>x</b> #panic() $a$ *b* { PAGE } &amp; "q"'
TYPED = "\x00\x0b\ud800\u202e" + MARKUP


def document(text):
    photo = jpeg_bytes(Image.new("RGB", (40, 30), "red"), longest_side=40)
    pictures = [Picture(photo, "jpeg", 4 / 3, text, text, "https://example.org/a?b=1&c")]
    table = Table([Column(text)], [[text], ["Sum"]], has_total=True)
    blocks = [Heading(text), Paragraph(text, "lead"), Bullets([text]), Figures([("1", text)]), table]
    return Document("Title", text, [*blocks, PageBreak(), Pictures(pictures), Bullets([]), Pictures([])])


def pdf_text(content):
    return subprocess.run(
        ["pdftotext", "-", "-"], input=content, capture_output=True, check=True
    ).stdout.decode()


def test_text_stays_text_in_word():
    content = document_bytes(document(TYPED), ".docx")
    body = docx.Document(io.BytesIO(content)).element.body
    assert [text for text in body.xpath("//w:t/text()") if "panic" in text] == [MARKUP] * 9
    assert not body.xpath("//w:fldChar | //w:instrText | //w:fldSimple")
    assert len(body.xpath("//w:tblHeader")) == len(body.xpath("//w:pageBreakBefore")) == 1
    links = etree.fromstring(zipfile.ZipFile(io.BytesIO(content)).read("word/_rels/document.xml.rels"))
    # A link to follow, and no picture or template to load.
    assert [link.get("Type").rpartition("/")[2] for link in links if link.get("TargetMode")] == ["hyperlink"]


def schema_errors(content, folder):
    """By the Open XML SDK's schemas and rules, which `openxml_audit` carries."""
    (path := folder / "checked.docx").write_bytes(content)
    return [str(error) for error in OpenXmlValidator().validate(path).errors]


@pytest.mark.slow
def test_the_word_file_follows_the_formats_schema(tmp_path):
    plain = document(TYPED)
    tones = [Paragraph(TYPED, tone) for tone in ("boxed", "noted", "small", "warning", "plain")]
    long = Table([Column("A"), Column("B", 1, "right")], [["1", "2"]] * 12, has_total=True)
    drawn = Pictures([drawing(svg_text(TYPED, 0, 9), 40, 10, "")])
    every_block = replace(
        plain, blocks=[*plain.blocks, Heading("Part", 2), *tones, long, drawn], author=TYPED
    )
    assert schema_errors(document_bytes(every_block, ".docx"), tmp_path) == []


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["order", "value", "element"])
def test_the_schema_check_finds_a_broken_word_file(tmp_path, fault):
    word = docx.Document(io.BytesIO(document_bytes(document("Text"), ".docx")))
    [properties, *_] = word.element.xpath("//w:tblPr")
    if fault == "order":
        properties.insert(0, properties.find(qn("w:tblCellMar")))
    elif fault == "value":
        word.element.xpath("//w:jc")[0].set(qn("w:val"), "sideways")
    else:
        properties.append(OxmlElement("w:t"))
    word.save(broken := io.BytesIO())
    assert schema_errors(broken.getvalue(), tmp_path)


def test_no_heading_and_no_lone_row_is_left_at_the_foot_of_a_page():
    """Wherever the section starts on its page."""
    table = Table([Column("Column")], [[f"Row {row}"] for row in range(16)])
    blocks = []
    for lines in range(20, 42):
        blocks += [
            *[Paragraph("Filler")] * lines,
            Heading("Heading", 2),
            Paragraph("Intro"),
            table,
            PageBreak(),
        ]
    pages = pdf_text(document_bytes(Document("Title", "", blocks), ".pdf")).split("\f")
    rows = [page.count("Row") for page in pages]
    assert {6, 10, 16} <= set(rows)
    assert not {1, 2, 3, 4, 5} & set(rows)
    assert all(count for page, count in zip(pages, rows, strict=True) if "Heading" in page)


def test_a_heading_with_nothing_under_it_is_left_out():
    blocks = [Heading("Part"), Heading("Empty", 2), Bullets([]), Heading("Full", 2), Paragraph("Words")]
    kept = tidied(Document("Title", "", [*blocks, Heading("Last"), Paragraph(""), PageBreak()])).blocks
    assert [block.text for block in kept] == ["Part", "Full", "Words"]


def test_text_stays_text_in_a_pdf():
    pages = pdf_text(document_bytes(document(TYPED), ".pdf")).split("\f")[:-1]
    assert [page.count(MARKUP) for page in pages] == [7, 2]


def test_text_stays_text_on_a_web_page():
    page = html.fromstring(document_bytes(document(TYPED), ".html"))
    assert page.body.text_content().count(MARKUP) == 9
    assert [source[:16] for source in page.xpath("//@src")] == ["data:image/jpeg;"]


@given(st.text(st.characters(), max_size=40))
def test_any_text_can_stand_on_a_map(text):
    svg = etree.fromstring(drawing(svg_text(text, 0, 0), 10, 10, "").content)
    assert "".join(svg.itertext()) == printable(text)


@pytest.mark.parametrize("name", ["解放大道", "شارع الملك", "Łódź Đường Ελλάς Київ", "세종대로"])
def test_names_in_other_scripts_need_no_font_of_the_computers(name, monkeypatch):
    fonts = typst.Fonts
    monkeypatch.setattr(typst, "Fonts", lambda **paths: fonts(False, False, **paths))
    monkeypatch.setattr(to_pdf, "_fonts", to_pdf._fonts.__wrapped__)
    compiler = typst.Compiler

    class Archival:
        """PDF/A forbids the box that stands for a missing letter."""

        def __init__(self, *source, **options):
            self.compiler = compiler(*source, **options)

        def compile(self, **options):
            return self.compiler.compile(**options, pdf_standards="a-2b")

    monkeypatch.setattr(typst, "Compiler", Archival)
    assert set(name) <= set(pdf_text(document_bytes(document(name), ".pdf")))
    with pytest.raises(typst.TypstError, match="could not be displayed"):
        document_bytes(document("\U00013000"), ".pdf")


def test_a_failure_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "report.pdf").write_text("earlier")
    with pytest.raises(typst.TypstError):
        write_document(Document("Title", "", [Pictures([Picture(b"damaged", "jpeg", 1, "")])]), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_table_of_any_length_takes_a_few_pages_and_keeps_its_total():
    table = Table([Column("Scheme")], [*([str(row)] for row in range(100_000)), ["Total"]], has_total=True)
    shown, said = tidied(Document("Plan", "", [table])).blocks
    assert (len(shown.rows), shown.rows[-1]) == (501, ["Total"])
    assert "first 500 of 100,000 rows" in said.text
