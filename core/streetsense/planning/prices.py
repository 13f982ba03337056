"""Prices and sums as people type them: "£1,250", "1 490,00 zł", "400k" or "£40 per metre".

price-parser knows the world's currency signs. It also takes any text for a price, and guesses what 1.250
means. So here all that stands round the figure must be understood, and the figure is read as in any table.
"""

import math
import re
import unicodedata
from dataclasses import dataclass

import pandas as pd

from streetsense.errors import InputError
from streetsense.study.formats.cells import NOT_NUMBERS, parse_numbers
from streetsense.study.formats.columns import plain_name

MOST_PRICE = 1e15
A_PRICE = "price: write a number, zero or more, of up to 15 digits"
# What a price can be for, by `plain_name`: the catalogue's unit, and how many of it.
PER_UNIT = {
    **dict.fromkeys(("m", "metre", "meter", "metres", "meters", "lm", "linm"), ("metre", 1.0)),
    **dict.fromkeys(("linearmetre", "linearmeter"), ("metre", 1.0)),
    **dict.fromkeys(("100m",), ("metre", 100.0)),
    **dict.fromkeys(("km", "kilometre", "kilometer"), ("metre", 1000.0)),
    **dict.fromkeys(("ft", "foot", "lf", "linearfoot"), ("metre", 0.3048)),
    **dict.fromkeys(("mi", "mile"), ("metre", 1609.344)),
    **dict.fromkeys(("each", "ea", "item", "no", "nr", "place", "site", "segment"), ("each", 1.0)),
    **dict.fromkeys(("lamp", "lamps", "column"), ("lamp", 1.0)),
}
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
# With no currency, "1.5m" is a sum, and "2000 m" is a length in the wrong place.
_MOST_BARE_MILLIONS = 100e6
_PARTS = re.compile(
    r"(?P<before>[^\d(−-]*?)\s*(?P<figure>[.,]?\d(?:[\d.,'’\s]*\d)?(?:e\+?\d+)?)(?:[.,][-–])?\s*"
    rf"(?:(?P<scale>{'|'.join(_SCALES)})\b)?(?P<after>\D*?)"
    r"(?:(?:/|\bper\b)(?P<per>.+)|(?P<each>each))?",
    re.IGNORECASE,
)
_THOUSANDS = re.compile(
    r"(?<![\d.,])1?[,.'’ ]?000(?![\d,.])|thousand|(?<![a-z])k(?![a-z])|\b[kt](?:eur|sek|nok)\b"
)
_MILLIONS = re.compile(r"million|\bmio\b|\bmn\b|[£$€]\s?m\b|\bm\s?[£$€]|\bmeur\b|000[,.'’ ]?000")
_FINANCIAL_YEAR = re.compile(r"\b(?:19|20)\d\d/\d\d(?:\d\d)?\b")
# As in India, where 125,000 is 1,25,000.
_LAKHS = re.compile(r"\d\d?(?:,\d\d)+,\d{3}(?:\.\d+)?")
# Words of a heading that change what its figures mean, in a way that is not clear or cannot be used.
_UNCLEAR = re.compile(r"\b(?:k?m|m2|m²|ft|sq|pence|cents?|hundreds?|lakhs?|crores?|bn|billions?)\b")


@dataclass(frozen=True)
class Written:
    """What stands round a `figure`: a currency's `sign`, a `scale` such as 1000, and a key of `PER_UNIT`."""

    figure: str = ""
    sign: str = ""
    scale: float = 1.0
    per: str = ""


def taken_apart(text: str) -> Written | None:
    """A price's parts, or None if some of the text is not understood. An empty cell has no figure."""
    text = _plain(text)
    if not text or text in NOT_NUMBERS:
        return Written()
    parts = _PARTS.fullmatch(text)
    if parts is None:
        return None
    per = unit_key(parts["per"] or parts["each"] or "")
    sign = sign_alone(f"{parts['before']} {parts['after']}".strip())
    if sign is None or (per and per not in PER_UNIT):
        return None
    figure = parts["figure"].replace(",", "") if _LAKHS.fullmatch(parts["figure"]) else parts["figure"]
    return Written(figure, sign, _SCALES.get((parts["scale"] or "").lower(), 1.0), per)


def heading_taken_apart(heading: str) -> Written | None:
    """What a heading such as "Cost (£000 per km)" says of its figures, or None if that cannot be used."""
    from babel.numbers import is_currency

    plain = _FINANCIAL_YEAR.sub("", heading.replace("_", " "))
    words, _, per = re.sub(r"(?i)\bper\b", "/", plain).partition("/")
    # What follows the unit may still give the currency, as in "Cost per km (£000)".
    unit = re.split(r"[(),\[\]£$€/]| in ", per)[0]
    words += " " + per.removeprefix(unit)
    key = unit_key(unit).removeprefix("unit")
    is_millions = bool(_MILLIONS.search(words.lower()))
    if (key and key not in PER_UNIT) or (not is_millions and _UNCLEAR.search(words.lower())):
        return None
    scale = 1e6 if is_millions else 1e3 if _THOUSANDS.search(words.lower()) else 1.0
    codes = filter(is_currency, re.findall(r"\b[A-Z]{3}\b", words))
    signs = [*codes, *re.findall("[£$€¥₹₽]", words), ""]
    return Written("", signs[0], scale, key)


def unit_key(text: str) -> str:
    """A unit as `PER_UNIT` would have it, such as "km" for "per km" or "£/km". An area is not a length."""
    return plain_name(text.replace("²", "2").replace("³", "3")).removeprefix("per")


def both_readings(figures: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The figures with a decimal point, and with a decimal comma. They differ only where that is in doubt."""
    return parse_numbers(figures, decimal="."), parse_numbers(figures, decimal=",")


def typed_price(text: str) -> float:
    """One price as a person types it, such as 25,000, 12,50 or £300. An empty text is NaN."""
    if is_millions_or_metres(text):
        raise InputError(f"{text[:60]!r} is not a {A_PRICE}.")
    return _typed(text, A_PRICE)[0]


def sign_in(text: str) -> str:
    """The sign or code of any currency in a typed sum."""
    written = taken_apart(text)
    return written.sign if written else ""


def typed_sum(value: str | float) -> tuple[float, str]:
    """A budget or another sum, such as "£400,000", "400k" or "1.5m", and the sign of any currency."""
    if not isinstance(value, str):
        return float(value), ""
    if re.fullmatch(r"\s*-[\d.]+\s*", value):  # Whoever asked for it says best why it must be above zero.
        return -typed_sum(value.strip()[1:])[0], ""
    what = "sum: write it as 400000, 400,000 or £400k"
    amount, sign = _typed(value, what)
    is_a_length = is_millions_or_metres(value) and not sign and amount >= _MOST_BARE_MILLIONS
    if math.isnan(amount) or is_a_length:
        raise InputError(f"{value[:60]!r} is not a {what}.")
    return amount, sign


def _typed(text: str, what: str) -> tuple[float, str]:
    written = taken_apart(text)
    if written is None or written.per:
        raise InputError(f"{text[:60]!r} is not a {what}.")
    if not written.figure:
        return math.nan, ""
    with_point, with_comma = (
        float(each[0]) for each in both_readings(pd.Series([written.figure], dtype="str"))
    )
    # Our pages write thousands with a comma, so only a point can leave doubt.
    if with_comma > with_point and written.sign != "€":
        raise InputError(f"{text!r} could be {with_point:g} or {with_comma:.0f}: type one of those.")
    amount = (max(with_point, with_comma) if written.scale == 1 else with_point) * written.scale
    if not amount <= MOST_PRICE:
        raise InputError(f"{text[:60]!r} is not a {what}.")
    return round(amount, 6), written.sign


def is_millions_or_metres(text: str) -> bool:
    """Whether it is like "40 m", which as a price could be 40 a metre or 40 million."""
    parts = _PARTS.fullmatch(_plain(text))
    return parts is not None and (parts["scale"] or "").lower() == "m"


def _plain(text: str) -> str:
    """With single spaces, and without the wide digits of East Asian keyboards."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def sign_alone(text: str) -> str | None:
    """The currency's sign if the text is no more than that, "" if it is empty, and else None."""
    from babel.numbers import is_currency
    from price_parser import Price

    # price-parser passes over single letters, such as the rand's, and lacks some codes.
    if not text or re.fullmatch("[A-Z]", text) or is_currency(text):
        return text
    for spelling in (text, text.upper()):
        sign = Price.fromstring(None, currency_hint=spelling).currency
        if sign and not spelling.replace(sign, "", 1).removesuffix("s").strip(" .$£€"):
            return sign
    return None
