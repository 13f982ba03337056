"""What the planner changed in a sheet, and whether the draft has since been changed in the same place."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from streetsense.errors import InputError
from streetsense.planning.draft.sheets import Sheet, SheetRow
from streetsense.planning.prices import PER_UNIT, unit_key
from streetsense.planning.typed import typed_figure

Key = TypeVar("Key")
STALE = "Export the draft again, and make this change in the new workbook."
_SUMS = ("lump_sum", "cost")
_FIGURES = ("quantity", "unit_cost", *_SUMS)
# A workbook shows figures to two decimals.
_HALF_A_CENT = 0.005


@dataclass(frozen=True)
class Versions:
    """One scheme or work. It has no `typed` row if that was deleted, and no `exported` one if it is new."""

    typed: SheetRow | None
    exported: SheetRow | None
    now: SheetRow | None

    @property
    def place(self) -> str:
        """Where to look for it in the workbook."""
        if self.typed:
            return self.typed.place
        return f"the row that was {self.exported.place}" if self.exported else ""

    def changed(self, column: str) -> bool:
        """Whether the cell was typed over. A column that was deleted changes nothing."""
        if self.typed is None or column not in self.typed.cells:
            return False
        return not is_same(column, self.typed[column], self.exported[column] if self.exported else "")

    def to_take(self, *columns: str) -> dict[str, str]:
        """The cells that were typed over, and that the draft does not have already."""
        taken = {}
        for column in filter(self.changed, columns):
            typed, now = (row[column] if row else "" for row in (self.typed, self.now))
            if is_same(column, typed, now):
                continue
            if self.now and not is_same(column, now, self.exported[column] if self.exported else ""):
                raise InputError(
                    f"Its {column} has since been changed in the draft, to {now[:60]!r}. {STALE}"
                )
            taken[column] = typed
        return taken

    def require_untouched(self, *columns: str) -> None:
        """Refuse to delete what was changed in the draft after the export."""
        for column in columns:
            if self.now and self.exported and not is_same(column, self.now[column], self.exported[column]):
                raise InputError(
                    f"It was deleted, but its {column} has since been changed in the draft. {STALE}"
                )


def matched(sheet: Sheet, key_of: Callable[[SheetRow], Key | None]) -> dict[Key, Versions]:
    """The rows of each scheme or work, wherever they were sorted to. One whose key is None is left out."""
    keyed: list[dict[Key, SheetRow]] = []
    for rows in (sheet.typed, sheet.exported, sheet.now):
        keyed.append({})
        for row in rows:
            with naming(row.place):
                key = key_of(row)
                if key in keyed[-1]:
                    raise InputError(f"It repeats {keyed[-1][key].place}: remove one of the two.")
            if key is not None:
                keyed[-1][key] = row
    typed, exported, now = keyed
    return {key: Versions(typed.get(key), exported.get(key), now.get(key)) for key in exported | typed}


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say where in the workbook a refusal arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place[0].upper()}{place[1:]}: {error} Nothing was changed.") from error


def is_same(column: str, one: str, other: str) -> bool:
    """Whether two cells say the same, however a spreadsheet has spelt them."""
    if one.split() == other.split():
        return True
    if column == "segments":
        return set(segments_in(one)) == set(segments_in(other))
    if column == "unit":
        return PER_UNIT.get(unit_key(one), one) == PER_UNIT.get(unit_key(other), other)
    if column in _FIGURES:
        with suppress(InputError):
            first, second = (typed_figure(cell, column, is_sum=column in _SUMS) for cell in (one, other))
            return (
                first is not None and second is not None and math.isclose(first, second, abs_tol=_HALF_A_CENT)
            )
    return False


def segments_in(text: str) -> list[str]:
    """The ids in a cell."""
    return [name.strip() for name in text.replace("\n", ";").split(";") if name.strip()]


def number_in(row: SheetRow) -> int | None:
    """A row's scheme."""
    if not row["rank"]:
        return None
    if whole := re.fullmatch(r"(\d{1,9})([.,]0*)?", row["rank"]):
        return int(whole[1])
    raise InputError(f"{row['rank'][:40]!r} is not a scheme's number: put that under rank.")
