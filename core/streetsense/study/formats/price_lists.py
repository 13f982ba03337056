"""The headings by which a table is known to be a list of works and their prices."""

import re

import pandas as pd

from streetsense.study.formats.columns import find_column

HEADINGS = {
    "work": ("work", "works", "name", "item", "measure"),
    "finding": ("finding", "findings", "problem"),
    "unit": ("unit", "units", "per"),
    "unit_cost": ("unit_cost", "unit_price", "cost", "price", "rate", "costs", "prices"),
    "description": ("description",),
    "source": ("source",),
    "currency": ("currency", "ccy"),
}


# What may follow a price's heading, as in "Price (GBP)", "Price £" or "Cost per km".
_QUALIFIER = re.compile(r"[(\[/£$€¥₹₽,]|[ _](?:(?i:per|in)[ _]|[A-Z]{3}\b|[kK]\b|'?000)")


def price_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The table's column for each of `HEADINGS` that it has; none unless it prices works or findings."""
    # The first of two such columns counts.
    bare = {bare_heading(name): name for name in reversed(frame.columns)}
    headings = pd.DataFrame(columns=list(reversed(bare)))
    found = {key: bare[name] for key, names in HEADINGS.items() if (name := find_column(headings, *names))}
    return found if "unit_cost" in found and found.keys() & {"work", "finding"} else {}


def bare_heading(name: str) -> str:
    """A heading without what it says of its currency or unit."""
    return _QUALIFIER.split(name)[0].strip() or name
