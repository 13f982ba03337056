"""Giving a study the council's own layers, and listing them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from streetsense.api.naming import AnyStudy, opened
from streetsense.errors import InputError
from streetsense.study import schema
from streetsense.study.backdrop import attach_backdrop
from streetsense.study.declarations import LayerRecord, layer_records
from streetsense.study.formats.osm import is_extract
from streetsense.study.intake.coordinates import Order, Placement
from streetsense.study.intake.layers import open_layer_file
from streetsense.study.intake.roles import NO_COLUMN, Declaration
from streetsense.study.layers import plan_layer, save_layer
from streetsense.study.managing import rows_in
from streetsense.study.osm_lamps import attach_extract_lamps, attach_rest_of_extract
from streetsense.study.removing import removable_layers
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions

_log = logging.getLogger("streetsense")


def add_layer(
    study: AnyStudy,
    layer: str | Path | pd.DataFrame,
    *,
    kind: str | None = None,
    label: str = "",
    replace: bool = False,
    name_column: str | None = None,
    id_column: str | None = None,
    class_column: str | None = None,
    people_column: str | None = None,
    date_column: str | None = None,
    status_column: str | None = None,
    low_income_column: str | None = None,
    women_column: str | None = None,
    children_column: str | None = None,
    older_column: str | None = None,
    walkable: Sequence[str] = (),
    not_walkable: Sequence[str] = (),
    no_street: Sequence[str] = (),
    open: Sequence[str] = (),  # noqa: A002 - named as its flag is
    closed: Sequence[str] = (),
    where: Mapping[str, str | Sequence[str]] | None = None,
    since: str | None = None,
    until: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    crs: str | None = None,
    datum: Literal["wgs84", "gcj02", "bd09"] = "wgs84",
    order: Order | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    no_data: Sequence[str] = (),
    notify: Callable[[str], object] = _log.warning,
) -> Study:
    """Give a study a layer from a file, a DataFrame or a GeoDataFrame, and return the changed study.

    Without a `kind`, lines are its streets and areas its districts. The other kinds are "schools",
    "stations", "population", "lamps", "destinations", "counts", "incidents" (which take a `label`), "water"
    and "parks".

    The `_column` options give columns their roles, and "none" says that no column has one. The options from
    `walkable` to `closed` give values their meanings, and `where`, `since` and `until` filter the rows. If
    the file leaves in doubt a role that changes the answer, an `InputError` offers the likely columns, and
    nothing is saved. `sheet` names a workbook's sheet or a GeoPackage's layer. `notify` is told how the file
    was read.
    """
    declared = Declaration.from_options(locals())
    study = opened(study)
    placement = Placement(crs=crs, datum=datum, lat=lat, lon=lon, order=order)
    options = ReadOptions(encoding=encoding, decimal=decimal, layer=sheet, no_data=tuple(map(str, no_data)))
    if drawn := next((each for each in schema.BACKDROP_KINDS if each == kind), None):
        if label or declared != Declaration():
            raise InputError(f"A layer of {kind} is only drawn, so it takes no columns, filters or label.")
        study, message = attach_backdrop(
            study, layer, drawn, crs=crs, datum=datum, options=options, overwrite=replace
        )
    elif kind == "lamps" and not isinstance(layer, pd.DataFrame) and is_extract(layer):
        study, message = attach_extract_lamps(study, layer, overwrite=replace)
    else:
        file = open_layer_file(layer, kind, placement=placement, options=options)
        study, message = save_layer(study, plan_layer(study, file, declared, label=label), overwrite=replace)
        if not isinstance(layer, pd.DataFrame):
            study, also = attach_rest_of_extract(study, layer)
            message = f"{message} {also}".strip()
    notify(message)
    return study


def layers(study: AnyStudy) -> pd.DataFrame:
    """A row a layer: `layer`, `rows`, its `file`, and how that was `read` and `filtered`."""
    study = opened(study)
    records = {record.name: record for record in layer_records(study.info)}
    rows = []
    for name in removable_layers(study):
        record = records.get(name) or _unrecorded(study, name)
        roles = [f"{role}={column}" for role, column in record.columns.items() if column != NO_COLUMN]
        filters = [f"{column}={'|'.join(values)}" for column, values in record.where.items()]
        filters += [f"{end} {day}" for end, day in (("since", record.since), ("until", record.until)) if day]
        rows.append((name, record.rows, record.file, ", ".join(roles), ", ".join(filters)))
    return pd.DataFrame(rows, columns=["layer", "rows", "file", "read", "filtered"])


def _unrecorded(study: Study, name: str) -> LayerRecord:
    kind = name.partition(":")[0]
    return LayerRecord(kind=kind, rows=rows_in(study.folder / schema.PARTS[schema.REMOVABLE[kind]]))
