"""Changes typed into the catalogue, cell by cell. A cell that cannot be read holds back no other."""

import math
from collections.abc import Mapping

import pandas as pd

from streetsense.errors import InputError
from streetsense.planning.currencies import one_currency
from streetsense.planning.prices import sign_in, typed_price
from streetsense.planning.works import LINKS, currency_of, in_currency, read_works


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
    sign = currency_of(stored)
    for row, work, text in after[["work", "unit_cost"]].itertuples():
        try:
            one_currency({"the other prices": sign, "this one": sign_in(text)})
            shown[work] = typed_price(text)
        except InputError as error:
            problems.append(f"The price of {work} was not kept. {error}")
            continue
        sign = sign or sign_in(text)
        if text != before["unit_cost"].get(row, ""):
            typed[work] = shown[work]
    prices = shown | dict(zip(stored["work"], stored["unit_cost"], strict=True)) | typed

    def priced(works: pd.DataFrame) -> pd.DataFrame:
        amounts = [prices.get(work, math.nan) for work in works["work"]]
        return in_currency(works.assign(unit_cost=amounts), sign)

    added_elsewhere = stored[~stored["work"].isin([*before["work"], *after["work"]])]
    try:
        edited = priced(pd.concat([after, added_elsewhere], ignore_index=True))
        return read_works(edited, stored, links=links), problems
    except InputError as error:
        return priced(stored), [*problems, f"Only the prices were kept. {error}"]
