"""A document as a Word file whose text, tables and styles can be edited."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from streetsense.measures.colours import ACCENT
from streetsense.report.document import (
    FAINT,
    FEWEST_ROWS_APART,
    GAP_MM,
    INK,
    MARGIN_MM,
    RULE,
    TEXT_WIDTH_MM,
    TINT,
    UNCAPTIONED,
    Block,
    Bullets,
    Cell,
    Document,
    Figures,
    Heading,
    Link,
    PageBreak,
    Paragraph,
    Picture,
    Pictures,
    Table,
)
from streetsense.report.renderers.to_pdf import svg_as_png

# Each style's size, colour, boldness, and the points before and after it.
_STYLES = {
    "Normal": (9.5, INK, False, 0, 5),
    "Title": (22, INK, True, 0, 4),
    "Subtitle": (9.5, FAINT, False, 0, 10),
    "Heading 1": (15, ACCENT, True, 14, 6),
    "Heading 2": (11, INK, True, 7, 3),
    "List Bullet": (9.5, INK, False, 0, 3),
    "Caption": (8.5, INK, False, 2, 0),
    "Footer": (7.5, FAINT, False, 0, 0),
    "Lead": (11, INK, False, 0, 6),
    "Boxed": (11, INK, False, 6, 6),
    "Noted": (9.5, INK, False, 5, 5),
    "Small": (8.5, FAINT, False, 0, 5),
    "Warning": (9.5, "#8a4b00", True, 0, 6),
    "Picture": (7.5, INK, False, 1, 0),
    "Credit": (7.5, FAINT, False, 0, 0),
    "Table Text": (8.5, INK, False, 2.2, 2.2),
    "Table Heading": (8.5, INK, True, 2.2, 2.2),
    "Key Figure": (15, ACCENT, True, 6, 0),
    "Gap": (4, INK, False, 0, 0),
}
_SIDES = {"left": WD_ALIGN_PARAGRAPH.LEFT, "right": WD_ALIGN_PARAGRAPH.RIGHT}
_LONGEST_PROPERTY = 255


def render(document: Document) -> bytes:
    word = docx.Document()
    _set_styles(word)
    _set_pages(word, document)
    _append(word, document.title, "Title")
    _append(word, document.subtitle, "Subtitle")
    for before, block in zip([None, *document.blocks], document.blocks, strict=False):
        # A break of its own would leave an empty page after a full one.
        is_first = isinstance(before, PageBreak)
        if isinstance(block, Heading):
            layout = _append(word, block.text, f"Heading {block.level}").paragraph_format
            if is_first:
                layout.page_break_before = True
                layout.space_before = 0
            continue
        if is_first:
            _append(word, "", "Gap").paragraph_format.page_break_before = True
        _add(word, block)
    file = io.BytesIO()
    word.save(file)
    return file.getvalue()


def _add(word: Any, block: Block) -> None:
    match block:
        case Paragraph(text, "boxed" | "noted" as tone):
            [cell] = _grid(word, [TEXT_WIDTH_MM], padding_mm=3).add_row().cells
            _shade(cell)
            _write(cell, text, tone.capitalize())
        case Paragraph(text, tone, introduces):
            paragraph = _append(word, text, "Normal" if tone == "plain" else tone.capitalize())
            paragraph.paragraph_format.keep_with_next = introduces or None
        case Bullets(items):
            for item in items:
                _append(word, item, "List Bullet")
        case Figures(items):
            row = _row(_grid(word, [TEXT_WIDTH_MM / len(items)] * len(items)))
            for cell, (value, label) in zip(row.cells, items, strict=True):
                _shade(cell)
                _write(cell, value, "Key Figure")
                _append(cell, label, "Small")
        case Table():
            _add_table(word, block)
        case Pictures(items):
            widths = block.widths_mm
            grid = _grid(word, [width + GAP_MM for width in widths[:-1]] + widths[-1:], padding_mm=0)
            for cell, picture, width in zip(_row(grid).cells, items, widths, strict=True):
                _add_picture(cell, picture, width)


def _add_table(word: Any, table: Table) -> None:
    grid = _grid(word, table.widths_mm, is_ruled=True)
    rows: list[Sequence[Cell]] = [[column.heading for column in table.columns], *table.rows]
    for number, texts in enumerate(rows):
        row = _row(grid)
        is_last = number == len(rows) - 1
        is_bold = number == 0 or (table.has_total and is_last)
        is_near_an_end = number < FEWEST_ROWS_APART or number >= len(rows) - FEWEST_ROWS_APART
        is_tied = (table.is_short or is_near_an_end) and not is_last
        for cell, text, column in zip(row.cells, texts, table.columns, strict=True):
            paragraph = _write(cell, str(text), "Table Heading" if is_bold else "Table Text")
            if isinstance(text, Link):
                _link(paragraph, text.address)
            layout = paragraph.paragraph_format
            layout.alignment = _SIDES[column.align]
            layout.keep_with_next = is_tied or None
            if number == 0:
                _shade(cell)
        if number == 0:
            row._tr.get_or_add_trPr().append(_element("w:tblHeader"))


def _add_picture(cell: Any, picture: Picture, width_mm: float) -> None:
    # python-docx takes no SVG, nor did Word before 2016.
    content = svg_as_png(picture.content, width_mm) if picture.kind == "svg" else picture.content
    shape = _write(cell, "", "Picture").add_run().add_picture(io.BytesIO(content), width=Mm(width_mm))
    shape._inline.docPr.set("descr", picture.caption or UNCAPTIONED)
    for side in ("distL", "distR"):
        shape._inline.set(side, "0")
    if picture.caption:
        _append(cell, picture.caption, "Caption").paragraph_format.right_indent = Mm(GAP_MM)
    if picture.credit or picture.address:
        credit = _append(cell, picture.credit or "Source", "Credit")
        if picture.address:
            _link(credit, picture.address)


def _link(paragraph: Any, address: str) -> None:
    """Make a link of a paragraph's words."""
    [run] = paragraph.runs
    run.font.color.rgb = RGBColor.from_string(ACCENT[1:])
    link = OxmlElement("w:hyperlink")
    link.set(qn("r:id"), paragraph.part.relate_to(address, RELATIONSHIP_TYPE.HYPERLINK, True))
    link.append(run._r)
    paragraph._p.append(link)


def _grid(word: Any, widths_mm: Sequence[float], *, padding_mm: float = 1.5, is_ruled: bool = False) -> Any:
    """A table with no rows yet, and a gap after it, without which Word would join it to the next."""
    grid = word.add_table(0, len(widths_mm))
    grid.autofit = False
    for column, width in zip(grid.columns, widths_mm, strict=True):
        column.width = Mm(width)
    rules = [_element(f"w:{side}", val="single", sz=4, color=RULE[1:]) for side in ("bottom", "insideH")]
    sides = [_element(f"w:{side}", w=Mm(padding_mm).twips, type="dxa") for side in ("left", "right")]
    # Word is strict about the order of these.
    layout = grid._tbl.tblPr.find(qn("w:tblLayout"))
    layout.addprevious(_element("w:tblBorders", *rules if is_ruled else ()))
    layout.addnext(_element("w:tblCellMar", *sides))
    _append(word, "", "Gap")
    return grid


def _row(grid: Any) -> Any:
    row = grid.add_row()
    row._tr.get_or_add_trPr().append(_element("w:cantSplit"))
    return row


def _write(cell: Any, text: str, style: str) -> Any:
    return _filled(cell.paragraphs[0], text, style)


def _append(place: Any, text: str, style: str) -> Any:
    return _filled(place.add_paragraph(), text, style)


def _filled(paragraph: Any, text: str, style: str) -> Any:
    # By its id, as python-docx takes milliseconds to find a style by its name.
    paragraph._p.style = style.replace(" ", "")
    paragraph.add_run(text)
    return paragraph


def _shade(cell: Any) -> None:
    cell._tc.get_or_add_tcPr().append(_element("w:shd", val="clear", color="auto", fill=TINT[1:]))


def _set_styles(word: Any) -> None:
    # The template has a second copy of its styles for Word 2010, which would no longer agree with these.
    for key, related in list(word.part.rels.items()):
        if related.reltype.endswith("/stylesWithEffects"):
            del word.part.rels[key]
    for name, (size, colour, is_bold, before, after) in _STYLES.items():
        if name not in word.styles:
            word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = word.styles["Normal"]
        style = word.styles[name]
        # The template's theme fonts, letter spacing and rules would otherwise win.
        for inherited in style.element.xpath(
            "w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing | w:pPr/w:tabs"
        ):
            inherited.getparent().remove(inherited)
        font = style.font
        layout = style.paragraph_format
        font.name = "Arial"
        font.size = Pt(size)
        font.bold = is_bold
        font.color.rgb = RGBColor.from_string(colour[1:])
        layout.space_before = Pt(before)
        layout.space_after = Pt(after)
        layout.line_spacing = 1.1
    word.styles["Normal"].element.rPr.append(_element("w:lang", val="en-GB"))
    for mode in word.settings.element.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")


def _set_pages(word: Any, document: Document) -> None:
    about = word.core_properties
    pages = word.sections[0]
    about.title = document.title[:_LONGEST_PROPERTY]
    about.author = document.author[:_LONGEST_PROPERTY] or "StreetSense"
    about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    pages.page_width = Mm(210)
    pages.page_height = Mm(297)
    pages.footer_distance = Mm(9)
    pages.left_margin = pages.right_margin = pages.top_margin = pages.bottom_margin = Mm(MARGIN_MM)
    foot = pages.footer.paragraphs[0]
    foot.paragraph_format.tab_stops.add_tab_stop(Mm(TEXT_WIDTH_MM), WD_TAB_ALIGNMENT.RIGHT)
    foot.add_run(f"{document.footer}\t")
    foot._p.append(_element("w:fldSimple", foot.add_run("1")._r, instr="PAGE"))


def _element(tag: str, *children: Any, **attributes: object) -> Any:
    element = OxmlElement(tag, {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    element.extend(children)
    return element
