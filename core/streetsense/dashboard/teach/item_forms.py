"""The owner's forms for an item: what it means, its answers as files, and removing it."""

from typing import cast

import streamlit as st

from streetsense.dashboard.forms.table_upload import on_disk
from streetsense.dashboard.shell.address import link
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.grammar import counted
from streetsense.study.checklist import ChecklistItem, Kind
from streetsense.study.store import Study
from streetsense.teaching.answer_files import answers_table, read_answers
from streetsense.teaching.items import LONGEST_NAME, describe_item, remove_item, start_item
from streetsense.teaching.loop import answer_photos, undo_answers
from streetsense.teaching.words import MOST_CHARACTERS

MEANINGS = {"problem": "A problem", "asset": "An asset", "leave out": "Photos to leave out"}
_PRICED = {"metre": "By the metre", "each": "Once for each place"}


def meaning_of(item: ChecklistItem) -> str:
    """A key of `MEANINGS`."""
    return "leave out" if item.leaves_out else item.kind


def edit_meaning(study: Study, item: ChecklistItem) -> None:
    """Its name, its words, whether it is a problem, and the works that it calls for."""
    wait_for_libraries()
    from streetsense.planning.works import UNEXPLAINED, study_works, tie_works

    works = study_works(study)
    works = works[works["finding"] != UNEXPLAINED]
    tied = works["work"][works["finding"] == item.key].tolist()
    with st.form(f"meaning-{study.folder.name}-{item.key}", border=False):
        chosen = st.multiselect(
            "Works that it calls for in a plan",
            works["work"].unique(),
            tied,
            accept_new_options=True,
            placeholder="Choose from the catalogue, or type a new work",
            help="Set their prices under Plan, in Works and prices.",
        )
        unit = st.radio("A new work is priced", _PRICED, format_func=_PRICED.__getitem__, horizontal=True)
        label = st.text_input("Name", item.label, max_chars=LONGEST_NAME)
        words = item.words
        if not item.starts_taught:
            words = st.text_input("Words to start from, in English", words, max_chars=MOST_CHARACTERS)
        first = list(MEANINGS).index(meaning_of(item))
        meaning = st.radio("It is", MEANINGS, first, format_func=MEANINGS.__getitem__, horizontal=True)
        temporary = st.checkbox(
            "It is temporary, like scaffolding",
            item.is_temporary,
            help="It may have gone since the photo, so a plan spends nothing on it until you confirm it.",
        )
        if not st.form_submit_button("Save", type="primary"):
            return
    with explaining_errors():
        leaves_out = meaning == "leave out"
        kind = None if leaves_out else cast("Kind", meaning)
        describe_item(study, item.key, label=label, kind=kind, leaves_out=leaves_out, temporary=temporary)
        start_item(study, item.key, words)
        if chosen != tied:
            tie_works(study, item.key, chosen, unit=unit)
        st.toast("Saved.")
        st.rerun()


def offer_answer_files(study: Study, item: ChecklistItem) -> None:
    with st.container(horizontal=True):
        if item.answers:
            name = f"{study.folder.name}_{item.key}_answers"
            download_table(answers_table(item), name, label="Download the answers", as_stored=True)
        with (
            st.popover("Bring in answers", icon=":material/upload:"),
            st.form("answers", clear_on_submit=True),
        ):
            file = st.file_uploader("A table of `file` and `answer`", ["csv", "tsv", "txt", "xlsx"])
            is_sent = st.form_submit_button("Use this file")
    if is_sent and file:
        with explaining_errors(), on_disk([file]) as path:
            given = read_answers(study, item, path)
            answer_photos(study, item.key, given.answers)
            st.toast(plain(" ".join([f"Took {counted(len(given.answers), 'answer')}.", *given.notes])))
            st.rerun()


def offer_undoing(study: Study, item: ChecklistItem) -> None:
    """For a file or a correction, which no screen can show again."""
    if item.screens and st.button(
        f"Undo the last change, to {counted(len(item.screens[-1].answers), 'answer')}"
    ):
        with explaining_errors():
            undo_answers(study, item.key)
            st.rerun()


def offer_removal(study: Study, item: ChecklistItem) -> None:
    if not item.digest:
        return
    is_shipped = item.origin == "shipped"
    with st.popover("Start it afresh" if is_shipped else "Remove this item"):
        st.caption(f"This cannot be undone, and takes {counted(len(item.answers), 'answer')} with it.")
        if st.button("Delete for good", key=f"remove-{item.key}"):
            remove_item(study, item.key)
            link(item=None, step=None, page=None)
            st.rerun()
