"""Currencies by their ISO 4217 codes, and the signs that people write for them."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from streetsense.errors import InputError

# Common spellings that Babel does not list.
_ALSO_WRITTEN = {"EURO": "EUR", "US$": "USD", "РУБ": "RUB", "РУБ.": "RUB"}


def currency_code(text: str) -> str:
    """The code for one that was typed, such as GBP for "gbp" or "£". An empty text stays empty."""
    typed = text.strip()
    code = _usual_code(typed) if typed else ""
    if typed and not code:
        raise InputError(f"{typed[:20]!r} is not a currency: give its three letters, such as GBP or EUR.")
    return code


def one_currency(signs: Mapping[str, str]) -> str:
    """The code that all these signs agree on, or "" if they name none. Each key says where its sign stood."""
    given = [(place, sign) for place, sign in signs.items() if sign]
    for turn, (place, sign) in enumerate(given):
        for other_place, other in given[:turn]:
            if not may_be_alike(sign, other):
                raise InputError(
                    f"There are two currencies, {other} for {other_place} and {sign} for {place}: use one."
                )
    return next(filter(None, (_usual_code(sign) for _, sign in given)), "")


def may_be_alike(sign: str, other: str) -> bool:
    """Whether two signs can stand for one currency, as $ and CAD can."""
    if sign.casefold().rstrip(".") == other.casefold().rstrip("."):
        return True
    usual = {_usual_code(sign), _usual_code(other)}
    if len(usual) == 1 and "" not in usual:
        return True
    codes = _possible_codes(sign)
    others = _possible_codes(other)
    if codes and others:
        return bool(codes & others)
    # A sign that Babel lacks, such as an abbreviation, is at least none of the three that everyone knows.
    return usual.isdisjoint({"EUR", "GBP", "USD"})


@cache
def currency_names() -> dict[str, str]:
    """The name of each currency in use, by its code."""
    from babel.core import get_global
    from babel.numbers import get_currency_name, get_territory_currencies

    codes = {code for land in get_global("territory_currencies") for code in get_territory_currencies(land)}
    return {code: get_currency_name(code, locale="en") for code in sorted(codes)}


def _usual_code(sign: str) -> str:
    """What an English reader takes a sign for, or else the one currency that it stands for at home."""
    from babel import Locale
    from babel.numbers import is_currency

    as_code = _ALSO_WRITTEN.get(sign.upper(), sign.upper())
    if is_currency(as_code):
        return as_code
    in_english = {symbol: code for code, symbol in Locale("en").currency_symbols.items()}
    if sign in in_english:
        return str(in_english[sign])
    at_home = _codes_at_home().get(sign.rstrip("."), set())
    return next(iter(at_home)) if len(at_home) == 1 else ""


def _possible_codes(sign: str) -> set[str]:
    return {_usual_code(sign), *_codes_at_home().get(sign.rstrip("."), ())} - {""}


@cache
def _codes_at_home() -> dict[str, set[str]]:
    """By sign, the currencies that are written so in their own country, with which a code begins."""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_currency_symbol

    codes = defaultdict(set)
    for code in currency_names():
        with suppress(UnknownLocaleError):  # A currency of several countries has no locale.
            codes[get_currency_symbol(code, Locale.parse(f"und_{code[:2]}")).rstrip(".")].add(code)
    return codes
