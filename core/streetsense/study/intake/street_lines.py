"""A street layer's lines as a study keeps them: with a name, an id, and their classes said as tags."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetsense.geo.projection import WGS84
from streetsense.grammar import counted, listed
from streetsense.study.intake.layouts import class_reader
from streetsense.study.intake.roles import Reading
from streetsense.study.intake.rows import texts_of
from streetsense.study.intake.way_classes import (
    MOTOR_ROAD,
    STREET,
    WayClass,
    is_street_name,
    level_said,
    names_a_motor_road,
)
from streetsense.study.intake.ways import MOTORWAY, OTHER_LINES, unlisted, way_tags

# How a user's word overrules what the class says.
_OVERRULING = {"walkable": {"foot": "yes"}, "not_walkable": {"foot": "no", "sidewalk": ""}, "no_street": {}}
_NO_NAMES = ("unnamed", "unknown", "no name", "noname")
# A file says "bridge" or "tunnel" among a few other forms of road.
_MOST_FORMS = 12
# A street passes a motorway now and then, while a road that meets one at every third junction is one.
_MOTOR_JUNCTIONS = 3
_MOTOR_SHARE = 1 / 3
# These say how a line is built, and nothing of who may use it.
_VAGUE_CLASSES = ("road", "bridge")
_STEPS_A_DEGREE = 10**6


def street_lines(cells: pd.DataFrame, shapes: gpd.GeoSeries, reading: Reading) -> gpd.GeoDataFrame:
    """Every line with its `name`, `source_id`, `road_class`, `ways.TAGS` and `meaning`."""
    names, values = (unlisted(texts_of(cells, reading, role)) for role in ("name", "class"))
    tags = way_tags(cells).assign(road_class=values.str.lower())
    _add_levels(tags, cells)
    class_of = class_reader(cells, reading)
    meanings = pd.Series("walkable", cells.index, dtype="str")
    for value, rows in values.groupby(values).groups.items():
        found = class_of(str(value)) or STREET
        meanings[rows] = reading.meanings.get("class", {}).get(str(value), found.meaning)
        _tag(tags, rows, found, meanings[rows[0]])
    # In an export of all OpenStreetMap's lines, only those with a class are ways.
    if cells.columns.isin(OTHER_LINES).any():
        meanings[values == ""] = "no_street"

    is_unnamed = names.str.lower().isin(_NO_NAMES)
    declared = reading.meanings.get("name", {})
    is_unclassed = _is_unclassed(names, values)
    unclassed = names[is_unclassed & (meanings == "walkable") & ~is_unnamed & ~names.isin(["", *declared])]
    if motor_roads := _unclassed_motor_roads(unclassed, shapes, tags):
        rows = unclassed.index[unclassed.isin(motor_roads)]
        meanings[rows] = MOTOR_ROAD.meaning
        _tag(tags, rows, MOTOR_ROAD, MOTOR_ROAD.meaning)
        reading.notes.append(
            f"With no telling class, but motor roads by their names or junctions: {listed(motor_roads)}."
        )
    for name, meaning in declared.items():
        meanings[names == name] = meaning
        for tag, text in _OVERRULING[meaning].items():
            tags.loc[names == name, tag] = text
    _note_meanings(reading, meanings)
    columns = {"name": names.mask(is_unnamed, ""), "source_id": texts_of(cells, reading, "id")}
    table = pd.DataFrame(columns).join(tags).assign(meaning=meanings)
    return gpd.GeoDataFrame(table, geometry=shapes.to_numpy(), crs=WGS84)


def _tag(tags: pd.DataFrame, rows: pd.Index, found: WayClass, meaning: str) -> None:
    for tag, text in found.tags.items():
        tags.loc[rows, tag] = text
    # "Non-freeway" has the word that would close it.
    is_misleading = meaning == "walkable" and tags.loc[rows[:1], "road_class"].str.contains(MOTORWAY).any()
    if meaning != found.meaning or is_misleading:
        for tag, text in _OVERRULING[meaning].items():
            tags.loc[rows, tag] = text


def _add_levels(tags: pd.DataFrame, cells: pd.DataFrame) -> None:
    for column in (cells[name] for name in cells.select_dtypes("str")):
        values = column.dropna().unique()
        for value in values if len(values) <= _MOST_FORMS else ():
            if tag := level_said(value):
                tags.loc[(column == value) & (tags[tag] == ""), tag] = "yes"


def _is_unclassed(names: pd.Series, classes: pd.Series) -> pd.Series:
    """Lines with no class, or with one that a motorway has too and a name that is no ordinary street's."""
    # In a column of the ends of names, "Road" is as telling as "Freeway".
    is_ending = names.str.lower().str.split().str[-1] == classes.str.lower()
    is_vague = classes.str.lower().isin(_VAGUE_CLASSES) & ~is_ending
    doubtful = [
        name for name in names[is_vague].unique() if names_a_motor_road(name) or not is_street_name(name)
    ]
    return (classes == "") | (is_vague & names.isin(doubtful))


def _unclassed_motor_roads(names: pd.Series, shapes: gpd.GeoSeries, tags: pd.DataFrame) -> list[str]:
    """Among the lines that have no class, the names of those that are plainly motor roads."""
    found = [name for name in names.unique() if names_a_motor_road(name)]
    is_motor = (tags["motorroad"] == "yes") | tags["road_class"].str.contains(MOTORWAY)
    is_motor |= tags.index.isin(names.index[names.isin(found)])
    if names.empty or not is_motor.any():
        return found
    points, line = shapely.get_coordinates(shapes.to_numpy(), return_index=True)
    is_end = np.r_[True, np.diff(line) > 0] | np.r_[np.diff(line) > 0, True]
    node = np.unique((points[is_end] * _STEPS_A_DEGREE).round(), axis=0, return_inverse=True)[1]
    name = names.reindex(tags.index).to_numpy()[line[is_end]]
    ends = pd.DataFrame({"node": node, "name": name, "is_motor": is_motor.to_numpy()[line[is_end]]})
    junctions = ends[ends["name"].isna() | ends["is_motor"]].groupby("node")["is_motor"].any()
    met = (
        ends.dropna()
        .drop_duplicates(["name", "node"])[["name", "node"]]
        .join(junctions, on="node", how="inner")
    )
    counts = met.groupby("name")["is_motor"].agg(["sum", "mean"])
    by_junctions = counts.index[(counts["sum"] >= _MOTOR_JUNCTIONS) & (counts["mean"] >= _MOTOR_SHARE)]
    return list(dict.fromkeys([*found, *by_junctions]))


def _note_meanings(reading: Reading, meanings: pd.Series) -> None:
    if "class" not in reading.columns:
        others = "the other" if (meanings != "walkable").any() else "all"
        reading.notes.append(f"No column gives a class, so {others} lines count as walkable.")
    for meaning, words in (("not_walkable", "Not walkable"), ("no_street", "Left out as no street")):
        if count := int((meanings == meaning).sum()):
            values = [value for value in reading.values_meaning(meaning) if value]
            which = f" ({listed(values)})" if values else ""
            reading.notes.append(f"{words}: {counted(count, 'line')}{which}.")
    if "id" not in reading.columns and not reading.layout and (ids := reading.likely.get("id")):
        reading.notes.append(f"To get results under your own ids, name their column: {listed(ids, most=4)}.")
