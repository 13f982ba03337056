"""The one guard on every file that a user names to be written. Any other file of that name is replaced."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path

from streetsense.errors import InputError
from streetsense.study.locations import demo_plans, holds_study
from streetsense.study.schema import FILES

# No table that is filled in by hand comes near this, so larger files need not be read.
_LARGEST_FORM_BYTES = 2_000_000
# Our own results can have a name and a cost too, but always beside one of these.
_COLUMNS_OF_RESULTS = ("rank", "site", "segment", "sites")


def check_output(path: Path, *, inputs: Iterable[Path] = ()) -> None:
    """Refuse to write over one of the same work's `inputs`, a part of a study, or a table to fill in."""
    path = path.expanduser()
    folder = path.resolve().parent
    is_ours = path.resolve().name.lower() in FILES
    if is_ours and (holds_study(folder) or folder.parent == demo_plans().resolve()):
        raise InputError(f"{path.name} in that folder is part of a study: choose another name or folder.")
    if not path.is_file():
        return
    if any(_is_same_file(path, given) for given in inputs):
        raise InputError(f"{path.name} is also an input, so it was left as it is: choose another name.")
    if form := _form_in(path):
        raise InputError(
            f"{path.name} is {form}, so it was left as it is: choose another name, or delete it first."
        )


def _is_same_file(path: Path, given: Path) -> bool:
    """Also through a link, or in another case on a disk that ignores case."""
    with suppress(OSError, RuntimeError, ValueError):  # Not every input names a file.
        return path.samefile(given.expanduser())
    return False


def _form_in(path: Path) -> str:
    """What kind of table for filling in the file holds, in words; or ""."""
    from streetsense.study.formats.columns import find_column
    from streetsense.study.formats.price_lists import price_columns
    from streetsense.study.formats.workbooks import sheet_names
    from streetsense.study.tables import ReadOptions, load_table

    if path.suffix.lower() not in (".csv", ".xlsx", ".parquet", ".geojson"):
        return ""
    if path.stat().st_size > _LARGEST_FORM_BYTES:
        return ""
    sheets: list[str | None] = [*sheet_names(path)] if path.suffix.lower() == ".xlsx" else [None]
    # Only the headings matter, so no doubt about the cells' numbers or letters may stop the reading.
    for sheet, encoding in product(sheets, [None, "latin-1"] if path.suffix.lower() == ".csv" else [None]):
        with suppress(InputError):
            frame = load_table(path, ReadOptions(layer=sheet, encoding=encoding, as_text=True)).frame
            if price_columns(frame) and frame.columns.intersection(_COLUMNS_OF_RESULTS).empty:
                return "a list of works for you to price"
            if find_column(frame, "file") and find_column(frame, "answer") and "probability" not in frame:
                return "a list of your answers"
    return ""
