"""Brief: the study's findings as one file to print or send."""

import streamlit as st

from streetsense.pages.widgets.downloads import file_stem
from streetsense.pages.widgets.frame import progress_bar, start_study_page
from streetsense.pages.widgets.goal_picker import choose_goal, choose_places
from streetsense.report.brief import brief_html

study = start_study_page("Brief", "Findings, maps and priority places in one file, ready for a meeting.")
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    goal = choose_goal(study)
    count, size_metres = choose_places()
    button = st.container(width="content")

wanted = (study.key, goal, count, size_metres)
if st.session_state.get("brief", (None,))[0] != wanted:
    if not button.button("Make the brief", type="primary", icon=":material/description:"):
        st.info(
            "Choose a goal and make the brief. It holds the findings in words, maps, the priority places "
            "with photos, and the method, credits and limits.",
            icon=":material/info:",
        )
        st.stop()
    with progress_bar() as progress:
        html = brief_html(study, goal=goal, count=count, size_metres=size_metres, progress=progress)
    st.session_state["brief"] = wanted, html
    st.rerun()

html = st.session_state["brief"][1]
name = f"{file_stem(study.folder.name)}-brief.html"
button.download_button(
    "Download the brief",
    html,
    name,
    "text/html",
    type="primary",
    icon=":material/download:",
    on_click="ignore",
)
st.caption("The file opens in any browser, with no network. Print it there, on A4, for paper or a PDF.")
st.iframe(html, height=900)
