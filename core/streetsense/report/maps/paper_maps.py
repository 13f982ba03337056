"""A study's maps for the printed page. Only with `tiles` is anything fetched."""

from collections.abc import Mapping
from functools import cache

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

from streetsense.estimation.verdicts import NO_DATA, WORSE
from streetsense.grammar import counted
from streetsense.measures import Measure, colours
from streetsense.network.segments import study_network
from streetsense.report.document import TEXT_WIDTH_MM, Picture
from streetsense.report.maps.legends import Key, Legend, dot_legend, measure_ramp
from streetsense.report.maps.sheets import Floats, Shapes, Sheet
from streetsense.report.maps.surroundings import (
    FAINT_STREET,
    MOST_MAIN_NAMES,
    SITE,
    Basemap,
    draw_graticule,
    name_towns,
)
from streetsense.report.maps.tiles import Tiles
from streetsense.study.store import Study

HALF_WIDTH_MM = 85
SCHEME = colours.BAD_TO_GOOD[0]
_WORSE = "#f08c1e"
_SURVEYED = "#5d676b"
_COMPARISON = "#2166ac"
# More sites than this would hide each other, and are gathered into squares.
_MOST_DOTS = 3000
# A dot as thin as a street could not be seen.
_LONE_SITE_WIDTH = 3.5
_FEW_DOTS = 30
MOST_NUMBERED = 60
_COLOUR_STEPS = 24


class Atlas:
    """Draws a study's maps. `schemes` are rows with a `rank`, a `name` and a shape."""

    def __init__(self, study: Study, tiles: Tiles | None = None) -> None:
        self.study = study
        self.tiles = tiles
        network = study_network(study)
        self.network = network
        self.has_streets = network.source != "sites"
        self.names = network.segments["name"].to_numpy(object)
        self.has_names = bool((self.names != "").any())
        self.streets = self.in_metres(network.table.geometry if self.has_streets else None)
        self._street_index = shapely.STRtree(self.streets)
        # The same table each time, so that its spatial index is built once.
        self.layer = cache(study.layer)
        backdrop = study.backdrop
        self._backdrop = {
            kind: self.in_metres(None if backdrop is None else backdrop.geometry[backdrop["kind"] == kind])
            for kind in colours.BACKDROP
        }
        # A stray site far from the rest would shrink the map to a dot.
        low, high = np.percentile(study.xy, [1, 99], axis=0, method="nearest")
        self._is_near = (np.abs(study.xy - (low + high) / 2) <= (high - low).max()).all(axis=1)
        # The least that a map of the whole study is across.
        self.metres_across = float(np.ptp(study.xy[self._is_near], axis=0).max())

    def score_map(self, values: ArrayLike, measure: Measure) -> Picture:
        """Half a page wide, with a value a site."""
        sheet = self._half_page()
        return sheet.picture(measure.title, self._draw_scores(sheet, values, measure))

    def category_map(self, codes: ArrayLike, swatches: Mapping[str, str], caption: str) -> Picture:
        """Half a page wide. Each site's code is a position in `swatches`, or -1."""
        sheet = self._half_page()
        numbers = np.asarray(codes, dtype=float)
        self._draw_sites(
            sheet, np.where(numbers < 0, np.nan, numbers), list(swatches.values()), are_kinds=True
        )
        return sheet.picture(caption, dot_legend(swatches))

    def main_map(
        self,
        values: ArrayLike,
        measure: Measure,
        verdicts: pd.Series | None,
        schemes: gpd.GeoDataFrame | None,
        height_mm: float = 130,
    ) -> Picture:
        """A page wide: the schemes, among the places surveyed. With no schemes, sites show their values."""
        shapes = self.in_metres(None if schemes is None else schemes.geometry)
        sheet = self.whole(TEXT_WIDTH_MM, height_mm, shapes)
        keys = [Key("Scheme", SCHEME, "plain" if self.has_streets else "dot")] if len(shapes) else []
        basemap = self.draw_basemap(sheet)
        beneath = [] if basemap else self.draw_ground(sheet, 1.2)
        legends = []
        caption = ""
        if self.has_streets and verdicts is not None:
            keys += self._draw_verdicts(sheet, verdicts, 2.4)
        elif len(shapes):
            keys += self.draw_surveyed(sheet, 3)
        else:
            legends = [self._draw_scores(sheet, values, measure)]
            unit = "square is the mean of its sites" if len(self.study.xy) > _MOST_DOTS else "dot is a site"
            caption = f"{measure.title}. Each coloured {unit}. "
        if schemes is not None:
            self.draw_places(sheet, shapes, SCHEME)
            sheet.markers(shapes[:MOST_NUMBERED], [str(n) for n in schemes["rank"][:MOST_NUMBERED]], SCHEME)
            if len(schemes) > MOST_NUMBERED:
                caption += f"Only the first {MOST_NUMBERED} schemes are numbered. "
        sheet.keep_clear(shapes)
        self._name_surroundings(sheet, basemap)
        if strays := int((~self._is_near).sum()):
            caption += f"Off the map, far from the rest: {counted(strays, 'site')}."
        return sheet.picture(caption, *legends, Legend(keys=[*keys, *beneath]))

    def survey_map(
        self,
        schemes: Mapping[str, shapely.Geometry],
        comparisons: Mapping[str, shapely.Geometry],
        height_mm: float,
    ) -> Picture:
        """The schemes and their comparison streets. Each shape's key is the number or letter to mark it."""
        layers = {
            "Scheme": (schemes, self.in_metres(list(schemes.values())), SCHEME),
            "Comparison street": (comparisons, self.in_metres(list(comparisons.values())), _COMPARISON),
        }
        everything = np.concatenate([shapes for _, shapes, _ in layers.values()])
        sheet = Sheet(shapely.get_coordinates(everything), TEXT_WIDTH_MM, height_mm, least_metres=1000)
        if not (basemap := self.draw_basemap(sheet)):
            self.draw_ground(sheet, 1.2)
        for _, shapes, colour in layers.values():
            self.draw_places(sheet, shapes, colour)
        for marks, shapes, colour in layers.values():
            sheet.markers(shapes[:MOST_NUMBERED], list(marks)[:MOST_NUMBERED], colour, among=everything)
        sheet.keep_clear(everything)
        self._name_surroundings(sheet, basemap)
        swatches = {label: colour for label, (_, _, colour) in layers.items()}
        return sheet.picture("", dot_legend(swatches))

    def in_metres(self, shapes: ArrayLike | None) -> Shapes:
        if shapes is None or not len(np.asarray(shapes, object)):
            return np.empty(0, object)
        return self.study.crs.shapes_in_metres(np.asarray(shapes, object))

    def whole(self, width_mm: float, height_mm: float, also: Shapes) -> Sheet:
        """An empty sheet that holds the study, and these shapes too."""
        xy = np.vstack([self.study.xy[self._is_near], shapely.get_coordinates(also)])
        return Sheet(xy, width_mm, height_mm)

    def streets_in(self, ground: shapely.Geometry) -> NDArray[np.intp]:
        """The rows of the `streets` that touch this ground, which is in metres."""
        return np.asarray(self._street_index.query(ground, "intersects"))

    def in_view(self, sheet: Sheet) -> NDArray[np.bool_]:
        """Which of the `streets` are on the sheet."""
        is_in_view = np.zeros(len(self.streets), bool)
        is_in_view[self.streets_in(sheet.ground)] = True
        return is_in_view

    def draw_basemap(self, sheet: Sheet) -> Basemap | None:
        """It takes the place of the study's own backdrop and streets."""
        return Basemap.under(sheet, self.study.crs, self.tiles)

    def draw_surveyed(self, sheet: Sheet, width: float) -> list[Key]:
        """The sites in view as grey dots, with one dot for all those that it would cover."""
        xy = self.study.xy[shapely.contains_xy(sheet.ground, self.study.xy)]
        cell = width / 2 * sheet.metres
        sheet.lines(shapely.points(np.unique((xy / cell).round(), axis=0) * cell), SITE, width)
        return [Key("Other place surveyed", SITE)] if len(xy) > 1 else []

    def draw_backdrop(self, sheet: Sheet) -> list[Key]:
        """Parks and water. Returns the keys of those in view."""
        return [
            Key(kind.capitalize(), colour)
            for kind, colour in colours.BACKDROP.items()
            if sheet.areas(self._backdrop[kind], colour)
        ]

    def draw_ground(self, sheet: Sheet, street_width: float) -> list[Key]:
        """The backdrop and every street. Districts' edges are left off, as they would pass for roads."""
        keys = self.draw_backdrop(sheet)
        streets = self.streets[self.in_view(sheet)]
        sheet.lines(streets, FAINT_STREET, _fitting_width(sheet, streets, street_width, 0.25))
        return keys

    def draw_places(self, sheet: Sheet, shapes: Shapes, colour: str, *, weight: float = 1) -> None:
        """Boldly, with a white edge. `weight` multiplies their width."""
        width = weight * (5.5 if self.has_streets else 8)
        sheet.lines(shapes, "#fff", width + 2.5)
        sheet.lines(shapes, colour, width)

    def _name_surroundings(self, sheet: Sheet, basemap: Basemap | None) -> None:
        if basemap:
            basemap.write_names()
        elif self.has_names:
            self._name_main_streets(sheet)
        else:
            name_towns(sheet, self.study.crs)
            draw_graticule(sheet, self.study.crs)

    def _name_main_streets(self, sheet: Sheet) -> None:
        """Some of the longest streets in view. Trying every name would take seconds in a large city."""
        near = np.flatnonzero(self.in_view(sheet))
        if not len(near):
            return
        lengths = self.network.segments.iloc[near].query("name != ''").groupby("name")["length_m"].sum()
        is_long = pd.Series(self.names[near]).isin(lengths.nlargest(3 * MOST_MAIN_NAMES).index)
        if len(tried := near[is_long.to_numpy()]):
            sheet.street_names(self.streets[tried], self.names[tried], most=MOST_MAIN_NAMES)

    def _half_page(self) -> Sheet:
        sheet = Sheet(self.study.xy[self._is_near], HALF_WIDTH_MM, 66)
        self.draw_ground(sheet, 0.8)
        return sheet

    def _draw_verdicts(self, sheet: Sheet, verdicts: pd.Series, width: float) -> list[Key]:
        is_scored = (verdicts != NO_DATA).to_numpy()
        width = _fitting_width(sheet, self.streets[self.in_view(sheet) & is_scored], width, 0.6)
        kinds = {
            "Other street surveyed": (is_scored, _SURVEYED, 0.6 * width),
            "Clearly worse than typical": ((verdicts == WORSE).to_numpy(), _WORSE, 1.2 * width),
        }
        keys: list[Key] = []
        for label, (is_so, colour, thickness) in kinds.items():
            sheet.lines(self.streets[is_so], colour, thickness)
            sheet.lines(self.streets[is_so & self.network.is_lone], colour, _LONE_SITE_WIDTH)
            if is_so.any():
                keys.insert(0, Key(label, colour, "hairline"))
        return keys

    def _draw_scores(self, sheet: Sheet, values: ArrayLike, measure: Measure) -> Legend:
        numbers = np.asarray(values, dtype=float)
        scale = colours.scale_for(measure, numbers)
        palette = scale.hex(np.linspace(scale.low, scale.high, _COLOUR_STEPS + 1))
        self._draw_sites(sheet, (numbers - scale.low) / (scale.high - scale.low) * _COLOUR_STEPS, palette)
        return Legend(ramp=measure_ramp(scale, measure))

    def _draw_sites(
        self, sheet: Sheet, steps: Floats, palette: list[str], *, are_kinds: bool = False
    ) -> None:
        """`steps` are positions in the palette. A square shows its sites' mean, or commonest kind."""
        shown = np.isfinite(steps) & self._is_near
        xy = self.study.xy[shown]
        steps = steps[shown]
        area = np.prod(np.ptp(self.study.xy[self._is_near], axis=0))
        spacing = np.sqrt(area / len(self.study.xy)) / sheet.metres

        def coloured(at: ArrayLike) -> list[str]:
            return [palette[step] for step in np.rint(np.clip(at, 0, len(palette) - 1)).astype(int)]

        if len(self.study.xy) <= _MOST_DOTS:
            sheet.dots(xy, coloured(steps), float(np.clip(spacing / 2, 3.5, 7)) if len(xy) > _FEW_DOTS else 9)
            return
        side = max(4, round(1.5 * spacing))
        cells = pd.DataFrame((sheet.placed(xy) // side).astype(int), columns=["x", "y"]).assign(step=steps)
        if are_kinds:
            cells = cells.value_counts().reset_index().drop_duplicates(["x", "y"])
        else:
            cells = cells.groupby(["x", "y"], as_index=False).mean()
        sheet.squares(cells[["x", "y"]].to_numpy(), coloured(cells["step"]), side)


def _fitting_width(sheet: Sheet, streets: Shapes, most: float, least: float) -> float:
    """Thinner where the streets would otherwise cover more than a third of the paper."""
    inked = shapely.length(streets).sum() / sheet.metres
    return float(np.clip(sheet.width * sheet.height / 3 / max(inked, 1), least, most))
