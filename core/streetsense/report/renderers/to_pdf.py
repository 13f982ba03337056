"""A document as a PDF, set by Typst in fonts that come with the program."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from streetsense.measures.colours import ACCENT
from streetsense.report.document import (
    FAINT,
    FEWEST_ROWS_APART,
    GAP_MM,
    INK,
    MARGIN_MM,
    RULE,
    TINT,
    UNCAPTIONED,
    Document,
)

# Each family, and the package that holds it. For any other script, Typst looks among the computer's fonts.
_FONTS = {
    "Noto Sans": "fontpkg_noto_sans",
    "Noto Sans Arabic": "fontpkg_noto_sans_arabic",
    "Noto Sans CJK SC": "noto_cjk_sans_otc",
}
_DOTS_AN_INCH = 200


def render(document: Document) -> bytes:
    pictures: dict[str, bytes] = {}
    blocks = []
    for block in document.blocks:
        part: dict[str, Any] = asdict(block) | {"block": type(block).__name__}
        part |= {"widths": getattr(block, "widths_mm", []), "is_short": getattr(block, "is_short", False)}
        for picture in part["items"] if part["block"] == "Pictures" else ():
            picture["alternative"] = picture["caption"] or UNCAPTIONED
            name = f"{len(pictures)}.{picture['kind']}"
            pictures[name] = picture["content"]
            picture["content"] = name
        blocks.append(part)
    report: dict[str, Any] = {
        "title": document.title,
        "subtitle": document.subtitle,
        "author": document.author or "StreetSense",
        "footer": document.footer,
        "blocks": blocks,
        "fonts": list(_FONTS),
    }
    report |= {
        "colours": [ACCENT, INK, FAINT, RULE, TINT],
        "margin": MARGIN_MM,
        "gap": GAP_MM,
        "fewest_rows": FEWEST_ROWS_APART,
    }
    source = Path(__file__).with_name("report.typ").read_bytes()
    return _typeset(source, pictures | {"report.json": json.dumps(report).encode()}, format="pdf")


def svg_as_png(svg: bytes, width_mm: float) -> bytes:
    """A drawing as pixels, fine enough to print at that width."""
    source = f'#set page(width: auto, height: auto, margin: 0pt)\n#image("a.svg", width: {width_mm:.2f}mm)'
    return _typeset(source.encode(), {"a.svg": svg}, format="png", ppi=_DOTS_AN_INCH)


def _typeset(source: bytes, beside: Mapping[str, bytes], **options: Any) -> bytes:
    with TemporaryDirectory() as folder:
        for name, content in {**beside, "main.typ": source}.items():
            Path(folder, name).write_bytes(content)
        made = typst.Compiler(Path(folder, "main.typ"), font_paths=_fonts()).compile(**options)
    assert isinstance(made, bytes)
    return made


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(font_paths=[str(files(package)) for package in _FONTS.values()])
