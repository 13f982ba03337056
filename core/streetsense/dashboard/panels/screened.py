"""The photos that the screens left out, and the way to put them back."""

import math

import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.dashboard.panels.gallery import show_photos
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.frame import say_if_demo
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.network.off_street import BOAT, NIGHT, TRAIN
from streetsense.study.store import Study

_A_PAGE = 12


def show_screened(study: Study) -> None:
    photos = _screened(study)
    photos = photos.assign(screen=photos["screen"].replace("", "left out by you"))
    reasons = photos["screen"].value_counts()
    if reasons.empty:
        st.caption("Every photo passed the screens.")
        return
    st.caption(
        f"{len(photos):,} of {len(study.photo_facts):,} photos were screened out: they are of poor quality, "
        "or were taken from a train, from a boat or at night. They stay in the study, and count towards "
        "their street only if you put them back."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        reason = st.selectbox(
            "Reason",
            reasons.index,
            format_func=lambda name: f"{name.capitalize()} ({reasons[name]:,})",
            width=300,
        )
        rows = photos.index[photos["screen"] == reason]
        pages = math.ceil(len(rows) / _A_PAGE)
        page = st.number_input(f"Page, of {pages:,}", 1, pages, width=140) if pages > 1 else 1
    seen = photos.loc[rows[(page - 1) * _A_PAGE : page * _A_PAGE]]
    captions = [
        file + (" (put back)" if counts else "") for file, counts in seen[["file", "included"]].to_numpy()
    ]
    show_photos(study, seen.index, captions, columns=6)
    if not is_owner():
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        everything = f"All {len(rows):,} with this reason"
        chosen = st.multiselect("Photos", seen["file"], placeholder=everything) or list(
            photos["file"].loc[rows]
        )
        put_back = st.button("Put back")
        leave_out = st.button("Leave out")
    if reason not in (TRAIN, BOAT, NIGHT):  # Those are marks, for which a demo needs no copy.
        say_if_demo(study)
    elif leave_out:  # Only those that were put back: the others are out already, and keep their scores.
        chosen = list(photos["file"][photos["included"] & photos["file"].isin(chosen)])
    if put_back or leave_out:
        with st.spinner("Updating the sites"):
            ss.screened(study, put_back=chosen if put_back else (), leave_out=chosen if leave_out else ())
        st.rerun()


@cached
def _screened(study: Study) -> pd.DataFrame:
    wait_for_libraries()
    return ss.screened(study)
