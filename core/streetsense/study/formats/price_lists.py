"""The headings by which a table is known to be a list of works and their prices."""

import pandas as pd

from streetsense.study.formats.columns import find_column

HEADINGS = {
    "work": ("work", "works", "name", "item", "measure"),
    "finding": ("finding", "findings", "problem"),
    "unit": ("unit", "units", "per"),
    "unit_cost": ("unit_cost", "unit_price", "cost", "price", "rate", "costs", "prices"),
    "description": ("description",),
    "source": ("source",),
}


def price_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The table's column for each of `HEADINGS` that it has; none unless it prices works or findings."""
    # As in "Price (GBP)" or "Price £". The first of two such columns counts.
    bare = {name.split("(")[0].rstrip(" $€£¥") or name: name for name in reversed(frame.columns)}
    headings = pd.DataFrame(columns=list(reversed(bare)))
    found = {key: bare[name] for key, names in HEADINGS.items() if (name := find_column(headings, *names))}
    return found if "unit_cost" in found and found.keys() & {"work", "finding"} else {}
