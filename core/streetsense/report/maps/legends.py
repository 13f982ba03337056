"""What a map's colours mean, said once for the screen, saved pictures and reports, and drawn as SVG.

On paper, lengths are in quarters of a millimetre.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal

from streetsense.measures import Measure
from streetsense.measures.colours import MISSING, Scale
from streetsense.report.document import INK, Picture, printable

Symbol = Literal["dot", "plain", "edged", "striped", "dashed", "hairline", "speck", "hatched"]

UNITS_A_MM = 4
TEXT_SIZE = 10.5
SYMBOL_HEIGHT = 10
# The edge of a line, and the black edge that marks one out.
LINE_EDGE = "#7d8689"
MARKING_EDGE = "#14191b"
_FONTS = "Noto Sans, Noto Sans Arabic, Noto Sans CJK SC, Segoe UI, Helvetica, Arial, sans-serif"
_LINE_HEIGHT = 16
_LINE_SYMBOL_WIDTH = 22
_SHORTEST_RAMP = 200
_KEY_GAP = 12
_MOST_LETTERS = 48
# Of a Latin letter, as a share of the type's size.
_LETTER_WIDTH = 0.55


@dataclass(frozen=True)
class Key:
    """One symbol with its words."""

    label: str
    colour: str
    symbol: Symbol = "dot"

    @property
    def symbol_width(self) -> int:
        return SYMBOL_HEIGHT if self.symbol in ("dot", "speck") else _LINE_SYMBOL_WIDTH

    def symbol_svg(self) -> str:
        colour = escape(self.colour)
        if self.symbol == "dot":
            return f'<circle cx="5" cy="5" r="4.6" fill="{colour}" stroke="{LINE_EDGE}" stroke-width=".6"/>'
        if self.symbol == "speck":
            return f'<circle cx="5" cy="5" r="1.6" fill="{colour}" stroke="#fff" stroke-width=".5"/>'
        if self.symbol == "hatched":
            box = f'<rect width="{_LINE_SYMBOL_WIDTH}" height="{SYMBOL_HEIGHT}" fill="#e6e6e6"/>'
            return (
                f'{box}<path d="M0 5l5-5M1 10L11 0M7 10L17 0M13 10l9-9" stroke="{colour}" stroke-width=".7"/>'
            )
        # Each is a colour, a thickness and its dashes.
        strokes = {
            "plain": [(LINE_EDGE, 5, "none"), (colour, 3.5, "none")],
            "edged": [(MARKING_EDGE, 8, "none"), (colour, 3.5, "none")],
            "striped": [(colour, 5, "none"), ("#fff", 1.5, "none")],
            "dashed": [(colour, 3.5, "6 2")],
            "hairline": [(colour, 1.8, "none")],
        }[self.symbol]
        return "".join(
            f'<path d="M0 5h{_LINE_SYMBOL_WIDTH}" stroke="{ink}" stroke-width="{thickness}" '
            f'stroke-dasharray="{dashes}"/>'
            for ink, thickness, dashes in strokes
        )


@dataclass(frozen=True)
class Ramp:
    """A run of colours, with its two ends and its middle in words."""

    colours: Sequence[str]
    ticks: Sequence[str]


@dataclass(frozen=True)
class Legend:
    title: str = ""
    ramp: Ramp | None = None
    keys: Sequence[Key] = ()

    def svg(self, width: float) -> tuple[str, float]:
        """In as many lines as it takes at this width, and its height."""
        parts = []
        bottom = 0.0
        letters = int(width / (TEXT_SIZE * _LETTER_WIDTH))
        if self.title:
            bottom += _LINE_HEIGHT
            parts.append(svg_text(self.title, 0, bottom, 'font-weight="bold"', most_letters=letters))
        if self.ramp:
            parts.append(_ramp_svg(self.ramp, bottom + 6, width))
            bottom += 27
        left = width
        for key in self.keys:
            room = key.symbol_width + 4 + text_width(key.label, most_letters=letters)
            if left + room > width:
                left = 0
                bottom = bottom + _LINE_HEIGHT
            parts.append(f'<g transform="translate({left:.1f} {bottom - 9})">{key.symbol_svg()}</g>')
            parts.append(svg_text(key.label, left + key.symbol_width + 4, bottom, most_letters=letters))
            left += room + _KEY_GAP
        return "".join(parts), bottom + 5 if parts else 0


def measure_ramp(scale: Scale, measure: Measure) -> Ramp:
    """An end says "or less" or "or more" only if values can lie beyond it."""
    ends = (scale.low, (scale.low + scale.high) / 2, scale.high)
    low, middle, high = (f"{end:g}" if measure.is_score else measure.format(end) for end in ends)
    least, most = scale.limits
    if scale.low > least:
        low += " or less"
    if scale.high < most:
        high += " or more"
    if measure.is_score:
        low, high = f"{low}: {measure.low_word}", f"{high}: {measure.high_word}"
    return Ramp(scale.palette, (low, middle, high))


def measure_legend(scale: Scale, measure: Measure, *, missing: str = "") -> Legend:
    """A ramp under the measure's title and unit. `missing` says what grey stands for."""
    return Legend(measure.title, measure_ramp(scale, measure), [Key(missing, MISSING)] if missing else [])


def dot_legend(colours: Mapping[str, str], *, title: str = "") -> Legend:
    """A dot of each colour beside its label."""
    return Legend(title, keys=[Key(label, colour) for label, colour in colours.items()])


def shortened(text: str, most_letters: int = _MOST_LETTERS) -> str:
    text = printable(text)
    return text if len(text) <= most_letters else f"{text[: most_letters - 1]}…"


def text_width(text: str, size: float = TEXT_SIZE, *, most_letters: int = _MOST_LETTERS) -> float:
    """A guess, as the font is the reader's."""
    letters = shortened(text, most_letters)
    return size * sum(1 if unicodedata.east_asian_width(c) in "WF" else _LETTER_WIDTH for c in letters)


def svg_text(
    text: str,
    x: float,
    y: float,
    style: str = "",
    *,
    has_halo: bool = False,
    most_letters: int = _MOST_LETTERS,
) -> str:
    """`style` holds further attributes, which are never a user's."""
    start = f'<text x="{x:.1f}" y="{y:.1f}" {style}'
    end = f">{escape(shortened(text, most_letters))}</text>"
    halo = f'{start} stroke="#fff" stroke-width="3" stroke-linejoin="round"{end}' if has_halo else ""
    return halo + start + end


def svg_document(body: str, width: float, height: float, *, ink: str = INK, attributes: str = "") -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="{_FONTS}" '
        f'font-size="{TEXT_SIZE}" fill="{ink}" {attributes}>{body}</svg>'
    )


def drawing(body: str, width: float, height: float, caption: str, *legends: Legend) -> Picture:
    """The SVG `body`, cut to its width and height, with the legends under it."""
    parts = [f'<svg width="{width}" height="{height}">{body}</svg>']
    for legend in legends:
        svg, room = legend.svg(width)
        parts.append(f'<g transform="translate(0 {height})">{svg}</g>')
        height += room
    return Picture(svg_document("".join(parts), width, height).encode(), "svg", width / height, caption)


def _ramp_svg(ramp: Ramp, top: float, width: float) -> str:
    low, middle, high = map(text_width, ramp.ticks)
    length = min(width, max(_SHORTEST_RAMP, 2 * (max(low, high) + _KEY_GAP) + middle))
    # Narrow bands, since a gradient needs an id, which two maps in one page would share.
    bands = Scale(0, length, tuple(ramp.colours)).hex(lefts := range(0, int(length), 2))
    parts = [
        f'<rect x="{left}" y="{top}" width="{min(4, length - left):.1f}" height="9" fill="{colour}"/>'
        for left, colour in zip(lefts, bands, strict=True)
    ]
    for at, (tick, anchor) in enumerate(zip(ramp.ticks, ("start", "middle", "end"), strict=True)):
        parts.append(svg_text(tick, at * length / 2, top + 21, f'text-anchor="{anchor}"'))
    return "".join(parts)
