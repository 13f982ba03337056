"""A plan's arithmetic. Every sum is made of figures as they are printed, so a reader can add it up again."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

# Fees and contingency are allowances, so they are rounded to this many figures of the works' total.
_ALLOWANCE_FIGURES = 4
NO_DISTRICT = "Outside every district"


@dataclass(frozen=True)
class Totals:
    """What a plan costs: `total` is `works`, `fees`, `contingency` and `reserve` together.

    `left` is in the budget's own unit, and is below zero for a plan that is over its budget. `unpriced`
    counts the works that add nothing as yet, since they have no price. `lines` are the sums to print, each
    with its label, and end with the total.
    """

    works: float
    fees: float
    contingency: float
    reserve: float
    total: float
    left: float
    why_left: str
    unpriced: int
    lines: list[tuple[str, float]]


def whole(amount: Any) -> Any:
    """To the nearest whole unit, with halves rounded up as on paper. Python would round 2.5 down."""
    return np.floor(np.round(amount, 6) + 0.5)


def line_cost(quantity: Any, unit_cost: Any, lump_sum: Any = math.nan) -> Any:
    """A work's lump sum, or else its quantity times its price, in whole units. For numbers or columns."""
    return whole(np.where(np.isnan(lump_sum), quantity * unit_cost, lump_sum))


def allowance(works: float, share: float) -> float:
    """Fees or contingency on the works' total. On 340,000 it is rounded to the nearest 100."""
    step = _allowance_step(works)
    return float(step * whole(works * share / step))


def allowance_label(name: str, works: float, share: float) -> str:
    """Such as "Fees, 10% of the works". It says so if the sum is not what a calculator would give."""
    label = f"{name}, {100 * share:g}% of the works"
    if allowance(works, share) == whole(works * share):
        return label
    return f"{label}, to the nearest {_allowance_step(works):,}"


def _allowance_step(works: float) -> int:
    return int(10 ** max(len(f"{works:.0f}") - _ALLOWANCE_FIGURES, 0))


def apportioned(amounts: pd.Series) -> pd.Series:
    """Whole numbers that add up to the rounded total, by the method of largest remainders."""
    rounded_down = np.floor(amounts.round(6))
    remainder_rank = (amounts - rounded_down).rank(ascending=False, method="first")
    return rounded_down + (remainder_rank <= whole(amounts.sum()) - rounded_down.sum())


def district_amounts(taken: pd.Series, districts: pd.Series) -> pd.DataFrame:
    """A row for each `district`, with the number of `schemes` in it and the `amount` that they take.

    `districts` gives each scheme's parts, by district. The amounts are `apportioned`.
    """
    pieces = [
        (name or NO_DISTRICT, amount * part)
        for amount, parts in zip(taken.fillna(0), districts, strict=True)
        for name, part in parts.items()
    ]
    table = pd.DataFrame(pieces, columns=["district", "amount"]).astype({"amount": float})
    table = table.groupby("district", as_index=False).agg(
        schemes=("amount", "size"), amount=("amount", "sum")
    )
    table["amount"] = apportioned(table["amount"])
    return table.sort_values("amount", ascending=False, kind="stable", ignore_index=True)
