"""A study's whole checklist: starting an item, and taking items to and from other studies."""

import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.answers import answer_row
from streetsense.dashboard.shell.downloads import file_stem
from streetsense.dashboard.shell.frame import explaining_errors, progress_bar, show_finding
from streetsense.dashboard.shell.links import go_to, show_places
from streetsense.dashboard.shell.loaders import photo_studies
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.item_forms import MEANINGS, meaning_of
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.inspection.findings import findings_in_use
from streetsense.study.audit import found_in
from streetsense.study.checklist import ChecklistItem
from streetsense.study.store import Study
from streetsense.teaching.items import LONGEST_NAME, find_item, latest_checklist, remove_item, start_item
from streetsense.teaching.sharing import read_saved_checklist, saved_checklist, use_checklist
from streetsense.teaching.words import MOST_CHARACTERS


def open_item(study: Study, words: str) -> None:
    """Go to the item that these words name. If there is none, they start one."""
    wait_for_libraries()
    with explaining_errors(), progress_bar() as progress:
        item = find_item(latest_checklist(study), words)
        item = item or start_item(study, words[:LONGEST_NAME], words, progress=progress)
        go_to(address_of("checklist", resume=False, item=item.key))
        st.rerun()


def show_checklist(study: Study) -> None:
    """The planner's own items first."""
    items = sorted(study.checklist.values(), key=lambda item: (not item.digest, item.label))
    findings = sum(item.is_finding for item in items)
    show_finding(
        f"The photos are searched for {counted(len(items), 'item')}. Those that have passed a check, "
        f"{findings} so far, are stated as findings. The others are only suggested, beside their photos."
    )
    if is_owner():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _offer_new_item(study)
            _offer_saving(study)
            _offer_using(study)
        _offer_to_remove_unused(study)
    flagged = found_in(study.audit, items)[study.photo_facts["included"].to_numpy()].sum()
    table = {
        "Item": [item.label for item in items],
        "It is": [MEANINGS[meaning_of(item)] for item in items],
        "Standing": list(map(_standing, items)),
        "Photos flagged": flagged.to_numpy(),
        "Answers": [len(item.answers) for item in items],
    }
    addresses = [address_of("checklist", resume=False, item=item.key) for item in items]
    show_places(pd.DataFrame(table), addresses, height=1200)


def _standing(item: ChecklistItem) -> str:
    accuracy = item.accuracy
    if accuracy and accuracy.passes:
        return "Finding: model-labelled check" if item.model_labelled else "Finding: checked here"
    if item.is_checked and not item.is_finding:
        return f"Suggestion: did not pass its {'model-labelled check' if item.model_labelled else 'check'}"
    return "Finding: model-labelled test elsewhere" if item.is_finding else "Suggestion: not checked"


def _offer_new_item(study: Study) -> None:
    with (
        st.form("new-item", border=False, width=520),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        label = "Something else to look for, in a few words of English"
        words = st.text_input(label, max_chars=MOST_CHARACTERS, placeholder="bollards")
        if st.form_submit_button("Teach it", type="primary"):
            open_item(study, words)


def _offer_to_remove_unused(study: Study) -> None:
    for item in _unused_items(study):
        with answer_row(f"unused-{item.key}", wrap=True):
            st.markdown(plain(f"“{item.label}” was started, and has no answers."), width="content")
            if st.button("Remove it", key=f"remove-{item.key}", icon=":material/delete:"):
                with explaining_errors():
                    remove_item(study, item.key)
                    st.rerun()


def _unused_items(study: Study) -> list[ChecklistItem]:
    """Those that are nothing but their words, so that nothing is lost with them."""
    started = [item for item in study.checklist.values() if item.origin == "words"]
    bare = [item for item in started if not (item.answers or item.works or item.leaves_out)]
    in_use = findings_in_use(study) if bare else set()
    return [item for item in bare if item.key not in in_use]


def _offer_saving(study: Study) -> None:
    st.download_button(
        "Save the checklist",
        partial(saved_checklist, study),
        f"{file_stem(study.folder.name)}_checklist.json",
        icon=":material/download:",
        on_click="ignore",
        disabled=not any(item.digest for item in study.checklist.values()),
        help="What was taught here, to use in another study. It names no photo.",
    )


def _offer_using(study: Study) -> None:
    with st.popover("Use another checklist", icon=":material/upload:"), st.form("use", clear_on_submit=True):
        others = {key: other for key, other in photo_studies().items() if other.folder != study.folder}
        name = st.selectbox("That of another study", others, None, format_func=lambda key: others[key].name)
        file = st.file_uploader("Or one that was saved", ["json"])
        st.caption("A check in another study does not count here: check its items again.")
        if not st.form_submit_button("Use it"):
            return
        with explaining_errors():
            if file:
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder, f"{file_stem(Path(file.name).stem)}.json")
                    path.write_bytes(file.getvalue())
                    _use(study, read_saved_checklist(path))
            elif name:
                _use(study, others[name].checklist.values())


def _use(study: Study, items: Iterable[ChecklistItem]) -> None:
    taken = use_checklist(study, items)
    if not taken:
        raise InputError("Nothing was taught in that checklist: choose another.")
    st.toast(plain(f"Added: {', '.join(item.label for item in taken)}."))
    st.rerun()
