"""Studies: make one, see what each covers, and change or remove it."""

from collections.abc import Callable

import streamlit as st

from streetsense.dashboard.forms import layer_upload, new_study, study_changes, study_exports, study_removal
from streetsense.dashboard.forms.job_correction import offer_correction
from streetsense.dashboard.forms.study_details import show_coverage, show_skipped
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked_choice, linked_tabs
from streetsense.dashboard.shell.frame import explaining_errors, show_finding, start_page
from streetsense.dashboard.shell.jobs import show_job
from streetsense.dashboard.shell.links import map_address, show_link, show_places
from streetsense.dashboard.shell.loaders import load_study, study_names
from streetsense.dashboard.shell.pickers import choose_study_name
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.study.locations import list_studies
from streetsense.study.managing import study_overview
from streetsense.study.partial import holds_partial
from streetsense.study.store import Study
from streetsense.system.jobs import Job, list_jobs
from streetsense.tasks.studies import (
    analyse_task,
    build_task,
    collect_task,
    forget_task,
    streets_task,
    study_of,
)

SOURCES: dict[str, tuple[str, Callable[[], None]]] = {
    "photos": (":material/upload: Upload photos", new_study.from_uploads),
    "folder": (":material/folder_open: A folder", new_study.from_folder),
    "table": (":material/table: A table", new_study.from_table),
    "area": (":material/travel_explore: Collect an area", new_study.from_area),
}
CHANGES: dict[str, Callable[[Study], None]] = {
    "Export": study_exports.offer_exports,
    "Skipped": show_skipped,
    "Add photos": study_changes.offer_photos,
    "Join a table": study_changes.offer_join,
    "Layers": layer_upload.offer_layers,
    "Remove": study_removal.offer_removal,
    "Rename or delete": study_removal.offer_rename_and_delete,
}
KINDS = {
    "demo": "Demo",
    "photos": "Photos",
    "partial": "Photos, partly read",
    "table": "A table",
    "unreadable": "Unreadable",
}


def link_to_map(name: str) -> None:
    show_link("Open the map", map_address(name))


def show_outcome(job: Job) -> None:
    st.caption(plain(job.result["summary"]))
    name = study_of(job) if job.result.get("can_retry") else job.result["study"]
    if name in study_names():
        link_to_map(name)


def show_unfinished(job: Job) -> None:
    """A build's first map, as soon as there is one, and the way to correct a build that has stopped."""
    if job.work not in (build_task.__name__, collect_task.__name__):
        return
    name = study_of(job)
    if (folder := list_studies().get(name)) and holds_partial(folder):
        show_link("Open the first map", map_address(name))
    if job.state != "running":
        offer_correction(job)


def show_jobs() -> None:
    """What is under way or needs a hand, and the latest job that finished. Earlier ones are folded away."""
    finished: list[Job] = []
    for job in list_jobs(build_task, collect_task, streets_task, analyse_task):
        # Nobody asked for the analyses, so their end needs no notice.
        if job.state == "done" and job.work == analyse_task.__name__:
            forget_task(job)
        elif job.state == "done" and not job.result.get("can_retry"):
            finished.append(job)
        else:
            show_job(job, when_done=show_outcome, until_done=show_unfinished, forget=forget_task)
    for job in finished[:1]:
        show_job(job, when_done=show_outcome, forget=forget_task)
    if earlier := finished[1:]:
        with st.expander(counted(len(earlier), "earlier job")):
            for job in earlier:
                st.caption(plain(f"{job.title}: {job.result['summary']}"))
            if st.button("Dismiss all of these"):
                for job in earlier:
                    forget_task(job)
                st.rerun()


def show_new_study() -> None:
    st.caption("Bring your own city: from photos, a table, or just its boundary.")
    labels = {key: label for key, (label, _) in SOURCES.items()}
    source = linked_choice("Start from", labels, key="from", widget=st.segmented_control, required=True)
    with explaining_errors():
        SOURCES[source][1]()


def refuse_a_stand_in(study: Study) -> None:
    """A button that was pressed for one study must not act on another that has since taken its name."""
    name = study.folder.name
    made = (study.info.created, study.is_demo)
    shown_name, shown_made = st.session_state.get("study-shown", (name, made))
    st.session_state["study-shown"] = (name, made)
    if name == shown_name and made != shown_made:
        new_study.finish(f"{study.name} was replaced meanwhile, so nothing was done.")


def show_studies(*, can_change: bool) -> None:
    names = study_names()
    if not names:
        advice = " Make the first under “New study”." if can_change else ""
        st.info(f"There are no studies yet.{advice}")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        name = choose_study_name(names, width=260, label_visibility="collapsed")
        link_to_map(name)
        with st.popover(f"All {len(names):,} studies", type="tertiary"):
            overview = study_overview()
            addresses = [map_address(key) for key in overview.pop("study")]
            overview["kind"] = overview["kind"].map(KINDS)
            columns = ["Study", "Made from", "Sites", "Photos", "Made on"]
            show_places(overview.set_axis(columns, axis="columns"), addresses)
    try:
        study = load_study(name)
    except InputError as error:
        st.error(plain(error), icon=":material/error:")
        if can_change and name in names:
            study_removal.offer_deleting_damaged(list_studies()[name])
        return
    if can_change:
        refuse_a_stand_in(study)
    with explaining_errors():
        source = counted(int(study.sites["photos"].sum()), "photo") if study.has_photos else "a table"
        show_finding(f"{study.name} has {counted(len(study.sites), 'site')}, from {source}.")
        show_coverage(study)
    if can_change:
        for tab, show in zip(linked_tabs(list(CHANGES), key="change"), CHANGES.values(), strict=True):
            if tab.open:
                with tab, explaining_errors():
                    show(study)


beside_heading = start_page("Studies")
if not is_owner():
    st.info(
        "You are visiting: only this dashboard's owner can make or change studies. If you started it, open "
        "the owner's link that it showed then.",
        icon=":material/lock:",
    )
    show_studies(can_change=False)
else:
    if news := st.session_state.pop("studies-news", None):
        st.session_state.pop("study-shown", None)
        st.toast(plain(news), icon=":material/check:", duration="long")
    with beside_heading:
        views = {"studies": "Your studies", "new": ":material/add: New study"}
        view = linked_choice(
            "View",
            views,
            key="view",
            widget=st.segmented_control,
            required=True,
            label_visibility="collapsed",
        )
    with st.container():
        show_jobs()
    if view == "new":
        show_new_study()
    else:
        show_studies(can_change=True)
