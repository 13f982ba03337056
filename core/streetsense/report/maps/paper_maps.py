"""A study's maps for the printed page. They have no basemap, so nothing is fetched."""

from collections.abc import Mapping

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

from streetsense.grammar import counted
from streetsense.measures import Measure, colours
from streetsense.network.segments import study_network
from streetsense.report.document import INK, TEXT_WIDTH_MM, Picture
from streetsense.report.maps.legends import Legend, dot_legend, measure_ramp
from streetsense.report.maps.sheets import Floats, Shapes, Sheet
from streetsense.study.store import Study

HALF_WIDTH_MM = 85
# Drawn in this order, so that the worse lie on top.
_VERDICTS = {
    "unclear": ("Not clearly different", "#8f969c"),
    "better": ("Clearly better than the typical street", colours.BAD_TO_GOOD[5]),
    "worse": ("Clearly worse", colours.BAD_TO_GOOD[1]),
}
_UNSCORED_STREET = "#d3d8da"
# More sites than this would hide each other, and are gathered into squares.
_MOST_DOTS = 3000
# A dot as thin as a street could not be seen.
_LONE_SITE_WIDTH = 3.5
_FEW_DOTS = 30
_MOST_NUMBERED = 60
_COLOUR_STEPS = 24


class Atlas:
    """Draws a study's maps. `schemes` are rows with a `rank`, a `name` and a shape."""

    def __init__(self, study: Study) -> None:
        self.study, network = study, study_network(study)
        self.network, self.has_streets = network, network.source != "sites"
        self._names = network.segments["name"].to_numpy(object)
        self._streets = self._in_metres(network.table.geometry if self.has_streets else None)
        self._districts = self._in_metres(None if study.areas is None else study.areas.geometry)
        backdrop = study.backdrop
        self._backdrop = {
            kind: self._in_metres(None if backdrop is None else backdrop.geometry[backdrop["kind"] == kind])
            for kind in colours.BACKDROP
        }
        # A stray site far from the rest would shrink the map to a dot.
        low, high = np.percentile(study.xy, [1, 99], axis=0, method="nearest")
        self._is_near = (np.abs(study.xy - (low + high) / 2) <= (high - low).max()).all(axis=1)

    def score_map(self, values: ArrayLike, measure: Measure) -> Picture:
        """Half a page wide, with a value a site."""
        sheet = self._whole(HALF_WIDTH_MM, 66)
        return sheet.picture(measure.title, self._draw_scores(sheet, values, measure))

    def category_map(self, codes: ArrayLike, swatches: Mapping[str, str], caption: str) -> Picture:
        """Half a page wide. Each site's code is a position in `swatches`, or -1."""
        sheet, numbers = self._whole(HALF_WIDTH_MM, 66), np.asarray(codes, dtype=float)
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
    ) -> Picture:
        """A page wide: the schemes, on streets by their `verdicts` or else on sites by their values."""
        shapes = self._in_metres(None if schemes is None else schemes.geometry)
        xy = np.vstack([self.study.xy[self._is_near], shapely.get_coordinates(shapes)])
        across, down = np.ptp(xy, axis=0) + 1
        sheet = Sheet(xy, TEXT_WIDTH_MM, float(np.clip(TEXT_WIDTH_MM * down / across + 5, 110, 150)))
        beneath = self._draw_ground(sheet, 1.4)
        swatches = {"Scheme": INK} if len(shapes) else {}
        if self.has_streets and verdicts is not None:
            self._draw_verdicts(sheet, verdicts, 2.4)
            swatches |= dict(reversed(_VERDICTS.values())) | {"No score": _UNSCORED_STREET}
            legends, caption = [], f"Streets by their score on {measure.label}."
        else:
            legends = [self._draw_scores(sheet, values, measure)]
            unit = "square is the mean of its sites" if len(self.study.xy) > _MOST_DOTS else "dot is a site"
            caption = f"{measure.title}. Each {unit}."
        if schemes is not None and len(shapes):
            sheet.lines(shapes, "#fff", 8.5)
            sheet.lines(shapes, INK, 6)
            first = schemes.head(_MOST_NUMBERED)
            middles = shapely.get_coordinates(shapely.point_on_surface(shapes[: len(first)]))
            sheet.markers(middles, first["rank"].tolist(), first["name"].tolist())
            caption += f" The first {len(first)} schemes are numbered." * (len(first) < len(schemes))
        self._name_streets(sheet)
        if strays := int((~self._is_near).sum()):
            caption += f" Off the map, far from the rest: {counted(strays, 'site')}."
        return sheet.picture(caption, *legends, dot_legend(swatches | beneath))

    def scheme_map(self, shape: shapely.Geometry, width_mm: float, height_mm: float) -> Picture:
        """One scheme among the streets around it."""
        shapes = self._in_metres([shape])
        xy = shapely.get_coordinates(shapes)
        sheet = Sheet(xy, width_mm, height_mm, least_metres=max(700, 1.5 * np.ptp(xy, axis=0).max()))
        self._draw_ground(sheet, 3.5)
        first, others = "", "streets" if self.has_streets else "sites"
        if self.has_streets:
            near = self._near(sheet)
            middle = shapely.point_on_surface(shapes[0])
            gaps = pd.Series(shapely.distance(self._streets[near], middle), self._names[near]).dropna()
            first = gaps.idxmin() if len(gaps) else ""
        else:
            near = shapely.contains_xy(sheet.ground, self.study.xy)
            sheet.lines(shapely.points(np.unique(self.study.xy[near].round(), axis=0)), "#c2c8cb", 5)
        sheet.lines(shapes, colours.BAD_TO_GOOD[0], 5.5)
        self._name_streets(sheet, first)
        return sheet.picture(f"The scheme, among the study's {others}")

    def _in_metres(self, shapes: ArrayLike | None) -> Shapes:
        if shapes is None or not len(np.asarray(shapes, object)):
            return np.empty(0, object)
        return self.study.crs.shapes_in_metres(np.asarray(shapes, object))

    def _whole(self, width_mm: float, height_mm: float) -> Sheet:
        sheet = Sheet(self.study.xy[self._is_near], width_mm, height_mm)
        self._draw_ground(sheet, 0.8)
        return sheet

    def _draw_ground(self, sheet: Sheet, street_width: float) -> dict[str, str]:
        """Parks, water, every street and the districts' edges. Returns the swatches of those in view."""
        swatches = {}
        for kind, colour in colours.BACKDROP.items():
            if sheet.areas(self._backdrop[kind], colour):
                swatches[kind.capitalize()] = colour
        streets = self._streets[self._near(sheet)]
        sheet.lines(streets, _UNSCORED_STREET, _fitting_width(sheet, streets, street_width, 0.25))
        sheet.lines(self._districts, colours.BOUNDARY, 0.7, is_dashed=True)
        if shapely.intersects(shapely.boundary(self._districts), sheet.ground).any():
            swatches["District boundary (dashed)"] = colours.BOUNDARY
        return swatches

    def _near(self, sheet: Sheet) -> NDArray[np.bool_]:
        return np.asarray(shapely.intersects(self._streets, sheet.ground))

    def _name_streets(self, sheet: Sheet, first: str = "") -> None:
        if self.has_streets:
            near = self._near(sheet)
            sheet.street_names(self._streets[near], self._names[near], first=first)

    def _draw_verdicts(self, sheet: Sheet, verdicts: pd.Series, width: float) -> None:
        scored = self._streets[self._near(sheet) & verdicts.isin(list(_VERDICTS)).to_numpy()]
        width = _fitting_width(sheet, scored, width, 0.6)
        for verdict, (_, colour) in _VERDICTS.items():
            share = 1 if verdict in ("better", "worse") else 0.6
            has_it = (verdicts == verdict).to_numpy()
            sheet.lines(self._streets[has_it], colour, share * width)
            sheet.lines(self._streets[has_it & self.network.is_lone], colour, _LONE_SITE_WIDTH)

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
        xy, steps = self.study.xy[shown], steps[shown]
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
