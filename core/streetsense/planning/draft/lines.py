"""A scheme's lines of works: adding, changing and removing them, and keeping them true to its extent."""

import math
from typing import TypedDict

import pandas as pd

from streetsense.errors import InputError, check_choice
from streetsense.grammar import listed
from streetsense.network.lamps import SPACING_METRES
from streetsense.planning.draft.contents import Contents, Scheme, optional
from streetsense.planning.prices import PER_UNIT, unit_key
from streetsense.planning.quantities import PROVISIONAL_METRES
from streetsense.planning.stored import LUMP_SUM, PLANNER, SOLVER, WORK_DEFAULTS, Row
from streetsense.planning.sums import apportioned, line_cost
from streetsense.planning.typed import Figure, plain_words, typed_line, typed_quantity
from streetsense.planning.works import UNEXPLAINED, UNITS

# More would not fit on a scheme's page.
MOST_LINES = 30
# Two lengths that were rounded apart can add up to this much more or less than their rounded sum.
_ROUNDING_METRES = 1
_BLANK_LINE: Row = {
    "finding": "",
    "unit": "each",
    "quantity": 1.0,
    "unit_cost": None,
    "lump_sum": None,
    "cost": None,
    "provisional": False,
    "description": "",
    "source": "",
    **WORK_DEFAULTS,
    "origin": PLANNER,
}


class Terms(TypedDict, total=False):
    """What the planner says of a work. None leaves a figure as it is, and "" clears one that was typed.

    `measured` says that a length was measured on site. Until then, one with no street line is an allowance.
    """

    quantity: Figure | None
    unit: str | None
    price: Figure | None
    lump_sum: Figure | None
    measured: bool | None


def add_line(draft: Contents, scheme: Scheme, work: str, terms: Terms) -> Row:
    """A work of the catalogue comes with its unit and price. Any other text is a work with no price yet."""
    line = _new_line(draft, scheme, work)
    _append(draft, scheme, line, terms)
    return line


def remove_work(draft: Contents, number: int, work: str) -> None:
    scheme = draft.to_edit(number)
    _remove(scheme, line_named(scheme, work))
    recost(scheme)


def swap_work(draft: Contents, number: int, work: str, other: str, terms: Terms) -> None:
    """The other work answers the same finding, and takes over the quantity if it has the same unit."""
    scheme = draft.to_edit(number)
    old = line_named(scheme, work)
    _remove(scheme, old)
    new = _new_line(draft, scheme, other)
    new["finding"] = new["finding"] if old["finding"] in ("", UNEXPLAINED) else old["finding"]
    if new["unit"] == old["unit"]:
        new.update({key: old[key] for key in ("quantity", "own_quantity", "held_quantity", "provisional")})
    _append(draft, scheme, new, terms)


def alternatives(draft: Contents, number: int, work: str) -> pd.DataFrame:
    """The catalogue's works that the scheme lacks, with those first that answer the `same_finding`."""
    scheme = draft.scheme(number)
    catalogue = draft.catalogue
    others = catalogue[~catalogue["work"].isin([line["work"] for line in scheme.works])]
    others = others.assign(same_finding=others["finding"] == line_named(scheme, work)["finding"])
    others = others[others["finding"] != UNEXPLAINED]
    others = others.sort_values("same_finding", ascending=False, kind="stable")
    return others.drop_duplicates("work", ignore_index=True)


def set_sum(draft: Contents, number: int, amount: Figure | None) -> None:
    """One sum for all the works that the scheme has. With None, they are costed one by one again."""
    cover(draft.to_edit(number), draft.money(amount, "The sum"))


def cover(scheme: Scheme, lump_sum: float | None) -> None:
    """Have one sum stand for all of a scheme's works, or with None for none."""
    scheme.works = [line for line in scheme.works if line["work"] != LUMP_SUM]
    for line in scheme.works:
        line["included"] = lump_sum is not None
    if lump_sum is not None:
        scheme.works.append(_BLANK_LINE | {"work": LUMP_SUM, "lump_sum": lump_sum})
    recost(scheme)


def scheme_sum(scheme: Scheme) -> float | None:
    return next((line["lump_sum"] for line in scheme.works if line["work"] == LUMP_SUM), None)


def reprice(draft: Contents) -> None:
    """Give the catalogue's prices, as they are now, to every line that has none of its own."""
    draft.settle_currency(draft.price_sign, "the prices")
    offered = draft.prices()
    for scheme in draft.schemes.values():
        lines = [line for line in scheme.works if not line["own_price"]]
        prices = [(line, offered.get((line["work"], line["unit"]))) for line in lines]
        changed = [(line, price) for line, price in prices if price not in (None, line["unit_cost"])]
        for line, price in changed:
            line["unit_cost"] = price
        if changed:
            recost(scheme)


def follow(scheme: Scheme, proposed: list[Row]) -> None:
    """Take the works that the findings call for on a scheme's new extent, without losing what was typed."""
    has_sum = scheme_sum(scheme) is not None
    old = {line["work"]: line for line in scheme.works}
    lines = []
    for line in proposed:
        if line["work"] in old:
            earlier = old.pop(line["work"])
            lines.append(earlier | _usual_quantity(scheme, earlier, [line]))
        elif line["work"] not in scheme.row["declined"]:
            lines.append(line | {"included": has_sum})
    lines += [line | _usual_quantity(scheme, line, proposed) for line in old.values() if _is_own(line)]
    scheme.works = lines
    recost(scheme)


def work_out(scheme: Scheme, line: Row, proposed: list[Row]) -> None:
    """Give one line the quantity that the `proposed` works call for."""
    line.update(_called_for(scheme, line, proposed))
    recost(scheme)


def share_out(quantities: dict[str, float | None], scheme: Scheme, part: Scheme) -> None:
    """Have the two parts of a split scheme add up to the `quantities` that it had of each work.

    Each would else round its own metres, and buy its own lamp for the one underpass that they share.
    """
    theirs = {line["work"]: line for line in part.works}
    for line in list(scheme.works):
        whole = quantities.get(line["work"])
        if not whole or line["work"] not in theirs.keys() - {LUMP_SUM} or line["finding"] == UNEXPLAINED:
            continue
        pair = [line, theirs[line["work"]]]
        apart = pd.Series([each["quantity"] for each in pair])
        excess = apart.sum() - whole
        is_measured = line["unit"] == "metre" and not line["provisional"]
        if not (0 < abs(excess) <= _ROUNDING_METRES if is_measured else excess > 0):
            continue
        shares = apportioned(apart * whole / apart.sum())
        for holder, each, share in zip((scheme, part), pair, shares, strict=True):
            each.update(quantity=float(share), held_quantity=not is_measured and share != each["quantity"])
            if not share:
                _remove(holder, each)
            recost(holder)


def combined(lines: list[Row]) -> list[Row]:
    """The lines of two schemes as those of one, at the same cost."""
    joined: dict[str, Row] = {}
    for line in lines:
        first = joined.get(line["work"])
        joined[line["work"]] = line if first is None else _as_one(first, line)
    return list(joined.values())


def recost(scheme: Scheme) -> None:
    """Work out each line's cost and the scheme's. A visit makes way for real works."""
    if any(line["finding"] != UNEXPLAINED and line["work"] != LUMP_SUM for line in scheme.works):
        scheme.works = [line for line in scheme.works if line["finding"] != UNEXPLAINED or _is_own(line)]
    scheme.works.sort(key=lambda line: line["work"] == LUMP_SUM)
    for line in scheme.works:
        if line["quantity"] and not line["own_quantity"]:  # Earlier releases kept fractions of a metre.
            line["quantity"] = max(float(round(line["quantity"])), 1.0)
        figures = [
            math.nan if line[key] is None else line[key] for key in ("quantity", "unit_cost", "lump_sum")
        ]
        line["cost"] = 0.0 if line["included"] else optional(line_cost(*figures))
    scheme.sum_up()


def line_named(scheme: Scheme, work: str) -> Row:
    for line in scheme.works:
        if same_words(line["work"], work):
            return line
    names = [line["work"] for line in scheme.works]
    remedy = f"choose from {listed(names)}" if names else "it has none yet"
    raise InputError(f"Scheme {scheme.number} has no work called {work[:60]!r}: {remedy}.")


def same_words(one: str, other: str) -> bool:
    return plain_words(one) == plain_words(other)


def is_fixed(line: Row) -> bool:
    """Whether its amount is settled, so that it does not follow the scheme's extent."""
    return bool(line["own_quantity"] or line["held_quantity"]) or line["lump_sum"] is not None


def _is_own(line: Row) -> bool:
    return line["origin"] == PLANNER or is_fixed(line)


def _new_line(draft: Contents, scheme: Scheme, work: str) -> Row:
    work = typed_line(work, "A work's name")
    if not work:
        raise InputError("The work has no name: say in a few words what is to be done.")
    if same_words(work, LUMP_SUM):
        raise InputError(f"“{LUMP_SUM}” is no work: set the scheme's sum instead.")
    if any(same_words(line["work"], work) for line in scheme.works):
        raise InputError(f"Scheme {scheme.number} has the work {work!r} already: change that one instead.")
    line = _BLANK_LINE | {"work": work, "included": scheme_sum(scheme) is not None}
    known = [row for row in draft.catalogue.to_dict("records") if same_words(row["work"], work)]
    if known:
        line |= {key: known[0][key] for key in ("work", "finding", "unit", "description", "source")}
        line["unit_cost"] = optional(known[0]["unit_cost"])
    return line | _usual_quantity(scheme, line, scheme.works)


def _append(draft: Contents, scheme: Scheme, line: Row, terms: Terms) -> None:
    if len(scheme.works) >= MOST_LINES:
        raise InputError(f"A scheme can have {MOST_LINES} works: remove one, or split the scheme.")
    scheme.works.append(line)
    scheme.row["declined"] = [work for work in scheme.row["declined"] if work != line["work"]]
    set_terms(draft, scheme, line, terms)


def _remove(scheme: Scheme, line: Row) -> None:
    if line["work"] == LUMP_SUM:
        cover(scheme, None)
        return
    scheme.works.remove(line)
    scheme.row["declined"] = [*scheme.row["declined"], line["work"]]


def set_terms(draft: Contents, scheme: Scheme, line: Row, terms: Terms) -> None:
    given = {key for key, value in terms.items() if value is not None}
    for key in given:
        check_choice(key, list(Terms.__annotations__), "term of a work")
    quantity, unit_of_quantity = typed_quantity(terms.get("quantity"))
    price = draft.money(terms.get("price"), "The price", is_price=True)
    lump_sum = draft.money(terms.get("lump_sum"), "The sum")
    # A new unit would void the price, so a quantity names one only for a work that has no price yet.
    open_unit = unit_of_quantity if line["unit_cost"] is None else ""
    unit = _unit(terms.get("unit") or open_unit or line["unit"])
    if unit_of_quantity not in ("", unit):
        raise InputError(f"The unit of {line['work']!r} is {unit}: give the quantity in that, or change it.")
    if line["work"] == LUMP_SUM:
        _change_sum(scheme, line, given, lump_sum)
        return
    if price is not None and lump_sum is not None:
        raise InputError(f"Give {line['work']!r} a price for each unit or a lump sum, not both.")
    if unit != line["unit"]:
        # A price for one metre is no price for one lamp.
        line.update(unit=unit, unit_cost=draft.prices().get((line["work"], unit)), own_price=False)
        line.update(held_quantity=False, provisional=_is_unmeasured(scheme, line))
        line.update(_usual_quantity(scheme, line, []))
    if "quantity" in given:
        line.update(quantity=quantity, own_quantity=quantity is not None, held_quantity=False)
        line.update(_usual_quantity(scheme, line, []))
    if "measured" in given:
        _say_measured(line, is_measured=bool(terms["measured"]))
    if "price" in given:
        unit_cost = draft.prices().get((line["work"], unit)) if price is None else price
        line.update(unit_cost=unit_cost, own_price=price is not None)
    if "lump_sum" in given or price is not None:
        line["lump_sum"] = lump_sum
    if price is not None or lump_sum is not None:
        line["included"] = False
    recost(scheme)


def _say_measured(line: Row, *, is_measured: bool) -> None:
    if line["unit"] == "each":
        raise InputError(f"{line['work']!r} is counted and has no length, so there is nothing to measure.")
    line.update(provisional=not is_measured, own_quantity=True)


def _unit(text: str) -> str:
    """The catalogue's unit for one that was typed, such as "m"."""
    unit, how_many = PER_UNIT.get(unit_key(text), (text, 1.0))
    check_choice(unit if how_many == 1 else text[:40], UNITS, "unit")
    return unit


def _change_sum(scheme: Scheme, line: Row, given: set[str], lump_sum: float | None) -> None:
    if given - {"lump_sum"}:
        raise InputError(f"The lump sum of scheme {scheme.number} has no quantity or price: give it a sum.")
    if lump_sum is not None:
        line["lump_sum"] = lump_sum
        recost(scheme)
    elif "lump_sum" in given:
        cover(scheme, None)


def _usual_quantity(scheme: Scheme, line: Row, others: list[Row]) -> Row:
    """That of another work on the same finding, or else enough for the whole scheme. Nothing, if settled."""
    if line["own_quantity"] or line["held_quantity"]:
        return {}
    usual = _called_for(scheme, line, others)
    # The odd metre that a split left with one of its parts must not come or go at the next edit.
    is_close = abs((line["quantity"] or math.inf) - usual["quantity"]) <= _ROUNDING_METRES
    return usual | ({"quantity": line["quantity"]} if is_close and line["unit"] == "metre" else {})


def _called_for(scheme: Scheme, line: Row, others: list[Row]) -> Row:
    for other in others:
        is_alike = other["finding"] == line["finding"] or other["work"] == line["work"]
        if is_alike and other["unit"] == line["unit"] and other["origin"] == SOLVER:
            return {"quantity": other["quantity"], "provisional": other["provisional"]}
    metres = scheme.row["length_m"] or PROVISIONAL_METRES
    enough = {"metre": max(round(metres), 1), "lamp": math.ceil(metres / SPACING_METRES), "each": 1}
    return {"quantity": float(enough[line["unit"]]), "provisional": _is_unmeasured(scheme, line)}


def _is_unmeasured(scheme: Scheme, line: Row) -> bool:
    return line["unit"] != "each" and scheme.row["length_m"] is None


def _as_one(first: Row, second: Row) -> Row:
    """Two lines of one work. At two prices they can only be a lump sum."""
    of_either = ("own_quantity", "held_quantity", "own_price", "provisional", "unit_cost")
    line = first | {key: first[key] or second[key] for key in of_either}
    line["origin"] = PLANNER if PLANNER in (first["origin"], second["origin"]) else SOLVER
    line["included"] = first["included"] and second["included"]
    if first["unit"] == second["unit"] and line["work"] != LUMP_SUM:
        line["quantity"] = (first["quantity"] or 0) + (second["quantity"] or 0)
    if line["origin"] == PLANNER and line["unit"] == "each" and line["work"] != LUMP_SUM:
        line["held_quantity"] = True  # Nothing else would say that there are two.
    terms = [(each["unit"], each["unit_cost"], each["included"]) for each in (first, second)]
    has_sum = first["lump_sum"] is not None or second["lump_sum"] is not None
    costs = [each["cost"] for each in (first, second) if each["cost"] is not None]
    if (has_sum or terms[0] != terms[1]) and not line["included"] and any(costs):
        line["lump_sum"] = sum(costs)
    return line
