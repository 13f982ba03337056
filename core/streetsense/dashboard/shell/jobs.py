"""A background job on a page: its progress, and the buttons to cancel, resume or dismiss it."""

from collections.abc import Callable

import streamlit as st

from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.refreshing import show_refreshing
from streetsense.dashboard.shell.text import plain
from streetsense.system.jobs import Job, cancel_job, forget_job, read_job, resume_job


def show_job(
    job: Job,
    *,
    when_done: Callable[[Job], None] | None = None,
    until_done: Callable[[Job], None] | None = None,
    forget: Callable[[Job], None] = forget_job,
) -> None:
    """Follow a job. Only this box is redrawn while it runs, and the whole page once more when it ends.

    `when_done` draws the result. One with a true `can_retry` offers another run.
    `until_done` draws what there is to offer while the job runs, and after it was stopped.
    Visitors see nothing: a job's messages can name the server's folders.
    """
    if not is_owner():
        return
    with st.container(border=True):
        if job.state == "running":
            show_refreshing(lambda: _show_running(job.id, until_done), every_s=1, key=job.id)
        else:
            _show_ended(job, when_done, forget)
            if until_done and job.state != "done":
                until_done(job)


def _show_running(job_id: str, until_done: Callable[[Job], None] | None) -> None:
    job = read_job(job_id)
    if job is None or job.state != "running":
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(
            job.fraction, f"**{plain(job.title)}.** {plain(job.message)}{_time_left(job.seconds_left)}"
        )
        if st.button("Cancel", key=f"cancel-{job.id}"):
            cancel_job(job)
            st.rerun()
    if until_done:
        until_done(job)


def _show_ended(job: Job, when_done: Callable[[Job], None] | None, forget: Callable[[Job], None]) -> None:
    icon, ending = {
        "done": (":green[:material/check_circle:]", "Finished."),
        "failed": (":red[:material/error:]", plain(job.message)),
        "cancelled": (":material/pause_circle:", "Cancelled. What it had done is kept."),
        "interrupted": (":orange[:material/pause_circle:]", "Interrupted. What it had done is kept."),
    }[job.state]
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"{icon} **{plain(job.title)}.** {ending}")
            if job.state == "done" and when_done:
                when_done(job)
        secrets = {}
        resume = False
        can_retry = job.state == "failed" or (isinstance(job.result, dict) and job.result.get("can_retry"))
        if job.state != "done" or can_retry:
            for name in job.secret_names:
                secrets[name] = st.text_input(
                    "Your key", type="password", live=True, key=f"{name}-{job.id}", width=220
                )
            resume = st.button("Try again" if can_retry else "Resume", key=f"resume-{job.id}", type="primary")
        if st.button("Dismiss", key=f"dismiss-{job.id}"):
            forget(job)
            st.rerun()
    if resume:
        with explaining_errors():
            resume_job(job, secrets=secrets)
            st.rerun()


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return ", about a minute left" if seconds > 40 else ", under a minute left"
    return (
        f", about {seconds / 60:.0f} minutes left"
        if seconds < 5400
        else f", about {seconds / 3600:.1f} hours left"
    )
