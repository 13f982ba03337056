"""The layouts of well-known publishers' files, from their specifications."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from streetsense.study.formats.columns import find_column


@dataclass(frozen=True)
class Layout:
    """A file has this layout if it has all the columns of one of its `signatures`."""

    publisher: str
    kind: str
    signatures: tuple[tuple[str, ...], ...]
    # For each role, what its column is called in each of the publisher's formats.
    columns: Mapping[str, tuple[str, ...]]


LAYOUTS = (
    Layout(
        "EPA's EJScreen",
        "population",
        signatures=(("ACSTOTPOP",),),
        columns={"people": ("ACSTOTPOP",), "low_income": ("LOWINCPCT",)},
    ),
)


def layout_of(cells: pd.DataFrame, kind: str) -> Layout | None:
    """The known layout that these cells have, if any."""
    for layout in LAYOUTS:
        has_columns = (all(find_column(cells, name) for name in names) for names in layout.signatures)
        if layout.kind == kind and any(has_columns):
            return layout
    return None
