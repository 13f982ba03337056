"""Video and GPS tracks before a build: settings, questions, and where each photo would go."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile
from zoneinfo import available_timezones

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from streetsense.dashboard.forms.survey_maps import show_placed, show_question
from streetsense.dashboard.forms.table_upload import kept_in_session
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.imagery.finding import A_TRACK, A_VIDEO, why_unused
from streetsense.imagery.surveys.settings import CameraSettings
from streetsense.tasks.studies import keep_uploads, uploaded_photos

if TYPE_CHECKING:
    from streetsense.building.questions import Answer
    from streetsense.building.surveying import Survey

_MOST_LISTED = 5
_WAIT = "Reading the videos and tracks"
_SETTING_WORDS = {
    "time_zone": "time zone {}",
    "clock_offset_s": "clock {:g} s ahead",
    "time_from": "timed by its {}",
    "speed": "speed {:g}",
    "facing": "facing {:g}°",
    "track_zone": "track in {}",
}

PerFile = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Checked:
    """What a preview adds to a build job's arguments, and whether that job is worth starting."""

    arguments: dict[str, Any] = field(default_factory=dict)
    is_ready: bool = True


def preview_uploads(files: Sequence[UploadedFile], *, key: str) -> Checked:
    """The settings and the preview, if these hold a video or a track."""
    if not any(why_unused(Path(name)) in (A_VIDEO, A_TRACK) for file in files for name in _names_in(file)):
        st.session_state.pop("survey-files", None)
        return Checked()

    def saved() -> tuple[tempfile.TemporaryDirectory[str], pd.DataFrame]:
        # The folder goes when the session lets go of it.
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        keep_uploads(files, Path(folder.name))
        return folder, uploaded_photos(Path(folder.name))

    source = [file.file_id for file in files]
    return preview(source, lambda: kept_in_session("survey-files", source, saved, doing=_WAIT)[1], key=key)


def preview_source(source: Path, *, key: str, earlier: Mapping[str, Any] | None = None) -> Checked:
    """As `preview_uploads`, for a folder or a video on this computer."""
    is_wanted = earlier is not None or why_unused(source) == A_VIDEO
    with st.container(horizontal=True, vertical_alignment="center"):
        if not st.toggle(
            "It has video or a GPX track: check the places first", is_wanted, key=f"{key}-{is_wanted}"
        ):
            return Checked()
        if st.button("Read the folder again", key=f"{key}-again", type="tertiary", icon=":material/refresh:"):
            st.session_state.pop(f"{key}-plan", None)
    from streetsense.building.listing import list_photos

    return preview(source, lambda: list_photos(source), key=key, earlier=earlier)


def preview(
    source: object, listed: Callable[[], pd.DataFrame], *, key: str, earlier: Mapping[str, Any] | None = None
) -> Checked:
    """`source` changes whenever the listing would. The settings start as in the `earlier` job's arguments."""
    wait_for_libraries()
    from streetsense.building.surveying import plan_survey

    earlier = earlier or {}
    zone, offset = _ask_clock(earlier, key)
    per_file: PerFile = st.session_state.setdefault(f"{key}-files", deepcopy(earlier.get("per_file") or {}))

    def planned() -> tuple["Survey", pd.DataFrame, list[str]]:
        listing = listed()
        for gone in per_file.keys() - set(listing["file"]):
            del per_file[gone]
        survey = plan_survey(listing, time_zone=zone, clock_offset_s=offset, per_file=per_file)
        return survey, survey.preview(), listing["file"][listing["problem"] == A_VIDEO].tolist()

    is_ready = skips = False
    with explaining_errors():
        inputs = (source, zone, offset, deepcopy(per_file))
        survey, places, videos = kept_in_session(f"{key}-plan", inputs, planned, doing=_WAIT)
        _show_remarks(survey)
        skips = _ask_questions(survey, per_file, key)
        if len(places):
            st.markdown(f"**{survey.summary(places)}**")
            show_placed(places, survey.spans, key=key)
        _offer_corrections(videos, per_file, key)
        is_ready = survey.has_anything_to_read and (skips or not survey.questions)
    arguments = {"time_zone": zone, "offset_s": offset, "per_file": per_file, "skip_unanswered": skips}
    return Checked(arguments, is_ready)


def _names_in(file: UploadedFile) -> list[str]:
    if file.name.lower().endswith(".zip"):
        with suppress(BadZipFile, OSError, ValueError, NotImplementedError), ZipFile(file) as archive:
            return archive.namelist()
    return [file.name]


def _ask_clock(earlier: Mapping[str, Any], key: str) -> tuple[str | None, float]:
    named = sorted(name for name in available_timezones() if "/" in name and "Etc/" not in name)
    zones = list(dict.fromkeys(filter(None, [earlier.get("time_zone"), "UTC", *named])))
    with st.container(horizontal=True):
        zone = st.selectbox(
            "Camera's time zone",
            zones,
            index=0 if earlier.get("time_zone") else None,
            placeholder="As the files say",
            accept_new_options=True,
            help="For cameras that do not record it. Phones and newer GoPros do, and keep their own.",
            key=f"{key}-zone",
            width=260,
        )
        offset = st.number_input(
            "Camera's clock ahead by (seconds)",
            value=float(earlier.get("offset_s", 0)),
            step=1.0,
            format="%g",
            help="Raise it if a photo belongs earlier on the track. A GoPro's own GPS needs no clock.",
            key=f"{key}-s",
            width=260,
        )
    return zone, offset


def _show_remarks(survey: "Survey") -> None:
    from streetsense.building.questions import and_more

    problems = survey.unusable().groupby("problem", sort=False)["file"]
    lines = [f"{and_more(files.tolist())} cannot be used: {problem}." for problem, files in problems]
    for show, texts in ((st.warning, lines), (st.info, survey.notes)):
        if texts:
            more = [f"And {len(texts) - _MOST_LISTED:,} more."] if len(texts) > _MOST_LISTED else []
            show("\n".join(f"- {plain(text)}" for text in texts[:_MOST_LISTED] + more))


def _ask_questions(survey: "Survey", per_file: PerFile, key: str) -> bool:
    """Ask the first that is open. Returns whether the user would rather leave those files out."""
    if not survey.questions:
        return False
    question = survey.questions[0]
    with st.container(border=True):
        if len(survey.questions) > 1:
            st.caption(f"{len(survey.questions):,} questions are open.")
        choose = partial(_take_answer, per_file, question.files[0])
        show_question(question, choose, key=f"{key}-{hash(question.problem)}")
        return st.checkbox("I cannot tell: leave out the files in question", key=f"{key}-skip")


def _take_answer(per_file: PerFile, file: str, answer: "Answer") -> None:
    per_file[file] = per_file.get(file, {}) | answer.settings.given()


def _forget(per_file: PerFile, file: str) -> None:
    per_file.pop(file, None)


def _offer_corrections(videos: list[str], per_file: PerFile, key: str) -> None:
    for file, settings in per_file.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            words = ", ".join(_SETTING_WORDS[name].format(value) for name, value in settings.items())
            st.caption(plain(f"You set {file}: {words}."), width="content")
            st.button(
                "Undo", key=f"{key}-undo-{file}", on_click=_forget, args=(per_file, file), type="tertiary"
            )
    if not videos:
        return
    with st.expander("Correct one video"), st.form(f"{key}-one", clear_on_submit=True, border=False):
        file = st.selectbox("Video", videos)
        with st.container(horizontal=True):
            number = partial(st.number_input, value=None, step=1.0, format="%g", width=200)
            typed: dict[str, Any] = {
                "time_zone": st.text_input("Its time zone", placeholder="such as +02:00", width=200).strip(),
                "clock_offset_s": number("Its clock ahead by (s)"),
                "speed": number("Times as fast as life", placeholder="for a time-lapse"),
                "facing": number("Faces (degrees)", placeholder="180 is backwards"),
            }
        if st.form_submit_button("Apply") and (given := CameraSettings(**typed).given()):
            per_file[file] = per_file.get(file, {}) | given
            st.rerun()
