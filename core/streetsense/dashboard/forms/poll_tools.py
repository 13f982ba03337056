"""What a poll's owner needs: choosing a poll or a study, and following the jobs."""

from typing import Any

import streamlit as st

from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked_choice
from streetsense.dashboard.shell.jobs import show_job
from streetsense.dashboard.shell.loaders import load_study, photo_studies, study_names
from streetsense.dashboard.shell.pickers import FIRST_STUDY
from streetsense.dashboard.shell.text import plain
from streetsense.errors import NotEnoughDataError
from streetsense.grammar import counted
from streetsense.perception.votes.polls import Poll, list_polls, open_poll
from streetsense.study.store import Study
from streetsense.system.jobs import forget_job, list_jobs

_MOST_NOTES = 200


def choose_poll(**settings: Any) -> Poll:
    return open_poll(linked_choice("Poll", {name: name for name in list_polls()}, key="poll", **settings))


def studies_with_photos() -> dict[str, str]:
    with_photos = photo_studies()
    return {key: name for key, name in study_names().items() if key in with_photos}


def choose_study_with_photos(
    *, label: str = "Study", key: str = "study", default: str = FIRST_STUDY, **settings: Any
) -> Study:
    if not (studies := studies_with_photos()):
        raise NotEnoughDataError("No study has photos yet: build one on the Studies page.")
    return load_study(linked_choice(label, studies, key=key, default=default, **settings))


def show_jobs(*works: str) -> None:
    """These functions' jobs. Of those that finished, only the last still holds, and it takes one line."""
    jobs = list_jobs(*works) if works and is_owner() else []
    for job in (job for job in jobs if job.state != "done"):
        show_job(job)
    if not jobs or jobs[0].state != "done":
        return
    result = jobs[0].result or f"{jobs[0].title}: finished."
    first, *notes = [result] if isinstance(result, str) else result
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f":green[:material/check_circle:] {plain(first)}", width="content")
        if notes:
            with st.popover(counted(len(notes), "note"), type="tertiary"):
                st.text("\n".join(notes[:_MOST_NOTES]))
        if st.button("Dismiss", key=f"dismiss-{jobs[0].id}", type="tertiary"):
            for job in (job for job in jobs if job.state == "done"):
                forget_job(job)
            st.rerun()
