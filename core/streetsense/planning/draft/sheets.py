"""A plan's workbook as it comes back from a spreadsheet program: its rows, and those that were exported."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.planning.exporting import (
    AS_EXPORTED,
    PASSAGES_SHEET,
    SCHEMES_SHEET,
    WORKS_SHEET,
    plan_workbook,
)
from streetsense.planning.plans import Plan
from streetsense.study.formats.columns import plain_name
from streetsense.study.formats.grids import table_in
from streetsense.study.formats.limits import check_size
from streetsense.study.formats.workbooks import read_workbook, sheet_names
from streetsense.study.tables import ReadOptions, load_table

# Far more than a council builds, and few enough to compare in a moment.
MOST_ROWS = 20_000
_WORKBOOKS = (".xlsx", ".xlsm")
_NEEDED = {SCHEMES_SHEET: ("rank", "name"), WORKS_SHEET: ("rank", "work"), PASSAGES_SHEET: ("passage",)}
_AFRESH = "Export the plan as .xlsx, and make your changes in that."


@dataclass(frozen=True)
class SheetRow:
    """Cells as text, by the exported name of their column."""

    sheet: str
    number: int
    cells: dict[str, str]

    @property
    def place(self) -> str:
        return f"row {self.number} of {self.sheet}"

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Sheet:
    """One sheet as it was `typed`, as it was `exported`, and as the plan would export it `now`."""

    typed: list[SheetRow]
    exported: list[SheetRow]
    now: list[SheetRow]


def read_sheets(path: Path, plan: Plan) -> dict[str, Sheet]:
    """Those of Schemes, Works and Passages that the file has.

    A file that has lost the hidden copies, as a CSV file has, must be of the plan as it is now.
    """
    with tempfile.TemporaryDirectory() as folder:
        current = Path(folder, "now.xlsx")
        current.write_bytes(plan_workbook(plan))
        now = {sheet: _table(current, sheet) for sheet in _NEEDED}
    typed, exported = _tables_in(path.expanduser())
    sheets = {}
    for sheet, table in typed.items():
        versions = (table, exported.get(sheet, now[sheet]), now[sheet])
        sheets[sheet] = Sheet(*(_rows(each, sheet, now[sheet].columns, path.name) for each in versions))
        if sheet not in exported:
            _require_current(sheets[sheet], path.name, plan.name)
    return sheets


def exported_from(path: Path) -> str:
    """The name of the plan whose workbook this is, or "" for any other file."""
    copy = AS_EXPORTED[SCHEMES_SHEET]
    if path.suffix.lower() not in _WORKBOOKS or not path.is_file() or copy not in sheet_names(path):
        return ""
    return str(next(iter(_table(path, copy).get("plan", ())), ""))


def is_as_exported(path: Path) -> bool:
    """Whether nothing was typed in the sheets that are read back."""
    typed, exported = _tables_in(path)
    return all(typed[sheet].equals(copy.drop(columns="plan")) for sheet, copy in exported.items())


def _require_current(sheet: Sheet, file: str, plan: str) -> None:
    """Without the copies, a cell that differs may be the planner's change or the draft's."""
    versions = {row["version"] for row in sheet.typed} - {""}
    if not versions and sheet.now:
        raise InputError(f"{file} was not made from the workbook of {plan}. {_AFRESH}")
    if versions - {row["version"] for row in sheet.now}:
        raise InputError(
            f"{plan} has changed since {file} was exported, and the file lacks the hidden sheets that would "
            f"show which changes are yours. {_AFRESH}"
        )


def _tables_in(path: Path) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    if path.suffix.lower() in _WORKBOOKS and path.is_file():
        check_size(path.name, path.stat().st_size)
        names = {plain_name(name): name for name in sheet_names(path)}
        found = {sheet: names[plain_name(sheet)] for sheet in _NEEDED if plain_name(sheet) in names}
        copies = {sheet: copy for sheet, copy in AS_EXPORTED.items() if copy in names.values()}
        if lost := [sheet for sheet in copies if sheet not in found]:
            raise InputError(
                f"{path.name} has no sheet called {listed(lost)}: give the sheet that name again, or export "
                "the plan afresh."
            )
        if found:
            typed = {sheet: _table(path, name) for sheet, name in found.items()}
            return typed, {sheet: _table(path, copy) for sheet, copy in copies.items()}
    table = load_table(path, ReadOptions(as_text=True, no_data=("none",))).frame
    columns = set(map(plain_name, table.columns))
    sheet = next((sheet for sheet in (WORKS_SHEET, PASSAGES_SHEET) if _NEEDED[sheet][-1] in columns), None)
    return {sheet or SCHEMES_SHEET: table}, {}


def _table(path: Path, sheet: str) -> pd.DataFrame:
    """It may have no rows, as a draft may have no works."""
    grid, _ = read_workbook(path, sheet=sheet)
    return table_in(grid, f"The sheet {sheet} of {path.name}")[0]


def _rows(table: pd.DataFrame, sheet: str, exported: pd.Index, file: str) -> list[SheetRow]:
    known = {plain_name(column): column for column in exported}
    table = table.rename(columns=lambda column: known.get(plain_name(column), column))
    if lacking := [column for column in _NEEDED[sheet] if column not in table]:
        raise InputError(f"{file} has no column {listed(lacking)} for the {sheet.lower()}. {_AFRESH}")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{file} has two columns called {twice} for the {sheet.lower()}: remove one.")
    if len(table) > MOST_ROWS:
        raise InputError(f"{file} has more than the limit of {MOST_ROWS:,} {sheet.lower()}. {_AFRESH}")
    cells = pd.DataFrame(table).astype("str").fillna("").to_dict("index")
    return [SheetRow(sheet, number, row) for number, row in cells.items()]
