"""What the owner can do with a study: add photos and tables to it."""

from typing import get_args

import streamlit as st

from streetsense.dashboard.forms import new_study
from streetsense.dashboard.forms.new_study import finish, form_key
from streetsense.dashboard.forms.table_upload import kept_in_session, on_disk, reading_settings, upload_table
from streetsense.dashboard.shell.frame import say_if_demo
from streetsense.dashboard.shell.text import plain
from streetsense.grammar import listed
from streetsense.study.store import Study
from streetsense.study.tables import Table, load_table
from streetsense.tasks.studies import prepare_analyses


def offer_photos(study: Study) -> None:
    if not study.has_photos:
        st.info("This study was made from a table, so it takes no photos. Make a new study of them.")
        return
    say_if_demo(study)
    if st.radio("They are", ["To upload", "In a folder on this computer"], horizontal=True) == "To upload":
        new_study.from_uploads(adding_to=study)
    else:
        new_study.from_folder(adding_to=study)


def offer_join(study: Study) -> None:
    from streetsense.study.joining import DEFAULT_WITHIN_METRES, How, plan_join, save_join

    say_if_demo(study)
    files = upload_table("A table of points, of areas, or with each site's name", key=form_key("join"))
    options, placement = reading_settings(key=form_key("join"))
    if not files:
        st.session_state.pop("join-table", None)
        st.caption("Its numbers, such as crashes or income, become measures of this study on every page.")
        return

    def read() -> Table:
        with on_disk(files) as path:
            return load_table(path, options)

    source = ([file.file_id for file in files], options)
    table = kept_in_session("join-table", source, read)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        on = st.selectbox(
            "Match by", [None, *table.frame.columns], format_func=lambda name: name or "Automatic", width=200
        )
        within = st.number_input(
            "Farthest site (m)", 1.0, 5000.0, DEFAULT_WITHIN_METRES, 10.0, "%.0f", width=160
        )
        how = st.selectbox("Rows at one site give their", get_args(How), width=200)
        count = st.text_input("Count the rows as", placeholder="such as crashes", width=200).strip() or None
    join = kept_in_session(
        "join-plan",
        (study.key, source, placement, on, within, how, count),
        lambda: plan_join(
            study, table, on=on, within_metres=within, how=how, count=count, placement=placement
        ),
    )
    st.info(
        "\n".join(
            f"- {plain(line)}" for line in (*join.notes, f"New measures: {listed(join.columns.columns)}.")
        )
    )
    if st.button("Add to the study", type="primary"):
        with st.spinner("Saving the study"):
            joined = save_join(study, join)
        prepare_analyses(joined)
        finish(f"Added {listed(join.columns.columns)} to {joined.name}.", showing=joined)
