"""From a table of points to a study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.geo.whereabouts import whereabouts
from streetsense.grammar import counted, listed
from streetsense.measures import CATALOGUE, DIMENSIONS
from streetsense.study.formats.cells import MOSTLY_NUMBERS, number_share, parse_numbers, unread_cells
from streetsense.study.formats.columns import HEADING_NAMES, find_column, is_identifier, unique_names
from streetsense.study.formats.dates import parse_dates
from streetsense.study.formats.no_data import without_codes
from streetsense.study.intake.coordinates import Placement, locate
from streetsense.study.intake.long_layouts import widen
from streetsense.study.intake.manifest import CAMERA_NAMES, DATE_NAMES, SEQUENCE_NAMES, SITE_NAMES
from streetsense.study.intake.mapping import (
    is_our_export,
    mapped_measures,
    split_scale,
    suggest_mapping,
    unscaled_scores,
)
from streetsense.study.intake.merging import merge_rows
from streetsense.study.schema import BOOKKEEPING, StudyInfo
from streetsense.study.store import Study
from streetsense.study.tables import Table
from streetsense.study.writing import check_destination, create_study

_PLACE_NAMES = {
    "district": ("district", "district_name", "neighbourhood", "neighborhood"),
    "street": ("street", "street_name", "road_name"),
}
# A heading may be written with a turn added, but a larger number is something else.
_MOST_DEGREES = 720
_TRUTHS = {"TRUE": 1, "True": 1, "true": 1, "FALSE": 0, "False": 0, "false": 0}


@dataclass(frozen=True)
class Values:
    """A table's columns as a study holds them: the user's, and our measures that some of them stand for."""

    frame: pd.DataFrame
    # The user's numeric columns as they came, and those of them that were mapped.
    numbers: pd.DataFrame
    mapping: dict[str, str]
    # Columns that have a name of ours but not its scale or meaning.
    own_columns: list[str]
    cell_notes: list[str]
    mapping_notes: list[str]

    @property
    def notes(self) -> list[str]:
        return self.cell_notes + self.mapping_notes


@dataclass(frozen=True)
class Import:
    """What a table would become, to be looked over before it is saved."""

    source: str
    sites: pd.DataFrame
    skipped: pd.DataFrame
    values: Values
    # What happened to rows and cells.
    row_notes: list[str]

    @property
    def notes(self) -> list[str]:
        return self.row_notes + self.values.mapping_notes

    @cached_property
    def whereabouts(self) -> str:
        """Where the sites land, which shows up a wrong coordinate system or swapped columns."""
        return f"The sites lie {whereabouts(self.sites['lon'], self.sites['lat'])}."


def plan_import(
    table: Table,
    *,
    placement: Placement | None = None,
    corrections: Mapping[str, str | None] | None = None,
    classes: str | None = None,
) -> Import:
    """Work out the sites of a table. An outing's rows at one place become one site, with their mean.

    `corrections` overrides the suggested mapping: a column to one of our measures, or to None for none.
    A measure may be followed by the column's scale, as in "safe:1-7".
    """
    table = widen(table)
    located = locate(table, placement)
    problem = located.points["problem"]
    usable = problem == ""
    if not usable.any():
        raise NotEnoughDataError(
            f"No row of {table.name} can be placed: row {problem.index[0]} has {problem.iloc[0]}. "
            f"Check the columns {listed(located.columns)}."
        )
    notes = [*table.notes, *located.notes]
    for reason, rows in problem[~usable].groupby(problem[~usable]).groups.items():
        notes.append(f"Left out {counted(len(rows), 'row')} with {reason}: row {listed(rows, most=5)}.")
    skipped = pd.DataFrame(
        {"file": "row " + problem.index[~usable].astype("str"), "reason": problem[~usable].array}
    )

    attributes = pd.DataFrame(table.frame.drop(columns=located.columns))[usable]
    site_column = find_column(attributes, *SITE_NAMES)
    labels = attributes[site_column].astype("str") if site_column else None
    attributes, date_notes = _with_date_and_sequence(attributes.drop(columns="site", errors="ignore"))
    attributes, heading_notes = _with_heading(_with_place_names(attributes), table.decimal)
    values = read_values(replace(table, frame=attributes), corrections=corrections, classes=classes)
    sites = merge_rows(located.points.loc[usable, ["lat", "lon"]], labels, values.frame)
    if len(sites) < usable.sum():
        notes.append(
            f"{usable.sum():,} rows were merged into {counted(len(sites), 'site')}: rows at the same place "
            "share a site, which takes the mean of their numbers, unless their sequences or days differ."
        )
    return Import(
        table.name, sites, skipped, values, [*notes, *date_notes, *heading_notes, *values.cell_notes]
    )


def save_import(plan: Import, out: str | Path, *, credit: str = "", overwrite: bool = False) -> Study:
    """Write the study."""
    settings = {"table": plan.source, "mapping": plan.values.mapping, "own_columns": plan.values.own_columns}
    info = StudyInfo(
        check_destination(out, overwrite=overwrite).name,
        credit,
        settings=settings | {"notes": plan.row_notes},
    )
    return create_study(out, info, overwrite=overwrite, sites=plan.sites, skipped=plan.skipped)


def read_values(
    table: Table, *, corrections: Mapping[str, str | None] | None = None, classes: str | None = None
) -> Values:
    """Sort a table's columns into numbers and text, and add the measures of ours that they give."""
    frame = table.frame.copy()
    notes = []
    frame.columns = unique_names(frame.columns, taken=("site", "lat", "lon", "geometry"))
    for name, column in frame.items():
        if column.dtype.kind in "bf":
            frame[name] = parse_numbers(column)
        elif column.dtype.name == "geometry":
            frame[name] = column.astype("str")
        elif column.dtype == "str" and column.count() and column.dropna().isin(list(_TRUTHS)).all():
            frame[name] = column.map(_TRUTHS).astype("float64")
        elif column.dtype == "str" and not _is_label(name) and number_share(column) > MOSTLY_NUMBERS:
            numbers = parse_numbers(column, decimal=table.decimal)
            unread = unread_cells(column, numbers)
            if len(unread) and not column.str.match(r"0\d+$").any():
                frame[name], emptied = without_codes(numbers, table.no_data)
                notes += emptied
                notes.append(
                    f"In {name}, {counted(len(unread), 'cell')} held no number and became empty, "
                    f"such as {unread.iloc[0][:40]!r} in row {unread.index[0]}."
                )
    numbers = frame.select_dtypes("number").dropna(how="all", axis="columns")
    chosen: dict[str, str | None] = {**suggest_mapping(numbers, classes=classes)}
    scales = {}
    for name, spelling in (corrections or {}).items():
        target, scale = split_scale(spelling or "")
        if target and scale:
            scales[find_column(frame, name) or name] = scale
        if target and not target.startswith("share_"):
            chosen = {column: other for column, other in chosen.items() if other != target}
        chosen[find_column(frame, name) or name] = target
    mapping = {column: target for column, target in chosen.items() if target}
    ours = mapped_measures(numbers, mapping, scales)

    # A column that has the name of one measure while another column supplies that measure gives way.
    displaced = [name for name in ours if name in frame and mapping.get(name) != name]
    renamed = dict(zip(displaced, unique_names(displaced, taken=frame.columns), strict=True))
    renamings = [f"Your column {old} is now called {new}." for old, new in renamed.items()]
    frame = frame.rename(columns=renamed)
    frame = pd.concat([frame.drop(columns=ours.columns, errors="ignore"), ours], axis="columns")[
        [*frame.columns, *ours.columns.difference(frame.columns, sort=False)]
    ]
    own = [name for name in frame.columns if name in CATALOGUE and name not in ours]
    mapping_notes = renamings + _mapping_notes(mapping, own, numbers)
    if not is_our_export(numbers):
        own += [name for name in numbers if name in BOOKKEEPING]
    return Values(frame, numbers, mapping, own, notes, mapping_notes)


def column_preview(values: Values) -> pd.DataFrame:
    """A row for each of the user's numeric columns: its range, and the measure that it stands for."""
    numbers = values.numbers
    return pd.DataFrame(
        {
            "column": numbers.columns,
            "lowest": [f"{numbers[name].min():.6g}" for name in numbers],
            "highest": [f"{numbers[name].max():.6g}" for name in numbers],
            "empty": numbers.isna().sum().to_numpy(),
            "measure": [values.mapping.get(name) for name in numbers],
        }
    )


def _mapping_notes(mapping: dict[str, str], own: list[str], numbers: pd.DataFrame) -> list[str]:
    notes = []
    if others := [f"{column} as {target}" for column, target in mapping.items() if column != target]:
        notes.append(f"Read {listed(others)}.")
    if set(mapping.values()) & set(DIMENSIONS):
        notes.append("The scores are the table's own, so they may not compare with scores made here.")
    if unscaled := unscaled_scores(numbers, mapping):
        notes.append(
            f"Kept as your own, since the values do not show a scale of 0 to 10: {listed(unscaled)}. "
            "To read one as our score, map it with its scale, such as 1-7 or 0-10."
        )
    if off_scale := [name for name in own if name in numbers and name not in unscaled]:
        notes.append(
            f"Kept as your own, since the name is one of ours but the scale is not: {listed(off_scale)}."
        )
    return notes


def _with_date_and_sequence(attributes: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Pages expect `date` to hold dates and `sequence` and `camera` text."""
    attributes = attributes.copy()
    notes: list[str] = []
    for name, spellings in (("sequence", SEQUENCE_NAMES), ("camera", CAMERA_NAMES)):
        if column := find_column(attributes, *spellings):
            attributes[name] = attributes[column].astype("str").fillna("")
    column = find_column(attributes, *DATE_NAMES)
    # A number under "time" is as likely to be a duration.
    if column is None or (column.lower() == "time" and attributes[column].dtype != "str"):
        return attributes, notes
    cells = attributes[column]
    try:
        dates = parse_dates(cells)
        if dates.count() == cells.count():
            return attributes.assign(**{column: cells.astype("str")}).assign(date=dates), notes
        if dates.count():
            row = cells.index[cells.notna() & dates.isna()][0]
            notes.append(
                f"{column} was kept as text, since {str(cells[row])[:40]!r} in row {row} is not a date."
            )
    except InputError as error:
        notes.append(f"{column} was kept as text. {error}")
    return attributes.rename(columns={"date": unique_names(["date"], taken=attributes.columns)[0]}), notes


def _is_label(name: str) -> bool:
    return is_identifier(name) or name in _PLACE_NAMES


def _with_place_names(attributes: pd.DataFrame) -> pd.DataFrame:
    """`district` and `street` hold names, even where the districts are numbered."""
    for ours, names in _PLACE_NAMES.items():
        column = find_column(attributes, *names)
        if column and (attributes[column].dtype == "str" or (attributes[column].dropna() % 1 == 0).all()):
            text = attributes[column].astype("str").str.removesuffix(".0")
            attributes = attributes.assign(**{column: text, ours: text})
    return attributes


def _with_heading(attributes: pd.DataFrame, decimal: str | None) -> tuple[pd.DataFrame, list[str]]:
    """`heading` holds degrees from north, from 0 to 360."""
    column = find_column(attributes, *HEADING_NAMES)
    if column is None:
        return attributes, []
    cells = attributes[column]
    degrees = parse_numbers(cells, decimal=decimal)
    if 2 * degrees.count() < cells.count() or degrees.abs().max() > _MOST_DEGREES:
        name = unique_names(["heading"], taken=attributes.columns)[0]
        notes = [f"heading holds no degrees, and is now called {name}."] if column == "heading" else []
        return attributes.rename(columns={"heading": name}), notes
    notes = [f"Read {column} as heading."] if column != "heading" else []
    return attributes.rename(columns={column: "heading"}).assign(heading=degrees % 360), notes
