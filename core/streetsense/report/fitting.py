"""Filling a page: how much of it some text takes, and how to set a map and photos in the rest.

Word and browsers set the pages themselves, so heights are estimates, in millimetres, for the widest font.
"""

import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from streetsense.report.document import (
    GAP_MM,
    MARGIN_MM,
    TEXT_WIDTH_MM,
    Block,
    Bullets,
    Cell,
    Figures,
    Heading,
    PageBreak,
    Paragraph,
    Picture,
    Pictures,
    Table,
)

# A4, less the margins and some room for error.
PAGE_MM = 297 - 2 * MARGIN_MM - 4
# What a map's legend adds under it, by the line.
LEGEND_LINE_MM = 5.0
_MM_A_POINT = 25.4 / 72
# As shares of the type's size.
_LETTER_WIDTH = 0.5
_BOLD_LETTER_WIDTH = 0.57
_LINE_HEIGHT = 1.34
_PARAGRAPH_POINTS = {"plain": 9.5, "lead": 11, "boxed": 11, "noted": 9.5, "small": 8.5, "warning": 9.5}
_BETWEEN_BLOCKS_MM = 2.2
_BOX_MM = 5.0
_CELL_MM = 1.6
_LOWEST_MAP_MM = 44.0
_HIGHEST_MAP_MM = 175.0
_NARROWEST_MAP_MM = 64.0
# A gap at the foot of a page that is no reason to prefer another layout.
_UNNOTICED_MM = 50.0
_LOWEST_PHOTOS_MM = 30.0
# Under a photo beside the map, a row of photos fills at least this share of the page's width.
_LEAST_FILLED = 0.75
# Words that leave less than this for the pictures will run over the page.
LEAST_PICTURES_MM = _LOWEST_MAP_MM + _LOWEST_PHOTOS_MM + 18
# By the number of photos, in order of preference: whether the first stands beside the map, and how many
# stand in each row below. One photo is never alone, as a small map joins it.
_LAYOUTS: dict[int, list[tuple[bool, list[int]]]] = {
    4: [(False, [2, 2]), (True, [3]), (False, [4])],
    3: [(True, [2]), (False, [3])],
    2: [(False, [2])],
    0: [(False, [])],
}

DrawMap = Callable[[float, float], Picture]


def height_mm(blocks: Iterable[Block]) -> float:
    """About how much of a page these take."""
    return sum(map(_height_mm, blocks))


def room_left_mm(blocks: Iterable[Block]) -> float:
    """About how much of their last page these leave, if they start at the top of one."""
    used = 0.0
    for block in blocks:
        height = _height_mm(block)
        can_split = isinstance(block, Table) and not block.is_short
        if isinstance(block, PageBreak):
            used = 0
        elif used + height <= PAGE_MM:
            used += height
        else:
            used = (used + height) % PAGE_MM if can_split else height
    return PAGE_MM - used


def title_mm(title: str, subtitle: str) -> float:
    """The same for the head of a first page."""
    return _text_mm(title, 22, letter=_BOLD_LETTER_WIDTH) + _text_mm(subtitle, 9.5) + 8


def map_and_photos(draw_map: DrawMap, photos: Sequence[Picture], room_mm: float) -> list[Block]:
    """Rows that fill `room_mm` if they can. `draw_map` takes a width and a height, which are what is left."""
    layouts = [_Layout.of(photos, *layout, room_mm) for layout in _LAYOUTS[len(photos)]]
    fitting = [layout for layout in layouts if layout.room_mm >= _LOWEST_MAP_MM and not layout.is_ragged]
    if not fitting:  # Much text: the photos give way.
        excess = _LOWEST_MAP_MM - layouts[-1].room_mm
        rows = [
            Pictures(row.items, max(row.height_mm - excess, _LOWEST_PHOTOS_MM)) for row in layouts[-1].rows
        ]
        fitting = [_Layout(None, rows, _LOWEST_MAP_MM)]
    best = min(fitting, key=lambda layout: max(layout.room_mm - layout.map_mm, _UNNOTICED_MM))
    beside = [best.beside] if best.beside else []
    width = TEXT_WIDTH_MM - sum(GAP_MM + best.map_mm * photo.aspect for photo in beside)
    return [Pictures([draw_map(width, best.map_mm - LEGEND_LINE_MM), *beside], best.map_mm + 1), *best.rows]


@dataclass(frozen=True)
class _Layout:
    """The photo that stands `beside` the map, the `rows` of those below, and the room left for the map."""

    beside: Picture | None
    rows: list[Pictures]
    room_mm: float

    @classmethod
    def of(cls, photos: Sequence[Picture], is_beside: bool, counts: list[int], room_mm: float) -> "_Layout":
        remaining = iter(photos)
        beside = list(islice(remaining, int(is_beside)))
        rows = [Pictures(list(islice(remaining, count))) for count in counts]
        left = room_mm - height_mm(rows) - _captions_mm(beside, TEXT_WIDTH_MM / 2)
        if beside:  # The first photo is the best, so those below it are never larger.
            both = left + rows[0].height_mm
            height = min(rows[0].height_mm, both / 2, _highest_beside_mm(beside[0]))
            rows[0] = Pictures(rows[0].items, height)
            left = both - height
        return cls(beside[0] if beside else None, rows, left)

    @property
    def is_ragged(self) -> bool:
        return self.beside is not None and sum(self.rows[0].widths_mm) < _LEAST_FILLED * TEXT_WIDTH_MM

    @property
    def map_mm(self) -> float:
        if self.beside is None:
            return min(self.room_mm, _HIGHEST_MAP_MM)
        return min(self.room_mm, _highest_beside_mm(self.beside))


def _highest_beside_mm(photo: Picture) -> float:
    """Any higher, and it would leave too little width for the map."""
    return (TEXT_WIDTH_MM - GAP_MM - _NARROWEST_MAP_MM) / photo.aspect


def _height_mm(block: Block) -> float:
    match block:
        case Heading(text, level) if text:
            return _text_mm(text, 15 if level == 1 else 11, letter=_BOLD_LETTER_WIDTH) + 3
        case Paragraph(text, tone) if text:
            box = _BOX_MM if tone in ("boxed", "noted", "warning") else 0
            return _text_mm(text, _PARAGRAPH_POINTS[tone], TEXT_WIDTH_MM - box) + box + _BETWEEN_BLOCKS_MM
        case Bullets(items) if items:
            return sum(_text_mm(item, 9.5, TEXT_WIDTH_MM - 6) + 1.1 for item in items) + 1
        case Figures(items) if items:
            return 14 + max(_text_mm(label, 8.5, TEXT_WIDTH_MM / len(items) - 6) for _, label in items)
        case Table(columns, rows) if rows:
            lines: list[Sequence[Cell]] = [[column.heading for column in columns], *rows]
            return _BETWEEN_BLOCKS_MM + sum(_row_mm(line, block.widths_mm) for line in lines)
        case Pictures(items) if items:
            return block.height_mm + _captions_mm(items, min(block.widths_mm))
    return 0.0


def _row_mm(cells: Sequence[Cell], widths_mm: Sequence[float]) -> float:
    return _CELL_MM + max(
        _text_mm(str(cell), 8.8, width - 3) for cell, width in zip(cells, widths_mm, strict=True)
    )


def _captions_mm(pictures: Sequence[Picture], width_mm: float) -> float:
    """What stands under a row of pictures, and the gap to the next block."""
    width = width_mm - GAP_MM
    texts = [_text_mm(each.caption, 8.5, width) + _text_mm(each.credit, 7.5, width) for each in pictures]
    return max(texts, default=0) + _BETWEEN_BLOCKS_MM + 1


def _text_mm(
    text: str, points: float, width_mm: float = TEXT_WIDTH_MM, *, letter: float = _LETTER_WIDTH
) -> float:
    size = points * _MM_A_POINT
    # Chinese, Japanese and Korean letters are twice as wide.
    even = "".join("mm" if unicodedata.east_asian_width(each) in "WF" else each for each in text)
    letters = max(int(width_mm / (letter * size)), 1)
    return sum(len(textwrap.wrap(line, letters)) for line in even.splitlines()) * _LINE_HEIGHT * size
