"""Layers of places and records from a user's file: schools, lamps, counts, incidents, the population."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetsense.errors import InputError
from streetsense.geo.projection import WGS84
from streetsense.grammar import counted, listed
from streetsense.study.formats.columns import plain_name
from streetsense.study.intake.candidates import hints_at, is_fraction
from streetsense.study.intake.roles import Declaration, Reading
from streetsense.study.intake.rows import amounts_of, dates_of, kept_rows, texts_of
from streetsense.study.tables import Table

_GROUPS = ("women", "children", "older")
# These are counted along streets, so each is one point.
_ONLY_POINTS = ("lamps", "counts", "incidents")
# A row of these stands for as many as its weight says, or for one.
TALLIED = ("lamps", "incidents")
# Each of these draws walkers in proportion to its size.
_SIZED = ("stations", "schools", "destinations")


def point_layer(
    table: Table, shapes: gpd.GeoSeries, reading: Reading, declared: Declaration
) -> gpd.GeoDataFrame:
    """The rows that count, with the columns that `Study.layer` describes."""
    kind = reading.kind
    cells = pd.DataFrame(table.frame)
    is_kept = kept_rows(cells, reading, declared, file=table.name)
    columns = residents(table, reading) if kind == "population" else _records(table, reading)
    # A count may be drawn as the line that people crossed.
    shapes = shapes[(shapely.get_dimensions(shapes.to_numpy()) != 1) | (kind == "counts")]
    if shapes.empty:
        raise InputError(f"{table.name} holds no points or areas. Check that it is the layer that you meant.")
    is_usable = is_kept & cells.index.isin(shapes.index)
    lacks = "place"
    if count := {"population": "people", "counts": "weight"}.get(kind):
        is_usable &= columns[count].notna()
        lacks = "place or no count"
    if not is_usable.any():
        raise InputError(f"Every row of {table.name} that was kept has no {lacks}. Check the file.")
    if unusable := int((is_kept & ~is_usable).sum()):
        reading.notes.append(f"Left out {counted(unusable, 'row')} with no {lacks}.")
    layer = gpd.GeoDataFrame(
        columns[is_usable], geometry=shapes.loc[is_usable.index[is_usable]].to_numpy(), crs=WGS84
    )
    if kind in TALLIED and (layer["weight"] == 0).all():
        raise InputError(
            f"The column {reading.columns['people']} of {table.name} counts no {kind}: name one that does.",
            option="people_column",
        )
    if kind in _ONLY_POINTS and shapely.get_type_id(layer.geometry.to_numpy()).any():
        layer = layer.explode() if (layer.geom_type == "MultiPoint").all() else layer
        layer = layer.set_geometry(layer.representative_point())
    if kind in ("schools", "stations"):
        is_repeat = layer.drop(columns=["source_id", "category"]).to_wkb().duplicated()
        if is_repeat.any():
            reading.notes.append(f"Left out {counted(int(is_repeat.sum()), 'repeated row')}.")
        layer = layer[~is_repeat]
    reading.notes += _notes_on_weights(layer, reading)
    if "date" in reading.columns and layer["date"].isna().all():
        reading.notes.append(f"No date could be read in {reading.columns['date']}.")
    return layer.reset_index(drop=True)


def _notes_on_weights(layer: gpd.GeoDataFrame, reading: Reading) -> list[str]:
    """What a user might not expect: sizes that went unread, and counts that are averaged."""
    if reading.kind == "counts" and layer.geometry.to_wkb().duplicated().any():
        return ["Rows at one place are averaged, so add up hourly rows first if you want people a day."]
    sizes = [name for name in reading.likely["people"] if hints_at("people", name)]
    if reading.kind in _SIZED and sizes and "people" not in (*reading.columns, *reading.refused):
        return [f"All count alike. To weigh them, name the column of their sizes: {listed(sizes, most=4)}."]
    return []


def _records(table: Table, reading: Reading) -> pd.DataFrame:
    cells = pd.DataFrame(table.frame)
    return pd.DataFrame(
        {
            "name": texts_of(cells, reading, "name"),
            "source_id": texts_of(cells, reading, "id"),
            "category": texts_of(cells, reading, "class"),
            "date": dates_of(cells, reading),
            "weight": amounts_of(table, reading, "people"),
        }
    )


def residents(table: Table, reading: Reading) -> pd.DataFrame:
    """`people`, the `low_income` share, and how many are `women`, `children` and `older`; NaN if unknown."""
    people = amounts_of(table, reading, "people")
    if not people.sum() > 0:
        raise InputError(
            f"The column {reading.columns['people']} of {table.name} counts nobody: name the one that does.",
            option="people_column",
        )
    columns = {"people": people, "low_income": _share(table, reading, "low_income", people)}
    return pd.DataFrame(
        columns | {group: _share(table, reading, group, people) * people for group in _GROUPS}
    )


def _share(table: Table, reading: Reading, role: str, people: pd.Series) -> pd.Series:
    """A column of shares, percentages or counts, as a share of the residents."""
    if not (column := reading.columns.get(role)):
        return pd.Series(np.nan, people.index)
    values = amounts_of(table, reading, role)
    if values.max() <= 1:
        return values
    is_whole = (values.dropna() % 1 == 0).all()
    could_be_count = not (values > people).any()
    if values.max() <= 100 and (is_fraction(column) or not is_whole or not could_be_count):
        reading.notes.append(f"{column} was read as a percentage.")
        return values / 100
    if not could_be_count:
        raise InputError(
            f"The column {column!r} is neither a share of the residents nor a count of some of them: name "
            "one that is.",
            option=f"{role}_column",
        )
    # A column called "women" counts them, while one called "poverty" may well be a rate.
    is_named_a_count = role in _GROUPS or re.search("count|number|people|resident|pop", plain_name(column))
    if values.max() <= 100 and not is_named_a_count:
        raise InputError(
            f"The column {column!r} could be a count or a percentage: add count or pct to its name."
        )
    return values / people
