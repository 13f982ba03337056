"""Asking for the prices of just those works that a study's poor places call for."""

from functools import partial
from html import escape

import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.analysis.goals import Goal
from streetsense.dashboard.plan.desk import stored_field
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.links import anchor
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.grammar import counted
from streetsense.inspection.records import read_records
from streetsense.measures.amounts import quantity, unit_price
from streetsense.planning.currencies import one_currency
from streetsense.planning.prices import taken_apart, typed_price
from streetsense.study.store import Study

PER_UNIT = {"metre": "a metre", "each": "each", "lamp": "a lamp"}


def typed_as(figure: float) -> str:
    """A figure as it stands in a box, and is read back."""
    return "" if pd.isna(figure) else unit_price(figure)


def sign_in(typed: str) -> str:
    """The sign or code of any currency in a typed sum."""
    written = taken_apart(typed)
    return written.sign if written else ""


def ask_prices(study: Study, goal: Goal, *, currency: str, draft: str = "") -> None:
    """Each price is kept with the study as it is typed, and the `draft` of this name takes it up.

    `currency` is the budget's code or sign, which a price must not contradict.
    """
    needed = remembered(
        "Finding the works that are called for",
        lambda progress: ss.works_needed(study, goal=goal, progress=progress),
        (study.key, goal, read_records(study).marks),
    )
    prices = ss.works_catalogue(study).drop_duplicates("work").set_index("work")
    needed = needed[needed["work"].isin(prices.index)]
    others = anchor("Works and prices", address_of("works"))
    if needed.empty:
        st.info(
            "No poor place has a known cause yet, so no work is called for. Plan in metres first, and give "
            "the schemes your own works. A draft's budget can then be changed to money."
        )
        return

    def store(work: str, typed: str) -> None:
        price = typed_price(typed)
        one_currency({"the budget": currency, "this price": sign_in(typed)})
        ss.set_works(study, pd.DataFrame({"work": [work], "unit_cost": [price]}))
        if draft:
            ss.open_draft(study, draft).reprice()

    priced = prices["unit_cost"][needed["work"]].notna().sum()
    st.html(
        f'<div class="ss-line"><strong>Your prices: {priced} of {len(needed)} given</strong><small>'
        "The poor places here call for these works, the most needed first. A rough price will do for now. "
        f"A place stays out while one of its works has none. {others} takes a whole price list.</small></div>"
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
