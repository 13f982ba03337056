"""Currencies by their ISO 4217 codes, and the signs that people write for them."""

from functools import cache

from streetsense.errors import InputError


def currency_code(text: str) -> str:
    """The code for one that was typed, such as GBP for "gbp" or "£". An empty text stays empty."""
    typed = text.strip()
    if not typed:
        return ""
    from babel.numbers import is_currency

    code = typed.upper() if is_currency(typed.upper()) else _codes_by_sign().get(typed, "")
    if not code:
        raise InputError(f"{typed[:20]!r} is not a currency: give its three letters, such as GBP or EUR.")
    return code


@cache
def currency_names() -> dict[str, str]:
    """The name of each currency in use, by its code."""
    from babel.core import get_global
    from babel.numbers import get_currency_name, get_territory_currencies

    codes = {code for land in get_global("territory_currencies") for code in get_territory_currencies(land)}
    return {code: get_currency_name(code, locale="en") for code in sorted(codes)}


@cache
def _codes_by_sign() -> dict[str, str]:
    from babel import Locale

    return {sign: code for code, sign in Locale("en").currency_symbols.items()}
