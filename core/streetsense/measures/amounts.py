"""Lengths, money, people and days in words, alike on pages and in reports."""

import math
from datetime import date


def metres(length: float) -> str:
    return "Not known" if math.isnan(length) else f"{length:,.0f} m"


def money(amount: float, currency: str = "") -> str:
    """In whole units, such as "£79,800". `currency` is an ISO 4217 code, or "" for a bare figure."""
    return "No price" if math.isnan(amount) else _with_sign(f"{amount:,.0f}", currency)


def unit_price(amount: float, currency: str = "") -> str:
    """With the decimals that it has, so that a reader can multiply it."""
    if math.isnan(amount):
        return "No price"
    return _with_sign(f"{amount:,.4f}".removesuffix("00").removesuffix(".00"), currency)


def _with_sign(figure: str, currency: str) -> str:
    if not currency:
        return figure
    from babel.numbers import get_currency_symbol

    sign = get_currency_symbol(currency, locale="en")
    space = " " if sign[-1].isalpha() else ""
    minus = "-" if figure.startswith("-") else ""
    return f"{minus}{sign}{space}{figure.removeprefix('-')}"


def quantity(amount: float, unit: str) -> str:
    """With up to two decimals, if it has any, so that a reader can multiply it."""
    if math.isnan(amount):
        return "Not known"
    figure = f"{amount:,.2f}".rstrip("0").removesuffix(".")
    if unit == "metre":
        return f"{figure} m"
    noun = "lamp" if unit == "lamp" else "place"
    return f"1 {noun}" if figure == "1" else f"{figure} {noun}s"


def people(count: float) -> str:
    """To two figures, since it is a model's."""
    return "–" if math.isnan(count) else f"{float(f'{count:.2g}'):,.0f}"


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"
