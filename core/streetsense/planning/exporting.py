"""A plan as a layer for a GIS, or as a workbook."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import geopandas as gpd
import pandas as pd

from streetsense.errors import InputError
from streetsense.inspection.findings import SOURCES
from streetsense.planning.plans import Plan
from streetsense.study.export import FORMATS, write_table
from streetsense.study.outputs import check_output
from streetsense.study.partial import split_note, with_note
from streetsense.system.atomic import replacing

WORKBOOK = ".xlsx"
_WORKS = ["rank", "name", "work", "quantity", "unit", "unit_cost", "cost", "description", "source"]
_FINDINGS = ["rank", "name", "label", "source", "length_m", "seen_in", "decision", "counts", "doubt"]
_DECIMALS = {"length_m": 1, "quantity": 1, "cost": 2, "score": 3, "low": 3, "high": 3, "share": 3}


def plan_table(plan: Plan) -> gpd.GeoDataFrame:
    """A row a scheme, as it is exported."""
    table = plan.schemes.drop(columns="photo").round(_DECIMALS)
    return table.assign(segments=table["segments"].map("; ".join).astype("str"))


def plan_layer(plan: Plan) -> gpd.GeoDataFrame:
    """`plan_table` for a file, which must say by itself whose view it is."""
    return with_note(plan_table(plan).assign(whose_view=plan.view.line), plan.view.partial)


def check_plan_path(path: Path) -> None:
    """Refuse a format before any work is done."""
    if path.suffix.lower() not in (WORKBOOK, *FORMATS):
        raise InputError(
            f"A plan cannot be saved as {path.name}. End the name in {', '.join([WORKBOOK, *FORMATS])}."
        )


def write_plan(plan: Plan, path: Path, *, about: Sequence[str] = ()) -> str | None:
    """Write the format that the suffix names. For a GeoPackage, returns the layer's name.

    `about` tells this plan from others, whose layers a GeoPackage keeps.
    """
    view, _ = split_note(plan.view.line)
    return _write(path, plan_layer(plan), lambda: plan_workbook(plan), ["plan", *about, view])


def write_catalogue(works: pd.DataFrame, path: Path) -> None:
    """Write the works, to be priced in a spreadsheet. A file that is there may have been filled in."""
    if path.expanduser().exists():
        raise InputError(
            f"{path.name} exists and may hold your prices, so it was left as it is: choose another name, or "
            "delete it first."
        )
    _write(path, works, lambda: workbook({"Works": works}), ["works"])


def plan_workbook(plan: Plan) -> bytes:
    """Sheets of the schemes, their works and findings, other budgets, and what the plan rests on."""
    names = plan.schemes[["rank", "name"]]
    findings = plan.findings.merge(names, on="rank")[_FINDINGS].rename(columns={"label": "finding"})
    return workbook(
        {
            "Schemes": pd.DataFrame(plan_layer(plan).drop(columns="geometry")),
            "Works": plan.works.merge(names, on="rank")[_WORKS],
            "Findings": findings.assign(source=findings["source"].map(SOURCES)),
            "Other budgets": plan.budgets,
            "About": pd.DataFrame({"about": [plan.view.line, plan.summary, *plan.notes]}),
        }
    )


def workbook(sheets: dict[str, pd.DataFrame]) -> bytes:
    """An Excel file in which text stays text."""
    file, options = io.BytesIO(), {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with pd.ExcelWriter(file, engine="xlsxwriter", engine_kwargs={"options": options}) as writer:
        for name, table in sheets.items():
            sheet = writer.book.add_worksheet(name)
            # Whatever the options, XlsxWriter takes "{=...}" for an array formula.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0)
            table.round(_DECIMALS).to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            sheet.autofit(420)
    return file.getvalue()


def _write(
    path: Path, table: pd.DataFrame, as_workbook: Callable[[], bytes], about: Sequence[str]
) -> str | None:
    check_plan_path(path)
    if path.suffix.lower() != WORKBOOK:
        return write_table(table, path, about=about)
    check_output(path)
    with replacing(path.expanduser()) as draft:
        draft.write_bytes(as_workbook())
    return None
