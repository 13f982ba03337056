"""Excel workbooks, as a grid of text."""

import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.formats.limits import MAX_WORKBOOK_CELLS, check_shape, check_size


def read_workbook(path: Path, *, sheet: str | None = None) -> tuple[pd.DataFrame, list[str]]:
    """The cells of `sheet`, or of the fullest visible one, indexed by row number, and notes for the user."""
    try:
        _check_extent(path)
        with CalamineWorkbook.from_path(path) as workbook:
            if sheet is not None and sheet not in workbook.sheet_names:
                raise InputError(
                    f"{path.name} has no sheet {sheet!r}. Choose from {listed(workbook.sheet_names)}."
                )
            visible = [
                each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible
            ]
            names = [sheet] if sheet else visible or workbook.sheet_names
            sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            chosen = max(sheets, key=lambda each: (each.width > 1, each.width * each.height))
            rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path.name} is damaged, has a password or is not a workbook. Save it again as .xlsx or CSV."
        ) from error
    others = [each.name for each in sheets if each is not chosen and each.width * each.height > 0]
    notes = [f"Read the sheet {chosen.name!r} and not {listed(others)}."] if others else []
    columns = {
        at: pd.array([_text(cell) for cell in cells], "str")
        for at, cells in enumerate(zip(*rows, strict=True))
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(rows) + 1)), notes


def sheet_names(path: Path) -> list[str]:
    """A workbook's sheets; none if it cannot be read."""
    with suppress(CalamineError), CalamineWorkbook.from_path(path) as workbook:
        return workbook.sheet_names
    return []


def _check_extent(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell in a far corner would take all the memory."""
    with zipfile.ZipFile(path) as parts:
        check_size(f"{path.name}, unpacked,", sum(part.file_size for part in parts.infolist()))
        for name in parts.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                xml = parts.read(name)
                last_row = re.compile(rb'<row[^>]* r="(\d+)"').match(xml, max(0, xml.rfind(b"<row ")))
                far = max(
                    set(re.findall(rb' r="([A-Z]{2,3})\d', xml)), key=lambda at: (len(at), at), default=b""
                )
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(far)))
                check_shape(
                    path.name, int(last_row[1]) if last_row else 0, columns, max_cells=MAX_WORKBOOK_CELLS
                )


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer():
        return str(int(cell))
    text = repr(cell)
    # A stored 1.234 must not pass for a thousand and more beside text cells that have decimal commas.
    return f"{text}0" if text[-4:-3] == "." else text
