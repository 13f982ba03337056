"""The planner's own words for the paper: its name, author and place, and how it will be delivered."""

from functools import partial

import streamlit as st

import streetsense as ss
from streetsense.api.drafting import Draft
from streetsense.dashboard.plan.desk import Desk
from streetsense.planning.passages import DELIVERY, PASSAGES

_LINES_PX = 84


def offer_to_write(desk: Desk) -> None:
    def rename(draft: Draft, name: str) -> None:
        others = set(ss.saved_plans(desk.study)) - {desk.name}
        ss.rename_plan(desk.study, draft.name, name)
        [desk.name] = set(ss.saved_plans(desk.study)) - others  # As it was stored, with its spaces tidied.

    st.subheader("Your own words", anchor=False)
    st.caption(
        "The paper prints what you write here, and leaves out what you leave empty. Each box is stored when "
        "you leave it."
    )
    example = "Such as Safer walking 2027/28"
    desk.field(st.text_input, "Name of the plan", desk.name, rename, key="plan-name", placeholder=example)
    desk.field(
        st.text_input,
        "Author",
        desk.plan.author,
        lambda draft, author: draft.set_details(author=author),
        key="plan-author",
        placeholder="Such as Head of Highways",
    )
    for key, passage in PASSAGES.items():
        if key == DELIVERY[0]:
            st.markdown("**Delivery**")
        size = {} if passage.is_one_line else {"height": _LINES_PX}
        desk.field(
            st.text_input if passage.is_one_line else st.text_area,
            passage.heading,
            desk.plan.passages.get(key, ""),
            partial(_write, key),
            key=f"passage-{key}",
            placeholder=passage.prompt,
            **size,
        )


def _write(key: str, draft: Draft, text: str) -> None:
    draft.write(**{key: text})
