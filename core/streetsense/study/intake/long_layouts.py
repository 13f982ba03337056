"""Tables with a row for each place and variable, as pandas' melt, tidyr and ZenSVI write them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from streetsense.grammar import counted, listed
from streetsense.measures import CATALOGUE
from streetsense.study.formats.cells import MOSTLY_NUMBERS, number_share, parse_numbers, unread_cells
from streetsense.study.formats.columns import find_column, is_coordinate, is_identifier, unique_names
from streetsense.study.formats.limits import check_shape
from streetsense.study.tables import Table

_CERTAIN_LABELS = (
    "label_name",
    "variable",
    "variable_name",
    "indicator",
    "metric",
    "parameter",
    "class_name",
)
_LABELS = (
    *_CERTAIN_LABELS,
    *("measure", "attribute", "dimension", "question", "label", "class", "category", "element", "object"),
    *("feature", "perception", "pollutant", "name", "key"),
)
# Rows fill at least this share of a grid of places by variables, and each has this many rows on average.
_LEAST_FILLED = 0.75
_LEAST_REPEATS = 1.5
_WHICH_VIEW = ("heading", "year")
# What a photo does not show has no row, so it is 0 rather than unknown.
_AMOUNTS = ("pixel_ratios", "pixel_ratio", "count")
_VALUES = (*_AMOUNTS[:2], "value", "values", "estimate", "score", "probability", "share", "ratio", "count")


def widen(table: Table) -> Table:
    """A long table as a row a place and a column a variable. Other tables pass unchanged."""
    label = find_column(table.frame.select_dtypes("str"), *_LABELS)
    value = find_column(table.frame, *_VALUES) or _only_number(table.frame)
    if label is None or value is None or table.frame[label].isna().mean() > 0.5:
        return table
    frame = table.frame[table.frame[label].notna()]
    if frame[value].dtype.kind not in "biuf" and number_share(frame[value].astype("str")) <= MOSTLY_NUMBERS:
        return table
    subjects = _subjects(frame.drop(columns=[label, value]), frame[label])
    if subjects is None:
        return table
    numbers = parse_numbers(frame[value], decimal=table.decimal)
    groups = numbers.groupby([subjects, frame[label].to_numpy()])
    # Under a vaguer name, the labels could be those of events or places. Variables fill a grid, once each.
    shape = (subjects.max() + 1, frame[label].nunique())
    is_filled = len(frame) >= max(_LEAST_FILLED * shape[0] * shape[1], _LEAST_REPEATS * max(shape))
    is_grid = is_filled and groups.ngroups == len(frame)
    if not (is_grid or (find_column(frame[[label]], *_CERTAIN_LABELS) and find_column(frame, *_VALUES))):
        return table
    check_shape(table.name, *shape)
    absent = 0.0 if find_column(frame[[value]], *_AMOUNTS) else np.nan
    wide = groups.mean().unstack(fill_value=absent)
    rest = frame.drop(columns=[label, value])
    # A column that changes with the label, such as a unit or a margin of error, fits no one row.
    plain = pd.DataFrame(rest).select_dtypes(exclude="geometry")
    changing = list(plain.columns[plain.groupby(subjects).nunique().max() > 1])
    rest = rest.drop(columns=changing).iloc[np.unique(subjects, return_index=True)[1]]
    names = unique_names(wide.columns, taken=rest.columns)
    notes = [f"The table has a row for each {label}, so each became a column: {listed(names)}."]
    if changing:
        notes.append(f"Left out, since they differ by {label}: {listed(changing)}.")
    unread = table.frame.index.difference(frame.index).union(unread_cells(frame[value], numbers).index)
    if len(unread):
        notes.append(
            f"Left out {counted(len(unread), 'row')} with no label or number: row {listed(unread, most=5)}."
        )
    wide = wide.set_axis(names, axis="columns").set_axis(rest.index)
    return replace(table, frame=rest.join(wide), notes=[*table.notes, *notes])


def _only_number(frame: pd.DataFrame) -> str | None:
    """The one column of figures, whatever it is called, unless its name already says what they measure."""
    names = [
        name
        for name in frame.select_dtypes("number")
        if not (is_coordinate(name) or is_identifier(name) or name.lower() in _WHICH_VIEW)
    ]
    return names[0] if len(names) == 1 and names[0].lower() not in CATALOGUE else None


def _subjects(frame: pd.DataFrame, labels: pd.Series) -> np.ndarray | None:
    """Number the places or photos that the rows are about, in order of appearance."""
    keys = {}
    for name, column in frame.items():
        if column.dtype.name == "geometry":
            keys[name] = column.to_wkb()
        elif is_coordinate(name) or name.lower() in _WHICH_VIEW:
            keys[name] = column
        # With several labels, a value that no two rows share names the row, not its place.
        elif column.dtype.kind not in "biuf" and (not column.is_unique or labels.nunique() == 1):
            follows_label = column.groupby(labels).nunique().max() <= 1 < column.nunique()
            if is_identifier(name) or not follows_label:
                keys[name] = column
    if not any(
        is_identifier(name) or is_coordinate(name) or key.nunique() > 1 or key.dtype != "str"
        for name, key in keys.items()
    ):
        return None
    return pd.DataFrame(keys).groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
