"""A plan as a layer for a GIS, or as a workbook."""

import hashlib
import io
from collections.abc import Callable, Sequence
from pathlib import Path

import geopandas as gpd
import pandas as pd

from streetsense.errors import InputError
from streetsense.inspection.findings import SOURCES
from streetsense.planning.passages import PASSAGES
from streetsense.planning.plans import Plan
from streetsense.planning.stored import with_draft_columns
from streetsense.planning.wording import quantity_basis
from streetsense.study.export import FORMATS, write_table
from streetsense.study.outputs import check_output
from streetsense.study.partial import split_note, with_note
from streetsense.system.atomic import replacing

WORKBOOK = ".xlsx"
SCHEMES_SHEET = "Schemes"
WORKS_SHEET = "Works"
PASSAGES_SHEET = "Passages"
# Hidden copies of those three, by which the planner's changes are told from those made to the draft
# meanwhile.
AS_EXPORTED = {sheet: f"{sheet} as exported" for sheet in (SCHEMES_SHEET, WORKS_SHEET, PASSAGES_SHEET)}
_SCHEMES = [
    *("rank", "name", "length_m", "findings", "works", "people", "cost", "currency", "status", "reason"),
    *("district", "districts", "score", "low", "high", "standing", "evidence", "holds", "walkers"),
    *("pinned", "note", "built", "segments", "source_id", "delivery", "geometry"),
]
# `included` marks a work that costs nothing itself, as the scheme's lump sum covers it.
WORK_FIGURES = ["work", "quantity", "unit", "unit_cost", "lump_sum", "cost", "included", "basis"]
_WORKS = ["rank", "name", *WORK_FIGURES, "description", "source"]
_FINDINGS = ["rank", "name", "label", "source", "length_m", "seen_in", "decision", "counts", "doubt"]
_PLACES = [
    *("rank", "name", "length_m", "findings", "checked", "perhaps", "works", "cost", "district"),
    *("score", "low", "high", "standing", "reason", "segments"),
]
_DECIMALS = {"length_m": 1, "quantity": 2, "cost": 2, "score": 3, "low": 3, "high": 3, "share": 3}
_WIDEST_COLUMN_PIXELS = 420
_HOW_TO_EDIT = (
    "You can edit this workbook and read it back into the draft. Rows can be in any order.",
    "On Schemes, change name, reason, delivery, segments or built, type a cost to give the scheme one lump "
    "sum, or set status to kept or dropped. Deleting a row drops the scheme. A new row needs no rank: give "
    "its segments, or a street's name as its name.",
    "On Works, change quantity, unit, unit_cost or lump_sum, delete a row, or add one with a scheme's rank.",
    "On Passages, type your own words for the paper under text.",
    "All other figures are worked out again when the workbook is read back.",
)


def plan_table(plan: Plan) -> gpd.GeoDataFrame:
    """A row a scheme, as it is exported."""
    schemes = with_draft_columns(plan).schemes
    districts = pd.Series(map(_districts_in_words, schemes["districts"]), schemes.index, "str")
    return (
        _flat(schemes).assign(currency=plan.budget.currency, districts=districts)[_SCHEMES].round(_DECIMALS)
    )


def works_table(plan: Plan) -> pd.DataFrame:
    """The works, with the `basis` of any quantity that the map does not give."""
    works = with_draft_columns(plan).works
    bases = [quantity_basis(plan, work) for work in works.itertuples()]
    return works.assign(basis=pd.Series(bases, works.index, "str"))


def places_table(places: pd.DataFrame) -> pd.DataFrame:
    """The places to look at, or the reserve, dropped or dismissed ones, as they are exported."""
    unused = ("works", "cost") if "perhaps" in places else ()
    columns = [column for column in _PLACES if column in places and column not in unused]
    return pd.DataFrame(_flat(places)[columns]).round(_DECIMALS)


def _districts_in_words(parts: dict[str, float]) -> str:
    """Such as "Docks 60%; Mill 40%"."""
    return "; ".join(f"{name} {part:.0%}" for name, part in parts.items() if name)


def _flat(places: pd.DataFrame) -> pd.DataFrame:
    return places.assign(segments=places["segments"].map("; ".join).astype("str"))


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
    """Sheets of the schemes, their works and findings, the sums, the lists, and what the plan rests on."""
    plan = with_draft_columns(plan)
    names = plan.schemes[["rank", "name"]]
    findings = plan.findings.merge(names, on="rank")[_FINDINGS].rename(columns={"label": "finding"})
    sheets = {
        SCHEMES_SHEET: pd.DataFrame(plan_layer(plan).drop(columns="geometry")),
        WORKS_SHEET: works_table(plan).merge(names, on="rank")[_WORKS],
        "Findings": findings.assign(source=findings["source"].map(SOURCES)),
    }
    if plan.name:
        rows = [(key, plan.passages.get(key, ""), passage.prompt) for key, passage in PASSAGES.items()]
        sheets[PASSAGES_SHEET] = pd.DataFrame(rows, columns=["passage", "text", "what to write"])
    sums = plan.totals.lines
    if plan.budget.is_money:
        sums = [*sums, ("Left of the budget", plan.totals.left), ("Budget", plan.budget.amount)]
    totals = pd.DataFrame(sums, columns=["item", "sum"]).assign(currency=plan.budget.currency)
    extras = {
        "Totals": totals if plan.schemes["cost"].notna().any() else totals.head(0),
        "Districts": plan.by_district.assign(unit=plan.budget.currency if plan.budget.is_money else "metre"),
        "To look at": places_table(plan.to_look_at),
        "Reserve schemes": places_table(plan.reserves),
        "Dropped": plan.dropped.reindex(columns=["rank", "name", "reason", "length_m"]),
        "Dismissed": plan.dismissed[["rank", "name", "reason", "length_m"]],
    }
    sheets |= {name: table for name, table in extras.items() if len(table)}
    sheets |= {"Other budgets": plan.budgets, "About": pd.DataFrame({"about": _about(plan)})}
    if plan.name:
        # A sheet that is saved by itself loses the copies, and this tells whether it is still up to date.
        content = "".join(sheets[name].to_csv() for name in AS_EXPORTED)
        version = f"v{hashlib.sha256(content.encode()).hexdigest()[:8]}"
        sheets |= {name: sheets[name].assign(version=version) for name in AS_EXPORTED}
        sheets |= {copy: sheets[name].assign(plan=plan.name) for name, copy in AS_EXPORTED.items()}
    return workbook(sheets)


def _about(plan: Plan) -> list[str]:
    lines = [plan.view.line, plan.summary, *plan.notes]
    if not plan.name:
        return lines
    by = f", by {plan.author}" if plan.author else ""
    if plan.adopted:
        return [*lines, f"This is the plan {plan.name}{by}, as adopted on {plan.adopted}."]
    return [*lines, f"This is the draft {plan.name}{by}.", *_HOW_TO_EDIT]


def workbook(sheets: dict[str, pd.DataFrame]) -> bytes:
    """An Excel file in which text stays text."""
    file = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with pd.ExcelWriter(file, engine="xlsxwriter", engine_kwargs={"options": options}) as writer:
        for name, table in sheets.items():
            sheet = writer.book.add_worksheet(name)
            # Whatever the options, XlsxWriter takes "{=...}" for an array formula.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0)
            table.round(_DECIMALS).to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            sheet.autofit(_WIDEST_COLUMN_PIXELS)
            if name in AS_EXPORTED.values():
                sheet.hide()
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
