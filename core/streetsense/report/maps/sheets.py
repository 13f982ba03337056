"""A piece of ground on paper, north up, and the marks that can be drawn on it."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.geo.spacing import discs_beside
from streetsense.report.document import FAINT, INK, Picture
from streetsense.report.maps.annotations import MOST_NAMES, MOST_TRIES, scale_bar, street_labels
from streetsense.report.maps.legends import UNITS_A_MM, Legend, drawing, svg_text, text_width

Floats = NDArray[np.float64]
Shapes = NDArray[np.object_]

_MARGIN = 26
# No map is narrower.
LEAST_METRES = 150.0
# The radii of a marker's disc, and the size of its type as a share of the radius.
MARKER = 9
SMALL_MARKER = 7
LARGE_MARKER = 12
_MARKER_TYPE = 1.15
# The least length of a street that is named, as a share of the name's.
_SHORTEST_NAMED = 0.4
_STREET_SIZE = 9.5
_CREDIT_SIZE = 8
# How far under its middle a line of type stands, as a share of its size.
_BASELINE = 0.35
_NUDGES = ((0, 0), (0, -12), (0, 12), (0, -24), (0, 24))


class Sheet:
    """It takes places in metres. What is drawn later lies on top, and no name covers another."""

    def __init__(
        self, xy: Floats, width_mm: float, height_mm: float, *, least_metres: float = LEAST_METRES
    ) -> None:
        """Fitted to the points `xy`, and at least `least_metres` across."""
        low, high = xy.min(axis=0), xy.max(axis=0)
        self.width = round(width_mm * UNITS_A_MM)
        self.height = round(height_mm * UNITS_A_MM)
        size = np.array([self.width, self.height])
        self.metres = float(
            max(((high - low) / (size - np.minimum(2 * _MARGIN, size / 6))).max(), least_metres / self.width)
        )
        self._centre = (low + high) / 2
        reach = size * self.metres / 2
        self.ground = shapely.box(*self._centre - reach, *self._centre + reach)
        self._parts = [f'<rect width="{self.width}" height="{self.height}" fill="#f6f7f7"/>']
        self._credit = ""
        bar, distance = self.scale_bar
        self._taken = [
            shapely.box(0, self.height - 22, bar + 18 + text_width(distance), self.height),
            shapely.box(self.width - 24, 0, self.width, 38),
        ]

    @property
    def scale_bar(self) -> tuple[float, str]:
        """Its length on the paper, and its words."""
        metres, words = scale_bar(self.metres * self.width)
        return metres / self.metres, words

    def placed(self, xy: Floats) -> Floats:
        return np.asarray((xy - self._centre) / self.metres * (1, -1) + (self.width / 2, self.height / 2))

    def lines(
        self, shapes: Shapes, colour: str, width: float, *, is_dashed: bool = False, is_beneath: bool = False
    ) -> None:
        """Lines, and the outlines of areas. A point is a dot as wide as a line."""
        parts = shapely.get_parts(np.asarray(shapes, object))
        parts = np.where(shapely.get_dimensions(parts) == 2, shapely.boundary(parts), parts)
        parts = shapely.get_parts(shapely.clip_by_rect(parts, *self.ground.bounds))
        self._stroke(self._path(parts), colour, width, is_dashed=is_dashed)
        if is_beneath:
            self._parts.insert(1, self._parts.pop())

    def areas(self, shapes: Shapes, colour: str) -> bool:
        """Filled areas, which may overlap and have holes. Returns whether any is in view."""
        parts = shapely.get_parts(shapely.clip_by_rect(shapes, *self.ground.bounds))
        # With every outer ring running one way and every hole the other, SVG's own rule fills them.
        parts = shapely.normalize(parts[shapely.area(parts) > self.metres**2])
        if len(parts):
            self._parts.append(f'<path fill="{colour}" d="{self._path(shapely.get_rings(parts))}"/>')
        return len(parts) > 0

    def dots(self, xy: Floats, colours: Sequence[str], width: float) -> None:
        """In their own order, since drawing them colour by colour would favour the last."""
        paths = [f"M{x:.1f} {y:.1f}h.1" for x, y in self.placed(xy).tolist()]
        self._stroke("".join(paths), "#7d878b", width + 0.7)
        dots = "".join(f'<path stroke="{c}" d="{path}"/>' for c, path in zip(colours, paths, strict=True))
        self._parts.append(f'<g fill="none" stroke-width="{width:.1f}" stroke-linecap="round">{dots}</g>')

    def squares(self, cells: NDArray[np.int_], colours: Sequence[str], side: int) -> None:
        """`cells` are columns and rows of a grid on the paper."""
        paths = pd.Series(
            [f"M{x} {y}h{side}v{side}h-{side}z" for x, y in (cells * side).tolist()], dtype="str"
        )
        for colour, group in paths.groupby(np.asarray(colours)):
            self._parts.append(f'<path shape-rendering="crispEdges" fill="{colour}" d="{"".join(group)}"/>')

    def markers(
        self,
        shapes: Shapes,
        texts: Sequence[str],
        colour: str = INK,
        *,
        among: Shapes | None = None,
        radius: float = MARKER,
    ) -> None:
        """A disc with a number or a letter beside each shape, clear of them all and of those `among`."""
        if not len(shapes):
            return
        places = self.placed(shapely.get_coordinates(shapely.point_on_surface(shapes)))
        drawn = shapely.transform(shapes if among is None else among, self.placed)
        edge = shapely.box(0, 0, self.width, self.height)
        outside = edge.buffer(self.width).difference(edge)
        spots = discs_beside(places, np.array([*drawn, *self._taken, outside], object), radius)
        self._taken += list(shapely.buffer(shapely.points(spots), radius, quad_segs=2))
        leaders = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*ends) for ends in np.c_[places, spots])
        self._stroke(leaders, colour, 1)
        for (x, y), text in zip(spots.tolist(), texts, strict=True):
            disc = f'cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}"'
            self._parts.append(f'<circle {disc} stroke="#fff"/>')
            size = _MARKER_TYPE * radius
            style = f'font-size="{size:.1f}" font-weight="bold" text-anchor="middle" fill="#fff"'
            self._parts.append(svg_text(text, x, y + _BASELINE * size, style))

    def keep_clear(self, shapes: Shapes) -> None:
        """No name will be written over these."""
        self._taken += list(shapely.buffer(shapely.transform(shapes, self.placed), 2.5, quad_segs=1))

    def place_names(self, xy: Floats, names: Sequence[str], colour: str) -> None:
        """Level names beside points, where there is room."""
        for at, name in zip(self.placed(xy), names, strict=True):
            aside = 6 + text_width(name, _STREET_SIZE) / 2
            style = f'font-weight="bold" fill="{colour}"'
            for side, shift in ((1, (aside, 0)), (-1, (-aside, 0)), (0, (0, -12)), (0, (0, 12))):
                if self._name(name, at + shift, 0, _STREET_SIZE, style, side=side):
                    break

    def area_names(self, xy: Floats, names: Sequence[str], *, most: int) -> list[str]:
        """Level names on points, or just above or below, for the first that have room. Returns those."""
        style = f'font-weight="bold" fill="{FAINT}"'
        written: list[str] = []
        for (x, y), name in islice(zip(self.placed(xy), names, strict=True), MOST_TRIES):
            half = text_width(name, _STREET_SIZE) / 2 + 1
            # A place just inside the edge keeps its name on the sheet.
            at = np.array([np.clip(x, half, self.width - half) if 0 <= x <= self.width else x, y])
            if any(self._name(name, at + shift, 0, _STREET_SIZE, style) for shift in _NUDGES):
                written.append(name)
            if len(written) == most:
                break
        return written

    def credit(self, words: str) -> None:
        """Whose data is drawn. It stands in the lower right corner, or above the scale bar if it must.

        With no words it is taken off again.
        """
        bar, distance = self.scale_bar
        width = text_width(words, _CREDIT_SIZE, most_letters=len(words))
        foot = self.height - (4 if bar + 22 + text_width(distance) + width < self.width else 24)
        style = f'text-anchor="end" font-size="{_CREDIT_SIZE}" fill="{FAINT}"'
        self._credit = svg_text(words, self.width - 4, foot, style, has_halo=True, most_letters=len(words))
        self._taken.append(shapely.box(self.width - width - 4, foot - 10, self.width, foot + 4))

    def inset(self, other: "Sheet", *, clear_of: Shapes) -> None:
        """A smaller map in the top left corner, unless it would hide some of these shapes."""
        corner = shapely.box(0, 0, other.width, other.height)
        if shapely.intersects(corner, shapely.transform(clear_of, self.placed)).any():
            return
        size = f'width="{other.width}" height="{other.height}"'
        self._parts.append(f"<svg {size}>{''.join(other._parts)}</svg>")
        self._parts.append(f'<rect {size} fill="none" stroke="{FAINT}"/>')
        self._taken.append(corner)

    def street_names(
        self, shapes: Shapes, names: NDArray[np.object_], *, first: str = "", most: int = MOST_NAMES
    ) -> None:
        """Names along their streets: `first`, then those of which most is in view."""
        shapes = shapely.clip_by_rect(shapes, *self.ground.bounds)
        lengths = pd.Series(shapely.length(shapes) / self.metres).groupby(names).sum()
        # A name much longer than its street could be read as another's.
        is_long = lengths >= _SHORTEST_NAMED * lengths.index.map(lambda name: text_width(name, _STREET_SIZE))
        is_named = pd.Series(names).isin([first, *lengths.index[is_long]]).to_numpy()
        labels = street_labels(shapes[is_named], names[is_named], shares=(0.5, 0.2, 0.8))
        places = self.placed(np.column_stack([labels.x, labels.y]))
        written: set[str] = set()
        untried = (
            at for at in np.argsort(labels.names != first, kind="stable") if labels.names[at] not in written
        )
        for at in islice(untried, MOST_TRIES):
            if self._name_beside(labels.names[at], places[at], -np.radians(labels.degrees[at])):
                written.add(labels.names[at])
            if len(written) == most:
                return

    def picture(self, caption: str, *legends: Legend) -> Picture:
        """The finished map, with its scale bar and an arrow to the north."""
        bar, distance = self.scale_bar
        for colour, width in (("#fff", 4), (INK, 1.2)):
            arrow = f"M{self.width - 13} 22v-14m-3.5 5l3.5-5 3.5 5"
            self._stroke(f"M10 {self.height - 14}v5h{bar:.1f}v-5{arrow}", colour, width)
        self._parts.append(svg_text(distance, bar + 15, self.height - 8, has_halo=True))
        self._parts.append(svg_text("N", self.width - 13, 34, 'text-anchor="middle"', has_halo=True))
        return drawing("".join([*self._parts, self._credit]), self.width, self.height, caption, *legends)

    def _path(self, lines: Shapes) -> str:
        xy, owner = shapely.get_coordinates(shapely.simplify(lines, 0.4 * self.metres), return_index=True)
        # PDF readers may draw nothing for a stroke of no length.
        starts = np.diff(owner, prepend=-1) > 0
        return "".join(
            f"M{x:.1f} {y:.1f}h.1" if is_start else f"L{x:.1f} {y:.1f}"
            for (x, y), is_start in zip(self.placed(xy).tolist(), starts.tolist(), strict=True)
        )

    def _stroke(self, path: str, colour: str, width: float, *, is_dashed: bool = False) -> None:
        style = f'stroke="{colour}" stroke-width="{width:.1f}" stroke-linecap="round" stroke-linejoin="round"'
        if is_dashed:
            style += ' stroke-dasharray="4 3"'
        self._parts.append(f'<path fill="none" {style} d="{path}"/>' if path else "")

    def _name_beside(self, name: str, at: Floats, angle: float) -> bool:
        above = 10 * np.array([np.sin(angle), -np.cos(angle)])
        style = 'fill="#3d484c"'
        return any(self._name(name, at + side * above, angle, _STREET_SIZE, style) for side in (1, -1))

    def _name(self, name: str, at: Floats, angle: float, size: float, style: str, *, side: int = 0) -> bool:
        """Write it about that point, unless it would cover another or leave the sheet.

        Its width is a guess, so one to the right (`side` 1) or left (-1) of something is set from that end.
        """
        half = text_width(name, size) / 2 * np.array([np.cos(angle), np.sin(angle)])
        room = shapely.buffer(shapely.LineString([at - half, at + half]), size * 0.6, cap_style="flat")
        if not shapely.box(0, 0, self.width, self.height).contains(room) or any(room.intersects(self._taken)):
            return False
        self._taken.append(room)
        turned = f"translate({at[0]:.1f} {at[1]:.1f}) rotate({np.degrees(angle):.1f})"
        at_end = -side * text_width(name, size) / 2
        style += f' text-anchor="{("middle", "start", "end")[side]}" font-size="{size}" transform="{turned}"'
        self._parts.append(svg_text(name, at_end, size * _BASELINE, style, has_halo=True))
        return True
