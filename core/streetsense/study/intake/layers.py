"""A user's file as a layer: its shapes, and with its roles settled, the rows and columns that are kept."""

from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely

from streetsense.errors import InputError, check_choice
from streetsense.geo.projection import WGS84
from streetsense.grammar import counted
from streetsense.study.formats.osm import is_extract, read_highways
from streetsense.study.intake.coordinates import Placement, geometry_of
from streetsense.study.intake.declaring import read_roles
from streetsense.study.intake.layouts import OVERTURE, has_columns_of
from streetsense.study.intake.overture import with_plain_columns
from streetsense.study.intake.points import point_layer
from streetsense.study.intake.roles import Declaration, Reading
from streetsense.study.intake.rows import kept_rows, texts_of
from streetsense.study.intake.shapes import located_shapes, shapes_in
from streetsense.study.intake.street_lines import street_lines
from streetsense.study.intake.ways import MOTORWAY, OSM_CREDIT, OSM_TAGS, with_squares_as_rings
from streetsense.study.schema import LAYERS, POINT_LAYERS
from streetsense.study.tables import ReadOptions, Table, load_table

_SHAPES_OF = {"streets": "lines", "districts": "areas"}


@dataclass(frozen=True)
class LayerFile:
    """A file that is to be a layer of this kind. `shapes` has the rows with a usable one, in WGS 84."""

    kind: str
    table: Table
    shapes: gpd.GeoSeries
    credit: str = ""

    @property
    def cells(self) -> pd.DataFrame:
        """The file's columns, without its shapes."""
        return pd.DataFrame(self.table.frame).drop(columns=self.shapes.name or [], errors="ignore")


def open_layer_file(
    source: Path | str | pd.DataFrame,
    kind: str | None = None,
    *,
    placement: Placement | None = None,
    options: ReadOptions | None = None,
) -> LayerFile:
    """Read a file. Without a `kind`, lines are streets and areas are districts."""
    placement = placement or Placement()
    credit = ""
    if kind:
        check_choice(kind, (*LAYERS, *POINT_LAYERS), "kind of layer")
    if kind in (None, "streets") and not isinstance(source, pd.DataFrame) and is_extract(source):
        table = Table(Path(source).name, read_highways(Path(source).expanduser(), OSM_TAGS))
        credit = OSM_CREDIT
    else:  # Its cells stay text, so that an id such as 1.10 does.
        table = load_table(source, replace(options or ReadOptions(), as_text=True))
    if kind in POINT_LAYERS:
        return LayerFile(kind, table, located_shapes(table, placement))
    kind = kind or _kind_of(table, placement)
    if kind == "streets":
        table = replace(table, frame=with_squares_as_rings(table.frame))
        if has_columns_of(OVERTURE, table.frame):
            table = replace(table, frame=with_plain_columns(table.frame, geometry_of(table)))
    shapes = shapes_in(table, kind=_SHAPES_OF[kind], crs=placement.crs, datum=placement.datum)
    return LayerFile(kind, table, shapes, credit)


def _kind_of(table: Table, placement: Placement) -> str:
    dimensions = shapely.get_dimensions(located_shapes(table, placement).to_numpy())
    if dimensions.max() < 1:
        raise InputError(
            f"{table.name} holds only points: say what they are, such as lamps, schools or incidents.",
            option="as",
        )
    return "districts" if (dimensions == 2).sum() >= (dimensions == 1).sum() else "streets"


def layer_of(file: LayerFile, reading: Reading, declared: Declaration) -> gpd.GeoDataFrame:
    """The rows that count, in WGS 84. The reading's notes say what was left out.

    An area without a name is numbered. Lines have a `meaning`, and still include those that are no street.
    """
    reading.notes += file.table.notes
    if file.kind in POINT_LAYERS:
        return point_layer(file.table, file.shapes, reading, declared)
    if shapeless := len(file.table.frame) - len(file.shapes):
        reading.notes.append(f"Left out {counted(shapeless, 'feature')} with no shape or another kind.")
    cells = file.cells.loc[file.shapes.index]
    is_kept = kept_rows(cells, reading, declared, file=file.table.name)
    cells = cells[is_kept]
    shapes = file.shapes[is_kept]
    if file.kind == "districts":
        names = texts_of(cells, reading, "name")
        names = names.where(names != "", "Area " + cells.index.astype("str"))
        return gpd.GeoDataFrame({"name": names}, geometry=shapes.to_numpy(), crs=WGS84).reset_index(drop=True)
    lines = street_lines(cells, shapes, reading).reset_index(drop=True)
    if (lines["meaning"] == "no_street").all():
        raise InputError(
            f"{file.table.name} holds no streets or paths. Check that it is the layer that you meant."
        )
    return lines


def only_streets(layer: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A layer from `layer_of` as a study keeps it: without lines that are no street."""
    if "meaning" not in layer:
        return layer
    return layer[layer["meaning"] != "no_street"].drop(columns="meaning").reset_index(drop=True)


def read_layer(
    source: Path | str | pd.DataFrame,
    *,
    kind: str | None = None,
    crs: str | None = None,
    datum: str = "wgs84",
    declared: Declaration | None = None,
    without_motorways: bool = False,
) -> gpd.GeoDataFrame:
    """Districts or streets, apart from any study. `kind` is "areas" or "lines". A question is an error."""
    kinds = {shapes: layer for layer, shapes in _SHAPES_OF.items()}
    file = open_layer_file(source, kinds.get(kind or ""), placement=Placement(crs=crs, datum=datum))
    declared = declared or Declaration()
    reading = read_roles(file.cells, file.kind, declared, file=file.table.name)
    reading.require_answers()
    layer = only_streets(layer_of(file, reading, declared))
    if without_motorways:
        is_motor_road = layer["road_class"].str.contains(MOTORWAY) | (layer["motorroad"] == "yes")
        layer = layer[~is_motor_road | (layer["foot"] == "yes")].reset_index(drop=True)
    layer.attrs = {"credit": file.credit, "notes": reading.notes}
    return layer
