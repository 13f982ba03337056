"""Asking for the prices of just those works that a study's poor places call for."""

from collections import defaultdict
from functools import partial
from html import escape

import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.analysis.goals import Goal
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.entries import stored_field
from streetsense.dashboard.plan.pricing import catalogue_of
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.links import anchor
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.grammar import counted
from streetsense.inspection.records import findings_stamp
from streetsense.measures.amounts import quantity, unit_price
from streetsense.planning.currencies import one_currency
from streetsense.planning.prices import sign_in, typed_price
from streetsense.study.store import Study

PER_UNIT = {"metre": "a metre", "each": "each", "lamp": "a lamp"}


def typed_as(figure: float | None) -> str:
    """A figure as it stands in a box, and is read back."""
    return "" if figure is None or pd.isna(figure) else unit_price(figure)


def keep_price(study: Study, work: str, typed: str, *, currency: str) -> None:
    """In the study's catalogue. `currency` is the budget's code or sign, with which a price must agree."""
    price = typed_price(typed)
    one_currency({"the budget": currency, "this price": sign_in(typed)})
    sign = currency or sign_in(typed)
    ss.set_works(study, pd.DataFrame({"work": [work], "unit_cost": [price], "currency": [sign]}))


def ask_prices(study: Study, goal: Goal, *, currency: str, desk: Desk | None = None) -> None:
    """Each price is kept as it is typed. The draft on a `desk` takes it up, and its works are listed too."""
    needed = remembered(
        "Finding the works that are called for",
        lambda progress: ss.works_needed(study, goal=goal, progress=progress),
        (study.key, goal, findings_stamp(study)),
    )
    prices = catalogue_of(study).drop_duplicates("work").set_index("work")
    extents = _extents_in_draft(desk.plan.works, needed) if desk else _extents(needed)
    extents = {work: extent for work, extent in extents.items() if work in prices.index}
    others = anchor("Works and prices", address_of("works"))
    if not extents:
        st.info(
            "No poor place has a known cause yet, so no work is called for. Plan in metres first, and give "
            "the schemes your own works. A draft's budget can then be changed to money."
        )
        return

    def store(work: str, typed: str) -> None:
        keep_price(study, work, typed, currency=currency)
        if desk:
            desk.change(lambda draft: draft.reprice())

    priced = prices["unit_cost"][list(extents)].notna().sum()
    st.html(
        f'<div class="ss-line"><strong>Your prices: {priced} of {len(extents)} given</strong><small>'
        "The poor places here call for these works, the most needed first. A rough price will do for now. "
        f"A place stays out until one of its works has one. {others} takes a whole price list.</small></div>"
    )
    with st.container(gap="xsmall", key="prices"):
        for work, extent in extents.items():
            own = prices.loc[work]
            with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
                below = f"{extent}. {own['description']}"
                st.html(f'<div class="ss-line">{escape(work)}<small>{escape(below)}</small></div>')
                stored_field(
                    st.text_input,
                    plain(f"{work}, price {PER_UNIT[own['unit']]}"),
                    typed_as(own["unit_cost"]),
                    partial(store, work),
                    key=f"price-{study.folder.name}-{work}",
                    width=110,
                    placeholder="Price",
                    label_visibility="collapsed",
                )
                st.markdown(PER_UNIT[own["unit"]], width=56)


def _extents(totals: pd.DataFrame) -> dict[str, str]:
    """How much there is of each `work`, in words, from its `places`, `quantity` and `unit`."""
    parts = defaultdict(list)
    for row in totals.itertuples():
        amount = "" if row.unit == "each" else f", {quantity(row.quantity, row.unit)} in all"
        parts[row.work].append(counted(row.places, "place") + amount)
    return {work: "; ".join(by_unit) for work, by_unit in parts.items()}


def _extents_in_draft(works: pd.DataFrame, needed: pd.DataFrame) -> dict[str, str]:
    """The draft's own counts. The works that it lacks are listed too, since a price may let a place in."""
    by_work = works.groupby(["work", "unit"], as_index=False, sort=False)
    planned = by_work.agg(places=("rank", "size"), quantity=("quantity", "sum"))
    return dict.fromkeys(needed["work"], "Not in this draft") | _extents(planned)
