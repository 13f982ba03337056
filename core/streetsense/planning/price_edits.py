"""Changes typed into the catalogue, cell by cell. A cell that cannot be read holds back no other."""

import math
from collections.abc import Mapping

import pandas as pd

from streetsense.errors import InputError
from streetsense.planning.prices import typed_price
from streetsense.planning.works import LINKS, read_works


def with_edits(
    stored: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame, links: Mapping[str, str] = LINKS
) -> tuple[pd.DataFrame, list[str]]:
    """The `stored` catalogue with what was typed, and a sentence on each thing that could not be taken.

    `before` and `after` are the editor's table, with prices as text and a label that stays with its row.
    Prices and works that were stored meanwhile, as from another window, are kept.
    """
    problems = []
    shown: dict[str, float] = {}
    typed: dict[str, float] = {}
    for row, work, text in after[["work", "unit_cost"]].itertuples():
        try:
            shown[work] = typed_price(text)
        except InputError as error:
            problems.append(f"The price of {work} was not kept. {error}")
            continue
        if text != before["unit_cost"].get(row, ""):
            typed[work] = shown[work]
    prices = shown | dict(zip(stored["work"], stored["unit_cost"], strict=True)) | typed

    def priced(works: pd.DataFrame) -> pd.DataFrame:
        return works.assign(unit_cost=[prices.get(work, math.nan) for work in works["work"]])

    added_elsewhere = stored[~stored["work"].isin([*before["work"], *after["work"]])]
    try:
        edited = priced(pd.concat([after, added_elsewhere], ignore_index=True))
        return read_works(edited, stored, links=links), problems
    except InputError as error:
        return priced(stored), [*problems, f"Only the prices were kept. {error}"]
