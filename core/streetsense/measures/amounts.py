"""Lengths, money, people and days in words, alike on pages and in reports."""

import math
from datetime import date


def metres(length: float) -> str:
    return "Not known" if math.isnan(length) else f"{length:,.0f} m"


def money(amount: float) -> str:
    """With no sign, as the currency is the planner's."""
    return "No price" if math.isnan(amount) else f"{amount:,.0f}"


def unit_price(amount: float) -> str:
    return "No price" if math.isnan(amount) else f"{amount:,.2f}".removesuffix(".00")


def quantity(amount: float, unit: str) -> str:
    if unit == "metre":
        return metres(amount)
    noun = "lamp" if unit == "lamp" else "place"
    return f"1 {noun}" if round(amount) == 1 else f"{amount:,.0f} {noun}s"


def people(count: float) -> str:
    """To two figures, since it is a model's."""
    return "–" if math.isnan(count) else f"{float(f'{count:.2g}'):,.0f}"


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"
