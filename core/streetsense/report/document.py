"""What a report is made of. Everything is plain text, which each renderer keeps as text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Literal

# A4, with the margins of every format.
MARGIN_MM = 18
TEXT_WIDTH_MM = 174
GAP_MM = 4
INK = "#1c2426"
FAINT = "#566266"
RULE = "#d5d9db"
TINT = "#eef5f4"
# For a screen reader. Only a map, which has its legend, goes without a caption.
UNCAPTIONED = "Map"
_SHORT_TABLE = 14
# No page has fewer rows of a table than this.
FEWEST_ROWS_APART = 6
# About twenty pages. Nobody reads more, and a PDF takes memory by the row.
MOST_ROWS = 500

# What XML cannot hold, and the marks that would turn the rest of a line backwards.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1


@dataclass(frozen=True)
class Paragraph:
    """A "lead" is the sentence to read first, and a "warning" one that must not be missed.

    A "boxed" one is a lead in a box, and a "noted" one is plain in a box. One that `introduces` the next
    block stays on its page. One that `keeps_lines` breaks where its writer did.
    """

    text: str
    tone: Literal["plain", "lead", "boxed", "noted", "small", "warning"] = "plain"
    introduces: bool = False
    keeps_lines: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Figures:
    """A few large numbers in a row, each as its value and what it counts."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Column:
    """`width` is in proportion to the other columns'."""

    heading: str
    width: float = 1
    align: Literal["left", "right"] = "left"


@dataclass(frozen=True)
class Link:
    """Words in a table that a reader can follow to a web page. No document ever loads it."""

    text: str
    address: str

    def __str__(self) -> str:
        return self.text


Cell = str | Link


@dataclass(frozen=True)
class Table:
    """If it `has_total`, that is its last row."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    has_total: bool = False

    @property
    def is_short(self) -> bool:
        """Whether to keep it on one page."""
        return len(self.rows) <= _SHORT_TABLE

    @property
    def widths_mm(self) -> list[float]:
        whole = sum(column.width for column in self.columns)
        return [TEXT_WIDTH_MM * column.width / whole for column in self.columns]


@dataclass(frozen=True)
class Picture:
    """A photo, or a map or chart as SVG, with its width over its height.

    `address` is a link to follow from the credit. No document ever loads it.
    """

    content: bytes
    kind: Literal["jpeg", "svg"]
    aspect: float
    caption: str
    credit: str = ""
    address: str = ""

    def lettered(self, letter: str) -> "Picture":
        """With the letter by which a map points to it."""
        return replace(self, caption=f"{letter}. {self.caption}")


@dataclass(frozen=True)
class Pictures:
    """Side by side and equally high: as large as the page's width and `tallest_mm` allow."""

    items: Sequence[Picture]
    tallest_mm: float = 120

    @property
    def height_mm(self) -> float:
        room = TEXT_WIDTH_MM - GAP_MM * (len(self.items) - 1)
        return min(room / sum(picture.aspect for picture in self.items), self.tallest_mm)

    @property
    def widths_mm(self) -> list[float]:
        return [self.height_mm * picture.aspect for picture in self.items]


@dataclass(frozen=True)
class PageBreak:
    """What follows starts a page."""


Block = Heading | Paragraph | Bullets | Figures | Table | Pictures | PageBreak


@dataclass(frozen=True)
class Document:
    """The `title` also stands at the foot of each page, beside its number."""

    title: str
    subtitle: str
    blocks: Sequence[Block]
    author: str = ""
    # Such as "Draft". It follows the title at the foot of each page.
    status: str = ""

    @property
    def footer(self) -> str:
        return " · ".join(filter(None, [self.title, self.status]))


def printable(text: str) -> str:
    """On one line, and without control characters."""
    return " ".join(_UNPRINTABLE.sub("", text).split())


def tidied(document: Document) -> Document:
    """With all of its text `printable`, its tables cut to `MOST_ROWS`, and no block that holds nothing."""
    blocks = [part for block in document.blocks for part in _shortened(block)]
    cleaned: Document = _printable(replace(document, blocks=blocks))
    kept = [
        block
        for block in cleaned.blocks
        if all(getattr(block, part, True) for part in ("text", "items", "rows"))
    ]
    return replace(cleaned, blocks=_tied(kept))


def _tied(blocks: list[Block]) -> list[Block]:
    """With no heading that heads nothing, and each table or list kept with the words that bring it in."""
    tied: list[Block] = []
    for block in reversed(blocks):
        after = tied[-1] if tied else PageBreak()
        if isinstance(block, Heading):
            if isinstance(after, PageBreak) or (isinstance(after, Heading) and after.level <= block.level):
                continue
        elif isinstance(block, PageBreak) and isinstance(after, PageBreak):
            continue
        elif isinstance(block, Paragraph) and block.tone == "plain" and isinstance(after, Table | Bullets):
            block = replace(block, introduces=True)
        tied.append(block)
    return tied[::-1]


def _shortened(block: Block) -> list[Block]:
    if not isinstance(block, Table):
        return [block]
    rows, total = (block.rows[:-1], block.rows[-1:]) if block.has_total else (block.rows, ())
    if len(rows) <= MOST_ROWS:
        return [block]
    said = f"Only the first {MOST_ROWS} of {len(rows):,} rows are listed. Any total is of them all."
    return [replace(block, rows=[*rows[:MOST_ROWS], *total]), Paragraph(said, "small")]


def _printable(value: Any) -> Any:
    if isinstance(value, Paragraph) and value.keeps_lines:
        return replace(value, text="\n".join(filter(None, map(printable, value.text.splitlines()))))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{part.name: _printable(getattr(value, part.name)) for part in fields(value)})
    if isinstance(value, list | tuple):
        return type(value)(map(_printable, value))
    return printable(value) if isinstance(value, str) else value
