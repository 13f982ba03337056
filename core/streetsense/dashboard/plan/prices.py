"""Asking for the prices of just those works that a study's poor places call for."""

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
    if desk:
        planned = desk.plan.works.groupby("work", as_index=False, sort=False)
        totals = planned.agg(places=("rank", "size"), quantity=("quantity", "sum"))
        needed = pd.concat([needed, totals]).drop_duplicates("work")
    prices = catalogue_of(study).drop_duplicates("work").set_index("work")
    needed = needed[needed["work"].isin(prices.index)]
    others = anchor("Works and prices", address_of("works"))
    if needed.empty:
        st.info(
            "No poor place has a known cause yet, so no work is called for. Plan in metres first, and give "
            "the schemes your own works. A draft's budget can then be changed to money."
        )
        return

    def store(work: str, typed: str) -> None:
        keep_price(study, work, typed, currency=currency)
        if desk:
            desk.change(lambda draft: draft.reprice())

    priced = prices["unit_cost"][needed["work"]].notna().sum()
    st.html(
        f'<div class="ss-line"><strong>Your prices: {priced} of {len(needed)} given</strong><small>'
        "The poor places here call for these works, the most needed first. A rough price will do for now. "
        f"A place stays out until one of its works has one. {others} takes a whole price list.</small></div>"
    )
    with st.container(gap="xxsmall", key="prices"):
        for work in needed.itertuples():
            own = prices.loc[work.work]
            extent = counted(work.places, "place")
            if own["unit"] != "each":
                extent += f", {quantity(work.quantity, own['unit'])} in all"
            with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
                words = f"{escape(work.work)}<small>{escape(extent)}</small>"
                st.html(f'<div class="ss-line" title="{escape(own["description"])}">{words}</div>')
                stored_field(
                    st.text_input,
                    plain(f"{work.work}, price {PER_UNIT[own['unit']]}"),
                    typed_as(own["unit_cost"]),
                    partial(store, work.work),
                    key=f"price-{study.folder.name}-{work.work}",
                    width=110,
                    placeholder="Price",
                    label_visibility="collapsed",
                )
                st.markdown(PER_UNIT[own["unit"]], width=56)
