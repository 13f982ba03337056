"""Taking things out of a study, and renaming or deleting it."""

from pathlib import Path

import streamlit as st

from streetsense.dashboard.forms.new_study import finish, form_key
from streetsense.dashboard.shell.address import link
from streetsense.dashboard.shell.frame import say_if_demo
from streetsense.dashboard.shell.loaders import study_names
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.grammar import counted, listed
from streetsense.study.managing import delete_study, rename_study
from streetsense.study.removing import photo_files, removable_columns, removable_layers, remove_from_study
from streetsense.study.store import Study
from streetsense.system.jobs import list_jobs
from streetsense.tasks.studies import analyse_task, forget_task, prepare_analyses

_MOST_PHOTOS_OFFERED = 500


def offer_removal(study: Study) -> None:
    say_if_demo(study)
    key = form_key(f"remove-{study.key}")
    with st.container(horizontal=True):
        columns = st.multiselect("Columns", removable_columns(study), key=f"{key}-columns")
        layers = st.multiselect(
            "Layers", removable_layers(study), format_func=str.capitalize, key=f"{key}-layers"
        )
    photos = _choose_photos(study, key) if study.has_photos else []
    chosen = [
        *columns,
        *(f"the {layer}" for layer in layers),
        *([counted(len(photos), "photo")] if photos else []),
    ]
    st.caption("This cannot be undone. Photos that the study only points to are left where they are.")
    if st.button("Remove for good", type="primary", disabled=not chosen, key=key):
        with st.spinner("Saving the study"):
            changed = remove_from_study(study, columns=columns, layers=layers, photos=photos)
        prepare_analyses(changed)
        finish(f"Removed {listed(chosen)} from {changed.name}.", showing=changed)


def offer_rename_and_delete(study: Study) -> None:
    if study.is_demo:
        st.info("The demo studies cannot be renamed or deleted.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("New name", study.name, key=form_key(f"name-{study.key}"), width=300).strip()
        rename = st.button("Rename", key=f"rename-{study.key}")
        delete = _confirms_deleting(study.name, key=study.key)
    if rename:
        _clear_jobs(study.folder)
        renamed = rename_study(study.folder, name)
        finish(f"Renamed to {renamed.name}.", showing=renamed)
    if delete:
        _delete(study.folder, study.name)


def offer_deleting_damaged(folder: Path) -> None:
    if _confirms_deleting(folder.name, key=folder.name):
        _delete(folder, folder.name)


def _choose_photos(study: Study, key: str) -> list[str]:
    files = photo_files(study).drop_duplicates().iloc[::-1]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = st.text_input("Find photos by name or folder", key=f"{key}-words", width=240).strip()
        found = files[files.str.contains(words, case=False, regex=False)].tolist()
        chosen = st.multiselect(
            "Photos, the last added first", found[:_MOST_PHOTOS_OFFERED], key=f"{key}-photos"
        )
        takes_all = bool(words) and st.checkbox(f"All {len(found):,} found", key=f"{key}-all-{words}")
    return found if takes_all else chosen


def _confirms_deleting(name: str, *, key: str) -> bool:
    with st.popover("Delete", icon=":material/delete:", key=form_key("delete")):
        st.markdown(f"Delete **{plain(name)}** and its copies of photos? This cannot be undone.")
        st.caption("Photos that it only points to are left where they are.")
        return st.button("Delete for good", type="primary", key=f"delete-{key}")


def _delete(folder: Path, name: str) -> None:
    _clear_jobs(folder)
    delete_study(folder)
    link(study=next(iter(study_names()), None))
    finish(f"Deleted {name}.")


def _clear_jobs(folder: Path) -> None:
    """Jobs know a study by its name. Stored analyses can wait; other work must end first."""
    jobs = [job for job in list_jobs() if job.arguments.get("study") == folder.name]
    can_wait = {job.id for job in list_jobs(analyse_task)}
    if any(job.state == "running" and job.id not in can_wait for job in jobs):
        raise InputError(f"A job is working on {folder.name}. Wait for it, or cancel it first.")
    for job in jobs:
        forget_task(job)
