"""Correcting a build that failed or was stopped, from the files that it was already sent."""

from pathlib import Path
from typing import Any

import streamlit as st

from streetsense.dashboard.forms.new_study import check_new_name, finish
from streetsense.dashboard.forms.survey_preview import Checked, preview, preview_source
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.loaders import photo_studies
from streetsense.imagery.finding import A_TRACK, A_VIDEO, survey
from streetsense.system.jobs import Job
from streetsense.tasks.studies import job_target, replace_uploads, restart_task, study_of, uploaded_photos


def offer_correction(job: Job) -> None:
    """A form for the job's name and, for a build, its files and its cameras' settings."""
    if not st.toggle("Correct it", key=f"correct-{job.id}"):
        return
    with explaining_errors():
        checked = Checked() if "request" in job.arguments else _review_files(job)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            target = _ask_study(job) if job.arguments.get("add") else _ask_name(job)
            secrets = {
                name: st.text_input("Your key", type="password", live=True, key=f"again-{name}-{job.id}")
                for name in job.secret_names
            }
            is_ready = checked.is_ready and target is not None and all(secrets.values())
            is_pressed = st.button(
                "Start again", type="primary", disabled=not is_ready, key=f"again-{job.id}"
            )
        if is_pressed and target:
            if not job.arguments.get("add") and target["study"] != study_of(job):
                check_new_name(target["study"])
            restart_task(job, target | checked.arguments, secrets=secrets)
            finish("Started again, from the files that were sent before.")


def _review_files(job: Job) -> Checked:
    key = f"correction-{job.id}"
    if not job.arguments.get("uploads"):
        return preview_source(Path(job.arguments["source"]), key=key, earlier=job.arguments)
    folder = Path(job.arguments["uploads"])
    label = "Anything that was missing, such as a track or a table. It replaces a file of the same name."
    files = st.file_uploader(label, accept_multiple_files=True, key=f"{key}-more")
    saved: set[str] = st.session_state.setdefault(f"{key}-saved", set())
    replace_uploads([file for file in files if file.file_id not in saved], folder)
    saved.update(file.file_id for file in files)
    if not {A_VIDEO, A_TRACK} & set(survey(folder).values()):
        return Checked()
    return preview(sorted(saved), lambda: uploaded_photos(folder), key=key, earlier=job.arguments)


def _ask_name(job: Job) -> dict[str, Any]:
    name = st.text_input("Name of the study", study_of(job), key=f"name-{job.id}", width=300)
    return {"study": name.strip()}


def _ask_study(job: Job) -> dict[str, Any] | None:
    """The study may have been renamed meanwhile, and another may have its name."""
    targets = {name: job_target(study) for name, study in photo_studies().items()}
    made = [target["created"] for target in targets.values()]
    created = job.arguments.get("created", "")
    index = made.index(created) if made.count(created) == 1 else None
    name = st.selectbox("Add the photos to", list(targets), index, key=f"study-{job.id}", width=300)
    return targets[name] if name else None
