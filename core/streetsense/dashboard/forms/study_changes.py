"""What the owner can do with a study: add photos, tables and layers to it."""

from typing import get_args

import streamlit as st

from streetsense.dashboard.forms import new_study
from streetsense.dashboard.forms.new_study import finish, form_key
from streetsense.dashboard.forms.table_upload import kept_in_session, on_disk, reading_settings, upload_table
from streetsense.dashboard.shell.frame import say_if_demo
from streetsense.dashboard.shell.text import plain
from streetsense.geo.datums import DATUMS
from streetsense.study.backdrop import attach_backdrop, attach_extract_backdrop
from streetsense.study.formats.columns import listed
from streetsense.study.intake.layers import read_layer
from streetsense.study.intake.roles import Declaration
from streetsense.study.layers import open_layer_file, plan_layer, save_layer
from streetsense.study.managing import attach_layer
from streetsense.study.removing import removable_layers
from streetsense.study.schema import BACKDROP_KINDS, PEOPLE_LAYERS
from streetsense.study.store import Study
from streetsense.study.tables import Table, load_table
from streetsense.tasks.studies import prepare_analyses, start_fetching_streets

_LAYER_KINDS = {"places": "Districts or streets", "water": "Water", "parks": "Parks"}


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


def offer_openstreetmap(study: Study) -> None:
    replaces = " Its streets replace those that the study has." * (study.streets is not None)
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Get streets from OpenStreetMap", icon=":material/route:")
        st.caption(f"This sends the study's outline to OpenStreetMap's server.{replaces}")
    if pressed:
        start_fetching_streets(study)
        finish("Started. You can use other pages meanwhile.")


def offer_layer(study: Study) -> None:
    say_if_demo(study)
    offer_openstreetmap(study)
    kind = st.radio("The file holds", _LAYER_KINDS, format_func=_LAYER_KINDS.__getitem__, horizontal=True)
    label = "Areas, lines or an OpenStreetMap extract (.osm.pbf)"
    files = upload_table(label, key=form_key("layer"), also=[".pbf"])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.text_input(
            "Column of names", placeholder="found by itself", width=210, disabled=kind in BACKDROP_KINDS
        ).strip()
        crs = st.text_input(
            "Coordinate system (CRS)", placeholder="if the file does not say", width=210
        ).strip()
        datum = st.selectbox("Datum", DATUMS, format_func=DATUMS.__getitem__, key="layer-datum", width=210)
        pressed = st.button("Use this layer", type="primary", disabled=not files)
    st.caption(
        f"These replace the study's {kind}. Reports draw them, and so do maps that have no basemap."
        if kind in BACKDROP_KINDS
        else "Areas replace the study's districts, and lines its streets. Results are then summed up by "
        "name. An extract of OpenStreetMap also brings its water and parks."
    )
    if pressed:
        with on_disk(files) as path, st.spinner("Reading the layer"):
            if kind in BACKDROP_KINDS:
                changed, message = attach_backdrop(study, path, kind, crs=crs or None, datum=datum)
            else:
                layer = read_layer(path, crs=crs or None, datum=datum, name_column=column or None)
                changed, message = attach_layer(study, layer)
                changed, also = attach_extract_backdrop(changed, path)
                message = f"{message} {also}".strip()
        finish(message, showing=changed)


def offer_people(study: Study) -> None:
    say_if_demo(study)
    st.caption("With these layers, streets rank by how many people walk them. That is a model, not a count.")
    kind = st.radio("The file holds", PEOPLE_LAYERS, format_func=str.capitalize, horizontal=True)
    files = upload_table("Points or areas", key=form_key("people"))
    options, placement = reading_settings(key=form_key("people"))
    people = poor = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if kind == "population":
            people, poor = (
                st.text_input(label, placeholder="found by itself", width=210).strip() or None
                for label in ("Column of residents", "Column of low income")
            )
        verb = "Replace" if kind in removable_layers(study) else "Add"
        pressed = st.button(f"{verb} the {kind}", type="primary", disabled=not files)
    if pressed:
        with on_disk(files) as path, st.spinner("Reading the layer"):
            file = open_layer_file(path, kind, placement=placement, options=options)
            declared = Declaration.from_options({"people_column": people, "low_income_column": poor})
            changed, message = save_layer(study, plan_layer(study, file, declared))
        finish(message, showing=changed)
