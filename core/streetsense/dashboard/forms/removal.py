"""Taking back what an owner added: an import, a rater, a poll, a rating set or a judge's replies."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from streetsense.dashboard.shell.address import link
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.text import plain
from streetsense.grammar import counted
from streetsense.perception.anchors import delete_anchors, list_anchors
from streetsense.perception.votes.imports import list_imports, remove_import
from streetsense.perception.votes.polls import Poll, delete_poll, list_polls


def offer_deleting(label: str, targets: dict[str, Callable[[], object]], *, key: str, effect: str) -> None:
    """Choose one of `targets` by its words, then confirm. Nothing is chosen beforehand."""
    # The keys name the target, so a second click, or one in a stale tab, finds no button to press.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(label, targets, index=None, key=key, placeholder="Choose", disabled=not targets)
        is_sure = st.button("Delete for good", key=f"{key}-{chosen}", disabled=chosen is None)
    if chosen is None:
        return
    st.caption(f"This cannot be undone. {effect}")
    if is_sure:
        with explaining_errors():
            targets[chosen]()
            st.toast(plain(f"Deleted: {chosen}"))
            del st.session_state[key]
            st.rerun()


def offer_removing_answers(poll: Poll) -> None:
    imports = {
        f"Import {number}: {file} ({counted(answers, 'answer')})": partial(remove_import, poll, number)
        for number, file, answers in list_imports(poll)[["import", "file", "answers"]].to_numpy()
    }
    raters = {
        f"Rater {rater}" if rater else "Answers without a name": partial(poll.remove_rater, rater)
        for rater in sorted(poll.answers()["rater"].unique())
    }
    effect = "Rating sets made earlier still reflect these answers."
    key = f"remove-{poll.name}-{poll.identity}"
    offer_deleting("Remove an import or a rater", {**imports, **raters}, key=key, effect=effect)


def offer_deleting_poll() -> None:
    def delete(name: str) -> None:
        delete_poll(name)
        link(poll=None)

    effect = "All its answers go with it. Its maps stay until you delete their rating sets."
    with st.expander("Delete a poll"):
        polls: dict[str, Callable[[], object]] = {name: partial(delete, name) for name in list_polls()}
        offer_deleting("Poll to delete", polls, key="delete-poll", effect=effect)


def offer_deleting_set() -> None:
    sets: dict[str, Callable[[], object]] = {
        name: partial(delete_anchors, name) for name in list_anchors()[1:]
    }
    offer_deleting(
        "Set to delete", sets, key="delete-set", effect="Studies keep their scores until rescored."
    )
