"""Words and figures that the planner types into a draft."""

import math
import re

from streetsense.errors import InputError
from streetsense.planning.prices import (
    MOST_PRICE,
    PER_UNIT,
    sign_in,
    taken_apart,
    typed_price,
    typed_sum,
    unit_key,
)

Figure = float | str
# A name fills at most two lines of a heading, and a reason half of a scheme's page.
MOST_NAME_LETTERS = 120
MOST_REASON_LETTERS = 2000
# Word and Excel files cannot hold these, and a terminal obeys some of them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LAST_WORD = re.compile(r"(?<=[\d\s])[^\W\d]+\s*$")
# As many as the paper and a workbook show.
_QUANTITY_DECIMALS = 2


def typed_line(text: str, what: str, *, most: int = MOST_NAME_LETTERS) -> str:
    """One line, such as a name, with single spaces."""
    return typed_words(" ".join(text.split()), what, most=most)


def typed_words(text: str, what: str, *, most: int = MOST_REASON_LETTERS) -> str:
    """Sentences, which keep their line breaks."""
    words = _UNPRINTABLE.sub("", "\n".join(text.splitlines())).strip()
    if len(words) > most:
        raise InputError(f"{what} can have {most:,} characters, and this has {len(words):,}: shorten it.")
    return words


def plain_words(text: str) -> str:
    """A name without its case or extra spaces, by which two are the same."""
    return " ".join(text.casefold().split())


def typed_figure(figure: Figure | None, what: str, *, is_sum: bool = False) -> float | None:
    """A number, or text such as "£12,000". An empty text and NaN are None. Only a sum can be "1.5m"."""
    try:
        if isinstance(figure, str):
            figure = typed_sum(figure)[0] if is_sum and figure.strip() else typed_price(figure)
    except InputError as error:
        raise InputError(f"{what} cannot be read. {error}") from error
    if figure is None or math.isnan(figure):
        return None
    if not 0 <= figure <= MOST_PRICE:
        raise InputError(f"{what} is {figure:g}: give a number, zero or more, of up to 15 digits.")
    return float(figure)


def typed_quantity(figure: Figure | None) -> tuple[float | None, str]:
    """A quantity such as 12, "12 m" or "0.4 km", and the catalogue's unit if the text names one."""
    unit = ""
    size = 1.0
    if isinstance(figure, str) and figure.strip():
        typed = figure
        word = _LAST_WORD.search(typed)
        if word and unit_key(word[0]) in PER_UNIT:
            unit, size = PER_UNIT[unit_key(word[0])]
            figure = typed[: word.start()]
        if sign_in(figure) or taken_apart(figure) is None:
            raise InputError(f"{typed[:60]!r} is not a quantity: write a number, such as 3 or 120 m.")
    amount = typed_figure(figure, "The quantity")
    return None if amount is None else round(amount * size, _QUANTITY_DECIMALS), unit
